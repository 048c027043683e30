//! Finds the sound blocks in bytes that may be damaged anywhere.

use super::file::FileBytes;
use crate::wire::{BLOCK_MAGIC, BlockHeader, MAX_BLOCK};
use std::borrow::Cow;
use zerocopy::IntoBytes;

/// The most that a compressed block may unpack to. Larger payloads are stored as they are, so
/// that a small file cannot ask for much memory.
pub const MAX_COMPRESSED_PLAIN: usize = 1 << 20;

/// A block in one of a trace's files.
#[derive(Clone, Copy)]
pub struct Block {
    pub header: BlockHeader,
    pub file: usize,
    /// Where its payload begins there.
    pub at: usize,
    /// False if only an index speaks of it, so that it is held against its checksum when read.
    pub verified: bool,
}

impl Block {
    /// A payload that is in memory and needs no checking. It joins the `files`.
    pub fn owning(header: BlockHeader, payload: Vec<u8>, files: &mut Vec<FileBytes>) -> Self {
        let header = header.sealed(&payload);
        files.push(FileBytes::Owned(payload));
        Self { header, file: files.len() - 1, at: 0, verified: true }
    }

    /// The payload as the file holds it; `None` if the block is damaged.
    pub fn stored<'a>(&self, files: &'a [FileBytes]) -> Option<&'a [u8]> {
        let (before, rest) = files[self.file].split_at_checked(self.at)?;
        let stored = rest.get(..self.header.length as usize)?;
        let is_sound = || {
            before.ends_with(self.header.as_bytes())
                && crc32fast::hash(stored) == self.header.checksum
        };
        (self.verified || is_sound()).then_some(stored)
    }

    /// The payload, decompressed; `None` if the block is damaged.
    pub fn plain<'a>(&self, files: &'a [FileBytes]) -> Option<Cow<'a, [u8]>> {
        thread_local! {
            static UNPACKER: std::cell::RefCell<zstd::bulk::Decompressor<'static>> = Default::default();
        }
        let stored = self.stored(files)?;
        if self.header.compressed == 0 {
            return Some(stored.into());
        }
        let room = Some(self.plain_length()).filter(|&room| room <= MAX_COMPRESSED_PLAIN)?;
        UNPACKER.with_borrow_mut(|unpacker| unpacker.decompress(stored, room)).ok().map(Cow::from)
    }

    /// The most bytes that [`plain`](Self::plain) gives.
    pub fn plain_length(&self) -> usize {
        let BlockHeader { compressed, length, plain_length, .. } = self.header;
        (if compressed == 0 { length } else { plain_length }) as usize
    }
}

/// How to know a block's header.
pub struct Framing {
    pub magic: [u8; 4],
    pub header_size: usize,
    /// The header at the start of some bytes, if a sound one is there.
    pub read: fn(&[u8]) -> Option<BlockHeader>,
}

pub const FRAMING: Framing =
    Framing { magic: BLOCK_MAGIC, header_size: BlockHeader::SIZE, read: BlockHeader::read };

/// What was found in some bytes.
#[derive(Default)]
pub struct Scan {
    pub blocks: Vec<Block>,
    /// How many bytes belong to none of them.
    pub damaged: usize,
}

impl Scan {
    pub fn append(&mut self, mut other: Self) {
        self.blocks.append(&mut other.blocks);
        self.damaged = self.damaged.saturating_add(other.damaged);
    }
}

impl Framing {
    /// The blocks from `at` on in `bytes`, which are the start of a file.
    pub fn scan(&self, bytes: &[u8], file: usize, mut at: usize) -> Scan {
        let mut found = Scan::default();
        // A block that lost bytes reaches into the next, so the search goes on inside it. Headers
        // within headers would make that quadratic, so only this much may be checked in vain.
        let mut budget = bytes.len().saturating_mul(4);
        while at < bytes.len() {
            let header = (self.read)(&bytes[at..]).filter(|it| it.length as usize <= MAX_BLOCK);
            let (start, mut search_from) = (at + self.header_size, at + 1);
            if let Some(header) = header
                && let Some(payload) = bytes.get(start..start + header.length as usize)
            {
                let end = start + payload.len();
                if crc32fast::hash(payload) == header.checksum {
                    found.blocks.push(Block { header, file, at: start, verified: true });
                    at = end;
                    continue;
                }
                match budget.checked_sub(payload.len()) {
                    Some(left) => budget = left,
                    None => search_from = end,
                }
            }
            let next = memchr::memmem::find(&bytes[search_from..], &self.magic)
                .map_or(bytes.len(), |distance| search_from + distance);
            found.damaged += next - at;
            at = next;
        }
        found
    }
}
