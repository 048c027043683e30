//! What `diff --fail-over` measures, and how it tells a change from noise.

use super::*;
use crate::support::{CLWEAVE, text};
use serde_json::json;

/// A build on the critical path, and a step for each of these times.
fn run(build_ms: u32, steps_ms: &[u32]) -> TraceFile {
    let step = |ms| {
        format!(
            "clEnqueueNDRangeKernel first slow runs={ms}ms @app.c:11\nclFinish first @app.c:12\n"
        )
    };
    let start = "clEnqueueFillBuffer first a @app.c:5\nclFinish first @app.c:6\n";
    let build = format!("clBuildProgram takes={build_ms}ms @app.c:7\n");
    planted(&format!("{start}{build}{}", String::from_iter(steps_ms.iter().map(step))))
}

/// Runs of twelve steps, which take this long in each.
fn runs(steps_ms: &[u32]) -> Vec<TraceFile> {
    steps_ms.iter().map(|&ms| run(5, &[ms; 12])).collect()
}

struct Compared {
    status: i32,
    json: Value,
    /// The text down to its first table's end, and then stderr.
    said: String,
}

fn diff(old: &[TraceFile], new: &[TraceFile], options: &str) -> Compared {
    let folder = tempfile::tempdir().unwrap();
    let mut clweave = std::process::Command::new(CLWEAVE);
    clweave.env_clear().current_dir(&folder).arg("diff").args(options.split(' '));
    for (side, runs) in [("old", old), ("new", new)] {
        clweave.arg(format!("--{side}"));
        for (run, number) in runs.iter().zip(1..) {
            let name = format!("{side}.{number}.clweave");
            std::fs::copy(&run.trace, folder.path().join(&name)).unwrap();
            clweave.arg(name);
        }
    }
    let (output, json) = (clweave.output().unwrap(), clweave.arg("--json").output().unwrap());
    assert_eq!(output.status, json.status);
    let printed = text(&output.stdout);
    let head = printed.split("Device: ").next().unwrap();
    Compared {
        status: output.status.code().unwrap(),
        json: serde_json::from_slice(&json.stdout).unwrap_or_default(),
        said: format!("{head}{}", text(&output.stderr)),
    }
}

impl Compared {
    fn result(&self) -> Value {
        json!([self.status, self.json["gate"]["outcome"]])
    }
}

#[test]
fn twice_the_steps_fail_however_long_the_builds_took() {
    let (old, new) = ([run(2000, &[10; 12])], [run(900, &[10; 24])]);
    let steady = diff(&old, &new, "--fail-over 5");
    let growth = |measure: &str| steady.json[measure]["growth_percent"].as_f64().unwrap().round();
    assert_eq!(["steady", "iteration", "span"].map(growth), [100.0, 0.0, -46.0]);
    assert_eq!(steady.json["growth_percent"], steady.json["span"]["growth_percent"]);
    assert_eq!(steady.result(), json!([1, "failed"]));
    let others =
        ["span", "ITERATION"].map(|on| diff(&old, &new, &format!("--fail-over 5 --on {on}")));
    assert_eq!(others.map(|it| it.status), [0, 0]);
    assert_snapshot("explain/gate-steps", &steady.said);
}

#[test]
fn a_slower_build_fails_only_the_span() {
    let (old, new) = ([run(100, &[10; 12])], [run(900, &[10; 12])]);
    assert_eq!(
        ["--fail-over 5", "--fail-over 5 --on span"].map(|it| diff(&old, &new, it).status),
        [0, 1]
    );
}

