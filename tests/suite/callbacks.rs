//! The program's callbacks run as they would have, on their thread, after their event.

use crate::support::*;
use crate::tests::counts::counts;
use clweave::graph::{Graph, Node};
use clweave::model::{CallbackKind, CommandId, Event, Model};

#[track_caller]
fn run(driver: Driver, environment: &[(&str, &str)], mode: &str) -> Recording {
    let program = program("programs/callbacks/callbacks.c");
    let run = record_unchanged(driver, environment, program, &[mode]).succeeded();
    assert!(!run.stdout().contains("wrong"), "{}", run.stdout());
    run
}

/// Checks the event callback, and says whether it ran on a thread of the driver's.
#[track_caller]
fn check_event_callback(model: &Model) -> bool {
    let kinds: Vec<_> = model.callbacks.iter().map(|callback| callback.kind).collect();
    assert_eq!(kinds, [CallbackKind::Build, CallbackKind::EventStatus, CallbackKind::Destructor]);
    assert_eq!(counts(model), [1, 2, 3, 0]);
    let (fill, inner) = (CommandId::new(0), CommandId::new(1));
    let callback = &model.callbacks[1];
    assert_eq!(callback.event, Some(Event::Command(fill)));
    assert_eq!(model.calls[callback.registered.unwrap()].result(), Some(0));
    assert_eq!(model.call_of(inner).thread, callback.thread);
    assert_eq!(model.call_of(inner).depth, callback.depth + 1);

    let graph = Graph::new(model);
    let node = graph.id(Node::Callback(1.into()));
    assert!(graph.has_path(graph.command(fill), node, |edge| edge.kind.is_guaranteed()));
    assert!(graph.is_before(fill, inner));
    model.threads[callback.thread].driver
}

test_on!(on_real_drivers: Pocl, Intel, Neo, Rusticl);
fn on_real_drivers(driver: Driver) {
    check_event_callback(&run(driver, &[], "any").model());
}

#[test]
fn on_the_drivers_thread() {
    let run = run(Driver::Test, &[], "threads");
    assert!(run.stdout().contains("filled elsewhere"));
    let model = run.model();
    assert!(check_event_callback(&model));
    assert_eq!(model.threads[model.callbacks[1].thread].name, "test-driver");
}

#[test]
fn inside_a_call() {
    let quirks = [("TEST_DRIVER_QUIRKS", "inline-callbacks"), ("TEST_DRIVER_COMMANDS", "*=0")];
    let run = run(Driver::Test, &quirks, "threads");
    assert_eq!(run.stdout().matches(" inline,").count(), 3);
    let model = run.model();
    assert!(!check_event_callback(&model));
    assert!(model.callbacks.iter().all(|callback| callback.depth == 1));
}

#[test]
fn a_failure_reaches_the_event_and_context_callbacks() {
    let model = run(Driver::Test, &[("TEST_DRIVER_COMMANDS", "fill=fail")], "fails").model();
    let [_, error, event, _] = &model.callbacks.raw[..] else { panic!("{:#?}", model.callbacks) };
    assert_eq!(error.message.as_deref(), Some("test driver: a command failed"));
    assert_eq!(event.status, -5);
}
