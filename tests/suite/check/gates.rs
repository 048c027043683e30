//! `check` and `diff --fail-over` pass only what they saw.

use super::{assert_says, findings, marked_line, outlines, words};
use crate::support::{CLWEAVE, Driver, Recording, program, record, record_with, text};
use clweave::Analysis;
use clweave::check::{Conclusion, Gap};
use serde_json::json;

const ENDINGS: &str = "programs/check/endings.c";

fn ending(arguments: &[&str]) -> Recording {
    record(Driver::Test, ENDINGS, arguments)
}

/// Runs a script in which `$0` is the program.
fn script(script: &str) -> Recording {
    record_with(Driver::Test, &[], &[], "sh", &["-c", script, program(ENDINGS).to_str().unwrap()])
}

fn with_half_cut_off(recording: Recording) -> Recording {
    let bytes = std::fs::read(&recording.trace).unwrap();
    std::fs::write(&recording.trace, &bytes[..bytes.len() / 2]).unwrap();
    recording
}

fn stopped_at_the_size_limit() -> Recording {
    record_with(Driver::Test, &["--max-size", "200K"], &[], program(ENDINGS), &["work", "20000"])
}

/// The exit status, the last line, and stderr.
fn check(recording: &Recording, arguments: &[&str]) -> (i32, String, String) {
    let output = recording.run("check", arguments);
    let last = text(&output.stdout).lines().last().unwrap_or_default().to_owned();
    (output.status.code().unwrap(), last, text(&output.stderr))
}

#[track_caller]
fn assert_crash(recording: &Recording, parts: &[&str]) {
    let crashes: Vec<_> =
        findings(recording).into_iter().filter(|it| it["kind"] == "crash").collect();
    let [crash] = &crashes[..] else { panic!("{crashes:?}\n{}", recording.stderr()) };
    assert_eq!((&crash["severity"], &crash["count"]), (&json!("error"), &json!(1)));
    assert_says(&crash.to_string(), parts);
    assert_eq!(check(recording, &[]).0, 1);
}

#[test]
fn a_crash_names_the_call_that_it_was_in_or_its_last() {
    let after = record(Driver::Pocl, "cases/crash_midrun.c", &[]);
    assert_crash(&after, &["SIGSEGV after its last OpenCL call, clFlush", "crash_midrun.c"]);
    assert_says(&text(&after.run("report", &[]).stdout), &["error[crash]"]);
    assert_eq!(check(&after, &["--allow", "crash"]).0, 0);

    let refusal = [("TEST_DRIVER_REFUSE", "clEnqueueFillBuffer=crash@2")];
    let inside = record_with(Driver::Test, &[], &refusal, program(ENDINGS), &["work", "3"]);
    assert_crash(&inside, &["while in clEnqueueFillBuffer"]);
    assert_crash(&ending(&["abort"]), &["SIGABRT", "clEnqueueReadBuffer"]);
}

#[test]
fn a_crash_inside_a_launch_points_at_its_kernel_only_on_a_cpu() {
    let run = |driver, setting| record_with(driver, &[], &[setting], program(ENDINGS), &["launch"]);
    // That device runs a command inside its enqueue.
    let on_cpu = run(Driver::Pocl, ("POCL_DEVICES", "basic"));
    assert_crash(&on_cpu, &["while in clEnqueueNDRangeKernel", "`stray` may have begun before"]);
    let on_gpu = run(Driver::Test, ("TEST_DRIVER_REFUSE", "clEnqueueNDRangeKernel=crash"));
    assert_crash(&on_gpu, &["while in clEnqueueNDRangeKernel"]);
    assert!(!on_gpu.json("check", &["--json"]).to_string().contains("may have begun"));
}

#[test]
fn a_crash_points_at_a_running_kernel_or_callback() {
    assert_crash(
        &record(Driver::Pocl, ENDINGS, &["kernel"]),
        &["SIGSEGV", "`stray` q0#2 may have been running"],
    );
    let registered = format!("\"line\":{}", marked_line("endings.c", "registered"));
    assert_crash(&ending(&["callback"]), &["the callback registered here", &registered]);
}

