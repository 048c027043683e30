//! `record --repeat`.

use super::signals::inheriting;
use super::*;
use std::os::unix::process::ExitStatusExt;

/// `$n` counts the runs from 1, and a run makes `2 * (base + n)` commands before the script's end.
fn repeat(folder: &Path, count: &str, base: u32, end: &str) -> Output {
    let counter = tempfile::NamedTempFile::new().unwrap();
    let script =
        format!(r#"echo >> "$COUNTER"; n=$(wc -l < "$COUNTER"); "$0" work $(({base} + n)); {end}"#);
    let mut command = recorder(folder, &["--repeat", count, "-o", "a.clweave"], &script);
    inheriting(command.env("COUNTER", counter.path()), &[], &[]);
    command.output().unwrap()
}

#[test]
fn each_run_has_a_trace_and_a_glob_finds_no_earlier_one() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    assert_says(&repeat(folder, "3", 0, "true"), 0, "--new a.1.clweave a.2.clweave a.3.clweave`");
    assert_eq!(traces(folder), "a.1.clweave=2 a.2.clweave=4 a.3.clweave=6");
    assert_says(&repeat(folder, "2", 10, "true"), 0, "earlier numbered traces are kept");
    assert_eq!(
        traces(folder),
        "a.1.clweave=22 a.1.clweave.old=2 a.2.clweave=24 a.2.clweave.old=4 a.3.clweave.old=6"
    );
}

#[test]
fn a_failing_run_is_the_last_and_gives_its_status() {
    let folder = tempfile::tempdir().unwrap();
    let output = repeat(folder.path(), "5", 0, "[ $n = 1 ] || exit 7");
    assert_says(&output, 7, "stopped at run 2 of 5, because the program failed");
    assert_eq!(traces(folder.path()), "a.1.clweave=2 a.2.clweave=4");
}

#[test]
fn an_interrupt_ends_the_series_though_the_program_succeeds() {
    let folder = tempfile::tempdir().unwrap();
    let output = repeat(folder.path(), "5", 0, "trap '' INT; [ $n = 1 ] || kill -INT $PPID");
    assert_eq!(output.status.signal(), Some(libc::SIGINT));
    assert!(text(&output.stderr).contains("stopped at run 2 of 5, because it was interrupted"));
    assert_eq!(traces(folder.path()), "a.1.clweave=2 a.2.clweave=4");
}

#[test]
fn nothing_runs_or_moves_if_a_later_name_is_taken_or_the_program_is_missing() {
    let folder = tempfile::tempdir().unwrap();
    repeat(folder.path(), "2", 0, "true");
    let mut missing = Command::new(CLWEAVE);
    missing.current_dir(&folder).args(["record", "--repeat", "2", "-o", "a.clweave", "./nope"]);
    assert_says(&missing.output().unwrap(), 127, "cannot start");

    let notes = folder.path().join("a.3.clweave");
    std::fs::write(&notes, "my notes").unwrap();
    assert_says(&repeat(folder.path(), "3", 10, "true"), 2, "a.3.clweave is not a clweave trace");
    std::fs::remove_file(notes).unwrap();
    assert_eq!(traces(folder.path()), "a.1.clweave=2 a.2.clweave=4");
}

#[test]
fn every_run_reads_a_file_on_standard_input_and_a_pipe_gets_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    let record = |input: std::process::Stdio| {
        let (options, script) =
            (["--repeat", "2", "-o", "a.clweave"], r#"read n; "$0" work ${n:-1}"#);
        recorder(folder.path(), &options, script).stdin(input).output().unwrap()
    };
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "5\n").unwrap();
    let output = record(file.reopen().unwrap().into());
    assert_eq!(traces(folder.path()), "a.1.clweave=10 a.2.clweave=10", "{output:?}");

    let (pipe, mut writer) = std::io::pipe().unwrap();
    std::io::Write::write_all(&mut writer, b"5\n").unwrap();
    drop(writer);
    assert_says(&record(pipe.into()), 0, "the runs made from 2 to 10 commands");
}
