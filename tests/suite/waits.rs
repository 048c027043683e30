//! A wait is called needless only if nothing relies on it. Otherwise its cost is given, with what
//! it protects. `check/random/waits.rs` holds the same against a naive model.

use crate::support::*;
use serde_json::{Value, json};

const WAITS: &str = "programs/explain/waits.c";

fn scene(driver: Driver, mode: &str) -> Recording {
    let environment = [("TEST_DRIVER_COMMANDS", "add_one=30ms,slow=10ms")];
    record_with(driver, &[], &environment, program(WAITS), &[mode]).succeeded()
}

fn without(recording: &TraceFile, place: &str) -> Value {
    recording.json("whatif", &["--without-wait", place, "--json"])
}

fn kinds(judged: &Value) -> Vec<&str> {
    judged["protects"].as_array().unwrap().iter().map(|it| it["kind"].as_str().unwrap()).collect()
}

fn wait_advice(recording: &TraceFile) -> Vec<Value> {
    let mut advice = recording.json("report", &["--json"])["advice"].as_array().unwrap().clone();
    advice.retain(|it| it["kind"] == "wait");
    advice
}

/// The report prices the wait, and warns of it in the words of `whatif`.
#[track_caller]
fn assert_warned(recording: &Recording, place: &str, purpose: &str, kind: &str, named: &str) {
    let (predicted, advice) = (without(recording, place), &wait_advice(recording)[0]);
    assert_eq!((&predicted["purpose"], kinds(&predicted)), (&json!(purpose), vec![kind]));
    assert_eq!((&advice["purpose"], kinds(advice)), (&json!(purpose), vec![kind]));
    let (said, warning) = (advice["text"].as_str().unwrap(), predicted["warnings"][0].as_str());
    assert!(
        said.contains(&format!("clFinish at {place} (")) && !said.starts_with("remove"),
        "{said}"
    );
    assert!(said.contains(warning.unwrap()) && said.contains(named), "{said}");
    assert!(advice["saving_ns"].as_i64() > Some(0));
    assert!(!text(&recording.run("report", &[]).stdout).contains("needless"));
}

#[test]
fn only_the_free_one_of_needed_waits_is_needless() {
    let source = "cases/needed_waits.c";
    let environment = [("TEST_DRIVER_COMMANDS", "slow=5ms")];
    let run = |mode| record_with(Driver::Test, &[], &environment, program(source), &[mode]);
    let place = marked(source, "wait");
    assert_warned(&run("staging"), &place, "protects", "write_source", "second array");
    assert_warned(&run("timed"), &place, "protects", "times", "reads a command's times");

    let free = run("free");
    let advice = &wait_advice(&free)[0];
    assert_eq!(advice["purpose"], "needless");
    assert!(advice["text"].as_str().unwrap().contains("call clFlush in its place"), "{advice}");
    assert_eq!(without(&free, &place)["warnings"], json!([]));
    let said = text(&free.run("whatif", &["--without-wait", &place]).stdout);
    assert!(said.contains(&format!("Taken out: clFinish at {place} (40 waits)")), "{said}");
}

#[test]
fn each_reliance_is_named_with_its_line() {
    for (mode, purpose, kind, named) in [
        ("read", "delivers", "result", marked(WAITS, "read")),
        ("host-pointer", "delivers", "host_pointer", marked(WAITS, "launch")),
        ("mapped", "delivers", "mapped_memory", marked(WAITS, "launch")),
        ("write", "protects", "write_source", marked(WAITS, "write")),
        ("times", "protects", "times", marked(WAITS, "times")),
        ("status", "protects", "status", "case.h:".into()),
        ("callback", "protects", "callback", marked(WAITS, "callback")),
        ("user-event", "protects", "user_event", marked(WAITS, "set")),
        ("last", "protects", "last_wait", marked(WAITS, "launch")),
        ("last-quit", "protects", "last_wait", marked(WAITS, "launch")),
        ("gl", "unchecked", "unknown_memory", marked(WAITS, "gl")),
        ("unrecorded", "unchecked", "unrecorded_call", "clEnqueueWorkTEST".into()),
    ] {
        assert_warned(&scene(Driver::Test, mode), &marked(WAITS, "wait"), purpose, kind, &named);
    }
}

