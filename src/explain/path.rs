//! The critical path: last-arriving dependencies, from the end of the span back to its start.

use super::{Dependency, Explain, Span};
use crate::clock::Quality;
use crate::graph::{EdgeKind, Node};
use crate::model::{CallId, CallbackId, CommandId, Ns, ThreadId, WaitId};

/// A stretch of the critical path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Segment {
    /// Where it begins.
    pub start: Ns,
    /// Where it ends. Only a command's segment may be empty.
    pub end: Ns,
    /// What held the run up meanwhile.
    pub part: Part,
}

/// What holds a run up.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Part {
    /// A command ran.
    Command(CommandId),
    /// A thread ran the program's code or calls that do not wait for commands.
    Host {
        /// The thread.
        thread: ThreadId,
        /// The call that it was working towards: an enqueue, a wait, the setting of a user event.
        until: Option<CallId>,
    },
    /// A process ran on after this call, until it had ended or had started another.
    After(CallId),
    /// The process that goes on to make this call had not begun.
    BetweenProcesses(CallId),
    /// Nothing was recorded until this call, or its command waited for what was not.
    Paused(CallId),
    /// A call built a program.
    Build(CallId),
    /// A call loaded a driver, or started its device.
    Load(CallId),
    /// The driver compiled a kernel at its first launch, or seems to have.
    FirstLaunch(CommandId),
    /// A command was ready, but the driver held it until the host flushed or waited.
    Unflushed(CommandId),
    /// A command was ready, but the device was running others.
    DeviceBusy {
        /// The command that was ready.
        command: CommandId,
        /// The longest of those that ran.
        by: CommandId,
    },
    /// A command was ready, and the driver had not yet started it.
    Launch(CommandId),
    /// A wait's commands were done, and it had not yet returned.
    Wake(WaitId),
    /// A loop that polls was in a pause although its event was done, or never found one done.
    Polling(WaitId),
    /// A callback's event was done, and the driver had not yet called it.
    Notify(CallbackId),
    /// A wait blocked on commands that have no lengths.
    Untimed(WaitId),
}

/// The sorts of [`Part`] that totals are given for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Category {
    /// Kernels, and commands of extensions.
    Kernel,
    /// Reads, writes, copies, fills, maps and migrations.
    Transfer,
    /// The program's code, and calls that do not wait.
    Host,
    /// The driver's latency, and markers and barriers.
    Driver,
    /// Waiting for a device that ran commands off the path.
    DeviceBusy,
    /// Program builds.
    Build,
    /// Compilation at first launches.
    FirstLaunch,
    /// Waiting for commands that have no lengths.
    Untimed,
    /// From the end of one process to the beginning of the next, as in a script.
    BetweenProcesses,
    /// Loading a driver, once in each process.
    DriverLoading,
    /// Between two recorded windows.
    Paused,
}

impl Category {
    /// Every category of time that was recorded.
    pub(crate) const ALL: [Self; 10] = [
        Self::Kernel,
        Self::Transfer,
        Self::Host,
        Self::Driver,
        Self::DeviceBusy,
        Self::Build,
        Self::FirstLaunch,
        Self::Untimed,
        Self::BetweenProcesses,
        Self::DriverLoading,
    ];

    /// The name that outputs use.
    pub const fn name(self) -> &'static str {
        [
            "kernel",
            "transfer",
            "host",
            "driver",
            "device busy",
            "build",
            "first launch",
            "untimed",
            "between processes",
            "driver loading",
            "paused",
        ][self as usize]
    }
}

impl Part {
    /// Its sort.
    pub fn category(self, model: &crate::model::Model) -> Category {
        match self {
            Self::Command(id) if model.commands[id].kind.is_transfer() => Category::Transfer,
            Self::Command(id) if model.commands[id].kind.is_work() => Category::Kernel,
            Self::Host { .. } | Self::After(_) | Self::Polling(_) => Category::Host,
            Self::BetweenProcesses(_) => Category::BetweenProcesses,
            Self::Paused(_) => Category::Paused,
            Self::Build(_) => Category::Build,
            Self::Load(_) => Category::DriverLoading,
            Self::FirstLaunch(_) => Category::FirstLaunch,
            Self::DeviceBusy { .. } => Category::DeviceBusy,
            Self::Untimed(_) => Category::Untimed,
            Self::Command(_)
            | Self::Unflushed(_)
            | Self::Launch(_)
            | Self::Wake(_)
            | Self::Notify(_) => Category::Driver,
        }
    }
}

