//! Makes a trace of those parts of a process's log that were kept, or that are wanted.

use super::ProcessEntry;
use super::blocks::Block;
use super::ticks::Pair;
use std::collections::BTreeSet;

/// Drops the chunks of other parts. The rest are numbered again, so that only damage leaves a gap.
pub fn keep_parts(chunks: &mut Vec<Block>, kept: &BTreeSet<u32>) {
    chunks.retain(|chunk| kept.contains(&chunk.header.part));
    let key = |chunk: &Block| (chunk.header.thread, chunk.header.sequence);
    chunks.sort_by_key(key);
    chunks.dedup_by_key(|chunk| key(chunk));
    for of_thread in chunks.chunk_by_mut(|one, next| one.header.thread == next.header.thread) {
        let (mut last, mut sequence) = (of_thread[0].header, 0_u32);
        for Block { header, .. } in of_thread {
            let mut between = last.part..header.part;
            let is_joined = between.all(|part| kept.contains(&part));
            sequence = sequence.saturating_add(if is_joined {
                header.sequence - last.sequence
            } else {
                1
            });
            (last, header.sequence) = (*header, sequence);
        }
    }
}

impl ProcessEntry {
    /// Has its time begin where its records do. As much as is cut off is added at the end, so that
    /// the rate stays that of the whole run, which a short window would give badly.
    pub(super) fn begin_at(&mut self, start: Pair) {
        let [first, last] = self.clock;
        if start.0 > first.0 && start.1 > first.1 && start.0 <= last.0 && start.1 <= last.1 {
            self.bends.push(last);
            self.bends.retain(|bend| bend.0 > start.0 && bend.1 > start.1);
            let later = (
                last.0.saturating_add(start.0 - first.0),
                last.1.saturating_add(start.1 - first.1),
            );
            self.clock = [start, later];
        }
    }
}
