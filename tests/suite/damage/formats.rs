//! What a trace says of itself, and what becomes of format 1.

use super::blocks::{FORMAT_1, FORMAT_2, Format, KIND_AT};
use super::{fixture, harness, repacked};
use crate::support::*;
use clweave::Analysis;
use clweave::model::{Function, Kind, Model};
use clweave::trace::{Packer, Trace};
use clweave::wire::{BlockHeader, BlockKind, HandleType, Notice, Tag};
use std::time::SystemTime;

/// The fixture in today's format, with an edit to its manifest.
fn edited(from: &str, to: &str) -> Analysis {
    let trace = repacked(fixture());
    let blocks = FORMAT_2.blocks(&trace).into_iter().map(|block| &trace[block]);
    let mut blocks = blocks.map(|it| (BlockHeader::read(it).unwrap(), FORMAT_2.payload(it)));
    let manifest = text(&blocks.next().unwrap().1);
    assert!(manifest.contains(from), "{from}");
    let mut file = Vec::new();
    let mut packer = Packer::new(&mut file, manifest.replace(from, to).as_bytes()).unwrap();
    for (header, records) in blocks.filter(|(header, _)| header.is(BlockKind::Chunk)) {
        packer.add(header, &records).unwrap();
    }
    packer.finish().unwrap();
    harness::open(file).unwrap()
}

fn export(analysis: &Analysis) -> String {
    let mut json = Vec::new();
    clweave::render::export::json(analysis, &mut json).unwrap();
    text(&json)
}

#[test]
fn format_1_says_the_same_once_it_is_packed_again() {
    let [old, new] = [fixture(), repacked(fixture())].map(|it| harness::open(it).unwrap());
    assert_eq!(export(&old), export(&new));
    assert_eq!(new.model.anchor, None);
}

#[test]
fn a_call_of_an_unknown_function_is_unknown_and_the_rest_is_kept() {
    let whole = harness::open(fixture()).unwrap();
    let analysis = edited("clEnqueueCopyBufferToImage ", "clEnqueueNewKHR ");
    let (model, checked) = (&analysis.model, analysis.check());
    harness::exercise(&analysis);

    let others = |model: &Model| {
        let commands = model.commands.iter_enumerated().filter(|(_, it)| it.kind != Kind::Copy);
        Vec::from_iter(commands.map(|(id, it)| (model.label(id), it.outcome.map(|it| it.times))))
    };
    assert_eq!(others(model), others(&whole.model));
    assert_eq!((model.commands.len(), model.calls.len()), (8, 43));
    let copy =
        whole.model.calls.iter().find(|it| it.function == Function::clEnqueueCopyBufferToImage);
    let spans = Vec::from_iter(model.losses.iter().map(|loss| (loss.start, loss.end)));
    assert_eq!(spans, [(copy.unwrap().start, copy.unwrap().end())]);

    assert!(model.processes[0].incomplete);
    let warnings = model.diagnostics.warnings();
    assert!(matches!(&warnings[..], [it] if it.contains("know clEnqueueNewKHR")), "{warnings:?}");
    assert_eq!((whole.check().gap, checked.gap), (None, Some(clweave::check::Gap::LostCalls)));
}

#[test]
fn an_unknown_release_raises_no_leak_and_an_unused_unknown_function_costs_nothing() {
    let analysis = edited("clReleaseMemObject ", "clDropKHR ");
    let kinds = |it: &Analysis| Vec::from_iter(it.check().findings.iter().map(|it| it.kind));
    assert!(!analysis.model.unreleased.is_empty() && analysis.model.lost_calls());
    assert_eq!(kinds(&analysis), kinds(&harness::open(fixture()).unwrap()));

    assert!(!edited("clCreatePipe ", "clCreateNewKHR ").model.lost_calls());
}

#[test]
fn the_traces_own_table_says_whether_a_function_was_recorded() {
    let unrecorded = |row: &str, name: &str| {
        let table = format!("clGetExtensionFunctionAddress Lookup Text:text\n{row}");
        let length = name.len() as u8;
        let enter = [Tag::Enter as u8, 5 + length, 1, 0, 0, 0, length + 1];
        let exit = [Tag::Exit as u8, 5, 1, 0, 0, HandleType::POINTER.0, 16];
        let records = [&enter, name.as_bytes(), &exit].concat();
        let model = harness::open(harness::trace_with(&table, &records)).unwrap().model;
        let noted = model.diagnostics.sentences().iter().any(|it| it.contains(name));
        (noted, model.unseen.working().count())
    };
    assert!(Function::named(b"clEnqueueMemcpyINTEL").is_some());
    assert_eq!(unrecorded("", "clEnqueueMemcpyINTEL"), (true, 1));
    for row in ["clEnqueueNewKHR Enqueue(Other)", "clEnqueueNewKHR Enqueue(Other) New:f32"] {
        assert_eq!(unrecorded(row, "clEnqueueNewKHR"), (false, 0));
    }
}

