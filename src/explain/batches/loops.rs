//! The loops of a whole run, from their parts in each batch.

use super::stretches::Edge;
use crate::explain::lengths::Lengths;
use crate::explain::loops::{Earlier, FEWEST_ITERATIONS, Iteration, MOST_COLD};
use crate::explain::phases::{MOST_SLOW, typical_iterations};
use crate::explain::span::SpanSet;
use crate::explain::statistics::median;
use crate::explain::steady::Shape;
use crate::explain::{Explain, Loop, LoopSummary, Sample, Span};
use crate::model::{Model, Ns};
use std::cmp::Reverse;

/// How many entries a loop has for its iterations, and how many typical ones it keeps.
const MOST_ENTRIES: usize = 4096;
const MOST_TYPICAL: usize = 32;
/// So many loops are kept in full. Of shorter ones only an outline is, and only of so many.
const MOST_FULL: usize = 32;
const MOST_LOOPS: usize = 4096;
const FEWEST_ENTRIES: usize = 8;

struct Followed {
    /// Its first few iterations are single, since they may be a warm-up. Its spread is not kept up.
    all: Loop,
    count: usize,
    /// How many iterations each later entry is to hold.
    entry: usize,
    /// Of the later iterations: their work, the same less any unusual time of clweave's, and their commands.
    works: Lengths,
    nets: Lengths,
    commands: Lengths,
    /// That net work of the first few.
    first_nets: Vec<Ns>,
    /// Iterations of each length that has been the median, in the order of those lengths.
    typical: Vec<Sample>,
    /// With their net work, the slowest first.
    slowest: Vec<(Ns, Sample)>,
    /// The last iteration, if no next one was seen. One may yet begin, and end it.
    unended: Option<(Ns, Sample)>,
    is_open: bool,
}

pub(super) struct Loops {
    all: Vec<Followed>,
    /// When the host began the last step that any has counted.
    until: Ns,
}

impl Default for Loops {
    fn default() -> Self {
        Self { all: Vec::new(), until: Ns::MIN }
    }
}

impl Followed {
    fn new(first: &Loop) -> Self {
        let (commands, iterations, seam) = (Default::default(), Vec::new(), first.seam.clone());
        let (range, span) = (first.range.clone(), Span { end: first.span.start, ..first.span });
        let all = Loop { span, iterations, commands, range, seam, running: 0, bytes: 0, ..*first };
        let (works, nets, commands, first_nets, typical, slowest) = Default::default();
        let (count, entry, unended, is_open) = (0, 1, None, true);
        Self {
            all,
            count,
            entry,
            works,
            nets,
            commands,
            first_nets,
            typical,
            slowest,
            unended,
            is_open,
        }
    }

    /// Adds the loop's part in a batch.
    fn add(&mut self, explain: &Explain, part: &Loop) {
        let iterations = self.joined(explain, part);
        let all = &mut self.all;
        part.commands
            .iter()
            .for_each(|(&name, count)| *all.commands.entry(name).or_default() += count);
        all.running = all.running.saturating_add(part.running);
        all.bytes = all.bytes.saturating_add(part.bytes);
        all.changes_size |= part.changes_size;
        all.loads &= part.loads;
        all.seam = part.seam.clone();
        let Some(last) = iterations.last() else { return };
        all.span.end = last.span.end;

        let own = Vec::from_iter(iterations.iter().map(|it| explain.own_of_calls(it.span)));
        let usual = median(own.iter().copied()).unwrap_or(0);
        let net = |at: usize| match explain.pauses.share(iterations[at].span) {
            0 => iterations[at].work - (own[at] - usual).max(0),
            // One that spans a pause in the recording is made of two, and is never slow.
            _ => 0,
        };
        let (before, ended) = (self.count, iterations.len() - usize::from(!part.seam.has_next));
        let sample = |indices: &[usize]| explain.sample(&iterations, indices, before);
        (0..ended).for_each(|at| self.push(iterations[at], net(at)));
        self.unended =
            (ended < iterations.len()).then(|| Some((net(ended), sample(&[ended])?))).flatten();

        let mut slowest = Vec::from_iter(0..ended);
        if ended > MOST_SLOW + MOST_COLD {
            slowest.select_nth_unstable_by_key(MOST_SLOW + MOST_COLD, |&at| (Reverse(net(at)), at));
            slowest.truncate(MOST_SLOW + MOST_COLD);
        }
        self.keep_slowest(slowest.into_iter().filter_map(|at| Some((net(at), sample(&[at])?))));
        [&mut self.works, &mut self.nets, &mut self.commands].into_iter().for_each(Lengths::bound);
        let median = self.works.spread().unwrap_or(part.spread).median;
        let typical = sample(&typical_iterations(&iterations, median)).or_else(|| sample(&[0]));
        typical.into_iter().for_each(|it| self.keep_typical(it, median));
    }

