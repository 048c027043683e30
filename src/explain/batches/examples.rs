//! The few stretches on which the advice for a long run is priced.
//!
//! A stretch is known by how its critical path divides among causes. Those are kept that can best
//! be mixed into the path of the run, and each then stands for its part of that mixture. Work that
//! is like none of them gets no advice, and the report says how much that is.

use super::stretches::Stretches;
use crate::Analysis;
use crate::advise::{self, Advised, Examined, Run};
use crate::explain::costs::CostSums;
use crate::explain::totals::Totals;
use crate::explain::{Cause, Explain, PathCosts, Span, SteadyWork};
use crate::model::{Model, Ns};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Each keeps its batch in memory.
const MOST_EXAMPLES: usize = 3;
/// The share of the run that one more example must cover.
const LEAST_GAIN: f64 = 0.02;

/// Each cause's share of some time.
type Shares = FxHashMap<Cause, f64>;

fn shares(times: impl Iterator<Item = (Cause, f64)>) -> Shares {
    let mut shares = Shares::default();
    for (cause, time) in times.filter(|it| !it.0.is_set_up() && it.1 > 0.0) {
        *shares.entry(cause).or_default() += time;
    }
    let whole = shares.values().sum::<f64>();
    shares.values_mut().for_each(|time| *time /= whole);
    shares
}

/// A stretch that may serve as an example.
pub(super) struct Candidate {
    span: Span,
    commands: usize,
    shares: Shares,
}

impl Candidate {
    pub fn new(span: Span, commands: usize, path: &CostSums) -> Self {
        Self { span, commands, shares: shares(path.costs().map(|it| (it.cause, it.time as f64))) }
    }
}

#[derive(Default)]
pub(super) struct Examples(Vec<(Candidate, Arc<Analysis>)>);

/// The share of a run that each of some stretches stands for. They sum to less than 1 as far as the
/// run has causes that no mixture of them has.
fn mixture(run: &Shares, examples: &[&Candidate]) -> Vec<f64> {
    let share = |cause, it: &&Candidate| it.shares.get(cause).copied().unwrap_or(0.0);
    let causes =
        Vec::from_iter(run.iter().map(|(cause, &all)| {
            (all, Vec::from_iter(examples.iter().map(|it| share(cause, it))))
        }));
    let mixed = |weights: &[f64], shares: &[f64]| -> f64 {
        weights.iter().zip(shares).map(|(weight, share)| weight * share).sum()
    };
    // Expectation-maximisation: each cause's time goes to the examples as they now explain it.
    let mut weights = vec![1.0; examples.len()];
    for _ in 0..if examples.len() > 1 { 64 } else { 1 } {
        let mut next = vec![0.0; weights.len()];
        for (all, shares) in &causes {
            let factor = all / mixed(&weights, shares).max(f64::MIN_POSITIVE);
            (0..next.len()).for_each(|at| next[at] += weights[at] * shares[at] * factor);
        }
        weights = next;
    }
    let covered = causes.iter().map(|(all, shares)| mixed(&weights, shares).min(*all)).sum::<f64>();
    let factor = covered / weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    weights.iter().map(|weight| weight * factor).collect()
}

impl Examples {
    /// Keeps the best few of those that it has and those of a new batch.
    pub fn offer(&mut self, batch: &Arc<Analysis>, new: Vec<Candidate>, so_far: &Stretches) {
        self.0.extend(
            new.into_iter().filter(|it| !it.shares.is_empty()).map(|it| (it, batch.clone())),
        );
        let run = shares(so_far.weighed_costs());
        let has = |set: usize, at: usize| set >> at & 1 == 1;
        let merit = |set: usize| {
            let chosen = self.0.iter().enumerate().filter(|it| has(set, it.0));
            let chosen = Vec::from_iter(chosen.map(|(_, it)| &it.0));
            // A replay of a few commands is mostly its own two ends.
            let cost = |it: &&Candidate| LEAST_GAIN + 1.0 / (20 + it.commands) as f64;
            mixture(&run, &chosen).iter().sum::<f64>() - chosen.iter().map(cost).sum::<f64>()
        };
        let sets =
            (1..1_usize << self.0.len()).filter(|set| set.count_ones() as usize <= MOST_EXAMPLES);
        let best = sets.map(|set| (merit(set), set)).max_by(|one, other| one.0.total_cmp(&other.0));
        let mut indices = 0..;
        self.0.retain(|_| indices.next().zip(best).is_some_and(|(at, best)| has(best.1, at)));
    }

    /// The advice for the steady work, whose parts have so many commands and this path as recorded.
    /// Also the stretches that it is priced on, and the share of the work that they stand for.
    pub fn advise(
        &self,
        model: &Model,
        (parts, recorded): (&[Span], &PathCosts),
        steady: &SteadyWork,
        commands: (usize, Ns),
        totals: &Totals,
    ) -> (Advised, Vec<Span>, f64) {
        let is_judged =
            |span: Span| parts.iter().any(|it| it.contains(span.start.midpoint(span.end)));
        let kept = Vec::from_iter(self.0.iter().filter(|it| is_judged(it.0.span)));
        let run = shares(recorded.costs.iter().map(|it| (it.cause, it.time as f64)));
        let weights = mixture(&run, &Vec::from_iter(kept.iter().map(|it| &it.0)));
        let used =
            Vec::from_iter(kept.into_iter().zip(weights).filter(|it| it.1 >= LEAST_GAIN / 4.0));
        let found = used.iter().map(|&((candidate, analysis), share)| {
            let explain =
                Explain::of_batch(analysis, Some(candidate.span.start), candidate.span.end);
            let advice = explain.advice(&explain.steady_work_of(explain.span, explain.span));
            (Examined { analysis: Some(analysis.clone()), span: candidate.span }, share, advice)
        });
        let (waits, statistics) = (&totals.host.waits(), &totals.names.finish(model));
        let run = Run { model, steady, commands, waits, statistics };
        let advice = advise::rank(model, advise::for_run(&run, found), steady.work);
        (advice, used.iter().map(|it| it.0.0.span).collect(), used.iter().map(|it| it.1).sum())
    }
}
