//! Threads have the ids and names that the system gives them.

use super::{assert_has, list, outputs};
use crate::support::{Driver, Recording, compile, record_with};
use serde_json::Value;

fn record(driver: Driver, mode: &str) -> Recording {
    let program = compile("programs/host/threads.c", "host_threads", &["-rdynamic", "-lOpenCL"]);
    record_with(driver, &[], &[], program, &[mode])
}

/// Checks that the trace's threads are exactly those that the program described.
fn assert_as_told(recording: &Recording, count: usize) -> Value {
    let export = recording.export();
    let describe = |thread: &Value| {
        let own = |call: &&Value| call["thread"] == thread["id"] && call["function"] == "clFlush";
        let calls = list(&export["calls"]).iter().filter(own).count();
        format!(
            "{} {} {calls} {}",
            thread["tid"],
            thread["pthread"],
            thread["name"].as_str().unwrap()
        )
    };
    let mut traced: Vec<_> = list(&export["threads"]).iter().map(describe).collect();
    let mut told: Vec<_> = recording.stdout().lines().map(String::from).collect();
    traced.sort();
    told.sort();
    assert_eq!((told.len(), traced), (count, told));
    export
}

#[test]
fn ids_match_gettid_and_names_set_late_are_seen() {
    assert_as_told(&record(Driver::Pocl, "many").succeeded(), 49);
}

#[test]
fn a_reused_id_is_a_new_thread() {
    let export = assert_as_told(&record(Driver::Test, "reused").succeeded(), 4);
    let threads = &list(&export["threads"])[1..];
    assert!(threads.iter().all(|it| it["tid"] == 4242 && it["pthread"] == threads[0]["pthread"]));
}

#[test]
fn a_name_set_late_survives_a_kill() {
    assert_as_told(&record(Driver::Test, "killed"), 1);
}

#[test]
fn a_driver_thread_is_labelled() {
    for driver in [Driver::Pocl, Driver::Test] {
        let recording = record(driver, "callback").succeeded();
        let export = assert_as_told(&recording, 2);
        assert_eq!(
            [&export["threads"][0]["driver"], &export["threads"][1]["driver"]],
            [false, true]
        );
        for (name, output) in outputs(&recording, &[]) {
            if ["report", "page", "perfetto", "chrome", "dot"].contains(&name) {
                assert!(output.contains("driver thread"), "{name}");
            }
        }
    }
}

#[test]
fn every_output_shows_the_id_asked_for_and_the_name() {
    let recording = crate::support::record(Driver::Test, "programs/host/annotated.c", &[]);
    let model = recording.model();
    let thread = &model.threads.raw[0];
    let (tid, pthread) = (thread.tid.to_string(), format!("{:#x}", thread.pthread));
    for (name, output) in outputs(&recording, &[]) {
        assert!(output.contains(&tid) && output.contains(&thread.name), "{name}:\n{output:.3000}");
        assert!(!output.contains(&pthread), "{name}");
    }
    for (name, output) in outputs(&recording, &["--thread-id", "pthread"]) {
        // Tables have a column for each id.
        let shown = output.contains(&pthread) || output.contains(&thread.pthread.to_string());
        assert!(shown, "{name}:\n{output:.3000}");
    }
}

#[test]
fn the_correlation_id_joins_a_command_to_its_call() {
    let recording = crate::support::record(Driver::Test, "programs/host/annotated.c", &[]);
    let export = recording.export();
    let chrome = recording.json("export", &["--format", "chrome"]);
    assert_eq!(list(&export["commands"]).len(), 4);
    for command in list(&export["commands"]) {
        let call = &export["calls"][command["call"].as_u64().unwrap() as usize];
        assert_eq!(
            (&call["id"], call["function"].as_str()),
            (&command["call"], Some("clEnqueueFillBuffer"))
        );
        let joined =
            list(&chrome["traceEvents"]).iter().filter(|it| it["args"]["call"] == call["id"]);
        let names: Vec<_> = joined.map(|event| &event["name"]).collect();
        assert_eq!(names, ["clEnqueueFillBuffer", "fill"]);
        let why = recording.json("why", &[command["id"].as_str().unwrap(), "--json"]);
        assert_eq!(why["chain"][0]["call"], call["id"]);
    }
    let call = &export["commands"][0]["call"];
    assert_has(&super::printed(&recording, "why", &["q0#0"]), &[&format!("call {call}")]);
}
