//! Every kind of finding but the races.

use super::{assert_says, findings, lines, marked_line, outlines, scene, scene_with, words};
use crate::support::{Driver, Recording, test_on};
use clweave::check::{Severity, check};
use clweave::graph::Graph;
use clweave::model::Ending;

const UNTIMED: &[&str] = &["--timing", "off"];

fn scripted(options: &[&str], variable: &str, value: &str, name: &str) -> Recording {
    let variable = format!("TEST_DRIVER_{variable}");
    scene_with(Driver::Test, options, &[(&variable, value)], "faults.c", name)
}

#[test]
fn a_failed_call_has_its_error_arguments_cause_and_whole_stack() {
    let found = findings(&scene(Driver::Test, "faults.c", "failed_calls").succeeded());
    let (late, found) = found.split_first().unwrap();
    assert_eq!(late["kind"], "use-after-release");
    let expected = [
        ["CL_INVALID_CONTEXT", "event belongs to context 1, not context 0"],
        ["CL_INVALID_KERNEL_ARGS", "argument 1 of kernel `pair` was never set"],
        ["CL_INVALID_VALUE", "ends at byte 1028, past the end of an object of 1024 bytes"],
    ];
    assert_eq!(found.len(), expected.len(), "{found:#?}");
    for (finding, parts) in found.iter().zip(expected) {
        assert_eq!(finding["kind"], "failed-call");
        assert_says(words(&finding["message"]), &parts);
    }
    assert_eq!(found[2]["count"], 3);
    assert_says(words(&found[2]["notes"][0]), &["offset = 1024", "size = 4"]);
    assert_eq!(found[2]["sites"][0][0]["line"], marked_line("faults.c", "past-end"));
    assert_eq!(found[2]["sites"][0][1]["line"], marked_line("faults.c", "past-end-caller"));
}

#[test]
fn a_failed_command_is_traced_from_the_wait_to_its_root() {
    let recording = scripted(&[], "COMMANDS", "bad=fail", "failed_kernel").succeeded();
    assert_eq!(outlines(&recording), ["error failed-command x3 q0#0 q1#0 q1#1"]);
    let failure = &findings(&recording)[0];
    assert_says(words(&failure["message"]), &["`bad`", "CL_OUT_OF_RESOURCES"]);
    assert_says(&failure["notes"].to_string(), &["error callback said"]);
    assert_eq!(lines(failure), ["bad", "report"].map(|mark| marked_line("faults.c", mark)));
}

#[test]
fn without_times_the_root_is_only_possible() {
    let recording = scripted(UNTIMED, "COMMANDS", "bad=fail", "failed_kernel").succeeded();
    assert_eq!(outlines(&recording), ["error failed-command x1 q0#0 q1#0 q1#1"]);
    assert_says(words(&findings(&recording)[0]["message"]), &["possible root is kernel `bad`"]);
}

#[test]
fn a_failure_behind_an_untimed_command_may_be_that_ones() {
    for (between, doubts) in [("", true), ("clFinish queue", false)] {
        let trace = crate::tests::scenario::scenario(&[&format!(
            "
            timing auto
            queue = clCreateCommandQueue
            kernel = clCreateKernel
            clEnqueueNDRangeKernel queue kernel runs=1ms untimed
            {between}
            clEnqueueNDRangeKernel queue kernel status=-5
            clFinish queue
            "
        )]);
        let checked = trace.json("check", &["--json"]);
        let message = words(&checked["findings"][0]["message"]);
        assert_says(message, &["q0#1 failed with CL_OUT_OF_RESOURCES"]);
        assert_eq!(message.contains("possibly because an untimed command"), doubts, "{message}");
    }
}

#[test]
fn a_semaphore_orders_its_wait_and_hangs_without_a_signal() {
    let recording = scene(Driver::Test, "faults.c", "semaphore_signalled_once");
    assert_eq!(outlines(&recording), ["error hang x1 q1#2"]);
    assert_says(words(&findings(&recording)[0]["message"]), &["semaphore no command signals"]);
}

#[test]
fn a_failed_user_event_is_the_root_of_its_waiters() {
    for (driver, options) in [(Driver::Test, &[][..]), (Driver::Test, UNTIMED), (Driver::Pocl, &[])]
    {
        let recording = scene_with(driver, options, &[], "faults.c", "failed_user_event");
        assert_eq!(outlines(&recording), ["error failed-command x2 q1#0 q1#1"], "{driver:?}");
        assert_eq!(lines(&findings(&recording)[0])[0], marked_line("faults.c", "cancel"));
    }
}

#[test]
fn leaks_are_counted_in_objects_and_one_is_a_note() {
    let recording = scene(Driver::Pocl, "faults.c", "leaks").succeeded();
    assert_eq!(outlines(&recording), ["warning leak x5 q0#0", "note leak x1"]);
    assert_eq!(lines(&findings(&recording)[0]), [marked_line("faults.c", "leaked-events")]);
}