#[test]
fn several_runs_are_judged_by_their_spread() {
    let old = runs(&[100, 92, 108, 96, 104]);
    let noisy = diff(&old, &runs(&[107, 99, 115, 103, 111]), "--fail-over 5");
    assert_eq!(noisy.result(), json!([0, "within_noise"]));
    let times = &noisy.json["steady"]["new"];
    assert_eq!(["median_ns", "min_ns", "max_ns"].map(|it| ms(&times[it])), [1284, 1188, 1380]);
    assert_eq!(noisy.json["new"]["trace"], "new.1.clweave");
    assert_snapshot("explain/gate-noise", &noisy.said);

    let slower = runs(&[120, 110, 130, 115, 125]);
    assert_eq!(diff(&old, &slower, "--fail-over 5").result(), json!([1, "failed"]));
    assert_eq!(diff(&old, &slower, "--fail-over 25").result(), json!([0, "passed"]));
    let faster = diff(&slower, &old, "--fail-over 5");
    assert_eq!(faster.json["steady"]["verdict"], "faster");
    // Beside a fall, the noise is given as a fall.
    let noise = faster.json["steady"]["noise_percent"].as_f64().unwrap();
    assert!(faster.said.contains(&format!("{:.1}%  faster", 100.0 - 1e4 / (100.0 + noise))));
    // A gate that asks for a gain is not met by no change.
    assert_eq!(diff(&old, &old, "--fail-over -5").result(), json!([1, "failed"]));
}

#[test]
fn one_disturbed_run_in_five_neither_hides_nor_makes_a_change() {
    let (calm, disturbed) = (runs(&[100, 101, 99, 100, 101]), runs(&[300, 101, 99, 100, 101]));
    assert_eq!(diff(&disturbed, &runs(&[110, 111, 109, 110, 111]), "--fail-over 5").status, 1);
    assert_eq!(diff(&calm, &disturbed, "--fail-over 5").status, 0);
    assert_eq!(diff(&runs(&[90]), &calm, "--fail-over 5").status, 1);
}

#[test]
fn noise_that_hides_a_doubling_is_no_pass() {
    let compared = diff(&runs(&[10, 30]), &runs(&[20, 60]), "--fail-over 5");
    assert_eq!(compared.result(), json!([2, "too_noisy"]));
    assert!(compared.said.contains("prove nothing; record several runs"), "{}", compared.said);
}

#[test]
fn one_run_a_side_is_judged_by_its_iterations() {
    let old = [run(5, &[10; 12])];
    let hiccup =
        diff(&old, &[run(5, &[10, 10, 10, 10, 25, 10, 10, 10, 10, 10, 10, 10])], "--fail-over 5");
    assert_eq!(hiccup.result(), json!([0, "within_noise"]));
    assert_snapshot("explain/gate-hiccup", &hiccup.said);
    assert_eq!(diff(&old, &[run(5, &[11; 12])], "--fail-over 5").status, 1);

    // Steps that always get shorter, as in a factorisation, are no noise.
    let [old, new] =
        [10, 11].map(|unit| [run(5, &Vec::from_iter((1..=12).rev().map(|it| it * unit)))]);
    assert_eq!(diff(&old, &new, "--fail-over 5").status, 1);
    // Nor do uneven steps hide that there are more of them.
    let [old, new] = [2, 3].map(|times| [run(5, &[1, 1, 1, 1, 1, 90].repeat(times))]);
    assert_eq!(diff(&old, &new, "--fail-over 5").status, 1);
}

#[test]
fn without_a_loop_the_plain_figure_decides_and_there_is_no_iteration() {
    let (old, new) = ([run(5, &[100])], [run(5, &[110])]);
    let plain = diff(&old, &new, "--fail-over 5");
    assert_eq!(
        json!([plain.status, plain.json["steady"]["verdict"], plain.json["iteration"]]),
        json!([1, "unknown", null])
    );
    let refused = diff(&runs(&[10]), &new, "--fail-over 1000 --on iteration");
    assert_eq!((refused.status, refused.json), (2, Value::Null));
    assert_snapshot("explain/gate-no-loop", &format!("{}\n{}", plain.said, refused.said));
}

