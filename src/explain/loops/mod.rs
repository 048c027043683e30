//! A run's loops, and when each of their iterations took place.

mod annotated;
mod pattern;
mod rebuilds;
mod resume;
mod search;
mod steps;

use super::statistics::{Spread, median};
use super::steady::Stretches;
use super::{Basis, Explain, Span};
use crate::clock::Quality;
use crate::model::{CallId, CommandId, NameId, Ns, ThreadId};
pub(super) use pattern::FEWEST_ITERATIONS;
use resume::Mark;
pub(super) use resume::{Earlier, Seam};
use rustc_hash::FxHashSet;
use search::Rounds;
use std::collections::BTreeMap;
use steps::{Sort, Step};

/// A binding that compiles or caches as it goes may need this many rounds to warm up.
pub(super) const MOST_COLD: usize = 3;

/// Something that a program does again and again.
#[derive(Debug, Clone)]
pub struct Loop {
    /// From the beginning of its first iteration to the end of its last.
    pub span: Span,
    /// In order. They cover the span without gap or overlap.
    pub iterations: Vec<Iteration>,
    /// Of the iterations' work.
    pub spread: Spread,
    /// How many commands an iteration usually has.
    pub usual_commands: usize,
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
    pub thread: ThreadId,
    /// Whether it only loads inputs or saves results, and so is no steady work.
    pub(super) loads: bool,
    /// Whether it is set apart for a far busier loop beside it, and may yet be the program's own.
    pub(super) is_outdone: bool,
    /// How much it transfers.
    pub(super) bytes: u64,
    /// What the next batch needs to go on with it.
    pub(super) seam: Seam,
}

/// One round of a loop. It begins when the host has begun it and the round before is done, so it
/// follows the device when the host runs ahead. In a trace that is read in batches, one entry may
/// be the sum of several rounds in a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Iteration {
    /// When it took place.
    pub span: Span,
    /// Its length without compilation.
    pub work: Ns,
    /// How many commands it enqueued.
    pub commands: usize,
    /// How many rounds it is.
    pub count: usize,
    /// The most work of one of them.
    pub longest: Ns,
    /// That of the first.
    pub first: Ns,
}

impl Iteration {
    pub(super) fn new(span: Span, work: Ns, commands: usize) -> Self {
        Self { span, work, commands, count: 1, longest: work, first: work }
    }
}

impl Loop {
    /// The same loop with only some of its iterations.
    pub(super) fn with(&self, iterations: Vec<Iteration>) -> Option<Self> {
        let (span, spread, usual_commands) = extent(&iterations)?;
        let (commands, range, seam) =
            (self.commands.clone(), self.range.clone(), self.seam.clone());
        Some(Self { span, iterations, spread, usual_commands, commands, range, seam, ..*self })
    }

    /// How many iterations it has.
    pub fn count(&self) -> usize {
        self.iterations.iter().map(|it| it.count).sum()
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
            later.iter().all(|it| it.longest < quickest / 2) && excess > self.work() / 10
        };
        (1..=MOST_COLD.min(self.count() / 5)).rfind(is_cold).unwrap_or(0)
    }

    /// Its span without them.
    pub(super) fn warm_span(&self) -> Span {
        Span { start: self.iterations[self.cold()].span.start, ..self.span }
    }

    /// The iterations that took over one and a half times the median, each with its index.
    pub fn slow(&self) -> impl Iterator<Item = (usize, &Iteration)> {
        self.iterations.iter().enumerate().filter(|(_, it)| it.work > self.slow_limit())
    }

    pub fn slow_limit(&self) -> Ns {
        self.spread.median + self.spread.median / 2
    }

    /// The index of the iteration that holds a moment, or of the nearest.
    pub fn iteration_at(&self, time: Ns) -> usize {
        self.iterations.partition_point(|it| it.span.start <= time).saturating_sub(1)
    }
}

/// A loop whose iterations are not yet timed.
pub(super) struct Found {
    rounds: Rounds,
    /// When the host began each iteration.
    begins: Vec<Ns>,
    mark: Mark,
    loads: bool,
    resumes: Option<usize>,
}

impl Found {
    fn new(rounds: Rounds, begins: Vec<Ns>, mark: Mark) -> Self {
        Self { rounds, begins, mark, loads: false, resumes: None }
    }

    /// Which of the [earlier](Earlier::open) loops it goes on with.
    pub fn resumes(&self) -> Option<usize> {
        self.resumes
    }
}

