//! Whether two spans can be compared. A run that stops early is shorter, and one on another
//! device says nothing of a change to the program.

use super::{Diff, Profile};
use crate::check::{self, Gap};
use crate::diagnostic::FailedExit;
use crate::graph::{Graph, State};
use crate::model::{CallId, Ending, Kind, Model};
use crate::wire::Action;
use std::collections::BTreeSet;
use std::fmt;

/// A device and its driver. Two cards of one model under one driver are equal.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct DeviceModel {
    /// `CL_DEVICE_NAME`.
    pub name: String,
    /// `CL_DEVICE_MAX_COMPUTE_UNITS`, which tells apart the shares of a processor or a card.
    pub compute_units: u32,
    /// `CL_DRIVER_VERSION`.
    pub driver: String,
    /// `CL_PLATFORM_NAME`.
    pub platform: String,
    /// `CL_PLATFORM_VERSION`, where some drivers name their compiler.
    pub platform_version: String,
}

impl DeviceModel {
    pub(super) fn used_in(model: &Model) -> BTreeSet<Self> {
        let used = model.queues.iter().filter(|queue| !queue.commands.is_empty());
        used.map(|queue| &model.devices[queue.device])
            .map(|device| Self {
                name: device.name.clone(),
                compute_units: device.compute_units,
                driver: device.driver.clone(),
                platform: device.platform.clone(),
                platform_version: device.platform_version.clone(),
            })
            .collect()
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

/// How a run falls short of all that its program was meant to do.
#[derive(Debug, Clone)]
pub(super) struct Shortfall {
    /// Why its span is not that of a whole run, as a clause.
    cut_short: Option<String>,
    /// A process that was stopped in a run that succeeded, which may or may not have had work left.
    dismissed: Option<FailedExit>,
    commands: usize,
    /// Enqueues that were refused, commands that failed, and kernels left running.
    undone: usize,
    /// Processes that crashed before any call, as some test runners' do on purpose.
    early_crashes: usize,
}

impl Shortfall {
    pub fn of(model: &Model, graph: &Graph) -> Self {
        let enqueues =
            |call: CallId| matches!(model.calls[call].function.action(), Action::Enqueue(_));
        let refused = model.failures.iter().filter(|failure| enqueues(failure.call));
        let undone = model.commands.iter_enumerated().filter(|&(id, command)| {
            graph.state(id) == State::Failed
                || graph.state(id) == State::Unfinished && command.kind == Kind::Kernel
        });
        Self {
            cut_short: cut_short(model),
            dismissed: check::failures(model).find(|&it| check::is_dismissal(model, it)),
            commands: model.commands.len(),
            undone: refused.count() + undone.count(),
            early_crashes: model.crashes_without_calls.len(),
        }
    }
}

fn cut_short(model: &Model) -> Option<String> {
    let blocked = model.waits.iter().map(|wait| wait.call).find(|&call| {
        let process = model.process_of(call);
        model.calls[call].end().is_none() && process.ending != Ending::Exited && !process.incomplete
    });
    let wait = blocked.map(|call| {
        let function = model.calls[call].function.name();
        format!("{function} at {} hung or was cut short", model.site_of(call))
    });
    let failure = check::failures(model)
        .find(|&it| !check::is_dismissal(model, it))
        .map(|it| it.to_string())
        .or_else(|| Gap::of(model).map(|gap| gap.to_string()));
    match (failure, wait) {
        (Some(failure), Some(wait)) => Some(format!("{failure}, and {wait}")),
        (None, None) => model.commands.is_empty().then(|| "the program made no command".into()),
        (failure, wait) => failure.or(wait),
    }
}

impl Diff<'_> {
    /// Why [`growth`](Self::growth) says nothing of the program's speed, as clauses. A gate must
    /// not pass unless this is empty.
    pub fn obstacles(&self) -> Vec<String> {
        let (old, new) = (self.old, self.new);
        let cut_short = |(side, run, other): (_, &Profile, &Profile)| {
            let (run, other) = (&run.shortfall, &other.shortfall);
            let dismissed = run.dismissed.filter(|_| run.commands < other.commands).map(|end| {
                format!(
                    "{end}, and the run has {} commands against {}",
                    run.commands, other.commands
                )
            });
            Some(format!("in the {side} run, {}", run.cut_short.clone().or(dismissed)?))
        };
        let sides = [("old", old, new), ("new", new, old)];
        let mut all = Vec::from_iter(sides.into_iter().filter_map(cut_short));
        // A program that tries launches until one fits fails as often in both.
        let (before, now) = (old.shortfall.undone, new.shortfall.undone);
        if all.is_empty() && now > before {
            all.push(format!(
                "more commands were refused, failed or left unfinished in the new run: {now} \
                 against {before}; `clweave check` shows them"
            ));
        }
        if all.is_empty() && new.shortfall.early_crashes > old.shortfall.early_crashes {
            all.push("in the new run, a process crashed before any OpenCL call".into());
        }
        if old.devices != new.devices && !old.devices.is_empty() && !new.devices.is_empty() {
            let [old, new] = [old, new].map(|run| {
                Vec::from_iter(run.devices.iter().map(ToString::to_string)).join(" and ")
            });
            all.push(format!(
                "the devices or drivers differ: the old run used {old}; the new run used {new}"
            ));
        }
        all
    }
}
