//! Reads live logs, packs them with their symbols into one file, and reads that. It survives
//! damage, and knows nothing of OpenCL's rules.

mod arguments;
mod census;
mod ends;
mod error;
mod fields;
mod frame;
mod frames;
mod live;
mod logs;
mod manifest;
mod module;
mod packed;
mod path;
#[cfg(windows)]
mod pdb;
mod sentences;
mod source;
mod stacks;
mod status;
mod stream;
mod symbols;

pub use census::{Census, LegacyTrouble};
pub use ends::Exit;
pub use error::Error;
pub use frame::Frame;
pub use manifest::Ending;
pub use path::file_name;
pub use stacks::{Frames, StackId, Stacks};

pub(crate) use arguments::Arguments;
pub(crate) use ends::crash_name;
pub(crate) use error::log_folder_prefix;
pub(crate) use fields::Fields;
pub(crate) use live::{OpenCall, open_calls};
pub(crate) use logs::{LAUNCH_FILE, Launch, ProgramEnd};
pub(crate) use manifest::{Manifest, ProcessEntry, signal_name};
pub(crate) use module::ModuleEntry;
pub(crate) use packed::MAGIC;
pub(crate) use path::{components, is_relative};
pub(crate) use source::SourceState;
pub(crate) use stacks::StacksBuilder;
pub(crate) use stream::{Item, MAX_DEPTH, Stream};

use crate::diagnostic::{Diagnostic, Diagnostics, Effect};
use frames::{Chunk, Source};
use std::collections::BTreeMap;
use std::path::Path;

/// Told how much of a long job is done, and how much there is in all.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

/// The raw records of a run, from a trace file or a folder of logs.
pub struct Trace {
    pub(crate) manifest: Manifest,
    pub(crate) stacks: std::sync::Arc<stacks::Stacks>,
    sources: Vec<Source>,
    /// For each process and thread, its sound chunks in order.
    chunks: BTreeMap<(u32, u32), Vec<Chunk>>,
}

impl Trace {
    /// Reads a trace file, or a folder of logs. What damage leaves is read, with a warning.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        if path.is_dir() {
            let trace = logs::read(path, None)?;
            let empty =
                trace.manifest.processes.is_empty() && !trace.diagnostics().has(Effect::CallsLost);
            return if empty { Err(Error::NoLogs { path: path.into() }) } else { Ok(trace) };
        }
        packed::read(path, Source::map(path).map_err(|cause| Error::opening(path, cause))?)
    }

    /// Reads a trace file that is already in memory.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self, Error> {
        packed::read(Path::new("the input"), Source::Owned(bytes))
    }

    /// The logs of a run that this process launched.
    pub(crate) fn of_launch(folder: &Path, launch: Launch) -> Result<Self, Error> {
        logs::read(folder, Some(launch))
    }

    /// What went wrong with the recording, and what it lacks.
    pub fn diagnostics(&self) -> Diagnostics {
        self.manifest.diagnostics.iter().cloned().map(Diagnostic::Trace).collect()
    }

    /// The records of each thread.
    pub(crate) fn streams(&self) -> impl Iterator<Item = Stream<'_>> {
        let processes = self.manifest.processes.iter().zip(0..);
        processes.flat_map(move |(entry, process)| {
            entry.threads.iter().map(move |(&thread, described)| {
                let chunks = self.chunks.get(&(process, thread)).map_or(&[][..], Vec::as_slice);
                Stream::new(
                    &self.sources,
                    chunks,
                    described.chunks,
                    entry.stop_tick,
                    process,
                    thread,
                )
            })
        })
    }

    /// How many chunks there are; the unit of [`Progress`].
    pub(crate) fn chunk_count(&self) -> u64 {
        self.chunks.values().map(|chunks| chunks.len() as u64).sum()
    }

    /// Does what needs the whole trace: builds the tree of stacks, and puts each thread's chunks in order,
    /// keeping the first of any that came twice.
    fn complete(&mut self) {
        let mut stacks = stacks::StacksBuilder::default();
        for process in &mut self.manifest.processes {
            for (&number, site) in &process.sites {
                process.stacks.insert(number, stacks.add(StackId::default(), &site.frames));
            }
        }
        self.stacks = stacks.finish().into();
        for chunks in self.chunks.values_mut() {
            chunks.sort_by_key(|chunk| chunk.header.sequence);
            chunks.dedup_by_key(|chunk| chunk.header.sequence);
        }
    }
}
