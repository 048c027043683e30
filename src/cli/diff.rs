//! `clweave diff`.

use super::open::{Owners, open, print_json, print_text, with_spinner};
use super::record::say;
use crate::explain::{Diff, Explain, Profile};
use crate::render::words::duration;
use crate::render::{diff, json};
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  clweave diff trace.clweave.old trace.clweave
  clweave diff main.clweave branch.clweave --fail-over 5   exit with 1 if over 5% slower")]
pub struct Arguments {
    /// The trace to compare with
    old: PathBuf,
    /// The trace to judge
    new: PathBuf,
    /// Print the comparison as JSON
    #[arg(long)]
    json: bool,
    /// Exit with 1 if the span grew by more than this, and with 2 if the runs are not comparable
    #[arg(long, value_name = "PERCENT", value_parser = percent, allow_negative_numbers = true)]
    fail_over: Option<f64>,
    /// Show every row, even past one screen
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    owners: Owners,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').trim().parse::<f64>().ok();
    number.filter(|number| number.is_finite()).ok_or("give a number, such as 5")
}

fn profile(path: &Path, owners: &Owners) -> Result<Profile> {
    let analysis = open(path, owners)?;
    Ok(with_spinner("explaining", || Explain::new(&analysis).profile()))
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let (old, new) =
        (profile(&arguments.old, &arguments.owners)?, profile(&arguments.new, &arguments.owners)?);
    let compared = Diff::new(&old, &new);
    let printed = match arguments.json {
        true => print_json(&json::Comparison::new(&compared)),
        false => print_text(&diff::text(&compared, arguments.all)),
    };
    // A reader that has seen enough must not turn a failed gate into a pass.
    let obstacles = compared.obstacles();
    if arguments.fail_over.is_some() && !obstacles.is_empty() {
        obstacles.iter().for_each(|obstacle| say(&format!("not comparable: {obstacle}")));
        say("--fail-over needs two whole, successful runs on the same device and driver");
        return Ok(ExitCode::from(2));
    }
    if let Some(limit) = arguments.fail_over.filter(|&limit| compared.growth() > limit) {
        let growth = match compared.growth() {
            growth if growth.is_finite() => format!("by {growth:.1}%"),
            _ => format!("from nothing to {}", duration(new.span)),
        };
        say(&format!("the span grew {growth}, over the limit of {limit}%"));
        return Ok(ExitCode::from(1));
    }
    printed.map(|()| ExitCode::SUCCESS)
}
