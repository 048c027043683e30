//! Puts several traces, such as the ranks of an MPI job, on one time axis.
//!
//! Traces of one host and boot share its monotonic clock. Others are placed by their wall-clock
//! anchors. A trace that has no anchor, or lies far from the rest, begins where they begin.

use super::hosts::{SAME_EPOCH_NS, epoch};
use super::{Anchor, Host, Trace, file_name};
use crate::diagnostic::{JoinNote, TraceNote};
use std::collections::BTreeSet;
use std::sync::Arc;

/// Ranks of one clock with a longer gap between them are of different runs.
const OTHER_RUN_NS: i128 = 60_000_000_000;
/// On Windows the boot gap is read only to about 16 ms.
const SAME_BOOT_GAP_NS: u64 = 100_000_000;

/// One of several traces that are read together.
#[derive(Debug, PartialEq, Eq)]
pub struct Source {
    /// Its place among them: by rank, or else as they were given.
    pub index: usize,
    /// Its path, as it was given.
    pub path: String,
    /// `rank 3`; or its file's name, if no rank tells it from the others.
    pub label: String,
    pub rank: Option<u32>,
    /// Where its own time 0 lies on the common axis.
    pub start: i64,
}

/// All that is needed of a trace to place it.
pub struct Extent {
    path: String,
    rank: Option<u32>,
    /// `None` if it has no process.
    readings: Option<Readings>,
}

/// On the trace's monotonic clock.
struct Readings {
    /// Its time 0.
    origin: u64,
    began: u64,
    ended: u64,
    anchor: Option<Anchor>,
    host: Host,
    /// Whether it has several hosts, and so a clock that no other trace shares in full.
    is_mixed: bool,
}

/// Where each of several traces lies.
pub struct Lineup {
    /// In the order in which the traces were given.
    pub sources: Vec<Arc<Source>>,
    /// How far the axis can be trusted.
    pub notes: Vec<JoinNote>,
    /// Whether they ran side by side: they are different ranks, or they overlap in time.
    pub is_one_job: bool,
    /// What every trace's monotonic clock is made to read at time 0.
    origin: u64,
}

/// A trace with an anchor, in wall time. No damaged file can make these sums overflow.
struct Timed {
    given: usize,
    /// The first trace that has its clock.
    clock: usize,
    origin: i128,
    began: i128,
    ended: i128,
}

impl Trace {
    /// What a [`Lineup`] needs of it.
    pub(crate) fn extent(&self, path: &str) -> Extent {
        let (all, notes) = (&self.manifest.processes, &self.manifest.diagnostics);
        let readings = all.iter().min_by_key(|it| it.clock[0].1).map(|first| {
            let origin = self.origin();
            Readings {
                origin,
                began: all.iter().filter_map(|it| it.began).fold(origin, u64::min),
                ended: all.iter().map(|it| it.last_seen).fold(origin, u64::max),
                anchor: first.anchor,
                host: first.host.clone(),
                is_mixed: notes.iter().any(|it| matches!(it, TraceNote::SeveralHosts { .. })),
            }
        });
        Extent { path: path.into(), rank: self.manifest.rank, readings }
    }

    /// What its monotonic clock reads at time 0.
    pub(crate) fn origin(&self) -> u64 {
        let first = || self.manifest.processes.iter().map(|it| it.clock[0].1).min();
        self.manifest.origin.or_else(first).unwrap_or(0)
    }
}

impl Readings {
    /// A boot gap that differs shows a suspend between the two, or times that packing has moved.
    fn shares_clock_with(&self, other: &Self) -> bool {
        let Some((ours, theirs)) = self.anchor.zip(other.anchor) else { return false };
        let [one, two] = [ours, theirs].map(|it| epoch(it.monotonic, it.wall));
        let signs = [self.host.name == other.host.name, one.abs_diff(two) < SAME_EPOCH_NS];
        let is_same_boot = match [self.host.ids, other.host.ids] {
            [[0, ..], _] | [_, [0, ..]] => signs == [true; 2],
            [ours, theirs] => ours[..2] == theirs[..2] && signs.contains(&true),
        };
        is_same_boot
            && !(self.is_mixed || other.is_mixed)
            && ours.boot_gap.abs_diff(theirs.boot_gap) < SAME_BOOT_GAP_NS
    }
}

impl Lineup {
    pub fn new(extents: &[Extent]) -> Self {
        let ranks = BTreeSet::from_iter(extents.iter().filter_map(|it| it.rank));
        let are_ranks = ranks.len() == extents.len();
        let labels = labels(extents, are_ranks);
        let mut runs = runs(timed(extents), if are_ranks { OTHER_RUN_NS } else { 0 });
        // The largest comes first, and of equal ones the earliest.
        runs.sort_by_key(|run| std::cmp::Reverse(run.len()));

        let mut starts = vec![0; extents.len()];
        for run in &runs {
            let zero = run.iter().map(|it| it.origin).min().unwrap_or(0);
            run.iter().for_each(|it| starts[it.given] = length(it.origin - zero));
        }
        let mut notes = Vec::new();
        if let Some((main, others)) = runs.split_first() {
            notes.extend(notes_within(main, extents, &labels, are_ranks));
            notes.extend(note_beside(main, others, &labels));
        }
        let is_old = |it: &Extent| it.readings.as_ref().is_some_and(|it| it.anchor.is_none());
        let old = extents.iter().zip(&labels).filter(|it| is_old(it.0)).map(|it| it.1.clone());
        let traces = Vec::from_iter(old);
        notes.extend((!traces.is_empty()).then_some(JoinNote::NoAnchor { traces }));

        let overlap = matches!(&runs[..], [all] if all.len() > 1)
            && notes
                .iter()
                .all(|it| matches!(it, JoinNote::OneClock { .. } | JoinNote::WallClocks { .. }));
        let sources = extents.iter().zip(labels).zip(starts).enumerate();
        let sources = sources.map(|(given, ((extent, label), start))| {
            let index =
                if are_ranks { ranks.range(..extent.rank.unwrap_or(0)).count() } else { given };
            Arc::new(Source { index, path: extent.path.clone(), label, rank: extent.rank, start })
        });
        let origins = extents.iter().filter_map(|it| Some(it.readings.as_ref()?.origin));
        let origin = origins.max().unwrap_or(0);
        Self { sources: sources.collect(), notes, is_one_job: are_ranks || overlap, origin }
    }

