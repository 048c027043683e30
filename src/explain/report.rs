//! Everything that a report says of one trace.

use super::overlap::OverlapSums;
use super::totals::Totals;
use super::{
    Basis, Batched, Bottleneck, By, Explain, Overlap, PathCosts, QueueTime, RangeStatistics, Span,
    Statistics, SteadyWork, ThreadTime, Verdict, WaitTotal,
};
use crate::Analysis;
use crate::advise::{self, Advice, Advised, Examined, Ranked};
use crate::analysis::both;
use crate::check::{Finding, final_hang};
use crate::clock::Clocks;
use crate::model::{Ns, QueueId, ThreadId};
use index_vec::IndexVec;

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
    /// How many commands were still in flight when recording stopped, if that forbids a verdict.
    pub(crate) cut_off: Option<usize>,
    /// The part of the span that the verdict and the advice are about.
    pub(crate) steady: SteadyWork,
    /// What decides the time of the steady work.
    pub verdict: Verdict,
    /// The changes most worth making, at most three, the best first. None after a hang, which
    /// must be mended before the run is worth tuning.
    pub(crate) advice: Vec<Ranked>,
    /// The critical path.
    pub(crate) path: PathCosts,
    /// Time in program builds that began before the span, summed over threads.
    pub(crate) earlier_builds: Ns,
    /// Whether each queue has any command.
    pub(crate) used_queues: IndexVec<QueueId, bool>,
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
    pub(crate) waits: Vec<WaitTotal>,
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
    /// How far the devices' times can be trusted.
    pub(crate) clocks: Clocks,
    /// What follows from it if the trace was read in batches.
    pub(crate) batches: Option<Batched>,
}

/// How the time of a span, or of its steady part, was spent on the devices.
pub(super) struct DeviceTime {
    pub queues: IndexVec<QueueId, QueueTime>,
    pub overlap: Overlap,
}

/// All that a report says besides its [`Totals`].
pub(super) struct Explained {
    pub span: Span,
    pub path: PathCosts,
    /// In the span, and in its steady part.
    pub devices: [DeviceTime; 2],
    pub steady: SteadyWork,
    pub advice: Advised,
    pub clocks: Clocks,
    pub batches: Option<Batched>,
}

impl Report {
    /// `analysis` is the last that was added to the totals.
    pub(super) fn new(analysis: &Analysis, totals: Totals, explained: Explained) -> Self {
        let Analysis { model, graph, .. } = analysis;
        let Explained { span, path, devices: [all, judged], steady, advice, clocks, batches } =
            explained;
        let hang = model.part.is_last.then(|| final_hang(model, graph)).flatten();
        let (basis, cut_off) =
            (Basis::of(model, &clocks), super::cut_off::count(analysis, steady.span, steady.work));
        Self {
            span,
            basis,
            counts: totals.counts(model),
            verdict: match cut_off {
                Some(_) => Verdict { bottleneck: Bottleneck::NeedsTimes, time: 0, chief: None },
                None => Verdict::new(model, basis, &steady.path, advice.deciding),
            },
            advice: if hang.is_some() || cut_off.is_some() { Vec::new() } else { advice.ranked },
            hang,
            cut_off,
            path,
            earlier_builds: totals.earlier_builds,
            queue_waits: totals.queue_waits(&all.queues),
            queues: all.queues,
            steady_queues: judged.queues,
            overlap: all.overlap,
            steady_overlap: judged.overlap,
            statistics: totals.names.finish(model),
            waits: totals.host.waits(),
            lines: totals.lines.finish(steady.span),
            breakdown: totals.table.as_ref().map(|table| table.finish()),
            ranges: totals.ranges.finish(),
            threads: totals.host.threads,
            memory: totals.memory,
            used_queues: totals.used_queues,
            steady,
            clocks,
            batches,
        }
    }
}

impl Explain<'_> {
    /// The report of a part of the [span](Self::span), or of all of it.
    pub fn report(&self, span: Span) -> Report {
        self.report_by(span, None)
    }

    /// The same with one more table.
    pub(crate) fn report_by(&self, span: Span, by: Option<By>) -> Report {
        let span = self.span.clip(span.start, span.end);
        // A window was chosen for a reason, be it the start-up.
        let judged = if span == self.span { self.steady_span() } else { span };
        let parts = self.judged(judged);
        // Of several traces, the tables are of all, and the rest is of the one that ends last.
        let own = span.clip(self.steady().shape.span.start, span.end);
        let of_all = || {
            let times =
                self.model.queues.indices().map(|it| self.queue_times(it, [&[span], &parts]));
            let (queues, steady) = times.map(|[all, steady]| (all, steady)).unzip();
            let mut overlaps = self.overlap_sums(span, &[&parts[..], &[span]].concat());
            let (overlap, steady_overlap) =
                (OverlapSums::total(overlaps.pop()), OverlapSums::total(overlaps));
            let devices = [(queues, overlap), (steady, steady_overlap)]
                .map(|(queues, overlap)| DeviceTime { queues, overlap });
            let mut totals = Totals::new(by);
            totals.add(self.counted(span), vec![judged.start]);
            (devices, self.path_costs(own), totals)
        };
        let of_steady = || {
            let steady = self.steady_work_of(own, judged);
            let examined = self.run().is_none().then_some(Examined { analysis: None, span });
            let ranked = |advice| Ranked { advice, examined: examined.clone() };
            let advice = self.advice(&steady).into_iter().map(ranked).collect();
            (advise::rank(self.model, advice, steady.work), steady)
        };
        let ((devices, path, totals), (advice, steady)) = both(of_all, of_steady);
        let clocks = self.clock.found().clone();
        let explained =
            Explained { span: own, path, devices, steady, advice, clocks, batches: None };
        Report::new(self.analysis, totals, explained)
    }

    /// All changes to some steady work that are worth naming.
    pub(super) fn advice(&self, steady: &SteadyWork) -> Vec<Advice> {
        let waits = self.judged_wait_lines(steady.span);
        match steady.added {
            0 => advise::find(self, steady, &waits),
            added => advise::find(self, steady, &self.unrecorded_waits(&waits, steady.span, added)),
        }
    }
}
