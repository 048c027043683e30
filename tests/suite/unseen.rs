//! What the trace cannot show is no error, and is not called safe either: functions that are not
//! recorded, and order that passes through another API. Each case has a twin that is an error.

use crate::support::{TraceFile, text};
use crate::tests::scenario::scenario;

const OBJECTS: &str = "
    first = clCreateCommandQueue
    second = clCreateCommandQueue
    data = clCreateBuffer
";
const WRITE: &str = "clEnqueueFillBuffer first data";
const READ: &str = "clEnqueueReadBuffer second data blocking";
const FINISH: &str = "clFinish first";
const KILLED: &str = "
    thread watchdog
        sleep 2s
        signal 14
";

/// Semaphores' properties. The second has a list of devices before its handle.
const PLAIN: &str = "sema_props=0x203D,1,0x2053,77,0,0x203F,0,0";
const IMPORTED: &str = "sema_props=0x203D,1,0x2053,77,0,0x2055,3,0";
const EXPORTABLE: &str = "sema_props=0x203D,1,0x203F,0x2055,0,0";

/// Each finding as `error race`.
#[track_caller]
pub fn findings(trace: &TraceFile) -> Vec<String> {
    let checked = trace.json("check", &["--json"]);
    let all = checked["findings"].as_array().unwrap().iter();
    all.map(|it| [&it["severity"], &it["kind"]].map(|it| it.as_str().unwrap()).join(" ")).collect()
}

#[track_caller]
fn run(lines: &[&str]) -> TraceFile {
    scenario(&[&[OBJECTS], lines].concat())
}

fn look_up(name: &str) -> String {
    format!("clGetExtensionFunctionAddressForPlatform func_name={name}")
}

#[track_caller]
fn assert_found(trace: &TraceFile, expected: &[&str], said: &str) {
    let printed = text(&trace.run("check", &[]).stdout);
    assert_eq!(findings(trace), expected, "{printed}");
    let printed = Vec::from_iter(printed.split_whitespace()).join(" ");
    assert!(printed.contains(said), "{printed}");
}

#[test]
fn an_unrecorded_function_may_order_two_commands() {
    for name in ["clEnqueueWorkTEST", "clWaitForWorkTEST", "clSetKernelArgTEST"] {
        let trace = run(&[WRITE, &look_up(name), READ, FINISH]);
        assert_found(&trace, &["warning possible-race"], "does not record may order them");
    }
    for name in ["clGetWorkInfoTEST", "clCreateQueueTEST", "clCommandFillBufferKHR"] {
        assert_eq!(findings(&run(&[&look_up(name), WRITE, READ, FINISH])), ["error race"]);
    }
    let too_late = run(&[WRITE, READ, &look_up("clEnqueueWorkTEST"), FINISH]);
    assert_eq!(findings(&too_late), ["error race"]);
}

#[test]
fn a_binding_that_looks_up_the_whole_registry_loses_no_finding() {
    let all = crate::tests::api_table::UNRECORDED.map(look_up).join("\n");
    assert_eq!(findings(&run(&[&all, WRITE, READ, FINISH])), ["error race"]);
    let late = run(&[&all, "clReleaseCommandQueue first", "clFlush first"]);
    assert_eq!(findings(&late), ["error use-after-release"]);
}

#[test]
fn an_unrecorded_function_may_flush_wait_or_free() {
    let unflushed = ["filled = clEnqueueFillBuffer first data", &format!("{READ} filled")];
    let unawaited = ["clEnqueueFillBuffer first data untimed"];
    let unfreed = ["one = clSVMAlloc @app.c:1", "other = clSVMAlloc @app.c:1", "exit 0 leaking"];
    for (lines, name, kind, may) in [
        (&unflushed[..], "clEnqueueWorkTEST", "missing-flush", "flushed the queue"),
        (&unawaited, "clEnqueueWorkTEST", "unfinished", "waited for it"),
        (&unfreed, "clMemFreeTEST", "leak", "released it"),
    ] {
        let warning = format!("warning {kind}");
        assert!(findings(&run(lines)).contains(&warning), "{kind}");
        let trace = run(&[&[&*look_up(name)], lines].concat());
        let found = findings(&trace);
        assert!(found.contains(&format!("note {kind}")) && !found.contains(&warning), "{found:?}");
        let said = trace.json("check", &["--json"]).to_string();
        assert!(said.contains(&format!("{name}, which clweave does not record, may have {may}")));
    }
}

