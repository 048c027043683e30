//! The ordering rules, stated once: a DAG in which an edge means "ends before the other starts".
//!
//! Leaving out the edges that are only observed, a path leads from command A to command B exactly when
//! OpenCL's rules and each thread's own order guarantee that A ends before B starts. Device
//! times never make a guaranteed edge. `docs/ordering.md` lists the rules.

mod crossing;
mod events;
mod failure;
mod node;
mod order;
mod queues;
mod state;
mod threads;

pub(crate) use crossing::{QueueLink, cross_queue_producers, queue_links};
pub(crate) use failure::FailureOrigin;
pub(crate) use node::{Edge, NodeLabel};
pub use node::{EdgeKind, Node, NodeId};
pub(crate) use queues::holds_later;
pub(crate) use state::State;

use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::model::{CommandId, Model, Ns, UserEvent, WaitId};
use index_vec::IndexVec;
use node::Numbering;
use petgraph::Direction::{self, Incoming, Outgoing};
use petgraph::visit::EdgeRef;
use rustc_hash::{FxHashMap, FxHashSet};

/// The petgraph graph inside a [`Graph`]. [`Graph::node`] says what an index stands for.
pub type Dag = petgraph::Graph<(), EdgeKind, petgraph::Directed, u32>;

/// What waits for what in one trace. Its size is linear in the trace's.
#[derive(Debug)]
pub struct Graph {
    dag: Dag,
    numbering: Numbering,
    order: order::Order,
    states: IndexVec<CommandId, State>,
    failures: FxHashMap<NodeId, FailureOrigin>,
    covering_waits: Vec<u32>,
    queue_links: Vec<QueueLink>,
}

/// A graph that the rules are still adding edges to.
struct Builder<'a> {
    model: &'a Model,
    numbering: Numbering,
    dag: Dag,
}

impl Builder<'_> {
    fn link(&mut self, from: Node, to: Node, kind: EdgeKind) {
        self.dag.add_edge(self.numbering.id(from), self.numbering.id(to), kind);
    }

    fn hub(&mut self) -> Node {
        self.numbering.node(self.dag.add_node(()))
    }
}

impl Graph {
    /// Applies the ordering rules to a model.
    pub(crate) fn new(model: &Model) -> Self {
        let numbering = Numbering::new(model);
        let mut dag = Dag::with_capacity(numbering.hubs, 2 * numbering.hubs);
        (0..numbering.hubs).for_each(|_| _ = dag.add_node(()));
        let mut builder = Builder { model, numbering, dag };
        let host_order = threads::link(&mut builder);
        queues::link(&mut builder);
        events::link(&mut builder);

        let mut dag = builder.dag;
        let order = order::Order::new(&mut dag, &numbering, &host_order);
        drop(host_order);
        let mut graph = Self {
            dag,
            numbering,
            order,
            states: IndexVec::new(),
            failures: FxHashMap::default(),
            covering_waits: Vec::new(),
            queue_links: queue_links(model, &model.commands.raw),
        };
        graph.covering_waits = state::covering_waits(model, &graph);
        graph.states = state::states(model, &graph);
        graph.failures = failure::trace(model, &graph);
        graph
    }

    /// The petgraph graph, for its algorithms.
    pub fn dag(&self) -> &Dag {
        &self.dag
    }

    /// How many nodes there are; their indices count from 0.
    pub(crate) fn node_count(&self) -> usize {
        self.dag.node_count()
    }

    /// What an index stands for.
    #[inline]
    pub fn node(&self, id: NodeId) -> Node {
        self.numbering.node(id)
    }

    /// The index of a node of this graph's model.
    #[inline]
    pub(crate) fn id(&self, node: Node) -> NodeId {
        self.numbering.id(node)
    }

    /// The index of a command's node.
    #[inline]
    pub fn command(&self, command: CommandId) -> NodeId {
        self.id(Node::Command(command))
    }

    /// Whether a node is on the device's side: a command or a hub.
    #[inline]
    pub(crate) fn is_on_device(&self, id: NodeId) -> bool {
        matches!(self.node(id), Node::Command(_) | Node::Hub(_))
    }

