//! The shim's logs, in a program that can open no file.

use crate::support::*;
use crate::tests::counts::timed;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::process::Command;

/// The driver is linked, since another user might not be let to load one.
fn locked_out(mode: &str) -> Recording {
    let folder = stand_in(300);
    let script = [("LD_LIBRARY_PATH", folder.to_str().unwrap()), ("TEST_DRIVER_COMMANDS", "*=0")];
    record_with(
        Driver::Test,
        &["--timing", "all"],
        &script,
        program("programs/shim/locked_out.c"),
        &[mode],
    )
}

#[track_caller]
fn assert_whole(mode: &str) {
    let run = locked_out(mode);
    let model = run.model();
    assert_eq!((model.commands.len(), timed(&model)), (30000, 30000), "{mode}: {}", run.stderr());
    assert_eq!(model.diagnostics.warnings(), [""; 0], "{mode}");
    assert_eq!(model.threads.len(), 2, "{mode}");
    assert!(model.calls.indices().all(|call| model.site_of(call).to_string().contains(':')));
}

/// For a test whose name ends in `as_root`, which `scripts/test` leaves out for other users.
#[track_caller]
pub fn assert_root() {
    assert_eq!(Path::new("/proc/self").metadata().unwrap().uid(), 0, "this test needs root");
}

#[test]
fn nothing_is_lost_without_descriptors() {
    assert_whole("moment");
    assert_whole("until-killed");
}

#[test]
fn nothing_is_lost_after_a_drop_of_privilege_as_root() {
    assert_root();
    ["setuid", "setuid-first", "seteuid", "chroot"].into_iter().for_each(assert_whole);
    let model = locked_out("no-opencl").succeeded().model();
    assert!(
        model.processes.is_empty() && model.diagnostics.warnings().is_empty(),
        "{:?}",
        model.diagnostics.warnings()
    );
}

#[test]
fn a_drop_that_the_shim_cannot_see_coming_gets_its_true_cause_and_cure_as_root() {
    assert_root();
    let model = locked_out("system-call").succeeded().model();
    let said = model.diagnostics.warnings().concat();
    assert!(said.contains("Permission denied") && said.contains("record as the user"), "{said}");
    assert!(!said.contains("disk") && model.commands.len() >= 10000, "{said}");
}

#[test]
fn the_logs_are_their_owners_alone_whatever_the_umask() {
    let folder = tempfile::tempdir().unwrap();
    let (outer, shim) =
        (folder.path().join("outer"), succeed(Command::new(CLWEAVE).arg("shim-path")));
    let mut shell = Driver::Test.command("sh");
    shell.env("SHIM", shim.trim()).env("CLWEAVE_OUTPUT", outer.join("logs"));
    let line = r#"umask 0; LD_PRELOAD="$SHIM" "$0""#;
    succeed(shell.args(["-c", line]).arg(program("cases/fork_exec.c")));
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([mode(&outer), mode(&outer.join("logs"))], [0o700; 2]);
    let files: Vec<_> = outer.join("logs").read_dir().unwrap().flatten().collect();
    assert!(files.len() >= 7);
    files.iter().for_each(|file| assert_eq!(mode(&file.path()), 0o600, "{file:?}"));
}
