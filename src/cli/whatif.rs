//! `clweave whatif`.

use super::open::{DEFAULT_TRACE, Input, Selecting, print_json, print_text, with_spinner};
use super::record::say;
use super::target::{commands_named, split_program};
use crate::explain::{Changes, Explain, Order};
use crate::model::Ns;
use crate::render::{json, whatif};
use anyhow::Result;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  clweave whatif trace.clweave --scale blur=0.5        if kernel blur were twice as fast
  clweave whatif trace.clweave --without-wait main.c:88
  clweave whatif --scale read=0.25 --scale write=0.25 --json")]
pub struct Arguments {
    /// A trace file, or a folder of logs
    #[arg(default_value = DEFAULT_TRACE)]
    trace: PathBuf,
    /// Multiply the length of the commands with this name: a kernel's, or read, write, copy, ...
    /// A part of a name is enough, if no other has it; NAME@N is that of program N
    #[arg(long, value_name = "NAME=FACTOR", value_parser = scale)]
    scale: Vec<(String, f64)>,
    /// Take out the host wait at this line, as the report names it
    #[arg(long, value_name = "FILE:LINE")]
    without_wait: Vec<String>,
    /// Let later commands still wait for what a removed wait did, as they would with events
    #[arg(long, requires = "without_wait")]
    keep_order: bool,
    /// Print the prediction as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    selecting: Selecting,
}

fn scale(text: &str) -> Result<(String, f64), &'static str> {
    let parsed = text
        .rsplit_once('=')
        .and_then(|(name, factor)| Some((name.into(), factor.trim().parse().ok()?)));
    parsed.ok_or("give a name and a number, such as blur=0.5 for twice as fast")
}

fn scale_named(explain: &Explain, changes: &mut Changes, text: &str, factor: f64) -> Result<()> {
    let (model, clock) = (&explain.analysis().model, &explain.analysis().clock);
    let (text, program) = split_program(model, text);
    let mut by_name = Changes::default();
    by_name.scale(model, text, factor)?;
    let (name, _) = by_name.scales[0];
    if !model.names_matching(text).whole {
        say(&format!("note: {:?} is taken to mean {}", text.trim(), model.shown_name(name)));
    }
    let scaled = |id| {
        let times = clock.placed(id);
        (id, ((times.end - times.start) as f64 * factor) as Ns)
    };
    let commands = commands_named(explain, name, program)?;
    match program {
        Some(_) => changes.lengths.extend(commands.into_iter().map(scaled)),
        None => changes.scales.append(&mut by_name.scales),
    }
    Ok(())
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let analysis = Input::new(&arguments.trace, &arguments.selecting)?.one()?;
    let model = &analysis.model;
    let order = if arguments.keep_order { Order::Kept } else { Order::Lost };
    let mut changes = Changes { order, ..Changes::default() };
    let explain = with_spinner("explaining", || Explain::new(&analysis));
    for (text, factor) in &arguments.scale {
        scale_named(&explain, &mut changes, text, *factor)?;
    }
    for place in &arguments.without_wait {
        changes.without_wait(model, place)?;
    }
    let prediction = with_spinner("replaying", || explain.whatif(&changes))?;
    if arguments.scale.is_empty() && arguments.without_wait.is_empty() {
        say("note: nothing is changed; give --scale or --without-wait");
    }
    whatif::warnings(model, &prediction)
        .iter()
        .for_each(|warning| say(&format!("warning: {warning}")));
    match arguments.json {
        true => print_json(&json::WhatIf::new(model, &prediction))?,
        false => print_text(&whatif::text(model, &prediction))?,
    }
    Ok(ExitCode::SUCCESS)
}
