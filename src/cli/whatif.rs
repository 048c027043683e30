//! `clweave whatif`.

use super::open::{DEFAULT_TRACE, Input, Selecting, print_json, print_text, with_spinner};
use super::record::say;
use super::target::{commands_named, split_program};
use crate::Analysis;
use crate::batches::Read;
use crate::explain::{Changes, Explain, Order, Prediction, PredictionSum, Summary};
use crate::model::{NameId, Ns};
use crate::render::{json, whatif};
use anyhow::{Result, bail};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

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

/// Adds a `--scale`, and gives the name that it means.
fn scale_named(
    explain: &Explain,
    changes: &mut Changes,
    text: &str,
    factor: f64,
) -> Result<NameId> {
    let (model, clock) = (&explain.analysis().model, &explain.analysis().clock);
    let (text, program) = split_program(model, text);
    let mut by_name = Changes::default();
    by_name.scale(model, text, factor)?;
    let (name, _) = by_name.scales[0];
    let scaled = |id| {
        let times = clock.placed(id);
        (id, ((times.end - times.start) as f64 * factor) as Ns)
    };
    let commands = commands_named(explain, name, program)?;
    match program {
        Some(_) => changes.lengths.extend(commands.into_iter().map(scaled)),
        None => changes.scales.append(&mut by_name.scales),
    }
    Ok(name)
}

impl Arguments {
    fn no_changes(&self) -> Changes {
        Changes {
            order: if self.keep_order { Order::Kept } else { Order::Lost },
            ..Changes::default()
        }
    }

    /// The changes, and the name that each `--scale` means.
    fn changes(&self, explain: &Explain) -> Result<(Changes, Vec<NameId>)> {
        let (model, mut changes, mut names) =
            (&explain.analysis().model, self.no_changes(), Vec::new());
        for (text, factor) in &self.scale {
            let (name, text) =
                (scale_named(explain, &mut changes, text, *factor)?, split_program(model, text).0);
            if !model.names_matching(text).whole {
                say(&format!(
                    "note: {:?} is taken to mean {}",
                    text.trim(),
                    model.shown_name(name)
                ));
            }
            names.push(name);
        }
        for place in &self.without_wait {
            changes.without_wait(model, place)?;
        }
        Ok((changes, names))
    }

    /// Those of the changes that a batch has. Only the last knows every name and place.
    fn changes_so_far(&self, explain: &Explain, names: &mut BTreeSet<NameId>) -> Changes {
        let mut changes = self.no_changes();
        for (text, factor) in &self.scale {
            names.extend(scale_named(explain, &mut changes, text, *factor).ok());
        }
        for place in &self.without_wait {
            let _ = changes.without_wait(&explain.analysis().model, place);
        }
        changes
    }

    /// The prediction, and the model whose ids it has.
    fn predict(&self) -> Result<(Arc<Analysis>, Prediction)> {
        type Sums = (Summary, PredictionSum, BTreeSet<NameId>);
        let add = |(summary, sum, names): &mut Sums, batch: &Arc<Analysis>| {
            summary.add_watching(batch, |explain| {
                let prediction = explain.whatif(&self.changes_so_far(explain, names));
                prediction.into_iter().for_each(|it| sum.add(batch, it));
            })
        };
        match Input::new(&self.trace, &self.selecting)?.fold(Sums::default, add)? {
            Read::One(analysis) => {
                let explain = with_spinner("explaining", || Explain::new(&analysis));
                let (changes, _) = self.changes(&explain)?;
                let prediction = with_spinner("replaying", || explain.whatif(&changes))?;
                Ok((Arc::new(analysis), prediction))
            }
            Read::Many { sum: (summary, sum, used), last, .. } => {
                let (_, names) = self.changes(&Explain::new(&last))?;
                if let Some(&other) = used.iter().find(|it| !names.contains(it)) {
                    let other = last.model.shown_name(other);
                    bail!(
                        "a --scale also fits {other}; choose a window in which only one of them runs"
                    );
                }
                let prediction = sum.finish(&summary.report(&last))?;
                Ok((last, prediction))
            }
        }
    }
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let (analysis, prediction) = arguments.predict()?;
    let model = &analysis.model;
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
