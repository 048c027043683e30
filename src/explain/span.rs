//! Stretches of time.

use crate::Analysis;
use crate::clock::is_pending;
use crate::graph::{Node, NodeId};
use crate::model::{CommandId, Ns, Wait};

/// A stretch of the host's time axis.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Span {
    /// Where it begins.
    pub start: Ns,
    /// Where it ends.
    pub end: Ns,
}

impl Span {
    /// How long it is.
    pub fn length(self) -> Ns {
        self.end - self.start
    }

    /// The part of this span between two times; an empty one if there is none.
    pub(crate) fn clip(self, start: Ns, end: Ns) -> Self {
        let start = start.clamp(self.start, self.end);
        Self { start, end: end.clamp(start, self.end) }
    }

    /// How much of this span lies between two times.
    pub(crate) fn share(self, start: Ns, end: Ns) -> Ns {
        self.clip(start, end).length()
    }

    /// Whether a moment lies in it, or at either end.
    pub(crate) fn contains(self, time: Ns) -> bool {
        (self.start..=self.end).contains(&time)
    }
}

/// A set of moments, as spans in order that do not touch.
#[derive(Default)]
pub(super) struct SpanSet(pub Vec<Span>);

impl SpanSet {
    /// Adds a span that ends no earlier than any before it.
    pub fn add(&mut self, mut span: Span) {
        if span.length() > 0 {
            while let Some(last) = self.0.pop_if(|last| last.end >= span.start) {
                span.start = span.start.min(last.start);
            }
            self.0.push(span);
        }
    }

    pub fn of(mut spans: Vec<Span>) -> Self {
        spans.sort_by_key(|span| span.end);
        let mut set = Self::default();
        spans.into_iter().for_each(|span| set.add(span));
        set
    }

    pub fn length(&self) -> Ns {
        self.0.iter().map(|span| span.length()).sum()
    }

    /// How much of it lies in a span.
    pub fn share(&self, span: Span) -> Ns {
        let later = &self.0[self.0.partition_point(|it| it.end <= span.start)..];
        later
            .iter()
            .take_while(|it| it.start < span.end)
            .map(|it| span.share(it.start, it.end))
            .sum()
    }

    pub fn and(&self, other: &Self) -> Self {
        let (mut ours, mut theirs, mut both) = (&self.0[..], &other.0[..], Self::default());
        while let ([a, rest_a @ ..], [b, rest_b @ ..]) = (ours, theirs) {
            both.add(a.clip(b.start, b.end));
            if a.end < b.end { ours = rest_a } else { theirs = rest_b }
        }
        both
    }
}

/// From a model's first enqueue to the last that it knows to be done, and the node at which that ends.
pub(super) fn of(analysis: &Analysis) -> (Span, Option<NodeId>) {
    let Analysis { model, graph, clock } = analysis;
    if model.commands.is_empty() {
        return (Span::default(), None);
    }
    let commands = model.commands.indices().filter(|&id| !model.commands[id].is_past);
    let first = commands.clone().next().map_or(Ns::MAX, |id| model.call_of(id).start);
    // With a command before it, the part lies within the run from its beginning.
    let start = first.min(model.part.span().0.max(model.call_of(CommandId::new(0)).start));
    let nodes = commands.filter(|&id| !is_pending(analysis, id)).map(Node::Command);
    // A loop that polls in vain while other threads get on holds nothing up.
    let is_vain = |wait: &Wait| model.polls_in_vain(wait.call);
    let enqueued = model.commands.last().map(|it| model.calls[it.call].start);
    let returns = model.waits.iter().filter(|it| !is_vain(it)).map(|it| model.calls[it.call].end());
    let progress = returns.max().flatten().max(enqueued);
    let counts = |it: &Wait| {
        !is_vain(it) || model.part.is_last && Some(model.calls[it.call].start) >= progress
    };
    let waits = model.waits.iter_enumerated().filter(|it| counts(it.1));
    let nodes = nodes.chain(waits.map(|it| Node::WaitReturn(it.0)));
    let last =
        nodes.filter_map(|node| Some((clock.done(model, node)?, node))).max_by_key(|it| it.0);
    let end = last.map_or(start, |(time, _)| time.max(start));
    (Span { start, end }, last.map(|(_, node)| graph.id(node)))
}
