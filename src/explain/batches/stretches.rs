//! The time of a run, summed over a few stretches that end where its loops begin and end.

use super::examples::Candidate;
use super::ways::{self, Carrier};
use crate::explain::costs::CostSums;
use crate::explain::overlap::OverlapSums;
use crate::explain::phases::Timed;
use crate::explain::report::DeviceTime;
use crate::explain::{Cause, Explain, IdleCause, PathCosts, QueueTime, Span, Unrecorded};
use crate::model::{CommandId, Model, Ns, QueueId};
use index_vec::{IndexVec, index_vec};
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

/// How many stretches are kept, and how often one batch is cut.
const MOST_STRETCHES: usize = 48;
const MOST_CUTS: usize = 16;

/// A moment at which steady work may begin or end.
#[derive(Debug, Clone, Copy)]
pub(super) struct Edge {
    pub time: Ns,
    /// The length of the loop or the gap that it bounds.
    pub weight: Ns,
}

struct Stretch {
    span: Span,
    /// The weight of the edge at which it begins; 0 if only a batch began there.
    edge: Ns,
    /// Its length without compilation, and the part of that in loops.
    work: Ns,
    looping: Ns,
    compiling: Ns,
    /// How many commands were enqueued, and for how long those ran.
    commands: usize,
    running: Ns,
    queues: IndexVec<QueueId, QueueTime>,
    overlap: OverlapSums,
    /// The critical path, for each of the last batch's ways.
    paths: Vec<Arc<Path>>,
}

#[derive(Clone)]
struct Path {
    recorded: CostSums,
    /// What recording added, and the path without it.
    added: Ns,
    unrecorded: CostSums,
}

#[derive(Default)]
pub(super) struct Stretches {
    /// In order, and without gaps.
    all: Vec<Stretch>,
    /// Where each way leaves the last batch, and how many loose joins it has.
    ways: Vec<(Option<Carrier>, usize)>,
    /// How far each queue's time is summed.
    summed: IndexVec<QueueId, Ns>,
}

impl Path {
    /// Only the way that ends last can be replayed. Of another, clweave's time on it is taken out.
    fn new(explain: &Explain, span: Span, recorded: CostSums, ends_last: bool) -> Self {
        let path = recorded.finish(explain.model);
        let (added, path) = match ends_last.then(|| Unrecorded::new(explain, span)) {
            Some(replay) if replay.added > explain.work_in(span) / 100 => {
                (replay.added, replay.path(path))
            }
            Some(replay) => (replay.added, path),
            None => (
                path.steady().filter(|it| it.cause == Cause::Recording).map(|it| it.time).sum(),
                path,
            ),
        };
        let mut unrecorded = CostSums::default();
        path.steady().filter(|it| it.cause != Cause::Recording).for_each(|it| unrecorded.add(it));
        Self { recorded, added, unrecorded }
    }

    fn merge(&mut self, later: &Self) {
        self.recorded.merge(&later.recorded);
        self.added += later.added;
        self.unrecorded.merge(&later.unrecorded);
    }
}

impl Stretch {
    fn new(explain: &Explain, span: Span, paths: Vec<Arc<Path>>, overlap: OverlapSums) -> Self {
        let (model, steady, work) = (explain.model, explain.steady(), explain.work_in(span));
        let enqueued =
            |time| model.commands.raw.partition_point(|it| model.calls[it.call].start < time);
        let commands = (enqueued(span.start)..enqueued(span.end)).map(CommandId::new);
        let loops = steady.of_batch.0.iter().filter(|it| !it.loads);
        let looping = loops.map(|it| span.share(it.span.start, it.span.end)).sum::<Ns>();
        Self {
            span,
            edge: 0,
            work,
            looping: looping.min(work),
            compiling: span.length() - steady.compiling.outside(span),
            commands: commands.len(),
            running: commands.map(|id| explain.command_length(id)).fold(0, Ns::saturating_add),
            queues: IndexVec::new(),
            overlap,
            paths,
        }
    }

    fn merge(&mut self, later: Self) {
        self.span.end = later.span.end;
        self.work += later.work;
        self.looping += later.looping;
        self.compiling += later.compiling;
        self.commands += later.commands;
        self.running = self.running.saturating_add(later.running);
        merge_queues(&mut self.queues, &later.queues);
        self.overlap.merge(&later.overlap);
        for (path, other) in self.paths.iter_mut().zip(&later.paths) {
            Arc::make_mut(path).merge(other);
        }
    }

    /// The part of one of its times that lies in a span, if that time is spread evenly.
    fn share(&self, time: Ns, span: Span) -> Ns {
        let inside = self.span.share(span.start, span.end);
        (i128::from(time) * i128::from(inside) / i128::from(self.span.length().max(1))) as Ns
    }

