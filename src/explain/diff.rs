//! Compares two runs by names and source lines, never by addresses or ids.

use super::alike::{self, Compared, Phases};
use super::comparable::{DeviceModel, Shortfall};
use super::noise::middle;
use super::totals::Totals;
use super::{Basis, Category, Change, Counts, Explain, Measure, Outcome, Overlap, PathCosts};
use crate::model::{Model, Name, NameId, Ns, Site, SiteId, Spellings};
use crate::place::Portable;
use std::collections::{BTreeMap, BTreeSet};

/// One of the forms that [`Spellings`] has for a name.
type Spell = for<'a> fn(&'a Spellings, &'a Name) -> &'a str;

/// What an entry counts. It is the same in any run.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    /// The commands of one name.
    Commands(Name),
    /// The waits in one function.
    Waits(&'static str),
    /// The cross-queue edges between commands of two names.
    QueueWaits {
        /// Those that wait.
        waiter: Name,
        /// Those that they wait for.
        producer: Name,
    },
}

/// What one run did of one subject, perhaps at one line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    /// What it counts.
    pub subject: Subject,
    /// The line, unless the entry sums all lines.
    pub site: Option<Site>,
    /// How many there were.
    pub count: usize,
    /// Their time: running for commands, blocked for waits, 0 for cross-queue waits.
    pub time: Ns,
}

/// All that a comparison needs of a run, so that the trace itself can be dropped.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Profile {
    /// What the user calls its trace.
    pub trace: String,
    /// The span's length.
    pub span: Ns,
    pub(super) phases: Phases,
    /// What its figures rest on.
    pub basis: Basis,
    /// How much the trace holds.
    pub counts: Counts,
    /// The critical path, in the order of [`Category::ALL`].
    pub path: [Ns; Category::ALL.len()],
    /// How much transfer overlapped compute.
    pub overlap: Overlap,
    /// The devices that ran its commands.
    pub devices: BTreeSet<DeviceModel>,
    pub(super) shortfall: Shortfall,
    names: Vec<Entry>,
    lines: Vec<Entry>,
    waits: Vec<Entry>,
    queue_waits: Vec<Entry>,
}

/// The same thing in two runs. One side is missing for what is new or has vanished.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pair<'a> {
    /// What both count.
    pub subject: &'a Subject,
    /// In the old run.
    pub old: Option<&'a Entry>,
    /// In the new run.
    pub new: Option<&'a Entry>,
}

/// How two runs differ. In each list, what is new or has vanished comes first, and then the
/// greatest change in time.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Diff<'a> {
    /// Every old run, and every new one.
    pub runs: [&'a [Profile]; 2],
    /// How each measure changed that all of them have.
    pub changes: Vec<Change>,
    /// What the steady work leaves out besides compilation: the median of each side.
    pub apart: [Ns; 2],
    /// The same of the time between loops, if that grew and so counts as steady work.
    pub between: Option<[Ns; 2]>,
    /// For each side, how many of its own iterations are compared as one.
    pub merged: [usize; 2],
    /// Whether the steady work and the iteration leave out what recording added.
    pub unrecorded: bool,
    /// The old run with the median steady work. The lists below are about it.
    pub old: &'a Profile,
    /// The same of the new runs.
    pub new: &'a Profile,
    /// Commands by name.
    pub names: Vec<Pair<'a>>,
    /// Commands by name and line.
    pub lines: Vec<Pair<'a>>,
    /// Host waits by function and line.
    pub waits: Vec<Pair<'a>>,
    /// Cross-queue edges by the two commands' names and the waiter's line.
    pub queue_waits: Vec<Pair<'a>>,
    /// Among the names of both runs: one may have only the kernel, and one only the transfer.
    pub spellings: Spellings,
}

impl Explain<'_> {
    /// Sums the run up for [`Diff::new`].
    pub(crate) fn profile(&self, trace: &str) -> Profile {
        let mut totals = Totals::default();
        totals.add(self.counted(self.span), Vec::new());
        let times = (self.basis, self.path_costs(self.span), self.overlap(self.span));
        Profile::new(trace, (self.model, self.cut_off()), &totals, Phases::of(self), times)
    }
}

