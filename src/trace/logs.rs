//! Reads the folder that the shim writes to, while the program runs or after it has ended.

use super::blocks::{Block, FRAMING, Scan};
use super::file::FileBytes;
use super::hosts::{Axis, ProgramStart};
use super::manifest::{Manifest, Partial};
use super::notes::Notes;
use super::stacks::StacksBuilder;
use super::status::StatusFile;
use super::symbols::Symbols;
use super::{Error, Exit, Trace, format1, kept, live, ticks};
use crate::diagnostic::TraceNote;
use crate::wire::{self, BlockKind, Status, Switch, Tag};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

/// Holds a [`Launch`], for the case that the launcher is killed.
pub const LAUNCH_FILE: &str = "launch.json";
/// Is there once `--last` has dropped a whole process.
pub const DROPPED_FILE: &str = "dropped";

/// What only the launcher knows.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Launch {
    pub rank: Option<u32>,
    pub metrics: Vec<String>,
    pub counters: Vec<String>,
    pub starts_paused: bool,
    pub start: Option<ProgramStart>,
    #[serde(skip)]
    pub end: Option<ProgramEnd>,
}

/// The end of the process that the launcher started.
pub struct ProgramEnd {
    pub exit: Exit,
    pub monotonic: u64,
}

/// The files of one process.
#[derive(Default)]
struct Paths {
    log: Option<PathBuf>,
    live: Vec<PathBuf>,
    parts: BTreeMap<u32, PathBuf>,
    /// Whether just these parts are wanted, and none of the log's own chunks.
    only_parts: bool,
}

/// The pid, the monotonic start time and the ending in the name of a process's file.
pub fn split_log_name(name: &str) -> Option<(u32, u64, &str)> {
    let (stem, ending) = name.split_once('.')?;
    let (pid, start) = stem.split_once('-')?;
    Some((pid.parse().ok()?, start.parse().ok()?, ending))
}

/// Groups a folder's files by the start time and pid in their names.
fn list(folder: &Path) -> Result<BTreeMap<(u64, u32), Paths>, Error> {
    let mut processes = BTreeMap::<_, Paths>::new();
    for entry in folder.read_dir().map_err(|cause| Error::opening(folder, cause))?.flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let Some((pid, start, ending)) = split_log_name(&name) else { continue };
        match ending.rsplit('.').next() {
            Some("log") => processes.entry((start, pid)).or_default().log = Some(entry.path()),
            Some("live") => processes.entry((start, pid)).or_default().live.push(entry.path()),
            Some("part") if let Ok(number) = ending.trim_end_matches(".part").parse() => {
                processes.entry((start, pid)).or_default().parts.insert(number, entry.path());
            }
            _ => {}
        }
    }
    Ok(processes)
}

pub fn read(folder: &Path, launch: Option<Launch>) -> Result<Trace, Error> {
    read_listed(folder, launch, list(folder)?)
}

/// Some parts of one process's log.
pub fn read_parts(log: &Path, wanted: RangeInclusive<u32>) -> Result<Trace, Error> {
    let log = log.canonicalize().map_err(|cause| Error::opening(log, cause))?;
    let folder = log.parent().unwrap_or(&log);
    let mut processes = list(folder)?;
    processes.retain(|_, paths| {
        paths.parts.retain(|part, _| wanted.contains(part));
        paths.only_parts = true;
        paths.log.as_ref() == Some(&log)
    });
    match processes.is_empty() {
        true => Err(Error::NoLogs { path: log }),
        false => read_listed(folder, None, processes),
    }
}

