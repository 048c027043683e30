//! Runs a plan: each node as early as its links and its device allow.

use super::edit::Edited;
use super::plan::{LeftOut, Plan, Work};
use super::{Changes, Order};
use crate::graph::EdgeKind;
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
}

impl Plan<'_> {
    /// How much shorter the plan's part of the run gets. What the model misses, it misses in
    /// the unchanged replay too, so only the ratio of the two is trusted.
    pub fn saving(&self, changes: &Changes, sharing: Sharing) -> Ns {
        let unchanged = (self.unchanged_end - self.recorded.start).max(1) as f64;
        let correction = self.recorded.length().max(0) as f64 / unchanged;
        let correction =
            if self.left_out == LeftOut::Nothing { correction } else { correction.min(1.0) };
        let saved = self.unchanged_end - self.run(changes, sharing);
        ((saved as f64 * correction).round() as Ns).max(Ns::MIN / 2)
    }

    /// When the replay ends.
    pub(super) fn run(&self, changes: &Changes, sharing: Sharing) -> Ns {
        self.run_each(changes, sharing, |_, _| {})
    }

    /// The same, and tells when each task is done.
    pub(super) fn run_each(
        &self,
        changes: &Changes,
        sharing: Sharing,
        mut tell: impl FnMut(usize, Ns),
    ) -> Ns {
        let Edited { tasks, mut links, removed, .. } = Edited::new(self, changes);
        let start = |ready| Progress { ready, ..Progress::default() };
        let mut progress = Vec::from_iter(tasks.iter().map(|task| start(task.earliest)));
        let mut first_link = vec![0; tasks.len() + 1];
        for link in &links {
            progress[link.to as usize].links_left += 1;
            first_link[link.from as usize + 1] += 1;
        }
        (1..first_link.len()).for_each(|task| first_link[task] += first_link[task - 1]);
        links.sort_by_key(|link| link.from);

        let mut engines = self.engines.clone();
        let mut run = |Work { length, demand, start_delay, .. }: Work, ready: Ns| {
            let start = match demand.filter(|_| sharing == Sharing::Shared && length > 0) {
                Some(demand) => {
                    engines.take(demand, ready - start_delay, length.saturating_add(start_delay))
                }
                None => ready - start_delay,
            };
            start.saturating_add(start_delay).saturating_add(length)
        };

        // Commands compete for engines, so they go in the order in which they become ready.
        let free = progress.iter().enumerate().filter(|(_, task)| task.links_left == 0);
        let mut due: BinaryHeap<_> =
            free.map(|(index, task)| Reverse((task.ready, index))).collect();
        let mut end = self.recorded.start;
        while let Some(Reverse((ready, index))) = due.pop() {
            let (task, held) = (tasks[index], progress[index].held);
            let done = task.work.map_or(ready, |work| run(work, ready));
            tell(index, done);
            end = end.max(if task.ends_span { done } else { end });
            for link in &links[first_link[index]..first_link[index + 1]] {
                let (to, kept) = (link.to as usize, changes.order == Order::Kept);
                let next = &mut progress[to];
                if kept && removed[to] && link.kind == EdgeKind::HostWait {
                    next.held = next.held.max(done);
                } else {
                    next.ready = next.ready.max(done.saturating_add(link.delay));
                }
                next.held = next.held.max(held);
                next.links_left -= 1;
                if next.links_left == 0 {
                    let is_command = tasks[to].work.is_some();
                    due.push(Reverse((next.ready.max(if is_command { next.held } else { 0 }), to)));
                }
            }
        }
        end
    }
}
