//! Any bytes as threads' records, behind sound checksums.
#![no_main]

mod common;

use common::harness;

libfuzzer_sys::fuzz_target!(|records: &[u8]| {
    let analysis = harness::open(harness::trace_of(records)).expect("the blocks are sound");
    harness::exercise(&analysis);
    if records.len().is_multiple_of(16) {
        harness::draw(&analysis);
    }
});