/// The segments that reach into a span or touch it, of a path that is given from its end.
pub(super) fn touching(path: &[Segment], span: Span) -> &[Segment] {
    let earlier = &path[path.partition_point(|it| it.start > span.end)..];
    &earlier[..earlier.partition_point(|it| it.end >= span.start)]
}

/// Hands out segments backwards in time, so that they tile the span whatever the times are.
struct Walk<'a, F> {
    explain: &'a Explain<'a>,
    cursor: Ns,
    visit: F,
}

impl Explain<'_> {
    /// The critical path in time order. Its segments cover the span without gap or overlap.
    pub fn critical_path(&self) -> Vec<Segment> {
        let mut segments: Vec<Segment> = Vec::new();
        let is_whole = self.is_whole(self.span);
        for segment in touching(self.path(), self.span) {
            let Span { start, end } = self.span.clip(segment.start, segment.end);
            match segments.last_mut() {
                Some(later) if later.part == segment.part => later.start = start,
                _ if start == end && segment.start < segment.end && !is_whole => {}
                _ => segments.push(Segment { start, end, ..*segment }),
            }
        }
        segments.reverse();
        segments
    }

    /// The critical path through all that the model covers, from its end.
    pub(super) fn path(&self) -> &[Segment] {
        self.path.get_or_init(|| {
            let last = self.last.map(|id| self.graph.node(id));
            last.map_or(Vec::new(), |last| self.path_to(last, self.reach.end, Ns::MIN))
        })
    }

    /// Visits it.
    pub(super) fn walk_path(&self, visit: impl FnMut(Segment)) {
        self.path().iter().copied().for_each(visit)
    }

    /// The path that leads to a node at some time, from there back to another at least.
    pub(super) fn path_to(&self, node: Node, end: Ns, since: Ns) -> Vec<Segment> {
        let (mut segments, mut next) = (Vec::new(), Some(node));
        let mut walk = Walk { explain: self, cursor: end, visit: |it| segments.push(it) };
        while let Some(node) = next.filter(|_| walk.cursor >= since) {
            next = walk.step(node);
        }
        segments
    }

    /// Visits the host's time from a dependency of a host node to that node, from its end.
    pub(super) fn walk_host(&self, from: Dependency, to: Node, visit: impl FnMut(Segment)) {
        if let Some((arrived, time)) = from.at.zip(to.host_time(self.model)) {
            let cursor = time.clamp(self.reach.start, self.reach.end);
            Walk { explain: self, cursor, visit }.lead_up(to, Some(from), arrived);
        }
    }

    /// What holds a wait up once its commands seem to be done.
    pub(super) fn waking(&self, wait: WaitId) -> Part {
        let call = self.model.waits[wait].call;
        match self.model.poll_loop(call) {
            _ if self.is_untimed(wait) => Part::Untimed(wait),
            Some(polling) if !polling.spins || self.model.polls_in_vain(call) => {
                Part::Polling(wait)
            }
            _ => Part::Wake(wait),
        }
    }

    /// Whether the lengths of the commands behind a wait are unknown.
    fn is_untimed(&self, wait: WaitId) -> bool {
        let edges = self.graph.incoming(self.graph.id(Node::WaitReturn(wait)));
        let mut awaited = edges.filter(|edge| edge.kind.ends_wait());
        awaited.any(|edge| match self.graph.node(edge.from) {
            Node::Command(id) if self.clock.quality(id) == Quality::Measured => false,
            Node::Command(id) => !self.clock.device(self.device_of(id)).has_lengths(),
            Node::Hub(_) => self.basis == super::Basis::NeedsTimes,
            _ => false,
        })
    }
}

