//! `clweave why`.

use super::open::{DEFAULT_TRACE, open, print_json, print_text, with_spinner};
use crate::explain::Explain;
use crate::model::{CommandId, Model};
use crate::render::json;
use crate::render::why::Why;
use crate::render::words::ThreadIds;
use anyhow::{Context, Result};
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(
    allow_missing_positional = true,
    after_help = "Examples:
  clweave why trace.clweave 'q2#41'   the 42nd command of queue 2
  clweave why 'q2#41' --json"
)]
pub struct Arguments {
    /// A trace file, or a folder of logs
    #[arg(default_value = DEFAULT_TRACE)]
    trace: PathBuf,
    /// A command, such as q2#41
    command: String,
    /// Print the chain as JSON
    #[arg(long)]
    json: bool,
    /// Show every step, even past one screen
    #[arg(long)]
    all: bool,
    /// Which number stands for a thread
    #[arg(long, value_name = "ID", value_enum, default_value_t)]
    thread_id: ThreadIds,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let analysis = open(&arguments.trace)?;
    let command = find_command(&analysis.model, &arguments.command)?;
    let explain = Explain::new(&analysis);
    let why = Why { explain: &explain, command, thread_ids: arguments.thread_id };
    match arguments.json {
        true => print_json(&json::Chain::new(&why))?,
        false => print_text(&with_spinner("following the chain", || why.text(arguments.all)))?,
    }
    Ok(ExitCode::SUCCESS)
}

pub fn find_command(model: &Model, name: &str) -> Result<CommandId> {
    let missing = || format!("there is no command {name}; the trace has {}", choices(model));
    model.find_command(name).with_context(missing)
}

fn choices(model: &Model) -> String {
    let ends =
        model.queues.iter().filter_map(|queue| queue.commands.first().zip(queue.commands.last()));
    let mut runs: Vec<_> = ends
        .take(9)
        .map(|(&first, &last)| match first == last {
            true => model.label(first).to_string(),
            false => format!("{} to {}", model.label(first), model.label(last)),
        })
        .collect();
    if let Some(ninth) = runs.get_mut(8) {
        *ninth = "and more".into();
    }
    if runs.is_empty() { "none".into() } else { runs.join(", ") }
}
