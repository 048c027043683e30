//! `--timing auto` on a driver whose timed commands are dear, and what the trace says of that cost.
//! The scripted cost is a hundred times a plain enqueue's, so the counts hold on a loaded machine.

use super::findings;
use crate::support::{Driver, DriverLog, Recording, program, record_with, succeed};
use clweave::Analysis;
use clweave::clock::Quality;
use clweave::model::{CommandId, Model};
use clweave::record::{Options, record, shim_path};

const COST_NS: i64 = 100_000;
const DEAR: (&str, &str) = ("TEST_DRIVER_EVENT_COST", "100us");
const NVIDIA: [(&str, &str); 2] =
    [("TEST_DRIVER_NAME", "NVIDIA CUDA"), ("TEST_DRIVER_VERSION", "580.65.06")];
const SWITCH: &str = "clSetCommandQueueProperty";

fn launches(options: &[&str], environment: &[(&str, &str)], mode: &str) -> Recording {
    let program = program("programs/timing/launches.c");
    record_with(Driver::Test, options, environment, program, &[mode]).succeeded()
}

/// For each launch of a kernel, whether it was timed.
fn timed(model: &Model, name: &str) -> Vec<bool> {
    let launches = model.commands.iter().filter(|it| model.names[it.name].text == name);
    launches.map(|command| command.outcome.is_some()).collect()
}

fn count(timed: &[bool]) -> usize {
    timed.iter().filter(|&&timed| timed).count()
}

#[test]
fn dear_timing_goes_to_the_first_the_rare_and_the_long() {
    let recording = launches(&[], &[DEAR, ("TEST_DRIVER_COMMANDS", "slow=30ms")], "mixed");
    let analysis = Analysis::new(recording.model());
    let tiny = timed(&analysis.model, "tiny");
    assert_eq!((tiny.len(), count(&tiny[..2000])), (12_000, 2000));
    let sampled = count(&tiny[2000..]);
    assert!((1..1500).contains(&sampled), "{sampled} of 10,000");
    assert_eq!(timed(&analysis.model, "rare"), [true; 6]);
    assert_eq!(timed(&analysis.model, "slow"), [true; 30]);

    for (id, command) in analysis.model.commands.iter_enumerated() {
        let quality = command.outcome.map_or(Quality::Inferred, |_| Quality::Measured);
        assert_eq!(analysis.clock.quality(id), quality);
    }
    let said = "of 12,036 were timed";
    assert!(analysis.notes().iter().any(|note| note.contains(said)), "{:?}", analysis.notes());
    let checked = recording.json("check", &["--json"]);
    assert_eq!(checked["findings"], serde_json::json!([]));
    assert!(checked.to_string().contains("only some commands' statuses were read"), "{checked}");
}

#[test]
fn the_budget_sets_how_many_are_timed() {
    let sampled = |budget| {
        count(&timed(&launches(&["--budget", budget], &[DEAR], "mixed").model(), "tiny")[2000..])
    };
    assert_eq!((sampled("0"), sampled("1000000%")), (0, 10_000));
}

#[test]
fn cheap_timing_leaves_nothing_out_and_says_nothing() {
    let recording = launches(&[], &[], "paused");
    let analysis = Analysis::new(recording.model());
    assert_eq!(timed(&analysis.model, "tiny"), [true; 2400]);
    assert_eq!(analysis.notes(), [""; 0]);
    assert!(!recording.json("check", &["--json"]).to_string().contains("statuses"));
}

#[test]
fn a_program_that_is_far_ahead_of_its_device_is_timed_whole() {
    let script = [("TEST_DRIVER_EVENT_COST", "5us"), ("TEST_DRIVER_COMMANDS", "slow=300us")];
    let model = launches(&["--budget", "20"], &script, "unwaited").model();
    assert_eq!(count(&timed(&model, "slow")), 6000);
}

#[test]
fn a_kernel_that_was_long_once_is_sampled_though_the_program_never_waits_again() {
    let model = launches(&[], &[DEAR, ("TEST_DRIVER_COMMANDS", "slow=30ms#1")], "warmed").model();
    let timed = count(&timed(&model, "slow"));
    assert!((2000..7000).contains(&timed), "{timed} of 12,001");
}

