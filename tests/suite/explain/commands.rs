//! `why`, `whatif`, `diff`, and a report on several traces.

use super::*;
use crate::support::{CLWEAVE, Driver, record, text};
use serde_json::json;

#[test]
fn several_traces_name_the_slowest() {
    let slow = planted(&producer("200ms", "1ms"));
    let trace = planted(&producer("1ms", "1ms")).beside("slow.clweave", &slow);
    assert_eq!(trace.json("report", &["slow.clweave", "--json"])["slowest"], "slow.clweave");
    assert_prints(&trace, "several", &["report slow.clweave"]);
}

#[test]
fn why_gives_the_chain_and_the_slack_of_the_others() {
    let trace = planted(&producer("200ms", "50ms"));
    let why = trace.json("why", &["q1#3", "--json"]);
    let chain = why["chain"].as_array().unwrap();
    let nodes: Vec<_> = chain.iter().map(|step| &step["node"]).take(5).collect();
    assert_eq!(nodes, ["q1#3", "q0#3", "q0#2", "q0#1", "q0#0"]);
    let other = &chain[0]["others"][0];
    assert_eq!(json!([other["node"], other["slack_ns"]]), json!(["q1#2", 150_000_000]));
    assert_prints(&trace, "why", &["why q1#3", "why q1#10"]);
}

#[test]
fn whatif_moves_the_bottleneck() {
    let trace = planted(&producer("200ms", "100ms"));
    // The third goes from 2,100 ms to 20 + 10 * 100, since the consumer then decides.
    let changes = ["slow=1", "slow=0.75", "slow=0.1", "quick=0"];
    assert_eq!(changes.map(|scale| saving(&trace, &["--scale", scale])), [0, 500, 1080, 100]);
    let refused = [
        "whatif --scale slwo=2",
        "whatif --scale slow=-1",
        "whatif --scale slow=NaN",
        "whatif --without-wait app.c:1",
        "whatif --without-wait pp.c:15",
    ];
    assert_prints(&trace, "whatif-refusals", &refused);
}

#[test]
fn whatif_saves_nothing_in_a_run_without_commands() {
    let trace = scenario(&["queue = clCreateCommandQueue\nclFinish queue takes=5ms @app.c:3"]);
    assert_eq!(saving(&trace, &["--without-wait", "app.c:3"]), 0);
}

#[test]
fn whatif_without_a_needless_wait_overlaps_host_and_device() {
    let trace = planted(NEEDLESS);
    assert_eq!(saving(&trace, &["--without-wait", "app.c:22"]), 500);
    assert_prints(&trace, "whatif-needless", &["whatif --without-wait app.c:22"]);
}

#[test]
fn a_wait_that_prevents_a_race_is_never_called_needless() {
    let trace = planted(
        "
        filled = clEnqueueMarkerWithWaitList second
        repeat 5
            clFlush second
            clEnqueueNDRangeKernel first slow filled runs=60ms @app.c:11
            clFinish first @app.c:12
            filled = clEnqueueFillBuffer second a @app.c:13
            work 30ms
        clFinish first
        clFinish second
        ",
    );
    let report = report(&trace, &[]);
    let waits = report["advice"].as_array().unwrap().iter().filter(|it| it["kind"] == "wait");
    assert_eq!(Vec::from_iter(waits.map(|it| &it["purpose"])), ["orders"]);
    let kept = trace.json("whatif", &["--without-wait", "app.c:12", "--keep-order", "--json"]);
    assert_eq!(kept["races"], json!([]));
    assert_prints(&trace, "whatif-race", &["whatif --without-wait app.c:12"]);
}

#[test]
fn diff_matches_a_helpers_line_by_its_caller_when_one_run_has_more_callers() {
    let calls = |callers: &[usize]| {
        planted(&String::from_iter(callers.iter().map(|caller| {
            let from = format!("@app.c:{caller}:main");
            format!(
                "repeat 3\n    clEnqueueNDRangeKernel first slow runs=1ms @app.c:4:launch {from}\n    \
                 clFinish first @app.c:5:launch {from}\n"
            )
        })))
    };
    let old = calls(&[20, 40]).beside("new.clweave", &calls(&[10, 20, 30, 40]));
    let diff = old.json("diff", &["new.clweave", "--json"]);
    let statuses =
        diff["waits"].as_array().unwrap().iter().map(|it| it["status"].as_str().unwrap());
    assert_eq!(Vec::from_iter(statuses), ["new", "new", "kept", "kept"]);
}

