//! Fits one device's clock to the host's, from what must be true of it.
//!
//! One rate is taken out first. What is left, the offset, is bounded in each short window of
//! host time. Windows that can share an offset do, and the offset is interpolated between them,
//! so a rate that wanders over minutes is followed and a clock that is set meanwhile survives.

use crate::model::Ns;

/// How far a sound driver's times may miss what must be true. Some take `QUEUED` from one clock
/// and `START` from another.
pub(super) const SLACK: Ns = 250_000;
/// How far an anchor may lie from its neighbours and still count.
const SCATTER: Ns = 50_000;
const WINDOW: Ns = 20_000_000;
const MOST_WINDOWS: Ns = 1 << 16;
/// The most that the offset can move in a second while nothing is seen of it.
const WILD_DRIFT: f64 = 2e-3;
/// The most that it is taken to have moved, rather than that a wait returned early.
const LIKELY_DRIFT: f64 = 2e-4;

/// The device's clock read `device` at some moment between two host times.
#[derive(Debug, Clone, Copy)]
pub(super) struct Anchor {
    pub from: Ns,
    pub until: Ns,
    pub device: i64,
}

/// The device's clock had passed `device` by a host time.
#[derive(Debug, Clone, Copy)]
pub(super) struct Limit {
    pub by: Ns,
    pub device: i64,
    /// False if it rests on a wait, since some return early.
    pub certain: bool,
}

/// The offsets that one window of host time allows.
#[derive(Debug, Clone, Copy)]
struct OffsetBand {
    first: Ns,
    last: Ns,
    low: Ns,
    high: Ns,
    /// With none, `low` is unknown.
    anchors: usize,
}

/// A map from a device's times to the host's.
#[derive(Debug, Default)]
pub(super) struct Fit {
    /// Host nanoseconds in one of the device's, less one.
    skew: f64,
    /// The offset at some host times, in order.
    knots: Vec<(Ns, Ns)>,
    pub uncertainty: Ns,
    /// When the clock was found to have been set during the run.
    pub steps: Vec<Ns>,
}

impl Fit {
    /// `anchors` are in order of `from`. Gives nothing if most of them fit no common clock.
    pub fn new(
        anchors: &[Anchor],
        limits: impl Iterator<Item = Limit>,
        horizon: Ns,
        resolution: Ns,
    ) -> Option<Self> {
        let mut fit = Self { skew: skew(anchors, resolution), ..Self::default() };
        let origin = anchors.first()?.from;
        let width = WINDOW.max((horizon - origin) / MOST_WINDOWS);
        let window = |time: Ns| ((time - origin).max(0) / width).min(MOST_WINDOWS) as usize;

        let groups = anchors.chunk_by(|a, b| window(a.from) == window(b.from));
        let bands =
            without_outliers(groups.filter_map(|group| fit.band(group, resolution)).collect());
        let steps = bands.windows(2).filter(|pair| !continues(&pair[0], &pair[1]));
        fit.steps = steps.map(|pair| pair[1].first).collect();
        let bands = fit.tighten(&bands, limits, window(horizon) + 1, window)?;
        fit.choose_offsets(&bands);
        fit.uncertainty = fit.uncertainty.max(resolution);

        let agrees = |anchor: &&Anchor| {
            let host = fit.host(anchor.device, anchor.from);
            anchor.from - SLACK - resolution <= host && host <= anchor.until + SLACK + resolution
        };
        (anchors.iter().filter(agrees).count() * 2 > anchors.len()).then_some(fit)
    }

    /// The host time of a device time, which was read at `since` or later.
    pub fn host(&self, device: i64, since: Ns) -> Ns {
        let scaled = self.scaled(device);
        let guess = scaled + self.offset(since);
        if self.knots.len() <= 2 { guess } else { scaled + self.offset(guess.max(since)) }
    }

    /// A length on the device's clock, as the host would measure it.
    pub fn scaled(&self, device: i64) -> Ns {
        scaled(device, self.skew)
    }

