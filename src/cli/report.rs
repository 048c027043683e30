//! `clweave report`.

use super::open::{DEFAULT_TRACE, Input, Selecting, print_json, print_text, with_spinner};
use crate::analysis::both;
use crate::explain::{Breakdown, Explain, Span};
use crate::model::{ALL_TIME, Stretch};
use crate::render::json;
use crate::render::report::{Results, slowest, table_of_traces};
use crate::render::words::{ThreadIds, printable};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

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

#[derive(Clone, Copy, clap::ValueEnum)]
enum By {
    /// Commands, device time, bytes and waiting, for each of your lines
    #[value(alias = "lines")]
    Line,
    /// Each kernel, split by program and work size
    #[value(alias = "kernels")]
    Kernel,
    /// The host's time in each OpenCL function
    #[value(alias = "calls")]
    Call,
}

impl By {
    fn table(self, explain: &Explain, span: Span) -> Breakdown {
        match self {
            Self::Line => Breakdown::Lines,
            Self::Kernel => Breakdown::Kernels(explain.kernel_costs(span)),
            Self::Call => Breakdown::Calls(explain.call_costs(span)),
        }
    }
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
    let analysis = Input::new(path, &arguments.selecting)?.one()?;
    let report = || {
        let explain = Explain::new(&analysis);
        chosen_span(analysis.model.part.span(), explain.span()).map(|span| {
            let mut report = explain.report(span);
            report.breakdown = arguments.by.map(|by| by.table(&explain, span));
            report
        })
    };
    let (checked, report) = with_spinner("explaining", || both(|| analysis.check(), report));
    let report = report.with_context(|| path.display().to_string())?;
    Ok(show(Results {
        analysis: &analysis,
        report: &report,
        checked: &checked,
        thread_ids: arguments.thread_id,
    }))
}

fn chosen_span((from, to): Stretch, whole: Span) -> Result<Span> {
    let span = whole.clip(from, to);
    ensure!(
        span.length() > 0 || (from, to) == ALL_TIME,
        "nothing lies between --from and --to; commands run from {:.3}ms to {:.3}ms",
        whole.start as f64 / 1e6,
        whole.end as f64 / 1e6
    );
    Ok(span)
}
