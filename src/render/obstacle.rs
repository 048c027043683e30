//! Why two runs cannot be compared, each as a clause.

use crate::explain::{CutShort, DeviceModel, Obstacle, OpenWait, Run};
use std::fmt;

impl fmt::Display for Obstacle<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::CutShort(run, why) => write!(out, "in the {run}, {why}"),
            Self::Dismissed { run, end, commands, others } => write!(
                out,
                "in the {run}, {end}, and the run has {commands} commands against {others}"
            ),
            Self::MoreUndone { old, new } => write!(
                out,
                "more commands were refused, failed or left unfinished in the new run: {new} \
                 against {old}; `clweave check` shows them"
            ),
            Self::MoreEarlyCrashes => {
                out.write_str("in the new run, a process crashed before any OpenCL call")
            }
            Self::OtherDevices(runs) => {
                let [one, other] = runs.map(|(run, devices)| {
                    let devices = Vec::from_iter(devices.iter().map(ToString::to_string));
                    format!("the {run} used {}", devices.join(" and "))
                });
                write!(out, "the devices or drivers differ: {one}; {other}")
            }
        }
    }
}

impl fmt::Display for Run<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(if self.is_new { "new run" } else { "old run" })?;
        self.trace.iter().try_for_each(|trace| write!(out, " {trace}"))
    }
}

impl fmt::Display for CutShort {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (cause, wait): (&dyn fmt::Display, _) = match self {
            Self::Failed(failure, wait) => (failure, wait),
            Self::Incomplete(gap, wait) => (gap, wait),
            Self::Waiting(wait) => (wait, &None),
            Self::NoCommand => (&"the program made no command", &None),
            Self::CutOff(count) => {
                let commands = super::words::counted(*count, "command");
                return write!(out, "{commands} had not finished when recording stopped");
            }
        };
        write!(out, "{cause}")?;
        wait.iter().try_for_each(|wait| write!(out, ", and {wait}"))
    }
}

impl fmt::Display for OpenWait {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} at {} hung or was cut short", self.function.name(), self.site)
    }
}

impl fmt::Display for DeviceModel {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { name, compute_units, driver, platform, platform_version } = self;
        let units = if *compute_units == 1 { "unit" } else { "units" };
        write!(out, "{name} ({compute_units} compute {units}), driver {driver}, ")?;
        write!(out, "{platform} ({platform_version})")
    }
}
