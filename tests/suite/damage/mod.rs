//! A trace cut or corrupted anywhere gives what can be saved with a warning, or a clear refusal.

mod blocks;
mod formats;
mod harness;
mod seeds;

use crate::support::*;
use blocks::{FORMAT_1, FORMAT_2, Format, KIND_AT};
use clweave::model::Model;
use clweave::trace::{Error, Trace};
use clweave::wire::{BlockKind, FORMAT_VERSION};
use std::process::Command;

/// A trace in format 1.
fn fixture() -> Vec<u8> {
    std::fs::read(repository("tests/fixtures/version-1.clweave")).unwrap()
}

/// A trace in today's format.
fn repacked(trace: Vec<u8>) -> Vec<u8> {
    let mut packed = Vec::new();
    Trace::from_bytes(trace).unwrap().pack(&mut packed, &|_, _| {}).unwrap();
    packed
}

/// The same run in each format.
fn each_format() -> [(Format, Vec<u8>); FORMAT_VERSION as usize] {
    [(FORMAT_1, fixture()), (FORMAT_2, repacked(fixture()))]
}

/// The fixture's records, thread by thread.
fn fixture_records() -> Vec<u8> {
    let trace = repacked(fixture());
    let mut threads = vec![Vec::new(); 4];
    for block in FORMAT_2.blocks(&trace).into_iter().map(|block| &trace[block]) {
        if block[KIND_AT] == BlockKind::Chunk as u8 {
            let thread = clweave::wire::BlockHeader::read(block).unwrap().thread;
            threads[thread as usize].extend(FORMAT_2.payload(block));
        }
    }
    threads.join(harness::NEXT_PART)
}

/// The folder of logs that `tests/SOURCE` leaves.
fn logs_of(source: &str) -> tempfile::TempDir {
    let (folder, mut app) = (tempfile::tempdir().unwrap(), Driver::Test.command(program(source)));
    app.env("LD_PRELOAD", clweave::record::shim_path().unwrap());
    succeed(app.env("CLWEAVE_OUTPUT", folder.path()));
    folder
}

#[test]
fn a_trace_of_each_format_version_opens_whole() {
    for (_, trace) in each_format() {
        let analysis = harness::open(trace).unwrap();
        let model = &analysis.model;
        assert!(analysis.notes().is_empty(), "{:?}", analysis.notes());
        let names: Vec<_> = model
            .commands
            .indices()
            .map(|id| format!("{} {}", model.label(id), model.name_of(id)))
            .collect();
        let expected = "q0#0 write, q1#0 add_one, q1#1 barrier, q1#2 copy, q0#1 marker, q0#2 map, q0#3 unmap, q0#4 read, q0#5 read";
        assert_eq!(names.join(", "), expected);
        assert_eq!(
            [model.calls.len(), model.callbacks.len(), model.failures.len(), model.polls.len()],
            [44, 1, 1, 1]
        );
        assert_eq!(model.site_of(model.commands[0].call).to_string(), "everything.c:39");
        assert!(
            model.commands.iter().all(|command| command.outcome.is_some())
                && model.unreleased.is_empty()
        );
    }
}

#[track_caller]
fn warns_or_refuses(bytes: Vec<u8>, what: &str) -> Option<Model> {
    let analysis = harness::open(bytes).ok()?;
    assert!(!analysis.model.diagnostics.warnings().is_empty(), "{what} went unnoticed");
    harness::exercise(&analysis);
    Some(analysis.model)
}

#[test]
fn no_cut_and_no_flipped_bit_goes_unnoticed() {
    for (format, whole) in each_format() {
        let (mut random, mut saved) = (fastrand::Rng::with_seed(1), 0);
        let edges = format.blocks(&whole).into_iter().map(|block| block.start);
        let others = Vec::from_iter((0..300).map(|_| random.usize(..whole.len())));
        for at in (0..16).chain(edges).chain(others) {
            warns_or_refuses(whole[..at].into(), &format!("a cut at {at}"));
            let mut flipped = whole.clone();
            flipped[at] ^= 1 << random.u8(..8);
            let opened = warns_or_refuses(flipped, &format!("a flip at {at}"));
            assert!(opened.is_some() || at < 8, "a flip at {at} lost everything");
            saved += usize::from(opened.is_some_and(|model| model.commands.len() == 9));
        }
        assert!(saved > 150, "only {saved} kept every command");
    }
}

#[test]
fn bytes_between_blocks_cost_no_call_and_no_missing_block_goes_unnoticed() {
    for (format, whole) in each_format() {
        for block in format.blocks(&whole) {
            let (before, after) = (&whole[..block.start], &whole[block.end..]);
            let longer = [before, b"noise", &whole[block], after].concat();
            assert_eq!(warns_or_refuses(longer, "noise").unwrap().calls.len(), 44);
            assert!(warns_or_refuses([before, after].concat(), "a missing block").is_some());
        }
    }
}

