//! Loops that poll an event's status, as scenarios: which are waits, and what each command says.

use crate::support::{TraceFile, text};
use crate::tests::scenario::scenario;
use crate::tests::sound::sound;
use serde_json::{Value, json};

const OBJECTS: &str = "
    queue = clCreateCommandQueue
    other = clCreateCommandQueue
    data = clCreateBuffer
    blur = clCreateKernel arguments=global
    clSetKernelArg blur data
    idle = clCreateKernel
";
const LAUNCH: &str = "done = clEnqueueNDRangeKernel queue blur runs=9500us @app.c:10";
const FLUSH: &str = "clFlush queue @app.c:11";
/// The eleventh poll is the first to find that kernel done.
const SLEEPING: &str = "
    repeat 10
        clGetEventInfo done @app.c:12
        sleep 1ms
    clGetEventInfo done @app.c:12
";
const GATED: &str = "
    gate = clCreateUserEvent @app.c:9
    done = clEnqueueNDRangeKernel queue blur gate @app.c:10
    clFlush queue @app.c:11
";

#[track_caller]
fn planted(parts: &[&str]) -> TraceFile {
    let trace = scenario(&[&[OBJECTS], parts].concat());
    sound(trace.model());
    trace
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn report(trace: &TraceFile) -> Value {
    trace.json("report", &["--json"])
}

/// Each finding as `severity kind: message`.
fn findings(trace: &TraceFile) -> Vec<String> {
    let checked = trace.json("check", &["--json"]);
    let line = |it: &Value| {
        let [severity, kind, message] =
            ["severity", "kind", "message"].map(|key| it[key].as_str().unwrap());
        format!("{severity} {kind}: {message}")
    };
    list(&checked["findings"]).iter().map(line).collect()
}

/// The number of loops that waited, and their time in whole milliseconds.
fn polled(report: &Value) -> (i64, i64) {
    let lines = list(&report["waits"]).iter().filter(|it| it["function"] == "clGetEventInfo");
    let sum = |key: &str| lines.clone().map(|it| it[key].as_i64().unwrap()).sum::<i64>();
    (sum("count"), sum("blocked_ns") / 1_000_000)
}

/// Five rounds, in each of which the host polls for a command and then works for as long.
fn rounds(command: &str) -> TraceFile {
    let round = format!("{command}\n{FLUSH}\n{}\nwork 10ms\n", SLEEPING.replace("\n    ", "\n"));
    planted(&["array host", &round.repeat(5), "clFinish queue @app.c:20"])
}

#[test]
fn a_loop_is_a_wait_that_its_kernel_decides() {
    let with =
        |calls: &str| format!("repeat 1000\n    clGetEventInfo done takes=9us @app.c:12\n{calls}");
    let loops = [
        SLEEPING.to_owned(),
        with(""),
        with("    clFlush queue @app.c:13"),
        with("    clRetainEvent done\n    clGetCommandQueueInfo queue\n    clReleaseEvent done"),
    ];
    for polls in loops {
        let trace = planted(&[LAUNCH, FLUSH, &polls]);
        let report = report(&trace);
        assert!(matches!(polled(&report), (1, 9 | 10)), "{polls}: {}", report["waits"]);
        assert_eq!(report["verdict"]["kind"], "kernel", "{polls}");
        assert_eq!(findings(&trace), [""; 0], "{polls}");
        assert!(trace.model().calls.len() < 30, "{polls}");
    }
}

#[test]
fn polling_several_events_in_turn_waits_for_each() {
    let trace = planted(&["
        done = clEnqueueNDRangeKernel queue blur runs=4500us
        later = clEnqueueNDRangeKernel other idle runs=9500us
        clFlush queue
        clFlush other
        repeat 11
            clGetEventInfo done @app.c:12
            clGetEventInfo later @app.c:12
            sleep 1ms
        clEnqueueNDRangeKernel queue blur runs=1ms
        clFinish queue
    "]);
    assert_eq!(polled(&report(&trace)), (2, 10));
    assert_eq!(report(&trace)["critical_path"]["commands"], json!(["q1#0", "q0#1"]));
}

#[test]
fn a_poll_for_each_frame_of_work_is_no_wait() {
    for frame in ["work 2ms", "work 1ms\n    sleep 15ms", "clEnqueueMarkerWithWaitList other"] {
        let frames = format!("repeat 10\n    clGetEventInfo done @app.c:12\n    {frame}");
        let trace = planted(&[GATED, &frames, "signal 2"]);
        assert_eq!(polled(&report(&trace)), (0, 0), "{frame}");
        assert_eq!(findings(&trace), [""; 0], "{frame}");
    }
}

#[test]
fn work_before_a_loop_is_no_part_of_it() {
    let launch = LAUNCH.replace("9500us", "14500us");
    let trace = planted(&[&launch, FLUSH, "clGetEventInfo done @app.c:12\nwork 5ms", SLEEPING]);
    assert_eq!(polled(&report(&trace)), (1, 10));
}

#[test]
fn a_loop_that_is_killed_is_a_hang_and_keeps_its_time() {
    let trace = planted(&[GATED, SLEEPING, "signal 14"]);
    let hang = "error hang: the clGetEventInfo loop is blocked by a user event that was never set";
    assert_eq!(findings(&trace), [hang]);
    let report = report(&trace);
    assert_eq!(polled(&report), (1, 10));
    assert_eq!(report["waits"][0]["never_returned"], 1);
    assert_eq!(report["critical_path"]["parts"][0]["what"], "polling for work that was not done");
    assert!(text(&trace.run("why", &["app.c:12"]).stdout).contains("user event, never set"));

    let running = planted(&[&LAUNCH.replace("9500us", "1s"), FLUSH, SLEEPING, "signal 2"]);
    assert!(matches!(&findings(&running)[..], [only] if only.starts_with("note hang")));
}

#[test]
fn a_loop_that_gives_up_is_a_wait_but_no_hang() {
    for after in ["clSetUserEventStatus gate\nclFinish queue", "sleep 5s\nsignal 2"] {
        let trace = planted(&[GATED, SLEEPING, after]);
        let report = report(&trace);
        assert_eq!((polled(&report), findings(&trace).len()), ((1, 10), 0), "{after}");
        assert_eq!(report["waits"][0]["never_returned"], 0);
        assert_eq!(report["verdict"]["kind"], "wait");
        assert_eq!(report["advice"], json!([]));
    }
}

#[test]
fn a_user_event_that_is_polled_decides_the_run() {
    let trace = planted(&[
        "clEnqueueNDRangeKernel queue blur\ndone = clCreateUserEvent",
        "thread setter\n    sleep 9500us\n    clSetUserEventStatus done @app.c:30",
        SLEEPING,
        "clFinish queue",
    ]);
    assert_eq!(report(&trace)["verdict"]["kind"], "user_event");
}

#[test]
fn a_thread_that_polls_in_vain_beside_the_work_decides_nothing() {
    let trace = planted(&["
        stop = clCreateUserEvent
        thread watcher
            repeat 30
                clGetEventInfo stop @app.c:40
                sleep 1ms
        repeat 4
            clEnqueueNDRangeKernel queue blur runs=5ms @app.c:10
            clFinish queue @app.c:11
    "]);
    let report = report(&trace);
    assert_eq!(report["verdict"]["kind"], "kernel");
    assert_eq!(report["span_ns"].as_i64().unwrap() / 1_000_000, 20);
}

#[test]
fn a_thread_that_polls_while_others_work_is_no_proven_hang() {
    let watcher = format!("thread watcher{}", SLEEPING.replace("\n    ", "\n        "));
    let work = "repeat 4\n    clEnqueueNDRangeKernel other idle runs=2ms\n    clFinish other";
    let found = findings(&planted(&[GATED, &watcher, work, "signal 2"]));
    assert!(matches!(&found[..], [only] if only.starts_with("note hang")), "{found:?}");
}

#[test]
fn times_may_be_asked_for_after_a_loop() {
    let trace = planted(&[LAUNCH, FLUSH, SLEEPING, "clGetEventProfilingInfo done"]);
    assert_eq!(findings(&trace), [""; 0]);
}

#[test]
fn a_poll_does_not_flush() {
    let missing = |how: &str, what: &str, queue: &str| {
        [format!(
            "warning missing-flush: clGetEventInfo {how} for {what}, but nothing flushed {queue}"
        )]
    };
    let blur = "kernel `blur` q0#0";
    assert_eq!(findings(&planted(&[LAUNCH, SLEEPING])), missing("polls", blur, "q0"));
    let lazy = scenario(&["device gpu lazy", OBJECTS, LAUNCH, SLEEPING, "clFinish queue"]);
    assert_eq!(findings(&lazy), missing("polls", blur, "q0"));

    let across = "done = clEnqueueMarkerWithWaitList other done\nclFlush other";
    let needs = format!("marker q1#0, which needs {blur}");
    assert_eq!(findings(&planted(&[LAUNCH, across, SLEEPING])), missing("polls", &needs, "q0"));
    assert_eq!(findings(&planted(&[LAUNCH, FLUSH, across, SLEEPING])), [""; 0]);

    let once = "sleep 20ms\nclGetEventInfo done @app.c:12";
    assert_eq!(findings(&planted(&[LAUNCH, once])), missing("possibly polls", blur, "q0"));
}

#[test]
fn a_loop_may_flush_after_its_first_query() {
    let flushing = SLEEPING.replace("sleep 1ms", "clFlush queue\n        sleep 1ms");
    let once = "sleep 20ms\nclGetEventInfo done @app.c:12";
    assert_eq!(findings(&planted(&[LAUNCH, &flushing, LAUNCH, once])), [""; 0]);
    assert_eq!(findings(&planted(&[LAUNCH, once, FLUSH])), [""; 0]);
    assert_eq!(findings(&planted(&[LAUNCH, SLEEPING, FLUSH])).len(), 1);
}

#[test]
fn a_loop_that_falls_back_on_a_wait_only_loses_time() {
    let long = LAUNCH.replace("9500us", "1s");
    let found = findings(&planted(&[&long, SLEEPING, "clWaitForEvents done"]));
    assert!(matches!(&found[..], [only] if only.starts_with("note missing-flush")), "{found:?}");
}

#[test]
fn a_look_that_nothing_relies_on_needs_no_flush() {
    let look = "clGetEventInfo done @app.c:12";
    let watched = "thread watcher\n    repeat 11\n        clGetEventInfo done\n        sleep 1ms";
    for parts in [
        &[look, "clWaitForEvents done"][..],
        &["sleep 20ms", look, "clWaitForEvents done"],
        &[look, "work 20ms", look],
        &["clFinish queue", look],
        &[watched, "work 20ms\nclFinish queue"],
    ] {
        assert_eq!(findings(&planted(&[&[LAUNCH], parts].concat())), [""; 0], "{parts:?}");
    }
}

#[test]
fn a_loop_orders_nothing_for_sure_but_rules_a_race_out() {
    let read = "array host\nclEnqueueReadBuffer other data host blocking";
    let trace = planted(&[LAUNCH, FLUSH, SLEEPING, read]);
    assert!(!sound(trace.model()).graph.is_before(0.into(), 1.into()));
    assert_eq!(findings(&trace), [""; 0]);
    let why = text(&trace.run("why", &["q1#0"]).stdout);
    assert!(why.contains("polling finds an event done") && why.contains("q0#0"), "{why}");
    let whatif = trace.json("whatif", &["--without-wait", "app.c:12", "--json"]);
    assert_eq!(list(&whatif["races"]).len(), 1);
}

#[test]
fn whatif_and_advice_take_the_loop_for_a_wait() {
    let trace = rounds(LAUNCH);
    let predicted = |change: &[&str]| {
        let whatif = trace.json("whatif", &[change, &["--json"]].concat());
        whatif["predicted_ns"].as_i64().unwrap() / 1_000_000
    };
    assert_eq!(predicted(&["--scale", "blur=3"]), 195);
    assert_eq!(predicted(&["--without-wait", "app.c:12"]), 50);
    let advice = &report(&trace)["advice"][0];
    assert_eq!(advice["cure"], "remove-wait");
    let text = advice["text"].as_str().unwrap();
    assert!(text.contains("the clGetEventInfo loop at app.c:12 (5 waits)"), "{text}");
    assert!(!text.contains("flushes"), "{text}");
}

#[test]
fn a_loop_that_delivers_data_is_never_called_needless() {
    let trace = rounds("done = clEnqueueReadBuffer queue data host runs=9500us @app.c:10");
    assert!(list(&report(&trace)["advice"]).iter().all(|it| it["cure"] != "remove-wait"));
    let whatif = trace.json("whatif", &["--without-wait", "app.c:12", "--json"]);
    assert_eq!(whatif["purpose"], "delivers");
}

#[test]
fn a_long_pause_between_polls_is_blamed_and_not_the_driver() {
    let polls = "clGetEventInfo done @app.c:12\nsleep 100ms\nclGetEventInfo done @app.c:12";
    let read = "done = clEnqueueReadBuffer queue data host runs=9500us @app.c:10";
    let report = report(&planted(&["array host", read, FLUSH, polls]));
    assert_eq!(report["critical_path"]["parts"][0]["what"], "pauses before the next poll");
    assert!(report["advice"][0]["text"].as_str().unwrap().contains("clWaitForEvents"));
}

#[test]
fn outputs_count_and_list_every_folded_call() {
    let beside = "thread beside\n    sleep 4500us\n    clEnqueueMarkerWithWaitList other\n    clFinish other";
    let trace = planted(&[
        LAUNCH,
        FLUSH,
        beside,
        SLEEPING,
        "clEnqueueMarkerWithWaitList queue\nclFinish queue",
    ]);
    let export = trace.export();
    let calls = list(&export["calls"]);
    assert_eq!(calls.len(), trace.model().calls.len() + 10);
    assert!(calls.iter().enumerate().all(|(index, call)| call["id"] == index));
    assert!(calls.is_sorted_by_key(|call| call["start"].as_i64()));
    let polls = Vec::from_iter(calls.iter().filter(|it| it["function"] == "clGetEventInfo"));
    let time = |index: usize, key: &str| polls[index][key].as_i64().unwrap();
    for index in 0..11 {
        let times =
            (time(index, "start") - time(0, "start"), time(index, "end") - time(index, "start"));
        assert_eq!(times, (index as i64 * 1_002_000, 1_000));
    }
    for marker in &list(&export["commands"])[1..] {
        let id = marker["call"].as_u64().unwrap();
        assert_eq!(calls[id as usize]["function"], "clEnqueueMarkerWithWaitList");
        let why = trace.json("why", &[&format!("call {id}"), "--json"]);
        assert_eq!(
            (&why["chain"][0]["node"], &why["chain"][0]["call"]),
            (&marker["id"], &json!(id))
        );
    }
    let by_poll = trace.json("why", &[&format!("call {}", polls[7]["id"]), "--json"]);
    assert_eq!(by_poll["chain"][0]["node"], "q0#0");

    let report = trace.json("report", &["--by", "call", "--json"]);
    assert_eq!(report["counts"]["calls"], calls.len());
    let row = list(&report["calls"]).iter().find(|it| it["function"] == "clGetEventInfo").unwrap();
    assert_eq!((&row["count"], &row["total_ns"]), (&json!(11), &json!(11_000)));

    let chrome = trace.json("export", &["--format", "chrome"]);
    let slices =
        list(&chrome["traceEvents"]).iter().filter(|it| it["ph"] == "X" && it["cat"] == "call");
    let mut ids = Vec::from_iter(slices.map(|it| it["args"]["call"].as_u64().unwrap()));
    ids.sort_unstable();
    assert_eq!(ids, Vec::from_iter(0..calls.len() as u64));
}

#[test]
fn polls_of_a_done_event_fold_but_wait_for_nothing() {
    let trace = planted(&[LAUNCH, "clFinish queue\nrepeat 500\n    clGetEventInfo done"]);
    assert_eq!(trace.model().call_count() - trace.model().calls.len(), 498);
    assert_eq!(polled(&report(&trace)), (0, 0));
}
