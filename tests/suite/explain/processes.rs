//! The time of several processes in one trace. The first process of each scenario is a shell.

use super::*;
use crate::support::{Driver, record_with};
use clweave::Analysis;
use clweave::explain::{Category, Changes, Explain, IdleCause, Part};
use clweave::model::Model;

const A: i64 = 200;
const B: i64 = 900;

/// In this scenario a line `a` or `b` runs that kernel and waits for it. A process that does so
/// begins with `start`.
fn run(text: &str) -> TraceFile {
    let expand = |line: &str| {
        let (indent, word) = line.split_at(line.len() - line.trim_start().len());
        let lines = match word {
            "start" => {
                "queue = clCreateCommandQueue\na = clCreateKernel\nb = clCreateKernel".into()
            }
            "a" | "b" => {
                let length = if word == "a" { A } else { B };
                format!(
                    "clEnqueueNDRangeKernel queue {word} runs={length}ms @app.c:5\nclFinish queue @app.c:6"
                )
            }
            _ => word.into(),
        };
        lines.lines().map(|line| format!("{indent}{line}\n")).collect::<String>()
    };
    scenario(&[&text.lines().map(expand).collect::<String>()])
}

fn analyse(text: &str) -> Analysis {
    sound(run(text).model())
}

/// The kernels on the critical path, such as `aab`. `why` must agree.
#[track_caller]
fn path(analysis: &Analysis) -> String {
    let explain = Explain::new(analysis);
    let commands = explain.path_costs(explain.span()).commands;
    let why = explain.why(*commands.last().unwrap()).filter_map(|step| step.node.command());
    assert!(Vec::from_iter(why).iter().rev().eq(&commands));
    commands.iter().map(|&id| analysis.model.name_of(id)).collect()
}

fn on_path(analysis: &Analysis, wanted: impl Fn(Part) -> bool) -> i64 {
    let segments = Explain::new(analysis).critical_path().into_iter();
    rounded(segments.filter(|it| wanted(it.part)).map(|it| it.end - it.start).sum())
}

/// What the replay saves if a kernel takes no time.
fn saving(analysis: &Analysis, name: &str) -> i64 {
    let mut changes = Changes::default();
    changes.scale(&analysis.model, name, 0.0).unwrap();
    let prediction = Explain::new(analysis).whatif(&changes).unwrap();
    rounded(prediction.span - prediction.predicted)
}

fn idle_for_others(analysis: &Analysis, queue: usize) -> i64 {
    let explain = Explain::new(analysis);
    rounded(
        explain.queue_times(queue.into(), [&[explain.span()]])[0].idle
            [IdleCause::OtherProcess as usize],
    )
}

/// As a trace from Windows or an earlier version has it.
fn without_origins(mut model: Model) -> Analysis {
    for call in model.calls.iter().rev() {
        let process = &mut model.processes[model.threads[call.thread].process];
        (process.began, process.ancestors, process.reaped) = (call.start, Vec::new(), None);
    }
    sound(model)
}

