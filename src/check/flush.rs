//! `missing-flush`: the host blocked on work that depends on a queue nobody flushed.

use super::facts::{Facts, Tally};
use super::{Finding, FindingKind};
use crate::graph::Node;
use crate::model::{CallId, CommandId, Event, Function, Model, Ns, QueueId, WaitTarget};
use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashSet;

/// The calls that flush each queue, explicitly or by blocking on it, in order.
pub struct Flushes(IndexVec<QueueId, Vec<CallId>>);

impl Flushes {
    pub fn new(model: &Model) -> Self {
        let mut calls = index_vec![Vec::new(); model.queues.len()];
        model.flushes.iter().for_each(|flush| calls[flush.queue].push(flush.call));
        for wait in &model.waits {
            let events = match wait.target {
                WaitTarget::Events(list) => model.events(list),
                WaitTarget::Command(command) => &[Event::Command(command)],
                WaitTarget::Queue(queue) => {
                    calls[queue].push(wait.call);
                    continue;
                }
            };
            for event in events {
                if let &Event::Command(command) = event {
                    calls[model.commands[command].queue].push(wait.call);
                }
            }
        }
        calls.iter_mut().for_each(|calls| calls.sort());
        Self(calls)
    }

    /// The first call that flushed a command.
    pub fn of(&self, model: &Model, command: CommandId) -> Option<CallId> {
        let command = &model.commands[command];
        let calls = &self.0[command.queue];
        calls.get(calls.partition_point(|&call| call < command.call)).copied()
    }
}

pub fn find(facts: &Facts) -> Vec<Finding> {
    let (model, graph) = (facts.model, facts.graph);
    if graph.cross_queue_edges() == 0 && model.semaphore_uses.is_empty() {
        return Vec::new();
    }
    let flushes = Flushes::new(model);
    let mut tally = Tally::new();
    let mut counted = FxHashSet::default();
    for (waiter, command) in model.commands.iter_enumerated() {
        let Some(wait) = graph.covering_wait(waiter).map(|wait| model.waits[wait].call) else {
            continue;
        };
        for edge in facts.awaited(graph.command(waiter)) {
            if let Node::Command(producer) = graph.node(edge.from)
                && model.commands[producer].queue != command.queue
                && !flushed_for(model, flushes.of(model, producer), wait)
                && facts.learnt(producer) > model.calls[wait].start
                && !model.process_of(wait).incomplete
                && counted.insert(producer)
            {
                let sites = [facts.call(producer), command.call, wait].map(|it| facts.site(it));
                tally.add(sites, 1, || describe(facts, producer, waiter, wait));
            }
        }
    }
    tally.findings
}

/// Whether a flush came in time for a wait. Another thread's `clFlush` does even if the driver
/// was quicker, because a lazier driver would have waited for it.
fn flushed_for(model: &Model, flush: Option<CallId>, wait: CallId) -> bool {
    let wait = &model.calls[wait];
    flush.map(|flush| &model.calls[flush]).is_some_and(|flush| {
        flush.start < wait.end().unwrap_or(Ns::MAX)
            || flush.thread != wait.thread && flush.function == Function::clFlush
    })
}

fn describe(facts: &Facts, producer: CommandId, waiter: CommandId, wait: CallId) -> Finding {
    let queue = facts.model.commands[producer].queue;
    let message = format!(
        "{} blocks on work that needs {}, but nothing flushed {queue}",
        facts.function(wait),
        facts.describe(producer)
    );
    let help = format!(
        "call clFlush on {queue} before blocking; a driver that submits only when flushed hangs here"
    );
    let waits = format!("{} waits for it", facts.describe(waiter));
    let finding = Finding::new(FindingKind::MissingFlush, message, help)
        .at(facts.call(producer), format!("enqueued on {queue} and not flushed"))
        .about([producer, waiter]);
    match facts.call(waiter) == wait {
        true => finding.at(wait, waits + ", and the host blocks"),
        false => finding.at(facts.call(waiter), waits).at(wait, "the host blocks here"),
    }
}
