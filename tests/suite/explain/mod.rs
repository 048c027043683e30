//! `report`, `why`, `whatif` and `diff` on scenarios whose bottleneck is known. The figures that
//! follow from a scenario are asserted, and snapshots keep the rest.

mod batches;
mod blame;
mod commands;
mod figures;
mod gate;
mod loops;
mod memory;
mod processes;
mod recording;
mod verdicts;

use crate::support::TraceFile;
use crate::support::snapshot::assert_snapshot;
use crate::tests::scenario::scenario;
use crate::tests::sound::sound;
use serde_json::Value;

const OBJECTS: &str = "
    first = clCreateCommandQueue
    second = clCreateCommandQueue
    a = clCreateBuffer
    b = clCreateBuffer
    slow = clCreateKernel arguments=global
    clSetKernelArg slow a
    quick = clCreateKernel arguments=global
    clSetKernelArg quick b
";

/// A scenario that uses those objects.
#[track_caller]
fn planted(text: &str) -> TraceFile {
    let trace = scenario(&[OBJECTS, text]);
    sound(trace.model());
    trace
}

/// Ten slow kernels, each awaited by a quick one on the other queue.
fn producer(slow: &str, quick: &str) -> String {
    format!(
        "
        repeat 10
            made = clEnqueueNDRangeKernel first slow runs={slow} @app.c:11
            clFlush first @app.c:12
            clEnqueueNDRangeKernel second quick made runs={quick} @app.c:13
        clFinish second @app.c:15
        "
    )
}

/// A loop that launches a kernel at a line, and waits for it at the next.
fn rounds(count: usize, kernel: &str, length: &str, line: usize) -> String {
    let launch = format!("clEnqueueNDRangeKernel first {kernel} runs={length} @app.c:{line}");
    format!("repeat {count}\n    {launch}\n    clFinish first @app.c:{}\n", line + 1)
}

/// Device and host take turns, since the host waits for nothing that it needs.
const NEEDLESS: &str = "
    repeat 10
        clEnqueueNDRangeKernel first slow runs=50ms @app.c:21
        clFinish first @app.c:22
        work 50ms
    clFinish first @app.c:25
";

/// A time to the nearest millisecond, which leaves out the microseconds that calls take.
fn rounded(ns: i64) -> i64 {
    (ns + 500_000).div_euclid(1_000_000)
}

#[track_caller]
fn ms(time: &Value) -> i64 {
    rounded(time.as_i64().unwrap_or_else(|| panic!("{time} is no time")))
}

/// The JSON report, whose critical path must cover its span.
#[track_caller]
fn report(trace: &TraceFile, arguments: &[&str]) -> Value {
    let report = trace.json("report", &[arguments, &["--json"]].concat());
    let times = report["critical_path"]["by_name"].as_object().unwrap().values();
    assert_eq!(times.map(|it| it.as_i64().unwrap()).sum::<i64>(), report["span_ns"]);
    report
}

/// The milliseconds that `whatif` says that a change saves.
#[track_caller]
fn saving(trace: &TraceFile, change: &[&str]) -> i64 {
    let answer = trace.json("whatif", &[change, &["--json"]].concat());
    rounded(answer["span_ns"].as_i64().unwrap() - answer["predicted_ns"].as_i64().unwrap())
}

#[track_caller]
fn assert_prints(trace: &TraceFile, name: &str, lines: &[&str]) {
    assert_snapshot(&format!("explain/{name}"), &trace.transcript(lines));
}
