//! A process's `.status` file: a few words, and the logs that it wrote while it could open no file.

use super::blocks::{FRAMING, Scan};
use super::file::FileBytes;
use super::manifest::{Ending, Manifest, ProcessEntry};
use crate::diagnostic::{StopCause, TraceNote};
use crate::wire::{self, LIVE_SIZE, SPARE_BLOCKS, SPARE_LIVES, Status};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use zerocopy::FromBytes;

/// Up to `length` bytes of a file. A status file may be sparse and huge, so it is never read whole.
pub fn part(path: &Path, offset: usize, length: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _ = File::open(path).and_then(|mut file| {
        file.seek(SeekFrom::Start(offset as u64))?;
        file.take(length as u64).read_to_end(&mut bytes)
    });
    bytes
}

/// The words of the file at one moment.
pub struct StatusFile {
    path: PathBuf,
    /// Those that are missing are 0.
    pub words: Status<u64>,
    /// How many bytes of them were there.
    pub size: usize,
}

impl StatusFile {
    pub fn read(path: &Path) -> Self {
        let mut bytes = part(path, 0, size_of::<Status>());
        let size = bytes.len();
        bytes.resize(size_of::<Status>(), 0);
        Self { path: path.into(), words: Status::read_from_bytes(&bytes).unwrap_or_default(), size }
    }

    /// The first `length` bytes of each live chunk in the file.
    pub fn lives(&self, length: usize) -> Vec<Vec<u8>> {
        let offsets = (SPARE_LIVES..SPARE_BLOCKS).step_by(LIVE_SIZE);
        let offsets = offsets.take(self.words.spare_lives as usize);
        offsets.map(|offset| part(&self.path, offset, length)).collect()
    }

    /// The blocks in the file, which then joins the `files`.
    pub fn blocks(&self, files: &mut Vec<FileBytes>) -> Scan {
        let length = self.words.spare_bytes as usize;
        let Some(Ok(file)) = (length > 0).then(|| FileBytes::map(&self.path)) else {
            return Scan { blocks: Vec::new(), damaged: length };
        };
        let end = SPARE_BLOCKS.saturating_add(length);
        let there = &file[..end.min(file.len())];
        let mut scan = FRAMING.scan(there, files.len(), SPARE_BLOCKS);
        scan.damaged += end - there.len();
        files.push(file);
        scan
    }

    /// The warning for a process that may have started programs where the shim cannot follow.
    pub fn unfollowed(&self, pid: u32) -> Option<TraceNote> {
        match self.words.unfollowed {
            0 => None,
            wire::NEW_USER => Some(TraceNote::UserChanged { pid }),
            _ => Some(TraceNote::RootChanged { pid }),
        }
    }

    /// Adds how the process and its recording ended.
    pub fn add_to(&self, process: &mut ProcessEntry, manifest: &mut Manifest) {
        let (pid, words) = (process.pid, &self.words);
        process.last_seen = process.monotonic(words.alive_tick).max(process.clock[1].1);
        if words.exited != 0 {
            process.ending = Ending::Exited;
        }
        if words.exited == wire::EXITED_ABRUPTLY && !manifest.counters.is_empty() {
            manifest.diagnostics.push(TraceNote::ExitedAbruptly { pid });
        }
        process.stop_tick = Some(words.stop_tick).filter(|&tick| tick != 0);
        if let Some(tick) = process.stop_tick {
            let cause = match words.stop_reason {
                wire::STOPPED_AT_LIMIT => StopCause::SizeLimit,
                wire::STOPPED_AT_HUGE_CALL => StopCause::HugeCall,
                code => {
                    let error = std::io::Error::from_raw_os_error(code as i32);
                    let cure = wire::cure_for(&error).into();
                    StopCause::Unwritable { error: error.to_string(), cure }
                }
            };
            let after_ns = process.monotonic(tick) - process.clock[0].1;
            manifest.diagnostics.push(TraceNote::Stopped { pid, after_ns, cause });
        }
        if words.untimed > 0 {
            manifest.diagnostics.push(TraceNote::Untimed { pid, commands: words.untimed });
        }
    }
}
