//! `host-data-changed`, which needs no flag.

use crate::support::*;
use serde_json::Value;

const EVERY_BYTE: &[&str] = &["--watch-host-data"];

#[track_caller]
fn scene(driver: Driver, options: &[&str], environment: &[(&str, &str)], name: &str) -> Recording {
    let program = program("programs/shim/host_data.c");
    record_with(driver, options, environment, program, &[name]).succeeded()
}

#[track_caller]
fn findings(recording: &Recording) -> Vec<Value> {
    super::findings(recording, "host-data-changed")
}

/// The one finding, an error, as JSON text.
#[track_caller]
fn error(recording: &Recording, count: usize) -> String {
    let [finding] = &findings(recording)[..] else { panic!("{:#?}", findings(recording)) };
    assert_eq!((&finding["severity"], &finding["count"]), (&"error".into(), &count.into()));
    assert_eq!(recording.run("check", &[]).status.code(), Some(1));
    finding.to_string()
}

#[test]
fn the_cure_for_a_held_write_removes_the_finding_and_the_wrong_result() {
    let faulty = record(Driver::Pocl, "cases/host_data_reuse.c", &[]).succeeded();
    let said = error(&faulty, 1);
    assert!(said.contains("changed while it was still pending"), "{said}");
    // A wait would block this program for good.
    assert!(said.contains("\"put the new data in host memory of its own"), "{said}");
    assert!(faulty.stdout().starts_with("first holds 2, meant to be 1"));

    let cured = record(Driver::Pocl, "cases/host_data_reuse.c", &["cured"]).succeeded();
    assert_eq!(cured.stdout(), "first holds 1, meant to be 1\nsecond holds 2, meant to be 2\n");
    assert!(findings(&cured).is_empty() && cured.run("check", &[]).status.success());
}

#[test]
fn elsewhere_the_cure_is_a_wait() {
    let run = |name| scene(Driver::Test, &[], &[("TEST_DRIVER_COMMANDS", "fill=1s")], name);
    let (faulty, cured) = (run("refilled"), run("refilled_after_wait"));
    let said = error(&faulty, 1);
    assert!(
        said.contains("still pending") && said.contains("\"wait for the write's event"),
        "{said}"
    );
    assert_eq!(faulty.stdout(), "holds 2, meant to be 1\n");
    assert_eq!(cured.stdout(), "holds 1, meant to be 1\n");
    assert!(findings(&cured).is_empty());
}

#[test]
fn a_write_that_may_have_finished_is_said_to() {
    let said = error(&scene(Driver::Test, &[], &[], "after_a_sleep"), 1);
    assert!(
        said.contains("may already have finished") && !said.contains("still pending"),
        "{said}"
    );
}

#[test]
fn a_change_is_found_however_the_program_learns_of_the_end() {
    for name in [
        "before_a_poll",
        "before_a_callback",
        "before_a_read_into_it",
        "after_waits_elsewhere",
        "all_but_the_ends",
        "rectangle",
        "image",
    ] {
        println!("{name}");
        error(&scene(Driver::Pocl, &["--timing", "off"], &[], name), 1);
    }
    error(&scene(Driver::Test, &[], &[], "in_a_loop"), 2000);
}

#[test]
fn memory_that_is_unmapped_under_a_write_is_a_finding_and_no_crash() {
    for options in [&[], EVERY_BYTE] {
        let said = error(&scene(Driver::Test, options, &[], "unmapped"), 1);
        assert!(said.contains("was freed or unmapped"), "{said}");
    }
}

#[test]
fn the_flag_compares_every_byte() {
    assert!(findings(&scene(Driver::Test, &[], &[], "one_byte")).is_empty());
    for name in ["one_byte", "rectangle", "image"] {
        error(&scene(Driver::Pocl, EVERY_BYTE, &[], name), 1);
    }
}

test_on!(a_correct_program_gets_no_finding: Pocl, Intel);
fn a_correct_program_gets_no_finding(driver: Driver) {
    for (name, options) in
        [("learnt", &[][..]), ("filled_by_commands", &[]), ("filled_by_commands", EVERY_BYTE)]
    {
        let run = scene(driver, options, &[], name);
        assert!(run.model().host_data_changes.len() >= 4, "the changes are seen, and excused");
        assert_eq!(findings(&run), [Value::Null; 0], "{driver:?} {name}");
    }
}

#[test]
fn an_order_that_the_graph_lacks_leaves_only_a_note() {
    let run = scene(Driver::Pocl, &[], &[], "told_by_a_destructor");
    assert_eq!(Vec::from_iter(findings(&run).iter().map(|it| it["severity"].clone())), ["note"]);
}

#[test]
fn watching_takes_no_event_and_asks_the_driver_nothing() {
    let log = DriverLog::new();
    error(&scene(Driver::Test, &["--timing", "off"], &[log.variable()], "held_back"), 10);
    let lines = log.lines();
    let later = lines.iter().skip_while(|line| *line != "clEnqueueWriteBuffer");
    assert_eq!(
        later.filter(|line| line.starts_with("clGet") || line.contains("seEvent")).count(),
        0
    );
    assert_eq!(log.figure("live-events"), 1, "the program's user event");
}
