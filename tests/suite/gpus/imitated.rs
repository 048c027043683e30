//! The test driver's `amd` and `intel` personalities, and its imitation of rusticl's queries.

use super::{assert_cases_agree, assert_every_command_works, habits};
use crate::support::{Driver, DriverLog, Recording, record_unchanged, record_with};
use crate::tests::counts::timed;
use crate::tests::sound::sound;
use clweave::clock::Quality;
use clweave::graph::{Graph, State};
use clweave::model::Kind;

const AMD: (&str, &str) = ("TEST_DRIVER_PERSONALITY", "amd");
const INTEL: (&str, &str) = ("TEST_DRIVER_PERSONALITY", "intel");
const SLEPT: (&str, &str) = ("TEST_DRIVER_CLOCK", "slept=5000s");
const BLOCKING: (&str, &str) = ("TEST_DRIVER_QUIRKS", "query-blocks");
/// So that only the times themselves can give a habit away.
const NAMELESS: (&str, &str) = ("TEST_DRIVER_NAME", "Test platform");

fn run(environment: &[(&str, &str)], scene: &str) -> (Recording, DriverLog) {
    let log = DriverLog::new();
    let environment = [environment, &[log.variable()]].concat();
    (record_with(Driver::Test, &[], &environment, habits(), &[scene]), log)
}

#[track_caller]
fn assert_passive(log: &DriverLog) {
    for line in ["early query on a thread of the program", "hidden marker", "callback in a query"] {
        assert_eq!(log.count(line), 0, "{line}");
    }
}

#[test]
fn kernels_keep_their_lengths_and_every_analysis_works() {
    for driver in [&[AMD][..], &[AMD, SLEPT], &[INTEL], &[INTEL, NAMELESS]] {
        println!("{driver:?}");
        let (run, log) =
            run(&[driver, &[("TEST_DRIVER_COMMANDS", "work=10ms")]].concat(), "pipeline");
        let run = run.succeeded();
        assert_passive(&log);
        let analysis = sound(run.model());
        let commands = analysis.model.commands.iter_enumerated();
        let kernels = Vec::from_iter(commands.filter(|it| it.1.kind == Kind::Kernel));
        assert_eq!(kernels.len(), 24);
        for (id, _) in kernels {
            let times = analysis.clock.placed(id);
            assert_eq!(analysis.clock.quality(id), Quality::Measured, "{:?}", analysis.notes());
            assert!((times.end - times.start).abs_diff(10_000_000) < 300_000, "{times:?}");
        }
        assert_eq!(analysis.clock.disproved_waits().len(), 0);
        assert_eq!(analysis.warnings(), [""; 0]);
        assert_eq!(run.json("report", &["--json"])["devices"][0]["clock"], "repaired");
        assert_eq!(run.json("check", &["--json"])["findings"], serde_json::json!([]));
        assert_every_command_works(&run);
        assert!(run.run("whatif", &["--scale", "work=0.5"]).status.success());
    }
}

#[test]
fn the_cases_give_their_findings_as_on_amd() {
    assert_cases_agree(Driver::Test, &[AMD, SLEPT]);
}

#[test]
fn the_cases_give_their_findings_as_on_intel() {
    assert_cases_agree(Driver::Test, &[INTEL]);
}

/// A query of ours that waited for the kernel would run into the program's alarm.
#[test]
fn no_wait_and_no_exit_is_held_up_by_a_query() {
    for driver in [AMD, INTEL, BLOCKING] {
        let (run, log) =
            run(&[driver, ("TEST_DRIVER_COMMANDS", "endless=forever")], "beside_a_kernel");
        let run = run.succeeded();
        assert_passive(&log);
        if driver != INTEL {
            assert!(timed(&run.model()) >= 12, "{driver:?}");
        }
    }
}

/// Waiting for the kernels one by one would run into the program's alarm.
#[test]
fn an_exit_does_not_drain_a_backlog() {
    let slow = ("TEST_DRIVER_COMMANDS", "work=300ms");
    run(&[BLOCKING, slow], "exit_before_a_backlog").0.succeeded();
}

#[test]
fn an_abrupt_exit_loses_no_times_that_a_wait_has_proved() {
    assert_eq!(timed(&run(&[INTEL], "abrupt_exit").0.model()), 200);
}

#[test]
fn a_wait_in_an_exit_handler_gives_times() {
    assert_eq!(timed(&run(&[INTEL], "wait_in_an_exit_handler").0.model()), 3);
}

#[test]
fn a_wait_for_a_user_event_flushes_no_queue() {
    let lazy = ("TEST_DRIVER_QUIRKS", "lazy,query-flushes");
    assert_eq!(run(&[lazy], "user_event_at_an_old_address").1.count("flushed"), 1);
}

#[test]
fn a_wait_proves_its_whole_chain_across_queues() {
    for driver in [AMD, BLOCKING] {
        let (run, log) = run(&[driver], "killed_after_a_chain");
        assert_passive(&log);
        assert_eq!(timed(&run.model()), 5, "{driver:?}");
    }
}

#[test]
fn no_query_of_ours_runs_a_callback() {
    for driver in [&[INTEL][..], &[INTEL, NAMELESS]] {
        let (run, log) = run(driver, "callbacks");
        let run = run.succeeded();
        assert_eq!(run.stdout(), "");
        assert_passive(&log);
        assert_eq!(timed(&run.model()), 6);
    }
}

#[test]
fn a_failed_command_that_has_an_end_has_failed() {
    for driver in [AMD, INTEL] {
        let (run, _) =
            run(&[driver, ("TEST_DRIVER_COMMANDS", "fill=fail@1ms")], "unnoticed_failure");
        let model = run.model();
        assert_eq!(Graph::new(&model).state(0.into()), State::Failed, "{driver:?}");
    }
}

#[test]
fn forced_profiling_shows_in_no_answer() {
    let printed = |environment, scene| {
        record_unchanged(Driver::Test, environment, habits(), &[scene]).succeeded().stdout()
    };
    assert_eq!(printed(&[INTEL], "property_list"), "24 bytes, flags 0\n");
    assert_eq!(printed(&[], "property_list"), "0 bytes, flags 77\n");
    assert_eq!(printed(&[AMD], "outlived_queue"), "0\n");
}

#[test]
fn no_marker_of_ours_stalls_the_device_or_ends_a_batch() {
    let dear = ("TEST_DRIVER_EVENT_COST", "30us");
    for driver in [AMD, INTEL] {
        let (_, log) = run(&[driver, dear], "many_launches");
        assert_eq!(
            [log.count("clEnqueueMarkerWithWaitList"), log.count("stalling marker")],
            [0, 0]
        );
    }
    assert!(run(&[dear], "many_launches").1.count("clEnqueueMarkerWithWaitList") > 0);
}

#[test]
fn a_query_for_a_reference_count_looks_at_no_pending_event() {
    let (run, log) = run(&[BLOCKING], "reference_counts");
    assert_eq!(run.stdout(), "3000 references\n");
    assert_passive(&log);
}
