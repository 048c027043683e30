//! What a report says of start-up, the loop and tear-down.

use super::loops::{FEWEST_ITERATIONS, Iteration};
use super::statistics::median;
use super::whatif::Unrecorded;
use super::{Cause, Cost, Explain, Loop, PathCosts, Span};
use crate::model::{Model, Ns};

/// How many slow iterations are explained.
const MOST_SLOW: usize = 5;
/// How many iterations the parts of the typical one are averaged over.
const MOST_TYPICAL: usize = 25;

/// The part of a report's span that its verdict and advice are about.
#[derive(Debug, Clone)]
pub struct SteadyWork {
    /// The steady span; for a report of a window, that window.
    pub span: Span,
    /// Its length without compilation, `between` and `added`.
    pub work: Ns,
    /// What recording added to it, if that matters; otherwise 0.
    pub added: Ns,
    /// What recording added to all of the report's span, however little.
    pub added_in_all: Ns,
    /// What recording added to `work`, if that is too little to be taken out.
    pub added_left_in: Ns,
    /// Its critical path, as it would be without `added`.
    pub path: PathCosts,
    /// What came before it.
    pub start_up: Phase,
    /// What is set apart between its loops. Its span is that of the longest such stretch.
    pub between: Phase,
    /// What came after it.
    pub tear_down: Phase,
    /// How many loops follow one another in it.
    pub loops: usize,
    /// Whether it holds nothing of note besides them.
    pub only_loops: bool,
    /// How many other threads have a loop beside the main one.
    pub beside: usize,
    /// The main one.
    pub main_loop: Option<LoopSummary>,
}

/// Start-up, tear-down, or what lies between loops.
#[derive(Debug, Clone)]
pub struct Phase {
    /// When it took place. It may be empty.
    pub span: Span,
    /// Its length without compilation.
    pub work: Ns,
    /// The greatest part of that.
    pub chief: Option<Cost>,
}

/// A loop's iterations within a report's span.
#[derive(Debug, Clone)]
pub struct LoopSummary {
    /// Those iterations.
    pub within: Loop,
    /// The same without any that are set apart as start-up. All below is about these.
    pub warm: Loop,
    /// How many commands an iteration usually has.
    pub commands: usize,
    /// An iteration of the median length.
    pub typical: Sample,
    /// How many iterations are slow.
    pub slow: usize,
    /// How much longer they took than the median, in all.
    pub excess: Ns,
    /// The slowest of them, the slowest first.
    pub slowest: Vec<Sample>,
}

/// One iteration, explained.
#[derive(Debug, Clone)]
pub struct Sample {
    /// Its place in the whole loop, from 0.
    pub index: usize,
    /// Its times.
    pub iteration: Iteration,
    /// Its critical path without compilation, the greatest part first. For the typical iteration,
    /// the mean over those of about its length; for a slow one, what each part has more than that.
    pub costs: Vec<Cost>,
}

