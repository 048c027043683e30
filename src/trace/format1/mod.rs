//! Converts format 1, which clweave 0.1 wrote. Nothing outside this module knows of it.
//!
//! Its threads' records and live files are read as they are. Its block headers, its manifest and
//! some notes differ, and it held no function table: `functions.txt` is the one it used.

mod manifest;

use super::blocks::{Block, Framing, Scan};
use super::fields::{Bases, Fields, split_record};
use super::file::FileBytes;
use super::logs::Log;
use super::packed::FileHeader;
use super::parts::{Allowance, Parts};
use super::{Error, Trace};
use crate::diagnostic::{Effect, TraceNote};
use crate::wire::{BlockHeader, BlockKind, LONG, Tag};
use std::path::Path;
use zerocopy::{FromBytes, IntoBytes};

const FUNCTIONS: &str = include_str!("functions.txt");
const STATUS_SIZE: usize = 48;
const REMARK_TAG: u8 = 36;
const WARNING_TAG: u8 = 37;
const FRAMING: Framing =
    Framing { magic: *b"\xc1WvF", header_size: size_of::<Header>(), read: Header::read };

/// Every site spelt out its frames, and deep stacks of long names pack some hundreds to one.
const ALLOWANCE: Allowance = Allowance { least: 256 << 20, ratio: 1024, most: 2 << 30 };

#[derive(FromBytes)]
#[repr(C, packed)]
struct Header {
    magic: [u8; 4],
    version: u16,
    kind: u8,
    compressed: u8,
    process: u32,
    thread: u32,
    sequence: u32,
    length: u32,
    plain_length: u32,
    clock: [u64; 2],
    checksum: u32,
    header_checksum: u32,
}

impl Header {
    fn read(bytes: &[u8]) -> Option<BlockHeader> {
        let (old, _) = Self::read_from_prefix(bytes).ok()?;
        let fields = &bytes[..std::mem::offset_of!(Self, header_checksum)];
        let found = (old.magic, old.version, old.header_checksum);
        (found == (FRAMING.magic, 1, crc32fast::hash(fields))).then(|| BlockHeader {
            kind: old.kind,
            compressed: old.compressed,
            process: old.process,
            length: old.length,
            plain_length: old.plain_length,
            clock: old.clock,
            checksum: old.checksum,
            ..BlockHeader::chunk(old.thread, old.sequence)
        })
    }
}

/// The blocks of a trace file.
pub struct File(Scan);

impl File {
    /// `None` if these bytes hold no block of this format.
    pub fn find(bytes: &[u8]) -> Option<Self> {
        let scan = FRAMING.scan(bytes, 0, size_of::<FileHeader>());
        (!scan.blocks.is_empty()).then_some(Self(scan))
    }

    pub fn read(self, path: &Path, files: Vec<FileBytes>) -> Result<Trace, Error> {
        let Scan { blocks, damaged } = self.0;
        let parse = |parts: Parts| Some((manifest::read(&parts, &files)?, parts.0.len()));
        let (mut manifest, parts) = Parts::manifest(path, &blocks, &ALLOWANCE, parse)?;
        let copies = blocks.iter().filter(|block| block.header.is(BlockKind::Manifest)).count();
        let sound_header = files[0].starts_with(FileHeader::new(1).as_bytes());
        if damaged > 0 || copies != 2 * parts || !sound_header {
            manifest.diagnostics.push(TraceNote::FileDamaged { bytes: damaged });
        }
        Ok(Trace::new(manifest, files, blocks))
    }
}

/// The log in one of the `files`; `None` if it holds no block of this format.
pub fn log(files: &mut Vec<FileBytes>, file: usize) -> Option<Log> {
    let mut scan = Some(FRAMING.scan(&files[file], file, 0)).filter(|it| !it.blocks.is_empty())?;
    let mut diagnostics = Vec::new();
    for note in scan.blocks.iter_mut().filter(|block| block.header.is(BlockKind::Note)) {
        let record = note.plain(files).unwrap_or_default();
        diagnostics.extend(sentence_note(&record));
        if let Some(site) = site_note(&record) {
            *note = Block::owning(BlockHeader { compressed: 0, ..note.header }, site, files);
        }
    }
    Some(Log { scan, functions: || FUNCTIONS.into(), status_size: STATUS_SIZE, diagnostics })
}

/// Its shim wrote sentences, where today's writes notices.
fn sentence_note(record: &[u8]) -> Option<TraceNote> {
    let (effect, fields) = match split_record(record)? {
        (REMARK_TAG, fields, _) => (Effect::Limit, fields),
        (WARNING_TAG, fields, _) => (Effect::CallsLost, fields),
        _ => return None,
    };
    Some(TraceNote::Sentence { text: Fields::new(fields, &mut Bases::default()).text()?, effect })
}

/// A site listed its whole stack, innermost first. That becomes a branch from the tree's root.
fn site_note(record: &[u8]) -> Option<Vec<u8>> {
    const FROM_ROOT: &[u8] = &[0, 1];
    let (_, fields, _) = split_record(record).filter(|&(tag, ..)| tag == Tag::Site as u8)?;
    let numbers = Vec::from_iter(fields.split_inclusive(|&byte| byte < 0x80));
    let (&site, stack) = numbers.split_first()?;
    let outermost_first = stack.chunks_exact(2).rev().flatten().copied();
    let fields = Vec::from_iter([site, FROM_ROOT].into_iter().chain(outermost_first)).concat();
    Some([&[Tag::Site as u8 | LONG], (fields.len() as u32).as_bytes(), &fields].concat())
}
