//! The loop of a run, and what is set apart from it.

use super::*;
use serde_json::json;

/// 40 steps of 10 ms, with a norm of 20 ms after every tenth, amid one-off maps and sleeps.
pub(super) const SOLVER: &str = "
    clEnqueueMapBuffer first a blocking runs=300ms pointer=input @app.c:5
    sleep 700ms
    clEnqueueUnmapMemObject first a input @app.c:7
    repeat 4
        repeat 10
            clEnqueueNDRangeKernel first slow runs=10ms @app.c:11
            clFinish first @app.c:12
        clEnqueueNDRangeKernel first quick runs=20ms @app.c:14
        clEnqueueReadBuffer first b blocking @app.c:15
    sleep 200ms
    clEnqueueReadBuffer first a blocking runs=50ms @app.c:18
";

/// The loop's iterations, and its median and its length in milliseconds.
#[track_caller]
fn found(report: &Value) -> [i64; 3] {
    let found = &report["loop"];
    let time = |key: &str| found[key].as_i64().unwrap_or_else(|| panic!("no loop: {report}"));
    [time("iterations"), rounded(time("median_ns")), rounded(time("to_ns") - time("from_ns"))]
}

#[test]
fn start_up_and_tear_down_do_not_lead_the_report() {
    let trace = planted(SOLVER);
    let report = report(&trace, &[]);
    assert_eq!((found(&report), ms(&report["loop"]["p99_ns"])), ([40, 10, 480], 30));
    let steady = ["start_up_ns", "work_ns", "tear_down_ns"].map(|key| ms(&report["steady"][key]));
    assert_eq!(steady, [1000, 480, 250]);
    assert_eq!(
        (&report["verdict"]["kind"], ms(&report["verdict"]["time_ns"])),
        (&json!("kernel"), 480)
    );
    assert_eq!(report["advice"][0]["sites"][0][0]["line"], 11);
    let slowest = &report["loop"]["slowest"][0];
    assert_eq!((&report["loop"]["slow"], slowest["index"].as_u64().unwrap() % 10), (&json!(4), 9));
    assert_eq!(
        (&slowest["parts"][0]["what"], ms(&slowest["parts"][0]["time_ns"])),
        (&json!("kernel quick"), 20)
    );
    assert_prints(&trace, "solver", &["report", "whatif --scale slow=0.5"]);
}

#[test]
fn whatif_speaks_of_the_steady_work_and_of_the_span() {
    let trace = planted(SOLVER);
    for (change, saved) in [("slow=0.5", [200, 200]), ("map=0", [300, 0])] {
        let answer = trace.json("whatif", &["--scale", change, "--json"]);
        let times = ["span_ns", "predicted_ns", "steady_ns", "predicted_steady_ns"]
            .map(|key| ms(&answer[key]));
        assert_eq!(times, [1730, 1730 - saved[0], 480, 480 - saved[1]]);
    }
}

#[test]
fn a_window_is_judged_as_it_was_asked_for() {
    let trace = planted(SOLVER);
    let start_up = report(&trace, &["--to", "1s"]);
    assert_eq!([&start_up["verdict"]["kind"], &start_up["loop"]], [&json!("host"), &Value::Null]);
    let some = report(&trace, &["--from", "1095ms", "--to", "1165ms"]);
    assert_eq!((found(&some), &some["loop"]["slowest"]), ([4, 10, 40], &json!([])));
}

#[test]
fn a_window_counts_the_commands_that_ran_in_it() {
    let report = report(&planted(&producer("40ms", "1ms")), &["--from", "100ms", "--to", "190ms"]);
    assert_eq!([&report["counts"]["commands"], &report["counts"]["cross_queue_edges"]], [5, 2]);
}

#[test]
fn iterations_follow_the_device_when_the_host_runs_ahead() {
    assert_eq!(found(&report(&planted(&producer("40ms", "1ms")), &[])), [10, 40, 401]);
}

