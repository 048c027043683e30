//! All of the page's data that is not a column of numbers. `web/src/types.d.ts` derives from it.

use super::appearance::Appearance;
use super::iterations::Loop;
use super::preview::Preview;
use super::targets::Target;
use crate::check::{BuildLog, Conclusion, FindingKind, Severity};
use crate::model::Ns;
use serde::Serialize;
use std::collections::BTreeMap;

/// All that is not a column of numbers.
///
/// An item is a thing with identity: commands come first, then calls, then the rest (callbacks,
/// user events, ranges, losses). A slot is one shape in one row of a layout, and names an item.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Meta<'a> {
    /// One, unless the trace is too large for a page. Each has its own items and columns.
    pub parts: Vec<Part<'a>>,
    #[serde(flatten)]
    pub summary: Summary<'a>,
    #[serde(rename = "loop")]
    pub main_loop: Option<Loop>,
    /// Null if the page holds all that it speaks of.
    pub excerpt: Option<Excerpt>,
}

/// A stretch of the run, with all that happened in it.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Part<'a> {
    /// Why the page holds it.
    pub title: String,
    /// Null for the whole trace.
    pub span: Option<Span>,
    /// Whether its model reaches the end of the trace. If not, what is unfinished may end later.
    #[serde(rename = "isLast")]
    pub is_last: bool,
    /// The times to show first.
    #[serde(rename = "firstSpan")]
    pub first_span: Span,
    #[serde(flatten)]
    pub layouts: LayoutTables<'a>,
    #[serde(flatten)]
    pub details: DetailTables<'a>,
}

/// A run of which the page holds only some parts.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Excerpt {
    pub span: Span,
    /// With `--from` and `--to`, this makes the page of any other part.
    pub command: String,
}

/// What the slots' columns refer to.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct LayoutTables<'a> {
    pub lanes: Vec<Lane>,
    pub rows: RowsByView,
    pub appearances: Vec<Appearance<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Lane {
    pub title: String,
    pub detail: String,
    /// The words that other outputs have for its queue or thread.
    pub aliases: Vec<String>,
    /// A heading holds the deeper lanes that follow it.
    pub heading: bool,
    pub depth: u8,
    /// For a counter, the value that fills its row; `detail` is the unit.
    pub full: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum ViewName {
    Time,
    Order,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct RowsByView {
    pub time: Vec<RowData>,
    pub order: Vec<RowData>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct RowData {
    pub lane: usize,
    pub role: Role,
    pub slots: usize,
}

/// Slots in `path` and `idle` rows only refer to their item; the others but `host` and `command` hold a level.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Path,
    Host,
    Command,
    Idle,
    Counter,
    Memory,
}

/// What the columns of commands, calls and edges refer to.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct DetailTables<'a> {
    pub edge_kinds: Vec<EdgeKind>,
    /// What can hold up a command that is ready.
    pub delays: Vec<&'static str>,
    pub frames: Vec<String>,
    /// For each stack, the indices of its frames from the user's line outwards.
    pub sites: Vec<Vec<usize>>,
    /// Each place once, as text prints it.
    pub places: Vec<Place>,
    /// For each stack, the index of its place.
    pub place_of: Vec<usize>,
    /// Names of error codes.
    #[cfg_attr(test, ts(type = "Record<number, string>"))]
    pub errors: BTreeMap<i32, String>,
    /// The calls that only stand for ones from before a recorded window, and have no times.
    pub earlier_calls: Vec<usize>,
    pub work_sizes: Vec<String>,
    pub accesses: Vec<String>,
    /// The items after the calls.
    pub others: Vec<OtherItem<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Place {
    pub text: String,
    /// The library function that its line called.
    pub via: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct EdgeKind {
    pub name: &'static str,
    /// A key of `ARROWS` in theme.js.
    pub style: &'static str,
    /// Whether it leaves its source's start, not its end.
    pub from_start: bool,
    /// Whether it reaches its target's end, not its start.
    pub to_end: bool,
}

/// An item that is neither a command nor a call.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct OtherItem<'a> {
    pub id: String,
    pub about: Option<&'a str>,
    /// The call that made it.
    pub call: Option<usize>,
}

/// What the page says of the whole trace.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Summary<'a> {
    pub title: String,
    pub counts: String,
    pub verdict: Remark,
    pub advice: Vec<Advice<'a>>,
    /// What the report says of the loop and of what is set apart: a heading and its sentences.
    pub phases: Vec<(&'static str, Vec<Remark>)>,
    /// The time that the verdict is about, such as "the time of the loop".
    pub decided: String,
    /// The critical path of the steady work.
    pub shares: Vec<Share<'a>>,
    pub kernels: Vec<KernelRow<'a>>,
    pub lines: Vec<LineRow<'a>>,
    pub memory: Vec<MemoryPeak>,
    pub queues: Vec<String>,
    pub queue_waits: Vec<QueueWait>,
    pub findings: Vec<Finding<'a>>,
    pub conclusion: Conclusion,
    /// The end of `clweave check`'s last line.
    pub check_summary: String,
    /// Those of the notes that say what could not be checked.
    pub unchecked: Vec<String>,
    pub notes: Vec<String>,
    /// How several traces were put on one time axis.
    pub axis: Vec<String>,
    /// Of several traces, the one that the verdict and the advice are about, such as `rank 3`.
    pub last_trace: Option<&'a str>,
    /// What casts doubt on every result.
    pub warnings: Vec<String>,
    /// The view to open with.
    pub view: ViewName,
    /// What the verdict is about.
    pub steady_span: Span,
    /// The stretch that all the figures are of, if the user chose one.
    pub window: Option<Span>,
}

/// Something that is said, and where it can be seen.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Remark {
    pub text: String,
    pub target: Option<Target>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Advice<'a> {
    /// `Up to 378 ms (30%), expect 28%`.
    pub worth: String,
    pub remark: Remark,
    pub preview: Option<Preview<'a>>,
    /// Why the program may gain less than the preview shows.
    pub doubt: Option<&'static str>,
}

/// The most memory that was asked for at once on some devices.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct MemoryPeak {
    pub remark: Remark,
    pub bytes: u64,
    pub holders: Vec<Holder>,
}

