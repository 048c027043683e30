//! The drivers that tests run on. `scripts/setup` installs them, and a missing one fails the test.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Driver {
    Pocl,
    Oclgrind,
    Rusticl,
    Intel,
    /// Intel's GPU runtime, in its no-hardware mode.
    Neo,
    /// The scriptable driver in `tests/driver`.
    Test,
}

/// Where `scripts/setup` puts what no system package provides.
pub fn tools() -> PathBuf {
    std::env::var_os("CLWEAVE_TOOLS")
        .map_or_else(|| std::env::home_dir().unwrap().join(".cache/clweave-tools"), PathBuf::from)
}

/// Khronos's headers and an ocl-icd that are newer than the system's.
pub fn recent_opencl() -> PathBuf {
    let (folder, test) = (tools().join("recent-opencl"), std::thread::current());
    let test = test.name().unwrap_or_default();
    assert!(test == "main" || test.ends_with("_with_recent_opencl"), "rename {test}");
    assert!(folder.exists(), "{} is missing; run scripts/setup", folder.display());
    folder
}

/// Makes a test of a function for each driver, such as `NAME::Pocl`.
macro_rules! test_on {
    ($name:ident: $($driver:ident),+) => {
        #[allow(non_snake_case)]
        mod $name {
            $(#[test]
            fn $driver() {
                super::$name(crate::support::Driver::$driver)
            })+
        }
    };
}
pub(crate) use test_on;

/// Not every machine can have this driver, and `scripts/test` then leaves out its tests by name.
fn optional(driver: Driver, icd: PathBuf) -> PathBuf {
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    let is_declared = test == "main" || test.ends_with(&format!("::{driver:?}"));
    assert!(is_declared, "declare {test} with `test_on!`");
    icd
}

impl Driver {
    /// The driver's library.
    pub fn library(self) -> PathBuf {
        let named_in = |icd: PathBuf| match std::fs::read_to_string(&icd) {
            Ok(name) => PathBuf::from(name.trim()),
            Err(error) => {
                panic!("{self:?} is missing ({}: {error}); run scripts/setup", icd.display())
            }
        };
        match self {
            Self::Pocl => named_in("/etc/OpenCL/vendors/pocl.icd".into()),
            Self::Rusticl => named_in("/etc/OpenCL/vendors/rusticl.icd".into()),
            Self::Intel => {
                named_in(optional(self, tools().join("intel/etc/OpenCL/vendors/intel-ocl-cpu.icd")))
            }
            Self::Neo => named_in(optional(self, "/etc/OpenCL/vendors/intel.icd".into())),
            Self::Oclgrind => "/usr/lib/oclgrind/liboclgrind-rt-icd.so".into(),
            Self::Test => {
                super::compile("driver/driver.c", "libtestdriver.so", &["-shared", "-fPIC"])
            }
        }
    }

    /// A folder for `OCL_ICD_VENDORS` that names this driver alone; every loader takes a folder.
    pub fn vendors(self) -> PathBuf {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("vendors-{self:?}"));
        std::fs::create_dir_all(&folder).unwrap();
        let fresh = tempfile::NamedTempFile::new_in(&folder).unwrap();
        std::fs::write(&fresh, format!("{}\n", self.library().display())).unwrap();
        fresh.persist(folder.join("only.icd")).unwrap();
        folder
    }

    /// A command that sees this driver and no other.
    pub fn command(self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env("OCL_ICD_VENDORS", self.vendors()).env("RUSTICL_ENABLE", "llvmpipe");
        command.env_remove("OCL_ICD_FILENAMES");
        if self == Self::Neo {
            // It writes what it would have sent to a Tiger Lake GPU to that file.
            command.envs([
                ("NEOReadDebugKeys", "1"),
                ("SetCommandStreamReceiver", "1"),
                ("ProductFamilyOverride", "tgllp"),
                ("AUBDumpCaptureFileName", "/dev/null"),
            ]);
        }
        command
    }
}

/// A folder for `LD_LIBRARY_PATH` whose `libOpenCL.so.1` is the test driver itself: a loader with
/// no layers, which exports the calls up to a version such as 110 or 300.
pub fn stand_in(version: u32) -> PathBuf {
    let folder = format!("stand-in-{version}");
    std::fs::create_dir_all(Path::new(env!("CARGO_TARGET_TMPDIR")).join(&folder)).unwrap();
    let map = super::repository("tests/driver/exports.map");
    let link = format!("-Wl,--version-script={},-soname=libOpenCL.so.1,-z,nodelete", map.display());
    let flags = ["-shared", "-fPIC", &format!("-DSTAND_IN={version}"), &link];
    let library = super::compile("driver/driver.c", &format!("{folder}/libOpenCL.so.1"), &flags);
    library.parent().unwrap().into()
}

/// What the test driver received.
pub struct DriverLog(tempfile::TempPath);

impl DriverLog {
    pub fn new() -> Self {
        Self(tempfile::NamedTempFile::new().unwrap().into_temp_path())
    }

    /// The setting that makes the driver write here.
    pub fn variable(&self) -> (&'static str, &str) {
        ("TEST_DRIVER_LOG", self.0.to_str().unwrap())
    }

    pub fn lines(&self) -> Vec<String> {
        std::fs::read_to_string(&self.0).unwrap().lines().map(String::from).collect()
    }

    /// How often a line, such as `clFlush`, was written.
    pub fn count(&self, line: &str) -> usize {
        self.lines().iter().filter(|other| *other == line).count()
    }

    /// A figure written at exit, such as `live-events`.
    #[track_caller]
    pub fn figure(&self, name: &str) -> usize {
        let lines = self.lines();
        let figure = lines.iter().find_map(|line| line.strip_prefix(name)?.trim().parse().ok());
        figure.expect("the driver did not see the process exit")
    }
}
