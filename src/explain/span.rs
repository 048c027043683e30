//! Stretches of time.

use crate::Analysis;
use crate::graph::{Node, NodeId};
use crate::model::Ns;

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

/// The trace's span, and the node at which it ends.
pub(super) fn of(Analysis { model, graph, clock }: &Analysis) -> (Span, Option<NodeId>) {
    let Some(first) = model.commands.indices().next() else { return (Span::default(), None) };
    let start = model.call_of(first).start;
    let nodes = model.commands.indices().map(Node::Command);
    let nodes = nodes.chain(model.waits.indices().map(Node::WaitReturn));
    let last =
        nodes.filter_map(|node| Some((clock.done(model, node)?, node))).max_by_key(|it| it.0);
    let end = last.map_or(start, |(time, _)| time.max(start));
    (Span { start, end }, last.map(|(_, node)| graph.id(node)))
}
