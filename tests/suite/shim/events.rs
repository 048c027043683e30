//! The events that the shim holds keep no memory alive, and hide no error.

use crate::support::*;
use crate::tests::counts::timed;

fn held_memory() -> std::path::PathBuf {
    program("programs/shim/held_memory.c")
}

test_on!(released_buffers_are_freed_in_a_busy_program_that_never_waits: Intel, Pocl);
fn released_buffers_are_freed_in_a_busy_program_that_never_waits(driver: Driver) {
    for (scene, commands) in [("callback", 5), ("released_in_callback", 5), ("released_early", 10)]
    {
        let model = record_unchanged(driver, &[], held_memory(), &[scene]).succeeded().model();
        assert_eq!(model.commands.len(), commands, "{driver:?} {scene}");
        assert!(timed(&model) >= 5, "{driver:?} {scene}");
    }
}

#[test]
fn a_release_asks_no_unfinished_command_for_its_status() {
    let log = DriverLog::new();
    record_with(Driver::Test, &[], &[log.variable()], held_memory(), &["unfinished"]).succeeded();
    let [statuses, times] = ["clGetEventInfo", "clGetEventProfilingInfo"].map(|it| log.count(it));
    assert!(statuses == 0 && times > 0, "{statuses} status queries, {times} profiling queries");
}

#[test]
fn an_allocation_that_fails_is_tried_again_without_our_finished_events() {
    let script = [("TEST_DRIVER_REFUSE", "clCreateBuffer=-4@2")];
    let run =
        |options| record_with(Driver::Test, options, &script, held_memory(), &["out_of_memory"]);
    assert!(run(&[]).succeeded().model().failures.is_empty());
    let holding_none = run(&["--timing", "off"]);
    assert_eq!(holding_none.model().failures.len(), 1);
}

test_on!(an_event_after_its_last_release_gives_the_drivers_own_error: Intel, Test);
fn an_event_after_its_last_release_gives_the_drivers_own_error(driver: Driver) {
    let released_twice = program("cases/released_twice.c");
    let run = record_unchanged(driver, &[], &released_twice, &[]).succeeded();
    assert_eq!(run.stdout(), "the release gave -58\nfirst 7\n");
    if driver == Driver::Intel {
        let run = record_unchanged(driver, &[], &released_twice, &["use"]).succeeded();
        assert_eq!(run.stdout(), "the marker gave -57\nfirst 7\n");
    }
}