#[test]
fn every_phase_of_some_size_is_judged() {
    let phase = |count, kernel, line| {
        format!(
            "repeat {count}\n    clEnqueueNDRangeKernel first {kernel} runs=10ms @app.c:{line}\n    clFinish first @app.c:9\n"
        )
    };
    let upload = "clEnqueueWriteBuffer first a blocking runs=1s @app.c:3\n";
    let text =
        [upload, &phase(20, "quick", 11), &phase(30, "slow", 21), &phase(25, "quick", 31)].concat();
    let trace = planted(&text);
    let report = report(&trace, &[]);
    assert_eq!((found(&report), ms(&report["steady"]["work_ns"])), ([30, 10, 300], 750));
    assert!(
        trace
            .transcript(&["report"])
            .contains("17% of the run; the verdict also covers 2 other loops")
    );
}

#[test]
fn one_great_kernel_is_not_tear_down() {
    let report = report(
        &planted(
            "
            repeat 20
                clEnqueueNDRangeKernel first quick runs=1ms @app.c:11
            clEnqueueNDRangeKernel first slow runs=2s @app.c:13
            clFinish first @app.c:14
            ",
        ),
        &[],
    );
    assert_eq!((found(&report), ms(&report["verdict"]["time_ns"])), ([20, 1, 20], 2020));
}

#[test]
fn uploads_of_one_input_after_another_are_start_up() {
    let report = report(
        &planted(
            "
            repeat 12
                input = clCreateBuffer
                clEnqueueWriteBuffer first input blocking runs=50ms @app.c:5
            repeat 10
                clEnqueueNDRangeKernel first slow runs=10ms @app.c:11
            clFinish first @app.c:13
            ",
        ),
        &[],
    );
    assert_eq!((found(&report), ms(&report["steady"]["start_up_ns"])), ([10, 10, 100], 600));
}

#[test]
fn threads_side_by_side_have_a_loop_each() {
    let worker = |name, queue, kernel| {
        format!(
            "
            thread {name}
                repeat 10
                    clEnqueueNDRangeKernel {queue} {kernel} runs=10ms @app.c:11
                    clFinish {queue} @app.c:12
            "
        )
    };
    for other in ["slow", "quick"] {
        let text = worker("one", "first", "slow") + &worker("two", "second", other);
        let trace = planted(&text);
        assert_eq!(found(&report(&trace, &[])), [10, 10, 100]);
        let printed = trace.transcript(&["report"]);
        assert!(printed.contains("beside 1 loop of other threads"), "{printed}");
    }
}

#[test]
fn annotated_ranges_win() {
    let text = "
        repeat 5
            range frame
                repeat 8
                    range pass
                        clEnqueueNDRangeKernel first slow runs=2ms @app.c:11
                        clFinish first @app.c:12
        ";
    let report = report(&planted(text), &[]);
    assert_eq!((found(&report), &report["loop"]["range"]), ([5, 16, 80], &json!("frame")));
}

#[test]
fn a_run_that_repeats_nothing_has_no_loop() {
    let text =
        "clEnqueueWriteBuffer first a runs=5ms\nclEnqueueNDRangeKernel first slow\nclFinish first";
    let report = report(&planted(text), &[]);
    assert_eq!([&report["loop"], &report["steady"]["work_ns"]], [&Value::Null, &report["span_ns"]]);
}

#[test]
fn a_loop_without_times_lasts_until_its_wait_returns() {
    let text =
        "timing off\nrepeat 20\n    clEnqueueNDRangeKernel first slow runs=5ms\nclFinish first";
    assert_eq!(found(&report(&planted(text), &[])), [20, 5, 100]);
}

#[test]
fn without_times_the_iterations_between_two_waits_share_their_time() {
    let text = "
        timing off
        repeat 5
            clEnqueueNDRangeKernel first slow runs=5ms @app.c:11
            clEnqueueNDRangeKernel first quick runs=1us @app.c:13
            clEnqueueReadBuffer first b blocking @app.c:14
            repeat 9
                clEnqueueNDRangeKernel first slow runs=5ms @app.c:11
        clFinish first @app.c:16
        ";
    assert_eq!(found(&report(&planted(text), &[])), [50, 5, 250]);
}

#[test]
fn a_cold_first_iteration_is_start_up() {
    let round = |pause| {
        format!(
            "clEnqueueNDRangeKernel first slow runs=10ms @app.c:11\nclFinish first @app.c:12\nwork {pause}\n"
        )
    };
    let report = report(&planted(&(round("2s") + &round("1ms").repeat(19))), &[]);
    assert_eq!((found(&report), &report["verdict"]["kind"]), ([20, 11, 2218], &json!("kernel")));
    assert_eq!(ms(&report["steady"]["start_up_ns"]), 2010);
    assert_eq!((ms(&report["loop"]["p99_ns"]), &report["loop"]["slow"]), (11, &json!(0)));
}

