//! Counts the program's own references to the events that we hold. One that it uses or releases
//! after its last release must meet the driver as it would without us: ours must not stand in.

use crate::call::Call;
use crate::driver::Event;
use crate::wire::{Action, Function, Object, Role};
use crate::{os, process};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

const COUNT_BITS: u32 = 16;
/// A count that reaches this stays there.
const MANY: u64 = (1 << COUNT_BITS) - 1;
const FREE: u64 = 0;
/// Our reference is gone, and the address may be another event's.
const RELEASED: u64 = 1;
const BUCKETS: usize = 1 << 14;
const BUCKET_SIZE: usize = 8;

/// A table without locks, since retains and releases are cheap calls. An entry is an address above
/// a count. Neighbouring events share its pages, and the rest are never touched.
pub struct References(Box<[AtomicU64]>);

/// The count of one event.
#[derive(Clone, Copy)]
pub struct Count(&'static AtomicU64);

impl Default for References {
    fn default() -> Self {
        // SAFETY: they are integers.
        Self(unsafe { Box::new_zeroed_slice(BUCKETS * BUCKET_SIZE).assume_init() })
    }
}

impl References {
    #[inline(always)]
    fn bucket(&self, event: u64) -> &[AtomicU64] {
        &self.0[(event >> 8) as usize % BUCKETS * BUCKET_SIZE..][..BUCKET_SIZE]
    }

    /// Counts from the reference that an enqueue hands out; `None` if the table is too crowded.
    pub fn add(&'static self, event: u64) -> Option<Count> {
        let take = |entry: &&AtomicU64| {
            entry.load(Acquire) == FREE
                && entry.compare_exchange(FREE, event << COUNT_BITS | 1, AcqRel, Acquire).is_ok()
        };
        self.bucket(event).iter().find(take).map(Count)
    }

    /// Changes the count of an event that we hold. Gives the entry if the count was 0 and still is.
    #[inline(always)]
    fn step(&self, event: u64, step: i64) -> Option<&AtomicU64> {
        let key = Some(event << COUNT_BITS).filter(|&key| key != 0)?;
        let entry = self.bucket(event).iter().find(|it| it.load(Acquire) & !MANY == key)?;
        let change = |old: u64| {
            let count = (old & MANY).checked_add_signed(step)?;
            (step != 0 && old & !MANY == key && old & MANY != MANY).then_some(key | count)
        };
        (entry.fetch_update(AcqRel, Acquire, change) == Err(key)).then_some(entry)
    }
}

impl Count {
    pub(super) fn is_released(self) -> bool {
        self.0.load(Acquire) == RELEASED
    }

    /// Stops counting, and gives whether our reference is still ours to release.
    pub(super) fn end(self) -> bool {
        self.0.swap(FREE, AcqRel) != RELEASED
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
