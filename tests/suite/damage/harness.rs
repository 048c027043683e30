//! What the seeded tests and the fuzzer share: records go in with sound checksums, so that they
//! reach the model, the graph and every analysis.

use clweave::Analysis;
use clweave::explain::{Changes, Explain};
use clweave::model::Model;
use clweave::render::{export, findings, page::page, report::Shown, why::Why, words::ThreadIds};
use clweave::trace::{Error, Trace};
use clweave::wire::{FORMAT_VERSION, FrameHeader, FrameKind};
use std::io::sink;

/// Parts one thread's records from the next one's.
pub const NEXT_THREAD: &[u8] = b"\xfe\xfdTHREAD";

/// A trace whose threads wrote these records.
pub fn trace_of(records: &[u8]) -> Vec<u8> {
    const THREADS: usize = 4;
    let mut file = [&b"CLWEAVE\0"[..], &u32::from(FORMAT_VERSION).to_le_bytes()].concat();
    file.extend(crc32fast::hash(&file).to_le_bytes());
    let mut frame = |kind, thread, payload: &[u8]| {
        file.extend(FrameHeader::new(kind, thread, 0, payload).encode());
        file.extend(payload);
    };
    let manifest =
        br#"{"metrics": ["cpu-time"], "counters": ["cpu-time"], "processes": [{"ending": "exited",
        "threads": {"0": {"tid": 1}, "1": {"tid": 2}, "2": {"tid": 3}, "3": {"tid": 4}}}]}"#;
    frame(FrameKind::Manifest, 0, manifest);
    let mut start = 0;
    let ends =
        memchr::memmem::find_iter(records, NEXT_THREAD).take(THREADS - 1).chain([records.len()]);
    for (end, thread) in ends.zip(0..) {
        frame(FrameKind::Chunk, thread, &records[start..end]);
        start = end + NEXT_THREAD.len();
    }
    frame(FrameKind::Manifest, 0, manifest);
    file
}

pub fn open(bytes: Vec<u8>) -> Result<Analysis, Error> {
    let trace = Trace::from_bytes(bytes)?;
    trace.census();
    Model::build(&trace, &|_, _| {}).map(Analysis::new)
}

/// Runs every analysis and writes every output.
pub fn exercise(analysis: &Analysis) {
    let (model, thread_ids) = (&analysis.model, ThreadIds::Os);
    let (checked, explain) = (analysis.check(), Explain::new(analysis));
    findings::text(model, &checked.findings, thread_ids);
    let report = explain.report(explain.span());
    Shown { analysis, report: &report, checked: &checked, thread_ids }.whole_text();
    let mut changes = Changes::default();
    if let Some(command) = model.commands.indices().next_back() {
        Why { explain: &explain, command, thread_ids }.text(true);
        let _ = changes.scale(model, model.name_of(command), 0.5);
    }
    if let Some(wait) = model.waits.first() {
        let _ = changes.without_wait(model, &model.site_of(wait.call).to_string());
    }
    let _ = explain.whatif(&changes);
    explain.profile();
    let everything = export::Part::span(analysis, 0..=i64::MAX, 100);
    export::dot(analysis, &everything, thread_ids, sink()).unwrap();
    export::json(analysis, sink()).unwrap();
    export::chrome(analysis, thread_ids, sink()).unwrap();
    export::perfetto(analysis, thread_ids, sink()).unwrap();
}

/// Apart from the rest, since compressing the page takes longer than all of it.
pub fn draw(analysis: &Analysis) {
    page(analysis, ThreadIds::Os, sink()).unwrap();
}
