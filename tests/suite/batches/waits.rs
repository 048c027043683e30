//! No wait is called needless on the evidence of a part of the run.

use super::commands::{json, run};
use crate::support::TraceFile;
use crate::tests::scenario::scenario;

/// So many rounds, each followed by these lines. The wait is at line 12.
fn trace(phases: &[(usize, &str)]) -> TraceFile {
    let objects = "
        queue = clCreateCommandQueue
        other = clCreateCommandQueue
        data = clCreateBuffer size=4096
        blur = clCreateKernel arguments=write_only
        clSetKernelArg blur data";
    let launch = "clEnqueueNDRangeKernel queue blur runs=1ms @app.c:11";
    let phase = |&(count, before): &(usize, &str)| {
        let (before, after) = before.split_once('|').unwrap();
        let lines = [launch, before, "clFinish queue @app.c:12", after, "work 1ms"];
        let lines = lines.iter().filter(|it| !it.is_empty()).map(|it| format!("    {it}\n"));
        format!("repeat {count}\n{}", String::from_iter(lines))
    };
    scenario(&[objects, &String::from_iter(phases.iter().map(phase)), "clFinish queue @app.c:30"])
}

const FREE: &str = "|";
const RACES: &str = "|clEnqueueReadBuffer other data blocking runs=10us @app.c:13";
const DELIVERS: &str = "clEnqueueReadBuffer queue data runs=10us @app.c:14|";

#[test]
fn whatif_judges_a_lines_waits_outside_the_window_too() {
    let trace = trace(&[(300, FREE), (5, RACES)]);
    let words = ["whatif", "--json", "--without-wait", "app.c:12", "--to", "20ms"];
    let [whole, part] = ["", "40"].map(|batch| json(&trace, batch, &words));
    assert_eq!([&whole["purpose"], &part["purpose"]], ["orders", "unchecked"]);
    assert!(part["warnings"][0].as_str().unwrap().contains("only that was checked"), "{part}");
}

#[test]
fn a_line_may_have_a_call_that_the_window_never_reaches() {
    let trace = scenario(&["
        queue = clCreateCommandQueue
        data = clCreateBuffer
        blur = clCreateKernel
        repeat 20
            clEnqueueNDRangeKernel queue blur runs=1ms @app.c:11
            clFinish queue @app.c:12:step @app.c:30:main
        clEnqueueReadBuffer queue data @app.c:14
        clFinish queue @app.c:12:step @app.c:31:main
    "]);
    let words = ["whatif", "--json", "--without-wait", "app.c:12", "--to", "10ms"];
    assert_eq!(json(&trace, "", &words)["purpose"], "delivers");
}

#[test]
fn whatif_gives_the_reasons_of_every_batch() {
    let trace = trace(&[(100, RACES), (100, FREE), (100, DELIVERS)]);
    let all = json(&trace, "20", &["whatif", "--json", "--without-wait", "app.c:12"]);
    let warnings = all["warnings"].to_string();
    assert_eq!((&all["purpose"], all["races"].as_array().unwrap().len()), (&"delivers".into(), 1));
    for words in ["prevented a race", "delivers the data", "read in batches"] {
        assert!(warnings.contains(words), "{warnings}");
    }
}

#[test]
fn a_report_in_batches_never_says_to_remove_a_wait() {
    let report = |phases: &[_], batch| {
        let (_, text, _) = run(&trace(phases), batch, &["report"]);
        Vec::from_iter(text.split_whitespace()).join(" ")
    };
    assert!(report(&[(300, FREE)], "").contains(": remove clFinish"));
    let free = report(&[(300, FREE)], "40");
    assert!(free.contains("see whether the program can do without clFinish"), "{free}");
    assert!(free.contains("only that was checked") && !free.contains("prevents no race"), "{free}");
    let mixed = report(&[(300, FREE), (300, &RACES.replace("10us", "1ms"))], "40");
    assert!(mixed.contains("Changes most worth") && !mixed.contains("do without"), "{mixed}");
}

#[test]
fn whatif_leaves_out_what_recording_added_only_once() {
    let trace = scenario(&["
        queue = clCreateCommandQueue
        blur = clCreateKernel
        repeat 400
            clEnqueueNDRangeKernel queue blur runs=100us spent=20us
            clFinish queue spent=20us
    "]);
    let [report, whatif] = [&["report", "--json"][..], &["whatif", "--json", "--scale", "blur=2"]]
        .map(|words| json(&trace, "50", words));
    assert!(report["steady"]["added_ns"].as_i64() > Some(0));
    assert_eq!(whatif["steady_ns"], report["steady"]["work_ns"]);
}