    /// Moves the trace that was given at some position onto the axis.
    pub fn place(&self, given: usize, trace: &mut Trace) {
        let source = &self.sources[given];
        let by = (self.origin.wrapping_sub(trace.origin()) as i64).saturating_add(source.start);
        trace.manifest.processes.iter_mut().for_each(|process| process.shift(by));
        trace.manifest.origin = Some(self.origin);
    }
}

fn length(ns: i128) -> i64 {
    ns.clamp(0, 1 << 60) as i64
}

fn labels(extents: &[Extent], are_ranks: bool) -> Vec<String> {
    let names = BTreeSet::from_iter(extents.iter().map(|it| file_name(&it.path)));
    let label = |it: &Extent| match it.rank {
        Some(rank) if are_ranks => format!("rank {rank}"),
        _ if names.len() == extents.len() && !names.contains("") => file_name(&it.path).into(),
        _ => it.path.clone(),
    };
    extents.iter().map(label).collect()
}

/// The traces that have anchors. Those of one clock go by one anchor, so that setting the wall
/// clock between two of them changes nothing.
fn timed(extents: &[Extent]) -> Vec<Timed> {
    let mut clocks = Vec::<(usize, &Readings, Anchor)>::new();
    let each = extents.iter().enumerate().filter_map(|(given, extent)| {
        let own = extent.readings.as_ref()?;
        let new = (given, own, own.anchor?);
        let known = clocks.iter().find(|it| it.1.shares_clock_with(own)).copied();
        clocks.extend(known.is_none().then_some(new));
        let (clock, _, Anchor { monotonic, wall, .. }) = known.unwrap_or(new);
        let [origin, began, ended] = [own.origin, own.began, own.ended]
            .map(|time| i128::from(time) + i128::from(epoch(monotonic, wall)));
        Some(Timed { given, clock, origin, began, ended })
    });
    each.collect()
}

/// Splits traces wherever they lie too far apart. The ranks of a job overlap, so a small gap
/// between two clocks is enough to show that one is off. On one clock it takes this `gap`.
fn runs(mut all: Vec<Timed>, gap: i128) -> Vec<Vec<Timed>> {
    all.sort_by_key(|it| it.began);
    let mut runs = Vec::<Vec<Timed>>::new();
    for trace in all {
        let is_near = |other: &Timed| match other.clock == trace.clock {
            true => trace.began - other.ended <= gap,
            false => trace.began - other.ended < super::hosts::FAR_OFF_NS.into(),
        };
        match runs.iter_mut().rfind(|run| run.iter().any(is_near)) {
            Some(run) => run.push(trace),
            None => runs.push(vec![trace]),
        }
    }
    runs
}

/// What holds among the traces of one run, which are in the order of their beginnings.
fn notes_within(
    run: &[Timed],
    extents: &[Extent],
    labels: &[String],
    are_ranks: bool,
) -> Vec<JoinNote> {
    let ([first, .., last], count) = (run, run.len()) else { return Vec::new() };
    let [soonest, latest] = [1, -1].map(|sign| run.iter().min_by_key(|it| sign * it.ended));
    let [soonest, latest] = [soonest.unwrap_or(first), latest.unwrap_or(last)];
    let clocks = if run.iter().all(|it| it.clock == first.clock) {
        JoinNote::OneClock { count }
    } else {
        let hosts = run.iter().filter_map(|it| extents[it.given].readings.as_ref());
        let hosts = Vec::from_iter(BTreeSet::from_iter(hosts.map(|it| it.host.name.clone())));
        let ends_ns = are_ranks.then(|| length(latest.ended - soonest.ended));
        JoinNote::WallClocks { count, hosts, ends_ns }
    };
    let in_turn = (soonest.ended < last.began).then(|| JoinNote::InTurn {
        first: labels[soonest.given].clone(),
        then: labels[last.given].clone(),
        gap_ns: length(last.began - soonest.ended),
    });
    [clocks].into_iter().chain(in_turn).collect()
}

/// Names the traces outside the main run, with the least gap between it and one of them.
fn note_beside(main: &[Timed], others: &[Vec<Timed>], labels: &[String]) -> Option<JoinNote> {
    let others = || others.iter().flatten();
    let pairs = others().flat_map(|other| main.iter().map(move |own| (own, other)));
    let gaps = pairs.map(|(own, other)| (other.began - own.ended).max(own.began - other.ended));
    Some(JoinNote::FarApart {
        gap_ns: length(gaps.min()?),
        traces: others().map(|it| labels[it.given].clone()).collect(),
        same_clock: others().all(|other| main.iter().any(|own| own.clock == other.clock)),
    })
}
