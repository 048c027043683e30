//! The entries of a report's lists.

use crate::clock::Health;
use crate::explain::{self, IdleCause, RangeStatistics, Report, Statistics, WaitTotal};
use crate::model::{DeviceId, Model, Ns, QueueId, ThreadId};
use crate::render::json::site::Site;
use crate::render::json::{MetricTotals, metric_totals};
use serde::Serialize;
use std::collections::BTreeMap;

/// How a queue spent the span. Its busy and idle times sum to `span_ns`.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Queue {
    /// The 2 of `q2`.
    id: QueueId,
    /// The name that the program gave it by annotation.
    label: Option<String>,
    /// Time in which any of its commands ran.
    busy_ns: Ns,
    /// The rest, by what it was waiting for.
    idle_ns: Idle,
    /// The part of the idle time in which the host or the driver was compiling.
    compiling_ns: Ns,
}

/// A queue's idle time, by what it was waiting for.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Idle {
    /// Its next command was not yet enqueued, or there was none.
    host: Ns,
    /// Its next command waited for one on another queue.
    other_queue: Ns,
    /// Its next command waited for a user event.
    user_event: Ns,
    /// Its next command was ready.
    driver: Ns,
    /// Its process had not begun, had ended, or was waiting for a child.
    other_process: Ns,
}

impl Queue {
    pub fn new(model: &Model, report: &Report, id: QueueId) -> Self {
        let idle = |cause: IdleCause| report.queues[id].idle[cause as usize];
        Self {
            id,
            label: model.queues[id].label.clone(),
            busy_ns: report.queues[id].busy,
            compiling_ns: report.queues[id].compiling.iter().sum(),
            idle_ns: Idle {
                host: idle(IdleCause::Host),
                other_queue: idle(IdleCause::OtherQueue),
                user_event: idle(IdleCause::UserEvent),
                driver: idle(IdleCause::Driver),
                other_process: idle(IdleCause::OtherProcess),
            },
        }
    }
}

/// One queue's waits for another.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct QueueWait {
    /// The id of the queue that waited.
    waiter: QueueId,
    /// The id of the queue that it waited for.
    producer: QueueId,
    /// How many wait-list entries join the two.
    edges: usize,
    /// How long the waiter was idle because of them; null without times.
    idle_ns: Option<Ns>,
}

impl QueueWait {
    pub fn new(wait: &explain::QueueWait, timed: bool) -> Self {
        let idle_ns = timed.then_some(wait.idle);
        Self { waiter: wait.waiter, producer: wait.producer, edges: wait.edges, idle_ns }
    }
}

/// The kernels or transfers of one name.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Commands {
    /// A kernel's name as the driver gave it, or else the same as `kind`.
    name: String,
    /// The whole C++ name of a kernel whose `name` is mangled.
    #[serde(skip_serializing_if = "Option::is_none")]
    demangled: Option<String>,
    /// `kernel`, `read`, `write`, `copy`, `fill`, `map`, `unmap`, `migrate` or `other`.
    kind: &'static str,
    /// How many there are.
    count: usize,
    /// How many of them have measured times.
    measured: usize,
    /// Their time within the span, inferred times included; null without times.
    total_ns: Option<Ns>,
    /// The median length of the measured ones; null if there are none.
    median_ns: Option<Ns>,
    /// The 99th percentile of the same.
    p99_ns: Option<Ns>,
    /// Whether their lengths are near the least that the driver reports, and so are upper limits.
    upper_limit: bool,
    /// The bytes that they cover.
    bytes: u64,
    /// The rate of the measured ones; null for commands that need not move their bytes.
    bytes_per_second: Option<f64>,
}

impl Commands {
    pub fn new(model: &Model, statistics: &Statistics, timed: bool) -> Self {
        Self {
            name: model.names[statistics.name].text.clone(),
            demangled: model.demangled_name(statistics.name).map(Into::into),
            kind: statistics.kind.name(),
            count: statistics.count,
            measured: statistics.measured,
            total_ns: timed.then_some(statistics.total),
            median_ns: statistics.spread.map(|spread| spread.median),
            p99_ns: statistics.spread.map(|spread| spread.p99),
            upper_limit: statistics.is_upper_limit(),
            bytes: statistics.bytes,
            bytes_per_second: statistics.bandwidth,
        }
    }
}