#[test]
fn the_same_loop_is_compared_when_another_becomes_the_main_one() {
    let phases = |quick_us| {
        [planted(&format!(
            "
            repeat 10
                clEnqueueNDRangeKernel first slow runs=20ms @app.c:11
                clFinish first @app.c:12
            repeat 20
                clEnqueueNDRangeKernel first quick runs={quick_us}us @app.c:21
                clFinish first @app.c:22
            "
        ))]
    };
    let compared = diff(&phases(10_100), &phases(9_900), "--fail-over 5 --on iteration");
    assert_eq!((compared.status, ms(&compared.json["iteration"]["new"]["median_ns"])), (0, 10));
}

#[test]
fn any_one_bad_run_stops_the_gate_and_is_named() {
    let mut new = runs(&[10, 10]);
    new.push(planted("clEnqueueNDRangeKernel first slow\nclFinish first\nexit 3"));
    let compared = diff(&runs(&[10, 10, 10]), &new, "--fail-over 5");
    assert_eq!(compared.result(), json!([2, "not_comparable"]));
    assert!(compared.said.contains("in the new run new.3.clweave, "), "{}", compared.said);

    let trace = run(5, &[10]);
    for (arguments, words) in [
        ("--old trace.clweave ./trace.clweave --new trace.clweave", "given twice"),
        ("trace.clweave trace.clweave trace.clweave", "--old TRACE... --new TRACE..."),
    ] {
        let mut clweave = std::process::Command::new(CLWEAVE);
        let output =
            clweave.current_dir(&trace.folder).arg("diff").args(arguments.split(' ')).output();
        let output = output.unwrap();
        assert!(output.status.code() == Some(2) && text(&output.stderr).contains(words));
    }
}

impl Compared {
    fn growth(&self, measure: &str) -> f64 {
        self.json[measure]["growth_percent"].as_f64().unwrap().round()
    }
}

#[test]
fn what_is_steady_work_in_one_run_counts_in_both() {
    // Beside the slower loop, a last kernel or a second loop would be tear-down.
    for (count, length, growth) in [(1, "600ms", 19.0), (11, "10ms", 27.0)] {
        let [old, new] = ["10ms", "13ms"].map(|step| {
            [planted(&(rounds(100, "slow", step, 11) + &rounds(count, "quick", length, 21)))]
        });
        let compared = diff(&old, &new, "--fail-over 18");
        assert_eq!((compared.status, compared.growth("steady")), (1, growth), "{}", compared.said);
    }
    // A first iteration that only one run sets apart is start-up in both.
    let [old, new] = [19, 23].map(|first| [run(5, &[first, 10, 10, 10, 10, 10, 10, 10])]);
    assert_eq!(diff(&old, &new, "--fail-over 5").growth("steady"), 0.0);
}

#[test]
fn a_warm_up_does_not_stand_in_for_a_loop_that_gained_a_command() {
    let warm_up = rounds(20, "slow", "10ms", 5);
    let old = rounds(100, "slow", "10ms", 11);
    let new = rounds(120, "slow", "10ms", 11)
        + "    clEnqueueReadBuffer first a blocking runs=5ms @app.c:13\n";
    let [old, new] = [old, new].map(|it| [planted(&format!("{warm_up}{it}"))]);
    let compared = diff(&old, &new, "--fail-over 5 --on iteration");
    assert_eq!((compared.status, compared.growth("iteration")), (1, 50.0), "{}", compared.said);
}

#[test]
fn a_new_wait_does_not_make_the_iteration_seem_shorter() {
    let batches = |wait| {
        [planted(&format!(
            "
            repeat 8
                repeat 10
                    clEnqueueNDRangeKernel first slow runs=10ms @app.c:11
                    {wait}
                    work 2ms
                clFinish first @app.c:15
            "
        ))]
    };
    let (old, new) = (batches("clFlush first @app.c:12"), batches("clFinish first @app.c:12"));
    let compared = diff(&old, &new, "--fail-over 5 --on iteration");
    assert_eq!((compared.status, compared.growth("iteration")), (1, 20.0), "{}", compared.said);
    assert!(
        compared.said.contains("Each 10 new iterations are compared as one"),
        "{}",
        compared.said
    );
    assert_eq!(diff(&new, &old, "--fail-over 5 --on iteration").growth("iteration"), -17.0);
}