#[test]
fn shared_and_unknown_memory_on_real_drivers() {
    for (mode, kind) in [("svm", "shared_memory"), ("native", "unknown_memory")] {
        assert_eq!(kinds(&without(&scene(Driver::Pocl, mode), &marked(WAITS, "wait"))), [kind]);
    }
}

test_on!(a_command_buffers_memory_is_unknown: Intel);
fn a_command_buffers_memory_is_unknown(driver: Driver) {
    let source = "programs/extensions/by_address.c";
    let recording = record(driver, source, &["command-buffers"]).succeeded();
    let predicted = without(&recording, &marked(source, "command buffer"));
    assert!(kinds(&predicted).contains(&"unknown_memory"), "{predicted}");
}

#[test]
fn a_search_that_ran_out_of_budget_proves_nothing() {
    let predicted = without(&scene(Driver::Test, "crowd"), &marked(WAITS, "wait"));
    assert_eq!(predicted["purpose"], "unchecked");
    assert!(predicted["warnings"][0].as_str().unwrap().contains("budget"), "{predicted}");
}

#[test]
fn the_page_gives_the_same_warning() {
    let recording = scene(Driver::Test, "write");
    let predicted = without(&recording, &marked(WAITS, "wait"));
    let page = crate::tests::outputs::private::page(&recording, &[]);
    assert!(page.contains(predicted["warnings"][0].as_str().unwrap()));
}

#[test]
fn caution_leaves_needless_waits_needless() {
    for mode in ["plain", "blocking-write", "times-at-end"] {
        let predicted = without(&scene(Driver::Test, mode), &marked(WAITS, "wait"));
        assert_eq!(predicted["purpose"], "needless", "{mode}: {predicted}");
    }
}

#[test]
fn a_second_wait_for_a_read_is_no_proof() {
    let (place, again) = (marked(WAITS, "wait"), marked(WAITS, "again"));
    let recording = scene(Driver::Test, "read-twice");
    assert_warned(&recording, &place, "delivers", "result", &format!("later wait at {again}"));
}

#[test]
fn another_threads_wait_is_no_proof() {
    let predicted = without(&scene(Driver::Test, "two-threads"), &marked(WAITS, "second"));
    assert_eq!(kinds(&predicted), ["result"]);

    let late = |mode| without(&scene(Driver::Test, mode), &marked(WAITS, "late"));
    assert_eq!(kinds(&late("late")), ["result"]);
    assert!(!kinds(&late("late-blocking")).contains(&"result"));
}

#[test]
fn kernels_on_two_queues_may_share_a_program_scope_variable() {
    let long = "-DPADDING ".repeat(500) + "-cl-std=CL2.0";
    for (options, mode, expected) in [
        (&long[..], "two-queues", &["program_variables"][..]),
        ("-cl-std=CL2.0", "two-queues", &["program_variables"]),
        ("-cl-std=CL2.0", "one-queue", &[]),
        ("-cl-std=CL1.2", "two-queues", &[]),
        ("", "two-queues", &[]),
    ] {
        let recording = record(Driver::Test, WAITS, &[options, mode]).succeeded();
        let predicted = without(&recording, &marked(WAITS, "variables"));
        assert_eq!(kinds(&predicted), expected, "{options} {mode}");
    }
    let named = [("TEST_DRIVER_NAME", "Imitation of NVIDIA")];
    let recording = record_with(Driver::Test, &[], &named, program(WAITS), &["", "two-queues"]);
    assert_eq!(kinds(&without(&recording, &marked(WAITS, "variables"))), ["program_variables"]);
}

