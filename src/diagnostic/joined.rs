//! How several traces were put on one time axis, and how far that can be trusted.

use super::TraceNote;

/// A fact about several traces that are read together. `traces` are labels, such as `rank 3`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "a field is what its name says")]
pub enum JoinNote {
    /// So many traces share one monotonic clock.
    OneClock { count: usize },
    /// So many traces are lined up by their hosts' wall clocks. By those, the ranks of one job
    /// ended within `ends_ns` of each other.
    WallClocks { count: usize, hosts: Vec<String>, ends_ns: Option<i64> },
    /// By those clocks, one trace ended before another began.
    InTurn { first: String, then: String, gap_ns: i64 },
    /// These lie too far from the others to be placed by their clock, which may be the others' too.
    FarApart { traces: Vec<String>, gap_ns: i64, same_clock: bool },
    /// These have no wall-clock anchor.
    NoAnchor { traces: Vec<String> },
    /// Nothing shows what one trace's processes waited for in another.
    NoMessages,
    /// The traces have different CPU metrics, so none is kept.
    MetricsDiffer,
    /// A note that only some of the traces have.
    Of { traces: Vec<String>, note: Box<TraceNote> },
}
