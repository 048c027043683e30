//! What went wrong with a recording.

use super::{Wording, cause};
use crate::diagnostic::{CounterFault, ModuleFault, StopCause, TraceNote};
use crate::render::words::duration;
use crate::trace::signal_name;
use std::fmt;

impl fmt::Display for TraceNote {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let wording = match self {
            Self::Sentence { text, .. } => return out.write_str(text),
            Self::Joined(note) => super::joined::wording(note),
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
            Self::ShimNotLoaded => cause(
                "The program did not load clweave's shim, so any OpenCL call that it made is missing",
            )
            .cure(
                "record a 64-bit program that is neither static nor set-uid; on Linux it needs glibc \
                 2.17 or later, and libgcc_s.so.1",
            ),
            Self::NoSourceLines { module, fault } => no_source_lines(module, fault),
            Self::LastShortened => {
                cause("The logs reached half of --max-size, so less was kept than --last asks for")
                    .cure("raise --max-size, or give a shorter --last")
            }
            Self::ProfilingRefused => cause(
                "The driver refused profiling on a queue, so its commands have no measured times",
            ),
            Self::HostDataUnreadable => cause(
                "The host memory under some non-blocking writes could not be read, so it was not \
                 watched for changes",
            ),
            Self::NoSweepThread { error } => cause(format!(
                "No sweep thread could be started ({error}), so a killed run may lack its last \
                 device times"
            )),
            Self::PythonUnread { version } => cause(format!(
                "The frames of this build of Python {version} cannot be read, so its calls are \
                 shown at places in native code"
            ))
            .cure("for Python lines, use a regular build of CPython 3.9 to 3.14"),
            Self::OwnLoader => cause(
                "The program has an OpenCL loader of its own inside it, without layers, so it was \
                 recorded at the driver: its calls of clGetPlatformIDs, clGetPlatformInfo, \
                 clUnloadCompiler and clGetExtensionFunctionAddress are missing",
            ),
            Self::TooManyEntryPoints { function, limit } => cause(format!(
                "Calls of {function} may be missing: the program uses more than {limit} OpenCL \
                 entry points"
            )),
            Self::ChildUnrecorded { pid, error } => {
                cause(format!("Child process {pid} ran unrecorded: {error}"))
            }
            Self::HookFailed { error } => {
                cause(format!("Calls may be missing: a hook could not be set ({error})"))
            }
            Self::FunctionUnhooked { function, module, error } => {
                cause(format!("Calls of {function} in {module} are missing: {error}"))
            }
            Self::CounterUnread { counter, fault } => {
                cause(format!("Readings of the CPU counter {counter} are missing: {fault}"))
            }
            Self::Slept { ns } => cause(format!(
                "The machine slept for {} during the run. The host's times leave that out, but \
                 work may have been slow just after it",
                duration(*ns)
            )),
            Self::SeveralHosts { names } => cause(format!(
                "The processes ran on {} hosts ({}), each timed by its own clock. A time from one \
                 host to another is only as exact as their wall clocks agree",
                names.len(),
                first_few(names, names.len())
            )),
            Self::WallClockOff { host, ns } => cause(format!(
                "The wall clock of {host} is off by {} or more, so its processes are placed as if \
                 they began with the others. Times within them hold",
                duration(*ns)
            ))
            .cure("set that clock, as with NTP, to compare it with other hosts"),
            Self::RanksUnreached { ranks, count, size } => cause(format!(
                "Of {size} MPI ranks, {count} ({}) did not start or ran unrecorded, as on a host \
                 that does not get clweave's variables or cannot see its files",
                first_few(ranks, *count as usize)
            ))
            .cure("record each rank, as in `mpirun clweave record -o '{rank}.clweave' -- PROGRAM`"),
            Self::Unknown => cause(
                "The trace holds something that this clweave does not know, so calls may be missing",
            )
            .cure("open it with the version that recorded it"),
        };
        write!(out, "{wording}.")
    }
}

impl CounterFault {
    /// For a refusal, which shows the two apart.
    pub(crate) fn cause_and_cure(&self) -> (String, Option<String>) {
        let Wording { cause, cure } = self.wording();
        (cause, cure)
    }

    fn wording(&self) -> Wording {
        match self {
            Self::Refused { error } => cause(format!("the system answered: {error}")),
            Self::Displaced => cause("the processor did not count all the time").cure(
                "ask for fewer metrics, stop other profilers, or keep the program on one kind of \
                 core with `taskset`",
            ),
            Self::Closed => cause("the program closed the counter's file descriptor")
                .cure("cpu-time, context-switches and page-faults need none"),
            Self::FewDescriptors => {
                cause("over half of the program's file descriptors were in use")
                    .cure("raise `ulimit -n`")
            }
            Self::ThreadEnded => cause("the thread had ended"),
            Self::Unsupported => cause("CPU metrics are recorded on Linux only"),
        }
    }
}

impl fmt::Display for CounterFault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.wording().fmt(out)
    }
}

/// The start of a list that has `count` entries in all.
pub(super) fn first_few(list: &[impl ToString], count: usize) -> String {
    let shown = list.iter().take(4).map(ToString::to_string);
    Vec::from_iter(shown.chain((count > 4).then(|| "...".into()))).join(", ")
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
        ModuleFault::Unknown => (
            "this clweave does not know the reason that the trace gives",
            "open it with the version that recorded it",
        ),
    };
    cause(format!("Places in {module} have no source lines: {why}")).cure(cure)
}