/// The objects of one line that were held at a peak.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Holder {
    pub place: Remark,
    pub objects: usize,
    pub bytes: u64,
}

/// The calls of one place that do one thing.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct LineRow<'a> {
    pub place: String,
    /// Of its commands, or of its blocking function.
    pub name: &'a str,
    pub count: usize,
    pub device: Option<Ns>,
    /// Whether `device` includes times that were not measured.
    pub estimated: bool,
    pub bytes: u64,
    pub blocked: Option<Ns>,
    /// Whether one of them never returned.
    pub hangs: bool,
    pub typical: Option<Target>,
}

/// A start and an end.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Span(pub Ns, pub Ns);

impl From<crate::explain::Span> for Span {
    fn from(span: crate::explain::Span) -> Self {
        Self(span.start, span.end)
    }
}

/// The critical path's time under one name.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Share<'a> {
    pub appearance: Appearance<'a>,
    pub ns: Ns,
    pub typical: Option<Target>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct KernelRow<'a> {
    pub name: &'a str,
    /// The demangled name, if there is one, and the driver's.
    pub full_names: Vec<&'a str>,
    pub style: &'static str,
    pub count: usize,
    pub total: Option<Ns>,
    /// Whether `total` includes times that were not measured.
    pub estimated: bool,
    /// Whether the lengths are near the driver's floor, and so are upper limits.
    pub upper_limit: bool,
    pub median: Option<Ns>,
    pub p99: Option<Ns>,
    pub typical: Option<Target>,
    /// The length of the longest command that was measured.
    pub longest: Option<Ns>,
    /// The longest command.
    pub slowest: Option<Target>,
    pub bytes: u64,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct QueueWait {
    pub producer: usize,
    /// Null for the host.
    pub waiter: Option<usize>,
    pub count: usize,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Finding<'a> {
    pub kind: FindingKind,
    pub severity: Severity,
    pub message: &'a str,
    pub help: &'a str,
    pub count: usize,
    pub notes: &'a [String],
    pub logs: &'a [BuildLog],
    pub places: Vec<FindingPlace<'a>>,
    /// All that takes part, cause first.
    pub target: Option<Target>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct FindingPlace<'a> {
    pub remark: Remark,
    pub label: &'a str,
}
