//! The graph's ordering rules, and `clweave check`.

mod callbacks;
mod cases;
mod ci;
mod cures;
mod failed_calls;
mod faults;
mod gates;
mod hang_after;
mod host_memory;
mod libraries;
mod lifetimes;
mod memory;
mod order;
mod output;
mod polling;
mod races;
mod random;
mod ranking;
mod repeats;
mod reported;
mod scale;
mod shared_kernels;

use crate::support::{Driver, Recording, TraceFile, program, record_with, repository};
use serde_json::Value;

/// Records one scene of a program in `tests/programs/check`.
fn scene(driver: Driver, file: &str, scene: &str) -> Recording {
    scene_with(driver, &[], &[], file, scene)
}

fn scene_with(
    driver: Driver,
    options: &[&str],
    environment: &[(&str, &str)],
    file: &str,
    scene: &str,
) -> Recording {
    record_with(driver, options, environment, program(&format!("programs/check/{file}")), &[scene])
}

#[track_caller]
fn findings(recording: &TraceFile) -> Vec<Value> {
    crate::tests::batches::assert_same_findings(recording, clweave::batches::Limits::tiny(1));
    recording.json("check", &["--json"])["findings"].as_array().unwrap().clone()
}

/// Each finding as `error race x1 q0#0 q1#0`.
#[track_caller]
fn outlines(recording: &TraceFile) -> Vec<String> {
    let outline = |finding: &Value| {
        let head = [&finding["severity"], &finding["kind"]].map(words).join(" ");
        let commands = finding["commands"].as_array().unwrap().iter().map(words);
        commands.fold(format!("{head} x{}", finding["count"]), |line, it| format!("{line} {it}"))
    };
    findings(recording).iter().map(outline).collect()
}

/// Checks the outlines of a scenario's findings, and gives the findings.
#[track_caller]
fn expect(parts: &[&str], expected: &[&str]) -> Vec<Value> {
    let trace = crate::tests::scenario::scenario(parts);
    assert_eq!(outlines(&trace), expected, "{}", parts.join("\n"));
    findings(&trace)
}

/// The line of each of a finding's places.
fn lines(finding: &Value) -> Vec<usize> {
    let sites = finding["sites"].as_array().unwrap().iter();
    sites.map(|site| site[0]["line"].as_u64().unwrap() as usize).collect()
}

#[track_caller]
fn words(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

/// The number of the line that a program in `tests/programs/check` marks with `@mark`.
fn marked_line(file: &str, mark: &str) -> usize {
    let source = std::fs::read_to_string(repository("tests/programs/check").join(file)).unwrap();
    let is_marked = |line: &str| line.split_whitespace().any(|word| word == format!("@{mark}"));
    source.lines().position(is_marked).unwrap() + 1
}
