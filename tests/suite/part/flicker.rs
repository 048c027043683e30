//! Recording is started and stopped at random, and must never give a finding that the whole run lacks.

use crate::support::*;
use clweave::check::{Finding, check};
use clweave::graph::Graph;
use clweave::model::Model;
use std::collections::BTreeSet;
use std::path::Path;

/// Each finding's kind and lines. A stand-in for a setter has no line.
fn findings(model: &Model) -> BTreeSet<(&'static str, BTreeSet<String>)> {
    let stack = |call| {
        Vec::from_iter(model.site_of(call).frames().map(|it| it.line.unwrap_or(0).to_string()))
    };
    let places = |finding: &Finding| {
        let stacks = finding.places.iter().map(|place| stack(place.call).join(" "));
        (finding.kind.name(), stacks.filter(|stack| !stack.is_empty()).collect())
    };
    let all = check(model, &Graph::new(model)).findings;
    all.iter().flat_map(|it| it.parts.iter().chain([it])).map(places).collect()
}

/// `source` is built with `flicker.h`, and recorded whole and with each setting of that. Gives how many
/// findings the whole run has, and how many the windows have in all.
#[track_caller]
pub fn assert_no_new_finding(source: &str, flags: &[&str], settings: &[String]) -> [usize; 2] {
    let name = format!("flicker_{}", Path::new(source).file_stem().unwrap().display());
    let header = repository("tests/programs/part/flicker.h");
    let flickers = ["-finstrument-functions", "-include", header.to_str().unwrap(), "-lOpenCL"];
    let program = compile(source, &name, &[flags, &flickers].concat());
    let run = |options, setting: &str| {
        record_with(Driver::Test, options, &[("FLICKER", setting)], &program, &[])
    };
    let whole = run(&["--timing", "all"], "0 1 1");
    let (known, mut found) = (findings(&whole.model()), 0);
    for setting in settings {
        let part = run(&["--timing", "all", "--paused"], setting);
        assert_eq!(part.output.status, whole.output.status, "{source} {setting}");
        let model = part.model();
        assert!(!model.lost_calls());
        for (kind, places) in findings(&model) {
            // Without its past, a certain race may be only possible, and a late use only a failed call.
            let is_same = |it: &(&str, BTreeSet<_>)| {
                let is_late_use = kind == "failed-call" && it.0 == "use-after-release";
                (kind.ends_with(it.0) || is_late_use) && places.is_subset(&it.1)
            };
            assert!(
                known.iter().any(is_same),
                "{source} with FLICKER={setting:?} invents {kind} at {places:?}"
            );
            found += 1;
        }
    }
    [known.len(), found]
}

#[test]
fn the_cases_gain_no_finding() {
    let settings = ["1 2 2", "2 6 2", "3 20 3"].map(String::from);
    let cases = [
        "blocking_write",
        "buffer_race",
        "early_read",
        "handle_reuse",
        "missing_flush",
        "never_written",
    ];
    let more =
        ["needed_waits", "poll_unflushed", "released_twice", "svm_freed_early", "host_data_reuse"];
    let check = |case| assert_no_new_finding(&format!("cases/{case}.c"), &[], &settings)[1];
    assert!(cases.into_iter().chain(more).map(check).sum::<usize>() > 0);
}
