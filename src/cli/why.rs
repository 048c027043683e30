//! `clweave why`.

use super::arguments::{is_trace, quoted};
use super::chosen::{Chosen, Several};
use super::open::{DEFAULT_TRACE, Input, Selecting, print_json, print_text, with_spinner};
use super::target::choose;
use crate::Analysis;
use crate::clock::Notes;
use crate::explain::Explain;
use crate::model::CommandId;
use crate::render::json;
use crate::render::why::Why;
use crate::render::words::ThreadIds;
use anyhow::{Result, ensure};
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(
    allow_missing_positional = true,
    after_help = "Examples:
  clweave why trace.clweave 'q2#41'   the 42nd command of queue 2
  clweave why blur                    the slowest launch of that kernel
  clweave why main.c:88 --json        the slowest command from that line"
)]
pub struct Arguments {
    /// A trace file, or a folder of logs; for an id from a page of several, all of those
    #[arg(value_name = "TRACE", default_value = DEFAULT_TRACE)]
    traces: Vec<PathBuf>,
    /// A command's id, such as q2#41; or a name or a line, for the slowest command that has it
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
    #[command(flatten)]
    selecting: Selecting,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    ensure!(
        !is_trace(arguments.command.as_ref()),
        "after the trace give a command's id, a name or a line, as in `clweave why {} 'q0#0'`",
        quoted(&arguments.command)
    );
    let input = super::traces::input(&arguments.traces, &arguments.selecting)?;
    let (analysis, command) = find(&input, &arguments.command)?;
    let explain = with_spinner("explaining", || Explain::new(&analysis));
    let why = Why { explain: &explain, command, thread_ids: arguments.thread_id };
    match arguments.json {
        true => print_json(&json::Chain::new(&why))?,
        false => print_text(&with_spinner("following the chain", || why.text(arguments.all)))?,
    }
    Ok(ExitCode::SUCCESS)
}

/// The command that a text means, and its batch. An id needs no later one.
fn find(input: &Input, text: &str) -> Result<(Analysis, CommandId)> {
    let mut best: Result<(Analysis, Chosen)> = Err(anyhow::anyhow!("the trace was not read"));
    let (mut earlier, mut notes, mut warnings) = (Default::default(), Notes::default(), Vec::new());
    for batch in input.batches() {
        let analysis = batch?.analysed_after(&mut earlier);
        let chosen = choose(&Explain::new(&analysis), text);
        notes.add(&analysis);
        warnings = analysis.diagnostics_with(&notes.finish(&analysis.model)).warnings();
        best = match (best, chosen) {
            (Ok((earlier, mut kept)), Ok(mut chosen)) => match kept.yields_to(&mut chosen) {
                true => Ok((analysis, chosen)),
                false => Ok((earlier, kept)),
            },
            (Ok(kept), Err(error)) if !error.is::<Several>() => Ok(kept),
            (_, chosen) => chosen.map(|chosen| (analysis, chosen)),
        };
        if best.as_ref().is_ok_and(|it| it.1.is_final()) {
            break;
        }
    }
    input.done(warnings);
    let (analysis, chosen) = best?;
    let command = chosen.announce(&analysis.model);
    Ok((analysis, command))
}
