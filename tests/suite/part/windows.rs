//! What a trace of some windows holds, and what is said of it.

use super::*;

test_on!(objects_from_before_a_window_are_known_in_it: Test, Pocl);
fn objects_from_before_a_window_are_known_in_it(driver: Driver) {
    let run = part(driver, &["--paused"], &["windows"]).succeeded();
    assert!(run.stderr().contains("recorded 40 calls and 20 commands"), "{}", run.stderr());
    let model = run.model();
    let labels =
        Vec::from_iter(model.queues.iter().map(|it| (it.label.as_deref(), it.commands.len())));
    assert_eq!(labels, [(Some("compute"), 20), (None, 0)]);
    assert_eq!(model.kernels.len(), 1);
    for (id, command) in model.commands.iter_enumerated() {
        let [access] = model.access_sets[command.accesses][..] else { panic!("{command:?}") };
        let root = &model.memories[model.memories[access.memory].root];
        let expected = if id < 10 { (Some("grid"), 512) } else { (None, 0) };
        assert_eq!((root.label.as_deref(), access.region.offset), expected);
        assert_eq!(model.name_of(id), "add_one");
        assert!(command.outcome.is_some_and(|it| it.times[3] != 0));
    }
    let created = model.site_of(model.memories[0].created.unwrap()).to_string();
    assert!(created.contains(&marked(SOURCE, "whole")), "{created}");
    assert_eq!(Vec::from_iter(model.ranges.iter().map(|it| &*it.name)), ["run", "run"]);
    assert_eq!(run.json("report", &["--json"])["counts"]["calls"], 40);
    assert_eq!(run.json("report", &["--json", "--range", "run#1"])["counts"]["commands"], 10);
    let listed = text(&run.run("calls", &[]).stdout);
    assert_eq!((listed.matches("clFinish").count(), listed.contains("clCreate")), (20, false));
    assert_passes(&run);
    assert!(text(&run.run("check", &[]).stderr).contains("2 windows"));
    for format in ["json", "chrome", "perfetto", "dot"] {
        assert!(run.run("export", &["--format", format, "-o", format]).status.success());
    }
}

#[test]
fn the_pause_between_two_windows_is_neither_idle_time_nor_the_hosts() {
    let run = part(Driver::Test, &["--paused"], &["windows"]).succeeded();
    let analysis = clweave::Analysis::open(&run.trace).unwrap();
    let explain = clweave::explain::Explain::new(&analysis);
    let recorded = explain.span().length() - 400_000_000;
    let [time] = explain.queue_times(0_usize.into(), [&[explain.span()]]);
    assert!(time.busy > 0 && time.busy + time.idle.iter().sum::<i64>() <= recorded, "{time:?}");
    assert!(explain.path_costs(explain.span()).work() <= recorded);
    assert!(explain.main_loop().unwrap().work() <= recorded);
    assert!(
        text(&run.run("report", &[]).stdout).replace('\n', " ").contains("between the recorded")
    );
}

#[test]
fn an_iteration_that_spans_a_pause_is_not_slow_in_batches_either() {
    let script = [("TEST_DRIVER_COMMANDS", "add_one=1ms")];
    let run = record_with(Driver::Test, &["--paused"], &script, program(SOURCE), &["astride"]);
    for batch in ["", "20"] {
        let mut report = std::process::Command::new(CLWEAVE);
        report.env("CLWEAVE_BATCH", batch).args(["report", "--json"]).arg(&run.trace);
        let report: serde_json::Value = serde_json::from_str(&succeed(&mut report)).unwrap();
        let pause = run.model().processes[0].pauses[1];
        let spans_it = |it: &serde_json::Value| {
            it["from_ns"].as_i64() < Some(pause.start) && it["to_ns"].as_i64() > Some(pause.end)
        };
        assert!(!report["loop"]["slowest"].as_array().unwrap().iter().any(spans_it), "{batch}");
    }
}

#[test]
fn a_report_speaks_of_the_recorded_part_and_calls_no_wait_needless() {
    let run = part(Driver::Test, &["--paused"], &["astride"]).succeeded();
    let said = Vec::from_iter(text(&run.run("report", &[]).stdout).split_whitespace()).join(" ");
    assert!(said.contains("of the recorded part") && !said.contains("the run time"), "{said}");
    let place = marked(SOURCE, "step's wait");
    let warnings =
        run.json("whatif", &["--json", "--without-wait", &place])["warnings"].to_string();
    assert!(warnings.contains("the rest of the run does not rely on it"), "{warnings}");
}