impl Profile {
    /// `model` is the last that was added to the totals.
    pub(super) fn new(
        trace: &str,
        (model, cut_off): (&Model, Option<usize>),
        totals: &Totals,
        phases: Phases,
        (basis, path, overlap): (Basis, PathCosts, Overlap),
    ) -> Self {
        let mut commands = BTreeMap::<(NameId, Option<SiteId>), (usize, Ns)>::new();
        for (name, line, count, time) in totals.lines.commands() {
            for site in [None, Some(line)] {
                let sum = commands.entry((name, site)).or_default();
                *sum = (sum.0 + count, sum.1.saturating_add(time));
            }
        }
        let edges = BTreeMap::from_iter(totals.name_edges.clone());
        let entry = |subject, site: Option<SiteId>, count, time| Entry {
            subject,
            site: site.map(|site| model.sites[site].clone()),
            count,
            time,
        };
        let commands = commands.into_iter().map(|((name, site), (count, time))| {
            entry(Subject::Commands(model.names[name].clone()), site, count, time)
        });
        let (names, lines) = commands.partition(|entry| entry.site.is_none());
        let mut waits = totals.host.waits();
        waits.sort_by_key(|line| line.first);
        let edge = |((waiter, producer, site), count): ((NameId, NameId, SiteId), usize)| {
            let [waiter, producer] = [waiter, producer].map(|name| model.names[name].clone());
            entry(Subject::QueueWaits { waiter, producer }, Some(site), count, 0)
        };
        Self {
            trace: trace.into(),
            span: phases.span,
            phases,
            basis,
            counts: totals.counts(model),
            path: Category::ALL.map(|category| path.total(category)),
            overlap,
            devices: DeviceModel::used_in(model, totals),
            shortfall: Shortfall::of(model, totals, cut_off),
            names,
            lines,
            waits: waits
                .iter()
                .map(|it| {
                    entry(Subject::Waits(it.function.name()), Some(it.site), it.count, it.blocked)
                })
                .collect(),
            queue_waits: edges.into_iter().map(edge).collect(),
        }
    }

    pub fn has_loop(&self) -> bool {
        !self.phases.loops.is_empty()
    }
}

impl<'a> Diff<'a> {
    /// Each side has at least one run. `limit` is the growth that a gate allows, in percent.
    pub fn new(old: &'a [Profile], new: &'a [Profile], limit: f64) -> Self {
        let (runs, measures) = ([old, new], [Measure::Steady, Measure::Iteration, Measure::Span]);
        let phases = Vec::from_iter(old.iter().chain(new).map(|it| &it.phases));
        let [loops, with_gaps] = [false, true].map(|with_gaps| {
            let all = Vec::from_iter(old.iter().chain(new).zip(alike::compare(&phases, with_gaps)));
            let changes = measures.into_iter().filter_map(|it| Change::new(it, &all, old.len()));
            (Vec::from_iter(changes), all)
        });
        let of_sides = |all: &[(&Profile, Compared)], value: fn(&Compared) -> Ns| {
            <[_; 2]>::from(all.split_at(old.len()))
                .map(|side| middle(&Vec::from_iter(side.iter().map(|it| value(&it.1)))))
        };
        // The time between two loops may be what grew. If it is not, it would only hide a change.
        let (steady, gaps) = (&with_gaps.0[0], of_sides(&with_gaps.1, |it| it.between));
        let fails = |change: &Change| change.against(limit) == Outcome::Failed;
        let counts = gaps[1] > gaps[0] + gaps[0] / 10
            && steady.growth() > loops.0[0].growth().max(0.0)
            && (fails(steady) || !fails(&loops.0[0]));
        let (changes, all) = if counts { with_gaps } else { loops };
        let merged = of_sides(&all, |it| it.iterations.as_ref().map_or(1, |it| it.merged as Ns));
        let (apart, unrecorded) = (of_sides(&all, |it| it.apart), all[0].1.unrecorded);
        let (old, new) = (&old[changes[0].old.typical_run()], &new[changes[0].new.typical_run()]);
        let name = |entry: &'a Entry| match &entry.subject {
            Subject::Commands(name) => Some(name),
            _ => None,
        };
        Self {
            spellings: Spellings::among(old.names.iter().chain(&new.names).filter_map(name)),
            runs,
            changes,
            apart,
            between: counts.then_some(gaps),
            merged: merged.map(|count| count as usize),
            unrecorded,
            old,
            new,
            names: pair_up(&old.names, &new.names),
            lines: pair_up(&old.lines, &new.lines),
            waits: pair_up(&old.waits, &new.waits),
            queue_waits: pair_up(&old.queue_waits, &new.queue_waits),
        }
    }

    /// A command's name, a blocking function's, or `blur after write` for a cross-queue wait.
    pub fn name(&self, subject: &Subject, spell: Spell) -> String {
        let spelt = |name| spell(&self.spellings, name);
        match subject {
            Subject::Commands(name) => spelt(name).into(),
            &Subject::Waits(function) => function.into(),
            Subject::QueueWaits { waiter, producer } => {
                format!("{} after {}", spelt(waiter), spelt(producer))
            }
        }
    }

    /// `None` for the iteration, unless every run has a loop.
    pub fn change(&self, measure: Measure) -> Option<&Change> {
        self.changes.iter().find(|change| change.measure == measure)
    }
}

impl Entry {
    fn place(&self) -> Portable<'_> {
        self.site.as_ref().map(Site::portable).unwrap_or_default()
    }
}

