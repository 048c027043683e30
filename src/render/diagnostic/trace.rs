//! What went wrong with a recording.

use super::{Wording, cause};
use crate::diagnostic::{ModuleFault, StopCause, TraceNote};
use crate::trace::signal_name;
use std::fmt;

impl fmt::Display for TraceNote {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let wording = match self {
            Self::Sentence { text, .. } => return out.write_str(text),
            Self::FileDamaged { bytes } => {
                cause(format!("The trace is damaged or cut short ({bytes} bytes cannot be read)"))
                    .cure("what could be saved is shown")
            }
            Self::LogDamaged { pid } => {
                cause(format!("The logs of process {pid} are damaged or cut short"))
                    .cure("what could be read is shown")
            }
            Self::LogRuined { pid } => cause(format!(
                "Process {pid} called OpenCL, but its log is empty or ruined, so it is missing"
            ))
            .cure("make room on the disk, or raise --max-size, and record again"),
            Self::LogsRemoved => {
                cause("Logs were removed while the program ran, so calls are missing")
            }
            Self::Stopped { pid, after_ns, cause: why } => cause(format!(
                "Recording of process {pid} stopped after {:.3} s, and its later calls are \
                 missing: {}",
                *after_ns as f64 / 1e9,
                stop(why)
            )),
            Self::UserChanged { pid } => unfollowed(*pid, "to another user", "as that user"),
            Self::RootChanged { pid } => unfollowed(*pid, "its root folder", "inside that folder"),
            Self::Outlived { pid } => cause(format!(
                "Process {pid} was still running when the program ended, so its later calls are \
                 missing"
            ))
            .cure("have the program wait for it"),
            Self::OutlivedWithoutCalls { pid, name, .. } => cause(format!(
                "Process {pid} ({name}) was still running when the program ended, so any OpenCL \
                 call that it goes on to make is missing"
            ))
            .cure("have the program wait for it or end it"),
            Self::Untimed { pid, commands } => cause(format!(
                "{commands} commands of process {pid} have no measured times, because too many \
                 were unfinished at once"
            ))
            .cure("raise --max-held-events to keep them"),
            Self::ExitedAbruptly { pid } => cause(format!(
                "Process {pid} exited inside an OpenCL call or a signal handler, so the CPU \
                 metrics of its running threads stop at their last OpenCL call"
            )),
            Self::ProgramKilled { signal } => cause(format!(
                "The program that clweave started was ended by {}",
                signal_name(*signal)
            )),
            Self::NoCalls => cause("No OpenCL call was recorded"),
            Self::NoSourceLines { module, fault } => no_source_lines(module, fault),
            Self::Unknown => cause(
                "The trace holds a warning that this clweave does not know, so calls may be missing",
            )
            .cure("open it with the version that recorded it"),
        };
        write!(out, "{wording}.")
    }
}

fn stop(why: &StopCause) -> Wording {
    match why {
        StopCause::SizeLimit => cause("the logs reached their size limit").cure("raise --max-size"),
        StopCause::HugeCall => cause("one call had a list of over five million entries"),
        StopCause::Unwritable { error, cure } => {
            cause(format!("its log could not be written ({error})")).cure(cure)
        }
    }
}

fn unfollowed(pid: u32, change: &str, how: &str) -> Wording {
    cause(format!(
        "Process {pid} changed {change}, so any program that it then started ran unrecorded"
    ))
    .cure(format!("run `clweave record` {how}"))
}

/// Why a module's places have no lines.
pub fn no_source_lines(module: &str, fault: &ModuleFault) -> Wording {
    const KEEP: &str = "record again, and leave it in place until the trace is written";
    let (why, cure) = match fault {
        ModuleFault::Removed => ("it was removed or moved after the program loaded it", KEEP),
        ModuleFault::Changed => ("it was rebuilt or replaced after the program loaded it", KEEP),
        ModuleFault::Unreadable { cause } => (cause.as_str(), "mend that and record again"),
        ModuleFault::Unproven => (
            "it has no build id, and nothing else shows that it is the file that ran",
            "link it with -Wl,--build-id and record again",
        ),
    };
    cause(format!("Places in {module} have no source lines: {why}")).cure(cure)
}
