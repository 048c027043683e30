//! The chunks that threads had not written out, or are still filling.

use super::status::{self, StatusFile};
use crate::wire::{BlockHeader, LIVE_RECORDS, LiveHeader};
use std::path::{Path, PathBuf};
use zerocopy::FromBytes;

fn header(bytes: &[u8]) -> Option<LiveHeader<u32>> {
    Some(LiveHeader::read_from_prefix(bytes).ok()?.0)
}

/// The chunk that a `.live` file would have become; `None` if the file is cut short.
pub fn chunk(bytes: &[u8]) -> Option<(BlockHeader, &[u8])> {
    let LiveHeader { thread, sequence, committed, part, .. } = header(bytes)?;
    let records = bytes.get(LIVE_RECORDS..)?.get(..committed as usize)?;
    Some((BlockHeader { part, ..BlockHeader::chunk(thread, sequence) }, records))
}

/// A sign that a thread may be stuck. It stays the same for as long as the thread gets no further.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Stall {
    /// It is inside a call, with this header.
    Call(PathBuf, Vec<u8>),
    /// The thread of this number has polled in its loop of that number.
    Polling(PathBuf, u32, u32),
}

/// Each with its thread's count of polls, which shows whether a loop goes on.
pub fn stalls(folder: &Path) -> Vec<(Stall, u32)> {
    const SIZE: usize = size_of::<LiveHeader>();
    let mut stalls = Vec::new();
    for path in folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
        let headers = match path.extension().and_then(|ending| ending.to_str()) {
            Some("live") => vec![status::part(&path, 0, SIZE)],
            Some("status") => StatusFile::read(&path).lives(SIZE),
            _ => continue,
        };
        for bytes in headers {
            let Some(LiveHeader { thread, depth, polls, poll_loop, .. }) = header(&bytes) else {
                continue;
            };
            stalls.push((Stall::Polling(path.clone(), thread, poll_loop), polls));
            stalls.extend((depth != 0).then(|| (Stall::Call(path.clone(), bytes), polls)));
        }
    }
    stalls
}
