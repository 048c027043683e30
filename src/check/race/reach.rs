//! "Does anything order A before B?", asked millions of times. Observed edges count.
//!
//! A path through the host needs no search: the host learnt of A's end at some moment, and that
//! leads to everything enqueued later. Other paths are searched a few steps forwards from A, then
//! backwards from B, remembering the answers.

use crate::check::facts::Facts;
use crate::graph::{EdgeKind, Node, NodeId};
use crate::model::{CommandId, Ns, QueueId};
use rustc_hash::FxHashMap;

/// How many nodes the forward search may collect.
const NEARBY: usize = 12;
/// How many answers are remembered before all are forgotten.
const REMEMBERED: usize = 400_000;
const FIRST_STEPS: u64 = 1_000_000;
const STEPS_PER_QUESTION: u64 = 100;

/// Nodes that are ordered among themselves, so that reaching one means reaching all before it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Chain {
    /// The commands of a queue that hold its later ones: all of them, if it is in order.
    Holding(QueueId),
    Lone(NodeId),
}

/// What is known of a node's ancestors on one chain: those ranked under `yes` lead to it, and
/// those ranked `no` or over do not.
#[derive(Clone, Copy)]
struct Bounds {
    yes: u32,
    no: u32,
}

pub struct Reach<'a> {
    facts: &'a Facts<'a>,
    /// For each command, from when the host is sure that it is done.
    pub sure: &'a [Ns],
    /// For each device node, the latest host moment that leads to it.
    host_ready: Vec<Ns>,
    known: FxHashMap<(Chain, NodeId), Bounds>,
    nearby: Vec<NodeId>,
    /// The work done so far, and how much may be done.
    pub steps: u64,
    pub budget: u64,
}

impl<'a> Reach<'a> {
    pub fn new(facts: &'a Facts<'a>, sure: &'a [Ns], budget: u64) -> Self {
        let graph = facts.graph;
        let mut host_ready = vec![0; graph.node_count()];
        for &node in graph.topological().iter().filter(|&&node| graph.is_on_device(node)) {
            let before = graph.incoming(node).filter_map(|edge| match graph.node(edge.from) {
                Node::Command(_) | Node::Hub(_) => Some(host_ready[edge.from.index()]),
                host => host.host_time(facts.model),
            });
            host_ready[node.index()] = before.max().unwrap_or(Ns::MIN);
        }
        let (known, nearby) = Default::default();
        Self { facts, sure, host_ready, known, nearby, steps: 0, budget }
    }

    /// For a rule that takes every wait at its word, and puts its questions by [`ask`](Self::ask).
    pub fn by_what_is_known(facts: &'a Facts<'a>) -> Self {
        Self::new(facts, facts.all_known_done(), FIRST_STEPS)
    }

    /// [`is_before`](Self::is_before), with a budget that grows with each question.
    pub fn ask(&mut self, first: CommandId, second: CommandId) -> Option<bool> {
        self.budget = self.budget.max(self.steps) + STEPS_PER_QUESTION;
        self.is_before(first, second)
    }

    /// The latest moment of the host's that a command waits for.
    pub fn host_ready(&self, command: CommandId) -> Ns {
        self.host_ready[command.index()]
    }

    /// Whether a path leads from `first` to `second`; `None` if the budget ran out.
    pub fn is_before(&mut self, first: CommandId, second: CommandId) -> Option<bool> {
        let graph = self.facts.graph;
        let (from, to) = (graph.command(first), graph.command(second));
        if graph.rank(from) >= graph.rank(to) {
            return Some(false);
        }
        if self.sure[first.index()] <= self.host_ready[to.index()]
            || self.chain(from) == self.chain(to)
        {
            return Some(true);
        }
        let expanded = self.look_ahead(from, to);
        match self.nearby[expanded..] {
            _ if self.nearby.contains(&to) => Some(true),
            [] => Some(false),
            // Every path passes this node, which many commands may share.
            [gate] => self.look_back(gate, to),
            _ => self.look_back(from, to),
        }
    }

    fn chain(&self, node: NodeId) -> Chain {
        let command =
            self.facts.graph.node(node).command().map(|id| &self.facts.model.commands[id]);
        match command.filter(|command| crate::graph::holds_later(command)) {
            Some(command) => Chain::Holding(command.queue),
            None => Chain::Lone(node),
        }
    }

    /// Fills `nearby` breadth first, and returns how many of its nodes have all their
    /// successors in it.
    fn look_ahead(&mut self, from: NodeId, to: NodeId) -> usize {
        let graph = self.facts.graph;
        self.nearby.clear();
        self.nearby.push(from);
        let mut expanded = 0;
        while let Some(&node) = self.nearby.get(expanded).filter(|_| self.nearby.len() < NEARBY) {
            let length = self.nearby.len();
            for (count, edge) in graph.outgoing(node).enumerate() {
                self.steps += 1;
                if edge.to == to {
                    self.nearby.push(to);
                    return expanded;
                } else if count == NEARBY {
                    self.nearby.truncate(length);
                    return expanded;
                } else if graph.rank(edge.to) < graph.rank(to)
                    && graph.is_on_device(edge.to)
                    && !self.nearby.contains(&edge.to)
                {
                    self.nearby.push(edge.to);
                }
            }
            expanded += 1;
        }
        expanded
    }

    /// Searches depth first for `from`, a later node of its chain, or a node near it.
    fn look_back(&mut self, from: NodeId, to: NodeId) -> Option<bool> {
        let graph = self.facts.graph;
        let (chain, rank) = (self.chain(from), graph.rank(from));
        if self.chain(to) == chain {
            return Some(true);
        }
        if self.known.len() > REMEMBERED {
            self.known.clear();
        }
        let mut path = vec![(to, graph.incoming(to))];
        while let Some((node, edges)) = path.last_mut() {
            self.steps += 1;
            if self.steps > self.budget {
                return None;
            }
            let Some(edge) = edges.next() else {
                self.bounds(chain, *node).no = rank;
                path.pop();
                continue;
            };
            let (next, next_rank) = (edge.from, graph.rank(edge.from));
            if edge.kind == EdgeKind::Enqueue || next_rank < rank || !graph.is_on_device(next) {
                continue;
            }
            let bounds = match self.known.get(&(chain, next)) {
                _ if self.chain(next) == chain => Bounds { yes: next_rank + 1, no: u32::MAX },
                Some(&bounds) if bounds.yes > rank || bounds.no <= rank => bounds,
                _ if self.nearby.contains(&next) => Bounds { yes: rank + 1, no: u32::MAX },
                _ => {
                    path.push((next, graph.incoming(next)));
                    continue;
                }
            };
            if bounds.yes > rank {
                path.iter().for_each(|&(node, _)| self.bounds(chain, node).yes = bounds.yes);
                return Some(true);
            }
        }
        Some(false)
    }

    fn bounds(&mut self, chain: Chain, node: NodeId) -> &mut Bounds {
        self.known.entry((chain, node)).or_insert(Bounds { yes: 0, no: u32::MAX })
    }
}
