//! The cures for a wait that keeps host and device from working at the same time.

use super::*;

fn in_turn(kernel: &str, wait: &str) -> String {
    format!(
        "
        repeat 40
            work 10ms
            clEnqueueNDRangeKernel first on_a runs={kernel} @app.c:1
            {wait} first @app.c:2
        clEnqueueReadBuffer first a blocking @app.c:3
        "
    )
}

#[test]
fn remove_wait() {
    for (kernel, piles_up) in [("8ms", false), ("20ms", true)] {
        let [slow, mended] = ["clFinish", "clFlush"].map(|wait| run(&in_turn(kernel, wait)));
        let advice = assert_cures(&slow, &mended, "remove-wait", &[2]);
        assert_eq!(words(&advice).contains("commands will pile up"), piles_up, "{advice}");
    }
}

#[test]
fn a_line_that_is_needed_outside_the_loop_is_not_needless() {
    let set_up = "
        clEnqueueReadBuffer first a ptr=left @app.c:9
        clFinish first @app.c:2
    ";
    let trace = scenario(&[OBJECTS, set_up, &in_turn("8ms", "clFinish")]);
    assert_eq!(assert_first(&trace, "wait-later", &[2])["purpose"], "delivers");
}

fn across_queues(rounds: u32) -> TraceFile {
    run(&format!(
        "
        repeat {rounds}
            work 10ms
            clEnqueueFillBuffer first a runs=4ms @app.c:1
            clFinish first @app.c:2
            clEnqueueNDRangeKernel second on_a runs=4ms @app.c:3
            clFinish second @app.c:4
        clFinish first @app.c:5
        clFinish second @app.c:6
        "
    ))
}

