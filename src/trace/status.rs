//! A process's `.status` file: a few words, and the logs that it wrote while it could open no file.

use super::frames::{self, Chunk, Source};
use crate::diagnostic::TraceNote;
use crate::wire::{LIVE_SIZE, NEW_USER, SPARE_FRAMES, SPARE_LIVES, Status, u64_at};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::mem::offset_of;
use std::path::Path;

/// Up to `length` bytes of a file. A status file may be sparse and huge, so it is never read whole.
pub fn part(path: &Path, offset: usize, length: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _ = File::open(path).and_then(|mut file| {
        file.seek(SeekFrom::Start(offset as u64))?;
        file.take(length as u64).read_to_end(&mut bytes)
    });
    bytes
}

/// The [`Status`], or as much of it as is there.
pub fn words(path: &Path) -> Vec<u8> {
    part(path, 0, size_of::<Status>())
}

/// Whether those are all the words that every version writes.
pub fn is_whole(words: &[u8]) -> bool {
    words.len() >= offset_of!(Status, spare_lives)
}

/// The warning for a process that may have started programs where the shim cannot follow.
pub fn unfollowed(words: &[u8], pid: u32) -> Option<TraceNote> {
    match u64_at(words, offset_of!(Status, unfollowed)) {
        0 => None,
        NEW_USER => Some(TraceNote::UserChanged { pid }),
        _ => Some(TraceNote::RootChanged { pid }),
    }
}

/// The first `length` bytes of each live chunk in the file.
pub fn lives(path: &Path, length: usize) -> Vec<Vec<u8>> {
    let count = u64_at(&words(path), offset_of!(Status, spare_lives)) as usize;
    let places = (SPARE_LIVES..SPARE_FRAMES).step_by(LIVE_SIZE).take(count);
    places.map(|offset| part(path, offset, length)).collect()
}

/// The frames in the file, which joins the `sources`, and how many of their bytes are damaged.
pub fn frames(path: &Path, sources: &mut Vec<Source>) -> (Vec<Chunk>, usize) {
    let length = u64_at(&words(path), offset_of!(Status, spare_bytes)) as usize;
    let Some(Ok(file)) = (length > 0).then(|| Source::map(path)) else {
        return (Vec::new(), length);
    };
    let end = SPARE_FRAMES.saturating_add(length);
    let there = &file.bytes()[..end.min(file.bytes().len())];
    let (frames, damaged) = frames::scan(there, sources.len(), SPARE_FRAMES);
    let missing = end - there.len();
    sources.push(file);
    (frames, damaged + missing)
}