#[test]
fn of_two_waits_that_stand_in_for_each_other_one_is_needless() {
    // Either wait keeps the first kernel from racing with the fill. Were they about equally long,
    // the report would speak only of taking out both. The host's work comes in parts, so that
    // both waits rank above it in the advice.
    let trace = crate::tests::scenario::scenario(&["
        queue = clCreateCommandQueue
        other = clCreateCommandQueue
        data = clCreateBuffer
        spare = clCreateBuffer
        kernel = clCreateKernel arguments=global
        filled = clEnqueueMarkerWithWaitList other
        clFlush other
        repeat 6
            clSetKernelArg kernel data
            clEnqueueNDRangeKernel queue kernel filled runs=70ms @app.c:3
            clFinish queue @app.c:1
            work 25ms
            clFlush other
            work 25ms
            clFlush other
            work 20ms
            clSetKernelArg kernel spare
            clEnqueueNDRangeKernel queue kernel runs=30ms @app.c:3
            clFinish queue @app.c:2
            filled = clEnqueueFillBuffer other data
            work 15ms
            clFlush other
            work 15ms
        clFinish queue
        clFinish other
    "]);
    for place in ["app.c:1", "app.c:2"] {
        assert_eq!(without(&trace, place)["purpose"], "needless");
    }
    let mut purposes =
        Vec::from_iter(wait_advice(&trace).iter().map(|it| it["purpose"].to_string()));
    purposes.sort();
    assert_eq!(purposes, [r#""needless""#, r#""orders""#]);
    let both = ["--without-wait", "app.c:1", "--without-wait", "app.c:2", "--json"];
    assert_eq!(trace.json("whatif", &both)["purpose"], "orders");
}

#[test]
fn the_finish_after_a_blocking_write_orders_the_other_queue() {
    let source = "cases/blocking_write.c";
    let recording = record(Driver::Pocl, source, &["mended"]).succeeded();
    let predicted = without(&recording, &marked(source, "mend"));
    assert_eq!(predicted["purpose"], "orders");
    assert_eq!(predicted["races"][0]["commands"], json!(["q0#0", "q1#0"]));
}

#[test]
fn pyopencl_waits_twice_for_a_result_that_is_used() {
    let script = repository("tests/apps/used_result.py");
    let python = tools().join("venv/bin/python");
    let recording = record_with(Driver::Pocl, &[], &[], python, &[script.to_str().unwrap()]);
    let model = recording.succeeded().model();
    let graph = clweave::graph::Graph::new(&model);
    let mut reads = Vec::from_iter(model.waits.indices());
    reads.retain(|&it| model.calls[model.waits[it].call].function.name() == "clEnqueueReadBuffer");
    let needs = clweave::check::Needs::of(&model, &graph, &reads, clweave::check::Races::Search);
    assert_eq!((reads.len(), needs.purpose()), (100, clweave::check::Purpose::Delivers));
    assert!(needs.is_only_signal());
}

#[test]
fn a_staging_array_under_clblast_is_protected() {
    let source = "apps/two_layers.cpp";
    let program = compile(source, "two_layers", &["-lclblast", "-lOpenCL"]);
    let recording = record_with(Driver::Pocl, &[], &[], program, &[]).succeeded();
    let predicted = without(&recording, &marked(source, "wait"));
    assert_eq!(kinds(&predicted), ["result", "write_source"]);
    assert!(predicted["warnings"][0].as_str().unwrap().contains(&marked(source, "write")));
}

#[test]
fn the_example_pipeline_is_told_what_the_trace_cannot_show() {
    let arguments = ["--frames", "6", "--kib", "64"];
    let recording = record_with(Driver::Pocl, &[], &[], example("pipeline"), &arguments);
    let source = std::fs::read_to_string(repository("examples/pipeline.rs")).unwrap();
    let line = source.lines().position(|line| line.contains("download.finish()")).unwrap() + 1;
    let predicted = without(&recording.succeeded(), &format!("pipeline.rs:{line}"));
    assert_eq!(kinds(&predicted), ["result", "write_source"]);
    assert!(predicted["warnings"][1].as_str().unwrap().contains("leaves their memory alone"));
}
