//! The cures that keep what the loop makes again.

use super::*;

fn frames(before: &str, each: impl Fn(usize) -> String) -> TraceFile {
    let rest = "clSetKernelArg step a;clEnqueueNDRangeKernel first step runs=10ms @app.c:4;\
                clEnqueueReadBuffer first a ptr=left blocking @app.c:5;";
    let frames: String = (0..60).map(|frame| format!("{};{rest}", each(frame))).collect();
    run(&format!("{before};{frames}").replace(';', "\n"))
}

fn build(code: usize, options: &str) -> String {
    format!(
        "program = clCreateProgramWithSource code={code} @app.c:1;\
         clBuildProgram program options={options} takes=10ms @app.c:2;\
         step = clCreateKernel program arguments=global @app.c:3"
    )
}

#[test]
fn the_same_source_is_built_once() {
    let (slow, mended) = (frames("", |_| build(7, "-w")), frames(&build(7, "-w"), |_| "".into()));
    let advice = assert_cures(&slow, &mended, "build-once", &[2]);
    assert!(words(&advice).contains("the same source and options again 59 times"), "{advice}");
    assert_never(&slow, "speed-up-host");
}

#[test]
fn other_sources_or_options_are_not() {
    let sources = frames("", |frame| build(frame, "-w"));
    for trace in [sources, frames("", |frame| build(7, &format!("-DSTEP{frame}")))] {
        assert_never(&trace, "build-once");
        let all = advice(&trace);
        let fewer = all.iter().find(|it| words(it).starts_with("build fewer programs at app.c:2"));
        assert_eq!(points(fewer.unwrap(), "saving_ns").round(), 50.0);
    }
}

#[test]
fn a_context_for_each_build_is_named_too() {
    let frame = format!(
        "clCreateContext takes=50ms @app.c:9;queue = clCreateCommandQueue;{};\
         clEnqueueNDRangeKernel queue step runs=10ms;clFinish queue;",
        build(7, "-w").replace("global", "value")
    );
    let trace = scenario(&[&frame.repeat(20).replace(';', "\n")]);
    let advice = assert_first(&trace, "build-once", &[2, 9]);
    assert!(points(&advice, "expected_ns") > 80.0, "{advice}");
}

const STEP: &str = "step = clCreateKernel arguments=global";

#[test]
fn a_scratch_buffer_is_kept() {
    let make = "scratch = clCreateBuffer takes=3ms @app.c:1";
    let fill = "clEnqueueFillBuffer first scratch";
    // The driver allocates at the first use.
    let slow = frames(STEP, |_| {
        format!("{make};{fill} takes=2ms @app.c:2;clReleaseMemObject scratch takes=1ms @app.c:3")
    });
    let mended = frames(&format!("{STEP};{make}"), |_| format!("{fill} @app.c:2"));
    let advice = assert_cures(&slow, &mended, "reuse-objects", &[1]);
    assert!(words(&advice).contains("at app.c:1 (one at a time)"), "{advice}");
}

#[test]
fn one_slow_call_promises_no_gain_from_keeping_objects() {
    let takes = |frame| if frame == 30 { "900ms" } else { "1ms" };
    let slow = frames(STEP, |frame| {
        format!(
            "scratch = clCreateBuffer takes={} @app.c:1;clReleaseMemObject scratch",
            takes(frame)
        )
    });
    let advice = advice(&slow).into_iter().find(|it| it["cure"] == "reuse-objects").unwrap();
    assert_eq!(advice["expected_ns"].as_i64().unwrap() / 1_000_000, 59);
}

#[test]
fn objects_that_are_cheap_or_all_kept_are_left_alone() {
    let cheap = frames(STEP, |_| "scratch = clCreateBuffer;clReleaseMemObject scratch".into());
    assert_never(&cheap, "reuse-objects");
    assert_never(&frames(STEP, |_| "clCreateBuffer takes=3ms".into()), "reuse-objects");
}

#[test]
fn a_sub_buffer_cannot_stand_in_for_another() {
    let tile = "tile = clCreateSubBuffer b takes=3ms @app.c:1;clReleaseMemObject tile";
    assert_never(&frames(STEP, |_| tile.into()), "reuse-objects");
}

#[test]
fn threads_are_told_to_keep_a_kernel_each() {
    let worker = |name| {
        format!(
            "
            thread {name}
                repeat 30
                    {name}_step = clCreateKernel arguments=value takes=5ms @app.c:1
                    clEnqueueNDRangeKernel {name} {name}_step runs=1ms @app.c:2
                    clFinish {name} @app.c:3
                    clReleaseKernel {name}_step
            "
        )
    };
    let text = worker("first") + &worker("second") + "join first\n            join second";
    let advice = assert_first(&run(&text), "reuse-objects", &[1]);
    assert!(words(&advice).contains("give each its own"), "{advice}");
}

#[test]
fn an_array_from_a_library_is_the_users_to_keep_and_its_temporaries_are_not() {
    for (launch_line, is_librarys) in [(1, true), (2, false)] {
        let call = |line| format!("@/venv/site-packages/lib/ops.py:9:apply @app.py:{line}");
        let trace = run(&format!(
            "
            repeat 40
                made = clCreateBuffer takes=5ms {}
                clSetKernelArg on_a made
                clEnqueueNDRangeKernel first on_a runs=2ms {}
                clEnqueueReadBuffer first made blocking @app.py:3
                clReleaseMemObject made
            ",
            call(1),
            call(launch_line)
        ));
        let advice = advice(&trace).into_iter().find(|it| it["cure"] == "reuse-objects").unwrap();
        let said =
            [words(&advice).contains("A library does this"), advice["expected_ns"].is_null()];
        assert_eq!(said, [is_librarys; 2], "{advice}");
    }
}

#[test]
fn a_librarys_temporaries_are_not_priced_with_the_users_arrays() {
    let call = |line| format!("@/venv/site-packages/lib/ops.py:9:apply @app.py:{line}");
    let (array, product) = (call(1), call(2));
    let trace = run(&format!(
        "
        repeat 40
            made = clCreateBuffer takes=4ms {array}
            temporary = clCreateBuffer takes=3ms {product}
            clEnqueueNDRangeKernel first on_a runs=3ms {product}
            clEnqueueReadBuffer first made blocking @app.py:3
            clReleaseMemObject made
            clReleaseMemObject temporary
        "
    ));
    let own = assert_first(&trace, "reuse-objects", &[1]);
    assert!((36.0..42.0).contains(&points(&own, "expected_ns")), "{own}");
}