    /// Whether most of it lies in one of some spans.
    fn is_in(&self, spans: &[Span]) -> bool {
        spans.iter().any(|it| it.contains(self.span.start.midpoint(self.span.end)))
    }
}

fn merge_queues(sums: &mut IndexVec<QueueId, QueueTime>, others: &IndexVec<QueueId, QueueTime>) {
    sums.resize(sums.len().max(others.len()), QueueTime::default());
    sums.iter_mut().zip(others).for_each(|(sum, other)| sum.merge(other));
}

impl Stretches {
    /// All that is summed so far.
    pub fn span(&self) -> Option<Span> {
        Some(Span { start: self.all.first()?.span.start, end: self.all.last()?.span.end })
    }

    pub fn starts(&self) -> Vec<Ns> {
        self.all.iter().map(|it| it.span.start).collect()
    }

    /// Adds a batch, and gives its stretches that may best serve as examples.
    pub fn add(&mut self, explain: &Explain, edges: &[Edge]) -> Vec<Candidate> {
        let (ways, first) = (ways::through(explain), self.all.len());
        self.follow(&ways);
        let spans = cut(explain.span, edges);
        for (&span, overlap) in spans.iter().zip(explain.overlap_sums(explain.span, &spans)) {
            let follows = self.span().is_some_and(|it| it.length() > 0);
            let paths = ways.iter().enumerate().map(|(index, way)| {
                let recorded = explain.cost_sums(&way.path, span, follows);
                Arc::new(Path::new(explain, span, recorded, index == 0))
            });
            self.all.push(Stretch::new(explain, span, paths.collect(), overlap));
        }
        self.add_queues(explain);
        let mut longest = Vec::from_iter(&self.all[first..]);
        longest.sort_by_key(|it| Reverse(it.looping + it.work / 10));
        let candidate = |it: &&Stretch| Candidate::new(it.span, it.commands, &it.paths[0].recorded);
        let candidates = longest.iter().take(2).map(candidate).collect();
        edges.iter().filter(|it| it.time <= explain.span.end).for_each(|&edge| self.mark(edge));
        self.bound();
        candidates
    }

    /// Gives the earlier stretches, for each new way, the path that it comes from.
    fn follow(&mut self, ways: &[ways::Way]) {
        let met = |way: &ways::Way| self.ways.iter().position(|it| it.0 == way.from);
        let sources = Vec::from_iter(ways.iter().map(met));
        for stretch in &mut self.all {
            stretch.paths =
                sources.iter().map(|it| stretch.paths[it.unwrap_or(0)].clone()).collect();
        }
        let loose = |source: Option<usize>| match source {
            Some(source) => self.ways[source].1,
            None => self.ways.first().map_or(0, |it| it.1 + 1),
        };
        self.ways = ways.iter().zip(sources).map(|(way, source)| (way.to, loose(source))).collect();
    }

    /// A queue that is new was idle until now. One whose command has not ended waits for a later batch.
    fn add_queues(&mut self, explain: &Explain) {
        let (model, start) = (explain.model, self.all[0].span.start);
        self.summed.resize(model.queues.len(), start);
        for (queue, summed) in self.summed.iter_mut_enumerated() {
            let running = explain.running_on(queue).filter(|_| !model.part.ends_window());
            let until = running.map_or(explain.span.end, |id| explain.clock.placed(id).start);
            let within = Span { start: *summed, end: until.max(*summed) };
            let first = self.all.partition_point(|it| it.span.end <= within.start);
            let spans = Vec::from_iter(self.all[first..].iter().map(|it| [it.span]));
            let sets = Vec::from_iter(spans.iter().map(|it| &it[..]));
            let times = explain.queue_times_within(queue, within, &sets);
            for (stretch, mut time) in self.all[first..].iter_mut().zip(times) {
                if stretch.span.end <= explain.span.start {
                    let host = IdleCause::Host as usize;
                    time.compiling[host] = stretch.compiling.min(time.idle[host]);
                }
                stretch.queues.resize(model.queues.len(), QueueTime::default());
                stretch.queues[queue].merge(&time);
            }
            *summed = within.end;
        }
    }

    /// Notes an edge at the nearest start of a stretch.
    fn mark(&mut self, Edge { time, weight }: Edge) {
        let nearest = self.all.iter_mut().min_by_key(|it| it.span.start.abs_diff(time));
        nearest.into_iter().for_each(|it| it.edge = it.edge.max(weight));
    }

    /// Joins stretches across the least edges, and otherwise the shortest.
    fn bound(&mut self) {
        while self.all.len() > MOST_STRETCHES {
            let rank = |&at: &usize| {
                (self.all[at].edge, self.all[at].span.end - self.all[at - 1].span.start)
            };
            let at = (1..self.all.len()).min_by_key(rank).expect("there are many");
            let later = self.all.remove(at);
            self.all[at - 1].merge(later);
        }
    }

