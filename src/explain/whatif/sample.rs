//! Which nodes are replayed for a span.

use crate::explain::{Explain, Span};
use crate::model::Ns;
use std::ops::Range;

/// Of a span with too many nodes, this many runs of at most this length are replayed.
const SAMPLES: usize = 10;
const NODES_EACH: usize = 8_000;

/// A run of the topological order.
#[derive(Clone)]
pub(super) struct Sample {
    /// The part of the span that it lies in.
    pub part: Span,
    pub ranks: Range<usize>,
    /// How many such runs it stands for.
    pub weight: f64,
}

/// The run of the topological order that holds all that was done, or ran, in a span.
pub(super) fn ranks_of(explain: &Explain, span: Span) -> Range<usize> {
    let order = explain.graph.topological();
    if explain.is_whole(span) {
        return 0..order.len();
    }
    let inside = |&node: &_| {
        let times = explain.graph.node(node).command().map(|id| explain.clock.placed(id));
        explain.done(node).is_some_and(|done| span.contains(done))
            || times.is_some_and(|it| span.share(it.start, it.end) > 0)
    };
    order.iter().position(inside).unwrap_or(0)
        ..order.iter().rposition(inside).map_or(0, |last| last + 1)
}

/// All that is judged of a span.
pub(super) fn all(explain: &Explain, span: Span) -> Vec<Sample> {
    let whole = |part| Sample { part, ranks: ranks_of(explain, part), weight: 1.0 };
    explain.judged(span).into_iter().map(whole).collect()
}

/// The same, or samples of it if it has more nodes than this.
pub(super) fn at_most(explain: &Explain, all: &[Sample], nodes: usize) -> Vec<Sample> {
    match all.iter().map(|it| it.ranks.len()).sum::<usize>() > nodes {
        true => draw(all.iter().flat_map(|it| pieces(explain, it, nodes / SAMPLES)).collect()),
        false => all.to_vec(),
    }
}

/// Cuts a run into pieces, each with the time by which it moved the work on.
fn pieces(explain: &Explain, whole: &Sample, nodes: usize) -> Vec<(Sample, Ns)> {
    let (order, part, mut reached) = (explain.graph.topological(), whole.part, whole.part.start);
    let count = whole.ranks.len().div_ceil(nodes.min(NODES_EACH));
    let cut = |index: usize| whole.ranks.start + whole.ranks.len() * index / count;
    Vec::from_iter((0..count).map(|index| {
        let ranks = cut(index)..cut(index + 1);
        let dones = order[ranks.clone()].iter().filter_map(|&node| explain.done(node));
        let covered = part.clip(reached, dones.max().unwrap_or(reached));
        reached = covered.end;
        (Sample { part, ranks, weight: 1.0 }, explain.work_in(covered))
    }))
}

/// Draws pieces at even steps of time, not of nodes: a few long commands may outweigh a million
/// short ones. A piece that is longer than a step is always taken, and stands for itself alone.
fn draw(mut pieces: Vec<(Sample, Ns)>) -> Vec<Sample> {
    pieces.retain(|it| it.1 > 0);
    let (mut drawn, mut step) = (Vec::new(), 0.0);
    while drawn.len() < SAMPLES {
        let time = pieces.iter().map(|it| it.1 as f64).sum::<f64>();
        step = time / (SAMPLES - drawn.len()) as f64;
        let Some(long) = pieces.iter().position(|it| it.1 as f64 >= step) else { break };
        drawn.push(pieces.remove(long).0);
    }
    let mut until_next = step / 2.0;
    for (piece, time) in pieces {
        until_next -= time as f64;
        if until_next < 0.0 {
            until_next += step;
            drawn.push(Sample { weight: step / time as f64, ..piece });
        }
    }
    drawn
}