#[test]
fn unfinished_is_counted_in_commands() {
    for options in [&[], UNTIMED] {
        let recording = scene_with(Driver::Test, options, &[], "faults.c", "unfinished");
        assert_eq!(outlines(&recording.succeeded()), ["warning unfinished x3 q0#0"]);
    }
}

#[test]
fn a_call_is_deprecated_only_where_it_has_a_replacement() {
    let recording = scene(Driver::Oclgrind, "faults.c", "deprecated").succeeded();
    assert_eq!(outlines(&recording), ["note deprecated-call x4 q0#0"]);
    assert_says(words(&findings(&recording)[0]["help"]), &["clEnqueueBarrierWithWaitList"]);
    let old = scripted(&[], "PLATFORMS", "OpenCL 1.1 old", "deprecated").succeeded();
    assert_eq!(outlines(&old), [""; 0]);
}

#[test]
fn an_unflushed_queue_is_the_root_of_a_real_hang() {
    for options in [&[], UNTIMED] {
        let recording = scene_with(Driver::Rusticl, options, &[], "faults.c", "unflushed");
        assert_eq!(outlines(&recording), ["error hang x1 q0#0 q1#0"]);
        assert_says(words(&findings(&recording)[0]["help"]), &["clFlush on q0"]);
    }
}

#[test]
fn a_running_kernel_is_only_a_note() {
    for options in [&[], UNTIMED] {
        let recording = scripted(options, "COMMANDS", "spin=forever", "endless_kernel");
        assert_eq!(outlines(&recording), ["note hang x1 q0#0 q0#1"]);
        assert_says(words(&findings(&recording)[0]["message"]), &["`spin`", "still running"]);
    }
}

#[test]
fn another_thread_may_do_the_flush() {
    for quirks in ["", "lazy"] {
        let recording = scripted(&[], "QUIRKS", quirks, "flushed_by_another_thread").succeeded();
        assert_eq!(outlines(&recording), [""; 0]);
    }
}

#[test]
fn host_memory_may_change_once_the_write_is_known_to_be_done() {
    let options = ["--watch-host-data"];
    let recording = scene_with(Driver::Pocl, &options, &[], "faults.c", "staging_reused_soundly");
    assert_eq!(outlines(&recording.succeeded()), [""; 0]);
}

test_on!(a_dropped_command_has_failed_and_says_nothing_of_the_clock: Pocl, Intel);
fn a_dropped_command_has_failed_and_says_nothing_of_the_clock(driver: Driver) {
    let recording = scene(driver, "faults.c", "failed_across_queues").succeeded();
    assert_eq!(outlines(&recording), ["error failed-command x2 q0#0 q1#0"], "{driver:?}");
    let exported = recording.json("export", &["--format", "json"]);
    assert_eq!(exported["commands"][1]["state"], "failed");
    assert_eq!(exported["devices"][0]["clock"], "ok");
}

#[test]
fn a_callback_that_sets_a_user_event_needs_its_queue_flushed() {
    let run = |name| scene(Driver::Pocl, "faults.c", name).succeeded();
    assert_eq!(outlines(&run("callback_unflushed")), ["warning missing-flush x1 q0#0"]);
    assert_eq!(outlines(&run("callback_flushed")), [""; 0]);
}

#[test]
fn a_callback_behind_an_unflushed_queue_is_a_possible_root_and_held_work_does_not_race() {
    for options in [&[], UNTIMED] {
        let recording =
            scene_with(Driver::Rusticl, options, &[], "faults.c", "callback_never_runs");
        assert_eq!(outlines(&recording), ["error hang x1 q1#0"]);
        let hang = &findings(&recording)[0];
        assert_says(words(&hang["help"]), &["clFlush on q0"]);
        assert!(lines(hang).contains(&marked_line("faults.c", "register")));
    }
}

#[test]
fn a_wait_for_failed_work_is_not_said_to_be_done() {
    let found = findings(&scene(Driver::Pocl, "faults.c", "blocked_on_a_failure"));
    let hang = found.iter().find(|finding| finding["kind"] == "hang").unwrap();
    assert_says(words(&hang["message"]), &["user event that failed", "driver never reported it"]);
}

#[test]
fn a_short_block_before_a_crash_is_no_hang() {
    // The ending is set by hand, since a loaded machine can make any block long.
    let mut model = scene(Driver::Test, "faults.c", "blocked_for_good").model();
    let start = model.calls[model.waits[0].call].start;
    let mut severity = |code, milliseconds: i64| {
        model.processes[0].ending = Ending::Signal(code);
        model.processes[0].last_seen = start + milliseconds * 1_000_000;
        let found = check(&model, &Graph::new(&model)).findings;
        found.iter().find(|finding| finding.kind.name() == "hang").unwrap().severity
    };
    for crash in [4, 5, 6, 7, 8, 11, 0xC000_0005] {
        assert_eq!([severity(crash, 5), severity(crash, 990)], [Severity::Note, Severity::Error]);
    }
    for stop in [2, 9, 14, 15, 0xC000_013A] {
        assert_eq!(severity(stop, 5), Severity::Error);
    }
}