#[test]
fn a_plain_recording_is_not_switched_by_the_program() {
    let run = part(Driver::Test, &[], &["windows"]).succeeded();
    assert_eq!(run.model().commands.len(), 35);
    assert!(!run.model().has_pauses());
}

#[test]
fn the_edges_of_a_window_raise_no_finding() {
    assert_passes(&part(Driver::Test, &[], &["edges"]).succeeded());
    assert_passes(&part(Driver::Test, &["--paused"], &["edges"]).succeeded());
}

#[test]
fn nor_do_edges_that_fall_inside_calls_of_other_threads() {
    let run = part(Driver::Test, &["--paused"], &["threads"]).succeeded();
    assert!(run.model().commands.len() > 100);
    assert_passes(&run);
}

#[test]
fn faults_inside_a_window_are_found() {
    let expected = ["missing-unmap", "race", "uninitialized-read", "use-after-release"];
    assert_eq!(kinds(&part(Driver::Test, &[], &["faults"]).succeeded()), expected);
    let run = part(Driver::Test, &["--paused"], &["faults"]).succeeded();
    assert_eq!(kinds(&run), expected);
    let said = text(&run.run("check", &[]).stdout);
    assert!(said.contains("`grid`") && said.contains(&marked(SOURCE, "third")), "{said}");
}

#[test]
fn no_command_is_timed_while_paused() {
    let log = DriverLog::new();
    let run =
        record_with(Driver::Test, &["--paused"], &[log.variable()], program(SOURCE), &["windows"]);
    run.succeeded();
    assert_eq!(log.figure("profiled-events"), 20);
}

#[test]
fn where_profiling_can_be_switched_it_is_off_while_paused() {
    for timing in ["auto", "all"] {
        let log = DriverLog::new();
        let nvidia = [
            ("TEST_DRIVER_NAME", "NVIDIA CUDA"),
            ("TEST_DRIVER_VERSION", "580.65.06"),
            log.variable(),
        ];
        let options = ["--paused", "--timing", timing];
        let run =
            record_with(Driver::Test, &options, &nvidia, program(SOURCE), &["windows"]).succeeded();
        // Off, and then on and off for each window.
        assert_eq!(log.count("clSetCommandQueueProperty"), 5);
        assert!(
            run.model().commands.iter().all(|it| it.outcome.is_some_and(|it| it.times[3] != 0))
        );
    }
}

test_on!(a_paused_program_sees_no_change: Pocl, Test);
fn a_paused_program_sees_no_change(driver: Driver) {
    let inspects = program("cases/self_inspect.c");
    let alone = succeed(&mut driver.command(&inspects));
    let run = record_with(driver, &["--paused"], &[], &inspects, &[]).succeeded();
    assert_eq!(run.stdout(), alone);
    assert!(run.stderr().contains("none while recording was on"), "{}", run.stderr());
}

#[test]
fn each_block_is_packed_alone_while_the_process_lives() {
    for (start, drops) in [("paused", "DROP"), ("recording", "KEEP")] {
        let (file, mut command) = (TraceFile::absent(), Driver::Test.command(program(SOURCE)));
        let logs = file.folder.path().join("logs");
        command
            .env("LD_PRELOAD", clweave::record::shim_path().unwrap())
            .env("CLWEAVE_OUTPUT", &logs);
        command.env("CLWEAVE_START", start).env(drops, "1").current_dir(&file.folder);
        succeed(command.args(["blocks", CLWEAVE]));
        for block in 1..=3 {
            let packed =
                std::fs::read(file.folder.path().join(format!("{block}.clweave"))).unwrap();
            let trace = TraceFile::new(&packed);
            let model = trace.model();
            assert_eq!((model.commands.len(), model.name_of(0_usize.into())), (block, "add_one"));
            assert!(model.commands.iter().all(|command| command.outcome.is_some()));
            assert_passes(&trace);
        }
        if start == "paused" {
            assert_eq!(parts(&logs), [0; 0]);
        } else {
            let outer = Model::open(&logs).unwrap();
            assert_eq!(
                (outer.commands.len(), outer.has_pauses(), outer.lost_calls()),
                (27, false, false)
            );
        }
    }
}
