//! Everything that a report says of one trace.

use super::{
    Basis, Explain, Overlap, PathCosts, QueueTime, RangeStatistics, Span, Statistics, SteadyWork,
    ThreadTime, Verdict, WaitLine,
};
use crate::advise::{self, Advice};
use crate::analysis::both;
use crate::check::{Finding, final_hang};
use crate::graph::queue_links;
use crate::model::{Command, CommandId, Ns, QueueId, ThreadId};
use index_vec::IndexVec;
use std::collections::BTreeMap;

/// How much a trace holds. For a part of the span, the calls are those that began in it, and the
/// commands and edges those that were enqueued or ran in it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[allow(missing_docs)]
#[non_exhaustive]
pub struct Counts {
    pub processes: usize,
    pub threads: usize,
    pub contexts: usize,
    pub queues: usize,
    pub calls: usize,
    pub commands: usize,
    pub cross_queue_edges: usize,
}

/// One queue's waiting on another.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct QueueWait {
    /// The queue that waits.
    pub waiter: QueueId,
    /// The queue that it waits for.
    pub producer: QueueId,
    /// How many wait-list entries join them.
    pub edges: usize,
    /// How long the waiter was idle for it.
    pub idle: Ns,
}

/// Where the time of a span went, and what to do about it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Report {
    /// The span that it covers.
    pub span: Span,
    /// What its figures rest on.
    pub(crate) basis: Basis,
    /// How much the trace holds.
    pub counts: Counts,
    /// The hang in which the run ended, if it did.
    pub hang: Option<Finding>,
    /// The part of the span that the verdict and the advice are about.
    pub(crate) steady: SteadyWork,
    /// What decides the time of the steady work.
    pub verdict: Verdict,
    /// The changes most worth making, at most three, the best first. None after a hang, which
    /// must be mended before the run is worth tuning.
    pub(crate) advice: Vec<Advice>,
    /// The critical path.
    pub(crate) path: PathCosts,
    /// Time in program builds that began before the span, summed over threads.
    pub(crate) earlier_builds: Ns,
    /// How each queue spent the span.
    pub(crate) queues: IndexVec<QueueId, QueueTime>,
    /// How each spent the steady part.
    pub(crate) steady_queues: IndexVec<QueueId, QueueTime>,
    /// How much transfer overlapped compute there.
    pub(crate) steady_overlap: Overlap,
    /// Which queue waits on which, the longest first.
    pub(crate) queue_waits: Vec<QueueWait>,
    /// How much transfer overlapped compute.
    pub overlap: Overlap,
    /// Kernels and transfers by time.
    pub(crate) statistics: Vec<Statistics>,
    /// Where the host blocked.
    pub(crate) waits: Vec<WaitLine>,
    /// What each of the user's lines cost.
    pub(crate) lines: Vec<super::LineCost>,
    /// The most device memory that was held.
    pub(crate) memory: Vec<super::MemoryPeak>,
    /// The table that `--by` asked for.
    pub(crate) breakdown: Option<super::Breakdown>,
    /// What each thread did.
    pub(crate) threads: IndexVec<ThreadId, ThreadTime>,
    /// The program's annotated ranges.
    pub(crate) ranges: Vec<RangeStatistics>,
}

