//! The ticks that records are timed in.

mod steady;

use crate::log::{Fields, Sink};
use crate::wire::{Tag, shows_sleep};
use crate::{arch, os};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::UNIX_EPOCH;
use steady::Steady;

static USE_COUNTER: AtomicBool = AtomicBool::new(false);
static STEADY: Steady = Steady::new();
static TICKS_TO_READ: AtomicU64 = AtomicU64::new(0);
/// How far the boot clock was ahead of the monotonic one in the last note.
static BOOT_GAP: AtomicU64 = AtomicU64::new(0);

/// Picks the cycle counter where all cores share a steady one, else the monotonic clock.
pub fn choose() {
    let use_counter = os::trusts_counter().unwrap_or_else(arch::counter_is_steady);
    let read = || if use_counter { arch::counter() } else { os::monotonic() };
    STEADY.start(pair_with(read));
    USE_COUNTER.store(use_counter, Relaxed);
    let tries = (0..4).map(|_| {
        let first = read();
        (0..16).fold(first, |_, _| std::hint::black_box(read())).saturating_sub(first) / 16
    });
    TICKS_TO_READ.store(tries.min().unwrap_or(0), Relaxed);
}

/// How long [`tick`] takes.
pub fn ticks_to_read() -> u64 {
    TICKS_TO_READ.load(Relaxed)
}

#[inline(always)]
pub fn tick() -> u64 {
    #[cold]
    #[inline(never)]
    fn checked() -> u64 {
        STEADY.check(pair_with(arch::counter))
    }
    if !USE_COUNTER.load(Relaxed) {
        return os::monotonic();
    }
    match STEADY.tick(arch::counter()) {
        Some(tick) => tick,
        None => checked(),
    }
}

/// A tick and the monotonic clock at one moment.
pub fn pair() -> (u64, u64) {
    pair_with(tick)
}

/// The tightest of a few tries, since any one may be interrupted.
fn pair_with(read: impl Fn() -> u64) -> (u64, u64) {
    let tries = (0..3).map(|_| {
        let (before, monotonic, after) = (read(), os::monotonic(), read());
        let width = after.wrapping_sub(before);
        (width, before.wrapping_add(width / 2), monotonic)
    });
    tries.min().map_or((0, 0), |(_, tick, monotonic)| (tick, monotonic))
}

/// The monotonic, wall and boot clocks at one moment, in ns; likewise the tightest of a few tries.
fn anchor() -> [u64; 3] {
    let tries = (0..3).map(|_| {
        let (before, wall, boot, after) =
            (os::monotonic(), UNIX_EPOCH.elapsed(), os::since_boot(), os::monotonic());
        let wall = wall.unwrap_or_default().as_nanos() as u64;
        (after - before, [before.midpoint(after), wall, boot])
    });
    tries.min().unwrap_or_default().1
}

/// Writes down the system's clocks, and whose they are.
pub fn note(sink: &Sink) {
    let (clocks @ [monotonic, _, boot], host) = (anchor(), os::host_ids());
    BOOT_GAP.store(boot.wrapping_sub(monotonic), Relaxed);
    sink.note(Tag::Clocks, Fields::bound(6, 0), |fields| {
        clocks.into_iter().for_each(|number| fields.number(number));
        host.words().into_iter().for_each(|id| fields.number(id.into()));
    });
}

/// Does so again if the machine has slept, or the counter has jumped. The note's block then gives
/// the reader a pair from just after it.
pub fn note_any_break(sink: &Sink) {
    let [monotonic, _, boot] = anchor();
    let slept = boot.wrapping_sub(monotonic).wrapping_sub(BOOT_GAP.load(Relaxed)) as i64;
    if STEADY.has_jumped() || shows_sleep(slept) {
        note(sink);
    }
}
