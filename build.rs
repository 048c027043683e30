//! Builds the shim from source with a nested cargo, so that the executable can carry it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// As in shim/crate/Cargo.toml, which `cargo package` leaves out. Each is also a dependency of
/// this crate, so the nested build finds it downloaded.
const DEPENDENCIES: &str = r#"
crc32fast = "1"
libc = "0.2"
memmap2 = "0.9"
object = { version = "0.40", default-features = false, features = ["read_core", "elf", "pe", "coff", "std"] }
opencl-sys = { version = "0.6", features = ["CL_VERSION_1_1", "CL_VERSION_1_2", "CL_VERSION_2_0", "CL_VERSION_2_1", "CL_VERSION_2_2", "CL_VERSION_3_0"] }

[target.'cfg(windows)'.dependencies]
detours-sys2 = "0.2"
pdb2 = "0.10"
windows-sys = { version = "0.59", features = ["Win32_Storage_FileSystem", "Win32_System_Diagnostics_Debug", "Win32_System_LibraryLoader", "Win32_System_Performance", "Win32_System_SystemInformation", "Win32_System_Threading"] }
"#;

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}

fn main() {
    println!("cargo::rerun-if-changed=shim/src");
    println!("cargo::rerun-if-env-changed=CLIPPY_ARGS");
    let out = PathBuf::from(variable("OUT_DIR"));
    let shim =
        if ["CLIPPY_ARGS", "CARGO_CFG_FUZZING"].iter().any(|name| env::var_os(name).is_some()) {
            // No program is recorded, and there may be no linker for the target.
            Vec::new()
        } else {
            stand_in_for_missing_loader(&out);
            if variable("TARGET").ends_with("windows-gnu") {
                link_cpp_library_statically(&out);
            }
            build_shim(&out.join("shim-build"))
        };
    fs::write(out.join("shim"), shim).expect("OUT_DIR is writable");
}

fn build_shim(folder: &Path) -> Vec<u8> {
    let source = Path::new(&variable("CARGO_MANIFEST_DIR")).join("shim/src/lib.rs");
    let manifest = format!(
        "[workspace]\n[package]\nname = 'clweave-shim'\nedition = '2024'\n\
         [lib]\npath = {source:?}\ncrate-type = ['cdylib']\n\
         [profile.release]\npanic = 'abort'\nstrip = 'debuginfo'\ncodegen-units = 2\n\
         [dependencies]{DEPENDENCIES}"
    );
    fs::create_dir_all(folder).expect("OUT_DIR is writable");
    fs::write(folder.join("Cargo.toml"), manifest).expect("OUT_DIR is writable");

    let target = variable("TARGET");
    let mut cargo = Command::new(variable("CARGO"));
    cargo.args(["rustc", "--release", "--offline", "--target", &target]);
    cargo.arg("--manifest-path").arg(folder.join("Cargo.toml"));
    cargo.arg("--target-dir").arg(folder.join("target"));
    // The outer cargo holds the lock on its own build folder.
    cargo.env("CARGO_BUILD_BUILD_DIR", folder.join("target"));
    let library = match variable("CARGO_CFG_TARGET_OS").as_str() {
        "linux" => {
            cargo.args(["--", "-Clink-arg=-Wl,-z,nodelete"]);
            "libclweave_shim.so"
        }
        "windows" => {
            // For `link_cpp_library_statically`.
            cargo.args(["--", "-L", &variable("OUT_DIR")]);
            "clweave_shim.dll"
        }
        other => panic!("clweave records programs on Linux and Windows, not on {other}"),
    };
    assert!(cargo.status().is_ok_and(|status| status.success()), "the shim did not build");
    fs::read(folder.join("target").join(target).join("release").join(library))
        .expect("cargo built it")
}

/// Detours passes `-lstdc++`, and MinGW's DLL of it is not on users' machines. This linker script
/// takes the place of that DLL's import library.
fn link_cpp_library_statically(out: &Path) {
    fs::write(out.join("libstdc++.dll.a"), "INPUT(-l:libstdc++.a)").expect("OUT_DIR is writable");
    println!("cargo::rustc-link-search=native={}", out.display());
}

/// `cl-sys` passes `-lOpenCL` although only its constants are used. An empty archive satisfies
/// that, but would hide a real loader from a crate that depends on this one and needs it.
fn stand_in_for_missing_loader(out: &Path) {
    let found = Command::new("cc").arg("-print-file-name=libOpenCL.so").output();
    let installed = found.is_ok_and(|found| found.stdout.starts_with(b"/"));
    if !installed || variable("TARGET") != variable("HOST") {
        for name in ["libOpenCL.a", "OpenCL.lib"] {
            fs::write(out.join(name), "!<arch>\n").expect("OUT_DIR is writable");
        }
        println!("cargo::rustc-link-search=native={}", out.display());
    }
}
