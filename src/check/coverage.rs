//! What a check could not see. A [`Gap`] keeps it from passing; a limit is only named.

use super::Checked;
use super::facts::Facts;
use crate::model::{Ending, Model, Process, Timing};
use crate::trace::signal_name;

/// Why a trace cannot vouch for its run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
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
            (model.lost_calls, Self::LostCalls),
            (model.calls.is_empty(), Self::NoCalls),
            (unseen_ends(model).next().is_some(), Self::UnseenEnd),
        ];
        gaps.into_iter().find_map(|(applies, gap)| applies.then_some(gap))
    }

    /// The gap as a clause: `the trace holds no OpenCL call`.
    pub const fn clause(self) -> &'static str {
        match self {
            Self::LostCalls => "calls may be missing from the trace",
            Self::NoCalls => "the trace holds no OpenCL call",
            Self::UnseenEnd => "a process was not seen to end",
        }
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
    checked.gap = Gap::of(facts.model);
    let limits = std::mem::take(&mut checked.notes);
    checked.notes = [gaps(facts.model), endings(facts.model), limits, unknowns(facts)].concat();
}

/// `process 12`, or `processes 12, 15, 16 and 7 more`; `None` for none.
fn named<'a>(processes: impl Iterator<Item = &'a Process>) -> Option<String> {
    const SHOWN: usize = 3;
    let pids: Vec<_> = processes.map(|process| process.pid.to_string()).collect();
    match pids.len() {
        0 => None,
        1 => Some(format!("process {}", pids[0])),
        2..=SHOWN => Some(format!("processes {}", pids.join(", "))),
        all => Some(format!("processes {} and {} more", pids[..SHOWN].join(", "), all - SHOWN)),
    }
}

fn gaps(model: &Model) -> Vec<String> {
    let lost = match named(model.processes.iter().filter(|process| process.incomplete)) {
        Some(who) => format!(
            "records of {who} are missing, so any fault among them is missed, and so are hangs, \
             leaks, missing flushes and unfinished commands"
        ),
        None => {
            "a part of the run may be missing from the trace, and any fault in it with it".into()
        }
    };
    let empty = (model.calls.is_empty() && !model.lost_calls).then(|| {
        let cure = "; see that the program chose an OpenCL back end, and that `clweave doctor` \
                    finds a device";
        let cure = if failure(model).is_none() { cure } else { "" };
        format!("no OpenCL call was recorded, so nothing was checked{cure}")
    });
    let unseen = named(unseen_ends(model)).map(|who| {
        format!(
            "nobody saw {who} end, which may hide a crash; start the program with `clweave \
             record`, and have each parent collect its children with waitpid"
        )
    });
    [model.lost_calls.then_some(lost), empty, unseen].into_iter().flatten().collect()
}

/// The ways in which a whole trace may show less than the program was meant to do.
fn endings(model: &Model) -> Vec<String> {
    let abrupt = model.processes.iter().filter(|process| process.ending != Ending::Exited);
    let abrupt = named(abrupt).map(|who| {
        format!("{who} ran no exit handlers, so leaks and unfinished commands were not looked for")
    });
    let failed =
        failure(model).map(|failure| format!("{failure}, so the run may have stopped early"));
    failed.into_iter().chain(abrupt).collect()
}

/// The first sign that the program did not succeed, as a clause. A process that called OpenCL says
/// more than the script around it.
pub(crate) fn failure(model: &Model) -> Option<String> {
    let how = |signal: Option<u32>, code: Option<i32>| match (signal, code) {
        (Some(signal), _) => Some(match crate::trace::crash_name(signal) {
            Some(name) => format!("crashed with {name}"),
            None => format!("was killed by {}", signal_name(signal)),
        }),
        (_, None | Some(0)) => None,
        (_, Some(code)) => Some(format!("exited with status {code}")),
    };
    let process = model.processes.iter().find_map(|process| {
        let signal = if let Ending::Signal(signal) = process.ending { Some(signal) } else { None };
        Some(format!("process {} {}", process.pid, how(signal, process.exit_code)?))
    });
    let program = |exit: crate::model::Exit| how(exit.signal, exit.code);
    process.or_else(|| Some(format!("the program {}", program(model.program_exit?)?)))
}

/// What no trace of this program, recorded this way, could show.
fn unknowns(facts: &Facts) -> Vec<String> {
    let model = facts.model;
    let mut notes = Vec::new();
    if model.commands.is_empty() && !model.calls.is_empty() && !model.lost_calls {
        notes.push("the program enqueued no command, so there was no order to check".into());
    }
    let mut unknown = model.commands.indices().filter(|&id| !model.memory_is_known(id));
    if let Some(first) = unknown.next() {
        let (name, site) = (facts.describe(first), model.site_of(facts.call(first)));
        let more = match unknown.count() {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        notes.push(format!(
            "the trace does not show all the memory touched by {name} at {site}{more}, so a race \
             on it is missed"
        ));
    }
    if !model.unrecorded_enqueues.is_empty() {
        let names = Vec::from_iter(model.unrecorded_enqueues.iter().map(|it| it.1.as_str()));
        notes.push(format!("any commands from {} were not recorded or checked", names.join(", ")));
    }
    if model.processes.iter().any(|process| process.timing != Timing::All) {
        notes.push(
            "only some commands' statuses were read (see --timing), so a failed command that no \
             wait reports is missed"
                .into(),
        );
    }
    notes
}