#[test]
fn so_are_two_cold_iterations() {
    let round = |pause| rounds(1, "slow", "10ms", 11) + &format!("work {pause}\n");
    let trace = planted(&(round("890ms") + &round("690ms") + &round("0ms").repeat(18)));
    let steady = &report(&trace, &[])["steady"];
    assert_eq!([&steady["start_up_ns"], &steady["work_ns"]].map(ms), [1600, 180]);
    assert!(trace.transcript(&["report"]).contains("start-up, with the first 2 iterations"));
}

#[test]
fn what_is_done_once_between_two_loops_is_set_apart() {
    let once = "clEnqueueWriteBuffer first a blocking runs=300ms @app.c:15\nsleep 700ms\n";
    let trace = planted(
        &[&rounds(10, "quick", "10ms", 11), once, &rounds(40, "slow", "10ms", 21)].concat(),
    );
    let report = report(&trace, &[]);
    let steady = ["work_ns", "between_loops_ns"].map(|key| ms(&report["steady"][key]));
    assert_eq!((steady, &report["verdict"]["kind"]), ([500, 1000], &json!("kernel")));
    for (change, predicted) in [("write=0", 500), ("quick=0", 400), ("slow=0.5", 300)] {
        let answer = trace.json("whatif", &["--scale", change, "--json"]);
        assert_eq!(ms(&answer["predicted_steady_ns"]), predicted, "{change}");
    }
    assert_prints(&trace, "two-loops", &["report"]);
}

#[test]
fn transfers_that_are_enqueued_ahead_are_no_steady_work() {
    let trace = planted(
        "
        clEnqueueWriteBuffer first a runs=300ms @app.c:5
        repeat 20
            clEnqueueNDRangeKernel first slow runs=10ms @app.c:11
        clEnqueueReadBuffer first a runs=100ms @app.c:13
        clFinish first @app.c:14
        ",
    );
    for (change, predicted) in [("write=0", 200), ("read=0", 200), ("slow=0.5", 100)] {
        let answer = trace.json("whatif", &["--scale", change, "--json"]);
        let times = [&answer["steady_ns"], &answer["predicted_steady_ns"]].map(ms);
        assert_eq!(times, [200, predicted], "{change}");
    }
}

#[test]
fn iterations_side_by_side_on_two_queues_share_their_time() {
    let report = report(
        &planted(
            "
            repeat 20
                clEnqueueNDRangeKernel first slow runs=10ms @app.c:11
                clEnqueueNDRangeKernel second slow runs=10ms @app.c:11
            clFinish first @app.c:13
            clFinish second @app.c:13
            ",
        ),
        &[],
    );
    assert_eq!((found(&report), &report["loop"]["slow"]), ([40, 5, 200], &json!(0)));
}

#[test]
fn a_long_run_is_sampled_by_time_and_not_by_its_count_of_commands() {
    let text = rounds(40_000, "quick", "20us", 11) + &rounds(10, "slow", "300ms", 21);
    let advice = &report(&planted(&text), &[])["advice"];
    let of_line = |line: i64| {
        let mut all = advice.as_array().unwrap().iter();
        let found =
            all.find(|it| it["cure"] == "speed-up-kernel" && it["sites"][0][0]["line"] == line);
        ms(&found.unwrap_or_else(|| panic!("{advice}"))["saving_ns"])
    };
    assert!((2900..3100).contains(&of_line(21)) && (720..880).contains(&of_line(11)), "{advice}");
}

#[test]
fn a_short_loop_does_not_decide_all_that_compiling_leaves() {
    let start =
        "clEnqueueFillBuffer first a @app.c:5\nclBuildProgram takes=3s @app.c:6\nsleep 1s\n";
    let trace = planted(&format!("{start}{}", rounds(10, "slow", "10ms", 11)));
    let text = report(&trace, &[])["verdict"]["text"].to_string();
    assert!(text.contains("of the run. Kernels decide the steady work"), "{text}");
}

