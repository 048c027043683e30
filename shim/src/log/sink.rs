//! The files of one process. No descriptor stays open: the program may close any, or count
//! them. Whatever fails, the program runs on and the status says where recording stopped.

use super::fields::Bases;
use super::parts::{Part, Parts};
#[cfg(unix)]
use super::spare::Spare;
use super::{Fields, Live};
use crate::wire::*;
use crate::{clock, os};
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use zerocopy::IntoBytes;

pub struct Sink {
    /// The other files differ from it in their endings.
    pub(super) log: PathBuf,
    pub(super) parts: Parts,
    #[cfg(unix)]
    spare: Option<Spare>,
    pub status: &'static Status,
    /// The bytes logged by every process that shares the folder.
    pub(super) size: &'static AtomicU64,
    pub max_size: u64,
    live_files: AtomicU32,
}

impl Sink {
    pub fn open(folder: &Path, max_size: u64) -> io::Result<Self> {
        os::create_private_folder(folder)?;
        // `exec` keeps the pid, so the name has the time too.
        let log = folder.join(format!("{}-{}.log", std::process::id(), os::monotonic()));
        // Even a full disk has room for an empty file, which tells the reader whom it missed.
        os::private_file().write(true).create_new(true).open(&log)?;
        let status_path = log.with_extension("status");
        let mapped = os::map_file(&status_path, size_of::<Status>())?;
        let size = os::map_file(&folder.join(SIZE_FILE), size_of::<u64>())?;
        // SAFETY: both mappings are page-aligned and never unmapped, and hold only atomics.
        let (status, size) = unsafe { (mapped.cast().as_ref(), size.cast().as_ref()) };
        Ok(Self {
            parts: Parts::new(&log),
            log,
            // SAFETY: the status takes less than a page, and the file is this process's own.
            #[cfg(unix)]
            spare: Some(Spare::new(unsafe { os::Tail::new(&status_path, mapped) }?, status)),
            status,
            size,
            max_size,
            live_files: AtomicU32::new(0),
        })
    }

    /// A sink that has stopped before it began.
    pub fn closed() -> Self {
        let status: &Status = Box::leak(Box::default());
        status.stop_tick.store(1, Relaxed);
        let size = Box::leak(Box::default());
        Self {
            log: PathBuf::new(),
            parts: Parts::default(),
            #[cfg(unix)]
            spare: None,
            status,
            size,
            max_size: 0,
            live_files: AtomicU32::new(0),
        }
    }

    /// Lets recording go on after the process has given up its right to the files. If this fails,
    /// the first write that needs the room says why.
    #[cfg(unix)]
    pub fn reserve_spare(&self) {
        // A limit that stands for "none" may be more than a file system allows.
        const MOST: u64 = 1 << 40;
        if let Some(spare) = &self.spare {
            let _ = spare.reserve(self.max_size.min(MOST));
        }
    }

    /// Turns to the spare room if `error` says that no file can be opened.
    #[cfg(unix)]
    fn or_spare<T>(
        &self,
        error: io::Error,
        work: impl FnOnce(&Spare) -> io::Result<T>,
    ) -> io::Result<T> {
        use io::ErrorKind::{OutOfMemory, QuotaExceeded, StorageFull};
        let Some(spare) = self.spare.as_ref().filter(|_| os::cannot_open(&error)) else {
            return Err(error);
        };
        work(spare).map_err(|second| match second.kind() {
            StorageFull | QuotaExceeded | OutOfMemory => second,
            _ => error,
        })
    }

    /// The folder of logs, unless nothing is recorded.
    pub fn folder(&self) -> Option<&Path> {
        self.log.parent()
    }

    /// The bytes that the folder holds.
    pub fn size(&self) -> u64 {
        self.size.load(Relaxed)
    }

    pub fn is_stopped(&self) -> bool {
        self.status.stop_tick.load(Relaxed) != 0
    }

    /// Marks everything after `tick` as unrecorded. The first reason counts.
    pub fn stop(&self, reason: u64, tick: u64) {
        let _ = self.status.stop_reason.compare_exchange(0, reason, Relaxed, Relaxed);
        self.stop_at(tick);
    }

    /// Moves the stop to `tick`, unless it is earlier already.
    pub fn stop_at(&self, tick: u64) {
        let earliest = |old: u64| Some(if old == 0 { tick.max(1) } else { old.min(tick.max(1)) });
        let _ = self.status.stop_tick.fetch_update(Relaxed, Relaxed, earliest);
    }

    /// Runs `work`, which adds `bytes` to the folder, unless recording has stopped or now must.
    fn grow<T>(&self, bytes: usize, work: impl FnOnce() -> io::Result<T>) -> Option<T> {
        if self.is_stopped() {
            return None;
        }
        let tick = clock::tick();
        if self.size.fetch_add(bytes as u64, Relaxed) + bytes as u64 > self.max_size {
            self.stop(STOPPED_AT_LIMIT, tick);
            return None;
        }
        work().map_err(|error| self.stop(error.raw_os_error().unwrap_or(0) as u64, tick)).ok()
    }

    pub fn new_live(&self) -> Live {
        let number = self.live_files.fetch_add(1, Relaxed);
        let map = || {
            let mapped =
                os::map_file(&self.log.with_extension(format!("{number}.live")), LIVE_SIZE);
            #[cfg(unix)]
            let mapped = mapped.or_else(|error| self.or_spare(error, Spare::new_live));
            mapped
        };
        // SAFETY: the memory is new, and is never unmapped.
        self.grow(LIVE_SIZE, map)
            .map_or_else(Live::unrecorded, |memory| unsafe { Live::new(memory) })
    }

    /// Seals the header into the start of `block`, and appends that whole. False if it failed.
    /// It allocates nothing, since an exit in a signal handler comes here.
    pub(super) fn append(&self, part: &Part, header: BlockHeader, block: &mut [u8]) -> bool {
        let write = |block: &mut [u8]| {
            let (room, payload) = block.split_at_mut(BlockHeader::SIZE);
            let header = BlockHeader { clock: clock::pair().into(), ..header };
            room.copy_from_slice(header.sealed(payload).as_bytes());
            let written = os::uninterrupted(|| {
                let mut log = OpenOptions::new()
                    .append(true)
                    .open(part.file.as_ref().unwrap_or(&self.log))?;
                os::may_grow(&log, block.len())?;
                log.write_all(block)
            });
            let written = self.count_in_part(part, block.len(), written);
            #[cfg(unix)]
            let written = written.or_else(|error| self.or_spare(error, |it| it.append(block)));
            written
        };
        self.grow(block.len(), || write(block)).is_some()
    }

    /// Writes one record about the process straight to the log.
    pub fn note(&self, tag: Tag, bound: usize, fill: impl FnOnce(&mut Fields)) {
        if self.note_in(&Part::default(), tag, bound, fill) {
            self.status.notes.fetch_add(1, Relaxed);
        }
    }

    pub(super) fn note_in(
        &self,
        part: &Part,
        tag: Tag,
        bound: usize,
        fill: impl FnOnce(&mut Fields),
    ) -> bool {
        if self.is_stopped() {
            return false;
        }
        let mut block = vec![0; BlockHeader::SIZE + bound];
        let length =
            Fields::record(&mut block[BlockHeader::SIZE..], &mut Bases::default(), tag, fill);
        let header = BlockHeader { part: part.number, ..BlockHeader::new(BlockKind::Note) };
        self.append(part, header, &mut block[..BlockHeader::SIZE + length])
    }
}
