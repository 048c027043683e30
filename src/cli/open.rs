//! Opens a trace for any command that reads one.

use super::record::say;
use super::target::listed;
use crate::Analysis;
use crate::batches::{self, Batch, Batches, Limits, RangeError, Read, Reading};
use crate::clock::Notes;
use crate::model::{ALL_TIME, Model, Ns, Stretch};
use crate::place::{Corrections, Pattern};
use crate::render::width::Width;
use crate::render::words::{counted, duration, printable};
use crate::trace::Trace;
use anyhow::{Context, Result, anyhow, ensure};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

/// What TRACE stands for when it is left out.
pub const DEFAULT_TRACE: &str = "trace.clweave";

/// Has a trace read in batches of about so many commands, however short it is.
const BATCH: &str = "CLWEAVE_BATCH";

/// Shorter work shows no progress.
const PATIENCE: Duration = Duration::from_millis(400);

/// The flags of every command that reads a trace.
#[derive(clap::Args, Default)]
pub struct Selecting {
    /// Leave out what is before this time from the start of the trace: 1.5s, 20ms or 300us
    #[arg(long, value_name = "TIME", value_parser = super::time::moment, help_heading = WINDOW)]
    pub from: Option<Ns>,
    /// Leave out what is after this time
    #[arg(long, value_name = "TIME", value_parser = super::time::moment, help_heading = WINDOW)]
    pub to: Option<Ns>,
    /// Keep only the time from the first to the last annotated range of this name; NAME#0 is the first alone
    #[arg(long, value_name = "NAME", help_heading = WINDOW)]
    pub range: Option<String>,
    /// Treat this as a library, and show its caller: a part or glob of a path, module or function
    #[arg(long, value_name = "PATTERN", help_heading = OWNERS)]
    library: Vec<Pattern>,
    /// Treat this as your own code, though it is installed
    #[arg(long, value_name = "PATTERN", help_heading = OWNERS)]
    mine: Vec<Pattern>,
}

const WINDOW: &str = "A window";
const OWNERS: &str = "Whose code is whose";

impl Selecting {
    /// The window that `--from` and `--to` give.
    pub fn times(&self) -> Result<Stretch> {
        let (from, to) = (self.from.unwrap_or(Ns::MIN), self.to.unwrap_or(Ns::MAX));
        ensure!(from <= to, "--from ({from} ns) must not be later than --to ({to} ns)");
        Ok((from, to))
    }

    /// `--library` and `--mine`, as they were given.
    pub fn owner_flags(&self) -> impl Iterator<Item = String> {
        let all = [("--library", &self.library), ("--mine", &self.mine)].into_iter();
        all.flat_map(|(flag, all)| all.iter().flat_map(move |it| [flag.into(), it.to_string()]))
    }

    fn window(&self, trace: &Trace) -> Result<Stretch> {
        let (from, to) = self.times()?;
        super::time::note_if_tiny("--from", self.from);
        super::time::note_if_tiny("--to", self.to);
        let Some(text) = &self.range else { return Ok((from, to)) };
        let found = with_spinner("finding the range", || batches::range_window(trace, text));
        let (start, end) = found.map_err(|error| match error {
            RangeError::Unknown(names) if names.is_empty() => anyhow!(
                "--range needs annotated ranges, and the trace has none; mark some in the program, \
                 or use --from and --to"
            ),
            RangeError::Unknown(names) => {
                anyhow!("no range is named {text:?}; the names are {}", listed(names))
            }
            RangeError::Ambiguous(names) => {
                anyhow!("{text:?} fits several ranges; give one of: {}", listed(names))
            }
            RangeError::PastLast { name, count } => {
                anyhow!("the trace has {} named {name:?}, counted from #0", counted(count, "range"))
            }
        })?;
        ensure!(
            from < end && start < to,
            "the range {text:?} begins at {} and lies outside --from and --to",
            duration(start)
        );
        Ok((from.max(start), to.min(end)))
    }
}

/// An open trace, and how to read it.
pub struct Input {
    pub trace: Trace,
    pub reading: Reading,
    pub name: String,
    progress: Box<dyn Fn(u64, u64) + Sync>,
    bar: ProgressBar,
}

impl Input {
    pub fn new(path: &Path, selecting: &Selecting) -> Result<Self> {
        selecting.times()?;
        let name = printable(&path.to_string_lossy());
        Self::of(with_spinner(&format!("opening {name}"), || Trace::open(path))?, name, selecting)
    }

