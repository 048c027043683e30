//! What becomes of earlier traces, of other files and of the logs.

use super::*;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

#[test]
fn runs_without_commands_displace_no_trace_and_leave_no_stale_one() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for script in ["$0 work 1", "$0 work 2", "true", "$0 work 0", "false"] {
        record_script(folder, script);
    }
    assert_eq!(traces(folder), "trace.clweave=0 trace.clweave.old=4 trace.clweave.old.old=2");
    assert_eq!(clweave_in(folder, &["check"]).status.code(), Some(2));
    record_script(folder, "$0 work 3");
    assert_eq!(traces(folder), "trace.clweave=6 trace.clweave.old=4");
    record_script(folder, "$0 work 4");
    assert_eq!(traces(folder), "trace.clweave=8 trace.clweave.old=6");
}

#[test]
fn a_killed_recorder_leaves_no_stale_trace() {
    let folder = tempfile::tempdir().unwrap();
    record_script(folder.path(), "$0 work 1");
    let wait = "for i in $(seq 500); do [ -e trace.clweave.old ] && break; sleep 0.01; done";
    record_script(folder.path(), &format!("{wait}; kill -9 $PPID"));
    assert_says(&clweave_in(folder.path(), &["check"]), 2, "unfinished recording");
    assert_eq!(Model::open(folder.path().join("trace.clweave.old")).unwrap().commands.len(), 2);
}

#[test]
fn a_file_that_is_no_trace_is_refused_before_the_run() {
    let fixture = repository("tests/fixtures/version-1.clweave");
    let chain = ["out", "out.old", "out.old.old"];
    for (index, name) in chain.into_iter().enumerate() {
        for link_to in [None, Some(fixture.as_path()), Some(Path::new("nowhere"))] {
            let folder = tempfile::tempdir().unwrap();
            let theirs = folder.path().join(name);
            chain[..index].iter().for_each(|it| _ = fs::copy(&fixture, folder.path().join(it)));
            link_to.map_or_else(|| fs::write(&theirs, "mine"), |it| symlink(it, &theirs)).unwrap();
            let output = recorder(folder.path(), &["-o", "out"], "touch ran").output().unwrap();
            assert_says(&output, 2, &format!(": {name} is "));
            assert_eq!(names(folder.path()), chain[..=index]);
            assert_eq!(theirs.read_link().ok().as_deref(), link_to);
            assert!(link_to.is_some() || fs::read(&theirs).unwrap() == b"mine");
        }
    }
}

#[test]
fn the_demo_keeps_off_a_file_that_is_no_trace() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("demo.clweave"), "mine").unwrap();
    assert_says(&clweave_in(folder.path(), &["demo"]), 2, "in another folder");
    assert_eq!(names(folder.path()), ["demo.clweave"]);
}

#[test]
fn files_that_the_program_writes_under_the_traces_names_stay() {
    let folder = tempfile::tempdir().unwrap();
    let script = "$0 work 1; echo mine | tee trace.clweave trace.clweave.old";
    assert_says(&record_script(folder.path(), script), 0, "clweave report trace.run-2.clweave");
    for name in ["trace.clweave", "trace.clweave.old"] {
        assert_eq!(fs::read(folder.path().join(name)).unwrap(), b"mine\n");
        fs::remove_file(folder.path().join(name)).unwrap();
    }
    assert_eq!(traces(folder.path()), "trace.run-2.clweave=2");
}

#[test]
fn an_empty_file_from_mktemp_takes_a_trace() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("trace.clweave"), "").unwrap();
    assert_says(&record_script(folder.path(), "$0 work 1"), 0, ": trace.clweave (");
}

#[test]
fn removed_logs_fail_the_recording_and_the_check() {
    for (script, commands) in [
        ("$0 work 1; rm -r trace.clweave.logs-*", 0),
        ("$0 work 1; rm -r trace.clweave.logs-*; $0 work 2", 4),
        ("$0 work 1; rm trace.clweave.logs-*/*; $0 work 2", 4),
        ("$0 work 1; rm trace.clweave.logs-*/*.log; $0 work 2", 4),
        ("$0 work 1; rm trace.clweave.logs-*/[0-9]*", 0),
    ] {
        let folder = tempfile::tempdir().unwrap();
        assert_says(&record_script(folder.path(), script), 2, "were removed while the program ran");
        assert_eq!(traces(folder.path()), format!("trace.clweave={commands}"), "{script}");
        assert_says(&clweave_in(folder.path(), &["check"]), 2, "Logs were removed");
    }
}

#[test]
fn logs_stay_unless_the_packed_trace_opens() {
    let folder = tempfile::tempdir().unwrap();
    let disk = compile("programs/launcher/lossy_disk.c", "lossy_disk.so", &["-shared", "-fPIC"]);
    let output = recorder(folder.path(), &[], "$0 work 1").env("LD_PRELOAD", disk).output();
    assert_says(&output.unwrap(), 2, "does not read back");
    let left = traces(folder.path());
    assert!(left.starts_with("trace.clweave.logs-") && left.ends_with("=2"), "{left}");
}

#[test]
fn only_its_owner_can_read_a_trace() {
    let folder = tempfile::tempdir().unwrap();
    let script = r#"umask 0; "$0" record -- sh -c 'stat -c %a "$CLWEAVE_OUTPUT"/launch.json'"#;
    let mut shell = Command::new("sh");
    assert_eq!(succeed(shell.current_dir(&folder).args(["-c", script, CLWEAVE])), "600\n");
    let trace = folder.path().join("trace.clweave");
    assert_eq!(trace.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
