//! `clweave record` loses no data, and starts and ends a program as a shell would.

mod files;
mod hosts;
mod repeat;
mod sharing;
mod signals;
mod starting;

use crate::support::*;
use crate::tests::record::{clweave_in, kill, names};
use clweave::model::Model;
use std::path::Path;
use std::process::{Command, Output};

/// `clweave record OPTIONS -- sh -c SCRIPT`. In the script, `$0 work N` makes 2N commands.
fn recorder(folder: &Path, options: &[&str], script: &str) -> Command {
    let mut command = Driver::Test.command(CLWEAVE);
    command.current_dir(folder).arg("record").args(options).args(["--", "sh", "-c", script]);
    command.arg(program("programs/children/family.c"));
    command
}

fn record_script(folder: &Path, script: &str) -> Output {
    recorder(folder, &[], script).output().unwrap()
}

/// Each file's name, and how many commands it holds.
#[track_caller]
fn traces(folder: &Path) -> String {
    let count = |name| Model::open(folder.join(name)).unwrap().commands.len();
    let all: Vec<_> =
        names(folder).into_iter().map(|it| format!("{it}={}", count(it.clone()))).collect();
    all.join(" ")
}

#[track_caller]
fn assert_says(output: &Output, code: i32, words: &str) {
    let said = text(&output.stderr);
    assert!(
        output.status.code() == Some(code) && said.contains(words),
        "{}\n{said}",
        output.status
    );
}
