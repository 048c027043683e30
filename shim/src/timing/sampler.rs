//! Picks the commands that `--timing sampled` times.

use super::{Recent, forget_recent};
use crate::call::Call;
use crate::lock;
use crate::wire::{Function, Object, Timing};
use std::collections::BTreeMap;
use std::sync::Mutex;

const ONE_IN: u64 = 16;
/// So that a rare kernel has times too, and more than its first launch, which may compile.
const FIRST_OF_EACH_NAME: u32 = 3;

#[derive(Default)]
struct Counts {
    /// Each kernel's name, as a hash: addresses are used again, and one kernel may have many.
    names: BTreeMap<u64, u32>,
    seen: BTreeMap<(Function, u32), u32>,
}

#[derive(Default)]
pub struct Sampler(Mutex<Counts>);

/// One thread's part in sampling.
pub struct ThreadSampler {
    state: u64,
    /// Kernels and functions that have had their first few samples.
    common: Recent,
}

impl Sampler {
    pub fn name_kernel(&self, kernel: u64, name: &[u8]) {
        if crate::process::get().settings.timing == Timing::Sampled {
            lock(&self.0).names.insert(kernel, crc32fast::hash(name));
            forget_recent();
        }
    }

    #[inline]
    pub fn picks(&self, call: &Call, per_thread: &mut ThreadSampler) -> bool {
        let (function, kernel) = (call.function(), call.handle(Object::Kernel));
        let had_its_first = || {
            let mut counts = lock(&self.0);
            let name = counts.names.get(&kernel).copied().unwrap_or(0);
            let seen = counts.seen.entry((function, name)).or_default();
            *seen = seen.saturating_add(1);
            *seen > FIRST_OF_EACH_NAME
        };
        !per_thread.common.holds(kernel << 16 | function as u64, had_its_first)
            || per_thread.next().is_multiple_of(ONE_IN)
    }
}

impl ThreadSampler {
    pub fn new(thread: u32) -> Self {
        Self { state: thread.into(), common: Recent::default() }
    }

    /// SplitMix64. Taking every 16th would lock onto a period of the program.
    fn next(&mut self) -> u64 {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ self.state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }
}