/// An edit moves the lines below it, and another checkout has another root. So entries are matched
/// by ever looser keys, and in order wherever both runs have equally many under one key.
fn pair_up<'a>(old: &'a [Entry], new: &'a [Entry]) -> Vec<Pair<'a>> {
    const DEEPEST: usize = 16;
    // How many parts of the path must agree, from its end, and what else.
    type Key = (usize, fn(&Entry) -> (Option<usize>, Vec<Option<u32>>));
    fn line(entry: &Entry) -> Option<usize> {
        entry.place().line.map(|line| line as usize)
    }
    let by_path = (1..=DEEPEST).rev().flat_map(|depth| -> [Key; 3] {
        [
            (depth, |_| (None, Vec::new())),
            (depth, |entry| (line(entry), Vec::new())),
            (depth, |entry| (line(entry), entry.place().caller_lines)),
        ]
    });
    let by_function: [Key; 2] =
        [(0, |entry| (Some(entry.count), Vec::new())), (0, |_| (None, Vec::new()))];
    let mut unmatched = [old, new].map(Vec::from_iter);
    let mut pairs = Vec::new();
    for (depth, number) in by_path.chain(by_function) {
        let key = |entry: &'a Entry| {
            let Portable { path, function, via, .. } = entry.place();
            let end = Vec::from_iter(path.into_iter().rev().take(depth));
            (end, function, via, number(entry))
        };
        let mut groups = BTreeMap::<_, [Vec<&Entry>; 2]>::new();
        for (side, entries) in unmatched.iter_mut().enumerate() {
            entries.sort_by_cached_key(|entry| (entry.place().line, entry.place().caller_lines));
            entries
                .drain(..)
                .for_each(|it| groups.entry((&it.subject, key(it))).or_default()[side].push(it));
        }
        for ((subject, _), [old, new]) in groups {
            if old.len() == new.len() {
                pairs.extend(old.into_iter().zip(new).map(|(old, new)| Pair {
                    subject,
                    old: Some(old),
                    new: Some(new),
                }));
            } else {
                unmatched[0].extend(old);
                unmatched[1].extend(new);
            }
        }
    }
    let [old, new] = unmatched;
    pairs.extend(old.into_iter().map(|it| Pair { subject: &it.subject, old: Some(it), new: None }));
    pairs.extend(new.into_iter().map(|it| Pair { subject: &it.subject, old: None, new: Some(it) }));
    let time = |entry: Option<&Entry>| entry.map_or(0, |entry| entry.time);
    pairs.sort_by_key(|it| {
        (it.old.and(it.new).is_some(), std::cmp::Reverse(time(it.new).abs_diff(time(it.old))))
    });
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Frame;

    fn wait(line: u32, count: usize) -> Entry {
        let (function, file) = (Some("main".into()), Some("/src/app.c".into()));
        let frames = [Frame { function, file, line: Some(line), ..Frame::default() }];
        Entry {
            subject: Subject::Waits("clFinish"),
            site: Some(Site::from_iter(frames)),
            count,
            time: 0,
        }
    }

    fn lines(old: &[Entry], new: &[Entry]) -> Vec<(Option<u32>, Option<u32>)> {
        let line = |entry: Option<&Entry>| entry?.place().line;
        let mut lines: Vec<_> =
            pair_up(old, new).iter().map(|it| (line(it.old), line(it.new))).collect();
        lines.sort();
        lines
    }

    #[test]
    fn lines_that_an_edit_moved_still_match() {
        let moved = lines(&[wait(10, 5), wait(11, 1)], &[wait(11, 5), wait(12, 1)]);
        assert_eq!(moved, [(Some(10), Some(11)), (Some(11), Some(12))]);
    }

    #[test]
    fn files_of_one_name_are_matched_by_their_folders_in_any_checkout() {
        let wait_in = |file: &str| {
            let mut entry = wait(4, 1);
            let frame = entry.site.as_ref().and_then(Site::user_frame).unwrap().clone();
            entry.site = Some(Site::from_iter([Frame { file: Some(file.into()), ..frame }]));
            entry
        };
        let old = ["/old/a/mod.rs", "/old/b/mod.rs", "/old/c/mod.rs"].map(wait_in);
        let new = ["/new/c/mod.rs", "/new/b/mod.rs"].map(wait_in);
        let pairs = pair_up(&old, &new);
        let partner = |it| pairs.iter().find(|pair| pair.old == Some(it)).unwrap().new;
        assert_eq!(old.each_ref().map(partner), [None, Some(&new[1]), Some(&new[0])]);
    }

    #[test]
    fn a_deleted_line_vanishes_and_the_one_below_moves_up() {
        let deleted = lines(&[wait(10, 50), wait(14, 1)], &[wait(13, 1)]);
        assert_eq!(deleted, [(Some(10), None), (Some(14), Some(13))]);
    }
}
