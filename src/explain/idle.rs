//! Why each queue was idle.

use super::{Explain, Span};
use crate::graph::{EdgeKind, Node, State};
use crate::model::{CommandId, Ns, QueueId};
use std::collections::BTreeMap;

/// What an idle queue was waiting for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IdleCause {
    /// Its next command was not yet enqueued, or there is none.
    Host,
    /// Its next command waited for one on another queue.
    OtherQueue,
    /// Its next command waited for a user event.
    UserEvent,
    /// Its next command was ready.
    Driver,
    /// Its process had not begun, had ended, or waited for a child.
    OtherProcess,
}

impl IdleCause {
    /// Every cause.
    pub const ALL: [Self; 5] =
        [Self::Host, Self::OtherQueue, Self::UserEvent, Self::Driver, Self::OtherProcess];

    /// The name that outputs use.
    pub const fn name(self) -> &'static str {
        ["host", "other_queue", "user_event", "driver", "other_process"][self as usize]
    }
}

/// A stretch in which a queue ran nothing, for one cause.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct IdleGap {
    /// Where it begins.
    pub start: Ns,
    /// Where it ends.
    pub end: Ns,
    /// Why.
    pub cause: IdleCause,
    /// The command that the queue ran next, or was stuck at.
    pub next: Option<CommandId>,
    /// What that command waited for, if the cause is another queue or a user event.
    pub awaited: Option<Node>,
    /// Whether what it waited for was compiling.
    pub compiling: bool,
}

/// How a queue spent a span. The times sum to its length, less any pause in the recording.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct QueueTime {
    /// While any of its commands ran.
    pub busy: Ns,
    /// Idle time, in the order of [`IdleCause::ALL`].
    pub idle: [Ns; IdleCause::ALL.len()],
    /// The part of each of those in which the host or the driver was compiling.
    pub compiling: [Ns; IdleCause::ALL.len()],
    /// Idle time for which each other queue is to blame.
    pub waited_for: BTreeMap<QueueId, Ns>,
}

impl QueueTime {
    fn blame(&mut self, other: QueueId, time: Ns) {
        *self.waited_for.entry(other).or_default() += time;
    }

    /// Adds how it spent another span.
    pub(super) fn merge(&mut self, other: &Self) {
        self.busy += other.busy;
        for cause in 0..IdleCause::ALL.len() {
            self.idle[cause] += other.idle[cause];
            self.compiling[cause] += other.compiling[cause];
        }
        other.waited_for.iter().for_each(|(&queue, &time)| self.blame(queue, time));
    }
}

impl Explain<'_> {
    /// A queue's idle stretches within the span, in order. It is busy in between.
    pub(crate) fn idle_gaps(&self, queue: QueueId) -> Vec<IdleGap> {
        let mut gaps = Vec::new();
        self.walk_gaps(queue, self.span, |mut gap| {
            for pause in self.pauses.within(Span { start: gap.start, end: gap.end }) {
                gaps.push(IdleGap { end: pause.start, ..gap });
                gap.start = pause.end;
            }
            gaps.push(gap)
        });
        gaps.retain(|gap| gap.start < gap.end);
        gaps
    }

    /// A queue's busy and idle time within each of some sets of spans.
    pub(crate) fn queue_times<const N: usize>(
        &self,
        queue: QueueId,
        sets: [&[Span]; N],
    ) -> [QueueTime; N] {
        let mut times = self.queue_times_within(queue, self.span, &sets).into_iter();
        sets.map(|_| times.next().unwrap_or_default())
    }

    /// The same for the parts of those sets that lie `within` a span.
    pub(super) fn queue_times_within(
        &self,
        queue: QueueId,
        within: Span,
        sets: &[&[Span]],
    ) -> Vec<QueueTime> {
        let mut all = vec![QueueTime::default(); sets.len()];
        self.walk_gaps(queue, within, |gap| {
            for (spans, time) in sets.iter().zip(&mut all) {
                let parts = spans.iter().map(|it| it.clip(gap.start, gap.end));
                let paused = parts.clone().map(|it| self.pauses.share(it)).sum::<Ns>();
                let length = parts.map(Span::length).sum::<Ns>() - paused;
                time.busy -= paused;
                time.idle[gap.cause as usize] += length;
                time.compiling[gap.cause as usize] += if gap.compiling { length } else { 0 };
                if let Some(Node::Command(other)) = gap.awaited {
                    time.blame(self.model.commands[other].queue, length);
                }
            }
        });
        for (spans, time) in sets.iter().zip(&mut all) {
            let whole = spans.iter().map(|it| it.share(within.start, within.end)).sum::<Ns>();
            time.busy += whole - time.idle.iter().sum::<Ns>();
        }
        all
    }

    fn walk_gaps(&self, queue: QueueId, within: Span, mut visit: impl FnMut(IdleGap)) {
        let commands = &self.model.queues[queue].commands;
        let is_stuck = |id: CommandId| self.graph.state(id) == State::Unfinished;
        let mut ran: Vec<_> = commands.iter().copied().filter(|&id| !is_stuck(id)).collect();
        ran.sort_by_key(|&id| self.clock.placed(id).start);
        let mut cursor = within.start;
        for id in ran {
            let times = self.clock.placed(id);
            if times.start > cursor && cursor < within.end {
                self.blame(queue, Some(id), within.clip(cursor, times.start), &mut visit);
            }
            cursor = cursor.max(times.end);
        }
        let stuck = commands.iter().copied().find(|&id| is_stuck(id));
        self.blame(queue, stuck, within.clip(cursor, within.end), &mut visit);
    }

    /// Splits the gap before a command by cause.
    fn blame(
        &self,
        queue: QueueId,
        next: Option<CommandId>,
        gap: Span,
        visit: &mut impl FnMut(IdleGap),
    ) {
        let (mut start, compiling) = (gap.start, &self.steady().compiling);
        let process = self.model.devices[self.model.queues[queue].device].process;
        // What the critical path compiles in one trace holds up nothing in another.
        let is_on_path =
            self.last_trace().is_none_or(|it| it == self.model.processes[process].trace());
        let mut until = |time: Ns, cause, awaited| {
            let whole = gap.clip(start, time);
            let mut part = |end: Ns, compiling| {
                if end > start {
                    visit(IdleGap { start, end, cause, next, awaited, compiling });
                }
                start = end;
            };
            let is_cause = is_on_path && cause != IdleCause::OtherProcess;
            let stretches = compiling.within(whole).filter(|_| is_cause);
            for stretch in stretches {
                part(stretch.start, false);
                part(stretch.end, true);
            }
            part(whole.end, false);
        };
        let empty = gap.clip(gap.start, next.map_or(gap.end, |id| self.clock.placed(id).queued));
        for away in self.processes.away(process, empty) {
            until(away.start, IdleCause::Host, None);
            until(away.end, IdleCause::OtherProcess, None);
        }
        until(empty.end, IdleCause::Host, None);
        let Some(id) = next else { return };
        let last = self.last_dependency(Node::Command(id));
        if let Some(last) = last.filter(|last| last.kind != EdgeKind::Enqueue) {
            let cause = match last.node {
                Node::Command(_) => IdleCause::OtherQueue,
                _ => IdleCause::UserEvent,
            };
            until(last.at.unwrap_or(Ns::MAX), cause, Some(last.node));
        }
        if !self.delays.may_have_backlog(id) {
            until(gap.end, IdleCause::Driver, None);
        }
    }
}
