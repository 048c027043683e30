//! What a report says of start-up, the loop and tear-down.

use super::loops::{FEWEST_ITERATIONS, Iteration};
use super::steady::Shape;
use super::whatif::Unrecorded;
use super::{Cause, Cost, Explain, Loop, PathCosts, Span};
use crate::model::{Model, Ns};

/// How many slow iterations are explained.
pub(super) const MOST_SLOW: usize = 5;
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
    /// Whether it is a window that the user chose.
    pub is_window: bool,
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

/// The time of a part of a run, however that was read.
pub(super) trait Timed {
    /// Its length without compilation.
    fn work(&self, span: Span) -> Ns;
    /// What recording added to it.
    fn added(&self, span: Span) -> Ns;
    /// The critical path within some spans, which are in order.
    fn path(&self, spans: &[Span]) -> PathCosts;
}

impl Timed for Explain<'_> {
    fn work(&self, span: Span) -> Ns {
        self.work_in(span)
    }

    fn added(&self, span: Span) -> Ns {
        Unrecorded::new(self, span).added
    }

    fn path(&self, spans: &[Span]) -> PathCosts {
        self.path_costs_in(spans.to_vec())
    }
}

impl SteadyWork {
    /// `parts` are what is judged of a report's span. Recording `added` so much to them, and
    /// `unrecorded` gives their path without that.
    pub(super) fn new(
        run: &impl Timed,
        shape: &Shape,
        (span, parts): (Span, &[Span]),
        (added, unrecorded): (Ns, impl FnOnce(PathCosts) -> PathCosts),
        main_loop: Option<LoopSummary>,
    ) -> Self {
        let steady = Span { start: parts[0].start, end: parts[parts.len() - 1].end };
        let sides = [Span { end: steady.start, ..span }, Span { start: steady.end, ..span }];
        let gaps = parts.windows(2).map(|pair| Span { start: pair[0].end, end: pair[1].start });
        let apart = [vec![sides[0]], gaps.collect(), vec![sides[1]]];
        let path = run.path(parts);
        let (taken_out, path) = match Unrecorded::matters(added, path.work()) {
            true => (added, unrecorded(path)),
            false => (0, path),
        };
        let added_in_all = added + apart.iter().flatten().map(|&it| run.added(it)).sum::<Ns>();
        let [start_up, between, tear_down] = apart.map(|spans| Phase {
            span: spans.iter().copied().max_by_key(|&it| run.work(it)).unwrap_or_default(),
            work: spans.iter().map(|&it| run.work(it)).sum(),
            chief: run.path(&spans).steady().next().cloned(),
        });
        let (loops, beside) = shape.loops_in(steady);
        Self {
            span: steady,
            work: path.work(),
            added: taken_out,
            added_in_all,
            added_left_in: added - taken_out,
            path,
            start_up,
            between,
            tear_down,
            is_window: shape.is_window,
            loops,
            only_loops: !shape.kept.contains(&true),
            beside,
            main_loop,
        }
    }
}

