//! How each failure came about: which failed first, and by which edges it passed on.

use super::{EdgeKind, Graph, Node, NodeId, State};
use crate::model::Model;
use rustc_hash::FxHashMap;

/// How a failure reached a node.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FailureOrigin {
    /// The command or user event that failed first.
    pub root: NodeId,
    /// The next node towards the root; `None` at the root.
    pub via: Option<NodeId>,
}

/// Every failed command and user event, and each hub that one leads to.
pub(super) fn trace(model: &Model, graph: &Graph) -> FxHashMap<NodeId, FailureOrigin> {
    let mut failures = FxHashMap::<NodeId, FailureOrigin>::default();
    if !graph.states.raw.contains(&State::Failed)
        && !model.user_events.iter().any(|event| event.has_failed())
    {
        return failures;
    }
    for &node in graph.topological() {
        let failed = match graph.node(node) {
            Node::Command(command) if graph.state(command) == State::Failed => true,
            Node::UserEvent(event) if model.user_events[event].has_failed() => true,
            Node::Hub(_) => false,
            _ => continue,
        };
        // An event that it names is a likelier cause than the queue's order.
        let cause = (graph.awaited(node).filter(|edge| failures.contains_key(&edge.from)))
            .max_by_key(|edge| matches!(edge.kind, EdgeKind::WaitList | EdgeKind::UserEvent));
        let via = cause.map(|edge| edge.from);
        if failed || via.is_some() {
            let root = via.map_or(node, |via| failures[&via].root);
            failures.insert(node, FailureOrigin { root, via });
        }
    }
    failures
}

impl Graph {
    /// How a failure reached a command, a user event or a hub, if one did.
    pub(crate) fn failure(&self, node: NodeId) -> Option<FailureOrigin> {
        self.failures.get(&node).copied()
    }

    /// A node, and then each from which its failure came, as far as the root.
    pub(crate) fn failure_path(&self, node: NodeId) -> impl Iterator<Item = NodeId> + '_ {
        std::iter::successors(Some(node), |&node| self.failure(node)?.via)
    }
}
