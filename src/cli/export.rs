//! `clweave export`.

use super::open::{DEFAULT_TRACE, Selecting, with_spinner};
use super::record::say;
use super::traces::{self, InTurn};
use crate::Analysis;
use crate::explain::Explain;
use crate::render::Destination;
use crate::render::export::{self, Folder, Subgraph};
use crate::render::words::{ThreadIds, counted, number};
use anyhow::{Context, bail, ensure};
use std::io::{BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  clweave export --format json | jq '.commands[0]'
  clweave export -o run.pftrace
  clweave export --format dot --around 'q2#41' | dot -Tsvg -o graph.svg
  clweave export rank-*.clweave --format parquet -o tables")]
pub struct Arguments {
    /// Trace files, or folders of logs; several go on one time axis
    #[arg(value_name = "TRACE", default_value = DEFAULT_TRACE)]
    traces: Vec<PathBuf>,
    /// The format [default: by the ending of -o: .json, .pftrace, .chrome.json, .dot, .csv or .parquet]
    #[arg(long)]
    format: Option<Format>,
    /// The file, - for standard output, or for csv and parquet the folder [default: standard output, or TRACE-FORMAT]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Put the program's arguments and the driver's messages in perfetto and chrome, as in json and the tables
    #[arg(long)]
    with_arguments: bool,
    /// Which number stands for a thread; json and the tables give both
    #[arg(long, value_name = "ID", value_enum, default_value_t)]
    thread_id: ThreadIds,
    #[command(flatten)]
    subgraph: SubgraphArguments,
    #[command(flatten)]
    selecting: Selecting,
}

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "The part to draw, for dot")]
struct SubgraphArguments {
    /// Only the neighbourhood of this command: an id such as q2#41, a name or a line
    #[arg(long, value_name = "COMMAND")]
    around: Option<String>,
    /// How many dependencies the neighbourhood reaches [default: 3]
    #[arg(long, value_name = "STEPS", requires = "around")]
    depth: Option<usize>,
    /// The most commands to draw [default: 1000]
    #[arg(long, value_name = "COUNT")]
    limit: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// Every object, call, command and edge
    Json,
    /// Tracks, flows and counters, for Perfetto's viewer and trace processor
    Perfetto,
    /// The same in Chrome's trace event format
    Chrome,
    /// The dependency graph, for Graphviz
    Dot,
    /// The JSON's lists as a folder of tables, for DuckDB, pandas or Spark
    Csv,
    /// The same tables with types, partitioned by rank
    Parquet,
}

/// What the ending of a file's name says of its format.
const ENDINGS: [(&str, Format); 8] = [
    (".chrome.json", Format::Chrome),
    (".json", Format::Json),
    (".pftrace", Format::Perfetto),
    (".perfetto-trace", Format::Perfetto),
    (".dot", Format::Dot),
    (".gv", Format::Dot),
    (".csv", Format::Csv),
    (".parquet", Format::Parquet),
];

fn ends_in(path: &Path, ending: &str) -> bool {
    path.to_string_lossy()
        .to_lowercase()
        .trim_end_matches(std::path::is_separator)
        .ends_with(ending)
}

fn implied_format(path: &Path) -> Option<Format> {
    ENDINGS.iter().find(|(ending, _)| ends_in(path, ending)).map(|it| it.1)
}

/// `export` or `view`, if a file's name says that it holds what one of them writes.
pub fn command_that_writes(path: &Path) -> Option<&'static str> {
    let is_page = ends_in(path, ".html") || ends_in(path, ".htm");
    implied_format(path).map(|_| "export").or(is_page.then_some("view"))
}

/// The file that `-o` names; `None` for `-`, which is standard output.
pub fn as_file(path: &Path) -> Option<&Path> {
    (path != Path::new("-")).then_some(path)
}

fn chosen_format(arguments: &Arguments) -> anyhow::Result<Format> {
    let output = arguments.output.as_deref();
    match arguments.format.or(output.and_then(implied_format)) {
        Some(format) => Ok(format),
        None if output.and_then(command_that_writes).is_some() => {
            bail!("export writes no page; use `clweave view` with the same -o")
        }
        None => bail!(
            "give --format json, perfetto, chrome, dot, csv or parquet; or give -o a name that ends in \
             .json, .pftrace, .chrome.json, .dot, .csv or .parquet"
        ),
    }
}

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let Arguments { traces, output, with_arguments, thread_id: ids, subgraph, .. } = &arguments;
    let (format, output) = (&chosen_format(&arguments)?, output.as_deref().and_then(as_file));
    ensure!(
        *format == Format::Dot || *subgraph == SubgraphArguments::default(),
        "only --format dot takes --around and --limit"
    );
    ensure!(
        *format != Format::Perfetto || output.is_some() || !std::io::stdout().is_terminal(),
        "Perfetto's format is binary; name a file for it, as in -o run.pftrace"
    );
    if matches!(format, Format::Csv | Format::Parquet) {
        return write_tables(&arguments, *format);
    }
    let analysis = traces::input(traces, &arguments.selecting)?
        .for_sharing(*with_arguments || *format == Format::Json)
        .one()?;
    let subgraph = (*format == Format::Dot).then(|| subgraph.choose(&analysis)).transpose()?;
    write_to(output, traces, |out| match (format, subgraph) {
        (_, Some(subgraph)) => export::dot(&analysis, &subgraph, *ids, out),
        (Format::Perfetto, _) => export::perfetto(&analysis, *ids, out),
        (Format::Chrome, _) => export::chrome(&analysis, *ids, out),
        _ => export::json(&analysis, out),
    })?;
    Ok(ExitCode::SUCCESS)
}

