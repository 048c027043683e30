//! Reads the folder that the shim writes to, while the program runs or after it has ended.

use super::fields::{Bases, Fields, split_record};
use super::frames::{self, Chunk, Source};
use super::manifest::{Ending, Manifest, ProcessEntry};
use super::module::ModuleFile;
use super::symbols::Symbols;
use super::{Error, Exit, Trace, ends, live, sentences, status};
use crate::diagnostic::{StopCause, TraceNote};
use crate::wire::{self, FrameKind, Status, Tag, Timing, u64_at};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::mem::offset_of;
use std::path::{Path, PathBuf};

/// Holds a [`Launch`], for the case that the launcher is killed.
pub const LAUNCH_FILE: &str = "launch.json";

/// What only the launcher knows.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Launch {
    pub rank: Option<u32>,
    pub metrics: Vec<String>,
    pub counters: Vec<String>,
    #[serde(skip)]
    pub end: Option<ProgramEnd>,
}

/// The end of the process that the launcher started.
pub struct ProgramEnd {
    pub exit: Exit,
    pub monotonic: u64,
}

/// The files of one process image.
#[derive(Default)]
struct Files {
    log: Option<PathBuf>,
    live: Vec<PathBuf>,
}

/// Groups a folder's files by the start time and pid in their names.
fn list(folder: &Path) -> Result<BTreeMap<(u64, u32), Files>, Error> {
    let mut images = BTreeMap::<_, Files>::new();
    for entry in folder.read_dir().map_err(|cause| Error::opening(folder, cause))?.flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let parts =
            name.split_once('.').and_then(|(stem, ending)| Some((stem.split_once('-')?, ending)));
        let Some(((pid, start), ending)) = parts else { continue };
        let (Ok(pid), Ok(start)) = (pid.parse(), start.parse()) else { continue };
        match ending.rsplit('.').next() {
            Some("log") => images.entry((start, pid)).or_default().log = Some(entry.path()),
            Some("live") => images.entry((start, pid)).or_default().live.push(entry.path()),
            _ => {}
        }
    }
    Ok(images)
}

pub fn read(folder: &Path, launch: Option<Launch>) -> Result<Trace, Error> {
    let left = || serde_json::from_slice(&std::fs::read(folder.join(LAUNCH_FILE)).ok()?).ok();
    let Launch { rank, metrics, counters, end } = launch.or_else(left).unwrap_or_default();
    let manifest = Manifest { rank, metrics, counters, ..Manifest::default() };
    let mut trace = Trace {
        manifest,
        stacks: Default::default(),
        sources: Vec::new(),
        chunks: BTreeMap::new(),
    };
    let mut symbols = Symbols::default();
    for ((_, pid), files) in list(folder)? {
        read_process(&mut trace, &mut symbols, pid, &files)?;
    }
    let Manifest { modules, diagnostics, .. } = &mut trace.manifest;
    *modules = symbols.finish();
    diagnostics.extend(modules.iter().filter_map(|(module, entry)| {
        Some(TraceNote::NoSourceLines { module: module.clone(), fault: entry.fault.clone()? })
    }));
    trace.complete();

    let manifest = &mut trace.manifest;
    ends::read(folder).into_iter().for_each(|(exit, seen)| manifest.add_end(exit, seen));
    if let Some(ProgramEnd { exit, monotonic }) = end {
        manifest.add_end(exit, monotonic);
        manifest.program_exit = Some(exit);
        // The launcher sees the end at once; another parent may reap its child much later.
        if let Some(process) = manifest.processes.iter_mut().rfind(|it| it.pid == exit.pid) {
            process.last_seen = process.last_seen.max(monotonic);
        }
    }
    Ok(trace)
}

