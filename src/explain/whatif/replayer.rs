//! Prices many changes to the steady work of one span.

use super::Changes;
use super::plan::{LeftOut, Plan};
use super::replay::Sharing;
use super::sample::{self, Sample};
use crate::explain::{Explain, Span};
use crate::model::{CommandId, Ns};
use std::collections::BTreeMap;

/// Up to this many nodes are replayed; of more, samples.
const MOST_NODES: usize = 150_000;

/// Replays a span, or samples of a long one, as it would be without recording.
pub struct Replayer<'a> {
    /// Each with the number of its like that it stands for.
    plans: Vec<(Plan<'a>, f64)>,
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
        let plan = |Sample { part, ranks, weight }| {
            (Plan::new(explain, part, ranks, LeftOut::SetUpAndRecording), weight)
        };
        let samples = sample::at_most(explain, &sample::all(explain, span), nodes);
        Self { plans: samples.into_iter().map(plan).collect() }
    }

    /// The commands that a change can reach.
    pub fn commands(&self) -> impl Iterator<Item = CommandId> {
        self.plans.iter().flat_map(|(plan, _)| plan.commands()).map(|(_, id)| id)
    }

    /// How much shorter the span gets.
    pub fn saving(&self, changes: &Changes) -> Ns {
        self.sum(|plan| plan.saving(changes, Sharing::Shared) as f64)
    }

    /// The same on devices with room for every command that is ready.
    pub fn unshared_saving(&self, changes: &Changes) -> Ns {
        self.sum(|plan| plan.saving(changes, Sharing::Unlimited) as f64)
    }

    /// If commands ran on the host's own processor: their time summed over its cores, and how
    /// many cores the devices have.
    pub fn load_on_host(&self) -> Option<(Ns, u32)> {
        let mut cores = BTreeMap::new();
        let time = self.sum(|plan| {
            let mut time = 0.0;
            for (task, id) in plan.commands() {
                let (id, work) = (plan.explain.device_of(id), plan.tasks[task as usize].work);
                let device = &plan.explain.model.devices[id];
                if let Some(work) = work.filter(|_| device.cpu) {
                    time += work.length as f64 * f64::from(work.demand.map_or(0, |it| it.units));
                    cores.insert(id, device.compute_units.max(1));
                }
            }
            time
        });
        Some((time, cores.into_values().reduce(u32::saturating_add)?))
    }

    fn sum(&self, mut time: impl FnMut(&Plan) -> f64) -> Ns {
        let sum = self.plans.iter().map(|(plan, weight)| time(plan) * weight).sum::<f64>();
        (sum as Ns).max(Ns::MIN / 2)
    }
}
