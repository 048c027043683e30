//! An advice's replay as two small timelines on one scale.

use super::appearance::Appearance;
use super::meta::Span;
use crate::explain::{self, Replayed};
use crate::graph::Node;
use crate::model::{Ns, QueueId, ThreadId};
use crate::render::timeline::{Item, ItemState, Items, Shape, assign_rows, queue_title};
use serde::Serialize;
use std::collections::BTreeMap;

/// Bars that together are narrower than the picture over this are drawn as one.
const RESOLUTION: Ns = 600;
const MOST_ROWS: usize = 4;

/// One part of the run as it is and as it would be. Time 0 is the end of the iteration before.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Preview<'a> {
    /// The index of the iteration that it is about, if it is about one and that is known.
    iteration: Option<usize>,
    /// How many iterations the lengths are the mean of; 0 if it is all the steady work.
    averaged: usize,
    /// The times to draw.
    span: Span,
    before: Schedule<'a>,
    after: Schedule<'a>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Schedule<'a> {
    /// Of the mean iteration, or of the steady work.
    length: Ns,
    /// When each iteration is done.
    ends: Vec<Ns>,
    rows: Vec<PreviewRow<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct PreviewRow<'a> {
    /// Empty for a further row of the same lane.
    title: String,
    bars: Vec<Bar<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Bar<'a> {
    appearance: Appearance<'a>,
    span: Span,
    /// Whether it belongs to the iteration that the preview is about.
    own: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Lane {
    Waits(ThreadId),
    Queue(QueueId),
}

impl<'a> Preview<'a> {
    pub fn new(items: Items<'a>, preview: &explain::Preview) -> Self {
        let explain::Preview { iteration, averaged, ref before, ref after } = *preview;
        let runs = || before.runs.iter().chain(&after.runs);
        let (length, own) = (before.length, runs().filter(|run| run.is_own));
        let (first, last) = own.fold((0, length), |(first, last), it| {
            (it.span.start.min(first), it.span.end.max(last))
        });
        // The iterations that follow show the pace.
        let end = last + if iteration.is_some() { length } else { 0 };
        let span =
            explain::Span { start: first.max(-length) - length / 20, end: end + length / 20 };
        let shown = runs().filter(|run| span.share(run.span.start, run.span.end) > 0);
        let lanes =
            BTreeMap::from_iter(shown.filter_map(|run| Some((lane_of(items, run)?, Vec::new()))));
        let [before, after] = [before, after].map(|it| schedule(items, it, span, lanes.clone()));
        // A batch counts from its own first iteration.
        let iteration = iteration.filter(|_| items.model.part.first_dense == 0);
        Self { iteration, averaged, span: span.into(), before, after }
    }
}

fn lane_of(Items { model, .. }: Items, run: &Replayed) -> Option<Lane> {
    Some(match run.node {
        Node::Command(id) => Lane::Queue(model.commands[id].queue),
        node => Lane::Waits(model.calls[node.call(model)?].thread),
    })
}

type Lanes = BTreeMap<Lane, Vec<((Item, bool), Shape)>>;

fn schedule<'a>(
    items: Items<'a>,
    replayed: &explain::Schedule,
    span: explain::Span,
    mut lanes: Lanes,
) -> Schedule<'a> {
    for run in replayed.runs.iter().filter(|run| span.share(run.span.start, run.span.end) > 0) {
        let shape = Shape { start: run.span.start, end: run.span.end, state: ItemState::Plain };
        if let Some((lane, item)) = lane_of(items, run).zip(items.of_node(run.node)) {
            lanes.entry(lane).or_default().push(((item, run.is_own), shape));
        }
    }
    let rows = lanes.into_iter().flat_map(|(lane, shapes)| {
        let mut title = match lane {
            Lane::Waits(thread) => format!("{} waits", items.model.threads[thread].name),
            Lane::Queue(queue) => queue_title(items.model, queue),
        };
        assign_rows(shapes, MOST_ROWS).into_iter().map(move |mut row| {
            row.dedup_by(|(_, later), (_, earlier)| {
                let is_fine = later.end - earlier.start < span.length() / RESOLUTION;
                earlier.end = if is_fine { later.end.max(earlier.end) } else { earlier.end };
                is_fine
            });
            let bars = row.into_iter().map(|((item, own), shape)| Bar {
                appearance: Appearance::of_item(items, item, shape.state),
                span: Span(shape.start, shape.end),
                own,
            });
            PreviewRow { title: std::mem::take(&mut title), bars: bars.collect() }
        })
    });
    let ends = replayed.ends.iter().copied().filter(|&end| span.contains(end));
    Schedule { length: replayed.length, ends: ends.collect(), rows: rows.collect() }
}
