//! Whether two spans can be compared. A run that stops early is shorter, and one on another
//! device says nothing of a change to the program.

use super::Diff;
use crate::check::{self, Gap};
use crate::diagnostic::FailedExit;
use crate::graph::{Graph, State};
use crate::model::{CallId, Function, Kind, Model, Site};
use crate::wire::Action;
use std::collections::BTreeSet;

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

/// One of the two runs.
#[derive(Debug, Clone, Copy)]
pub enum Run {
    Old,
    New,
}

/// Why a change in the span says nothing of the program's speed.
#[derive(Debug)]
pub enum Obstacle<'a> {
    /// A run's span is not that of a whole run.
    CutShort(Run, &'a CutShort),
    /// A run succeeded, but stopped a process and has fewer commands than the other.
    Dismissed { run: Run, end: FailedExit, commands: usize, others: usize },
    /// More commands were refused, failed or left unfinished in the new run.
    MoreUndone { old: usize, new: usize },
    /// More processes crashed before any call in the new run.
    MoreEarlyCrashes,
    /// The runs used other devices or drivers.
    OtherDevices { old: &'a BTreeSet<DeviceModel>, new: &'a BTreeSet<DeviceModel> },
}

/// Why a span is not that of a whole run.
#[derive(Debug, Clone)]
pub enum CutShort {
    /// A process failed, perhaps in a wait.
    Failed(FailedExit, Option<OpenWait>),
    /// The trace lacks part of the run, which may end in a wait.
    Incomplete(Gap, Option<OpenWait>),
    /// Only a wait shows it.
    Waiting(OpenWait),
    NoCommand,
}

/// A wait that never returned.
#[derive(Debug, Clone)]
pub struct OpenWait {
    pub function: Function,
    pub site: Site,
}

/// How a run falls short of all that its program was meant to do.
#[derive(Debug, Clone)]
pub(super) struct Shortfall {
    cut_short: Option<CutShort>,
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

fn cut_short(model: &Model) -> Option<CutShort> {
    let blocked =
        model.waits.iter().map(|wait| wait.call).find(|&call| check::is_blocked(model, call));
    let wait = blocked.map(|call| OpenWait {
        function: model.calls[call].function,
        site: model.site_of(call).clone(),
    });
    let failure = check::failures(model).find(|&it| !check::is_dismissal(model, it));
    match (failure, Gap::of(model), wait) {
        (Some(failure), _, wait) => Some(CutShort::Failed(failure, wait)),
        (None, Some(gap), wait) => Some(CutShort::Incomplete(gap, wait)),
        (None, None, Some(wait)) => Some(CutShort::Waiting(wait)),
        (None, None, None) => model.commands.is_empty().then_some(CutShort::NoCommand),
    }
}

impl<'a> Diff<'a> {
    /// Why [`growth`](Self::growth) says nothing of the program's speed. A gate must not pass
    /// unless this is empty.
    pub fn obstacles(&self) -> Vec<Obstacle<'a>> {
        let (old, new) = (&self.old.shortfall, &self.new.shortfall);
        let cut_short = |(run, own, other): (_, &'a Shortfall, &Shortfall)| {
            let (commands, others) = (own.commands, other.commands);
            let dismissed = own.dismissed.filter(|_| commands < others);
            let cut = own.cut_short.as_ref().map(|why| Obstacle::CutShort(run, why));
            cut.or(dismissed.map(|end| Obstacle::Dismissed { run, end, commands, others }))
        };
        let runs = [(Run::Old, old, new), (Run::New, new, old)];
        let mut all = Vec::from_iter(runs.into_iter().filter_map(cut_short));
        // A program that tries launches until one fits fails as often in both.
        if all.is_empty() && new.undone > old.undone {
            all.push(Obstacle::MoreUndone { old: old.undone, new: new.undone });
        }
        if all.is_empty() && new.early_crashes > old.early_crashes {
            all.push(Obstacle::MoreEarlyCrashes);
        }
        let (old, new) = (&self.old.devices, &self.new.devices);
        if old != new && !old.is_empty() && !new.is_empty() {
            all.push(Obstacle::OtherDevices { old, new });
        }
        all
    }
}
