//! `report`, `why`, `whatif` and `diff` on programs whose bottleneck is known. Verdicts are
//! tested on PoCL, and figures on the test driver, whose times do not depend on load.

use crate::clocks::sound;
use crate::support::{
    CLWEAVE, Driver, Recording, example, marked, program, record, record_with, text,
};
use serde_json::{Value, json};

const PLANTED: &str = "programs/explain/planted.c";
const MS: f64 = 1e6;

fn planted(mode: &str) -> Recording {
    let recording = record(Driver::Pocl, PLANTED, &[mode]).succeeded();
    sound(&recording);
    recording
}

fn scripted(mode: &str, commands: &str, options: &[&str]) -> Recording {
    let environment = [("TEST_DRIVER_COMMANDS", commands)];
    let recording =
        record_with(Driver::Test, options, &environment, program(PLANTED), &[mode]).succeeded();
    sound(&recording);
    recording
}

fn line(word: &str) -> String {
    marked(PLANTED, word)
}

/// The output of a command that must succeed, as one line.
fn said(recording: &Recording, command: &str, arguments: &[&str]) -> String {
    let output = recording.run(command, arguments);
    assert!(output.status.success(), "{}", text(&output.stderr));
    text(&output.stdout).split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn refused(recording: &Recording, command: &str, arguments: &[&str], cure: &str) {
    let output = recording.run(command, arguments);
    assert_eq!(output.status.code(), Some(2), "{arguments:?}");
    assert!(text(&output.stderr).contains(cure), "{}", text(&output.stderr));
}

#[track_caller]
fn assert_near(value: &Value, milliseconds: f64) {
    assert!((value.as_f64().unwrap() / MS - milliseconds).abs() <= milliseconds / 100.0, "{value}");
}

/// The JSON report, with its sums checked.
#[track_caller]
fn report(recording: &Recording, arguments: &[&str]) -> Value {
    let report = recording.json("report", &[arguments, &["--json"]].concat());
    let sum = |times: &Value| {
        times.as_object().unwrap().values().map(|it| it.as_i64().unwrap()).sum::<i64>()
    };
    assert_eq!(sum(&report["critical_path"]["by_name"]), report["span_ns"]);
    for queue in report["queues"].as_array().unwrap() {
        assert_eq!(queue["busy_ns"].as_i64().unwrap() + sum(&queue["idle_ns"]), report["span_ns"]);
    }
    report
}

#[track_caller]
fn assert_verdict(recording: &Recording, kind: &str, words: &[&str]) -> Value {
    let (report, screen) = (report(recording, &[]), text(&recording.run("report", &[]).stdout));
    assert_eq!(report["verdict"]["kind"], kind, "{screen}");
    for word in words {
        assert!(report["verdict"]["text"].as_str().unwrap().contains(word), "{word}:\n{screen}");
    }
    assert!(screen.starts_with("Verdict") && screen.lines().count() <= 50, "{screen}");
    report
}

#[test]
fn a_slow_producer_is_the_verdict() {
    let report =
        assert_verdict(&planted("producer"), "kernel", &["kernel slow", &line("producer")]);
    let idle = &report["queues"][1]["idle_ns"];
    assert!(idle["other_queue"].as_i64() > idle["host"].as_i64(), "{idle}");
    assert_eq!(
        (&report["queue_waits"][0]["waiter"], &report["queue_waits"][0]["edges"]),
        (&json!(1), &json!(10))
    );
    assert!(report["advice"][0]["text"].as_str().unwrap().contains(&line("producer")));
}

#[test]
fn a_sleeping_host_is_the_verdict() {
    let report =
        assert_verdict(&planted("sleep"), "host", &[&line("before-gap"), &line("after-gap")]);
    assert!(report["queues"][0]["idle_ns"]["host"].as_f64().unwrap() > 500.0 * MS);
}

#[test]
fn a_late_user_event_is_the_verdict() {
    let recording = record(Driver::Pocl, "cases/user_event_hang.c", &["late"]).succeeded();
    let report = assert_verdict(&recording, "user_event", &["user_event_hang.c:13"]);
    assert!(report["queues"][0]["idle_ns"]["user_event"].as_f64().unwrap() >= 299.0 * MS);
    assert!(report["queues"][1]["idle_ns"]["other_queue"].as_f64().unwrap() >= 299.0 * MS);
    let why = recording.json("why", &["q1#0", "--json"]);
    let nodes: Vec<_> = why["chain"].as_array().unwrap().iter().map(|step| &step["node"]).collect();
    assert_eq!(nodes, ["q1#0", "q0#0", "user_event:0"]);
}

#[test]
fn a_needless_finish_is_the_verdict() {
    let report =
        assert_verdict(&planted("needless"), "wait", &["clFinish", &line("needless"), "needless"]);
    assert_eq!(report["advice"][0]["purpose"], "needless");
}

#[test]
fn a_wait_that_prevents_a_race_is_never_called_needless() {
    let recording = scripted("guard", "slow=60ms", &[]);
    let advice = report(&recording, &[])["advice"].as_array().unwrap().clone();
    assert!(advice.iter().all(|it| it["purpose"] != "needless"), "{advice:?}");
    let output = recording.run("whatif", &["--without-wait", &line("guard")]);
    assert!(text(&output.stderr).contains("prevented a race"), "{}", text(&output.stderr));
    let kept =
        recording.json("whatif", &["--without-wait", &line("guard"), "--keep-order", "--json"]);
    assert_eq!(kept["races"], json!([]));
}

#[test]
fn a_late_flush_is_named() {
    let environment = [("TEST_DRIVER_QUIRKS", "lazy")];
    let recording =
        record_with(Driver::Test, &[], &environment, program(PLANTED), &["late-flush"]).succeeded();
    let report = assert_verdict(&recording, "driver", &["flush", &line("unflushed")]);
    assert_eq!(report["set_up"]["first_launches_ns"], 0);
}

#[test]
fn the_path_follows_a_join_into_the_worker() {
    let recording = scripted("join", "slow=100ms", &[]);
    let report = assert_verdict(&recording, "kernel", &["slow"]);
    assert_near(&report["critical_path"]["by_name"]["slow"], 1000.0);
    let worker = &report["threads"][1];
    assert!(said(&recording, "report", &[]).contains(&format!("worker ({})", worker["tid"])));
    let pthread = format!("worker ({:#x})", worker["pthread"].as_u64().unwrap());
    assert!(said(&recording, "report", &["--thread-id", "pthread"]).contains(&pthread));
    let halved = recording.json("whatif", &["--scale", "slow=0.5", "--json"]);
    assert_near(
        &json!(halved["span_ns"].as_i64().unwrap() - halved["predicted_ns"].as_i64().unwrap()),
        500.0,
    );
}

#[test]
fn cpu_time_tells_sleep_from_work() {
    let host_share = |mode| {
        let report = report(&scripted(mode, "quick=1ms", &["--cpu-metrics", "cpu-time"]), &[]);
        let parts = report["critical_path"]["parts"].as_array().unwrap();
        let gap = parts.iter().find(|part| part["kind"] == "host").unwrap();
        (gap["cpu_share"].as_f64().unwrap() * gap["time_ns"].as_f64().unwrap() / MS, report.clone())
    };
    let (slept, report) = host_share("sleep");
    assert!(
        slept < 20.0 && report["verdict"]["text"].as_str().unwrap().contains("asleep"),
        "{slept}"
    );
    assert!(report["waits"][0]["cpu_share"].is_number());
    let (burnt, _) = host_share("burn");
    assert!((180.0..240.0).contains(&burnt), "{burnt}");
}

#[test]
fn overlap_is_measured_and_its_lack_explained() {
    let serial = report(&scripted("one-queue", "slow=20ms,write=50ms", &[]), &[]);
    assert_eq!(
        (&serial["verdict"]["kind"], &serial["overlap"]["overlapped_ns"]),
        (&json!("transfer"), &json!(0))
    );
    assert_near(&serial["overlap"]["forbidden_ns"], 80.0);
    let write = &serial["commands"][0];
    assert_eq!(
        (&write["name"], &write["count"], &write["bytes"]),
        (&json!("write"), &json!(4), &json!(4096))
    );
    assert_near(&write["median_ns"], 50.0);
    assert!((write["bytes_per_second"].as_f64().unwrap() - 20_480.0).abs() < 200.0);

    let parallel = report(&scripted("two-queues", "slow=20ms,write=50ms", &[]), &[]);
    assert_near(&parallel["overlap"]["overlapped_ns"], 80.0);
    assert_eq!(parallel["critical_path"]["by_name"]["slow"], Value::Null);
}

#[test]
fn a_driver_that_runs_one_command_at_a_time_missed_the_overlap() {
    let environment = [("POCL_MAX_PTHREAD_COUNT", "1")];
    let recording =
        record_with(Driver::Pocl, &[], &environment, program(PLANTED), &["two-queues"]).succeeded();
    let overlap = report(&recording, &[])["overlap"].clone();
    assert_eq!(
        (&overlap["overlapped_ns"], &overlap["missed_ns"]),
        (&json!(0), &overlap["transfer_ns"])
    );
}

#[test]
fn first_launches_and_builds_are_set_apart() {
    let environment = [("POCL_KERNEL_CACHE", "0")];
    let recording =
        record_with(Driver::Pocl, &[], &environment, program(PLANTED), &["sleep"]).succeeded();
    let set_up = &report(&recording, &[])["set_up"];
    assert!(set_up["earlier_builds_ns"].as_f64().unwrap() > MS, "{set_up}");
    assert!(said(&recording, "report", &[]).contains("of program builds before"));
    let recording = record_with(
        Driver::Pocl,
        &[],
        &environment,
        program("programs/explain/ticks.c"),
        &["3", "0"],
    )
    .succeeded();
    assert!(report(&recording, &[])["set_up"]["first_launches_ns"].as_f64().unwrap() > MS);
}

#[test]
fn from_and_to_limit_the_report() {
    let recording = scripted("producer", "slow=100ms", &[]);
    let from = report(&recording, &[])["to_ns"].as_i64().unwrap() - 600_000_000;
    let part = report(
        &recording,
        &["--from", &from.to_string(), "--to", &format!("{}us", from / 1000 + 150_000)],
    );
    assert_near(&part["span_ns"], 150.0);
    assert_near(&part["critical_path"]["by_name"]["slow"], 150.0);
    assert!(part["commands"][0]["count"].as_u64().unwrap() <= 3);
    refused(&recording, "report", &["--from", "100s"], "commands run from");
    refused(&recording, "report", &["--from", "2s", "--to", "1s"], "earlier");
    refused(&recording, "report", &["--to", "soon"], "1.5s");
}

#[test]
fn several_traces_name_the_slowest() {
    let [quick, slow] =
        ["slow=1ms", "slow=200ms"].map(|commands| scripted("producer", commands, &[]));
    let path = slow.trace.to_str().unwrap();
    assert!(said(&quick, "report", &[path]).starts_with(&format!("Slowest: {path}")));
    let both = quick.json("report", &[path, "--json"]);
    assert_eq!((&both["slowest"], both["traces"].as_array().unwrap().len()), (&json!(path), 2));
}

#[test]
fn sampled_times_are_estimates_and_no_times_are_said_to_be_needed() {
    let sampled = scripted("many", "slow=4ms,quick=1ms", &["--timing", "sampled"]);
    let estimated = assert_verdict(&sampled, "kernel", &["slow"]);
    assert_eq!(estimated["basis"], "estimated");
    assert!(estimated["commands"][0]["measured"].as_u64().unwrap() < 100);
    assert_near(&estimated["commands"][0]["total_ns"], 800.0);
    assert!(said(&sampled, "report", &[]).starts_with("Verdict (an estimate)"));
    assert!(said(&sampled, "whatif", &["--scale", "slow=2"]).contains("estimates"));

    let off = scripted("many", "slow=4ms,quick=1ms", &["--timing", "off"]);
    let untimed = assert_verdict(&off, "needs_times", &["needs times"]);
    assert_eq!(
        (&untimed["commands"][0]["count"], &untimed["commands"][0]["total_ns"]),
        (&json!(200), &Value::Null)
    );
    assert!(said(&off, "why", &["q0#9"]).contains("needs times"));
    assert!(said(&off, "diff", &[sampled.trace.to_str().unwrap()]).contains("needs times"));
    refused(&off, "whatif", &["--scale", "slow=2"], "--timing all");
}

#[test]
fn why_gives_the_chain_and_the_slack_of_the_others() {
    let recording = scripted("producer", "slow=200ms,quick=50ms", &[]);
    let why = recording.json("why", &["q1#3", "--json"]);
    let chain = why["chain"].as_array().unwrap();
    let nodes: Vec<_> = chain.iter().map(|step| &step["node"]).take(5).collect();
    assert_eq!(nodes, ["q1#3", "q0#3", "q0#2", "q0#1", "q0#0"]);
    assert_eq!(chain[0]["others"][0]["node"], "q1#2");
    assert_near(&chain[0]["others"][0]["slack_ns"], 150.0);
    let screen = said(&recording, "why", &["q1#3"]);
    assert!(
        screen.contains("waiting for q0#3 (slow)") && screen.contains(&line("producer")),
        "{screen}"
    );
    refused(&recording, "why", &["q1#10"], "q1#0 to q1#9");
}

#[test]
fn why_leads_a_hung_command_to_the_unset_event_and_the_report_shows_the_hang() {
    let recording = record(Driver::Pocl, "cases/user_event_hang.c", &[]);
    sound(&recording);
    assert!(said(&recording, "why", &["q1#0"]).contains("user event, never set"));
    refused(&recording, "why", &["q0#1"], "has q0#0, q1#0");
    let screen = said(&recording, "report", &[]);
    assert!(screen.contains("error[hang]") && !screen.contains("worth making"), "{screen}");
    assert!(screen.contains("clFinish 1 never returned"), "{screen}");
    let report = report(&recording, &[]);
    assert_eq!((&report["advice"], &report["waits"][0]["never_returned"]), (&json!([]), &json!(1)));
}

#[test]
fn whatif_moves_the_bottleneck() {
    let recording = scripted("producer", "slow=200ms,quick=100ms", &[]);
    let saving = |scale| {
        let answer = recording.json("whatif", &["--scale", scale, "--json"]);
        json!(answer["span_ns"].as_i64().unwrap() - answer["predicted_ns"].as_i64().unwrap())
    };
    assert_eq!(saving("slow=1"), 0);
    assert_near(&saving("slow=0.75"), 500.0);
    // From 2,100 ms to 20 + 10 * 100, since the consumer now decides.
    assert_near(&saving("slow=0.1"), 1080.0);
    assert_near(&saving("quick=0"), 100.0);
    refused(&recording, "whatif", &["--scale", "slwo=2"], "slow");
    refused(&recording, "whatif", &["--scale", "slow=-1"], "no factor");
    refused(&recording, "whatif", &["--scale", "slow=NaN"], "no factor");
    refused(&recording, "whatif", &["--without-wait", "planted.c:1"], &line("last"));
    refused(&recording, "whatif", &["--without-wait", &line("last")[1..]], "does not wait");
}

#[test]
fn whatif_without_a_needless_wait_overlaps_host_and_device() {
    let recording = scripted("needless", "slow=50ms", &[]);
    let answer = recording.json("whatif", &["--without-wait", &line("needless"), "--json"]);
    let ratio = answer["predicted_ns"].as_f64().unwrap() / answer["span_ns"].as_f64().unwrap();
    assert!((0.45..0.65).contains(&ratio), "{answer}");
    assert_eq!(answer["warnings"], json!([]));
    assert!(
        said(&recording, "whatif", &["--without-wait", &line("needless")])
            .contains("device is shared")
    );
}

#[test]
fn diff_finds_the_vanished_wait_and_gates_on_growth() {
    let [old, new] = ["needless", "mended"].map(|mode| scripted(mode, "slow=80ms", &[]));
    let [old_path, new_path] = [&old, &new].map(|it| it.trace.to_str().unwrap());
    let diff = old.json("diff", &[new_path, "--json", "--fail-over", "0"]);
    assert_eq!(
        (&diff["waits"][0]["status"], &diff["waits"][0]["old"]["count"]),
        (&json!("vanished"), &json!(10))
    );
    assert_eq!(
        (&diff["commands"][0]["name"], &diff["commands"][0]["status"]),
        (&json!("slow"), &json!("kept"))
    );
    assert!(said(&old, "diff", &[new_path, "--fail-over", "0"]).contains(&line("needless")));
    assert_eq!(new.run("diff", &[old_path, "--fail-over", "10"]).status.code(), Some(1));
    assert_eq!(new.run("diff", &[old_path, "--fail-over", "5000"]).status.code(), Some(0));
    assert_eq!(new.run("diff", &[new_path, "--fail-over", "0"]).status.code(), Some(0));
    refused(&new, "diff", &[old_path, "--fail-over", "nan"], "give a number");
}

#[test]
fn odd_names_stay_text() {
    let recording = record(Driver::Pocl, "cases/odd_names.c", &[]).succeeded();
    let path = recording.trace.to_str().unwrap();
    for (command, argument) in
        [("report", "--all"), ("why", "q0#0"), ("diff", path), ("report", path)]
    {
        let output = recording.run(command, &[argument]);
        assert!(output.status.success() && !output.stdout.is_empty());
        assert!(text(&output.stdout).chars().all(|it| it == '\n' || !it.is_control()), "{command}");
    }
}

#[test]
fn a_trace_without_commands_has_a_report() {
    let report = assert_verdict(&scripted("none", "*=1us", &[]), "nothing", &["No command"]);
    assert_eq!((&report["span_ns"], &report["counts"]["queues"]), (&json!(0), &json!(2)));
}

#[test]
fn ranges_are_summed_and_the_slowest_can_be_reported_alone() {
    let arguments = ["--frames", "6", "--kib", "64"];
    let recording =
        record_with(Driver::Pocl, &[], &[], example("pipeline"), &arguments).succeeded();
    let whole = report(&recording, &[]);
    assert_eq!(
        (&whole["ranges"][0]["name"], &whole["ranges"][0]["count"]),
        (&json!("frame"), &json!(6))
    );
    assert_eq!(whole["queues"][1]["label"], "compute");
    let [from, to] = ["start", "end"].map(|end| whole["ranges"][0]["slowest"][end].to_string());
    let frame = report(&recording, &["--from", &from, "--to", &to]);
    assert_eq!(frame["span_ns"], whole["ranges"][0]["p99_ns"]);
    assert_eq!(
        (&frame["counts"]["commands"], &frame["counts"]["cross_queue_edges"]),
        (&json!(3), &json!(2))
    );
}

#[test]
fn the_recorder_s_own_time_is_not_blamed_on_the_program() {
    let report = report(&scripted("needless", "slow=5ms", &[]), &[]);
    let parts = report["critical_path"]["parts"].as_array().unwrap();
    let own = parts.iter().find(|part| part["what"] == "clweave reading device times").unwrap();
    assert!((1..=10).contains(&own["count"].as_u64().unwrap()), "{own}");
}

/// The time on the critical path of the parts with this description that end at a line.
fn time_at(report: &Value, what: &str, word: &str) -> f64 {
    let at_line = |part: &Value| {
        let site = part["sites"].as_array().unwrap().last().unwrap();
        format!("planted.c:{}", site[0]["line"]) == line(word)
    };
    let parts = report["critical_path"]["parts"].as_array().unwrap().iter();
    let chosen = parts.filter(|it| it["what"].as_str().unwrap().starts_with(what) && at_line(it));
    chosen.map(|it| it["time_ns"].as_f64().unwrap() / MS).sum()
}

#[test]
fn a_setter_is_not_blamed_for_the_time_before_its_event_existed() {
    let recording = scripted("young-setter", "slow=400ms,quick=1ms", &[]);
    let whole = report(&recording, &[]);
    let late = time_at(&whole, "late user event", "set");
    assert!(late >= 200.0, "{whole:#}");
    assert!(whole["threads"][0]["on_path_ns"].as_f64().unwrap() >= 300.0 * MS, "{whole:#}");
    let why = said(&recording, "why", &["q0#1"]);
    assert!(
        why.contains("after it was first waited for") && why.contains("enqueues q0#1"),
        "{why}"
    );
    // The setting moves with the enqueue that it follows.
    let answer = recording.json("whatif", &["--scale", "slow=0", "--json"]);
    let saving = answer["span_ns"].as_i64().unwrap() - answer["predicted_ns"].as_i64().unwrap();
    assert!(saving as f64 > 200.0 * MS, "{answer}");

    let waited = report(&scripted("young-setter-wait", "slow=1ms", &[]), &[]);
    assert!(waited["threads"][0]["on_path_ns"].as_f64().unwrap() >= 300.0 * MS, "{waited:#}");
}

#[test]
fn an_inline_callback_is_the_program_s_own_code() {
    let environment = [("TEST_DRIVER_QUIRKS", "inline-callbacks")];
    let recording =
        record_with(Driver::Test, &[], &environment, program(PLANTED), &["inline-callback"]);
    let report = assert_verdict(&recording.succeeded(), "host", &["callback", &line("registered")]);
    assert!(time_at(&report, "host code in the callback", "registered") >= 500.0, "{report:#}");
    assert!(report["advice"][0]["text"].as_str().unwrap().starts_with("shorten the callback"));
}

#[test]
fn a_native_kernel_is_called_that() {
    assert!(said(&planted("native"), "report", &["--all"]).contains("speed up native kernel,"));
}

#[test]
fn closed_outputs_do_not_change_the_exit_status() {
    let [whole, empty] = ["producer", "none"].map(|mode| scripted(mode, "slow=1ms", &[]));
    let bytes = std::fs::read(&whole.trace).unwrap();
    std::fs::write(whole.folder.path().join("cut"), &bytes[..bytes.len() - 9]).unwrap();
    let status = |arguments: &[&str], closed: bool| {
        let mut clweave = std::process::Command::new(CLWEAVE);
        if closed {
            let (_, writer) = std::io::pipe().unwrap();
            clweave.stdout(writer.try_clone().unwrap()).stderr(writer);
        }
        clweave.current_dir(whole.folder.path()).args(arguments).output().unwrap().status.code()
    };
    for arguments in [
        &["check", "cut"][..],
        &["report", "nope"],
        &["whatif"],
        &["export", "--format", "dot", "--limit", "1"],
        &["diff", empty.trace.to_str().unwrap(), "trace.clweave", "--fail-over", "5"],
    ] {
        assert_eq!(status(arguments, true), status(arguments, false), "{arguments:?}");
    }
}
