//! `--sarif`.

use super::{Project, Run, SECOND_RACE, check};
use crate::support::{Driver, TraceFile, tools};
use crate::tests::fixtures;
use crate::tests::json_schemas::faults_by;
use crate::tests::scenario::scenario;
use serde_json::{Value, json};

fn faults(documents: &[Value]) -> String {
    let schema = tools().join("sarif-2.1.0.json");
    assert!(schema.exists(), "{} is missing; run scripts/setup", schema.display());
    faults_by(&schema, documents)
}

fn results(run: &Run) -> Vec<Value> {
    run.json()["runs"][0]["results"].as_array().unwrap().clone()
}

fn at(file: &str, line: usize) -> Value {
    json!({"artifactLocation": {"uri": file, "uriBaseId": "%SRCROOT%"}, "region": {"startLine": line}})
}

#[test]
fn it_fits_the_schema_and_a_wrong_level_does_not() {
    let of = |trace: TraceFile| trace.json("check", &["--sarif"]);
    let mut documents = Vec::from_iter(fixtures::ALL.iter().map(|it| of(it.open())));
    documents.extend(["exit 0", "signal 11"].map(|text| of(scenario(&[text]))));
    let stripped = Project::with(Driver::Test, &["-s"], &[("/* after */", SECOND_RACE)]);
    let known = Project::with(Driver::Test, &["-s"], &[]);
    let flags = ["--sarif", "--baseline", &known.save("known.json", &[]), "--allow", "race@a.out"];
    documents.push(stripped.check(&flags).json());
    assert_eq!(faults(&documents), "");
    for result in documents.iter().flat_map(|it| it["runs"][0]["results"].as_array().unwrap()) {
        // GitHub refuses the whole file otherwise.
        assert!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].is_string());
    }
    let last = documents.last_mut().unwrap();
    last["runs"][0]["results"][0]["level"] = "fatal".into();
    assert!(faults(std::slice::from_ref(last)).contains("'fatal'"));
}

#[test]
fn a_result_names_its_rule_and_its_lines_from_the_repositorys_root() {
    let project = Project::new(&[]);
    let run = project.check(&["--sarif"]);
    run.assert(1, &["clweave: error[race]: ", "1 error."]);
    let (sarif, result) = (run.json(), &results(&run)[0]);
    let rule = &sarif["runs"][0]["tool"]["driver"]["rules"]
        [result["ruleIndex"].as_u64().unwrap() as usize];
    assert_eq!([&rule["id"], &result["ruleId"], &result["level"]], ["race", "race", "error"]);
    let write = project.line("clEnqueueWriteBuffer");
    assert_eq!(result["relatedLocations"][1]["physicalLocation"], at("my%20src/app.c", write));
    assert!(result["message"]["text"].as_str().unwrap().contains(&format!("[app.c:{write}](2)")));
    let caller = &result["stacks"][0]["frames"][1]["location"]["physicalLocation"];
    assert_eq!(*caller, at("my%20src/app.c", project.line("enqueue_fill")));
    let file =
        |result: &Value| result["locations"][0]["physicalLocation"]["artifactLocation"].clone();
    assert_eq!(file(result)["uri"], "my%20src/case.h");

    // From a folder inside the repository.
    let root = project.folder.path();
    std::fs::create_dir(root.join(".git")).unwrap();
    let inside = check(Driver::Test, &root.join("my src"), &["../trace.clweave", "--sarif"]);
    assert_eq!(file(&results(&inside)[0]), file(result));
    // From another checkout, once the first is gone.
    let other = tempfile::tempdir().unwrap();
    for name in ["my src", "trace.clweave"] {
        std::fs::rename(root.join(name), other.path().join(name)).unwrap();
    }
    assert_eq!(file(&results(&check(Driver::Test, other.path(), &["--sarif"]))[0]), file(result));
}

#[test]
fn fingerprints_follow_a_finding_and_hidden_ones_are_suppressed() {
    let old = Project::new(&[]);
    let new = Project::new(&[("/* top */", "\n\n"), ("/* before */", SECOND_RACE)]);
    let before = results(&old.check(&["--sarif"]));
    let run = new.check(&["--sarif", "--baseline", &old.save("known.json", &[])]);
    let [added, known] = &results(&run)[..] else { panic!("{}", run.said()) };
    assert_eq!(known["partialFingerprints"], before[0]["partialFingerprints"]);
    assert_ne!(added["partialFingerprints"], known["partialFingerprints"]);
    assert_eq!([&added["baselineState"], &known["baselineState"]], ["new", "unchanged"]);
    assert_eq!(added["suppressions"], json!([]));
    assert_eq!(known["suppressions"][0]["justification"], "--baseline");
    assert_eq!(run.code(), 1);
}

#[test]
fn a_gap_is_a_failed_invocation_and_a_name_is_no_link() {
    let empty = Run(scenario(&["exit 0"]).run("check", &["--sarif"]));
    assert_eq!(empty.json()["runs"][0]["invocations"][0]["executionSuccessful"], false);
    assert_eq!(empty.code(), 2);

    let odd = scenario(&["q = clCreateCommandQueue", "clFlush q result=-5 @[a](b){0}.c:3"]);
    let result = &results(&Run(odd.run("check", &["--sarif"])))[0];
    assert!(result["message"]["text"].as_str().unwrap().contains(r"[\[a\] (b){{0}}.c:3](1)"));
    assert_eq!(result["locations"][0]["physicalLocation"], at("%5Ba%5D%28b%29%7B0%7D.c", 3));
}