    /// How much faster than the host's the device's clock runs, in parts per million.
    pub fn drift_ppm(&self) -> f64 {
        (1.0 / (1.0 + self.skew) - 1.0) * 1e6
    }

    fn offset(&self, at: Ns) -> Ns {
        let next = self.knots.partition_point(|&(time, _)| time <= at);
        let (before, from) = self.knots[next.saturating_sub(1)];
        match self.knots.get(next) {
            Some(&(after, to)) if next > 0 && (to - from).abs() <= most_drift(after - before) => {
                from + ((to - from) as f64 * (at - before) as f64 / (after - before) as f64) as Ns
            }
            _ => from,
        }
    }

    /// What the anchors of one window agree on.
    fn band(&self, anchors: &[Anchor], resolution: Ns) -> Option<OffsetBand> {
        let ranges = || anchors.iter().map(|anchor| offsets(anchor, self.skew));
        let usual_low = quantile(ranges().map(|range| range.0), 0.499)?;
        let usual_high = quantile(ranges().map(|range| range.1), 0.5)?;
        let scatter = SCATTER + resolution;
        let (mut low, mut high, mut count) = (Ns::MIN, Ns::MAX, 0);
        for range in ranges() {
            if range.0 <= usual_high + scatter && range.1 >= usual_low - scatter {
                (low, high, count) = (low.max(range.0), high.min(range.1), count + 1);
            }
        }
        (count > 0 && low - high <= SLACK + resolution).then(|| OffsetBand {
            first: anchors[0].from,
            last: anchors[anchors.len() - 1].from,
            low: low.min(high),
            high: low.max(high),
            anchors: count,
        })
    }

    /// Lowers each window's ceiling to its limits, passing over those that cannot be true.
    fn tighten(
        &self,
        anchored: &[OffsetBand],
        limits: impl Iterator<Item = Limit>,
        windows: usize,
        window: impl Fn(Ns) -> usize,
    ) -> Option<Vec<OffsetBand>> {
        anchored.first()?;
        let mut bands: Vec<Option<OffsetBand>> = vec![None; windows];
        let mut nearest = vec![0; windows];
        for (index, band) in anchored.iter().enumerate() {
            bands[window(band.first)] = Some(*band);
            nearest[window(band.first)] = index;
        }
        for slot in 1..windows {
            nearest[slot] = nearest[slot].max(nearest[slot - 1]);
        }
        for limit in limits {
            let slot = window(limit.by).min(windows - 1);
            let near = &anchored[nearest[slot]];
            let (unseen, high) =
                ((limit.by - near.last).max(0), limit.by - self.scaled(limit.device));
            let known = bands[slot].unwrap_or(*near);
            let floor = match limit.certain {
                true => near.low - most_drift(unseen),
                // A status has proved the offset lower, and was read just after this wait.
                false if known.high < near.low => known.high - SCATTER,
                false => near.low - (unseen as f64 * LIKELY_DRIFT) as Ns,
            };
            if (floor..known.high).contains(&high) {
                let open =
                    OffsetBand { first: limit.by, last: limit.by, low: Ns::MIN, high, anchors: 0 };
                let band = bands[slot].get_or_insert(open);
                (band.low, band.high) = (band.low.min(high), high);
            }
        }
        Some(bands.into_iter().flatten().collect())
    }

    /// Gives each run of windows that can share an offset the same one.
    fn choose_offsets(&mut self, bands: &[OffsetBand]) {
        let mut runs: Vec<OffsetBand> = Vec::new();
        for band in bands {
            match runs.last_mut() {
                Some(run) if band.low <= run.high && run.low <= band.high => {
                    (run.low, run.high) = (run.low.max(band.low), run.high.min(band.high));
                    run.last = band.last;
                }
                _ => runs.push(*band),
            }
        }
        // A driver reads its clock early in the call, so in a wide range the truth lies low.
        let chosen = |band: &OffsetBand| match band.low {
            Ns::MIN => band.high,
            low => low + ((band.high - low) / 2).min(10_000),
        };
        for run in &runs {
            self.knots.extend([(run.first, chosen(run)), (run.last, chosen(run))]);
        }
        // Where windows only just agree, their common range is narrow by luck, so it is not used.
        let doubts =
            bands.iter().filter(|band| band.anchors > 0).map(|band| band.high - chosen(band));
        self.uncertainty = quantile(doubts, if runs.len() == 1 { 0.0 } else { 0.5 }).unwrap_or(0);
    }
}

