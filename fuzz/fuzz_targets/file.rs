//! Any bytes as a trace file.
#![no_main]

#[allow(dead_code)]
#[path = "../../tests/suite/damage/harness.rs"]
mod harness;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(analysis) = harness::open(bytes.into()) {
        harness::exercise(&analysis);
    }
});
