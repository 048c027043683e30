//! Runs one probe in a child process, and says what became of it.

use super::Doctor;
use super::probe::Question;
use crate::model::Model;
use crate::record::{Options, Recording, Timing};
use serde::de::DeserializeOwned;
use std::fs::File;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use wait_timeout::ChildExt;

const ANSWER: &str = "answer";
const SAID: &str = "said";

/// An answer, or what happened instead, in words that can follow the name of a call.
type Outcome<T> = Result<T, String>;

impl Doctor {
    pub(super) fn ask<T: DeserializeOwned>(&self, question: &Question) -> Outcome<T> {
        let folder = tempfile::tempdir().map_err(untried)?;
        let mut child =
            self.command(question, folder.path()).and_then(|mut it| it.spawn()).map_err(untried)?;
        let status = child.wait_timeout(self.time_limit).map_err(untried)?;
        if status.is_none() {
            child.kill().and_then(|()| child.wait()).map_err(untried)?;
        }
        self.answer(status, folder.path())
    }

    /// Asks with the shim inside the child.
    pub(super) fn ask_recorded<T: DeserializeOwned>(
        &self,
        question: &Question,
        timing: Timing,
    ) -> Outcome<(T, Model)> {
        let folder = tempfile::tempdir().map_err(untried)?;
        let command = self.command(question, folder.path()).map_err(untried)?;
        let options = Options { timing, ..Options::new(folder.path().join("trace")) };
        let mut recording = Recording::start(command, &options).map_err(untried)?;
        let in_time = recording.end_within(self.time_limit).map_err(untried)?;
        let recorded = recording.finish(&|_, _| {}).map_err(untried)?;
        let answer = self.answer(in_time.then_some(recorded.status), folder.path())?;
        Ok((answer, Model::open(recorded.path).map_err(untried)?))
    }

    fn command(&self, question: &Question, folder: &Path) -> std::io::Result<Command> {
        let (mut command, said) =
            (Command::new(&self.executable), File::create(folder.join(SAID))?);
        command.arg("probe").arg(serde_json::to_string(question)?).arg(folder.join(ANSWER));
        command.stdin(Stdio::null()).stdout(said.try_clone()?).stderr(said);
        // opencl3 would take its calls to that loader, and not to the one in the table.
        command.env_remove("OPENCL_DYLIB_PATH");
        Ok(command)
    }

    /// An answer stands even if the driver then crashed or hung on its way out.
    fn answer<T: DeserializeOwned>(&self, status: Option<ExitStatus>, folder: &Path) -> Outcome<T> {
        let json = std::fs::read(folder.join(ANSWER)).unwrap_or_default();
        serde_json::from_slice(&json).unwrap_or_else(|_| {
            let hung = || format!("hangs (no answer in {:?})", self.time_limit);
            Err(status.map_or_else(hung, ending)
                + &last_words(&folder.join(SAID)).unwrap_or_default())
        })
    }
}

fn untried(error: impl std::fmt::Display) -> String {
    format!("could not be tried: {error}")
}

fn ending(status: ExitStatus) -> String {
    match status.code() {
        Some(code @ 0..=255) => format!("exits the process with status {code}"),
        _ => format!("crashes the process, {status}"),
    }
}

fn last_words(file: &Path) -> Option<String> {
    let said = std::fs::read(file).ok()?;
    let said = String::from_utf8_lossy(&said);
    let line = said.lines().map(str::trim).rfind(|line| !line.is_empty())?;
    Some(format!(", saying \"{line:.200}\""))
}
