//! `hang`: a blocking call or a loop of polls that has not ended, what it waits for, and the root.

use super::facts::{Facts, Tally};
use super::{Finding, FindingKind, Severity, unseen};
use crate::graph::{EdgeKind, Node, NodeId, State};
use crate::model::{
    Call, CallId, CommandId, Ending, Kind, Model, Ns, Object, PollLoop, Timing, wait_name,
};
use crate::wire::Role;
use opencl3::event::{CL_QUEUED, CL_RUNNING};
use rustc_hash::FxHashSet;

/// A crash that ends a shorter block is an accident, and not a watchdog's verdict.
const LONG_BLOCK: Ns = 750_000_000;

/// Whether the program can still do what it has not done.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Program {
    Running,
    Ended,
}

/// Why a node is not done. Of several reasons, the last is the best explanation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Reason {
    Failed,
    InFlight,
    KernelInFlight,
    UnknownEvent,
    OutsideSignal,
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

pub fn find(facts: &Facts, program: Program, wanted: impl Fn(CallId) -> bool) -> Vec<Finding> {
    let (model, graph) = (facts.model, facts.graph);
    let blocked = |call| wanted(call) && is_blocked(model, call);
    let waits: Vec<_> = model.waits.iter_enumerated().filter(|it| blocked(it.1.call)).collect();
    if waits.is_empty() {
        return Vec::new();
    }
    let held = holds(facts);
    let mut tally = Tally::new();
    for (id, wait) in waits {
        let hold = match model.poll_loop(wait.call).map(|it| weakest(facts, &held, it)) {
            Some(None) => continue,
            Some(hold) => hold,
            None => strongest(facts, &held, graph.id(Node::WaitReturn(id))),
        };
        let root = hold.and_then(|hold| graph.node(hold.root).call(model));
        let crashed = is_cut_short(model, wait.call);
        let sites = (facts.model.stack_of(wait.call), root.map(|it| facts.model.stack_of(it)));
        tally.add((sites, hold.map(|it| it.reason), crashed), 1, || {
            let finding = describe(facts, program, &held, wait.call, hold);
            if crashed { downgrade_for_crash(facts, wait.call, finding) } else { finding }
        });
    }
    tally.findings
}

/// The commands held by a user event or semaphore that the program never got to release.
pub fn never_unblocked(facts: &Facts) -> FxHashSet<CommandId> {
    let model = facts.model;
    if model.semaphore_uses.is_empty() && model.user_events.iter().all(|it| it.set.is_some()) {
        return FxHashSet::default();
    }
    let held = holds(facts);
    let reason = |id| held[facts.graph.command(id).index()].map(|hold| hold.reason);
    let is_held = |&id: &_| matches!(reason(id), Some(Reason::Unsignalled | Reason::UnsetEvent));
    model.commands.indices().filter(is_held).collect()
}

/// Whether a loop's process enqueued a command during it, and shortly before its last poll.
fn others_got_on(model: &Model, polling: CallId) -> bool {
    let process = |call: &Call| model.threads[call.thread].process;
    let polling = &model.calls[polling];
    let since = polling.start.max(polling.end().unwrap_or(0) - LONG_BLOCK);
    let enqueues = model.commands.iter().rev().map(|command| &model.calls[command.call]);
    enqueues.take_while(|call| call.start > since).any(|call| process(call) == process(polling))
}

/// Whether the process crashed soon after the call began.
fn is_cut_short(model: &Model, call: CallId) -> bool {
    let process = model.process_of(call);
    process.ending.signal().and_then(crate::trace::crash_name).is_some()
        && process.last_seen.saturating_sub(model.calls[call].start) < LONG_BLOCK
}

fn downgrade_for_crash(facts: &Facts, call: CallId, mut finding: Finding) -> Finding {
    let function = wait_name(facts.model.calls[call].function);
    let message = format!("{function} had only just blocked when the program crashed");
    finding.notes.insert(0, std::mem::replace(&mut finding.message, message));
    finding.help = "look for the cause of the crash; so short a block shows no hang".into();
    finding.severity = Severity::Note;
    finding
}

/// A thread may idle in a wait while its program exits, and a return may be among lost records.
pub(crate) fn is_blocked(model: &Model, call: CallId) -> bool {
    let process = model.process_of(call);
    model.never_returned(call)
        && process.ending != Ending::Exited
        && !process.incomplete
        && !process.ends_paused()
}

