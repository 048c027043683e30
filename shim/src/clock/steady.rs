//! Keeps the cycle counter in step with the monotonic clock.
//!
//! While a machine is suspended that clock stands still, but the counter may run on, stop or begin
//! again at 0. So the first reading after each millisecond, or after any jump, is held against the
//! clock, and a jump is taken out before any record has it.
//!
//! There is no lock, since signal handlers read it too. Each word makes sense alone, and threads
//! that check at once store nearly equal ones.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// How long ticks go unchecked, and the least jump that is taken out.
const PERIOD_NS: f64 = 1e6;
/// A shorter time does not give the counter's rate well enough.
const LEAST_BASELINE_NS: f64 = 1e5;
/// How far the rate may be off, for a clock that NTP is slewing or a baseline that is still short.
const DRIFT: f64 = 1.0 / 64.0;

pub struct Steady {
    /// What is added to the counter to give a tick.
    offset: AtomicU64,
    /// The tick of the last check, and how many later ones need none.
    checked: AtomicU64,
    unchecked: AtomicU64,
    /// The first tick, and the clock then.
    first: [AtomicU64; 2],
    /// The bits of the mean number of ticks in a nanosecond since then; 0 until that is known.
    rate: AtomicU64,
    jumped: AtomicBool,
}

impl Steady {
    pub const fn new() -> Self {
        Self {
            offset: AtomicU64::new(0),
            checked: AtomicU64::new(0),
            unchecked: AtomicU64::new(0),
            first: [const { AtomicU64::new(0) }; 2],
            rate: AtomicU64::new(0),
            jumped: AtomicBool::new(false),
        }
    }

    /// Starts anew from the counter and the clock at one moment.
    pub fn start(&self, (counter, monotonic): (u64, u64)) {
        [&self.offset, &self.unchecked, &self.rate].iter().for_each(|word| word.store(0, Relaxed));
        self.first[0].store(counter, Relaxed);
        self.first[1].store(monotonic, Relaxed);
    }

    /// The tick for a reading of the counter, unless it is time for a [`check`](Self::check).
    #[inline(always)]
    pub fn tick(&self, counter: u64) -> Option<u64> {
        let tick = counter.wrapping_add(self.offset.load(Relaxed));
        let since = tick.wrapping_sub(self.checked.load(Relaxed));
        if since < self.unchecked.load(Relaxed) { Some(tick) } else { None }
    }

    /// The tick for the counter and the clock at one moment.
    pub fn check(&self, (counter, monotonic): (u64, u64)) -> u64 {
        let [first_tick, first] = [0, 1].map(|at| self.first[at].load(Relaxed));
        let elapsed = monotonic.saturating_sub(first) as f64;
        let mut tick = counter.wrapping_add(self.offset.load(Relaxed));
        let rate = f64::from_bits(self.rate.load(Relaxed));
        let expected = first_tick.wrapping_add((elapsed * rate) as u64);
        let distance = |from: u64, to: u64| (to.wrapping_sub(from) as i64 as f64).abs();
        let slack = PERIOD_NS * rate + DRIFT * distance(self.checked.load(Relaxed), expected);
        if rate > 0.0 && distance(expected, tick) > slack {
            tick = expected;
            self.offset.store(tick.wrapping_sub(counter), Relaxed);
            self.jumped.store(true, Relaxed);
        } else if elapsed >= LEAST_BASELINE_NS {
            let rate = distance(first_tick, tick) / elapsed;
            self.rate.store(rate.to_bits(), Relaxed);
            self.unchecked.store((elapsed.min(PERIOD_NS) * rate) as u64, Relaxed);
        }
        self.checked.store(tick, Relaxed);
        tick
    }

    /// Whether a jump was taken out since this was last asked.
    pub fn has_jumped(&self) -> bool {
        self.jumped.swap(false, Relaxed)
    }
}