#[test]
fn a_great_kernel_that_stays_in_is_not_said_to_be_in_the_loop() {
    let upload = "clEnqueueWriteBuffer first a blocking runs=1s @app.c:3\n";
    let text = [upload, &rounds(20, "quick", "1ms", 11), &rounds(1, "slow", "2s", 21)].concat();
    let printed = planted(&text).transcript(&["report"]);
    assert!(
        printed.contains("of the 2.02 s of steady work") && !printed.contains("in the loop"),
        "{printed}"
    );
}

#[test]
fn a_thread_that_looks_in_now_and_then_has_not_the_main_loop() {
    let monitor = "thread monitor
    repeat 12
        clEnqueueReadBuffer second b blocking runs=10us @app.c:7
        sleep 100ms
sleep 400ms
";
    let report = report(&planted(&format!("{monitor}{}", rounds(40, "slow", "10ms", 11))), &[]);
    assert_eq!((found(&report), &report["verdict"]["kind"]), ([40, 10, 400], &json!("kernel")));
}

#[test]
fn a_slow_first_launch_is_a_warm_up_unless_it_is_a_larger_one() {
    for (first_size, start_up) in [(64, 900), (4096, 0)] {
        let first = rounds(1, &format!("slow global_work_size={first_size}"), "900ms", 11);
        let text = first + &rounds(19, "slow global_work_size=64", "10ms", 11);
        assert_eq!(ms(&report(&planted(&text), &[])["steady"]["start_up_ns"]), start_up);
    }
}

#[test]
fn an_array_that_is_written_element_by_element_is_a_loop() {
    let write = |at| {
        format!(
            "clEnqueueWriteBuffer first a blocking offset={} size=4 runs=1ms @app.c:5\n",
            at * 4
        )
    };
    let text = String::from_iter((0..200).map(write)) + &rounds(10, "slow", "10ms", 11);
    let report = report(&planted(&text), &[]);
    assert_eq!(
        (found(&report), &report["advice"][0]["cure"]),
        ([200, 1, 201], &json!("batch-transfers"))
    );
}

#[test]
fn short_loops_that_add_up_are_steady_work_without_the_upload_before_them() {
    let upload = "clEnqueueWriteBuffer first a blocking runs=1s @app.c:3\n".to_owned();
    let short = String::from_iter((0..10).map(|it| rounds(8, "quick", "1ms", 100 + 2 * it)));
    let steady =
        &report(&planted(&(upload + &short + &rounds(10, "slow", "10ms", 11))), &[])["steady"];
    assert_eq!([&steady["start_up_ns"], &steady["work_ns"]].map(ms), [1000, 180]);
}

#[test]
fn larger_launches_are_not_just_called_slow() {
    let says_so = |size: fn(usize) -> usize| {
        let step =
            |at| rounds(1, &format!("slow global_work_size={}", size(at)), &format!("{at}ms"), 11);
        let printed = planted(&String::from_iter((1..=20).map(step))).transcript(&["report"]);
        assert!(printed.contains("Slow iterations: 5 of 20"), "{printed}");
        printed.contains("sizes change")
    };
    assert_eq!([says_so(|at| 64 * at), says_so(|_| 64)], [true, false]);
}

#[test]
fn a_few_rounds_of_transfers_before_the_loop_are_start_up() {
    let trial =
        "repeat 3\n    clEnqueueWriteBuffer first a blocking runs=10ms @app.c:5\n".to_owned();
    let steady = &report(&planted(&(trial + &rounds(20, "slow", "10ms", 11))), &[])["steady"];
    assert_eq!([&steady["start_up_ns"], &steady["work_ns"]].map(ms), [30, 200]);
}

#[test]
fn small_inputs_that_are_slow_to_load_are_start_up() {
    let load = "repeat 150
    sleep 15ms
    input = clCreateBuffer
    clEnqueueWriteBuffer first input blocking size=4096 runs=10us @app.c:5
";
    let report = report(&planted(&format!("{load}{}", rounds(30, "slow", "3ms", 11))), &[]);
    assert_eq!((found(&report), &report["verdict"]["kind"]), ([30, 3, 90], &json!("kernel")));
}