    /// Every edge.
    pub(crate) fn edges(&self) -> impl ExactSizeIterator<Item = Edge> + Clone + '_ {
        let edges = self.dag.raw_edges().iter();
        edges.map(|edge| Edge { from: edge.source(), to: edge.target(), kind: edge.weight })
    }

    /// The edges from what a node waits for.
    #[inline]
    pub(crate) fn incoming(&self, id: NodeId) -> impl Iterator<Item = Edge> + '_ {
        self.adjacent(id, Incoming)
    }

    /// The edges into a node from the commands, hubs and events that it waits for.
    #[inline]
    pub(crate) fn awaited(&self, id: NodeId) -> impl Iterator<Item = Edge> + '_ {
        use EdgeKind::{Enqueue, Observed, Thread};
        self.incoming(id).filter(|edge| !matches!(edge.kind, Enqueue | Observed | Thread))
    }

    /// The edges to what waits for a node.
    #[inline]
    pub(crate) fn outgoing(&self, id: NodeId) -> impl Iterator<Item = Edge> + '_ {
        self.adjacent(id, Outgoing)
    }

    #[inline]
    fn adjacent(&self, id: NodeId, direction: Direction) -> impl Iterator<Item = Edge> + '_ {
        let edges = self.dag.edges_directed(id, direction);
        edges.map(|edge| Edge { from: edge.source(), to: edge.target(), kind: *edge.weight() })
    }

    /// Every node, each after all that lead to it, and otherwise close to the host's order.
    pub(crate) fn topological(&self) -> &[NodeId] {
        &self.order.nodes
    }

    /// A node's index in [`topological`](Self::topological).
    #[inline]
    pub(crate) fn rank(&self, id: NodeId) -> u32 {
        self.order.ranks[id.index()]
    }

    /// Whether `first` is guaranteed to end before `second` starts.
    pub fn is_before(&self, first: CommandId, second: CommandId) -> bool {
        self.has_path(self.command(first), self.command(second), |edge| edge.kind.is_guaranteed())
    }

    /// Whether one or more edges, all of which `follow` accepts, lead from one node to another.
    /// It visits only nodes that rank between the two.
    pub(crate) fn has_path(&self, from: NodeId, to: NodeId, follow: impl Fn(Edge) -> bool) -> bool {
        let mut visited = FxHashSet::default();
        let mut stack = vec![to];
        while let Some(node) = stack.pop() {
            for edge in self.incoming(node).filter(|&edge| follow(edge)) {
                if edge.from == from {
                    return true;
                }
                if self.rank(edge.from) > self.rank(from) && visited.insert(edge.from) {
                    stack.push(edge.from);
                }
            }
        }
        false
    }

    /// How far a command got, whether or not it was timed.
    pub(crate) fn state(&self, command: CommandId) -> State {
        self.states[command]
    }

    /// Of the waits that succeeded and are guaranteed to follow a command, the first to return.
    pub(crate) fn covering_wait(&self, command: CommandId) -> Option<WaitId> {
        let wait = self.covering_waits[command.index()];
        (wait != state::NO_WAIT).then(|| WaitId::from_raw(wait))
    }

    /// What stands for a node in outputs: for a hub the last of its commands, else the node itself.
    /// `done` says when a node ended. A command that never did is the last.
    pub(crate) fn last_of(&self, mut node: Node, done: impl Fn(Node) -> Option<Ns>) -> Node {
        let end = |&node: &Node| match node {
            Node::Command(command) if self.state(command) == State::Unfinished => Some(Ns::MAX),
            _ => done(node),
        };
        while let Node::Hub(_) = node
            && let Some(last) =
                self.incoming(self.id(node)).map(|edge| self.node(edge.from)).max_by_key(end)
        {
            node = last;
        }
        node
    }

    /// For each command, when the last user event that it waits for, however indirectly, was set;
    /// 0 if it waits for none. `unset` gives that time for an event which was not seen to be set.
    pub(crate) fn held_until(&self, model: &Model, unset: impl Fn(&UserEvent) -> Ns) -> Vec<Ns> {
        let mut times = vec![0; self.node_count()];
        for &id in self.topological() {
            times[id.index()] = match self.node(id) {
                node @ Node::UserEvent(event) => {
                    node.host_time(model).unwrap_or_else(|| unset(&model.user_events[event]))
                }
                Node::Command(_) | Node::Hub(_) => {
                    self.awaited(id).map(|edge| times[edge.from.index()]).max().unwrap_or(0)
                }
                _ => 0,
            };
        }
        model.commands.indices().map(|id| times[self.command(id).index()]).collect()
    }

    /// What is doubtful in the graph.
    pub(crate) fn diagnostics(&self) -> Diagnostics {
        let cut = self.order.cut;
        (cut > 0).then_some(Diagnostic::EdgesLeftOut(cut)).into_iter().collect()
    }
}
