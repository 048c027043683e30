//! `record --cpu-metrics`, from the refusal before the start to every output. The kernel's CPU
//! clocks are held against the program's own readings of them, which no load can change.

use super::{assert_has, list};
use crate::support::{Driver, Recording, compile, program, record_with};
use crate::tests::scenario::scenario;
use serde_json::Value;

const MS: f64 = 1e6;

fn burn(metrics: &str, environment: &[(&str, &str)], mode: &str) -> Recording {
    let options = ["--cpu-metrics", metrics];
    record_with(Driver::Test, &options, environment, program("programs/host/burn.c"), &[mode])
}

/// The same on a machine with other perf events; `fake_pmu.c` lists them.
fn burn_on(machine: &str, paranoid: &str, metrics: &str) -> Recording {
    let library = compile("programs/host/fake_pmu.c", "libfakepmu.so", &["-shared", "-fPIC"]);
    let preload = ("LD_PRELOAD", library.to_str().unwrap());
    burn(metrics, &[preload, ("FAKE_PMU", machine), ("FAKE_PARANOID", paranoid)], "")
}

#[track_caller]
fn total(export: &Value, thread: &str, metric: &str) -> f64 {
    let threads = &export["threads"];
    let found = list(threads).iter().find(|other| other["name"] == thread);
    let total = found.and_then(|thread| thread["metrics"][metric].as_f64());
    total.unwrap_or_else(|| panic!("{thread} has no {metric}: {threads:#}"))
}

#[track_caller]
fn assert_refused(recording: Recording, words: &[&str]) {
    assert_eq!(recording.output.status.code(), Some(2), "{}", recording.stderr());
    assert_has(&recording.stderr(), words);
    assert_eq!(recording.stdout(), "", "the program ran");
    assert!(!recording.trace.exists());
}

/// The program's own reading of a thread's CPU time, or of `all`.
#[track_caller]
fn own_reading(recording: &Recording, name: &str) -> f64 {
    let said = recording.stdout();
    said.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok()).unwrap()
}

/// Each total is read after the thread's own reading, and their sum is a part of the process's.
fn assert_cpu_times_match(recording: &Recording, threads: &[&str]) {
    let (export, said) = (recording.export(), recording.stdout());
    let totals = Vec::from_iter(threads.iter().map(|name| total(&export, name, "cpu-time")));
    for (name, &total) in threads.iter().zip(&totals) {
        assert!(own_reading(recording, name) <= total, "{name} got {total}:\n{said}");
    }
    assert!(totals.iter().sum::<f64>() <= own_reading(recording, "all"), "{totals:?}\n{said}");
}

#[test]
fn totals_match_what_each_thread_did() {
    let recording = burn("cpu-time,context-switches,page-faults", &[], "").succeeded();
    assert_cpu_times_match(&recording, &["burner", "sleeper", "toucher", "chatter", "stayer"]);
    let export = recording.export();
    assert!(total(&export, "sleeper", "context-switches") >= 50.0);
    assert!((2000.0..2300.0).contains(&total(&export, "toucher", "page-faults")));
    assert!((1000.0..1300.0).contains(&total(&export, "stayer", "page-faults")));
    assert!(total(&export, "stayer", "context-switches") >= 1.0);
    assert!(!export["notes"].to_string().contains("CPU"), "{}", export["notes"]);
}

#[test]
fn a_forked_child_counts_its_own_time() {
    assert_cpu_times_match(&burn("cpu-time", &[], "forking").succeeded(), &["child"]);
}

#[test]
fn readings_are_taken_at_calls_and_spaced() {
    let recording = burn("cpu-time", &[], "").succeeded();
    let model = recording.model();
    let samples = |name| &model.threads.iter().find(|it| it.name == name).unwrap().samples;
    // It counts out 60 ms of its CPU clock before its second call, and 30 ms after it.
    let second_call = 60.0 * MS..=own_reading(&recording, "burner") - 30.0 * MS;
    let readings = Vec::from_iter(samples("burner").iter().map(|it| it.values[0].unwrap() as f64));
    assert!(readings.iter().any(|it| second_call.contains(it)), "{readings:?}");

    let (_, chatter) = samples("chatter").split_last().unwrap();
    assert!(chatter.len() > 3);
    assert!(chatter.windows(2).all(|pair| pair[1].time - pair[0].time >= 49_000));
}

