//! AMD's and Intel's GPU drivers: their times in scenarios, their habits as the test driver imitates
//! them, and Intel's real runtime with no GPU.

mod imitated;
mod neo;
mod times;

use crate::support::{Driver, Recording, TraceFile, program, record_with, text};
use std::collections::BTreeSet;
use std::path::PathBuf;

fn habits() -> PathBuf {
    program("programs/timing/habits.c")
}

/// Runs every analysis and output. A panic or a refusal fails.
#[track_caller]
fn assert_every_command_works(trace: &TraceFile) {
    for command in [
        "report --all",
        "check",
        "why q1#1",
        "view -o page.html",
        "export --format perfetto -o out.pftrace",
        "export --format json -o out.json",
    ] {
        let words = Vec::from_iter(command.split(' '));
        let output = trace.run(words[0], &words[1..]);
        assert!(output.status.success(), "{command}: {}", text(&output.stderr));
    }
}

/// The cases' counts and findings, which follow from what OpenCL guarantees, are those on the plain
/// test driver.
fn assert_cases_agree(driver: Driver, environment: &[(&str, &str)]) {
    let results = |run: Recording| {
        let findings = run.json("check", &["--json"])["findings"].as_array().unwrap().clone();
        let outline = |it: &serde_json::Value| {
            format!("{} {} {}", it["severity"], it["kind"], it["commands"])
        };
        let counts = crate::tests::counts::counts(&run.model());
        (counts, BTreeSet::from_iter(findings.iter().map(outline)))
    };
    for (case, mode) in [
        ("buffer_race", ""),
        ("buffer_race", "synced"),
        ("handle_reuse", ""),
        ("host_data_reuse", ""),
        ("missing_flush", ""),
        ("user_event_hang", "late"),
    ] {
        let program = program(&format!("cases/{case}.c"));
        let run = |driver, environment| record_with(driver, &[], environment, &program, &[mode]);
        let [found, expected] = [run(driver, environment), run(Driver::Test, &[])].map(results);
        assert_eq!(found, expected, "{case} {mode} with {environment:?}");
    }
}