#[test]
fn a_loop_that_the_host_bounds_outlasts_a_busy_thread() {
    let busy = "thread background
    repeat 20
        clEnqueueNDRangeKernel second slow runs=10ms @app.c:7
        clFinish second @app.c:8
";
    let own = rounds(100, "quick", "10us", 11) + "    work 20ms\n";
    let report = report(&planted(&format!("{busy}{own}")), &[]);
    assert_eq!((found(&report)[0], &report["verdict"]["kind"]), (100, &json!("host")));
}

/// Two kernels of one name, from two programs.
const NAMESAKES: &str = "
    queue = clCreateCommandQueue
    one = clCreateProgramWithSource code=1
    two = clCreateProgramWithSource code=2
    clBuildProgram one
    clBuildProgram two
    long = clCreateKernel one kernel_name=step
    short = clCreateKernel two kernel_name=step
";

fn namesakes(long: &str, short: &str, wait: &str) -> String {
    format!(
        "clEnqueueNDRangeKernel queue long runs={long} @app.c:11
clEnqueueNDRangeKernel queue short runs={short} @app.c:12
clEnqueueReadBuffer queue data blocking {wait} @app.c:13
"
    )
}

#[test]
fn a_slow_iteration_is_held_against_the_same_kernel_and_not_its_namesake() {
    let ten = namesakes("8ms", "1ms", "").repeat(9) + &namesakes("8ms", "11ms", "");
    let trace = scenario(&[NAMESAKES, "data = clCreateBuffer", &ten.repeat(3)]);
    assert_eq!(ms(&report(&trace, &[])["loop"]["slowest"][0]["parts"][0]["time_ns"]), 10);
}

#[test]
fn namesakes_stay_apart_without_what_recording_added() {
    let rounds = namesakes("6ms", "4ms", "spent=5ms").repeat(20);
    let report = report(&scenario(&[NAMESAKES, "data = clCreateBuffer", &rounds]), &[]);
    let advice = report["advice"].as_array().unwrap().iter();
    let kernels = advice.filter(|it| it["cure"] == "speed-up-kernel");
    assert_eq!(ms(&report["steady"]["added_ns"]) / 10, 9);
    assert_eq!(Vec::from_iter(kernels.map(|it| &it["sites"][0][0]["line"])), [11, 12]);
}

#[test]
fn the_typical_iteration_has_the_parts_that_those_of_its_length_have() {
    let round = |at| {
        let (kernel, host) = if at == 20 { (1, 9) } else { (9, 1) };
        rounds(1, "slow", &format!("{kernel}ms"), 11) + &format!("work {host}ms\n")
    };
    let typical = &report(&planted(&String::from_iter((0..40).map(round))), &[])["loop"]["typical"];
    let chief = &typical["parts"][0];
    assert_eq!((&chief["what"], ms(&chief["time_ns"])), (&json!("kernel slow"), 8));
}

#[test]
fn a_build_that_began_before_the_first_command_is_still_a_build() {
    let late = "thread late
    clBuildProgram takes=300ms @app.c:7
    clEnqueueNDRangeKernel second quick runs=50ms @app.c:8
    clFinish second @app.c:9
sleep 100ms
";
    let report = report(&planted(&format!("{late}{}", rounds(1, "slow", "10ms", 11))), &[]);
    assert!(
        ms(&report["steady"]["work_ns"]) <= 60 && report["verdict"]["kind"] == "kernel",
        "{report}"
    );
}

#[test]
fn a_heartbeat_that_outlasts_the_work_is_not_the_loop() {
    let heartbeat = "thread background
    repeat 100
        clEnqueueNDRangeKernel second quick runs=10us @app.c:7
        clFinish second @app.c:8
        sleep 20ms
";
    let own = rounds(50, "slow", "10ms", 11);
    let report = report(&planted(&format!("{heartbeat}sleep 1500ms\n{own}")), &[]);
    assert_eq!((found(&report)[0], &report["verdict"]["kind"]), (50, &json!("kernel")));
}

#[test]
fn a_preview_that_stops_with_its_worker_is_not_the_loop() {
    let worker = "thread background
    sleep 1500ms
    repeat 50
        clEnqueueNDRangeKernel second slow runs=10ms @app.c:7
        clFinish second @app.c:8
";
    let preview = rounds(101, "quick", "10us", 11) + "    sleep 20ms\n";
    let report = report(&planted(&format!("{worker}{preview}")), &[]);
    assert_eq!(found(&report), [50, 10, 500]);
}
