//! `record --repeat`: numbered traces, one for each run.

use super::arguments::quoted;
use super::record::say;
use crate::record::{Error, Recorded, Recording, check_name, numbered, was_interrupted};
use crate::render::words::number;
use std::fs::File;
use std::io::{Seek, SeekFrom};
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
    /// Each with the number of its commands.
    traces: Vec<(PathBuf, usize)>,
    /// Standard input and where it stood, if it is a file.
    input: Option<(File, u64)>,
}

fn seekable_input() -> Option<(File, u64)> {
    #[cfg(unix)]
    let input = std::os::fd::AsFd::as_fd(&std::io::stdin()).try_clone_to_owned();
    #[cfg(windows)]
    let input = std::os::windows::io::AsHandle::as_handle(&std::io::stdin()).try_clone_to_owned();
    let mut file =
        Some(File::from(input.ok()?)).filter(|it| it.metadata().is_ok_and(|it| it.is_file()))?;
    let position = file.stream_position().ok()?;
    Some((file, position))
}

impl Series {
    /// Fails now if a later run could not have its name.
    pub fn new(name: PathBuf, count: u32) -> Result<Self, Error> {
        (1..=count).try_for_each(|number| check_name(&numbered(&name, number)))?;
        Ok(Self { name, count, begun: 0, traces: Vec::new(), input: seekable_input() })
    }

    /// Lets the next run read the same input, and gives the name of its trace.
    pub fn begin(&mut self) -> std::io::Result<PathBuf> {
        if let Some((file, position)) = &mut self.input {
            file.seek(SeekFrom::Start(*position))?;
        }
        self.begun += 1;
        Ok(numbered(&self.name, self.begun))
    }

    /// Call it when a program has started. However the series ends, a glob then finds only its traces.
    pub fn started(&self, recording: &Recording) {
        if self.begun == 1 && recording.set_aside_series(&self.name, self.count) > 0 {
            say("the earlier numbered traces are kept, each with .old added to its name");
        }
    }

    /// If the series ends with this run, it says why.
    pub fn after(&mut self, recorded: Option<&Recorded>) -> Step {
        self.traces.extend(recorded.map(|it| (it.path.clone(), it.census.commands)));
        let (step, why) = match recorded {
            // A program that stops cleanly on Ctrl-C has still done only part of its work.
            _ if was_interrupted() => (Step::Interrupted, "it was interrupted"),
            None => (Step::Failed, "it has no whole trace"),
            Some(it) if !it.status.success() => (Step::Failed, "the program failed"),
            Some(it) if it.census.calls == 0 => (Step::Failed, "its trace holds no OpenCL call"),
            Some(_) if self.begun < self.count => return Step::Again,
            Some(_) => {
                self.warn_of_other_work();
                say(&format!("next: `clweave diff --old TRACE... --new {}`", self.names()));
                return Step::Done;
            }
        };
        say(&format!("stopped at run {} of {}, because {why}", self.begun, self.count));
        step
    }

    fn warn_of_other_work(&self) {
        let counts = || self.traces.iter().map(|it| it.1);
        let (fewest, most) = (counts().min().unwrap_or(0), counts().max().unwrap_or(0));
        if most > 2 * fewest {
            say(&format!(
                "warning: the runs made from {} to {} commands, so they did not do the same work. \
                 A pipe feeds only the first; give the input as a file, and let no run reuse \
                 another's results",
                number(fewest),
                number(most)
            ));
        }
    }

    fn names(&self) -> String {
        Vec::from_iter(self.traces.iter().map(|it| quoted(&it.0.to_string_lossy()))).join(" ")
    }
}
