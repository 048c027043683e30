//! The library, the command line and the page give the same results, and no note twice.

use crate::support::TraceFile;
use crate::tests::fixtures;
use base64::prelude::{BASE64_STANDARD, Engine};
use clweave::Analysis;
use clweave::explain::Explain;
use serde_json::Value;
use std::collections::HashSet;

/// The JSON inside a small trace's page.
fn page_data(file: &TraceFile) -> Value {
    assert!(file.run("view", &["--no-open", "-o", "page.html"]).status.success());
    let page = std::fs::read_to_string(file.folder.path().join("page.html")).unwrap();
    let (_, rest) = page.split_once("data-meta>").unwrap();
    let deflated = BASE64_STANDARD.decode(rest.split_once('<').unwrap().0).unwrap();
    serde_json::from_reader(flate2::read::ZlibDecoder::new(&deflated[..])).unwrap()
}

fn column(list: &Value, key: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|entry| entry[key].clone()).collect()
}

#[test]
fn advice_and_findings_are_the_same_everywhere() {
    for fixture in fixtures::ALL {
        let (name, file) = (fixture.name, TraceFile::fixture(fixture.name));
        let (printed, page) = (file.json("report", &["--json"]), page_data(&file));
        let analysis = Analysis::open(&file.trace).unwrap();
        let explain = Explain::new(&analysis);

        let advice = explain.report(explain.span()).advice;
        let savings = Vec::from_iter(advice.iter().map(|it| it.gain.most));
        assert_eq!(column(&printed["advice"], "saving_ns"), savings, "{name}");
        assert_eq!(page["advice"].as_array().unwrap().len(), savings.len(), "{name}");

        let messages = Vec::from_iter(analysis.check().findings.into_iter().map(|it| it.message));
        assert_eq!(column(&printed["findings"], "message"), messages, "{name}");
        assert_eq!(column(&page["findings"], "message"), messages, "{name}");
        assert_eq!(page["notes"], printed["notes"], "{name}");
    }
}

#[test]
fn the_library_gives_no_advice_after_a_hang_but_does_after_a_crash() {
    let report = |name| {
        let analysis = Analysis::open(&TraceFile::fixture(name).trace).unwrap();
        let explain = Explain::new(&analysis);
        explain.report(explain.span())
    };
    let (hung, crashed) = (report("hang"), report("crash"));
    assert!(hung.verdict.chief.is_some(), "the run has nothing that could be advised on");
    assert!(hung.hang.is_some() && hung.advice.is_empty(), "{:?}", hung.advice);
    assert!(crashed.hang.is_none() && !crashed.advice.is_empty());
}

#[test]
fn a_report_says_no_note_twice() {
    for fixture in fixtures::ALL {
        let report = TraceFile::fixture(fixture.name).json("report", &["--json"]);
        let notes = report["notes"].as_array().unwrap();
        assert_eq!(HashSet::<_>::from_iter(notes).len(), notes.len(), "{notes:#?}");
    }
}