fn read_process(
    trace: &mut Trace,
    symbols: &mut Symbols,
    pid: u32,
    files: &Files,
) -> Result<(), Error> {
    let read = |path: &Path| std::fs::read(path).map_err(|cause| Error::opening(path, cause));
    // In this order, whatever a running program moves from a live file to its log is found there.
    let mut lives = files.live.iter().map(|path| read(path)).collect::<Result<Vec<_>, _>>()?;
    let status_path =
        files.log.as_ref().map(|log| log.with_extension("status")).unwrap_or_default();
    lives.append(&mut status::lives(&status_path, wire::LIVE_SIZE));
    let status = status::words(&status_path);
    trace.manifest.diagnostics.extend(status::unfollowed(&status, pid));
    if u64_at(&status, offset_of!(Status, standby)) == 1 && lives.is_empty() {
        return Ok(());
    }
    let (mut frames, mut damaged) = status::frames(&status_path, &mut trace.sources);
    if let Some(path) = &files.log {
        let log = Source::map(path).map_err(|cause| Error::opening(path, cause))?;
        let (logged, lost) = frames::scan(log.bytes(), trace.sources.len(), 0);
        frames.extend(logged);
        damaged = damaged.saturating_add(lost);
        trace.sources.push(log);
        if let Some(newer) = frames.iter().find(|frame| frame.header.version > wire::FORMAT_VERSION)
        {
            return Err(Error::Newer { path: path.clone(), found: newer.header.version });
        }
    }
    let pairs = || frames.iter().map(|frame| (frame.header.tick, frame.header.monotonic));
    let (Some(first), Some(last)) = (pairs().min(), pairs().max()) else {
        trace.manifest.diagnostics.push(TraceNote::LogRuined { pid });
        return Ok(());
    };

    let mut process = ProcessEntry { pid, clock: [first, last], ..ProcessEntry::default() };
    let (mut notes, mut chunks): (Vec<_>, Vec<_>) =
        frames.into_iter().partition(|frame| frame.header.kind == FrameKind::Notes as u8);
    notes.sort_by_key(|note| note.header.monotonic);
    let mut modules = BTreeMap::new();
    for note in &notes {
        let bytes = note.plain(&trace.sources).unwrap_or_default();
        read_note(&bytes, &mut process, &mut trace.manifest, &mut modules, symbols);
    }
    let mut lost = (notes.len() as u64) < u64_at(&status, offset_of!(Status, notes))
        || !status::is_whole(&status);
    for mut bytes in lives {
        match live::header(&bytes) {
            Some(header) if header.length > 0 => {
                bytes.truncate(wire::LIVE_RECORDS + header.length as usize);
                chunks.push(Chunk { header, source: trace.sources.len(), at: wire::LIVE_RECORDS });
                trace.sources.push(Source::Owned(bytes));
            }
            header => lost |= header.is_none(),
        }
    }
    for chunk in chunks {
        let thread = process.threads.entry(chunk.header.thread).or_default();
        thread.chunks = thread.chunks.max(chunk.header.sequence.saturating_add(1));
        let key = (trace.manifest.processes.len() as u32, chunk.header.thread);
        trace.chunks.entry(key).or_default().push(chunk);
    }
    read_status(&status, &mut process, &mut trace.manifest);
    // A write that met a full disk is cut short, but its records are still in the live file.
    process.damaged = process.stop_tick.is_none() && (lost || damaged > 0);
    if process.damaged {
        trace.manifest.diagnostics.push(TraceNote::LogDamaged { pid });
    }
    trace.manifest.processes.push(process);
    Ok(())
}

fn read_note(
    bytes: &[u8],
    process: &mut ProcessEntry,
    manifest: &mut Manifest,
    modules: &mut BTreeMap<u64, ModuleFile>,
    symbols: &mut Symbols,
) {
    let Some((tag, bytes, _)) = split_record(bytes) else { return };
    let mut bases = Bases::default();
    let mut fields = Fields::new(bytes, &mut bases);
    match Tag::numbered(tag) {
        Some(Tag::Process) => {
            let [_, timing, translated] = fields.numbers();
            let timing =
                [Timing::Sampled, Timing::Off].into_iter().find(|&mode| mode as u64 == timing);
            process.timing = timing.unwrap_or_default().name().into();
            process.translated_legacy = translated != 0;
            manifest.host = fields.text().unwrap_or_default();
            process.argv = std::iter::from_fn(|| fields.text()).collect();
        }
        Some(Tag::Origin) => {
            process.began = Some(fields.number());
            process.ancestors = fields.rest().into_iter().map(|pid| pid as u32).collect();
        }
        Some(Tag::Thread) => {
            let [number, tid, pthread] = fields.numbers();
            let thread = process.threads.entry(number as u32).or_default();
            (thread.tid, thread.pthread, thread.name) =
                (tid, pthread, fields.text().unwrap_or_default());
        }
        Some(Tag::Module) => {
            modules.insert(fields.number(), ModuleFile::read(&mut fields));
        }
        Some(Tag::Site) => {
            let (number, frames) = (fields.number(), fields.rest());
            let module = |number: u64| modules.get(&number.checked_sub(1)?);
            let stack = frames.chunks_exact(2).map(|frame| (module(frame[0]), frame[1]));
            process.sites.insert(number, symbols.resolve(stack));
        }
        Some(Tag::Warning) => manifest.diagnostics.extend(fields.text().map(sentences::warning)),
        Some(Tag::Remark) => manifest.diagnostics.extend(fields.text().map(sentences::note)),
        _ => {}
    }
}

fn read_status(status: &[u8], process: &mut ProcessEntry, manifest: &mut Manifest) {
    let (pid, word) = (process.pid, |at| u64_at(status, at));
    process.last_seen =
        process.monotonic(word(offset_of!(Status, alive_tick))).max(process.clock[1].1);
    if word(offset_of!(Status, exited)) != 0 {
        process.ending = Ending::Exited;
    }
    if word(offset_of!(Status, exited)) == wire::EXITED_ABRUPTLY && !manifest.counters.is_empty() {
        manifest.diagnostics.push(TraceNote::ExitedAbruptly { pid });
    }
    process.stop_tick = Some(word(offset_of!(Status, stop_tick))).filter(|&tick| tick != 0);
    if let Some(tick) = process.stop_tick {
        let cause = match word(offset_of!(Status, stop_reason)) {
            wire::STOPPED_AT_LIMIT => StopCause::SizeLimit,
            wire::STOPPED_AT_HUGE_CALL => StopCause::HugeCall,
            code => {
                let error = std::io::Error::from_raw_os_error(code as i32);
                StopCause::Unwritable {
                    error: error.to_string(),
                    cure: wire::cure_for(&error).into(),
                }
            }
        };
        let after_ns = process.monotonic(tick) - process.clock[0].1;
        manifest.diagnostics.push(TraceNote::Stopped { pid, after_ns, cause });
    }
    let untimed = word(offset_of!(Status, untimed));
    if untimed > 0 {
        manifest.diagnostics.push(TraceNote::Untimed { pid, commands: untimed });
    }
}
