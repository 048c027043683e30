//! How long each kernel, each kind of transfer and each annotated range took.

use super::Span;
use super::counted::{Counted, Row};
use super::lengths::Lengths;
use crate::clock::{Floor, Quality};
use crate::model::{Kind, Model, NameId, Ns};
use index_vec::IndexVec;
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
    /// When the longest of those ran.
    pub longest: Option<Span>,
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

#[derive(Clone, Default)]
struct Sums {
    count: usize,
    total: Ns,
    bytes: u64,
    measured_bytes: f64,
    lengths: Lengths,
    longest: Option<Span>,
    floor: Floor,
}

/// The kernels and transfers that ran, by name.
#[derive(Default)]
pub(super) struct NameSums(IndexVec<NameId, Sums>);

impl NameSums {
    pub fn add(&mut self, counted: Counted, &Row { id, command, is_new, is_timed }: &Row) {
        let (model, clock, span) = (counted.explain.model, counted.explain.clock, counted.span);
        let times = clock.placed(id);
        if !command.kind.is_work() || times.end < span.start || times.start > span.end {
            return;
        }
        if self.0.len() <= command.name {
            self.0.resize(model.names.len(), Sums::default());
        }
        let sums = &mut self.0[command.name];
        if is_new {
            sums.count += 1;
            sums.bytes = sums.bytes.saturating_add(command.bytes);
        }
        if is_timed {
            sums.total = sums.total.saturating_add(span.share(times.start, times.end));
        }
        if is_timed && clock.quality(id) == Quality::Measured {
            sums.lengths.add(times.end - times.start);
            if sums.longest.is_none_or(|it| it.length() < times.end - times.start) {
                sums.longest = Some(Span { start: times.start, end: times.end });
            }
            sums.floor.0 = sums.floor.0.max(clock.floor(model, id).0);
            sums.measured_bytes += command.bytes as f64;
        }
    }

    pub fn bound(&mut self) {
        self.0.iter_mut().for_each(|sums| sums.lengths.bound());
    }

    /// The longest in total first.
    pub fn finish(&self, model: &Model) -> Vec<Statistics> {
        let sum_up = |(name, sums): (NameId, &Sums)| {
            let kind = model.names[name].kind;
            let &Sums { count, total, bytes, measured_bytes, floor, longest, ref lengths } = sums;
            let (seconds, measured, spread) =
                (lengths.seconds(), lengths.count(), lengths.spread());
            let moves = matches!(kind, Kind::Read | Kind::Write | Kind::Copy | Kind::Fill);
            let bandwidth = (moves && seconds > 0.0).then(|| measured_bytes / seconds);
            Statistics {
                name,
                kind,
                count,
                measured,
                total,
                spread,
                longest,
                floor,
                bytes,
                bandwidth,
            }
        };
        let mut all =
            Vec::from_iter(self.0.iter_enumerated().filter(|it| it.1.count > 0).map(sum_up));
        all.sort_by_key(|it| (std::cmp::Reverse((it.total, it.count)), it.name));
        all
    }
}

/// The annotated ranges of each name: their total, their lengths and the longest.
#[derive(Default)]
pub(super) struct RangeSums(BTreeMap<String, (Ns, Lengths, Span)>);

impl RangeSums {
    pub fn add(&mut self, counted: Counted) {
        for range in counted.explain.model.ranges.iter().filter(|it| !it.is_cut) {
            let Some(end) = range.end.filter(|&end| counted.has(end)) else { continue };
            // A range often opens before the first enqueue and closes after the last wait.
            if !counted.is_whole && (end < counted.span.start || range.start > counted.span.end) {
                continue;
            }
            let span = Span { start: range.start, end };
            let (total, lengths, slowest) = match self.0.get_mut(&range.name) {
                Some(known) => known,
                None => self.0.entry(range.name.clone()).or_insert((0, Lengths::default(), span)),
            };
            *total = total.saturating_add(span.length());
            lengths.add(span.length());
            *slowest = std::cmp::max_by_key(*slowest, span, |it| it.length());
        }
    }

    pub fn bound(&mut self) {
        self.0.values_mut().for_each(|sums| sums.1.bound());
    }

    /// The longest in total first.
    pub fn finish(&self) -> Vec<RangeStatistics> {
        let mut all = Vec::from_iter(self.0.iter().filter_map(|(name, sums)| {
            let &(total, ref lengths, slowest) = sums;
            let (name, count, spread) = (name.clone(), lengths.count(), lengths.spread()?);
            Some(RangeStatistics { name, count, total, spread, slowest })
        }));
        all.sort_by_key(|it| std::cmp::Reverse(it.total));
        all
    }
}
