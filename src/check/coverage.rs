//! What a check could not see. A [`Gap`] keeps it from passing; a limit is only named.

use super::Checked;
use super::facts::describe;
use crate::diagnostic::{CheckNote, Diagnostic, Effect, ExitBy, FailedExit};
use crate::model::{ALL_TIME, CommandId, Ending, Model, Process, Timing};
use crate::trace::crash_name;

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
    /// SIGKILL ended the program or a process that had called OpenCL, as when memory runs out.
    Killed,
    /// The program of `check -- PROGRAM` did not exit with 0.
    ProgramFailed,
}

impl Gap {
    /// A trace's worst gap, if it has one.
    pub(crate) fn of(model: &Model) -> Option<Self> {
        let gaps = [
            (model.lost_calls(), Self::LostCalls),
            (model.calls.is_empty(), Self::NoCalls),
            (unseen_ends(model).next().is_some(), Self::UnseenEnd),
            (failures(model).any(|it| it.by == KILLED), Self::Killed),
        ];
        gaps.into_iter().find_map(|(applies, gap)| applies.then_some(gap))
    }
}

const KILLED: ExitBy = ExitBy::Signal(9);

/// Whether a program that went on to succeed may have asked a process to end, as a pool does its
/// idle workers.
pub(crate) fn is_dismissal(model: &Model, failure: FailedExit) -> bool {
    matches!(failure.by, ExitBy::Signal(signal) if crash_name(signal).is_none())
        && failure.by != KILLED
        && model.program_exit.is_some_and(|exit| exit.code == Some(0))
}

/// A process that `exec` replaced is followed by another under its pid.
fn unseen_ends(model: &Model) -> impl Iterator<Item = &Process> {
    let unknown =
        |process: &&Process| process.ending == Ending::Unknown && process.exit_code.is_none();
    model.processes.iter().filter(unknown).filter(|process| {
        !process.ends_paused()
            && !model
                .processes
                .iter()
                .any(|it| it.full_pid() == process.full_pid() && it.last_seen > process.last_seen)
    })
}

/// `unknown_memory` has the first command whose memory is not known, and how many there are.
pub fn add(model: &Model, unknown_memory: Option<(CommandId, usize)>, checked: &mut Checked) {
    checked.gap = Gap::of(model);
    let gaps = gaps(model).chain(endings(model)).map(Diagnostic::Check);
    let of_rules = checked.diagnostics.iter().cloned();
    let unknowns =
        unknowns(model, unknown_memory).into_iter().chain(left_out(model)).map(Diagnostic::Check);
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
    } else if model.calls.is_empty() && model.partial.is_some() {
        Some(CheckNote::EmptyWindow)
    } else {
        let program_failed = failures(model).next().is_some();
        model.calls.is_empty().then_some(CheckNote::NoCalls { program_failed })
    };
    let pids = pids(unseen_ends(model));
    missing.into_iter().chain((!pids.is_empty()).then_some(CheckNote::UnseenEnd { pids }))
}

/// The ways in which a whole trace may show less than the program was meant to do.
fn endings(model: &Model) -> impl Iterator<Item = CheckNote> {
    let is_abrupt = |process: &&Process| process.ending != Ending::Exited && !process.ends_paused();
    let pids = pids(model.processes.iter().filter(is_abrupt));
    let abrupt = (!pids.is_empty()).then_some(CheckNote::NoExitHandlers { pids });
    let left = model.diagnostics.has(Effect::LeftRunning).then_some(CheckNote::LeftRunning);
    failures(model).next().map(CheckNote::Failed).into_iter().chain(abrupt).chain(left)
}

/// The signs that the program did not succeed. A process that called OpenCL says more than the
/// script around it, and comes first.
pub(crate) fn failures(model: &Model) -> impl Iterator<Item = FailedExit> {
    let processes =
        model.processes.iter().map(|it| (Some(it.pid), it.ending.signal(), it.exit_code));
    let program = model.program_exit.map(|exit| (None, exit.signal, exit.code));
    processes.chain(program).filter_map(|(pid, signal, code)| {
        let status = code.filter(|&code| code != 0).map(ExitBy::Status);
        Some(FailedExit { pid, by: signal.map(ExitBy::Signal).or(status)? })
    })
}

/// What the window, or the size of a batch, kept from the check.
fn left_out(model: &Model) -> impl Iterator<Item = CheckNote> {
    let (part, overflow) = (model.part, model.part.overflow);
    let (commands, objects) = (overflow.commands, overflow.objects);
    let notes = [
        (part.window != ALL_TIME, CheckNote::OnlyWindow { saw_end: part.is_last }),
        (commands > 0, CheckNote::FarFromWait { commands }),
        (objects > 0, CheckNote::UsesForgotten { objects }),
    ];
    let notes = notes.into_iter().filter_map(|(applies, note)| applies.then_some(note));
    model.windows().map(CheckNote::Unrecorded).into_iter().chain(notes)
}

/// What no trace of this program, recorded this way, could show.
fn unknowns(model: &Model, unknown_memory: Option<(CommandId, usize)>) -> Vec<CheckNote> {
    let mut notes = Vec::new();
    if model.commands.is_empty()
        && model.part.is_last
        && !model.calls.is_empty()
        && !model.lost_calls()
    {
        notes.push(CheckNote::NoCommands);
    }
    if let Some((first, count)) = unknown_memory {
        notes.push(CheckNote::UnknownMemory {
            command: describe(model, first),
            place: model.site_of(model.commands[first].call).to_string(),
            others: count - 1,
        });
    }
    let names = Vec::from_iter(model.unseen.working().map(|it| it.name.clone()));
    if !names.is_empty() {
        notes.push(CheckNote::UnrecordedEnqueues(names));
    }
    if model.processes.iter().any(|process| process.timing != Timing::All) {
        notes.push(CheckNote::StatusesUnread);
    }
    notes
}