#[test]
fn a_crash_before_any_call_is_found() {
    for recording in [ending(&["early"]), script(r#""$0" work 1; "$0" early; exit $?"#)] {
        assert_crash(&recording, &["SIGSEGV before any OpenCL call"]);
        assert!(recording.run("view", &["--no-open"]).status.success());
    }
    assert_eq!(outlines(&script(r#""$0" early; "$0" work 1"#)), ["warning crash x1"]);
}

#[test]
fn a_childs_crash_is_found_although_the_program_succeeds() {
    assert_crash(&script(r#""$0" abort; "$0" work 1"#).succeeded(), &["SIGABRT"]);
    assert_crash(&script(r#"timeout 60 "$0" abort; true"#).succeeded(), &["clEnqueueReadBuffer"]);
    for how in ["wait", "waitpid", "wait3", "wait4", "waitid"] {
        assert_crash(&ending(&["reap", how]).succeeded(), &["SIGABRT"]);
    }
}

#[test]
fn a_thread_in_waitpid_can_still_be_cancelled() {
    assert_eq!(check(&ending(&["cancel"]).succeeded(), &[]).0, 0);
}

#[test]
fn a_trace_with_a_gap_is_no_all_clear_anywhere() {
    for (recording, gap) in [
        (script("true"), Gap::NoCalls),
        (with_half_cut_off(ending(&["work", "20000"])), Gap::LostCalls),
        (stopped_at_the_size_limit(), Gap::LostCalls),
        (ending(&["reap", "ignore"]).succeeded(), Gap::UnseenEnd),
        (ending(&["killed"]), Gap::Killed),
        (script(r#""$0" killed | cat"#), Gap::Killed),
    ] {
        let (status, last, _) = check(&recording, &[]);
        assert!(status == 2 && last.ends_with(&format!(": incomplete, because {gap}.")), "{last}");
        assert_eq!(check(&recording, &["--json"]).0, 2);
        let document = recording.json("check", &["--json"]);
        assert_eq!(
            (&document["conclusion"], &document["gap"]),
            (&json!("incomplete"), &json!(gap))
        );

        let report = text(&recording.run("report", &[]).stdout);
        assert!(
            report.contains("Findings: incomplete") && !report.contains("no findings"),
            "{report}"
        );
        assert_eq!(recording.json("report", &["--json"])["conclusion"], "incomplete");
        assert_says(&text(&recording.run("report", &["trace.clweave"]).stdout), &["incomplete"]);

        let checked = Analysis::open(&recording.trace).unwrap().check();
        assert!(!checked.passed() && checked.conclusion() == Conclusion::Incomplete);
    }
}

#[test]
fn an_error_outranks_a_gap() {
    let recording = record(Driver::Test, "cases/buffer_race.c", &[]);
    let bytes = std::fs::read(&recording.trace).unwrap();
    std::fs::write(&recording.trace, &bytes[..bytes.len() - 9]).unwrap();
    let (status, last, _) = check(&recording, &[]);
    assert!(status == 1 && last.contains("1 error; incomplete"), "{last}");
    assert_eq!(check(&recording, &["--allow", "race"]).0, 2);
}

#[test]
fn a_crash_without_the_launcher_does_not_pass() {
    let shim = clweave::record::shim_path().unwrap();
    for (mode, status) in [("abort", 2), ("quit", 0)] {
        let logs = tempfile::tempdir().unwrap();
        let mut app = Driver::Test.command(program(ENDINGS));
        app.arg(mode).env("LD_PRELOAD", &shim).env("CLWEAVE_OUTPUT", logs.path()).output().unwrap();
        let output = std::process::Command::new(CLWEAVE).arg("check").arg(logs.path()).output();
        assert_eq!(output.unwrap().status.code(), Some(status), "{mode}");
    }
}

#[test]
fn a_limit_is_named_and_passes() {
    let untimed = ["--timing", "off"];
    for (recording, named) in [
        (ending(&["quit"]), "ran no exit handlers"),
        (script(r#""$0" quit; true"#), "ran no exit handlers"),
        (record(Driver::Test, "programs/children/family.c", &["exec"]), "ran no exit handlers"),
        (ending(&["stopped"]), "was killed by signal 15"),
        (script(r#""$0" stopped; true"#), "was killed by signal 15"),
        (script(r#""$0" work 1; sleep 5 >/dev/null 2>&1 &"#), "(sleep) was still running"),
        (ending(&["status"]), "exited with status 3"),
        (ending(&["work", "0"]), "no command"),
        (record(Driver::Pocl, ENDINGS, &["native"]), "all the memory touched by"),
        (record_with(Driver::Test, &untimed, &[], program(ENDINGS), &[]), "--timing"),
    ] {
        let (status, last, notes) = check(&recording, &[]);
        assert!(
            status == 0 && last.ends_with("no findings in what could be checked."),
            "{named}: {last}"
        );
        assert_says(&notes, &[named]);
        assert_eq!(recording.json("check", &["--json"])["conclusion"], "passed-with-limits");
    }
    let whole = ending(&["work", "2"]);
    assert!(check(&whole, &[]).1.ends_with("4 commands: no findings."));
    assert_eq!(whole.json("check", &["--json"])["conclusion"], "passed");
}

#[test]
fn an_unrecorded_enqueue_function_is_a_limit() {
    let recording = record(Driver::Test, "programs/extensions/by_address.c", &["unknown"]);
    let (status, last, notes) = check(&recording, &[]);
    assert!(status == 0 && last.ends_with("in what could be checked."), "{last}");
    assert_says(&notes, &["clEnqueueWorkTEST"]);
}

#[test]
fn lost_times_are_no_lost_calls() {
    let relay = program("programs/view/relay.c");
    let slow = [("TEST_DRIVER_COMMANDS", "*=5ms")];
    let recording = record_with(Driver::Test, &["--max-held-events", "2"], &slow, relay, &["30"]);
    let (status, _, warnings) = check(&recording, &[]);
    assert!(status == 0 && warnings.contains("--max-held-events"), "{warnings}");
}

/// Whatever the spans are, they are within this limit.
#[track_caller]
fn gate(old: &Recording, new: &Recording) -> (i32, String) {
    let output = old.run("diff", &[new.trace.to_str().unwrap(), "--fail-over", "1e12"]);
    (output.status.code().unwrap(), text(&output.stderr))
}

#[test]
fn diff_gates_only_whole_successful_runs() {
    let whole = ending(&["work", "2"]);
    for (bad, why) in [
        (ending(&["abort"]), "crashed with SIGABRT"),
        (ending(&["early"]), "crashed with SIGSEGV"),
        (ending(&["killed"]), "was killed by signal 9"),
        (ending(&["status"]), "exited with status 3"),
        (script(r#""$0" work 1; exit 4"#), "the program exited with status 4"),
        (script(r#""$0" status; true"#), "exited with status 3"),
        (script(r#""$0" abort; true"#), "crashed with SIGABRT"),
        (ending(&["system"]), "exited with status 3"),
        (record(Driver::Test, "cases/user_event_hang.c", &[]), "clFinish at user_event_hang.c"),
        (ending(&["work", "0"]), "made no command"),
        (script("true"), "no OpenCL call"),
        (with_half_cut_off(ending(&["work", "20000"])), "calls may be missing"),
        (stopped_at_the_size_limit(), "calls may be missing"),
        (ending(&["reap", "ignore"]), "not seen to end"),
    ] {
        for (old, new, side) in [(&whole, &bad, "in the new run"), (&bad, &whole, "in the old run")]
        {
            let (status, said) = gate(old, new);
            assert_says(&said, &[side, why]);
            assert_eq!(status, 2, "{why}");
        }
        let ungated = whole.run("diff", &[bad.trace.to_str().unwrap()]);
        assert!(ungated.status.success() && ungated.stdout.starts_with(b"Not comparable: "));
    }
    for good in [ending(&["quit"]), script(r#""$0" quit; "$0" work 1"#)] {
        assert_eq!(gate(&whole, &good), (0, String::new()));
    }
}

#[test]
fn a_stopped_worker_fails_the_gate_only_if_work_is_missing() {
    let pool = script(r#""$0" stopped; true"#);
    assert_eq!(gate(&pool, &pool), (0, String::new()));
    assert_eq!(gate(&ending(&["work", "1"]), &pool).0, 0);
    let (status, said) = gate(&ending(&["work", "2"]), &pool);
    assert_says(&said, &["in the new run", "signal 15", "2 commands against 4"]);
    assert_eq!(status, 2);
}

#[test]
fn diff_refuses_a_run_that_left_more_undone() {
    let whole = ending(&["work", "1"]);
    let fails = [("TEST_DRIVER_COMMANDS", "fill=fail")];
    for (new, why) in [
        (ending(&["refused"]), "1 against 0"),
        (record_with(Driver::Test, &[], &fails, program(ENDINGS), &[]), "1 against 0"),
        (script(r#""$0" early; "$0" work 1"#), "crashed before any OpenCL call"),
    ] {
        let new = new.succeeded();
        let (status, said) = gate(&whole, &new);
        assert!(status == 2 && said.contains(why), "{said}");
        assert_eq!([gate(&new, &new).0, gate(&new, &whole).0], [0, 0]);
    }
}

#[test]
fn diff_names_both_devices_and_gates_neither() {
    let on =
        |driver, environment: &[_]| record_with(driver, &[], environment, program(ENDINGS), &[]);
    let (test, pocl) = (on(Driver::Test, &[]), on(Driver::Pocl, &[]));
    let names = [&test, &pocl].map(|it| it.model().devices[0].name.clone());
    let (status, said) = gate(&test, &pocl);
    assert_says(&said, &[&names[0], &names[1]]);
    assert_eq!(status, 2);

    let document = test.json("diff", &[pocl.trace.to_str().unwrap(), "--json"]);
    assert_eq!(["old", "new"].map(|side| words(&document[side]["devices"][0]["name"])), names);
    assert_eq!(document["comparable"], false);
    assert_eq!(test.json("diff", &["trace.clweave", "--json"])["comparable"], true);
    assert_says(&text(&test.run("diff", &["trace.clweave"]).stdout), &[&names[0]]);

    let upgraded = on(Driver::Test, &[("TEST_DRIVER_PLATFORMS", "OpenCL 3.0 next")]);
    let (status, said) = gate(&test, &upgraded);
    assert!(status == 2 && said.contains("OpenCL 3.0 next"), "{said}");
}
