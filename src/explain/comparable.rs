//! Whether two spans can be compared. A run that stops early is shorter, and one on another
//! device says nothing of a change to the program.

use super::totals::Totals;
use super::{Diff, Profile};
use crate::check::{self, Gap};
use crate::diagnostic::FailedExit;
use crate::model::{Function, Model, Site};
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
    pub(super) fn used_in(model: &Model, totals: &Totals) -> BTreeSet<Self> {
        let used = model.queues.iter().zip(&totals.used_queues).filter(|it| *it.1);
        used.map(|(queue, _)| &model.devices[queue.device])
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

/// One of the runs.
#[derive(Debug, Clone, Copy)]
pub struct Run<'a> {
    pub is_new: bool,
    /// Its trace, if its side has several.
    pub trace: Option<&'a str>,
}

/// Why a change in the span says nothing of the program's speed.
#[derive(Debug)]
pub enum Obstacle<'a> {
    /// A run's span is not that of a whole run.
    CutShort(Run<'a>, &'a CutShort),
    /// A run succeeded, but stopped a process and has fewer commands than the other.
    Dismissed { run: Run<'a>, end: FailedExit, commands: usize, others: usize },
    /// More commands were refused, failed or left unfinished in the new run.
    MoreUndone { old: usize, new: usize },
    /// More processes crashed before any call in the new run.
    MoreEarlyCrashes,
    /// Two runs used other devices or drivers.
    OtherDevices([(Run<'a>, &'a BTreeSet<DeviceModel>); 2]),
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
    /// So many commands had not finished when recording stopped.
    CutOff(usize),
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
    /// `model` is the last that was added to the totals.
    pub fn of(model: &Model, totals: &Totals, cut_off: Option<usize>) -> Self {
        let commands = totals.counts(model).commands;
        Self {
            cut_short: cut_short(model)
                .or((commands == 0).then_some(CutShort::NoCommand))
                .or(cut_off.map(CutShort::CutOff)),
            dismissed: check::failures(model).find(|&it| check::is_dismissal(model, it)),
            commands,
            undone: totals.undone,
            early_crashes: model.crashes_without_calls.len(),
        }
    }
}

fn cut_short(model: &Model) -> Option<CutShort> {
    let mut waits = model.waits.iter().map(|wait| wait.call).filter(|_| model.part.is_last);
    let blocked = waits.find(|&call| check::is_blocked(model, call));
    let wait = blocked.map(|call| OpenWait {
        function: model.calls[call].function,
        site: model.site_of(call).clone(),
    });
    let failure = check::failures(model).find(|&it| !check::is_dismissal(model, it));
    match (failure, Gap::of(model), wait) {
        (Some(failure), _, wait) => Some(CutShort::Failed(failure, wait)),
        (None, Some(gap), wait) => Some(CutShort::Incomplete(gap, wait)),
        (None, None, Some(wait)) => Some(CutShort::Waiting(wait)),
        (None, None, None) => None,
    }
}

impl<'a> Diff<'a> {
    /// Why the changes say nothing of the program's speed. A gate must not pass unless this is
    /// empty.
    pub fn obstacles(&self) -> Vec<Obstacle<'a>> {
        let runs = [false, true].into_iter().zip(self.runs).flat_map(|(is_new, side)| {
            let trace = move |it: &'a Profile| (side.len() > 1).then_some(&*it.trace);
            side.iter().map(move |it| (Run { is_new, trace: trace(it) }, it))
        });
        let most = |count: fn(&Shortfall) -> usize| {
            self.runs.map(|side| side.iter().map(|it| count(&it.shortfall)).max().unwrap_or(0))
        };
        let cut_short = |(run, profile): (Run<'a>, &'a Profile)| {
            let own = &profile.shortfall;
            let (commands, others) =
                (own.commands, most(|it| it.commands)[usize::from(!run.is_new)]);
            let dismissed = own.dismissed.filter(|_| commands < others);
            let cut = own.cut_short.as_ref().map(|why| Obstacle::CutShort(run, why));
            cut.or(dismissed.map(|end| Obstacle::Dismissed { run, end, commands, others }))
        };
        let mut all = Vec::from_iter(runs.clone().filter_map(cut_short));
        // A program that tries launches until one fits fails as often in both.
        let [old, new] = most(|it| it.undone);
        if all.is_empty() && new > old {
            all.push(Obstacle::MoreUndone { old, new });
        }
        let [old, new] = most(|it| it.early_crashes);
        if all.is_empty() && new > old {
            all.push(Obstacle::MoreEarlyCrashes);
        }
        let mut devices = runs.map(|(run, it)| (run, &it.devices)).filter(|it| !it.1.is_empty());
        let differing =
            devices.next().and_then(|one| Some([one, devices.find(|it| it.1 != one.1)?]));
        all.extend(differing.map(Obstacle::OtherDevices));
        all
    }
}
