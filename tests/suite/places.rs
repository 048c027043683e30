//! Files and modules of one name are told apart in every output, and by `whatif`.

use crate::support::{Driver, Recording, compile, example, record_with, repository, succeed, text};
use clweave::explain::Changes;
use std::path::PathBuf;
use std::process::Command;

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
        let place = model.site_of(model.waits[wait].call).brief(str::to_owned);
        assert!(place.starts_with(&format!("{side}/libstep.so+0x")), "{place}");
        assert!(report.contains(&place), "{report}");
        assert_eq!(waits_at(&recording, &place), Ok(count));
    }
    assert!(waits_at(&recording, "finish").unwrap_err().contains("several places"));
}

#[test]
fn without_debug_information_places_stay_distinct_and_the_cure_is_the_languages() {
    let program = compile("cases/blocking_write.c", "places_unlined", &["-g0", "-lOpenCL"]);
    let recording = record_with(Driver::Test, &[], &[], &program, &[]).succeeded();
    let report = recording.json("report", &["--json"]);
    let lines = report["lines"].as_array().unwrap();
    let places = Vec::from_iter(lines.iter().map(|it| it["place"].as_str().unwrap()));
    assert!(places.iter().any(|it| it.starts_with("read_first+0x")), "{places:?}");
    assert!(places.iter().all(|it| it.contains("+0x") && !it.contains("unlined")), "{places:?}");
    assert!(report["notes"].to_string().contains("build with -g"));

    let stripped = program.with_file_name("places_rust");
    succeed(Command::new("strip").arg("-g").arg(example("marker_hops")).arg("-o").arg(&stripped));
    let recording = record_with(Driver::Pocl, &[], &[], stripped, &[]).succeeded();
    let notes = recording.json("report", &["--json"])["notes"].to_string();
    assert!(notes.contains("line-tables-only") && !notes.contains("with -g"), "{notes}");
}

#[test]
fn code_that_is_inlined_into_a_template_has_the_same_cure() {
    let flags = ["-O2", "-g0", "-lOpenCL"];
    let program = compile("programs/places/threaded.cpp", "places_threaded", &flags);
    let recording = record_with(Driver::Pocl, &[], &[], program, &[]).succeeded();
    let table = stdout(&recording, "report", &["--by", "line"]);
    assert!(table.contains("std::thread::") && table.contains("build with -g"), "{table}");
    assert_eq!(table.matches("Note:").count(), 1, "{table}");
}

#[test]
fn a_library_in_a_conda_environment_is_not_the_users() {
    let prefix = tempfile::tempdir().unwrap();
    for folder in ["conda-meta", "lib"] {
        std::fs::create_dir(prefix.path().join(folder)).unwrap();
    }
    let installed = prefix.path().join("lib/libleft.so");
    std::fs::copy(library("left"), &installed).unwrap();
    let own = library("right");
    let flags = [installed.to_str().unwrap(), own.to_str().unwrap(), "-lOpenCL"];
    let program = compile(MAIN, "places_conda", &flags);
    let recording = record_with(Driver::Test, &[], &[], program, &[]).succeeded();
    // The trace reads the same where the environment is not.
    drop(prefix);
    let model = recording.model();
    let [left, right] = [0, 1].map(|wait| model.site_of(model.waits[wait].call));
    assert!(left.to_string().starts_with("main.c:") && left.via().is_some(), "{left}");
    assert!(right.via().is_none() && right.to_string().contains("+0x"), "{right}");
}
