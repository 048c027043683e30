//! Opens several traces, such as the ranks of an MPI job, on one time axis.

use super::open::{Input, Selecting, with_spinner};
use super::record::say;
use crate::diagnostic::TraceNote;
use crate::render::words::{counted, printable};
use crate::trace::{Lineup, Source, Trace};
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// One trace as it is, or several joined into one.
pub fn input(paths: &[PathBuf], selecting: &Selecting) -> Result<Input> {
    if let [only] = paths {
        return Input::new(only, selecting);
    }
    let open = || paths.iter().map(Trace::open).collect::<Result<Vec<_>, _>>();
    let traces = with_spinner("opening the traces", open)?;
    let extents = traces.iter().zip(paths).map(|(it, path)| it.extent(&path.to_string_lossy()));
    let lineup = Lineup::new(&Vec::from_iter(extents));
    say_notes(&lineup);
    Input::of(Trace::join(traces, &lineup), counted(paths.len(), "trace"), selecting)
}

/// Says how far the axis can be trusted.
pub fn say_notes(lineup: &Lineup) {
    notes(lineup).iter().for_each(|note| say(&format!("note: {note}")));
}

/// The same, as sentences.
pub fn notes(lineup: &Lineup) -> Vec<String> {
    let notes = lineup.notes.iter().filter(|_| lineup.sources.len() > 1);
    notes.map(|it| TraceNote::Joined(it.clone()).to_string()).collect()
}

/// Traces that are read in turn, so that only one is in memory.
pub struct InTurn<'a> {
    pub lineup: Lineup,
    /// Each with its contents, if it came through a pipe and cannot be read again.
    traces: Vec<(&'a Path, Option<Trace>)>,
}

impl<'a> InTurn<'a> {
    /// Opens each, so that a bad one is refused before any work is done.
    pub fn new(paths: &'a [PathBuf]) -> Result<Self> {
        let look = |path: &'a PathBuf| {
            let trace = Trace::open(path)?;
            let is_kept = paths.len() == 1 || !(path.is_file() || path.is_dir());
            Ok((trace.extent(&path.to_string_lossy()), (&**path, is_kept.then_some(trace))))
        };
        let look_at_all = || paths.iter().map(look).collect::<Result<(Vec<_>, Vec<_>)>>();
        let (extents, traces) = with_spinner("opening the traces", look_at_all)?;
        Ok(Self { lineup: Lineup::new(&extents), traces })
    }

    /// Each in the order given. Its times are on the common axis if `is_shared`, and else its own.
    pub fn inputs(
        &mut self,
        selecting: &Selecting,
        is_shared: bool,
    ) -> impl Iterator<Item = Result<(&Arc<Source>, Input)>> {
        let lineup = &self.lineup;
        self.traces.iter_mut().enumerate().map(move |(given, (path, kept))| {
            let mut trace = kept.take().map_or_else(|| Trace::open(&path), Ok)?;
            if is_shared {
                lineup.place(given, &mut trace);
            }
            let source = &lineup.sources[given];
            Ok((source, Input::of(trace, printable(&source.path), selecting)?))
        })
    }
}