    /// The iterations of a part that lie in the window, after the unended one, each from where the
    /// one before it ends.
    fn joined(&mut self, explain: &Explain, part: &Loop) -> Vec<Iteration> {
        let (from, to) = explain.model.part.window;
        let inside = part.iterations.iter().filter(|it| it.span.start >= from && it.span.end <= to);
        let mut iterations = Vec::from_iter(inside.copied());
        let Some(first) = iterations.first().map(|it| it.span.start) else { return iterations };
        let mut reached = self.all.iterations.last().map(|it| it.span.end);
        if let Some((_, Sample { iteration: it, .. })) = self.unended.take() {
            let gap = Span { start: it.span.end.min(first), end: first };
            let span = Span { end: first.max(it.span.start), ..it.span };
            let set_up = it.span.length() - it.work + gap.length() - explain.work_in(gap);
            iterations
                .insert(0, Iteration::new(span, (span.length() - set_up).max(0), it.commands));
        } else if reached.is_none() {
            self.all.span.start = first;
        }
        for it in &mut iterations {
            let Some(start) = reached.filter(|&start| start != it.span.start) else { break };
            let span = Span { start, end: it.span.end.max(start) };
            (*it, reached) =
                (Iteration::new(span, explain.work_in(span), it.commands), Some(span.end));
        }
        iterations
    }

    fn push(&mut self, iteration: Iteration, net: Ns) {
        self.count += 1;
        let entries = &mut self.all.iterations;
        if self.count <= MOST_COLD {
            self.first_nets.push(net);
            return entries.push(iteration);
        }
        self.works.add(iteration.work);
        self.nets.add(net);
        self.commands.add(iteration.commands as Ns);
        match entries[MOST_COLD..].last_mut().filter(|last| last.count < self.entry) {
            Some(last) => *last = joined(*last, iteration),
            None => entries.push(iteration),
        }
        self.shrink_to(MOST_ENTRIES);
    }

    /// Joins entries in pairs until there are no more than this.
    fn shrink_to(&mut self, most: usize) {
        while self.all.iterations.len() > most {
            let later = self.all.iterations.split_off(MOST_COLD);
            let pairs = later.chunks(2).filter_map(|pair| pair.iter().copied().reduce(joined));
            self.all.iterations.extend(pairs);
            self.entry *= 2;
        }
    }

    fn keep_slowest(&mut self, samples: impl IntoIterator<Item = (Ns, Sample)>) {
        self.slowest.extend(samples);
        self.slowest.sort_by_key(|(net, sample)| (Reverse(*net), sample.index));
        self.slowest.truncate(MOST_SLOW + MOST_COLD);
    }

    /// The median may move as the run goes on. So where there are too many, one goes that has its
    /// like beside it.
    fn keep_typical(&mut self, sample: Sample, median: Ns) {
        let (all, work) = (&mut self.typical, |it: &Sample| it.iteration.work);
        all.insert(all.partition_point(|it| work(it) <= work(&sample)), sample);
        if all.len() > MOST_TYPICAL {
            let closest = (1..all.len()).min_by_key(|&at| work(&all[at]) - work(&all[at - 1]));
            let at = closest.expect("there are many");
            let is_nearer = (work(&all[at]) - median).abs() < (work(&all[at - 1]) - median).abs();
            all.remove(at - usize::from(is_nearer));
        }
    }

    fn close(&mut self) {
        self.is_open = false;
        if let Some((net, sample)) = self.unended.take() {
            self.push(sample.iteration, net);
            self.keep_slowest([(net, sample)]);
        }
    }

    /// The loop without so many of its first iterations, and the net work of the others.
    fn without_first(&self, skipped: usize) -> Option<(Loop, Lengths)> {
        let [mut works, mut nets, mut commands] =
            [&self.works, &self.nets, &self.commands].map(Lengths::clone);
        for (iteration, &net) in self.all.iterations.iter().zip(&self.first_nets).skip(skipped) {
            works.add(iteration.work);
            nets.add(net);
            commands.add(iteration.commands as Ns);
        }
        let (spread, usual_commands) = (works.spread()?, commands.spread()?.median as usize);
        let rest = self.all.with(self.all.iterations[skipped..].to_vec())?;
        (rest.count() >= FEWEST_ITERATIONS)
            .then_some((Loop { spread, usual_commands, ..rest }, nets))
    }
}

fn joined(one: Iteration, next: Iteration) -> Iteration {
    Iteration {
        span: Span { end: next.span.end, ..one.span },
        work: one.work + next.work,
        commands: one.commands + next.commands,
        count: one.count + next.count,
        longest: one.longest.max(next.longest),
        first: one.first,
    }
}

