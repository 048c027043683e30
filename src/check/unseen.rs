//! What the trace cannot show proves no fault: calls of a function that is not recorded, and order
//! that passes through another API.

use super::facts::Facts;
use super::{Finding, FindingKind, Severity};
use crate::graph::{Graph, State};
use crate::model::{CallId, CommandId, Model, Unrecorded};

/// The waits for another API that are sure to come before a node.
#[derive(Clone, Copy, PartialEq)]
enum Waits {
    None,
    /// This one, and only others before it in its in-order queue.
    UpTo(CommandId),
    Several,
}

impl Waits {
    fn join(self, other: Self, model: &Model) -> Self {
        let chain = |id: CommandId| {
            let command = &model.commands[id];
            (!command.out_of_order).then_some(command.queue)
        };
        match (self, other) {
            (Self::None, waits) | (waits, Self::None) => waits,
            (Self::UpTo(a), Self::UpTo(b))
                if a == b || chain(a).is_some_and(|queue| chain(b) == Some(queue)) =>
            {
                Self::UpTo(a.max(b))
            }
            _ => Self::Several,
        }
    }
}

/// For each node, the ways out to another API and back in. Empty if there is no way out.
#[derive(Default)]
pub struct Outside {
    /// The first signal that follows it.
    signals: Vec<Option<CommandId>>,
    waits: Vec<Waits>,
}

impl Outside {
    pub fn new(model: &Model, graph: &Graph) -> Self {
        if model.unseen.signals.is_empty() {
            return Self::default();
        }
        let (mut signals, mut waits) =
            (vec![None; graph.node_count()], vec![Waits::None; graph.node_count()]);
        model.unseen.signals.iter().for_each(|&id| signals[id.index()] = Some(id));
        model.unseen.waits.iter().for_each(|&id| waits[id.index()] = Waits::UpTo(id));
        for &node in graph.topological().iter().rev() {
            let later = graph.outgoing(node).map(|edge| edge.to).chain([node]);
            signals[node.index()] = later.filter_map(|it| signals[it.index()]).min();
        }
        for &node in graph.topological() {
            for edge in graph.incoming(node).filter(|edge| edge.kind.is_guaranteed()) {
                waits[node.index()] = waits[node.index()].join(waits[edge.from.index()], model);
            }
        }
        Self { signals, waits }
    }

    pub fn signal_after(&self, command: CommandId) -> Option<CommandId> {
        *self.signals.get(command.index())?
    }

    /// Whether another API may have kept `second` back until `first` was done: by the host, or by
    /// a wait that `first` is not behind as well.
    pub fn may_order(&self, model: &Model, first: CommandId, second: CommandId) -> bool {
        self.signal_after(first).is_some_and(|signal| {
            let [own, others] = [first, second].map(|id| self.waits[id.index()]);
            let is_behind_all = match (own, others) {
                (_, Waits::None) => true,
                (Waits::UpTo(_), Waits::UpTo(_)) => own.join(others, model) == own,
                _ => false,
            };
            signal < second || !is_behind_all
        })
    }
}

/// Whether a blocking free between two calls may have waited for more than the trace shows.
pub fn has_free_between(model: &Model, first: CallId, second: CallId) -> bool {
    let frees = &model.unseen.frees;
    frees.get(frees.partition_point(|&free| free < first)).is_some_and(|&free| free < second)
}

/// A finding's note on a function that may have done something.
pub fn may_have(function: &Unrecorded, done: &str) -> String {
    format!("{}, which clweave does not record, may have {done}", function.name)
}

/// Turns a finding into a note, because of something that may have mended its fault.
pub fn doubt(finding: &mut Finding, why: String) {
    finding.severity = Severity::Note;
    finding.message += ", as far as the trace shows";
    finding.notes.push(why);
}

/// Doubts each finding that rests on a call being absent, if that call may only be unseen.
pub fn doubt_absences(facts: &Facts, findings: &mut [Finding]) {
    for finding in findings {
        reason(facts, finding).into_iter().for_each(|why| doubt(finding, why));
    }
}

fn reason(facts: &Facts, finding: &Finding) -> Option<String> {
    let (model, unseen) = (facts.model, &facts.model.unseen);
    match finding.kind {
        FindingKind::MissingFlush => {
            let wait = finding.places.last()?.call;
            Some(may_have(unseen.working_before(wait).next()?, "flushed the queue"))
        }
        FindingKind::Leak => {
            Some(may_have(unseen.functions.iter().find(|it| it.may_release())?, "released it"))
        }
        FindingKind::Unfinished => {
            let id =
                *finding.commands.first().filter(|&&id| facts.graph.state(id) == State::Unknown)?;
            let by_signal = facts.outside().signal_after(id).map(|signal| {
                format!("another API may have waited for it, through {}", facts.describe(signal))
            });
            let by_free = has_free_between(model, facts.call(id), model.calls.next_idx())
                .then(|| "a blocking free may have waited for it".into());
            by_signal
                .or(by_free)
                .or_else(|| Some(may_have(unseen.working().next()?, "waited for it")))
        }
        _ => None,
    }
}
