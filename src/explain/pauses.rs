//! The stretches between recorded windows. They are neither work nor idle time.

use super::Span;
use super::span::SpanSet;
use crate::model::{CallId, Model, Ns};

/// In order.
#[derive(Debug)]
pub(super) struct Pauses(Vec<Span>);

impl Pauses {
    /// Each ends where a window begins, and starts after the last call of any process before that.
    pub fn new(model: &Model) -> Self {
        let all = model.processes.iter().flat_map(|process| &process.pauses);
        let between = all.filter(|it| it.start != Ns::MIN && it.end != Ns::MAX).map(|pause| {
            let last = model.calls[..first_call_from(model, pause.end)].last();
            let returned = last.map_or(Ns::MIN, |call| call.end().unwrap_or(call.start));
            Span { start: pause.start.max(returned).min(pause.end), end: pause.end }
        });
        Self(SpanSet::of(between.collect()).0)
    }

    /// Their parts within a span.
    pub fn within(&self, span: Span) -> impl DoubleEndedIterator<Item = Span> {
        let later = &self.0[self.0.partition_point(|it| it.end <= span.start)..];
        let inside = &later[..later.partition_point(|it| it.start < span.end)];
        inside.iter().map(move |it| span.clip(it.start, it.end))
    }

    /// The length of those.
    pub fn share(&self, span: Span) -> Ns {
        self.within(span).map(Span::length).sum()
    }
}

/// The first call that begins at a time or later; one past the last if there is none.
pub(super) fn first_call_from(model: &Model, time: Ns) -> CallId {
    CallId::new(model.calls.raw.partition_point(|call| call.start < time))
}
