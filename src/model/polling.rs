//! Loops that wait by asking for an event's status.

use super::{CallId, Event, Function, Model, Poll};

/// A stretch in which a thread did nothing but poll. It is one of the model's waits, but it
/// flushes nothing, and OpenCL promises no order by it.
#[derive(Debug, Clone)]
pub struct PollLoop {
    /// Its first poll, whose row lasts until the last one returns.
    pub call: CallId,
    /// Why it stopped.
    pub end: LoopEnd,
    /// If it found no event done: those that it asked about last, each with the last answer.
    pub pending: Vec<(Event, i32)>,
    /// Whether it polled without a pause.
    pub spins: bool,
}

/// Why a loop stopped polling. One that asks about several events in turn counts as a new loop
/// each time that one of them is done.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LoopEnd {
    /// It found this event done, with 0 or an error.
    Done(Event, i32),
    /// The program went on without, as after a timeout.
    GaveUp,
    /// It was still polling when its process was stopped, or is so now.
    Never,
}

impl Model {
    /// The loop that begins with a call.
    pub(crate) fn poll_loop(&self, call: CallId) -> Option<&PollLoop> {
        let index = self.poll_loops.binary_search_by_key(&call, |it| it.call).ok()?;
        Some(&self.poll_loops[index])
    }

    /// Whether a call begins a loop that never found an event done.
    pub(crate) fn polls_in_vain(&self, call: CallId) -> bool {
        self.poll_loop(call).is_some_and(|it| !matches!(it.end, LoopEnd::Done(..)))
    }

    /// Whether a call, or the loop that it begins, was still going at the end of the trace.
    pub(crate) fn never_returned(&self, call: CallId) -> bool {
        self.calls[call].end().is_none()
            || self.poll_loop(call).is_some_and(|it| it.end == LoopEnd::Never)
    }

    /// Each time that a status query found an event done: the single ones, and then the loops.
    /// The program has the answer at the end of the call's row.
    pub(crate) fn done_polls(&self) -> impl Iterator<Item = Poll> {
        let loops = self.poll_loops.iter().filter_map(|it| match it.end {
            LoopEnd::Done(event, status) => Some(Poll { call: it.call, event, status }),
            LoopEnd::GaveUp | LoopEnd::Never => None,
        });
        self.polls.iter().copied().chain(loops)
    }
}

/// What a sentence calls a wait in this function.
pub(crate) fn wait_name(function: Function) -> &'static str {
    match function {
        Function::clGetEventInfo => "the clGetEventInfo loop",
        other => other.name(),
    }
}
