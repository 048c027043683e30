//! The time of several processes in one trace. The test driver's kernels take exactly their scripted
//! time, so what is asserted does not depend on how long processes take to start.

use crate::support::{Driver, Recording, program, record_with, text};
use clweave::Analysis;
use clweave::explain::{Category, Changes, Explain, IdleCause, Part};
use clweave::model::{Model, Ns};

const MS: Ns = 1_000_000;
const A: Ns = 200 * MS;
const B: Ns = 900 * MS;

/// Records a script in which `$P` is the program.
fn run(script: &str) -> Recording {
    let program = program("programs/explain/processes.c");
    let environment =
        [("P", program.to_str().unwrap()), ("TEST_DRIVER_COMMANDS", "a=200ms,b=900ms")];
    record_with(Driver::Test, &[], &environment, "sh", &["-c", script]).succeeded()
}

fn analyse(script: &str) -> Analysis {
    Analysis::new(run(script).model())
}

/// The kernels on the critical path, such as `aab`. It must tile the span, and `why` must agree.
#[track_caller]
fn path(analysis: &Analysis) -> String {
    let explain = Explain::new(analysis);
    let (segments, span) = (explain.critical_path(), explain.span());
    let end = segments.iter().try_fold(span.start, |at, it| (it.start == at).then_some(it.end));
    assert_eq!(end, Some(span.end), "{segments:?}");
    let commands = explain.path_costs(span).commands;
    let why = explain.why(*commands.last().unwrap()).filter_map(|step| step.node.command());
    assert!(Vec::from_iter(why).iter().rev().eq(&commands));
    commands.iter().map(|&id| analysis.model.name_of(id)).collect()
}

fn on_path(analysis: &Analysis, wanted: impl Fn(Part) -> bool) -> Ns {
    let segments = Explain::new(analysis).critical_path().into_iter();
    segments.filter(|it| wanted(it.part)).map(|it| it.end - it.start).sum()
}

/// What the replay saves if a kernel takes no time.
fn saving(analysis: &Analysis, name: &str) -> Ns {
    let mut changes = Changes::default();
    changes.scale(&analysis.model, name, 0.0).unwrap();
    let prediction = Explain::new(analysis).whatif(&changes).unwrap();
    prediction.span - prediction.predicted
}

fn idle(analysis: &Analysis, queue: usize, cause: IdleCause) -> Ns {
    let explain = Explain::new(analysis);
    explain.queue_time(queue.into(), explain.span()).idle[cause as usize]
}

/// A wrong link is off by a whole kernel.
#[track_caller]
fn assert_near(time: Ns, expected: Ns) {
    assert!((time - expected).abs() <= A / 2, "{time} is not {expected}");
}

/// As a trace from Windows or an earlier version has it.
fn without_origins(mut model: Model) -> Analysis {
    for call in model.calls.iter().rev() {
        let process = &mut model.processes[model.threads[call.thread].process];
        (process.began, process.ancestors, process.reaped) = (call.start, Vec::new(), None);
    }
    Analysis::new(model)
}

#[test]
fn processes_in_turn_are_all_on_the_path() {
    let recording = run("$P b; $P b; $P b");
    for analysis in [Analysis::new(recording.model()), without_origins(recording.model())] {
        assert_eq!(path(&analysis), "bbb");
        assert_near(saving(&analysis, "b"), 3 * B);
        assert!((0..3).all(|queue| idle(&analysis, queue, IdleCause::OtherProcess) >= 2 * B));
    }
    let report = recording.json("report", &["--json"]);
    assert_eq!(report["verdict"]["kind"], "kernel");
    assert_near(report["advice"][0]["saving_ns"].as_i64().unwrap(), 3 * B);
    let why = text(&recording.run("why", &["q2#0"]).stdout);
    assert!(why.contains("q0#0") && why.contains("in a process that it seems"), "{why}");
}

#[test]
fn the_time_between_processes_is_the_scripts_and_the_rest_their_own() {
    let recording = run("$P a 100; sleep 2; $P 150 a");
    let analysis = Analysis::new(recording.model());
    assert!(on_path(&analysis, |part| matches!(part, Part::After(_))) >= 100 * MS);
    assert!(on_path(&analysis, |part| matches!(part, Part::Host { .. })) >= 150 * MS);
    let report = recording.json("report", &["--json"]);
    let between = &report["critical_path"]["by_name"]["(between processes)"];
    assert!(between.as_i64() >= Some(2000 * MS), "{report}");
    assert_eq!(report["verdict"]["kind"], "between_processes");
}

#[test]
fn a_parent_waits_for_the_children_that_it_runs() {
    for (script, kernels) in [
        ("$P a \"system=$P a; $P a\" a", "aaaa"),
        ("$P a \"spawn=$P a\" wait a", "aaa"),
        ("$P a \"system=$P a\"; $P a", "aaa"),
        ("$P \"system=$P a\" a", "aa"),
        ("$P a \"exec=exec $P a\"", "aa"),
        ("$P a \"exec=$P a; $P a; true\"", "aaa"),
        ("$P fork a fork a", "aa"),
    ] {
        let analysis = analyse(script);
        assert_eq!(path(&analysis), kernels, "{script}");
        assert_near(saving(&analysis, "a"), kernels.len() as Ns * A);
    }
}

#[test]
fn a_parent_that_waits_is_not_to_blame() {
    let recording = run("$P a \"system=$P b\" a");
    for analysis in [Analysis::new(recording.model()), without_origins(recording.model())] {
        assert_eq!(path(&analysis), "aba");
        assert!(idle(&analysis, 0, IdleCause::OtherProcess) >= B);
    }
    // It works beside its child at first.
    assert_eq!(path(&analyse("$P a \"spawn=$P b\" a wait a")), "aba");
}

#[test]
fn a_parent_that_is_busy_did_not_wait_for_its_child() {
    let analysis = analyse("$P a \"spawn=exec $P a\" 2000 wait a");
    assert_eq!(path(&analysis), "aa");
    assert!(on_path(&analysis, |it| it.category(&analysis.model) == Category::Host) >= 2000 * MS);
    assert_eq!(path(&analyse("$P a \"spawn=$P a\" b b wait a")), "abba");
}

#[test]
fn processes_side_by_side_are_not_chained() {
    // In the last two, one makes its first call or goes on just after the other has ended.
    for (script, kernels) in [
        ("$P b b & $P a & wait", "bb"),
        ("$P b & $P 1000 a & wait", "a"),
        ("$P a 1300 a & (sleep 0.4; $P b) & wait", "aa"),
    ] {
        let analysis = analyse(script);
        assert_eq!(path(&analysis), kernels, "{script}");
    }
    assert_eq!(saving(&analyse("$P b b & $P a & wait"), "a"), 0);
}

#[test]
fn a_process_follows_all_that_ran_side_by_side_before_it() {
    let analysis = analyse("$P a a & $P b b & wait; $P a");
    assert_eq!(path(&analysis), "bba");
    // Without `b`, the other process still takes its time.
    let ends = [0, 1].map(|index| analysis.model.processes[index].last_seen);
    let saved = saving(&analysis, "b");
    assert!((B..=ends[0].abs_diff(ends[1]) as Ns + A).contains(&saved), "{saved} {ends:?}");
}

#[test]
fn a_pool_of_processes_forms_lines() {
    let analysis = analyse("printf '%s\\n' b b b b | xargs -P 2 -n 1 $P");
    assert_eq!(path(&analysis), "bb");
    assert_near(saving(&analysis, "b"), 2 * B);
}
