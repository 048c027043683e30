//! Follows a loop from one batch of a trace into the next, and says which counts each iteration.

use super::Found;
use super::annotated::{self, Group};
use super::pattern::{Pattern, Sequence};
use super::search::{self, Rounds};
use super::steps::{Key, Sort, Step};
use crate::clock::is_pending;
use crate::explain::Explain;
use crate::model::{Ns, ThreadId};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// What a loop's iterations are known by.
#[derive(Debug, Clone)]
pub(super) enum Mark {
    Ranges(Group),
    /// With the thread that makes all the steps, if there is only one.
    Steps(Pattern<Key>, Option<ThreadId>),
}

/// Where a batch leaves a loop.
#[derive(Debug, Clone)]
pub(in crate::explain) struct Seam {
    pub(super) mark: Mark,
    /// When the host began the last step that was counted.
    pub until: Ns,
    /// Whether the batch has seen the next iteration begin, and so knows when its last one ended.
    pub has_next: bool,
    /// Which of the [earlier](Earlier::open) loops this one goes on with.
    pub resumes: Option<usize>,
}

/// The loops of the batches so far.
#[derive(Debug, Clone)]
pub(in crate::explain) struct Earlier {
    /// Those that may go on.
    pub open: Vec<Seam>,
    /// When the host began the last step that any has counted.
    pub until: Ns,
}

impl Explain<'_> {
    fn start_of(&self, step: &Step) -> Ns {
        self.model.calls[step.call].start
    }

    /// The annotated loops: those that go on, and the longest of this model.
    pub(super) fn marked_loops(&self, steps: &[Step]) -> Vec<Found> {
        let (model, mut found) = (self.model, Vec::new());
        let mut longest = annotated::longest(model, steps, self.last_trace());
        for (index, seam) in self.earlier.iter().flat_map(|it| &it.open).enumerate() {
            if let Mark::Ranges(group) = &seam.mark {
                longest.take_if(|longest| longest == group);
                // A range that outlasts the batch keeps its loop open.
                let waiting = annotated::ranges_of(model, group).next().map(|_| {
                    let rounds = Rounds { steps: Vec::new(), cuts: vec![0], next: None };
                    Found::new(rounds, Vec::new(), seam.mark.clone())
                });
                let own = annotated::of(model, steps, group.clone()).or(waiting);
                found.extend(own.map(|it| Found { resumes: Some(index), ..it }));
            }
        }
        found.extend(longest.and_then(|group| annotated::of(model, steps, group)));
        found
    }

    /// Takes the other loops that go on out of the steps, and leaves those that no loop has had.
    pub(super) fn resumed_loops(
        &self,
        steps: &mut Vec<Step>,
        tokens: &[Sort],
        keys: &[Key],
    ) -> Vec<(usize, Rounds, Pattern<usize>)> {
        let (model, mut found) = (self.model, Vec::new());
        let is_dense = |step: &Step| step.call >= model.part.first_dense;
        let thread = |step: &Step| model.calls[step.call].thread;
        let numbers = FxHashMap::from_iter(keys.iter().zip(0..));
        for (index, seam) in self.earlier.iter().flat_map(|it| &it.open).enumerate() {
            let Mark::Steps(pattern, only) = &seam.mark else { continue };
            let Some(mut pattern) = pattern.map(|key| numbers.get(key).copied()) else { continue };
            let anchors = steps.iter().filter(|step| step.token() == pattern.anchors[0]);
            let team =
                only.map_or_else(|| anchors.map(thread).collect(), |it| FxHashSet::from_iter([it]));
            // Iterations that had not run yet were left to this batch, which has only their commands.
            let is_own = |step: &Step| {
                team.contains(&thread(step)) && (is_dense(step) || self.start_of(step) > seam.until)
            };
            let own = Vec::from_iter(steps.iter().copied().filter(is_own));
            let sequence = Sequence { steps: &own, tokens, is_open: search::is_open(model, &own) };
            let Some(cuts) = sequence.resume(&mut pattern) else { continue };
            let (rounds, [after, _]) = Rounds::cut_out(model, own, cuts);
            let next = after.first().map(|step| step.call);
            steps.retain(|step| !is_own(step) || next.is_some_and(|next| step.call >= next));
            found.push((index, rounds, pattern));
        }
        let until = self.earlier.as_ref().map_or(Ns::MIN, |it| it.until);
        if model.part.first_dense > 0 || until > Ns::MIN {
            steps.retain(|step| is_dense(step) && self.start_of(step) > until);
        }
        found
    }

    /// Whether a batch has an iteration after the first, and the times that say when that began.
    pub(super) fn knows_start_of(&self, Found { rounds, .. }: &Found, index: usize) -> bool {
        let Some(&end) = rounds.cuts.get(index + 1) else { return false };
        let mut commands =
            rounds.steps[rounds.cuts[index - 1]..end].iter().filter_map(|it| it.command);
        let may_be_partial = end == rounds.steps.len() && !self.model.part.is_last;
        !may_be_partial && commands.all(|id| !is_pending(self.analysis, id))
    }

    /// The iterations of a loop that this model counts.
    pub(super) fn counted_iterations(&self, found: &Found) -> Range<usize> {
        let Some(earlier) = &self.earlier else { return 0..found.begins.len() };
        let (part, until) = (&self.model.part, found.resumes.map(|it| earlier.open[it].until));
        let first = found.begins.partition_point(|&begin| Some(begin) <= until);
        let end = found.begins.partition_point(|&begin| begin < part.span().1);
        let is_ahead = |&index: &usize| {
            let first = found.rounds.iteration(index).iter().find_map(|step| step.command);
            !part.ends_window() && first.is_some_and(|id| is_pending(self.analysis, id))
        };
        first..end.max(first) - (first..end).rev().take_while(is_ahead).count()
    }
}
