//! What the targets share with each other, and with the test suite.
#![allow(dead_code)]

#[path = "../../tests/suite/damage/blocks.rs"]
mod blocks;
#[path = "../../tests/suite/damage/harness.rs"]
pub mod harness;

use blocks::{FORMAT_1, FORMAT_2, KIND_AT, seal_header};
use clweave::wire::BlockKind;

/// The bytes with every block's lengths and checksums made to hold.
pub fn resealed(bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for block in FORMAT_2.blocks(&bytes) {
        if bytes[block.start + KIND_AT] == BlockKind::Index as u8 {
            let headers = bytes[block].chunks_exact_mut(FORMAT_2.header_size);
            headers.skip(1).for_each(seal_header);
        }
    }
    for format in [FORMAT_1, FORMAT_2] {
        format.blocks(&bytes).into_iter().for_each(|block| format.seal(&mut bytes[block]));
    }
    bytes
}

/// The analyses and outputs take far longer than the reader, so only some inputs go on to them.
pub fn wants_outputs(bytes: &[u8]) -> bool {
    crc32fast::hash(bytes).is_multiple_of(32)
}
