//! Builds C programs for Windows, and runs them and clweave.exe under Wine.

use crate::support::{Driver, Recording, TraceFile, repository, succeed, text};
use serde_json::Value;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

pub const GCC: &str = "x86_64-w64-mingw32-gcc";

/// A file of the Windows build.
pub fn built(name: &str) -> PathBuf {
    let folder = std::env::var_os("CLWEAVE_WINDOWS_BUILD").expect("run scripts/test-windows");
    Path::new(&folder).join(name)
}

/// The test driver as `OpenCL.dll`. Every program links against it, whichever one it then runs on.
static STAND_IN: LazyLock<PathBuf> = LazyLock::new(|| {
    let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join("OpenCL.dll");
    let mut compiler = Command::new(GCC);
    compiler.args(["-shared", "-static", "-DSTAND_IN=300", "-idirafter", "/usr/include"]);
    succeed(
        compiler.arg(repository("tests/driver/driver.c")).arg("-o").arg(&library).arg("-lpthread"),
    );
    library
});

/// A folder with programs in it, and the driver that they run on. Wine's own `OpenCL.dll` leads
/// to a Linux driver; the test driver takes that DLL's place.
pub struct Sandbox {
    folder: tempfile::TempDir,
    driver: Driver,
}

impl Sandbox {
    pub fn new(driver: Driver) -> Self {
        let sandbox = Self { folder: tempfile::tempdir().unwrap(), driver };
        if driver == Driver::Test {
            std::fs::copy(&*STAND_IN, sandbox.path("OpenCL.dll")).unwrap();
        }
        sandbox
    }

    /// One that holds `tests/SOURCE` as `app.exe`.
    pub fn with_app(driver: Driver, source: &str) -> Self {
        let sandbox = Self::new(driver);
        sandbox.compile(GCC, source, "app.exe", &[]);
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Compiles `tests/SOURCE` into the folder.
    pub fn compile(&self, compiler: &str, source: &str, name: &str, flags: &[&str]) {
        let mut compiler = Command::new(compiler);
        compiler.current_dir(&self.folder).args(["-g", "-O1", "-Wall", "-Wextra", "-Werror"]);
        for headers in ["include", "tests/cases", "tests/programs/windows/posix"] {
            compiler.arg("-I").arg(repository(headers));
        }
        compiler.args(["-idirafter", "/usr/include"]).arg(repository("tests").join(source));
        succeed(compiler.args(["-o", name]).args(flags).arg(&*STAND_IN));
    }

    /// A Windows program, to be run in the folder.
    pub fn wine(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.driver.command("wine");
        command.current_dir(&self.folder).env("LC_ALL", "C.UTF-8").arg(program);
        if self.driver == Driver::Test {
            command.env("WINEDLLOVERRIDES", "opencl=n");
        }
        command
    }

    pub fn clweave(&self, arguments: &[&str]) -> Command {
        let mut command = self.wine(built("clweave.exe"));
        command.args(arguments);
        command
    }

    /// Runs `clweave.exe record -- LINE...`.
    pub fn record(self, line: &[&str]) -> Recording {
        let output = self.clweave(&["record", "--"]).args(line).output().unwrap();
        self.into_recording(output)
    }

    /// The methods of the result read the trace with the Linux build.
    pub fn into_recording(self, output: Output) -> Recording {
        let file = TraceFile { trace: self.path("trace.clweave"), folder: self.folder };
        Recording { file, output }
    }
}

/// Runs `clweave.exe COMMAND trace.clweave ARGUMENTS...` beside a recording from either system.
pub fn run(recording: &Recording, command: &str, arguments: &[&str]) -> Output {
    let mut clweave = Command::new("wine");
    clweave.current_dir(&recording.folder).arg(built("clweave.exe"));
    clweave.args([command, "trace.clweave"]).args(arguments).output().unwrap()
}

/// The same, for a command that prints JSON.
#[track_caller]
pub fn json(recording: &Recording, command: &str, arguments: &[&str]) -> Value {
    let output = run(recording, command, arguments);
    serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|error| panic!("{error}\n{}{}", text(&output.stderr), recording.stderr()))
}

/// What a program printed, with Linux's line ends.
pub fn stdout(recording: &Recording) -> String {
    recording.stdout().replace("\r\n", "\n")
}

/// Contexts, queues, commands and cross-queue edges.
#[track_caller]
pub fn counts(recording: &Recording) -> [u64; 4] {
    let report = json(recording, "report", &["--json"]);
    ["contexts", "queues", "commands", "cross_queue_edges"]
        .map(|name| report["counts"][name].as_u64().unwrap())
}
