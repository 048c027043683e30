//! The benchmark's programs as an H100 ran them, held against what their mended forms gained there.

use super::*;

fn h100(name: &str) -> TraceFile {
    TraceFile::fixture(&format!("h100/{name}"))
}

#[test]
fn the_first_advice_is_the_cure_and_expects_what_it_gained() {
    for (name, cure, gained) in [
        ("needless_finish", "remove-wait", 42.0),
        ("ordering_finish", "use-events", 37.0),
        ("early_read", "wait-later", 43.0),
        ("one_staging", "double-buffer", 42.0),
        ("devices_in_turn", "run-together", 50.0),
        ("pageable", "pin-memory", 87.0),
        ("round_trips", "pin-memory", 60.0),
        ("cold_destination", "reuse-host-memory", 88.0),
        ("write_map", "invalidate-map", 20.0),
        ("same_upload-create", "upload-once", 100.0),
        ("rebuild_loop", "build-once", 96.0),
        ("fresh_objects", "reuse-objects", 28.0),
        ("narrow_groups", "work-group-size", 98.0),
    ] {
        let first = advice(&h100(name)).swap_remove(0);
        assert_eq!(first["cure"], cure, "{name}: {first}");
        assert!((points(&first, "expected_ns") - gained).abs() <= 10.0, "{name}: {first}");
        assert!(points(&first, "saving_ns") >= gained - 3.0, "{name}: {first}");
    }
    assert_eq!(advice(&h100("few_items"))[0]["cure"], "more-work-items");
}

#[test]
fn healthy_twins_are_not_given_it() {
    for (name, cure) in [
        ("pageable-mended", "pin-memory"),
        ("same_upload-mended", "pin-memory"),
        ("cold_destination-mended", "reuse-host-memory"),
        ("write_map-mended", "invalidate-map"),
        ("write_map-part", "invalidate-map"),
        ("same_upload-changed", "upload-once"),
        ("narrow_groups-mended", "work-group-size"),
        ("few_items-mended", "more-work-items"),
    ] {
        assert_never(&h100(name), cure);
    }
}

#[test]
fn what_a_cure_takes_away_gets_no_advice_of_its_own() {
    assert_never(&h100("same_upload-create"), "speed-up-host");
}