fn scaled(device: i64, skew: f64) -> Ns {
    device + ((device as f64 * skew) as Ns).clamp(-super::FAR, super::FAR)
}

/// The least and greatest offset that an anchor allows.
fn offsets(anchor: &Anchor, skew: f64) -> (Ns, Ns) {
    let device = scaled(anchor.device, skew);
    (anchor.from - device, anchor.until - device)
}

/// How far the offset can move in some time without the clock being set.
fn most_drift(elapsed: Ns) -> Ns {
    SLACK + (elapsed as f64 * WILD_DRIFT) as Ns
}

fn continues(a: &OffsetBand, b: &OffsetBand) -> bool {
    (b.low - a.high).max(a.low - b.high) <= most_drift(b.first - a.last)
}

/// Drops windows whose offset rests on an anchor or two and has no like next to it.
fn without_outliers(bands: Vec<OffsetBand>) -> Vec<OffsetBand> {
    let weight = |level: &[OffsetBand]| level.iter().map(|band| band.anchors).sum::<usize>();
    let Some(main) = bands.chunk_by(continues).rev().max_by_key(|level| weight(level)) else {
        return bands;
    };
    let kept = |level: &&[OffsetBand]| {
        weight(level) >= 3
            || continues(&main[main.len() - 1], &level[0]) && level[0].first > main[0].first
            || continues(&level[level.len() - 1], &main[0]) && level[0].first < main[0].first
            || level[0].first == main[0].first
    };
    bands.chunk_by(continues).filter(kept).flatten().copied().collect()
}

/// The median slope between anchors far apart, if the anchors call for one.
fn skew(anchors: &[Anchor], resolution: Ns) -> f64 {
    let tightest = |group: &[Anchor]| group.iter().min_by_key(|a| a.until - a.from).copied();
    let picks: Vec<Anchor> =
        anchors.chunks(anchors.len().div_ceil(64).max(1)).filter_map(tightest).collect();
    let pairs = picks.iter().zip(picks.iter().skip((picks.len() / 4).max(1)));
    let mut slopes: Vec<f64> = pairs
        .filter(|(a, b)| b.device > a.device)
        .map(|(a, b)| (b.from - a.from) as f64 / (b.device - a.device) as f64)
        .collect();
    slopes.sort_by(f64::total_cmp);
    let Some(&slope) = slopes.get(slopes.len() / 2).filter(|_| slopes.len() >= 3) else {
        return 0.0;
    };
    let conflict = |skew: f64| {
        let low = quantile(picks.iter().map(|anchor| offsets(anchor, skew).0), 0.8);
        let high = quantile(picks.iter().map(|anchor| offsets(anchor, skew).1), 0.2);
        low.zip(high).map_or(0, |(low, high)| (low - high).max(0))
    };
    let (skew, long) = (slope - 1.0, picks[picks.len() - 1].from - picks[0].from > 1_000_000_000);
    let needed = conflict(0.0) > resolution && conflict(skew) < conflict(0.0) / 4;
    let harmless = long && skew.abs() < WILD_DRIFT / 2.0 && conflict(skew) <= conflict(0.0);
    if (1e-4..1e4).contains(&slope) && (needed || harmless) { skew } else { 0.0 }
}

