//! Findings in calls that a library makes, and help that its user can follow.

use super::words;
use crate::support::{TraceFile, text};
use crate::tests::scenario::scenario;
use serde_json::Value;

/// `SIM` stands for the frames of a call inside `sim::step`.
fn trace(text: &str) -> TraceFile {
    scenario(&[&text.replace("SIM", "@/usr/lib/libsim.so+0x10:sim::step")])
}

fn findings(trace: &TraceFile, kind: &str) -> Vec<Value> {
    let all = trace.json("check", &["--json"])["findings"].as_array().unwrap().clone();
    all.into_iter().filter(|it| it["kind"] == kind).collect()
}

fn outline(finding: &Value) -> String {
    let place = words(&finding["sites"][0][0]["place"]);
    format!("{} x{} {place}", words(&finding["severity"]), finding["count"])
}

#[track_caller]
fn assert_help(finding: &Value, part: &str) {
    assert!(words(&finding["help"]).contains(part), "{finding:#}");
}

#[test]
fn a_librarys_cache_is_one_note_and_its_leak_a_warning() {
    let trace = trace(
        "
        queue = clCreateCommandQueue
        blur = clCreateKernel
        repeat 5
            clCreateBuffer SIM @app.c:10
        clCreateBuffer SIM @app.c:11
        repeat 2
            clCreateBuffer @app.c:12
        repeat 12
            clCreateBuffer SIM @app.c:20
            clEnqueueNDRangeKernel queue blur SIM @app.c:20
        clFinish queue
        exit 0 leaking
        ",
    );
    let mut leaks = findings(&trace, "leak");
    leaks.retain(|it| words(&it["message"]).contains("clCreateBuffer"));
    let expected = [
        "warning x2 app.c:12",
        "warning x12 app.c:20 via sim::step",
        "note x6 app.c:10 via sim::step",
    ];
    assert_eq!(Vec::from_iter(leaks.iter().map(outline)), expected);
    assert_help(&leaks[0], "call clReleaseMemObject");
    assert_help(&leaks[1], "sim::step leaves more of these all through the run");
    assert_help(&leaks[2], "change nothing unless");
    assert_eq!(leaks[2]["notes"][0], "also at app.c:11 via sim::step");
}

#[test]
fn all_that_libraries_keep_is_one_note() {
    let trace = trace(
        "
        clCreateContext SIM @app.c:1
        clCreateProgramWithSource @/usr/lib/libfft.so+0x10:fft_plan @app.c:2
        repeat 3
            clCreateKernel @/usr/lib/libphoto.so+0x20:photo_init @/usr/bin/photo+0x30
        exit 0 leaking
        ",
    );
    let [leak] = &findings(&trace, "leak")[..] else { panic!("{:#?}", findings(&trace, "leak")) };
    assert_eq!(outline(leak), "note x5 app.c:1 via sim::step");
    assert_eq!(leak["notes"][0], "they are: context x 1, kernel x 3, program x 1");
}

#[test]
fn what_a_library_makes_for_each_new_kernel_is_no_growth() {
    let step = |it| {
        format!(
            "k{it} = clCreateKernel SIM @app.c:9\nclEnqueueNDRangeKernel queue k{it} SIM @app.c:9\n"
        )
    };
    let steps = String::from_iter((0..12).map(step));
    let trace =
        trace(&format!("queue = clCreateCommandQueue\n{steps}clFinish queue\nexit 0 leaking"));
    let leaks = Vec::from_iter(findings(&trace, "leak").iter().map(outline));
    assert!(leaks.contains(&"note x12 app.c:9 via sim::step".into()), "{leaks:?}");
    assert_eq!(trace.run("check", &["--deny", "leak"]).status.code(), Some(1));
}

