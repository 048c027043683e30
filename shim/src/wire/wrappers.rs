//! Code that stands between a program and OpenCL, and so is not the place a user wants to see.

/// The outermost namespaces and crates of the usual bindings.
const NAMESPACES: &[&str] =
    &["cl", "cl3", "opencl3", "ocl", "ocl_core", "clweave_sync", "boost::compute"];

/// Whether an unmangled name is that of a static loader's function, or of clweave-sync's for C.
fn is_c_wrapper(name: &str) -> bool {
    let sync = ["clweave_marker", "clweave_barrier", "clweave_wait_for_queue", "clweave_queue_"];
    name.starts_with("cl")
        && (super::Function::named(name.as_bytes()).is_some()
            || sync.iter().any(|start| name.starts_with(start)))
}

/// Whether a demangled function name belongs to a known binding.
pub fn is_wrapper_function(name: &str) -> bool {
    // A template's name follows its return type, and a trait method's begins with `<`.
    let path = name.trim_start_matches('<').split(['(', '<']).next().unwrap_or(name);
    let path = path.split(" as ").next().and_then(|path| path.rsplit(' ').next()).unwrap_or(path);
    is_c_wrapper(path)
        || NAMESPACES
            .iter()
            .any(|space| path.strip_prefix(space).is_some_and(|rest| rest.starts_with("::")))
}

/// Whether a mangled C++ or Rust symbol belongs to a known binding.
pub fn is_wrapper_symbol(symbol: &str) -> bool {
    let nested = symbol.strip_prefix("_ZN").map(|rest| rest.trim_start_matches('K'));
    is_c_wrapper(symbol)
        || NAMESPACES.iter().any(|space| {
            let path: String =
                space.split("::").map(|part| format!("{}{part}", part.len())).collect();
            // Microsoft's names go from the inside out.
            let microsoft = || format!("@{}@@", space.rsplit("::").collect::<Vec<_>>().join("@"));
            match nested {
                None if symbol.starts_with('?') => symbol.contains(&microsoft()),
                Some(rest) => rest.starts_with(&path) || rest.contains(&format!("$LT${space}..")),
                None => symbol.starts_with("_R") && symbol.contains(&format!("_{path}")),
            }
        })
}

/// Whether a module's path names an OpenCL loader.
/// It allocates nothing, since Windows asks in the middle of a load.
pub fn is_loader(path: &str) -> bool {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    // Python wheels put a hash in the name of the one that they bundle.
    let is_dll = name.rsplit(['.']).next().is_some_and(|ending| ending.eq_ignore_ascii_case("dll"));
    let windows = name.split_once(['.', '-']).filter(|_| is_dll);
    name.starts_with("libOpenCL")
        || windows.is_some_and(|(stem, _)| stem.eq_ignore_ascii_case("opencl"))
}
