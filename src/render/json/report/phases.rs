//! A report's steady work and its loop.

use super::path::Part;
use crate::explain::{LoopSummary, Sample};
use crate::model::Ns;
use crate::render::report::Results;
use serde::Serialize;

/// The span without start-up, tear-down and compilation. With `--from` or `--to`, only compilation
/// is left out.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Steady {
    /// Where it begins.
    from_ns: Ns,
    /// Where it ends.
    to_ns: Ns,
    /// Its length without compilation, `between_loops_ns` and `added_ns`.
    work_ns: Ns,
    /// What recording added to it, if that is over 5%; otherwise 0. The verdict, the advice and
    /// `parts` leave this out.
    added_ns: Ns,
    /// The time before it, without compilation.
    start_up_ns: Ns,
    /// The time that is set apart between its loops, without compilation.
    between_loops_ns: Ns,
    /// The time after it, without compilation.
    tear_down_ns: Ns,
    /// How many loops follow one another in it.
    loops: usize,
    /// Its critical path by cause, the greatest first. The parts sum to `work_ns`.
    parts: Vec<Part>,
}

impl Steady {
    pub fn new(results: &Results) -> Self {
        let steady = &results.report.steady;
        Self {
            from_ns: steady.span.start,
            to_ns: steady.span.end,
            work_ns: steady.work,
            added_ns: steady.added,
            start_up_ns: steady.start_up.work,
            between_loops_ns: steady.between.work,
            tear_down_ns: steady.tear_down.work,
            loops: steady.loops,
            parts: Part::list(results, steady.path.steady()),
        }
    }
}

/// A loop. The lengths of its iterations leave out compilation. First iterations that are set apart
/// as start-up count only in `iterations`, `from_ns` and `total_ns`.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Loop {
    /// How many of its iterations lie in the span.
    iterations: usize,
    /// Where the first begins.
    from_ns: Ns,
    /// Where the last ends.
    to_ns: Ns,
    /// Half of them took no longer.
    median_ns: Ns,
    /// 99 in 100 took no longer.
    p99_ns: Ns,
    /// Their total.
    total_ns: Ns,
    /// How many commands an iteration usually has.
    commands: usize,
    /// The name of the annotated ranges that mark it; null if clweave found it by itself.
    range: Option<String>,
    /// An iteration of the median length. Its parts are the mean over those of about that length.
    typical: Iteration,
    /// How many iterations took over 1.5 times the median.
    slow: usize,
    /// How much longer than the median those took, in all.
    excess_ns: Ns,
    /// Up to five of them, the slowest first.
    slowest: Vec<Iteration>,
}

/// One iteration.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Iteration {
    /// Its place in the loop, from 0.
    index: usize,
    /// Where it begins.
    from_ns: Ns,
    /// Where it ends.
    to_ns: Ns,
    /// Its length without compilation.
    work_ns: Ns,
    /// The ten greatest parts of its critical path. For a slow iteration, `time_ns` is what a part
    /// has more than in the typical one.
    parts: Vec<Part>,
}

impl Loop {
    pub fn new(results: &Results, summary: &LoopSummary) -> Self {
        let all = &summary.within;
        let iteration = |Sample { index, iteration, costs }: &Sample| Iteration {
            index: *index,
            from_ns: iteration.span.start,
            to_ns: iteration.span.end,
            work_ns: iteration.work,
            parts: Part::list(results, costs.iter().take(10)),
        };
        Self {
            iterations: all.count(),
            from_ns: all.span.start,
            to_ns: all.span.end,
            median_ns: summary.warm.spread.median,
            p99_ns: summary.warm.spread.p99,
            total_ns: all.work(),
            commands: summary.warm.usual_commands,
            range: all.range.clone(),
            typical: iteration(&summary.typical),
            slow: summary.slow,
            excess_ns: summary.excess,
            slowest: summary.slowest.iter().map(iteration).collect(),
        }
    }
}
