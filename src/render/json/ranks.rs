//! `report --json` of several traces.

use super::{Report, Stream};
use crate::explain::ranks::{self, Tally, Work};
use crate::model::Ns;
use crate::render::report::{Results, Row, Several};
use serde::Serialize;

/// The reports of several traces, such as the ranks of an MPI run.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Reports<'a> {
    /// A report for each trace, in the order given.
    pub traces: Stream<'a, TraceReport>,
    #[serde(flatten)]
    pub summary: super::Later<'a, Summary>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Summary {
    /// The path of the trace with the longest span.
    slowest: Option<String>,
    /// How evenly the traces share their work. It is null unless they are different ranks or ran at
    /// the same time, and two of them can be compared.
    imbalance: Option<Imbalance>,
    /// How the traces were put on one time axis, and how far that can be trusted.
    notes: Vec<String>,
}

/// One report among several.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct TraceReport {
    /// The trace's path, as it was given.
    trace: String,
    /// Its MPI rank, if it has one.
    rank: Option<u32>,
    /// The machine that ran it.
    host: String,
    /// Where its own time 0 lies on the axis that this report's times are on.
    start_ns: Ns,
    /// The time in its span in which any of its kernels or transfers ran; null without times.
    device_ns: Option<Ns>,
    /// The time in its span in which any of its threads waited in OpenCL.
    blocked_ns: Ns,
    /// Whether `imbalance` can count it: it has kernels or transfers, and no missing calls.
    comparable: bool,
    #[serde(flatten)]
    report: Report,
}

/// How the comparable traces differ. A wait for another rank shows as host time, so uneven host
/// code cannot be seen.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Imbalance {
    /// How many traces are compared.
    traces: usize,
    /// What stands for a trace's work.
    work: Work,
    /// Whether some device times are inferred, which also evens out the iterations.
    estimated: bool,
    /// The work in all.
    total: RankSpread,
    /// Whether their loops have the same count and median length, to within 5%.
    in_step: bool,
    /// How many traces `iterations` covers: those whose loops have the most common count.
    traces_in_iterations: usize,
    /// The sum of the iterations' `excess_ns`.
    iterations_excess_ns: Ns,
    /// Each iteration. It is empty if no two loops have the same count.
    iterations: Vec<SharedIteration>,
    /// Kernels and transfers by name, the most uneven first.
    kernels: Vec<SharedKernel>,
}

/// One time, over the traces.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct RankSpread {
    /// The least that a trace has.
    least_ns: Ns,
    /// The mean, which even shares would give.
    mean_ns: Ns,
    /// The most that a trace has.
    most_ns: Ns,
    /// The most less the mean.
    excess_ns: Ns,
    /// The index in `traces` of the first that has the most.
    most_on: usize,
}

/// The same iteration of several traces.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct SharedIteration {
    /// When it began in the first trace to begin it.
    from_ns: Ns,
    /// When it ended in the last.
    to_ns: Ns,
    /// Its length in the trace where that is least, without compilation.
    shortest_ns: Ns,
    /// The same where that is greatest.
    longest_ns: Ns,
    #[serde(flatten)]
    work: RankSpread,
}

/// The kernels of one name, or the transfers of one kind. A trace that has none counts as 0.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct SharedKernel {
    /// A kernel's name as the driver gives it, or else the same as `kind`.
    name: String,
    /// `kernel`, `read`, `write` and so on.
    kind: &'static str,
    /// How many traces have any.
    traces: usize,
    /// The fewest that a trace has.
    least_count: i64,
    /// The most that a trace has.
    most_count: i64,
    /// Their time in each trace; null unless `work` is `device`.
    time: Option<RankSpread>,
    /// Whether some of that is inferred.
    estimated: bool,
}

impl From<Tally> for RankSpread {
    fn from(it: Tally) -> Self {
        let (mean_ns, excess_ns, most_on) = (it.mean(), it.excess(), it.most_on());
        Self { least_ns: it.least, mean_ns, most_ns: it.most, excess_ns, most_on }
    }
}

impl TraceReport {
    pub fn new(row: &Row, start_ns: Ns, results: &Results) -> Self {
        let is_timed = row.rank.basis != crate::explain::Basis::NeedsTimes;
        Self {
            trace: row.source.path.clone(),
            rank: row.source.rank,
            host: results.model().host.clone(),
            start_ns,
            device_ns: is_timed.then_some(row.rank.total.device),
            blocked_ns: row.rank.total.blocked,
            comparable: row.rank.left_out.is_none(),
            report: Report::new(results),
        }
    }
}

impl Summary {
    pub fn new(all: &Several) -> Self {
        Self {
            slowest: all.slowest().map(|row| row.source.path.clone()),
            imbalance: all.imbalance().as_ref().map(Imbalance::new),
            notes: all.notes.clone(),
        }
    }
}

impl Imbalance {
    fn new(all: &ranks::Imbalance) -> Self {
        let iterations = all.steps.iter().map(|it| SharedIteration {
            from_ns: it.span.start,
            to_ns: it.span.end,
            shortest_ns: it.length.least,
            longest_ns: it.length.most,
            work: it.work(all.work).into(),
        });
        let kernels = all.kernels.iter().map(|it| SharedKernel {
            name: it.name.text.to_string(),
            kind: it.name.kind.name(),
            traces: it.ranks,
            least_count: it.count.least,
            most_count: it.count.most,
            time: (all.work == Work::Device).then(|| it.time.into()),
            estimated: it.is_estimate,
        });
        Self {
            traces: all.total.ranks(),
            work: all.work,
            estimated: all.is_estimate,
            total: all.total.into(),
            in_step: all.is_in_step(),
            traces_in_iterations: all.steps.first().map_or(0, |it| it.length.ranks()),
            iterations_excess_ns: all.excess_in_steps().0,
            iterations: iterations.collect(),
            kernels: kernels.collect(),
        }
    }
}
