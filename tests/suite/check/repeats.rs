//! Repeats with one headline and place are one finding, whoever calls that place.

use super::words;
use crate::support::TraceFile;
use crate::tests::scenario::scenario;

#[test]
fn a_line_with_many_callers_gives_one_finding_of_each_kind() {
    let step = |caller| {
        format!(
            "
        clCreateBuffer size=0 result=-61 @gpu.c:1:allocate @app.c:{caller}
        clEnqueueBarrier queue @gpu.c:2:order @app.c:{caller}
        clEnqueueNDRangeKernel queue blur runs=1s @gpu.c:3:launch @app.c:{caller}
        clCreateSampler @gpu.c:4:sampler @app.c:{caller}"
        )
    };
    let steps = String::from_iter((100..150).map(step));
    let trace = scenario(&[&format!(
        "
        queue = clCreateCommandQueue
        blur = clCreateKernel{steps}
        clCreateBuffer result=-4 @gpu.c:1:allocate @app.c:200
        exit 0 leaking"
    )]);
    let checked = trace.json("check", &["--json"]);
    let mut found = checked["findings"].as_array().unwrap().clone();
    found.retain(|it| it["sites"][0][0]["file"] == "gpu.c");
    let outline = |it: &serde_json::Value| {
        format!("{} x{} at {}", words(&it["kind"]), it["count"], it["sites"][0][0]["line"])
    };
    let expected = [
        "failed-call x50 at 1",
        "failed-call x1 at 1",
        "unfinished x50 at 3",
        "leak x50 at 4",
        "deprecated-call x50 at 2",
    ];
    assert_eq!(Vec::from_iter(found.iter().map(outline)), expected);
    let notes = found[0]["notes"].to_string();
    assert!(
        notes.contains("also reached from app.c:101") && notes.contains("from 46 more"),
        "{notes}"
    );
}

#[test]
fn a_baseline_and_an_allowed_place_still_tell_callers_apart() {
    let run = |callers: &[&str]| {
        let line = |(number, caller)| {
            format!("clCreateBuffer result=-61 @gpu.c:1:allocate @app.c:{number}:{caller}\n")
        };
        scenario(&[&String::from_iter((10..).zip(callers).map(line))])
    };
    let (old, new) = (run(&["blur", "sharpen"]), run(&["blur", "sharpen", "crop"]));
    let baseline = old.folder.path().join("known.json");
    std::fs::write(&baseline, old.run("check", &["--json"]).stdout).unwrap();
    let baseline = baseline.to_str().unwrap();
    let counts = |trace: &TraceFile, options: &[&str]| {
        let checked = trace.json("check", &[&["--json"], options].concat());
        ["findings", "hidden"].map(|list| {
            Vec::from_iter(
                checked[list].as_array().unwrap().iter().map(|it| it["count"].as_u64().unwrap()),
            )
        })
    };
    assert_eq!(counts(&old, &["--baseline", baseline]), [vec![], vec![2]]);
    assert_eq!(counts(&new, &["--baseline", baseline]), [[1], [2]]);
    assert_eq!(counts(&new, &["--allow", "failed-call@blur"]), [[2], [1]]);
}
