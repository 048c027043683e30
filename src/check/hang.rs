//! `hang`: a blocking call that has not returned, the chain that it waits for, and the root.

use super::facts::{Facts, Tally};
use super::flush::Flushes;
use super::{Finding, FindingKind, Severity};
use crate::graph::{EdgeKind, Node, NodeId, State};
use crate::model::{CallId, CommandId, Ending, Kind, Model};
use opencl3::event::{CL_QUEUED, CL_RUNNING};
use rustc_hash::FxHashSet;

/// Why a node is not done. Of several reasons, the last is the best explanation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Reason {
    InFlight,
    KernelInFlight,
    UnknownEvent,
    Unflushed,
    Running,
    Unsignalled,
    UnsetEvent,
}

#[derive(Clone, Copy)]
struct Held {
    reason: Reason,
    root: NodeId,
    /// The next node towards the root.
    via: NodeId,
}

pub fn find(facts: &Facts, wanted: impl Fn(CallId) -> bool) -> Vec<Finding> {
    let (model, graph) = (facts.model, facts.graph);
    let blocked = |call| wanted(call) && is_blocked(model, call);
    let waits: Vec<_> = model.waits.iter_enumerated().filter(|it| blocked(it.1.call)).collect();
    if waits.is_empty() {
        return Vec::new();
    }
    let held = holds(facts);
    let mut tally = Tally::new();
    for (id, wait) in waits {
        let hold = strongest(facts, &held, graph.id(Node::WaitReturn(id)));
        let root = hold.and_then(|hold| graph.node(hold.root).call(model));
        let key = (facts.site(wait.call), hold.map(|it| it.reason), root.map(|it| facts.site(it)));
        tally.add(key, 1, || describe(facts, &held, wait.call, hold));
    }
    tally.findings
}

/// A thread may idle in a wait while its program exits, and a return may be among lost records.
fn is_blocked(model: &Model, call: CallId) -> bool {
    let process = model.process_of(call);
    model.calls[call].end().is_none() && process.ending != Ending::Exited && !process.incomplete
}

/// For each node that is not known to be done, the best explanation.
fn holds(facts: &Facts) -> Vec<Option<Held>> {
    let (model, graph) = (facts.model, facts.graph);
    let flushes = Flushes::new(model);
    let unsignalled = unsignalled(facts);
    let mut held = vec![None; graph.node_count()];
    for &node in graph.topological() {
        let own = match graph.node(node) {
            Node::UserEvent(id) if model.user_events[id].set.is_none() => Some(Reason::UnsetEvent),
            Node::UnknownEvent(_) => Some(Reason::UnknownEvent),
            Node::Hub(_) => None,
            Node::Command(id) if matches!(graph.state(id), State::Unfinished | State::Unknown) => {
                Some(match model.commands[id].outcome.map_or(CL_QUEUED, |outcome| outcome.status) {
                    _ if unsignalled.contains(&id) => Reason::Unsignalled,
                    CL_RUNNING => Reason::Running,
                    CL_QUEUED if flushes.of(model, id).is_none() => Reason::Unflushed,
                    _ if model.commands[id].kind == Kind::Kernel => Reason::KernelInFlight,
                    _ => Reason::InFlight,
                })
            }
            _ => continue,
        };
        let own = own.map(|reason| Held { reason, root: node, via: node });
        let inherited = strongest(facts, &held, node);
        held[node.index()] = own.into_iter().chain(inherited).max_by_key(|hold| hold.reason);
    }
    held
}

/// The semaphore waits that no command signals.
fn unsignalled(facts: &Facts) -> FxHashSet<CommandId> {
    let signalled = |id| facts.awaited(id).any(|edge| edge.kind == EdgeKind::Semaphore);
    let waits = facts.model.semaphore_uses.iter().filter(|used| !used.signal);
    waits.map(|used| used.command).filter(|&id| !signalled(facts.graph.command(id))).collect()
}

