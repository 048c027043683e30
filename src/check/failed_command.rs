//! `failed-command`: from the wait that reported an error back to what failed first.

use super::facts::{Facts, Tally};
use super::{Finding, FindingKind, Key, Severity};
use crate::graph::{EdgeKind, Node, NodeId, State};
use crate::model::decode::error_name;
use crate::model::{Call, CallId, CallbackKind, CommandId, Function, Kind, Ns, Timing, WaitId};
use crate::wire::Action;
use opencl_sys::{CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES};
use std::collections::BTreeMap;

/// A driver may call the error callback this long after the wait that reports the failure.
const CALLBACK_DELAY: Ns = 1_000_000_000;

const RETIME: &str = "record with --timing all to learn the status of every command";

/// What came of one root.
#[derive(Default)]
struct Effects {
    commands: usize,
    /// How many of those count in this batch.
    due: usize,
    /// The first wait that reported it, and the node that this wait named.
    reported: Option<(CallId, NodeId)>,
}

pub fn find(facts: &Facts) -> Vec<Finding> {
    let (model, graph) = (facts.model, facts.graph);
    let failures = model.commands.indices().filter(|&id| graph.state(id) == State::Failed);
    let failures: Vec<_> = failures.collect();
    let mut roots = BTreeMap::<NodeId, Effects>::new();
    for &id in &failures {
        let Some(failure) = graph.failure(graph.command(id)) else { continue };
        let effects = roots.entry(failure.root).or_default();
        effects.commands += 1;
        effects.due += usize::from(facts.is_due(facts.call(id), facts.known_done(id)));
    }

    let mut tally = Tally::new();
    let mut unexplained = Tally::new();
    let mut inherited = Tally::new();
    for (id, wait) in model.waits.iter_enumerated() {
        if model.calls[wait.call].result().is_none_or(|code| code == 0) {
            continue;
        }
        let named = graph.awaited(graph.id(Node::WaitReturn(id))).map(|edge| edge.from);
        let mut failed: Vec<_> = named.filter(|&node| graph.failure(node).is_some()).collect();
        if failed.is_empty() {
            // Some drivers report a failure at a wait that only follows it on its queue.
            let earlier = &failures[..failures.partition_point(|&it| facts.call(it) < wait.call)];
            let process = |call: CallId| model.threads[model.calls[call].thread].process;
            let latest =
                earlier.last().filter(|&&it| process(facts.call(it)) == process(wait.call));
            failed.extend(latest.map(|&command| graph.command(command)));
        }
        if failed.is_empty() && facts.is_due(wait.call, facts.end(wait.call)) {
            unexplained.add(facts.model.stack_of(wait.call), 1, || describe_unexplained(facts, id));
        }
        for (node, failure) in failed.into_iter().filter_map(|it| Some((it, graph.failure(it)?))) {
            roots.entry(failure.root).or_default().reported.get_or_insert((wait.call, node));
        }
    }
    for (&root, effects) in &roots {
        if let Some(call) = graph.node(root).call(model) {
            let count = effects.due + usize::from(effects.commands == 0 && model.owns(call));
            let is_past = graph.node(root).command().is_some_and(|id| model.commands[id].is_past);
            let tally = if is_past { &mut inherited } else { &mut tally };
            if count > 0 {
                tally.add(model.stack_of(call), count, || describe(facts, root, call, effects));
            }
        }
    }
    let inherited =
        inherited.findings.into_iter().map(|it| Finding { key: Key::EarlierFailure, ..it });
    let found = Vec::from_iter(inherited.chain(tally.findings).chain(unexplained.findings));
    if !found.is_empty() {
        return found;
    }
    let sign = unexplained_error(facts).or_else(|| unexplained_callback(facts));
    Vec::from_iter(sign.map(|it| Finding { key: Key::SignOfFailure, ..it }))
}

/// Whether a call's error points to an earlier command, and not to the call itself.
fn points_back(call: &Call, code: i32) -> bool {
    let may_be_its_own = match (call.function.action(), code) {
        (Action::Enqueue(kind), CL_OUT_OF_RESOURCES) => kind == Kind::Kernel,
        (Action::Enqueue(_), _) => (CL_OUT_OF_HOST_MEMORY..0).contains(&code),
        (Action::Wait, _) => false,
        _ => call.function != Function::clFlush,
    };
    call.function.may_report_failed_command(code) && !may_be_its_own
}

