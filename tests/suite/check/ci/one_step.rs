//! `check -- PROGRAM`.

use super::{Run, check};
use crate::support::{CLWEAVE, Driver, program, record, test_on, text};
use std::io::{BufRead, BufReader};
use std::process::Stdio;

const SOURCE: &str = "programs/check/qualifiers.c";

/// In a folder of its own, which is given too.
fn one_step(
    driver: Driver,
    flags: &[&str],
    source: &str,
    arguments: &[&str],
) -> (Run, tempfile::TempDir) {
    let (folder, program) = (tempfile::tempdir().unwrap(), program(source));
    let words = [flags, &["--", program.to_str().unwrap()], arguments].concat();
    (check(driver, folder.path(), &words), folder)
}

#[test]
fn it_records_deeply_says_so_and_leaves_the_trace() {
    let (run, folder) = one_step(Driver::Test, &[], "cases/buffer_race.c", &[]);
    run.assert(1, &["error[race]", "every byte", "whole stack", "-cl-kernel-arg-info"]);
    let model = clweave::model::Model::open(folder.path().join("trace.clweave")).unwrap();
    assert!(!model.processes[0].default_stacks);
    // `--` before a trace only ends the options.
    let again = check(Driver::Test, folder.path(), &["--", "trace.clweave"]);
    assert_eq!((again.code(), format!("done\n{}", again.stdout())), (1, run.stdout()));

    let script = "echo $CLWEAVE_WATCH_HOST_DATA $CLWEAVE_TIMING";
    let named = check(Driver::Test, folder.path(), &["-o", "a.clweave", "--", "sh", "-c", script]);
    assert!(named.stdout().starts_with("1 all\n") && folder.path().join("a.clweave").exists());
}

#[test]
fn unknown_is_not_green() {
    let folder = tempfile::tempdir().unwrap();
    let run = |words: &[&str]| check(Driver::Test, folder.path(), words);
    run(&["--", "true"]).assert(2, &["incomplete, because the trace holds no OpenCL call"]);
    run(&["--", "./missing"]).assert(127, &["./missing"]);
    run(&["--baseline", "no.json", "--", "touch", "ran"]).assert(2, &["cannot read the baseline"]);
    assert!(!folder.path().join("ran").exists());
    run(&["--hang-after", "5s"]).assert(2, &["PROGRAM"]);

    let (failed, _) = one_step(Driver::Pocl, &["--json"], SOURCE, &["build", "3"]);
    failed.assert(2, &["exited with status 3", "incomplete, because the program failed"]);
    assert_eq!(
        [&failed.json()["conclusion"], &failed.json()["gap"]],
        ["incomplete", "program-failed"]
    );
    one_step(Driver::Pocl, &[], "cases/crash_midrun.c", &[]).0.assert(1, &["error[crash]"]);
}

#[test]
fn a_document_has_standard_output_to_itself() {
    for flag in ["--json", "--sarif"] {
        let (run, _) = one_step(Driver::Pocl, &[flag], SOURCE, &[]);
        assert!(run.json().is_object() && text(&run.0.stderr).contains("build: 0"));
        assert_eq!(run.code(), 0);
    }
}

#[test]
fn a_hang_is_explained_meanwhile_and_reported_after_an_interrupt() {
    use std::os::unix::process::ExitStatusExt;
    let folder = tempfile::tempdir().unwrap();
    let mut command = Driver::Test.command(CLWEAVE);
    command.current_dir(&folder).args(["check", "--json", "--hang-after", "0.1", "--"]);
    command.arg(program("programs/check/faults.c")).arg("blocked_until_input");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let (_input, mut said) =
        (child.stdin.take(), BufReader::new(child.stderr.take().unwrap()).lines());
    assert!(said.any(|line| line.unwrap().contains("has been in clFinish")));
    // SAFETY: it has no precondition.
    unsafe { libc::kill(child.id() as i32, libc::SIGTERM) };
    let run = Run(child.wait_with_output().unwrap());
    assert_eq!(run.json()["findings"][0]["kind"], "hang");
    assert_eq!(run.0.status.signal(), Some(libc::SIGTERM));
}

#[test]
fn qualifiers_settle_a_possible_race() {
    for mode in ["build", "link", "binary"] {
        let plain = record(Driver::Pocl, SOURCE, &[mode]).succeeded();
        assert_eq!(plain.json("check", &["--json"])["findings"][0]["kind"], "possible-race");
        one_step(Driver::Pocl, &[], SOURCE, &[mode]).0.assert(0, &["commands: no findings."]);
    }
}

fn the_program_sees_its_own_build(driver: Driver) {
    for mode in ["build", "own", "callback", "link", "binary", "broken"] {
        let plain = driver.command(program(SOURCE)).arg(mode).output().unwrap();
        let deep = one_step(driver, &[], SOURCE, &[mode]).0.stdout();
        let plain = text(&plain.stdout);
        assert!(plain.contains("options") && deep.starts_with(&plain), "{mode}:\n{plain}\n{deep}");
    }
}
test_on!(the_program_sees_its_own_build: Pocl, Intel);

#[test]
fn a_driver_that_refuses_the_option_builds_without_it() {
    let folder = tempfile::tempdir().unwrap();
    let run = |version: &str, mode: &str| {
        let mut command = Driver::Test.command(CLWEAVE);
        command.env("TEST_DRIVER_REFUSE", "clBuildProgram=-43@1").env("NO_BUILD_INFO", "1");
        command.env("TEST_DRIVER_PLATFORMS", version).current_dir(&folder);
        Run(command.args(["check", "--"]).arg(program(SOURCE)).arg(mode).output().unwrap())
    };
    run("OpenCL 3.0", "build").assert(0, &["build: 0", "no findings"]);
    run("OpenCL 3.0", "callback").assert(0, &["build: 0", "callbacks: 1"]);
    // Nothing is added to these, so the one refusal is the program's own.
    run("OpenCL 1.1", "build").assert(2, &["build: -43"]);
    run("OpenCL 3.0", "own").assert(2, &["build: -43"]);
}
