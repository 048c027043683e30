//! What a check could not see.

use super::{Wording, cause};
use crate::check::Gap;
use crate::diagnostic::{CheckNote, ExitBy, FailedExit};
use crate::render::words::counted;
use crate::trace::{crash_name, signal_name};
use std::fmt;

pub fn wording(note: &CheckNote) -> Wording {
    match note {
        CheckNote::CallsMissing { pids } if pids.is_empty() => {
            cause("a part of the run may be missing from the trace, and any fault in it with it")
        }
        CheckNote::CallsMissing { pids } => cause(format!(
            "records of {} are missing, so any fault among them is missed, and so are hangs, \
             leaks, missing flushes and unfinished commands",
            processes(pids)
        )),
        CheckNote::NoCalls { program_failed } => {
            let empty = cause("no OpenCL call was recorded, so nothing was checked");
            match program_failed {
                true => empty,
                false => empty.cure(
                    "see that the program chose an OpenCL back end, and that `clweave doctor` \
                     finds a device",
                ),
            }
        }
        CheckNote::EmptyWindow => {
            cause("the program made no OpenCL call while recording was on, so nothing was checked")
                .cure("change --delay or --duration, or when recording is started")
        }
        CheckNote::UnseenEnd { pids } => {
            cause(format!("nobody saw {} end, which may hide a crash", processes(pids))).cure(
                "start the program with `clweave record`, and have each parent collect its \
                 children with waitpid",
            )
        }
        CheckNote::Failed(failure) => {
            cause(format!("{failure}, so the run may have stopped early"))
        }
        CheckNote::NoExitHandlers { pids } => cause(format!(
            "{} ran no exit handlers, so leaks and unfinished commands were not looked for",
            processes(pids)
        )),
        CheckNote::LeftRunning => cause("what went on after the program had ended was not checked"),
        CheckNote::RacesAbridged => {
            cause("so many commands race that some were compared only with their nearest rivals")
                .cure("mend these races and check again")
        }
        CheckNote::RacesOverBudget { accesses } => cause(format!(
            "the search for races ran out of its budget on {accesses} memory accesses, so some \
             may be missed"
        ))
        .cure("check a shorter run"),
        CheckNote::NoCommands => {
            cause("the program enqueued no command, so there was no order to check")
        }
        CheckNote::UnknownMemory { command, place, others } => cause(format!(
            "the trace does not show all the memory touched by {command} at {place}{}, so a race \
             on it is missed",
            if *others > 0 { format!(" and {others} more") } else { String::new() }
        )),
        CheckNote::UnrecordedEnqueues(names) => {
            cause(format!("any commands from {} were not recorded or checked", names.join(", ")))
        }
        CheckNote::OnlyWindow { saw_end: true } => cause("only the chosen window was checked"),
        CheckNote::OnlyWindow { saw_end: false } => cause(
            "only the chosen window was checked, and not for what the end of the run shows, such \
             as hangs and leaks",
        )
        .cure("`clweave check` with the same window reads on to the end"),
        CheckNote::Unrecorded(windows) => cause(format!(
            "the trace holds only {} of the run. Not checked: races with commands outside one, \
             leaks and unwritten bytes of objects that outlast one{}",
            windows.count.map_or("windows".into(), |it| counted(it, "window")),
            if windows.lacks_end { ", and hangs and unfinished work at the end" } else { "" }
        )),
        CheckNote::FarFromWait { commands } => cause(format!(
            "nothing waited for {} until long afterwards, if at all, so a race between one of \
             them and a much later command is missed",
            counted(*commands, "command")
        )),
        CheckNote::UsesForgotten { objects } => cause(format!(
            "the run uses memory in too many ways to remember, so in {} a late read of unwritten \
             bytes or a missing map is missed",
            counted(*objects, "object")
        ))
        .cure("check a shorter run"),
        CheckNote::StatusesUnread => cause(
            "only some commands' statuses were read (see --timing), so a failed command that no \
             wait reports is missed",
        ),
    }
}

/// `process 12`, or `processes 12, 15, 16 and 7 more`.
fn processes(pids: &[u32]) -> String {
    const NAMED: usize = 3;
    let named = Vec::from_iter(pids.iter().take(NAMED).map(u32::to_string)).join(", ");
    match pids.len() {
        1 => format!("process {named}"),
        ..=NAMED => format!("processes {named}"),
        all => format!("processes {named} and {} more", all - NAMED),
    }
}

/// A clause: `process 12 exited with status 1`.
impl fmt::Display for FailedExit {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let who = self.pid.map_or("the program".into(), |pid| processes(&[pid]));
        match self.by {
            ExitBy::Status(status) => write!(out, "{who} exited with status {status}"),
            ExitBy::Signal(signal) => match crash_name(signal) {
                Some(name) => write!(out, "{who} crashed with {name}"),
                None => write!(out, "{who} was killed by {}", signal_name(signal)),
            },
        }
    }
}

/// A clause: `the trace holds no OpenCL call`.
impl fmt::Display for Gap {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::LostCalls => "calls may be missing from the trace",
            Self::NoCalls => "the trace holds no OpenCL call",
            Self::UnseenEnd => "a process was not seen to end",
            Self::Killed => "a process was killed",
            Self::ProgramFailed => "the program failed",
        })
    }
}
