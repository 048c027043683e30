//! How far each command got: from what the driver said, else from what follows from the order.

use super::{EdgeKind, Graph, Node};
use crate::model::{CommandId, Event, Model, Ns, WaitId, WaitTarget};
use index_vec::IndexVec;
use rustc_hash::FxHashSet;

/// How far a command got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// It ran to its end.
    Complete,
    /// It ended with an error, or waited for an event that did.
    Failed,
    /// It was last seen in flight, or is held by a user event that was never set.
    Unfinished,
    /// Nothing in the trace says.
    Unknown,
}

impl State {
    /// The name that outputs use.
    pub const fn name(self) -> &'static str {
        ["complete", "failed", "unfinished", "unknown"][self as usize]
    }
}

pub(super) const NO_WAIT: u32 = u32::MAX;

/// For each command, the first successful blocking call to return that it leads to.
pub(super) fn covering_waits(model: &Model, graph: &Graph) -> Vec<u32> {
    // Returns are compared by their rank in time, so that the sweep reads no calls.
    let call = |wait: WaitId| &model.calls[model.waits[wait].call];
    let blocks = |wait: WaitId| model.poll_loop(model.waits[wait].call).is_none();
    let succeeded = |&wait: &WaitId| call(wait).result() == Some(0) && blocks(wait);
    let mut returned: Vec<_> = model.waits.indices().filter(succeeded).collect();
    returned.sort_by_key(|&wait| call(wait).end());
    let mut first = vec![NO_WAIT; graph.node_count()];
    for (rank, &wait) in returned.iter().enumerate() {
        first[graph.id(Node::WaitReturn(wait)).index()] = rank as u32;
    }
    for &node in graph.topological().iter().rev() {
        let rank = first[node.index()];
        if rank != NO_WAIT {
            for edge in graph.incoming(node).filter(|edge| edge.kind.is_guaranteed()) {
                first[edge.from.index()] = first[edge.from.index()].min(rank);
            }
        }
    }
    let wait = |&rank: &u32| returned.get(rank as usize).map_or(NO_WAIT, |wait| wait.raw());
    first[..model.commands.len()].iter().map(wait).collect()
}

pub(super) fn states(model: &Model, graph: &Graph) -> IndexVec<CommandId, State> {
    let mut states = reported(model, graph);
    if states.contains(&Some(State::Failed)) || states.contains(&Some(State::Unfinished)) {
        spread_failed_and_unfinished(model, graph, &mut states);
    }
    doubt_failed_waits(model, graph, &mut states);
    if states[..model.commands.len()].contains(&None) {
        spread_completion(graph, &mut states);
    }
    let settle = |id: CommandId| {
        let in_flight = model.commands[id].outcome.filter(|outcome| outcome.status > 0);
        let returned = graph.covering_wait(id).map(|wait| Node::WaitReturn(wait).host_time(model));
        match (states[id.index()], in_flight, returned.flatten()) {
            (Some(state), ..) => state,
            (None, Some(outcome), time) if outcome.seen > time.unwrap_or(Ns::MIN) => {
                State::Unfinished
            }
            (None, _, Some(_)) => State::Complete,
            (None, _, None) => State::Unknown,
        }
    };
    model.commands.indices().map(settle).collect()
}

/// For each node, the final state that the driver or the program gave it. `Unfinished` here
/// means that it cannot finish.
fn reported(model: &Model, graph: &Graph) -> Vec<Option<State>> {
    let mut states = vec![None; graph.node_count()];
    let mut report = |event: Event, status: i32| {
        let state = &mut states[graph.id(event.into()).index()];
        match status {
            ..0 => *state = Some(State::Failed),
            0 => *state = state.or(Some(State::Complete)),
            _ => {}
        }
    };
    for (id, command) in model.commands.iter_enumerated() {
        command.outcome.inspect(|outcome| report(Event::Command(id), outcome.status));
    }
    model.done_polls().for_each(|poll| report(poll.event, poll.status));
    for callback in &model.callbacks {
        callback.event.inspect(|&event| report(event, callback.status));
    }
    for (id, event) in model.user_events.iter_enumerated() {
        let state = &mut states[graph.id(Node::UserEvent(id)).index()];
        match event.set {
            _ if event.has_failed() => *state = Some(State::Failed),
            // If records are missing, the call that set it may be among them.
            None if state.is_none()
                && !event.may_be_set
                && !model.process_of(event.created).incomplete =>
            {
                *state = Some(State::Unfinished);
            }
            _ => {}
        }
    }
    states
}

/// A failure passes along wait lists, and an unset user event holds all that is behind it.
fn spread_failed_and_unfinished(model: &Model, graph: &Graph, states: &mut [Option<State>]) {
    let failed_waits =
        model.waits.iter().filter(|it| model.calls[it.call].result().unwrap_or(0) < 0);
    let blamed: FxHashSet<_> = failed_waits
        .filter_map(|wait| match wait.target {
            WaitTarget::Events(list) if let &[Event::Command(id)] = model.events(list) => Some(id),
            _ => None,
        })
        .collect();
    for &node in graph.topological() {
        let ran = match graph.node(node) {
            // Intel's runtime gives an end, but no start, to a command that it drops.
            Node::Command(id) => model.commands[id].outcome.is_some_and(|outcome| {
                (1..=outcome.times[3]).contains(&outcome.times[2]) && !blamed.contains(&id)
            }),
            Node::Hub(_) => false,
            _ => continue,
        };
        for edge in graph.incoming(node).filter(|edge| edge.kind.is_guaranteed()) {
            let own = states[node.index()];
            states[node.index()] = match (states[edge.from.index()], edge.kind) {
                // Some drivers call such a waiter complete although it never ran.
                (Some(State::Failed), EdgeKind::UserEvent) => Some(State::Failed),
                (Some(State::Failed), EdgeKind::WaitList) if !ran => Some(State::Failed),
                (Some(State::Unfinished), _) => own.or(Some(State::Unfinished)),
                _ => own,
            };
        }
    }
}

/// A wait that returned an error names a failed event. If none is known, then a later
/// `clFinish`, which succeeds regardless, must not make its events complete.
fn doubt_failed_waits(model: &Model, graph: &Graph, states: &mut [Option<State>]) {
    for wait in model.waits.iter().filter(|wait| model.calls[wait.call].result() < Some(0)) {
        let (WaitTarget::Events(list), Some(_)) = (wait.target, model.calls[wait.call].end())
        else {
            continue;
        };
        let nodes = model.events(list).iter().map(|&event| graph.id(event.into()).index());
        if nodes.clone().all(|node| states[node] != Some(State::Failed)) {
            let suspects: Vec<_> = nodes.filter(|&node| states[node].is_none()).collect();
            let state = if suspects.len() == 1 { State::Failed } else { State::Unknown };
            suspects.into_iter().for_each(|node| states[node] = Some(state));
        }
    }
}

/// What a complete command waited for on the device is complete too.
fn spread_completion(graph: &Graph, states: &mut [Option<State>]) {
    for &node in graph.topological().iter().rev() {
        if states[node.index()] == Some(State::Complete) {
            for edge in graph.incoming(node).filter(|edge| edge.kind.is_guaranteed()) {
                if graph.is_on_device(edge.from) {
                    states[edge.from.index()].get_or_insert(State::Complete);
                }
            }
        }
    }
}
