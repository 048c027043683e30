//! Whether a change between two sets of runs is more than noise.
//!
//! Noise is a share of a time, so all spreads are those of logarithms.

use super::statistics::median;
use super::{Explain, Loop, Profile};
use crate::model::{CommandId, Name, Ns};
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// With one run a side, this many stretches of the loop stand in for runs.
const STRETCHES: usize = 6;
/// A program whose number of commands changed by this share does other work.
const OTHER_WORK: f64 = 0.1;
/// Runs so noisy that they hide this much growth, in percent, can vouch for nothing.
const MOST_EXCUSED: f64 = 50.0;

/// A time by which runs are compared.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// The run without start-up, tear-down and compilation
    #[default]
    Steady,
    /// The median iteration of the main loop
    Iteration,
    /// From the first enqueue to the last command's end or wait's return
    Span,
}

/// What an estimate of noise rests on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum NoiseBasis {
    /// How the runs of each side differ among themselves.
    Runs,
    /// How the change varies along the loop, since each side has one run.
    Iterations,
}

/// What a change amounts to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// Longer, by more than noise or with more commands.
    Slower,
    /// Shorter, by more than noise or with fewer commands.
    Faster,
    /// Noise can explain it.
    WithinNoise,
    /// Nothing tells how large the noise is.
    Unknown,
}

/// What `--fail-over` makes of a change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It is not over the limit. The exit status is 0.
    Passed,
    /// It is over the limit, but noise can explain it. The exit status is 0.
    WithinNoise,
    /// It is over the limit. The exit status is 1.
    Failed,
    /// It is far over the limit, and the noise is larger still. The exit status is 2.
    TooNoisy,
    /// The runs cannot be compared. The exit status is 2.
    NotComparable,
}

/// What a comparison keeps of a loop.
#[derive(Debug, Clone)]
pub(super) struct LoopTimes {
    names: BTreeSet<Name>,
    iterations: Vec<Ns>,
    /// Those of the median iteration.
    commands: usize,
}

impl LoopTimes {
    pub fn new(explain: &Explain, found: &Loop) -> Self {
        let model = explain.model;
        let ids = (found.commands.start.index()..found.commands.end.index()).map(CommandId::new);
        let names = BTreeSet::from_iter(ids.map(|id| model.commands[id].name));
        let commands = median(found.iterations.iter().map(|it| it.commands));
        Self {
            names: names.into_iter().map(|name| model.names[name].clone()).collect(),
            iterations: found.iterations.iter().map(|it| it.work).collect(),
            commands: commands.unwrap_or(0),
        }
    }

    /// Of a run's loops, the one most like this. Chance may decide which of two is the main one.
    fn among<'a>(&self, loops: &'a [Self]) -> Option<&'a Self> {
        let likeness = |(index, other): &(usize, &Self)| {
            let shared = self.names.intersection(&other.names).count();
            let names = shared * 1000 / self.names.union(&other.names).count().max(1);
            let same_count = self.iterations.len() == other.iterations.len();
            (names, self.commands == other.commands, same_count, Reverse(*index))
        };
        loops.iter().enumerate().max_by_key(likeness).map(|it| it.1)
    }
}

/// One measure of each run of a side, in their order.
#[derive(Debug, Clone)]
pub struct Times {
    pub runs: Vec<Ns>,
    /// How many commands the measure covers in each.
    pub commands: Vec<usize>,
}

impl Times {
    pub fn median(&self) -> Ns {
        middle(&self.runs)
    }

    pub fn least(&self) -> Ns {
        self.runs.iter().copied().min().unwrap_or(0)
    }

    pub fn most(&self) -> Ns {
        self.runs.iter().copied().max().unwrap_or(0)
    }

    /// The run whose time is the median, or next below it.
    pub fn typical_run(&self) -> usize {
        median(self.runs.iter().zip(0..)).map_or(0, |it| it.1)
    }

    fn has_more_commands_than(&self, other: &Self) -> bool {
        let counts = self.commands.iter().min().zip(other.commands.iter().max());
        counts.is_some_and(|(&own, &other)| own as f64 > other as f64 * (1.0 + OTHER_WORK))
    }
}

/// The median, which for an even number is the mean of the middle two.
fn middle(times: &[Ns]) -> Ns {
    let mut sorted = times.to_vec();
    sorted.sort_unstable();
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}

/// The median as the report gives it, which is one of the times.
fn typical(times: &[Ns]) -> Ns {
    median(times.iter().copied()).unwrap_or(0)
}

fn mean(times: &[Ns]) -> Ns {
    times.iter().sum::<Ns>() / times.len() as Ns
}

fn log(time: Ns) -> f64 {
    (time.max(1) as f64).ln()
}

/// How one measure differs between the old runs and the new.
#[derive(Debug, Clone)]
pub struct Change {
    pub measure: Measure,
    pub old: Times,
    pub new: Times,
    /// The growth, in percent, that noise alone could give.
    pub noise: Option<(f64, NoiseBasis)>,
}