impl<F: FnMut(Segment)> Walk<'_, F> {
    fn back_to(&mut self, time: Ns, part: Part) {
        let start = time.clamp(self.explain.reach.start, self.cursor);
        let Explain { model, pauses, .. } = self.explain;
        for pause in pauses.within(Span { start, end: self.cursor }).rev() {
            if !matches!(part, Part::Command(_)) {
                let next = super::pauses::first_call_from(model, pause.end);
                self.cover(pause.end, part);
                self.cover(pause.start, Part::Paused(next.min(model.calls.last_idx())));
            }
        }
        self.cover(start, part);
    }

    fn cover(&mut self, start: Ns, part: Part) {
        if start < self.cursor || matches!(part, Part::Command(_)) {
            (self.visit)(Segment { start, end: self.cursor, part });
        }
        self.cursor = start;
    }

    /// Covers the time from a node back to its last dependency, and returns that.
    fn step(&mut self, node: Node) -> Option<Node> {
        let Explain { model, clock, reach, .. } = *self.explain;
        let last = self.explain.last_dependency(node);
        let arrived = last.map_or(reach.start, |last| last.at.unwrap_or(self.cursor));
        let awaited =
            last.is_some_and(|last| !matches!(last.kind, EdgeKind::Thread | EdgeKind::Observed));
        match node {
            Node::Command(id) => {
                self.back_to(clock.placed(id).start, Part::Command(id));
                for segment in self.explain.start_delay(id, arrived).rev() {
                    self.back_to(segment.start, segment.part);
                }
            }
            Node::WaitReturn(wait) if !clock.is_disproved(wait) => {
                let entry = model.calls[model.waits[wait].call].start;
                self.back_to(if awaited { arrived } else { entry }, self.explain.waking(wait));
                self.lead_up(node, last, arrived);
            }
            Node::Callback(callback) if awaited => self.back_to(arrived, Part::Notify(callback)),
            _ => self.lead_up(node, last, arrived),
        }
        // What never happened has no past, but whatever was enqueued to wait for it has.
        match (node, last) {
            (Node::Command(id), Some(last)) if last.at.is_none() => Some(Node::Enqueue(id)),
            _ => last.map(|last| last.node),
        }
    }

    /// Covers the time from a host node back to its last dependency, which may be another process's.
    fn lead_up(&mut self, node: Node, last: Option<Dependency>, arrived: Ns) {
        let (explain, model) = (self.explain, self.explain.model);
        let until = node.call(model);
        let thread = until.map(|call| model.calls[call].thread).or(explain.thread_of(node));
        let Some(thread) = thread else { return };
        let mut transitions = explain.transitions(explain.graph.id(node), true);
        let transition =
            transitions.find(|it| Some(explain.graph.node(it.from)) == last.map(|it| it.node));
        let began = model.processes[model.threads[thread].process].began;
        self.host(thread, until, transition.map_or(began, |it| it.between.end).max(arrived));
        if let Some(call) = until {
            let ended = transition.map_or(arrived, |it| it.between.start);
            self.back_to(ended, Part::BetweenProcesses(call));
        }
        if let Some(transition) = transition {
            let left = &model.calls[transition.left];
            self.back_to(left.end().unwrap_or(Ns::MAX).max(arrived), Part::After(transition.left));
            self.host(left.thread, Some(transition.left), arrived);
        }
    }

    /// Covers host time back to `since`, with the thread's builds set apart.
    fn host(&mut self, thread: ThreadId, until: Option<CallId>, since: Ns) {
        let (explain, model) = (self.explain, self.explain.model);
        if since >= self.cursor {
            return;
        }
        let part = Part::Host { thread, until };
        for build in explain.set_up_calls(thread, since, self.cursor) {
            self.back_to(model.calls[build].end().unwrap_or(Ns::MAX), part);
            self.back_to(model.calls[build].start.max(since), explain.set_up_part(build));
        }
        self.back_to(since, part);
    }
}
