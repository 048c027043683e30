//! Real outputs fit the schemas in `docs/schemas`, in the view of Python's `jsonschema`.

use crate::support::{CLWEAVE, Driver, TraceFile, repository, succeed, tools};
use crate::tests::fixtures;
use crate::tests::json_shapes::answers;
use serde_json::Value;
use std::process::Command;

pub fn faults(schema: &str, documents: &[Value]) -> String {
    faults_by(&repository(&format!("docs/schemas/{schema}.json")), documents)
}

/// A line for each way in which the documents break a schema.
pub fn faults_by(schema: &std::path::Path, documents: &[Value]) -> String {
    assert!(!documents.is_empty(), "there is no JSON for {}", schema.display());
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, serde_json::to_vec(documents).unwrap()).unwrap();
    let mut python = Command::new(tools().join("venv/bin/python"));
    succeed(python.arg(repository("tests/programs/view/validate.py")).arg(schema).arg(file.path()))
}

#[test]
fn the_commands_that_read_a_trace_fit() {
    for command in ["report", "check", "why", "whatif", "diff"] {
        assert_eq!(faults(command, &answers(command)), "", "{command}");
    }
    let several = fixtures::ALL[0].open().json("report", &["other.clweave", "--json"]);
    assert_eq!(faults("report", &[several]), "");
}

#[test]
fn a_check_that_hides_findings_fits() {
    let (hang, crash) = (TraceFile::fixture("hang"), TraceFile::fixture("crash"));
    let known = hang.folder.path().join("known.json");
    std::fs::write(&known, hang.run("check", &["--json"]).stdout).unwrap();
    let flags = ["--json", "--allow", "crash", "--baseline", known.to_str().unwrap()];
    assert_eq!(faults("check", &[&hang, &crash].map(|it| it.json("check", &flags))), "");
}

#[test]
fn the_export_fits() {
    let exports = fixtures::ALL.iter().map(|it| TraceFile::fixture(it.name).export());
    assert_eq!(faults("export", &Vec::from_iter(exports)), "");
}

#[test]
fn the_doctor_fits() {
    let diagnosis = succeed(Driver::Test.command(CLWEAVE).args(["doctor", "--json"]));
    assert_eq!(faults("doctor", &[serde_json::from_str(&diagnosis).unwrap()]), "");
}

#[test]
fn a_wrong_type_or_word_and_a_missing_or_extra_field_do_not() {
    let mut check = TraceFile::fixture("hang").json("check", &["--json"]);
    check["findings"][0]["sites"][0][0]["line"] = "12".into();
    check["conclusion"] = "fine".into();
    check["extra"] = 1.into();
    check.as_object_mut().unwrap().remove("gap");
    let faults = faults("check", &[check]);
    let expected = ["$.findings[0].sites[0][0].line", "$.conclusion", "'extra'", "'gap'"];
    assert!(expected.iter().all(|fault| faults.contains(fault)), "{faults}");
}
