//! The tables by line, kernel and call, and how other results group by place.

use crate::support::snapshot::assert_snapshot;
use crate::support::{TraceFile, text};
use crate::tests::scenario::scenario;
use serde_json::Value;

const OBJECTS: &str = "
    queue = clCreateCommandQueue
    data = clCreateBuffer size=4096
    blur = clCreateKernel arguments=global
    clSetKernelArg blur data
    sharpen = clCreateKernel arguments=global
    clSetKernelArg sharpen data
";

/// A wrapper with two callers, one line that drives a library, and a wait in a wrapper.
fn mixed() -> TraceFile {
    let step = "@/usr/lib/libsim.so+0x10:sim::launch @/usr/lib/libsim.so+0x20:sim::step @app.c:30";
    let text = format!(
        "
        clEnqueueNDRangeKernel queue blur runs=1ms @gpu.h:5:launch @app.c:10
        clFinish queue @gpu.h:9:sync @app.c:11
        repeat 4
            clEnqueueNDRangeKernel queue blur runs=10ms @gpu.h:5:launch @app.c:20
            clEnqueueNDRangeKernel queue blur runs=3ms {step}
            clEnqueueNDRangeKernel queue sharpen runs=2ms {step}
            clEnqueueReadBuffer queue data blocking runs=1ms @app.c:31
        clEnqueueMarkerWithWaitList queue @app.c:39
        clFinish queue @gpu.h:9:sync @app.c:40
        "
    );
    scenario(&[OBJECTS, &text])
}

/// `PLACE NAME COMMANDS DEVICE BLOCKED` for each row, in whole milliseconds, sorted.
fn rows(trace: &TraceFile, flags: &[&str]) -> Vec<String> {
    let report = trace.json("report", &[flags, &["--json"]].concat());
    let lines = report["lines"].as_array().unwrap();
    let commands = lines.iter().map(|it| it["commands"].as_u64().unwrap()).sum::<u64>();
    assert_eq!(commands, report["counts"]["commands"]);
    let ms = |time: &Value| (time.as_i64().unwrap() + 500_000) / 1_000_000;
    let mut rows = Vec::from_iter(lines.iter().map(|it| {
        let [place, name] = ["place", "name"].map(|key| it[key].as_str().unwrap());
        format!(
            "{place} {name} {} {} {}",
            it["commands"],
            ms(&it["device_ns"]),
            ms(&it["blocked_ns"])
        )
    }));
    rows.sort();
    rows
}

#[test]
fn every_command_and_wait_is_in_the_row_of_its_place() {
    let expected = [
        "app.c:30 via sim::step blur 4 12 0",
        "app.c:30 via sim::step sharpen 4 8 0",
        "app.c:31 read 4 4 64",
        "app.c:39 marker 1 0 0",
        "gpu.h:5 from app.c:10 blur 1 1 0",
        "gpu.h:5 from app.c:20 blur 4 40 0",
        "gpu.h:9 from app.c:11 clFinish 0 0 1",
        "gpu.h:9 from app.c:40 clFinish 0 0 0",
    ];
    assert_eq!(rows(&mixed(), &[]), expected);
    let tables = ["report --by line", "report --by kernel", "report --by CALL"];
    assert_snapshot("lines/tables", &mixed().transcript(&tables));
}

#[test]
fn whatif_takes_out_only_the_callers_wait() {
    let trace = mixed();
    let removed = |place| {
        let answer = trace.json("whatif", &["--without-wait", place, "--json"]);
        answer["removed_waits"].as_array().unwrap().len()
    };
    let places = ["gpu.h:9 from app.c:11", "APP.C:40", "gpu.h:9"];
    assert_eq!(places.map(removed), [1, 1, 2]);
}

