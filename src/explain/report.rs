//! Everything that a report says of one trace.

use super::{
    Basis, Explain, Overlap, PathCosts, QueueTime, RangeStatistics, Span, Statistics, ThreadTime,
    Verdict, WaitLine,
};
use crate::advise::{self, Advice};
use crate::analysis::both;
use crate::check::{Finding, final_hang};
use crate::graph::queue_links;
use crate::model::{Ns, QueueId, ThreadId};
use index_vec::IndexVec;
use std::collections::BTreeMap;

/// How much a trace holds. Calls, commands and edges are those enqueued within the span, if
/// that is only a part.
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
    /// What decides the run time.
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
    /// Which queue waits on which, the longest first.
    pub(crate) queue_waits: Vec<QueueWait>,
    /// How much transfer overlapped compute.
    pub overlap: Overlap,
    /// Kernels and transfers by time.
    pub(crate) statistics: Vec<Statistics>,
    /// Where the host blocked.
    pub(crate) waits: Vec<WaitLine>,
    /// What each thread did.
    pub(crate) threads: IndexVec<ThreadId, ThreadTime>,
    /// The program's annotated ranges.
    pub(crate) ranges: Vec<RangeStatistics>,
}

impl Explain<'_> {
    /// The report of a part of the [span](Self::span), or of all of it.
    pub fn report(&self, span: Span) -> Report {
        let span = self.span.clip(span.start, span.end);
        let of_queues = || {
            let queues: IndexVec<_, _> =
                self.model.queues.indices().map(|queue| self.queue_time(queue, span)).collect();
            (self.queue_waits(span, &queues), queues, self.overlap(span), self.statistics(span))
        };
        let of_path = || {
            let (path, waits) = (self.path_costs(span), self.wait_lines(span));
            (advise::advise(self, span, &path, &waits), path, waits)
        };
        let ((queue_waits, queues, overlap, statistics), (advice, path, waits)) =
            both(of_queues, of_path);
        let threads = self.thread_times(span);
        let calls = threads.iter().map(|thread| thread.calls).sum();
        let hang = final_hang(self.model, self.graph);
        Report {
            span,
            basis: self.basis,
            counts: self.counts(span, calls, queue_waits.iter().map(|wait| wait.edges).sum()),
            verdict: Verdict::new(self.basis, &path, advice.deciding),
            advice: if hang.is_some() { Vec::new() } else { advice.ranked },
            hang,
            path,
            earlier_builds: self.earlier_builds(span),
            queues,
            queue_waits,
            overlap,
            statistics,
            waits,
            threads,
            ranges: self.range_statistics(span),
        }
    }

    /// The commands that were enqueued in a span.
    fn enqueued_in(&self, span: Span) -> &[crate::model::Command] {
        let (commands, calls) = (&self.model.commands.raw, &self.model.calls);
        let until = commands.partition_point(|command| calls[command.call].start <= span.end);
        let from =
            commands[..until].partition_point(|command| calls[command.call].start < span.start);
        &commands[from..until]
    }

    pub(super) fn counts(&self, span: Span, calls: usize, cross_queue_edges: usize) -> Counts {
        Counts {
            processes: self.model.processes.len(),
            threads: self.model.threads.len(),
            contexts: self.model.contexts.len(),
            queues: self.model.queues.len(),
            calls,
            commands: self.enqueued_in(span).len(),
            cross_queue_edges,
        }
    }

    fn queue_waits(&self, span: Span, queues: &IndexVec<QueueId, QueueTime>) -> Vec<QueueWait> {
        let links = queue_links(self.model, self.enqueued_in(span)).into_iter();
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
        let calls = self.delays.set_up.iter().map(|&call| &self.model.calls[call]);
        let builds = calls.filter(|call| call.function.is_build() && call.start < span.start);
        builds.fold(0, |sum: Ns, call| {
            sum.saturating_add(call.end().unwrap_or(span.start).min(span.start) - call.start)
        })
    }
}