fn read_listed(
    folder: &Path,
    launch: Option<Launch>,
    processes: BTreeMap<(u64, u32), Paths>,
) -> Result<Trace, Error> {
    let left = || serde_json::from_slice(&std::fs::read(folder.join(LAUNCH_FILE)).ok()?).ok();
    let Launch { rank, metrics, counters, starts_paused, start, end } =
        launch.or_else(left).unwrap_or_default();
    let partial = partial(folder, starts_paused);
    let manifest = Manifest { rank, metrics, counters, partial, ..Manifest::default() };
    let mut reader = Reader { manifest, ..Reader::default() };
    for ((_, pid), paths) in processes {
        reader.read_process(pid, &paths)?;
    }
    let Reader { mut manifest, files, chunks, symbols, stacks } = reader;
    (manifest.modules, manifest.stacks) = (symbols.finish(), stacks.finish().into());
    manifest.judge_scripts();
    manifest.diagnostics.extend(manifest.modules.iter().filter_map(|(module, entry)| {
        Some(TraceNote::NoSourceLines { module: module.clone(), fault: entry.fault.clone()? })
    }));

    manifest.host = manifest.processes.first().map(|it| it.host.name.clone()).unwrap_or_default();
    let axis = Axis::align(&mut manifest, start.as_ref(), end.as_ref().map(|it| it.monotonic));
    manifest.read_ends(folder, &axis);
    if let Some(ProgramEnd { exit, monotonic }) = end {
        let space = start.map_or(0, |start| start.host.pid_space());
        manifest.add_end(exit, space, monotonic, crate::wire::Witness::ParentOfNoOther);
        manifest.program_exit = Some(exit);
        // The launcher sees the end at once; another parent may reap its child much later.
        let mut processes = manifest.processes.iter_mut();
        if let Some(process) = processes.rfind(|it| it.pid == exit.pid && it.host.is_in(space)) {
            process.last_seen = process.last_seen.max(monotonic);
        }
    }
    Ok(Trace::new(manifest, files, chunks))
}

/// A process that ran only outside the windows, or was dropped, has no pause to tell of it.
fn partial(folder: &Path, starts_paused: bool) -> Option<Partial> {
    let bytes = super::status::part(&folder.join(wire::SWITCH_FILE), 0, size_of::<Switch>());
    let switch = <Switch as zerocopy::FromBytes>::read_from_bytes(&bytes).unwrap_or_default();
    let position = switch.position.into_inner();
    let lacks_start = starts_paused || folder.join(DROPPED_FILE).exists();
    let lacks_end = Switch::is_on(position) == Some(false);
    (lacks_start || Switch::stops(position) > 0).then_some(Partial { lacks_start, lacks_end })
}

/// The blocks of a `.log` file, and what goes with their format.
pub struct Log {
    pub scan: Scan,
    /// The function table to assume if no note gives one.
    pub functions: fn() -> String,
    /// How many bytes of words a whole status has.
    pub status_size: usize,
    /// What its notes say that `Notes` cannot read.
    pub diagnostics: Vec<TraceNote>,
}

impl Log {
    fn new(scan: Scan) -> Self {
        let status_size = size_of::<Status>();
        Self { scan, functions: wire::function_table, status_size, diagnostics: Vec::new() }
    }

    /// Reads the file, which joins the `files`.
    fn read(path: &Path, files: &mut Vec<FileBytes>) -> Result<Self, Error> {
        let file = files.len();
        files.push(FileBytes::map(path).map_err(|cause| Error::opening(path, cause))?);
        let scan = FRAMING.scan(&files[file], file, 0);
        Error::refuse_newer(path, scan.blocks.iter().map(|block| block.header.version))?;
        let converted = scan.blocks.is_empty().then(|| format1::log(files, file));
        Ok(converted.flatten().unwrap_or(Self::new(scan)))
    }
}

/// What has been read of a folder so far.
#[derive(Default)]
struct Reader {
    manifest: Manifest,
    files: Vec<FileBytes>,
    chunks: Vec<Block>,
    symbols: Symbols,
    stacks: StacksBuilder,
}

