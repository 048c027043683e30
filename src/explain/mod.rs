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
mod breakdown;
mod comparable;
mod costs;
mod dependency;
mod diff;
mod host;
mod idle;
mod latency;
mod lines;
mod loops;
mod memory;
mod noise;
mod outline;
mod overlap;
mod own;
mod path;
mod phases;
mod processes;
mod report;
mod resumes;
mod span;
mod statistics;
mod steady;
mod verdict;
mod whatif;

pub(crate) use breakdown::{Breakdown, CallCost, KernelCost};
pub(crate) use comparable::{CutShort, DeviceModel, Obstacle, OpenWait, Run};
pub(crate) use costs::{Cause, Cost, CpuUse, PathCosts};
pub use dependency::{Dependency, Step};
pub(crate) use diff::{Diff, Entry, Pair, Profile, Subject};
pub(crate) use host::{ThreadTime, WaitLine};
pub(crate) use idle::{IdleCause, IdleGap, QueueTime};
pub(crate) use lines::{Doing, LineCost};
pub(crate) use loops::Loop;
pub(crate) use memory::{Holder, MemoryPeak};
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
pub(crate) use whatif::{Changes, Order, Prediction, Replayer, Unrecorded};

use crate::Analysis;
use crate::clock::{Clock, Quality};
use crate::graph::{Graph, Node, NodeId};
use crate::model::{CommandId, DeviceId, Model, Ns, ThreadId};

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
    span: Span,
    /// The node at which the span ends.
    last: Option<NodeId>,
    basis: Basis,
    delays: latency::Delays,
    processes: processes::Processes,
    resumes: resumes::Resumes,
    readings: own::Readings,
    steady: std::sync::OnceLock<steady::Steady>,
}

impl<'a> Explain<'a> {
    /// Prepares in time linear in the trace.
    pub fn new(analysis: &'a Analysis) -> Self {
        let Analysis { model, graph, clock } = analysis;
        let (span, last) = span::of(analysis);
        let (basis, delays) = (basis(analysis), latency::Delays::new(analysis));
        let (processes, readings) =
            (processes::Processes::new(analysis), own::Readings::new(analysis));
        let (resumes, steady) =
            (resumes::Resumes::new(analysis, &delays), std::sync::OnceLock::new());
        Self {
            analysis,
            model,
            graph,
            clock,
            span,
            last,
            basis,
            delays,
            processes,
            resumes,
            readings,
            steady,
        }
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

    fn device_of(&self, command: CommandId) -> DeviceId {
        self.model.queues[self.model.commands[command].queue].device
    }
}

fn basis(Analysis { model, clock, .. }: &Analysis) -> Basis {
    let measured = model.devices.indices().any(|id| clock.device(id).has_lengths());
    let (mut inferred, mut guessed_work) = (false, false);
    for (id, command) in model.commands.iter_enumerated() {
        if clock.quality(id) == Quality::Inferred {
            inferred = true;
            guessed_work |= command.kind.is_work();
        }
    }
    let timed = |timing| model.processes.iter().any(|process| process.timing == timing);
    let off = timed(crate::model::Timing::Off);
    match measured {
        false if inferred || off => Basis::NeedsTimes,
        _ if guessed_work || off || timed(crate::model::Timing::Sampled) => Basis::Estimated,
        _ => Basis::Measured,
    }
}
