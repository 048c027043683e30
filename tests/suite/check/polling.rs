//! Loops that poll an event's status, in real processes. `tests/suite/polling.rs` has the scenarios.

use super::hang_after::said_while_blocked;
use super::{assert_says, findings, outlines, scene, words};
use crate::support::{Driver, Recording, marked, program, record_with, repository, test_on, tools};
use serde_json::Value;

const CASE: &str = "cases/poll_unflushed.c";
const POLLS: &str = "programs/check/polls.c";

fn case(driver: Driver, environment: &[(&str, &str)], arguments: &[&str]) -> Recording {
    record_with(driver, &[], environment, program(CASE), arguments)
}

#[track_caller]
fn assert_ends_at_the_poll(finding: &Value, source: &str) {
    let site = finding["sites"].as_array().unwrap().last().unwrap();
    let frames = site.as_array().unwrap().iter();
    let lines = Vec::from_iter(frames.map(|it| format!("{}:{}", words(&it["file"]), it["line"])));
    assert!(lines.iter().any(|line| line.ends_with(&marked(source, "poll"))), "{lines:?}");
}

fn the_case_gives_its_answers(driver: Driver) {
    let unflushed = case(driver, &[], &[]).succeeded();
    assert_eq!(outlines(&unflushed), ["warning missing-flush x1 q0#1"]);
    assert_ends_at_the_poll(&findings(&unflushed)[0], CASE);

    let stuck = case(driver, &[], &["stuck", "dies"]);
    assert_eq!(outlines(&stuck), ["error hang x1 q0#0 q0#1", "warning missing-flush x1 q0#1"]);
    let hang = &findings(&stuck)[0];
    assert_says(words(&hang["message"]), &["clGetEventInfo loop", "user event that was never set"]);
    assert_ends_at_the_poll(hang, CASE);
    let report = stuck.json("report", &["--json"]);
    assert_eq!(report["waits"][0]["never_returned"], 1);

    assert_eq!(outlines(&case(driver, &[], &["busy"]).succeeded()), [""; 0]);
}
test_on!(the_case_gives_its_answers: Pocl, Intel, Test);

#[test]
fn a_lazy_driver_hangs_for_want_of_the_flush() {
    let lazy = [("TEST_DRIVER_QUIRKS", "lazy")];
    let run = case(Driver::Test, &lazy, &["unflushed", "dies"]);
    assert_eq!(outlines(&run), ["error hang x1 q0#0 q0#1", "warning missing-flush x1 q0#1"]);
    assert_says(words(&findings(&run)[0]["message"]), &["whose queue was never flushed"]);
    assert_eq!(outlines(&case(Driver::Test, &lazy, &["busy"]).succeeded()), [""; 0]);
}

#[test]
fn a_spin_takes_no_row_for_each_poll() {
    let run = record_with(Driver::Test, &[], &[], program(POLLS), &["spin", "50000"]).succeeded();
    let model = run.model();
    assert!(model.calls.len() < 100, "{} rows", model.calls.len());
    let polls = model.recorded_calls().filter(|it| it.call.function.name() == "clGetEventInfo");
    assert_eq!(polls.count(), 50_000);
    assert_eq!(outlines(&run), [""; 0]);
}

#[test]
fn a_thread_that_computes_between_its_polls_does_not_wait() {
    let report = scene(Driver::Test, "polls.c", "frames").succeeded().json("report", &["--json"]);
    let waits = report["waits"].as_array().unwrap().iter().map(|it| words(&it["function"]));
    assert_eq!(Vec::from_iter(waits), ["clFinish"]);
}

#[test]
fn pyopencl_polls_at_its_own_line() {
    let script = repository("tests/apps/polls.py");
    let python = tools().join("venv/bin/python");
    let run = record_with(Driver::Pocl, &[], &[], python, &[script.to_str().unwrap()]);
    assert_eq!(outlines(&run), ["error hang x1 q0#0"]);
    assert_ends_at_the_poll(&findings(&run)[0], "apps/polls.py");
}

#[test]
fn hang_after_notices_a_program_that_only_polls() {
    let said = said_while_blocked(Driver::Test, POLLS, "input");
    let [gate, poll] = ["gate", "poll"].map(|mark| marked(POLLS, mark));
    assert_says(&said, &["has been in the clGetEventInfo loop", "is not set yet", &gate, &poll]);
    assert_eq!(said.matches("error[hang]").count(), 1, "{said}");
}