impl Reader {
    fn read_process(&mut self, pid: u32, paths: &Paths) -> Result<(), Error> {
        let read =
            |path: &PathBuf| std::fs::read(path).map_err(|cause| Error::opening(path, cause));
        let status_path =
            paths.log.as_ref().map(|log| log.with_extension("status")).unwrap_or_default();
        // In this order, whatever a running program moves from a live chunk to its log is found there.
        let mut lives = paths.live.iter().map(read).collect::<Result<Vec<_>, _>>()?;
        lives.append(&mut StatusFile::read(&status_path).lives(wire::LIVE_SIZE));
        let status = StatusFile::read(&status_path);
        self.manifest.diagnostics.extend(status.unfollowed(pid));
        if status.words.standby == 1 && lives.is_empty() {
            return Ok(());
        }
        let mut scan = status.blocks(&mut self.files);
        let log = paths.log.as_ref().map(|path| Log::read(path, &mut self.files)).transpose()?;
        let log = log.unwrap_or(Log::new(Scan::default()));
        scan.append(log.scan);
        self.manifest.diagnostics.extend(log.diagnostics);
        let mut kept = BTreeSet::from_iter((!paths.only_parts).then_some(0));
        for (&number, path) in &paths.parts {
            match Log::read(path, &mut self.files) {
                Ok(part) => scan.append(part.scan),
                // The flight recorder has just dropped it.
                Err(_) if !path.exists() => continue,
                Err(error) => return Err(error),
            }
            kept.insert(number);
        }
        let corners = ticks::corners(scan.blocks.iter().map(|it| it.header.clock.into()).collect());
        let [first, ref bends @ .., last] = corners[..] else {
            self.manifest.diagnostics.push(TraceNote::LogRuined { pid });
            return Ok(());
        };

        let of_kind =
            |kind| Vec::from_iter(scan.blocks.iter().copied().filter(|it| it.header.is(kind)));
        let (mut notes, mut chunks) = (of_kind(BlockKind::Note), of_kind(BlockKind::Chunk));
        let is_start = |note: &mut Block| {
            note.stored(&self.files).and_then(<[u8]>::first) == Some(&(Tag::Start as u8))
        };
        let starts = notes.extract_if(.., is_start).filter(|it| kept.contains(&it.header.part));
        let start = starts.map(|note| note.header.clock.into()).min();
        let mut lost = scan.damaged > 0
            || (notes.len() as u64) < status.words.notes
            || status.size < log.status_size;
        let Notes { mut process, functions, .. } = self.read_notes(notes);
        (process.pid, process.clock, process.bends) = (pid, [first, last], bends.into());
        process.function_table =
            self.manifest.add_function_table(functions.unwrap_or_else(log.functions));
        for bytes in lives {
            match live::chunk(&bytes) {
                Some((_, [])) => {}
                Some((header, records)) => {
                    chunks.push(Block::owning(header, records.into(), &mut self.files));
                }
                None => lost = true,
            }
        }
        if paths.only_parts || !paths.parts.is_empty() {
            kept::keep_parts(&mut chunks, &kept);
        }
        for chunk in &mut chunks {
            let thread = process.threads.entry(chunk.header.thread).or_default();
            thread.chunks = thread.chunks.max(chunk.header.sequence.saturating_add(1));
            chunk.header.process = self.manifest.processes.len() as u32;
        }
        self.chunks.append(&mut chunks);
        status.add_to(&mut process, &mut self.manifest);
        if let Some(start) = start {
            process.begin_at(start);
            process.threads.retain(|_, thread| thread.chunks > 0);
        }
        process.ran_on = paths.only_parts;
        // A write that met a full disk is cut short, but its records are still in the live file.
        process.damaged = lost && process.stop_tick.is_none();
        if process.damaged {
            self.manifest.diagnostics.push(TraceNote::LogDamaged { pid });
        }
        self.manifest.processes.push(process);
        Ok(())
    }

    fn read_notes(&mut self, mut blocks: Vec<Block>) -> Notes {
        // Some may be from the status file.
        blocks.sort_by_key(|block| block.header.clock[1]);
        let mut notes = Notes::default();
        for record in blocks.iter().filter_map(|block| block.plain(&self.files)) {
            notes.read(&record, &mut self.manifest, &mut self.symbols, &mut self.stacks);
        }
        notes
    }
}
