//! Packs some parts of a running process's log into a trace of their own, for Python's blocks.

use super::output::Output;
use super::{Error, ranks};
use crate::diagnostic::Effect;
use crate::trace::{Cells, Launch, Trace};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

fn prepare(name: &Path) -> Result<Output, Error> {
    Output::prepare(name, &Launch { rank: ranks::rank(), ..Launch::default() })
}

/// Fails if a trace could not be written under this name.
pub fn try_name(name: &Path) -> Result<(), Error> {
    prepare(name).map(|output| output.logs.discard())
}

/// How far into the trace of the parts from `first` on a later one begins, in ns.
pub fn time_of_part(log: &Path, first: u32, part: u32) -> Result<u64, Error> {
    // The two traces round their times differently, and the part's first call must not be missed.
    const MARGIN: u64 = 100_000;
    let origin = |from| Trace::of_parts(log, from..=part).map(|trace| trace.origin());
    Ok(origin(part)?.saturating_sub(origin(first)? + MARGIN))
}

/// Gives the trace's path.
pub fn pack_parts(
    log: &Path,
    parts: RangeInclusive<u32>,
    cells: &Cells,
    name: &Path,
) -> Result<PathBuf, Error> {
    // A block that another thread is appending looks damaged.
    let read = || Trace::of_parts(log, parts.clone());
    let is_torn = |trace: &Trace| trace.diagnostics().has(Effect::CallsLost);
    let mut trace = (0..2).try_fold(read()?, |it, _| if is_torn(&it) { read() } else { Ok(it) })?;
    trace.manifest.rank = ranks::rank();
    trace.manifest.name_cells(cells);
    let mut output = prepare(name)?;
    output.claim(trace.manifest.processes.first().map_or(0, |process| process.pid));
    let packed = output.pack(&trace, &|_, _| {});
    let placed = packed.and_then(|packed| output.place(packed, trace.census().commands > 0));
    output.logs.discard();
    placed.map_err(|cause| Error::Output { path: output.path, cause })
}
