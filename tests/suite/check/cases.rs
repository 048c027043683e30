//! Each program in `tests/cases` gets the counts and findings that its comment states.

use super::{assert_says, findings, outlines, words};
use crate::support::{Driver, Recording, program, record_with};
use clweave::graph::{Graph, State};

/// `counts` are contexts, queues, commands and cross-queue edges. Gives the untimed run.
#[track_caller]
fn case(driver: Driver, command: &str, counts: [usize; 4], expected: &[&str]) -> Recording {
    let mut command = command.split(' ');
    let program = program(&format!("cases/{}.c", command.next().unwrap()));
    let arguments: Vec<_> = command.collect();
    let [_, untimed] = ["all", "off"].map(|timing| {
        let options = ["--timing", timing];
        let recording = record_with(driver, &options, &[], &program, &arguments);
        let model = recording.model();
        let crossing = Graph::new(&model).cross_queue_edges();
        assert_eq!(
            [model.contexts.len(), model.queues.len(), model.commands.len(), crossing],
            counts
        );
        assert_eq!(outlines(&recording), expected, "with --timing {timing}");
        let failed = expected.iter().any(|outline| outline.starts_with("error"));
        assert_eq!(recording.run("check", &[]).status.code(), Some(failed.into()));
        recording
    });
    untimed
}

fn states(recording: &Recording) -> Vec<State> {
    let model = recording.model();
    let graph = Graph::new(&model);
    model.commands.indices().map(|command| graph.state(command)).collect()
}

#[test]
fn buffer_race() {
    case(Driver::Pocl, "buffer_race", [1, 2, 3, 0], &["error race x1 q0#0 q1#0"]);
    case(Driver::Pocl, "buffer_race synced", [1, 2, 3, 0], &[]);
}

#[test]
fn crash_midrun() {
    let recording = case(Driver::Pocl, "crash_midrun", [1, 2, 21, 10], &["error crash x1"]);
    assert_eq!(states(&recording), [&[State::Complete; 20][..], &[State::Unfinished]].concat());
}

#[test]
fn sound_programs() {
    case(Driver::Pocl, "dlopen_loader", [1, 2, 2, 1], &[]);
    case(Driver::Pocl, "fork_exec", [2, 2, 6, 0], &[]);
    case(Driver::Pocl, "handle_reuse", [20, 40, 40, 20], &[]);
    case(Driver::Pocl, "odd_names", [1, 1, 2, 0], &[]);
}

#[test]
fn host_data_reuse() {
    case(Driver::Pocl, "host_data_reuse", [1, 1, 4, 0], &["error host-data-changed x1 q0#0"]);
}

#[test]
fn missing_flush() {
    case(Driver::Pocl, "missing_flush", [1, 2, 4, 2], &["warning missing-flush x1 q0#1 q1#1"]);
}

#[test]
fn missing_flush_with_the_legacy_wait() {
    let program = program("cases/missing_flush.c");
    let recording = record_with(Driver::Oclgrind, &[], &[], program, &["legacy"]).succeeded();
    assert_eq!(recording.model().commands.len(), 6);
    let (notes, others): (Vec<_>, Vec<_>) =
        outlines(&recording).into_iter().partition(|it| it.starts_with("note deprecated-call"));
    assert_eq!(others, ["warning missing-flush x1 q0#1 q1#2"]);
    assert!(!notes.is_empty());
}

#[test]
fn self_inspect() {
    case(Driver::Pocl, "self_inspect", [1, 3, 3, 0], &["warning failed-call x3"]);
}

#[test]
fn user_event_hang() {
    let recording =
        case(Driver::Pocl, "user_event_hang", [1, 2, 2, 1], &["error hang x1 q0#0 q1#0"]);
    assert_eq!(states(&recording), [State::Unfinished; 2]);
    let hang = &findings(&recording)[0];
    assert_says(words(&hang["message"]), &["clFinish", "user event that was never set"]);
    assert_eq!(hang["sites"][0][0]["function"], "new_user_event");
    assert_eq!(hang["thread"], 0);
}

#[test]
fn user_event_set_late() {
    let recording = case(Driver::Pocl, "user_event_hang late", [1, 2, 2, 1], &[]);
    assert_eq!(states(&recording), [State::Complete; 2]);
}
