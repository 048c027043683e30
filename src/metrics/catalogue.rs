//! Every metric by name, and the counters that each needs.

use super::{Counter, Refusal};

/// A CPU figure that can be asked for by name.
#[derive(Debug, PartialEq)]
pub struct Metric {
    /// The name that `--cpu-metrics` takes.
    pub name: &'static str,
    /// What it measures, in a few words.
    pub about: &'static str,
    pub(super) formula: Formula,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Formula {
    /// A counter of nanoseconds.
    Time(Counter),
    /// A counter of events.
    Count(Counter),
    /// One counter over another, times a factor, in a unit.
    Ratio(Counter, Counter, f64, &'static str),
}

const fn metric(name: &'static str, formula: Formula, about: &'static str) -> Metric {
    Metric { name, about, formula }
}

#[rustfmt::skip]
const CATALOGUE: &[Metric] = {
    use Counter::*;
    use Formula::*;
    &[
        metric("cpu-time", Time(CpuTime), "time on a processor, user and kernel"),
        metric("context-switches", Count(ContextSwitches), "times the thread slept or was displaced"),
        metric("page-faults", Count(PageFaults), "minor and major page faults"),
        metric("cycles", Count(Cycles), "processor cycles"),
        metric("instructions", Count(Instructions), "instructions retired"),
        metric("cache-references", Count(CacheReferences), "last-level cache accesses; L2 on AMD, reads on Arm"),
        metric("cache-misses", Count(CacheMisses), "last-level cache misses; L2 on AMD, reads on Arm"),
        metric("branches", Count(Branches), "branches retired"),
        metric("branch-misses", Count(BranchMisses), "branches mispredicted"),
        metric("ipc", Ratio(Instructions, Cycles, 1.0, "per cycle"), "instructions per cycle"),
        metric("cache-miss-rate", Ratio(CacheMisses, CacheReferences, 100.0, "%"), "cache accesses that missed"),
        metric("branch-miss-rate", Ratio(BranchMisses, Branches, 100.0, "%"), "branches mispredicted, as a share"),
        metric("task-clock", Time(TaskClock), "time on a processor, as perf counts it"),
        metric("minor-faults", Count(MinorFaults), "page faults that needed no disk"),
        metric("fault-rate", Ratio(MinorFaults, TaskClock, 1e6, "per CPU ms"), "minor faults per millisecond on a processor"),
    ]
};

impl Metric {
    /// Every metric, whether or not this machine has it.
    pub(crate) fn all() -> &'static [Self] {
        CATALOGUE
    }

    /// The metric with this name. The refusal of an unknown name suggests the nearest.
    pub(crate) fn named(name: &str) -> Result<&'static Self, Refusal> {
        let typed: String = name.to_lowercase().replace('_', "-").chars().take(64).collect();
        CATALOGUE.iter().find(|metric| metric.name.eq_ignore_ascii_case(&typed)).ok_or_else(|| {
            let likeness = |metric: &Self| {
                strsim::jaro_winkler(&typed, metric.name)
                    + strsim::sorensen_dice(&typed, metric.name)
            };
            let nearest = CATALOGUE.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
            Refusal::Unknown { name: name.into(), nearest: nearest.unwrap_or(&CATALOGUE[0]).name }
        })
    }

    /// The counters that it is worked out from.
    pub(crate) fn counters(&self) -> Vec<Counter> {
        match self.formula {
            Formula::Time(counter) | Formula::Count(counter) => vec![counter],
            Formula::Ratio(above, below, ..) => vec![above, below],
        }
    }

    /// The unit of the levels in its time series, for a counter track's axis.
    pub fn level_unit(&self) -> &'static str {
        match self.formula {
            Formula::Time(_) => "% of a core",
            Formula::Count(_) => "per ms",
            Formula::Ratio(.., unit) => unit,
        }
    }
}