impl Change {
    /// `None` for the iteration, unless every run has a loop. Each side has at least one run.
    pub(super) fn new(measure: Measure, old: &[Profile], new: &[Profile]) -> Option<Self> {
        let loops = old[0].loops.first().and_then(|main| {
            let alike = old.iter().chain(new).map(|run| main.among(&run.loops));
            alike.collect::<Option<Vec<_>>>()
        });
        let value = |(index, run): (usize, &Profile)| {
            Some(match (measure, &loops) {
                (Measure::Span, _) => (run.span, run.counts.commands),
                (Measure::Steady, Some(_)) => (run.steady, run.counts.commands),
                // Start-up is set apart in all runs or in none.
                (Measure::Steady, None) => (run.without_compilation, run.counts.commands),
                (Measure::Iteration, loops) => {
                    let found = loops.as_ref()?[index];
                    (typical(&found.iterations), found.commands)
                }
            })
        };
        let values = old.iter().chain(new).enumerate().map(value).collect::<Option<Vec<_>>>()?;
        let times = |values: &[(Ns, usize)]| {
            let (runs, commands) = values.iter().copied().unzip();
            Times { runs, commands }
        };
        // The iterations say nothing of how builds and start-up vary.
        let covers = |run: &Profile| measure != Measure::Span || run.steady >= run.span / 10 * 9;
        let is_covered = old.iter().chain(new).all(covers);
        let (old, new) = (times(&values[..old.len()]), times(&values[old.len()..]));
        let noise = match (values.len(), loops.as_deref()) {
            (3.., _) => Some((between_runs(&old.runs, &new.runs), NoiseBasis::Runs)),
            (_, Some([old, new])) if is_covered => {
                let sum_up = if measure == Measure::Iteration { typical } else { mean };
                Some((along_loops(old, new, sum_up), NoiseBasis::Iterations))
            }
            _ => None,
        };
        Some(Self { measure, old, new, noise: noise.map(|it| (it.0.exp_m1() * 100.0, it.1)) })
    }

    /// How much the median grew, in percent; infinite if the old one was nothing.
    pub fn growth(&self) -> f64 {
        match self.new.median() - self.old.median() {
            0 => 0.0,
            grown => grown as f64 * 100.0 / self.old.median() as f64,
        }
    }

    /// The most that it may really have grown, in percent.
    pub fn most_growth(&self) -> Option<f64> {
        Some((100.0 + self.growth()) * (100.0 + self.noise?.0) / 100.0 - 100.0)
    }

    /// Whether the number of commands changed as the time did. Chance does not do that.
    pub fn follows_commands(&self) -> bool {
        self.growth() > 0.0 && self.new.has_more_commands_than(&self.old)
            || self.growth() < 0.0 && self.old.has_more_commands_than(&self.new)
    }

    pub fn direction(&self) -> Direction {
        let size = (log(self.new.median()) - log(self.old.median())).abs().exp_m1() * 100.0;
        match self.noise {
            Some((noise, _)) if size <= noise && !self.follows_commands() => Direction::WithinNoise,
            None if !self.follows_commands() => Direction::Unknown,
            _ if self.growth() > 0.0 => Direction::Slower,
            _ => Direction::Faster,
        }
    }

    /// Noise excuses only a change that would pass if it were none.
    pub fn against(&self, limit: f64) -> Outcome {
        match self.direction() {
            _ if self.growth() <= limit => Outcome::Passed,
            Direction::WithinNoise if limit < 0.0 => Outcome::Failed,
            Direction::WithinNoise if self.growth() > MOST_EXCUSED => Outcome::TooNoisy,
            Direction::WithinNoise => Outcome::WithinNoise,
            _ => Outcome::Failed,
        }
    }
}

fn squared_deviations(values: &[f64]) -> f64 {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter().map(|value| (value - mean).powi(2)).sum()
}

/// Half the 95% interval of a trimmed t-test, in which each side's fastest and slowest fifth count
/// as the run next to them. So one disturbed run in five hides nothing.
fn between_runs(old: &[Ns], new: &[Ns]) -> f64 {
    const STUDENT_T: [f64; 6] = [12.71, 4.30, 3.18, 2.78, 2.57, 2.45];
    let [(old_squares, old_kept), (new_squares, new_kept)] = [old, new].map(|times| {
        let (mut logs, trimmed) = (Vec::from_iter(times.iter().copied().map(log)), times.len() / 5);
        logs.sort_by(f64::total_cmp);
        let (least, most) = (logs[trimmed], logs[logs.len() - 1 - trimmed]);
        logs.iter_mut().for_each(|it| *it = it.clamp(least, most));
        (squared_deviations(&logs), logs.len() - 2 * trimmed)
    });
    let freedom = old_kept + new_kept - 2;
    let t = STUDENT_T.get(freedom - 1).copied().unwrap_or(1.96 + 2.8 / freedom as f64);
    let variance = (old_squares + new_squares) / freedom as f64;
    t * (variance * (1.0 / old_kept as f64 + 1.0 / new_kept as f64)).sqrt()
}

/// Twice the standard deviation of the change, from one stretch of the loop to the next. Each is
/// set against the same stretch of the other run, so what a program always does there is no noise.
fn along_loops(old: &LoopTimes, new: &LoopTimes, sum_up: fn(&[Ns]) -> Ns) -> f64 {
    let (old, new) = (&old.iterations, &new.iterations);
    let count = STRETCHES.min(old.len()).min(new.len());
    let stretch = |times: &[Ns], at: usize| {
        log(sum_up(&times[times.len() * at / count..times.len() * (at + 1) / count]))
    };
    let changes = Vec::from_iter((0..count).map(|at| stretch(new, at) - stretch(old, at)));
    2.0 * (squared_deviations(&changes) / (count.max(2) - 1) as f64).sqrt()
}
