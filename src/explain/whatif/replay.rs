//! Runs a plan: each node as early as its links and its device allow.

use super::Changes;
use super::plan::{Plan, Work};
use crate::graph::{EdgeKind, Node};
use crate::model::Ns;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Sharing {
    Shared,
    Unlimited,
}

#[derive(Clone, Copy, Default)]
struct Progress {
    ready: Ns,
    /// When the work that removed waits stood for is done, if commands must still follow it.
    held: Ns,
    links_left: u32,
    removed: bool,
}

impl Plan<'_> {
    /// How much shorter the plan's part of the run gets. What the model misses, it misses in
    /// the unchanged replay too, so only the ratio of the two is trusted.
    pub fn saving(&self, changes: &Changes) -> Ns {
        let unchanged = (self.unchanged_end - self.recorded.start).max(1) as f64;
        let correction = self.recorded.length().max(0) as f64 / unchanged;
        let correction = if self.steady { correction.min(1.0) } else { correction };
        let saved = self.unchanged_end - self.run(changes, Sharing::Shared);
        ((saved as f64 * correction).round() as Ns).max(Ns::MIN / 2)
    }

    /// When the replay ends.
    pub(super) fn run(&self, changes: &Changes, sharing: Sharing) -> Ns {
        let mut progress = self.prepare(changes);
        let mut factors = vec![1.0; self.explain.model.names.len()];
        changes.scales.iter().for_each(|&(name, factor)| factors[name.index()] *= factor);
        let mut engines = self.engines.clone();
        let mut run = |work: Work, ready: Ns| {
            let length = (work.length as f64 * factors[work.name.index()]) as Ns;
            let start = match work.demand.filter(|_| sharing == Sharing::Shared && length > 0) {
                Some(demand) => engines.take(
                    demand,
                    ready - work.start_delay,
                    length.saturating_add(work.start_delay),
                ),
                None => ready - work.start_delay,
            };
            start.saturating_add(work.start_delay).saturating_add(length)
        };

        // Commands compete for engines, so they go in the order in which they become ready.
        let free = progress.iter().enumerate().filter(|(_, task)| task.links_left == 0);
        let mut due: BinaryHeap<_> =
            free.map(|(index, task)| Reverse((task.ready, index))).collect();
        let mut end = self.recorded.start;
        while let Some(Reverse((ready, index))) = due.pop() {
            let (task, held) = (self.tasks[index], progress[index].held);
            let done = task.work.map_or(ready, |work| run(work, ready));
            end = end.max(if task.ends_span { done } else { end });
            for link in &self.links[self.first_link[index]..self.first_link[index + 1]] {
                let next = &mut progress[link.to as usize];
                match (next.removed, link.kind) {
                    (true, EdgeKind::HostWait) if !changes.keep_order => continue,
                    (true, EdgeKind::HostWait) => next.held = next.held.max(done),
                    (true, EdgeKind::Thread) => next.ready = next.ready.max(done),
                    _ => next.ready = next.ready.max(done.saturating_add(link.delay)),
                }
                next.held = next.held.max(held);
                next.links_left -= 1;
                if next.links_left == 0 {
                    let is_command = self.tasks[link.to as usize].work.is_some();
                    let ready = next.ready.max(if is_command { next.held } else { 0 });
                    due.push(Reverse((ready, link.to as usize)));
                }
            }
        }
        end
    }

    fn prepare(&self, changes: &Changes) -> Vec<Progress> {
        let start =
            |task: &super::plan::Task| Progress { ready: task.earliest, ..Progress::default() };
        let mut progress: Vec<_> = self.tasks.iter().map(start).collect();
        let returns =
            changes.without_waits.iter().map(|&wait| self.explain.graph.id(Node::WaitReturn(wait)));
        returns
            .filter_map(|node| self.task(node))
            .for_each(|task| progress[task as usize].removed = true);
        for link in &self.links {
            let task = &mut progress[link.to as usize];
            task.links_left +=
                u32::from(!task.removed || link.kind != EdgeKind::HostWait || changes.keep_order);
        }
        progress
    }
}