#[test]
fn after_any_sign_of_a_failure_every_event_is_kept() {
    for sign in ["wait", "poll", "callback", "error", "user", "finish", "mistake"] {
        let fails = !matches!(sign, "user" | "finish" | "mistake");
        let refusal = if sign == "finish" { "clFinish=-36@61" } else { "" };
        let script = [
            ("TEST_DRIVER_EVENT_COST", "5us"),
            ("TEST_DRIVER_COMMANDS", if fails { "tiny=fail#6001" } else { "" }),
            ("TEST_DRIVER_REFUSE", refusal),
        ];
        let recording = launches(&["--budget", "0"], &script, sign);
        let tiny = timed(&recording.model(), "tiny");
        // These launches have no event, so are a new class, and all timed until a plan that follows
        // their first wait: for 100 and 512 at most.
        let later = if sign == "mistake" { 0 } else { 2300 };
        let (before, after) = (&tiny[..tiny.len() - 3000], &tiny[tiny.len() - 2300..]);
        assert_eq!((count(&before[2000..]), count(after)), (0, later), "{sign}");
        if fails {
            assert_eq!(findings(&recording, "failed-command").len(), 1, "{sign}");
        }
    }
}

#[test]
fn a_wait_that_is_refused_behind_untimed_commands_fails_the_check() {
    let script = [("TEST_DRIVER_EVENT_COST", "5us"), ("TEST_DRIVER_REFUSE", "clFinish=-36@60")];
    let recording = launches(&["--budget", "0"], &script, "refused");
    let found = findings(&recording, "failed-command");
    assert_eq!(found[0]["severity"], "error");
    assert!(found[0].to_string().contains("q0#5999 is the last of 100"), "{found:?}");
    assert!(!Analysis::new(recording.model()).check().passed());

    let recording = launches(&["--timing", "all"], &script, "refused");
    assert_eq!(findings(&recording, "failed-command").len(), 0);
}

#[test]
fn a_driver_that_refuses_the_measuring_barrier_is_asked_once() {
    let (log, barrier) = (DriverLog::new(), "clEnqueueBarrierWithWaitList");
    let refusal = format!("{barrier}=-59");
    let script =
        [("TEST_DRIVER_EVENT_COST", "30us"), ("TEST_DRIVER_REFUSE", &refusal), log.variable()];
    launches(&[], &script, "mixed");
    assert_eq!(log.count(barrier), 1);
}

#[test]
fn long_kernels_are_all_timed_though_their_enqueues_block() {
    let script = [("TEST_DRIVER_COMMANDS", "slow=400us"), ("TEST_DRIVER_QUIRKS", "inline-kernels")];
    let model = launches(&["--budget", "25"], &script, "unwaited").model();
    assert_eq!(count(&timed(&model, "slow")), 6000);
}

/// How often profiling was switched, and how many events were made while it was on.
fn switching(options: &[&str], driver: &[(&str, &str)], mode: &str) -> (usize, usize, Model) {
    let log = DriverLog::new();
    let script = [driver, &[("TEST_DRIVER_EVENT_COST", "30us"), log.variable()]].concat();
    let model = launches(options, &script, mode).model();
    (log.count(SWITCH), log.figure("profiled-events"), model)
}

#[test]
fn nvidias_queues_are_profiled_only_for_timed_commands() {
    let (switches, profiled, model) = switching(&["--timing", "sampled"], &NVIDIA, "events");
    let timed = count(&timed(&model, "tiny"));
    assert!((600..900).contains(&timed) && switches > timed, "{timed} timed, {switches} switches");
    // The rest are the markers that measure the cost.
    assert!((timed..timed + 20).contains(&profiled), "{profiled} profiled, {timed} timed");
    assert_eq!(Analysis::new(model).warnings(), [""; 0]);

    let (switches, profiled, _) = switching(&["--budget", "0"], &NVIDIA, "events");
    assert!(switches == 1 && profiled < 2020, "{switches} switches, {profiled} profiled");
}

/// On NVIDIA a transfer pays for a profiling queue even if it has no event.
#[test]
fn profiling_is_off_for_untimed_commands_without_events_too() {
    let (switches, _, model) = switching(&["--timing", "sampled"], &NVIDIA, "mixed");
    let timed = Vec::from_iter(model.commands.iter().map(|it| it.outcome.is_some()));
    assert_eq!(switches, timed.windows(2).filter(|pair| pair[0] != pair[1]).count());
}

#[test]
fn profiling_is_not_switched_on_other_drivers_or_for_a_program_that_profiles() {
    let older = [NVIDIA[0], ("TEST_DRIVER_VERSION", "470.256.02")];
    for (driver, mode) in [(&NVIDIA[1..], "events"), (&older, "events"), (&NVIDIA, "profiled")] {
        assert_eq!(switching(&["--budget", "0"], driver, mode).0, 0, "{driver:?}, {mode}");
    }
    // Off, on again, and the program's own call. The program checks that it then has its times.
    assert_eq!(switching(&["--budget", "0"], &NVIDIA, "late").0, 3);
}

