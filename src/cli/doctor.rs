//! `clweave doctor`, and the hidden command that runs its probes.

use super::open::{print_json, print_text};
use crate::doctor::Doctor;
use crate::render::words::printable;
use anyhow::Result;
use indicatif::ProgressBar;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  clweave doctor
  clweave doctor --time-limit 60   for a slow driver or a busy machine
  clweave doctor --json | jq '.metrics[] | select(.ok) | .name'")]
pub struct Arguments {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// How long one probe may take before it counts as hung
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = probe_limit)]
    time_limit: Duration,
}

fn probe_limit(text: &str) -> Result<Duration, &'static str> {
    let allowed = Duration::from_secs(1)..=Duration::from_hours(1);
    let limit = super::time::limit(text).ok().filter(|limit| allowed.contains(limit));
    limit.ok_or("give a time from 1s to 1h, such as 30s or 2min")
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let doctor = Doctor { executable: std::env::current_exe()?, time_limit: arguments.time_limit };
    let spinner = ProgressBar::new_spinner().with_message("looking for drivers");
    spinner.enable_steady_tick(Duration::from_millis(100));
    let diagnosis =
        doctor.examine(|device| spinner.set_message(format!("trying {}", printable(device))));
    spinner.finish_and_clear();
    if arguments.json {
        print_json(&diagnosis)?
    } else {
        print_text(&diagnosis.to_string())?
    }
    Ok(ExitCode::SUCCESS)
}

#[derive(clap::Args)]
pub struct Probe {
    question: String,
    answer: PathBuf,
}

pub fn probe(Probe { question, answer }: Probe) -> Result<ExitCode> {
    crate::doctor::serve(&question, &answer)?;
    Ok(ExitCode::SUCCESS)
}
