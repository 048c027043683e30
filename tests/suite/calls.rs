//! `clweave calls`.

use crate::support::snapshot::assert_snapshot;
use crate::support::{CLWEAVE, Driver, TraceFile, record, text};
use crate::tests::fixtures;
use crate::tests::json_schemas::faults;
use crate::tests::scenario::scenario;
use serde_json::Value;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

const PROGRAM: &str = "
    queue = clCreateCommandQueue @app.c:1:setup
    data = clCreateBuffer flags=5 size=4096 @app.c:2:setup
    other = clCreateBuffer size=64 @app.c:3:setup
    label other table
    blur = clCreateKernel arguments=global @app.c:4:setup
    clSetKernelArg blur data @app.c:10:main
    sent = clEnqueueWriteBuffer queue other size=64 @app.c:11:main
    done = clEnqueueNDRangeKernel queue blur runs=40ms @app.c:12:main
    thread helper
        clFlush queue result=-5 @helper.c:3:help
    clWaitForEvents done @app.c:13:main
    clGetEventInfo done @app.c:14:main
    clReleaseMemObject data @app.c:15:main
    again = clCreateBuffer size=8 @app.c:16:main";

#[track_caller]
fn calls(trace: &TraceFile, filters: &[&str]) -> Vec<Value> {
    trace.json("calls", &[&["--json"], filters].concat())["calls"].as_array().unwrap().clone()
}

/// The lines of the calls that pass, without those of the releases at exit.
#[track_caller]
fn lines(trace: &TraceFile, filters: &[&str]) -> Vec<u64> {
    let written =
        |call: &&Value| ["app.c", "helper.c"].iter().any(|it| call["site"][0]["file"] == *it);
    let all = calls(trace, filters);
    let lines = all.iter().filter(written).map(|call| call["site"][0]["line"].as_u64().unwrap());
    lines.collect()
}

#[test]
fn the_log_and_its_refusals_read_so() {
    let asked = [
        "calls",
        "calls --json --function ndrange",
        "calls --from 1min",
        "calls --thread nobody",
        "calls --object buffer9",
        "calls --function upload",
        "calls --at nowhere.c",
        "calls --from 2s --to 1s",
    ];
    assert_snapshot("scenarios/calls", &scenario(&[PROGRAM]).transcript(&asked));
}

#[test]
fn filters_select_and_combine() {
    let trace = scenario(&[PROGRAM]);
    for (filters, expected) in [
        (&["--object", "buffer 0"][..], &[2, 10, 12, 15][..]),
        (&["--object", "Memory Object 2"], &[16]),
        (&["--object", "table"], &[3, 11]),
        (&["--object", "kernel `blur` q0#1"], &[12, 13, 14]),
        (&["--object", "kernel blur"], &[4, 10, 12]),
        (&["--object", "q0#0", "--object", "buffer 2"], &[11, 16]),
        (&["--object", "q0", "--function", "clEnqueue*"], &[11, 12]),
        (&["--function", "createbuffer,clFlush"], &[2, 3, 3, 16]),
        (&["--thread", "helper"], &[3]),
        (&["--failed"], &[3]),
        (&["--at", "setup"], &[1, 2, 3, 4]),
        (&["--at", "app.c:1"], &[1]),
        (&["--from", "20", "ms", "--to", "21ms"], &[13]),
    ] {
        assert_eq!(lines(&trace, filters), expected, "{filters:?}");
    }
}

#[test]
fn whatever_a_line_prints_selects_it() {
    let trace = scenario(&[PROGRAM]);
    let printed = text(&trace.run("calls", &[]).stdout);
    for (line, call) in printed.lines().skip(1).zip(calls(&trace, &[])).take(14) {
        let columns = Vec::from_iter(line.split("  ").map(str::trim).filter(|it| !it.is_empty()));
        let [id, start, _, thread, _, place] = columns[..] else { panic!("{line}") };
        let mut filters = vec!["--call", id, "--from", start, "--to", start, "--thread", thread];
        filters.extend(["--function", call["function"].as_str().unwrap(), "--at", &place[3..]]);
        let outputs = call["outputs"].as_array().unwrap().iter().filter_map(Value::as_str);
        filters.extend(outputs.filter(|it| !it.starts_with("CL_")).flat_map(|it| ["--object", it]));
        assert_eq!(calls(&trace, &filters), std::slice::from_ref(&call), "{filters:?}");
    }
}

