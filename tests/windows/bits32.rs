//! 32-bit programs: they are not recorded, but the 64-bit ones that they start are.

use crate::launching::with_parent;
use crate::support::{Driver, repository, succeed};
use crate::wine::{Sandbox, built, counts};
use std::process::Command;

fn compile(sandbox: &Sandbox, name: &str, flags: &[&str]) {
    let mut clang = Command::new("clang");
    clang.current_dir(sandbox.path("")).arg(repository("tests/programs/windows/bits32.c"));
    clang.args(["--target=i686-w64-windows-gnu", "-nostdlib", "-fuse-ld=lld", "-Wl,-e,_start"]);
    succeed(clang.args(["-L/usr/i686-w64-mingw32/lib", "-lkernel32", "-o", name]).args(flags));
}

/// With `x86/old.exe`, beside a 32-bit `OpenCL.dll`.
fn with_old_program(flags: &[&str]) -> Sandbox {
    let sandbox = with_parent("cases/founding.c");
    std::fs::create_dir(sandbox.path("x86")).unwrap();
    compile(&sandbox, "x86/OpenCL.dll", &["-shared", "-DLIBRARY", "-Wl,--out-implib,x86/OpenCL.a"]);
    compile(&sandbox, "x86/old.exe", flags);
    sandbox
}

#[test]
fn a_program_behind_a_32_bit_launcher_is_recorded() {
    for line in [
        &["py", "app.exe"][..],
        &["py", "py", "app.exe"],
        &["cmd", "/c", "py app.exe"],
        &["parent.exe", "bare", "py app.exe"],
        &["parent.exe", "suspended", "py app.exe"],
        &["py", "parent.exe", "plain", "py app.exe"],
    ] {
        let sandbox = with_parent("cases/founding.c");
        compile(&sandbox, "py.exe", &[]);
        let recording = sandbox.record(line).succeeded();
        assert_eq!(counts(&recording), [1, 3, 24, 12], "{line:?}: {}", recording.stderr());
        assert!(!recording.stderr().contains("warning"), "{line:?}: {}", recording.stderr());
    }
}

#[test]
fn the_exit_code_passes_through_a_32_bit_launcher() {
    let sandbox = with_parent("programs/windows/no_opencl.c");
    compile(&sandbox, "py.exe", &[]);
    let line = format!("\"Z:{}\" record -- py app.exe", built("clweave.exe").display());
    let printed = succeed(sandbox.wine("parent.exe").args(["plain", &line]));
    assert!(printed.contains("exit code 0x12345"), "{printed}");
}

#[test]
fn a_32_bit_process_that_loads_opencl_is_named() {
    let old = r"x86\old.exe";
    for line in [&[old, "app.exe"][..], &["parent.exe", "plain", &format!("{old} app.exe")]] {
        let recording = with_old_program(&["-DLOADS"]).record(line).succeeded();
        let said = recording.stderr();
        assert!(said.contains("ran unrecorded: it is a 32-bit program"), "{line:?}: {said}");
        assert_eq!(counts(&recording), [1, 3, 24, 12], "{line:?}");
    }
}

#[test]
fn a_32_bit_program_that_imports_opencl_is_refused() {
    let recording = with_old_program(&["-DIMPORTS", "x86/OpenCL.a"]).record(&[r"x86\old.exe"]);
    assert_eq!(recording.output.status.code(), Some(126));
    assert!(recording.stderr().contains("it is a 32-bit program"), "{}", recording.stderr());
    assert!(!recording.trace.exists());
}

#[test]
fn a_32_bit_program_that_starts_nothing_is_not_said_to_have_made_no_call() {
    let sandbox = Sandbox::new(Driver::Test);
    compile(&sandbox, "old.exe", &[]);
    let recording = sandbox.record(&["old.exe"]);
    assert_eq!(recording.output.status.code(), Some(101));
    assert!(recording.stderr().contains("did not load clweave's shim"), "{}", recording.stderr());
}
