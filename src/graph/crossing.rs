//! Cross-queue edges: the wait-list entries that name a command of another queue.

use super::Graph;
use crate::model::{Command, Event, Model, QueueId};
use rustc_hash::FxHashMap;

/// The cross-queue edges from one queue to another.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct QueueLink {
    /// The queue that is waited for.
    pub from: QueueId,
    /// The queue that waits.
    pub to: QueueId,
    /// How many wait-list entries join them.
    pub edges: usize,
}

/// The commands of other queues that a command waits for, once for each edge.
pub fn cross_queue_producers<'a>(
    model: &'a Model,
    waiter: &'a Command,
) -> impl Iterator<Item = &'a Command> {
    let listed = model.events(waiter.wait_list).iter().filter_map(|event| match *event {
        Event::Command(producer) => Some(&model.commands[producer]),
        Event::User(_) | Event::Unknown(_) => None,
    });
    listed.filter(|producer| producer.queue != waiter.queue)
}

/// Which queues some commands wait on, sorted by `from` and then `to`.
pub fn queue_links<'a>(
    model: &Model,
    waiters: impl IntoIterator<Item = &'a Command>,
) -> Vec<QueueLink> {
    let mut counts = FxHashMap::<_, usize>::default();
    for waiter in waiters {
        for producer in cross_queue_producers(model, waiter) {
            *counts.entry((producer.queue, waiter.queue)).or_default() += 1;
        }
    }
    let mut links: Vec<_> =
        counts.into_iter().map(|((from, to), edges)| QueueLink { from, to, edges }).collect();
    links.sort_unstable_by_key(|link| (link.from, link.to));
    links
}

impl Graph {
    /// How many wait-list entries name a command of another queue.
    pub(crate) fn cross_queue_edges(&self) -> usize {
        self.queue_links.iter().map(|link| link.edges).sum()
    }
}
