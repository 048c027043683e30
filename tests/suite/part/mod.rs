//! Recording only a part of a run: windows, the flight recorder, and Python's blocks.

mod flicker;
mod last;
mod left_out;
mod switches;
mod windows;

pub use flicker::assert_no_new_finding;

use crate::support::*;
use clweave::model::Model;
use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Stdio};

const SOURCE: &str = "programs/part/part.c";

fn part(driver: Driver, options: &[&str], arguments: &[&str]) -> Recording {
    record_with(driver, options, &[], program(SOURCE), arguments)
}

/// The kinds of a trace's findings, sorted.
fn kinds(trace: &TraceFile) -> Vec<String> {
    let checked = trace.json("check", &["--json"]);
    let findings = checked["findings"].as_array().unwrap().iter();
    let mut kinds = Vec::from_iter(findings.map(|it| it["kind"].as_str().unwrap().to_owned()));
    kinds.sort();
    kinds
}

#[track_caller]
fn assert_passes(trace: &TraceFile) {
    let output = trace.run("check", &[]);
    assert!(output.status.success() && kinds(trace).is_empty(), "{}", text(&output.stdout));
}

fn lines(model: &Model) -> Vec<String> {
    model.commands.iter().map(|command| model.site_of(command.call).to_string()).collect()
}

/// A `record` that is still running.
struct Running {
    child: Child,
    output: Lines<BufReader<ChildStdout>>,
    file: TraceFile,
}

impl Running {
    fn new(options: &[&str], arguments: &[&str]) -> Self {
        let (file, mut record) = (TraceFile::absent(), Driver::Test.command(CLWEAVE));
        record.current_dir(&file.folder).arg("record").args(options).arg("--");
        record.arg(program(SOURCE)).args(arguments);
        record.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = record.spawn().unwrap();
        Self { output: BufReader::new(child.stdout.take().unwrap()).lines(), child, file }
    }

    fn line(&mut self) -> String {
        self.output.next().unwrap().unwrap()
    }

    fn logs(&self) -> std::path::PathBuf {
        let entries = self.file.folder.path().read_dir().unwrap();
        entries.map(|entry| entry.unwrap().path()).find(|path| path.is_dir()).unwrap()
    }

    fn finish(self) -> Recording {
        Recording { output: self.child.wait_with_output().unwrap(), file: self.file }
    }
}

/// The numbers of the parts in a folder of logs.
fn parts(logs: &std::path::Path) -> Vec<u32> {
    let names = logs.read_dir().unwrap().map(|it| it.unwrap().file_name().into_string().unwrap());
    let number = |name: String| name.strip_suffix(".part")?.rsplit('.').next()?.parse().ok();
    let mut parts = Vec::from_iter(names.filter_map(number));
    parts.sort();
    parts
}
