//! How the shim is linked on Linux.

use std::env;
use std::process::{Command, Stdio};

fn main() {
    if env::var("CARGO_CFG_TARGET_OS").as_deref() != Ok("linux") {
        return;
    }
    // Loaders close their layers, but the shim's thunks and exit handler must stay.
    println!("cargo::rustc-link-arg=-Wl,-z,nodelete");
    // Before glibc 2.34 these hold some of our imports, and the program may not have loaded them.
    println!("cargo::rustc-link-arg=-Wl,--no-as-needed,-l:libpthread.so.0,-l:libdl.so.2");
    // Some distributions pack relocations by default, and those take glibc 2.36.
    let unpacked = "-Wl,-z,nopack-relative-relocs";
    if linker_takes(unpacked) {
        println!("cargo::rustc-link-arg={unpacked}");
    }
}

/// Links an empty library as the shim will be linked.
fn linker_takes(argument: &str) -> bool {
    let variable = |name| env::var(name).unwrap_or_default();
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.args(["-", "--crate-type=cdylib", "--target", &variable("TARGET")]);
    rustc.args(["--out-dir", &variable("OUT_DIR")]);
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.arg(format!("-Clink-arg={argument}")).stdin(Stdio::null());
    rustc.output().is_ok_and(|linked| linked.status.success())
}