/// For each node that is not known to be done, the best explanation.
fn holds(facts: &Facts) -> Vec<Option<Held>> {
    let (model, graph) = (facts.model, facts.graph);
    let unsignalled = unsignalled(facts);
    let mut held = vec![None; graph.node_count()];
    for &node in graph.topological() {
        let failed = graph.failure(node).map(|failure| Held {
            reason: Reason::Failed,
            root: failure.root,
            via: failure.via.unwrap_or(node),
        });
        let own = match graph.node(node) {
            Node::Hub(_) => None,
            // Nothing but an earlier failure explains a failure.
            _ if failed.is_some() => {
                held[node.index()] = failed;
                continue;
            }
            Node::UserEvent(id) if model.user_events[id].may_be_set => continue,
            Node::UserEvent(id) if model.user_events[id].set.is_none() => Some(Reason::UnsetEvent),
            Node::UnknownEvent(_) => Some(Reason::UnknownEvent),
            Node::Command(id) if matches!(graph.state(id), State::Unfinished | State::Unknown) => {
                let is_seen = !model.is_paused_until(facts.call(id), Ns::MAX);
                Some(match model.commands[id].outcome.map_or(CL_QUEUED, |outcome| outcome.status) {
                    _ if is_seen && unsignalled.contains(&id) => Reason::Unsignalled,
                    CL_QUEUED if is_seen && model.flush_of(id).is_none() => Reason::Unflushed,
                    _ if awaits_outside_signal(model, id) => Reason::OutsideSignal,
                    CL_RUNNING => Reason::Running,
                    _ if model.commands[id].kind == Kind::Kernel => Reason::KernelInFlight,
                    _ => Reason::InFlight,
                })
            }
            _ => continue,
        };
        let own = own.map(|reason| Held { reason, root: node, via: node });
        let reasons = own.into_iter().chain(strongest(facts, &held, node)).chain(failed);
        held[node.index()] = reasons.max_by_key(|hold| hold.reason);
    }
    held
}

/// The semaphore waits that no command signals.
pub fn unsignalled(facts: &Facts) -> FxHashSet<CommandId> {
    let signalled = |id| facts.graph.awaited(id).any(|edge| edge.kind == EdgeKind::Semaphore);
    let waits = facts.model.semaphore_uses.iter().filter(|used| !used.signal);
    waits.map(|used| used.command).filter(|&id| !signalled(facts.graph.command(id))).collect()
}

/// Acquiring shared memory may wait for another API too, but only for work that is under way.
fn awaits_outside_signal(model: &Model, id: CommandId) -> bool {
    model.unseen.waits.binary_search(&id).is_ok()
        && model.call_of(id).function.position(Role::List(Object::Memory)).is_none()
}

/// The best explanation among all that a node waits for.
fn strongest(facts: &Facts, held: &[Option<Held>], node: NodeId) -> Option<Held> {
    let holds = facts.graph.awaited(node).map(|edge| edge.from);
    holds.filter_map(|via| Some(Held { via, ..held[via.index()]? })).max_by_key(|hold| hold.reason)
}

/// What holds a loop of polls. It may end once any of its events is done, so the one that is held
/// least decides. `None` if the next poll would have found that one done.
fn weakest(facts: &Facts, held: &[Option<Held>], polling: &PollLoop) -> Option<Held> {
    let holds = polling.pending.iter().map(|&(event, status)| {
        let via = facts.graph.id(event.into());
        let hold = Held { via, ..held[via.index()]? };
        let is_running = status == CL_RUNNING && facts.graph.is_on_device(via);
        Some(if is_running { Held { reason: Reason::Running, root: via, via } } else { hold })
    });
    holds.min_by_key(|hold| hold.map(|it| it.reason))?
}

