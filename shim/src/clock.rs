//! The ticks that records are timed in.

use crate::{arch, os};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::UNIX_EPOCH;

static USE_COUNTER: AtomicBool = AtomicBool::new(false);
static TICKS_TO_READ: AtomicU64 = AtomicU64::new(0);

/// Picks the cycle counter where all cores share a steady one, else the monotonic clock.
pub fn choose() {
    USE_COUNTER.store(os::trusts_counter().unwrap_or_else(arch::counter_is_steady), Relaxed);
    let tries = (0..4).map(|_| {
        let first = tick();
        (0..16).fold(first, |_, _| std::hint::black_box(tick())).saturating_sub(first) / 16
    });
    TICKS_TO_READ.store(tries.min().unwrap_or(0), Relaxed);
}

/// How long [`tick`] takes.
pub fn ticks_to_read() -> u64 {
    TICKS_TO_READ.load(Relaxed)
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

/// The monotonic, wall and boot clocks at one moment, in ns; likewise the tightest of a few tries.
pub fn anchor() -> [u64; 3] {
    let tries = (0..3).map(|_| {
        let (before, wall, boot, after) =
            (os::monotonic(), UNIX_EPOCH.elapsed(), os::since_boot(), os::monotonic());
        let wall = wall.unwrap_or_default().as_nanos() as u64;
        (after - before, [before.midpoint(after), wall, boot])
    });
    tries.min().unwrap_or_default().1
}
