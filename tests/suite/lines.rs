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
fn a_cut_table_begins_with_the_steady_work() {
    let body = "
        clEnqueueWriteBuffer queue data blocking runs=90ms @app.c:5
        repeat 20
            clEnqueueNDRangeKernel queue blur runs=4ms @app.c:10
            clFinish queue @app.c:11
    ";
    let trace = scenario(&[OBJECTS, body]);
    for (flags, expected) in [(&[][..], ["app.c:10", "app.c:11"]), (&["--all"], ["app.c:5"; 2])] {
        let report = text(&trace.run("report", flags).stdout);
        for (heading, place) in ["Line ", "Host wait"].into_iter().zip(expected) {
            let first = report.lines().skip_while(|line| !line.starts_with(heading)).nth(1);
            assert!(first.unwrap().contains(place), "{report}");
        }
    }
}

#[test]
fn a_call_without_callers_is_placed_by_its_neighbours() {
    let library = "@/usr/lib/libsim.so+0x90";
    let body = format!(
        "
        thread early
            clGetPlatformIDs {library}
            clFlush queue @app.c:5
        thread poller
            clGetMemObjectInfo data @/v/lib/python3.12/site-packages/sim/_core.so+0x10
        repeat 3
            done = clEnqueueNDRangeKernel queue blur @/usr/lib/libsim.so+0x10:sim::run @app.c:10
            clReleaseEvent done takes=9ms {library}
            clFinish queue @app.c:11
            clGetCommandQueueInfo queue @app.c:12
        "
    );
    let trace = scenario(&[OBJECTS, &body]);
    let place = |function: &str, flags: &[&str]| {
        let report = trace.json("report", &[flags, &["--by", "call", "--json"]].concat());
        let mut calls = report["calls"].as_array().unwrap().iter();
        let row = calls.find(|it| it["function"] == function).unwrap();
        row["site"][0]["place"].as_str().unwrap().to_owned()
    };
    let release = "app.c:10 via sim::run or later";
    assert_eq!(place("clReleaseEvent", &[]), release);
    assert_eq!(place("clGetPlatformIDs", &[]), "app.c:5 or earlier");
    assert_eq!(place("clGetMemObjectInfo", &[]), "sim");
    assert_eq!(place("clGetCommandQueueInfo", &[]), "app.c:12");
    assert_eq!(place("clReleaseEvent", &["--mine", "libsim"]), "libsim.so+0x90");
    assert_eq!(place("clReleaseEvent", &["--library", "sim::"]), release);

    assert!(text(&trace.run("report", &[]).stdout).contains(release));
    let why = trace.run("why", &[release]);
    let said = text(&why.stderr);
    assert!(said.contains("q0#1 is the first command after the longest clReleaseEvent"), "{said}");
}

#[test]
fn kernels_that_share_only_their_name_are_apart_on_the_path() {
    let trace = scenario(&["
        queue = clCreateCommandQueue
        one = clCreateProgramWithSource code=1
        clBuildProgram one
        other = clCreateProgramWithSource code=2
        clBuildProgram other
        blur = clCreateKernel one
        clEnqueueNDRangeKernel queue blur runs=50ms @app.c:10
        clEnqueueNDRangeKernel queue blur runs=20ms @app.c:11
        blur = clCreateKernel other
        clEnqueueNDRangeKernel queue blur runs=30ms @app.c:20
        clFinish queue @app.c:21
    "]);
    let report = trace.json("report", &["--json"]);
    let advice = report["advice"].as_array().unwrap().iter();
    let savings = advice.filter(|it| it["cure"] == "speed-up-kernel");
    let savings = savings.map(|it| (it["saving_ns"].as_i64().unwrap() + 500_000) / 1_000_000);
    assert_eq!(Vec::from_iter(savings), [70, 30]);
}

#[test]
fn a_destructors_wait_is_known_although_it_unmaps() {
    let binding = "@/v/lib/python3.12/site-packages/pyopencl/_cl.abi3.so+0x10";
    let body = format!(
        "
        sent = clEnqueueWriteBuffer queue data @a.py:5
        clWaitForEvents sent {binding} @a.py:5
        clReleaseEvent sent
        clEnqueueMapBuffer queue data blocking pointer=host @a.py:6
        sent = clEnqueueWriteBuffer queue data @a.py:7
        clWaitForEvents sent {binding}
        clEnqueueUnmapMemObject queue data host
        clReleaseEvent sent
        "
    );
    let rows = rows(&scenario(&[OBJECTS, &body]), &[]);
    let places = rows.iter().filter_map(|row| Some(row.split_once(" clWaitForEvents")?.0));
    let destructor = "pyopencl.NannyEvent.__del__";
    assert_eq!(Vec::from_iter(places), [&format!("a.py:5 via {destructor}"), destructor]);
}
