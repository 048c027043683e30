//! The graph's edges, restated between items.

use super::{Item, Items};
use crate::Analysis;
use crate::clock::Quality;
use crate::graph::{Edge, EdgeKind, Node};

/// Why one item waits for another.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LinkKind {
    WaitList,
    /// A wait-list entry that an in-order queue's own order makes needless.
    OwnWaitList,
    UserEvent,
    Semaphore,
    Barrier,
    QueueOrder,
    Enqueue,
    HostWait,
    /// To a wait from a command that was measured to end before the wait began.
    AlreadyDoneWait,
    Poll,
    Callback,
    /// From the call that set a user event to that event.
    Set,
    /// From a wait or callback to the next command that its thread enqueued.
    Resume,
    Observed,
    Thread,
}

impl LinkKind {
    pub const ALL: [Self; 15] = [
        Self::WaitList,
        Self::OwnWaitList,
        Self::UserEvent,
        Self::Semaphore,
        Self::Barrier,
        Self::QueueOrder,
        Self::Enqueue,
        Self::HostWait,
        Self::AlreadyDoneWait,
        Self::Poll,
        Self::Callback,
        Self::Set,
        Self::Resume,
        Self::Observed,
        Self::Thread,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::WaitList => "wait list",
            Self::OwnWaitList => "wait list, same queue",
            Self::UserEvent => "user event",
            Self::Semaphore => "semaphore",
            Self::Barrier => "barrier",
            Self::QueueOrder => "queue order",
            Self::Enqueue => "enqueue",
            Self::HostWait => "host wait",
            Self::AlreadyDoneWait => "host wait, already done",
            Self::Poll => "poll",
            Self::Callback => "callback",
            Self::Set => "set",
            Self::Resume => "enqueued after it",
            Self::Observed => "only observed",
            Self::Thread => "thread order",
        }
    }

    /// Whether it leaves its source's start, not its end.
    pub fn leaves_start(self) -> bool {
        matches!(self, Self::Enqueue | Self::Set)
    }

    /// Whether it holds up its target's end, not its start.
    pub fn reaches_end(self) -> bool {
        matches!(self, Self::HostWait | Self::AlreadyDoneWait | Self::Poll | Self::Set)
    }

    /// The kind of link that shows an edge into `to`.
    pub fn of(kind: EdgeKind, to: Node) -> Self {
        match kind {
            EdgeKind::WaitList | EdgeKind::UnknownEvent => Self::WaitList,
            EdgeKind::UserEvent => Self::UserEvent,
            EdgeKind::Semaphore => Self::Semaphore,
            EdgeKind::Barrier => Self::Barrier,
            EdgeKind::QueueOrder => Self::QueueOrder,
            EdgeKind::Enqueue => Self::Enqueue,
            EdgeKind::HostWait => Self::HostWait,
            EdgeKind::Polled => Self::Poll,
            EdgeKind::Callback => Self::Callback,
            EdgeKind::Observed if matches!(to, Node::Poll(_)) => Self::Poll,
            EdgeKind::Observed => Self::Observed,
            EdgeKind::Thread => Self::Thread,
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Link {
    pub from: Item,
    pub to: Item,
    pub kind: LinkKind,
}

impl Link {
    /// Sets apart the links that held nothing up, which would only crowd a picture.
    fn refined(self, items: Items) -> Self {
        let Analysis { model, clock, .. } = items.analysis;
        let Item::Command(from) = self.from else { return self };
        let kind = match (self.kind, self.to) {
            (LinkKind::WaitList, Item::Command(to))
                if model.commands[to].queue == model.commands[from].queue
                    && !model.commands[to].out_of_order =>
            {
                LinkKind::OwnWaitList
            }
            (LinkKind::HostWait, Item::Call(wait))
                if clock.quality(from) == Quality::Measured
                    && clock.placed(from).end < model.calls[wait].start =>
            {
                LinkKind::AlreadyDoneWait
            }
            _ => self.kind,
        };
        Self { kind, ..self }
    }
}

/// Every link. A thread's own order shows in its lane, and is left out.
pub fn links(items: Items<'_>) -> impl Iterator<Item = Link> + '_ {
    let (model, graph) = (items.model, &items.analysis.graph);
    let restate = move |edge: Edge| {
        let (from, to) = (graph.node(edge.from), graph.node(edge.to));
        let (to, kind) = match (from, to, LinkKind::of(edge.kind, to)) {
            (Node::WaitReturn(_) | Node::Callback(_), Node::Enqueue(id), LinkKind::Thread) => {
                (Node::Command(id), LinkKind::Resume)
            }
            (_, _, LinkKind::Thread) | (_, Node::Hub(_), _) => return None,
            (_, _, kind) => (to, kind),
        };
        Some(Link { from: items.of_node(from)?, to: items.of_node(to)?, kind }.refined(items))
    };
    let sets = model.user_events.iter_enumerated().filter_map(|(id, event)| {
        Some(Link { from: Item::Call(event.set?.0), to: Item::UserEvent(id), kind: LinkKind::Set })
    });
    graph.edges().filter_map(restate).chain(sets)
}
