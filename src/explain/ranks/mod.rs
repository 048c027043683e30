//! How evenly the ranks of a job share its work: in all, by iteration and by kernel. Ranks are
//! added one at a time, and a few numbers are kept of each.

mod load;

pub use load::{Load, Times};

use super::{Basis, Report, Span};
use crate::model::{Model, Name, Ns};
use indexmap::IndexMap;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The most iterations that are kept, over all loops of different counts. Each takes 112 bytes.
const MOST_KEPT: usize = 2 * load::MOST_ITERATIONS;

/// One figure, over some ranks. Ranks are known by the order in which they were added.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tally {
    sum: Ns,
    pub least: Ns,
    pub most: Ns,
    count: u32,
    most_on: u32,
}

impl Tally {
    fn add(&mut self, rank: usize, value: Ns) {
        if self.count == 0 || value > self.most {
            (self.most, self.most_on) = (value, rank as u32);
        }
        self.least = if self.count == 0 { value } else { self.least.min(value) };
        (self.sum, self.count) = (self.sum.saturating_add(value), self.count + 1);
    }

    fn of(values: impl Iterator<Item = (usize, Ns)>) -> Self {
        let mut tally = Self::default();
        values.for_each(|(rank, value)| tally.add(rank, value));
        tally
    }

    /// The same among so many ranks, of which the others have 0.
    fn among(self, ranks: usize) -> Self {
        let least = if self.ranks() < ranks { 0 } else { self.least };
        Self { least, count: ranks as u32, ..self }
    }

    /// How many ranks it covers.
    pub fn ranks(self) -> usize {
        self.count as usize
    }

    /// The first that has the most.
    pub fn most_on(self) -> usize {
        self.most_on as usize
    }

    pub fn mean(self) -> Ns {
        self.sum / Ns::from(self.count.max(1))
    }

    /// How far the most exceeds the mean, which even shares would give.
    pub fn excess(self) -> Ns {
        self.most - self.mean()
    }

    /// Whether all lie within 5% of the most.
    pub fn is_even(self) -> bool {
        self.most - self.least <= self.most / 20
    }
}

/// What stands for a rank's work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Work {
    /// The time in which any of its kernels or transfers ran.
    Device,
    /// Some trace has no device times: the time in which any thread waited in OpenCL.
    Blocked,
}

impl Work {
    pub fn of(self, times: Times) -> Ns {
        if self == Self::Device { times.device } else { times.blocked }
    }
}

/// Why a rank is not compared.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LeftOut {
    NoCommands,
    /// It would seem to have little work.
    LostCalls,
}

/// What is kept of one rank.
#[derive(Debug, Clone, Copy)]
pub struct Rank {
    pub left_out: Option<LeftOut>,
    pub basis: Basis,
    pub total: Times,
    /// How many iterations its main loop has, and their median length.
    pub main_loop: Option<(usize, Ns)>,
}

/// The nth iteration of several ranks.
#[derive(Debug, Clone, Copy)]
pub struct Step {
    /// From the first beginning to the last end.
    pub span: Span,
    pub length: Tally,
    device: Tally,
    blocked: Tally,
}

impl Step {
    pub fn work(&self, work: Work) -> Tally {
        if work == Work::Device { self.device } else { self.blocked }
    }
}

/// The kernels of one name, or the transfers of one kind.
#[derive(Debug, Clone)]
pub struct Kernel {
    pub name: Name,
    /// How many ranks run any.
    pub ranks: usize,
    pub count: Tally,
    pub time: Tally,
    /// Whether some of the times are inferred.
    pub is_estimate: bool,
}

/// Takes the ranks.
#[derive(Default)]
pub struct Ranks {
    all: Vec<Rank>,
    kernels: IndexMap<Name, (Tally, Tally, bool)>,
    /// By their counts of iterations. Only among equal counts is the nth the same step.
    loops: BTreeMap<usize, Vec<Step>>,
}

/// How the ranks differ.
pub struct Imbalance<'a> {
    /// Every rank, compared or not.
    pub ranks: &'a [Rank],
    pub work: Work,
    /// Whether some device times are inferred.
    pub is_estimate: bool,
    /// The work in all.
    pub total: Tally,
    /// The ranks' lengths.
    pub length: Tally,
    /// The counts of iterations, and the median lengths, of the ranks that have a loop.
    pub counts: Tally,
    pub medians: Tally,
    /// The iterations of the ranks that have the most common count, if that is two or more.
    pub steps: &'a [Step],
    /// The most uneven first.
    pub kernels: Vec<Kernel>,
}

impl Ranks {
    pub fn add(&mut self, model: &Model, report: &Report, load: &Load) -> Rank {
        let left_out = match report.statistics.is_empty() {
            _ if model.lost_calls() => Some(LeftOut::LostCalls),
            true => Some(LeftOut::NoCommands),
            false => None,
        };
        let found = report.steady.main_loop.as_ref();
        let main_loop = found.map(|it| (it.within.count(), it.warm.spread.median));
        let (index, basis) = (self.all.len(), report.basis);
        self.all.push(Rank { left_out, basis, total: load.total, main_loop });
        if left_out.is_none() {
            for it in &report.statistics {
                let (count, time, is_estimate) =
                    self.kernels.entry(model.names[it.name].clone()).or_default();
                count.add(index, it.count as Ns);
                time.add(index, it.total);
                *is_estimate |= it.measured < it.count;
            }
            let iterations = found.map(|it| (load.within(it.within.span), it.within.count()));
            if let Some((all, _)) = iterations.filter(|it| it.0.len() == it.1) {
                self.add_loop(index, all);
            }
        }
        self.all[index]
    }

