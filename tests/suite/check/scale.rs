//! Large shapes stay within the search's budget, which grows linearly. `benches/check.rs` times
//! the same shapes at a million commands.

use crate::support::{Driver, program, record_with};
use clweave::check::{Checked, check};
use clweave::graph::Graph;

fn checked(shape: &str, commands: usize) -> Checked {
    let arguments = [shape, &commands.to_string()];
    let model = record_with(
        Driver::Test,
        &["--timing", "all"],
        &[],
        program("programs/check/scale.c"),
        &arguments,
    )
    .succeeded()
    .model();
    let graph = Graph::new(&model);
    assert!(model.commands.len() >= commands);
    assert!(graph.edges().len() < 6 * commands, "{shape}: {} edges", graph.edges().len());
    check(&model, &graph)
}

#[test]
fn large_sound_programs_are_checked_in_full() {
    let shapes = ["ping_pong", "growing_table", "far_readers", "many_finishes", "relay"];
    for (shape, commands) in shapes.map(|it| (it, 60_000)).into_iter().chain([("wide", 10_000)]) {
        let checked = checked(shape, commands);
        assert!(checked.findings.is_empty() && checked.notes.is_empty(), "{shape}: {checked:?}");
    }
}

#[test]
fn thousands_of_racing_commands_are_one_finding() {
    for shape in ["racing", "racing_queues"] {
        let checked = checked(shape, 10_000);
        let counts: Vec<_> = checked.findings.iter().map(|finding| finding.count).collect();
        assert_eq!(counts, [9_999], "{shape}");
        assert!(checked.notes.iter().all(|note| note.contains("nearest")), "{:?}", checked.notes);
    }
}
