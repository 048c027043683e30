//! What some waits tell their own threads. Each thread is taken by itself: that another had
//! already waited for a command helps only if something unseen, such as a mutex, joins the two.

use crate::graph::{Graph, Node, NodeId};
use crate::model::{Model, WaitId};
use index_vec::{IndexVec, index_vec};
use std::collections::BTreeMap;

/// How often, on average, each node may be visited. Many threads on one queue need more.
const VISITS_PER_NODE: usize = 16;
const FIRST_VISITS: usize = 1_000_000;

/// A command or event that a thread knows to be done only thanks to one of the removed waits.
#[derive(Clone, Copy)]
pub struct Covered {
    pub node: Node,
    pub wait: WaitId,
    /// The thread's next wait that covers it and stays.
    pub later: Option<WaitId>,
}

struct Walk<'a> {
    model: &'a Model,
    graph: &'a Graph,
    removed: IndexVec<WaitId, bool>,
    /// For each node, the last round that reached it.
    reached: Vec<u32>,
    round: u32,
    visits_left: usize,
}

/// All that these waits cover, and whether the search ran to its end.
pub fn covered(model: &Model, graph: &Graph, waits: &[WaitId]) -> (Vec<Covered>, bool) {
    let mut walk = Walk {
        model,
        graph,
        removed: index_vec![false; model.waits.len()],
        reached: vec![0; graph.node_count()],
        round: 0,
        visits_left: FIRST_VISITS + VISITS_PER_NODE * graph.node_count(),
    };
    waits.iter().for_each(|&wait| walk.removed[wait] = true);
    // By thread and depth, since a callback is no part of its thread's own order.
    let mut sequences = BTreeMap::<_, Vec<WaitId>>::new();
    for (id, wait) in model.waits.iter_enumerated() {
        let call = &model.calls[wait.call];
        let key = (call.thread, call.depth);
        if walk.removed[id] || sequences.contains_key(&key) {
            sequences.entry(key).or_default().push(id);
        }
    }
    let mut all = Vec::new();
    let mut later = vec![None; model.commands.len()];
    for waits in sequences.into_values() {
        let first = all.len();
        walk.cover(&waits, &mut all);
        walk.cover_again(&waits, &mut later);
        for covered in &mut all[first..] {
            let reached = |id: &_| walk.reached[graph.command(*id).index()] == walk.round;
            covered.later = covered.node.command().filter(reached).and_then(|id| later[id.index()]);
        }
    }
    (all, walk.visits_left > 0)
}

impl Walk<'_> {
    /// Lists what leads to the return of each removed wait, but not to its start.
    fn cover(&mut self, waits: &[WaitId], all: &mut Vec<Covered>) {
        self.round += 1;
        for &wait in waits {
            if self.removed[wait] {
                self.visit(Node::WaitEntry(wait), true, |_| {});
                self.visit(Node::WaitReturn(wait), true, |node| {
                    if matches!(node, Node::Command(_) | Node::UserEvent(_) | Node::UnknownEvent(_))
                    {
                        all.push(Covered { node, wait, later: None });
                    }
                });
            }
        }
    }

    /// Notes for each command the first of the other waits that it leads to.
    fn cover_again(&mut self, waits: &[WaitId], later: &mut [Option<WaitId>]) {
        self.round += 1;
        for &wait in waits {
            if !self.removed[wait] {
                self.visit(Node::WaitReturn(wait), false, |node| {
                    node.command().inspect(|id| later[id.index()] = Some(wait));
                });
            }
        }
    }

    /// Visits a node and all that is sure to precede it, as far as this round has not.
    fn visit(&mut self, from: Node, with_removed: bool, mut found: impl FnMut(Node)) {
        let (model, graph) = (self.model, self.graph);
        let mut stack = vec![graph.id(from)];
        while let Some(id) = stack.pop().filter(|_| self.visits_left > 0) {
            self.visits_left -= 1;
            let node = graph.node(id);
            let waits = match node {
                Node::WaitReturn(wait) if self.removed[wait] => with_removed,
                // A loop that polls tells its thread as much as a wait, but guarantees nothing.
                Node::WaitReturn(wait) => {
                    !model.is_blocking_write(wait)
                        && model.poll_loop(model.waits[wait].call).is_none()
                }
                _ => true,
            };
            found(node);
            for edge in graph.incoming(id) {
                let follows = if edge.kind.ends_wait() { waits } else { edge.kind.is_guaranteed() };
                if follows && self.is_new(edge.from) {
                    stack.push(edge.from);
                }
            }
        }
    }

    fn is_new(&mut self, id: NodeId) -> bool {
        std::mem::replace(&mut self.reached[id.index()], self.round) != self.round
    }
}
