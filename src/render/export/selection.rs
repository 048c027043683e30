//! Which rows each batch of a trace gives, so that every row comes once and as a whole read has it.
//!
//! A row comes from the batch in which it began. If it may still change, as an open call or a
//! buffer's label may, it waits for a batch in which it cannot, or for the last that has it.

use super::stacks::StackOrder;
use super::window::{is_in_window, reaches_into};
use crate::Analysis;
use crate::clock::{Clocks, Notes};
use crate::diagnostic::Diagnostics;
use crate::graph::{Node, NodeId, State};
use crate::model::*;
use crate::render::json::Stream;
use crate::render::timeline::{Item, Items};
use index_vec::IndexVec;
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

/// Goes through the batches of one trace.
#[derive(Default)]
pub struct Selector {
    has_begun: bool,
    calls: Waiting,
    commands: Waiting,
    callbacks: Waiting,
    ranges: Waiting,
    hubs: usize,
    stacks: StackOrder,
    clocks: Notes,
    /// Those of the earlier batches' graphs.
    diagnostics: Diagnostics,
}

/// The rows of one batch.
pub struct Selection {
    is_last: bool,
    /// Of the calls that have no row.
    span: Stretch,
    calls: IndexVec<CallId, bool>,
    /// By the node that they lead to.
    edges: Vec<bool>,
    hubs: BTreeMap<usize, usize>,
    /// Those of this batch and the earlier ones.
    pub stacks: StackOrder,
    pub commands: Vec<CommandId>,
    pub callbacks: Vec<CallbackId>,
    pub ranges: Vec<RangeId>,
    pub memories: Vec<MemoryId>,
    pub user_events: Vec<UserEventId>,
    /// How far each device's times can be trusted, so far.
    pub clocks: Clocks,
    /// What is missing or doubtful so far.
    pub diagnostics: Diagnostics,
}

/// The numbers of the rows that wait for a later batch.
#[derive(Default)]
struct Waiting(FxHashSet<u64>);

impl Waiting {
    /// Whether a row is written now.
    fn is_due(&mut self, number: u64, is_new: bool, can_wait: impl FnOnce() -> bool) -> bool {
        if !(is_new || self.0.remove(&number)) {
            return false;
        }
        let waits = can_wait();
        self.0.extend(waits.then_some(number));
        !waits
    }
}

impl Selector {
    pub fn select(&mut self, batch: &Analysis, next: Option<&Model>) -> Selection {
        let (Analysis { model, graph, .. }, items) = (batch, Items::new(batch));
        let (span, is_first) = (model.part.span(), !std::mem::replace(&mut self.has_begun, true));
        // The first batch also answers for what reaches into the window from before.
        let is_new = |start: Ns, item: Item| match start < span.0 {
            true => is_first && is_in_window(items, item),
            false => reaches_into(span, start, None),
        };
        let is_new_call = |id: CallId| is_new(model.calls[id].start, Item::Call(id));
        let is_new_callback =
            |id: CallbackId| is_new(model.callbacks[id].start, Item::Callback(id));

        let calls = model.calls.iter_enumerated().map(|(id, call)| {
            let can_wait = || next.is_some() && call.end().is_none() && model.fold(id).is_none();
            self.calls.is_due(model.call_number(id), is_new_call(id), can_wait)
        });
        let calls = calls.collect();
        let commands = model.commands.indices().filter(|&id| {
            let number = model.number(id);
            let is_carried = |it: &Model| {
                it.numbered(&it.commands, number).is_some_and(|id| !it.commands[id].is_past)
            };
            let can_wait = || {
                matches!(graph.state(id), State::Unfinished | State::Unknown)
                    && next.is_some_and(is_carried)
            };
            let is_new = is_new(model.call_of(id).start, Item::Command(id));
            self.commands.is_due(number, is_new, can_wait)
        });
        let commands = commands.collect();
        let callbacks = model.callbacks.indices().filter(|&id| {
            let can_wait = || next.is_some() && model.callbacks[id].end.is_none();
            self.callbacks.is_due(model.number(id), is_new_callback(id), can_wait)
        });
        let callbacks = callbacks.collect();
        let ranges = model.ranges.iter_enumerated().filter(|&(id, range)| {
            let is_new = is_new(range.start, Item::Range(id.raw()));
            self.ranges.is_due(model.number(id), is_new, || next.is_some() && range.end.is_none())
        });
        let ranges = ranges.map(|it| it.0).collect();

        let (edges, hubs) = self.edges(batch, |node| match node {
            Node::Callback(id) => is_new_callback(id),
            _ => node.call(model).is_some_and(is_new_call),
        });
        // A batch lists stacks before their first calls, and a whole read only then.
        if model.part.is_last && model.part.first_dense == 0 && is_first {
            self.stacks.extend(model.sites.indices());
        } else {
            self.stacks.extend(model.calls.iter().map(|call| call.site));
        }
        self.clocks.add(batch);
        self.diagnostics = self.diagnostics.and(&graph.diagnostics());
        let clocks = self.clocks.finish(model);
        Selection {
            is_last: next.is_none(),
            span,
            calls,
            edges,
            hubs,
            stacks: self.stacks.clone(),
            commands,
            callbacks,
            ranges,
            memories: last_seen(model, next, |it| &it.memories),
            user_events: last_seen(model, next, |it| &it.user_events),
            diagnostics: batch.diagnostics_with(&clocks).and(&self.diagnostics),
            clocks,
        }
    }

    /// For each node, whether the edges to it are written; and the numbers of the hubs among those.
    /// A hub belongs to the nodes that wait for it.
    fn edges(
        &mut self,
        Analysis { graph, .. }: &Analysis,
        is_new: impl Fn(Node) -> bool,
    ) -> (Vec<bool>, BTreeMap<usize, usize>) {
        let (mut chosen, mut hubs) = (vec![false; graph.node_count()], BTreeMap::new());
        for &id in graph.topological().iter().rev() {
            chosen[id.index()] = match graph.node(id) {
                Node::Hub(hub) => {
                    let is_needed = graph.outgoing(id).any(|edge| chosen[edge.to.index()]);
                    hubs.extend(is_needed.then_some((hub, 0)));
                    is_needed
                }
                node => is_new(node),
            };
        }
        hubs.values_mut().zip(self.hubs..).for_each(|(number, next)| *number = next);
        self.hubs += hubs.len();
        (chosen, hubs)
    }
}

/// The rows of a table that the next batch no longer has.
fn last_seen<I: Row, T>(
    model: &Model,
    next: Option<&Model>,
    table: impl Fn(&Model) -> &IndexVec<I, T>,
) -> Vec<I> {
    let stays = |id| next.is_some_and(|it| it.numbered(table(it), model.number(id)).is_some());
    table(model).indices().filter(|&id| !stays(id)).collect()
}

impl Selection {
    /// A table that only grows, so that the last batch has all of it.
    pub fn at_end<'a, T>(&self, rows: impl Iterator<Item = T> + 'a) -> Stream<'a, T> {
        Stream::new(rows.take(if self.is_last { usize::MAX } else { 0 }))
    }

    pub fn has_call(&self, call: &RecordedCall) -> bool {
        match call.is_folded {
            true => reaches_into(self.span, call.call.start, Some(call.call.start)),
            false => self.calls[call.row],
        }
    }

    pub fn has_edges_to(&self, node: NodeId) -> bool {
        self.edges[node.index()]
    }

    /// Hubs count on from batch to batch.
    pub fn renumbered(&self, node: Node) -> Node {
        match node {
            Node::Hub(hub) => Node::Hub(self.hubs[&hub]),
            node => node,
        }
    }
}