/// The best explanation among all that a node waits for.
fn strongest(facts: &Facts, held: &[Option<Held>], node: NodeId) -> Option<Held> {
    let holds = facts.awaited(node).map(|edge| edge.from);
    holds.filter_map(|via| Some(Held { via, ..held[via.index()]? })).max_by_key(|hold| hold.reason)
}

fn describe(facts: &Facts, held: &[Option<Held>], call: CallId, hold: Option<Held>) -> Finding {
    let (model, graph) = (facts.model, facts.graph);
    let towards_root =
        |&node: &NodeId| held[node.index()].map(|it| it.via).filter(|&it| it != node);
    let path = std::iter::successors(hold.map(|hold| hold.via), towards_root);
    let mut chain: Vec<_> = path.filter_map(|node| graph.node(node).command()).collect();
    chain.reverse();

    let function = facts.function(call);
    let mut finding = match hold {
        Some(hold) => describe_root(facts, function, hold),
        None => {
            let message = format!("{function} has not returned, although all it waits for is done");
            let help = "if it had been blocked for long, look for a callback that never returns";
            Finding::new(FindingKind::Hang, message, help)
        }
    };
    let reason = hold.map(|hold| hold.reason);
    if !matches!(reason, Some(Reason::UnsetEvent | Reason::Unsignalled | Reason::Unflushed)) {
        finding.severity = Severity::Note;
    }
    if let Some(&first) = chain.first().filter(|&&first| facts.call(first) != call)
        && hold.is_some_and(|hold| !facts.on_device(hold.root))
    {
        finding = finding.at(facts.call(first), format!("{} waits for it", facts.describe(first)));
    }
    if !chain.is_empty() {
        let chain = facts.chain(&chain, ", which waits for ");
        finding.notes.push(format!("{function} waits for {chain}"));
    }
    if model.calls[call].depth > 0 {
        finding.notes.push("it blocks inside a callback, which OpenCL leaves undefined".into());
    }
    finding.thread = Some(model.calls[call].thread);
    finding.at(call, "blocked here").about(chain)
}

fn describe_root(facts: &Facts, function: &str, hold: Held) -> Finding {
    let model = facts.model;
    let root = facts.graph.node(hold.root);
    let name = root.command().map(|command| facts.describe(command)).unwrap_or_default();
    let queue = root.command().map(|it| model.commands[it].queue.to_string()).unwrap_or_default();
    let slow = "if it should be done by now, look for an endless loop in the kernel";
    let (cause, help, label): (String, String, _) = match hold.reason {
        Reason::UnsetEvent => (
            "a user event that was never set".into(),
            "call clSetUserEventStatus on it before blocking, or from another thread".into(),
            "the user event was created here",
        ),
        Reason::Unsignalled => (
            format!("{name}, whose semaphore no command signals"),
            "enqueue the signal, and flush its queue, before blocking".into(),
            "waits for the semaphore",
        ),
        Reason::Unflushed => (
            format!("{name}, whose queue was never flushed"),
            format!("call clFlush on {queue} before blocking"),
            "enqueued here and not flushed",
        ),
        Reason::Running => {
            (format!("{name}, which is still running"), slow.into(), "enqueued here")
        }
        Reason::KernelInFlight => {
            (format!("{name}, which is possibly still running"), slow.into(), "enqueued here")
        }
        Reason::InFlight => (
            format!("{name}, which is possibly still in flight"),
            "nothing in the trace holds it back; the program may only have been stopped here"
                .into(),
            "enqueued here",
        ),
        Reason::UnknownEvent => (
            "work behind an event from outside the trace".into(),
            "look at the extension or graphics API that made the event".into(),
            "the event is first named here",
        ),
    };
    let finding =
        Finding::new(FindingKind::Hang, format!("{function} is blocked by {cause}"), help);
    match root {
        Node::UnknownEvent(event) => Some(model.unknown_events[event]),
        _ => root.call(model),
    }
    .into_iter()
    .fold(finding, |finding, call| finding.at(call, label))
}
