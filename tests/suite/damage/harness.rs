//! What the seeded tests and the fuzzer share: records go in with sound checksums, so that they
//! reach the model, the graph and every analysis.

use clweave::Analysis;
use clweave::explain::{Changes, Explain};
use clweave::model::Model;
use clweave::render::{
    export, findings,
    page::{Shown, page},
    report::Results,
    why::Why,
    words::ThreadIds,
};
use clweave::trace::{Error, Packer, Trace};
use clweave::wire::BlockHeader;
use std::io::sink;
use std::path::Path;

/// Ends one thread's records, or one file, in an input that holds several.
pub const NEXT_PART: &[u8] = b"\xfe\xfdNEXT";
/// The files that an input's parts become.
pub const LOG_FILES: [&str; 4] = ["7-1.log", "7-1.status", "7-1.0.live", "ends-0-0-0"];

/// Up to four parts.
pub fn parts(input: &[u8]) -> impl Iterator<Item = &[u8]> {
    let ends = memchr::memmem::find_iter(input, NEXT_PART).take(3).chain([input.len()]);
    ends.scan(0, |start, end| Some(&input[std::mem::replace(start, end + NEXT_PART.len())..end]))
}

pub fn write_logs(folder: &Path, files: impl Iterator<Item = impl AsRef<[u8]>>) {
    for (name, bytes) in LOG_FILES.into_iter().zip(files) {
        std::fs::write(folder.join(name), bytes).unwrap();
    }
}

/// A trace whose threads wrote these records, with the fixtures' functions and one that is unknown.
pub fn trace_of(records: &[u8]) -> Vec<u8> {
    let known = include_str!("../../../src/trace/format1/functions.txt");
    let unknown = "clEnqueueNewKHR Enqueue(Other) Of(Queue):h2 List(New):[h20] Text:text";
    trace_with(&format!("{known}{unknown}"), records)
}

/// The same with any function table.
pub fn trace_with(functions: &str, records: &[u8]) -> Vec<u8> {
    let threads =
        serde_json::json!({"0": {"tid": 1}, "1": {"tid": 2}, "2": {"tid": 3}, "3": {"tid": 4}});
    let manifest = serde_json::json!({
        "metrics": ["cpu-time"],
        "counters": ["cpu-time"],
        "function_tables": [functions],
        "processes": [{"ending": "exited", "threads": threads}],
    });
    let mut file = Vec::new();
    let mut packer = Packer::new(&mut file, manifest.to_string().as_bytes()).unwrap();
    for (records, thread) in parts(records).zip(0..) {
        packer.add(BlockHeader::chunk(thread, 0), records).unwrap();
    }
    packer.finish().unwrap();
    file
}

fn analyse(trace: &Trace) -> Result<Analysis, Error> {
    trace.census();
    Model::build(trace, &|_, _| {}).map(Analysis::new)
}

pub fn open(bytes: Vec<u8>) -> Result<Analysis, Error> {
    analyse(&Trace::from_bytes(bytes)?)
}

/// Whatever opens gives a model, and packs into a file that holds the same calls.
pub fn repack(opened: Result<Trace, Error>, with_outputs: bool) {
    let (Ok(trace), mut packed) = (opened, Vec::new()) else { return };
    let model = Model::build(&trace, &|_, _| {}).unwrap();
    if with_outputs {
        list_calls(&trace, &model);
        check_in_batches(&trace, &model);
        exercise(&Analysis::new(model));
    }
    trace.pack(&mut packed, &|_, _| {}).unwrap();
    let again = Trace::from_bytes(packed).expect("the reader takes what the writer wrote");
    assert_eq!(again.census().calls, trace.census().calls);
}

/// Tiny batches have every call once.
fn check_in_batches(trace: &Trace, model: &Model) {
    use clweave::batches::{Limits, Read, Reading, fold};
    let reading = Reading { limits: Limits::tiny(2), ..Reading::default() };
    if let Read::Many { last, checked, .. } =
        fold(trace, &reading, &|_, _| {}, || (), |_, _| {}).unwrap()
    {
        findings::text(&last.model, &checked.findings, ThreadIds::Os);
        assert_eq!(checked.calls, model.call_count());
    }
}

/// The log stands for every call once.
fn list_calls(trace: &Trace, model: &Model) {
    use clweave::model::log::{Objects, Reader, Selection};
    let (lines, mut count) = (clweave::render::calls::Lines::new(model, ThreadIds::Os), 0);
    let all = Selection { accepts: &|_| true, objects: &[], until: i64::MAX, folds_polls: true };
    let listed = Reader::new(trace, usize::MAX, 0).for_each(&Objects::new(model), all, |line| {
        lines.of(&line);
        count += line.count as usize;
        Ok(())
    });
    assert_eq!(listed.ok().map(|()| count), Some(model.call_count()));
}

/// Runs every analysis and writes every output.
pub fn exercise(analysis: &Analysis) {
    let (model, thread_ids) = (&analysis.model, ThreadIds::Os);
    let (checked, explain) = (analysis.check(), Explain::new(analysis));
    findings::text(model, &checked.findings, thread_ids);
    let report = explain.report(explain.span());
    Results { analysis, report: &report, checked: &checked, thread_ids }.whole_text();
    let mut changes = Changes::default();
    if let Some(command) = model.commands.indices().next_back() {
        Why { explain: &explain, command, thread_ids }.text(true);
        let _ = changes.scale(model, model.name_of(command), 0.5);
    }
    if let Some(wait) = model.waits.first() {
        let _ = changes.without_wait(model, &model.site_of(wait.call).to_string());
    }
    let _ = explain.whatif(&changes);
    let runs = [explain.profile("trace")];
    clweave::explain::Diff::new(&runs, &runs, 0.0).obstacles();
    let everything = export::Subgraph::span(analysis, 0..=i64::MAX, 100);
    export::dot(analysis, &everything, thread_ids, sink()).unwrap();
    export::json(analysis, sink()).unwrap();
    export::chrome(analysis, thread_ids, sink()).unwrap();
    export::perfetto(analysis, thread_ids, sink()).unwrap();
}

/// Apart from the rest, since compressing the page takes longer than all of it.
pub fn draw(analysis: &Analysis) {
    let (checked, explain) = (analysis.check(), Explain::new(analysis));
    let report = explain.report(explain.span());
    let results =
        Results { analysis, report: &report, checked: &checked, thread_ids: ThreadIds::Os };
    page(&results, &[Shown { explain: &explain, window: Default::default() }], "", sink()).unwrap();
}
