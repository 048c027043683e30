//! Measures how much longer a driver takes over an enqueue that is timed. All times are in ticks.
//!
//! Threads share these figures without locks. A lost update costs one sample.

use crate::{clock, driver};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// Adds to a count that need not be exact, without a locked instruction. Gives the old value.
#[inline(always)]
pub(super) fn bump(count: &AtomicU64, step: u64) -> u64 {
    let old = count.load(Relaxed);
    count.store(old.wrapping_add(step), Relaxed);
    old
}

/// The last few measurements of one thing. Any of them may include an interrupt or a compiler.
#[derive(Default)]
pub(super) struct Samples {
    values: [AtomicU64; 9],
    count: AtomicU64,
}

impl Samples {
    pub fn add(&self, value: u64) {
        self.values[bump(&self.count, 1) as usize % self.values.len()].store(value, Relaxed);
    }

    fn is_full(&self) -> bool {
        self.count.load(Relaxed) >= self.values.len() as u64
    }

    /// `None` with fewer than three.
    #[inline]
    pub fn median(&self) -> Option<u64> {
        let count = (self.count.load(Relaxed) as usize).min(self.values.len());
        let values = || self.values.each_ref().map(|value| value.load(Relaxed));
        (count >= 3).then(|| *values()[..count].select_nth_unstable((count - 1) / 2).1)
    }
}

/// What timing costs on one device, as far as two empty commands show. That is all there is to go
/// by while every command is timed.
#[derive(Default)]
pub struct DeviceCost {
    timed: AtomicU64,
    /// When a probe was last due.
    due_at: AtomicU64,
    /// How long the last timed enqueue took.
    last_enqueue: AtomicU64,
    differences: Samples,
    barriers: Samples,
    /// The medians of those two, each plus one; 0 while they are not known.
    medians: [AtomicU64; 2],
    /// A driver may tell the program's error callback of each refusal.
    refused: AtomicBool,
}

impl DeviceCost {
    /// Counts a timed command, and gives whether to [`probe`](Self::probe) before it.
    #[inline]
    pub fn wants_probe(&self) -> bool {
        /// Fewer commands than this lose a few milliseconds at most.
        const FIRST: u64 = 256;
        let (count, period) =
            (bump(&self.timed, 1), if self.differences.is_full() { 1024 } else { 16 });
        if count < FIRST - period.min(FIRST)
            || !count.is_multiple_of(period)
            || self.refused.load(Relaxed)
        {
            return false;
        }
        let now = clock::tick();
        let elapsed = now.saturating_sub(self.due_at.swap(now, Relaxed));
        // There is nothing to find out if the enqueues take under half a percent of the time.
        elapsed / 200 < period.saturating_mul(self.last_enqueue.load(Relaxed))
    }

    /// After a timed enqueue.
    #[inline]
    pub fn note_enqueue(&self, took: u64) {
        self.last_enqueue.store(took, Relaxed);
    }

    /// Compares a timed marker with a barrier that has no event. On a queue that is in order,
    /// neither does anything. An untimed marker will not do: NVIDIA times that too.
    ///
    /// # Safety
    /// The queue's platform has OpenCL 1.2.
    #[cold]
    pub unsafe fn probe(&self, queue: driver::Queue) {
        let marker = || {
            let began = clock::tick();
            // SAFETY: promised by the caller.
            let event = unsafe { queue.enqueue_marker() }?;
            let took = clock::tick().saturating_sub(began);
            // SAFETY: its one reference is ours.
            unsafe { event.release() };
            Some(took)
        };
        let barrier = || {
            let began = clock::tick();
            // SAFETY: promised by the caller.
            unsafe { queue.enqueue_barrier() }.then(|| clock::tick().saturating_sub(began))
        };
        // The first barrier finds the caches cold, and the driver's threads asleep.
        let Some((plain, timed)) = barrier().and_then(|_| Some((barrier()?, marker()?))) else {
            return self.refused.store(true, Relaxed);
        };
        self.differences.add(timed.saturating_sub(plain));
        self.barriers.add(plain);
        for (known, samples) in self.medians.iter().zip([&self.differences, &self.barriers]) {
            known.store(samples.median().map_or(0, |median| median + 1), Relaxed);
        }
    }

    /// How long a timed marker takes.
    pub(super) fn timed_marker(&self) -> u64 {
        self.medians.iter().map(|median| median.load(Relaxed)).sum()
    }

    /// What timing added to an enqueue that took this long. None is cheaper than that barrier.
    #[inline]
    pub(super) fn share_of(&self, took: u64) -> Option<u64> {
        let [difference, plain] = self.medians.each_ref().map(|it| it.load(Relaxed).checked_sub(1));
        Some(difference?.min(took.saturating_sub(plain?)))
    }
}