#[test]
fn a_new_value_in_the_manifest_opens_and_does_not_count_as_safe() {
    let notes = [
        r#"{"kind":"new"}"#,
        r#"{"kind":"counter_unread","counter":"cycles","fault":{"kind":"new"}}"#,
        r#"{"kind":"stopped","pid":7,"after_ns":1,"cause":"new"}"#,
        r#"{"kind":"stopped","pid":7,"after_ns":1,"cause":{"new":{"limit":1}}}"#,
        r#"{"kind":"sentence","text":"No.","effect":"new"}"#,
    ];
    let notes = notes.map(|note| (r#""diagnostics":[]"#, format!(r#""diagnostics":[{note}]"#)));
    let others = [
        (r#""ending":"exited""#, r#""ending":"new""#.into()),
        (r#""ending":"exited""#, r#""ending":{"new":[1]}"#.into()),
        (r#""timing":"all""#, r#""timing":"new""#.into()),
    ];
    for (from, to) in notes.into_iter().chain(others) {
        let analysis = edited(from, &to);
        assert_eq!(analysis.model.calls.len(), 44, "{to}");
        assert!(analysis.model.diagnostics.warnings()[0].contains("does not know"), "{to}");
        assert_eq!(analysis.check().gap, Some(clweave::check::Gap::LostCalls), "{to}");
    }
}

#[test]
fn a_new_language_or_reason_for_missing_lines_changes_no_result() {
    let whole = harness::open(fixture()).unwrap();
    assert_eq!(export(&edited(r#"["native","#, r#"["new","#)), export(&whole));

    let note = r#""diagnostics":[{"kind":"no_source_lines","module":"m","fault":{"kind":"new"}}]"#;
    let said = edited(r#""diagnostics":[]"#, note).model.diagnostics;
    assert!(said.warnings().is_empty() && said.sentences()[0].contains("does not know the reason"));
}

#[test]
fn functions_are_found_by_name_at_any_number() {
    let table = "clLaterKHR Other\n".repeat(300) + "clUnloadCompiler Other";
    let [low, high] = 300_u16.to_le_bytes();
    let enter = [Tag::Enter as u8, 6, 1, 0, 0xff, low, high, 0];
    let records = [&enter[..], &[Tag::Exit as u8, 3, 1, 0, 0]].concat();
    let model = harness::open(harness::trace_with(&table, &records)).unwrap().model;
    let calls = Vec::from_iter(model.calls.iter().map(|call| (call.function, call.result())));
    assert_eq!(calls, [(Function::clUnloadCompiler, Some(0))]);
    assert!(!model.lost_calls());
}

#[test]
fn a_trace_is_tied_to_the_wall_and_boot_clocks() {
    let wall = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos() as u64;
    let boot = || {
        let uptime = std::fs::read_to_string("/proc/uptime").unwrap();
        (uptime.split(' ').next().unwrap().parse::<f64>().unwrap() * 1e9) as i64
    };
    let read = || (clweave::record::monotonic(), wall(), boot());
    let before = read();
    let model = record(Driver::Test, "cases/handle_reuse.c", &[]).succeeded().model();
    let (after, anchor) = (read(), model.anchor.unwrap());
    assert!((before.0..after.0).contains(&anchor.monotonic));
    assert!((before.1..after.1).contains(&anchor.wall));
    // The file counts hundredths of a second.
    let since_boot = anchor.monotonic as i64 + anchor.boot_gap;
    assert!((before.2 - 10_000_000..after.2 + 10_000_000).contains(&since_boot));
}

#[test]
fn each_chunk_states_its_time_range_and_is_read_only_when_needed() {
    let recording = record(Driver::Test, "programs/recording/stress.c", &["calls", "50000"]);
    let mut trace = std::fs::read(&recording.succeeded().trace).unwrap();
    let header = |block: &std::ops::Range<usize>| BlockHeader::read(&trace[block.clone()]).unwrap();
    let mut chunks = FORMAT_2.blocks(&trace);
    chunks.retain(|block| header(block).is(BlockKind::Chunk) && header(block).thread == 0);
    let stated = Vec::from_iter(chunks.iter().map(|block| header(block).ticks));
    assert!(stated.len() > 5 && stated.windows(2).all(|pair| pair[0][1] == pair[1][0]));

    // The shim notes the ranges as it writes. A packer that is given none reads the records.
    let mut again = Vec::new();
    let mut packer = Packer::new(&mut again, b"{}").unwrap();
    for block in &chunks {
        packer.add(BlockHeader::chunk(0, 0), &FORMAT_2.payload(&trace[block.clone()])).unwrap();
    }
    packer.finish().unwrap();
    let found = FORMAT_2.blocks(&again).into_iter().flat_map(|it| BlockHeader::read(&again[it]));
    assert!(found.filter(|it| it.is(BlockKind::Chunk)).map(|it| it.ticks).eq(stated));

    let middle = chunks[0].start..chunks.last().unwrap().end;
    trace[middle.clone()].fill(0);
    let opened = Trace::from_bytes(trace).unwrap();
    assert!(opened.diagnostics().is_empty());
    let warnings = Model::build(&opened, &|_, _| {}).unwrap().diagnostics.warnings();
    assert!(warnings[0].contains(&format!("({} bytes cannot", middle.len())), "{warnings:?}");
}

/// The log that the fixture was packed from, but that each site is two addresses in no module.
pub fn format_1_log() -> Vec<u8> {
    const SITES: u8 = 64;
    let trace = fixture();
    let blocks = FORMAT_1.blocks(&trace).into_iter().map(|block| &trace[block]);
    let chunks = Vec::from_iter(blocks.filter(|it| it[KIND_AT] == BlockKind::Chunk as u8));
    let mut note = chunks[0].to_vec();
    note[KIND_AT] = BlockKind::Note as u8;
    let site = |number| [Tag::Site as u8, 6, number, 0, 0x80 + number, 1, 0, 7];
    let notes = (0..SITES).map(|number| FORMAT_1.with_payload(&note, &site(number)));
    let chunks = chunks.iter().map(|it| FORMAT_1.with_payload(it, &FORMAT_1.payload(it)));
    notes.chain(chunks).flatten().collect()
}

#[test]
fn a_folder_of_format_1_logs_opens_whole_or_says_that_it_is_damaged() {
    let (log, folder) = (format_1_log(), tempfile::tempdir().unwrap());
    let open = |log: &[u8], status: &[u8]| {
        std::fs::write(folder.path().join("7-1.log"), log).unwrap();
        std::fs::write(folder.path().join("7-1.status"), status).unwrap();
        Model::open(&folder).unwrap()
    };
    let model = open(&log, &[0; 48]);
    assert!(!model.lost_calls());
    let functions = |model: &Model| Vec::from_iter(model.calls.iter().map(|call| call.function));
    assert_eq!(functions(&model), functions(&harness::open(fixture()).unwrap().model));
    let stack = model.site_of(0.into()).frames().map(|frame| frame.offset);
    assert_eq!(Vec::from_iter(stack), [0x80, 7]);

    for damaged in [open(&log, &[0; 47]), open(&log[9..], &[0; 48])] {
        assert!(damaged.lost_calls());
        assert_eq!(functions(&damaged), functions(&model));
    }
}

/// The warnings and the limits of a folder whose log is one note.
fn said_by_note(format: &Format, trace: &[u8], record: &[u8]) -> [Vec<String>; 2] {
    let mut note = trace[format.blocks(trace).remove(0)].to_vec();
    note[KIND_AT] = BlockKind::Note as u8;
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("7-1.log"), format.with_payload(&note, record)).unwrap();
    std::fs::write(folder.path().join("7-1.status"), [0; 128]).unwrap();
    let mut packed = Vec::new();
    Trace::open(&folder).unwrap().pack(&mut packed, &|_, _| {}).unwrap();
    let said = Trace::from_bytes(packed).unwrap().diagnostics();
    let limits = said.iter().filter(|it| !it.is_warning());
    [said.warnings(), limits.map(ToString::to_string).collect()]
}

#[test]
fn a_notice_of_the_shim_is_worded_when_read_and_an_unknown_one_is_a_warning() {
    let trace = repacked(fixture());
    let said = |notice: u8| {
        said_by_note(&FORMAT_2, &trace, &[Tag::Notice as u8, 5, notice, 2, b'8', 2, b'e'])
    };
    let child = "Child process 8 ran unrecorded: e.".to_string();
    assert_eq!(said(Notice::ChildUnrecorded as u8), [vec![child], vec![]]);
    let counter = "Readings of the CPU counter 8 are missing: the system answered: e.".to_string();
    assert_eq!(said(Notice::CounterRefused as u8), [vec![], vec![counter]]);
    assert!(said(u8::MAX)[0][0].contains("does not know"));
}

#[test]
fn the_sentences_in_format_1_logs_are_kept() {
    let said = |tag| said_by_note(&FORMAT_1, &fixture(), &[tag, 4, 4, b'N', b'o', b'.']);
    assert_eq!(said(36), [vec![], vec!["No."]]);
    assert_eq!(said(37), [vec!["No."], vec![]]);
}
