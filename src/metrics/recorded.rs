//! Totals and time series from the samples in a trace.

use super::catalogue::Formula;
use super::{Counter, Metric};
use crate::model::{Model, Ns, Sample, ThreadId};
use crate::wire::SAMPLE_PERIOD_NS as PERIOD_NS;

/// A metric's value for a thread.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged)]
#[non_exhaustive]
pub enum Value {
    /// Nanoseconds.
    Time(u64),
    /// A number of events.
    Count(u64),
    /// A derived figure, such as instructions per cycle.
    Ratio(f64),
}

/// A metric between two neighbouring readings of a thread.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Interval {
    /// The earlier reading.
    pub start: Ns,
    /// The later reading.
    pub end: Ns,
    /// The mean over that span, in [`Metric::level_unit`]; `None` if a reading is missing.
    pub level: Option<f64>,
}

/// One of the metrics that a trace was recorded with.
#[derive(Debug, Clone, Copy)]
pub struct Recorded<'a> {
    /// Which metric it is.
    pub metric: &'static Metric,
    model: &'a Model,
}

/// The metrics that were asked for, in that order.
pub fn recorded(model: &Model) -> impl Iterator<Item = Recorded<'_>> {
    let known = model.metrics.iter().filter_map(|name| Metric::named(name).ok());
    known.map(move |metric| Recorded { metric, model })
}

impl<'a> Recorded<'a> {
    /// The thread's total at its last reading. `None` if that reading is missing, which the
    /// trace's notes then say. A ratio to nothing is 0.
    pub fn total(self, thread: ThreadId) -> Option<Value> {
        let last = self.model.threads[thread].samples.last()?;
        let total = |counter| Column::of(self.model, counter).at(last);
        Some(match self.metric.formula {
            Formula::Time(counter) => Value::Time(total(counter)?),
            Formula::Count(counter) => Value::Count(total(counter)?),
            Formula::Ratio(above, below, factor, _) => {
                Value::Ratio(ratio(total(above)?, total(below)?, factor).unwrap_or(0.0))
            }
        })
    }

    /// The thread's time series, in order and without gaps, for a counter track.
    pub fn intervals(self, thread: ThreadId) -> impl Iterator<Item = Interval> + 'a {
        let column = |counter| Column::of(self.model, counter);
        let (above, below, factor, most) = match self.metric.formula {
            // The two clocks are not read at one instant, so a busy thread can seem over 100%.
            Formula::Time(counter) => (column(counter), None, 100.0, 100.0),
            Formula::Count(counter) => (column(counter), None, 1e6, f64::MAX),
            Formula::Ratio(above, below, factor, _) => {
                (column(above), Some(column(below)), factor, f64::MAX)
            }
        };
        let pairs = self.model.threads[thread].samples.windows(2);
        pairs.filter(|pair| pair[0].time < pair[1].time).map(move |pair| {
            let (start, end) = (pair[0].time, pair[1].time);
            let base = below.map_or(Some(end.abs_diff(start)), |below| below.growth(pair));
            let level = above.growth(pair).zip(base);
            let level =
                level.map(|(above, base)| ratio(above, base, factor).unwrap_or(0.0).min(most));
            Interval { start, end, level }
        })
    }
}

/// How much of a span a thread spent on a processor: near `end - start` if it computed or spun,
/// near 0 if it slept. Between OpenCL calls or within one, this is right to about 50 µs at each
/// end. `None` if `cpu-time` was not recorded, or the readings do not cover the span.
pub fn cpu_time(model: &Model, thread: ThreadId, start: Ns, end: Ns) -> Option<Ns> {
    let samples = &model.threads[thread].samples;
    let column = [Counter::CpuTime, Counter::TaskClock].map(|counter| Column::of(model, counter));
    let column = column.into_iter().find(|column| column.0.is_some())?;
    let used = column.near(samples, end)?.saturating_sub(column.near(samples, start)?);
    Some(used.min(end.saturating_sub(start).max(0) as u64) as Ns)
}

fn ratio(above: u64, below: u64, factor: f64) -> Option<f64> {
    (below != 0).then(|| above as f64 * factor / below as f64)
}

/// A counter's index in each sample, if it was recorded.
#[derive(Clone, Copy)]
struct Column(Option<usize>);

impl Column {
    fn of(model: &Model, counter: Counter) -> Self {
        Self(model.counters.iter().position(|name| name == counter.name()))
    }

    fn at(self, sample: &Sample) -> Option<u64> {
        *sample.values.get(self.0?)?
    }

