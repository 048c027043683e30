//! What nodes and edges stand for.

use crate::model::{CallId, CallbackId, CommandId, Model, Ns, UnknownEventId, UserEventId, WaitId};

/// A node's index, dense from 0. Indices are not a topological order.
pub type NodeId = petgraph::graph::NodeIndex<u32>;

/// What a node stands for. A command lasts; every other node is a moment.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Node {
    /// A command on its device.
    Command(CommandId),
    /// The start of the call that enqueued a command.
    Enqueue(CommandId),
    /// The start of a blocking call, or of a loop that polls. For a blocking transfer it follows the `Enqueue`.
    WaitEntry(WaitId),
    /// The return of a blocking call. One that never returned has the node, but no time.
    WaitReturn(WaitId),
    /// The setting of a user event. One that was never set has no time and no incoming edge.
    UserEvent(UserEventId),
    /// An event from outside the trace. It has no time and no incoming edge.
    UnknownEvent(UnknownEventId),
    /// The return of a single status query that found an event done: polls are numbered in order.
    Poll(usize),
    /// The start of a callback.
    Callback(CallbackId),
    /// The moment at which several commands of one queue are all done. It only saves edges.
    Hub(usize),
}

impl Node {
    /// The command, if the node is one.
    pub fn command(self) -> Option<CommandId> {
        match self {
            Self::Command(command) => Some(command),
            _ => None,
        }
    }

    /// The call behind the node: for a user event the one that set it, else the one that made it,
    /// and for a callback the one that registered it.
    pub(crate) fn call(self, model: &Model) -> Option<CallId> {
        match self {
            Self::Command(command) | Self::Enqueue(command) => Some(model.commands[command].call),
            Self::WaitEntry(wait) | Self::WaitReturn(wait) => Some(model.waits[wait].call),
            Self::UserEvent(event) => {
                let event = &model.user_events[event];
                Some(event.set.map_or(event.created, |(call, _)| call))
            }
            Self::Poll(poll) => Some(model.polls[poll].call),
            Self::Callback(callback) => model.callbacks[callback].registered,
            Self::UnknownEvent(_) | Self::Hub(_) => None,
        }
    }

    /// When a host node happened; `None` for other nodes, and for what never happened.
    pub(crate) fn host_time(self, model: &Model) -> Option<Ns> {
        match self {
            Self::Enqueue(command) => Some(model.call_of(command).start),
            Self::WaitEntry(wait) => Some(model.calls[model.waits[wait].call].start),
            Self::WaitReturn(wait) => model.calls[model.waits[wait].call].end(),
            Self::UserEvent(event) => Some(model.calls[model.user_events[event].set?.0].start),
            Self::Poll(poll) => model.calls[model.polls[poll].call].end(),
            Self::Callback(callback) => Some(model.callbacks[callback].start),
            Self::Command(_) | Self::UnknownEvent(_) | Self::Hub(_) => None,
        }
    }

    /// The node's public name.
    pub(crate) fn label(self, model: &Model) -> NodeLabel<'_> {
        NodeLabel { model, node: self }
    }
}

/// A node's public name: `q2#41` for a command, else a name without `#` such as `enqueue:9`.
/// The number of an enqueue, wait, return or poll is its call's id.
#[derive(Clone, Copy)]
pub struct NodeLabel<'a> {
    model: &'a Model,
    node: Node,
}

impl std::fmt::Display for NodeLabel<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let model = self.model;
        let call = self.node.call(model).map_or(0, |call| model.call_number(call));
        match self.node {
            Node::Command(command) => model.label(command).fmt(out),
            Node::Enqueue(_) => write!(out, "enqueue:{call}"),
            Node::WaitEntry(_) => write!(out, "wait:{call}"),
            Node::WaitReturn(_) => write!(out, "return:{call}"),
            Node::UserEvent(event) => write!(out, "user_event:{}", model.number(event)),
            Node::UnknownEvent(event) => write!(out, "unknown_event:{}", model.number(event)),
            Node::Poll(_) => write!(out, "poll:{call}"),
            Node::Callback(callback) => write!(out, "callback:{}", model.number(callback)),
            Node::Hub(hub) => write!(out, "hub:{hub}"),
        }
    }
}

impl serde::Serialize for NodeLabel<'_> {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

