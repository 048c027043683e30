//! Any bytes as one process's files in a folder of logs, with the checksums made to hold.
#![no_main]

mod common;

use common::{harness, resealed, wants_outputs};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let with_outputs = wants_outputs(bytes);
    let folder = tempfile::tempdir().unwrap();
    harness::write_logs(folder.path(), harness::parts(bytes).map(resealed));
    harness::repack(clweave::trace::Trace::open(&folder), with_outputs);
});
