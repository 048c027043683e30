//! Picks the commands that `--timing sampled` times.

use crate::call::Call;
use crate::lock;
use crate::wire::{Object, Role, Timing};
use rustc_hash::FxHashMap;
use std::sync::Mutex;

const ONE_IN: u64 = 16;
/// So that a rare kernel has times too, and more than its first launch, which may compile.
const FIRST_OF_EACH_NAME: u32 = 3;

#[derive(Default)]
struct Counts {
    /// Each kernel's name, as a hash: addresses are used again, and one kernel may have many.
    names: FxHashMap<u64, u32>,
    seen: FxHashMap<(u8, u32), u32>,
    draws: u64,
}

#[derive(Default)]
pub struct Sampler(Mutex<Counts>);

impl Sampler {
    pub fn name_kernel(&self, kernel: u64, name: &[u8]) {
        if crate::process::get().settings.timing == Timing::Sampled {
            lock(&self.0).names.insert(kernel, crc32fast::hash(name));
        }
    }

    pub fn picks(&self, call: &Call) -> bool {
        let mut counts = lock(&self.0);
        let name = counts.names.get(&call.get(Role::Of(Object::Kernel))).copied().unwrap_or(0);
        let seen = counts.seen.entry((call.function as u8, name)).or_default();
        if *seen < FIRST_OF_EACH_NAME {
            *seen += 1;
            return true;
        }
        // A random draw (SplitMix64), since every 16th would lock onto a period of the program.
        counts.draws = counts.draws.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (counts.draws ^ counts.draws >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ mixed >> 31).is_multiple_of(ONE_IN)
    }
}
