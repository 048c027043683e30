//! A trace cut or corrupted anywhere gives what can be saved with a warning, or a clear refusal.

mod harness;

use crate::support::*;
use clweave::model::Model;
use clweave::trace::Error;
use clweave::wire::{FORMAT_VERSION, FrameHeader, FrameKind};
use std::process::Command;

fn fixture(version: u16) -> Vec<u8> {
    std::fs::read(repository(&format!("tests/fixtures/version-{version}.clweave")))
        .expect("each format version has a fixture")
}

/// A trace's frames, each with its place in the file.
fn frames(trace: &[u8]) -> Vec<(FrameHeader, std::ops::Range<usize>)> {
    let mut at = 16;
    let next = || {
        let header = FrameHeader::decode(&trace[at..])?;
        let start = at;
        at += FrameHeader::SIZE + header.length as usize;
        Some((header, start..at))
    };
    std::iter::from_fn(next).collect()
}

/// The fixture's records, thread by thread.
fn fixture_records() -> Vec<u8> {
    let trace = fixture(FORMAT_VERSION);
    let mut threads = vec![Vec::new(); 4];
    for (header, place) in
        frames(&trace).into_iter().filter(|(header, _)| header.kind == FrameKind::Chunk as u8)
    {
        threads[header.thread as usize]
            .extend(zstd::decode_all(&trace[place][FrameHeader::SIZE..]).unwrap());
    }
    threads.join(harness::NEXT_THREAD)
}

#[test]
fn a_trace_of_each_format_version_opens_whole() {
    for version in 1..=FORMAT_VERSION {
        let analysis = harness::open(fixture(version)).unwrap();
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
    let whole = fixture(FORMAT_VERSION);
    let (mut random, mut saved) = (fastrand::Rng::with_seed(1), 0);
    let edges = frames(&whole).into_iter().map(|(_, place)| place.start);
    for at in (0..16)
        .chain(edges)
        .chain((0..400).map(|_| random.usize(..whole.len())).collect::<Vec<_>>())
    {
        warns_or_refuses(whole[..at].into(), &format!("a cut at {at}"));
        let mut flipped = whole.clone();
        flipped[at] ^= 1 << random.u8(..8);
        let opened = warns_or_refuses(flipped, &format!("a flip at {at}"));
        assert!(opened.is_some() || at < 8, "a flip at {at} lost everything");
        saved += usize::from(opened.is_some_and(|model| model.commands.len() == 9));
    }
    assert!(saved > 200, "only {saved} kept every command");
}

#[test]
fn a_lost_chunk_costs_only_its_own_calls() {
    let recording =
        record(Driver::Test, "programs/recording/stress.c", &["calls", "50000"]).succeeded();
    let (mut bytes, all) =
        (std::fs::read(&recording.trace).unwrap(), recording.model().calls.len());
    bytes.drain(frames(&bytes)[4].1.clone());
    let model = warns_or_refuses(bytes, "a missing frame").unwrap();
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
    let folder = tempfile::tempdir().unwrap();
    let mut app = Driver::Test.command(program("cases/handle_reuse.c"));
    succeed(
        app.env("LD_PRELOAD", clweave::record::shim_path().unwrap())
            .env("CLWEAVE_OUTPUT", folder.path()),
    );
    assert_eq!(Model::open(&folder).unwrap().commands.len(), 40);
    let files = folder.path().read_dir().unwrap().map(|entry| entry.unwrap().path());
    for path in files.filter(|path| path.extension().is_some()) {
        let whole = std::fs::read(&path).unwrap();
        let is_log = path.extension().unwrap() == "log";
        for length in (0..if is_log { whole.len() } else { 40 }).step_by(37) {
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
    // The fuzzer starts from this.
    std::fs::write(
        std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("records-seed"),
        &records,
    )
    .unwrap();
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