impl Explain<'_> {
    /// Every loop, the annotated one first.
    pub(super) fn find_loops(&self, compiling: &Stretches) -> Vec<Found> {
        let (model, (mut steps, tokens, keys)) = (self.model, steps::of(self, compiling));
        let mut all = self.marked_loops(&steps);
        // A batch cannot tell, so that is put right at the end of the trace.
        let has_kernels = self.earlier.is_some() || tokens.contains(&Sort::Kernel);
        let loads = |it: &Rounds| {
            has_kernels
                && !it.has(Sort::Kernel, &tokens)
                && it.never_returns_to_memory(model)
                && !it.moves_piecemeal(model)
        };
        let resumed = self.resumed_loops(&mut steps, &tokens, &keys).into_iter();
        let resumed = resumed.map(|(index, rounds, pattern)| (Some(index), rounds, pattern));
        let new = search::loops(model, steps, &tokens).into_iter().map(|it| (None, it.0, it.1));
        all.extend(resumed.chain(new).filter_map(|(resumes, rounds, pattern)| {
            let call = |step: &Step| &model.calls[step.call];
            let begins = rounds.iterations().map(|steps| call(&steps[0]).start).collect();
            let thread = call(rounds.steps.first()?).thread;
            let is_alone = rounds.steps.iter().all(|step| call(step).thread == thread);
            let mark = Mark::Steps(pattern.map(|&it| Some(keys[it]))?, is_alone.then_some(thread));
            Some(Found { loads: loads(&rounds), resumes, ..Found::new(rounds, begins, mark) })
        }));
        all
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
        let counted = Some(self.counted_iterations(&found)).filter(|it| !it.is_empty())?;
        let (rounds, bounds) = (&found.rounds, self.bounds(&found)?);
        let own = &rounds.steps[rounds.cuts[counted.start]..rounds.cuts[counted.end]];
        let (mut names, mut running, mut bytes) = (BTreeMap::new(), 0, 0);
        for id in own.iter().filter_map(|step| step.command) {
            *names.entry(self.model.commands[id].name).or_default() += 1;
            running = self.command_length(id).saturating_add(running);
            bytes = self.model.commands[id].bytes.saturating_add(bytes);
        }
        let iterations = Vec::from_iter(counted.clone().map(|index| {
            let span = Span { start: bounds[index], end: bounds[index + 1] };
            let commands = rounds.iteration(index).iter().filter(|it| it.command.is_some());
            Iteration::new(span, set_up.outside(span), commands.count())
        }));
        let (span, spread, usual_commands) = extent(&iterations)?;
        let last_step = own.last().map_or(Ns::MIN, |step| self.model.calls[step.call].start);
        Some(Loop {
            span,
            iterations,
            spread,
            usual_commands,
            commands: names,
            repeats_its_start: rounds.repeats_its_first(MOST_COLD, self.model),
            changes_size: rounds.changes_size(self.model),
            running,
            range: if let Mark::Ranges(group) = &found.mark { Some(group.0.clone()) } else { None },
            thread: self.model.call_of(rounds.steps.iter().find_map(|step| step.command)?).thread,
            loads: found.loads,
            is_outdone: false,
            bytes,
            seam: Seam {
                until: last_step.max(found.begins[counted.end - 1]),
                has_next: self.knows_start_of(&found, counted.end),
                resumes: found.resumes,
                mark: found.mark,
            },
        })
    }

    /// When each iteration began, and when the last one ended.
    fn bounds(&self, Found { rounds, begins, mark, .. }: &Found) -> Option<Vec<Ns>> {
        let (mut begins, mut all) =
            (begins.clone(), rounds.steps.iter().filter_map(|it| it.command));
        let first = all.next()?;
        let last = all.next_back().unwrap_or(first);
        // Work from before the loop may hold up its first command.
        let held = Some(self.ready_at(first)).filter(|&at| at > self.clock.placed(first).queued);
        let (mut done, mut pauses, mut latest) = (held.unwrap_or(0), Vec::new(), self.reach.start);
        let mut dones = Vec::with_capacity(begins.len());
        for (begin, steps) in begins.iter_mut().zip(rounds.iterations()) {
            let times = steps.iter().filter_map(|it| it.command).map(|id| self.clock.placed(id));
            // A long command on a queue of its own may outlast several iterations.
            let free =
                times.clone().map(|it| it.start).max().map_or(*begin, |start| start.min(done));
            pauses.push((*begin - done).max(0));
            latest = latest.max(*begin).max(free).min(self.reach.end);
            *begin = latest;
            let returns = steps.iter().filter_map(|it| self.model.calls[it.call].end());
            done = times.map(|it| it.end).chain(returns).max().unwrap_or(latest);
            dones.push(done);
        }
        // The host's work after its last call belongs to the last iteration too.
        let pause = match mark {
            Mark::Ranges(_) => Ns::MAX,
            Mark::Steps(..) => median(pauses.into_iter().skip(1)).unwrap_or(0),
        };
        let end = done.saturating_add(pause).min(rounds.next.unwrap_or(Ns::MAX)).max(done);
        let (end, known) = (end.clamp(latest, self.reach.end), self.known_done(last, end));
        begins.push(known.clamp(end, self.reach.end));
        let (start, count) = (begins[0], begins.len() - 1);
        match self.basis {
            Basis::NeedsTimes => self.share_between_waits(&mut begins, rounds),
            _ => share_side_by_side(&mut begins, &dones),
        }
        // Nothing shows when each iteration ran, if most of the time passed in that last wait.
        if begins[count] - end > end - start {
            share_evenly(&mut begins);
        }
        Some(begins)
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

/// The span of some iterations, the spread of their work, and how many commands they usually have.
fn extent(iterations: &[Iteration]) -> Option<(Span, Spread, usize)> {
    let span = Span { start: iterations.first()?.span.start, end: iterations.last()?.span.end };
    let mut means = Vec::from_iter(iterations.iter().map(|it| it.work / it.count as Ns));
    Some((
        span,
        Spread::of(&mut means)?,
        median(iterations.iter().map(|it| it.commands / it.count))?,
    ))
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