impl SubgraphArguments {
    fn choose(&self, analysis: &Analysis) -> anyhow::Result<Subgraph> {
        let limit = self.limit.unwrap_or(1000);
        let (from, to) = analysis.model.part.span();
        let subgraph = match &self.around {
            Some(label) => {
                let centre = super::target::find_command(&Explain::new(analysis), label)?;
                Subgraph::around(analysis, centre, self.depth.unwrap_or(3), limit)
            }
            None => Subgraph::span(analysis, from..=to, limit),
        };
        if subgraph.left_out > 0 {
            say(&format!(
                "warning: drawing {} and leaving out {}; choose a part with --around, \
                 --from and --to, or raise --limit",
                counted(subgraph.count(), "command"),
                number(subgraph.left_out)
            ));
        } else if subgraph.count() == 0 {
            say("warning: no command runs in that span, so the graph is empty");
        }
        Ok(subgraph)
    }
}

/// At most two batches of one trace are in memory.
fn write_tables(arguments: &Arguments, format: Format) -> anyhow::Result<ExitCode> {
    let name = if format == Format::Csv { "csv" } else { "parquet" };
    let stem = arguments.traces[0].file_stem().unwrap_or_default().to_string_lossy();
    let path = arguments.output.clone().unwrap_or_else(|| format!("{stem}-{name}").into());
    ensure!(
        as_file(&path).is_some(),
        "{name} is a folder of tables, and cannot go to standard output; give -o a folder's name"
    );
    let failed = || format!("cannot write tables in the folder {}", path.display());
    let mut all = InTurn::new(&arguments.traces)?;
    traces::say_notes(&all.lineup);
    let notes = traces::notes(&all.lineup);
    ignore_file_size_signal();
    let mut folder: Box<dyn Folder> = match format {
        Format::Csv => Box::new(export::CsvFolder::create(&path).with_context(failed)?),
        _ => Box::new(export::ParquetFolder::create(&path).with_context(failed)?),
    };
    for input in all.inputs(&arguments.selecting, true) {
        let (source, input) = input?;
        let mut rows = export::TraceRows::new(&mut *folder, source).with_context(failed)?;
        let mut lengths = Default::default();
        let mut batches = input.batches().map(|it| it.map(|it| it.analysed_after(&mut lengths)));
        let mut batch = batches.next().expect("there is a first batch")?;
        for next in batches {
            let next = next?;
            rows.add(&batch, &next).with_context(failed)?;
            batch = next;
        }
        input.done(Vec::new());
        let finish = || rows.finish(&batch, &notes);
        input.done(with_spinner("writing tables", finish).with_context(failed)?.warnings());
    }
    folder.finish().with_context(failed)?;
    say(&format!("wrote tables to the folder {}", path.display()));
    Ok(ExitCode::SUCCESS)
}

/// Streams something made from `traces` to a file, or to standard output.
pub fn write_to(
    path: Option<&Path>,
    traces: &[PathBuf],
    write: impl FnOnce(&mut BufWriter<&mut dyn Write>) -> std::io::Result<()>,
) -> anyhow::Result<()> {
    let stream = |out: &mut dyn Write| {
        let mut out = BufWriter::with_capacity(1 << 16, out);
        write(&mut out).and_then(|()| out.flush())
    };
    let Some(path) = path else {
        return stream(&mut std::io::stdout().lock()).context("cannot write to standard output");
    };
    ensure!(
        traces.iter().all(|trace| path.canonicalize().ok() != trace.canonicalize().ok()),
        "{} is the trace itself; give -o another name",
        path.display()
    );
    ignore_file_size_signal();
    let write = || {
        let mut destination = Destination::open(path)?;
        stream(&mut destination)?;
        destination.finish()
    };
    with_spinner("writing", write).with_context(|| format!("cannot write {}", path.display()))
}

/// Makes a write past `ulimit -f` an error, after which the part is removed, and not a fatal signal.
fn ignore_file_size_signal() {
    #[cfg(unix)]
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default());
}
