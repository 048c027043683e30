//! How long each kernel, each kind of transfer and each annotated range took.

use super::{Explain, Span};
use crate::clock::{Floor, Quality};
use crate::model::{Kind, NameId, Ns};
use std::collections::BTreeMap;

/// The spread of some lengths.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Spread {
    /// Half are no longer.
    pub median: Ns,
    /// 99 in 100 are no longer.
    pub p99: Ns,
}

impl Spread {
    pub(super) fn of(lengths: &mut [Ns]) -> Option<Self> {
        let count = lengths.len().checked_sub(1)? + 1;
        let mut rank =
            |percent: usize| *lengths.select_nth_unstable((count * percent).div_ceil(100) - 1).1;
        Some(Self { median: rank(50), p99: rank(99) })
    }

    /// The same, given how often each length occurs.
    pub(super) fn of_counts(counts: impl IntoIterator<Item = (Ns, usize)>) -> Option<Self> {
        let mut counts = Vec::from_iter(counts);
        counts.sort_unstable();
        (1..counts.len()).for_each(|index| counts[index].1 += counts[index - 1].1);
        let count = counts.last()?.1;
        let rank = |percent: usize| {
            counts[counts.partition_point(|it| it.1 < (count * percent).div_ceil(100))].0
        };
        Some(Self { median: rank(50), p99: rank(99) })
    }
}

/// The lower of the two middle values, if there is no single one.
pub(super) fn median<T: Ord + Copy>(values: impl Iterator<Item = T>) -> Option<T> {
    let mut values = Vec::from_iter(values);
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable(middle).1)
}

/// The kernels of one name, or the transfers of one kind.
#[derive(Debug, Clone, PartialEq)]
pub struct Statistics {
    /// Their name.
    pub name: NameId,
    /// Their kind.
    pub kind: Kind,
    /// How many there are.
    pub count: usize,
    /// How many of them have measured times.
    pub measured: usize,
    /// Their time within the span, inferred times included.
    pub total: Ns,
    /// Of the measured ones, if there are any.
    pub spread: Option<Spread>,
    /// The least length that their driver reports.
    pub floor: Floor,
    /// The bytes that they cover.
    pub bytes: u64,
    /// Bytes a second, over the measured ones; `None` for what need not move its bytes.
    pub bandwidth: Option<f64>,
}

impl Statistics {
    /// Whether their lengths are so near the floor that they are only upper limits.
    pub fn is_upper_limit(&self) -> bool {
        self.spread.is_some_and(|spread| self.floor.is_near(spread.median))
    }
}

/// The annotated ranges of one name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RangeStatistics {
    /// The program's name for them.
    pub name: String,
    /// How many of them ended.
    pub count: usize,
    /// Their total length.
    pub total: Ns,
    /// The spread of their lengths.
    pub spread: Spread,
    /// The longest.
    pub slowest: Span,
}

#[derive(Default)]
struct Sums {
    count: usize,
    total: Ns,
    bytes: u64,
    measured_bytes: f64,
    lengths: Vec<Ns>,
    floor: Floor,
}

impl Explain<'_> {
    /// The kernels and transfers that ran in a span, the longest in total first.
    pub(crate) fn statistics(&self, span: Span) -> Vec<Statistics> {
        let mut groups = rustc_hash::FxHashMap::<NameId, Sums>::default();
        for (id, command) in self.model.commands.iter_enumerated() {
            let times = self.clock.placed(id);
            if !command.kind.is_work() || times.end < span.start || times.start > span.end {
                continue;
            }
            let sums = groups.entry(command.name).or_default();
            sums.count += 1;
            sums.total = sums.total.saturating_add(span.share(times.start, times.end));
            sums.bytes = sums.bytes.saturating_add(command.bytes);
            if self.clock.quality(id) == Quality::Measured {
                sums.lengths.push(times.end - times.start);
                sums.floor.0 = sums.floor.0.max(self.clock.floor(self.model, id).0);
                sums.measured_bytes += command.bytes as f64;
            }
        }
        let sum_up = |(name, mut sums): (NameId, Sums)| {
            let kind = self.model.names[name].kind;
            let Sums { count, total, bytes, measured_bytes, floor, .. } = sums;
            let seconds = sums.lengths.iter().map(|&length| length as f64 / 1e9).sum::<f64>();
            let moves = matches!(kind, Kind::Read | Kind::Write | Kind::Copy | Kind::Fill);
            let bandwidth = (moves && seconds > 0.0).then(|| measured_bytes / seconds);
            let (measured, spread) = (sums.lengths.len(), Spread::of(&mut sums.lengths));
            Statistics { name, kind, count, measured, total, spread, floor, bytes, bandwidth }
        };
        let mut all: Vec<_> = groups.into_iter().map(sum_up).collect();
        all.sort_by_key(|it| (std::cmp::Reverse((it.total, it.count)), it.name));
        all
    }

    /// The annotated ranges that reach into a span, the longest in total first.
    pub(crate) fn range_statistics(&self, span: Span) -> Vec<RangeStatistics> {
        let mut groups = BTreeMap::<&str, Vec<Span>>::new();
        // A range often opens before the first enqueue and closes after the last wait.
        let whole = span == self.span;
        for range in &self.model.ranges {
            let end =
                range.end.filter(|&end| whole || end >= span.start && range.start <= span.end);
            if let Some(end) = end {
                groups.entry(&range.name).or_default().push(Span { start: range.start, end });
            }
        }
        let sum_up = |(name, spans): (&str, Vec<Span>)| {
            let mut lengths: Vec<_> = spans.iter().map(|span| span.length()).collect();
            Some(RangeStatistics {
                name: name.into(),
                count: spans.len(),
                total: lengths.iter().fold(0, |sum, &length| length.saturating_add(sum)),
                spread: Spread::of(&mut lengths)?,
                slowest: spans.into_iter().max_by_key(|span| span.length())?,
            })
        };
        let mut all: Vec<_> = groups.into_iter().filter_map(sum_up).collect();
        all.sort_by_key(|it| std::cmp::Reverse(it.total));
        all
    }
}
