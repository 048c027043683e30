//! The parts of a log: files of chunks that can be dropped, or packed alone. The log itself is part 0,
//! and keeps the notes.

use super::{Fields, Sink};
use crate::os;
use crate::wire::Tag;
use std::ffi::{CStr, CString};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

#[derive(Default)]
pub(super) struct Part {
    pub number: u32,
    /// Made beforehand, since appending may not allocate.
    pub file: Option<PathBuf>,
}

#[derive(Default)]
pub(super) struct Parts {
    c_path: Option<CString>,
    newest: AtomicU32,
    newest_bytes: AtomicU64,
    /// No later part has been dropped.
    last_dropped: AtomicU32,
}

impl Parts {
    pub fn new(log: &Path) -> Self {
        Self { c_path: CString::new(log.as_os_str().as_encoded_bytes()).ok(), ..Self::default() }
    }
}

impl Sink {
    /// The log's path, unless nothing is recorded.
    pub fn c_path(&self) -> Option<&CStr> {
        self.parts.c_path.as_deref()
    }

    /// The number of the newest part.
    #[inline(always)]
    pub fn part(&self) -> u32 {
        self.parts.newest.load(Acquire)
    }

    pub fn part_bytes(&self) -> u64 {
        self.parts.newest_bytes.load(Relaxed)
    }

    fn file_of(&self, part: u32) -> PathBuf {
        self.log.with_extension(format!("{part}.part"))
    }

    pub(super) fn newest_part(&self) -> Part {
        let number = self.part();
        Part { number, file: (number != 0).then(|| self.file_of(number)) }
    }

    /// False if there can be no new file, so that the newest part goes on. One thread at a time calls it.
    pub fn begin_part(&self) -> bool {
        let number = self.part() + 1;
        let create = || os::private_file().write(true).create_new(true).open(self.file_of(number));
        if self.is_stopped() || os::uninterrupted(|| create().is_err()) {
            return false;
        }
        self.parts.newest_bytes.store(0, Relaxed);
        self.parts.newest.store(number, Release);
        self.mark_start();
        true
    }

    /// Notes in the newest part that a trace may begin now.
    pub fn mark_start(&self) {
        self.note_in(&self.newest_part(), Tag::Start, Fields::bound(0, 0), |_| {});
    }

    /// False if the file is still there.
    pub fn drop_part(&self, part: u32) -> bool {
        let file = self.file_of(part);
        let Ok(about) = file.metadata() else { return true };
        self.parts.last_dropped.fetch_max(part, Release);
        std::fs::remove_file(file).map(|()| self.size.fetch_sub(about.len(), Relaxed)).is_ok()
    }

    pub fn drop_parts(&self, before: u32) {
        let first = self.parts.last_dropped.load(Acquire) + 1;
        (first..before.min(self.part() + 1)).for_each(|part| _ = self.drop_part(part));
    }

    /// Follows an append. A thread that has been quiet for long may find that its part has gone.
    pub(super) fn count_in_part(
        &self,
        part: &Part,
        bytes: usize,
        written: io::Result<()>,
    ) -> io::Result<()> {
        let may_be_dropped = (1..=self.parts.last_dropped.load(Acquire)).contains(&part.number);
        match written {
            Err(error) if may_be_dropped && error.kind() == io::ErrorKind::NotFound => {
                self.size.fetch_sub(bytes as u64, Relaxed);
                Ok(())
            }
            _ if part.number != self.part() => written,
            _ => written.inspect(|()| _ = self.parts.newest_bytes.fetch_add(bytes as u64, Relaxed)),
        }
    }
}