/// After a kernel's fault NVIDIA refuses later calls, and only events tell of the command.
fn unexplained_error(facts: &Facts) -> Option<Finding> {
    let model = facts.model;
    let mut failed = model.failures.iter().filter(|it| it.cause.is_none()).map(|it| it.call);
    let id = failed.find(|&id| {
        let call = &model.calls[id];
        model.process_of(id).timing != Timing::All
            && model.owns(id)
            && call.result().is_some_and(|code| points_back(call, code))
    })?;
    let (call, process) =
        (&model.calls[id], |it: CallId| model.threads[model.calls[it].thread].process);
    let earlier = model.commands.iter_enumerated().take_while(|it| it.1.call < id);
    let own = earlier.filter(|(_, it)| it.kind.is_work() && process(it.call) == process(id));
    let unread = Vec::from_iter(own.map(|it| it.0).filter(|&it| was_unseen(facts, it, call.start)));
    let last = *unread.last()?;
    let suspect = match unread.len() {
        1 => format!("{} was in flight", facts.describe(last)),
        count => format!("{} is the last of {count} that were in flight", facts.describe(last)),
    };
    let (function, error) = (facts.function(id), error_name(call.result()?));
    let message = format!("{function} gave {error}, so possibly an untimed command failed");
    let until = call.end()?.saturating_add(CALLBACK_DELAY);
    let finding = Finding::new(FindingKind::FailedCommand, message, RETIME).about([last]);
    let finding = finding.at(id, "reported here").at(facts.call(last), suspect);
    Some(finding.noting(facts.driver_said(id, call.start, until)))
}

/// Whether a command's status was never read, and at some time it was not known to be done.
fn was_unseen(facts: &Facts, command: CommandId, at: Ns) -> bool {
    facts.model.commands[command].outcome.is_none() && facts.known_done(command) > at
}

/// An untimed command may fail with no other sign than the context's error callback.
fn unexplained_callback(facts: &Facts) -> Option<Finding> {
    let model = facts.model;
    let follows_failed_call = |start: Ns| {
        let earlier = model.failures.partition_point(|it| model.calls[it.call].start <= start);
        let last = model.failures[..earlier].last().and_then(|it| model.calls[it.call].end());
        last.is_some_and(|end| start <= end.saturating_add(CALLBACK_DELAY))
    };
    let (callback, context) = model.callbacks.iter().find_map(|callback| {
        let context =
            callback.registered.filter(|_| callback.kind == CallbackKind::ContextError)?;
        let is_unread = model.process_of(context).timing != Timing::All;
        let is_due =
            model.part.is_in_batch(callback.start) && model.part.is_in_window(callback.start);
        (is_unread && is_due && !follows_failed_call(callback.start)).then_some((callback, context))
    })?;
    let message = "the driver called the context's error callback, so possibly a command failed";
    let mut finding = Finding::new(FindingKind::FailedCommand, message.into(), RETIME);
    finding.severity = Severity::Warning;
    let said = facts.driver_said(context, callback.start, callback.start);
    Some(finding.at(context, "the context was made here").noting(said))
}

fn describe(facts: &Facts, root: NodeId, call: CallId, effects: &Effects) -> Finding {
    let (model, graph) = (facts.model, facts.graph);
    let last = effects.reported.map(|(_, node)| node).or_else(|| {
        let waiters =
            graph.outgoing(root).map(|edge| edge.to).filter(|_| !graph.is_on_device(root));
        waiters.filter(|&node| graph.failure(node).is_some_and(|it| it.root == root)).min()
    });
    let path = graph.failure_path(last.unwrap_or(root));
    let mut chain: Vec<_> = path.filter_map(|node| graph.node(node).command()).collect();
    chain.reverse();

    let mut finding = match graph.node(root) {
        Node::UserEvent(event) => {
            let event = &model.user_events[event];
            let status = event.set.map_or(0, |(_, status)| status);
            let message = format!(
                "a user event was set to status {status}, which fails all that waits for it"
            );
            let help = "set it to CL_COMPLETE unless that work is meant to be cancelled";
            Finding::new(FindingKind::FailedCommand, message, help)
                .at(call, "set to an error here")
                .at(event.created, "created here")
        }
        _ => {
            let first_known = chain[0];
            let asked = effects.reported.map_or(Ns::MAX, |(wait, _)| model.calls[wait].start);
            chain.splice(..1, suspects(facts, first_known, asked));
            describe_root(facts, chain[0], first_known)
        }
    };
    if let Some(&waiter) = chain.first().filter(|_| !graph.is_on_device(root)) {
        finding =
            finding.at(facts.call(waiter), format!("{} waits for it", facts.describe(waiter)));
    }
    let mut until = Ns::MAX;
    match effects.reported {
        Some((wait, _)) => {
            until = model.calls[wait].end().unwrap_or(until).saturating_add(CALLBACK_DELAY);
            finding = finding.at(wait, format!("{} reported it here", facts.function(wait)));
        }
        None if model.part.is_last => {
            finding.notes.push("no wait reported this to the program".into())
        }
        None => {}
    }
    finding
        .noting((chain.len() > 1).then(|| facts.chain(&chain, ", which waited for ")))
        .noting(facts.driver_said(call, model.calls[call].start, until))
        .about(chain)
}

