//! Fingerprints of large uploads. Each gets one of a sample. A sample misses a small change, so
//! when one keeps coming back, a few of its uploads are hashed whole.

use super::{Facts, record};
use crate::call::Call;
use crate::host_data::{Contents, Source};
use crate::wire::{Role, Tag};
use crate::{lock, meter, os, process};
use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Mutex;

/// A smaller upload costs little more than its fingerprint.
const LEAST_BYTES: u64 = 64 << 10;
const MOST_SAMPLES: usize = 1024;
/// So many bytes may be hashed whole at once, and one more for each `NS_A_BYTE` that the process
/// has run: 2% of its time, at 3 GB/s.
const FREE_BYTES: u64 = 128 << 20;
const NS_A_BYTE: u64 = 16;

/// The uploads that had one sample.
#[derive(Default)]
struct Repeats {
    count: u64,
    /// The thread and its count of enqueues, at the last of them.
    last: (u32, u64),
    whole: Option<u32>,
    differed: bool,
}

#[derive(Default)]
struct Seen {
    samples: BTreeMap<u64, Repeats>,
    hashed_bytes: u64,
}

pub struct Uploads {
    seen: Mutex<Seen>,
    since: u64,
}

impl Default for Uploads {
    fn default() -> Self {
        Self { seen: Mutex::default(), since: os::monotonic() }
    }
}

impl Uploads {
    /// Counts an upload, and gives whether to hash it whole: the 2nd, 5th, 17th, 65th and so on.
    /// `own` is how many enqueues the upload itself made.
    fn is_due(&self, sample: u64, bytes: u64, now: (u32, u64), own: u64) -> bool {
        let Seen { samples, hashed_bytes } = &mut *lock(&self.seen);
        if samples.len() == MOST_SAMPLES {
            samples.retain(|_, repeats| repeats.count > 1);
            if samples.len() > MOST_SAMPLES / 2 {
                samples.clear();
            }
        }
        let repeats = samples.entry(sample).or_default();
        let (thread, enqueues) = std::mem::replace(&mut repeats.last, now);
        // With no command between them, nothing used the last one: it is a test of bandwidth.
        if repeats.count > 0 && (thread, enqueues + own) == now {
            return false;
        }
        let earlier = repeats.count;
        repeats.count += 1;
        if repeats.differed || !earlier.is_power_of_two() || earlier.ilog2() % 2 == 1 {
            return false;
        }
        // One hash is no use without a second, so the first pays for both.
        let cost = match (repeats.whole, earlier) {
            (None, _) => bytes.saturating_mul(2),
            (Some(_), 4) => 0,
            (Some(_), _) => bytes,
        };
        let allowed = FREE_BYTES + os::monotonic().saturating_sub(self.since) / NS_A_BYTE;
        let affordable = hashed_bytes.saturating_add(cost) <= allowed;
        *hashed_bytes += if affordable { cost } else { 0 };
        affordable
    }

    fn note_whole(&self, sample: u64, whole: u32) {
        if let Some(repeats) = lock(&self.seen).samples.get_mut(&sample) {
            repeats.differed |= repeats.whole.replace(whole).is_some_and(|last| last != whole);
        }
    }
}

/// After a write, or the creation of a buffer from host memory.
pub fn fingerprint(facts: &Facts, call: &Call) {
    if call.arguments.find(Role::Bytes).is_some_and(|bytes| bytes < LEAST_BYTES) {
        return;
    }
    let _errno = os::Errno::keep();
    meter::lump(call.local, || write_fingerprint(facts, call));
}

fn write_fingerprint(facts: &Facts, call: &Call) {
    let arguments = &call.arguments;
    let source = |every_byte| match arguments.find(Role::Pointer) {
        Some(start) => Source::linear(start, arguments.get(Role::Bytes), every_byte),
        None => Source::of(call, every_byte),
    };
    let (memory, now) = call.local.with(|it| (it.memory, (it.chunk.thread, it.chunk.enqueues)));
    let hash = |source: Source| match source.contents(memory)? {
        Contents::Hash(hash) => Some(hash),
        Contents::Gone => None,
    };
    let Some(sampled) = source(false).filter(|it| it.length() >= LEAST_BYTES) else { return };
    let Some(sample) = hash(sampled) else { return };
    let sample = facts.key.hash_one((sample, sampled.length()));
    let own = arguments.has(Role::Blocking).into();
    let is_due = process::get().settings.watch_host_data
        || facts.uploads.is_due(sample, sampled.length(), now, own);
    match is_due.then(|| source(true).and_then(hash)).flatten() {
        Some(whole) => {
            facts.uploads.note_whole(sample, whole);
            record(call, Tag::Upload, &[sample, facts.key.hash_one(whole)]);
        }
        None => record(call, Tag::Upload, &[sample]),
    }
}
