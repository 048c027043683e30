//! Where installed code lies: the folders of systems, package managers and environments.

use crate::trace::{Frame, ModuleEntry, components, file_name};
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// The beginnings of installed files' paths. `/opt` and `/usr/local` also hold people's own trees.
const SYSTEM: &[&str] = &[
    "/bin/",
    "/sbin/",
    "/lib/",
    "/lib32/",
    "/lib64/",
    "/usr/bin/",
    "/usr/sbin/",
    "/usr/games/",
    "/usr/include/",
    "/usr/lib/",
    "/usr/lib32/",
    "/usr/lib64/",
    "/usr/libexec/",
    "/usr/share/",
    "/usr/src/debug/",
    "/usr/x86_64-",
    "/usr/aarch64-",
    "/usr/local/bin/",
    "/usr/local/cuda",
    "/usr/local/include/",
    "/usr/local/lib/",
    "/usr/local/lib64/",
    "/usr/local/share/",
    "/opt/amdgpu",
    "/opt/arrayfire",
    "/opt/cuda",
    "/opt/intel/",
    "/opt/nvidia/",
    "/opt/rh/",
    "/opt/rocm",
    "/gnu/store/",
    "/nix/store/",
    "/snap/",
    "/var/lib/flatpak/",
];

/// Folders that package managers fill, wherever they lie.
const PACKAGES: &[&str] = &[
    "/site-packages/",
    "/dist-packages/",
    "/cargo/registry/",
    "/.cargo/registry/",
    "/registry/src/index.crates.io-",
    "/cargo/git/checkouts/",
    "/.cargo/git/checkouts/",
    "/.conan/",
    "/.conan2/",
    "/vcpkg/installed/",
    "/vcpkg_installed/",
    "/_deps/",
    "/opt/spack/",
    "/.linuxbrew/",
    "/node_modules/",
    "/go/pkg/mod/",
    "/.julia/artifacts/",
    "/.julia/packages/",
    ":/program files/",
    ":/program files (x86)/",
    ":/windows/",
];

/// What an environment installs under its prefix. GROMACS adds `lib.AVX2_256` and the like.
const IN_ENVIRONMENT: &[&str] = &[
    "bin/",
    "bin.",
    "include/",
    "lib/",
    "lib.",
    "lib64/",
    "libexec/",
    "library/",
    "x86_64-conda",
    "aarch64-conda",
];

/// A path of either system with forward slashes, in lower case and without detours.
pub(super) fn plain(path: &str) -> String {
    components(path).join("/").to_lowercase()
}

/// The prefix of the Python whose library holds a [plain] path, and the path within that library.
pub(super) fn in_python_library(path: &str) -> Option<(&str, &str)> {
    let unix = ["/lib/python3", "/lib64/python3"].into_iter().find_map(|folder| {
        let (prefix, rest) = path.split_once(folder)?;
        let (version, within) = rest.split_once('/')?;
        (version.is_empty() || version.starts_with('.')).then_some((prefix, within))
    });
    let windows = || {
        let (prefix, rest) = path.rsplit_once("/lib/")?;
        let is_python = file_name(prefix).starts_with("python3") && path.get(1..2) == Some(":");
        (is_python || rest.starts_with("site-packages/")).then_some((prefix, rest))
    };
    unix.or_else(windows)
}

/// The folders that hold installed code on the machine of one trace.
pub(super) struct Folders {
    /// The prefixes of conda's and Python's environments.
    environments: BTreeSet<String>,
    /// What `pip install --target` put there.
    packages: BTreeSet<String>,
}

impl Folders {
    pub fn new(frames: &[Frame], modules: &BTreeMap<String, ModuleEntry>) -> Self {
        let recorded = modules.values().flat_map(|entry| &entry.environments).map(|it| plain(it));
        let paths = BTreeSet::from_iter(frames.iter().filter_map(Frame::file_or_module));
        let pythons = paths.into_iter().filter_map(|path| {
            in_python_library(&plain(path)).map(|(prefix, _)| prefix.to_owned())
        });
        let packages = modules.values().flat_map(|entry| &entry.packages).cloned().collect();
        Self { environments: recorded.chain(pythons).collect(), packages }
    }

    /// The frame as it would be if its Python package lay in a folder called `site-packages`.
    pub fn as_usually_installed<'a>(&self, frame: &'a Frame) -> Cow<'a, Frame> {
        let moved = |path: &Option<Arc<str>>| {
            let path = path.as_deref()?;
            let holds = |package: &&String| {
                path.strip_prefix(*package)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '\\']))
            };
            let package = self.packages.iter().find(holds)?;
            let (folder, within) = path.split_at(package.len() - file_name(package).len());
            Some(Arc::from(format!("{folder}site-packages/{within}")))
        };
        match (moved(&frame.file), moved(&frame.module)) {
            (None, None) => Cow::Borrowed(frame),
            (file, module) => Cow::Owned(Frame {
                file: file.or(frame.file.clone()),
                module: module.or(frame.module.clone()),
                ..frame.clone()
            }),
        }
    }

    /// Whether a [plain] path is that of an installed file.
    pub fn hold(&self, path: &str) -> bool {
        let in_environment = |(end, _): (usize, &str)| {
            IN_ENVIRONMENT.iter().any(|folder| path[end + 1..].starts_with(folder))
                && self.environments.contains(&path[..end])
        };
        is_packaged(path) || path.match_indices('/').any(in_environment)
    }
}

/// Whether a [plain] path is in a folder of the system's or of a package manager's.
pub(super) fn is_packaged(path: &str) -> bool {
    // Wine shows the system's own files on drive Z.
    let rooted = path.strip_prefix("z:").unwrap_or(path);
    SYSTEM.iter().any(|start| rooted.starts_with(start))
        || PACKAGES.iter().any(|folder| path.contains(folder))
}