impl Loops {
    /// What the next batch needs to know of them.
    pub fn earlier(&self) -> Earlier {
        let open = self.all.iter().filter(|it| it.is_open).map(|it| it.all.seam.clone());
        Earlier { open: open.collect(), until: self.until }
    }

    pub fn add(&mut self, explain: &Explain) {
        let (parts, resumed) = &explain.steady().of_batch;
        let open = Vec::from_iter((0..self.all.len()).filter(|&at| self.all[at].is_open));
        for part in parts {
            let at = part.seam.resumes.map_or(self.all.len(), |index| open[index]);
            self.all.extend((at == self.all.len()).then(|| Followed::new(part)));
            self.all[at].add(explain, part);
            if part.range.is_none() {
                self.until = self.until.max(part.seam.until);
            }
        }
        let ended = open.into_iter().enumerate().filter(|(index, _)| !resumed.contains(index));
        ended.for_each(|(_, at)| self.all[at].close());
        self.bound();
    }

    fn bound(&mut self) {
        self.all.sort_by_key(|it| Reverse(it.all.span.length()));
        // Each open loop costs the next batch a pass over its steps.
        let mut open = Vec::from_iter(self.all.iter_mut().filter(|it| it.is_open));
        open.sort_by_key(|it| Reverse((it.all.seam.has_next, it.all.seam.until)));
        open.into_iter().skip(MOST_FULL).for_each(Followed::close);
        for it in self.all.iter_mut().skip(MOST_FULL).filter(|it| !it.is_open) {
            it.shrink_to(FEWEST_ENTRIES);
            it.slowest.clear();
            it.typical.truncate(1);
        }
        let mut ranks = 0..;
        self.all.retain(|it| ranks.next() < Some(MOST_LOOPS) || it.is_open);
    }

    /// Where the loops near a batch's span, their warm-ups and the gaps between them begin and end.
    pub fn edges(&self, span: Span) -> Vec<Edge> {
        let mut edges = Vec::new();
        let mut add =
            |weight, times: &[Ns]| edges.extend(times.iter().map(|&time| Edge { time, weight }));
        let near = self.all.iter().filter(|it| it.is_open || it.all.span.end >= span.start);
        for Followed { all, is_open, .. } in near.clone() {
            add(all.span.length(), &[all.span.start]);
            if !is_open || !all.seam.has_next {
                add(all.span.length(), &[all.span.end]);
            }
            let usual = all.iterations.get(MOST_COLD).map_or(0, |it| it.work / it.count as Ns);
            let cold = all.iterations.iter().take(MOST_COLD).take_while(|it| it.work > 2 * usual);
            cold.for_each(|it| add(it.work, &[it.span.end]));
        }
        let loops = SpanSet::of(near.map(|it| it.all.span).collect()).0;
        for pair in loops.windows(2) {
            add(pair[1].start - pair[0].end, &[pair[0].end, pair[1].start]);
        }
        edges
    }

    /// Every loop of the run. Transfers alone are its work if it `has_kernels` nowhere.
    pub fn finish(&mut self, has_kernels: bool) -> Vec<Loop> {
        self.all.iter_mut().for_each(Followed::close);
        let mut loops =
            Vec::from_iter(self.all.iter().filter_map(|it| Some(it.without_first(0)?.0)));
        loops.iter_mut().for_each(|it| it.loads &= has_kernels);
        // Only the longest annotated loop counts.
        loops.sort_by_cached_key(|it| (it.range.is_none(), Reverse(it.work())));
        loops.dedup_by(|next, first| next.range.is_some() && first.range.is_some());
        loops
    }

    /// That of a shape's main loop.
    pub fn summary(&self, model: &Model, shape: &Shape) -> Option<LoopSummary> {
        let (main, steady) = (shape.loops.first()?, shape.steady_span());
        let is_main = |it: &&Followed| {
            (&it.all.iterations, it.all.thread, &it.all.range)
                == (&main.iterations, main.thread, &main.range)
        };
        let followed = self.all.iter().find(is_main)?;
        let cold = main
            .iterations
            .iter()
            .take(MOST_COLD)
            .filter(|it| it.span.start < steady.start)
            .count();
        let (warm, nets) = followed.without_first(cold)?;
        let (median, limit) = (warm.spread.median, warm.spread.median + warm.spread.median / 2);
        let typical =
            followed.typical.iter().min_by_key(|it| (it.iteration.work - median).abs())?;
        let slowest = followed.slowest.iter().filter(|(net, it)| *net > limit && it.index >= cold);
        let slowest = slowest.take(MOST_SLOW).map(|it| it.1.clone()).collect();
        let (loops, slow) = ([main.clone(), warm], nets.over(limit, median));
        Some(LoopSummary::new(model, loops, typical.clone(), slow, slowest))
    }
}
