//! Calls and callbacks that are left by a `longjmp` or an exception.

use super::findings;
use crate::support::*;
use crate::tests::counts::{counts, timed};
use clweave::model::Model;

fn run(options: &[&str], mode: &str) -> Recording {
    record_with(Driver::Pocl, options, &[], program("programs/shim/abandoned.cpp"), &[mode])
}

fn abandoned(model: &Model) -> Vec<&'static str> {
    model.calls.iter().filter(|call| call.is_abandoned()).map(|it| it.function.name()).collect()
}

#[test]
fn a_watchdogs_jump_loses_no_command_and_is_no_hang() {
    let run = record_unchanged(Driver::Pocl, &[], program("cases/timeout_jump.c"), &[]).succeeded();
    let model = run.model();
    assert_eq!((counts(&model), timed(&model)), ([1, 2, 101, 0], 100));
    assert_eq!(abandoned(&model), ["clFinish"]);
    assert_eq!(model.waits.len(), 1, "the abandoned wait orders nothing");
    assert_eq!(run.export()["commands"][0]["state"], "unfinished");
    assert!(findings(&run, "hang").is_empty() && findings(&run, "failed-call").is_empty());
    for command in ["report", "view"] {
        let arguments = if command == "view" { &["-o", "page.html"][..] } else { &[] };
        let output = run.run(command, arguments);
        assert!(output.status.success() && !text(&output.stdout).contains("never returned"));
    }
}

#[test]
fn later_commands_are_recorded_and_timed_though_the_old_frames_are_intact() {
    for (mode, left) in [
        ("jump", "clWaitForEvents"),
        ("jump-from-callback", "clSetEventCallback"),
        ("throw", "clSetEventCallback"),
    ] {
        let model = run(&[], mode).succeeded().model();
        assert_eq!((model.commands.len(), timed(&model)), (10, 10), "{mode}");
        assert_eq!(abandoned(&model), [left], "{mode}");
        assert_eq!(model.calls.last().unwrap().depth, 0, "{mode}");
    }
}

#[test]
fn a_callback_that_visits_a_coroutine_is_not_abandoned() {
    let model = run(&[], "coroutine").succeeded().model();
    assert_eq!((model.commands.len(), timed(&model)), (11, 11));
    assert_eq!(abandoned(&model), [""; 0]);
}

#[test]
fn a_jump_with_no_later_call_is_no_hang() {
    for mode in ["then-killed", "then-quits"] {
        let run = run(&["--hang-after", "1.5"], mode);
        assert_eq!(abandoned(&run.model()), ["clFinish"], "{mode}");
        assert!(findings(&run, "hang").is_empty(), "{mode}");
        assert!(!run.stderr().contains("has been in"), "{}", run.stderr());
    }
}
