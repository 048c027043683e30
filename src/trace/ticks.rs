//! Turns a process's ticks into the monotonic clock, by the pairs of both that its blocks hold.

use super::ProcessEntry;

/// A tick, and the monotonic clock then.
pub type Pair = (u64, u64);

/// A pair that lies closer than this to the line through its neighbours says nothing new.
const NOISE_NS: f64 = 2000.0;

fn slope(from: Pair, to: Pair) -> f64 {
    let slope = to.1.saturating_sub(from.1) as f64 / to.0.saturating_sub(from.0) as f64;
    if slope.is_normal() { slope } else { 1.0 }
}

/// The few pairs through which a line must go to pass close to all, the first and last included.
pub fn corners(mut pairs: Vec<Pair>) -> Vec<Pair> {
    pairs.sort_unstable();
    pairs.dedup_by(|later, kept| later.0 == kept.0 || later.1 <= kept.1);
    let mut corners = Vec::from_iter(pairs.first().copied());
    // The slopes from the last corner that pass close to every pair since.
    let mut allowed = f64::MIN..=f64::MAX;
    for step in pairs.windows(2) {
        if !allowed.contains(&slope(corners[corners.len() - 1], step[1])) {
            corners.push(step[0]);
            allowed = f64::MIN..=f64::MAX;
        }
        let corner = corners[corners.len() - 1];
        let (slope, play) = (slope(corner, step[1]), NOISE_NS / (step[1].0 - corner.0) as f64);
        allowed = allowed.start().max(slope - play)..=allowed.end().min(slope + play);
    }
    corners.extend(pairs.last());
    corners
}

/// Converts ticks that mostly rise, at the cost of one multiplication each.
#[derive(Clone)]
pub struct Ticks<'a> {
    entry: &'a ProcessEntry,
    /// The stretch that the last tick lay in: its first pair, its last tick, and its slope.
    from: Pair,
    until: u64,
    slope: f64,
}

impl Ticks<'_> {
    #[inline]
    pub fn monotonic(&mut self, tick: u64) -> u64 {
        let tick = tick.max(self.entry.clock[0].0);
        if !(self.from.0..=self.until).contains(&tick) {
            *self = self.entry.ticks_from(tick);
        }
        let ticks = tick.saturating_sub(self.from.0).min(i64::MAX as u64) as i64;
        self.from.1.saturating_add((ticks as f64 * self.slope) as i64 as u64)
    }
}

impl ProcessEntry {
    /// The mean nanoseconds for each tick.
    pub fn rate(&self) -> f64 {
        slope(self.clock[0], self.clock[1])
    }

    /// A tick on the monotonic clock.
    pub fn monotonic(&self, tick: u64) -> u64 {
        self.ticks_from(tick).monotonic(tick)
    }

    /// A converter for many ticks, from about this one on.
    #[cold]
    pub fn ticks_from(&self, tick: u64) -> Ticks<'_> {
        let [first, last] = self.clock;
        if tick > last.0 {
            return Ticks { entry: self, from: last, until: u64::MAX, slope: self.rate() };
        }
        let next = self.bends.partition_point(|bend| bend.0 <= tick);
        let from = *self.bends[..next].last().unwrap_or(&first);
        let to = *self.bends.get(next).unwrap_or(&last);
        Ticks { entry: self, from, until: to.0, slope: slope(from, to) }
    }

    /// Whether its pairs rise, as they do in any trace that is not damaged.
    pub(super) fn bends_rise(&self) -> bool {
        let pairs = self.clock[..1].iter().chain(&self.bends).chain(&self.clock[1..]);
        pairs.is_sorted_by(|one, next| one.0 < next.0 && one.1 < next.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(pairs: &[Pair]) -> ProcessEntry {
        let [first, bends @ .., last] = &corners(pairs.into())[..] else { panic!() };
        ProcessEntry { clock: [*first, *last], bends: bends.into(), ..ProcessEntry::default() }
    }

    #[test]
    fn noise_leaves_one_line() {
        let pairs =
            Vec::from_iter((0..1000).map(|it| (it * 3_000_000, it * 1_000_000 + it % 7 * 50)));
        assert_eq!(entry(&pairs).bends, []);
    }

    #[test]
    fn every_pair_counts() {
        // NTP slews the clock by 500 ppm in the second second, and a minute of ticks follows the third.
        let pair = |ms: u64| {
            let asleep = if ms > 3000 { 60_000 } else { 0 };
            ((ms + asleep) * 3_000_000, ms * 1_000_000 + (ms.clamp(1000, 2000) - 1000) * 500)
        };
        let pairs = Vec::from_iter((0..=4000).step_by(10).map(pair));
        let entry = entry(&pairs);
        assert!(entry.bends.len() <= 6 && entry.bends_rise(), "{:?}", entry.bends);
        let mut ticks = entry.ticks_from(0);
        for &(tick, time) in pairs.iter().chain(pairs.iter().rev()) {
            assert!(ticks.monotonic(tick).abs_diff(time) <= NOISE_NS as u64, "{time}");
        }
    }
}
