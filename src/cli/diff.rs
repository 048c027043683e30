//! `clweave diff`.

use super::open::{Input, Selecting, print_json, print_text, with_spinner};
use super::record::say;
use crate::batches::Read;
use crate::explain::{Diff, Explain, Measure, Outcome, Profile, Summary};
use crate::render::{change, diff, json};
use anyhow::{Result, bail, ensure};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(
    override_usage = "clweave diff [OPTIONS] <OLD> <NEW>
       clweave diff [OPTIONS] --old <TRACE>... --new <TRACE>...",
    after_help = "Examples:
  clweave diff trace.clweave.old trace.clweave
  clweave diff --old main.*.clweave --new branch.*.clweave --fail-over 5   exit with 1 if over 5% slower
  clweave diff short.clweave long.clweave --on iteration"
)]
pub struct Arguments {
    /// The trace to compare with, and then the trace to judge
    #[arg(value_name = "OLD NEW", conflicts_with_all = ["old", "new"])]
    #[arg(required_unless_present_any = ["old", "new"])]
    pair: Vec<PathBuf>,
    /// Several runs to compare with, as `record --repeat` makes them
    #[arg(long, value_name = "TRACE", num_args = 1.., requires = "new")]
    old: Vec<PathBuf>,
    /// Several runs to judge
    #[arg(long, value_name = "TRACE", num_args = 1.., requires = "old")]
    new: Vec<PathBuf>,
    /// Print the comparison as JSON
    #[arg(long)]
    json: bool,
    /// Exit with 1 if the time grew by more than this and more than noise, and with 2 if the runs
    /// cannot tell
    #[arg(long, value_name = "PERCENT", value_parser = percent, allow_negative_numbers = true)]
    fail_over: Option<f64>,
    /// The time that the verdict and --fail-over are about
    #[arg(long, value_name = "MEASURE", value_enum, default_value_t)]
    on: Measure,
    /// Show every row, even past one screen
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    selecting: Selecting,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').trim().parse::<f64>().ok();
    number.filter(|number| number.is_finite()).ok_or("give a number, such as 5")
}

/// Only one trace is in memory at a time.
fn profiles(paths: &[PathBuf], selecting: &Selecting) -> Result<Vec<Profile>> {
    let mut seen = BTreeSet::new();
    let profile = |path: &PathBuf| {
        ensure!(
            seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())),
            "{} is given twice on one side, which would hide the noise; give each run once",
            path.display()
        );
        let read = Input::new(path, selecting)?.fold(Summary::default, Summary::add)?;
        let name = path.to_string_lossy();
        Ok(with_spinner("explaining", || match read {
            Read::One(analysis) => Explain::new(&analysis).profile(&name),
            Read::Many { sum, last, .. } => sum.profile(&last, &name),
        }))
    };
    paths.iter().map(profile).collect()
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let (old, new) = match arguments.pair.len() {
        0 => (&arguments.old[..], &arguments.new[..]),
        2 => arguments.pair.split_at(1),
        _ => bail!("give two traces, or several runs a side as --old TRACE... --new TRACE..."),
    };
    let (old, new) = (profiles(old, &arguments.selecting)?, profiles(new, &arguments.selecting)?);
    let compared = Diff::new(&old, &new, arguments.fail_over.unwrap_or(0.0));
    let obstacles = compared.obstacles();
    let say_obstacles = || obstacles.iter().for_each(|it| say(&format!("not comparable: {it}")));
    let Some(chosen) = compared.change(arguments.on) else {
        say_obstacles();
        let loopless = old.iter().chain(&new).filter(|run| !run.has_loop());
        bail!(
            "--on iteration needs a loop in every run, and none was found in {}; use --on steady, \
             or mark each iteration with an annotated range",
            Vec::from_iter(BTreeSet::from_iter(loopless.map(|run| &*run.trace))).join(", ")
        );
    };
    let outcome = |limit| match obstacles.is_empty() {
        true => chosen.against(limit),
        false => Outcome::NotComparable,
    };
    let gate = arguments.fail_over.map(|limit| (limit, outcome(limit)));
    let printed = match arguments.json {
        true => print_json(&json::Comparison::new(&compared, arguments.on, gate)),
        false => print_text(&diff::text(&compared, chosen, arguments.all)),
    };
    match gate {
        Some((_, Outcome::NotComparable)) => {
            say_obstacles();
            say("--fail-over needs whole, successful runs on the same device and driver");
        }
        Some((limit, _)) => change::gate(chosen, limit).iter().for_each(|line| say(line)),
        None => {}
    }
    // A reader that has seen enough must not turn a failed gate into a pass.
    match gate.map(|(_, outcome)| outcome) {
        Some(Outcome::Failed) => Ok(ExitCode::from(1)),
        Some(Outcome::TooNoisy | Outcome::NotComparable) => Ok(ExitCode::from(2)),
        Some(Outcome::Passed | Outcome::WithinNoise) | None => printed.map(|()| ExitCode::SUCCESS),
    }
}
