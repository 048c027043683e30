//! Running a program both alone and under clweave.

use super::{Driver, Recording, record_with, text};
use clweave::graph::Graph;
use clweave::model::Model;
use std::ffi::OsStr;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

/// Records a program, and checks that it prints and exits as it does alone.
#[track_caller]
pub fn record_unchanged(
    driver: Driver,
    environment: &[(&str, &str)],
    program: impl AsRef<OsStr>,
    arguments: &[&str],
) -> Recording {
    let mut command = driver.command(&program);
    let alone = command.envs(environment.iter().copied()).args(arguments).output().unwrap();
    let run = record_with(driver, &[], environment, &program, arguments);
    let code = |status: ExitStatus| status.code().or(status.signal().map(|signal| 128 + signal));
    assert_eq!(
        (run.stdout(), code(run.output.status)),
        (text(&alone.stdout), code(alone.status)),
        "{command:?}\nalone:\n{}recorded:\n{}",
        text(&alone.stderr),
        run.stderr()
    );
    run
}

/// Contexts, queues, commands and cross-queue edges.
pub fn counts(model: &Model) -> [usize; 4] {
    let edges = Graph::new(model).cross_queue_edges();
    [model.contexts.len(), model.queues.len(), model.commands.len(), edges]
}

/// How many commands the driver gave an end time for.
pub fn timed(model: &Model) -> usize {
    let outcomes = model.commands.iter().filter_map(|command| command.outcome);
    outcomes.filter(|outcome| outcome.status == 0 && outcome.times[3] != 0).count()
}
