//! The graph with a delay on each edge, chosen so that a replay with no change gives the
//! recorded times.

use super::engines::{Demand, Engines};
use super::replay::Sharing;
use crate::clock::Quality;
use crate::explain::{Explain, Part, Span};
use crate::graph::{Edge, EdgeKind, Node, NodeId};
use crate::model::{CallId, CommandId, NameId, Ns, ThreadId};
use std::ops::Range;
use std::sync::OnceLock;

/// A node that can be replayed.
#[derive(Debug, Clone, Copy)]
pub(super) struct Task {
    /// The earliest that it can start, from what lies outside the plan.
    pub earliest: Ns,
    pub work: Option<Work>,
    /// Whether the span can end at it.
    pub ends_span: bool,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Work {
    pub name: NameId,
    /// Of its part within the plan's span, and outside any compilation that the plan leaves out.
    pub length: Ns,
    /// That part's share of the command.
    pub share: f32,
    pub demand: Option<Demand>,
    /// The delay before it starts once its engine is free.
    pub start_delay: Ns,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Link {
    pub from: u32,
    pub to: u32,
    pub delay: Ns,
    pub kind: EdgeKind,
}

/// The driver's usual delays.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Latency {
    /// From taking a command to starting it on an idle queue.
    pub launch: Ns,
    /// From the end of a command to the start of one that was waiting for it.
    pub follow: Ns,
    /// From the end of a command to the return of a wait.
    pub wake: Ns,
}

/// What a replay leaves out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum LeftOut {
    Nothing,
    /// Compilation that is done once.
    SetUp,
    /// That, and what recording added.
    SetUpAndRecording,
}

/// A run of the topological order, ready to be replayed many times.
#[derive(Debug)]
pub(super) struct Plan<'a> {
    pub(super) explain: &'a Explain<'a>,
    ranks: Range<usize>,
    /// What ran before this stays as it was, and what ran after it does not count.
    span: Span,
    /// From the first of the host's nodes to the last.
    calls: Span,
    pub(super) left_out: LeftOut,
    pub(super) tasks: Vec<Task>,
    /// Sorted by `to`.
    pub(super) links: Vec<Link>,
    pub(super) engines: Engines,
    /// What its nodes covered as recorded.
    pub(super) recorded: Span,
    pub(super) usual: Latency,
    /// Where a replay with no change ends.
    pub(super) unchanged_end: Ns,
    data_links: OnceLock<Vec<Link>>,
    /// The host's tasks, sorted by thread and time.
    host_tasks: OnceLock<Vec<(ThreadId, Ns, u32)>>,
}

impl<'a> Plan<'a> {
    /// When the host runs ahead, the ranks of a span also hold commands that ran outside it.
    pub fn new(
        explain: &'a Explain<'a>,
        span: Span,
        ranks: Range<usize>,
        left_out: LeftOut,
    ) -> Self {
        let Explain { model, graph, clock, .. } = *explain;
        let nodes = &graph.topological()[ranks.clone()];
        let ran = nodes.iter().filter_map(|&node| {
            let Node::Command(id) = graph.node(node) else { return None };
            let times = clock.times(id).filter(|_| clock.quality(id) == Quality::Measured)?;
            Some((Demand::of(model, &model.commands[id])?, times.start, times.end))
        });
        let driver = (Engines::new(model, ran), usual_latency(explain, nodes));
        Self::on(explain, (span, ranks), left_out, driver)
    }

    /// The same run with something else left out.
    pub fn without(&self, left_out: LeftOut) -> Self {
        let driver = (self.engines.clone(), self.usual);
        Self::on(self.explain, (self.span, self.ranks.clone()), left_out, driver)
    }

    fn on(
        explain: &'a Explain<'a>,
        (span, ranks): (Span, Range<usize>),
        left_out: LeftOut,
        (engines, usual): (Engines, Latency),
    ) -> Self {
        let nodes = &explain.graph.topological()[ranks.clone()];
        let mut plan = Self {
            explain,
            ranks,
            span,
            calls: Span { start: Ns::MAX, end: Ns::MIN },
            left_out,
            tasks: Vec::with_capacity(nodes.len()),
            links: Vec::new(),
            engines,
            recorded: Span { start: span.end, end: span.start },
            usual,
            unchanged_end: 0,
            data_links: OnceLock::new(),
            host_tasks: OnceLock::new(),
        };
        nodes.iter().for_each(|&node| plan.add(node, usual));
        plan.unchanged_end = plan.run(&Default::default(), Sharing::Shared);
        plan
    }

