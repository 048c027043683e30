//! The accesses to one object that a later command could still race with, indexed by range.

use crate::model::{QueueId, Region};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// An index into the detector's history.
pub type EntryId = u32;

/// Ranges, grouped by the power of two of their length, so that a look-up knows how far before
/// its own start an overlapping one can begin.
#[derive(Default)]
pub struct Ranges {
    by_start: BTreeSet<(u32, u64, EntryId)>,
    /// A bit for each power that has been used.
    powers: u64,
}

fn key(region: &Region, entry: EntryId) -> (u32, u64, EntryId) {
    ((region.end() - region.offset).max(1).ilog2(), region.offset, entry)
}

impl Ranges {
    pub fn insert(&mut self, region: &Region, entry: EntryId) {
        let key = key(region, entry);
        self.powers |= 1 << key.0;
        self.by_start.insert(key);
    }

    /// Says whether it was there.
    pub fn remove(&mut self, region: &Region, entry: EntryId) -> bool {
        self.by_start.remove(&key(region, entry))
    }

    /// Every entry that overlaps a region, and some that lie just before it. Among equal ranges
    /// the latest comes first.
    pub fn near(&self, region: &Region) -> impl Iterator<Item = EntryId> {
        let (start, end) = (region.offset, region.end());
        let remaining =
            std::iter::successors(Some(self.powers), |bits| Some(bits & bits.wrapping_sub(1)));
        remaining.take_while(|&bits| bits != 0).flat_map(move |bits| {
            let power = bits.trailing_zeros();
            let earliest = start.saturating_sub(u64::MAX >> (63 - power));
            self.by_start.range((power, earliest, 0)..(power, end, 0)).rev().map(|key| key.2)
        })
    }
}

/// The latest read of one region from one queue.
#[derive(Clone, Copy)]
pub struct LastRead {
    pub entry: EntryId,
    /// If it raced with nothing, how many writes it was checked against.
    pub clear_of: Option<usize>,
}

#[derive(Default)]
pub struct Live {
    pub reads: Ranges,
    pub writes: Ranges,
    /// Every write so far, in order.
    pub write_log: Vec<EntryId>,
    /// By queue, first byte and end.
    pub last_reads: FxHashMap<(QueueId, u64, u64), LastRead>,
}
