//! The report of a trace that is read in batches, held against that of a whole read.

mod random;

use super::{OBJECTS, rounds};
use crate::support::TraceFile;
use crate::tests::scenario::scenario;
use clweave::batches::{Limits, Read, Reading, fold};
use clweave::explain::{By, Explain, Summary};
use clweave::model::{ALL_TIME, Stretch};
use clweave::render::{json, report::Results, words::ThreadIds};
use clweave::trace::Trace;
use serde_json::Value;
use std::sync::Arc;

fn report_with(file: &TraceFile, limits: Limits, window: Stretch, by: By) -> Value {
    let (trace, reading) =
        (Trace::open(&file.trace).unwrap(), Reading { limits, window, ..Reading::default() });
    let read = fold(&trace, &reading, &|_, _| {}, || Summary::new(Some(by)), Summary::add);
    let (report, checked, analysis) = match read.unwrap() {
        Read::Many { sum, last, checked } => (sum.report(&last), checked, last),
        Read::One(analysis) => {
            let explain = Explain::new(&analysis);
            (explain.report_by(explain.span(), Some(by)), analysis.check(), Arc::new(analysis))
        }
    };
    let results = Results {
        analysis: &analysis,
        report: &report,
        checked: &checked,
        thread_ids: ThreadIds::Os,
    };
    let mut report = serde_json::to_value(json::Report::new(&results)).unwrap();
    // Rows with equal times are in the order of their sites' ids, which a batch gives out otherwise.
    for (table, time) in [
        ("/waits", "blocked_ns"),
        ("/lines", "device_ns"),
        ("/critical_path/parts", "time_ns"),
        ("/steady/parts", "time_ns"),
    ] {
        let rows = report.pointer_mut(table).unwrap().as_array_mut().unwrap();
        rows.sort_by_cached_key(|it| {
            (it["never_returned"] == 0, -it[time].as_i64().unwrap(), it.to_string())
        });
    }
    report
}

/// The whole report, and that in batches of about so many commands.
fn both(file: &TraceFile, commands: usize, by: By) -> [Value; 2] {
    [Limits::default(), Limits::tiny(commands)]
        .map(|limits| report_with(file, limits, ALL_TIME, by))
}

/// The places at which two values differ. `is_near` judges two numbers, given their place.
fn differences(
    place: &str,
    values: [&Value; 2],
    is_near: &dyn Fn(&str, f64, f64) -> bool,
) -> Vec<String> {
    let inner = |key: &dyn std::fmt::Display, values| {
        differences(&format!("{place}/{key}"), values, is_near)
    };
    match values {
        [Value::Object(one), Value::Object(other)] if one.keys().eq(other.keys()) => {
            one.iter().flat_map(|(key, it)| inner(key, [it, &other[key]])).collect()
        }
        [Value::Array(one), Value::Array(other)] if one.len() == other.len() => {
            one.iter().zip(other).enumerate().flat_map(|(at, it)| inner(&at, it.into())).collect()
        }
        [one, other] if one == other => Vec::new(),
        [Value::Number(one), Value::Number(other)]
            if is_near(place, one.as_f64().unwrap(), other.as_f64().unwrap()) =>
        {
            Vec::new()
        }
        [one, other] => {
            vec![format!("{place}: {:.200} became {:.200}", one.to_string(), other.to_string())]
        }
    }
}

fn differences_at(
    places: &[&str],
    reports: &[Value; 2],
    is_near: &dyn Fn(&str, f64, f64) -> bool,
) -> Vec<String> {
    let at = |place: &str| reports.each_ref().map(|it| it.pointer(place).unwrap_or(&Value::Null));
    places.iter().flat_map(|place| differences(place, at(place), is_near)).collect()
}

/// Quantiles may be 1% off, and nothing else by more than rounding.
fn is_same(place: &str, one: f64, other: f64) -> bool {
    let is_quantile = place.ends_with("median_ns") || place.ends_with("p99_ns");
    // It is that of the worst batch.
    place.ends_with("uncertainty_ns") && one < other
        || (one - other).abs() <= one.abs() * if is_quantile { 0.01 } else { 1e-12 }
}

const TOTALS: [&str; 19] = [
    "/counts",
    "/memory",
    "/from_ns",
    "/to_ns",
    "/basis",
    "/set_up",
    "/critical_path/by_name",
    "/critical_path/parts",
    "/queues",
    "/queue_waits",
    "/overlap",
    "/commands",
    "/waits",
    "/lines",
    "/kernels",
    "/calls",
    "/threads",
    "/ranges",
    "/devices",
];