#[test]
fn any_unrecorded_function_that_may_work_keeps_a_wait_from_being_needless() {
    let purpose = |name| {
        let trace = run(&[&look_up(name), WRITE, "clFinish first @app.c:1", WRITE, FINISH]);
        trace.json("whatif", &["--without-wait", "app.c:1", "--json"])["purpose"].clone()
    };
    assert_eq!(purpose("clGetWorkInfoTEST"), "needless");
    assert_eq!(purpose("clSubmitWorkTEST"), "unchecked");
}

fn semaphore(name: &str, properties: &str) -> String {
    format!("{name} = clCreateSemaphoreWithPropertiesKHR {properties}")
}

#[test]
fn a_wait_that_something_unseen_may_signal_is_no_proven_hang() {
    let hang = |before: &str, properties| {
        let wait = "clEnqueueWaitSemaphoresKHR first ready";
        run(&[before, &semaphore("ready", properties), KILLED, wait, FINISH])
    };
    assert_found(&hang("", PLAIN), &["error hang"], "whose semaphore no command signals");
    for properties in [IMPORTED, EXPORTABLE] {
        assert_found(&hang("", properties), &["note hang"], "a signal from outside OpenCL");
    }
    let unrecorded = hang(&look_up("clEnqueueWorkTEST"), PLAIN);
    assert_found(&unrecorded, &["note hang"], "may have signalled the semaphore");
}

#[test]
fn an_external_semaphore_has_no_edges() {
    for properties in [IMPORTED, EXPORTABLE] {
        let round = "
            repeat 2
                clEnqueueWaitSemaphoresKHR first turn outside
                clEnqueueSignalSemaphoresKHR first turn outside
        ";
        let trace = run(&[&semaphore("turn", properties), round, FINISH]);
        let output = trace.run("check", &[]);
        let said = text(&output.stdout) + &text(&output.stderr);
        assert!(findings(&trace).is_empty() && !said.contains("damaged"), "{said}");
    }
}

#[test]
fn another_api_may_order_what_lies_on_either_side_of_it() {
    let semaphores = [semaphore("out", EXPORTABLE), semaphore("back", IMPORTED)].join("\n");
    let race =
        |lines: &[&str]| run(&[&[&*semaphores], lines, &[FINISH, "clFinish second"]].concat());
    let signal = "clEnqueueSignalSemaphoresKHR first out outside";
    let wait = "clEnqueueWaitSemaphoresKHR second back outside";
    let read = "clEnqueueReadBuffer second data";
    for lines in [
        &[WRITE, signal, wait, read][..],
        &[wait, read, WRITE, signal],
        &[WRITE, wait, read, signal],
        // The host may wait in the other API.
        &[WRITE, signal, read],
        &[WRITE, "clEnqueueReleaseVA_APIMediaSurfacesINTEL first data", read],
        &[WRITE, "clEnqueueWriteSignalAMD first data", "clEnqueueWaitSignalAMD second data", read],
    ] {
        assert_found(&race(lines), &["warning possible-race"], "another API may order them");
    }
    let both_wait =
        [&format!("came = {wait}"), &format!("{WRITE} came"), read, "clFlush second", signal];
    for lines in [&[signal, WRITE, wait, read][..], &[WRITE, read, signal], &both_wait] {
        assert_eq!(findings(&race(lines)), ["error race"], "{lines:?}");
    }
}

#[test]
fn another_api_may_wait_for_the_last_commands() {
    let last = |properties| {
        let signal = "clEnqueueSignalSemaphoresKHR first done untimed @app.c:1";
        findings(&run(&[&semaphore("done", properties), signal]))
    };
    assert_eq!([last(PLAIN), last(EXPORTABLE)], [["warning unfinished"], ["note unfinished"]]);
}