    fn within<'a>(&'a self, spans: &'a [Span]) -> impl Iterator<Item = &'a Stretch> {
        self.all.iter().filter(|it| it.span.length() > 0 && it.is_in(spans))
    }

    /// Some parts of the run, each moved to the nearest ends of stretches.
    pub fn snapped(&self, parts: &[Span]) -> Vec<Span> {
        let snapped = Vec::from_iter(parts.iter().filter_map(|part| {
            let mut inside = self.within(std::slice::from_ref(part)).map(|it| it.span);
            let first = inside.next()?;
            Some(Span { end: inside.last().unwrap_or(first).end, ..first })
        }));
        if snapped.is_empty() { vec![self.span().unwrap_or_default()] } else { snapped }
    }

    /// A span's length without compilation.
    pub fn work(&self, span: Span) -> Ns {
        self.all.iter().map(|it| it.share(it.work, span)).sum()
    }

    pub fn computing(&self, span: Span) -> Ns {
        self.all.iter().map(|it| it.share(it.overlap.computing(), span)).sum()
    }

    /// How many commands were enqueued in some parts, and for how long those ran.
    pub fn commands(&self, parts: &[Span]) -> (usize, Ns) {
        let running = self.within(parts).map(|it| it.running).fold(0, Ns::saturating_add);
        (self.within(parts).map(|it| it.commands).sum(), running)
    }

    pub fn loose_joins(&self) -> usize {
        self.ways.first().map_or(0, |it| it.1)
    }

    pub fn device_time(&self, model: &Model, parts: &[Span]) -> DeviceTime {
        let mut queues = index_vec![QueueTime::default(); model.queues.len()];
        self.within(parts).for_each(|stretch| merge_queues(&mut queues, &stretch.queues));
        let overlap = OverlapSums::total(parts.chunks(1).map(|part| {
            let mut sums = OverlapSums::default();
            self.within(part).for_each(|stretch| sums.merge(&stretch.overlap));
            sums
        }));
        DeviceTime { queues, overlap }
    }

    /// Each cause's time on the path so far. What lies outside loops counts for little, since it is
    /// likely to be set apart.
    pub fn weighed_costs(&self) -> impl Iterator<Item = (Cause, f64)> {
        self.all.iter().flat_map(|it| {
            let weight = 0.1 + it.looping as f64 / it.work.max(1) as f64;
            it.paths[0].recorded.costs().map(move |cost| (cost.cause, cost.time as f64 * weight))
        })
    }

    /// Ready for questions, given the model of the last batch.
    pub fn with<'a>(&'a self, model: &'a Model) -> Run<'a> {
        Run { stretches: self, model }
    }
}

/// A span, cut at the greatest edges in it.
fn cut(span: Span, edges: &[Edge]) -> Vec<Span> {
    let mut inside =
        Vec::from_iter(edges.iter().filter(|it| span.start < it.time && it.time < span.end));
    inside.sort_by_key(|it| Reverse(it.weight));
    let mut cuts = BTreeSet::new();
    for edge in inside {
        cuts.extend((cuts.len() < MOST_CUTS).then_some(edge.time));
    }
    let times = Vec::from_iter([span.start].into_iter().chain(cuts).chain([span.end]));
    times.windows(2).map(|pair| Span { start: pair[0], end: pair[1] }).collect()
}

pub(super) struct Run<'a> {
    stretches: &'a Stretches,
    model: &'a Model,
}

impl Run<'_> {
    /// The `recorded` path of some parts, as it would be without what recording `added` to them.
    pub fn unrecorded(&self, parts: &[Span], mut recorded: PathCosts, added: Ns) -> PathCosts {
        let mut sums = CostSums::default();
        self.stretches.within(parts).for_each(|it| sums.merge(&it.paths[0].unrecorded));
        let mut path = sums.finish(self.model);
        let factor = (recorded.work() - added) as f64 / path.work().max(1) as f64;
        path.costs.iter_mut().for_each(|it| it.time = (it.time as f64 * factor).round() as Ns);
        recorded.costs.retain(|it| it.cause.is_set_up());
        recorded.costs.extend(path.costs);
        recorded.costs.sort_by_key(|it| (-it.time, it.cause));
        recorded
    }
}

impl Timed for Run<'_> {
    fn work(&self, span: Span) -> Ns {
        self.stretches.work(span)
    }

    fn added(&self, span: Span) -> Ns {
        self.stretches.within(&[span]).map(|it| it.paths[0].added).sum()
    }

    fn path(&self, spans: &[Span]) -> PathCosts {
        let mut sums = CostSums::default();
        self.stretches.within(spans).for_each(|it| sums.merge(&it.paths[0].recorded));
        sums.finish(self.model)
    }
}
