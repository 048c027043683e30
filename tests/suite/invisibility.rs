//! A program does under clweave what it does alone.

use crate::support::*;
use crate::tests::counts::{counts, timed};
use clweave::model::Model;
use std::path::{Path, PathBuf};
use std::process::Command;

fn hazards() -> PathBuf {
    program("programs/invisibility/hazards.c")
}

#[track_caller]
fn run(driver: Driver, environment: &[(&str, &str)], arguments: &[&str]) -> Recording {
    record_unchanged(driver, environment, hazards(), arguments).succeeded()
}

#[test]
fn every_case_prints_and_exits_the_same_and_has_its_stated_counts() {
    let cases = [
        (Driver::Pocl, "buffer_race", "", [1, 2, 3, 0]),
        (Driver::Pocl, "buffer_race", "synced", [1, 2, 3, 0]),
        (Driver::Pocl, "crash_midrun", "", [1, 2, 21, 10]),
        (Driver::Pocl, "dlopen_loader", "", [1, 2, 2, 1]),
        (Driver::Pocl, "fork_exec", "", [2, 2, 6, 0]),
        (Driver::Pocl, "handle_reuse", "", [20, 40, 40, 20]),
        (Driver::Pocl, "host_data_reuse", "", [1, 1, 4, 0]),
        (Driver::Pocl, "missing_flush", "", [1, 2, 4, 2]),
        (Driver::Oclgrind, "missing_flush", "legacy", [1, 2, 6, 2]),
        (Driver::Pocl, "odd_names", "", [1, 1, 2, 0]),
        (Driver::Pocl, "user_event_hang", "", [1, 2, 2, 1]),
        (Driver::Pocl, "user_event_hang", "late", [1, 2, 2, 1]),
    ];
    for (driver, name, mode, expected) in cases {
        let run = record_unchanged(driver, &[], program(&format!("cases/{name}.c")), &[mode]);
        assert_eq!(counts(&run.model()), expected, "{name} {mode}");
    }
}

test_on!(a_program_that_inspects_itself_sees_no_change: Pocl, Intel, Neo, Test);
fn a_program_that_inspects_itself_sees_no_change(driver: Driver) {
    let run = record_unchanged(driver, &[], program("cases/self_inspect.c"), &[""]);
    // Intel's GPU runtime takes the three reads past the end of a buffer.
    assert_eq!(counts(&run.model()), [1, 3, if driver == Driver::Neo { 6 } else { 3 }, 0]);
}

#[test]
fn errno_is_what_the_driver_left() {
    // Under the test driver's own stand-in, no loader touches errno either.
    let folder = stand_in(300);
    for (quirk, changed) in [("", "changed 0, last 84"), ("sets-errno", "changed 100001, last 33")]
    {
        let environment =
            [("TEST_DRIVER_QUIRKS", quirk), ("LD_LIBRARY_PATH", folder.to_str().unwrap())];
        let printed = run(Driver::Test, &environment, &["errno"]).stdout();
        assert_eq!(printed.matches(changed).count(), 2, "{printed}");
    }
}

#[test]
fn dlerror_stays_clear() {
    let folder = stand_in(300);
    let no_loader = [("LD_LIBRARY_PATH", folder.to_str().unwrap())];
    assert_eq!(run(Driver::Test, &no_loader, &["dlerror"]).stdout(), "dlerror: none\ndone\n");
}

#[test]
fn calls_from_exit_handlers_and_dying_threads_are_recorded() {
    for (mode, commands) in [("late", 8), ("dying", 8), ("main-leaves", 2)] {
        // PoCL's threads would keep a process alive whose main thread has left.
        let drivers = [Driver::Test, Driver::Pocl];
        for &driver in &drivers[..if mode == "main-leaves" { 1 } else { 2 }] {
            let model = run(driver, &[("TEST_DRIVER_COMMANDS", "*=0")], &[mode]).model();
            assert_eq!((model.commands.len(), timed(&model)), (commands, commands), "{mode}");
            assert_eq!(model.threads.len(), 1 + usize::from(mode == "dying"), "{mode}");
        }
    }
}

#[test]
fn work_in_flight_neither_delays_nor_crashes_the_exit() {
    for driver in [Driver::Test, Driver::Pocl] {
        // The kernel never ends, so a wait for it would run into the program's alarm.
        let environment = [("TEST_DRIVER_COMMANDS", "spin=forever")];
        let commands = run(driver, &environment, &["in-flight"]).export()["commands"].clone();
        let states = [0, 1, 2].map(|place| commands[place]["state"].clone());
        assert_eq!(states, ["complete", "unfinished", "unfinished"], "{driver:?}");
    }
}

#[test]
fn exit_is_safe_while_other_threads_enqueue() {
    for _ in 0..10 {
        let model = run(Driver::Test, &[], &["exit-under-threads"]).model();
        assert!(timed(&model) >= 200);
        assert_eq!(model.diagnostics.warnings(), [""; 0]);
    }
}

#[test]
fn no_flush_or_wait_is_added_even_where_a_status_query_flushes() {
    let log = DriverLog::new();
    let environment = [("TEST_DRIVER_QUIRKS", "lazy,query-flushes"), log.variable()];
    let run = record_with(Driver::Test, &[], &environment, hazards(), &["unflushed"]).succeeded();
    assert_eq!(run.stdout(), "seen 0, references 1\ndone\n");
    assert_eq!(log.count("flushed"), 2, "only the two blocking reads flush, even at exit");
    for call in
        ["clFlush", "clFinish", "clWaitForEvents", "clReleaseCommandQueue", "clSetEventCallback"]
    {
        assert_eq!(log.count(call), 0, "{call}");
    }
}