/// The host's waits at one line.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Waits {
    /// The blocking function, such as `clFinish`.
    function: &'static str,
    /// The line.
    site: Site,
    /// How many waits it made.
    count: usize,
    /// Their time within the span.
    blocked_ns: Ns,
    /// How many of them never returned.
    never_returned: usize,
    /// The share of that time, from 0 to 1, that the thread was on a processor: near 1 if the
    /// driver spins. It needs `record --cpu-metrics cpu-time`.
    cpu_share: Option<f64>,
}

impl Waits {
    pub fn new(model: &Model, line: &WaitTotal) -> Self {
        Self {
            function: line.function.name(),
            site: Site::of(model, line.site),
            count: line.count,
            blocked_ns: line.blocked,
            never_returned: line.never_returned,
            cpu_share: line.cpu.share(),
        }
    }
}

/// What a host thread did.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Thread {
    /// Its index in this list, and in the JSON export's.
    id: ThreadId,
    /// The system's id, as `top -H` shows it.
    tid: u64,
    /// What `pthread_self()` gives.
    pthread: u64,
    /// The last name that it was seen with.
    name: String,
    /// Whether it is the driver's, and only ran the program's callbacks.
    driver: bool,
    /// How many OpenCL calls it began within the span.
    calls: usize,
    /// Its time in blocking calls.
    blocked_ns: Ns,
    /// Its host time on the critical path.
    on_path_ns: Ns,
    /// Its total of each recorded CPU metric over the whole run; null for one that was not read.
    metrics: MetricTotals,
}

impl Thread {
    pub fn new(model: &Model, report: &Report, id: ThreadId) -> Self {
        let thread = &model.threads[id];
        Self {
            id,
            tid: thread.tid,
            pthread: thread.pthread,
            name: thread.name.clone(),
            driver: thread.driver,
            calls: report.threads[id].calls,
            blocked_ns: report.threads[id].blocked,
            on_path_ns: report.path.threads.get(&id).copied().unwrap_or(0),
            metrics: metric_totals(model, id),
        }
    }
}

/// The annotated ranges of one name.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Ranges {
    /// The program's name for them.
    name: String,
    /// How many of them ended.
    count: usize,
    /// Their total length.
    total_ns: Ns,
    /// Their median length.
    median_ns: Ns,
    /// The 99th percentile of their lengths.
    p99_ns: Ns,
    /// The longest, which `--from` and `--to` can select.
    slowest: Span,
}

/// A stretch of time, in nanoseconds from the start of the trace.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Span {
    /// When it began.
    start: Ns,
    /// When it ended.
    end: Ns,
}

impl From<explain::Span> for Span {
    fn from(explain::Span { start, end }: explain::Span) -> Self {
        Self { start, end }
    }
}

impl Ranges {
    pub fn new(ranges: &RangeStatistics) -> Self {
        Self {
            name: ranges.name.clone(),
            count: ranges.count,
            total_ns: ranges.total,
            median_ns: ranges.spread.median,
            p99_ns: ranges.spread.p99,
            slowest: ranges.slowest.into(),
        }
    }
}

/// A device, and how far its times can be trusted.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Device {
    /// Its index in this list, and in the JSON export's.
    id: DeviceId,
    /// `CL_DEVICE_NAME`.
    name: String,
    /// The state of its clock.
    clock: Health,
    /// How far its times may be off against the host's; null if the clocks could not be aligned.
    uncertainty_ns: Option<Ns>,
    /// How much faster than the host's its clock runs, in parts per million; 0 if the run does not show.
    drift_ppm: f64,
    /// The width of its counter, if that wrapped.
    wrapped_bits: Option<u32>,
    /// How many of its commands have measured times.
    measured: usize,
    /// How many have inferred ones.
    inferred: usize,
    /// How many commands had times that were `zero`, `constant`, `stale`, `shared`, `backward`, `late` or
    /// `impossible`.
    faults: BTreeMap<&'static str, usize>,
}

impl Device {
    pub fn new(model: &Model, report: &Report, id: DeviceId) -> Self {
        let clock = &report.clocks.devices[id];
        Self {
            id,
            name: model.devices[id].name.clone(),
            clock: clock.health,
            uncertainty_ns: clock.uncertainty,
            drift_ppm: clock.drift_ppm,
            wrapped_bits: clock.wrapped_bits,
            measured: clock.measured,
            inferred: clock.inferred,
            faults: clock.faults.iter().map(|&(fault, count)| (fault.name(), count)).collect(),
        }
    }
}
