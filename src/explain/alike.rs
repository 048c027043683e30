//! Which times of several runs are compared. What counts as steady work in one run counts in all,
//! or a slower loop could push other work into the tear-down and seem to be a gain.

use super::outline::{Kept, Outline};
use super::phases::part_of;
use super::statistics::median;
use super::steady::Shape;
use super::{Explain, Loop, Span, Unrecorded};
use crate::model::{Kind, Model, Name, Ns};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// How many of a run's loops are looked for in the others, and how many lesser ones it keeps.
const MOST_LOOPS: usize = 16;

/// What a comparison keeps of a run's phases. Its times leave out compilation.
#[derive(Debug, Clone)]
pub(super) struct Phases {
    /// The span's length, compilation included.
    pub span: Ns,
    /// The same without it.
    pub work: Ns,
    commands: usize,
    kept: Kept,
    /// The main one first, and the lesser ones last.
    pub loops: Vec<LoopTimes>,
    /// What recording added to the steady work, and that work, if the trace says.
    added: Option<(Ns, Ns)>,
}

/// What it keeps of a loop.
#[derive(Debug, Clone)]
pub(super) struct LoopTimes {
    start: Ns,
    /// Each one's time. For a loop that was read in batches, the means of runs of them.
    iterations: Vec<Ns>,
    /// The time of one iteration for each of those.
    singles: Vec<Ns>,
    count: usize,
    median: Ns,
    work: Ns,
    /// How many of them are a warm-up.
    cold: usize,
    is_steady: bool,
    is_marked: bool,
    loads: bool,
    is_outdone: bool,
    bytes: u64,
    /// How many commands of each name it has.
    names: BTreeMap<Name, usize>,
    /// Those of the median iteration.
    commands: usize,
}

/// One run's side of a comparison.
#[derive(Debug)]
pub(super) struct Compared {
    /// The steady work, and its commands.
    pub steady: (Ns, usize),
    /// The part of that which lies between or beside loops, and which the run's report sets apart.
    pub between: Ns,
    /// What it sets apart, compilation aside.
    pub apart: Ns,
    /// Those of the loop that stands for the first run's main one, if every run has a loop.
    pub iterations: Option<Iterations>,
    /// Whether these times leave out what recording added.
    pub unrecorded: bool,
}

#[derive(Debug)]
pub(super) struct Iterations {
    /// Along the loop.
    pub times: Vec<Ns>,
    /// The same with one iteration in place of each mean, since means are no sample of a median.
    pub singles: Vec<Ns>,
    pub median: Ns,
    /// Those of the median one.
    pub commands: usize,
    /// How many of the run's own iterations each holds.
    pub merged: usize,
}

impl Phases {
    pub fn of(explain: &Explain) -> Self {
        let (model, span) = (explain.model, explain.span);
        let added =
            || (Unrecorded::new(explain, explain.steady_span()).added, explain.steady_work());
        let (commands, work_in) =
            (explain.counted(span).commands().count(), |it| explain.work_in(it));
        Self::new(model, &explain.steady().shape, work_in, commands, model.says_added().then(added))
    }

    /// `work_in` gives a span's length without compilation.
    pub fn new(
        model: &Model,
        shape: &Shape,
        work_in: impl Fn(Span) -> Ns,
        commands: usize,
        added: Option<(Ns, Ns)>,
    ) -> Self {
        let span = shape.span;
        let times = |found: &Loop, is_steady| {
            let found = match shape.is_window {
                true => &part_of(found, span)?.1,
                false => found,
            };
            let start = work_in(Span { end: found.span.start, ..span });
            Some(LoopTimes::new(model, found, start, is_steady))
        };
        let loops = shape.loops.iter().filter_map(|it| times(it, true));
        let lesser = shape.lesser.iter().filter_map(|it| times(it, false));
        Self {
            span: span.length(),
            work: work_in(span),
            commands,
            kept: if shape.is_window { [true; 3] } else { shape.kept },
            loops: loops.chain(lesser.take(MOST_LOOPS)).collect(),
            added,
        }
    }

    /// With all that is steady in any of the runs: its steady work, the commands of that, and the
    /// time that is left between its loops or in one that they outdo.
    fn steady(&self, runs: &[&Self]) -> (Ns, usize, Ns) {
        let mut colds = Vec::from_iter(self.loops.iter().map(|it| it.is_steady.then_some(it.cold)));
        let others = runs.iter().flat_map(|run| run.loops.iter().take(MOST_LOOPS));
        for other in others.filter(|it| it.is_steady) {
            let index = other.among(&self.loops).filter(|&it| other.shares_work(&self.loops[it]));
            if let Some(index) = index {
                let cold = other.cold.min(self.loops[index].count / 5);
                colds[index] = colds[index].max(Some(cold));
            }
        }
        let loops = self.loops.iter().zip(colds).filter_map(|(it, cold)| Some((it, cold?)));
        let warm = |(it, cold): (&LoopTimes, usize)| Span {
            start: it.start + it.iterations[..cold].iter().sum::<Ns>(),
            end: it.start + it.work,
        };
        let whole = Span { start: 0, end: self.work };
        let spans = Vec::from_iter(loops.clone().map(warm));
        let outdone = self.loops.iter().filter(|it| it.is_outdone).map(|it| warm((it, it.cold)));
        let wider = Vec::from_iter(outdone.chain(spans.iter().copied()));
        let kept = std::array::from_fn(|side| runs.iter().any(|run| run.kept[side]));
        let commands = match kept.contains(&true) {
            true => self.commands,
            false => loops.flat_map(|(it, _)| it.names.values()).sum(),
        };
        let length = |spans, kept| {
            let parts = Outline::new(whole, spans, Span::length).parts(kept);
            parts.into_iter().map(Span::length).sum::<Ns>()
        };
        let steady = length(spans, kept);
        (steady, commands, length(wider, [kept[0], true, kept[2]]) - steady)
    }
}

