//! Commands that are alike, and what is known of their length and of the cost of timing one.

use super::cost::{DeviceCost, Samples, bump};
use crate::wire::Kind;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The [`Class::chance`] of a class whose commands are all timed.
pub(super) const ALWAYS: u64 = 1 << 32;

/// The commands of one function or kernel, of about one size, on one device. All that an untimed
/// enqueue touches is in the first cache line, since the driver leaves none of ours in the cache.
#[repr(C, align(64))]
pub struct Class {
    pub(super) seen: AtomicU64,
    pub(super) timed: AtomicU64,
    /// Of every [`ALWAYS`] commands, how many are timed.
    pub(super) chance: AtomicU64,
    /// The ticks that the last untimed enqueue took; 0 once a timed one has been compared with it.
    untimed_enqueue: AtomicU64,
    /// `None` if the driver does no more for a timed one.
    device: Option<&'static DeviceCost>,
    kind: Kind,
    measured: AtomicU64,
    /// The mean length in ns, and the mean distance from that. Both follow the latest commands.
    length: [AtomicU64; 2],
    timed_enqueues: Samples,
    differences: Samples,
}

impl Class {
    pub(super) fn new(device: Option<&'static DeviceCost>, kind: Kind, chance: u64) -> Self {
        let (seen, timed, untimed_enqueue, measured, length) = Default::default();
        let (chance, (timed_enqueues, differences)) = (chance.into(), Default::default());
        Self {
            seen,
            timed,
            chance,
            untimed_enqueue,
            device,
            kind,
            measured,
            length,
            timed_enqueues,
            differences,
        }
    }

    /// After an enqueue that does not block: compares a timed one with the untimed one before it.
    #[inline]
    pub fn note_enqueue(&self, timed: bool, took: u64) {
        if !timed {
            return self.untimed_enqueue.store(took, Relaxed);
        }
        self.timed_enqueues.add(took);
        if let untimed @ 1.. = self.untimed_enqueue.load(Relaxed) {
            self.untimed_enqueue.store(0, Relaxed);
            self.differences.add(took.saturating_sub(untimed));
        }
    }

    /// The ticks that timing adds to one enqueue, if timed and untimed ones have been compared.
    #[inline]
    pub(super) fn compared_cost(&self) -> Option<u64> {
        self.differences.median()
    }

    /// The same in any case. Where that is in doubt it is put high, since the untimed commands that
    /// follow from it will settle the matter.
    pub(super) fn likely_cost(&self, ns_per_tick: f64) -> u64 {
        /// A launch that takes this much longer than a timed marker may hide a cost of its own.
        const SUSPECT_NS: f64 = 15_000.0;
        /// An enqueue may also be long because it runs its command, or waits for room in the queue.
        const DEAREST_NS: f64 = 40_000.0;
        let Some(device) = self.device else { return 0 };
        self.compared_cost().unwrap_or_else(|| {
            let took = self.timed_enqueues.median();
            let unexplained = took.unwrap_or(0).saturating_sub(device.timed_marker());
            let is_suspect =
                self.kind == Kind::Kernel && unexplained as f64 * ns_per_tick > SUSPECT_NS;
            let probed = device.share_of(took.unwrap_or(u64::MAX)).filter(|_| !is_suspect);
            let most = device.timed_marker() + (DEAREST_NS / ns_per_tick) as u64;
            probed.unwrap_or((took.unwrap_or(0) / 2).min(most))
        })
    }

    /// With a command's times as the driver gave them.
    pub(super) fn note_times(&self, [.., start, end]: [u64; 4]) {
        const MEMORY: u64 = 64;
        /// A counter that wraps, or a false time, gives more.
        const LONGEST: u64 = 1 << 40;
        let Some(length) = end.checked_sub(start).filter(|&length| length < LONGEST) else {
            return;
        };
        let count = (bump(&self.measured, 1) + 1).min(MEMORY);
        let distance = if count == 1 { 0 } else { length.abs_diff(self.length[0].load(Relaxed)) };
        for (mean, value) in self.length.iter().zip([length, distance]) {
            mean.store((mean.load(Relaxed) * (count - 1) + value) / count, Relaxed);
        }
    }

    /// How many of its timed commands have not been collected.
    pub(super) fn uncollected(&self) -> u64 {
        self.timed.load(Relaxed).saturating_sub(self.measured.load(Relaxed))
    }

    /// The mean length and the mean distance from it; `None` until one of them has been collected.
    pub(super) fn length(&self) -> Option<[f64; 2]> {
        if !self.kind.is_work() {
            return Some([0.0; 2]);
        }
        let means = self.length.each_ref().map(|mean| mean.load(Relaxed) as f64);
        (self.measured.load(Relaxed) > 0).then_some(means)
    }
}
