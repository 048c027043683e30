//! `clweave report`.

use super::open::{DEFAULT_TRACE, Input, Selecting, print_json, print_text, with_spinner};
use crate::Analysis;
use crate::analysis::both;
use crate::batches::Read;
use crate::check::Checked;
use crate::explain::{By, Explain, Report, Summary};
use crate::model::{ALL_TIME, Ns};
use crate::render::json;
use crate::render::report::{Results, slowest, table_of_traces};
use crate::render::words::{ThreadIds, printable};
use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  clweave report
  clweave report --from 1.5s --to 1600ms   one phase of the run
  clweave report --by line                 what each of your lines costs
  clweave report rank*.clweave             a row for each trace, and the slowest
  clweave report --json | jq .verdict")]
pub struct Arguments {
    /// Trace files, or folders of logs
    #[arg(value_name = "TRACE", default_value = DEFAULT_TRACE)]
    traces: Vec<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Print one whole table instead; with --json, add it to the report
    #[arg(long, value_name = "WHAT", value_enum)]
    by: Option<By>,
    /// Show every row, even past one screen
    #[arg(long)]
    all: bool,
    /// Which number stands for a thread
    #[arg(long, value_name = "ID", value_enum, default_value_t)]
    thread_id: ThreadIds,
    #[command(flatten)]
    selecting: Selecting,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    match &arguments.traces[..] {
        [only] => {
            with_report(&arguments, only, |results| match (arguments.json, arguments.all) {
                (true, _) => print_json(&json::Report::new(&results)),
                _ if let Some(table) = &results.report.breakdown => {
                    print_text(&results.breakdown_text(table))
                }
                (_, true) => print_text(&results.whole_text()),
                _ => print_text(&results.text()),
            })??
        }
        _ => report_several(&arguments)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Only one trace is in memory at a time.
fn report_several(arguments: &Arguments) -> Result<()> {
    let (mut rows, mut reports, mut tables) = (Vec::new(), Vec::new(), Vec::new());
    for path in &arguments.traces {
        let name = path.to_string_lossy();
        with_report(arguments, path, |results| {
            rows.push(results.row(&name));
            if arguments.json {
                reports.push(json::TraceReport::new(&name, &results));
            } else if let Some(table) = &results.report.breakdown {
                tables.push(format!("{}:\n{}", printable(&name), results.breakdown_text(table)));
            }
        })?;
    }
    match arguments.json {
        true => print_json(&json::Reports { traces: reports, slowest: slowest(&rows) }),
        false if arguments.by.is_some() => print_text(&tables.join("\n")),
        false => print_text(&table_of_traces(&rows)),
    }
}

fn with_report<T>(
    arguments: &Arguments,
    path: &Path,
    show: impl FnOnce(Results) -> T,
) -> Result<T> {
    let explained = explained(&Input::new(path, &arguments.selecting)?, arguments.by)?;
    Ok(show(explained.results(arguments.thread_id)))
}

/// A trace of any size with its report and its findings.
pub struct Explained {
    /// The last batch, if there were several.
    pub analysis: Arc<Analysis>,
    pub report: Report,
    pub checked: Checked,
}

impl Explained {
    pub fn results(&self, thread_ids: ThreadIds) -> Results<'_> {
        Results {
            analysis: &self.analysis,
            report: &self.report,
            checked: &self.checked,
            thread_ids,
        }
    }
}

pub fn explained(input: &Input, by: Option<By>) -> Result<Explained> {
    let read = input.fold(|| Summary::new(by), Summary::add)?;
    let (explained, run) = with_spinner("explaining", || match read {
        Read::One(analysis) => {
            let explain = || {
                let explain = Explain::new(&analysis);
                (explain.report_by(explain.span(), by), explain.run())
            };
            let (checked, (report, run)) = both(|| analysis.check(), explain);
            (Explained { analysis: Arc::new(analysis), report, checked }, run)
        }
        Read::Many { sum, last, checked } => {
            (Explained { report: sum.report(&last), analysis: last, checked }, None)
        }
    });
    let moment = |time: Ns| format!("{:.3}ms", time as f64 / 1e6);
    let run =
        run.map(|it| format!("; commands run from {} to {}", moment(it.start), moment(it.end)));
    ensure!(
        explained.report.span.length() > 0 || input.reading.window == ALL_TIME,
        "{}: nothing lies between --from and --to{}",
        input.name,
        run.as_deref().unwrap_or("; a report without them says when commands run")
    );
    Ok(explained)
}
