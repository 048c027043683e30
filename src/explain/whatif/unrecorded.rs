//! A span as it would have been without recording: the difference between a replay with
//! clweave's costs and one without. A cost that was hidden behind other work makes none.

use super::Changes;
use super::plan::{LeftOut, Link, Plan, unflushed};
use super::replay::Sharing;
use super::sample::{self, Sample};
use crate::explain::path_sums::PathSums;
use crate::explain::{Cause, Cost, Dependency, Explain, Part, PathCosts, Segment, Span};
use crate::graph::{EdgeKind, Node};
use crate::model::{CommandId, Ns};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// Up to this many nodes are replayed; of more, samples.
const MOST_NODES: usize = 80_000;
/// The same for a batch, which is one of many.
const MOST_IN_BATCH: usize = 20_000;

/// What recording did to a span.
pub struct Unrecorded<'a> {
    /// How much longer it made the span.
    pub added: Ns,
    explain: &'a Explain<'a>,
    span: Span,
    /// Each sample with clweave's costs and without, and its weight.
    plans: Vec<([Plan<'a>; 2], f64)>,
    /// The nodes of the span for each that is replayed.
    scale: f64,
}

impl<'a> Unrecorded<'a> {
    pub fn new(explain: &'a Explain<'a>, span: Span) -> Self {
        let all = if span.length() > 0 { sample::all(explain, span) } else { Vec::new() };
        let nodes =
            |all: &[Sample]| all.iter().map(|it| it.ranks.len()).sum::<usize>().max(1) as f64;
        let most = if explain.earlier.is_some() { MOST_IN_BATCH } else { MOST_NODES };
        let samples = sample::at_most(explain, &all, most);
        let scale = nodes(&all) / nodes(&samples);
        // Costs come in lumps, and the first commands are all timed, so samples are no measure of them.
        let own = |all: &[Sample]| {
            all.iter().map(|it| own_time(explain, it.ranks.clone()) * it.weight).sum::<f64>()
        };
        let own_scale = match own(&samples) {
            sampled if scale > 1.0 && sampled > 0.0 => own(&all) / sampled,
            _ => 1.0,
        };
        let both = |Sample { part, ranks, weight }| {
            let with = Plan::new(explain, part, ranks, LeftOut::SetUp);
            let without = with.without(LeftOut::SetUpAndRecording);
            ([with, without], weight)
        };
        let plans = Vec::from_iter(samples.into_iter().map(both));
        let saved = (plans.iter()).map(|([with, without], weight)| {
            (with.unchanged_end - without.unchanged_end) as f64 * weight
        });
        let added = ((saved.sum::<f64>() * own_scale) as Ns).clamp(0, explain.judged_work(span));
        Self { added, explain, span, plans, scale }
    }

    /// Whether recording made some work over 5% longer. Less is left in every figure.
    pub fn matters(added: Ns, recorded: Ns) -> bool {
        added > (recorded - added) / 20
    }

    /// The span's critical path without recording, which may take another way. What is too rare
    /// to be in the samples keeps its recorded time, and the replay's path fills the rest.
    pub fn path(&self, mut recorded: PathCosts) -> PathCosts {
        let [with, mut without] = [0, 1].map(|which| self.replayed_costs(which));
        let work = recorded.work() - self.added;
        let subject = |cost: &Cost| cost.subject(self.explain.model);
        let replayed = FxHashSet::from_iter(with.iter().chain(&without).map(subject));
        let is_rare = |it: &Cost| {
            self.scale > 1.0
                && (it.count as f64) < 8.0 * self.scale
                && !replayed.contains(&subject(it))
        };
        recorded
            .costs
            .retain(|it| it.cause.is_set_up() || (is_rare(it) && it.cause != Cause::Recording));
        without.retain(|it| !it.cause.is_set_up() && it.cause != Cause::Recording);
        let sampled = without.iter().map(|it| it.time as f64).sum::<f64>();
        let factor = (work - recorded.work()).max(0) as f64 / sampled.max(1.0);
        recorded.costs.extend(
            without
                .into_iter()
                .map(|it| Cost { time: (it.time as f64 * factor).round() as Ns, ..it }),
        );
        recorded.costs.sort_by_key(|it| (-it.time, it.cause));
        recorded
    }

    /// The path through one of each sample's two plans, by the samples' weights.
    fn replayed_costs(&self, which: usize) -> Vec<Cost> {
        let mut costs = Vec::new();
        for (plans, weight) in &self.plans {
            let mut sums = PathSums::new(self.explain, self.explain.judged(self.span));
            plans[which].walk_path(|it| sums.take(it));
            costs.extend(sums.finish().costs.into_iter().map(|it| Cost {
                time: (it.time as f64 * weight) as Ns,
                count: (it.count as f64 * weight).round() as usize,
                ..it
            }));
        }
        let subject = |cost: &Cost| cost.subject(self.explain.model);
        costs.sort_by_key(|it| (subject(it), -it.time));
        costs.dedup_by(|other, cost| {
            let same = subject(other) == subject(cost);
            if same {
                (cost.time, cost.count) =
                    (cost.time.saturating_add(other.time), cost.count + other.count);
                let sites = other.other_sites.max(usize::from(other.site != cost.site));
                cost.other_sites = cost.other_sites.max(sites);
            }
            same
        });
        costs
    }
}

fn ending_at(end: Ns, length: Ns, part: Part) -> Segment {
    Segment { start: end - length.max(0), end, part }
}

/// What recording added to the calls of some nodes, hidden or not.
fn own_time(explain: &Explain, ranks: Range<usize>) -> f64 {
    let nodes = explain.graph.topological()[ranks].iter().map(|&id| explain.graph.node(id));
    let mut calls = nodes.filter(|it| matches!(it, Node::Enqueue(_) | Node::WaitEntry(_)));
    let time = |node: Option<Node>| node?.host_time(explain.model);
    let span = time(calls.next()).zip(time(calls.next_back()));
    span.map_or(0.0, |(start, end)| explain.own_of_calls(Span { start, end }) as f64)
}

impl Plan<'_> {
    /// Visits the critical path of a replay with no change, from its end. The host's segments are
    /// those that were recorded. The others end where they did, and last as long as in the replay.
    fn walk_path(&self, mut visit: impl FnMut(Segment)) {
        let (explain, mut done) = (self.explain, vec![0; self.tasks.len()]);
        self.run_each(&Changes::default(), Sharing::Shared, |task, time| done[task] = time);
        let ends = (0..self.tasks.len() as u32).filter(|&it| self.tasks[it as usize].ends_span);
        let mut task = ends.max_by_key(|&it| done[it as usize]);
        let takes_time = |task: u32| self.tasks[task as usize].work.is_some_and(|it| it.length > 0);
        let working = self.commands().filter(|it| takes_time(it.0));
        let ending = FxHashMap::from_iter(working.map(|(task, _)| (done[task as usize], task)));
        while let Some(to) = task {
            let links = &self.links[self.links.partition_point(|link| link.to < to)..];
            let arrival = |link: &Link| done[link.from as usize].saturating_add(link.delay);
            let last =
                links.iter().take_while(|link| link.to == to).max_by_key(|link| arrival(link));
            // What holds a task up from outside the plan ends the path.
            let Some(&link) = last.filter(|link| arrival(link) >= self.tasks[to as usize].earliest)
            else {
                return;
            };
            let (from, node) = (self.node(link.from), self.node(to));
            let delayed =
                |part| ending_at(node.host_time(explain.model).unwrap_or(0), link.delay, part);
            match node {
                Node::Command(id) => {
                    let Some(work) = self.tasks[to as usize].work else { return };
                    let (times, start) =
                        (explain.clock.placed(id), done[to as usize] - work.length);
                    visit(ending_at(times.end, work.length, Part::Command(id)));
                    // It waited for its device, and the path goes on with what held that.
                    let holder =
                        ending.get(&(start - work.start_delay)).filter(|_| start > arrival(&link));
                    if let Some(&holder) = holder.filter(|_| work.length > 0) {
                        visit(ending_at(times.start, work.start_delay, Part::Launch(id)));
                        task = Some(holder);
                        continue;
                    }
                    self.walk_start(id, link, &mut visit)
                }
                Node::WaitReturn(wait) => visit(delayed(explain.waking(wait))),
                Node::Callback(id) if link.kind == EdgeKind::Callback => {
                    visit(delayed(Part::Notify(id)))
                }
                _ if link.delay > 0 => {
                    let at = explain.clock.done(explain.model, from);
                    explain.walk_host(
                        Dependency { node: from, kind: link.kind, at },
                        node,
                        &mut visit,
                    )
                }
                _ => {}
            }
            task = Some(link.from).filter(|&from| from < to);
        }
    }

    /// The delay of the link that let a command start.
    fn walk_start(&self, id: CommandId, link: Link, mut visit: impl FnMut(Segment)) {
        let explain = self.explain;
        let (times, call) = (explain.clock.placed(id), explain.model.call_of(id));
        let enqueuing = (link.kind == EdgeKind::Enqueue)
            .then_some(Span { start: call.start, end: times.queued });
        let host = enqueuing
            .map_or(0, |it| self.host_time(explain.graph.id(Node::Enqueue(id)), it.start, it.end));
        let delay = (link.delay - host).max(0);
        let held = unflushed(explain, id).min(delay);
        visit(ending_at(times.start, delay - held, Part::Launch(id)));
        visit(ending_at(times.start, held, Part::Unflushed(id)));
        if let Some(Span { start, end }) = enqueuing.filter(|it| it.length() > 0) {
            let until = Some(explain.model.commands[id].call);
            visit(Segment { start, end, part: Part::Host { thread: call.thread, until } });
        }
    }
}