/// The untimed commands from which a failure may have passed to `failed`, cause first and ending
/// with it. A kernel is the likeliest to fail, so the chain begins at its first, if it has one.
fn suspects(facts: &Facts, failed: CommandId, asked: Ns) -> Vec<CommandId> {
    let (model, graph) = (facts.model, facts.graph);
    let unseen = |id| was_unseen(facts, id, asked);
    let listed = |&id: &CommandId| {
        let list = graph.incoming(graph.command(id)).filter(|it| it.kind == EdgeKind::WaitList);
        list.filter_map(|edge| graph.node(edge.from).command()).filter(|&it| unseen(it)).max()
    };
    let mut chain: Vec<_> = std::iter::successors(Some(failed), listed).collect();
    chain.reverse();
    let kernel = chain.iter().position(|&id| model.commands[id].kind == Kind::Kernel);
    chain.split_off(kernel.unwrap_or(0))
}

fn describe_root(facts: &Facts, root: CommandId, first_known: CommandId) -> Finding {
    let (command, name) = (&facts.model.commands[root], facts.describe(root));
    let (model, graph) = (facts.model, facts.graph);
    let order = graph.incoming(graph.command(root)).filter(|it| it.kind == EdgeKind::QueueOrder);
    let follows_unseen = model.process_of(command.call).timing != Timing::All
        && (order.filter_map(|edge| graph.node(edge.from).command()))
            .any(|id| was_unseen(facts, id, model.calls[command.call].start));
    let (message, help) = match command.outcome.filter(|outcome| outcome.status < 0) {
        // On some drivers a fault fails all that follows on the queue.
        Some(outcome) if follows_unseen => (
            format!(
                "{name} failed with {}, possibly because an untimed command before it did",
                error_name(outcome.status)
            ),
            RETIME,
        ),
        Some(outcome) => (
            format!("{name} failed with {}", error_name(outcome.status)),
            "look at this command's arguments and memory accesses; the other failures follow from it",
        ),
        None if root == first_known => (format!("{name} failed, and is the possible root"), RETIME),
        None => {
            let failed = facts.describe(first_known);
            (format!("{failed} failed; its possible root is {name}"), RETIME)
        }
    };
    Finding::new(FindingKind::FailedCommand, message, help).at(command.call, "enqueued here")
}

/// A wait reported a failure, but the trace does not say of which command.
fn describe_unexplained(facts: &Facts, wait: WaitId) -> Finding {
    let (model, graph) = (facts.model, facts.graph);
    let call = model.waits[wait].call;
    let named = graph.awaited(graph.id(Node::WaitReturn(wait)));
    let suspect = (named.filter_map(|edge| graph.node(edge.from).command()))
        .filter(|&command| graph.state(command) != State::Complete)
        .min();
    let mut message = format!("{} reported a failed command", facts.function(call));
    if let Some(suspect) = suspect {
        message = format!("{message}; its possible root is {}", facts.describe(suspect));
    }
    let mut finding = Finding::new(FindingKind::FailedCommand, message, RETIME).about(suspect);
    let first = suspect.map_or(call, |suspect| facts.call(suspect));
    if first != call {
        finding = finding.at(first, "enqueued here");
    }
    let until = model.calls[call].end().unwrap_or(Ns::MAX).saturating_add(CALLBACK_DELAY);
    finding.at(call, "reported here").noting(facts.driver_said(
        call,
        model.calls[first].start,
        until,
    ))
}
