//! Several traces at once: their time axis, their imbalance, and their tables.

mod axis;
mod imbalance;
mod mpi;
mod tables;

use crate::support::*;
use crate::tests::scenario::scenario;
use crate::trace::{Anchor, Host, Trace};
use serde_json::Value;
use std::path::PathBuf;
use std::process::{Command, Output};

const MS: i64 = 1_000_000;

const OBJECTS: &str = "
    queue = clCreateCommandQueue
    data = clCreateBuffer size=4096
    step = clCreateKernel arguments=global
    clSetKernelArg step data
    halo = clCreateKernel arguments=global
    clSetKernelArg halo data
";

/// Iterations whose kernel runs for so many ms, and which then wait until `length` ms are over.
fn steps(count: usize, runs: i64, length: i64) -> String {
    let launch = format!("clEnqueueNDRangeKernel queue step runs={runs}ms @app.c:11");
    format!(
        "repeat {count}\n    {launch}\n    clFinish queue @app.c:12\n    sleep {}ms\n",
        length - runs
    )
}

/// Where and when a scenario is said to have run.
#[derive(Clone, Copy, Default)]
struct Place {
    rank: Option<u32>,
    host: u32,
    /// How much later than the others it began, and how far its wall clock is ahead.
    late_ms: i64,
    ahead_ms: i64,
}

fn rank(rank: u32) -> Place {
    Place { rank: Some(rank), ..Place::default() }
}

/// A folder of traces, named `0`, `1` and so on.
struct Job {
    folder: tempfile::TempDir,
    names: Vec<String>,
}

impl Job {
    fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), names: Vec::new() }
    }

    /// A rank on one host for each scenario.
    fn of<T: AsRef<str>>(ranks: impl IntoIterator<Item = T>) -> Self {
        ranks
            .into_iter()
            .zip(0..)
            .fold(Self::new(), |job, (text, at)| job.with(rank(at), text.as_ref()))
    }

    fn with(self, place: Place, text: &str) -> Self {
        let mut trace = Trace::open(&scenario(&[OBJECTS, text]).trace).unwrap();
        let name = format!("node{}", place.host);
        (trace.manifest.rank, trace.manifest.host) = (place.rank, name.clone());
        // Each host has been up for a day longer than the last.
        let up = i64::from(place.host) * 86_400_000 * MS;
        for process in &mut trace.manifest.processes {
            process.shift(up + place.late_ms * MS);
            let monotonic = process.clock[0].1;
            let wall = (monotonic as i64 - up + place.ahead_ms * MS + (1 << 60)) as u64;
            process.anchor = Some(Anchor { monotonic, wall, boot_gap: 0 });
            process.host = Host { name: name.clone(), ids: [place.host + 1, 1, 1] };
        }
        let mut bytes = Vec::new();
        trace.pack(&mut bytes, &|_, _| {}).unwrap();
        self.with_file(&bytes)
    }

    fn with_file(mut self, bytes: &[u8]) -> Self {
        let name = self.names.len().to_string();
        std::fs::write(self.path(&name), bytes).unwrap();
        self.names.push(name);
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// `clweave COMMAND TRACES... ARGUMENTS...`, from one line.
    fn command(&self, line: &str) -> Command {
        let (mut words, mut clweave) = (line.split(' '), Command::new(CLWEAVE));
        clweave.current_dir(&self.folder).args(words.next()).args(&self.names).args(words);
        clweave
    }

    fn run(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    #[track_caller]
    fn text(&self, line: &str) -> String {
        succeed(&mut self.command(line))
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.text(line)).unwrap()
    }

    /// The rows of each query, from DuckDB.
    #[track_caller]
    fn sql(&self, queries: &[&str]) -> Vec<Value> {
        let mut python = Command::new(tools().join("venv/bin/python"));
        python.current_dir(&self.folder).arg(repository("tests/programs/view/query.py"));
        serde_json::from_str(&succeed(python.args(queries))).unwrap()
    }
}

#[track_caller]
fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is not a list"))
}

/// To the nearest millisecond, which leaves out the microseconds that calls take.
#[track_caller]
fn ms(time: &Value) -> i64 {
    (time.as_i64().unwrap_or_else(|| panic!("{time} is no time")) + MS / 2).div_euclid(MS)
}

/// However the lines are wrapped.
#[track_caller]
fn assert_says(said: &str, words: &str) {
    assert!(Vec::from_iter(said.split_whitespace()).join(" ").contains(words), "{words}\n{said}");
}
