//! Says where the time went: critical path, idle blame, why, statistics, what-if, diff.
//!
//! ```no_run
//! use clweave::{Analysis, explain::Explain};
//!
//! let analysis = Analysis::open("trace.clweave")?;
//! let explain = Explain::new(&analysis);
//! for segment in explain.critical_path() {
//!     println!("{} to {}: {:?}", segment.start, segment.end, segment.part);
//! }
//! # Ok::<(), clweave::trace::Error>(())
//! ```

mod alike;
mod batches;
mod breakdown;
mod comparable;
mod costs;
mod counted;
mod cut_off;
mod dependency;
mod diff;
mod groups;
mod host;
mod idle;
mod instances;
mod latency;
mod lengths;
mod lines;
mod loops;
mod memory;
mod noise;
mod outline;
mod overlap;
mod own;
mod path;
mod path_sums;
mod pauses;
mod phases;
mod processes;
pub(crate) mod ranks;
mod report;
mod resumes;
mod span;
mod statistics;
mod steady;
mod totals;
mod verdict;
mod whatif;

pub(crate) use batches::{Batched, Summary};
pub(crate) use breakdown::{Breakdown, By, CallCost, KernelCost};
pub(crate) use comparable::{CutShort, DeviceModel, Obstacle, OpenWait, Run};
pub(crate) use costs::{Cause, Cost, CpuUse, PathCosts};
pub use dependency::{Dependency, Step};
pub(crate) use diff::{Diff, Entry, Pair, Profile, Subject};
pub(crate) use groups::grouped;
pub(crate) use host::{ThreadTime, WaitLine, WaitTotal};
pub(crate) use idle::{IdleCause, IdleGap, QueueTime};
pub(crate) use instances::{Instances, Wanted};
pub(crate) use lines::{Doing, LineCost};
pub(crate) use loops::{Iteration, Loop};
pub(crate) use memory::{Holder, MemoryPeak, MemoryUse};
pub(crate) use noise::{Change, Direction, Measure, NoiseBasis, Outcome, Times};
pub use overlap::Overlap;
pub use path::{Category, Part, Segment};
pub(crate) use phases::{LoopSummary, Phase, Sample, SteadyWork};
pub(crate) use report::QueueWait;
pub use report::{Counts, Report};
pub use span::Span;
pub(crate) use statistics::{RangeStatistics, Spread, Statistics};
pub(crate) use verdict::Chief;
pub use verdict::{Bottleneck, Verdict};
pub(crate) use whatif::{
    Changes, Order, Prediction, PredictionSum, Preview, Removed, Replayed, Replayer, Schedule,
    Unrecorded,
};

use crate::Analysis;
use crate::clock::{Clock, Clocks};
use crate::graph::{Graph, Node, NodeId};
use crate::model::{CommandId, DeviceId, Model, Ns, ThreadId, Timing};
use std::sync::OnceLock;

/// A stretch of host code that is shorter than this may be all a binding's work for one command.
pub(crate) const OVERHEAD: Ns = 100_000;

/// What the figures of a trace rest on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub(crate) enum Basis {
    /// Every kernel and transfer that completed has measured times.
    Measured,
    /// Some have inferred times, as with `--timing sampled`.
    Estimated,
    /// No command has measured times: timing was off, or the clock is unusable.
    NeedsTimes,
}

/// Answers questions about the time in one trace.
#[derive(Debug)]
pub struct Explain<'a> {
    analysis: &'a Analysis,
    model: &'a Model,
    graph: &'a Graph,
    clock: &'a Clock,
    /// The part of `reach` that the model answers for.
    span: Span,
    /// All that its rows cover. Loops and the critical path are looked for there.
    reach: Span,
    /// The node at which that ends.
    last: Option<NodeId>,
    basis: Basis,
    delays: latency::Delays,
    pauses: pauses::Pauses,
    processes: processes::Processes,
    resumes: resumes::Resumes,
    readings: own::Readings,
    /// For a batch, the loops of those before it.
    earlier: Option<loops::Earlier>,
    /// The critical path, from its end.
    path: OnceLock<Vec<Segment>>,
    steady: OnceLock<steady::Steady>,
}

impl<'a> Explain<'a> {
    /// Prepares in time linear in the trace.
    pub fn new(analysis: &'a Analysis) -> Self {
        let Analysis { model, graph, clock } = analysis;
        let ((reach, last), (from, to)) = (span::of(analysis), model.part.span());
        let delays = latency::Delays::new(analysis);
        Self {
            analysis,
            model,
            graph,
            clock,
            span: reach.clip(from, to),
            reach,
            last,
            basis: Basis::of(model, clock.found()),
            pauses: pauses::Pauses::new(model),
            processes: processes::Processes::new(analysis),
            resumes: resumes::Resumes::new(analysis, &delays),
            delays,
            readings: own::Readings::new(analysis),
            earlier: None,
            path: OnceLock::new(),
            steady: OnceLock::new(),
        }
    }

    /// Whether a span is that of the whole run, and not of a window or a batch.
    fn is_whole(&self, span: Span) -> bool {
        self.run() == Some(span) && self.earlier.is_none()
    }

    /// The span of the whole run, if the model has all of that.
    pub(crate) fn run(&self) -> Option<Span> {
        let part = &self.model.part;
        (part.first_dense == 0 && part.is_last).then_some(self.reach)
    }

    /// The trace.
    pub(crate) fn analysis(&self) -> &'a Analysis {
        self.analysis
    }

    /// From the first enqueue to the last command's end or wait's return.
    pub fn span(&self) -> Span {
        self.span
    }

    /// What the figures rest on.
    pub(crate) fn basis(&self) -> Basis {
        self.basis
    }

    /// When a node was done; see [`Clock::done`].
    fn done(&self, node: NodeId) -> Option<Ns> {
        self.clock.done(self.model, self.graph.node(node))
    }

    /// The thread on which a host node happened.
    pub(crate) fn thread_of(&self, node: Node) -> Option<ThreadId> {
        processes::thread_of(self.model, node)
    }

    /// The process in which a host node happened, or that enqueued a command.
    pub(crate) fn process_of(&self, node: Node) -> Option<crate::model::ProcessId> {
        self.thread_of(node).map(|thread| self.model.threads[thread].process)
    }

    /// Of several joined traces, the one in which the span ends. The steady work is its alone.
    pub(crate) fn last_trace(&self) -> Option<usize> {
        let process = self.process_of(self.graph.node(self.last?))?;
        Some(self.model.processes[process].source.as_ref()?.index)
    }

    fn device_of(&self, command: CommandId) -> DeviceId {
        self.model.queues[self.model.commands[command].queue].device
    }
}

impl Basis {
    fn of(model: &Model, Clocks { devices, .. }: &Clocks) -> Self {
        let measured = devices.iter().any(|it| it.has_lengths());
        let inferred = devices.iter().any(|it| it.inferred > 0);
        let guessed_work = devices.iter().any(|it| it.inferred_work > 0);
        let timed = |timing| model.processes.iter().any(|process| process.timing == timing);
        let off = timed(Timing::Off);
        match measured {
            false if inferred || off => Self::NeedsTimes,
            _ if guessed_work || off || timed(Timing::Sampled) => Self::Estimated,
            _ => Self::Measured,
        }
    }
}
