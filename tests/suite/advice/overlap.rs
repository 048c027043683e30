//! The cures that change what a queue holds, and when.

use super::*;

#[test]
fn queues_that_take_turns_run_together() {
    let rounds = |blocking: &str, then: &str| {
        let text = format!(
            "
            repeat 20
                clEnqueueNDRangeKernel first on_a runs=10ms @app.c:1
                clEnqueueReadBuffer first a ptr=left {blocking} @app.c:2
                clEnqueueNDRangeKernel second on_b runs=10ms @app.c:1
                clEnqueueReadBuffer second b ptr=right {blocking} @app.c:2
                {then} first @app.c:3
                {then} second @app.c:3
            "
        );
        scenario(&["device gpu units=8", OBJECTS, &text])
    };
    let slow = rounds("blocking", "clFlush");
    assert_cures(&slow, &rounds("", "clFinish"), "run-together", &[2]);
    assert_eq!(slow.json("report", &["--json"])["verdict"]["kind"], "wait");
}

#[test]
fn queues_between_which_the_host_may_pass_data_are_no_verdict() {
    let text = "
        array made
        repeat 20
            clEnqueueWriteBuffer first a ptr=made @app.c:4
            clEnqueueNDRangeKernel first on_a runs=10ms @app.c:1
            clEnqueueReadBuffer first a ptr=left blocking @app.c:2
            clEnqueueWriteBuffer second b ptr=made @app.c:4
            clEnqueueNDRangeKernel second on_b runs=10ms @app.c:1
            clEnqueueReadBuffer second b ptr=right blocking @app.c:2
    ";
    let trace = scenario(&["device gpu units=8", OBJECTS, text]);
    assert_eq!(trace.json("report", &["--json"])["verdict"]["kind"], "kernel");
    let advice = assert_first(&trace, "run-together", &[2]);
    assert!(advice["expected_ns"].is_null(), "{advice}");
    assert!(words(&advice).contains("If what is sent at app.c:4 is made from"), "{advice}");
}

#[test]
fn queues_that_events_join_are_fed_already() {
    let text = "
        repeat 20
            clEnqueueNDRangeKernel first on_a runs=10ms @app.c:1
            done = clEnqueueMarkerWithWaitList first @app.c:1
            clEnqueueNDRangeKernel second on_b done runs=10ms @app.c:2
            clFinish second @app.c:3
        clFinish second @app.c:4
    ";
    assert_first(&scenario(&["device gpu units=8", OBJECTS, text]), "remove-wait", &[3]);
}

fn batches(uploads: &str, other: &str, kernel: &str) -> TraceFile {
    run(&format!(
        "
        ran_a = clEnqueueMarkerWithWaitList first
        ran_b = clEnqueueMarkerWithWaitList first
        repeat 20
            sent = clEnqueueWriteBuffer {uploads} a ran_a ptr=left runs=8ms @app.c:1
            ran_a = clEnqueueNDRangeKernel first on_a sent runs=10ms @app.c:2
            sent = clEnqueueWriteBuffer {uploads} {other} ran_b ptr=left runs=8ms @app.c:1
            ran_b = clEnqueueNDRangeKernel first {kernel} sent runs=10ms @app.c:2
        clFinish first @app.c:3
        "
    ))
}

#[test]
fn uploads_get_a_queue_of_their_own() {
    let (slow, mended) = (batches("first", "b", "on_b"), batches("second", "b", "on_b"));
    let advice = assert_cures(&slow, &mended, "run-together", &[1]);
    assert!(words(&advice).contains("transfer queue"), "{advice}");
}

#[test]
fn an_enqueue_that_the_driver_holds_is_not_the_hosts_own_time() {
    let trace = run("
        repeat 20
            clEnqueueWriteBuffer first a ptr=left takes=18010us runs=8ms @app.c:1
            clEnqueueNDRangeKernel first on_a runs=10ms @app.c:2
            clEnqueueWriteBuffer first b ptr=left takes=18010us runs=8ms @app.c:1
            clEnqueueNDRangeKernel first on_b runs=10ms @app.c:2
        clFinish first @app.c:3
    ");
    assert!(points(&assert_first(&trace, "run-together", &[1]), "expected_ns") > 38.0);
    let kernel = advice(&trace).into_iter().find(|it| it["cure"] == "speed-up-kernel").unwrap();
    assert!(points(&kernel, "saving_ns") > 25.0, "{kernel}");
}

#[test]
fn uploads_that_must_follow_the_kernel_do_not() {
    assert_never(&batches("first", "a", "on_a"), "run-together");
}

#[test]
fn flush() {
    let rounds = |kernel: &str, flushed: &str| {
        let text = format!(
            "
            repeat 40
                clEnqueueNDRangeKernel first on_a runs={kernel} @app.c:1
                clFlush {flushed} @app.c:2
                work 10ms
                clFinish first @app.c:3
            "
        );
        scenario(&["device gpu lazy", OBJECTS, &text])
    };
    assert_cures(&rounds("8ms", "second"), &rounds("8ms", "first"), "flush", &[1]);
    // A flush would only let this one wait for the host instead.
    assert_never(&rounds("8us", "second"), "flush");
}

/// Frames that end in a read. Each has some launches, and the microseconds of host code before each.
fn frames(frames: [(u32, f64); 6], after_each: &str) -> TraceFile {
    let frames = frames.map(|(launches, micros)| {
        format!(
            "
            repeat {launches}
                work {:.0}ns
                clEnqueueNDRangeKernel first on_a runs=1ms @app.c:1
                {after_each}
            clEnqueueReadBuffer first a ptr=left blocking runs=5us @app.c:3
            ",
            micros * 1e3
        )
    });
    run(&frames.concat())
}

const COUNTS: [u32; 6] = [100, 110, 95, 104, 90, 99];

#[test]
fn a_host_that_enqueues_by_the_clock_needs_a_bound() {
    let trace = frames(COUNTS.map(|count| (count, 5000.0 / f64::from(count) - 2.0)), "");
    let advice = assert_first(&trace, "bound-backlog", &[1, 3]);
    assert!(words(&advice).contains("the transfer itself takes 5.00 µs"), "{advice}");
}

#[test]
fn a_set_number_of_launches_is_healthy_and_its_read_is_explained() {
    for counts in [COUNTS, [100; 6]] {
        let advice =
            assert_first(&frames(counts.map(|count| (count, 50.0)), ""), "speed-up-kernel", &[1]);
        assert!(words(&advice).contains("queued commands"), "{advice}");
    }
}

#[test]
fn the_wait_that_bounds_such_a_host_stays() {
    let paced = COUNTS.map(|count| (count, 200_000.0 / f64::from(count) - 1000.0));
    let each = "clFinish first @app.c:2";
    assert_never(&frames(paced, each), "remove-wait");
    assert_first(&frames([(100, 1000.0); 6], each), "remove-wait", &[2]);
}

#[test]
fn a_wait_that_may_bound_one_is_only_moved() {
    let trace = frames([(100, 100.0); 6], "clFinish first @app.c:2");
    let advice = assert_first(&trace, "wait-later", &[2]);
    assert!(words(&advice).contains("pile up before clEnqueueReadBuffer at app.c:3"), "{advice}");
}