/// Why one node ends before another starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EdgeKind {
    /// From a command to one that names it in its wait list; one edge for each entry.
    WaitList,
    /// From a user event to a command that names it in its wait list.
    UserEvent,
    /// From an event of unseen origin to a command that names it in its wait list.
    UnknownEvent,
    /// To a command on an in-order queue from the one before it, or into a hub.
    QueueOrder,
    /// On an out-of-order queue: from a barrier to what it holds, or to a marker or barrier
    /// from the earlier commands that it waits for.
    Barrier,
    /// From a semaphore's signal to the wait that takes it.
    Semaphore,
    /// From an enqueuing call to its command.
    Enqueue,
    /// One thread's own order, or from the thread that registered a callback to that callback.
    Thread,
    /// To the return of a blocking call from what it waits for.
    HostWait,
    /// From an event to its completion callback.
    Callback,
    /// True of this run, but not promised: a poll, or the order of two threads.
    Observed,
    /// To the end of a loop that polls, from the event that it found done. It too is only observed.
    Polled,
}

impl EdgeKind {
    /// The name that outputs use.
    pub const fn name(self) -> &'static str {
        match self {
            Self::WaitList => "wait_list",
            Self::UserEvent => "user_event",
            Self::UnknownEvent => "unknown_event",
            Self::QueueOrder => "queue_order",
            Self::Barrier => "barrier",
            Self::Semaphore => "semaphore",
            Self::Enqueue => "enqueue",
            Self::Thread => "thread",
            Self::HostWait => "host_wait",
            Self::Callback => "callback",
            Self::Observed | Self::Polled => "observed",
        }
    }

    /// Whether OpenCL's rules or a thread's own order promise it.
    pub fn is_guaranteed(self) -> bool {
        !matches!(self, Self::Observed | Self::Polled)
    }

    /// Whether it leads to the end of a wait, from what that waited for.
    pub(crate) fn ends_wait(self) -> bool {
        matches!(self, Self::HostWait | Self::Polled)
    }
}

/// `from` ends before `to` starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Edge {
    /// The earlier node.
    pub from: NodeId,
    /// The later node.
    pub to: NodeId,
    /// Why.
    pub kind: EdgeKind,
}

/// Nodes of one sort are consecutive, so a node stores nothing. Each field is where a sort begins.
#[derive(Debug, Clone, Copy)]
pub(super) struct Numbering {
    enqueues: usize,
    entries: usize,
    returns: usize,
    user_events: usize,
    unknown_events: usize,
    polls: usize,
    callbacks: usize,
    pub hubs: usize,
}

impl Numbering {
    pub fn new(model: &Model) -> Self {
        let enqueues = model.commands.len();
        let entries = enqueues + model.commands.len();
        let returns = entries + model.waits.len();
        let user_events = returns + model.waits.len();
        let unknown_events = user_events + model.user_events.len();
        let polls = unknown_events + model.unknown_events.len();
        let callbacks = polls + model.polls.len();
        let hubs = callbacks + model.callbacks.len();
        Self { enqueues, entries, returns, user_events, unknown_events, polls, callbacks, hubs }
    }

    #[inline]
    pub fn id(&self, node: Node) -> NodeId {
        NodeId::new(match node {
            Node::Command(command) => command.index(),
            Node::Enqueue(command) => self.enqueues + command.index(),
            Node::WaitEntry(wait) => self.entries + wait.index(),
            Node::WaitReturn(wait) => self.returns + wait.index(),
            Node::UserEvent(event) => self.user_events + event.index(),
            Node::UnknownEvent(event) => self.unknown_events + event.index(),
            Node::Poll(poll) => self.polls + poll,
            Node::Callback(callback) => self.callbacks + callback.index(),
            Node::Hub(hub) => self.hubs + hub,
        })
    }

    #[inline]
    pub fn node(&self, id: NodeId) -> Node {
        match id.index() {
            at if at < self.enqueues => Node::Command(at.into()),
            at if at < self.entries => Node::Enqueue((at - self.enqueues).into()),
            at if at < self.returns => Node::WaitEntry((at - self.entries).into()),
            at if at < self.user_events => Node::WaitReturn((at - self.returns).into()),
            at if at < self.unknown_events => Node::UserEvent((at - self.user_events).into()),
            at if at < self.polls => Node::UnknownEvent((at - self.unknown_events).into()),
            at if at < self.callbacks => Node::Poll(at - self.polls),
            at if at < self.hubs => Node::Callback((at - self.callbacks).into()),
            at => Node::Hub(at - self.hubs),
        }
    }
}

impl From<crate::model::Event> for Node {
    fn from(event: crate::model::Event) -> Self {
        use crate::model::Event;
        match event {
            Event::Command(command) => Self::Command(command),
            Event::User(event) => Self::UserEvent(event),
            Event::Unknown(event) => Self::UnknownEvent(event),
        }
    }
}
