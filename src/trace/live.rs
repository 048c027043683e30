//! The chunks that threads had not written out, or are still filling.

use super::status::{self, StatusFile};
use crate::wire::{BlockHeader, LIVE_RECORDS, LiveHeader};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use zerocopy::FromBytes;

fn header(bytes: &[u8]) -> Option<LiveHeader<u32>> {
    Some(LiveHeader::read_from_prefix(bytes).ok()?.0)
}

/// The chunk that a `.live` file would have become; `None` if the file is cut short.
pub fn chunk(bytes: &[u8]) -> Option<(BlockHeader, &[u8])> {
    let LiveHeader { thread, sequence, committed, .. } = header(bytes)?;
    let records = bytes.get(LIVE_RECORDS..)?.get(..committed as usize)?;
    Some((BlockHeader::chunk(thread, sequence), records))
}

/// Stands for a thread inside a call, and stays the same while that thread records nothing more.
pub type OpenCall = (PathBuf, Vec<u8>);

pub fn open_calls(folder: &Path) -> BTreeSet<OpenCall> {
    const SIZE: usize = size_of::<LiveHeader>();
    let mut open = BTreeSet::new();
    for path in folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
        let headers = match path.extension().and_then(|ending| ending.to_str()) {
            Some("live") => vec![status::part(&path, 0, SIZE)],
            Some("status") => StatusFile::read(&path).lives(SIZE),
            _ => continue,
        };
        let is_open = |bytes: &Vec<u8>| header(bytes).is_some_and(|it| it.depth != 0);
        open.extend(headers.into_iter().filter(is_open).map(|bytes| (path.clone(), bytes)));
    }
    open
}