#[test]
fn steps_that_get_ever_slower_are_no_noise() {
    let leaking = run(5, &Vec::from_iter((0..12).map(|step| 100 + 7 * step)));
    assert_eq!(diff(&runs(&[100]), &[leaking], "--fail-over 5").result(), json!([1, "failed"]));
}

#[test]
fn a_longer_start_up_passes_but_is_named() {
    let [old, new] = ["100ms", "2s"].map(|length| {
        let upload = format!("clEnqueueWriteBuffer first a blocking runs={length} @app.c:5\n");
        [planted(&(upload + &rounds(12, "slow", "10ms", 11)))]
    });
    let compared = diff(&old, &new, "--fail-over 5");
    assert_eq!(compared.status, 0);
    assert!(compared.said.contains("loop went from 100 ms to 2.00 s"), "{}", compared.said);
}

#[test]
fn what_recording_added_does_not_thin_out_a_change() {
    let [old, new] = [10, 12].map(|length| {
        [planted(
            &(rounds(12, "slow", &format!("{length}ms"), 11)
                + "    clFlush first spent=40ms @app.c:13\n"),
        )]
    });
    let compared = diff(&old, &new, "--fail-over 10");
    assert_eq!(
        (compared.status, &compared.json["without_recording"]),
        (1, &json!(true)),
        "{}",
        compared.said
    );
    assert_eq!(compared.growth("span"), 4.0);
}

#[test]
fn new_work_between_two_loops_fails() {
    let run = |gap: &str| {
        let steps = |line| rounds(12, "slow", "10ms", line);
        [planted(&format!("{}work {gap}\n{}", steps(11), steps(21)))]
    };
    assert_eq!(diff(&run("1us"), &run("1s"), "--fail-over 10").result(), json!([1, "failed"]));
}

#[test]
fn a_pause_between_two_loops_does_not_thin_out_a_change() {
    let run = |step, pause| {
        let (first, second) = (rounds(12, "quick", "10ms", 11), rounds(12, "slow", step, 21));
        [planted(&format!("{first}sleep {pause}\n{second}"))]
    };
    let old = run("10ms", "5s");
    for (step, pause, growth) in
        [("14ms", "5s", 20.0), ("6ms", "5s", -20.0), ("10ms", "5100ms", 0.0)]
    {
        let compared = diff(&old, &run(step, pause), "--fail-over 5");
        assert_eq!((compared.status, compared.growth("steady")), (i32::from(growth > 5.0), growth));
    }
    let longer = diff(&old, &run("10ms", "7s"), "--fail-over 5");
    assert_eq!(longer.result(), json!([1, "failed"]));
    assert!(longer.said.contains("beside the loops grew from 5.00 s to 7.00 s"), "{}", longer.said);
}

#[test]
fn iterations_that_are_compared_as_one_have_no_more_commands_for_that() {
    let step = |line| rounds(1, "slow", "10ms", line);
    let extra = "clEnqueueNDRangeKernel first slow runs=10ms @app.c:14\n".repeat(4);
    let ten = step(11).repeat(10) + &extra;
    let marked = String::from_iter(ten.lines().map(|line| format!("    {line}\n")));
    let [old, new] = [ten, format!("range frame\n{marked}")].map(|it| [planted(&it.repeat(6))]);
    let compared = diff(&old, &new, "--fail-over 5 --on iteration");
    assert!(compared.said.contains("are compared as one"), "{}", compared.said);
    assert!(!compared.said.contains("it had"), "{}", compared.said);
}

