//! The report's other figures.

use super::*;
use crate::support::{Driver, record};
use serde_json::json;

/// Writes of 50 ms and kernels of 20 ms that share no data.
fn overlap(uploads: &str, [after_kernel, after_write]: [&str; 2]) -> (Value, [i64; 3]) {
    let trace = planted(&format!(
        "
        ran = clEnqueueMarkerWithWaitList first
        repeat 4
            wrote = clEnqueueWriteBuffer {uploads} b runs=50ms {after_kernel}
            ran = clEnqueueNDRangeKernel first slow runs=20ms {after_write}
        clFlush second
        clFinish first
        clFinish second
        "
    ));
    let report = report(&trace, &[]);
    let times =
        ["overlapped_ns", "missed_ns", "forbidden_ns"].map(|key| ms(&report["overlap"][key]));
    (report, times)
}

#[test]
fn overlap_is_measured_and_its_lack_explained() {
    let (serial, times) = overlap("first", [""; 2]);
    assert_eq!((&serial["verdict"]["kind"], times), (&json!("transfer"), [0, 0, 80]));
    let write = &serial["commands"][0];
    let figures =
        ["name", "count", "bytes", "median_ns", "bytes_per_second"].map(|key| &write[key]);
    assert_eq!(json!(figures), json!(["write", 4, 4096, 50_000_000, 20_480.0]));

    let (parallel, times) = overlap("second", [""; 2]);
    assert_eq!((&parallel["critical_path"]["by_name"]["slow"], times), (&Value::Null, [80, 0, 0]));

    // This driver runs one command at a time.
    assert_eq!(overlap("second", ["after=ran", "after=wrote"]).1, [0, 80, 0]);
}

#[test]
fn the_export_gives_each_of_a_commands_times() {
    let export =
        planted("clEnqueueNDRangeKernel first slow delay=1ms runs=4ms\nclFinish first").export();
    let times = ["queued", "submitted", "start", "end"].map(|key| ms(&export["commands"][0][key]));
    assert_eq!(times, [0, 0, 1, 5]);
}

#[test]
fn first_launches_and_builds_are_set_apart() {
    let trace = planted(
        "
        clBuildProgram takes=300ms
        clEnqueueNDRangeKernel first slow delay=40ms runs=2ms @app.c:11
        clFinish first @app.c:12
        clBuildProgram takes=100ms @app.c:13
        clEnqueueNDRangeKernel first quick takes=20ms @app.c:14
        clEnqueueNDRangeKernel first slow runs=2ms @app.c:11
        clFinish first @app.c:12
        ",
    );
    let set_up = &report(&trace, &[])["set_up"];
    let times = ["earlier_builds_ns", "builds_ns", "first_launches_ns"].map(|key| ms(&set_up[key]));
    assert_eq!(times, [300, 100, 60]);
    assert_prints(&trace, "set-up", &["report"]);
}

#[test]
fn from_and_to_limit_the_report() {
    let trace = planted(&producer("100ms", "1ms"));
    let part = report(&trace, &["--from", "430000000", "--to", "580ms"]);
    assert_eq!([&part["span_ns"], &part["critical_path"]["by_name"]["slow"]], [150_000_000; 2]);
    // Both kernels reach beyond the window, and count only within it.
    assert_eq!(ms(&part["advice"][0]["saving_ns"]), 149);
    let refused = ["report --from 100s", "report --from 2s --to 1s", "report --to soon"];
    assert_prints(&trace, "window", &[&["report --from 430ms --to 580ms"], &refused[..]].concat());
}

#[test]
fn ranges_are_summed_and_the_slowest_can_be_reported_alone() {
    let frames = [10, 30, 20].map(|length| {
        format!(
            "
            range frame
                wrote = clEnqueueWriteBuffer first a runs=1ms
                clFlush first
                clEnqueueNDRangeKernel second slow wrote runs={length}ms
                clFinish second
            "
        )
    });
    let trace = planted(&frames.concat());
    let range = &report(&trace, &[])["ranges"][0];
    assert_eq!(json!([range["name"], range["count"]]), json!(["frame", 3]));
    assert_eq!(["total_ns", "median_ns", "p99_ns"].map(|key| ms(&range[key])), [63, 21, 31]);
    let [from, to] = ["start", "end"].map(|end| range["slowest"][end].to_string());
    let frame = report(&trace, &["--from", &from, "--to", &to]);
    assert_eq!(frame["span_ns"], range["p99_ns"]);
    assert_eq!([&frame["counts"]["commands"], &frame["counts"]["cross_queue_edges"]], [2, 1]);
}

/// The milliseconds of the critical path whose description begins so.
fn time_of(report: &Value, what: &str) -> i64 {
    let parts = report["critical_path"]["parts"].as_array().unwrap().iter();
    let chosen = parts.filter(|it| it["what"].as_str().unwrap().starts_with(what));
    rounded(chosen.map(|it| it["time_ns"].as_i64().unwrap()).sum())
}

#[test]
fn the_recorders_own_time_is_not_blamed_on_the_program() {
    const OWN: &str = "clweave's own time";
    let whole = report(&planted(&NEEDLESS.replace("@app.c:22", "reading=3ms")), &[]);
    assert_eq!([time_of(&whole, OWN), time_of(&whole, "host code")], [30, 500]);

    // The real shim does read them there.
    let recording = record(Driver::Test, "programs/explain/ticks.c", &["10", "0"]).succeeded();
    assert!(report(&recording, &[])["critical_path"]["parts"].to_string().contains(OWN));
}

/// The setter does not exist while the main thread sleeps.
fn young_setter(enqueue: &str, wait: &str) -> TraceFile {
    planted(&format!(
        "
        clEnqueueNDRangeKernel first slow runs=400ms @app.c:11
        clFinish first @app.c:12
        sleep 300ms
        gate = clCreateUserEvent @app.c:14
        {enqueue}
        thread setter
            sleep 200ms
            clSetUserEventStatus gate @app.c:18
        {wait} @app.c:19
        "
    ))
}

#[test]
fn a_setter_is_not_blamed_for_the_time_before_its_event_existed() {
    let held = young_setter("clEnqueueNDRangeKernel first quick gate @app.c:15", "clFinish first");
    assert_eq!(time_of(&report(&held, &[]), "late user event"), 200);
    assert_prints(&held, "young-setter", &["why q0#1"]);
    for trace in [held, young_setter("", "clWaitForEvents gate")] {
        assert_eq!(ms(&report(&trace, &[])["threads"][0]["on_path_ns"]), 300);
        // The setting moves with what it follows.
        assert_eq!(saving(&trace, &["--scale", "slow=0"]), 400);
    }
}
