//! What a check could not see.

use super::{Diagnostic, ModelNote, TraceNote, Windows};

/// Something that was not checked, or not in full.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "a field is what its name says")]
pub enum CheckNote {
    /// Calls are missing: those of these processes, or if there is none, of one that is not in
    /// the trace.
    CallsMissing { pids: Vec<u32> },
    /// The trace holds no call. A program that failed may have had no chance to make one.
    NoCalls { program_failed: bool },
    /// The program called OpenCL, but not while it was recorded.
    EmptyWindow,
    /// Nobody saw these processes end.
    UnseenEnd { pids: Vec<u32> },
    /// The program did not succeed, so it may have stopped early.
    Failed(FailedExit),
    /// These processes ran no exit handlers, so nothing counts as left over.
    NoExitHandlers { pids: Vec<u32> },
    /// A process that had not loaded OpenCL outlived the program.
    LeftRunning,
    /// So many commands race that not every pair was compared.
    RacesAbridged,
    /// The search for races ran out of its budget on this many accesses.
    RacesOverBudget { accesses: usize },
    /// The trace holds no command.
    NoCommands,
    /// A command, and so many others, touch memory that the trace does not show.
    UnknownMemory { command: String, place: String, others: usize },
    /// The program asked for these functions, which may enqueue and are not recorded.
    UnrecordedEnqueues(Vec<String>),
    /// A window was asked for. Unless the reading went on to the end, that is not judged.
    OnlyWindow { saw_end: bool },
    /// Only parts of the run were recorded or kept.
    Unrecorded(Windows),
    /// So many commands had no wait before a batch had to let them go.
    FarFromWait { commands: usize },
    /// The earlier uses of so many memory objects did not fit in a batch.
    UsesForgotten { objects: usize },
    /// Not every command's status was read.
    StatusesUnread,
}

impl CheckNote {
    /// Whether this says all that another diagnostic does, and what follows from it.
    pub(super) fn includes(&self, other: &Diagnostic) -> bool {
        use Diagnostic::{Model, Trace};
        let killed = |pid, signal| FailedExit { pid, by: ExitBy::Signal(signal) };
        match (self, other) {
            (Self::NoCalls { .. }, Trace(TraceNote::NoCalls)) => true,
            (Self::Failed(failure), &Trace(TraceNote::ProgramKilled { signal })) => {
                *failure == killed(None, signal)
            }
            (Self::Failed(failure), &Model(ModelNote::Killed { pid, signal })) => {
                *failure == killed(Some(pid), signal)
            }
            (Self::NoExitHandlers { pids }, Model(ModelNote::NoExitHandlers { pid })) => {
                pids.contains(pid)
            }
            (Self::UnrecordedEnqueues(names), Model(ModelNote::UnrecordedFunctions(all))) => {
                all.iter().all(|name| names.contains(name))
            }
            (Self::Unrecorded(_), Model(ModelNote::Windows(_))) => true,
            _ => false,
        }
    }
}

/// A sign that the program did not succeed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct FailedExit {
    /// The process, if it called OpenCL; otherwise it is the program that `record` started.
    pub pid: Option<u32>,
    /// How it ended.
    pub by: ExitBy,
}

/// How a process that did not succeed ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ExitBy {
    /// By this signal, or on Windows this exception.
    Signal(u32),
    /// With this exit status, which is not 0.
    Status(i32),
}
