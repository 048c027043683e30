//! The host's order: each thread's own, which is guaranteed, and that between threads, which is
//! only observed.

use super::{Builder, EdgeKind, Node, NodeId};
use crate::model::{CallId, CallbackId, Model, Ns, ProcessId, ThreadId};
use index_vec::{IndexVec, index_vec};

/// Something that a thread did. The call breaks ties between equal times.
#[derive(Clone, Copy)]
struct Moment {
    time: Ns,
    call: CallId,
    kind: MomentKind,
}

#[derive(Clone, Copy)]
enum MomentKind {
    Reach(NodeId),
    Register(CallbackId),
}

/// Code that runs in sequence: a thread, or one run of a callback. The driver chooses when and
/// where a callback runs, so even an inline one is no part of its thread's own order.
#[derive(Clone, Copy, Default)]
struct Sequence {
    last: Option<Node>,
    /// The latest of the process's completions that leads to `last`.
    known_completion: Option<Node>,
}

struct Sweep {
    /// For each thread, a sequence for each depth of nesting.
    sequences: IndexVec<ThreadId, Vec<Sequence>>,
    /// The latest moment at which any thread learnt that work was done. Mutexes and joins are
    /// invisible, so every other thread may know it too. Each leads to the next.
    last_completion: IndexVec<ProcessId, Option<Node>>,
    /// What came before each callback's registration.
    registered_after: IndexVec<CallbackId, Option<Node>>,
}

/// Links the host's nodes, and returns them in the order in which they happened.
pub(super) fn link(builder: &mut Builder) -> Vec<NodeId> {
    let (model, numbering) = (builder.model, builder.numbering);
    let mut sweep = Sweep {
        sequences: index_vec![Vec::new(); model.threads.len()],
        last_completion: index_vec![None; model.processes.len()],
        registered_after: index_vec![None; model.callbacks.len()],
    };
    let others = moments(builder);
    let mut order = Vec::with_capacity(model.commands.len() + others.len());
    let mut take = |builder: &mut Builder, moment: Moment| match moment.kind {
        MomentKind::Reach(id) => {
            sweep.reach(builder, numbering.node(id), moment.call);
            order.push(id);
        }
        MomentKind::Register(callback) => sweep.register(model, callback, moment.call),
    };

    // Enqueues are the bulk and already in order, so they are merged in and not sorted.
    let mut others = others.into_iter().peekable();
    for (id, command) in model.commands.iter_enumerated() {
        let (time, call) = (model.calls[command.call].start, command.call);
        while let Some(other) = others.next_if(|other| (other.time, other.call) < (time, call)) {
            take(builder, other);
        }
        take(
            builder,
            Moment { time, call, kind: MomentKind::Reach(numbering.id(Node::Enqueue(id))) },
        );
        builder.link(Node::Enqueue(id), Node::Command(id), EdgeKind::Enqueue);
    }
    others.for_each(|other| take(builder, other));
    order
}

/// Every moment but the enqueues, in order.
fn moments(builder: &Builder) -> Vec<Moment> {
    let model = builder.model;
    let reach = |node| MomentKind::Reach(builder.numbering.id(node));
    let start = |call: CallId, kind| Moment { time: model.calls[call].start, call, kind };
    let end = |call: CallId, kind| {
        let time = model.calls[call].end().unwrap_or(Ns::MAX).max(model.calls[call].start);
        Moment { time, call, kind }
    };

    let mut moments = Vec::new();
    for (id, wait) in model.waits.iter_enumerated() {
        moments.push(start(wait.call, reach(Node::WaitEntry(id))));
        moments.push(end(wait.call, reach(Node::WaitReturn(id))));
    }
    for (id, event) in model.user_events.iter_enumerated() {
        moments.extend(event.set.map(|(call, _)| start(call, reach(Node::UserEvent(id)))));
    }
    for (index, poll) in model.polls.iter().enumerate() {
        moments.push(end(poll.call, reach(Node::Poll(index))));
    }
    for (id, callback) in model.callbacks.iter_enumerated() {
        moments.extend(callback.registered.map(|call| start(call, MomentKind::Register(id))));
        let call = callback.registered.unwrap_or(CallId::new(0));
        moments.push(Moment { time: callback.start, call, kind: reach(Node::Callback(id)) });
    }
    moments.sort_by_key(|moment| (moment.time, moment.call));
    moments
}

impl Sweep {
    fn sequence(&mut self, thread: ThreadId, depth: usize) -> &mut Sequence {
        let sequences = &mut self.sequences[thread];
        if sequences.len() <= depth {
            sequences.resize(depth + 1, Sequence::default());
        }
        &mut sequences[depth]
    }

    fn register(&mut self, model: &Model, callback: CallbackId, call: CallId) {
        let call = &model.calls[call];
        self.registered_after[callback] = self.sequence(call.thread, call.depth.into()).last;
    }

    fn reach(&mut self, builder: &mut Builder, node: Node, call: CallId) {
        let model = builder.model;
        let (thread, depth) = match node {
            Node::Callback(id) => {
                let callback = &model.callbacks[id];
                let (thread, depth) = (callback.thread, usize::from(callback.depth) + 1);
                let last = self.registered_after[id];
                *self.sequence(thread, depth) = Sequence { last, known_completion: last };
                (thread, depth)
            }
            _ => (model.calls[call].thread, model.calls[call].depth.into()),
        };
        let process = model.threads[thread].process;
        let (may_follow_others, sees_completion) = match node {
            Node::WaitEntry(_) => (false, false),
            Node::WaitReturn(_) if model.calls[call].end().is_none() => (false, false),
            Node::WaitReturn(_) if model.polls_in_vain(call) => (false, false),
            Node::WaitReturn(_) | Node::Poll(_) | Node::Callback(_) => (true, true),
            _ => (true, false),
        };

        let completion = self.last_completion[process];
        let sequence = self.sequence(thread, depth);
        if let Some(last) = sequence.last.replace(node) {
            builder.link(last, node, EdgeKind::Thread);
        }
        if let Some(completion) =
            completion.filter(|_| may_follow_others && sequence.known_completion != completion)
        {
            builder.link(completion, node, EdgeKind::Observed);
            sequence.known_completion = Some(completion);
        }
        if sees_completion {
            sequence.known_completion = Some(node);
            self.last_completion[process] = Some(node);
        }
    }
}