    /// A node's index among the tasks.
    pub(super) fn task(&self, node: NodeId) -> Option<u32> {
        let rank = self.explain.graph.rank(node) as usize;
        self.ranks.contains(&rank).then(|| (rank - self.ranks.start) as u32)
    }

    /// What a task stands for.
    pub(super) fn node(&self, task: u32) -> Node {
        let graph = self.explain.graph;
        graph.node(graph.topological()[self.ranks.start + task as usize])
    }

    /// The tasks that are commands with times.
    pub(super) fn commands(&self) -> impl Iterator<Item = (u32, CommandId)> {
        let tasks =
            (0..self.tasks.len() as u32).filter(|&it| self.tasks[it as usize].work.is_some());
        tasks.filter_map(|task| Some((task, self.node(task).command()?)))
    }

    /// Whether a call's time may lie on one of its links.
    pub(super) fn may_hold(&self, call: CallId) -> bool {
        self.calls.contains(self.explain.model.calls[call].start)
    }

    /// The first task of a call's thread after the call began.
    pub(super) fn task_after(&self, call: CallId) -> Option<u32> {
        let (explain, model) = (self.explain, self.explain.model);
        let tasks = self.host_tasks.get_or_init(|| {
            let mut tasks = Vec::from_iter((0..self.tasks.len() as u32).filter_map(|task| {
                let node = self.node(task);
                Some((explain.thread_of(node)?, node.host_time(model)?, task))
            }));
            tasks.sort_unstable();
            tasks
        });
        let call = &model.calls[call];
        let next = tasks.partition_point(|it| (it.0, it.1) <= (call.thread, call.start));
        tasks.get(next).filter(|it| it.0 == call.thread).map(|it| it.2)
    }

    /// The links that the commands' memory asks for.
    pub(super) fn data_links(&self) -> &[Link] {
        self.data_links.get_or_init(|| super::data::links(self))
    }

    fn add(&mut self, id: NodeId, usual: Latency) {
        let (graph, clock, span) = (self.explain.graph, self.explain.clock, self.span);
        let (node, done) = (graph.node(id), self.explain.done(id));
        self.tasks.push(Task { earliest: 0, work: None, ends_span: false });
        let Some(done) = done else { return };
        let task = self.tasks.last_mut().expect("it was just added");
        let began = node.command().map_or(done, |id| clock.placed(id).start);
        self.recorded.start = self.recorded.start.min(began.max(span.start));
        if done <= span.start && span.start > self.explain.reach.start {
            task.earliest = done;
            return;
        }
        let ends_span = match node {
            Node::Command(_) => done <= span.end || began < span.end,
            Node::WaitReturn(wait) => {
                let is_vain = self.explain.model.polls_in_vain(self.explain.model.waits[wait].call);
                done <= span.end && (!is_vain || self.explain.last == Some(id))
            }
            _ => false,
        };
        task.ends_span = ends_span;
        self.recorded.end = self.recorded.end.max(if ends_span { done.min(span.end) } else { 0 });
        match node {
            Node::Command(command) => self.add_command(id, command, usual),
            Node::Hub(_) => graph.incoming(id).for_each(|edge| self.link(edge, 0)),
            _ => {
                self.calls =
                    Span { start: self.calls.start.min(done), end: self.calls.end.max(done) };
                self.add_host(id, done, usual)
            }
        }
    }

    fn link(&mut self, edge: Edge, delay: Ns) {
        let to = self.tasks.len() - 1;
        match (self.explain.done(edge.from), self.task(edge.from)) {
            (Some(_), Some(from)) => {
                // A loop that polls holds its thread up just as a blocking call does.
                let kind = if edge.kind.ends_wait() { EdgeKind::HostWait } else { edge.kind };
                self.links.push(Link { from, to: to as u32, delay, kind })
            }
            (Some(done), None) => {
                self.tasks[to].earliest = self.tasks[to].earliest.max(done + delay)
            }
            (None, _) => {}
        }
    }

