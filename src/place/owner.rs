//! Whose code a frame is.

use super::folders::{Folders, in_python_library, is_packaged, plain};
use super::patterns::Corrections;
use crate::trace::{Frame, Language, ModuleEntry, SourceState, file_name};
use crate::wire::{is_loader, is_wrapper_function};
use std::collections::BTreeMap;

/// Whose code a frame is. A call is placed at its innermost frame of the last kind that its stack
/// has, so a program that is all installed still gets places of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Owner {
    /// A language's own: its standard library, its interpreter, what starts a thread.
    Runtime,
    /// OpenCL's calls under other names.
    Binding,
    /// Known to be a library, wherever it lies.
    Library,
    /// In a system's or a package's folder: a library, or else the program.
    Installed,
    User,
}

/// The beginnings of modules' names.
const RUNTIME_MODULES: &[&str] = &[
    "libc.so",
    "libc-2.",
    "libc++",
    "libstdc++",
    "libgcc_s",
    "libpthread",
    "ld-linux",
    "ld-musl",
    "libgomp",
    "libomp.",
    "libiomp",
    "libtbb",
    "libffi",
    "libpython",
    "python3",
    "_ctypes.",
    "_cffi_backend.",
    "libclweave_shim",
    "clweave_shim",
    "kernel32.dll",
    "ntdll.dll",
    "msvcrt.dll",
    "ucrtbase.dll",
];
const RUNTIME_FILES: &[&str] = &[
    "/include/c++/",
    "/vc/tools/msvc/",
    "/rustc/",
    "/rust/deps/",
    "/rustlib/src/",
    "/include/pybind11/",
    "/nanobind/include/",
    "/nanobind/src/",
];
const RUNTIME_NAMESPACES: &[&str] = &["std", "__gnu_cxx", "pybind11", "nanobind"];
/// In C++ these are anyone's.
const RUST_NAMESPACES: &[&str] = &["core", "alloc"];
/// What Python calls its frozen modules, and the glue that decorators write round a function.
const RUNTIME_SOURCES: &[&str] = &[
    "<frozen ",
    "<attrs generated ",
    "<decorator-gen-",
    "<makefun-gen-",
    "<@beartype",
    "<__array_function__ ",
];

/// What runs people's tests and cells, and our own package.
const RUNTIME_PACKAGES: &[&str] = &[
    "-packages/clweave/",
    "-packages/pytest_clweave/",
    "-packages/_pytest/",
    "-packages/pluggy/",
    "-packages/ipython/",
    "-packages/ipykernel/",
];
/// The file and the function that run a test, a session of tests or a cell.
const RUNNERS: &[(&str, &str)] = &[
    ("/_pytest/runner.py", "from_call"),
    ("/_pytest/config/__init__.py", "main"),
    ("/xdist/remote.py", "pytest_runtestloop"),
    ("/IPython/core/interactiveshell.py", "run_code"),
    ("/clweave/_magic.py", "run_cell"),
];

/// Each starts `main` or a thread.
const STARTERS: &[&str] = &[
    "_start",
    "__libc_start_main",
    "__libc_start_main_impl",
    "__libc_start_call_main",
    "start_thread",
    "execute_native_thread_routine",
    "std::rt::lang_start",
    "std::rt::lang_start_internal",
    "__tmainCRTStartup",
    "invoke_main",
];

const BINDING_FILES: &[&str] = &[
    "/opencl.hpp",
    "/cl2.hpp",
    "/cl.hpp",
    "/cl3-0.",
    "/opencl3-0.",
    "/clweave-sync-",
    "-packages/pyopencl/__init__.py",
    "-packages/pyopencl/_cl.",
    "-packages/pyopencl/_monkeypatch.py",
    "-packages/pyopencl/invoker.py",
    "/boost/compute/command_queue.hpp",
    "/boost/compute/event.hpp",
];
/// What Python calls the code that PyOpenCL writes for each kernel.
const BINDING_SOURCES: &[&str] = &["<generated", "<pyopencl"];

/// These are often copied into a project or linked statically, where no folder tells.
const LIBRARY_NAMESPACES: &[&str] = &["clblast", "viennacl", "boost", "vex", "sycl", "cl::copy"];
const LIBRARY_FILES: &[&str] =
    &["/boost/compute/", "-packages/pyopencl/", "-packages/pytools/", "/libsycl.", "/libur_"];

/// Whether nothing beyond a function is of interest.
pub(super) fn is_starter(function: &str) -> bool {
    STARTERS.contains(&function)
}