impl Explain<'_> {
    /// The report of a part of the [span](Self::span), or of all of it.
    pub fn report(&self, span: Span) -> Report {
        let span = self.span.clip(span.start, span.end);
        // A window was chosen for a reason, be it the start-up.
        let judged = if span == self.span { self.steady_span() } else { span };
        let parts = self.judged(judged);
        let is_whole = parts == [span];
        let of_queues = || {
            let times =
                self.model.queues.indices().map(|it| self.queue_times(it, [&[span], &parts]));
            let (queues, steady): (IndexVec<_, _>, _) =
                times.map(|[all, steady]| (all, steady)).unzip();
            let overlap = self.overlap(span);
            let steady_overlap = if is_whole { overlap } else { self.overlap_in(&parts) };
            let path = self.path_costs(span);
            let queue_waits = self.queue_waits(span, &queues);
            let tables = (self.statistics(span), self.wait_lines(span));
            (queue_waits, (queues, steady), (overlap, steady_overlap), tables, path)
        };
        let of_steady = || {
            let steady = self.steady_work_of(span, judged);
            let waits = self.judged_wait_lines(judged);
            let advice = match steady.added {
                0 => advise::advise(self, &steady, &waits),
                added => {
                    advise::advise(self, &steady, &self.unrecorded_waits(&waits, judged, added))
                }
            };
            (advice, steady)
        };
        let ((queue_waits, queues, overlaps, (statistics, waits), path), (advice, steady)) =
            both(of_queues, of_steady);
        let threads = self.thread_times(span);
        let calls = threads.iter().map(|thread| thread.calls).sum();
        let hang = final_hang(self.model, self.graph);
        Report {
            span,
            basis: self.basis,
            counts: self.counts(span, calls, queue_waits.iter().map(|wait| wait.edges).sum()),
            verdict: Verdict::new(self.model, self.basis, &steady.path, advice.deciding),
            advice: if hang.is_some() { Vec::new() } else { advice.ranked },
            hang,
            path,
            steady,
            earlier_builds: self.earlier_builds(span),
            queues: queues.0,
            steady_queues: queues.1,
            queue_waits,
            overlap: overlaps.0,
            steady_overlap: overlaps.1,
            statistics,
            waits,
            lines: self.line_costs(span),
            memory: self.memory_peaks(span),
            breakdown: None,
            threads,
            ranges: self.range_statistics(span),
        }
    }

    /// The commands that were enqueued in a span, or ran in it.
    pub(super) fn commands_in(&self, span: Span) -> impl Iterator<Item = (CommandId, &Command)> {
        let (commands, calls) = (&self.model.commands, &self.model.calls);
        let until = commands.raw.partition_point(|command| calls[command.call].start <= span.end);
        commands.iter_enumerated().take(until).filter(move |&(id, command)| {
            let times = self.clock.placed(id);
            calls[command.call].start >= span.start
                || span.share(times.start, times.end) > 0
                || span.contains(times.start)
        })
    }

    pub(super) fn counts(&self, span: Span, calls: usize, cross_queue_edges: usize) -> Counts {
        Counts {
            processes: self.model.processes.len(),
            threads: self.model.threads.len(),
            contexts: self.model.contexts.len(),
            queues: self.model.queues.len(),
            calls,
            commands: self.commands_in(span).count(),
            cross_queue_edges,
        }
    }

    fn queue_waits(&self, span: Span, queues: &IndexVec<QueueId, QueueTime>) -> Vec<QueueWait> {
        let links = queue_links(self.model, self.commands_in(span).map(|it| it.1)).into_iter();
        let mut pairs = BTreeMap::from_iter(links.map(|it| ((it.to, it.from), (it.edges, 0))));
        for (waiter, time) in queues.iter_enumerated() {
            for &(producer, idle) in time.waited_for.iter().filter(|it| it.1 > 0) {
                pairs.entry((waiter, producer)).or_default().1 = idle;
            }
        }
        let wait =
            |((waiter, producer), (edges, idle))| QueueWait { waiter, producer, edges, idle };
        let mut waits: Vec<_> = pairs.into_iter().map(wait).collect();
        waits.sort_by_key(|wait| std::cmp::Reverse((wait.idle, wait.edges)));
        waits
    }

    fn earlier_builds(&self, span: Span) -> Ns {
        let calls = self.builds().map(|call| &self.model.calls[call]);
        let builds = calls.filter(|call| call.start < span.start);
        builds.fold(0, |sum: Ns, call| {
            sum.saturating_add(call.end().unwrap_or(span.start).min(span.start) - call.start)
        })
    }
}
