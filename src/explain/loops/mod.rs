//! A run's loops, and when each of their iterations took place.

mod annotated;
mod pattern;
mod rebuilds;
mod search;
mod steps;

use super::statistics::{Spread, median};
use super::steady::Stretches;
use super::{Basis, Explain, Span};
use crate::clock::Quality;
use crate::model::{CallId, CommandId, NameId, Ns, ThreadId};
pub(super) use pattern::FEWEST_ITERATIONS;
use rustc_hash::FxHashSet;
use search::Rounds;
use std::collections::BTreeMap;
use steps::{Sort, Step};

/// A binding that compiles or caches as it goes may need this many rounds to warm up.
const MOST_COLD: usize = 3;

/// Something that a program does again and again.
#[derive(Debug, Clone)]
pub struct Loop {
    /// From the beginning of its first iteration to the end of its last.
    pub span: Span,
    /// In order. They cover the span without gap or overlap.
    pub iterations: Vec<Iteration>,
    /// Of the iterations' work.
    pub spread: Spread,
    /// How many commands of each name the whole loop has.
    pub commands: BTreeMap<NameId, usize>,
    /// Whether later iterations launch all that the first few do, and in the same sizes.
    pub repeats_its_start: bool,
    /// Whether the sizes of its launches keep changing, as in a triangular sweep.
    pub changes_size: bool,
    /// How long they ran, in all.
    pub running: Ns,
    /// The name of the annotated ranges that mark it, if any do.
    pub range: Option<String>,
    /// The thread that began it.
    pub(super) thread: ThreadId,
    /// Whether it only loads inputs or saves results, and so is no steady work.
    pub(super) loads: bool,
    /// Whether it is set apart for a far busier loop beside it, and may yet be the program's own.
    pub(super) is_outdone: bool,
    /// How much it transfers.
    pub(super) bytes: u64,
}

/// One round of a loop. It begins when the host has begun it and the round before is done, so it
/// follows the device when the host runs ahead.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Iteration {
    /// When it took place.
    pub span: Span,
    /// Its length without compilation.
    pub work: Ns,
    /// How many commands it enqueued.
    pub commands: usize,
}

impl Loop {
    /// The same loop with only some of its iterations.
    pub(super) fn with(&self, iterations: Vec<Iteration>) -> Option<Self> {
        let (span, spread) = extent(&iterations)?;
        let (commands, range) = (self.commands.clone(), self.range.clone());
        Some(Self { span, iterations, spread, commands, range, ..*self })
    }

    /// Its length without compilation.
    pub fn work(&self) -> Ns {
        self.iterations.iter().map(|it| it.work).sum()
    }

    /// How many iterations at its start are a warm-up: each far slower than any later one.
    pub(super) fn cold(&self) -> usize {
        let is_cold = |&count: &usize| {
            let (first, later) = self.iterations.split_at(count);
            let quickest = first.iter().map(|it| it.work).min().unwrap_or(0);
            let excess = first.iter().map(|it| it.work - self.spread.median).sum::<Ns>();
            later.iter().all(|it| it.work < quickest / 2) && excess > self.work() / 10
        };
        (1..=MOST_COLD.min(self.iterations.len() / 5)).rfind(is_cold).unwrap_or(0)
    }

    /// Its span without them.
    pub(super) fn warm_span(&self) -> Span {
        Span { start: self.iterations[self.cold()].span.start, ..self.span }
    }

    /// The iterations that took over one and a half times the median, each with its index.
    pub fn slow(&self) -> impl Iterator<Item = (usize, &Iteration)> {
        let limit = self.spread.median + self.spread.median / 2;
        self.iterations.iter().enumerate().filter(move |(_, it)| it.work > limit)
    }
}

/// A loop whose iterations are not yet timed.
pub(super) struct Found<'a> {
    rounds: Rounds,
    /// When the host began each iteration.
    begins: Vec<Ns>,
    range: Option<&'a str>,
    loads: bool,
}