fn quantile(values: impl Iterator<Item = Ns>, share: f64) -> Option<Ns> {
    let mut values: Vec<Ns> = values.collect();
    let index = ((values.len() as f64 * share) as usize).min(values.len().checked_sub(1)?);
    Some(*values.select_nth_unstable(index).1)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Ns = 1_000_000_000;

    /// Anchors of calls that take 3 µs, every `step`, on a clock given as a function of host time.
    fn anchors(length: Ns, step: Ns, clock: impl Fn(Ns) -> i64) -> Vec<Anchor> {
        let mut random = fastrand::Rng::with_seed(5);
        let anchor = |from| Anchor {
            from,
            until: from + 3_000,
            device: clock(from + random.i64(500..2_500)),
        };
        (0..length).step_by(step as usize).map(anchor).collect()
    }

    fn worst_error(fit: &Fit, times: impl Iterator<Item = Ns>, clock: impl Fn(Ns) -> i64) -> Ns {
        times.map(|time| (fit.host(clock(time), time - 1_000) - time).abs()).max().unwrap()
    }

    #[test]
    fn follows_a_rate_that_wanders_for_ten_minutes() {
        let clock = |t: Ns| t + t / 12_500 + ((t as f64 / 40e9).sin() * 8e5) as i64 - 77 * SECOND;
        let all = anchors(600 * SECOND, 7_000_000, clock);
        let fit = Fit::new(&all, [].into_iter(), 600 * SECOND, 1).unwrap();
        assert!(worst_error(&fit, (0..599 * SECOND).step_by(3_333_333), clock) < 3_000);
        assert!((fit.drift_ppm() - 80.0).abs() < 10.0, "{}", fit.drift_ppm());
        assert!((1..3_000).contains(&fit.uncertainty));
        assert_eq!(fit.steps.len(), 0);
    }

    #[test]
    fn finds_a_clock_that_counts_in_other_units() {
        let clock = |time: Ns| time * 3 / 125;
        let fit = Fit::new(&anchors(SECOND, 1_000_000, clock), [].into_iter(), SECOND, 1).unwrap();
        assert!(worst_error(&fit, (0..SECOND).step_by(999_999), clock) < 3_000);
    }

    #[test]
    fn survives_a_clock_that_is_set_back() {
        let clock = |time: Ns| if time < 4 * SECOND { time } else { time - 3 * SECOND };
        let all = anchors(10 * SECOND, 1_000_000, clock);
        let fit = Fit::new(&all, [].into_iter(), 10 * SECOND, 1).unwrap();
        assert!(worst_error(&fit, (5_000..10 * SECOND).step_by(9_000_000), clock) < 3_000);
        assert_eq!(fit.steps.len(), 1);
    }

    #[test]
    fn ignores_stale_anchors_and_early_waits() {
        for step in [100_000, SECOND / 10] {
            let mut all = anchors(2 * SECOND, step, |time| time);
            all.iter_mut().skip(3).step_by(7).for_each(|anchor| anchor.device -= 40_000_000);
            let early = Limit { by: SECOND, device: SECOND + 30_000, certain: false };
            let fit = Fit::new(&all, [early].into_iter(), 2 * SECOND, 1).unwrap();
            assert!(worst_error(&fit, (0..2 * SECOND).step_by(1_000_000), |time| time) < 3_000);
        }
    }

    #[test]
    fn a_long_backlog_is_bounded_by_its_wait() {
        let clock = |time: Ns| time + time / 10_000;
        let end = Limit { by: 100 * SECOND + 5_000, device: clock(100 * SECOND), certain: false };
        let fit =
            Fit::new(&anchors(1_000_000, 10_000, clock), [end].into_iter(), end.by, 1).unwrap();
        assert!(fit.host(end.device, 0) <= end.by);
        assert!((fit.host(clock(50 * SECOND), 0) - 50 * SECOND).abs() < 10_000);
    }

    #[test]
    fn noise_fits_nothing() {
        for step in [100_000, SECOND / 10] {
            let all =
                anchors(SECOND, step, |time| fastrand::Rng::with_seed(time as u64).i64(0..1 << 40));
            assert!(Fit::new(&all, [].into_iter(), SECOND, 1).is_none());
        }
    }
}
