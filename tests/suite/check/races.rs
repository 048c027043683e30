//! Each sort of memory, and each thing that orders two commands.

use super::{assert_says, findings, marked_line, outlines, scene, words};
use crate::support::{Driver, Recording, record};
use clweave::Analysis;
use clweave::check::{Needs, Races};

#[track_caller]
fn races(name: &str, expected: &[&str]) -> Recording {
    let recording = scene(Driver::Pocl, "races.c", name).succeeded();
    assert_eq!(outlines(&recording), expected, "{name}");
    recording
}

#[track_caller]
fn assert_message(recording: &Recording, part: &str) {
    assert_says(words(&findings(recording)[0]["message"]), &[part]);
}

#[test]
fn repeats_are_one_finding_with_range_lines_and_cure() {
    let race = &findings(&races("repeated", &["error race x100 q0#0 q1#0"]))[0];
    assert_says(words(&race["message"]), &["bytes 32..64 of buffer 0"]);
    assert_says(words(&race["help"]), &["event of q0#0 in the wait list of q1#0"]);
    assert_eq!(race["sites"][0][0]["line"], marked_line("races.c", "repeated-write"));
    assert_eq!(race["sites"][1][0]["line"], marked_line("races.c", "repeated-read"));
}

#[test]
fn only_shared_bytes_race() {
    races("disjoint", &[]);
    assert_message(
        &races("sub_buffers", &["error race x1 q0#1 q1#0"]),
        "bytes 600..608 of buffer 0",
    );
    assert_message(&races("rectangles", &["error race x1 q0#1 q1#1"]), "bytes 463..464");
    assert_message(&races("images", &["error race x1 q0#1 q1#1"]), "of image 1");
    assert_message(&races("shared_memory", &["error race x1 q0#0 q1#1"]), "bytes 500..512");
}

#[test]
fn a_map_lasts_until_its_unmap_is_done() {
    assert_message(&races("still_mapped", &["error race x1 q0#0 q0#1"]), "still mapped");
    races("unmap_not_awaited", &["error race x1 q0#1 q1#0"]);
    races("sound_maps", &[]);
}

#[test]
fn what_a_kernel_may_do_is_only_possible() {
    for name in ["two_kernels", "partial_write", "read_under_kernel"] {
        races(name, &["warning possible-race x1 q0#0 q1#0"]);
    }
    races("read_of_output", &["error race x1 q0#0 q1#0"]);
    races("sound_kernels", &[]);
}

#[test]
fn no_race_is_claimed_across_an_observed_edge() {
    for name in ["polled", "called_back", "joined"] {
        races(name, &[]);
    }
    races("joined_without_wait", &["error race x1 q0#0 q1#0"]);
}

#[test]
fn an_event_from_outside_leaves_a_race_unproven() {
    let recording = scene(Driver::Test, "races.c", "outside_event").succeeded();
    assert_eq!(outlines(&recording), ["warning possible-race x1 q0#0 q1#0"]);
}

#[test]
fn only_the_wait_that_prevents_a_race_is_needed() {
    let recording = record(Driver::Pocl, "cases/buffer_race.c", &["synced"]).succeeded();
    let Analysis { model, graph, .. } = &Analysis::new(recording.model());
    let created = |wait| Needs::of(model, graph, &[wait], Races::Search).races.len();
    assert_eq!(Vec::from_iter(model.waits.indices().map(created)), [1, 0, 0, 0]);
}

#[test]
fn a_map_claims_its_whole_object_but_no_sibling() {
    let pairs = ["q0#0 q0#1", "q0#3 q0#5", "q1#0 q0#8"];
    let expected = pairs.map(|pair| format!("warning possible-race x1 {pair}"));
    let recording = races("beside_a_map", &expected.each_ref().map(String::as_str));
    assert_message(&recording, "their bytes are disjoint: it is still mapped");
    assert_says(&findings(&recording)[0]["notes"].to_string(), &["undefined on paper"]);
    races("beside_a_mapped_sub_buffer", &["warning possible-race x1 q0#0 q0#2"]);
}
