//! The chunks that threads had not written out, or are still filling.

use crate::wire::{FrameHeader, FrameKind, LIVE_RECORDS, LiveHeader, u32_at};
use std::collections::BTreeSet;
use std::io::Read;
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
pub type OpenCall = (PathBuf, [u8; size_of::<LiveHeader>()]);

pub fn open_calls(folder: &Path) -> BTreeSet<OpenCall> {
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mark = |path: PathBuf| {
        let mut header = [0; size_of::<LiveHeader>()];
        std::fs::File::open(&path).and_then(|mut file| file.read_exact(&mut header)).ok()?;
        (u32_at(&header, offset_of!(LiveHeader, depth)) != 0).then_some((path, header))
    };
    paths
        .filter(|path| path.extension().is_some_and(|ending| ending == "live"))
        .filter_map(mark)
        .collect()
}
