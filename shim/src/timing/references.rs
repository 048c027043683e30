//! Counts the program's own references to the events that we hold. One that it uses or releases
//! after its last release must meet the driver as it would without us: ours must not stand in.

use crate::call::Call;
use crate::driver::Event;
use crate::wire::{Action, Function, Object, Role};
use crate::{lock, os, process};
use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, SeqCst};

const COUNT_BITS: u32 = 16;
/// A count that reaches this stays there.
const MANY: u64 = (1 << COUNT_BITS) - 1;
const FREE: u64 = 0;
/// Our reference is gone, and the address may be another event's.
const RELEASED: u64 = 1;
const BUCKETS: usize = 1 << 14;
const BUCKET_SIZE: usize = 8;

/// The events that both we and the program have.
pub struct References {
    /// Without locks, since retains and releases are cheap calls. An entry is an address above a
    /// count. Neighbouring events share its pages, and the rest are never touched.
    table: Box<[AtomicU64]>,
    /// Those whose bucket was full. They have no count.
    crowded_out: Mutex<BTreeSet<u64>>,
    /// How many of our releases have begun, and ended.
    releases: [AtomicU64; 2],
}

/// The count of one event, unless it was crowded out.
#[derive(Clone, Copy)]
pub struct Count(Option<&'static AtomicU64>);

impl Default for References {
    fn default() -> Self {
        // SAFETY: they are integers.
        let table = unsafe { Box::new_zeroed_slice(BUCKETS * BUCKET_SIZE).assume_init() };
        Self { table, crowded_out: Mutex::default(), releases: Default::default() }
    }
}

impl References {
    #[inline(always)]
    fn bucket(&self, event: u64) -> &[AtomicU64] {
        &self.table[(event >> 8) as usize % BUCKETS * BUCKET_SIZE..][..BUCKET_SIZE]
    }

    #[inline(always)]
    fn entry(&self, event: u64) -> Option<&AtomicU64> {
        let key = Some(event << COUNT_BITS).filter(|&key| key != 0)?;
        self.bucket(event).iter().find(|it| it.load(Acquire) & !MANY == key)
    }

    /// Counts from the reference that an enqueue hands out.
    pub fn add(&'static self, event: u64) -> Count {
        let take = |entry: &&AtomicU64| {
            entry.load(Acquire) == FREE
                && entry.compare_exchange(FREE, event << COUNT_BITS | 1, AcqRel, Acquire).is_ok()
        };
        let entry = self.bucket(event).iter().find(take);
        if entry.is_none() {
            lock(&self.crowded_out).insert(event);
        }
        Count(entry)
    }

    /// Stops counting, and has our reference released if it is still ours.
    pub(super) fn end(&self, count: Count, event: u64, release: impl FnOnce()) {
        self.releases[0].fetch_add(1, SeqCst);
        let is_ours = match count.0 {
            Some(entry) => entry.swap(FREE, AcqRel) != RELEASED,
            None => lock(&self.crowded_out).remove(&event),
        };
        is_ours.then(release);
        self.releases[1].fetch_add(1, SeqCst);
    }

    /// Runs `ask`, and gives how many references to `event` we held meanwhile.
    pub fn ours_while(&self, event: u64, mut ask: impl FnMut()) -> u32 {
        // Bounded, because the release may be below us on this very thread.
        const TRIES: usize = 1000;
        let mut holds = false;
        for _ in 0..TRIES {
            let ended = self.releases[1].load(SeqCst);
            ask();
            holds = self.entry(event).is_some() || lock(&self.crowded_out).contains(&event);
            // Otherwise a release that overlapped the question may have been this event's.
            if holds || self.releases[0].load(SeqCst) == ended {
                break;
            }
            std::thread::yield_now();
        }
        holds.into()
    }

    /// Changes the count of an event that we hold. Gives the entry if the count was 0 and still is.
    #[inline(always)]
    fn step(&self, event: u64, step: i64) -> Option<&AtomicU64> {
        let (key, entry) = (event << COUNT_BITS, self.entry(event)?);
        let change = |old: u64| {
            let count = (old & MANY).checked_add_signed(step)?;
            (step != 0 && old & !MANY == key && old & MANY != MANY).then_some(key | count)
        };
        (entry.fetch_update(AcqRel, Acquire, change) == Err(key)).then_some(entry)
    }
}

impl Count {
    pub(super) fn is_released(self) -> bool {
        self.0.is_some_and(|entry| entry.load(Acquire) == RELEASED)
    }
}

/// Follows a call that may name events, before the driver sees it.
#[inline(always)]
pub fn count_references(function: Function, call: &Call) {
    let (one, list) = (Role::Of(Object::Event), Role::List(Object::Event));
    let [has_one, has_list] = [function.position(one).is_some(), function.position(list).is_some()];
    if !(has_one || has_list) || !process::get().queues.holds_events() {
        return;
    }
    let step = match function.action() {
        Action::Retain => 1,
        Action::Release => -1,
        _ => 0,
    };
    let follow = |event| {
        if let Some(entry) = process::get().references.step(event, step) {
            release_ours(call, entry, event);
        }
    };
    if has_one {
        follow(call.arguments.get(one));
    }
    if has_list {
        call.arguments.words(list).for_each(follow);
    }
}

#[cold]
#[inline(never)]
fn release_ours(call: &Call, entry: &AtomicU64, event: u64) {
    let _errno = os::Errno::keep();
    // SAFETY: it is in the table, so our reference keeps it alive.
    let ours = unsafe { Event::new(call.route, event) };
    // A callback may use its event. And without us a finished one would be freed memory, whose use
    // is luck: only the driver's answer about a pending one can be reproduced.
    let is_pending = || call.local.callbacks.get() == 0 && ours.end().is_none();
    if (call.function() == Function::clReleaseEvent || is_pending())
        && entry.compare_exchange(event << COUNT_BITS, RELEASED, AcqRel, Acquire).is_ok()
    {
        // SAFETY: the exchange took the reference from its `Held`, which now leaves it alone.
        unsafe { ours.release() };
    }
}