#[test]
fn a_program_that_never_waits_holds_a_bounded_number_of_events() {
    for (arguments, clock) in
        [(&["never-waits"][..], ""), (&["never-waits", "flushes"], ""), (&["never-waits"], "zero")]
    {
        let log = DriverLog::new();
        let script =
            [("TEST_DRIVER_COMMANDS", "*=0"), ("TEST_DRIVER_CLOCK", clock), log.variable()];
        let cap = ["--timing", "all", "--max-held-events", "1000"];
        let model =
            record_with(Driver::Test, &cap, &script, hazards(), arguments).succeeded().model();
        assert!(log.figure("most-events") <= 1001);
        assert_eq!(model.commands.len(), 20000);
        // With no flush and no clock, nothing shows that a command has finished.
        assert_eq!(timed(&model), if clock.is_empty() { 20000 } else { 0 });
        assert_eq!(
            model.diagnostics.sentences().concat().contains("--max-held-events"),
            !clock.is_empty(),
            "{:?}",
            model.diagnostics.sentences()
        );
    }
}

#[test]
fn finished_commands_keep_their_times_after_kill_9() {
    for arguments in [&["killed"][..], &["killed", "blocked"]] {
        let run = record_with(Driver::Pocl, &[], &[], hazards(), arguments);
        assert_eq!(run.output.status.code(), Some(128 + 9));
        let model = run.model();
        assert_eq!((model.commands.len(), timed(&model)), (6, 5));
    }
}

#[test]
fn the_programs_files_and_signals_stay_its_own() {
    let closed = run(Driver::Test, &[], &["closes-files"]);
    assert_eq!(closed.stdout().matches("has 0 bytes").count(), 8);
    assert_eq!(closed.model().commands.len(), 40002);
    run(Driver::Test, &[("TEST_DRIVER_COMMANDS", "*=0")], &["signal"]);
}

#[test]
fn a_thread_with_a_tiny_stack_can_be_cancelled_in_a_wait() {
    let run = run(Driver::Test, &[("TEST_DRIVER_COMMANDS", "*=0")], &["cancelled"]);
    assert_eq!(run.stdout(), "cancelled: 1\ndone\n");
    let model = run.model();
    let last = model.calls.last().unwrap();
    assert_eq!((last.function.name(), last.end()), ("clWaitForEvents", None));
}

#[test]
fn a_sanitizer_finds_nothing_of_ours() {
    let script = [("TEST_DRIVER_QUIRKS", "inline-callbacks"), ("TEST_DRIVER_COMMANDS", "*=0")];
    for source in ["programs/callbacks/callbacks.c", "cases/fork_exec.c"] {
        let name = format!("sanitized_{}", clweave::trace::file_name(source));
        let program = compile(source, &name, &["-fsanitize=address", "-no-pie", "-lOpenCL"]);
        let run = record_unchanged(Driver::Test, &script, program, &[]).succeeded();
        assert!(!run.stderr().contains("Sanitizer"), "{}", run.stderr());
    }
}

/// Runs a shell line with the shim preloaded and the program as `$0`; gives what it said on stderr.
#[track_caller]
fn survives(logs: &Path, line: &str, environment: &[(&str, &str)]) -> String {
    let shim = succeed(Command::new(CLWEAVE).arg("shim-path"));
    let mut command = Driver::Test.command("sh");
    command.env("SHIM", shim.trim()).env("CLWEAVE_OUTPUT", logs).envs(environment.iter().copied());
    let line = line.replace("$0", r#"LD_PRELOAD="$SHIM $ALSO" "$0""#);
    let output = command.args(["-c", &line]).arg(hazards()).output().unwrap();
    assert!(output.status.success() && output.stdout.ends_with(b"done\n"), "{output:?}");
    text(&output.stderr)
}

#[test]
fn a_folder_that_cannot_be_written_does_not_stop_the_program() {
    let folder = tempfile::tempdir().unwrap();
    // Permissions would not stop root.
    std::fs::write(folder.path().join("file"), "").unwrap();
    let said = survives(&folder.path().join("file/logs"), "$0 rounds 10", &[]);
    assert!(said.contains("unrecorded") && said.contains("CLWEAVE_OUTPUT"), "{said}");
    survives(&folder.path().join("logs"), "$0 remove-logs", &[]);
}

#[test]
fn a_full_disk_does_not_stop_the_program_and_the_trace_says_where_it_ends() {
    let disk = compile("programs/invisibility/full_disk.c", "full_disk.so", &["-shared", "-fPIC"]);
    let rounds = "$0 rounds 50000";
    for (line, bytes) in
        [(rounds, "0"), (rounds, "700000"), (&format!("ulimit -f 1400; {rounds}"), "999999999")]
    {
        let logs = tempfile::tempdir().unwrap();
        let said =
            survives(logs.path(), line, &[("ALSO", disk.to_str().unwrap()), ("DISK_BYTES", bytes)]);
        if bytes == "0" {
            assert!(said.contains("No space left"), "{said}");
            continue;
        }
        let model = Model::open(logs.path()).unwrap();
        assert!((100..100_000).contains(&model.commands.len()), "{}", model.commands.len());
        assert!(model.processes[0].incomplete && !model.losses.is_empty());
        assert!(!model.diagnostics.warnings().is_empty());
    }
}
