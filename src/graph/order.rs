//! A topological order, and the cuts that make one possible when a trace contradicts itself.

use super::node::Numbering;
use super::{Dag, EdgeKind, Node, NodeId};
use petgraph::Direction::Incoming;
use petgraph::visit::EdgeRef;

#[derive(Debug)]
pub(super) struct Order {
    pub nodes: Vec<NodeId>,
    pub ranks: Vec<u32>,
    /// How many guaranteed edges had to go.
    pub cut: usize,
}

const UNSEEN: u32 = u32::MAX;
const OPEN: u32 = u32::MAX - 1;

impl Order {
    /// Orders the nodes as nearly like `host_order` as the edges allow.
    pub fn new(dag: &mut Dag, numbering: &Numbering, host_order: &[NodeId]) -> Self {
        let (order, acyclic) = Self::search(dag, numbering, host_order);
        if acyclic {
            return order;
        }
        // A guess goes before a promise.
        cut_cycles(dag, |_, _, kind| !kind.is_guaranteed());
        // Only these can lead from a later call to an earlier one in an undamaged trace.
        let mut cut = cut_cycles(dag, |from, to, kind| match numbering.node(from) {
            Node::UserEvent(_) => kind == EdgeKind::UserEvent,
            Node::Command(_) => from >= to,
            _ => false,
        });
        let (rough, _) = Self::search(dag, numbering, host_order);
        cut += cut_cycles(dag, |from, to, _| rough.ranks[from.index()] >= rough.ranks[to.index()]);
        Self { cut, ..Self::search(dag, numbering, host_order).0 }
    }

    /// Depth first along incoming edges, so that each node comes straight after what it needs.
    /// Also says whether no cycle was met.
    fn search(dag: &Dag, numbering: &Numbering, host_order: &[NodeId]) -> (Self, bool) {
        let mut nodes = Vec::with_capacity(dag.node_count());
        let mut ranks = vec![UNSEEN; dag.node_count()];
        let mut acyclic = true;
        let mut stack = Vec::new();
        let seeds = host_order.iter().map(|&id| match numbering.node(id) {
            Node::Enqueue(command) => numbering.id(Node::Command(command)),
            _ => id,
        });
        for seed in seeds.chain(dag.node_indices()) {
            if ranks[seed.index()] != UNSEEN {
                continue;
            }
            ranks[seed.index()] = OPEN;
            stack.push((seed, dag.first_edge(seed, Incoming)));
            while let Some((node, next)) = stack.last_mut() {
                let Some(edge) = *next else {
                    ranks[node.index()] = nodes.len() as u32;
                    nodes.push(*node);
                    stack.pop();
                    continue;
                };
                *next = dag.next_edge(edge, Incoming);
                let from = dag.raw_edges()[edge.index()].source();
                acyclic &= ranks[from.index()] != OPEN;
                if ranks[from.index()] == UNSEEN {
                    ranks[from.index()] = OPEN;
                    stack.push((from, dag.first_edge(from, Incoming)));
                }
            }
        }
        (Self { nodes, ranks, cut: 0 }, acyclic)
    }
}

/// Removes the edges that lie on a cycle and that `weak` accepts, and counts them.
fn cut_cycles(dag: &mut Dag, weak: impl Fn(NodeId, NodeId, EdgeKind) -> bool) -> usize {
    let mut component = vec![0; dag.node_count()];
    for (index, nodes) in petgraph::algo::kosaraju_scc(&*dag).iter().enumerate() {
        nodes.iter().for_each(|node| component[node.index()] = index);
    }
    // Removing edges one by one walks a node's whole list each time.
    let edges = dag.edge_references().map(|edge| (edge.source(), edge.target(), *edge.weight()));
    let kept: Vec<_> = edges
        .filter(|&(from, to, kind)| {
            component[from.index()] != component[to.index()] || !weak(from, to, kind)
        })
        .collect();
    let cut = dag.edge_count() - kept.len();
    dag.clear_edges();
    dag.extend_with_edges(kept);
    cut
}
