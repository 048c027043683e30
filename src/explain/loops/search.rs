//! Finds a run's loops one by one: those of other threads, and of other phases.

use super::pattern::{FEWEST_ITERATIONS, Pattern, Sequence};
use super::steps::{Sort, Step};
use crate::explain::{OVERHEAD, grouped};
use crate::model::{Model, NameId, Ns, WorkSizeId};
use rustc_hash::{FxHashMap, FxHashSet};

/// How often the search may go through all the steps.
const PASSES: usize = 16;

/// The steps of one loop.
pub(super) struct Rounds {
    pub steps: Vec<Step>,
    /// Where each iteration begins among them, and where the last one ends.
    pub cuts: Vec<usize>,
    /// When the call of the step after the loop began, if there is one.
    pub next: Option<Ns>,
}

/// Every loop, as far as a budget linear in the steps allows. Long parts are searched first.
pub(super) fn loops(
    model: &Model,
    steps: Vec<Step>,
    tokens: &[Sort],
) -> Vec<(Rounds, Pattern<usize>)> {
    let mut budget = PASSES * (steps.len() + tokens.len()) + (1 << 20);
    let (mut parts, mut found) = (vec![steps], Vec::new());
    while let Some(mut steps) = parts.pop()
        && let Some(left) = budget.checked_sub(steps.len() + tokens.len())
    {
        budget = left;
        let sequence = Sequence { steps: &steps, tokens, is_open: is_open(model, &steps) };
        let Some(anchor) = sequence.anchor() else { continue };
        if let Some(apart) = split_threads(model, &steps, anchor) {
            parts.extend(apart);
        } else {
            let (cuts, pattern) = sequence.iterations(anchor);
            if cuts.len() <= FEWEST_ITERATIONS {
                // Another anchor may do better.
                steps.retain(|step| step.token() != anchor);
                parts.push(steps);
                continue;
            }
            let (rounds, sides) = Rounds::cut_out(model, steps, cuts);
            parts.extend(sides);
            found.push((rounds, pattern));
        }
        parts.retain(|part| part.len() >= FEWEST_ITERATIONS);
        parts.sort_by_key(|part| length(part));
    }
    found
}

/// Whether some steps go on past the end of a batch.
pub(super) fn is_open(model: &Model, steps: &[Step]) -> bool {
    let is_later = |step: &Step| model.calls[step.call].start >= model.part.span().1;
    !model.part.is_last && steps.last().is_some_and(is_later)
}

/// A launch's kernel and size.
fn launch(model: &Model, step: &Step) -> Option<(NameId, WorkSizeId)> {
    let command = &model.commands[step.command?];
    Some((command.name, command.work_size?))
}

fn length(steps: &[Step]) -> Ns {
    steps.last().zip(steps.first()).map_or(0, |(last, first)| last.at - first.at)
}

/// Threads that never make the anchor's step have loops of their own. So has each of several that
/// make it side by side. Threads that take turns, as those of a pool do, share one.
fn split_threads(model: &Model, steps: &[Step], anchor: usize) -> Option<Vec<Vec<Step>>> {
    if model.threads.len() < 2 {
        return None;
    }
    let thread = |step: &Step| model.calls[step.call].thread;
    if let Some(apart) = split_processes(model, steps) {
        return Some(apart);
    }
    let anchors = || steps.iter().filter(|step| step.token() == anchor);
    let team = FxHashSet::from_iter(anchors().map(thread));
    if !steps.iter().all(|step| team.contains(&thread(step))) {
        let (own, others) = steps.iter().partition(|step| team.contains(&thread(step)));
        return Some(vec![own, others]);
    }
    let (mut latest, mut beside) = ((Ns::MIN, None), 0);
    for step in steps {
        let call = &model.calls[step.call];
        let other_is_in_a_call = latest.0 > call.start && latest.1 != Some(call.thread);
        beside += usize::from(step.token() == anchor && other_is_in_a_call);
        latest = latest.max((call.end().unwrap_or(call.start), Some(call.thread)));
    }
    if beside * 4 < anchors().count() {
        return None;
    }
    Some(split_by(steps, thread)).filter(|each| any_lasts(each, steps))
}

