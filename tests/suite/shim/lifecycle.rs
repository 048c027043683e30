//! The shim's start and end, at awkward moments.

use crate::support::*;
use crate::tests::counts::timed;

fn interrupted(mode: &str) -> Recording {
    let program = compile("programs/shim/interrupted.c", "interrupted", &["-rdynamic", "-lOpenCL"]);
    record_with(Driver::Test, &[], &[("TEST_DRIVER_COMMANDS", "*=0")], program, &[mode])
}

#[test]
fn a_signal_handler_can_exit_while_the_shim_holds_a_lock() {
    let run = interrupted("in-shim");
    assert_eq!(run.output.status.code(), Some(7), "{}", run.stderr());
    assert_eq!(run.model().commands.len(), 1);
}

#[test]
fn a_signal_handler_can_exit_inside_the_allocator_and_times_are_still_read() {
    let run = interrupted("in-allocator");
    assert_eq!(run.output.status.code(), Some(7), "{}", run.stderr());
    assert_eq!(timed(&run.model()), 1);
}

#[test]
fn a_child_that_is_forked_while_the_shim_starts_is_recorded() {
    let model = interrupted("fork").succeeded().model();
    assert_eq!((model.processes.len(), model.commands.len()), (2, 2));
}

#[test]
fn valgrind_finds_nothing_of_ours() {
    let folder = stand_in(300);
    let script = [
        ("LD_LIBRARY_PATH", folder.to_str().unwrap()),
        ("TEST_DRIVER_QUIRKS", "inline-callbacks"),
        ("TEST_DRIVER_COMMANDS", "*=0"),
    ];
    for (timing, case) in [("all", "host_data_reuse"), ("sampled", "buffer_race")] {
        let program = program(&format!("cases/{case}.c"));
        let arguments = ["-q", "--leak-check=full", program.to_str().unwrap()];
        let run = record_with(Driver::Test, &["--timing", timing], &script, "valgrind", &arguments);
        let run = run.succeeded();
        assert!(!run.model().commands.is_empty());
        // The driver's own thread may be reported, with our frames below the driver's.
        let said = run.stderr();
        let is_ours =
            |report: &&str| report.contains("clweave_shim") && !report.contains("libOpenCL");
        assert_eq!(Vec::from_iter(said.split("== \n").filter(is_ours)), [""; 0]);
    }
}
