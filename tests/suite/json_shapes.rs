//! The keys and types of each JSON document that the manual describes. Scripts rely on them, so a
//! snapshot here may gain lines; one that loses or changes a line needs an upgrade step.

use crate::support::snapshot::assert_snapshot;
use crate::support::{CLWEAVE, Driver, TraceFile, succeed};
use crate::tests::fixtures::{self, Fixture};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

/// Objects whose keys are names from the trace.
const MAPS: [&str; 3] = [".by_name", "threads[].metrics", ".faults"];

/// The types that were seen at each path.
#[derive(Default)]
struct Shape(BTreeMap<String, BTreeSet<&'static str>>);

impl Shape {
    fn add(&mut self, path: &str, value: &Value) {
        let kind = match value {
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Number(number) if number.is_f64() => "float",
            Value::Number(_) => "integer",
            Value::String(_) => "string",
            Value::Array(items) => {
                items.iter().for_each(|item| self.add(&format!("{path}[]"), item));
                "list"
            }
            Value::Object(fields) => {
                let is_map = MAPS.iter().any(|end| path.ends_with(end));
                for (key, field) in fields {
                    self.add(&format!("{path}.{}", if is_map { "*" } else { key }), field);
                }
                "object"
            }
        };
        self.0.entry(path.into()).or_default().insert(kind);
    }
}

#[track_caller]
fn assert_shape(name: &str, documents: impl IntoIterator<Item = Value>) {
    let mut shape = Shape::default();
    documents.into_iter().for_each(|document| shape.add("$", &document));
    let line = |(path, kinds)| format!("{path}: {}\n", Vec::from_iter(kinds).join(" | "));
    let lines: String = shape.0.into_iter().map(line).collect();
    assert_snapshot(&format!("json-shapes/{name}"), &lines);
}

/// The answers of every fixture to each of its questions that is this command.
pub fn answers(command: &str) -> Vec<Value> {
    let ask = |fixture: &Fixture| {
        let (file, questions) = (fixture.open(), fixture.questions());
        let chosen = questions.iter().filter_map(|line| line.strip_prefix(command));
        let answer = |rest: &str| {
            let arguments: Vec<_> = rest.split_whitespace().chain(["--json"]).collect();
            serde_json::from_slice(&file.run(command, &arguments).stdout).ok()
        };
        chosen.filter_map(answer).collect::<Vec<Value>>()
    };
    // None of those has advice on a wait.
    let advised = || TraceFile::fixture("h200/early_read").json(command, &["--json"]);
    fixtures::ALL.iter().flat_map(ask).chain((command == "report").then(advised)).collect()
}

#[test]
fn of_the_commands_that_read_a_trace() {
    for command in ["report", "check", "why", "whatif", "diff"] {
        assert_shape(command, answers(command));
    }
}

#[test]
fn of_a_report_on_several_traces() {
    let file = fixtures::ALL[0].open();
    let mut several = file.json("report", &["other.clweave", "--json"]);
    for key in file.json("report", &["--json"]).as_object().unwrap().keys() {
        for report in several["traces"].as_array_mut().unwrap() {
            assert!(report.as_object_mut().unwrap().remove(key).is_some(), "{key} is missing");
        }
    }
    assert_shape("several-reports", [several]);
}

#[test]
fn of_the_export() {
    assert_shape("export", fixtures::ALL.iter().map(|it| TraceFile::fixture(it.name).export()));
}

#[test]
fn of_the_doctor() {
    let mut doctor = Driver::Test.command(CLWEAVE);
    doctor.env("TEST_DRIVER_REFUSE", "clEnqueueWaitForEvents=-59").args(["doctor", "--json"]);
    let mut diagnosis: Value = serde_json::from_str(&succeed(&mut doctor)).unwrap();
    // What has a cure depends on the machine.
    fn settle_cures(value: &mut Value) {
        if let Some(ok) = value.get("ok").and_then(Value::as_bool) {
            assert!(value.get("cure").is_some_and(|it| if ok {
                it.is_null()
            } else {
                it.is_string()
            }));
            value["cure"] = "".into();
        }
        match value {
            Value::Array(items) => items.iter_mut().for_each(settle_cures),
            Value::Object(fields) => fields.values_mut().for_each(settle_cures),
            _ => {}
        }
    }
    settle_cures(&mut diagnosis);
    assert_shape("doctor", [diagnosis]);
}
