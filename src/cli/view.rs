//! `clweave view`.

use super::arguments::quoted;
use super::export::{as_file, command_that_writes, write_to};
use super::open::{DEFAULT_TRACE, Input, Selecting, with_spinner};
use super::record::say;
use crate::Analysis;
use crate::explain::Explain;
use crate::model::ALL_TIME;
use crate::render::page::{Shown, Window, page, windows};
use crate::render::words::{ThreadIds, counted};
use clap::ValueEnum;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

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

impl Arguments {
    /// The same command but for its window. It writes a page of its own, so that this one stays.
    fn for_another_part(&self, page: &Path) -> String {
        let mut words = Vec::from_iter(self.traces.iter().map(|it| it.to_string_lossy().into()));
        words.extend(self.selecting.owner_flags());
        words.extend(self.with_arguments.then(|| "--with-arguments".into()));
        let ids =
            self.thread_id.to_possible_value().filter(|_| self.thread_id != ThreadIds::default());
        words.extend(ids.into_iter().flat_map(|it| ["--thread-id".into(), it.get_name().into()]));
        words.extend(["-o".into(), page.to_string_lossy().into()]);
        words.iter().fold("clweave view".into(), |line, word: &String| line + " " + &quoted(word))
    }
}

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let Arguments { traces, output, no_open, with_arguments, thread_id, selecting } = &arguments;
    anyhow::ensure!(
        output.as_deref().and_then(command_that_writes) != Some("export"),
        "view writes a page, and -o names another kind of file; use `clweave export` with the same \
         -o, or end the name in .html"
    );
    let input = super::traces::input(traces, selecting)?.for_sharing(*with_arguments);
    let explained = super::report::explained(&input, None)?;
    let results = explained.results(*thread_id);
    let all = match explained.report.batches {
        Some(_) => read_chosen_window(&input)?,
        None => Some(explained.analysis.clone()),
    };
    let is_too_large = all.is_none();
    let windows = match all {
        Some(analysis) => vec![(Window::default(), analysis)],
        None => read_windows(&input, windows(&results))?,
    };
    let explains = Vec::from_iter(windows.iter().map(|it| Explain::new(&it.1)));
    let shown =
        windows.iter().zip(&explains).map(|(it, explain)| Shown { explain, window: it.0.clone() });
    let shown = Vec::from_iter(shown);
    let name = Path::new(traces[0].file_name().unwrap_or(DEFAULT_TRACE.as_ref()));
    let command = arguments.for_another_part(&name.with_extension("part.html"));
    let path = output.clone().unwrap_or_else(|| name.with_extension("html"));
    write_to(as_file(&path), traces, |out| {
        with_spinner("drawing", || page(&results, &shown, &command, out))
    })?;
    if as_file(&path).is_none() {
        return Ok(ExitCode::SUCCESS);
    }
    say(&format!("wrote the timeline to {}", path.display()));
    if is_too_large {
        say(&format!(
            "the trace is too large for one page, so that has an overview and {} in full; for any \
             other, run `{command} --from TIME --to TIME`",
            counted(shown.len(), "part")
        ));
    }
    if !no_open && let Err(error) = open::that_detached(std::path::absolute(path)?) {
        say(&format!("no browser could be started ({error}); open the page in one yourself"));
    }
    Ok(ExitCode::SUCCESS)
}

/// The user's window of a long trace as one model, if it fits.
fn read_chosen_window(input: &Input) -> anyhow::Result<Option<Arc<Analysis>>> {
    let chosen = (input.reading.window != ALL_TIME).then(|| input.batches().next());
    let batch = chosen.flatten().transpose()?;
    input.done(Vec::new());
    Ok(batch.filter(|it| it.model.part.is_only()).map(|it| Arc::new(it.analysed())))
}

/// Reads the trace again, for a model of each window. They keep their order.
fn read_windows(
    input: &Input,
    windows: Vec<Window>,
) -> anyhow::Result<Vec<(Window, Arc<Analysis>)>> {
    let mut by_time = Vec::from_iter(windows.into_iter().enumerate());
    by_time.sort_by_key(|it| it.1.span.start);
    let mut batches = input.batches();
    let read = by_time.into_iter().map(|(rank, window)| {
        let batch = batches.window(window.span.start, window.span.end)?;
        anyhow::Ok((rank, (window, Arc::new(batch.analysed()))))
    });
    let read = read.collect::<Result<std::collections::BTreeMap<_, _>, _>>();
    input.done(Vec::new());
    Ok(read?.into_values().collect())
}
