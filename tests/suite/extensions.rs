//! Extension functions, which programs get by address.

use crate::support::*;
use crate::tests::counts::{counts, timed};
use crate::tests::unseen::findings;
use clweave::graph::Graph;
use clweave::model::{CommandId, Event, Kind, MemoryKind, Model};

#[track_caller]
fn run(driver: Driver, environment: &[(&str, &str)], mode: &str) -> Recording {
    let program = program("programs/extensions/by_address.c");
    record_unchanged(driver, environment, program, &[mode]).succeeded()
}

fn functions(model: &Model) -> Vec<&str> {
    model.commands.iter().map(|command| model.calls[command.call].function.name()).collect()
}

#[test]
fn queue_creation_follows_each_platforms_own_address() {
    let run =
        run(Driver::Test, &[("TEST_DRIVER_PLATFORMS", "OpenCL 1.2 a;OpenCL 3.0 b")], "queues");
    assert_eq!(run.stdout(), "flags 0, read 0\nflags 0, read 0\nmissing: (nil)\n");
    let model = run.model();
    assert_eq!((counts(&model), timed(&model)), ([2, 2, 2, 0], 2));
    assert!(model.queues.iter().all(|queue| queue.created.is_some()));
}

#[test]
fn gl_and_egl_acquire_and_release_are_commands() {
    let model = run(Driver::Test, &[], "sharing").model();
    let expected = [
        "clEnqueueAcquireGLObjects",
        "clEnqueueReleaseGLObjects",
        "clEnqueueAcquireEGLObjectsKHR",
        "clEnqueueReleaseEGLObjectsKHR",
    ];
    assert_eq!(functions(&model), expected);
    assert_eq!((counts(&model), timed(&model)), ([1, 2, 4, 1], 4));
    assert!(model.user_events.is_empty(), "a GL fence is no user event");
}

#[test]
fn a_semaphore_orders_its_signal_before_its_wait() {
    let run = run(Driver::Test, &[("TEST_DRIVER_COMMANDS", "fill=5ms")], "semaphores");
    assert_eq!(run.stdout(), "read 1\nread 2\n");
    let model = run.model();
    assert_eq!((counts(&model), timed(&model)), ([1, 2, 8, 0], 8));
    let graph = Graph::new(&model);
    let before = |a, b| graph.is_before(CommandId::new(a), CommandId::new(b));
    assert!(before(1, 2) && before(5, 6) && !before(5, 2));
    assert_eq!(run.json("check", &["--json"])["findings"], serde_json::json!([]));
}

#[test]
fn an_unknown_extension_is_named_and_its_objects_are_unknown() {
    let run = run(Driver::Test, &[], "unknown");
    let model = run.model();
    let created: Vec<_> = model.queues.iter().map(|queue| queue.created.is_some()).collect();
    assert_eq!(created, [true, true, true, false]);
    assert_eq!((counts(&model), model.unknown_events.len()), ([1, 4, 2, 0], 1));
    for command in &model.commands {
        assert!(matches!(model.events(command.wait_list), [Event::Unknown(_)]));
    }
    let notes = run.export()["notes"].to_string();
    assert!(notes.contains("clCreateQueueTEST") && notes.contains("clEnqueueWorkTEST"), "{notes}");
    assert_eq!(
        run.json("check", &["--json"])["findings"].to_string().matches("\"error\"").count(),
        0
    );
}

test_on!(usm_is_memory_like_any_other: Intel);
fn usm_is_memory_like_any_other(driver: Driver) {
    let run = run(driver, &[], "usm");
    assert_eq!(run.stdout(), "read 8\n");
    let model = run.model();
    assert_eq!((counts(&model), timed(&model)), ([1, 2, 3, 1], 3));
    let kinds: Vec<_> = model.commands.iter().map(|command| command.kind).collect();
    assert_eq!(kinds, [Kind::Fill, Kind::Kernel, Kind::Copy]);
    for command in &model.commands {
        let [access] = model.access_sets[command.accesses][..] else { panic!("{command:?}") };
        assert_eq!(model.memories[access.memory].kind, MemoryKind::Shared);
    }
    assert!(model.unreleased.is_empty());
}

test_on!(a_command_buffers_enqueue_is_one_command: Pocl, Intel);
fn a_command_buffers_enqueue_is_one_command(driver: Driver) {
    let run = run(driver, &[], "command-buffers");
    assert_eq!(run.stdout(), "read 2\nread 4\nread 6\n");
    let model = run.model();
    assert_eq!(functions(&model), ["clEnqueueCommandBufferKHR", "clEnqueueReadBuffer"].repeat(3));
    assert_eq!(counts(&model), [1, 2, 6, 2], "{driver:?}");
    assert!(model.commands.iter().all(|command| command.outcome.is_some()), "{driver:?}");
}

#[test]
fn vendors_functions_make_objects_and_commands() {
    let run = run(Driver::Test, &[], "vendors");
    assert_eq!(run.stdout(), "read 5\n");
    let model = run.model();
    assert_eq!((counts(&model), timed(&model)), ([1, 2, 4, 1], 4));
    let memories = model.memories.iter().map(|it| (it.size, it.uses_host_pointer));
    assert_eq!(Vec::from_iter(memories), [(1024, true), (1024, false)]);
    assert_eq!((model.commands.raw[1].kind, model.commands.raw[1].bytes), (Kind::Copy, 64));
    assert_eq!(model.diagnostics.sentences(), [""; 0]);
    assert_eq!(findings(&run), [""; 0]);
}

#[test]
fn an_imported_semaphore_is_signalled_by_the_other_api() {
    let run = run(Driver::Test, &[], "imported-semaphore");
    assert_eq!(Graph::new(&run.model()).diagnostics().sentences(), [""; 0]);
    assert_eq!(findings(&run), [""; 0]);
}

#[test]
fn order_through_an_unknown_enqueue_is_no_error() {
    let run = run(Driver::Test, &[], "unknown-orders");
    assert_eq!(run.stdout(), "read 7\n");
    assert!(findings(&run).contains(&"warning possible-race".into()), "{:?}", findings(&run));
    assert_eq!(run.run("check", &[]).status.code(), Some(0));
}

test_on!(a_blocking_free_orders_what_follows_it: Intel);
fn a_blocking_free_orders_what_follows_it(driver: Driver) {
    let run = run(driver, &[], "blocking-free");
    assert_eq!(run.stdout(), "read 7\n");
    assert!(Graph::new(&run.model()).is_before(CommandId::new(0), CommandId::new(1)));
    assert_eq!(findings(&run), [""; 0]);
}