impl Explain<'_> {
    /// `steady` is the part of a report's span that it judges.
    pub(super) fn steady_work_of(&self, span: Span, steady: Span) -> SteadyWork {
        let [within, warm] = [span, steady].map(|span| part_of(self.main_loop()?, span));
        let typical = warm.as_ref().map_or(Vec::new(), |(_, it)| typical_iterations(it));
        let slow = warm.as_ref().map_or(Vec::new(), |(_, it)| self.slow_iterations(it, &typical));
        // Each sample's iterations, the one that it is named by first.
        let chosen = warm.iter().flat_map(|(skipped, it)| {
            let slowest = slow.iter().take(MOST_SLOW).map(|it| vec![it.0]);
            let sets = [typical.clone()].into_iter().chain(slowest);
            sets.filter(|set| !set.is_empty()).map(move |set| {
                (skipped + set[0], Vec::from_iter(set.into_iter().map(|at| it.iterations[at])))
            })
        });
        let chosen = Vec::from_iter(chosen);
        let spans = chosen.iter().map(|(_, iterations)| {
            let mut spans = Vec::from_iter(iterations.iter().map(|it| it.span));
            spans.sort_by_key(|span| span.start);
            spans
        });
        let sides = [Span { end: steady.start, ..span }, Span { start: steady.end, ..span }];
        let parts = self.judged(steady);
        let gaps = parts.windows(2).map(|pair| Span { start: pair[0].end, end: pair[1].start });
        let apart = [vec![sides[0]], gaps.collect(), vec![sides[1]]];
        let sets = [parts].into_iter().chain(apart.clone());
        let mut paths = self.path_costs_of(sets.chain(spans)).into_iter();

        let (path, unrecorded) = (paths.next().unwrap_or_default(), Unrecorded::new(self, steady));
        let (added, path) = match Unrecorded::matters(unrecorded.added, path.work()) {
            true => (unrecorded.added, unrecorded.path(path)),
            false => (0, path),
        };
        let added_apart = apart.iter().flatten().map(|&it| Unrecorded::new(self, it).added);
        let added_in_all = unrecorded.added + added_apart.sum::<Ns>();
        let [start_up, between, tear_down] = apart.map(|spans| Phase {
            span: spans.iter().copied().max_by_key(|&it| self.work_in(it)).unwrap_or_default(),
            work: spans.iter().map(|&it| self.work_in(it)).sum(),
            chief: paths.next().and_then(|path| path.steady().next().cloned()),
        });
        let samples = chosen.into_iter().zip(paths).map(|((index, all), path)| {
            let share = all[0].work as f64 / all.iter().map(|it| it.work).sum::<Ns>().max(1) as f64;
            let of_one = |cost: &Cost| Cost {
                time: (cost.time as f64 * share).round() as Ns,
                count: cost.count.div_ceil(all.len()),
                ..cost.clone()
            };
            Sample { index, iteration: all[0], costs: path.steady().map(of_one).collect() }
        });
        let main_loop = within
            .zip(warm)
            .and_then(|(within, warm)| summary(self.model, within.1, warm.1, &slow, samples));
        let (loops, beside) = self.loops_in(steady);
        let work = path.work();
        SteadyWork {
            span: steady,
            work,
            added,
            added_in_all,
            added_left_in: unrecorded.added - added,
            path,
            start_up,
            between,
            tear_down,
            loops,
            only_loops: !self.steady().kept.contains(&true),
            beside,
            main_loop,
        }
    }

    /// The index of each slow iteration and its excess, the greatest first. What recording added
    /// beyond its usual share, as by reading times after a rare wait, makes none slow.
    fn slow_iterations(&self, all: &Loop, typical: &[usize]) -> Vec<(usize, Ns)> {
        let own = |index: usize| self.own_of_calls(all.iterations[index].span);
        let (usual, median) = (typical.first().copied().map_or(0, own), all.spread.median);
        let excess = |(index, it): (usize, &Iteration)| {
            (index, it.work - median - (own(index) - usual).max(0))
        };
        let mut slow = Vec::from_iter(all.slow().map(excess).filter(|it| it.1 > median / 2));
        slow.sort_by_key(|it| -it.1);
        slow
    }
}

/// The iterations that lie wholly in a span, and how many came before them.
fn part_of(all: &Loop, span: Span) -> Option<(usize, Loop)> {
    let skipped = all.iterations.partition_point(|it| it.span.start < span.start);
    let inside = all.iterations[skipped..].iter().take_while(|it| it.span.end <= span.end);
    let inside =
        Some(Vec::from_iter(inside.copied())).filter(|it| it.len() >= FEWEST_ITERATIONS)?;
    Some((skipped, all.with(inside)?))
}

/// Those whose length is nearest to the median, the nearest first. One alone may owe that length to
/// chance. Not the first or the last, which may lack a part.
fn typical_iterations(all: &Loop) -> Vec<usize> {
    let (count, median) = (all.iterations.len(), all.spread.median);
    let rank = |&index: &usize| {
        ((all.iterations[index].work - median).abs(), (index + count - count / 2) % count)
    };
    let (mut inner, most) =
        (Vec::from_iter(1..count.max(1) - 1), (count / 4).clamp(1, MOST_TYPICAL));
    if inner.len() > most {
        inner.select_nth_unstable_by_key(most, rank);
        inner.truncate(most);
    }
    inner.sort_by_key(rank);
    inner
}

fn summary(
    model: &Model,
    within: Loop,
    warm: Loop,
    slow: &[(usize, Ns)],
    mut samples: impl Iterator<Item = Sample>,
) -> Option<LoopSummary> {
    let typical = samples.next()?;
    let beyond_typical = |mut slow: Sample| {
        for cost in &mut slow.costs {
            let usual = typical.costs.iter().find(|it| it.subject(model) == cost.subject(model));
            cost.time -= usual.map_or(0, |it| it.time);
        }
        slow.costs.retain(|cost| cost.time > 0 && cost.cause != Cause::Recording);
        slow.costs.sort_by_key(|cost| -cost.time);
        slow
    };
    Some(LoopSummary {
        commands: median(warm.iterations.iter().map(|it| it.commands))?,
        slow: slow.len(),
        excess: slow.iter().map(|it| it.1).sum(),
        slowest: samples.map(beyond_typical).collect(),
        typical,
        within,
        warm,
    })
}
