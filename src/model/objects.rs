//! The things that a program runs on and creates.

use super::ids::*;
use super::{Ending, Ns, Pause};

/// A process that called OpenCL. `exec` starts a new one under the same pid.
#[derive(Debug, Clone)]
pub struct Process {
    /// The system's process id.
    pub pid: u32,
    /// Pids repeat between hosts and containers: two are the same only if this is equal too.
    pub(crate) pid_space: u64,
    /// The name of the host that it ran on.
    pub(crate) host: String,
    /// The trace that it came from, if several were joined. Nothing in one leads to another.
    pub(crate) source: Option<std::sync::Arc<crate::trace::Source>>,
    /// The command line.
    pub argv: Vec<String>,
    /// How it ended, as far as the trace knows.
    pub ending: Ending,
    /// Its exit code, if it exited and that was seen.
    pub exit_code: Option<i32>,
    /// When it was forked or loaded; where that is not known, its first call. It may be below 0.
    pub began: Ns,
    /// The pid that leads the job in which a shell ran it with `&`, if one did.
    pub job: Option<u32>,
    /// The pids of its parent, grandparent and so on; empty if they are not known.
    pub ancestors: Vec<u32>,
    /// When its parent learnt of its end, if that was seen.
    pub reaped: Option<Ns>,
    /// Whether its parent had no other child left then.
    pub reaped_last: bool,
    /// The last moment at which it is known to have been alive.
    pub last_seen: Ns,
    /// Which commands were timed. `Auto` counts as `All` if it left none out.
    pub timing: Timing,
    /// Whether the legacy marker calls ran as their 1.2 forms.
    pub translated_legacy: bool,
    /// Whether it has whole stacks that nobody asked for: neither `--stacks full` nor format 1.
    pub(crate) default_stacks: bool,
    /// Whether records are missing (damage, a full disk, the size limit). The absence of a
    /// wait, flush, release or return then proves nothing.
    pub incomplete: bool,
    /// Where its calls were left out on purpose, in order.
    pub(crate) pauses: Vec<Pause>,
}

impl Process {
    /// Its pid, in a form that no process of another host has.
    pub(crate) fn full_pid(&self) -> (u64, u32) {
        (self.pid_space, self.pid)
    }

    /// The place of its trace among those that were joined; 0 in a single trace.
    pub(crate) fn trace(&self) -> usize {
        self.source.as_ref().map_or(0, |source| source.index)
    }

    /// What tells its trace from the others that were joined, such as `rank 3`.
    pub(crate) fn trace_label(&self) -> Option<&str> {
        self.source.as_ref().map(|source| &*source.label)
    }
}

pub use crate::wire::Timing;

/// A host thread that called OpenCL or ran a callback. A reused system id is a new thread.
#[derive(Debug, Clone)]
pub struct Thread {
    /// Its process.
    pub(crate) process: ProcessId,
    /// The system's id, as `top -H` shows it.
    pub tid: u64,
    /// What `pthread_self` gives.
    pub(crate) pthread: u64,
    /// The last name that it was seen with.
    pub name: String,
    /// Whether it belongs to the driver and only entered the program to run callbacks.
    pub(crate) driver: bool,
    /// Readings of [`Model::counters`](super::Model::counters), in time order.
    pub(crate) samples: Vec<Sample>,
    /// For each depth, the indices of its annotated ranges, which follow one another.
    pub(crate) ranges_by_depth: Vec<Vec<RangeId>>,
}

/// One reading of a thread's CPU counters.
#[derive(Debug, Clone)]
pub struct Sample {
    /// When it was taken.
    pub time: Ns,
    /// A running total for each counter; `None` where it could not be read.
    pub values: Vec<Option<u64>>,
}

/// A device. Two processes on one card give two devices.
#[derive(Debug, Clone)]
pub struct Device {
    /// The process that used it.
    pub process: ProcessId,
    /// `CL_DEVICE_NAME`.
    pub name: String,
    /// `CL_DEVICE_VERSION`.
    pub version: String,
    /// `CL_DRIVER_VERSION`.
    pub driver: String,
    /// `CL_PLATFORM_NAME`.
    pub platform: String,
    /// `CL_PLATFORM_VERSION`.
    pub platform_version: String,
    /// Whether it is the host's own processor.
    pub cpu: bool,
    /// `CL_DEVICE_MAX_COMPUTE_UNITS`; 0 if unknown.
    pub compute_units: u32,
    /// How much longer an enqueue took for being timed, on average; 0 if that is not known.
    pub timing_cost: Ns,
}

