//! Where joined traces lie, what is said of that, and that they stay apart.

use super::*;
use serde_json::json;

/// When each trace's first call began, in ms; and the notes, which stderr must repeat.
#[track_caller]
fn starts(job: &Job) -> (Vec<i64>, String) {
    let output = job.run("export --format json");
    let all: Value = serde_json::from_slice(&output.stdout).unwrap();
    let at = |table: &str, id: &Value| &all[table][id.as_u64().unwrap() as usize];
    let start = |name: &String| {
        let process = |call: &Value| at("processes", &at("threads", &call["thread"])["process"]);
        ms(&list(&all["calls"]).iter().find(|it| process(it)["trace"] == **name).unwrap()["start"])
    };
    assert_says(&text(&output.stderr), all["notes"][0].as_str().unwrap());
    (job.names.iter().map(start).collect(), all["notes"].to_string())
}

fn pair(second: Place) -> Job {
    Job::new().with(rank(0), &steps(10, 5, 10)).with(second, &steps(10, 5, 10))
}

#[test]
fn one_host_goes_by_its_monotonic_clock_though_its_wall_clock_was_set() {
    let (starts, notes) = starts(&pair(Place { late_ms: 30, ahead_ms: 3_600_000, ..rank(1) }));
    assert_eq!(starts, [0, 30]);
    assert_says(&notes, "2 traces share the monotonic clock of one host");
}

#[test]
fn other_hosts_go_by_their_wall_clocks() {
    let (starts, notes) = starts(&pair(Place { host: 1, late_ms: 7, ahead_ms: -27, ..rank(1) }));
    assert_eq!(starts, [20, 0]);
    assert_says(&notes, "wall clocks of their hosts (node0, node1)");
    assert_says(&notes, "to about 20.0 ms, if the ranks ended together");
    assert!(!notes.contains("is exact"));
}

#[test]
fn traces_that_lie_far_apart_begin_together() {
    let cases = [
        (Place { host: 1, ahead_ms: 5100, ..rank(1) }, 0, "or a clock is off by that much"),
        (Place { late_ms: 600_100, ..rank(1) }, 0, "600 s lie between rank 1 and the other"),
        (Place { late_ms: 2100, ..rank(1) }, 2100, "rank 0 ended 2.00 s before rank 1 began"),
    ];
    for (place, start, words) in cases {
        let (starts, notes) = starts(&pair(place));
        assert_eq!(starts, [0, start], "{notes}");
        assert_says(&notes, words);
    }
}

#[test]
fn runs_that_follow_one_another_begin_together() {
    let later = Place { late_ms: 2100, ..Place::default() };
    let job = Job::new().with(Place::default(), &steps(10, 5, 10)).with(later, &steps(10, 5, 10));
    let (starts, notes) = starts(&job);
    assert_eq!(starts, [0, 0]);
    assert_says(&notes, "they are from different runs");
}

#[test]
fn the_loop_of_joined_traces_is_that_of_the_one_that_ends_last() {
    let job = Job::new().with(rank(0), &steps(40, 1, 2));
    let job = job.with(Place { late_ms: 60, ..rank(1) }, &steps(30, 5, 6));
    let traces = Vec::from_iter(job.names.iter().map(|it| Trace::open(job.path(it)).unwrap()));
    let lineup = crate::trace::Lineup::new(&Vec::from_iter(traces.iter().map(|it| it.extent(""))));
    let joined = Trace::join(traces, &lineup);
    let mut batches = clweave::batches::Batches::new(&joined, &Default::default());
    let analysis = batches.next().unwrap().unwrap().analysed();
    let explain = clweave::explain::Explain::new(&analysis);
    let report = explain.report(explain.span());
    let main = report.steady.main_loop.unwrap();
    assert_eq!((main.within.count(), main.warm.spread.median / MS, main.slow), (30, 6, 0));
    assert_eq!((report.counts.commands, report.span.start / MS), (70, 60));
    assert_eq!(report.verdict.bottleneck, clweave::explain::Bottleneck::Kernel);
}

#[test]
fn format_1_has_no_anchor_and_begins_with_the_others() {
    let old = std::fs::read(repository("tests/fixtures/version-1.clweave")).unwrap();
    let (starts, notes) = starts(&pair(Place { late_ms: 30, ..rank(1) }).with_file(&old));
    assert_eq!(starts, [0, 30, 0]);
    assert_says(&notes, "Format 1 has no wall-clock anchor (2), so the traces' starts are aligned");
}

#[test]
fn joining_keeps_every_command_with_its_line_and_says_whose_a_note_is() {
    let names = ["version-1", "hang", "children", "annotated"];
    let files = names.map(TraceFile::fixture);
    let job =
        files.iter().fold(Job::new(), |job, it| job.with_file(&std::fs::read(&it.trace).unwrap()));
    let commands = |all: &Value| {
        Vec::from_iter(list(&all["commands"]).iter().map(|it| {
            let call = &all["calls"][it["call"].as_u64().unwrap() as usize];
            let length = it["end"].as_i64().zip(it["start"].as_i64()).map(|it| it.0 - it.1);
            json!([it["name"], it["state"], call["site"][0]["line"], call["start"], length])
                .to_string()
        }))
    };
    let all = job.json("export --format json");
    let (mut joined, mut alone) = (commands(&all), files.map(|it| commands(&it.export())).concat());
    joined.sort();
    alone.sort();
    assert_eq!(joined, alone);
    assert_eq!(crate::tests::json_schemas::faults("export", &[all]), "");

    let empty = record_with(Driver::Test, &[], &[], "true", &[]);
    let job = pair(rank(1)).with_file(&std::fs::read(&empty.trace).unwrap());
    assert_says(&job.json("export --format json")["notes"].to_string(), "In 2: No OpenCL call");
}

#[test]
fn a_rank_that_begins_as_another_ends_did_not_wait_for_it() {
    let job = pair(Place { late_ms: 101, ..rank(1) });
    let why = job.json("why q1#9 --json");
    let nodes = Vec::from_iter(list(&why["chain"]).iter().map(|it| it["node"].as_str().unwrap()));
    assert!(nodes.contains(&"q1#0") && !nodes.iter().any(|it| it.starts_with("q0#")), "{nodes:?}");
}

#[test]
fn every_output_names_ranks_and_takes_its_ids_in_any_order_of_the_files() {
    let mut job = pair(Place { host: 1, late_ms: -3, ..rank(1) });
    let graph = job.text("export --format dot --around q0#4 --depth 2");
    assert!(graph.contains("q0 (rank 1)") && !graph.contains("rank 0"), "{graph}");
    job.names.reverse();
    assert_eq!(job.text("export --format dot --around q0#4 --depth 2"), graph);

    let chrome = job.json("export --format chrome");
    let named = list(&chrome["traceEvents"]).iter().filter(|it| it["name"] == "process_name");
    let named = Vec::from_iter(named.map(|it| (&it["pid"], it["args"]["name"].as_str().unwrap())));
    assert!(named[0].1.starts_with("rank 0: ") && named[1].1.starts_with("rank 1: "), "{named:?}");
    assert_ne!(named[0].0, named[1].0);

    let refused = job.run("view --no-open -o 0");
    assert_says(&text(&refused.stderr), "0 is the trace itself");
}
