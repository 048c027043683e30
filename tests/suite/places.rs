//! Files and modules of one name are told apart in every output, and by `whatif`.

use crate::support::{Driver, Recording, compile, record_with, repository, text};
use clweave::explain::Changes;
use std::path::PathBuf;

const MAIN: &str = "programs/places/main.c";
const SIDES: [&str; 2] = ["left", "right"];

fn two_files(mode: &str) -> Recording {
    let steps = SIDES.map(|side| repository(&format!("tests/programs/places/{side}/step.c")));
    let [left, right] = steps.each_ref().map(|path| path.to_str().unwrap());
    let program = compile(MAIN, "places_files", &[left, right, "-lOpenCL"]);
    record_with(Driver::Test, &[], &[], program, &[mode]).succeeded()
}

/// Each side as `libstep.so`, without debug information.
fn library(side: &str) -> PathBuf {
    std::fs::create_dir_all(PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(side)).unwrap();
    let (source, name) = (format!("programs/places/{side}/step.c"), format!("{side}/libstep.so"));
    compile(&source, &name, &["-g0", "-shared", "-fPIC", "-lOpenCL"])
}

fn stdout(recording: &Recording, command: &str, arguments: &[&str]) -> String {
    text(&recording.run(command, arguments).stdout)
}

/// How many waits `--without-wait` takes a place for.
fn waits_at(recording: &Recording, place: &str) -> Result<usize, String> {
    let mut changes = Changes::default();
    changes.without_wait(&recording.model(), place).map_err(|error| error.to_string())?;
    Ok(changes.without_waits.len())
}

#[test]
fn files_of_one_name_are_printed_with_their_folders() {
    let recording = two_files("both");
    for (command, arguments) in [
        ("report", &["--all"][..]),
        ("why", &["q0#2", "--all"]),
        ("export", &["--format", "chrome"]),
        ("diff", &[two_files("right").trace.to_str().unwrap()]),
    ] {
        let said = stdout(&recording, command, arguments);
        assert!(said.contains("left/step.c:4") && said.contains("right/step.c:4"), "{said}");
        assert!(!said.contains("places/left"), "{said}");
    }
}

#[test]
fn whatif_takes_one_file_and_refuses_two() {
    let recording = two_files("both");
    assert_eq!(waits_at(&recording, "left/step.c:4"), Ok(1));
    assert_eq!(waits_at(&recording, "places/right/step.c:4"), Ok(2));
    assert!(waits_at(&recording, "ight/step.c:4").unwrap_err().contains("does not wait"));
    let refused = recording.run("whatif", &["--without-wait", "step.c:4"]);
    assert_eq!(refused.status.code(), Some(2));
    assert!(text(&refused.stderr).contains("left/step.c:4, right/step.c:4"), "{refused:?}");
    assert_eq!(waits_at(&two_files("right"), "step.c:4"), Ok(2));
}

#[test]
fn diff_matches_a_line_that_the_two_traces_print_differently() {
    let new = two_files("right");
    let diff = two_files("both").json("diff", &[new.trace.to_str().unwrap(), "--json"]);
    let waits = diff["waits"].as_array().unwrap();
    let outline = |it: &serde_json::Value| format!("{} {}", it["old"]["count"], it["new"]["count"]);
    assert_eq!(Vec::from_iter(waits.iter().map(outline)), ["1 null", "2 2"]);
}

#[test]
fn modules_of_one_name_are_told_apart() {
    let libraries = SIDES.map(library);
    let [left, right] = libraries.each_ref().map(|path| path.to_str().unwrap());
    let program = compile(MAIN, "places_modules", &[left, right, "-lOpenCL"]);
    let recording = record_with(Driver::Test, &[], &[], program, &[]).succeeded();
    let (model, report) = (recording.model(), stdout(&recording, "report", &["--all"]));
    for (wait, side, count) in [(0, "left", 1), (1, "right", 2)] {
        let place = format!("{} in finish", model.site_of(model.waits[wait].call));
        assert!(place.starts_with(&format!("{side}/libstep.so+0x")), "{place}");
        assert!(report.contains(&place), "{report}");
        assert_eq!(waits_at(&recording, &place), Ok(count));
    }
    assert!(waits_at(&recording, "finish").unwrap_err().contains("several places"));
}