/// A context.
#[derive(Debug, Clone)]
pub struct Context {
    /// Its process.
    pub process: ProcessId,
    /// Its devices.
    pub devices: Vec<DeviceId>,
    /// The creating call; `None` for an unknown object, whose creation was not seen.
    pub created: Option<CallId>,
}

/// A command queue.
#[derive(Debug, Clone)]
pub struct Queue {
    /// Its context.
    pub(crate) context: ContextId,
    /// Its device.
    pub(crate) device: DeviceId,
    /// Whether it was created out of order. OpenCL 1.0 can switch a live queue, so the
    /// ordering rules read [`Command::out_of_order`](super::Command::out_of_order).
    pub(crate) out_of_order: bool,
    /// Whether the program created it with profiling.
    pub(crate) profiles: bool,
    /// The creating call; `None` for an unknown object, whose creation was not seen.
    pub(crate) created: Option<CallId>,
    /// The name that the program gave it by annotation.
    pub label: Option<String>,
    /// Its commands, in the order in which their calls began.
    pub commands: Vec<CommandId>,
}

/// A memory object or a shared allocation.
#[derive(Debug, Clone)]
pub struct Memory {
    /// What it is.
    pub kind: MemoryKind,
    /// The object that owns the bytes: itself, or the buffer that it was made from.
    pub root: MemoryId,
    /// The context that it was made in, unless it is an unknown object.
    pub context: Option<ContextId>,
    /// Where it begins in `root`.
    pub offset: u64,
    /// Its size in bytes; 0 where that is unknown.
    pub size: u64,
    /// Its `CL_MEM_*` flags, with its parent's for kernels unless it has its own.
    pub flags: u64,
    /// Whether it was created with `CL_MEM_USE_HOST_PTR`, and so lives in the program's memory.
    pub uses_host_pointer: bool,
    /// Whether it was created with `CL_MEM_COPY_HOST_PTR`.
    pub copies_host_data: bool,
    /// Where the host sees its bytes: in that memory, or in the shared allocation that it is.
    pub address: Option<u64>,
    /// The creating call; `None` for an unknown object, whose creation was not seen.
    pub created: Option<CallId>,
    /// The program's last release of it, or the call that freed it or enqueued that.
    pub released: Option<CallId>,
    /// Whether earlier batches used its bytes in ways that no command of this one shows.
    pub has_lost_uses: bool,
    /// Whether its bytes were mapped as a recorded window began.
    pub was_mapped_earlier: bool,
    /// The name that the program gave it by annotation.
    pub label: Option<String>,
}

/// The kinds of memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MemoryKind {
    /// A buffer.
    Buffer,
    /// A part of a buffer.
    SubBuffer,
    /// An image.
    Image,
    /// A pipe.
    Pipe,
    /// SVM or Intel USM.
    Shared,
}

impl MemoryKind {
    /// The kind in plain words.
    pub const fn name(self) -> &'static str {
        ["buffer", "sub-buffer", "image", "pipe", "shared allocation"][self as usize]
    }
}

/// A kernel object.
#[derive(Debug, Clone)]
pub struct Kernel {
    /// Its function's name.
    pub name: NameId,
    /// The creating call; `None` for an unknown object, whose creation was not seen.
    pub created: Option<CallId>,
    /// The call that made its program.
    pub program: Option<CallId>,
    /// Whether it may have been given local memory as an argument.
    pub has_local_argument: bool,
}

/// A user event.
#[derive(Debug, Clone)]
pub struct UserEvent {
    /// The creating call.
    pub created: CallId,
    /// The `clSetUserEventStatus` that succeeded, and the status that it set.
    pub set: Option<(CallId, i32)>,
    /// Whether a call that was left out in a pause may have set it.
    pub may_be_set: bool,
}

impl UserEvent {
    /// Whether it was set to an error.
    pub fn has_failed(&self) -> bool {
        self.set.is_some_and(|(_, status)| status < 0)
    }
}

pub use crate::wire::Object;

/// An object that the program created and still held a reference to when the trace ends.
#[derive(Debug, Clone)]
pub struct Unreleased {
    /// Its type.
    pub object: Object,
    /// The creating call.
    pub created: CallId,
    /// Creation plus the program's retains, less its releases.
    pub references: u32,
}
