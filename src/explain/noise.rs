//! Whether a change between two sets of runs is more than noise.
//!
//! Noise is a share of a time, so all spreads are those of logarithms.

use super::Profile;
use super::alike::Compared;
use super::statistics::median;
use crate::model::Ns;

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
pub(super) fn middle(times: &[Ns]) -> Ns {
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
    /// `None` for the iteration, unless every run has a loop. The first `old` runs are the old ones,
    /// and each side has at least one.
    pub(super) fn new(measure: Measure, runs: &[(&Profile, Compared)], old: usize) -> Option<Self> {
        let value = |(run, compared): &(&Profile, Compared)| match measure {
            Measure::Span => Some((run.span, run.counts.commands)),
            Measure::Steady => Some(compared.steady),
            Measure::Iteration => compared.iterations.as_ref().map(|it| (it.median, it.commands)),
        };
        let values = runs.iter().map(value).collect::<Option<Vec<_>>>()?;
        let times = |values: &[(Ns, usize)]| {
            let (runs, commands) = values.iter().copied().unzip();
            Times { runs, commands }
        };
        // The iterations say nothing of how builds, start-up and the time between loops vary.
        let covers = |(run, compared): &(&Profile, Compared)| match measure {
            Measure::Span => {
                run.phases.work - compared.apart - compared.between >= run.span / 10 * 9
            }
            Measure::Steady => compared.between <= compared.steady.0 / 10,
            Measure::Iteration => true,
        };
        let (old, new) = (times(&values[..old]), times(&values[old..]));
        let noise = match runs {
            [(_, old), (_, new)] => {
                let loops = old.iterations.as_ref().zip(new.iterations.as_ref());
                let noise = loops.map(|(old, new)| match measure {
                    Measure::Iteration => along_loops(&old.singles, &new.singles, typical),
                    _ => along_loops(&old.times, &new.times, mean),
                });
                noise.filter(|_| runs.iter().all(covers)).map(|it| (it, NoiseBasis::Iterations))
            }
            _ => Some((between_runs(&old.runs, &new.runs), NoiseBasis::Runs)),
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

    /// The change that noise could give in the direction of this one, in percent.
    pub fn noise_that_way(&self) -> Option<f64> {
        let (noise, _) = self.noise?;
        Some(if self.growth() < 0.0 { noise * 100.0 / (100.0 + noise) } else { noise })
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
fn along_loops(old: &[Ns], new: &[Ns], sum_up: fn(&[Ns]) -> Ns) -> f64 {
    let count = STRETCHES.min(old.len()).min(new.len());
    let stretch = |times: &[Ns], at: usize| {
        log(sum_up(&times[times.len() * at / count..times.len() * (at + 1) / count]))
    };
    let changes = Vec::from_iter((0..count).map(|at| stretch(new, at) - stretch(old, at)));
    // A change that grows from each stretch to the next, as a leak's does, is no chance either.
    let steps = Vec::from_iter(changes.windows(2).map(|pair| pair[1] - pair[0]));
    let is_trend = count == STRETCHES && steps.iter().all(|&step| step > 0.0);
    let squares = if is_trend { squared_deviations(&steps) } else { squared_deviations(&changes) };
    2.0 * (squares / (count.max(2) - 1) as f64).sqrt()
}
