//! Decides, before a program starts, whether the metrics asked for can be had.

use super::counters::{Fault, Reader};
use super::{Counter, CounterSource, Metric};
use crate::diagnostic::CounterFault;
use std::io::ErrorKind;

/// Metrics that this machine can record together. The default is none.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    metrics: Vec<&'static Metric>,
    counters: Vec<Counter>,
}

/// Why a metric cannot be recorded.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// No metric has this name.
    #[error(
        "there is no CPU metric {name:?}; the nearest is `{nearest}`, and `clweave doctor` lists them all"
    )]
    Unknown {
        /// The name asked for.
        name: String,
        /// The nearest real name.
        nearest: &'static str,
    },
    /// The machine lacks one of its counters, or forbids it.
    #[error("cannot record the CPU metric `{metric}`: {cause}; {cure}")]
    Unavailable {
        /// The metric.
        metric: &'static str,
        /// What stands in the way.
        cause: String,
        /// What to do about it.
        cure: String,
    },
    /// The processor has too few counters for all the metrics at once.
    #[error(
        "the counters for `{metric}` do not fit in this processor beside those for {}; \
         record it in another run",
        fitting.join(",")
    )]
    Crowded {
        /// The first metric that does not fit.
        metric: &'static str,
        /// Those before it, which do.
        fitting: Vec<&'static str>,
    },
}

impl Selection {
    /// Works out the counters behind these names, and tries them on the calling thread.
    pub fn new(names: impl IntoIterator<Item: AsRef<str>>) -> Result<Self, Refusal> {
        let named = names.into_iter().map(|name| Metric::named(name.as_ref().trim()));
        let mut selection = Self::default();
        for metric in named.collect::<Result<Vec<_>, _>>()? {
            try_reading(&metric.counters()).map_err(|fault| unavailable(metric, fault))?;
            let fitting = selection.metrics.iter().map(|metric| metric.name).collect();
            selection.add(metric);
            try_reading(&selection.counters).map_err(|fault| match fault {
                Fault::FewDescriptors => unavailable(metric, fault),
                _ => Refusal::Crowded { metric: metric.name, fitting },
            })?;
        }
        Ok(selection)
    }

    /// The metrics, each once.
    pub(crate) fn metrics(&self) -> &[&'static Metric] {
        &self.metrics
    }

    /// The counters that they need, each once.
    pub(crate) fn counters(&self) -> &[Counter] {
        &self.counters
    }

    fn add(&mut self, metric: &'static Metric) {
        if !self.metrics.contains(&metric) {
            self.metrics.push(metric);
        }
        for counter in metric.counters() {
            if !self.counters.contains(&counter) {
                self.counters.push(counter);
            }
        }
    }
}

fn try_reading(counters: &[Counter]) -> Result<(), Fault> {
    let mut outcome = Ok(());
    Reader::open(counters).read(|value| outcome = outcome.and(value.map(drop)));
    outcome
}

impl From<Fault> for CounterFault {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Refused(code) => {
                Self::Refused { error: std::io::Error::from_raw_os_error(code).to_string() }
            }
            Fault::Displaced => Self::Displaced,
            Fault::Closed => Self::Closed,
            Fault::FewDescriptors => Self::FewDescriptors,
            Fault::Gone => Self::ThreadEnded,
            #[cfg(not(target_os = "linux"))]
            Fault::Unsupported => Self::Unsupported,
        }
    }
}

fn unavailable(metric: &'static Metric, fault: Fault) -> Refusal {
    const INSTEAD: &str = "cpu-time, context-switches and page-faults work without perf events";
    let needs = |wanted: fn(CounterSource) -> bool| {
        metric.counters().iter().any(|counter| wanted(counter.source()))
    };
    let is_hardware = |it| matches!(it, CounterSource::Hardware(_) | CounterSource::Cache(_));
    let kind = |code| std::io::Error::from_raw_os_error(code).kind();
    let (cause, cure) = match fault {
        Fault::Refused(code) if kind(code) == ErrorKind::PermissionDenied => forbidden(),
        Fault::Refused(_) if needs(is_hardware) && try_reading(&[Counter::Cycles]).is_ok() => (
            "this processor has hardware counters, but none for that".into(),
            "`clweave doctor` lists the metrics that it has".into(),
        ),
        Fault::Refused(_) if needs(is_hardware) => (
            "this machine has no hardware counter for it, as is usual in a virtual machine".into(),
            format!("run on real hardware or turn on the virtual PMU; {INSTEAD}"),
        ),
        Fault::Refused(_) if needs(|source| matches!(source, CounterSource::Software(_))) => (
            format!("this kernel has no perf events ({})", CounterFault::from(fault)),
            INSTEAD.into(),
        ),
        _ => {
            let (cause, cure) = CounterFault::from(fault).cause_and_cure();
            (cause, cure.unwrap_or_else(|| "record without it".into()))
        }
    };
    Refusal::Unavailable { metric: metric.name, cause, cure }
}

fn forbidden() -> (String, String) {
    let level = std::fs::read_to_string("/proc/sys/kernel/perf_event_paranoid").unwrap_or_default();
    let (setting, cure) = match level.trim().parse::<i32>() {
        Ok(level @ 3..) => (
            format!("by kernel.perf_event_paranoid = {level}"),
            "run `sudo sysctl kernel.perf_event_paranoid=2`",
        ),
        level => (
            format!(
                "by a container or security policy, not by kernel.perf_event_paranoid = {}",
                level.map_or("unreadable".into(), |level| level.to_string())
            ),
            "allow the perf_event_open system call, as `docker run --cap-add PERFMON` does",
        ),
    };
    (format!("perf events are forbidden {setting}"), cure.into())
}
