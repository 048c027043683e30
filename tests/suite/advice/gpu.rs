//! The benchmark's programs as an H200 ran them, held against what their mended forms gained there.

use super::*;

fn h200(name: &str) -> TraceFile {
    TraceFile::fixture(&format!("h200/{name}"))
}

#[test]
fn the_first_advice_is_the_cure_and_expects_what_it_gained() {
    for (name, cure, gained) in [
        ("needless_finish", "remove-wait", 43.0),
        ("ordering_finish", "use-events", 37.0),
        ("backed_up_waits", "wait-later", 16.0),
        ("early_read", "wait-later", 44.0),
        ("one_staging", "double-buffer", 43.0),
        ("dropped_event", "keep-event", 46.0),
        ("devices_in_turn", "run-together", 50.0),
        ("one_queue", "run-together", 40.0),
        ("pageable", "pin-memory", 92.0),
        ("round_trips", "pin-memory", 62.0),
        ("cold_destination", "reuse-host-memory", 89.0),
        ("write_map", "invalidate-map", 22.0),
        ("same_upload", "upload-once", 98.0),
        ("same_upload-create", "upload-once", 100.0),
        ("rebuild_loop", "build-once", 94.0),
        ("fresh_objects", "reuse-objects", 42.0),
        ("narrow_groups", "work-group-size", 98.0),
        ("backlog", "bound-backlog", 94.0),
    ] {
        let first = advice(&h200(name)).swap_remove(0);
        assert_eq!(first["cure"], cure, "{name}: {first}");
        assert!((points(&first, "expected_ns") - gained).abs() <= 10.0, "{name}: {first}");
        assert!(points(&first, "saving_ns") >= gained - 3.0, "{name}: {first}");
    }
    assert_eq!(advice(&h200("few_items"))[0]["cure"], "more-work-items");
}

#[test]
fn healthy_twins_are_not_given_it() {
    for (name, cure) in [
        ("pageable-mended", "pin-memory"),
        ("same_upload-mended", "pin-memory"),
        ("cold_destination-mended", "reuse-host-memory"),
        ("write_map-mended", "invalidate-map"),
        ("backlog-mended", "remove-wait"),
        ("write_map-mended", "wait-later"),
        ("write_map-part", "invalidate-map"),
        ("same_upload-changed", "upload-once"),
        ("narrow_groups-mended", "work-group-size"),
        ("few_items-mended", "more-work-items"),
    ] {
        assert_never(&h200(name), cure);
    }
}

#[test]
fn a_bindings_wait_is_known_though_its_array_was_mapped() {
    // The window has the blocking copies that come before the loop.
    let window = ["--json", "--from", "210ms", "--to", "275ms"];
    let first = h200("dropped_event-mended").json("report", &window)["advice"][0].clone();
    assert!(!words(&first).contains("clWaitForEvents"), "{first}");
    assert!(words(&first).contains("also keep the event"), "{first}");
}

#[test]
fn what_a_cure_takes_away_gets_no_advice_of_its_own() {
    assert_never(&h200("same_upload-create"), "speed-up-host");
}
