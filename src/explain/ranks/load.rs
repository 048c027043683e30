//! How much work one rank has. Ranks that wait for each other have iterations of the same length,
//! so that is read from their devices, or else from their waits for those.

use crate::explain::span::SpanSet;
use crate::explain::{Explain, Span};
use crate::model::Ns;

/// The most iterations of one trace that are kept.
pub(super) const MOST_ITERATIONS: usize = 1_000_000;

/// A stretch of one trace. None of the times counts compilation.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Times {
    /// How long it is.
    pub length: Ns,
    /// While any kernel or transfer ran.
    pub device: Ns,
    /// While any thread was in a blocking call, or polled.
    pub blocked: Ns,
}

/// One trace's work.
#[derive(Debug, Default)]
pub struct Load {
    /// In all.
    pub total: Times,
    /// In each iteration of the main loop of each batch.
    iterations: Vec<(Span, Times)>,
}

impl Load {
    /// Adds a whole trace, or its next batch.
    pub fn add(&mut self, explain: &Explain) {
        // An iteration may begin or end outside the batch that counts it.
        let (reach, calls) = (explain.reach, &explain.model.calls);
        let work = explain.delays.work.iter().flatten().map(|&id| explain.clock.placed(id));
        let running = SpanSet::of(work.map(|it| reach.clip(it.start, it.end)).collect());
        let waits = explain.model.waits.iter().map(|wait| &calls[wait.call]);
        let blocked = waits.map(|call| reach.clip(call.start, call.end().unwrap_or(Ns::MAX)));
        let blocked = SpanSet::of(blocked.collect());
        let within = |set: &SpanSet, span: Span| {
            let later = &set.0[set.0.partition_point(|it| it.end <= span.start)..];
            let inside = later.iter().take_while(|it| it.start < span.end);
            inside.map(|it| explain.work_in(span.clip(it.start, it.end))).sum()
        };
        let times = |span| Times {
            length: explain.work_in(span),
            device: within(&running, span),
            blocked: within(&blocked, span),
        };
        let Times { length, device, blocked } = times(explain.span);
        self.total.length = self.total.length.saturating_add(length);
        self.total.device = self.total.device.saturating_add(device);
        self.total.blocked = self.total.blocked.saturating_add(blocked);
        let iterations = explain.main_loop().into_iter().flat_map(|it| &it.iterations);
        let room = MOST_ITERATIONS - self.iterations.len();
        self.iterations.extend(iterations.take(room).map(|it| (it.span, times(it.span))));
    }

    /// The iterations that lie in a span.
    pub(super) fn within(&self, span: Span) -> &[(Span, Times)] {
        let later =
            &self.iterations[self.iterations.partition_point(|it| it.0.start < span.start)..];
        &later[..later.partition_point(|it| it.0.end <= span.end)]
    }
}
