//! What works on this machine: the loader, each driver and device, and the CPU metrics.
//!
//! Drivers exit, crash or hang on calls that they dislike, so this process never loads one. Each
//! probe runs in a child, under a time limit.

mod child;
mod device;
mod probe;
mod system;
mod text;

#[doc(hidden)]
pub use probe::serve;

use crate::metrics::{CounterSource, Metric, Refusal, Selection};
use serde::Serialize;
use std::path::PathBuf;
use std::time::Duration;

/// Examines this machine.
#[derive(Debug, Clone)]
pub struct Doctor {
    /// The `clweave` executable, which runs the probes.
    pub executable: PathBuf,
    /// How long one probe may take before it counts as hung.
    pub time_limit: Duration,
}

/// What works on this machine.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Diagnosis {
    /// The loader that a program gets by asking for OpenCL by name, if there is one.
    pub loader: Option<Loader>,
    /// The checks of the loader and of each installed driver.
    pub checks: Vec<Check>,
    /// The platforms, in the loader's order.
    pub platforms: Vec<Platform>,
    /// Every CPU metric.
    pub metrics: Vec<MetricCheck>,
}

/// The library that passes OpenCL calls to drivers.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Loader {
    /// Its file.
    pub path: String,
    /// Whether it loads the layers that `OPENCL_LAYERS` names.
    pub layers: bool,
}

/// A platform.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Platform {
    /// `CL_PLATFORM_NAME`.
    pub name: String,
    /// `CL_PLATFORM_VERSION`.
    pub version: String,
    /// Whether it has devices.
    pub checks: Vec<Check>,
    /// Its devices.
    pub devices: Vec<Device>,
}

/// A device.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Device {
    /// `CL_DEVICE_NAME`.
    pub name: String,
    /// `CL_DEVICE_VERSION`.
    pub version: String,
    /// `CL_DRIVER_VERSION`.
    pub driver: String,
    /// What was tried on it.
    pub checks: Vec<Check>,
}

/// One thing that was tried: a line of the table.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Check {
    /// What was tried.
    pub name: String,
    /// Whether all is well.
    pub ok: bool,
    /// What happened.
    pub detail: String,
    /// What to do about it; there is one exactly when the check failed.
    pub cure: Option<String>,
}

/// Whether a CPU metric can be recorded.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct MetricCheck {
    /// The verdict, under the metric's name.
    #[serde(flatten)]
    pub check: Check,
    /// What it measures.
    pub about: &'static str,
    /// The counters that it is worked out from, each with its source.
    pub counters: Vec<String>,
}

impl Check {
    fn passed(name: &str, detail: impl Into<String>) -> Self {
        Self { name: name.into(), ok: true, detail: detail.into(), cure: None }
    }

    fn failed(name: &str, detail: impl Into<String>, cure: impl Into<String>) -> Self {
        Self { name: name.into(), ok: false, detail: detail.into(), cure: Some(cure.into()) }
    }
}

impl Doctor {
    /// Runs every probe, and tells `progress` the name of each device before its turn.
    pub fn examine(&self, mut progress: impl FnMut(&str)) -> Diagnosis {
        let mut checks = Vec::new();
        let loader = self.loader(&mut checks);
        let platforms = match loader {
            Some(_) => self.platforms(&mut checks, &mut progress),
            None => Vec::new(),
        };
        let metrics = Metric::all().iter().map(check_metric).collect();
        Diagnosis { loader, checks, platforms, metrics }
    }
}

fn check_metric(metric: &Metric) -> MetricCheck {
    let check = match Selection::new([metric.name]) {
        Ok(_) => Check::passed(metric.name, "available"),
        Err(Refusal::Unavailable { cause, cure, .. }) => Check::failed(metric.name, cause, cure),
        Err(refusal) => Check::failed(metric.name, refusal.to_string(), "record without it"),
    };
    let counters = metric.counters().into_iter().map(|counter| match counter.source() {
        CounterSource::Clock => "CLOCK_THREAD_CPUTIME_ID".into(),
        CounterSource::Usage => "getrusage".into(),
        CounterSource::Hardware(_) | CounterSource::Cache(_) | CounterSource::Software(_) => {
            format!("perf:{}", counter.name())
        }
    });
    MetricCheck { check, about: metric.about, counters: counters.collect() }
}
