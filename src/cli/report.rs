//! `clweave report`.

use super::open::{DEFAULT_TRACE, Input, Selecting, print_json, print_text, with_spinner};
use crate::Analysis;
use crate::analysis::both;
use crate::batches::Read;
use crate::check::Checked;
use crate::explain::{By, Explain, Report, Summary};
use crate::model::{ALL_TIME, Ns};
use crate::render::json;
use crate::render::report::Results;
use crate::render::words::ThreadIds;
use anyhow::{Result, ensure};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  clweave report
  clweave report --from 1.5s --to 1600ms   one phase of the run
  clweave report --by line                 what each of your lines costs
  clweave report rank*.clweave             which rank has the most work
  clweave report --json | jq .verdict")]
pub struct Arguments {
    /// Trace files, or folders of logs
    #[arg(value_name = "TRACE", default_value = DEFAULT_TRACE)]
    pub traces: Vec<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    pub json: bool,
    /// Print one whole table instead; with --json, add it to the report
    #[arg(long, value_name = "WHAT", value_enum)]
    pub by: Option<By>,
    /// Show every row, even past one screen
    #[arg(long)]
    pub all: bool,
    /// Which number stands for a thread
    #[arg(long, value_name = "ID", value_enum, default_value_t)]
    pub thread_id: ThreadIds,
    #[command(flatten)]
    pub selecting: Selecting,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let [only] = &arguments.traces[..] else {
        return super::ranks::report(&arguments).map(|()| ExitCode::SUCCESS);
    };
    let explained = explained(&Input::new(only, &arguments.selecting)?, arguments.by)?;
    let results = explained.results(arguments.thread_id);
    match (arguments.json, arguments.all) {
        (true, _) => print_json(&json::Report::new(&results)),
        _ if let Some(table) = &results.report.breakdown => {
            print_text(&results.breakdown_text(table))
        }
        (_, true) => print_text(&results.whole_text()),
        _ => print_text(&results.text()),
    }?;
    Ok(ExitCode::SUCCESS)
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

/// Also lets `watch` add up something of its own, from the whole trace or from each batch.
pub fn explained_watching<T: Default + Send>(
    input: &Input,
    by: Option<By>,
    watch: impl Fn(&mut T, &Explain) + Sync,
) -> Result<(Explained, T)> {
    let add = |(sum, seen): &mut (Summary, T), batch: &Arc<Analysis>| {
        sum.add_watching(batch, |explain| watch(seen, explain))
    };
    let read = input.fold(|| (Summary::new(by), T::default()), add)?;
    Ok(with_spinner("explaining", || match read {
        Read::One(analysis) => {
            let mut seen = T::default();
            let explain = || {
                let explain = Explain::new(&analysis);
                watch(&mut seen, &explain);
                explain.report_by(explain.span(), by)
            };
            let (checked, report) = both(|| analysis.check(), explain);
            (Explained { analysis: Arc::new(analysis), report, checked }, seen)
        }
        Read::Many { sum: (sum, seen), last, checked } => {
            (Explained { report: sum.report(&last), analysis: last, checked }, seen)
        }
    }))
}

/// A window with nothing in it is refused.
pub fn explained(input: &Input, by: Option<By>) -> Result<Explained> {
    let (explained, run) =
        explained_watching(input, by, |run: &mut Option<_>, explain| *run = explain.run())?;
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
