//! Time that looks like the host's or the driver's, and is something else.

use super::*;
use serde_json::json;

#[track_caller]
fn verdict(report: &Value) -> (&str, i64) {
    (report["verdict"]["kind"].as_str().unwrap(), ms(&report["verdict"]["time_ns"]))
}

/// Builds a program, and launches its kernel.
fn build_and_launch(line: usize) -> String {
    format!(
        "
            program = clCreateProgramWithSource
            clBuildProgram program takes=100ms @app.c:{line}
            clGetProgramInfo program takes=200ms @app.c:{line}
            same = clCreateKernel program
            clEnqueueNDRangeKernel first same delay=50ms runs=1ms @app.c:{line}
            clFinish first @app.c:{line}"
    )
}

#[test]
fn compilation_is_set_apart_wherever_it_hides() {
    let trace = planted(&[11, 12, 13].map(build_and_launch).concat());
    let report = report(&trace, &[]);
    let set_up = ["earlier_builds_ns", "builds_ns", "first_launches_ns"]
        .map(|key| ms(&report["set_up"][key]));
    assert_eq!((set_up, verdict(&report)), ([300, 600, 150], ("kernel", 3)));
    assert_eq!(ms(&report["queues"][0]["compiling_ns"]), 750);
    assert_prints(&trace, "compiling", &["report"]);
}

#[test]
fn making_a_programs_first_kernel_may_compile() {
    let trace = planted(
        "
        clEnqueueNDRangeKernel first quick @app.c:3
        program = clCreateProgramWithSource
        clBuildProgram program takes=100ms @app.c:5
        one = clCreateKernel program takes=8ms @app.c:6
        other = clCreateKernel program takes=5ms @app.c:7
        clEnqueueNDRangeKernel first one @app.c:8
        clFinish first @app.c:9
        ",
    );
    assert_eq!(ms(&report(&trace, &[])["set_up"]["builds_ns"]), 108);
}

#[test]
fn a_kernel_that_ran_beside_a_build_saves_nothing_of_the_steady_work() {
    let trace = planted(
        "
        clEnqueueNDRangeKernel first quick runs=300ms @app.c:3
        clBuildProgram takes=1s @app.c:5
        clEnqueueNDRangeKernel first slow runs=100ms @app.c:8
        clFinish first @app.c:9
        ",
    );
    for (change, predicted) in [("quick=0", 100), ("slow=0.5", 50)] {
        let answer = trace.json("whatif", &["--scale", change, "--json"]);
        assert_eq!(
            [&answer["steady_ns"], &answer["predicted_steady_ns"]].map(ms),
            [100, predicted]
        );
    }
}

#[test]
fn builds_that_a_loop_repeats_are_its_work() {
    let trace = planted(&format!("\n        repeat 12{}", build_and_launch(11)));
    let report = report(&trace, &[]);
    assert_eq!(
        (verdict(&report), &report["loop"]["iterations"]),
        (("build", 11 * 350), &json!(12))
    );
    assert_eq!(
        [&report["loop"]["median_ns"], &report["set_up"]["first_launches_ns"]].map(ms),
        [351, 50]
    );
    let answer = trace.json("whatif", &["--scale", "same=0", "--json"]);
    assert_eq!([&answer["steady_ns"], &answer["predicted_steady_ns"]].map(ms), [3862, 3850]);
    assert_prints(&trace, "rebuilds", &["report"]);
}

#[test]
fn loading_the_driver_is_no_steady_cost() {
    let child = "
        process child
            clGetPlatformIDs takes=300ms @app.c:3
            queue = clCreateCommandQueue
            blur = clCreateKernel
            clEnqueueNDRangeKernel queue blur runs=20ms @app.c:11
            clFinish queue @app.c:12
        join child";
    let trace = scenario(&[&child.repeat(2)]);
    let report = report(&trace, &[]);
    assert_eq!(
        (verdict(&report), ms(&report["set_up"]["driver_loading_ns"])),
        (("kernel", 40), 300)
    );
    assert_eq!(trace.transcript(&["report"]).matches("Clock:").count(), 1);
}