#[test]
fn bytes_removed_from_a_block_cost_no_other_block() {
    for (format, whole) in each_format() {
        let without = |range: std::ops::Range<usize>| {
            let rest = [&whole[..range.start], &whole[range.end..]].concat();
            warns_or_refuses(rest, "a removal").unwrap().calls.len()
        };
        for block in format.blocks(&whole) {
            let payload = block.start + format.header_size;
            for removed in [payload..payload + 1, payload..block.end, block.end - 3..block.end] {
                assert_eq!(without(removed.clone()), without(block.clone()), "{removed:?}");
            }
        }
    }
}

#[test]
fn changed_manifests_with_sound_checksums_break_nothing() {
    let mut random = fastrand::Rng::with_seed(3);
    for (format, whole) in each_format() {
        let first = format.blocks(&whole).remove(0);
        let manifest = format.payload(&whole[first.clone()]);
        let digits =
            Vec::from_iter((0..manifest.len()).filter(|&at| manifest[at].is_ascii_digit()));
        let chunks = format.blocks(&whole).into_iter().map(|block| &whole[block]);
        let chunks = Vec::from_iter(chunks.filter(|it| it[KIND_AT] == BlockKind::Chunk as u8));
        let opened = (0..100).filter(|_| {
            let mut mutant = manifest.clone();
            for _ in 0..3 {
                mutant[digits[random.usize(..digits.len())]] = random.u8(b'1'..=b'9');
            }
            let mutant = format.with_payload(&whole[first.clone()], &mutant);
            let trace =
                Trace::from_bytes([&whole[..first.start], &mutant, &chunks.concat()].concat());
            let opened = trace.is_ok();
            harness::repack(trace, true);
            opened
        });
        assert!(opened.count() > 20);
    }
}

#[test]
fn a_lost_chunk_costs_only_its_own_calls() {
    let recording =
        record(Driver::Test, "programs/recording/stress.c", &["calls", "50000"]).succeeded();
    let (mut bytes, all) =
        (std::fs::read(&recording.trace).unwrap(), recording.model().calls.len());
    bytes.drain(FORMAT_2.blocks(&bytes).remove(4));
    let model = warns_or_refuses(bytes, "a missing chunk").unwrap();
    assert!(
        (all - 7000..all - 3000).contains(&model.calls.len()),
        "{} of {all}",
        model.calls.len()
    );
    assert!(model.processes[0].incomplete && model.contexts.len() == 1);
    assert!(matches!(model.losses[..], [ref loss] if loss.end.is_some_and(|end| end > loss.start)));
}

#[test]
fn damaged_logs_warn_too() {
    let folder = logs_of("cases/handle_reuse.c");
    assert_eq!(Model::open(&folder).unwrap().commands.len(), 40);
    let files = folder.path().read_dir().unwrap().map(|entry| entry.unwrap().path());
    for path in files.filter(|path| path.extension().is_some()) {
        let whole = std::fs::read(&path).unwrap();
        let is_log = path.extension().unwrap() == "log";
        for length in
            (0..if is_log { whole.len() } else { 40 }).step_by(if is_log { 137 } else { 37 })
        {
            std::fs::write(&path, &whole[..length]).unwrap();
            assert!(
                !Model::open(&folder).unwrap().diagnostics.warnings().is_empty(),
                "{path:?} cut to {length}"
            );
        }
        std::fs::write(&path, whole).unwrap();
    }
}

#[test]
fn other_files_are_named_for_what_they_are() {
    let folder = tempfile::tempdir().unwrap();
    let mut newer = [&b"CLWEAVE\0"[..], &(u32::from(FORMAT_VERSION) + 1).to_le_bytes()].concat();
    newer.extend(crc32fast::hash(&newer).to_le_bytes());
    assert!(
        matches!(harness::open(newer.clone()), Err(Error::Newer { found, .. }) if found == FORMAT_VERSION + 1)
    );
    for (name, bytes) in [("newer", &newer[..]), ("empty", b""), ("text", b"{\"schema\": 1}\n")] {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    for (name, words) in [
        ("newer", "install a newer clweave"),
        ("empty", "is not a clweave trace"),
        ("text", "is not a clweave trace"),
        ("/dev/zero", "is not a clweave trace"),
        ("absent", "does not exist"),
        (".", "holds no clweave logs"),
    ] {
        let output =
            Command::new(CLWEAVE).current_dir(&folder).args(["report", name]).output().unwrap();
        assert_eq!(output.status.code(), Some(2), "{name}");
        assert!(text(&output.stderr).contains(words), "{name}: {}", text(&output.stderr));
    }
}

#[test]
fn nonsense_with_sound_checksums_breaks_nothing() {
    let records = fixture_records();
    assert_eq!(harness::open(harness::trace_of(&records)).unwrap().model.commands.len(), 9);
    let mut random = fastrand::Rng::with_seed(2);
    for round in 0..1000 {
        let mut mutant = records.clone();
        for _ in 0..random.usize(1..6) {
            let at = random.usize(..mutant.len());
            mutant[at] = [random.u8(..), random.u8(..40), 0xff, mutant[at] ^ 2][random.usize(..4)];
        }
        let analysis = harness::open(harness::trace_of(&mutant)).unwrap();
        harness::exercise(&analysis);
        if round % 20 == 0 {
            harness::draw(&analysis);
        }
    }
}
