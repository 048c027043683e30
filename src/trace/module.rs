//! Whether the executable or library at a path is still the one that ran.

use super::fields::Fields;
use super::source::SourceState;
use crate::diagnostic::ModuleFault;
use object::Object;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::path::{Path, PathBuf};

/// An executable or library, as the shim saw it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ModuleFile {
    pub path: PathBuf,
    pub build_id: Vec<u8>,
    /// See [`crate::wire::file_stamp`].
    stamp: Option<[u64; 2]>,
}

/// What was found of a module when its call sites were resolved.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ModuleEntry {
    pub fault: Option<ModuleFault>,
    /// By the paths that its frames give.
    pub sources: BTreeMap<String, SourceState>,
    /// Whether rustc compiled some of it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub rust: bool,
    /// The prefixes of the conda and Python environments in which it and those sources lay.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub environments: BTreeSet<String>,
    /// The Python packages outside `site-packages` in which they lay.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub packages: BTreeSet<String>,
}

impl ModuleEntry {
    /// Adds what another trace found of a module at the same path. Where the two ran different
    /// texts of a file, neither can be quoted.
    pub(super) fn absorb(&mut self, other: Self) {
        for (file, state) in other.sources {
            let known = self.sources.entry(file).or_insert_with(|| state.clone());
            if *known != state {
                *known = SourceState::Unknown;
            }
        }
        self.fault = self.fault.take().or(other.fault);
        self.rust |= other.rust;
        self.environments.extend(other.environments);
    }

    /// Notes the environment around a file. Its path alone does not show one.
    pub fn note_environment(&mut self, file: &Path) {
        let is_prefix =
            |it: &&Path| ["conda-meta", "pyvenv.cfg"].iter().any(|mark| it.join(mark).exists());
        let prefix = file.ancestors().filter(|it| it.is_absolute()).find(is_prefix);
        self.environments.extend(prefix.map(|it| it.to_string_lossy().into()));
    }

    /// The same for the package around a Python file or extension.
    pub fn note_package(&mut self, file: &str) {
        let is_known = ["-packages/", "/lib/python3"].iter().any(|folder| file.contains(folder))
            || self.packages.iter().any(|package| Path::new(file).starts_with(package));
        if !is_known {
            let package = super::packages::installed_package(file.as_ref());
            self.packages.extend(package.map(|it| it.to_string_lossy().into()));
        }
    }
}

impl ModuleFile {
    /// Reads a `Module` record, past its number.
    pub fn read(fields: &mut Fields) -> Self {
        let (path, build_id) = (fields.bytes().unwrap_or_default(), fields.bytes());
        #[cfg(unix)]
        let path = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(path).into();
        #[cfg(not(unix))]
        let path = String::from_utf8_lossy(path).into_owned().into();
        let stamp = (!fields.is_empty()).then(|| fields.numbers());
        Self { path, build_id: build_id.unwrap_or_default().into(), stamp }
    }

    /// The path as frames give it.
    pub fn name(&self) -> String {
        self.path.to_string_lossy().into()
    }

    /// What the system says of the file that is now at the path.
    pub fn find(&self) -> Result<Metadata, ModuleFault> {
        match self.path.metadata() {
            // A log names any path, and opening a pipe would hang.
            Ok(found) if found.is_file() => Ok(found),
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                Err(ModuleFault::unreadable(error))
            }
            _ => Err(ModuleFault::Removed),
        }
    }

    /// The file, if it is the one that ran: by its build id, or else by its length and time.
    pub fn parse<'a>(
        &self,
        bytes: &'a [u8],
        found: &Metadata,
    ) -> Result<object::File<'a>, ModuleFault> {
        let stamped = self.stamp.map(|stamp| stamp == crate::wire::file_stamp(found));
        let file = object::File::parse(bytes).map_err(|error| match stamped {
            Some(false) => ModuleFault::Changed,
            _ => ModuleFault::unreadable(error),
        })?;
        let build_id = match file.format() {
            object::BinaryFormat::Pe => crate::wire::pe_build_id(bytes),
            _ => file.build_id().ok().flatten().unwrap_or_default().into(),
        };
        match (build_id == self.build_id, build_id.is_empty(), stamped) {
            (false, ..) | (_, true, Some(false)) => Err(ModuleFault::Changed),
            (_, true, None) => Err(ModuleFault::Unproven),
            _ => Ok(file),
        }
    }

    /// Whether a file was written before the module that ran. A rebuild may keep the build id.
    pub fn ran_after(&self, file: &Metadata) -> bool {
        self.stamp.is_none_or(|[_, written]| crate::wire::file_stamp(file)[1] < written)
    }

    /// Whether the file has shrunk since the run, as by `strip`, which keeps the build id.
    pub fn has_shrunk(&self, found: &Metadata) -> bool {
        self.stamp.is_some_and(|[length, _]| found.len() < length)
    }
}
