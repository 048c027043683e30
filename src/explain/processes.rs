//! Which process waited for which. OpenCL says nothing of that, so it is read from when each began
//! and ended. Only one that has ended, or an ancestor, is ever waited for.

use super::Span;
use crate::Analysis;
use crate::graph::{Edge, EdgeKind, Graph, Node, NodeId};
use crate::model::{CallId, Model, Ns, Process, ProcessId, ThreadId};
use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// How many of the latest processes or nodes a search looks at.
const REACH: usize = 64;

/// How soon after a process has gone the next step must come, if only that shows a wait for it.
const PROMPT: Ns = 250_000_000;
/// How long a process may take to go after its last record: a GPU's driver is slow to close.
const CLOSING: Ns = 500_000_000;

/// How the run passes to one process from another.
#[derive(Debug, Clone)]
pub(super) struct Transition {
    /// The other's last host node.
    pub from: NodeId,
    /// The other's last call.
    pub left: CallId,
    /// From the other's end to this one's beginning, in which neither ran.
    pub between: Span,
    /// All else that is done before this one goes on.
    pub also: Vec<NodeId>,
}

#[derive(Debug, Default)]
pub(super) struct Processes {
    /// What the beginning of a process waited for.
    starts: FxHashMap<ProcessId, Transition>,
    /// The nodes at which a process went on after a child had ended.
    returns: FxHashMap<NodeId, Transition>,
    /// When each did not run, or waited for a child: disjoint and in order. Empty with one process.
    away: IndexVec<ProcessId, Vec<Span>>,
}

/// What one process did, in order.
#[derive(Clone, Default)]
struct Lifetime {
    span: Span,
    calls: Vec<CallId>,
    nodes: Vec<(Ns, NodeId)>,
    /// The last node of each thread and of each queue.
    last_nodes: Vec<NodeId>,
}

struct Builder<'a> {
    model: &'a Model,
    graph: &'a Graph,
    lifetimes: IndexVec<ProcessId, Lifetime>,
    found: Processes,
}

/// The thread on which a host node happened.
pub(super) fn thread_of(model: &Model, node: Node) -> Option<ThreadId> {
    match node {
        Node::Callback(callback) => Some(model.callbacks[callback].thread),
        _ => node.call(model).map(|call| model.calls[call].thread),
    }
}

impl Processes {
    pub fn new(analysis: &Analysis) -> Self {
        let Analysis { model, graph, .. } = analysis;
        if model.processes.len() < 2 {
            return Self::default();
        }
        let away = index_vec![Vec::new(); model.processes.len()];
        let found = Self { away, ..Self::default() };
        let mut builder = Builder { model, graph, lifetimes: lifetimes(analysis), found };
        let mut all = Vec::from_iter(model.processes.indices());
        let trace = |&id: &ProcessId| model.processes[id].trace();
        all.sort_by_key(trace);
        all.chunk_by(|one, other| trace(one) == trace(other)).for_each(|it| builder.link(it));
        builder.finish()
    }

    /// How the run came to a host node from another process. `first` says that nothing in its own
    /// process leads to it.
    pub fn transitions(
        &self,
        node: NodeId,
        first: Option<ProcessId>,
    ) -> impl Iterator<Item = &Transition> {
        let start = first.and_then(|process| self.starts.get(&process));
        start.into_iter().chain(self.returns.get(&node))
    }

    /// The parts of a span in which a process did not run, or waited for a child.
    pub fn away(&self, process: ProcessId, within: Span) -> impl Iterator<Item = Span> {
        let all = self.away.get(process).map_or(&[][..], Vec::as_slice);
        let later = &all[all.partition_point(|span| span.end <= within.start)..];
        let inside = later.iter().take_while(move |span| span.start < within.end);
        inside.map(move |span| within.clip(span.start, span.end))
    }
}

impl Transition {
    /// As an edge, though none of the graph's.
    pub fn edge(&self, to: NodeId) -> Edge {
        Edge { from: self.from, to, kind: EdgeKind::Observed }
    }
}

