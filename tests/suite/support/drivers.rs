//! The drivers that tests run on. A missing one fails the test; `scripts/setup` installs them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Driver {
    Pocl,
    Oclgrind,
    Rusticl,
    Intel,
    /// The scriptable driver in `tests/driver`.
    Test,
}

/// Where `scripts/setup` puts what no system package provides.
pub fn tools() -> PathBuf {
    std::env::var_os("CLWEAVE_TOOLS")
        .map_or_else(|| std::env::home_dir().unwrap().join(".cache/clweave-tools"), PathBuf::from)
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
            Self::Intel => named_in(tools().join("intel/etc/OpenCL/vendors/intel-ocl-cpu.icd")),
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
        command
    }
}