impl Explain<'_> {
    /// `steady` is the part of a report's span that it judges.
    pub(super) fn steady_work_of(&self, span: Span, steady: Span) -> SteadyWork {
        let (unrecorded, main_loop) =
            (Unrecorded::new(self, steady), self.loop_summary(span, steady));
        let added = (unrecorded.added, |path| unrecorded.path(path));
        SteadyWork::new(self, &self.steady().shape, (span, &self.judged(steady)), added, main_loop)
    }

    fn loop_summary(&self, span: Span, steady: Span) -> Option<LoopSummary> {
        // A window may lie in another loop than the main one.
        let mut loops = self.steady().shape.loops.iter();
        let (all, (skipped, warm)) = loops.find_map(|it| Some((it, part_of(it, steady)?)))?;
        let (before, within) = part_of(all, span)?;
        // A model that lacks the beginning of the loop can only count from its window.
        let skipped = skipped - if self.model.part.first_dense > 0 { before } else { 0 };
        let typical = typical_iterations(&warm.iterations, warm.spread.median);
        let slow = self.slow_iterations(&warm, &typical);
        let sample = |indices: &[usize]| self.sample(&warm.iterations, indices, skipped);
        let slowest = slow.iter().take(MOST_SLOW).filter_map(|it| sample(&[it.0])).collect();
        let (typical, slow) = (sample(&typical)?, (slow.len(), slow.iter().map(|it| it.1).sum()));
        Some(LoopSummary::new(self.model, [within, warm], typical, slow, slowest))
    }

    /// The first of some iterations, with the mean path of them all. So many are `skipped` before `all`.
    pub(super) fn sample(
        &self,
        all: &[Iteration],
        indices: &[usize],
        skipped: usize,
    ) -> Option<Sample> {
        let (iteration, index) = (all[*indices.first()?], skipped + indices[0]);
        let mut spans = Vec::from_iter(indices.iter().map(|&at| all[at].span));
        spans.sort_by_key(|span| span.start);
        let work = indices.iter().map(|&at| all[at].work).sum::<Ns>();
        let share = iteration.work as f64 / work.max(1) as f64;
        let of_one = |cost: &Cost| Cost {
            time: (cost.time as f64 * share).round() as Ns,
            count: cost.count.div_ceil(indices.len()),
            ..cost.clone()
        };
        let path = self.path_costs_in(spans);
        // The path then runs beside the loop, and says nothing of what an iteration waited for.
        let is_beside = path.commands.iter().any(|&id| {
            let times = self.clock.placed(id);
            times.start < iteration.span.start && times.end > iteration.span.end
        });
        let costs = path.steady().filter(|_| !is_beside).map(of_one).collect();
        Some(Sample { index, iteration, costs })
    }

    /// The index of each slow iteration and its excess, the greatest first. What recording added
    /// beyond its usual share, as by reading times after a rare wait, makes none slow.
    fn slow_iterations(&self, all: &Loop, typical: &[usize]) -> Vec<(usize, Ns)> {
        let own = |index: usize| self.own_of_calls(all.iterations[index].span);
        let (usual, median) = (typical.first().copied().map_or(0, own), all.spread.median);
        let excess = |(index, it): (usize, &Iteration)| {
            (index, it.work - median - (own(index) - usual).max(0))
        };
        // One that spans a pause in the recording is made of two.
        let whole = all.slow().filter(|(_, it)| self.pauses.share(it.span) == 0);
        let mut slow = Vec::from_iter(whole.map(excess).filter(|it| it.1 > median / 2));
        slow.sort_by_key(|it| -it.1);
        slow
    }
}

/// The iterations that lie wholly in a span, and how many came before them.
pub(super) fn part_of(all: &Loop, span: Span) -> Option<(usize, Loop)> {
    let skipped = all.iterations.partition_point(|it| it.span.start < span.start);
    let inside = all.iterations[skipped..].iter().take_while(|it| it.span.end <= span.end);
    let part = match Vec::from_iter(inside.copied()) {
        iterations if iterations.len() == all.iterations.len() => all.clone(),
        iterations => all.with(iterations)?,
    };
    (part.count() >= FEWEST_ITERATIONS).then_some((skipped, part))
}

/// Those whose length is nearest to the median, the nearest first. One alone may owe that length to
/// chance. Not the first or the last, which may lack a part.
pub(super) fn typical_iterations(all: &[Iteration], median: Ns) -> Vec<usize> {
    let count = all.len();
    let rank =
        |&index: &usize| ((all[index].work - median).abs(), (index + count - count / 2) % count);
    let (mut inner, most) =
        (Vec::from_iter(1..count.max(1) - 1), (count / 4).clamp(1, MOST_TYPICAL));
    if inner.len() > most {
        inner.select_nth_unstable_by_key(most, rank);
        inner.truncate(most);
    }
    inner.sort_by_key(rank);
    inner
}

impl LoopSummary {
    /// `slow` is the number of slow iterations and their excess, and `slowest` have their whole paths.
    pub(super) fn new(
        model: &Model,
        [within, warm]: [Loop; 2],
        typical: Sample,
        (slow, excess): (usize, Ns),
        mut slowest: Vec<Sample>,
    ) -> Self {
        for Sample { costs, .. } in &mut slowest {
            for cost in costs.iter_mut() {
                let usual =
                    typical.costs.iter().find(|it| it.subject(model) == cost.subject(model));
                cost.time -= usual.map_or(0, |it| it.time);
            }
            costs.retain(|cost| cost.time > 0 && cost.cause != Cause::Recording);
            costs.sort_by_key(|cost| -cost.time);
        }
        Self { within, warm, typical, slow, excess, slowest }
    }
}