fn lifetimes(Analysis { model, graph, clock }: &Analysis) -> IndexVec<ProcessId, Lifetime> {
    let mut lifetimes: IndexVec<ProcessId, _> =
        index_vec![Lifetime::default(); model.processes.len()];
    // A process has ended when the next one under its pid begins.
    let mut next_under_pid = FxHashMap::default();
    for (lifetime, process) in lifetimes.iter_mut().zip(&model.processes).rev() {
        let next = next_under_pid.insert(process.full_pid(), process.began).unwrap_or(Ns::MAX);
        lifetime.span = Span { start: process.began, end: process.last_seen.min(next) };
    }
    for (id, call) in model.calls.iter_enumerated() {
        lifetimes[model.threads[call.thread].process].calls.push(id);
    }
    let mut last_of_thread = BTreeMap::new();
    for &id in graph.topological() {
        let node = graph.node(id);
        if let Some((time, thread)) = node.host_time(model).zip(thread_of(model, node)) {
            lifetimes[model.threads[thread].process].nodes.push((time, id));
            last_of_thread.insert(thread, id);
        }
    }
    for (thread, id) in last_of_thread {
        lifetimes[model.threads[thread].process].last_nodes.push(id);
    }
    for queue in &model.queues {
        let last = queue.commands.iter().max_by_key(|&&id| clock.done(model, Node::Command(id)));
        let lifetime = &mut lifetimes[model.devices[queue.device].process];
        lifetime.last_nodes.extend(last.map(|&id| graph.command(id)));
    }
    lifetimes.iter_mut().for_each(|lifetime| lifetime.nodes.sort_by_key(|&(time, _)| time));
    lifetimes
}

impl Lifetime {
    /// How many of its host nodes had happened by some time.
    fn nodes_by(&self, time: Ns) -> usize {
        self.nodes.partition_point(|&(at, _)| at <= time)
    }
}