#[test]
fn a_driver_that_refuses_the_switch_is_asked_once() {
    let refusing = [&NVIDIA[..], &[("TEST_DRIVER_REFUSE", "clSetCommandQueueProperty=-59")]];
    let (switches, _, model) = switching(&["--timing", "sampled"], &refusing.concat(), "events");
    assert_eq!(switches, 1);
    assert!(count(&timed(&model, "tiny")) > 600);
}

/// The driver aborts if profiling is switched during another thread's enqueue.
#[test]
fn two_threads_on_one_queue_spoil_no_times_and_do_not_end_timing() {
    let (_, _, model) = switching(&["--timing", "sampled"], &NVIDIA, "threads");
    // Nothing is timed while a thread that was preempted keeps the queue from being switched on.
    assert!(count(&timed(&model, "tiny")[18_000..]) > 300);
    let mut outcomes = model.commands.iter().filter_map(|command| command.outcome);
    assert!(outcomes.all(|outcome| !outcome.times.contains(&0)));
}

#[test]
fn the_trace_knows_what_timing_added_even_if_every_command_is_timed() {
    for (mode, says) in [("all", "--timing auto, the default"), ("auto", "closer figure\n")] {
        let recording = launches(&["--timing", mode], &[DEAR], "mixed");
        let model = recording.model();
        let median = |timed: bool| {
            let is_wanted = |&id: &CommandId| model.commands[id].outcome.is_some() == timed;
            let commands = model.commands.indices().filter(is_wanted);
            let mut added =
                Vec::from_iter(commands.map(|id| model.added(model.commands[id].call).inside));
            added.sort_unstable();
            added.get(added.len() / 2).copied().unwrap_or(0)
        };
        assert!((COST_NS * 9 / 10..COST_NS * 12 / 10).contains(&median(true)), "{}", median(true));
        assert!(median(false) < COST_NS / 10, "{}", median(false));
        // Reading the times of a hundred commands is ours too.
        let first_wait = model.waits.first().unwrap().call;
        assert!(model.added(first_wait).after > 1000, "{:?}", model.added(first_wait));
        let stderr = recording.stderr();
        assert!(stderr.contains("recording added roughly") && stderr.contains(says), "{stderr}");
    }
}

#[test]
fn a_run_too_short_to_measure_timing_is_given_nvidias_known_cost() {
    for (driver, cost) in [(&NVIDIA[..], 7_000), (&[], 0)] {
        let model = launches(&[], &[driver, &[DEAR]].concat(), "few").model();
        assert_eq!(model.devices.first().unwrap().timing_cost, cost);
        let least = model.commands.iter().map(|it| model.added(it.call).inside).min().unwrap();
        assert!((cost..cost + 3_000).contains(&least), "{least}");
    }
}

#[test]
fn a_budget_that_makes_no_sense_is_refused() {
    let program = program("programs/timing/launches.c");
    for (options, cause) in [
        (&["--budget", "-1"][..], "a percentage of 0 or more"),
        (&["--budget", "nan"], "a percentage of 0 or more"),
        (&["--budget", "5ms"], "a percentage of 0 or more"),
        (&["--budget", "5", "--timing", "all"], "--timing all has no budget"),
    ] {
        let recording = record_with(Driver::Test, options, &[], &program, &["paused"]);
        assert_eq!(recording.output.status.code(), Some(2), "{options:?}");
        assert!(recording.stderr().contains(cause), "{}", recording.stderr());
    }
}

#[test]
fn auto_is_the_default_of_the_library_and_without_the_launcher() {
    let folder = tempfile::tempdir().unwrap();
    let (trace, logs) = (folder.path().join("trace"), folder.path().join("logs"));
    let command = || {
        let mut command = Driver::Test.command(program("programs/timing/launches.c"));
        command.arg("mixed").env(DEAR.0, DEAR.1);
        command
    };
    assert!(record(command(), &Options::new(&trace)).unwrap().status.success());
    succeed(command().env("LD_PRELOAD", shim_path().unwrap()).env("CLWEAVE_OUTPUT", &logs));
    for path in [trace, logs] {
        let tiny = timed(&Model::open(&path).unwrap(), "tiny");
        assert!((2000..4000).contains(&count(&tiny)), "{path:?}: {}", count(&tiny));
    }
}
