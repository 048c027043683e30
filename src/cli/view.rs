//! `clweave view`.

use super::export::{as_file, command_that_writes, write_to};
use super::open::{DEFAULT_TRACE, Selecting, with_spinner};
use super::record::say;
use crate::explain::Explain;
use crate::render::page::page;
use crate::render::report::Results;
use crate::render::words::ThreadIds;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  clweave view
  clweave view run.clweave -o run.html --no-open
  clweave view rank-*.clweave -o job.html")]
pub struct Arguments {
    /// Trace files, or folders of logs; several go on one time axis
    #[arg(value_name = "TRACE", default_value = DEFAULT_TRACE)]
    traces: Vec<PathBuf>,
    /// The page to write, or - for standard output [default: the trace's name with .html, in this folder]
    #[arg(short, long, value_name = "PAGE.html")]
    output: Option<PathBuf>,
    /// Only write the page; do not open a browser
    #[arg(long)]
    no_open: bool,
    /// Put the program's arguments, build options and argument values in the page
    #[arg(long)]
    with_arguments: bool,
    /// Which number stands for a thread
    #[arg(long, value_name = "ID", value_enum, default_value_t)]
    thread_id: ThreadIds,
    #[command(flatten)]
    selecting: Selecting,
}

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let Arguments { traces, output, no_open, with_arguments, thread_id, selecting } = arguments;
    anyhow::ensure!(
        output.as_deref().and_then(command_that_writes) != Some("export"),
        "view writes a page, and -o names another kind of file; use `clweave export` with the same \
         -o, or end the name in .html"
    );
    let (analysis, checked) =
        super::traces::input(&traces, &selecting)?.to_share(with_arguments).one_checked()?;
    let (report, explain) = with_spinner("explaining", || {
        let explain = Explain::new(&analysis);
        (explain.report(explain.span()), explain)
    });
    let results =
        Results { analysis: &analysis, report: &report, checked: &checked, thread_ids: thread_id };
    let name = Path::new(traces[0].file_name().unwrap_or(DEFAULT_TRACE.as_ref()));
    let path = output.unwrap_or_else(|| name.with_extension("html"));
    write_to(as_file(&path), &traces, |out| page(&results, &explain, out))?;
    if as_file(&path).is_none() {
        return Ok(ExitCode::SUCCESS);
    }
    say(&format!("wrote the timeline to {}", path.display()));
    if !no_open && let Err(error) = open::that_detached(std::path::absolute(path)?) {
        say(&format!("no browser could be started ({error}); open the page in one yourself"));
    }
    Ok(ExitCode::SUCCESS)
}
