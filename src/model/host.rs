//! What the program's threads did.

use super::ids::*;
use super::{Event, EventList, Ns};

pub use crate::wire::{CallbackKind, Function};

/// One OpenCL call by the program. Calls are in the order in which they began.
#[derive(Debug, Clone, Copy)]
pub struct Call {
    /// The function.
    pub function: Function,
    /// The calling thread.
    pub thread: ThreadId,
    /// Where it was called from.
    pub(crate) site: SiteId,
    /// How many calls and callbacks were open on the thread. Above 0, it ran in a callback.
    pub(crate) depth: u8,
    /// Whether it only stands, at the start of a recorded window, for a call from before that.
    pub(crate) is_earlier: bool,
    /// When it began.
    pub start: Ns,
    pub(super) end: Ns,
    pub(super) result: i32,
}

impl Call {
    /// Stands for a missing end: an `Option` would grow the largest table by a quarter.
    pub(super) const OPEN: Ns = Ns::MAX;

    /// Stands for the result of an abandoned call.
    pub(super) const ABANDONED: i32 = i32::MIN;

    /// Whether the program left it by a `longjmp` or an exception.
    pub(crate) fn is_abandoned(&self) -> bool {
        self.result == Self::ABANDONED
    }

    /// When it returned, or was seen to be abandoned; `None` if it is still open.
    pub fn end(&self) -> Option<Ns> {
        (self.end != Self::OPEN).then_some(self.end)
    }

    /// Its error code, 0 for success; `None` if it never returned.
    pub fn result(&self) -> Option<i32> {
        self.end().filter(|_| !self.is_abandoned()).map(|_| self.result)
    }
}

/// A call that blocks until commands are done. It succeeded, reported a failed command (-14),
/// or never returned. A [loop that polls](super::PollLoop) is one too. Waits are in the order in which they began.
#[derive(Debug, Clone, Copy)]
pub struct Wait {
    /// The blocking call.
    pub call: CallId,
    /// What it waits for.
    pub target: WaitTarget,
}

/// What a blocking call waits for.
#[derive(Debug, Clone, Copy)]
pub enum WaitTarget {
    /// `clFinish`: all earlier commands of the queue.
    Queue(QueueId),
    /// `clWaitForEvents`: its list. Also the wait list of a blocking enqueue that returned -14,
    /// which is no command, and the event that a loop of polls found done, if it found one.
    Events(EventList),
    /// A blocking transfer or map: itself.
    Command(CommandId),
}

/// A status query that found an event complete or failed.
#[derive(Debug, Clone, Copy)]
pub struct Poll {
    /// The `clGetEventInfo`.
    pub call: CallId,
    /// The event asked about.
    pub event: Event,
    /// 0 or an error.
    pub status: i32,
}

/// A thread's run of queries of one command's times.
#[derive(Debug, Clone, Copy)]
pub struct TimeQuery {
    /// The first `clGetEventProfilingInfo`.
    pub call: CallId,
    /// The last.
    pub last: CallId,
    /// The command asked about.
    pub command: CommandId,
}

/// One run of a callback of the program's. Callbacks are in the order in which they began.
#[derive(Debug, Clone)]
pub struct Callback {
    /// What it was registered for.
    pub kind: CallbackKind,
    /// The thread that ran it.
    pub thread: ThreadId,
    /// How many calls and callbacks were open on that thread. Above 0, it ran inline.
    pub depth: u8,
    /// The call that registered it, unless that was lost.
    pub registered: Option<CallId>,
    /// When it began.
    pub start: Ns,
    /// When it returned; `None` if it never did.
    pub end: Option<Ns>,
    /// For an event callback, the event.
    pub event: Option<Event>,
    /// For an event callback, the status passed: 0 (complete) and errors come after the event.
    pub status: i32,
    /// For a context's error callback, what the driver said.
    pub message: Option<String>,
}

/// A span that the program marked by annotation, such as a frame.
#[derive(Debug, Clone)]
pub struct Range {
    /// The thread that marked it.
    pub thread: ThreadId,
    /// The program's name for it.
    pub name: String,
    /// How many ranges were open on that thread.
    pub depth: u32,
    /// When it began.
    pub start: Ns,
    /// When it ended; `None` if it never did.
    pub end: Option<Ns>,
    /// Whether a pause in the recording hides its true start or end.
    pub is_cut: bool,
}

/// A span in which a process's records are missing.
#[derive(Debug, Clone)]
pub struct Loss {
    /// The process.
    pub process: ProcessId,
    /// The thread, if only one is affected.
    pub thread: Option<ThreadId>,
    /// The last moment recorded before it.
    pub start: Ns,
    /// The first moment recorded after it; `None` if there is none.
    pub end: Option<Ns>,
}