#[test]
fn a_pause_that_grew_within_its_noise_is_no_clean_pass() {
    let runs = |step, pauses: [u32; 3]| {
        let (first, second) = (rounds(12, "quick", step, 11), rounds(12, "slow", step, 21));
        pauses.map(|ms| planted(&format!("{first}sleep {ms}ms\n{second}")))
    };
    let old = runs("10ms", [20, 25, 30]);
    for (step, result) in [
        ("10ms", json!([2, "too_noisy"])),
        ("10200us", json!([2, "too_noisy"])),
        ("12ms", json!([1, "failed"])),
    ] {
        assert_eq!(diff(&old, &runs(step, [50, 300, 1500]), "--fail-over 5").result(), result);
    }
}

#[test]
fn small_transfers_stay_steady_work_when_the_code_between_them_slows() {
    let run = |between| {
        let send = format!(
            "repeat 500
    work {between}
    row = clCreateBuffer
    clEnqueueWriteBuffer first row blocking size=64 runs=10us @app.c:5
"
        );
        [planted(&(send + &rounds(30, "slow", "3ms", 11)))]
    };
    assert_eq!(diff(&run("50us"), &run("300us"), "--fail-over 5").result(), json!([1, "failed"]));
}

#[test]
fn an_odd_first_round_is_steady_work_too() {
    let run = |first: &str, step| {
        let round = |extra| {
            format!(
                "clEnqueueWriteBuffer first a blocking @app.c:5
{extra}
repeat 20
    clEnqueueNDRangeKernel first slow runs={step} @app.c:7
clEnqueueReadBuffer first a blocking @app.c:8
"
            )
        };
        [planted(&(round(first) + &round("").repeat(4)))]
    };
    let (old, fill) = (run("", "10ms"), "clEnqueueFillBuffer first b @app.c:6");
    for (step, growth) in [("10ms", 0.0), ("12ms", 20.0)] {
        assert_eq!(diff(&old, &run(fill, step), "--fail-over 5").growth("steady"), growth);
    }
}

#[test]
fn a_loader_of_inputs_does_not_stand_for_rows_that_were_merged() {
    let run = |rows, size| {
        let upload = format!(
            "repeat 10
    sleep 15ms
    input = clCreateBuffer
    clEnqueueWriteBuffer first input blocking size=1048576 runs=100us @app.c:3
repeat {rows}
    row = clCreateBuffer
    clEnqueueWriteBuffer first row blocking size={size} runs=50us @app.c:5
"
        );
        [planted(&(upload + &rounds(30, "slow", "5ms", 11)))]
    };
    let (rows, merged) = (run(1000, 64), run(1, 64000));
    let growth = diff(&rows, &merged, "--fail-over 5").growth("steady");
    assert!((-30.0..=-25.0).contains(&growth), "{growth}");
    assert_eq!(diff(&merged, &rows, "--fail-over 5").result(), json!([1, "failed"]));
}

#[test]
fn an_upload_in_fewer_and_slower_pieces_is_still_that_upload() {
    let run = |pieces: u32, packing| {
        let upload = format!(
            "repeat {pieces}
    work {packing}
    piece = clCreateBuffer
    clEnqueueWriteBuffer first piece blocking size={} runs=50us @app.c:5
",
            8_000_000 / pieces
        );
        [planted(&(upload + &rounds(30, "slow", "5ms", 11)))]
    };
    let compared = diff(&run(2000, "1us"), &run(40, "8ms"), "--fail-over 5");
    assert_eq!(compared.result(), json!([1, "failed"]));
}

#[test]
fn the_first_threads_loop_is_gated_though_a_late_worker_outdoes_it() {
    let run = |step: u32| {
        let worker = format!(
            "thread background
    sleep {}ms
    repeat 70
        clEnqueueNDRangeKernel second slow runs=10ms @app.c:7
        clFinish second @app.c:8
",
            160 * step
        );
        [planted(&format!("{worker}{}    work {step}ms\n", rounds(200, "quick", "10us", 11)))]
    };
    assert_eq!(diff(&run(10), &run(15), "--fail-over 5").result(), json!([1, "failed"]));
}
