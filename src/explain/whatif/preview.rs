//! The replay of one change, command by command, beside the replay of none.

use super::edit::Edited;
use super::plan::{LeftOut, Plan};
use super::replay::Sharing;
use super::{Changes, sample};
use crate::explain::{Basis, Explain, Loop, Span};
use crate::graph::Node;
use crate::model::Ns;

/// A pipeline needs some iterations to fill. So many on each side are replayed, if they are small.
const MOST_AROUND: usize = 32;
const COMMANDS_AROUND: usize = 5_000;
/// More than this would take long, and no picture could show it.
const MOST_NODES: usize = 300_000;

/// One part of the run, as it is and as it would be. Neither has compilation or clweave's costs.
pub struct Preview {
    /// The iteration of the main loop that it is about; `None` if it is all the steady work.
    pub iteration: Option<usize>,
    /// How many iterations the lengths are the mean of.
    pub averaged: usize,
    pub before: Schedule,
    pub after: Schedule,
}

/// What one replay gave. Its time 0 is when the iteration before was done.
pub struct Schedule {
    /// The mean iteration, or the steady work.
    pub length: Ns,
    /// When each iteration was done.
    pub ends: Vec<Ns>,
    /// The commands and the waits that took any time.
    pub runs: Vec<Replayed>,
}

pub struct Replayed {
    /// A command, or the return of a wait.
    pub node: Node,
    pub span: Span,
    /// Whether it belongs to the iteration that the preview is about.
    pub is_own: bool,
}

impl Explain<'_> {
    /// Of a change that was priced `within` a span, around the iteration that holds a moment. `None`
    /// if it saves nothing there.
    pub(crate) fn preview(&self, changes: &Changes, within: Span, at: Ns) -> Option<Preview> {
        let looping = self.main_loop().filter(|it| it.span.contains(at));
        let (rounds, own, iteration) = match looping.and_then(|it| around(it, within, at)) {
            Some((rounds, first, index)) => (rounds, index - first, Some(index)),
            None => (vec![within], 0, None),
        };
        let span = Span { start: rounds[0].start, end: rounds[rounds.len() - 1].end };
        let ranks = sample::ranks_of(self, span);
        if self.basis == Basis::NeedsTimes || ranks.len() > MOST_NODES {
            return None;
        }
        let plan = Plan::new(self, span, ranks, LeftOut::SetUpAndRecording);
        // A flush of every command was priced only on those of some samples.
        let flushed = plan.commands().map(|it| it.1).filter(|_| !changes.flushed.is_empty());
        let changes = &Changes { flushed: flushed.collect(), ..changes.clone() };
        let [before, after] =
            [&Changes::default(), changes].map(|it| plan.schedule(it, &rounds, own));
        let averaged = rounds.len() - 1;
        (after.length < before.length).then_some(Preview { iteration, averaged, before, after })
    }
}

/// The iterations to replay, the index of the first, and that of the one to show, which is later.
fn around(main: &Loop, within: Span, at: Ns) -> Option<(Vec<Span>, usize, usize)> {
    let first = main.iterations.partition_point(|it| it.span.start < within.start);
    let end = main.iterations.partition_point(|it| it.span.end <= within.end);
    let index = Some(main.iteration_at(at).max(first + 1).min(end.checked_sub(1)?))
        .filter(|&it| it > first)?;
    let reach = (COMMANDS_AROUND / main.iterations[index].commands.max(1)).clamp(1, MOST_AROUND);
    let first = first.max(index.saturating_sub(reach));
    let rounds = main.iterations[first..end.min(index + reach + 1)].iter().map(|it| it.span);
    Some((rounds.collect(), first, index))
}

impl Plan<'_> {
    /// `rounds` are the recorded iterations, and `own` the index of one.
    fn schedule(&self, changes: &Changes, rounds: &[Span], own: usize) -> Schedule {
        let (explain, mut done) = (self.explain, vec![0; self.tasks.len()]);
        self.run_each(changes, Sharing::Shared, |task, time| done[task] = time);
        let Edited { tasks, removed, .. } = Edited::new(self, changes);
        let (mut ends, mut runs) = (vec![self.recorded.start; rounds.len()], Vec::new());
        for (index, task) in tasks.iter().enumerate().filter(|it| it.1.ends_span) {
            let (node, end) = (self.node(index as u32), done[index]);
            let (start, recorded) = match (node, task.work) {
                (Node::Command(id), Some(work)) => {
                    (end - work.length, explain.clock.placed(id).start)
                }
                (Node::WaitReturn(wait), _) if !removed[index] => {
                    let id = explain.graph.id(node);
                    let entry = explain.before(id).and_then(|entry| self.task(entry));
                    let call = &explain.model.calls[explain.model.waits[wait].call];
                    let middle = call.start.midpoint(call.end().unwrap_or(call.start));
                    (entry.map_or(end, |entry| done[entry as usize]), middle)
                }
                _ => continue,
            };
            let round = rounds.partition_point(|it| it.start <= recorded).saturating_sub(1);
            // A wait may be for an earlier iteration, and goes when the change is made.
            if node.command().is_some() || rounds.len() == 1 {
                ends[round] = ends[round].max(end);
            }
            if end > start {
                runs.push(Replayed { node, span: Span { start, end }, is_own: round == own });
            }
        }
        (1..ends.len()).for_each(|round| ends[round] = ends[round].max(ends[round - 1]));
        let origin = own.checked_sub(1).map_or(self.recorded.start, |before| ends[before]);
        ends.iter_mut().for_each(|end| *end -= origin);
        for Replayed { span, .. } in &mut runs {
            *span = Span { start: span.start - origin, end: span.end - origin };
        }
        let length = match ends[..] {
            [first, .., last] => (last - first) / (ends.len() - 1) as Ns,
            _ => ends[0],
        };
        Schedule { length, ends, runs }
    }
}