#[test]
fn the_flags_move_places_and_say_if_they_fit_nothing() {
    let trace = mixed();
    assert!(
        rows(&trace, &["--library", "*.h"]).contains(&"app.c:20 via launch blur 4 40 0".into())
    );
    assert!(rows(&trace, &["--mine", "libsim"]).contains(&"libsim.so+0x10 sharpen 4 8 0".into()));
    let itself = trace.trace.to_str().unwrap();
    for (command, more) in [
        ("report", &[][..]),
        ("check", &[]),
        ("why", &["q0#0"]),
        ("whatif", &[]),
        ("diff", &[itself]),
        ("view", &["--no-open"]),
        ("export", &["--format", "json"]),
    ] {
        let run =
            trace.run(command, &[more, &["--mine", "nowhere", "--library", "GPU.H"]].concat());
        let said = text(&run.stderr);
        assert!(run.status.success() && said.contains("--mine 'nowhere' matches no"), "{said}");
        assert!(!said.contains("--library"), "{said}");
    }
}

#[test]
fn kernels_split_by_work_size_and_by_program() {
    let trace = scenario(&["
        queue = clCreateCommandQueue
        one = clCreateProgramWithSource
        blur = clCreateKernel one
        repeat 2
            clEnqueueNDRangeKernel queue blur global_work_size=64 runs=5ms
        clEnqueueNDRangeKernel queue blur global_work_size=128 runs=7ms
        other = clCreateProgramWithSource
        blur = clCreateKernel other
        clEnqueueNDRangeKernel queue blur global_work_size=64 runs=1ms
        clFinish queue
    "]);
    let report = trace.json("report", &["--by", "kernel", "--json"]);
    let outline = |it: &Value| {
        ["program", "global_size", "count", "total_ns"].map(|key| it[key].to_string()).join(" ")
    };
    let rows = Vec::from_iter(report["kernels"].as_array().unwrap().iter().map(outline));
    assert_eq!(rows, ["0 [64] 2 10000000", "0 [128] 1 7000000", "1 [64] 1 1000000"]);
}

#[test]
fn a_setter_inside_a_library_does_not_name_the_host_code() {
    let text = "
        repeat 3
            clEnqueueNDRangeKernel queue blur @/usr/lib/libsim.so+0x10:sim::run @app.c:10
            clFinish queue @app.c:11
            work 20ms
            clSetKernelArg blur data @/usr/lib/libsim.so+0x90
    ";
    let report = scenario(&[OBJECTS, text]).json("report", &["--json"]);
    let sites = report["critical_path"]["parts"][0]["sites"].as_array().unwrap();
    let places = Vec::from_iter(sites.iter().map(|site| site[0]["place"].as_str().unwrap()));
    assert_eq!(places, ["app.c:11", "app.c:10 via sim::run"]);
}

#[test]
fn a_poll_inside_a_library_does_not_name_the_host_code() {
    let text = "
        repeat 3
            done = clEnqueueNDRangeKernel queue blur @/usr/lib/libsim.so+0x10:sim::run @app.c:10
            clFinish queue @app.c:11
            work 20ms
            clGetEventInfo done @/usr/lib/libsim.so+0x90
    ";
    let report = scenario(&[OBJECTS, text]).json("report", &["--json"]);
    let sites = report["critical_path"]["parts"][0]["sites"].as_array().unwrap();
    let places = Vec::from_iter(sites.iter().map(|site| site[0]["place"].as_str().unwrap()));
    assert_eq!(places, ["app.c:11", "app.c:10 via sim::run"]);
}

#[test]
fn the_plain_report_begins_with_the_line_that_keeps_the_device_busiest() {
    let report = text(&mixed().run("report", &[]).stdout);
    let first = report.lines().skip_while(|line| !line.starts_with("Line ")).nth(1);
    assert!(first.unwrap().starts_with("gpu.h:5 from app.c:20 "), "{report}");
}

#[test]
fn a_librarys_leak_is_not_for_the_user_to_release() {
    let trace = scenario(&["
        clCreateBuffer @/usr/lib/libsim.so+0x10:sim::zeros @app.c:10
        clCreateBuffer @app.c:11
        exit 0 leaking
    "]);
    let check = trace.json("check", &["--json"]);
    let help_at = |place: &str| {
        let mut findings = check["findings"].as_array().unwrap().iter();
        findings.rfind(|it| it["sites"][0][0]["place"] == place).unwrap()["help"].to_string()
    };
    assert!(help_at("app.c:10 via sim::zeros").contains("sim::zeros made it"));
    assert!(help_at("app.c:11").contains("call clReleaseMemObject"));
}