#[test]
fn a_command_that_runs_inside_its_enqueue_is_device_work() {
    let fills = "
        repeat 10
            clEnqueueFillBuffer first a runs=30ms takes=30010us @app.c:11
            work 1ms
        clFinish first @app.c:13
        ";
    let trace = scenario(&["device processor cpu", OBJECTS, fills]);
    sound(trace.model());
    let report = report(&trace, &[]);
    assert_eq!(
        (verdict(&report), &report["advice"][0]["cure"]),
        (("transfer", 300), &json!("move-less"))
    );
    assert_eq!(saving(&trace, &["--scale", "fill=0.5"]), 150);
    // The path has each call before its command and after it, and counts it once.
    let mut parts = report["critical_path"]["parts"].as_array().unwrap().iter();
    assert_eq!(parts.find(|it| it["what"] == "time in clEnqueueFillBuffer").unwrap()["count"], 10);
    // A GPU's call may be slow for reasons of its own.
    assert_eq!(verdict(&super::report(&planted(fills), &[])).0, "host");
}

/// A kernel with a callback on the driver's thread, and what the host does next.
fn with_callback(milliseconds: usize, then: &str) -> String {
    format!(
        "
        done = clEnqueueNDRangeKernel first slow runs={milliseconds}ms @app.c:11
        clSetEventCallback done pfn_notify=wake @app.c:12
        clFlush first @app.c:13
        thread driver
            callback wake
                work 1us
        {}",
        then.replace("; ", "\n        ")
    )
}

#[test]
fn a_thread_that_a_callback_wakes_was_waiting() {
    let lengths = [20, 26, 32, 38, 44, 50];
    let prompt = [35; 6]
        .map(|it| with_callback(it, "join driver; clReleaseEvent done @app.c:15; work 30ms"));
    let varying = lengths.map(|it| with_callback(it, "join driver; work 30ms"));
    let measured = [35; 6].map(|it| with_callback(it, "cpu-time; join driver; work 30ms"));
    for rounds in [prompt, varying, measured] {
        let trace =
            planted(&(rounds.concat() + "\n        clEnqueueNDRangeKernel first slow @app.c:11"));
        assert_eq!(verdict(&report(&trace, &[])), ("kernel", 210), "{}", rounds[0]);
        assert_eq!(saving(&trace, &["--scale", "slow=0.5"]), 105);
    }
    // The signal may come at the end of a long callback.
    let late = [35; 6].map(|it| with_callback(it, "join driver").replace("work 1us", "work 20ms"));
    let trace = planted(&(late.concat() + "\n        clEnqueueNDRangeKernel first slow @app.c:11"));
    assert_eq!(verdict(&report(&trace, &[])), ("kernel", 210));
    let busy = lengths.map(|it| with_callback(it, "work 100ms")).concat();
    let trace = planted(&(busy + "\n        clFinish first @app.c:19"));
    assert_eq!(verdict(&report(&trace, &[])), ("host", 600));
    // Nor did it wait if the callback only happens to come near the end of its work.
    let close = [80, 95, 84, 98, 88, 91].map(|it| with_callback(it, "work 100ms")).concat();
    let trace = planted(&(close + "\n        clEnqueueNDRangeKernel first slow @app.c:11"));
    assert_eq!(verdict(&report(&trace, &[])), ("host", 600));
}

#[test]
fn a_thread_that_joins_a_worker_was_waiting() {
    let trace = planted(
        "
        clEnqueueNDRangeKernel first quick @app.c:61
        thread worker
            clEnqueueNDRangeKernel second slow runs=600ms @app.c:64
            clFinish second @app.c:65
            work 400ms
            clReleaseKernel slow @app.c:67
        join worker
        clEnqueueReadBuffer first a blocking @app.c:69
        ",
    );
    let path = &report(&trace, &[])["critical_path"]["by_name"];
    assert_eq!([&path["slow"], &path["(host)"]].map(ms), [600, 400]);
    assert_eq!(saving(&trace, &["--scale", "slow=0.5"]), 300);
}