#[test]
fn diff_finds_the_vanished_wait_and_gates_on_growth() {
    let mended = planted(&NEEDLESS.replace("clFinish first @app.c:22", "clFlush first @app.c:22"));
    let old = planted(NEEDLESS).beside("new.clweave", &mended);
    let diff = old.json("diff", &["new.clweave", "--json"]);
    let (wait, kernel) = (&diff["waits"][0], &diff["commands"][0]);
    let found = json!([wait["status"], wait["old"]["count"], kernel["name"], kernel["status"]]);
    assert_eq!(found, json!(["vanished", 10, "slow", "kept"]));
    assert_prints(
        &old,
        "diff",
        &["diff new.clweave --fail-over 0", "diff new.clweave --fail-over nan"],
    );

    // The other way, the span doubles.
    let new = mended.beside("old.clweave", &old);
    let gate =
        |other, limit| new.run("diff", &[other, "--fail-over", limit]).status.code().unwrap();
    assert_eq!(
        [gate("old.clweave", "99"), gate("old.clweave", "101"), gate("trace.clweave", "0")],
        [1, 0, 0]
    );
}

/// Launches of a kernel named `copy`, which take 10 ms each, and buffer copies, which take 1 ms.
fn two_kinds_of_copy(launches: u32, copies: u32) -> TraceFile {
    planted(&format!(
        "
        copy = clCreateKernel arguments=global
        clSetKernelArg copy a
        repeat {launches}
            clEnqueueNDRangeKernel first copy runs=10ms @app.c:11
        repeat {copies}
            clEnqueueCopyBuffer first a b runs=1ms @app.c:13
        clFinish first @app.c:14
        "
    ))
}

#[test]
fn a_kernel_named_copy_stays_apart_from_buffer_copies() {
    let trace = two_kinds_of_copy(4, 8).beside("new.clweave", &two_kinds_of_copy(8, 3));
    let rows = |json: &Value, row: fn(&Value) -> Value| {
        Value::from_iter(json["commands"].as_array().unwrap().iter().map(row))
    };
    assert_eq!(
        rows(&report(&trace, &[]), |it| json!([it["name"], it["kind"], ms(&it["total_ns"])])),
        json!([["copy", "kernel", 40], ["copy", "copy", 8]])
    );
    let diff = trace.json("diff", &["new.clweave", "--json"]);
    assert_eq!(
        rows(&diff, |it| json!([it["kind"], it["old"]["count"], it["new"]["count"]])),
        json!([["kernel", 4, 8], ["copy", 8, 3]])
    );
    let scales = ["kernel:copy=0.5", "transfer:copy=0.5"];
    assert_eq!(scales.map(|scale| saving(&trace, &["--scale", scale])), [20, 4]);
    assert_prints(&trace, "two-copies", &["report", "diff new.clweave", "whatif --scale copy=0.5"]);
}

#[test]
fn odd_names_stay_text() {
    let recording = record(Driver::Pocl, "cases/odd_names.c", &[]).succeeded();
    let path = recording.trace.to_str().unwrap();
    for (command, argument) in
        [("report", "--all"), ("why", "q0#0"), ("diff", path), ("report", path)]
    {
        let output = recording.run(command, &[argument]);
        assert!(output.status.success() && !output.stdout.is_empty());
        assert!(text(&output.stdout).chars().all(|it| it == '\n' || !it.is_control()), "{command}");
    }
}

#[test]
fn closed_outputs_do_not_change_the_exit_status() {
    let whole = planted(&producer("1ms", "1ms")).beside("empty.clweave", &planted(""));
    let bytes = std::fs::read(&whole.trace).unwrap();
    std::fs::write(whole.folder.path().join("cut"), &bytes[..bytes.len() - 9]).unwrap();
    for (arguments, status) in [
        (&["check", "cut"][..], 2),
        (&["report", "nope"], 2),
        (&["whatif"], 0),
        (&["export", "--format", "dot", "--limit", "1"], 0),
        (&["diff", "empty.clweave", "trace.clweave", "--fail-over", "5"], 2),
    ] {
        let (_, writer) = std::io::pipe().unwrap();
        let mut clweave = std::process::Command::new(CLWEAVE);
        clweave.stdout(writer.try_clone().unwrap()).stderr(writer).current_dir(&whole.folder);
        assert_eq!(clweave.args(arguments).status().unwrap().code(), Some(status), "{arguments:?}");
    }
}
