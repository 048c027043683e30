//! The advice for a run that is read in batches, from that for a few stretches of it.

use super::{Advice, Evidence, Gain, fewer_launches};
use crate::Analysis;
use crate::explain::{Cause, Cost, Span, Statistics, SteadyWork, WaitTotal};
use crate::model::{Model, Ns};
use std::sync::Arc;

/// A stretch that stands for more of a run.
#[derive(Clone)]
pub struct Examined {
    /// Its batch, unless that is the report's. The calls and commands of the advice are rows of this.
    pub analysis: Option<Arc<Analysis>>,
    pub span: Span,
}

impl std::fmt::Debug for Examined {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.span.fmt(out)
    }
}

/// A change as a report lists it.
#[derive(Debug, Clone)]
pub struct Ranked {
    pub advice: Advice,
    /// Where its evidence is from, unless all of the run was at hand.
    pub examined: Option<Examined>,
}

impl Ranked {
    /// The model that its ids belong to, given the report's.
    pub fn model<'a>(&'a self, of_report: &'a Model) -> &'a Model {
        self.examined.as_ref().and_then(|it| it.analysis.as_ref()).map_or(of_report, |it| &it.model)
    }
}

impl std::ops::Deref for Ranked {
    type Target = Advice;

    fn deref(&self) -> &Advice {
        &self.advice
    }
}

/// What is known of all of the run.
pub struct Run<'a> {
    /// That of its last batch.
    pub model: &'a Model,
    pub steady: &'a SteadyWork,
    /// How many commands the steady work has, and for how long they ran.
    pub commands: (usize, Ns),
    pub waits: &'a [WaitTotal],
    pub statistics: &'a [Statistics],
}

/// Each stretch comes with the share of the steady work that it stands for. A change saves nothing
/// where it was not found.
pub fn for_run(
    run: &Run,
    found: impl Iterator<Item = (Examined, f64, Vec<Advice>)>,
) -> Vec<Ranked> {
    let (mut each, mut batches) = (Vec::new(), Vec::new());
    for (examined, share, all) in found {
        batches.extend(examined.analysis.clone());
        each.extend(all.into_iter().map(|advice| {
            let advice = Advice { gain: advice.gain.scaled(share, run.steady.work), ..advice };
            Ranked { advice, examined: Some(examined.clone()) }
        }));
    }
    // Two stretches may lie in one batch.
    batches.dedup_by(|one, other| Arc::ptr_eq(one, other));
    // A line has one cure, which must suit the stretch that needs its waits most.
    each.retain(|it| {
        let Evidence::Stall(stall) = &it.evidence else { return true };
        let mut others =
            batches.iter().filter(|batch| !std::ptr::eq(&batch.model, it.model(run.model)));
        !others.any(|batch| stall.is_needed_more_in(batch))
    });
    each.sort_by_key(|it| -it.gain.rank);
    let mut all = Vec::<(Ranked, Vec<Span>)>::new();
    for new in each {
        let span = new.examined.as_ref().map(|it| it.span).unwrap_or_default();
        match all.iter_mut().find(|(it, spans)| it.is_like(&new) && !spans.contains(&span)) {
            Some((known, spans)) => {
                known.advice.gain = known.gain.plus(new.gain);
                spans.push(span);
            }
            None => all.push((new, vec![span])),
        }
    }
    let mut all = Vec::from_iter(all.into_iter().map(|it| it.0));
    all.iter_mut().for_each(|it| run.limit(&mut it.advice));
    all.retain(|it| it.gain.expected.unwrap_or(it.gain.most) >= (run.steady.work / 100).max(1));
    all.iter_mut().for_each(|it| run.give_counts(&mut it.advice.evidence));
    all
}

impl Run<'_> {
    /// Quicker commands save no more than all of them take.
    fn limit(&self, Advice { evidence, gain, .. }: &mut Advice) {
        if let Evidence::Cost(cost) | Evidence::Kernel(cost, _) = evidence
            && let Cause::Commands(name, _) = cost.cause
            && let Some(all) = self.statistics.iter().find(|it| it.name == name)
        {
            (gain.most, gain.rank) = (gain.most.min(all.total), gain.rank.min(all.total));
            gain.expected = gain.expected.map(|it| it.min(all.total));
        }
    }

    /// Puts the run's own figures in place of the stretch's, where it has them.
    fn give_counts(&self, evidence: &mut Evidence) {
        let costs = self.steady.path.costs.iter();
        match evidence {
            Evidence::Stall(stall) => {
                for line in &mut stall.lines {
                    let key = (line.site, line.function);
                    let total = self.waits.iter().find(|it| (it.site, it.function) == key);
                    line.count = total.map_or(line.count, |it| it.count);
                }
            }
            Evidence::Cost(cost) | Evidence::Kernel(cost, _) | Evidence::Unflushed(cost) => {
                let is_same = |it: &&Cost| it.subject(self.model) == cost.subject(self.model);
                *cost = costs.clone().find(is_same).unwrap_or(cost).clone();
            }
            Evidence::Launches(it) if self.commands.0 > 0 => {
                it.starting =
                    costs.filter(|it| fewer_launches::is_launching(it)).map(|it| it.time).sum();
                (it.count, it.running) = self.commands;
            }
            _ => {}
        }
    }
}

impl Advice {
    /// Whether both are the same change.
    fn is_like(&self, other: &Self) -> bool {
        match (&self.evidence, &other.evidence) {
            _ if self.cure != other.cure => false,
            (Evidence::Launches(_), Evidence::Launches(_)) => true,
            (Evidence::Cost(one), Evidence::Cost(next))
            | (Evidence::Kernel(one, _), Evidence::Kernel(next, _)) => one.cause == next.cause,
            _ => self.sites == other.sites,
        }
    }
}

impl Gain {
    /// The same part of a share of some other work.
    fn scaled(self, share: f64, whole: Ns) -> Self {
        let scaled =
            |time: Ns| (time as f64 / self.whole.max(1) as f64 * share * whole as f64) as Ns;
        let (most, expected, rank) =
            (scaled(self.most), self.expected.map(scaled), scaled(self.rank));
        Self { most, expected, rank, whole, ..self }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            most: self.most + other.most,
            expected: self.expected.zip(other.expected).map(|(one, next)| one + next),
            rank: self.rank + other.rank,
            whole: self.whole,
            competes: self.competes || other.competes,
            is_conditional: self.is_conditional || other.is_conditional,
        }
    }
}
