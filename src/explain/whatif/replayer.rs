//! Prices many changes to the steady work of one span.

use super::Changes;
use super::plan::{LeftOut, Plan};
use super::replay::Sharing;
use crate::explain::{Explain, Span};
use crate::model::Ns;
use std::collections::BTreeSet;
use std::ops::Range;

/// Up to this many nodes are replayed; of more, a third as many from the middle.
const MOST_NODES: usize = 150_000;

/// Replays a span, or a sample of a long one, as it would be without recording.
pub struct Replayer<'a> {
    plan: Plan<'a>,
    /// The nodes of the span for each that is replayed.
    scale: f64,
}

/// The run of the topological order that holds all that was done in a span.
pub(super) fn ranks_of(explain: &Explain, span: Span) -> Range<usize> {
    let order = explain.graph.topological();
    if span == explain.span {
        return 0..order.len();
    }
    let inside = |&node: &_| explain.done(node).is_some_and(|done| span.contains(done));
    order.iter().position(inside).unwrap_or(0)
        ..order.iter().rposition(inside).map_or(0, |last| last + 1)
}

impl<'a> Replayer<'a> {
    pub fn new(explain: &'a Explain, span: Span) -> Self {
        Self::of_at_most(explain, span, MOST_NODES)
    }

    /// Takes no sample, however long the span is.
    pub(super) fn whole(explain: &'a Explain, span: Span) -> Self {
        Self::of_at_most(explain, span, usize::MAX)
    }

    fn of_at_most(explain: &'a Explain, span: Span, nodes: usize) -> Self {
        let Range { start: first, end: last } = ranks_of(explain, span);
        let count = last - first;
        let taken = if count > nodes { nodes / 3 } else { count };
        let start = first + (count - taken) / 2;
        Self {
            plan: Plan::new(explain, start..start + taken, LeftOut::SetUpAndRecording),
            scale: count as f64 / taken.max(1) as f64,
        }
    }

    /// How much shorter the span gets.
    pub fn saving(&self, changes: &Changes) -> Ns {
        (self.plan.saving(changes, Sharing::Shared) as f64 * self.scale) as Ns
    }

    /// The same on devices with room for every command that is ready.
    pub fn unshared_saving(&self, changes: &Changes) -> Ns {
        (self.plan.saving(changes, Sharing::Unlimited) as f64 * self.scale) as Ns
    }

    /// If commands ran on the host's own processor: their time summed over its cores, and how
    /// many cores the devices have.
    pub fn load_on_host(&self) -> Option<(Ns, u32)> {
        let explain = self.plan.explain;
        let (mut time, mut devices) = (0.0, BTreeSet::new());
        for (task, id) in self.plan.commands() {
            let (device, work) = (explain.device_of(id), self.plan.tasks[task as usize].work);
            if let Some(work) = work.filter(|_| explain.model.devices[device].cpu) {
                time += work.length as f64 * f64::from(work.demand.map_or(0, |it| it.units));
                devices.insert(device);
            }
        }
        let cores = devices.into_iter().map(|id| explain.model.devices[id].compute_units.max(1));
        Some(((time * self.scale) as Ns, cores.reduce(u32::saturating_add)?))
    }
}
