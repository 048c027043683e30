//! Each cure on a scenario that needs it, and on a healthy twin that does not. Where the twin is
//! the mended form, the expected gain is held against what the mending gains.

mod general;
mod gpu;
mod objects;
mod overlap;
mod shapes;
mod transfers;
mod waits;

use crate::support::TraceFile;
use crate::tests::scenario::scenario;
use serde_json::Value;

const OBJECTS: &str = "
    first = clCreateCommandQueue
    second = clCreateCommandQueue
    a = clCreateBuffer
    b = clCreateBuffer
    on_a = clCreateKernel arguments=global
    clSetKernelArg on_a a
    on_b = clCreateKernel arguments=global
    clSetKernelArg on_b b
    array left
    array right
";

#[track_caller]
fn run(text: &str) -> TraceFile {
    scenario(&[OBJECTS, text])
}

fn advice(trace: &TraceFile) -> Vec<Value> {
    trace.json("report", &["--json"])["advice"].as_array().unwrap().clone()
}

fn words(advice: &Value) -> &str {
    advice["text"].as_str().unwrap()
}

/// A saving as a percentage of the steady work.
#[track_caller]
fn points(advice: &Value, field: &str) -> f64 {
    100.0 * advice[field].as_f64().unwrap() / advice["steady_ns"].as_f64().unwrap()
}

/// Checks the first advice and its lines, and gives it.
#[track_caller]
fn assert_first(trace: &TraceFile, cure: &str, lines: &[u64]) -> Value {
    let first = advice(trace).swap_remove(0);
    let sites = first["sites"].as_array().unwrap().iter();
    let named = Vec::from_iter(sites.map(|site| site[0]["line"].as_u64().unwrap()));
    assert_eq!((first["cure"].as_str().unwrap(), &named[..]), (cure, lines), "{first}");
    first
}

#[track_caller]
fn assert_never(trace: &TraceFile, cure: &str) {
    let all = advice(trace);
    assert!(all.iter().all(|it| it["cure"] != cure), "{all:#?}");
}

/// The first advice is the cure, the mended form gains what it expects, and is not given it again.
#[track_caller]
fn assert_cures(slow: &TraceFile, mended: &TraceFile, cure: &str, lines: &[u64]) -> Value {
    let first = assert_first(slow, cure, lines);
    let span = |trace: &TraceFile| trace.json("report", &["--json"])["span_ns"].as_f64().unwrap();
    let gained = 100.0 * (1.0 - span(mended) / span(slow));
    assert!((points(&first, "expected_ns") - gained).abs() < 3.0, "gained {gained}%: {first}");
    assert!(points(&first, "saving_ns") > gained - 1.0, "gained {gained}%: {first}");
    assert_never(mended, cure);
    first
}
