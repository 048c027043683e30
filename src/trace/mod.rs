//! Reads live logs, packs them with their symbols into one file, and reads that. It survives
//! damage, and knows nothing of OpenCL's rules.

mod arguments;
mod blocks;
mod cells;
mod census;
mod ends;
mod error;
mod fields;
mod file;
mod format1;
mod frame;
mod functions;
mod hosts;
mod join;
mod kept;
mod lineup;
mod live;
mod logs;
mod manifest;
mod module;
mod notes;
mod overhead;
mod packages;
mod packed;
mod packer;
mod parts;
mod path;
#[cfg(windows)]
mod pdb;
mod python;
mod source;
mod stacks;
mod status;
mod stream;
mod symbols;
mod ticks;

pub use census::Census;
pub(crate) use census::LegacyTrouble;
pub(crate) use ends::Exit;
pub use error::Error;
pub(crate) use frame::{Frame, Language};
pub(crate) use manifest::{Anchor, Ending};
#[cfg(any(test, fuzzing))]
pub(crate) use packer::Packer;
pub(crate) use path::file_name;
pub(crate) use stacks::{Frames, StackId, Stacks};

pub(crate) use arguments::Arguments;
pub(crate) use cells::Cells;
pub(crate) use ends::crash_name;
pub(crate) use ends::ends_in;
pub(crate) use error::log_folder_prefix;
pub(crate) use fields::Fields;
pub(crate) use fields::{Nested, take_number};
pub(crate) use functions::{FunctionTable, Row};
pub(crate) use hosts::{Host, ProgramStart};
pub(crate) use lineup::{Lineup, Source};
pub(crate) use live::{Stall, stalls};
pub(crate) use logs::{DROPPED_FILE, LAUNCH_FILE, Launch, ProgramEnd, split_log_name};
pub(crate) use manifest::{Manifest, Partial, ProcessEntry, signal_name};
pub(crate) use module::ModuleEntry;
pub(crate) use overhead::{OwnTime, OwnTimes};
pub(crate) use packed::MAGIC;
pub(crate) use path::{components, is_relative};
pub(crate) use source::SourceState;
pub(crate) use stacks::StacksBuilder;
pub(crate) use stream::Return;
pub(crate) use stream::{Item, MAX_DEPTH, Stream};
pub(crate) use ticks::Ticks;

use crate::diagnostic::{Diagnostic, Diagnostics, Effect};
use crate::wire::BlockKind;
use blocks::Block;
use file::FileBytes;
use std::collections::BTreeMap;
use std::path::Path;

/// Told how much of a long job is done, and how much there is in all.
pub(crate) type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

/// The raw records of a run, from a trace file or a folder of logs.
pub(crate) struct Trace {
    pub(crate) manifest: Manifest,
    /// The manifest's tables, parsed.
    functions: Vec<FunctionTable>,
    files: Vec<FileBytes>,
    /// For each process and thread, its chunks in order.
    chunks: BTreeMap<(u32, u32), Vec<Block>>,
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
        packed::read(path, FileBytes::map(path).map_err(|cause| Error::opening(path, cause))?)
    }

    /// Reads a trace file that is already in memory.
    #[cfg(any(test, fuzzing))]
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self, Error> {
        packed::read(Path::new("the input"), FileBytes::Owned(bytes))
    }

    /// The logs of a run that this process launched.
    pub(crate) fn of_launch(folder: &Path, launch: Launch) -> Result<Self, Error> {
        logs::read(folder, Some(launch))
    }

    /// Some parts of one process's log, which may still be growing.
    pub(crate) fn of_parts(
        log: &Path,
        parts: std::ops::RangeInclusive<u32>,
    ) -> Result<Self, Error> {
        logs::read_parts(log, parts)
    }

    /// What went wrong with the recording, and what it lacks.
    pub fn diagnostics(&self) -> Diagnostics {
        self.manifest.diagnostics.iter().cloned().map(Diagnostic::Trace).collect()
    }

    /// The records of each thread.
    pub(crate) fn streams(&self) -> impl Iterator<Item = Stream<'_>> {
        let processes = self.manifest.processes.iter().zip(0..);
        processes.flat_map(move |(entry, process)| {
            entry.threads.keys().map(move |&thread| Stream::new(self, process, thread))
        })
    }

    /// How many chunks there are; the unit of [`Progress`].
    pub(crate) fn chunk_count(&self) -> u64 {
        self.chunks.values().map(|chunks| chunks.len() as u64).sum()
    }

    /// For a long read, whose pages of the file would otherwise add up.
    pub(crate) fn release_pages(&self) {
        self.files.iter().for_each(FileBytes::release_pages);
    }

    /// Whether every chunk agrees with its checksum, which opening leaves for later.
    pub(crate) fn is_intact(&self) -> bool {
        self.chunks.values().flatten().all(|chunk| chunk.stored(&self.files).is_some())
    }

    /// Of a chunk that comes twice among the blocks, the first counts.
    fn new(manifest: Manifest, files: Vec<FileBytes>, mut blocks: Vec<Block>) -> Self {
        blocks.retain(|block| block.header.is(BlockKind::Chunk));
        let key = |it: &Block| (it.header.process, it.header.thread, it.header.sequence);
        blocks.sort_by_key(key);
        blocks.dedup_by_key(|block| key(block));
        let mut chunks = BTreeMap::<_, Vec<_>>::new();
        for block in blocks {
            chunks.entry((block.header.process, block.header.thread)).or_default().push(block);
        }
        let functions =
            manifest.function_tables.iter().map(|it| FunctionTable::parse(it)).collect();
        Self { manifest, functions, files, chunks }
    }
}