/// Two lines at each of which a library launches on two queues, which `maker` made.
fn races(maker: &str) -> Vec<Value> {
    let step = |line| {
        format!(
            "
        clEnqueueNDRangeKernel one spread SIM @app.py:{line}
        clEnqueueNDRangeKernel other gather SIM @app.py:{line}
        clFinish one
        clFinish other"
        )
    };
    let text = format!(
        "
        one = clCreateCommandQueue {maker} @app.py:1
        other = clCreateCommandQueue {maker} @app.py:1
        data = clCreateBuffer size=4096
        spread = clCreateKernel arguments=global
        clSetKernelArg spread data
        gather = clCreateKernel arguments=global
        clSetKernelArg gather data{}{}",
        step(10),
        step(11)
    );
    findings(&trace(&text), "possible-race")
}

#[test]
fn a_race_on_a_librarys_own_queues_is_one_finding_with_no_wait_list_to_edit() {
    let [race] = &races("SIM")[..] else { panic!("{:#?}", races("SIM")) };
    assert_eq!(outline(race), "warning x2 app.py:10 via sim::step");
    assert_help(race, "only the library's authors");
    let said = race.to_string();
    assert!(said.contains("also at app.py:11 via sim::step"), "{said}");
    assert!(!said.contains("wait list") && !said.contains("const"), "{said}");
}

#[test]
fn races_on_the_users_queues_stay_apart() {
    let races = races("");
    assert_eq!(races.len(), 2);
    assert_help(&races[0], "wait for q0#0 to finish before the call that enqueues q1#0");
}

#[test]
fn other_faults_of_a_library_name_its_function() {
    let trace = trace(
        "
        one = clCreateCommandQueue SIM @app.c:1
        other = clCreateCommandQueue SIM @app.c:1
        blur = clCreateKernel
        clEnqueueBarrier other SIM @app.c:2
        clEnqueueBarrier other SIM @app.c:3
        clCreateBuffer result=-61 SIM @app.c:4
        done = clEnqueueNDRangeKernel one blur SIM @app.c:5
        clEnqueueNDRangeKernel other blur done SIM @app.c:5
        clFinish other SIM @app.c:5
        clEnqueueNDRangeKernel other blur runs=1s SIM @app.c:6
        exit 0
        ",
    );
    for kind in ["deprecated-call", "failed-call", "missing-flush", "unfinished"] {
        let [finding] = &findings(&trace, kind)[..] else { panic!("{kind}") };
        assert_help(finding, "sim::step");
        assert!(!words(&finding["help"]).contains(" cl"), "{finding:#}");
    }
}

#[test]
fn a_release_inside_a_library_is_shown_after_the_users_line() {
    let trace = trace(
        "
        queue = clCreateCommandQueue
        data = clCreateBuffer size=64
        clFlush queue SIM @app.c:4
        clReleaseMemObject data @/usr/lib/libsim.so+0x90
        clEnqueueReadBuffer queue data result=-38 @app.c:5
        ",
    );
    let said = text(&trace.run("check", &[]).stdout);
    assert!(said.contains("::: app.c:4 via sim::step or later"), "{said}");
}

#[test]
fn a_creation_is_blamed_for_a_null_only_if_one_failed() {
    let trace = trace(
        "
        clCreateKernel result=-46 @app.c:1
        clReleaseMemObject memobj=0 result=-38 @app.c:2
        clRetainMemObject memobj=0 result=-38 @app.c:3
        clCreateBuffer result=-61 @app.c:4
        clRetainMemObject memobj=0 result=-38 @app.c:5
        clCreateBuffer @app.c:4
        clRetainMemObject memobj=0 result=-38 @app.c:6
        ",
    );
    let failed = findings(&trace, "failed-call");
    assert_help(&failed[1], "skip the release when `memobj` is NULL");
    assert_help(&failed[2], "`memobj` is never set");
    assert_eq!(failed[3]["sites"][1][0]["line"], 5);
    // A second try has succeeded, so this one may have nothing to do with the first.
    assert_help(&failed[4], "clCreateBuffer failed earlier, at app.c:4");
    let said = text(&trace.run("check", &[]).stdout);
    assert_eq!(said.matches("not quoted").count(), 1, "{said}");
}