impl Builder<'_> {
    /// Links the processes of one trace.
    fn link(&mut self, processes: &[ProcessId]) {
        let mut by_start = processes.to_vec();
        by_start.retain(|&id| !self.lifetimes[id].nodes.is_empty());
        let mut by_end = by_start.clone();
        by_start.sort_by_key(|&id| self.lifetimes[id].span.start);
        by_end.sort_by_key(|&id| self.lifetimes[id].span.end);
        let (mut by_pid, mut followed) = (FxHashMap::default(), FxHashSet::default());
        for (index, &id) in by_start.iter().enumerate() {
            let (process, began) = (&self.model.processes[id], self.lifetimes[id].span.start);
            let parent = match &process.ancestors[..] {
                // Without them, only its waiting shows that a process is the parent.
                [] => {
                    let mut earlier = by_start[..index].iter().rev().take(REACH).copied();
                    earlier.find(|&other| self.await_child(other, id))
                }
                pids => {
                    let parent =
                        pids.iter().find_map(|&pid| by_pid.get(&(process.pid_space, pid)).copied());
                    parent.inspect(|&parent| _ = self.await_child(parent, id))
                }
            };
            let ended =
                &by_end[..by_end.partition_point(|&it| self.lifetimes[it].span.end <= began)];
            self.start(id, parent, ended, &mut followed);
            by_pid.insert(process.full_pid(), id);
        }
    }

    /// The passage from where a process had got to when it, or its part, was over.
    fn transition(&self, from: ProcessId, between: Span) -> Option<Transition> {
        let lifetime = &self.lifetimes[from];
        let &(_, node) = lifetime.nodes[..lifetime.nodes_by(between.end)].last()?;
        let made =
            lifetime.calls.partition_point(|&call| self.model.calls[call].start <= between.end);
        let left = *lifetime.calls[..made].last()?;
        let also =
            if lifetime.span.end <= between.end { lifetime.last_nodes.clone() } else { Vec::new() };
        Some(Transition { from: node, left, between, also })
    }

    /// Of two transitions to one node, the later decides, and the other must be done too.
    fn join(&self, one: Transition, other: Transition) -> Transition {
        let time = |it: &Transition| self.graph.node(it.from).host_time(self.model);
        let (mut last, other) =
            if time(&one) >= time(&other) { (one, other) } else { (other, one) };
        last.also.extend(other.also.into_iter().chain([other.from]));
        last
    }

    /// Whether the end of one process may be what let another begin or go on at some time.
    fn may_hold_up(&self, ended: ProcessId, next: ProcessId, time: Ns) -> bool {
        let (process, lifetime) = (&self.model.processes[ended], self.lifetimes[ended].span);
        let gone = process.reaped.unwrap_or(lifetime.end);
        let reaped_late = gone - lifetime.end > CLOSING.max(lifetime.length() / 4);
        let in_background = process.job.is_some() && process.job != self.model.processes[next].job;
        // A shell that reaps its last child is in `wait`.
        !reaped_late && (!in_background || process.reaped_last || time - gone <= PROMPT)
    }

    /// A process follows its parent's last step, and the processes that had ended when it began.
    fn start(
        &mut self,
        id: ProcessId,
        parent: Option<ProcessId>,
        ended: &[ProcessId],
        followed: &mut FxHashSet<ProcessId>,
    ) {
        let began = self.lifetimes[id].span.start;
        let (mut awaited, mut since) = (Vec::from_iter(parent), Ns::MIN);
        let recent = ended.iter().rev().filter(|&&it| it != id).take(REACH);
        let recent = recent.skip_while(|&&other| !self.may_hold_up(other, id, began));
        for (back, &other) in recent.enumerate() {
            let lifetime = self.lifetimes[other].span;
            // What a later one followed needs no second link. As under `xargs -P`, one that
            // already has a successor stood in another line.
            if lifetime.end > since && (back == 0 || !followed.contains(&other)) {
                awaited.push(other);
            }
            followed.extend((back == 0).then_some(other));
            since = since.max(lifetime.start);
        }
        let transitions = awaited.into_iter().filter_map(|other| {
            let between = Span { start: self.lifetimes[other].span.end.min(began), end: began };
            self.transition(other, between)
        });
        let transition = transitions.reduce(|one, other| self.join(one, other));
        self.found.starts.extend(transition.map(|transition| (id, transition)));
    }

    /// Links a child's end to where its parent went on, if the parent waited for it.
    fn await_child(&mut self, parent: ProcessId, child: ProcessId) -> bool {
        let (own, lifetime) = (&self.lifetimes[parent], self.lifetimes[child].span);
        if own.span.end <= lifetime.start {
            return false;
        }
        let (earlier, later) = own.nodes.split_at(own.nodes_by(lifetime.end));
        let candidates = later.iter().take(REACH).filter_map(|&(time, id)| {
            let before = self.graph.incoming(id).find(|edge| edge.kind == EdgeKind::Thread);
            let since = match (self.graph.node(id), before) {
                (Node::WaitReturn(_) | Node::Callback(_), _) => return None,
                (_, Some(edge)) => self.graph.node(edge.from).host_time(self.model)?,
                (_, None) => earlier.last().map_or(own.span.start, |&(time, _)| time),
            };
            Some((Span { start: since, end: time }, Some(id)))
        });
        let last = earlier.last().map_or(own.span.start, |&(time, _)| time);
        let at_end = later.is_empty().then_some((Span { start: last, end: own.span.end }, None));
        let process = &self.model.processes[child];
        let waited = candidates.chain(at_end).find(|&(pause, _)| {
            is_wait(pause, process, lifetime) && self.may_hold_up(child, parent, pause.end)
        });
        let Some((pause, node)) = waited else { return false };
        self.found.away[parent].push(pause.clip(lifetime.start, lifetime.end));

        let gone = process.reaped.unwrap_or(lifetime.end).min(pause.end).max(lifetime.end);
        if let Some((to, mut transition)) =
            node.zip(self.transition(child, Span { start: gone, end: gone }))
        {
            if let Some(sibling) = self.found.returns.remove(&to) {
                transition = self.join(transition, sibling);
            }
            self.found.returns.insert(to, transition);
        }
        true
    }

    fn finish(mut self) -> Processes {
        for (away, lifetime) in self.found.away.iter_mut().zip(&self.lifetimes) {
            away.push(Span { start: Ns::MIN, end: lifetime.span.start });
            away.push(Span { start: lifetime.span.end, end: Ns::MAX });
            away.sort_by_key(|span| span.start);
            away.dedup_by(|later, span| {
                let touches = later.start <= span.end;
                span.end = if touches { span.end.max(later.end) } else { span.end };
                touches
            });
        }
        self.found
    }
}

/// Whether a thread that enqueued and awaited nothing during `pause` was waiting for a child.
fn is_wait(pause: Span, child: &Process, lifetime: Span) -> bool {
    let (idle, all_along) = (lifetime.end - pause.start, pause.start <= lifetime.start);
    match child.reaped {
        _ if idle <= 0 || pause.end < lifetime.end => false,
        _ if child.ancestors.is_empty() => {
            all_along && pause.end - lifetime.end <= lifetime.length() / 4
        }
        // The C library's `system` reaps unseen.
        None => all_along,
        // A parent that was busy reaps late.
        Some(reaped) if reaped - lifetime.end > idle.min(lifetime.length()) => false,
        // Amid a parent's own work, a child is bound to end in one short pause or another.
        Some(reaped) => all_along || (reaped <= pause.end && idle >= lifetime.length() / 10),
    }
}
