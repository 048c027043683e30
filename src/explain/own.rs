//! Which part of a thread's time, and of a command's, was clweave's own doing.

use super::{Explain, Span};
use crate::Analysis;
use crate::clock::Quality;
use crate::model::{Added, CallId, CommandId, Ns, ThreadId};

/// How many calls of other threads a search for a thread's next or last one passes.
const REACH: usize = 256;

/// Of a trace that does not say what recording added: how long the reading of device times went
/// on after each wait, in the order of the calls.
#[derive(Debug, Default)]
pub(super) struct Readings(Vec<(CallId, Ns)>);

impl Readings {
    pub fn new(Analysis { model, graph, .. }: &Analysis) -> Self {
        if model.says_added() {
            return Self::default();
        }
        let mut last = vec![0; model.waits.len()];
        for (id, command) in model.commands.iter_enumerated() {
            if let (Some(wait), Some(outcome)) = (graph.covering_wait(id), &command.outcome) {
                last[wait.index()] = outcome.seen.max(last[wait.index()]);
            }
        }
        let lengths = model.waits.iter().zip(last).filter_map(|(wait, read)| {
            let [call, later @ ..] = &model.calls.raw[wait.call.index()..] else { return None };
            let next = later.iter().take(REACH).find(|it| it.thread == call.thread)?;
            let end = call.end()?;
            (end < read && read <= next.start).then_some((wait.call, read - end))
        });
        Self(lengths.collect())
    }
}

impl Explain<'_> {
    /// What recording added around a call.
    pub(super) fn own(&self, call: CallId) -> Added {
        match self.readings.0.binary_search_by_key(&call, |it| it.0) {
            Ok(index) => Added { inside: 0, after: self.readings.0[index].1 },
            Err(_) => self.model.added(call),
        }
    }

    /// The part of that which lies in a span. Within the call it is taken to be spread evenly.
    pub(super) fn own_within(&self, id: CallId, span: Span) -> Added {
        let (call, own) = (&self.model.calls[id], self.own(id));
        let Some(end) = call.end().filter(|_| own != Added::default()) else {
            return Added::default();
        };
        let share = span.share(call.start, end) as f64 / (end - call.start).max(1) as f64;
        Added { inside: (own.inside as f64 * share) as Ns, after: span.share(end, end + own.after) }
    }

    /// How much of a span of a thread's time was recording.
    pub(super) fn own_time(&self, thread: ThreadId, span: Span) -> Ns {
        if span.length() <= 0 || (!self.model.says_added() && self.readings.0.is_empty()) {
            return 0;
        }
        let calls = &self.model.calls;
        let begun = calls.raw.partition_point(|call| call.start < span.end);
        let (mut sum, mut beyond) = (0, 0);
        for id in (0..begun).rev().map(CallId::new) {
            let (is_own, is_earlier) = (calls[id].thread == thread, calls[id].start <= span.start);
            if is_own {
                let own = self.own_within(id, span);
                sum += own.inside + own.after;
            }
            beyond += usize::from(is_earlier);
            if is_earlier && (is_own || beyond == REACH) {
                break;
            }
        }
        sum.min(span.length())
    }

    /// What recording added to the calls of any thread that began in a span, hidden or not.
    pub(super) fn own_of_calls(&self, span: Span) -> Ns {
        let [first, end] = [span.start, span.end]
            .map(|at| self.model.calls.raw.partition_point(|it| it.start < at));
        let added = (first..end).map(|index| self.own(CallId::new(index)));
        added.map(|it| it.inside + it.after).fold(0, Ns::saturating_add)
    }

    /// How long a call would have taken without recording; 0 if it never returned.
    pub(crate) fn call_length(&self, id: CallId) -> Ns {
        let call = &self.model.calls[id];
        call.end().map_or(0, |end| end - call.start - self.own(id).inside)
    }

    /// How long a command would have kept its device without being timed.
    pub(crate) fn command_length(&self, id: CommandId) -> Ns {
        let times = self.clock.placed(id);
        match self.clock.quality(id) {
            Quality::Measured => {
                self.clock.floor(self.model, id).without_timing(times.end - times.start)
            }
            _ => times.end - times.start,
        }
    }
}
