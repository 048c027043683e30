//! `report --json`.

mod advice;
mod breakdown;
mod memory;
mod path;
mod phases;
mod tables;

use super::check::Finding;
use super::totals::{Counts, Overlap};
use crate::check::Conclusion;
use crate::explain::{Basis, Breakdown, Category};
use crate::model::Ns;
use crate::render::report::Results;
use advice::Advice;
use path::{CriticalPath, Verdict};
use phases::{Loop, Steady};
use serde::Serialize;
use tables::{Commands, Device, Queue, QueueWait, Ranges, Thread, Waits};

/// Where the time of one trace went, and what is worth changing.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Report {
    /// How much the trace holds.
    counts: Counts,
    /// The length of the span that the report covers.
    span_ns: Ns,
    /// Where the span begins, from the start of the trace: at the first enqueue, or at `--from`.
    from_ns: Ns,
    /// Where it ends: at the last command's end or wait's return, or at `--to`.
    to_ns: Ns,
    /// Whether the commands' times were measured. With `needs_times` they count as taking no time.
    basis: Basis,
    /// The part of the span that the verdict and the advice are about.
    steady: Steady,
    /// The loop that the run spends most time in; null if it has none.
    #[serde(rename = "loop")]
    main_loop: Option<Loop>,
    /// Null unless the trace was too large to hold at once.
    batches: Option<Batches>,
    /// What recording did to the run.
    recording: Recording,
    /// What decides the time of the steady work.
    verdict: Verdict,
    /// The changes most worth making, at most three, and none after a hang. Their savings do not add up.
    advice: Vec<Advice>,
    /// Time spent compiling, which the verdict leaves out.
    set_up: SetUp,
    /// The chain of commands and host code that decides the length of the span.
    critical_path: CriticalPath,
    /// How each queue spent the span.
    queues: Vec<Queue>,
    /// Which queue waited for which, the longest first.
    queue_waits: Vec<QueueWait>,
    /// How far transfers overlapped kernels; null without times.
    overlap: Option<Overlap>,
    /// Kernels and transfers, by name.
    commands: Vec<Commands>,
    /// Where the host blocked, by line.
    waits: Vec<Waits>,
    /// Commands and waits, by the user's line and what it does; the longest first.
    lines: Vec<breakdown::Line>,
    /// With `--by kernel`: kernels by name, program and work size.
    #[serde(skip_serializing_if = "Option::is_none")]
    kernels: Option<Vec<breakdown::Kernel>>,
    /// With `--by call`: the host's calls, by function.
    #[serde(skip_serializing_if = "Option::is_none")]
    calls: Option<Vec<breakdown::Call>>,
    /// The most device memory that the program had asked for at once, on each set of devices.
    memory: Vec<memory::Memory>,
    /// What each thread did.
    threads: Vec<Thread>,
    /// The program's annotated ranges, by name.
    ranges: Vec<Ranges>,
    /// How far each device's times can be trusted.
    devices: Vec<Device>,
    /// As `clweave check --json` gives them.
    findings: Vec<Finding>,
    /// As `clweave check --json` gives it.
    conclusion: Conclusion,
    /// What is missing or doubtful in the trace, and what could not be checked.
    notes: Vec<String>,
}

/// How a trace was read in batches. Counts and totals are those of a whole read, and medians and
/// percentiles are within 1% of its.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Batches {
    /// How many there were.
    count: usize,
    /// The stretches on which the advice was found and priced.
    examined: Vec<tables::Span>,
    /// The share of the steady work, from 0 to 1, that is like them. The rest got no advice.
    covered: f64,
    /// How often the critical path of one batch did not meet that of the next.
    loose_joins: usize,
}

/// What recording did to the run.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Recording {
    /// How much longer the span is than it would be without clweave, the driver's cost of timing
    /// included. What was hidden behind other work counts for nothing.
    added_ns: Ns,
}

/// Time spent compiling. What a loop compiles again and again is steady work, and is not here.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct SetUp {
    /// Program builds that began before the span, summed over threads.
    earlier_builds_ns: Ns,
    /// Program builds on the critical path.
    builds_ns: Ns,
    /// Compilation at kernels' first launches, on the critical path.
    first_launches_ns: Ns,
    /// Loading a driver, on the critical path.
    driver_loading_ns: Ns,
}

impl Report {
    pub fn new(results: &Results) -> Self {
        let (model, report) = (results.model(), results.report);
        let timed = report.basis != Basis::NeedsTimes;
        Self {
            counts: report.counts.into(),
            span_ns: report.span.length(),
            from_ns: report.span.start,
            to_ns: report.span.end,
            basis: report.basis,
            steady: Steady::new(results),
            main_loop: report.steady.main_loop.as_ref().map(|it| Loop::new(results, it)),
            batches: report.batches.as_ref().map(|it| Batches {
                count: it.count,
                examined: it.examined.iter().map(|&span| span.into()).collect(),
                covered: it.covered,
                loose_joins: it.loose_joins,
            }),
            recording: Recording { added_ns: report.steady.added_in_all },
            verdict: Verdict::new(results),
            advice: report.advice.iter().map(|it| Advice::new(results, it)).collect(),
            set_up: SetUp {
                earlier_builds_ns: report.earlier_builds,
                builds_ns: report.path.set_up_in(Category::Build),
                first_launches_ns: report.path.set_up_in(Category::FirstLaunch),
                driver_loading_ns: report.path.set_up_in(Category::DriverLoading),
            },
            critical_path: CriticalPath::new(results),
            queues: report.queues.indices().map(|id| Queue::new(model, report, id)).collect(),
            queue_waits: report.queue_waits.iter().map(|it| QueueWait::new(it, timed)).collect(),
            overlap: timed.then(|| report.overlap.into()),
            commands: report.statistics.iter().map(|it| Commands::new(model, it, timed)).collect(),
            waits: report.waits.iter().map(|it| Waits::new(model, it)).collect(),
            lines: report.lines.iter().map(|it| breakdown::Line::new(model, it)).collect(),
            kernels: match &report.breakdown {
                Some(Breakdown::Kernels(all)) => {
                    Some(all.iter().map(|it| breakdown::Kernel::new(model, it, timed)).collect())
                }
                _ => None,
            },
            calls: match &report.breakdown {
                Some(Breakdown::Calls(all)) => {
                    Some(all.iter().map(|it| breakdown::Call::new(model, it)).collect())
                }
                _ => None,
            },
            memory: report.memory.iter().map(|it| memory::Memory::new(model, it)).collect(),
            threads: model.threads.indices().map(|id| Thread::new(model, report, id)).collect(),
            ranges: report.ranges.iter().map(Ranges::new).collect(),
            devices: model.devices.indices().map(|id| Device::new(model, report, id)).collect(),
            findings: Finding::list(model, &results.checked.findings),
            conclusion: results.checked.conclusion(),
            notes: results.notes(),
        }
    }
}
