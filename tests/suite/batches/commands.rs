//! The commands on a trace that is read in batches, and with a window.

use crate::support::{CLWEAVE, TraceFile, text};
use crate::tests::scenario::scenario;
use serde_json::Value;

/// The status, stdout and stderr, with batches of so many commands or with none.
pub fn run(trace: &TraceFile, batch: &str, arguments: &[&str]) -> (Option<i32>, String, String) {
    let mut command = std::process::Command::new(CLWEAVE);
    command.current_dir(&trace.folder).env("CLWEAVE_BATCH", batch).args(arguments);
    let output = command.output().unwrap();
    (output.status.code(), text(&output.stdout), text(&output.stderr))
}

pub fn json(trace: &TraceFile, batch: &str, arguments: &[&str]) -> Value {
    let (_, out, error) = run(trace, batch, arguments);
    serde_json::from_str(&out).unwrap_or_else(|_| panic!("{arguments:?}: {error}"))
}

/// Ranges `warm` and `step`. Only the steps race, and launch 130 is the slowest.
fn phases() -> TraceFile {
    scenario(&["
        queue = clCreateCommandQueue @app.c:1
        other = clCreateCommandQueue @app.c:2
        data = clCreateBuffer size=4096 @app.c:3
        blur = clCreateKernel arguments=write_only @app.c:4
        clSetKernelArg blur data @app.c:5
        range warm
            repeat 100
                clEnqueueNDRangeKernel queue blur runs=1ms @app.c:10
                clFinish queue @app.c:11
        repeat 30
            range step
                clEnqueueNDRangeKernel queue blur runs=1ms @app.c:20
                clEnqueueReadBuffer other data blocking runs=100us @app.c:21
                clFinish queue @app.c:22
        clEnqueueNDRangeKernel queue blur runs=9ms @app.c:30
        clFinish queue @app.c:31
        repeat 100
            clEnqueueNDRangeKernel queue blur runs=1ms @app.c:40
            clFinish queue @app.c:41
    "])
}

#[test]
fn the_call_log_is_the_same_in_batches() {
    let trace = scenario(&[&super::random::text(3, 300)]);
    let filters: [&[&str]; 5] = [
        &[],
        &["--object", "buffer 9"],
        &["--failed"],
        &["--call", "250..260"],
        &["--from", "1ms", "--to", "2ms"],
    ];
    for filter in filters {
        let calls =
            |batch| json(&trace, batch, &[&["calls", "--json"], filter].concat())["calls"].take();
        let whole = calls("");
        assert!(!whole.as_array().unwrap().is_empty(), "{filter:?}");
        assert_eq!(calls("6"), whole, "{filter:?}");
    }
    let (status, _, error) = run(&trace, "6", &["calls", "--object", "buffer 900"]);
    assert!(status == Some(2) && error.contains("there is no object buffer 900"), "{error}");
}

#[test]
fn why_finds_the_same_command_in_batches() {
    let trace = phases();
    for asked in ["blur", "q0#130", "app.c:22", "q1", "call 300", "q0#900"] {
        let [whole, parts] = ["", "10"].map(|batch| run(&trace, batch, &["why", asked]));
        assert_eq!((parts.0, &parts.2), (whole.0, &whole.2), "{asked}");
        assert_eq!(parts.1.lines().next(), whole.1.lines().next(), "{asked}");
        assert!(!whole.1.contains("goes on"));
    }
    let (_, chain, note) = run(&trace, "10", &["why", "blur"]);
    assert!(note.contains("q0#130 is the slowest of 231 commands"), "{note}");
    assert!(chain.contains("the chain goes on before"), "{chain}");
}

#[test]
fn a_window_holds_its_own_findings_and_commands() {
    let trace = phases();
    for batch in ["", "10"] {
        let races = |window: &[&str]| {
            let found = json(&trace, batch, &[&["check", "--json"], window].concat());
            assert_eq!(found["notes"].to_string().contains("window"), !window.is_empty());
            found["findings"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| it["count"].as_u64().unwrap())
                .sum::<u64>()
        };
        assert_eq!(races(&[]), 30);
        assert_eq!(races(&["--range", "step"]), 30);
        assert_eq!(races(&["--range", " STEP#29"]), 1);
        assert_eq!(races(&["--range", "warm"]), 0);
        assert_eq!(races(&["--from", "200ms"]), 0);
        let (_, out, _) = run(&trace, batch, &["check", "--range", "warm"]);
        assert!(out.contains("Checked 200 calls and 100 commands"), "{out}");
        let (_, _, note) = run(&trace, batch, &["why", "blur", "--range", "step"]);
        assert!(note.contains("q0#100 is the slowest of 30 commands"), "{note}");
    }
}

#[test]
fn a_window_that_names_nothing_is_refused_with_the_choices() {
    let trace = phases();
    let refusals: [(&[&str], &str); 6] = [
        (&["--from", "1000s"], "no call began in that window"),
        (&["--range", "stop"], "the names are warm, step"),
        (&["--range", "step#30"], "30 ranges named \"step\", counted from #0"),
        (&["--range", "step", "--to", "5ms"], "lies outside --from and --to"),
        (&["--from", "2s", "--to", "1s"], "must not be later"),
        (&["--from", "1,5s"], "a comma"),
    ];
    for (window, words) in refusals {
        let (status, _, error) = run(&trace, "", &[&["check"], window].concat());
        assert!(status == Some(2) && error.contains(words), "{window:?}: {error}");
    }
    let (_, _, error) =
        run(&scenario(&["clCreateCommandQueue"]), "", &["report", "--range", "step"]);
    assert!(error.contains("the trace has none"), "{error}");
}

#[test]
fn whatif_adds_up_the_batches() {
    let trace = phases();
    let changes: [&[&str]; 3] = [
        &["--scale", "blur=0.5"],
        &["--without-wait", "app.c:41"],
        &["--scale", "blur=2", "--range", "step"],
    ];
    for change in changes {
        let [whole, parts] =
            ["", "20"].map(|it| json(&trace, it, &[&["whatif", "--json"], change].concat()));
        for figure in ["span_ns", "predicted_ns"] {
            let [whole, parts] = [&whole, &parts].map(|it| it[figure].as_f64().unwrap());
            assert!(
                (parts / whole - 1.0).abs() < 0.01,
                "{change:?}: {figure} {parts}, not {whole}"
            );
        }
        assert_ne!(whole["span_ns"], whole["predicted_ns"]);
        assert_eq!(
            [&parts["removed_waits"], &parts["purpose"]],
            [&whole["removed_waits"], &whole["purpose"]]
        );
    }
    let (status, _, error) = run(&trace, "20", &["whatif", "--scale", "sharpen=2"]);
    assert!(status == Some(2) && error.contains("no command is named"), "{error}");
}
