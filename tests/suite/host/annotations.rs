//! Names and ranges do nothing without the shim, and show in every output with it.

use super::outputs;
use crate::support::{Driver, compile, example, program, record, record_with, succeed};
use std::process::Command;

const ANNOTATED: &str = "programs/host/annotated.c";

#[test]
fn without_the_shim_they_do_nothing() {
    assert_eq!(succeed(&mut Driver::Pocl.command(program(ANNOTATED))), "painted\n");
    for (name, language) in [("c99", "-std=c99"), ("cpp", "-xc++")] {
        let flags = ["-pedantic", language, "-include", "stddef.h"];
        let program = compile("programs/host/header_only.c", &format!("header_{name}"), &flags);
        assert_eq!(succeed(&mut Command::new(program)), "");
    }
}

#[test]
fn names_follow_objects_and_ranges_nest() {
    let recording = record(Driver::Pocl, ANNOTATED, &[]).succeeded();
    let model = recording.model();
    let queues: Vec<_> = model.queues.iter().map(|queue| queue.label.as_deref()).collect();
    let memories: Vec<_> = model.memories.iter().map(|memory| memory.label.as_deref()).collect();
    assert_eq!(queues, [Some("painter"), Some("eraser")]);
    assert_eq!(memories, [Some("canvas"), None]);

    let ranges: Vec<_> = model
        .ranges
        .iter()
        .map(|range| (&range.name[..], range.depth, range.end.is_some()))
        .collect();
    let frame = [("whole frame", 0, true), ("brushwork", 1, true)];
    assert_eq!(ranges, [&frame[..], &frame, &[("closing down", 0, false)]].concat());
    let (first, inner) = (model.call_of(0.into()), &model.ranges[1]);
    assert!(inner.start <= first.start && first.end() <= inner.end);
    super::assert_has(&model.diagnostics.sentences().concat(), &["had none open", "name"]);
}

#[test]
fn the_rust_crate_gives_the_same() {
    let model =
        record_with(Driver::Pocl, &[], &[], example("pipeline"), &["--frames", "3", "--kib", "8"]);
    let model = model.succeeded().model();
    let queues: Vec<_> = model.queues.iter().filter_map(|queue| queue.label.as_deref()).collect();
    assert_eq!(queues, ["upload", "compute", "download"]);
    assert_eq!(model.memories.raw[1].label.as_deref(), Some("output 0"));
    assert_eq!(model.ranges.iter().filter(|it| it.name == "frame" && it.end.is_some()).count(), 3);
}

#[test]
fn they_show_in_every_output() {
    let recording = record(Driver::Pocl, ANNOTATED, &[]).succeeded();
    let mut missing = Vec::new();
    for (name, output) in outputs(&recording, &[]) {
        let absent =
            ["painter", "canvas", "brushwork"].into_iter().filter(|it| !output.contains(it));
        missing.extend(absent.map(|annotation| (name, annotation)));
    }
    assert_eq!(missing, []);
}