#[test]
fn gaps_and_waits_are_told_as_work_or_sleep() {
    let trace = scenario(&["
        cpu-time
        queue = clCreateCommandQueue
        work 60ms
        sleep 40ms
        clEnqueueNativeKernel queue runs=10ms @app.c:5
        clFinish queue @app.c:6
        clEnqueueNativeKernel queue runs=20ms @app.c:7
        clFinish queue spins @app.c:8
    "]);
    let model = trace.model();
    let launch = model.commands.raw[0].call;
    let (start, end) = (model.calls[launch - 1].end().unwrap(), model.calls[launch].start);
    let thread = model.calls[launch].thread;
    assert_eq!(clweave::metrics::cpu_time(&model, thread, start, end), Some(60_000_000));
    let report = trace.transcript(&["report --all"]);
    assert_has(&report, &["app.c:6  slept", "app.c:8  spun"]);
}

#[test]
fn calls_from_a_dying_thread_add_to_its_totals() {
    let export = burn("page-faults,minor-faults", &[], "dying").succeeded().export();
    for metric in ["page-faults", "minor-faults"] {
        assert!((3000.0..3300.0).contains(&total(&export, "toucher", metric)), "{metric}");
    }
}

#[test]
fn perf_events_leave_the_program_its_descriptors() {
    let script = ["-c", r#"ulimit -n 22; exec "$0" 3<&0 4<&0 5<&0 6<&0 7<&0 8<&0 9<&0"#];
    let (options, program) = (["--cpu-metrics", "fault-rate"], program("programs/host/burn.c"));
    let arguments = [&script[..], &[program.to_str().unwrap()]].concat();
    let export = record_with(Driver::Test, &options, &[], "sh", &arguments).succeeded().export();
    assert_has(&export["notes"].to_string(), &["minor-faults", "ulimit -n"]);
}

#[test]
fn nothing_is_read_unless_asked_for() {
    let stray = [("CLWEAVE_COUNTERS", "cpu-time")];
    let recording = record_with(Driver::Test, &[], &stray, program("programs/host/burn.c"), &[]);
    let model = recording.succeeded().model();
    assert!(
        model.metrics.is_empty() && model.threads.iter().all(|thread| thread.samples.is_empty())
    );
}

#[test]
fn perf_events_count_and_a_derived_metric_finds_its_counters() {
    let recording = burn("fault-rate,minor-faults", &[], "").succeeded();
    assert_eq!(recording.model().counters, ["minor-faults", "task-clock"]);
    let export = recording.export();
    assert!((2000.0..2300.0).contains(&total(&export, "toucher", "minor-faults")));
    assert!((1000.0..1300.0).contains(&total(&export, "stayer", "minor-faults")));
    let model = recording.model();
    let toucher = model.threads.iter().find(|it| it.name == "toucher").unwrap();
    let [Some(faults), Some(time)] = toucher.samples.last().unwrap().values[..] else { panic!() };
    let rate = faults as f64 / (time as f64 / MS);
    assert!((total(&export, "toucher", "fault-rate") - rate).abs() < 0.01, "{rate}");
    assert_eq!(export["threads"][0]["metrics"].as_object().unwrap().len(), 2);
}

#[test]
fn hardware_metrics_take_the_same_path() {
    let export = burn_on("2", "2", "ipc,cycles,instructions").succeeded().export();
    let of = |metric| total(&export, "toucher", metric);
    assert!((2000.0..2300.0).contains(&of("instructions")));
    assert!((of("ipc") * of("cycles") - of("instructions")).abs() < 0.01);
}

/// `migrating.c`, on the processors of a hybrid machine.
fn migrate_on(machine: &str, metrics: &str) -> Recording {
    let devices = tempfile::tempdir().unwrap();
    for (pmu, number, list) in
        [("cpu_core", "4", "cpus"), ("cpu_atom", "10", "cpus"), ("uncore_imc", "11", "cpumask")]
    {
        let folder = devices.path().join(pmu);
        std::fs::create_dir(&folder).unwrap();
        std::fs::write(folder.join("type"), format!("{number}\n")).unwrap();
        std::fs::write(folder.join(list), "0\n").unwrap();
    }
    let library = compile("programs/host/fake_pmu.c", "libfakepmu.so", &["-shared", "-fPIC"]);
    let environment = [
        ("LD_PRELOAD", library.to_str().unwrap()),
        ("FAKE_PMU", machine),
        ("FAKE_DEVICES", devices.path().to_str().unwrap()),
    ];
    let (options, program) = (["--cpu-metrics", metrics], program("programs/host/migrating.c"));
    record_with(Driver::Test, &options, &environment, program, &[])
}

#[test]
fn every_kind_of_core_counts_on_two_processors() {
    let export = migrate_on("hybrid", "minor-faults,ipc,instructions").succeeded().export();
    let of = |metric| export["threads"][0]["metrics"][metric].as_f64().unwrap_or(0.0);
    assert!((3000.0..3900.0).contains(&of("instructions")), "{export}");
    assert!((of("minor-faults") - of("instructions")).abs() < 10.0, "{export}");
}

#[test]
fn a_kind_of_core_that_cannot_count_gives_no_figure_on_two_processors() {
    let run = migrate_on("old-hybrid", "instructions");
    // The trial before the start may itself have run on that kind.
    let said = match run.output.status.success() {
        true => run.export()["notes"].to_string(),
        false => run.stderr(),
    };
    assert_has(&said, &["did not count all the time", "taskset"]);
}

#[test]
fn on_arm_the_cache_metrics_ask_for_the_last_level() {
    use clweave::wire::{Counter, CounterSource};
    let on = |name| [Counter::CacheReferences, Counter::CacheMisses].map(|it| it.source_on(name));
    // The last level is cache 2, a read is operation 0, and a miss is result 1.
    assert_eq!(on("aarch64"), [0x2, 0x1_0002].map(CounterSource::Cache));
    assert_eq!(on("x86_64"), [2, 3].map(CounterSource::Hardware));
    assert_refused(burn_on("no-cache", "2", "cache-misses"), &["counters, but none for that"]);
}

#[test]
fn an_unknown_metric_is_refused_with_the_nearest() {
    for (typed, nearest) in
        [("cpu_tme", "cpu-time"), ("ipx", "ipc"), ("cache-miss", "cache-misses")]
    {
        assert_refused(
            burn(&format!("cycles,{typed}"), &[], ""),
            &[typed, &format!("`{nearest}`")],
        );
    }
}

#[test]
fn a_metric_that_cannot_be_had_is_refused_with_its_cure() {
    assert_refused(
        burn_on("none", "2", "cpu-time,ipc"),
        &["`ipc`", "no hardware counter", "virtual PMU"],
    );
    let cure = "sysctl kernel.perf_event_paranoid=2";
    assert_refused(burn_on("forbidden", "4", "cycles"), &["kernel.perf_event_paranoid = 4", cure]);
    assert_refused(burn_on("forbidden", "2", "cycles"), &["paranoid = 2", "--cap-add PERFMON"]);
    assert_refused(
        burn_on("3", "2", "ipc,cache-miss-rate"),
        &["`cache-miss-rate` do not fit", "for ipc"],
    );
    burn_on("forbidden", "4", "cpu-time,context-switches,page-faults").succeeded();
}

#[test]
fn a_counter_that_the_program_closes_is_missing_with_a_word() {
    let export = burn("cpu-time,task-clock", &[], "closing").succeeded().export();
    let metrics = &export["threads"][0]["metrics"];
    assert!(metrics["cpu-time"].is_u64() && metrics["task-clock"].is_null(), "{metrics}");
    assert_has(
        &export["notes"].to_string(),
        &["task-clock", "closed the counter's file descriptor"],
    );
}

#[test]
fn a_killed_program_keeps_its_readings_and_says_where_they_stop() {
    let recording = burn("cpu-time", &[], "killed");
    let export = recording.export();
    let unseen = |name| own_reading(&recording, name) - total(&export, name, "cpu-time");
    // One had ended. The other counted out 40 ms after its last call.
    assert!(unseen("burner") <= 0.0 && unseen("stayer") >= 40.0 * MS, "{}", export["threads"]);
    assert_has(&export["notes"].to_string(), &["CPU metrics", "last OpenCL call"]);
}

#[test]
fn every_output_has_the_metrics() {
    let (options, program) =
        (["--cpu-metrics", "cpu-time,page-faults"], program("programs/host/annotated.c"));
    let recording = record_with(Driver::Test, &options, &[], program, &[]).succeeded();
    for (name, output) in super::outputs(&recording, &[]) {
        if !["check", "why", "dot"].contains(&name) {
            assert!(output.contains("cpu-time") && output.contains("page-faults"), "{name}");
        }
    }
}