fn describe(
    facts: &Facts,
    program: Program,
    held: &[Option<Held>],
    call: CallId,
    hold: Option<Held>,
) -> Finding {
    let (model, graph) = (facts.model, facts.graph);
    let towards_root =
        |&node: &NodeId| held[node.index()].map(|it| it.via).filter(|&it| it != node);
    let path: Vec<_> = match hold {
        Some(Held { reason: Reason::Failed, via, .. }) => graph.failure_path(via).collect(),
        _ => std::iter::successors(hold.map(|hold| hold.via), towards_root).collect(),
    };
    let mut chain: Vec<_> = path.iter().filter_map(|&node| graph.node(node).command()).collect();
    chain.reverse();

    let (function, polls) =
        (wait_name(model.calls[call].function), model.poll_loop(call).is_some());
    let mut finding = match hold {
        Some(hold) => describe_root(facts, program, function, hold),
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
    // Only the program's own call sets a user event.
    if reason != Some(Reason::UnsetEvent)
        && let Some(function) = model.unseen.working().next()
    {
        let done = match reason {
            Some(Reason::Unsignalled) => "signalled the semaphore",
            Some(Reason::Unflushed) => "flushed the queue",
            _ => "enqueued other work that it waits for",
        };
        unseen::doubt(&mut finding, unseen::may_have(function, done));
    }
    if let Some(&first) = chain.first().filter(|&&first| facts.call(first) != call)
        && hold.is_some_and(|hold| !graph.is_on_device(hold.root))
    {
        finding = finding.at(facts.call(first), format!("{} waits for it", facts.describe(first)));
    }
    if !chain.is_empty() {
        let chain = facts.chain(&chain, ", which waits for ");
        finding.notes.push(format!("{function} waits for {chain}"));
    }
    if reason == Some(Reason::UnsetEvent) {
        finding = suspect_callback(facts, held, call, finding);
        finding = suspect_blocked_callback(model, call, finding);
    }
    let is_in_flight = matches!(reason, Some(Reason::InFlight | Reason::KernelInFlight));
    if is_in_flight && chain.len() > 1 && model.process_of(call).timing != Timing::All {
        let doubt = "not every status was read, so it may be a later one of these that is not done";
        finding.notes.push(format!("{doubt}; --timing all tells which"));
    }
    if polls && others_got_on(model, call) {
        finding.severity = Severity::Note;
        finding.notes.push("other threads were still enqueuing, so it may only be watching".into());
    }
    if model.calls[call].depth > 0 && !polls {
        finding.notes.push("it blocks inside a callback, which OpenCL leaves undefined".into());
    }
    finding.thread = Some(model.calls[call].thread);
    finding.at(call, if polls { "polls here" } else { "blocked here" }).about(chain)
}

/// A callback that an unflushed queue keeps from running may be what should set the user event.
fn suspect_callback(
    facts: &Facts,
    held: &[Option<Held>],
    call: CallId,
    mut finding: Finding,
) -> Finding {
    let (model, graph) = (facts.model, facts.graph);
    let process = |call: CallId| model.threads[model.calls[call].thread].process;
    let mut pending = model.pending_callbacks.iter().filter(|it| process(it.0) == process(call));
    let suspect = pending.find_map(|&(registered, event)| {
        let hold =
            held[graph.id(event.into()).index()].filter(|it| it.reason == Reason::Unflushed)?;
        Some((registered, graph.node(hold.root).command()?))
    });
    let Some((registered, command)) = suspect else { return finding };
    let (name, queue) = (facts.describe(command), model.commands[command].queue);
    finding.notes.push(format!(
        "a possible root is a callback that has not run: it needs {name}, and nothing flushed {queue}"
    ));
    finding.help = format!(
        "if that callback sets the event, call clFlush on {queue} before blocking; otherwise {}",
        finding.help
    );
    finding.at(registered, "the callback was registered here")
}

/// So may one that is itself blocked.
fn suspect_blocked_callback(model: &Model, call: CallId, mut finding: Finding) -> Finding {
    let process = |call: CallId| model.threads[model.calls[call].thread].process;
    let blocked = model.waits.iter().map(|wait| wait.call).find(|&it| {
        model.calls[it].depth > 0
            && model.calls[it].thread != model.calls[call].thread
            && process(it) == process(call)
            && is_blocked(model, it)
    });
    let Some(blocked) = blocked else { return finding };
    finding.help = format!(
        "if the blocked callback sets the event, do not block there; otherwise {}",
        finding.help
    );
    finding.at(blocked, "a callback is blocked here, which is a possible root")
}

fn describe_root(facts: &Facts, program: Program, function: &str, hold: Held) -> Finding {
    let model = facts.model;
    let root = facts.graph.node(hold.root);
    let name = root.command().map(|command| facts.describe(command)).unwrap_or_default();
    let queue = root.command().map(|it| model.commands[it].queue.to_string()).unwrap_or_default();
    let slow = "if it should be done by now, look for an endless loop in the kernel";
    let (never, yet) = match program {
        Program::Running => ("is not", " yet"),
        Program::Ended => ("was never", ""),
    };
    let (cause, help, label): (String, String, _) = match hold.reason {
        Reason::Failed => (
            format!(
                "{} that failed, and the driver {} reported it",
                if root.command().is_some() { format!("a command, {name},") } else { "a user event".into() },
                if program == Program::Running { "has not" } else { "never" }
            ),
            "mend the failure, or do not wait for work that has failed; some drivers never return from that".into(),
            if root.command().is_some() { "enqueued here" } else { "set to an error here" },
        ),
        Reason::UnsetEvent => (
            format!("a user event that {never} set{yet}"),
            "call clSetUserEventStatus on it before blocking, or from another thread".into(),
            "the user event was created here",
        ),
        Reason::Unsignalled => (
            format!("{name}, whose semaphore no command signals{yet}"),
            "enqueue the signal, and flush its queue, before blocking".into(),
            "waits for the semaphore",
        ),
        Reason::Unflushed => (
            format!("{name}, whose queue {never} flushed{yet}"),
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
        Reason::OutsideSignal => (
            format!("{name}, which possibly still waits for a signal from outside OpenCL"),
            "look at the API or device that is to signal it".into(),
            "waits for the signal",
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
