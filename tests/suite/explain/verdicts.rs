//! What is said to decide the run time.

use super::*;
use serde_json::json;

/// Checks the verdict's kind and time, and keeps the whole screen. Gives the JSON.
#[track_caller]
fn assert_verdict(trace: &TraceFile, name: &str, kind: &str, time: i64) -> Value {
    let (report, screen) = (report(trace, &[]), trace.transcript(&["report"]));
    let verdict = &report["verdict"];
    assert_eq!((&verdict["kind"], ms(&verdict["time_ns"])), (&json!(kind), time), "{screen}");
    assert!(screen.lines().skip(1).count() <= 50, "{screen}");
    assert_snapshot(&format!("explain/{name}"), &screen);
    report
}

#[test]
fn a_slow_producer() {
    let report = assert_verdict(&planted(&producer("40ms", "1ms")), "producer", "kernel", 401);
    assert_eq!(ms(&report["queues"][1]["idle_ns"]["other_queue"]), 400 - 9);
    let waits = &report["queue_waits"][0];
    assert_eq!([&waits["waiter"], &waits["producer"], &waits["edges"]], [1, 0, 10]);
}

fn idle_host(pause: &str) -> String {
    format!(
        "
        cpu-time
        repeat 4
            clEnqueueNDRangeKernel first quick runs=1ms @app.c:31
            clFinish first @app.c:32
            {pause} 250ms
            clEnqueueNDRangeKernel first quick runs=1ms @app.c:34
        clFinish first spins @app.c:36
        "
    )
}

#[test]
fn a_host_that_sleeps_or_computes() {
    for (pause, share) in [("sleep", 0.0), ("work", 1.0)] {
        let report = assert_verdict(&planted(&idle_host(pause)), pause, "host", 1000);
        assert_eq!(ms(&report["queues"][0]["idle_ns"]["host"]), 1000);
        let shares =
            [&report["critical_path"]["parts"][0], &report["waits"][0], &report["waits"][1]];
        let shares = shares.map(|it| (it["cpu_share"].as_f64().unwrap() * 1e3).round() / 1e3);
        assert_eq!(shares, [share, 0.0, 1.0]);
    }
}

#[test]
fn a_late_user_event() {
    let trace = planted(
        "
        gate = clCreateUserEvent @app.c:41
        filled = clEnqueueFillBuffer first a gate @app.c:42
        clFlush first
        clEnqueueMarkerWithWaitList second filled @app.c:44
        thread setter
            sleep 300ms
            clSetUserEventStatus gate @app.c:47
        clFinish second @app.c:49
        ",
    );
    let queues = &assert_verdict(&trace, "user-event", "user_event", 300)["queues"];
    assert_eq!(
        [&queues[0]["idle_ns"]["user_event"], &queues[1]["idle_ns"]["other_queue"]].map(ms),
        [300; 2]
    );
    let why = trace.json("why", &["q1#0", "--json"]);
    let nodes: Vec<_> = why["chain"].as_array().unwrap().iter().map(|step| &step["node"]).collect();
    assert_eq!(nodes, ["q1#0", "q0#0", "user_event:0"]);
}

#[test]
fn a_needless_finish() {
    let report = assert_verdict(&planted(NEEDLESS), "needless", "wait", 500);
    assert_eq!(report["advice"][0]["purpose"], "needless");
}

#[test]
fn a_late_flush() {
    let trace = scenario(&[
        "device gpu lazy",
        OBJECTS,
        "
        clEnqueueNDRangeKernel first quick @app.c:51
        sleep 400ms
        clFinish first @app.c:53
        ",
    ]);
    assert_eq!(
        assert_verdict(&trace, "late-flush", "driver", 400)["set_up"]["first_launches_ns"],
        0
    );
}

#[test]
fn a_flush_of_another_queue_leaves_a_late_flush_late() {
    for unrelated in ["", "clFlush second @app.c:52"] {
        let text = format!(
            "
            repeat 3
                clEnqueueFillBuffer first a runs=100ms @app.c:51
                {unrelated}
                sleep 100ms
                clFinish first @app.c:54
            "
        );
        let advice = &report(&scenario(&["device gpu lazy", OBJECTS, &text]), &[])["advice"][0];
        let words = advice["text"].as_str().unwrap();
        assert!(words.starts_with("call clFlush after the enqueue at app.c:51"), "{words}");
        assert_eq!(ms(&advice["saving_ns"]), 300);
    }
}

#[test]
fn a_worker_that_the_main_thread_joins() {
    let trace = planted(
        "
        clEnqueueNDRangeKernel first quick @app.c:61
        thread worker
            repeat 10
                clEnqueueNDRangeKernel second slow runs=100ms @app.c:64
            clFinish second @app.c:65
        join worker
        clEnqueueReadBuffer first a blocking @app.c:67
        ",
    );
    assert_verdict(&trace, "join", "kernel", 1000);
    assert!(trace.transcript(&["report --thread-id pthread"]).contains("worker (0x65000)"));
    assert_eq!(saving(&trace, &["--scale", "slow=0.5"]), 500);
}