/// Joined traces share no loop, and nor do processes that run side by side.
fn split_processes(model: &Model, steps: &[Step]) -> Option<Vec<Vec<Step>>> {
    (model.processes.len() > 1).then_some(())?;
    let process = |step: &Step| model.threads[model.calls[step.call].thread].process;
    let traces = split_by(steps, |step| model.processes[process(step)].trace());
    if traces.len() > 1 {
        return Some(traces);
    }
    let each = split_by(steps, process);
    let lives = each.iter().map(|own| length(own)).fold(0, Ns::saturating_add);
    (each.len() > 1 && lives / 3 > length(steps) / 2 && any_lasts(&each, steps)).then_some(each)
}

fn split_by<K: Ord>(steps: &[Step], key: impl Fn(&Step) -> K) -> Vec<Vec<Step>> {
    grouped(steps.iter().map(|step| (key(step), *step))).into_values().collect()
}

/// Workers that each live for a moment are the body of a loop.
fn any_lasts(each: &[Vec<Step>], all: &[Step]) -> bool {
    each.iter().any(|own| length(own) >= length(all) / 4)
}

impl Rounds {
    /// The loop with these cuts, and the steps after and before it.
    pub fn cut_out(
        model: &Model,
        mut steps: Vec<Step>,
        cuts: Vec<usize>,
    ) -> (Self, [Vec<Step>; 2]) {
        let (start, end) = (cuts[0], cuts[cuts.len() - 1]);
        let next = steps.get(end).map(|step| model.calls[step.call].start);
        let sides = [steps.split_off(end), steps.drain(..start).collect()];
        (Self { steps, cuts: cuts.into_iter().map(|cut| cut - start).collect(), next }, sides)
    }

    /// The steps of one iteration.
    pub fn iteration(&self, index: usize) -> &[Step] {
        &self.steps[self.cuts[index]..self.cuts[index + 1]]
    }

    /// The steps of each iteration.
    pub fn iterations(&self) -> impl Iterator<Item = &[Step]> {
        self.cuts.windows(2).map(|ends| &self.steps[ends[0]..ends[1]])
    }

    pub fn has(&self, sort: Sort, tokens: &[Sort]) -> bool {
        self.steps.iter().any(|step| tokens[step.token()] == sort)
    }

    /// Whether the later iterations make every launch of the first few again, in the same size.
    pub fn repeats_its_first(&self, count: usize, model: &Model) -> bool {
        let (first, later) = self.steps.split_at(self.cuts[count.min(self.cuts.len() - 2)]);
        let launch = |step| launch(model, step);
        let mut left = FxHashSet::from_iter(first.iter().filter_map(launch));
        left.is_empty()
            || later.iter().filter_map(launch).any(|it| left.remove(&it) && left.is_empty())
    }

    /// Whether it has far more sizes of launches than one iteration does.
    pub fn changes_size(&self, model: &Model) -> bool {
        let (sizes, count) = (
            FxHashSet::from_iter(self.steps.iter().filter_map(|it| launch(model, it))),
            self.cuts.len() - 1,
        );
        let each = |steps: &[Step]| {
            FxHashSet::from_iter(steps.iter().filter_map(|it| launch(model, it))).len()
        };
        let in_one = self.iterations().nth(count / 2).map_or(0, each);
        sizes.len() > in_one + count / 4 && sizes.len() >= 2 * in_one
    }

    /// Whether it has so many small transfers that their number is what takes the time, and not
    /// what the host does between them, such as reading files.
    pub fn moves_piecemeal(&self, model: &Model) -> bool {
        let commands = self.steps.iter().filter_map(|step| step.command);
        let (all, small) = (
            commands.clone().count(),
            commands.filter(|&id| model.commands[id].bytes <= 64 << 10).count(),
        );
        let calls = self.steps.iter().map(|step| &model.calls[step.call]);
        let in_calls =
            calls.filter_map(|it| Some(it.end()? - it.start)).fold(0, Ns::saturating_add);
        let between = length(&self.steps).saturating_sub(in_calls);
        small >= 100 && small * 10 >= all * 9 && between <= in_calls.max(OVERHEAD * all as Ns)
    }

    /// Whether its commands mostly touch what none before them did, as when a helper uploads a
    /// program's inputs one by one.
    pub fn never_returns_to_memory(&self, model: &Model) -> bool {
        let mut counts = FxHashMap::<_, usize>::default();
        for step in &self.steps {
            if let Some(id) = step.command {
                *counts.entry((step.token(), model.commands[id].accesses)).or_default() += 1;
            }
        }
        counts.len() * 2 > counts.values().sum::<usize>()
    }
}
