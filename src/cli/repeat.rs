//! `record --repeat`: numbered traces, one for each run.

use super::arguments::quoted;
use super::record::say;
use crate::record::{Error, Recorded, Recording, check_name, numbered, was_interrupted};
use std::path::PathBuf;

/// What follows a run.
#[derive(Clone, Copy)]
pub enum Step {
    Again,
    Done,
    Failed,
    Interrupted,
}

pub struct Series {
    /// What `-o` gave.
    name: PathBuf,
    count: u32,
    /// How many runs have begun.
    begun: u32,
    traces: Vec<PathBuf>,
}

impl Series {
    /// Fails now if a later run could not have its name.
    pub fn new(name: PathBuf, count: u32) -> Result<Self, Error> {
        (1..=count).try_for_each(|number| check_name(&numbered(&name, number)))?;
        Ok(Self { name, count, begun: 0, traces: Vec::new() })
    }

    /// The name of the next run's trace.
    pub fn next_name(&mut self) -> PathBuf {
        self.begun += 1;
        numbered(&self.name, self.begun)
    }

    /// Call it when a program has started. However the series ends, a glob then finds only its traces.
    pub fn started(&self, recording: &Recording) {
        if self.begun == 1 && recording.set_aside_series(&self.name, self.count) > 0 {
            say("the earlier numbered traces are kept, each with .old added to its name");
        }
    }

    /// If the series ends with this run, it says why.
    pub fn after(&mut self, recorded: Option<&Recorded>) -> Step {
        self.traces.extend(recorded.map(|it| it.path.clone()));
        let (step, why) = match recorded {
            // A program that stops cleanly on Ctrl-C has still done only part of its work.
            _ if was_interrupted() => (Step::Interrupted, "it was interrupted"),
            None => (Step::Failed, "it has no whole trace"),
            Some(it) if !it.status.success() => (Step::Failed, "the program failed"),
            Some(it) if it.census.calls == 0 => (Step::Failed, "it made no OpenCL call"),
            Some(_) if self.begun < self.count => return Step::Again,
            Some(_) => {
                say(&format!("next: `clweave diff --old TRACE... --new {}`", self.names()));
                return Step::Done;
            }
        };
        say(&format!("stopped at run {} of {}, because {why}", self.begun, self.count));
        step
    }

    fn names(&self) -> String {
        Vec::from_iter(self.traces.iter().map(|it| quoted(&it.to_string_lossy()))).join(" ")
    }
}
