//! `record --hang-after`.

use super::{assert_says, marked_line, scene_with};
use crate::support::{CLWEAVE, Driver, program};
use std::io::{BufRead, BufReader};
use std::process::Stdio;

/// What `record` says of a program that waits for a user event until its input is closed.
pub fn said_while_blocked(driver: Driver, source: &str, mode: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let mut command = driver.command(CLWEAVE);
    command.current_dir(&folder).args(["record", "--hang-after", "0.2", "--"]);
    command.arg(program(source)).arg(mode);
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();

    // The program stays blocked until the explanation has been read.
    let mut said = String::new();
    for line in BufReader::new(child.stderr.take().unwrap()).lines() {
        said = format!("{said}{}\n", line.unwrap());
        if said.contains("help: call clSetUserEventStatus") {
            child.stdin.take();
        }
    }
    assert!(child.wait().unwrap().success(), "{said}");
    said
}

#[test]
fn a_blocked_call_is_explained_once_while_the_program_runs_on() {
    let said = said_while_blocked(Driver::Pocl, "programs/check/faults.c", "blocked_until_input");
    let gate = format!("faults.c:{}", marked_line("faults.c", "gate"));
    assert_says(&said, &["has been in clFinish", "is not set yet", &gate, "fill q0#0", "recorded"]);
    assert_eq!(said.matches("error[hang]").count(), 1, "{said}");
}

#[test]
fn a_call_that_is_no_wait_is_named_too() {
    let stuck = [("TEST_DRIVER_REFUSE", "clFlush=hang")];
    let options = ["--hang-after", "0.1"];
    let recording = scene_with(Driver::Test, &options, &stuck, "faults.c", "stuck_in_flush");
    assert_says(&recording.stderr(), &["has been in clFlush at faults.c:"]);
}

#[test]
fn a_quick_program_hears_nothing_and_a_bad_limit_is_refused() {
    let run = |limit| scene_with(Driver::Test, &["--hang-after", limit], &[], "faults.c", "leaks");
    assert!(!run("60").succeeded().stderr().contains("has been in"));
    for limit in ["0", "soon", "inf"] {
        let refused = run(limit);
        assert_eq!(refused.output.status.code(), Some(2));
        assert_says(&refused.stderr(), &["a time above 0"]);
    }
}
