//! What the fuzzer starts from. Payloads are left uncompressed, so that it can change them.

use super::blocks::{FORMAT_1, FORMAT_2, Format};
use super::{fixture, fixture_records, formats, harness, logs_of, repacked};
use clweave::trace::Trace;
use std::path::Path;

fn uncompressed(format: &Format, trace: &[u8]) -> Vec<u8> {
    let blocks = format.blocks(trace);
    let plain = |block: &[u8]| format.with_payload(block, &format.payload(block));
    let header = trace[..blocks[0].start].iter().copied();
    header.chain(blocks.into_iter().flat_map(|block| plain(&trace[block]))).collect()
}

/// Makes the index and the end agree with the other blocks.
fn indexed(trace: Vec<u8>) -> Vec<u8> {
    let blocks = FORMAT_2.blocks(&trace);
    let [_manifest, chunks @ .., manifest, index, end] = &blocks[..] else { unreachable!() };
    let headers = chunks.iter().flat_map(|it| &trace[it.start..][..FORMAT_2.header_size]);
    let new_index = FORMAT_2.with_payload(&trace[index.clone()], &Vec::from_iter(headers.copied()));
    let offsets = [chunks[0].start, manifest.start, end.start].map(|at| (at as u64).to_le_bytes());
    let new_end = FORMAT_2.with_payload(&trace[end.clone()], offsets.as_flattened());
    [&trace[..index.start], &new_index, &new_end].concat()
}

#[test]
fn each_seed_holds_a_whole_run() {
    let write = |target: &str, name: &str, bytes: &[u8]| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("seeds").join(target);
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join(name), bytes).unwrap();
    };
    write("records", "everything", &fixture_records());

    let (old, new) = (fixture(), repacked(fixture()));
    let plain = [uncompressed(&FORMAT_1, &old), indexed(uncompressed(&FORMAT_2, &new))];
    for (index, trace) in [old, new].into_iter().chain(plain).enumerate() {
        write("file", &index.to_string(), &trace);
        let model = harness::open(trace).unwrap().model;
        assert_eq!((model.commands.len(), model.lost_calls()), (9, false));
    }

    let logs = logs_of("cases/handle_reuse.c");
    let paths = Vec::from_iter(logs.path().read_dir().unwrap().map(|it| it.unwrap().path()));
    let files = harness::LOG_FILES.map(|name| {
        let alike = paths.iter().find(|path| match Path::new(name).extension() {
            None => path.file_name().unwrap().as_encoded_bytes().starts_with(b"ends-"),
            ending => path.extension() == ending,
        });
        let mut bytes = alike.map_or(Vec::new(), |path| std::fs::read(path).unwrap());
        // Most of a live file is unused.
        bytes.truncate(if name.ends_with("live") { 1024 } else { usize::MAX });
        bytes
    });
    let old = [formats::format_1_log(), vec![0; 48]].join(harness::NEXT_PART);
    for (name, seed, commands) in [("1", old, 9), ("2", files.join(harness::NEXT_PART), 40)] {
        write("logs", name, &seed);
        let folder = tempfile::tempdir().unwrap();
        harness::write_logs(folder.path(), harness::parts(&seed));
        assert_eq!(Trace::open(&folder).unwrap().census().commands, commands);
    }
}
