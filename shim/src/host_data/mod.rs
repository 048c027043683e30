//! Hashes the host memory under each non-blocking write, and again whenever the program may be
//! about to learn that the write is done. It takes no event and asks the driver nothing.
//!
//! A change is only written down. Whether the program had the right to make it is for `check` to
//! judge, so a watch that outlives its write costs time and raises no alarm.

mod pending;
mod source;

pub use pending::Command;
pub use source::{Contents, Source};

use crate::call::Call;
use crate::log::Fields;
use crate::process::Process;
use crate::thread::Thread;
use crate::wire::{Action, Kind, Notice, Object, Role, Side, Tag};
use crate::{clock, lock, os, process};
use pending::{Done, Pending, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// Among how many of the newest writes a transfer looks for one with its own host pointer.
const NEWEST: usize = 16;

/// When the memory is compared.
#[derive(Clone, Copy, PartialEq)]
pub enum Moment {
    /// In a call that the driver has not seen yet, and which so cannot have made the change.
    BeforeDriver,
    Other,
}

struct HostMemory {
    source: Source,
    contents: Contents,
    /// The pointer that the program passed.
    pointer: u64,
}

type Watch = Write<HostMemory>;

#[derive(Default)]
pub struct Watches {
    list: Mutex<Pending<HostMemory>>,
    any: AtomicBool,
    last_polled: AtomicU64,
}

/// The commands of the events that a thread was lately handed, to tell what a wait for one covers.
/// A stale entry only ends a watch early.
pub struct RecentEvents(Box<[(u64, Command)]>);

impl Default for RecentEvents {
    fn default() -> Self {
        Self(vec![Default::default(); 64].into())
    }
}

impl RecentEvents {
    fn entry(&mut self, event: u64) -> &mut (u64, Command) {
        &mut self.0[(event.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58) as usize]
    }

    fn find(&mut self, event: u64) -> Option<Command> {
        Some(*self.entry(event)).filter(|entry| entry.0 == event).map(|entry| entry.1)
    }
}

impl Watch {
    /// Records a change, and gives whether there was one.
    fn compare(&self, thread: &mut Thread, moment: Moment) -> bool {
        let HostMemory { source, contents, .. } = self.data;
        let Some(now) = source.contents(thread.memory).filter(|&now| now != contents) else {
            return false;
        };
        // Read after the memory, so that whatever let another thread change it comes earlier.
        let seen = clock::tick();
        thread.chunk.write(Tag::HostDataChanged, Fields::bound(8, 0), |fields| {
            fields.time(seen);
            fields.command(self.command.thread, self.command.enqueue);
            fields.byte(false.into());
            fields.number(source.start);
            fields.number(source.length());
            fields.byte((now == Contents::Gone).into());
            fields.byte((moment == Moment::BeforeDriver).into());
        });
        true
    }
}

impl Watches {
    #[inline(always)]
    fn any(&self) -> bool {
        self.any.load(Relaxed)
    }

    fn edit(&self, change: impl FnOnce(&mut Pending<HostMemory>)) {
        let _errno = os::Errno::keep();
        let mut list = lock(&self.list);
        change(&mut list);
        self.any.store(!list.is_empty(), Relaxed);
    }

    /// Compares the recent writes, and for the last time those that are `ending`.
    fn compare(&self, thread: &mut Thread, moment: Moment, ending: &[Done]) {
        self.edit(|list| {
            for &done in ending {
                list.take(done, |watch| _ = watch.compare(thread, moment));
            }
            list.observe(|watch| watch.compare(thread, moment));
        });
    }
}

/// Before a callback or a user event's new status, which may show that any command is done.
pub fn compare_recent(thread: &mut Thread, moment: Moment) {
    if thread.process.watches.any() {
        thread.process.watches.compare(thread, moment, &[]);
    }
}

/// Before `clFinish` or `clWaitForEvents`.
pub fn before_wait(process: &Process, call: &Call) {
    if !process.watches.any() {
        return;
    }
    call.local.with(|thread| {
        if let Some(queue) = call.arguments.find(Role::Of(Object::Queue)) {
            return process.watches.compare(thread, Moment::BeforeDriver, &[Done::Queue(queue)]);
        }
        let events = call.arguments.words(Role::List(Object::Event));
        let known = events.filter_map(|event| thread.recent_events.find(event));
        let done = Vec::from_iter(known.take(NEWEST).map(Done::Through));
        process.watches.compare(thread, Moment::BeforeDriver, &done);
    });
}

/// Before a status query. A loop that polls one event costs one comparison.
#[inline]
pub fn before_poll(process: &Process, call: &Call) {
    let (watches, event) = (&process.watches, call.handle(Object::Event));
    if watches.any() && watches.last_polled.load(Relaxed) != event {
        watches.last_polled.store(event, Relaxed);
        call.local.with(|thread| compare_recent(thread, Moment::BeforeDriver));
    }
}

/// After a status query has shown that a command has at least begun.
pub fn after_poll(process: &Process, call: &Call, complete: bool) {
    if process.watches.any()
        && let Some(command) =
            call.local.with(|it| it.recent_events.find(call.handle(Object::Event)))
    {
        let done = if complete { Done::Through(command) } else { Done::Before(command) };
        process.watches.edit(|list| list.take(done, drop));
    }
}

/// Before an enqueue. A blocking one is a wait, and a transfer may reuse a write's memory.
#[inline(always)]
pub fn before_enqueue(call: &Call) {
    if call.arguments.has(Role::Blocking) && process::get().watches.any() {
        call.local.with(|thread| before_transfer(call, thread));
    }
}

fn before_transfer(call: &Call, thread: &mut Thread) {
    let (watches, queue) = (&thread.process.watches, call.handle(Object::Queue));
    if call.arguments.is_blocking() {
        return watches.compare(thread, Moment::BeforeDriver, &[Done::InOrder(queue)]);
    }
    let [source, target] = [Side::Src, Side::Dst].map(|side| call.arguments.get(Role::Ptr(side)));
    let bytes = call.arguments.get(Role::Bytes);
    // A read overwrites the memory, and a later write of it is watched in this one's stead.
    let is_replaced = |Watch { data, in_order, command, .. }: &Watch| {
        let follows = *in_order && command.queue == queue;
        data.pointer == target || data.pointer == source && follows && data.source.length() <= bytes
    };
    watches.edit(|list| {
        list.end_among_newest(NEWEST, |watch| {
            is_replaced(watch).then(|| watch.compare(thread, Moment::BeforeDriver)).is_some()
        });
    });
}

/// After an enqueue that succeeded, with the event that the program gets, or 0.
#[inline(always)]
pub fn after_enqueue(call: &Call, command: Command, event: u64) {
    if call.function().action() == Action::Enqueue(Kind::Write) && !call.arguments.is_blocking() {
        watch(process::get(), call, command);
    }
    if event != 0 && process::get().watches.any() {
        call.local.with(|thread| *thread.recent_events.entry(event) = (event, command));
    }
}

fn watch(process: &Process, call: &Call, command: Command) {
    let _errno = os::Errno::keep();
    if process.sink.is_stopped() {
        return;
    }
    let Some(source) = Source::of(call, process.settings.watch_host_data) else { return };
    let in_order =
        process.queues.get(call.handle(Object::Queue)).is_some_and(|it| !it.is_out_of_order());
    call.local.with(|thread| {
        let Some(contents @ Contents::Hash(_)) = source.contents(thread.memory) else {
            return process.notice(Notice::HostDataUnreadable, &[]);
        };
        let pointer = call.arguments.get(Role::Ptr(Side::Src));
        let memory = HostMemory { source, contents, pointer };
        process.watches.edit(|list| {
            if let Some(oldest) = list.add(command, in_order, memory) {
                oldest.compare(thread, Moment::Other);
            }
        });
        process.watches.last_polled.store(0, Relaxed);
    });
}
