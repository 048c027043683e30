//! Opens a trace for any command that reads one.

use super::record::say;
use crate::Analysis;
use crate::check::Checked;
use crate::model::Model;
use crate::place::{Corrections, Pattern};
use crate::render::width::Width;
use crate::render::words::printable;
use crate::trace::Trace;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

/// What TRACE stands for when it is left out.
pub const DEFAULT_TRACE: &str = "trace.clweave";

/// The flags of every command that reads a trace.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Whose code is whose")]
pub struct Owners {
    /// Treat this as a library, and show its caller: a part or glob of a path, module or function
    #[arg(long, value_name = "PATTERN")]
    library: Vec<Pattern>,
    /// Treat this as your own code, though it is installed
    #[arg(long, value_name = "PATTERN")]
    mine: Vec<Pattern>,
}

/// Reads a trace, and repeats its warnings on stderr.
pub fn open(path: &Path, owners: &Owners) -> anyhow::Result<Analysis> {
    Ok(open_with(path, owners, |model| (Analysis::new(model), ()))?.0)
}

/// The same, for an output that is meant to be handed on.
pub fn open_to_share(
    path: &Path,
    owners: &Owners,
    with_arguments: bool,
) -> anyhow::Result<Analysis> {
    Ok(open_with(path, owners, |model| (Analysis::new(for_sharing(model, with_arguments)), ()))?.0)
}

/// Does what [`open`] does, and checks the trace meanwhile.
pub fn open_checked(path: &Path, owners: &Owners) -> anyhow::Result<(Analysis, Checked)> {
    open_with(path, owners, Analysis::checked)
}

/// Does what [`open_to_share`] does, and checks the trace meanwhile.
pub fn open_checked_to_share(
    path: &Path,
    owners: &Owners,
    with_arguments: bool,
) -> anyhow::Result<(Analysis, Checked)> {
    open_with(path, owners, |model| Analysis::checked(for_sharing(model, with_arguments)))
}

fn for_sharing(mut model: Model, with_arguments: bool) -> Model {
    if !with_arguments {
        model.forget_arguments();
    }
    model
}

/// Reads a trace for a command that goes through its records again, and needs no analysis.
pub fn open_records(path: &Path, owners: &Owners) -> anyhow::Result<(Trace, Model)> {
    let (trace, model) = read(path, owners)?;
    warn(path, model.diagnostics.warnings());
    Ok((trace, model))
}

fn open_with<T>(
    path: &Path,
    owners: &Owners,
    analyse: impl FnOnce(Model) -> (Analysis, T),
) -> anyhow::Result<(Analysis, T)> {
    let (_, model) = read(path, owners)?;
    let (analysis, more) = with_spinner("ordering commands and fitting clocks", || analyse(model));
    warn(path, analysis.warnings());
    Ok((analysis, more))
}

fn read(path: &Path, owners: &Owners) -> anyhow::Result<(Trace, Model)> {
    let name = printable(&path.to_string_lossy());
    let (trace, mut model) = with_spinner(&format!("reading {name}"), || {
        let trace = Trace::open(path)?;
        Model::build(&trace, &|_, _| {}).map(|model| (trace, model))
    })?;
    let corrections = Corrections { library: owners.library.clone(), mine: owners.mine.clone() };
    model.correct_places(&corrections);
    let unmatched = corrections.unmatched(&model.sites.raw).into_iter();
    warn(
        path,
        unmatched.map(|(flag, it)| format!("{flag} '{it}' matches no file, module or function")),
    );
    Ok((trace, model))
}

fn warn(path: &Path, warnings: impl IntoIterator<Item = String>) {
    warnings.into_iter().for_each(|it| say(&format!("warning: {}: {it}", path.display())));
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
            let mut pause = Duration::from_millis(400);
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
