//! The order within each queue: in-order execution, markers, barriers and `clFinish`.
//!
//! One command is earlier than another if its call returned before the other's began. The calls
//! of two threads can overlap, so "all earlier commands" is a frontier and not a single command.

use super::{Builder, EdgeKind, Node};
use crate::model::{Call, Command, CommandId, Kind, Model, Ns, WaitId, WaitTarget};
use index_vec::{IndexVec, index_vec};
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

/// Whether a command waits for all earlier commands of its queue.
fn waits_for_all(command: &Command) -> bool {
    !command.out_of_order
        || matches!(command.kind, Kind::Marker | Kind::Barrier)
            && command.wait_list.is_empty()
            && !command.is_past
}

/// Whether all later commands of its queue wait for a command.
pub(crate) fn holds_later(command: &Command) -> bool {
    !command.out_of_order || matches!(command.kind, Kind::Barrier | Kind::Wait)
}

fn end(call: &Call) -> Ns {
    call.end().unwrap_or(Ns::MAX)
}

/// Whether a call had returned when another, which began no earlier, began.
fn returned_before(first: &Call, second: &Call) -> bool {
    end(first) <= second.start || (first.thread, first.depth) == (second.thread, second.depth)
}

/// The few nodes that, once done, mean that a whole set of commands is done.
#[derive(Clone, Default)]
struct Frontier {
    /// Each node, with the number of commands that had joined the set when it did.
    nodes: VecDeque<(Node, u32)>,
    joined: u32,
    /// How many had joined when something last waited for the set.
    waited: u32,
}

impl Frontier {
    /// Makes `waiter` wait for the set, and returns the set's size.
    fn precede(&mut self, builder: &mut Builder, waiter: Node, kind: EdgeKind) -> u32 {
        // Linking many nodes again for each waiter would be quadratic.
        if self.nodes.get(1).is_some_and(|&(_, joined)| joined <= self.waited) {
            let hub = builder.hub();
            for (node, _) in self.nodes.drain(..) {
                builder.link(node, hub, EdgeKind::QueueOrder);
            }
            self.nodes.push_back((hub, self.joined));
        }
        for &(node, _) in &self.nodes {
            builder.link(node, waiter, kind);
        }
        self.waited = self.joined;
        self.joined
    }

    /// Adds a command that waits for the first `covered` of the set, and so stands for them.
    fn join(&mut self, command: CommandId, covered: u32) {
        while self.nodes.front().is_some_and(|&(_, joined)| joined <= covered) {
            self.nodes.pop_front();
        }
        self.joined += 1;
        self.nodes.push_back((Node::Command(command), self.joined));
    }
}

/// A command whose call may not have returned, and how much of each frontier it stands for.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct OpenEnqueue {
    returns: Ns,
    command: CommandId,
    covers_all: u32,
    covers_holding: u32,
}

#[derive(Clone, Default)]
struct Queue {
    all: Frontier,
    holding: Frontier,
    open_enqueues: BinaryHeap<Reverse<OpenEnqueue>>,
    /// The latest commands, if each one's call overlaps that of one before it.
    overlapping: Vec<CommandId>,
}

pub(super) fn link(builder: &mut Builder) {
    let model = builder.model;
    let mut queues: IndexVec<_, Queue> = index_vec![Queue::default(); model.queues.len()];
    let finishes = model.waits.iter_enumerated().filter_map(|(id, wait)| match wait.target {
        WaitTarget::Queue(queue) => Some((wait.call, queue, id)),
        _ => None,
    });
    let mut finishes = finishes.peekable();
    for (id, command) in model.commands.iter_enumerated() {
        while let Some((_, queue, wait)) = finishes.next_if(|&(call, ..)| call < command.call) {
            queues[queue].finish(builder, wait);
        }
        queues[command.queue].enqueue(builder, id);
    }
    finishes.for_each(|(_, queue, wait)| queues[queue].finish(builder, wait));
    queues.iter_mut().for_each(|queue| queue.observe_overlaps(builder));
}

impl Queue {
    /// Counts as earlier every command whose call returned before `call` began.
    fn advance(&mut self, model: &Model, call: &Call) {
        while let Some(Reverse(first)) = self.open_enqueues.peek()
            && returned_before(model.call_of(first.command), call)
        {
            self.all.join(first.command, first.covers_all);
            if holds_later(&model.commands[first.command]) {
                self.holding.join(first.command, first.covers_holding);
            }
            self.open_enqueues.pop();
        }
    }

    fn enqueue(&mut self, builder: &mut Builder, id: CommandId) {
        let model = builder.model;
        let (command, call, node) = (&model.commands[id], model.call_of(id), Node::Command(id));
        self.advance(model, call);
        if self.open_enqueues.is_empty() {
            self.observe_overlaps(builder);
        }
        self.overlapping.push(id);

        let kind = if command.out_of_order { EdgeKind::Barrier } else { EdgeKind::QueueOrder };
        let (covers_all, covers_holding) = match waits_for_all(command) {
            true => (self.all.precede(builder, node, kind), self.holding.joined),
            false => (0, self.holding.precede(builder, node, kind)),
        };
        let returns = end(call);
        self.open_enqueues.push(Reverse(OpenEnqueue {
            returns,
            command: id,
            covers_all,
            covers_holding,
        }));
    }

    fn finish(&mut self, builder: &mut Builder, wait: WaitId) {
        let model = builder.model;
        let call = &model.calls[model.waits[wait].call];
        self.advance(model, call);
        self.all.precede(builder, Node::WaitReturn(wait), EdgeKind::HostWait);
        if let Some(&last) = self.overlapping.last()
            && !returned_before(model.call_of(last), call)
            && end(model.call_of(last)) <= end(call)
        {
            builder.link(Node::Command(last), Node::WaitReturn(wait), EdgeKind::Observed);
        }
    }

    /// The driver put overlapping calls in some order; applies the queue's rules to that order.
    fn observe_overlaps(&mut self, builder: &mut Builder) {
        let model = builder.model;
        if self.overlapping.len() > 1 {
            sort_by_device_start(model, &mut self.overlapping);
            let (mut holder, mut earlier) = (None, Vec::new());
            for &id in &self.overlapping {
                let command = &model.commands[id];
                let awaited = if waits_for_all(command) { &earlier } else { holder.as_slice() };
                for &other in awaited {
                    if other > id || !returned_before(model.call_of(other), model.call_of(id)) {
                        builder.link(Node::Command(other), Node::Command(id), EdgeKind::Observed);
                    }
                }
                if waits_for_all(command) {
                    earlier.clear();
                }
                earlier.push(id);
                holder = holds_later(command).then_some(id).or(holder);
            }
        }
        self.overlapping.clear();
    }
}

/// Only start times show the driver's order. Where any is missing, or they contradict the calls,
/// the order of entry stays.
fn sort_by_device_start(model: &Model, commands: &mut [CommandId]) {
    let start = |id: CommandId| model.commands[id].outcome.map_or(0, |outcome| outcome.times[2]);
    if commands.iter().any(|&id| start(id) == 0) {
        return;
    }
    commands.sort_by_key(|&id| start(id));
    let mut latest = commands[0];
    let contradicts = commands.iter().any(|&id| {
        latest = latest.max(id);
        id < latest && returned_before(model.call_of(id), model.call_of(latest))
    });
    if contradicts {
        commands.sort_unstable();
    }
}
