//! What recording added, and the run without it.

use super::*;
use serde_json::json;

/// Launches whose calls take 7 µs alone and 17 µs when timed, with 3 µs of clweave's after each.
fn launches(count: usize, length: &str) -> TraceFile {
    planted(&format!(
        "
        repeat {count}
            clEnqueueNDRangeKernel first slow runs={length} takes=17us timing-cost=10us spent=3us @app.c:11
        clFinish first @app.c:13
        "
    ))
}

/// Whether a time is within a fiftieth of some milliseconds.
#[track_caller]
fn assert_about(time: &Value, expected: f64) {
    let time = time.as_f64().unwrap() / 1e6;
    assert!((time - expected).abs() <= expected / 50.0, "{time} ms, not {expected}");
}

#[test]
fn a_launch_bound_program_is_described_without_recording() {
    let trace = launches(1000, "2us");
    let report = report(&trace, &[]);
    assert_about(&report["span_ns"], 21.0);
    assert_about(&report["recording"]["added_ns"], 13.0);
    assert_about(&report["steady"]["work_ns"], 8.0);
    assert_about(&report["steady"]["parts"][0]["time_ns"], 7.0);
    assert_eq!(report["commands"][0]["upper_limit"], true);
    assert_about(&trace.json("whatif", &["--scale", "slow=0.5", "--json"])["steady_ns"], 8.0);
    assert_prints(&trace, "launch-bound", &["report", "whatif --scale slow=0.5"]);
}

#[test]
fn the_host_is_not_blamed_where_the_device_would_decide() {
    // Timing also lengthens each kernel by 6.3 µs. A long run is replayed in samples.
    for count in [1000, 40_000] {
        let (trace, thousands) = (launches(count, "19us"), count as f64 / 1e3);
        let report = report(&trace, &[]);
        assert_about(&report["critical_path"]["by_name"]["(host)"], 21.0 * thousands);
        assert_about(&report["recording"]["added_ns"], 8.3 * thousands);
        assert_about(&report["verdict"]["time_ns"], 12.7 * thousands);
        let said = [&report["verdict"]["kind"], &report["advice"][0]["cure"]];
        assert_eq!(said, [&json!("kernel"), &json!("speed-up-kernel")]);
        // Then the launches decide, at 8 µs each.
        let answer = trace.json("whatif", &["--scale", "slow=0.25", "--json"]);
        assert_about(&answer["predicted_steady_ns"], 8.0 * thousands);
    }
}

#[test]
fn cost_that_is_hidden_behind_long_kernels_adds_nothing() {
    let trace = planted(
        "
        repeat 100
            clEnqueueNDRangeKernel first slow runs=1ms spent=500us @app.c:11
        clFinish first @app.c:13
        ",
    );
    let report = report(&trace, &[]);
    assert_eq!([ms(&report["recording"]["added_ns"]), ms(&report["steady"]["work_ns"])], [0, 100]);
    assert_eq!(report["commands"][0]["upper_limit"], false);
    assert!(!trace.transcript(&["report"]).contains("Recording:"));
}

#[test]
fn the_first_commands_count_though_no_replayed_sample_has_them() {
    let launch = "clEnqueueNDRangeKernel first slow runs=2us";
    let trace = planted(&format!(
        "
        repeat 2000
            {launch} takes=17us timing-cost=10us
        repeat 2500
            repeat 39
                {launch} takes=7us untimed
            {launch} takes=17us timing-cost=10us
        clFinish first
        "
    ));
    assert_about(&report(&trace, &[])["recording"]["added_ns"], 45.0);
}

#[test]
fn a_few_long_kernels_are_not_lost_among_many_short_launches() {
    let short = "repeat 50000
    clEnqueueNDRangeKernel first quick runs=2us takes=17us timing-cost=10us spent=3us @app.c:21
clFinish first @app.c:23";
    let report = report(&planted(&(rounds(10, "slow", "100ms", 11) + short)), &[]);
    assert_eq!(report["steady"]["parts"][0]["what"], "kernel slow");
    assert_about(&report["steady"]["parts"][0]["time_ns"], 1000.0);
    assert_about(&report["steady"]["work_ns"], 1400.0);
}

#[test]
fn untimed_commands_do_not_inherit_the_latency_of_timed_ones() {
    let launch = "clEnqueueNDRangeKernel first slow runs=1us";
    let trace = planted(&format!(
        "
        repeat 20
            repeat 99
                {launch} takes=2us spent=3us untimed
            {launch} takes=12us timing-cost=10us delay=10us
        clFinish first
        "
    ));
    let report = report(&trace, &[]);
    assert_eq!(report["verdict"]["kind"], "host");
    assert_about(&report["steady"]["work_ns"], 6.0);
}

#[test]
fn reading_times_makes_no_iteration_slow() {
    let round = |length: &str, spent: &str| {
        format!(
            "clEnqueueNDRangeKernel first slow runs={length} @app.c:11\n    clFinish first spent={spent} @app.c:12"
        )
    };
    let rounds = [
        (10, "1ms", "1us"),
        (1, "1ms", "9ms"),
        (10, "1ms", "1us"),
        (1, "3ms", "5ms"),
        (10, "1ms", "1us"),
    ];
    let text = rounds
        .map(|(count, length, spent)| format!("repeat {count}\n    {}\n", round(length, spent)));
    let found = &report(&planted(&text.concat()), &[])["loop"];
    assert_eq!([&found["slow"], &found["slowest"][0]["index"]], [1, 21]);
    assert_eq!(found["slowest"][0]["parts"][0]["what"], "kernel slow");
    assert_about(&found["excess_ns"], 2.0);
}

#[test]
fn records_quick_sum_begins_at_the_first_command_too() {
    let start_up = "clCreateKernel spent=100ms\n";
    let trace = planted(&format!(
        "{start_up}{}    clFlush first spent=2ms\n",
        rounds(10, "slow", "1ms", 11)
    ));
    let [added, _] = crate::trace::Trace::open(&trace.trace).unwrap().census().added;
    assert_eq!(rounded(added), 20);
}
