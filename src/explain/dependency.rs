//! What each node waited for last, and chains of those back to the root.

use super::Explain;
use super::processes::Transition;
use crate::graph::{Edge, EdgeKind, Node, NodeId};
use crate::model::{CommandId, Ns, UserEventId, WaitId};

/// Something that a node waited for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dependency {
    /// What it waited for. Never a hub: that stands for the last of its commands.
    pub node: Node,
    /// Why it had to.
    pub kind: EdgeKind,
    /// When that was done: for an enqueue, when the driver took the command. `None` if it never
    /// was, or the trace cannot tell.
    pub at: Option<Ns>,
}

/// One link of a chain of last-arriving dependencies.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// The node.
    pub node: Node,
    /// What it waited for last, which is the next step; `None` at the root.
    pub last: Option<Dependency>,
    /// All else that it waited for, the latest first.
    pub others: Vec<Dependency>,
}

impl Step {
    /// How much later another dependency could have come without delaying the node.
    pub fn slack(&self, other: &Dependency) -> Option<Ns> {
        Some((self.last?.at? - other.at?).max(0))
    }
}

impl Explain<'_> {
    /// From a command back to the root, each step the last-arriving dependency of the one
    /// before. For a command that never ran, the chain leads to what still held it.
    pub fn why(&self, command: CommandId) -> impl Iterator<Item = Step> + '_ {
        let step = |node| {
            let last = self.last_dependency(node);
            let edges = self.graph.incoming(self.graph.id(node));
            let edges = edges.filter(|edge| edge.kind.is_guaranteed());
            let mut others: Vec<_> = edges.map(|edge| self.resolve(edge)).collect();
            others.retain(|other| Some(other.node) != last.map(|last| last.node));
            others.sort_by_key(|other| (std::cmp::Reverse(other.at), self.graph.id(other.node)));
            others.dedup_by_key(|other| other.node);
            Step { node, last, others }
        };
        let first = step(Node::Command(command));
        // What came last before an earlier batch's call is not in this one.
        let is_here = |node: Node| match node.command() {
            Some(command) => !self.model.commands[command].is_past,
            None => node.call(self.model).is_none_or(|call| call >= self.model.part.first_dense),
        };
        let is_known = move |it: &Step| it.last.is_none_or(|last| is_here(last.node));
        std::iter::successors(Some(first), move |before| {
            Some(before.last?.node).filter(|&node| is_here(node)).map(step).filter(is_known)
        })
    }

    /// Of all that a node waited for, what came last. For a host node that is what its thread
    /// did before, unless the thread was waiting for a command, a thread or a process.
    pub(crate) fn last_dependency(&self, node: Node) -> Option<Dependency> {
        self.last_edge(self.graph.id(node)).map(|edge| self.resolve(edge))
    }

    /// What a wait that never returned was still waiting for.
    pub(crate) fn holding_up(&self, wait: WaitId) -> Option<Dependency> {
        let call = Some(self.model.waits[wait].call).filter(|&it| self.model.never_returned(it))?;
        let edges = self.graph.incoming(self.graph.id(Node::WaitReturn(wait)));
        let named = edges.filter(|edge| edge.kind.ends_wait()).map(|edge| self.resolve(edge));
        let polled = self.model.poll_loop(call).into_iter().flat_map(|it| &it.pending);
        let polled =
            polled.map(|it| Dependency { node: it.0.into(), kind: EdgeKind::Polled, at: None });
        named.chain(polled).filter(|it| it.at.is_none()).last()
    }

    pub(super) fn last_edge(&self, id: NodeId) -> Option<Edge> {
        match self.graph.node(id) {
            Node::Command(command) => self.last_on_device(id, command),
            // No chain passes through a hub: the last of its commands stands for it.
            Node::Hub(_) => None,
            node => self.last_on_host(id, node),
        }
    }

    fn resolve(&self, edge: Edge) -> Dependency {
        let node = self.graph.node(edge.from);
        let node = self.graph.last_of(node, |node| self.clock.done(self.model, node));
        Dependency { node, kind: edge.kind, at: self.arrival(edge) }
    }

    /// When an edge was satisfied.
    pub(super) fn arrival(&self, edge: Edge) -> Option<Ns> {
        match (self.graph.node(edge.from), self.graph.node(edge.to)) {
            (Node::Enqueue(_), Node::Command(id)) => Some(self.clock.placed(id).queued),
            (Node::Command(id), _) if self.never_ended(id) => None,
            (from, _) => self.clock.done(self.model, from),
        }
    }

    fn never_ended(&self, id: CommandId) -> bool {
        self.graph.state(id) == crate::graph::State::Unfinished
    }

    /// What never arrived counts as last only for a command that never ended.
    fn last_on_device(&self, id: NodeId, command: CommandId) -> Option<Edge> {
        let (start, stuck) = (self.clock.placed(command).start, self.never_ended(command));
        let rank = |edge: Edge| {
            let at = match self.arrival(edge) {
                None if stuck && edge.kind != EdgeKind::UnknownEvent => Ns::MAX,
                None => return None,
                Some(at) if at > start && edge.kind == EdgeKind::Observed => return None,
                Some(at) => at,
            };
            // Markers take no time, so ties are common; what the program named explains most.
            let named = match edge.kind {
                EdgeKind::Enqueue => 0,
                EdgeKind::QueueOrder | EdgeKind::Observed => 1,
                _ => 2,
            };
            Some(((at, named), edge))
        };
        self.graph.incoming(id).filter_map(rank).max_by_key(|it| it.0).map(|it| it.1)
    }

    fn last_on_host(&self, id: NodeId, node: Node) -> Option<Edge> {
        let time = node.host_time(self.model).unwrap_or(Ns::MAX);
        let (mut own, mut completion, mut awaited) = (None, None, None::<(Ns, Edge)>);
        for edge in self.graph.incoming(id) {
            let polled = matches!(node, Node::Poll(poll) if self.graph.id(self.model.polls[poll].event.into()) == edge.from);
            match edge.kind {
                EdgeKind::Thread => own = Some(edge),
                EdgeKind::Observed if !polled => completion = Some(edge),
                _ => {
                    let at = self.arrival(edge).filter(|&at| at <= time);
                    if at > awaited.map(|it| it.0) {
                        awaited = at.zip(Some(edge));
                    }
                }
            }
        }
        let before = own.and_then(|edge| self.done(edge.from)).unwrap_or(Ns::MIN);
        let last = match awaited {
            Some((at, edge)) if at > before && self.was_waiting(node, at) => Some(edge),
            _ => completion
                .filter(|completion| self.is_hand_over(completion.from, own, node))
                .or(own),
        };
        let transitions =
            self.transitions(id, last.is_none()).map(|transition| transition.edge(id));
        let last = self.resumed_by(id, node, before).into_iter().chain(last).chain(transitions);
        let last = last.max_by_key(|edge| self.done(edge.from));
        let Node::UserEvent(event) = node else { return last };
        let asked = self.first_waiter(event, before);
        asked.filter(|it| self.done(it.from) > last.and_then(|it| self.done(it.from))).or(last)
    }

    /// What a node's thread last waited for, without a blocking call, since it did something
    /// `before`. The edge is none of the graph's.
    fn resumed_by(&self, to: NodeId, node: Node, before: Ns) -> Option<Edge> {
        if matches!(node, Node::WaitReturn(_) | Node::Callback(_)) {
            return None;
        }
        let from = self.resumes.last(self.thread_of(node)?, before, node.host_time(self.model)?)?;
        // A chain must sink in rank, or a damaged trace could make it a cycle.
        let sinks = self.graph.rank(from) < self.graph.rank(to);
        sinks.then_some(Edge { from, to, kind: EdgeKind::Observed })
    }

    /// How the run came to a host node from other processes. `first` says that nothing in its own
    /// process leads to it.
    pub(super) fn transitions(&self, id: NodeId, first: bool) -> impl Iterator<Item = &Transition> {
        let node = self.graph.node(id);
        let begins = first && node.host_time(self.model).is_some();
        let transitions =
            self.processes.transitions(id, begins.then(|| self.process_of(node)).flatten());
        // A chain must sink in rank, or a damaged trace could make it a cycle.
        transitions.filter(move |transition| self.graph.rank(transition.from) < self.graph.rank(id))
    }

    /// A thread that sets another's user event, and was last `seen` before that was made, may not
    /// have existed until then. It answers only for the time since something waited for the event.
    /// The edge is none of the graph's.
    fn first_waiter(&self, event: UserEventId, seen: Ns) -> Option<Edge> {
        let (calls, to) = (&self.model.calls, self.graph.id(Node::UserEvent(event)));
        let event = &self.model.user_events[event];
        let (made, set) = (&calls[event.created], &calls[event.set?.0]);
        if made.thread == set.thread || seen >= made.start {
            return None;
        }
        let waiters = self.graph.outgoing(to).filter_map(|edge| match self.graph.node(edge.to) {
            Node::Command(id) => Some(Node::Enqueue(id)),
            Node::WaitReturn(wait) if edge.kind.ends_wait() => Some(Node::WaitEntry(wait)),
            _ => None,
        });
        let timed = waiters.filter_map(|it| Some((it.host_time(self.model)?, self.graph.id(it))));
        let (since, from) = timed.min()?;
        let between = self.reach.start < since && since <= set.start;
        // A chain must sink in rank over the two steps, or a damaged trace could make it a cycle.
        let sinks =
            self.graph.incoming(from).all(|it| self.graph.rank(it.from) < self.graph.rank(to));
        (between && sinks).then_some(Edge { from, to, kind: EdgeKind::Observed })
    }

    /// Whether a host node was held up by something that was done at this time.
    fn was_waiting(&self, node: Node, at: Ns) -> bool {
        match node {
            Node::WaitReturn(wait) => !self.clock.is_disproved(wait),
            Node::Callback(callback) => {
                let registered = self.model.callbacks[callback].registered;
                registered.is_none_or(|call| self.model.calls[call].start <= at)
            }
            _ => false,
        }
    }

    /// Mutexes and joins are invisible. A thread is taken to have waited for another if it went
    /// on soon after the other learnt of finished work, and the other then paused or had been
    /// blocked for most of the time.
    fn is_hand_over(&self, completion: NodeId, own: Option<Edge>, node: Node) -> bool {
        let is_own_callback = matches!(self.graph.node(completion), Node::Callback(id)
            if self.model.callbacks[id].registered.map(|it| self.model.calls[it].thread) == self.thread_of(node));
        let (time, own) = match (node, own) {
            (Node::Callback(_), _) => return false,
            (Node::WaitReturn(_), Some(entry)) => (self.done(entry.from), self.before(entry.from)),
            // `Resumes` judges those, by all the pauses of a line.
            _ if is_own_callback => return false,
            _ => (node.host_time(self.model), own.map(|edge| edge.from)),
        };
        let (Some(time), Some(seen)) = (time, self.done(completion)) else { return false };
        let Some(before) = own.and_then(|own| self.done(own)) else { return seen <= time };
        let gap = time - before;
        if !(time - gap / 4..=time).contains(&seen) {
            return false;
        }
        let mut next = self.graph.outgoing(completion).filter(|edge| edge.kind == EdgeKind::Thread);
        let paused = next.all(|edge| self.done(edge.to).is_none_or(|next| next > time + gap / 4));
        let blocked = matches!(self.graph.node(completion), Node::WaitReturn(_))
            && self
                .before(completion)
                .and_then(|entry| self.done(entry))
                .is_some_and(|entry| seen - entry > gap / 2);
        paused || blocked
    }

    /// What a host node's thread did before it.
    pub(super) fn before(&self, id: NodeId) -> Option<NodeId> {
        self.graph.incoming(id).find(|edge| edge.kind == EdgeKind::Thread).map(|edge| edge.from)
    }
}
