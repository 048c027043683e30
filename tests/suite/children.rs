//! A program's children all land in one trace, process by process.

use crate::support::*;
use crate::tests::counts::timed;
use clweave::model::Model;

const FAMILY: &str = "programs/children/family.c";
pub const MPIRUN: [&str; 9] = [
    "--allow-run-as-root",
    "--oversubscribe",
    "--mca",
    "plm",
    "isolated",
    "-np",
    "3",
    "--bind-to",
    "none",
];

/// How many commands each process made; all must have their times.
#[track_caller]
pub fn commands_by_process(model: &Model) -> Vec<usize> {
    let mut made = vec![0; model.processes.len()];
    for command in &model.commands {
        made[model.threads[model.calls[command.call].thread].process.index()] += 1;
    }
    assert_eq!(timed(model), model.commands.len());
    made
}

fn sorted(mut numbers: Vec<usize>) -> Vec<usize> {
    numbers.sort_unstable();
    numbers
}

#[test]
fn exec_starts_a_new_process_under_the_same_pid() {
    let model = record(Driver::Pocl, FAMILY, &["exec"]).succeeded().model();
    assert_eq!(commands_by_process(&model), [2, 4]);
    let [before, after] = &model.processes.raw[..] else { panic!() };
    assert_eq!(before.pid, after.pid);
    assert_eq!((&*before.argv[1], &*after.argv[1]), ("exec", "work"));
}

#[test]
fn a_forked_child_has_its_own_records_and_inherits_unknown_objects() {
    let model = record(Driver::Test, FAMILY, &["fork"]).succeeded().model();
    assert_eq!(commands_by_process(&model), [8, 10]);
    let created: Vec<_> = model.queues.iter().map(|queue| queue.created.is_some()).collect();
    assert_eq!(created, [true, false, true]);
}

#[test]
fn forking_while_another_thread_records_is_safe() {
    let run = record_with(Driver::Test, &["--timing", "all"], &[], program(FAMILY), &["busy"]);
    let made = commands_by_process(&run.succeeded().model());
    assert_eq!(made[1..], [2; 20]);
}

#[test]
fn posix_spawn_system_and_vfork() {
    let model = record(Driver::Pocl, FAMILY, &["spawn"]).succeeded().model();
    assert_eq!(commands_by_process(&model), [2, 4, 6, 8]);
}

#[test]
fn a_child_that_outlives_the_program_runs_on_and_is_named() {
    let run = record(Driver::Test, FAMILY, &["orphan"]).succeeded();
    assert_eq!(run.stdout(), "the orphan is done\n");
    let model = run.model();
    assert_eq!(commands_by_process(&model), [2, 4]);
    assert!(
        run.stderr().contains(&format!("Process {} was still running", model.processes[1].pid))
    );
}

#[test]
fn a_shell_script() {
    let script = r#"cd /; "$0" work 1 & "$0" work 2 | cat; wait; (exec "$0" work 3); exit 7"#;
    let family = program(FAMILY);
    let run = record_unchanged(Driver::Pocl, &[], "sh", &["-c", script, family.to_str().unwrap()]);
    assert_eq!(run.output.status.code(), Some(7));
    assert_eq!(sorted(commands_by_process(&run.model())), [2, 4, 6]);
}

#[test]
fn python_multiprocessing() {
    let script = repository("tests/programs/children/pool.py");
    for method in ["fork", "spawn", "forkserver"] {
        let arguments = [script.to_str().unwrap(), method];
        let run = record_with(Driver::Pocl, &[], &[], "/usr/bin/python3", &arguments).succeeded();
        assert_eq!(run.stdout(), "done\n");
        assert_eq!(sorted(commands_by_process(&run.model())), [2, 4, 6], "{method}");
    }
}

#[test]
fn mpirun_under_record_gives_one_trace() {
    let family = program(FAMILY);
    let arguments = [&MPIRUN[..], &[family.to_str().unwrap(), "work", "rank"]].concat();
    let model = record_with(Driver::Pocl, &[], &[], "mpirun", &arguments).succeeded().model();
    let mut made = commands_by_process(&model);
    // mpirun itself may list the OpenCL devices.
    made.retain(|&commands| commands != 0);
    assert_eq!(sorted(made), [2, 4, 6]);
}

#[test]
fn record_under_mpirun_gives_a_trace_for_each_rank() {
    let folder = tempfile::tempdir().unwrap();
    let mut mpirun = Driver::Pocl.command("mpirun");
    mpirun.current_dir(&folder).args(MPIRUN).args([
        CLWEAVE,
        "record",
        "-o",
        "{rank}.clweave",
        "--",
    ]);
    succeed(mpirun.arg(program(FAMILY)).args(["work", "rank"]));
    for rank in 0..3 {
        let model = Model::open(folder.path().join(format!("{rank}.clweave"))).unwrap();
        assert_eq!(model.rank, Some(rank));
        assert_eq!(commands_by_process(&model), [2 * rank as usize + 2]);
    }
}