    fn growth(self, pair: &[Sample]) -> Option<u64> {
        self.at(&pair[1])?.checked_sub(self.at(&pair[0])?)
    }

    /// The nanoseconds used by any time, estimated from the readings around it.
    fn near(self, samples: &[Sample], time: Ns) -> Option<u64> {
        let after = samples.partition_point(|sample| sample.time <= time);
        let Some(pair) = after.checked_sub(1).and_then(|before| samples.get(before..=after)) else {
            let edge = samples.get(after.saturating_sub(1))?;
            return self.at(edge).filter(|_| edge.time.abs_diff(time) <= PERIOD_NS);
        };
        let (passed, span) = (time.abs_diff(pair[0].time), pair[1].time.abs_diff(pair[0].time));
        let growth = self.growth(pair)?;
        // Calls just after a reading take none, and show that the thread was still running. Spread
        // evenly, a long sleep after them would be blamed on the work between them.
        let early = passed <= PERIOD_NS && span > 2 * PERIOD_NS;
        let grown =
            if early { passed.min(growth) } else { ratio(passed, span, growth as f64)? as u64 };
        self.at(&pair[0])?.checked_add(grown)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Thread;

    const THREAD: ThreadId = ThreadId::from_raw_unchecked(0);

    fn model(metrics: &[&str], counters: &[&str], samples: &[(Ns, &[Option<u64>])]) -> Model {
        let mut model = Model::default();
        model.metrics = metrics.iter().map(|name| name.to_string()).collect();
        model.counters = counters.iter().map(|name| name.to_string()).collect();
        let samples = samples.iter().map(|&(time, values)| Sample { time, values: values.into() });
        let (process, name, samples) = (0.into(), String::new(), samples.collect());
        model.threads.push(Thread {
            process,
            tid: 1,
            pthread: 1,
            name,
            driver: false,
            samples,
            ranges_by_depth: Vec::new(),
        });
        model
    }

    fn levels(metric: Recorded) -> Vec<Option<f64>> {
        metric.intervals(THREAD).map(|interval| interval.level).collect()
    }

    #[test]
    fn a_derived_metric_divides_totals_and_intervals() {
        let samples: [(Ns, &[_]); 4] = [
            (0, &[Some(0), Some(0)]),
            (10, &[Some(100), Some(300)]),
            (20, &[None, Some(350)]),
            (30, &[Some(400), Some(600)]),
        ];
        let model = model(&["ipc"], &["cycles", "instructions"], &samples);
        let ipc = recorded(&model).next().unwrap();
        assert_eq!(ipc.total(THREAD), Some(Value::Ratio(1.5)));
        assert_eq!(levels(ipc), [Some(3.0), None, None]);
    }

    #[test]
    fn cpu_time_tells_work_from_sleep_and_does_not_guess() {
        let samples: [(Ns, &[_]); 3] =
            [(0, &[Some(7)]), (1_000_000, &[Some(1_000_007)]), (2_000_000, &[Some(1_000_007)])];
        let model = model(&["cpu-time"], &["cpu-time"], &samples);
        assert_eq!(levels(recorded(&model).next().unwrap()), [Some(100.0), Some(0.0)]);
        assert_eq!(cpu_time(&model, THREAD, 0, 500_000), Some(500_000));
        assert_eq!(cpu_time(&model, THREAD, 1_000_000, 2_040_000), Some(0));
        assert_eq!(cpu_time(&model, THREAD, 1_000_000, 3_000_000), None);
    }

    #[test]
    fn brief_work_before_a_long_sleep_is_work() {
        let samples: [(Ns, &[_]); 2] = [(0, &[Some(0)]), (10_000_000, &[Some(45_000)])];
        let model = model(&["cpu-time"], &["cpu-time"], &samples);
        assert_eq!(cpu_time(&model, THREAD, 5_000, 35_000), Some(30_000));
        assert_eq!(cpu_time(&model, THREAD, 35_000, 10_000_000), Some(10_000));
    }

    #[test]
    fn damaged_samples_give_no_figure() {
        let samples: [(Ns, &[_]); 4] =
            [(Ns::MIN, &[Some(u64::MAX)]), (5, &[Some(0)]), (5, &[]), (Ns::MAX, &[])];
        let model = model(&["cpu-time", "nonsense"], &["cpu-time"], &samples);
        let metrics: Vec<_> = recorded(&model).collect();
        assert_eq!((metrics.len(), metrics[0].total(THREAD)), (1, None));
        assert_eq!(levels(metrics[0]), [None, None]);
        assert_eq!(cpu_time(&model, THREAD, Ns::MIN, Ns::MAX), None);
    }
}