    /// The time that a node's thread needs for what it did between two moments.
    pub(super) fn host_time(&self, node: NodeId, since: Ns, until: Ns) -> Ns {
        let explain = self.explain;
        let thread = explain.thread_of(explain.graph.node(node));
        let Some(thread) = thread.filter(|_| self.left_out != LeftOut::Nothing) else {
            return until - since;
        };
        let own = match self.left_out {
            LeftOut::SetUpAndRecording => {
                explain.own_time(thread, Span { start: since, end: until })
            }
            _ => 0,
        };
        let calls =
            explain.set_up_calls(thread, since, until).filter(|&call| !explain.recurs(call));
        calls.map(|call| &explain.model.calls[call]).fold(until - since - own, |left, call| {
            (left - (call.end().unwrap_or(until).min(until) - call.start.max(since))).max(0)
        })
    }

    /// The edge that came last keeps the delay that was seen. The others get the usual one, as
    /// far as the recorded start allows.
    fn add_command(&mut self, id: NodeId, command: CommandId, usual: Latency) {
        let (explain, model) = (self.explain, self.explain.model);
        let (times, last) = (explain.clock.placed(command), explain.last_edge(id));
        let Delays { own, compiling, .. } = start_delays(explain, command, last);
        let compiling = if self.left_out == LeftOut::Nothing { compiling } else { 0 };
        let (call, unrecorded) =
            (model.commands[command].call, self.left_out == LeftOut::SetUpAndRecording);
        // Timing slows an enqueue, and a device that was not far behind then waited for it.
        let handed_over = model.calls[call].end().map_or(Ns::MAX, |end| end + usual.launch);
        let timing = |arrival: Ns| match unrecorded && arrival < handed_over {
            true => explain.own(call).inside,
            false => 0,
        };
        // The usual delays are those of timed commands, and mostly the timing's where that is dear.
        let is_spared = explain.clock.quality(command) == Quality::Inferred
            && explain.clock.has_dear_timing(model, command);
        let usual = if is_spared { Latency::default() } else { usual };
        for edge in explain.graph.incoming(id) {
            let (Some(done), Some(arrival)) = (explain.done(edge.from), explain.arrival(edge))
            else {
                continue;
            };
            let typical = if edge.kind == EdgeKind::Enqueue { usual.launch } else { usual.follow };
            let delay = (compiling + if Some(edge) == last { own } else { typical })
                .min(times.start - arrival);
            if arrival <= times.start {
                // What held the enqueue up has links of its own.
                let holder = explain.resumes.last(model.call_of(command).thread, done, arrival);
                let since = holder.and_then(|it| explain.done(it)).unwrap_or(done);
                let host = self.host_time(edge.from, since, arrival);
                // What lies before the command was queued has gone from the host's time already.
                let gone = explain.own_within(call, Span { start: done, end: arrival }).inside;
                self.link(edge, host + (delay - (timing(arrival) - gone).max(0)).max(0));
            }
        }
        let (name, demand) =
            (model.commands[command].name, Demand::of(model, &model.commands[command]));
        let length =
            if unrecorded { explain.command_length(command) } else { times.end - times.start };
        let start_delay = (own.min(usual.follow) - timing(times.start - own)).max(0);
        // What ran while the run was compiling would seem to be new work once that is left out.
        let inside = match self.left_out {
            LeftOut::Nothing => self.span.share(times.start, times.end),
            _ => explain.work_during(self.span, command),
        };
        let is_cut = inside < times.end - times.start;
        let share = if is_cut { inside as f32 / (times.end - times.start) as f32 } else { 1.0 };
        let length = if is_cut { length.min(inside) } else { length };
        let task = self.tasks.last_mut().expect("it was just added");
        task.work = Some(Work { name, length, share, demand, start_delay });
        task.earliest = task.earliest.max(if is_cut { self.span.start } else { 0 });
    }

