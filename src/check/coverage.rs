//! What a check could not see. A [`Gap`] keeps it from passing; a limit is only named.

use super::Checked;
use super::facts::Facts;
use crate::diagnostic::{CheckNote, Diagnostic, ExitBy, FailedExit};
use crate::model::{Ending, Model, Process, Timing};

/// Why a trace cannot vouch for its run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Gap {
    /// The trace is cut or damaged, recording stopped early, or a child outlived the program.
    LostCalls,
    /// It holds no OpenCL call.
    NoCalls,
    /// Nobody saw a process end, so it may have crashed or may still be running.
    UnseenEnd,
}

impl Gap {
    /// A trace's worst gap, if it has one.
    pub fn of(model: &Model) -> Option<Self> {
        let gaps = [
            (model.lost_calls(), Self::LostCalls),
            (model.calls.is_empty(), Self::NoCalls),
            (unseen_ends(model).next().is_some(), Self::UnseenEnd),
        ];
        gaps.into_iter().find_map(|(applies, gap)| applies.then_some(gap))
    }
}

/// A process that `exec` replaced is followed by another under its pid.
fn unseen_ends(model: &Model) -> impl Iterator<Item = &Process> {
    let unknown =
        |process: &&Process| process.ending == Ending::Unknown && process.exit_code.is_none();
    model.processes.iter().filter(unknown).filter(|process| {
        !model.processes.iter().any(|it| it.pid == process.pid && it.last_seen > process.last_seen)
    })
}

pub fn add(facts: &Facts, checked: &mut Checked) {
    let model = facts.model;
    checked.gap = Gap::of(model);
    let gaps = gaps(model).chain(endings(model)).map(Diagnostic::Check);
    let of_rules = checked.diagnostics.iter().cloned();
    let unknowns = unknowns(facts).into_iter().map(Diagnostic::Check);
    checked.diagnostics = gaps.chain(of_rules).chain(unknowns).collect();
    checked.notes = checked.diagnostics.sentences();
}

fn pids<'a>(processes: impl Iterator<Item = &'a Process>) -> Vec<u32> {
    processes.map(|process| process.pid).collect()
}

fn gaps(model: &Model) -> impl Iterator<Item = CheckNote> {
    let missing = if model.lost_calls() {
        let incomplete = model.processes.iter().filter(|process| process.incomplete);
        Some(CheckNote::CallsMissing { pids: pids(incomplete) })
    } else {
        let program_failed = failure(model).is_some();
        model.calls.is_empty().then_some(CheckNote::NoCalls { program_failed })
    };
    let pids = pids(unseen_ends(model));
    missing.into_iter().chain((!pids.is_empty()).then_some(CheckNote::UnseenEnd { pids }))
}

/// The ways in which a whole trace may show less than the program was meant to do.
fn endings(model: &Model) -> impl Iterator<Item = CheckNote> {
    let pids = pids(model.processes.iter().filter(|process| process.ending != Ending::Exited));
    let abrupt = (!pids.is_empty()).then_some(CheckNote::NoExitHandlers { pids });
    failure(model).map(CheckNote::Failed).into_iter().chain(abrupt)
}

/// The first sign that the program did not succeed. A process that called OpenCL says more than
/// the script around it.
pub(crate) fn failure(model: &Model) -> Option<FailedExit> {
    let by = |signal: Option<u32>, code: Option<i32>| {
        signal.map(ExitBy::Signal).or(code.filter(|&code| code != 0).map(ExitBy::Status))
    };
    let process = model.processes.iter().find_map(|process| {
        let signal = if let Ending::Signal(signal) = process.ending { Some(signal) } else { None };
        Some(FailedExit { pid: Some(process.pid), by: by(signal, process.exit_code)? })
    });
    process.or_else(|| {
        let exit = model.program_exit?;
        Some(FailedExit { pid: None, by: by(exit.signal, exit.code)? })
    })
}

/// What no trace of this program, recorded this way, could show.
fn unknowns(facts: &Facts) -> Vec<CheckNote> {
    let model = facts.model;
    let mut notes = Vec::new();
    if model.commands.is_empty() && !model.calls.is_empty() && !model.lost_calls() {
        notes.push(CheckNote::NoCommands);
    }
    let mut unknown = model.commands.indices().filter(|&id| !model.memory_is_known(id));
    if let Some(first) = unknown.next() {
        notes.push(CheckNote::UnknownMemory {
            command: facts.describe(first),
            place: model.site_of(facts.call(first)).to_string(),
            others: unknown.count(),
        });
    }
    if !model.unrecorded_enqueues.is_empty() {
        let names = model.unrecorded_enqueues.iter().map(|(_, name)| name.clone());
        notes.push(CheckNote::UnrecordedEnqueues(names.collect()));
    }
    if model.processes.iter().any(|process| process.timing != Timing::All) {
        notes.push(CheckNote::StatusesUnread);
    }
    notes
}
