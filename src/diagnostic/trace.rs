//! What the shim, the launcher and the reader notice. A trace file stores these.

use super::{Effect, JoinNote};
use serde::{Deserialize, Serialize};

/// Something that went wrong with a recording, or that it lacks.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[allow(missing_docs, reason = "a field is what its name says")]
pub enum TraceNote {
    /// The file is damaged or cut short.
    FileDamaged { bytes: usize },
    /// A process's logs are damaged or cut short.
    LogDamaged { pid: u32 },
    /// Nothing in a process's log can be read.
    LogRuined { pid: u32 },
    /// Logs were removed while the program ran.
    LogsRemoved,
    /// Recording stopped while the process ran on.
    Stopped { pid: u32, after_ns: u64, cause: StopCause },
    /// A process became another user, where the shim cannot follow.
    UserChanged { pid: u32 },
    /// A process changed its root folder, where the shim cannot follow.
    RootChanged { pid: u32 },
    /// A process that called OpenCL outlived the program.
    Outlived { pid: u32 },
    /// A process that had not yet called OpenCL outlived the program.
    OutlivedWithoutCalls { pid: u32, name: String, has_opencl: bool },
    /// Past the cap on held events, commands went untimed.
    Untimed { pid: u32, commands: u64 },
    /// A process exited where its threads' counters could not be read.
    ExitedAbruptly { pid: u32 },
    /// A signal ended the program, which itself made no OpenCL call.
    ProgramKilled { signal: u32 },
    /// No process called OpenCL.
    NoCalls,
    /// No process loaded the shim, so any call went unseen.
    ShimNotLoaded,
    /// A module's file could not give source lines.
    NoSourceLines { module: String, fault: ModuleFault },
    /// The frames of this version or build of Python could not be read.
    PythonUnread { version: String },
    /// The size limit dropped records that `--last` would have kept.
    LastShortened,
    /// The driver refused profiling on a queue.
    ProfilingRefused,
    /// The host memory under some writes could not be read.
    HostDataUnreadable,
    /// The thread that reads times while the program is quiet did not start.
    NoSweepThread { error: String },
    /// The program has a loader of its own, so it was recorded at the driver.
    OwnLoader,
    /// The shim had no entry point left for a function.
    TooManyEntryPoints { function: String, limit: u64 },
    /// The shim could not be put into a child.
    ChildUnrecorded { pid: u32, error: String },
    /// One of the system's functions could not be hooked.
    HookFailed { error: String },
    /// An OpenCL function could not be hooked.
    FunctionUnhooked { function: String, module: String, error: String },
    /// Some readings of a CPU counter are missing.
    CounterUnread { counter: String, fault: CounterFault },
    /// The machine was suspended for this long during the run.
    Slept { ns: i64 },
    /// The processes ran on several hosts.
    SeveralHosts { names: Vec<String> },
    /// By a host's wall clock its processes ran at least this far outside the run.
    WallClockOff { host: String, ns: i64 },
    /// Of an MPI job's `size` ranks, `count` never loaded the shim. `ranks` has the first few.
    RanksUnreached { ranks: Vec<u32>, count: u32, size: u32 },
    /// A fact about several traces that are read together. No file holds one.
    #[serde(skip)]
    Joined(JoinNote),
    /// A sentence that an earlier version stored.
    Sentence { text: String, effect: Effect },
    /// A note or a value that a later version stored.
    #[serde(other)]
    Unknown,
}

impl TraceNote {
    /// What it means for the results.
    pub fn effect(&self) -> Effect {
        match self {
            Self::FileDamaged { .. }
            | Self::LogDamaged { .. }
            | Self::LogRuined { .. }
            | Self::LogsRemoved
            | Self::Stopped { .. }
            | Self::ShimNotLoaded
            | Self::UserChanged { .. }
            | Self::RootChanged { .. }
            | Self::Outlived { .. }
            | Self::OutlivedWithoutCalls { has_opencl: true, .. }
            | Self::TooManyEntryPoints { .. }
            | Self::ChildUnrecorded { .. }
            | Self::RanksUnreached { .. }
            | Self::HookFailed { .. }
            | Self::FunctionUnhooked { .. }
            | Self::Unknown => Effect::CallsLost,
            Self::OutlivedWithoutCalls { has_opencl: false, .. } => Effect::LeftRunning,
            Self::Untimed { .. } => Effect::TimesLost,
            Self::ExitedAbruptly { .. }
            | Self::ProgramKilled { .. }
            | Self::NoCalls
            | Self::LastShortened
            | Self::ProfilingRefused
            | Self::HostDataUnreadable
            | Self::NoSweepThread { .. }
            | Self::OwnLoader
            | Self::PythonUnread { .. }
            | Self::CounterUnread { .. }
            | Self::Slept { .. }
            | Self::SeveralHosts { .. }
            | Self::WallClockOff { .. }
            | Self::NoSourceLines { .. } => Effect::Limit,
            Self::Sentence { effect, .. } => *effect,
            Self::Joined(JoinNote::Of { note, .. }) => note.effect(),
            Self::Joined(_) => Effect::Limit,
        }
    }
}

/// Why recording stopped.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopCause {
    /// The logs reached `--max-size`.
    SizeLimit,
    /// One call's record was too large.
    HugeCall,
    /// The log could not be written. An error's number means something only on the system that
    /// gave it, so the words are stored.
    Unwritable {
        /// What the system said.
        error: String,
        /// See [`crate::wire::cure_for`].
        cure: String,
    },
}

/// Why a CPU counter has no value.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum CounterFault {
    /// The system would not open or read it.
    Refused {
        /// What the system said.
        error: String,
    },
    /// The processor did not count for the whole time.
    Displaced,
    /// The program closed its file descriptor.
    Closed,
    /// It would take a file descriptor that the program may need.
    FewDescriptors,
    /// The thread ended before it could be read.
    ThreadEnded,
    /// The system has no such counter.
    Unsupported,
}

/// Why a module's file could not give lines, whatever it was built with.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ModuleFault {
    /// It is no longer at its path.
    Removed,
    /// Another file is at its path.
    Changed,
    /// It could not be read or parsed.
    Unreadable {
        /// What the system or the parser said.
        cause: String,
    },
    /// Nothing shows whether it is the file that ran.
    Unproven,
    /// A reason that a later version stored.
    #[serde(other)]
    Unknown,
}

impl ModuleFault {
    /// The fault for an error in reading or parsing.
    pub fn unreadable(cause: impl ToString) -> Self {
        Self::Unreadable { cause: cause.to_string() }
    }
}
