//! The ways that the critical path may take through a batch.
//!
//! The path is found from the end of the run, which a batch does not know. Mostly all its threads
//! and queues lead back to one chain. Where they do not, as when two threads never meet, each is
//! summed, and a later batch tells which one its own path comes from.

use crate::clock::is_pending;
use crate::explain::{Explain, Part, Segment};
use crate::graph::Node;
use crate::model::{CallId, Ns, QueueId, ThreadId};
use rustc_hash::FxHashSet;
use std::borrow::Cow;
use std::cmp::Reverse;

/// How many ways are summed, and from how many nodes they are looked for.
const MOST_WAYS: usize = 4;
const MOST_ENDS: usize = 16;

/// Where the path is at some moment. It is the same in every batch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Carrier {
    Thread(ThreadId),
    Queue(QueueId),
}

pub(super) struct Way<'a> {
    /// From its end.
    pub path: Cow<'a, [Segment]>,
    /// Where it enters the batch's span, and where it leaves it.
    pub from: Option<Carrier>,
    pub to: Option<Carrier>,
}

/// The first is the one that ends last.
pub(super) fn through<'a>(explain: &'a Explain) -> Vec<Way<'a>> {
    let span = explain.span;
    let way = |path: Cow<'a, [Segment]>| {
        let [from, to] = [span.start, span.end].map(|time| carrier(explain, &path, time));
        Way { path, from, to }
    };
    let mut ways = vec![way(explain.path().into())];
    let ends = if explain.model.part.ends_window() { Vec::new() } else { ends(explain) };
    for (time, node) in ends {
        let to = carrier(explain, &explain.path_to(node, time, span.end), span.end);
        if ways.len() < MOST_WAYS && ways.iter().all(|it| it.to != to) {
            ways.push(way(explain.path_to(node, time, span.start).into()));
        }
    }
    ways
}

/// How far each queue and each thread has got beyond the span, the furthest first.
fn ends(explain: &Explain) -> Vec<(Ns, Node)> {
    let Explain { model, clock, span, reach, .. } = *explain;
    let mut ends = Vec::from_iter(model.queues.iter_enumerated().filter_map(|(id, queue)| {
        let running = explain.running_on(id).map(|it| (reach.end + 1, Node::Command(it)));
        let last = || queue.commands.iter().rfind(|&&it| !is_pending(explain.analysis, it));
        running.or_else(|| last().map(|&it| (clock.placed(it).end, Node::Command(it))))
    }));
    let timed = |node: Node| Some((node.host_time(model)?, node));
    let enqueues = model.commands.indices().rev().map(Node::Enqueue).filter_map(timed);
    let returns = model.waits.indices().rev().map(Node::WaitReturn).filter_map(timed);
    let mut host = Vec::from_iter(enqueues.take_while(|it| it.0 > span.end));
    host.extend(returns.filter(|it| it.0 > span.end));
    host.sort_by_key(|it| Reverse(it.0));
    let mut threads = FxHashSet::default();
    ends.extend(host.into_iter().filter(|it| threads.insert(explain.thread_of(it.1))));
    ends.retain(|it| it.0 > span.end);
    ends.sort_by_key(|it| Reverse(it.0));
    ends.truncate(MOST_ENDS);
    ends
}

/// Where a path is just after some time, or else at its end.
fn carrier(explain: &Explain, path: &[Segment], time: Ns) -> Option<Carrier> {
    let (model, segment) = (explain.model, path.get(path.partition_point(|it| it.start > time))?);
    let thread = |call: CallId| Carrier::Thread(model.calls[call].thread);
    Some(match segment.part {
        Part::Command(id)
        | Part::FirstLaunch(id)
        | Part::Unflushed(id)
        | Part::Launch(id)
        | Part::DeviceBusy { command: id, .. } => Carrier::Queue(model.commands[id].queue),
        Part::Host { thread, .. } => Carrier::Thread(thread),
        Part::After(call)
        | Part::Paused(call)
        | Part::BetweenProcesses(call)
        | Part::Build(call)
        | Part::Load(call) => thread(call),
        Part::Wake(wait) | Part::Polling(wait) | Part::Untimed(wait) => {
            thread(model.waits[wait].call)
        }
        Part::Notify(callback) => Carrier::Thread(model.callbacks[callback].thread),
    })
}
