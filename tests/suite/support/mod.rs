//! Builds C programs, runs them under clweave, and reads what it says.
#![allow(dead_code, unused_macros)]

mod drivers;
pub mod snapshot;
mod unchanged;

#[allow(unused_imports)]
pub(crate) use drivers::test_on;
#[allow(unused_imports)]
pub use drivers::{Driver, DriverLog, recent_opencl, stand_in, tools};
#[allow(unused_imports)]
pub use unchanged::record_unchanged;

use serde_json::Value;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

pub const CLWEAVE: &str = env!("CARGO_BIN_EXE_clweave");

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// `waits.c:12`, for the line of `tests/SOURCE` that ends in this word as a comment.
#[track_caller]
pub fn marked(source: &str, word: &str) -> String {
    let text = std::fs::read_to_string(repository("tests").join(source)).unwrap();
    let comments = [format!("/* {word} */"), format!("# {word}")];
    let index = text.lines().position(|line| comments.iter().any(|it| line.ends_with(it)));
    format!("{}:{}", source.rsplit('/').next().unwrap(), index.unwrap() + 1)
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Runs a command that must succeed, and gives its stdout.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output =
        command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; run scripts/setup"));
    assert!(
        output.status.success(),
        "{command:?}: {}\n{}{}",
        output.status,
        text(&output.stdout),
        text(&output.stderr)
    );
    text(&output.stdout)
}

/// Compiles `tests/SOURCE` once a run, with these flags, to a file called `name`.
pub fn compile(source: &str, name: &str, flags: &[&str]) -> PathBuf {
    type Built = Vec<(String, Arc<OnceLock<PathBuf>>)>;
    static BUILT: Mutex<Built> = Mutex::new(Vec::new());
    let mut built = BUILT.lock().unwrap();
    if !built.iter().any(|(other, _)| other == name) {
        built.push((name.into(), Arc::default()));
    }
    let cell = built.iter().find(|(other, _)| other == name).unwrap().1.clone();
    drop(built);
    cell.get_or_init(|| {
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        let fresh = path.with_extension(format!("{}.new", std::process::id()));
        let mut compiler = Command::new(if source.ends_with(".cpp") { "c++" } else { "cc" });
        compiler
            .args(["-g", "-O1", "-Wall", "-Wextra", "-Werror", "-I"])
            .arg(repository("tests/cases"));
        compiler.arg(repository("tests").join(source)).arg("-o").arg(&fresh);
        succeed(compiler.args(flags).args(["-lpthread", "-ldl"]));
        std::fs::rename(fresh, &path).unwrap();
        path
    })
    .clone()
}

/// `tests/SOURCE`, such as `cases/buffer_race.c`, linked with the system's loader.
pub fn program(source: &str) -> PathBuf {
    let name = source.replace(['/', '.'], "_");
    compile(source, &name, &["-Wl,--as-needed", "-lOpenCL"])
}

/// The folder that holds the libraries and examples, which `cargo test --test suite` does not build.
pub static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    // With the features that `cargo test --workspace` unifies, or its doctests would meet a
    // library built against other dependencies.
    cargo.current_dir(repository("")).args(["build", "--workspace", "--exclude", "clweave-shim"]);
    succeed(cargo.args(["--lib", "--examples", "--target-dir"]).arg(target));
    target.join("debug")
});

/// One of the programs in `examples/`.
pub fn example(name: &str) -> PathBuf {
    BUILT.join("examples").join(name)
}

/// A trace in a folder of its own.
pub struct TraceFile {
    pub folder: tempfile::TempDir,
    pub trace: PathBuf,
}

/// One run of `clweave record`.
pub struct Recording {
    pub file: TraceFile,
    pub output: Output,
}

impl std::ops::Deref for Recording {
    type Target = TraceFile;

    fn deref(&self) -> &TraceFile {
        &self.file
    }
}

/// Records `tests/SOURCE` with its arguments.
pub fn record(driver: Driver, source: &str, arguments: &[&str]) -> Recording {
    record_with(driver, &[], &[], program(source), arguments)
}

/// Records any program, with options for `record` and extra environment.
pub fn record_with(
    driver: Driver,
    options: &[&str],
    environment: &[(&str, &str)],
    program: impl AsRef<OsStr>,
    arguments: &[&str],
) -> Recording {
    let file = TraceFile::absent();
    let mut command = driver.command(CLWEAVE);
    command.current_dir(&file.folder).envs(environment.iter().copied());
    command.arg("record").args(options).arg("--").arg(program).args(arguments);
    let output = command.output().unwrap();
    Recording { file, output }
}

impl Recording {
    pub fn stdout(&self) -> String {
        text(&self.output.stdout)
    }

    pub fn stderr(&self) -> String {
        text(&self.output.stderr)
    }

    /// Checks that the program exited with 0.
    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert!(
            self.output.status.success(),
            "{}\n{}{}",
            self.output.status,
            self.stdout(),
            self.stderr()
        );
        self
    }
}

impl TraceFile {
    pub fn absent() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { trace: folder.path().join("trace.clweave"), folder }
    }

    pub fn new(bytes: &[u8]) -> Self {
        let file = Self::absent();
        std::fs::write(&file.trace, bytes).unwrap();
        file
    }

    /// A copy of `tests/fixtures/NAME.clweave`.
    pub fn fixture(name: &str) -> Self {
        Self::new(&std::fs::read(repository(&format!("tests/fixtures/{name}.clweave"))).unwrap())
    }

    /// Copies another trace into this one's folder, for a command that takes two.
    pub fn beside(self, name: &str, other: &Self) -> Self {
        std::fs::copy(&other.trace, self.folder.path().join(name)).unwrap();
        self
    }

    /// Runs `clweave COMMAND TRACE ARGUMENTS...` in the trace's folder.
    pub fn run(&self, command: &str, arguments: &[&str]) -> Output {
        let mut clweave = Command::new(CLWEAVE);
        clweave.current_dir(self.folder.path()).arg(command).arg(&self.trace);
        clweave.args(arguments).output().unwrap()
    }

    /// The same, for a command that prints JSON.
    #[track_caller]
    pub fn json(&self, command: &str, arguments: &[&str]) -> Value {
        let output = self.run(command, arguments);
        serde_json::from_slice(&output.stdout)
            .unwrap_or_else(|error| panic!("{error}\n{}", text(&output.stderr)))
    }

    #[track_caller]
    pub fn export(&self) -> Value {
        self.json("export", &["--format", "json"])
    }

    #[track_caller]
    pub fn model(&self) -> clweave::model::Model {
        clweave::model::Model::open(&self.trace).unwrap_or_else(|error| panic!("{error}"))
    }
}
