//! `check` as a gate: baselines, `--allow`, SARIF, and recording in the same step.

mod allow;
mod baseline;
mod one_step;
mod sarif;

use super::assert_says;
use crate::support::{CLWEAVE, Driver, repository, succeed, text};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// How a run of `check` ended.
struct Run(Output);

impl Run {
    fn code(&self) -> i32 {
        self.0.status.code().unwrap()
    }

    fn stdout(&self) -> String {
        text(&self.0.stdout)
    }

    fn said(&self) -> String {
        self.stdout() + &text(&self.0.stderr)
    }

    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_slice(&self.0.stdout).unwrap_or_else(|it| panic!("{it}\n{}", self.said()))
    }

    #[track_caller]
    fn assert(&self, code: i32, parts: &[&str]) {
        assert_says(&self.said(), parts);
        assert_eq!(self.code(), code, "{}", self.said());
    }
}

fn check(driver: Driver, folder: &Path, arguments: &[&str]) -> Run {
    Run(driver.command(CLWEAVE).current_dir(folder).arg("check").args(arguments).output().unwrap())
}

/// A checkout of `tests/programs/check/known.c`, built and recorded.
struct Project {
    folder: tempfile::TempDir,
    source: String,
}

impl Project {
    fn new(edits: &[(&str, &str)]) -> Self {
        Self::with(Driver::Test, &["-g", "-O0"], edits)
    }

    /// Each edit replaces a part of the source.
    fn with(driver: Driver, flags: &[&str], edits: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut source =
            std::fs::read_to_string(repository("tests/programs/check/known.c")).unwrap();
        for (old, new) in edits {
            assert!(source.contains(old), "{old}");
            source = source.replace(old, new);
        }
        let sources = folder.path().join("my src");
        std::fs::create_dir(&sources).unwrap();
        std::fs::write(sources.join("app.c"), &source).unwrap();
        std::fs::copy(repository("tests/cases/case.h"), sources.join("case.h")).unwrap();
        let mut compiler = Command::new("cc");
        succeed(compiler.current_dir(&folder).args(flags).args(["my src/app.c", "-lOpenCL"]));
        succeed(driver.command(CLWEAVE).current_dir(&folder).args(["record", "./a.out"]));
        Self { folder, source }
    }

    fn check(&self, arguments: &[&str]) -> Run {
        check(Driver::Test, self.folder.path(), arguments)
    }

    /// Saves `check --json` under a name, and gives its path.
    fn save(&self, name: &str, arguments: &[&str]) -> String {
        let path: PathBuf = self.folder.path().join(name);
        std::fs::write(&path, self.check(&[arguments, &["--json"]].concat()).0.stdout).unwrap();
        path.to_str().unwrap().into()
    }

    /// The number of the first line that holds a text.
    fn line(&self, part: &str) -> usize {
        self.source.lines().position(|line| line.contains(part)).unwrap() + 1
    }
}

/// A race like the known one, on the other buffer.
const SECOND_RACE: &str = "enqueue_fill(first, other, 2, NULL, NULL);
    CHECK(clEnqueueWriteBuffer(second, other, CL_FALSE, 0, BYTES, data, 0, NULL, NULL));
    finish();";
const MENDED: (&str, &str) = ("/* between */", "finish();");