    fn add_loop(&mut self, rank: usize, iterations: &[(Span, Times)]) {
        let steps = self.loops.entry(iterations.len()).or_insert_with(|| {
            let (length, device, blocked) = Default::default();
            iterations.iter().map(|&(span, _)| Step { span, length, device, blocked }).collect()
        });
        for (step, (span, times)) in steps.iter_mut().zip(iterations) {
            step.span =
                Span { start: step.span.start.min(span.start), end: step.span.end.max(span.end) };
            step.length.add(rank, times.length);
            step.device.add(rank, times.device);
            step.blocked.add(rank, times.blocked);
        }
        // The rarest count makes room. What is said of a count names how many ranks it covers.
        while self.loops.len() > 2 && self.loops.keys().sum::<usize>() > MOST_KEPT {
            let others = self.loops.iter().filter(|it| *it.0 != iterations.len());
            let Some((&rarest, _)) = others.min_by_key(|it| it.1[0].length.ranks()) else { break };
            self.loops.remove(&rarest);
        }
    }

    /// `None` unless two ranks can be compared.
    pub fn imbalance(&self) -> Option<Imbalance<'_>> {
        let compared = || self.all.iter().enumerate().filter(|it| it.1.left_out.is_none());
        let count = Some(compared().count()).filter(|&count| count > 1)?;
        let basis = compared().map(|it| it.1.basis).max()?;
        let work = if basis == Basis::NeedsTimes { Work::Blocked } else { Work::Device };
        let loops = || compared().filter_map(|(index, it)| Some((index, it.main_loop?)));
        let shared = self.loops.values().filter(|steps| steps[0].length.ranks() > 1);

        let kernels = self.kernels.iter().map(|(name, &(launches, time, is_estimate))| Kernel {
            name: name.clone(),
            ranks: launches.ranks(),
            count: launches.among(count),
            time: time.among(count),
            is_estimate,
        });
        let mut kernels = Vec::from_iter(kernels);
        kernels.sort_by_key(|it| match work {
            Work::Device => Reverse((it.time.excess(), it.time.most)),
            Work::Blocked => Reverse((it.count.most - it.count.least, it.count.most)),
        });
        Some(Imbalance {
            ranks: &self.all,
            work,
            is_estimate: basis == Basis::Estimated,
            total: Tally::of(compared().map(|(index, it)| (index, work.of(it.total)))),
            length: Tally::of(compared().map(|(index, it)| (index, it.total.length))),
            counts: Tally::of(loops().map(|(index, it)| (index, it.0 as Ns))),
            medians: Tally::of(loops().map(|(index, it)| (index, it.1))),
            steps: shared.max_by_key(|steps| steps[0].length.ranks()).map_or(&[], Vec::as_slice),
            kernels,
        })
    }
}

impl Imbalance<'_> {
    /// The first compared rank for which a figure has some value.
    pub fn rank_with(&self, value: Ns, figure: impl Fn(&Rank) -> Option<Ns>) -> usize {
        let has = |it: &Rank| it.left_out.is_none() && figure(it) == Some(value);
        self.ranks.iter().position(has).unwrap_or(0)
    }

    /// The rank with the least work.
    pub fn idlest(&self) -> usize {
        self.rank_with(self.total.least, |it| Some(self.work.of(it.total)))
    }

    /// Whether all loops keep pace, as they do when the ranks wait for each other.
    pub fn is_in_step(&self) -> bool {
        self.medians.ranks() > 1 && self.medians.is_even() && self.counts.is_even()
    }

    /// Over all steps: how far the most work exceeds the mean, and how long the longest lasts.
    pub fn excess_in_steps(&self) -> (Ns, Ns) {
        self.steps.iter().fold((0, 0), |(excess, length): (Ns, Ns), it| {
            (
                excess.saturating_add(it.work(self.work).excess()),
                length.saturating_add(it.length.most),
            )
        })
    }

    /// The rank that most often has the most work in a step, and how often.
    pub fn most_often_busiest(&self) -> Option<(usize, usize)> {
        let mut counts = vec![0; self.ranks.len()];
        let uneven = self.steps.iter().map(|it| it.work(self.work)).filter(|it| it.excess() > 0);
        uneven.for_each(|it| counts[it.most_on()] += 1);
        counts.into_iter().enumerate().rev().max_by_key(|it| it.1).filter(|it| it.1 > 0)
    }

    /// The steps with their indices, the most uneven first.
    pub fn uneven_steps(&self) -> Vec<(usize, &Step)> {
        let mut steps = Vec::from_iter(self.steps.iter().enumerate());
        steps.sort_by_key(|it| Reverse(it.1.work(self.work).excess()));
        steps
    }
}