const LOOP: [&str; 6] = [
    "/loop/iterations",
    "/loop/median_ns",
    "/loop/p99_ns",
    "/loop/commands",
    "/loop/slow",
    "/loop/range",
];

/// Holds these places of a scenario's two reports against each other, and gives the reports.
#[track_caller]
fn assert_same(text: &str, commands: usize, places: &[&str]) -> [Value; 2] {
    let reports = both(&scenario(&[OBJECTS, text]), commands, By::Kernel);
    assert!(reports[1]["batches"]["count"].as_u64() > Some(2), "{}", reports[1]["batches"]);
    assert_eq!(differences_at(places, &reports, &is_same), [""; 0]);
    reports
}

#[test]
fn random_programs_have_the_same_totals_path_and_loop() {
    let first = std::env::var("CLWEAVE_SEED").map_or(0, |seed| seed.parse().unwrap());
    let (mut faults, mut batches) = (Vec::new(), 0);
    for seed in first..first + 40 {
        let (file, by) = (
            scenario(&[OBJECTS, &random::program(seed)]),
            [By::Kernel, By::Call][seed as usize % 2],
        );
        let reports = both(&file, 30 + seed as usize % 7 * 5, by);
        batches += reports[1]["batches"]["count"].as_u64().unwrap_or(0);
        let found = differences_at(&[&TOTALS[..], &LOOP].concat(), &reports, &is_same);
        faults.extend(found.into_iter().take(5).map(|it| format!("seed {seed}: {it}")));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(batches > 150, "{batches}");
}

#[test]
fn a_start_up_of_many_batches_is_set_apart_and_gets_no_advice() {
    let text = random::LOAD.repeat(200) + &rounds(200, "slow", "1ms", 11);
    let places = [&TOTALS[..], &LOOP, &["/steady", "/verdict", "/advice/0/cure"]].concat();
    let [_, streamed] = assert_same(&text, 20, &places);
    assert_eq!(super::ms(&streamed["steady"]["start_up_ns"]), 401);
    assert!(streamed["advice"].as_array().unwrap().iter().all(|it| it["kind"] != "transfer"));
}

#[test]
fn a_warm_up_and_slow_iterations_are_those_of_the_whole_loop() {
    let round = |length: &str| {
        format!(
            "clEnqueueNDRangeKernel first slow runs={length} @app.c:11\nclFinish first @app.c:12\n"
        )
    };
    let lengths = (0..300).map(|at| match at {
        0 => "200ms",
        170 => "9ms",
        _ if at % 50 == 20 => "4ms",
        _ => "1ms",
    });
    let places =
        [&LOOP[..], &["/steady", "/loop/slowest", "/loop/excess_ns", "/loop/typical/parts"]]
            .concat();
    let [_, streamed] = assert_same(&String::from_iter(lengths.map(round)), 25, &places);
    assert_eq!(
        (&streamed["loop"]["slow"], &streamed["loop"]["slowest"][0]["index"]),
        (&6.into(), &170.into())
    );
    assert_eq!(super::ms(&streamed["steady"]["start_up_ns"]), 200);
}

#[test]
fn iterations_are_cut_alike_in_every_batch() {
    let launch =
        |kernel, line| format!("clEnqueueNDRangeKernel first {kernel} runs=1ms @app.c:{line}");
    let (step, norm) = (launch("slow", 11), launch("quick", 14));
    let read = "clEnqueueReadBuffer first a blocking runs=100us @app.c:15";
    let programs = [
        (format!("repeat 60\n    repeat 8\n        {step}\n    clFinish first @app.c:12\n"), 60),
        (
            format!(
                "repeat 30\n    repeat 10\n        {step}\n        clFinish first @app.c:12\n    {norm}\n"
            ),
            300,
        ),
        (
            format!(
                "repeat 50\n    clEnqueueWriteBuffer first a runs=1ms @app.c:9\n    repeat 7\n        {step}\n    {read}\n"
            ),
            50,
        ),
    ];
    for (text, count) in programs {
        for commands in [53, 64] {
            assert_eq!(assert_same(&text, commands, &LOOP)[1]["loop"]["iterations"], count);
        }
    }
}

#[test]
fn each_phase_gets_its_own_advice_at_its_share_of_the_run() {
    let stalls = "repeat 150\n    clEnqueueNDRangeKernel first quick runs=2ms @app.c:21\n    clFinish first @app.c:22\n    work 2ms\n";
    let text = format!("{}{stalls}clFinish first @app.c:25", rounds(150, "slow", "6ms", 11));
    let [whole, streamed] = assert_same(&text, 25, &["/steady", "/verdict/kind"]);
    let savings = |report: &Value| {
        let all = report["advice"].as_array().unwrap().iter();
        Vec::from_iter(all.map(|it| {
            (
                it["cure"].clone(),
                it["sites"][0][0]["line"].clone(),
                it["saving_ns"].as_f64().unwrap(),
            )
        }))
    };
    let (exact, scaled) = (savings(&whole), savings(&streamed));
    assert_eq!((exact.len(), scaled.len()), (3, 3));
    for (exact, scaled) in exact.iter().zip(&scaled).take(2) {
        assert_eq!((&exact.0, &exact.1), (&scaled.0, &scaled.1));
        assert!((scaled.2 / exact.2 - 1.0).abs() < 0.05, "{exact:?} {scaled:?}");
    }
    // The rest of the run may need the wait.
    assert_eq!(
        [&whole, &streamed].map(|it| &it["advice"][0]["purpose"]),
        ["needless", "unchecked"]
    );
    let text = streamed["advice"][0]["text"].as_str().unwrap();
    assert!(text.contains("(150 waits)") && text.contains("only that was checked"), "{text}");
}

#[test]
fn the_path_keeps_to_the_thread_that_ends_last() {
    let worker = "thread worker\n    repeat 200\n        clEnqueueNDRangeKernel second quick runs=1300us @app.c:31\n        clFinish second @app.c:32\n";
    for (count, last) in [(150, "quick"), (300, "slow")] {
        let [_, streamed] =
            assert_same(&format!("{worker}{}", rounds(count, "slow", "1ms", 11)), 25, &TOTALS);
        assert_eq!(streamed["critical_path"]["parts"][0]["what"], format!("kernel {last}"));
        assert_eq!(streamed["batches"]["loose_joins"], 0);
    }
}

#[test]
fn a_command_and_a_wait_that_outlast_many_batches_count_in_full() {
    let long = "thread worker\n    clEnqueueNDRangeKernel second quick runs=500ms @app.c:31\n    clFinish second @app.c:32\n";
    let file = scenario(&[OBJECTS, long, &rounds(300, "slow", "1ms", 11)]);
    let limits = [Limits::default(), Limits { most: 400, ..Limits::tiny(25) }];
    let reports = limits.map(|limits| report_with(&file, limits, ALL_TIME, By::Call));
    let places = [
        "/counts",
        "/commands",
        "/lines",
        "/waits",
        "/calls",
        "/queues",
        "/critical_path/by_name/quick",
    ];
    // Until a command has ended, it is taken to have started at its call.
    assert_eq!(
        differences_at(&places, &reports, &|_, one, other| (one - other).abs() < one / 1e5),
        [""; 0]
    );
    assert!(reports[1]["batches"]["count"].as_u64() > Some(5));
    assert_eq!(super::ms(&reports[1]["queues"][1]["busy_ns"]), 500);
}

#[test]
fn a_pipeline_that_never_drains_follows_the_device() {
    let round = |at: usize| {
        let wait = at.checked_sub(3).map(|old| format!("clWaitForEvents done{old} @app.c:14\n"));
        format!(
            "sent = clEnqueueWriteBuffer second b runs=1ms @app.c:11\nclFlush second @app.c:12\n\
             done{at} = clEnqueueNDRangeKernel first slow sent runs=3ms @app.c:13\n{}",
            wait.unwrap_or_default()
        )
    };
    let text = String::from_iter((0..200).map(round)) + "clFinish first @app.c:16";
    let [_, streamed] = assert_same(&text, 30, &[&TOTALS[..], &LOOP, &["/verdict"]].concat());
    assert_eq!(super::ms(&streamed["loop"]["median_ns"]), 3);
}

#[test]
fn processes_in_turn_and_a_final_hang_are_those_of_a_whole_read() {
    let indented = String::from_iter([OBJECTS, ""].map(String::from))
        + &textwrap::indent(&rounds(100, "slow", "1ms", 11), "    ");
    let text = format!(
        "{}process child{indented}join child\n{}",
        rounds(60, "quick", "2ms", 21),
        rounds(60, "quick", "3ms", 31)
    );
    assert_eq!(assert_same(&text, 25, &TOTALS)[1]["counts"]["processes"], 2);

    let hang = "gate = clCreateUserEvent @app.c:20\nclEnqueueNDRangeKernel first quick gate @app.c:21\n\
                thread killer\n    sleep 1s\n    signal 15\nclFinish first @app.c:22";
    let places = [&TOTALS[..], &LOOP, &["/verdict", "/advice"]].concat();
    let [_, streamed] = assert_same(&(rounds(200, "slow", "1ms", 11) + hang), 25, &places);
    assert_eq!(
        (&streamed["waits"][0]["never_returned"], &streamed["advice"]),
        (&1.into(), &Value::Array(Vec::new()))
    );
}

#[test]
fn commands_that_a_batch_never_times_keep_their_earlier_length() {
    let untimed = rounds(300, "slow", "2ms untimed", 11);
    let text = format!("timing auto\n{}{untimed}", rounds(20, "slow", "2ms", 11));
    let [_, streamed] = assert_same(
        &text,
        25,
        &["/commands", "/basis", "/notes", "/critical_path/by_name", "/devices"],
    );
    assert_eq!(super::ms(&streamed["commands"][0]["total_ns"]), 640);
    assert!(streamed["notes"][0].as_str().unwrap().contains("20 of 320 were timed"));
}

#[test]
fn a_window_knows_the_lengths_from_before_it_and_counts_only_its_own() {
    let untimed = rounds(600, "slow", "2ms untimed", 11);
    let file = scenario(&["timing auto", OBJECTS, &rounds(20, "slow", "2ms", 11), &untimed]);
    let reports = [Limits::default(), Limits::tiny(25)]
        .map(|it| report_with(&file, it, (1_000_500_000, 1_020_500_000), By::Line));
    assert_eq!(differences_at(&["/commands", "/verdict/kind"], &reports, &is_same), [""; 0]);
    for report in reports {
        assert_eq!(report["verdict"]["kind"], "kernel");
        assert_eq!(report["devices"][0]["inferred"], 11, "with the one that ran into the window");
        assert!(report["notes"].to_string().contains("0 of 10 were timed"), "{}", report["notes"]);
    }
}

#[test]
fn a_kernel_that_outlasts_its_batches_overlaps_and_decides_in_them_all() {
    let text = "
        clEnqueueNDRangeKernel first slow runs=900ms @app.c:9
        clFlush first @app.c:10
        repeat 600
            clEnqueueWriteBuffer second b blocking runs=1ms spent=200us @app.c:11
        clFinish first @app.c:12
    ";
    let file = scenario(&["device gpu link=1000000000", OBJECTS, text]);
    let mut limits = Limits::tiny(30);
    limits.most = limits.batch;
    let reports = [Limits::default(), limits].map(|it| report_with(&file, it, ALL_TIME, By::Line));
    assert!(reports[1]["batches"]["count"].as_u64() > Some(5));
    let places = ["/overlap", "/verdict/kind", "/verdict/time_ns", "/steady/work_ns"];
    let is_near = |_: &str, one: f64, other: f64| (one - other).abs() <= one / 50.0;
    assert_eq!(differences_at(&places, &reports, &is_near), [""; 0]);
    assert_eq!(reports[0]["loop"]["typical"]["parts"], Value::Array(Vec::new()), "not the kernel");
}

#[test]
fn a_clock_that_wraps_or_is_set_has_one_note() {
    for (clock, length) in [("bits=32", "40ms"), ("jump=2s@200ms", "2ms")] {
        let file =
            scenario(&[&format!("device gpu {clock}"), OBJECTS, &rounds(300, "slow", length, 11)]);
        let reports = both(&file, 25, By::Line);
        let places = ["/notes", "/commands", "/devices/0/clock", "/devices/0/measured"];
        assert_eq!(differences_at(&places, &reports, &is_same), [""; 0]);
        assert_eq!(reports[1]["devices"][0]["clock"], "repaired");
    }
}

#[test]
fn what_recording_added_is_taken_out_of_every_batch() {
    let text = "repeat 400\n    clEnqueueNDRangeKernel first slow runs=10us spent=20us @app.c:11\n    clFinish first spent=20us @app.c:12\n";
    let reports = both(&scenario(&[OBJECTS, text]), 50, By::Line);
    let places =
        ["/recording", "/steady/work_ns", "/steady/added_ns", "/verdict/kind", "/verdict/time_ns"];
    assert_eq!(
        differences_at(&places, &reports, &|_, one, other| (one - other).abs() < one / 25.0),
        [""; 0]
    );
    assert!(reports[1]["steady"]["added_ns"].as_i64() > reports[1]["steady"]["work_ns"].as_i64());
}

#[test]
fn a_window_has_the_same_figures_in_one_batch_or_in_many() {
    let file =
        scenario(&[OBJECTS, &rounds(400, "slow", "1ms", 11), &rounds(400, "quick", "2ms", 21)]);
    for (window, is_divided) in
        [((100_500_000, 900_500_000), true), ((200_500_000, 210_500_000), false)]
    {
        let reports = [Limits::default(), Limits::tiny(40)]
            .map(|it| report_with(&file, it, window, By::Call));
        assert_eq!(reports[1]["batches"].is_object(), is_divided);
        let places = [&TOTALS[..18], &LOOP, &["/steady", "/verdict/kind"]].concat();
        assert_eq!(differences_at(&places, &reports, &is_same), [""; 0]);
    }
}

/// Each batch has its own fit of a real clock, so times move by a few microseconds.
#[test]
fn traces_from_a_gpu_have_the_same_counts_and_nearly_the_same_times() {
    let (mut faults, mut streamed) = (Vec::new(), 0);
    for entry in std::fs::read_dir(crate::support::repository("tests/fixtures/h200")).unwrap() {
        let name = entry.unwrap().path().file_stem().unwrap().to_str().unwrap().to_owned();
        let reports = both(&TraceFile::fixture(&format!("h200/{name}")), 30, By::Kernel);
        streamed += usize::from(reports[1]["batches"].is_object());
        let span = reports[0]["span_ns"].as_f64().unwrap();
        // A batch that has only blocking calls cannot tell where in them their commands ran.
        let is_loose = reports[1]["devices"][0]["uncertainty_ns"].as_i64() > Some(100_000);
        let is_near = |place: &str, one: f64, other: f64| match place.rsplit('/').next().unwrap() {
            "median_ns" | "p99_ns" | "bytes_per_second" => (one - other).abs() <= one / 100.0,
            "(host)" | "(driver)" if is_loose => true,
            _ => {
                (place.contains("_ns") || place.contains("by_name"))
                    && (one - other).abs() <= span / 100.0
            }
        };
        let mut places = vec![
            "/counts",
            "/span_ns",
            "/commands",
            "/kernels",
            "/waits",
            "/queues",
            "/critical_path/by_name",
            "/verdict/kind",
        ];
        if reports[0]["loop"]["commands"].as_u64() < Some(10) {
            places.extend(["/loop/iterations", "/loop/median_ns"]);
            let (best, all) =
                (&reports[0]["advice"][0]["cure"], reports[1]["advice"].as_array().unwrap());
            faults.extend(
                all.iter().all(|it| it["cure"] != *best).then(|| format!("{name}: no {best}")),
            );
        }
        faults.extend(
            differences_at(&places, &reports, &is_near)
                .into_iter()
                .map(|it| format!("{name}: {it}")),
        );
    }
    assert!(faults.is_empty() && streamed >= 15, "{streamed}\n{}", faults.join("\n"));
}

#[test]
fn the_command_line_reports_and_compares_in_batches() {
    let [old, new] = ["1ms", "1200us"].map(|length| {
        let start_up = "clEnqueueWriteBuffer first a blocking runs=20ms @app.c:3\n";
        scenario(&[
            OBJECTS,
            start_up,
            &rounds(150, "slow", length, 11),
            &rounds(100, "quick", "1ms", 21),
        ])
    });
    let old = old.beside("new.clweave", &new);
    let run = |batch: &str, words: &str| {
        let mut clweave = std::process::Command::new(crate::support::CLWEAVE);
        clweave.env_clear().env("CLWEAVE_BATCH", batch).current_dir(old.trace.parent().unwrap());
        let output = clweave.args(words.split(' ')).output().unwrap();
        (output.status.code(), crate::support::text(&output.stdout))
    };
    let diff = "diff trace.clweave new.clweave --fail-over 5";
    assert_eq!((run("25", diff), run("25", diff).0), (run("", diff), Some(1)));
    for words in [
        "report --by line",
        "report --by kernel",
        "report --by call",
        "report trace.clweave new.clweave",
    ] {
        assert_eq!(run("25", words), run("", words));
    }
    crate::support::snapshot::assert_snapshot("explain/batches", &run("25", "report").1);
}
