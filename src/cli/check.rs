//! `clweave check`.

use super::open::{DEFAULT_TRACE, Owners, open_checked};
use super::record::say;
use crate::check::{Checked, Conclusion, FindingKind};
use crate::model::Model;
use crate::render::width::Width;
use crate::render::words::{ThreadIds, counted};
use crate::render::{findings, json};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(after_help = "\
The exit status is 1 if a finding is an error. Otherwise it is 2 if the trace is empty or lacks
calls, or a process was not seen to end, and else 0.

Examples:
  clweave check
  clweave check run.clweave --deny possible-race --allow leak
  clweave check --json | jq '.findings[].kind'")]
pub struct Arguments {
    /// A trace file, or a folder of logs
    #[arg(default_value = DEFAULT_TRACE)]
    trace: PathBuf,
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
    /// Hide a kind of finding
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    allow: Vec<FindingKind>,
    /// Make a kind of finding an error, so that the exit status is 1
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    deny: Vec<FindingKind>,
    /// Which number stands for a thread
    #[arg(long, value_name = "ID", value_enum, default_value_t)]
    thread_id: ThreadIds,
    #[command(flatten)]
    owners: Owners,
}

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    if let Some(kind) = arguments.allow.iter().find(|kind| arguments.deny.contains(kind)) {
        anyhow::bail!("{} is both allowed and denied; leave out one of the two", kind.name());
    }
    let (analysis, mut checked) = open_checked(&arguments.trace, &arguments.owners)?;
    let found = checked.findings.len();
    checked.allow(&arguments.allow);
    checked.deny(&arguments.deny);

    match print(&arguments, &analysis.model, &checked, found - checked.findings.len()) {
        // A reader that has seen enough must not turn a failed check into a pass.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::from(match checked.conclusion() {
            Conclusion::Passed | Conclusion::PassedWithLimits => 0,
            Conclusion::Failed => 1,
            Conclusion::Incomplete => 2,
        })),
    }
}

fn print(
    arguments: &Arguments,
    model: &Model,
    checked: &Checked,
    hidden: usize,
) -> std::io::Result<()> {
    let say_notes = || checked.notes.iter().for_each(|note| say(&format!("note: {note}")));
    if arguments.json {
        say_notes();
        let json = serde_json::to_string_pretty(&json::Check::new(model, checked))?;
        return writeln!(std::io::stdout(), "{json}");
    }
    let (mut out, width) = (anstream::stdout(), Width::default());
    write!(out, "{}", width.fit(&findings::text(model, &checked.findings, arguments.thread_id)))?;
    // Next to the last line, which they qualify.
    say_notes();
    let hidden = if hidden > 0 { format!(" ({hidden} hidden by --allow)") } else { String::new() };
    let last = format!(
        "Checked {} and {}: {}{hidden}.",
        counted(model.calls.len(), "call"),
        counted(model.commands.len(), "command"),
        findings::summary(checked)
    );
    writeln!(out, "{}", width.fit(&last))
}
