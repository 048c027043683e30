//! Any bytes as a trace file: as they are, and with their checksums made to hold.
#![no_main]

mod common;

use common::{harness, resealed, wants_outputs};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let with_outputs = wants_outputs(bytes);
    let bytes = if bytes.len().is_multiple_of(8) { bytes.into() } else { resealed(bytes) };
    harness::repack(clweave::trace::Trace::from_bytes(bytes), with_outputs);
});
