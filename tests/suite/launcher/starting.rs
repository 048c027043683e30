//! Programs that are hard to start or to follow.

use super::*;
use std::os::unix::fs::PermissionsExt;

#[test]
fn a_script_may_set_its_own_sanitizer_options() {
    for flag in ["-DPLAIN", "-DOWN_OPTIONS", "-static-libasan"] {
        let flags = ["-fsanitize=address", "-no-pie", flag, "-lOpenCL"];
        let app = compile("programs/launcher/sanitized.c", &format!("sanitized{flag}"), &flags);
        let arguments = ["ASAN_OPTIONS=detect_leaks=0", app.to_str().unwrap()];
        let run = record_unchanged(Driver::Test, &[], "env", &arguments).succeeded();
        assert_eq!(run.model().calls.len(), 1, "{flag}");
    }
}

#[test]
fn a_script_needs_no_first_line_but_a_foreign_binary_is_no_script() {
    let folder = tempfile::tempdir().unwrap();
    let run = |bytes: &[u8]| {
        let path = folder.path().join("app");
        std::fs::write(&path, bytes).unwrap();
        // A copy, since a fork on another thread may hold the file open for writing.
        succeed(Command::new("cp").arg(&path).arg(path.with_file_name("copy")));
        std::fs::set_permissions(path.with_file_name("copy"), PermissionsExt::from_mode(0o755))
            .unwrap();
        let family = program("programs/children/family.c");
        clweave_in(folder.path(), &["record", "--", "./copy", family.to_str().unwrap()])
    };
    assert_says(&run(b"\"$1\" work 2; exit 7\n"), 7, "4 commands");
    assert_says(&run(b"\x7fELF\x02\x02\x01\0\0\0\ntouch ran\n"), 126, "runs on this machine");
    assert!(!folder.path().join("ran").exists());
}

#[test]
fn a_noexec_cache_is_passed_over_in_a_user_namespace() {
    let unshare = ["unshare", "--user", "--map-root-user", "--mount"];
    let folder = tempfile::tempdir().unwrap();
    let script = r#"mkdir cache; mount -t tmpfs -o noexec none cache; export XDG_CACHE_HOME=$PWD/cache
        TMPDIR=$PWD/tmp "$0" record -- "$1" work 2"#;
    let mut command = Driver::Test.command(unshare[0]);
    command.current_dir(&folder).args(&unshare[1..]).args(["sh", "-ec", script, CLWEAVE]);
    assert_says(
        &command.arg(program("programs/children/family.c")).output().unwrap(),
        0,
        "4 commands",
    );
}

#[test]
fn another_users_program_is_named_as_unrecorded_as_root() {
    crate::tests::shim::files::assert_root();
    let python = |line| format!("/usr/bin/python3 -c 'import os; os.seteuid(65534); {line}'");
    for (script, unrecorded) in [
        ("exec setpriv --reuid=65534 true".into(), true),
        ("$0 work 1; runuser -u nobody -- true; true".into(), true),
        (python("os.system(\"true\")"), true),
        (python("os.seteuid(0); os.system(\"true\")"), false),
        (python("os._exit(0)"), false),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let said = text(&record_script(folder.path(), &script).stderr);
        assert_eq!(
            said.contains("run `clweave record` as that user"),
            unrecorded,
            "{script}: {said}"
        );
        assert!(!said.contains("made no OpenCL call"), "{said}");
        assert_eq!(
            Model::open(folder.path().join("trace.clweave")).unwrap().lost_calls(),
            unrecorded
        );
    }
}

#[test]
fn a_child_that_is_left_running_before_its_first_call_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let script = r#"(while [ -e "$CLWEAVE_OUTPUT" ]; do sleep 0.05; done; $0 work 1; echo ran) &"#;
    let output = record_script(folder.path(), script);
    assert_says(&output, 0, "(sh) was still running when the program ended");
    assert_eq!(text(&output.stdout), "ran\n");
    assert_says(&clweave_in(folder.path(), &["check"]), 2, "have the program wait for it");
}

#[test]
fn a_helper_that_ends_with_the_program_is_no_loss() {
    let folder = tempfile::tempdir().unwrap();
    record_script(folder.path(), "$0 work 1; (while [ -e /proc/$$ ]; do :; done; sleep 0.05) &");
    assert_eq!(
        Model::open(folder.path().join("trace.clweave")).unwrap().diagnostics.warnings(),
        [""; 0]
    );
}

#[test]
fn a_program_that_did_not_load_the_shim_is_not_said_to_have_made_no_call() {
    let source = "programs/launcher/libc_version.c";
    let alone = compile(source, "static", &["-static"]);
    let plain = compile(source, "libc_version", &[]);
    // A library that only the shim needs, and that cannot be loaded.
    let broken = tempfile::tempdir().unwrap();
    std::fs::write(broken.path().join("libgcc_s.so.1"), "").unwrap();
    let path = format!("-Wl,--disable-new-dtags,-rpath={}", broken.path().display());
    let stopped = compile(source, "without_libgcc", &[&path]);
    for (app, code, loaded) in [(alone, 0, false), (stopped, 127, false), (plain, 0, true)] {
        let run = record_with(Driver::Test, &["--repeat", "2"], &[], &app, &[]);
        assert_says(&run.output, code, "no OpenCL call was recorded");
        assert!(!run.stderr().contains("made no OpenCL call"), "{}", run.stderr());
        assert_eq!(run.stderr().contains("did not load clweave's shim"), !loaded, "{app:?}");
        let checked = clweave_in(run.folder.path(), &["check", "trace.1.clweave"]);
        let said = text(&checked.stdout) + &text(&checked.stderr);
        assert_eq!(checked.status.code(), Some(2), "{said}");
        assert_eq!(said.contains("did not load clweave's shim"), !loaded, "{said}");
        assert_eq!(said.contains("back end"), loaded, "{said}");
    }
}
