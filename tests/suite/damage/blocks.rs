//! Takes traces and logs of either format apart, and seals their blocks again.

use clweave::wire::{BLOCK_MAGIC, BlockHeader};
use std::ops::Range;

/// Where a format keeps things in a block's header. Both end theirs with the payload's checksum
/// and their own.
pub struct Format {
    pub magic: [u8; 4],
    pub header_size: usize,
    plain_length_at: usize,
}

pub const FORMAT_1: Format = Format { magic: *b"\xc1WvF", header_size: 52, plain_length_at: 24 };
pub const FORMAT_2: Format = Format {
    magic: BLOCK_MAGIC,
    header_size: BlockHeader::SIZE,
    plain_length_at: std::mem::offset_of!(BlockHeader, plain_length),
};
pub const KIND_AT: usize = 6;
const COMPRESSED_AT: usize = 7;
const LENGTH_AT: usize = 20;

fn put(header: &mut [u8], at: usize, word: u32) {
    header[at..][..4].copy_from_slice(&word.to_le_bytes());
}

/// Makes a header's own checksum hold.
pub fn seal_header(header: &mut [u8]) {
    let at = header.len() - 4;
    put(header, at, crc32fast::hash(&header[..at]));
}

impl Format {
    /// Each block. It reaches as far as it says if another begins there, and else to the next magic.
    pub fn blocks(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let next = |from: usize| {
            memchr::memmem::find(&bytes[from..], &self.magic).map_or(bytes.len(), |at| from + at)
        };
        let (mut blocks, mut start) = (Vec::new(), next(0));
        while let Some(header) = bytes[start..].get(..self.header_size) {
            let length = u32::from_le_bytes(*header[LENGTH_AT..].first_chunk().unwrap());
            let payload = start + self.header_size;
            let stated = payload + length as usize;
            let end = if stated <= bytes.len() && next(stated) == stated {
                stated
            } else {
                next(payload)
            };
            blocks.push(start..end);
            start = end;
        }
        blocks
    }

    /// A sound block's payload, decompressed.
    pub fn payload(&self, block: &[u8]) -> Vec<u8> {
        let stored = &block[self.header_size..];
        if block[COMPRESSED_AT] == 0 { stored.into() } else { zstd::decode_all(stored).unwrap() }
    }

    /// Makes a block's header agree with whatever follows it.
    pub fn seal(&self, block: &mut [u8]) {
        let (header, payload) = block.split_at_mut(self.header_size);
        put(header, LENGTH_AT, payload.len() as u32);
        if header[COMPRESSED_AT] == 0 {
            put(header, self.plain_length_at, payload.len() as u32);
        }
        put(header, self.header_size - 8, crc32fast::hash(payload));
        seal_header(header);
    }

    /// A block with the header of another, and this payload as it is.
    pub fn with_payload(&self, block: &[u8], payload: &[u8]) -> Vec<u8> {
        let mut block = [&block[..self.header_size], payload].concat();
        block[COMPRESSED_AT] = 0;
        self.seal(&mut block);
        block
    }
}