#[test]
fn a_callback_inside_a_call_is_the_programs_own_code() {
    let trace = planted(
        "
        done = clEnqueueNDRangeKernel first quick @app.c:71
        clFinish first @app.c:72
        clSetEventCallback done pfn_notify=rest @app.c:73
            callback rest
                sleep 500ms
        clEnqueueReadBuffer first a blocking @app.c:75
        ",
    );
    let report = assert_verdict(&trace, "inline-callback", "host", 500);
    assert!(report["advice"][0]["text"].as_str().unwrap().starts_with("shorten the callback"));
}

#[test]
fn a_native_kernel() {
    let trace =
        planted("clEnqueueNativeKernel first runs=500ms @app.c:81\nclFinish first @app.c:82");
    let report = assert_verdict(&trace, "native", "kernel", 500);
    assert!(report["advice"][0]["text"].as_str().unwrap().contains("speed up native kernel,"));
}

#[test]
fn no_command() {
    let report = report(&planted(""), &[]);
    assert_eq!([&report["span_ns"], &report["counts"]["queues"]], [0, 2]);
    assert_eq!(report["verdict"]["kind"], "nothing");
}

/// 200 launches of each kernel, of which one in twenty is timed.
fn partly_timed(timing: &str) -> TraceFile {
    planted(&format!(
        "
        timing {timing}
        repeat 10
            clEnqueueNDRangeKernel first slow runs=4ms @app.c:91
            clEnqueueNDRangeKernel first quick runs=1ms @app.c:92
            repeat 19
                clEnqueueNDRangeKernel first slow runs=4ms untimed @app.c:91
                clEnqueueNDRangeKernel first quick runs=1ms untimed @app.c:92
        clFinish first @app.c:94
        "
    ))
}

#[test]
fn sampled_times_are_estimates() {
    let trace = partly_timed("sampled");
    let report = assert_verdict(&trace, "sampled", "kernel", 1000);
    let slow = &report["commands"][0];
    assert_eq!(
        (&report["basis"], &slow["measured"], ms(&slow["total_ns"])),
        (&json!("estimated"), &json!(10), 800)
    );
    assert!(trace.transcript(&["whatif --scale slow=2"]).contains("estimates"));
}

#[test]
fn without_times_they_are_said_to_be_needed() {
    let trace = partly_timed("off").beside("sampled.clweave", &partly_timed("sampled"));
    let report = report(&trace, &[]);
    assert_eq!(report["verdict"]["kind"], "needs_times");
    assert_eq!(
        [&report["commands"][0]["count"], &report["commands"][0]["total_ns"]],
        [&json!(200), &Value::Null]
    );
    assert_prints(
        &trace,
        "untimed",
        &["report", "why q0#9", "diff sampled.clweave", "whatif --scale slow=2"],
    );
}

#[test]
fn a_hang_gets_no_advice() {
    let trace = planted(
        "
        gate = clCreateUserEvent @app.c:41
        filled = clEnqueueFillBuffer first a gate @app.c:42
        clFlush first @app.c:43
        clEnqueueMarkerWithWaitList second filled @app.c:44
        thread alarm
            sleep 2s
            signal 14
        clFinish second @app.c:49
        ",
    );
    let report = report(&trace, &[]);
    assert_eq!([&report["advice"], &report["waits"][0]["never_returned"]], [&json!([]), &json!(1)]);
    assert_prints(&trace, "hang", &["report", "why q1#0", "why q0#1"]);
}

#[test]
fn time_from_several_lines_is_not_charged_to_one() {
    let trace = planted(
        "
        clEnqueueWriteBuffer first a runs=30ms @app.c:11
        clEnqueueWriteBuffer first a runs=40ms @app.c:12
        clEnqueueWriteBuffer first a runs=30ms @app.c:13
        clFinish first @app.c:14
        ",
    );
    let report = report(&trace, &[]);
    for said in [&report["verdict"]["text"], &report["advice"][0]["text"]] {
        assert!(said.as_str().unwrap().contains("at app.c:12 and 2 other places"), "{said}");
    }
}

#[test]
fn a_wait_that_prevents_a_race_cannot_go_though_a_later_one_covers_its_write() {
    for (buffer, can_go) in [("a", false), ("b", true)] {
        let trace = planted(&format!(
            "
            sent = clEnqueueWriteBuffer first {buffer} runs=10ms @app.c:11
            clFinish first @app.c:12
            clEnqueueNDRangeKernel second slow runs=10ms @app.c:13
            clWaitForEvents sent @app.c:14
            clFinish second @app.c:15
            "
        ));
        let said =
            trace.json("whatif", &["--without-wait", "app.c:12", "--json"])["warnings"].to_string();
        assert!(said.contains("later wait at app.c:14"), "{said}");
        assert_eq!((said.contains("can go"), said.contains("race")), (can_go, !can_go), "{said}");
    }
}
