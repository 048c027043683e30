//! The ticks that records are timed in.

use crate::{arch, os};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static USE_COUNTER: AtomicBool = AtomicBool::new(false);

/// Picks the cycle counter where all cores share a steady one, else the monotonic clock.
pub fn choose() {
    USE_COUNTER.store(os::trusts_counter().unwrap_or_else(arch::counter_is_steady), Relaxed);
}

#[inline(always)]
pub fn tick() -> u64 {
    if USE_COUNTER.load(Relaxed) { arch::counter() } else { os::monotonic() }
}

/// A tick and the monotonic clock at one moment: the tightest of a few tries, since any one may
/// be interrupted.
pub fn pair() -> (u64, u64) {
    let tries = (0..3).map(|_| {
        let (before, monotonic, after) = (tick(), os::monotonic(), tick());
        let width = after.wrapping_sub(before);
        (width, before.wrapping_add(width / 2), monotonic)
    });
    tries.min().map_or((0, 0), |(_, tick, monotonic)| (tick, monotonic))
}