impl<'a> Explain<'a> {
    /// Every loop, the annotated one first.
    pub(super) fn find_loops(&self, compiling: &Stretches) -> Vec<Found<'a>> {
        let (model, (steps, tokens)) = (self.model, steps::of(self, compiling));
        let marked = annotated::of(model, &steps);
        let has_kernels = tokens.contains(&Sort::Kernel);
        let loads = |it: &Rounds| {
            has_kernels
                && !it.has(Sort::Kernel, &tokens)
                && it.never_returns_to_memory(model)
                && !it.moves_piecemeal(model)
        };
        let found = search::loops(model, steps, &tokens).into_iter().map(|rounds| {
            let begins =
                rounds.iterations().map(|steps| model.calls[steps[0].call].start).collect();
            Found { loads: loads(&rounds), rounds, begins, range: None }
        });
        marked.into_iter().chain(found).collect()
    }

    /// The calls of the builds and first launches that recur in these loops.
    pub(super) fn rebuilds(&self, loops: &[Found]) -> FxHashSet<CallId> {
        let repeats = rebuilds::repeats(self);
        loops
            .iter()
            .filter(|it| !it.loads)
            .flat_map(|it| rebuilds::of(self, &it.rounds, &repeats))
            .collect()
    }

    pub(super) fn time_loop(&self, found: Found, set_up: &Stretches) -> Option<Loop> {
        let Found { rounds, mut begins, range, loads } = found;
        let commands = |steps: &[Step]| steps.iter().filter(|it| it.command.is_some()).count();
        let mut all = rounds.steps.iter().filter_map(|step| step.command);
        let (mut names, mut running, mut bytes) = (BTreeMap::new(), 0, 0);
        for id in all.clone() {
            *names.entry(self.model.commands[id].name).or_default() += 1;
            running = self.command_length(id).saturating_add(running);
            bytes = self.model.commands[id].bytes.saturating_add(bytes);
        }
        let first = all.next()?;
        let last = all.next_back().unwrap_or(first);
        // Work from before the loop may hold up its first command.
        let held = Some(self.ready_at(first)).filter(|&at| at > self.clock.placed(first).queued);
        let (mut done, mut pauses, mut latest) = (held.unwrap_or(0), Vec::new(), self.span.start);
        let mut dones = Vec::with_capacity(begins.len());
        for (begin, steps) in begins.iter_mut().zip(rounds.iterations()) {
            let times = steps.iter().filter_map(|it| it.command).map(|id| self.clock.placed(id));
            // A long command on a queue of its own may outlast several iterations.
            let free =
                times.clone().map(|it| it.start).max().map_or(*begin, |start| start.min(done));
            pauses.push((*begin - done).max(0));
            latest = latest.max(*begin).max(free).min(self.span.end);
            *begin = latest;
            let returns = steps.iter().filter_map(|it| self.model.calls[it.call].end());
            done = times.map(|it| it.end).chain(returns).max().unwrap_or(latest);
            dones.push(done);
        }
        // The host's work after its last call belongs to the last iteration too.
        let pause = if range.is_some() { Ns::MAX } else { median(pauses.into_iter().skip(1))? };
        let end = done.saturating_add(pause).min(rounds.next.unwrap_or(Ns::MAX)).max(done);
        let (end, known) = (end.clamp(latest, self.span.end), self.known_done(last, end));
        begins.push(known.clamp(end, self.span.end));
        let (start, count) = (begins[0], begins.len() - 1);
        match self.basis {
            Basis::NeedsTimes => self.share_between_waits(&mut begins, &rounds),
            _ => share_side_by_side(&mut begins, &dones),
        }
        // Nothing shows when each iteration ran, if most of the time passed in that last wait.
        if begins[count] - end > end - start {
            share_evenly(&mut begins);
        }

        let iterations = begins.windows(2).zip(rounds.iterations()).map(|(ends, steps)| {
            let span = Span { start: ends[0], end: ends[1] };
            Iteration { span, work: set_up.outside(span), commands: commands(steps) }
        });
        let (iterations, range) = (Vec::from_iter(iterations), range.map(String::from));
        let (span, spread) = extent(&iterations)?;
        let changes_size = rounds.changes_size(self.model);
        let repeats_its_start = rounds.repeats_its_first(MOST_COLD, self.model);
        Some(Loop {
            span,
            iterations,
            spread,
            commands: names,
            repeats_its_start,
            changes_size,
            running,
            range,
            thread: self.model.call_of(first).thread,
            loads,
            is_outdone: false,
            bytes,
        })
    }

    /// Without times, the iteration that waits would seem to do the work of all since the last wait.
    fn share_between_waits(&self, begins: &mut [Ns], rounds: &Rounds) {
        let waits =
            |step: &Step| self.model.waits.binary_search_by_key(&step.call, |it| it.call).is_ok();
        let mut first = 0;
        for (index, steps) in rounds.iterations().enumerate() {
            if steps.iter().any(waits) || index + 2 == begins.len() {
                share_evenly(&mut begins[first..=index + 1]);
                first = index + 1;
            }
        }
    }

    /// A command without measured times may have run for as long as the host then waited for it.
    fn known_done(&self, command: CommandId, earliest: Ns) -> Ns {
        let wait = self.graph.covering_wait(command);
        let call = wait.map(|wait| &self.model.calls[self.model.waits[wait].call]);
        match call.and_then(|call| Some((call.start, call.end()?))) {
            _ if self.clock.quality(command) == Quality::Measured => earliest,
            Some((start, end)) if end - start > start - earliest => end.max(earliest),
            _ => earliest,
        }
    }
}

fn extent(iterations: &[Iteration]) -> Option<(Span, Spread)> {
    let span = Span { start: iterations.first()?.span.start, end: iterations.last()?.span.end };
    Some((span, Spread::of(&mut Vec::from_iter(iterations.iter().map(|it| it.work)))?))
}

/// Gives the same length to each of the iterations between these times.
fn share_evenly(begins: &mut [Ns]) {
    let (start, count) = (begins[0], begins.len() - 1);
    let each = (begins[count] - start) / count as Ns;
    (1..count).for_each(|index| begins[index] = start + each * index as Ns);
}

/// Iterations that start together, as on several queues, share their time. Otherwise the last of
/// them would seem to take it all. `begins` also has the end of the loop.
fn share_side_by_side(begins: &mut [Ns], dones: &[Ns]) {
    let count = dones.len();
    let halfway = |begins: &[Ns], index: usize| begins[index].midpoint(dones[index]);
    let overtaken = (1..count).filter(|&index| begins[index] < halfway(begins, index - 1));
    // A few may just hold a long command in the background.
    if overtaken.count() * 3 < count {
        return;
    }
    let mut first = 0;
    while first < count {
        let limit = halfway(begins, first);
        let next = first + 1 + begins[first + 1..count].partition_point(|&begin| begin < limit);
        share_evenly(&mut begins[first..=next]);
        first = next;
    }
}