#[test]
fn every_fixture_lists_the_calls_of_its_export_and_fits_the_schema() {
    let mut documents = Vec::new();
    for fixture in fixtures::ALL {
        let trace = TraceFile::fixture(fixture.name);
        let outline = |list: &Value| {
            let fields = |it: &Value| {
                ["id", "function", "thread", "start", "end", "result"].map(|key| it[key].clone())
            };
            Vec::from_iter(list["calls"].as_array().unwrap().iter().map(fields))
        };
        let mut log = trace.json("calls", &["--json", "--all"]);
        assert_eq!(outline(&log), outline(&trace.export()), "{}", fixture.name);
        log["calls"].as_array_mut().unwrap().truncate(100);
        documents.push(log);
    }
    assert_eq!(faults("calls", &documents), "");
    let old = text(&TraceFile::fixture("version-1").run("calls", &[]).stdout);
    assert!(old.contains("clEnqueueNDRangeKernel(command_queue = q"), "{old}");
}

#[test]
fn an_address_that_is_used_again_is_another_object() {
    let recording = record(Driver::Test, "cases/handle_reuse.c", &[]).succeeded();
    let made = calls(&recording, &["--function", "clCreateCommandQueue"]);
    let last = made.last().unwrap()["outputs"][0].as_str().unwrap();
    assert_eq!(last, format!("q{}", made.len() - 1));
    let life = calls(&recording, &["--object", last]);
    let count = |name: &str| life.iter().filter(|call| call["function"] == name).count();
    assert_eq!(["clCreateCommandQueue", "clReleaseCommandQueue"].map(count), [1, 1]);
}

#[test]
fn a_loop_that_polls_is_its_first_poll_and_its_last() {
    let trace = scenario(&["
        queue = clCreateCommandQueue
        blur = clCreateKernel
        done = clEnqueueNDRangeKernel queue blur runs=1ms
        clFlush queue
        repeat 100
            clGetEventInfo done @app.c:5
        sleep 1ms
        clGetEventInfo done @app.c:5"]);
    let polls = calls(&trace, &["--function", "clGetEventInfo"]);
    let [first, last] = &polls[..] else { panic!("{polls:?}") };
    assert_eq!([&first["count"], &last["count"]], [1, 100]);
    assert_eq!(last["outputs"][0], "CL_COMPLETE");
    let each = calls(&trace, &["--function", "clGetEventInfo", "--all"]);
    assert_eq!((each.len(), &each[100]["id"]), (101, &last["id"]));
    // A window inside the loop counts its own calls.
    let [from, to] = [10, 19].map(|at| each[at]["start"].to_string());
    assert_eq!(calls(&trace, &["--from", &from, "--to", &to])[0]["count"], 10);
}

#[test]
fn a_reader_that_has_seen_enough_ends_it_quietly() {
    let trace = scenario(&["queue = clCreateCommandQueue", "repeat 5000\n    clFlush queue"]);
    for format in [&[][..], &["--json"]] {
        let mut command = Command::new(CLWEAVE);
        command.arg("calls").arg(&trace.trace).args(format);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), text(&output.stderr)), (Some(0), String::new()));
    }
}

#[test]
fn a_hung_call_is_listed_and_the_programs_text_stays_text() {
    let hang = text(&TraceFile::fixture("hang").run("calls", &["--failed"]).stdout);
    assert!(hang.contains("was not seen to return"), "{hang}");
    let odd = scenario(&["data = clCreateBuffer size=8", "label data a\u{1b}[2Jb"]);
    let log = text(&odd.run("calls", &[]).stdout);
    assert!(log.contains(r"`a\u{1b}[2Jb`") && !log.contains('\u{1b}'), "{log}");
}
