//! `missing-flush`: the host blocked on work that depends on a queue nobody flushed.

mod polls;

use super::facts::{Facts, Tally};
use super::{Finding, FindingKind};
use crate::graph::{EdgeKind, Node, NodeId};
use crate::model::{CallId, CommandId, Event, Function, Model, Ns, wait_name};
use rustc_hash::FxHashSet;

pub fn find(facts: &Facts) -> Vec<Finding> {
    let mut counted = FxHashSet::default();
    let mut findings = across_queues(facts, &mut counted);
    findings.extend(polls::find(facts, &mut counted));
    findings.extend(behind_callbacks(facts, counted));
    findings
}

/// Whether a finding still holds at the end. Another thread's flush may come in a later batch.
pub fn stands(model: &Model, finding: &Finding) -> bool {
    let wait = finding.places.last().map(|place| place.call);
    wait.is_none_or(|wait| !is_flushed_for(model, finding.commands[0], wait))
}

fn across_queues(facts: &Facts, counted: &mut FxHashSet<CommandId>) -> Vec<Finding> {
    let (model, graph) = (facts.model, facts.graph);
    if graph.cross_queue_edges() == 0 && model.semaphore_uses.is_empty() {
        return Vec::new();
    }
    let mut tally = Tally::new();
    for (waiter, command) in model.commands.iter_enumerated() {
        let Some(wait) = graph.covering_wait(waiter).map(|wait| model.waits[wait].call) else {
            continue;
        };
        for edge in graph.awaited(graph.command(waiter)) {
            if let Node::Command(producer) = graph.node(edge.from)
                && model.commands[producer].queue != command.queue
                && !is_flushed_for(model, producer, wait)
                && facts.known_done(producer) > model.calls[wait].start
                && !model.process_of(wait).incomplete
                && counted.insert(producer)
                && facts.is_due(wait, facts.end(wait))
            {
                let sites =
                    [facts.call(producer), command.call, wait].map(|it| facts.model.stack_of(it));
                tally.add(sites, 1, || describe(facts, producer, waiter, wait));
            }
        }
    }
    tally.findings
}

/// The host blocked on a user event that a callback sets, and the callback's command is unflushed.
/// That the callback ran early here proves nothing, since a lazier driver would not have run it.
fn behind_callbacks(facts: &Facts, mut counted: FxHashSet<CommandId>) -> Vec<Finding> {
    let (model, graph) = (facts.model, facts.graph);
    let mut tally = Tally::new();
    for (id, callback) in model.callbacks.iter_enumerated() {
        if let Some(Event::Command(producer)) = callback.event
            && let Some((wait, set)) = first_wait_released(facts, graph.id(Node::Callback(id)))
            && !is_flushed_for(model, producer, wait)
            && !is_polled_before(facts, producer, wait)
            && !model.process_of(wait).incomplete
            && counted.insert(producer)
            && !model.commands[producer].is_past
            && facts.is_due(wait, facts.end(wait))
        {
            let sites = [facts.call(producer), set, wait].map(|it| facts.model.stack_of(it));
            tally.add(sites, 1, || {
                unflushed(facts, producer, wait)
                    .at(set, "its callback sets a user event")
                    .at(wait, "the host blocks here")
            });
        }
    }
    tally.findings
}

/// The first wait that needs a user event which this run of a callback set, and the setting call.
fn first_wait_released(facts: &Facts, callback: NodeId) -> Option<(CallId, CallId)> {
    let (model, graph) = (facts.model, facts.graph);
    let next = |&node: &NodeId| {
        let own = graph.outgoing(node).filter(|edge| edge.kind == EdgeKind::Thread);
        own.map(|edge| edge.to).find(|&to| !matches!(graph.node(to), Node::Callback(_)))
    };
    let steps = std::iter::successors(Some(callback), next);
    let sets = steps.filter(|&node| matches!(graph.node(node), Node::UserEvent(_)));
    let waits = sets.flat_map(|set| graph.outgoing(set)).filter_map(|edge| {
        let wait = match (edge.kind, graph.node(edge.to)) {
            (EdgeKind::UserEvent, Node::Command(waiter)) => graph.covering_wait(waiter)?,
            (kind, Node::WaitReturn(wait)) if kind.ends_wait() => wait,
            _ => return None,
        };
        Some((model.waits[wait].call, graph.node(edge.from).call(model)?))
    });
    waits.min()
}

fn is_polled_before(facts: &Facts, command: CommandId, wait: CallId) -> bool {
    let (model, graph) = (facts.model, facts.graph);
    let mut after = graph.outgoing(graph.command(command)).map(|edge| graph.node(edge.to));
    after.any(|node| match node {
        Node::Poll(poll) => model.polls[poll].call < wait,
        Node::WaitReturn(id) => {
            model.waits[id].call < wait && model.poll_loop(model.waits[id].call).is_some()
        }
        _ => false,
    })
}

/// Whether a command was flushed in time for a wait. Another thread's `clFlush` counts even if the
/// driver was quicker, because a lazier driver would have waited for it. A thread that polls
/// may be only watching, so for that the other's waits count too.
fn is_flushed_for(model: &Model, command: CommandId, wait: CallId) -> bool {
    if super::pauses::may_have_flushed(model, command, wait) {
        return true;
    }
    let wait = &model.calls[wait];
    let is_poll = wait.function == Function::clGetEventInfo;
    let may_come_later = |function| match function {
        Function::clFlush => true,
        other => is_poll && other != Function::clReleaseCommandQueue,
    };
    model.flush_of(command).map(|flush| &model.calls[flush]).is_some_and(|flush| {
        flush.start < wait.end().unwrap_or(Ns::MAX)
            || flush.thread != wait.thread && may_come_later(flush.function)
    })
}

fn unflushed(facts: &Facts, producer: CommandId, wait: CallId) -> Finding {
    let queue = facts.model.commands[producer].queue;
    let message = format!(
        "{} blocks on work that needs {}, but nothing flushed {queue}",
        wait_name(facts.model.calls[wait].function),
        facts.describe(producer)
    );
    let help =
        cure(facts, producer, "blocking") + "; a driver that submits only when flushed hangs here";
    Finding::new(FindingKind::MissingFlush, message, help)
        .at(facts.call(producer), format!("enqueued on {queue} and not flushed"))
        .about([producer])
}

fn cure(facts: &Facts, producer: CommandId, waiting: &str) -> String {
    let queue = facts.model.commands[producer].queue;
    match facts.library_with_queue(producer) {
        Some(via) => format!(
            "{via} leaves a library's queue unflushed: flush it if the library offers a way, or \
             else tell its authors"
        ),
        None => format!("call clFlush on {queue} before {waiting}"),
    }
}

fn describe(facts: &Facts, producer: CommandId, waiter: CommandId, wait: CallId) -> Finding {
    let waits = format!("{} waits for it", facts.describe(waiter));
    let finding = unflushed(facts, producer, wait).about([waiter]);
    match facts.call(waiter) == wait {
        true => finding.at(wait, waits + ", and the host blocks"),
        false => finding.at(facts.call(waiter), waits).at(wait, "the host blocks here"),
    }
}
