//! Builds the shim from source with a nested cargo, so that the executable can carry it.

#[path = "shim/old_glibc.rs"]
mod old_glibc;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}

fn source(path: &str) -> PathBuf {
    Path::new(&variable("CARGO_MANIFEST_DIR")).join(path)
}

fn main() {
    println!("cargo::rerun-if-changed=shim");
    println!("cargo::rerun-if-env-changed=CLIPPY_ARGS");
    let out = PathBuf::from(variable("OUT_DIR"));
    let shim =
        if ["CLIPPY_ARGS", "CARGO_CFG_FUZZING"].iter().any(|name| env::var_os(name).is_some()) {
            // No program is recorded, and there may be no linker for the target.
            Vec::new()
        } else {
            if variable("TARGET").ends_with("windows-gnu") {
                link_cpp_library_statically(&out);
            }
            build_shim(&out.join("shim-build"))
        };
    fs::write(out.join("shim"), shim).expect("OUT_DIR is writable");
}

fn build_shim(folder: &Path) -> Vec<u8> {
    fs::create_dir_all(folder).expect("OUT_DIR is writable");
    fs::write(folder.join("Cargo.toml"), manifest()).expect("OUT_DIR is writable");
    lock_versions(folder);

    let mut build = cargo("rustc", folder);
    build.arg("--release").arg("--target-dir").arg(folder.join("target"));
    // The outer cargo holds the lock on its own build folder.
    build.env("CARGO_BUILD_BUILD_DIR", folder.join("target"));
    let library = match variable("CARGO_CFG_TARGET_OS").as_str() {
        "linux" => "libclweave_shim.so",
        "windows" => {
            // For `link_cpp_library_statically`.
            build.args(["--", "-L", &variable("OUT_DIR")]);
            "clweave_shim.dll"
        }
        other => panic!("clweave records programs on Linux and Windows, not on {other}"),
    };
    assert!(build.status().is_ok_and(|status| status.success()), "the shim did not build");
    let shim =
        fs::read(folder.join("target").join(variable("TARGET")).join("release").join(library))
            .expect("cargo built it");
    match variable("TARGET").ends_with("linux-gnu") {
        true => old_glibc::drop_new_versions(&shim).expect("the linker wrote sound ELF"),
        false => shim,
    }
}

/// Offline, since the outer cargo has downloaded each of the shim's dependencies for this crate.
fn cargo(subcommand: &str, folder: &Path) -> Command {
    let mut cargo = Command::new(variable("CARGO"));
    cargo.args([subcommand, "--offline", "--target", &variable("TARGET")]);
    cargo.arg("--manifest-path").arg(folder.join("Cargo.toml"));
    cargo
}

/// The shim's own manifest, as a package outside the workspace.
fn manifest() -> String {
    // `cargo package` leaves out the first, and puts a copy of it where the second links to it.
    let own = fs::read_to_string(source("shim/crate/Cargo.toml"))
        .or_else(|_| fs::read_to_string(source("shim/manifest.toml")))
        .expect("the shim has a manifest");
    let (_, dependencies) = own.split_once("\n[dependencies]").expect("the shim has dependencies");
    let [script, library] = ["shim/build.rs", "shim/src/lib.rs"].map(source);
    format!(
        "[workspace]\n[package]\nname = 'clweave-shim'\nedition = '2024'\nbuild = {script:?}\n\
         [lib]\npath = {library:?}\ncrate-type = ['cdylib']\n\
         [profile.release]\npanic = 'abort'\nstrip = 'debuginfo'\ncodegen-units = 2\n\
         [dependencies]{dependencies}"
    )
}

/// Gives the nested build our `Cargo.lock`, from which cargo drops what the shim does not use.
///
/// An outer build that ignores that file, as `cargo install` without `--locked` does, may have
/// downloaded other versions instead. Then the shim takes the newest that are there.
fn lock_versions(folder: &Path) {
    let (ours, nested) = (source("Cargo.lock"), folder.join("Cargo.lock"));
    println!("cargo::rerun-if-changed={}", ours.display());
    let is_downloaded = || cargo("tree", folder).output().is_ok_and(|tree| tree.status.success());
    // Not `fs::copy`: cargo must write to it, and the sources may be read-only.
    if fs::read(ours).and_then(|lock| fs::write(&nested, lock)).is_err() || !is_downloaded() {
        println!("cargo::warning=the shim is not built from Cargo.lock's versions; give --locked");
        let _ = fs::remove_file(nested);
    }
}

/// Detours passes `-lstdc++`, and MinGW's DLL of it is not on users' machines. This linker script
/// takes the place of that DLL's import library.
fn link_cpp_library_statically(out: &Path) {
    fs::write(out.join("libstdc++.dll.a"), "INPUT(-l:libstdc++.a)").expect("OUT_DIR is writable");
    println!("cargo::rustc-link-search=native={}", out.display());
}