impl LoopTimes {
    fn new(model: &Model, found: &Loop, start: Ns, is_steady: bool) -> Self {
        let name = |(&name, &count): (&_, &usize)| (Name::clone(&model.names[name]), count);
        Self {
            start,
            iterations: found.iterations.iter().map(|it| it.work / it.count as Ns).collect(),
            singles: found.iterations.iter().map(|it| it.first).collect(),
            count: found.count(),
            median: found.spread.median,
            work: found.work(),
            cold: found.cold(),
            is_steady,
            is_marked: found.range.is_some(),
            loads: found.loads,
            is_outdone: found.is_outdone,
            bytes: found.bytes,
            names: found.commands.iter().map(name).collect(),
            commands: found.usual_commands,
        }
    }

    fn shared_names<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Name> {
        self.names.keys().filter(|name| other.names.contains_key(name))
    }

    /// Whether both launch one kernel, or else have just the same transfers. Every loader of inputs
    /// has those, so it must move about as much too.
    fn shares_work(&self, other: &Self) -> bool {
        let as_much = self.bytes.max(other.bytes) / 2 <= self.bytes.min(other.bytes);
        self.shared_names(other).any(|name| name.kind == Kind::Kernel)
            || self.names.keys().eq(other.names.keys()) && (as_much || !(self.loads || other.loads))
    }

    /// Of a run's loops, the one most like this. Chance may decide which of two is the main one,
    /// and a short warm-up may have just the commands that the loop itself used to have.
    fn among(&self, loops: &[Self]) -> Option<usize> {
        let likeness = |&index: &usize| {
            let other = &loops[index];
            let (shares, shared) = (self.shares_work(other), self.shared_names(other).count());
            let names = shared * 1000 / (self.names.len() + other.names.len() - shared).max(1);
            let same_count = self.count == other.count;
            let is_near = same_count || self.work.max(other.work) / 4 <= self.work.min(other.work);
            let details = (is_near, names, self.commands == other.commands, same_count);
            (
                shares && (is_near || other.is_steady),
                other.is_steady,
                shares.then_some(details),
                Reverse(index),
            )
        };
        (0..loops.len()).max_by_key(likeness)
    }

    /// How many of its iterations make one of another's. With a wait more or less, clweave may take
    /// a batch of launches for an iteration in one run, and each launch in the other.
    fn iterations_in_one_of(&self, other: &Self) -> usize {
        let each = |it: &Self, name| it.names[name] as f64 / it.count as f64;
        let mut ratios = self.shared_names(other).map(|name| each(other, name) / each(self, name));
        let count = ratios.next().unwrap_or(1.0).round();
        let fits = ratios.all(|ratio| (ratio / count - 1.0).abs() < 0.25)
            && self.count * 2 >= other.count * 3
            && !(self.is_marked && other.is_marked);
        if fits { (count as usize).clamp(1, self.count) } else { 1 }
    }
}

/// Each run's side, in their order. `with_gaps` counts the time between loops as steady work.
pub(super) fn compare(runs: &[&Phases], with_gaps: bool) -> Vec<Compared> {
    let loops = runs[0].loops.first().and_then(|main| {
        let alike = runs.iter().map(|run| Some(&run.loops[main.among(&run.loops)?]));
        alike.collect::<Option<Vec<_>>>()
    });
    let coarsest = loops.iter().flatten().max_by_key(|it| it.commands);
    let added = runs.iter().map(|run| run.added).collect::<Option<Vec<_>>>();
    let added =
        added.filter(|all| all.iter().any(|&(added, work)| Unrecorded::matters(added, work)));
    let side = |(index, run): (usize, &&Phases)| {
        let added = added.as_ref().map(|all| all[index]);
        let share = added.map_or(0.0, |(added, work)| added as f64 / work.max(1) as f64);
        let unrecorded = |time: Ns| time - (time as f64 * share) as Ns;
        // Start-up is set apart in all runs or in none.
        let (steady, commands, gaps) =
            if loops.is_some() { run.steady(runs) } else { (run.work, run.commands, 0) };
        let between = if with_gaps { gaps } else { 0 };
        let steady = steady + between;
        let iterations = loops.as_ref().zip(coarsest).map(|(loops, coarsest)| {
            let (own, merged) = (loops[index], loops[index].iterations_in_one_of(coarsest));
            let times: Vec<_> = match own.iterations.len() == own.count {
                true => own.iterations.chunks_exact(merged).map(|it| it.iter().sum()).collect(),
                false => own.iterations.iter().map(|mean| mean * merged as Ns).collect(),
            };
            let middle = if merged == 1 { Some(own.median) } else { median(times.iter().copied()) };
            let [times, singles] = [&times, if merged == 1 { &own.singles } else { &times }]
                .map(|all| all.iter().copied().map(unrecorded).collect());
            let median = unrecorded(middle.unwrap_or(0));
            // Unlike iterations have no median that could be multiplied.
            let mean = |it: &LoopTimes| it.names.values().sum::<usize>() as f64 / it.count as f64;
            let commands = match merged {
                1 => own.commands,
                _ => match mean(own) * merged as f64 / mean(coarsest) {
                    0.9..1.1 => coarsest.commands,
                    ratio => (coarsest.commands as f64 * ratio).round() as usize,
                },
            };
            Iterations { times, singles, median, commands, merged }
        });
        Compared {
            steady: (steady - added.map_or(0, |it| it.0).min(steady), commands),
            between,
            apart: run.work - steady,
            iterations,
            unrecorded: added.is_some(),
        }
    };
    runs.iter().enumerate().map(side).collect()
}
