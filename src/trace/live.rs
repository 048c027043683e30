//! The chunks that threads had not written out, or are still filling.

use super::status;
use crate::wire::{FrameHeader, FrameKind, LIVE_RECORDS, LiveHeader, u32_at};
use std::collections::BTreeSet;
use std::mem::offset_of;
use std::path::{Path, PathBuf};

/// The frame that a `.live` file would have become; `None` if the file is cut short.
pub fn header(bytes: &[u8]) -> Option<FrameHeader> {
    let word = |at| u32_at(bytes, at);
    let records =
        bytes.get(LIVE_RECORDS..)?.get(..word(offset_of!(LiveHeader, committed)) as usize)?;
    Some(FrameHeader::new(
        FrameKind::Chunk,
        word(offset_of!(LiveHeader, thread)),
        word(offset_of!(LiveHeader, sequence)),
        records,
    ))
}

/// Stands for a thread inside a call, and stays the same while that thread records nothing more.
pub type OpenCall = (PathBuf, Vec<u8>);

pub fn open_calls(folder: &Path) -> BTreeSet<OpenCall> {
    const SIZE: usize = size_of::<LiveHeader>();
    let mut open = BTreeSet::new();
    for path in folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
        let headers = match path.extension().and_then(|ending| ending.to_str()) {
            Some("live") => vec![status::part(&path, 0, SIZE)],
            Some("status") => status::lives(&path, SIZE),
            _ => continue,
        };
        let is_open = |header: &Vec<u8>| u32_at(header, offset_of!(LiveHeader, depth)) != 0;
        open.extend(headers.into_iter().filter(is_open).map(|header| (path.clone(), header)));
    }
    open
}