#[test]
fn use_events() {
    let mended = run("
        ran = clEnqueueMarkerWithWaitList second
        clFlush second
        repeat 40
            work 10ms
            filled = clEnqueueFillBuffer first a ran runs=4ms @app.c:1
            clFlush first
            ran = clEnqueueNDRangeKernel second on_a filled runs=4ms @app.c:3
            clFlush second
        clFinish second @app.c:6
    ");
    assert_cures(&across_queues(40), &mended, "use-events", &[2, 4]);
}

#[test]
fn waits_are_judged_in_a_run_of_any_length() {
    assert_eq!(assert_first(&across_queues(26_000), "use-events", &[2, 4])["purpose"], "orders");
}

#[test]
fn double_buffer() {
    let slow = run("
        repeat 40
            work 10ms
            clEnqueueWriteBuffer first a ptr=left runs=1ms @app.c:1
            clEnqueueNDRangeKernel first on_a runs=7ms @app.c:2
            clFinish first @app.c:3
        clFinish first @app.c:4
    ");
    let mended = run("
        from_right = clEnqueueMarkerWithWaitList first
        repeat 20
            work 10ms
            from_left = clEnqueueWriteBuffer first a ptr=left runs=1ms @app.c:1
            clEnqueueNDRangeKernel first on_a runs=7ms @app.c:2
            clWaitForEvents from_right @app.c:3
            work 10ms
            from_right = clEnqueueWriteBuffer first a ptr=right runs=1ms @app.c:1
            clEnqueueNDRangeKernel first on_a runs=7ms @app.c:2
            clWaitForEvents from_left @app.c:3
        clFinish first @app.c:4
    ");
    let advice = assert_cures(&slow, &mended, "double-buffer", &[3]);
    assert!(words(&advice).contains("the write at app.c:1"), "{advice}");
}

#[test]
fn wait_later() {
    let slow = run("
        repeat 40
            clEnqueueNDRangeKernel first on_a runs=7ms @app.c:1
            clEnqueueReadBuffer first a ptr=left blocking runs=1ms @app.c:2
            work 10ms
    ");
    let mended = run("
        repeat 40
            clEnqueueNDRangeKernel first on_a runs=7ms @app.c:1
            read = clEnqueueReadBuffer first a ptr=left runs=1ms @app.c:2
            work 10ms
            clWaitForEvents read @app.c:4
    ");
    let advice = assert_cures(&slow, &mended, "wait-later", &[2]);
    assert!(words(&advice).contains("the wait must stay"), "{advice}");
    assert_ne!(slow.json("report", &["--json"])["verdict"]["kind"], "wait");
}

#[test]
fn waits_that_back_each_other_up_are_named_together() {
    let trace = run("
        repeat 40
            work 10ms
            clEnqueueNDRangeKernel first on_a runs=8ms @app.c:1
            clFinish first @app.c:2
            read = clEnqueueReadBuffer first a ptr=left blocking @app.c:3
            clWaitForEvents read @app.c:4
            clFinish second @app.c:5
    ");
    let advice = assert_first(&trace, "wait-later", &[2, 3, 4]);
    assert!((points(&advice, "expected_ns") - 44.0).abs() < 2.0, "{advice}");
}

#[test]
fn on_a_cpu_the_gain_depends_on_what_the_host_does() {
    let advise = |measure: &str, pause: &str| {
        let text = format!(
            "
            repeat 40
                {pause} 10ms
                clEnqueueNDRangeKernel first on_a global_work_size=4096 runs=10ms @app.c:1
                clFinish first @app.c:2
            clFinish first @app.c:3
            "
        );
        assert_first(
            &scenario(&[measure, "device host cpu units=2", OBJECTS, &text]),
            "remove-wait",
            &[2],
        )
    };
    let [unknown, computing, asleep] =
        [advise("", "work"), advise("cpu-time", "work"), advise("cpu-time", "sleep")];
    assert_eq!(unknown["expected_ns"], Value::Null);
    // Two cores share 20 ms of kernel and 10 ms of host code.
    assert_eq!(
        [&computing, &asleep].map(|it| (points(it, "expected_ns") / 5.0).round()),
        [5.0, 10.0]
    );
    assert_eq!(
        [&unknown, &computing, &asleep].map(|it| words(it).contains("compete")),
        [true, true, false]
    );
}

/// PyOpenCL's copy, whose event is destroyed at once, and then a kernel on some queue.
fn dropped_events(kernel_queue: &str) -> Value {
    let binding = "@/venv/site-packages/pyopencl/_cl.so";
    let trace = run(&format!(
        "
        repeat 40
            work 10ms
            sent = clEnqueueWriteBuffer first a ptr=left runs=8ms {binding}+0x10 @app.py:1
            clWaitForEvents sent {binding}+0x20 @app.py:1
            clReleaseEvent sent
            clEnqueueNDRangeKernel {kernel_queue} on_a runs=1ms {binding}+0x30 @app.py:2
        clFinish {kernel_queue} {binding}+0x40 @app.py:3
        "
    ));
    assert_first(&trace, "keep-event", &[1])
}

#[test]
fn keep_event_says_when_the_hidden_wait_prevents_a_race() {
    let (alone, across) = (dropped_events("first"), dropped_events("second"));
    assert!(words(&alone).ends_with("touch the copy's host array again."), "{alone}");
    assert!(words(&across).contains("prevented a race between the write at app.py:1"), "{across}");
}

#[test]
fn a_wait_with_a_result_needs_more_than_a_second_array() {
    let trace = run("
        repeat 40
            work 10ms
            clEnqueueWriteBuffer first a ptr=left runs=4ms @app.c:1
            clEnqueueReadBuffer first a ptr=right blocking runs=4ms @app.c:2
    ");
    let advice = assert_first(&trace, "wait-later", &[2]);
    let reasons = "The wait delivers the data of the read at app.c:2 and protects the host memory \
                   that the write at app.c:1 sends: keep those commands' events";
    assert!(words(&advice).contains(reasons), "{advice}");
}

#[test]
fn a_wait_on_a_librarys_own_thread_is_out_of_reach() {
    let inside = in_turn("8ms", "clFinish").replace("@app.c:2", "@/usr/lib/libsycl.so+0x10");
    assert_never(&run(&inside), "remove-wait");
}

#[test]
fn a_librarys_own_copy_has_no_event_to_keep() {
    let (binding, get) =
        ("@/venv/site-packages/pyopencl/_cl.so", "@/venv/site-packages/pyopencl/array.py:9:get");
    let trace = run(&format!(
        "
        repeat 40
            work 10ms
            clEnqueueNDRangeKernel first on_a runs=8ms {binding}+0x30 @app.py:1
            read = clEnqueueReadBuffer first a ptr=left blocking {binding}+0x10 {get} @app.py:2
            clWaitForEvents read {binding}+0x20 {get} @app.py:2
            clReleaseEvent read
        "
    ));
    let advice = advice(&trace).into_iter().find(|it| it["cure"] == "wait-later").unwrap();
    assert!(words(&advice).contains("The library blocks there 40 times"), "{advice}");
    assert!(advice["expected_ns"].is_null() && !words(&advice).contains("event"), "{advice}");
    assert_eq!(super::advice(&trace)[0]["cure"], "speed-up-host");
}

#[test]
fn a_read_with_nothing_to_do_meanwhile_is_not_moved() {
    let probes = "repeat 200\n    clEnqueueReadBuffer first a ptr=left blocking delay=30us runs=2us\n    work 20us";
    assert_never(&run(probes), "wait-later");
}

#[test]
fn a_map_is_in_use_until_its_unmap() {
    let trace = run("
        repeat 40
            clEnqueueMapBuffer first a blocking pointer=frame @app.c:1
            work 10ms
            clEnqueueUnmapMemObject first a frame @app.c:2
            clEnqueueNDRangeKernel first on_a runs=8ms @app.c:3
    ");
    assert_never(&trace, "wait-later");
}

#[test]
fn an_array_that_never_changes_needs_no_second() {
    let trace = run("
        repeat 40
            work 10ms
            clEnqueueWriteBuffer first a ptr=left blocking sample=7 runs=8ms @app.c:1
            clEnqueueNDRangeKernel first on_a runs=1ms @app.c:2
        clFinish first @app.c:3
    ");
    assert_first(&trace, "wait-later", &[1]);
}

#[test]
fn a_wait_that_lets_each_rounds_memory_go_is_only_moved() {
    let trace = run("
        repeat 40
            work 3ms
            scratch = clCreateBuffer size=16777216 @app.c:1
            clEnqueueFillBuffer first scratch runs=10ms @app.c:2
            clReleaseMemObject scratch
            clFinish first @app.c:3
        clFinish first @app.c:4
    ");
    let advice = assert_first(&trace, "wait-later", &[3]);
    assert!(words(&advice).contains("the memory that is made for them at app.c:1"), "{advice}");
}

#[test]
fn results_that_are_collected_are_not_needed_at_once() {
    let round = |round| {
        format!(
            "
            array result{round}
            work 20us
            clEnqueueWriteBuffer first a ptr=left delay=30us @app.c:1
            clEnqueueReadBuffer first a ptr=result{round} @app.c:2
            clFinish first @app.c:3
            "
        )
    };
    assert_first(&run(&String::from_iter((0..40).map(round))), "double-buffer", &[3]);
}

#[test]
fn compiling_at_the_first_launch_is_no_sign_of_a_slow_device() {
    let launch = |delay| {
        format!(
            "work 10ms\nclEnqueueNDRangeKernel first on_a runs=8ms delay={delay} @app.c:1\nclFinish first @app.c:2\n"
        )
    };
    let rounds = launch("1s") + &launch("1us").repeat(20);
    assert_piles_up(&run(&(rounds + "clFinish first @app.c:3")), false);
}

#[test]
fn a_wait_in_a_helper_goes_only_for_the_caller_that_was_judged() {
    let rounds = in_turn("8ms", "clFinish").replace("@app.c:2", "@app.c:2 @app.c:12");
    let fetch = "clEnqueueReadBuffer first a ptr=left @app.c:9\nclFinish first @app.c:2 @app.c:22";
    let trace = scenario(&[OBJECTS, &rounds, fetch]);
    let only =
        "only for the caller that is named, since others may need the wait: app.c:2 from app.c:22.";
    let advice = assert_first(&trace, "remove-wait", &[2]);
    assert!(
        words(&advice).contains("app.c:2 from app.c:12") && words(&advice).contains(only),
        "{advice}"
    );
    assert!(!words(&assert_first(&run(&rounds), "remove-wait", &[2])).contains("caller"));
}

#[test]
fn a_dropped_event_does_not_flush_another_queue() {
    let binding = "@/venv/site-packages/pyopencl/_cl.so";
    let trace = run(&format!(
        "
        repeat 40
            work 10ms
            clEnqueueNDRangeKernel second on_b runs=8ms {binding}+0x30 @app.py:1
            sent = clEnqueueWriteBuffer first a ptr=left runs=8ms {binding}+0x10 @app.py:2
            clWaitForEvents sent {binding}+0x20 @app.py:2
            clReleaseEvent sent
            clFinish second {binding}+0x40 @app.py:3
        clFinish second {binding}+0x40 @app.py:4
        "
    ));
    let advice = advice(&trace).swap_remove(0);
    let said =
        ["keep the event", "call clFlush in its place"].map(|it| words(&advice).contains(it));
    assert_eq!(said, [true; 2], "{advice}");
}

/// The first advice is to remove the wait at line 2, with or without that warning.
#[track_caller]
fn assert_piles_up(trace: &TraceFile, expected: bool) {
    let advice = assert_first(trace, "remove-wait", &[2]);
    assert_eq!(words(&advice).contains("pile up"), expected, "{advice}");
}

#[test]
fn nothing_piles_up_while_another_wait_for_the_queue_stays() {
    for (queue, piles_up) in [("first", false), ("second", true)] {
        let trace = run(&format!(
            "
            repeat 40
                clEnqueueNDRangeKernel first on_a runs=20ms @app.c:1
                clFinish first @app.c:2
                work 10ms
                clEnqueueReadBuffer {queue} b blocking @app.c:3
            clFinish first @app.c:4
            "
        ));
        assert_piles_up(&trace, piles_up);
    }
}

#[test]
fn the_waits_of_a_later_loop_keep_nothing_from_piling_up() {
    let trace = run("
        repeat 40
            clEnqueueNDRangeKernel first on_a runs=20ms @app.c:1
            clFinish first @app.c:2
            work 10ms
        repeat 40
            clEnqueueNDRangeKernel first on_a runs=5ms @app.c:3
            clEnqueueReadBuffer first a blocking @app.c:4
        ");
    assert_piles_up(&trace, true);
}

#[test]
fn two_waits_that_may_both_go_do_not_back_each_other_up() {
    let trace = run("
        repeat 40
            clEnqueueNDRangeKernel first on_a runs=30ms @app.c:1
            clFinish first @app.c:2
            work 10ms
            clEnqueueNDRangeKernel first on_a runs=2ms @app.c:3
            clFinish first @app.c:4
            work 2ms
        clFinish first @app.c:5
        ");
    assert_piles_up(&trace, true);
}

#[test]
fn the_wait_for_a_non_blocking_read_stays_and_bounds_the_queue() {
    let trace = run("
        repeat 40
            clEnqueueNDRangeKernel first on_a runs=30ms @app.c:1
            clFinish first @app.c:2
            work 10ms
            clEnqueueNDRangeKernel first on_a runs=2ms @app.c:3
            clEnqueueReadBuffer first a ptr=left @app.c:4
            clFinish first @app.c:5
            work 2ms
        ");
    assert_piles_up(&trace, false);
}
