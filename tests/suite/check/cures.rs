//! Each cure that `check` suggests is applied: the finding and the wrong result must both go.

use super::{assert_says, findings, outlines, words};
use crate::support::{Driver, Recording, program, record, record_with, test_on};

const RIGHT: &str = "7";

fn run(fault: &str, cure: &str) -> Recording {
    let environment =
        [("TEST_DRIVER_COMMANDS", "fill=400ms,add_one=400ms"), ("TEST_DRIVER_QUIRKS", "lazy")];
    record_with(Driver::Test, &[], &environment, program("programs/check/cures.c"), &[fault, cure])
}

/// All the help and notes of a recording's findings.
fn advice(recording: &Recording) -> String {
    findings(recording)
        .iter()
        .map(|it| format!("{} {}\n", words(&it["help"]), it["notes"]))
        .collect()
}

/// `cures` pairs the name of each cure with the words that suggest it. Gives the advice.
#[track_caller]
fn assert_cured(fault: &str, cures: &[(&str, &str)]) -> String {
    let faulty = run(fault, "none");
    assert_ne!(faulty.stdout(), RIGHT, "{fault}");
    let advice = advice(&faulty);
    for (cure, suggestion) in cures {
        assert_says(&advice, &[suggestion]);
        let cured = run(fault, cure).succeeded();
        assert_eq!((cured.stdout(), outlines(&cured)), (RIGHT.into(), vec![]), "{fault}, {cure}");
    }
    advice
}

#[test]
fn races_between_commands() {
    let event = ("event", "in the wait list of");
    assert_cured("two_queues", &[event, ("finish", "call clFinish on q0")]);
    assert_cured("out_of_order", &[event, ("barrier", "enqueue a barrier")]);
    assert_cured("still_mapped", &[("unmap", "unmap it first")]);
    assert!(!assert_cured("gated", &[event]).contains("clFinish"));
}

#[test]
fn work_that_is_unfinished_or_unflushed() {
    assert_cured("unfinished", &[("finish", "call clFinish on q0")]);
    assert_cured("unflushed", &[("flush", "clFlush on q0")]);
}

#[test]
fn a_read_that_no_wait_covers() {
    let advice = assert_cured("last_event_only", &[("both", "to the clWaitForEvents at cures.c:")]);
    assert!(!advice.contains("barrier") && !advice.contains("wait list"), "{advice}");
    let hidden = run("last_event_only", "barrier");
    assert_ne!(hidden.stdout(), RIGHT);
    assert_eq!(outlines(&hidden), ["warning possible-race x1 q2#1 q2#5"]);

    let case = |mode| record(Driver::Pocl, "cases/last_event_only.c", &[mode]).succeeded();
    assert_says(&self::advice(&case("barrier")), &["add the event of q0#1 to the clWaitForEvents"]);
    let mended = case("mended");
    assert_eq!((mended.stdout(), outlines(&mended)), ("stale 0\n".into(), vec![]));
}

#[test]
fn a_read_only_flag_is_no_cure_and_hides_nothing() {
    let cures = [("event", "in the wait list of"), ("finish", "call clFinish on q0")];
    assert!(!assert_cured("kernel_output", &cures).contains("CL_MEM_READ_ONLY"));
    let race = ["warning possible-race x1 q0#0 q1#0"];
    assert_eq!(outlines(&run("kernel_output", "read-only")), race);

    let case = |mode| outlines(&record(Driver::Pocl, "cases/swapped_flags.c", &[mode]).succeeded());
    assert_eq!(case("racy"), [race[0], "warning access-mismatch x1 q0#0"]);
    assert_eq!(case("mended"), [""; 0]);
}

test_on!(a_blocking_write_that_another_queue_relies_on: Pocl, Intel);
fn a_blocking_write_that_another_queue_relies_on(driver: Driver) {
    let case = |mode| record(driver, "cases/blocking_write.c", &[mode]).succeeded();
    let faulty = case("plain");
    // Only Intel's runtime does return early.
    let verdict = if driver == Driver::Intel { "error race" } else { "warning possible-race" };
    assert_eq!(outlines(&faulty), [format!("{verdict} x2000 q0#0 q1#0")]);
    assert_says(&advice(&faulty), &["in the wait list of q1#0", "call clFinish on q0"]);
    for cure in ["event", "mended"] {
        let cured = case(cure);
        assert_eq!((cured.stdout(), outlines(&cured)), ("stale 0\n".into(), vec![]), "{cure}");
    }
}
