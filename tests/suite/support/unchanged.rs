//! Running a program both alone and under clweave.

use super::{Driver, Recording, record_with, text};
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
