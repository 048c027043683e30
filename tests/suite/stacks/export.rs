use crate::support::{Driver, program, record_with, repository};
use serde_json::Value;

/// For each `clFinish`, the functions with lines in its `site`, and those in its `stack`.
fn finishes(export: &Value) -> Vec<[String; 2]> {
    let at = |list: &str, id: &Value| &export[list][id.as_u64().unwrap() as usize];
    let names = |frames: Vec<&Value>| {
        let lined = frames.iter().filter(|frame| !frame["line"].is_null());
        Vec::from_iter(lined.map(|frame| frame["function"].as_str().unwrap())).join(" ")
    };
    let both = |call: &Value| {
        let stack = at("stacks", &call["stack"])["frames"].as_array().unwrap();
        let stack = stack.iter().map(|id| at("frames", id)).collect();
        [names(call["site"].as_array().unwrap().iter().collect()), names(stack)]
    };
    let calls = export["calls"].as_array().unwrap().iter();
    calls.filter(|call| call["function"] == "clFinish").map(both).collect()
}

#[test]
fn a_stack_is_exported_once_unless_stacks_are_full() {
    let run = |options| {
        record_with(Driver::Test, options, &[], program("programs/stacks/native.c"), &["frames"])
    };
    let (whole, default) = ("finish plain realigned growing main", run(&[]).succeeded());
    let export = default.export();
    assert_eq!(finishes(&export)[..2], [["finish", whole]; 2]);
    assert_eq!(export.to_string().matches(r#""realigned""#).count(), 1);
    assert_eq!(finishes(&run(&["--stacks", "full"]).export())[0], [whole; 2]);

    let libraries = ["--format", "json", "--library", "finish", "--library", "plain"];
    assert_eq!(finishes(&default.json("export", &libraries))[0], ["finish realigned", whole]);
}

#[test]
fn a_failed_call_is_exported_with_its_whole_stack() {
    let script = repository("tests/programs/stacks/frames.py");
    let arguments = [script.to_str().unwrap(), "refused"];
    let export = record_with(Driver::Test, &[], &[], "/usr/bin/python3", &arguments).export();
    assert_eq!(finishes(&export), [["finish", "finish refused <module>"], ["refused <module>"; 2]]);
}