#[test]
fn processes_in_turn_are_all_on_the_path() {
    let trace = run("
        repeat 3
            process one
                start
                b
            join one
    ");
    for analysis in [sound(trace.model()), without_origins(trace.model())] {
        assert_eq!((&path(&analysis)[..], saving(&analysis, "b")), ("bbb", 3 * B));
        assert_eq!([0, 1, 2].map(|queue| idle_for_others(&analysis, queue)), [2 * B; 3]);
    }
    assert_prints(&trace, "processes-in-turn", &["report", "why q2#0"]);
}

#[test]
fn the_time_between_processes_is_the_scripts_and_the_rest_their_own() {
    let trace = run("
        process one
            start
            a
            work 100ms
            exit 0 leaking
        join one
        sleep 2s
        process two
            work 150ms
            start
            a
    ");
    let analysis = sound(trace.model());
    assert_eq!(on_path(&analysis, |part| matches!(part, Part::After(_))), 100);
    assert_eq!(on_path(&analysis, |part| matches!(part, Part::Host { .. })), 150);
    let report = report(&trace, &[]);
    assert_eq!(ms(&report["critical_path"]["by_name"]["(between processes)"]), 2000);
    assert_eq!(report["verdict"]["kind"], "between_processes");
}

/// A child that runs `a`, at any depth of a scenario's indentation.
fn child(indent: usize, join: &str) -> String {
    ["process child", "    start", "    a", join]
        .map(|line| format!("\n{:indent$}{line}", ""))
        .concat()
}

#[test]
fn a_parent_waits_for_the_children_that_it_runs() {
    let (reaped, unseen) = (child(0, "join child"), child(0, "join child unseen"));
    let in_shell = child(4, "join child");
    for (text, kernels) in [
        (format!("start\na\nprocess shell{in_shell}{in_shell}\njoin shell unseen\na"), 4),
        (format!("start\na{reaped}\na"), 3),
        (
            format!(
                "process parent\n    start\n    a{}\njoin parent{reaped}",
                child(4, "join child unseen")
            ),
            3,
        ),
        (format!("{unseen}\nstart\na"), 2),
        ("start\na\nexec\n    start\n    a".into(), 2),
        (format!("start\na\nexec{in_shell}{in_shell}"), 3),
        (format!("{reaped}{reaped}"), 2),
    ] {
        let analysis = analyse(&text);
        assert_eq!(
            (path(&analysis), saving(&analysis, "a")),
            ("a".repeat(kernels), kernels as i64 * A),
            "{text}"
        );
    }
}

/// A parent that runs `a`, starts a child, does something meanwhile, reaps it and runs `a` again.
fn parent(kernel: &str, meanwhile: &str, join: &str) -> TraceFile {
    run(&format!("start\na\nprocess child\n    start\n    {kernel}\n{meanwhile}\n{join}\na"))
}

#[test]
fn a_parent_that_waits_is_not_to_blame() {
    let trace = parent("b", "", "join child unseen");
    for analysis in [sound(trace.model()), without_origins(trace.model())] {
        assert_eq!((&path(&analysis)[..], idle_for_others(&analysis, 0)), ("aba", B));
    }
    assert_eq!(path(&sound(parent("b", "a", "join child").model())), "aba");
}

#[test]
fn a_parent_that_is_busy_did_not_wait_for_its_child() {
    let analysis = sound(parent("a", "work 2s", "join child").model());
    assert_eq!(path(&analysis), "aa");
    assert_eq!(on_path(&analysis, |it| it.category(&analysis.model) == Category::Host), 2000);
    assert_eq!(path(&sound(parent("a", "b\nb", "join child").model())), "abba");
}

/// Two processes side by side, the second after a delay. Commas part their lines.
fn side_by_side(one: &str, delay: &str, two: &str) -> String {
    let [one, two] = [one, two].map(|lines| lines.replace(", ", "\n    "));
    format!("process one\n    {one}\nsleep {delay}\nprocess two\n    {two}\njoin one\njoin two")
}

#[test]
fn processes_side_by_side_share_no_loop() {
    let rounds = |sleep| format!("start{}", format!(", a, sleep {sleep}").repeat(20));
    let analysis = analyse(&side_by_side(&rounds("3070ms"), "1s", &rounds("4330ms")));
    assert_eq!(Explain::new(&analysis).main_loop().unwrap().count(), 20);
}

#[test]
fn processes_side_by_side_are_not_chained() {
    let analysis = analyse(&side_by_side("start, b, b", "0s", "start, a"));
    assert_eq!((&path(&analysis)[..], saving(&analysis, "a")), ("bb", 0));
    // One makes its first call, or goes on, just after the other has ended.
    assert_eq!(path(&analyse(&side_by_side("start, b", "0s", "work 901ms, start, a"))), "a");
    assert_eq!(
        path(&analyse(&side_by_side("start, a, work 1101ms, a", "400ms", "start, b"))),
        "aa"
    );
}

#[test]
fn nothing_follows_a_process_that_nobody_waited_for() {
    let between = |lines: &str| run(&(child(0, lines) + &child(0, "join child"))).model();
    let in_background = |mut model: Model| {
        model.processes[0].job = Some(model.processes[0].pid);
        model
    };
    let mut awaited = in_background(between("join child\nsleep 3s"));
    awaited.processes[0].reaped_last = true;
    for (model, runs) in [
        (awaited, 2),
        (between("join child\nsleep 3s"), 2),
        (between("sleep 3s\njoin child"), 1),
        (in_background(between("join child\nsleep 3s")), 1),
        (in_background(between("join child")), 2),
    ] {
        assert_eq!(saving(&sound(model), "a"), runs * A);
    }
}

#[test]
fn the_shim_notes_which_background_job_a_process_is_in() {
    let program = crate::support::program("programs/explain/ticks.c");
    let script = r#""$0" 1 0; "$0" 1 0 & wait; ("$0" 1 0; "$0" 1 0; true) & wait"#;
    // The tests may themselves be a background job.
    let arguments = ["--default-signal", "sh", "-c", script, program.to_str().unwrap()];
    let model = record_with(Driver::Test, &[], &[], "env", &arguments).succeeded().model();
    let [front, alone, one, two] = &model.processes.raw[..] else { panic!() };
    let group = Some(one.ancestors[0]);
    assert_eq!([front.job, alone.job, one.job, two.job], [None, Some(alone.pid), group, group]);
    assert!(alone.reaped_last);

    let beside = r#"sleep 60 & "$0" 1 0; kill $!"#;
    let arguments = ["-c", beside, program.to_str().unwrap()];
    let model = record_with(Driver::Test, &[], &[], "sh", &arguments).succeeded().model();
    assert!(model.processes[0].reaped.is_some() && !model.processes[0].reaped_last);
}

#[test]
fn a_process_follows_all_that_ran_side_by_side_before_it() {
    let analysis = analyse(&(side_by_side("start, a, a", "0s", "start, b, b") + &child(0, "")));
    // Without `b`, the other process still takes its time.
    assert_eq!((&path(&analysis)[..], saving(&analysis, "b")), ("bba", 2 * B - 2 * A));
}

#[test]
fn a_pool_of_processes_forms_lines() {
    let analysis = analyse(
        "
        repeat 2
            sleep 1us
            process line
                repeat 2
                    process job
                        start
                        b
                    join job
        ",
    );
    assert_eq!((&path(&analysis)[..], saving(&analysis, "b")), ("bb", 2 * B));
}

#[test]
fn a_chain_of_real_processes_is_recorded_and_followed() {
    let program = crate::support::program("programs/explain/ticks.c");
    let script = ["-c", r#""$0" 1 0; "$0" 1 0; exec "$0" 1 0"#, program.to_str().unwrap()];
    let analysis = sound(record_with(Driver::Test, &[], &[], "sh", &script).succeeded().model());
    let (model, explain) = (&analysis.model, Explain::new(&analysis));
    let steps = explain.why(model.commands.last_idx());
    let mut chain = Vec::from_iter(steps.filter_map(|step| explain.process_of(step.node)));
    chain.dedup();
    assert_eq!(chain, [2, 1, 0]);
}

/// What the scenarios above take for granted.
#[test]
fn the_shim_notes_when_a_process_began_under_which_others_and_when_it_was_reaped() {
    let program = crate::support::program("cases/fork_exec.c");
    let script = ["-c", r#""$0"; "$0" child; true"#, program.to_str().unwrap()];
    let model = record_with(Driver::Test, &[], &[], "sh", &script).succeeded().model();
    let [parent, child, next] = &model.processes.raw[..] else { panic!("{:?}", model.processes) };
    let shell = model.program_exit.unwrap().pid;
    assert_eq!([parent.ancestors[0], next.ancestors[0]], [shell; 2]);
    assert_eq!(child.ancestors[..2], [parent.pid, shell]);
    let [child_reaped, parent_reaped] = [child, parent].map(|it| it.reaped.unwrap());
    let order = [
        parent.began,
        model.calls.raw[0].start,
        child.began,
        child_reaped,
        parent_reaped,
        next.began,
    ];
    assert!(order.is_sorted_by(|a, b| a < b), "{order:?}");
}
