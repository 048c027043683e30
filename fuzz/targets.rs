//! What each target does. The library compiles this when it is fuzzed, since it needs what is private.
#![allow(dead_code)]

#[path = "../tests/suite/damage/blocks.rs"]
mod blocks;
#[path = "../tests/suite/damage/harness.rs"]
mod harness;

use blocks::{FORMAT_1, FORMAT_2, KIND_AT, seal_header};
use clweave::trace::Trace;
use clweave::wire::BlockKind;

/// The bytes with every block's lengths and checksums made to hold.
fn resealed(bytes: &[u8]) -> Vec<u8> {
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
fn wants_outputs(bytes: &[u8]) -> bool {
    crc32fast::hash(bytes).is_multiple_of(32)
}

/// Any bytes as a trace file: as they are, and with their checksums made to hold.
pub fn file(bytes: &[u8]) {
    let with_outputs = wants_outputs(bytes);
    let bytes = if bytes.len().is_multiple_of(8) { bytes.into() } else { resealed(bytes) };
    harness::repack(Trace::from_bytes(bytes), with_outputs);
}

/// Any bytes as one process's files in a folder of logs, with the checksums made to hold.
pub fn logs(bytes: &[u8]) {
    let with_outputs = wants_outputs(bytes);
    let folder = tempfile::tempdir().unwrap();
    harness::write_logs(folder.path(), harness::parts(bytes).map(resealed));
    harness::repack(Trace::open(&folder), with_outputs);
}

/// Any bytes as threads' records, behind sound checksums.
pub fn records(records: &[u8]) {
    let analysis = harness::open(harness::trace_of(records)).expect("the blocks are sound");
    harness::exercise(&analysis);
    if records.len().is_multiple_of(16) {
        harness::draw(&analysis);
    }
}
