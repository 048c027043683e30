//! Reads a trace file: a header, the manifest, every thread's chunks, the manifest again, an index
//! of the chunks, and an [`End`]. If both ends are whole, opening touches nothing between them.

use super::blocks::{Block, FRAMING, Scan};
use super::file::FileBytes;
use super::manifest::Manifest;
use super::parts::{ALLOWANCE, Parts};
use super::{Error, Trace, format1};
use crate::diagnostic::TraceNote;
use crate::wire::{BlockHeader, BlockKind, FORMAT_VERSION};
use std::path::Path;
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

pub const MAGIC: &[u8; 8] = b"CLWEAVE\0";

/// The start of a file of any version.
#[derive(PartialEq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct FileHeader {
    magic: [u8; 8],
    version: u32,
    /// The CRC-32 of the other two.
    checksum: u32,
}

impl FileHeader {
    pub fn new(version: u32) -> Self {
        let checksum = crc32fast::hash(&[MAGIC, version.as_bytes()].concat());
        Self { magic: *MAGIC, version, checksum }
    }
}

/// The payload of the last block: offsets in the file.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct End {
    pub chunks_start: u64,
    pub chunks_end: u64,
    /// Where this block begins. It shows whether bytes were inserted or removed.
    pub own_start: u64,
}

pub fn read(path: &Path, file: FileBytes) -> Result<Trace, Error> {
    if !file.starts_with(MAGIC) {
        return Err(Error::NotATrace { path: path.into() });
    }
    let header = FileHeader::read_from_prefix(&file).map_or(FileHeader::new_zeroed(), |it| it.0);
    let is_sound = header == FileHeader::new(header.version);
    let files = vec![file];
    let (scan, is_whole) = match is_sound {
        true if header.version != u32::from(FORMAT_VERSION) => (Scan::default(), false),
        true if let Some(scan) = by_index(&files) => (scan, true),
        _ => (FRAMING.scan(&files[0], 0, size_of::<FileHeader>()), false),
    };
    if scan.blocks.is_empty()
        && let Some(converted) = format1::File::find(&files[0])
    {
        return converted.read(path, files);
    }
    // Without a sound block, the header's number is the best guess even if it is damaged.
    let claimed = scan.blocks.is_empty().then(|| header.version.try_into().unwrap_or(u16::MAX));
    Error::refuse_newer(path, scan.blocks.iter().map(|it| it.header.version).chain(claimed))?;

    let parse = |parts: Parts| Manifest::parse(&parts.join(&files)?);
    let mut manifest = Parts::manifest(path, &scan.blocks, &ALLOWANCE, parse)?;
    if !is_whole {
        manifest.diagnostics.push(TraceNote::FileDamaged { bytes: scan.damaged });
    }
    Ok(Trace::new(manifest, files, scan.blocks))
}

/// The blocks at both ends, and the chunks that the index lists; `None` if either end is damaged.
fn by_index(files: &[FileBytes]) -> Option<Scan> {
    let bytes = &*files[0];
    let own_start = bytes.len().checked_sub(BlockHeader::SIZE + size_of::<End>())?;
    let last = FRAMING.scan(bytes, 0, own_start).blocks.pop()?;
    let end = End::read_from_bytes(last.stored(files)?).ok()?;
    (last.header.is(BlockKind::End) && end.own_start == own_start as u64).then_some(())?;

    let (mut at, chunks_end) = (end.chunks_start as usize, end.chunks_end as usize);
    let mut scan = FRAMING.scan(bytes.get(..at)?, 0, size_of::<FileHeader>());
    scan.append(FRAMING.scan(bytes, 0, chunks_end));
    let index = Parts::find(&scan.blocks, BlockKind::Index).filter(|it| it.fit(&ALLOWANCE))?;
    for header in index.join(files)?.chunks(BlockHeader::SIZE) {
        let header = BlockHeader::read(header).filter(|it| it.is(BlockKind::Chunk))?;
        scan.blocks.push(Block { header, file: 0, at: at + BlockHeader::SIZE, verified: false });
        at += BlockHeader::SIZE + header.length as usize;
    }
    (scan.damaged == 0 && at == chunks_end).then_some(scan)
}