    fn add_host(&mut self, id: NodeId, time: Ns, usual: Latency) {
        let explain = self.explain;
        let (node, last) = (explain.graph.node(id), explain.last_edge(id));
        let disproved = matches!(node, Node::WaitReturn(wait) if explain.clock.is_disproved(wait));
        // A thread that waited for another only came to its own wait because of that.
        let handed_over = matches!(node, Node::WaitReturn(_))
            && last.is_some_and(|it| it.kind == EdgeKind::Observed);
        // What came last need not be an edge of the graph: a user event's waiter, another process.
        for edge in explain.graph.incoming(id).filter(|&edge| Some(edge) != last).chain(last) {
            let Some(gap) = explain.done(edge.from).map(|done| time - done).filter(|&gap| gap >= 0)
            else {
                continue;
            };
            match edge.kind {
                _ if Some(edge) == last => self.link(edge, self.host_time(id, time - gap, time)),
                EdgeKind::HostWait if disproved => {}
                EdgeKind::HostWait | EdgeKind::Polled | EdgeKind::Callback => {
                    self.link(edge, gap.min(usual.wake))
                }
                EdgeKind::Thread if !handed_over => self.link(edge, 0),
                _ => {}
            }
        }
        self.follow_processes(id, time, last);
        if last.is_none() {
            self.tasks.last_mut().expect("it was just added").earliest = time;
        }
    }

    /// Where the run came from another process, it waits for all that those before it did.
    fn follow_processes(&mut self, id: NodeId, time: Ns, last: Option<Edge>) {
        let explain = self.explain;
        let transitions = Vec::from_iter(explain.transitions(id, true));
        let decided = last.filter(|last| transitions.iter().any(|it| it.from == last.from));
        let Some(since) = decided.and_then(|edge| explain.done(edge.from)) else { return };
        let delay = self.host_time(id, since, time);
        for from in transitions.iter().flat_map(|it| it.also.iter().chain([&it.from])).copied() {
            if let Some(done) = explain.done(from).filter(|&done| done <= time) {
                self.link(Edge { from, to: id, kind: EdgeKind::Observed }, delay.min(time - done));
            }
        }
    }
}

/// How long a command took to start once it was ready.
#[derive(Default)]
struct Delays {
    /// All but a busy device and compilation.
    own: Ns,
    /// The part of that in which the driver held it for want of a flush.
    unflushed: Ns,
    /// With any wait behind unrecorded work, which is set apart too.
    compiling: Ns,
}

/// `last` is the command's last edge.
fn start_delays(explain: &Explain, command: CommandId, last: Option<Edge>) -> Delays {
    let mut delays = Delays::default();
    for segment in explain.start_delay(command, explain.ready_by(command, last)) {
        let length = segment.end - segment.start;
        match segment.part {
            Part::DeviceBusy { .. } => {}
            Part::FirstLaunch(id) if !explain.recurs(explain.model.commands[id].call) => {
                delays.compiling += length
            }
            Part::Paused(_) => delays.compiling += length,
            Part::Unflushed(_) => (delays.own, delays.unflushed) = (delays.own + length, length),
            _ => delays.own += length,
        }
    }
    delays
}

/// How long the driver held a command for want of a flush.
pub(super) fn unflushed(explain: &Explain, command: CommandId) -> Ns {
    start_delays(explain, command, explain.last_edge(explain.graph.command(command))).unflushed
}

fn usual_latency(explain: &Explain, nodes: &[NodeId]) -> Latency {
    let [mut launches, mut follows, mut wakes] = [const { Vec::new() }; 3];
    // An odd stride does not lock onto nodes that alternate.
    for &id in nodes.iter().step_by((nodes.len() / 20_000) | 1) {
        let Some(last) = explain.last_edge(id) else { continue };
        let own = |command| {
            let Delays { own, unflushed, .. } = start_delays(explain, command, Some(last));
            own - unflushed
        };
        match (explain.graph.node(id), last.kind) {
            (Node::Command(command), _) if explain.clock.quality(command) != Quality::Measured => {}
            (Node::Command(command), EdgeKind::Enqueue) => launches.push(own(command)),
            (Node::Command(command), _) => follows.push(own(command)),
            (Node::WaitReturn(_), kind) if kind.ends_wait() => {
                wakes.extend(
                    explain.done(id).zip(explain.done(last.from)).map(|(to, from)| to - from),
                );
            }
            _ => {}
        }
    }
    let median = |delays: &mut Vec<Ns>| {
        let middle = delays.len().checked_sub(1)? / 2;
        Some(*delays.select_nth_unstable(middle).1)
    };
    let launch = median(&mut launches).unwrap_or(0);
    Latency {
        launch,
        follow: median(&mut follows).unwrap_or(launch / 2),
        wake: median(&mut wakes).unwrap_or(0),
    }
}
