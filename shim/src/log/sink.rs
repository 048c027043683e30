//! The files of one process image. No descriptor stays open: the program may close any, or count
//! them. Whatever fails, the program runs on and the status says where recording stopped.

use super::fields::Bases;
use super::{Fields, Live};
use crate::wire::*;
use crate::{clock, os};
use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

pub struct Sink {
    /// The files' common path, less their endings.
    stem: PathBuf,
    pub status: &'static Status,
    /// The bytes logged by every process that shares the folder.
    size: &'static AtomicU64,
    max_size: u64,
    live_files: AtomicU32,
}

impl Sink {
    pub fn open(folder: &Path, max_size: u64) -> io::Result<Self> {
        os::create_private_folder(folder)?;
        // `exec` keeps the pid, so the name has the time too.
        let stem = folder.join(format!("{}-{}", std::process::id(), os::monotonic()));
        // Even a full disk has room for an empty file, which tells the reader whom it missed.
        File::create_new(stem.with_extension("log"))?;
        let status = os::map_file(&stem.with_extension("status"), size_of::<Status>())?;
        let size = os::map_file(&folder.join(SIZE_FILE), size_of::<u64>())?;
        // SAFETY: both mappings are page-aligned and never unmapped, and hold only atomics.
        let (status, size) = unsafe { (status.cast().as_ref(), size.cast().as_ref()) };
        Ok(Self { stem, status, size, max_size, live_files: AtomicU32::new(0) })
    }

    /// A sink that has stopped before it began.
    pub fn closed() -> Self {
        // SAFETY: a status is only integers.
        let status: &Status = Box::leak(Box::new(unsafe { std::mem::zeroed() }));
        status.stop_tick.store(1, Relaxed);
        let size = Box::leak(Box::default());
        Self { stem: PathBuf::new(), status, size, max_size: 0, live_files: AtomicU32::new(0) }
    }

    pub fn is_stopped(&self) -> bool {
        self.status.stop_tick.load(Relaxed) != 0
    }

    /// Marks everything after `tick` as unrecorded. The earliest stop and the first reason count.
    pub fn stop(&self, reason: u64, tick: u64) {
        let _ = self.status.stop_reason.compare_exchange(0, reason, Relaxed, Relaxed);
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
        let map = || os::map_file(&self.stem.with_extension(format!("{number}.live")), LIVE_SIZE);
        // SAFETY: the file is new, and its mapping is never unmapped.
        self.grow(LIVE_SIZE, map)
            .map_or_else(Live::unrecorded, |memory| unsafe { Live::new(memory) })
    }

    /// Fills in the header at the start of `frame` and appends it whole. False if that failed.
    pub fn append(&self, kind: FrameKind, thread: u32, sequence: u32, frame: &mut [u8]) -> bool {
        let write = |frame: &mut [u8]| {
            let (tick, monotonic) = clock::pair();
            let header = FrameHeader::new(kind, thread, sequence, &frame[FrameHeader::SIZE..]);
            frame[..FrameHeader::SIZE]
                .copy_from_slice(&FrameHeader { tick, monotonic, ..header }.encode());
            os::uninterrupted(|| {
                let mut log =
                    OpenOptions::new().append(true).open(self.stem.with_extension("log"))?;
                os::may_grow(&log, frame.len())?;
                log.write_all(frame)
            })
        };
        self.grow(frame.len(), || write(frame)).is_some()
    }

    /// Writes one record about the process straight to the log.
    pub fn note(&self, tag: Tag, bound: usize, fill: impl FnOnce(&mut Fields)) {
        if self.is_stopped() {
            return;
        }
        let mut frame = vec![0; FrameHeader::SIZE + bound];
        let length =
            Fields::record(&mut frame[FrameHeader::SIZE..], &mut Bases::default(), tag, fill);
        if self.append(FrameKind::Notes, 0, 0, &mut frame[..FrameHeader::SIZE + length]) {
            self.status.notes.fetch_add(1, Relaxed);
        }
    }
}
