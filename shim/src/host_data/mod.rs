//! Hashes the host memory under each non-blocking write, and again whenever the program may be
//! about to learn that the write is done. It takes no event and asks the driver nothing.
//!
//! A change is only written down. Whether the program had the right to make it is for `check` to
//! judge, so a watch that outlives its write costs time and raises no alarm.

mod source;

pub use source::{Contents, Source};

use crate::call::Call;
use crate::log::Fields;
use crate::process::Process;
use crate::thread::Thread;
use crate::wire::{Action, Kind, Notice, Object, Role, Side, Tag};
use crate::{clock, lock, os, process};
use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// The most writes that are watched at once.
const MOST_WATCHED: usize = 1024;
/// A write is compared at this many waits, polls and callbacks that may be about other commands.
const COMPARISONS: u64 = 4;
/// Among how many of the newest writes a transfer looks for one with its own host pointer.
const NEWEST: usize = 16;

/// When the memory is compared.
#[derive(Clone, Copy, PartialEq)]
pub enum Moment {
    /// In a call that the driver has not seen yet, and which so cannot have made the change.
    BeforeDriver,
    Other,
}

struct Watch {
    source: Source,
    contents: Contents,
    /// The pointer that the program passed.
    pointer: u64,
    command: Command,
    in_order: bool,
    /// `List::observations` at its enqueue.
    since: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Command {
    pub queue: u64,
    /// With `enqueue`, names it in the log.
    pub thread: u32,
    pub enqueue: u64,
}

#[derive(Default)]
struct List {
    /// Oldest first.
    watches: VecDeque<Watch>,
    /// Counts the waits, polls and callbacks, from which the program can learn that a write is done.
    observations: u64,
}

#[derive(Default)]
pub struct Watches {
    list: Mutex<List>,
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
    fn precedes(&self, later: Command) -> bool {
        let own = self.command;
        self.in_order
            && (own.queue, own.thread) == (later.queue, later.thread)
            && own.enqueue < later.enqueue
    }

    fn ends_by(&self, other: Command) -> bool {
        self.precedes(other)
            || (self.command.thread, self.command.enqueue) == (other.thread, other.enqueue)
    }

    /// Records a change, and gives whether there was one.
    fn compare(&self, thread: &mut Thread, moment: Moment) -> bool {
        let Some(now) = self.source.contents(thread.memory).filter(|&now| now != self.contents)
        else {
            return false;
        };
        // Read after the memory, so that whatever let another thread change it comes earlier.
        let seen = clock::tick();
        thread.chunk.write(Tag::HostDataChanged, Fields::bound(8, 0), |fields| {
            fields.time(seen);
            fields.command(self.command.thread, self.command.enqueue);
            fields.byte(false.into());
            fields.number(self.source.start);
            fields.number(self.source.length());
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

    fn edit(&self, change: impl FnOnce(&mut List)) {
        let _errno = os::Errno::keep();
        let mut list = lock(&self.list);
        change(&mut list);
        self.any.store(!list.watches.is_empty(), Relaxed);
    }

    /// Compares the recent writes, and for the last time those that are `ending`.
    fn compare(&self, thread: &mut Thread, moment: Moment, ending: impl Fn(&Watch) -> bool) {
        self.edit(|List { watches, observations }| {
            *observations += 1;
            watches.retain(|watch| {
                let last = ending(watch);
                let changed = (last || *observations - watch.since <= COMPARISONS)
                    && watch.compare(thread, moment);
                !last && !changed
            });
        });
    }
}

/// Before a callback or a user event's new status, which may show that any command is done.
pub fn compare_recent(thread: &mut Thread, moment: Moment) {
    if thread.process.watches.any() {
        thread.process.watches.compare(thread, moment, |_| false);
    }
}

/// Before `clFinish` or `clWaitForEvents`.
pub fn before_wait(process: &Process, call: &Call) {
    if !process.watches.any() {
        return;
    }
    call.local.with(|thread| {
        if let Some(queue) = call.arguments.find(Role::Of(Object::Queue)) {
            return process
                .watches
                .compare(thread, Moment::BeforeDriver, |watch| watch.command.queue == queue);
        }
        let events = call.arguments.words(Role::List(Object::Event));
        let known = events.filter_map(|event| thread.recent_events.find(event));
        let commands: Vec<_> = known.take(NEWEST).collect();
        process.watches.compare(thread, Moment::BeforeDriver, |watch| {
            commands.iter().any(|&it| watch.ends_by(it))
        });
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
        let done = |it: &Watch| if complete { it.ends_by(command) } else { it.precedes(command) };
        process.watches.edit(|list| list.watches.retain(|watch| !done(watch)));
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
    let watches = &thread.process.watches;
    let follows =
        |watch: &Watch| watch.in_order && watch.command.queue == call.handle(Object::Queue);
    if call.arguments.is_blocking() {
        return watches.compare(thread, Moment::BeforeDriver, follows);
    }
    let [source, target] = [Side::Src, Side::Dst].map(|side| call.arguments.get(Role::Ptr(side)));
    let bytes = call.arguments.get(Role::Bytes);
    // A read overwrites the memory, and a later write of it is watched in this one's stead.
    let is_replaced = |watch: &Watch| {
        watch.pointer == target
            || watch.pointer == source && follows(watch) && watch.source.length() <= bytes
    };
    watches.edit(|List { watches, .. }| {
        for index in (watches.len().saturating_sub(NEWEST)..watches.len()).rev() {
            if is_replaced(&watches[index]) {
                watches[index].compare(thread, Moment::BeforeDriver);
                watches.remove(index);
            }
        }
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
        process.watches.edit(|List { watches, observations }| {
            if watches.len() == MOST_WATCHED
                && let Some(oldest) =
                    watches.pop_front().filter(|it| *observations - it.since < COMPARISONS)
            {
                oldest.compare(thread, Moment::Other);
            }
            watches.push_back(Watch {
                source,
                contents,
                pointer,
                command,
                in_order,
                since: *observations,
            });
        });
        process.watches.last_polled.store(0, Relaxed);
    });
}