    pub fn of(trace: Trace, name: String, selecting: &Selecting) -> Result<Self> {
        let Selecting { library, mine, .. } = selecting;
        let corrections = Corrections { library: library.clone(), mine: mine.clone() };
        let unmatched = corrections.unmatched(&trace.manifest.stacks).into_iter();
        let unmatched = unmatched
            .map(|(flag, it)| format!("{flag} '{it}' matches no file, module or function"));
        warn(&name, unmatched);
        let limits = match std::env::var(BATCH).ok().filter(|it| !it.trim().is_empty()) {
            None => Limits::default(),
            Some(text) => Limits::tiny(text.trim().parse().with_context(|| {
                format!("{BATCH} is {text:?}; unset it, or give a number of commands")
            })?),
        };
        let window = selecting.window(&trace).with_context(|| name.clone())?;
        let reading = Reading { window, corrections, limits, ..Reading::default() };

        let style =
            ProgressStyle::with_template("reading {msg} {wide_bar} {percent}% ({eta} left)");
        let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr())
            .with_style(style.expect("the template is valid"))
            .with_message(name.clone());
        let (shown, began) = (bar.clone(), Instant::now());
        let progress = Box::new(move |done, all| {
            if began.elapsed() > PATIENCE {
                shown.update(|state| (state.set_len(all), state.set_pos(done)).1);
            }
        });
        Ok(Self { trace, reading, name, progress, bar })
    }

    /// For an output that is meant to be handed on.
    pub fn for_sharing(mut self, with_arguments: bool) -> Self {
        self.reading.with_arguments = with_arguments;
        self
    }

    /// Call [`done`](Self::done) after the last.
    pub fn batches(&self) -> Batches<'_> {
        Batches::new(&self.trace, &self.reading).with_progress(&*self.progress)
    }

    /// Ends the progress bar, and repeats a trace's warnings on stderr.
    pub fn done(&self, warnings: Vec<String>) {
        self.bar.finish_and_clear();
        warn(&self.name, warnings);
    }

    /// All of the window as one model.
    pub fn one(&self) -> Result<Analysis> {
        let batch = self.only_batch()?;
        let analysis = with_spinner("fitting clocks", || batch.analysed());
        self.done(analysis.warnings());
        Ok(analysis)
    }

    fn only_batch(&self) -> Result<Batch> {
        let batch = self.batches().next().expect("there is a first batch");
        self.bar.finish_and_clear();
        let batch = batch?;
        ensure!(batch.model.part.is_only(), "{}", self.too_large(&batch.model));
        Ok(batch)
    }

    /// Why a window cannot be one model, given its first batch.
    fn too_large(&self, first: &Model) -> String {
        let what = if self.reading.window == ALL_TIME { "the trace" } else { "that window" };
        let (from, to) = first.part.span();
        format!(
            "{}: {what} has too many commands to hold at once; choose a part with --range, or \
             with times such as --from {}ns --to {to}ns",
            self.name,
            from.max(0)
        )
    }

    /// Adds each batch to a sum while it checks them, unless one model holds the window.
    pub fn fold<T: Send>(
        &self,
        start: impl Fn() -> T,
        add: impl Fn(&mut T, &Arc<Analysis>) + Sync,
    ) -> Result<Read<T>> {
        let start = || (start(), Notes::default());
        let add = |(sum, notes): &mut (T, Notes), batch: &Arc<Analysis>| {
            notes.add(batch);
            add(sum, batch)
        };
        let read = batches::fold(&self.trace, &self.reading, &*self.progress, start, add);
        self.bar.finish_and_clear();
        Ok(match read? {
            Read::One(analysis) => {
                self.done(analysis.warnings());
                Read::One(analysis)
            }
            Read::Many { sum: (sum, notes), last, checked } => {
                self.done(last.diagnostics_with(&notes.finish(&last.model)).warnings());
                Read::Many { sum, last, checked }
            }
        })
    }
}

fn warn(name: &str, warnings: impl IntoIterator<Item = String>) {
    warnings.into_iter().for_each(|it| say(&format!("warning: {name}: {it}")));
}

/// Does some work that prints nothing. If it takes long, a terminal shows that it goes on.
pub fn with_spinner<T>(what: &str, work: impl FnOnce() -> T) -> T {
    let (busy, finished) = channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let style = ProgressStyle::with_template("{spinner} {msg} ({elapsed})");
            let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr())
                .with_style(style.expect("the template is valid"))
                .with_message(what.to_owned());
            let mut pause = PATIENCE;
            while finished.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                bar.tick();
                pause = Duration::from_millis(100);
            }
            bar.finish_and_clear();
        });
        let _until_done = busy;
        work()
    })
}

/// Prints styled text, plain unless stdout is a terminal, in lines that fit it.
pub fn print_text(text: &str) -> anyhow::Result<()> {
    Ok(anstream::stdout().write_all(Width::default().fit(text).as_bytes())?)
}

/// Prints a JSON document as it is made.
pub fn print_json(document: &impl serde::Serialize) -> anyhow::Result<()> {
    let mut out = BufWriter::new(std::io::stdout().lock());
    serde_json::to_writer_pretty(&mut out, document).map_err(std::io::Error::from)?;
    writeln!(out)?;
    Ok(out.flush()?)
}
