//! The Rust examples, and the demo that runs one of them.

use super::{assert_has, list, printed};
use crate::support::{
    CLWEAVE, Driver, Recording, example, program, record_with, succeed, test_on, text,
};
use serde_json::json;

fn record_example(driver: Driver, name: &str, arguments: &[&str]) -> Recording {
    record_with(driver, &[], &[], example(name), arguments).succeeded()
}

/// One context, three queues, every call, and each wait's arrow between the right two commands.
fn assert_founding_case(driver: Driver, form: &str, [marker, wait]: [&str; 2]) {
    const ROUNDS: usize = 100;
    const PAIRS: [(usize, usize); 6] = [(0, 1), (1, 2), (2, 0), (0, 2), (2, 1), (1, 0)];
    let recording = record_example(driver, "marker_hops", &[form, &ROUNDS.to_string()]);
    let export = recording.export();
    let count = |table: &str| list(&export[table]).len();
    assert_eq!((count("contexts"), count("queues"), count("commands")), (1, 3, 2 * ROUNDS));
    assert_has(&recording.stdout(), &[export["devices"][0]["name"].as_str().unwrap()]);
    for function in [marker, wait] {
        let calls = list(&export["calls"]).iter().filter(|call| call["function"] == function);
        assert_eq!(calls.count(), ROUNDS, "{function}");
    }

    let mut enqueued = [0; 3];
    let mut next = |queue: usize| {
        enqueued[queue] += 1;
        format!("q{queue}#{}", enqueued[queue] - 1)
    };
    let rounds = PAIRS.iter().cycle().take(ROUNDS);
    let mut expected: Vec<_> =
        rounds.map(|&(from, to)| json!([next(from), next(to)]).to_string()).collect();
    let arrows = list(&export["edges"]).iter().filter(|edge| edge["kind"] == "wait_list");
    let mut arrows: Vec<_> =
        arrows.map(|edge| json!([edge["from"], edge["to"]]).to_string()).collect();
    expected.sort();
    arrows.sort();
    assert_eq!(arrows, expected, "{driver:?}");
    assert_eq!(recording.json("report", &["--json"])["counts"]["cross_queue_edges"], ROUNDS);
}

test_on!(the_founding_case_in_its_legacy_form: Oclgrind, Intel);
fn the_founding_case_in_its_legacy_form(driver: Driver) {
    assert_founding_case(driver, "legacy", ["clEnqueueMarker", "clEnqueueWaitForEvents"]);
}

test_on!(the_founding_case_in_its_modern_form: Pocl, Rusticl, Oclgrind, Intel);
fn the_founding_case_in_its_modern_form(driver: Driver) {
    let calls = ["clEnqueueMarkerWithWaitList", "clEnqueueBarrierWithWaitList"];
    assert_founding_case(driver, "modern", calls);
}

test_on!(the_pipeline_is_right_and_clean_in_both_versions: Pocl, Intel, Oclgrind);
fn the_pipeline_is_right_and_clean_in_both_versions(driver: Driver) {
    for version in [&[][..], &["--mended"]] {
        let arguments = [&["--frames", "7", "--kib", "8"], version].concat();
        let recording = record_example(driver, "pipeline", &arguments);
        assert_has(&recording.stdout(), &["7 frames verified"]);
        assert_eq!(recording.json("check", &["--json"])["findings"], json!([]), "{driver:?}");
        assert_eq!(recording.json("report", &["--json"])["counts"]["cross_queue_edges"], 14);
        assert_has(&printed(&recording, "report", &["--all"]), &["upload", "frame"]);
    }
}

#[test]
fn the_pipeline_notices_a_wrong_result() {
    let mut pipeline = Driver::Pocl.command(example("pipeline"));
    // With this the kernel's inner loop never runs.
    let output = pipeline.env("POCL_EXTRA_BUILD_FLAGS", "-Dpass=passes").output().unwrap();
    assert!(!output.status.success());
    assert_has(&text(&output.stderr), &["frame 0 came back wrong"]);
}

#[test]
fn a_users_own_test_passes_only_without_races_and_with_overlap() {
    let (pipeline, racy) = (example("pipeline"), program("cases/buffer_race.c"));
    let run = |program, arguments: &[&str]| {
        let mut test = Driver::Pocl.command(example("own_test"));
        // Enough workers for a transfer beside a kernel, however few cores there are.
        test.env("POCL_MAX_PTHREAD_COUNT", "4").arg(program).args(arguments);
        let output = test.output().unwrap();
        (output.status.success(), text(&output.stdout) + &text(&output.stderr))
    };
    for (program, arguments, passes, words) in [
        (&pipeline, &["--mended"][..], true, "of 32 uploads overlap a kernel"),
        (&pipeline, &["--frames", "4"], false, "none of the 4 uploads overlaps"),
        (&racy, &[], false, "there is a race"),
    ] {
        let (passed, said) = run(program, arguments);
        assert_eq!(passed, passes, "{said}");
        assert_has(&said, &[words]);
    }
}

#[test]
fn the_demo_needs_only_the_executable() {
    let folder = tempfile::tempdir().unwrap();
    let alone = folder.path().join("clweave");
    // A copy made here could be open for writing in a child that another test is starting.
    succeed(std::process::Command::new("cp").arg(CLWEAVE).arg(&alone));
    let mut demo = Driver::Pocl.command(&alone);
    let report = succeed(demo.current_dir(&folder).arg("demo"));
    let source = include_str!("../../../examples/pipeline.rs");
    let flaw = source.lines().position(|line| line.contains("download.finish()")).unwrap() + 1;
    assert_has(&report, &["32 frames verified", "scramble", &format!("pipeline.rs:{flaw}")]);
    assert_has(&std::fs::read_to_string(folder.path().join("demo.html")).unwrap(), &["<canvas"]);
    assert_eq!(
        clweave::model::Model::open(folder.path().join("demo.clweave")).unwrap().queues.len(),
        3
    );
}

#[test]
fn the_demo_without_a_device_points_to_the_doctor() {
    let folder = tempfile::tempdir().unwrap();
    let mut demo = Driver::Test.command(CLWEAVE);
    let output =
        demo.env("TEST_DRIVER_DEVICES", "0").current_dir(&folder).arg("demo").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert_has(&text(&output.stderr), &["no OpenCL device", "clweave doctor"]);
    assert!(!folder.path().join("demo.html").exists());
}