/// The same for a frame of Python's.
pub(super) fn is_runner(frame: &Frame) -> bool {
    let (file, function) = (frame.file.as_deref(), frame.function.as_deref());
    let name = function.and_then(|it| it.rsplit('.').next());
    RUNNERS
        .iter()
        .any(|runner| name == Some(runner.1) && file.is_some_and(|it| it.ends_with(runner.0)))
}

/// Judges the frames of one trace.
pub(super) struct Judge<'a> {
    pub folders: Folders,
    pub modules: &'a BTreeMap<String, ModuleEntry>,
    pub corrections: &'a Corrections,
}

impl Judge<'_> {
    /// `function` is the frame's [readable](super::function::readable) name.
    pub fn owner(&self, frame: &Frame, function: &str) -> Owner {
        let paths = |frame: &Frame| {
            [&frame.file, &frame.module].map(|path| path.as_deref().map(plain).unwrap_or_default())
        };
        let [file, module] = paths(&self.folders.as_usually_installed(frame));
        let usual = match frame.language {
            Language::Python => self.python(&file, function),
            _ => self.native(frame, function, &file, &module),
        };
        // Naming a module or a folder does not claim the headers that were compiled into it, nor
        // a binding's machine code, which would put all calls at one place.
        let is_foreign = match frame.language {
            Language::Python => false,
            _ if file.is_empty() => usual <= Owner::Binding,
            _ => usual <= Owner::Binding || self.folders.hold(&file),
        };
        let [file, module] = paths(frame);
        let whole = [function, &file, &module];
        let own = if is_foreign { &whole[..2] } else { &whole[..] };
        match self.corrections.is_mine(own, &whole) {
            Some(true) => Owner::User,
            Some(false) => usual.min(Owner::Library),
            None => usual,
        }
    }

    fn python(&self, file: &str, function: &str) -> Owner {
        let holds = |parts: &[&str]| parts.iter().any(|part| file.contains(part));
        let is_standard = in_python_library(file).is_some() && !file.contains("-packages/");
        let begins = |starts: &[&str]| starts.iter().any(|start| file.starts_with(start));
        // Before Python 3.11 a frame has only the last part of its function's name.
        let is_dataclass = file == "<string>"
            && (function.starts_with("__create_fn__.") || function == "__init__");
        // Such as `bin/pytest`.
        let is_command = self.folders.hold(file) && !file_name(file).contains('.');
        if is_standard || is_dataclass || begins(RUNTIME_SOURCES) || holds(RUNTIME_PACKAGES) {
            Owner::Runtime
        } else if holds(BINDING_FILES) || begins(BINDING_SOURCES) {
            Owner::Binding
        } else if holds(LIBRARY_FILES) {
            Owner::Library
        } else if is_command || is_packaged(file) {
            Owner::Installed
        } else {
            Owner::User
        }
    }

    fn native(&self, frame: &Frame, function: &str, file: &str, module: &str) -> Owner {
        let holds =
            |parts: &[&str]| parts.iter().any(|it| file.contains(it) || module.contains(it));
        let is_in = |namespaces: &[&str]| {
            let mut rests = namespaces.iter().filter_map(|space| function.strip_prefix(space));
            rests.any(|rest| rest.starts_with("::") || rest.is_empty() && function.contains("::"))
        };
        let may_be_rust = || self.entry(frame).is_none_or(|entry| entry.rust);
        let is_runtime = RUNTIME_MODULES.iter().any(|start| file_name(module).starts_with(start))
            || matches!(file_name(module), "python" | "python.exe")
            || is_starter(function)
            || match file {
                "" => is_in(RUNTIME_NAMESPACES) || is_in(RUST_NAMESPACES) && may_be_rust(),
                _ => RUNTIME_FILES.iter().any(|part| file.contains(part)),
            };
        if is_runtime {
            Owner::Runtime
        } else if holds(BINDING_FILES) && !function.starts_with("cl::copy") {
            Owner::Binding
        } else if is_in(LIBRARY_NAMESPACES) || holds(LIBRARY_FILES) {
            Owner::Library
        } else if is_wrapper_function(function) || frame.module.as_deref().is_some_and(is_loader) {
            Owner::Binding
        } else if self.folders.hold(file)
            || frame.file_or_module().is_none()
            || self.folders.hold(module) && !self.was_built_here(frame)
        {
            Owner::Installed
        } else {
            Owner::User
        }
    }

    /// Whether its source was on the machine, as after `make install` or `pip install .`.
    fn was_built_here(&self, frame: &Frame) -> bool {
        let state = || self.entry(frame)?.sources.get(frame.file.as_deref()?);
        matches!(state(), Some(SourceState::Built { .. } | SourceState::Newer))
    }

    fn entry(&self, frame: &Frame) -> Option<&ModuleEntry> {
        self.modules.get(frame.module.as_deref()?)
    }
}
