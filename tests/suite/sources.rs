//! `check` quotes only the lines that ran, and gives lines only from the files that ran.

use crate::support::{CLWEAVE, Driver, repository, succeed, text};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// On line 18 of the case.
const WRITE: &str = "CHECK(clEnqueueWriteBuffer(upload,";
const NO_ID: &str = "-Wl,--build-id=none";

/// A folder with `buffer_race.c` as its `main.c`.
struct Project(tempfile::TempDir);

impl Project {
    fn new() -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        fs::copy(repository("tests/cases/buffer_race.c"), project.path("main.c")).unwrap();
        project
    }

    fn built(flags: &str) -> Self {
        let project = Self::new();
        project.shell(&build(flags));
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn shell(&self, script: &str) {
        succeed(Driver::Test.command("sh").current_dir(&self.0).args(["-ec", script]));
    }

    fn record(&self, script: &str) {
        let mut record = Driver::Test.command(CLWEAVE);
        succeed(record.current_dir(&self.0).args(["record", "--", "sh", "-ec", script]));
    }

    /// Leaves a folder `logs`.
    fn log(&self) {
        let shim = clweave::record::shim_path().unwrap();
        self.shell(&format!(
            "mkdir logs; LD_PRELOAD='{}' CLWEAVE_OUTPUT=logs ./app",
            shim.display()
        ));
    }

    fn check(&self, trace: impl AsRef<Path>) -> String {
        let output =
            Command::new(CLWEAVE).current_dir(&self.0).arg("check").arg(trace.as_ref()).output();
        let said = text(&output.unwrap().stdout);
        assert!(said.contains("error[race]"), "{said}");
        said
    }

    #[track_caller]
    fn assert_quoted(&self, trace: impl AsRef<Path>) {
        let said = self.check(trace);
        assert!(said.contains(WRITE) && said.contains("main.c:18"), "{said}");
        assert!(!said.contains("not quoted"), "{said}");
    }

    #[track_caller]
    fn assert_unquoted(&self, trace: impl AsRef<Path>, why: &str) {
        let said = self.check(trace);
        assert!(said.contains("main.c:18 in main") && said.contains(why), "{said}");
        assert!(!said.contains("18 |"), "{said}");
    }

    #[track_caller]
    fn assert_no_lines(&self, trace: &str, why: &str) {
        let said = self.check(trace);
        assert!(said.contains("+0x") && said.contains(why), "{said}");
        assert!(!said.contains("main.c") && !said.contains("with -g"), "{said}");
    }
}

const TRACE: &str = "trace.clweave";
/// An edit that moves no line and no column.
const EDIT: &str = "sed -i 18s/upload/edited/ main.c";
const SHIFT: &str = "sed -i '1s/^/\\n/' main.c";

fn build(flags: &str) -> String {
    format!("cc -g -I '{}' main.c -o app {flags} -lOpenCL", repository("tests/cases").display())
}

#[test]
fn a_line_is_quoted_until_its_file_is_edited() {
    let project = Project::built("-O2");
    project.record("./app");
    project.assert_quoted(TRACE);
    project.shell("touch main.c; rm app");
    project.assert_quoted(TRACE);
    project.shell("sed -i 's/$/\\r/' main.c");
    project.assert_quoted(TRACE);
    project.shell(EDIT);
    project.assert_unquoted(TRACE, "has changed since the recording");
}

#[test]
fn a_file_edited_before_or_during_the_run_is_not_quoted() {
    let backdate = format!("{EDIT}; touch -d 2001-01-01 main.c");
    for (before, run) in [(EDIT, "./app"), (&backdate, "./app"), (":", &format!("./app; {EDIT}"))] {
        let project = Project::built("");
        project.shell(before);
        project.record(run);
        project.assert_unquoted(TRACE, "newer than the program");
    }
}

#[test]
fn an_edit_that_keeps_the_build_id_is_not_quoted() {
    let project = Project::built("");
    project.record(&format!("./app; sed -i '18s|$| // new|' main.c; {}", build("")));
    project.assert_unquoted(TRACE, "newer than the program");
}

#[test]
fn a_program_linked_from_a_stale_object_is_not_quoted() {
    let project = Project::built("-c");
    project.shell(&format!("mv app main.o; {SHIFT}; cc main.o -o app -lOpenCL"));
    project.record("./app");
    project.assert_unquoted(TRACE, "did not fit the program");
}

#[test]
fn a_relative_path_never_leads_to_another_projects_file() {
    let (other, own) = (Project::new(), Project::new());
    other.shell(EDIT);
    own.shell(&build("-fdebug-prefix-map=\"$(pwd -P)\"=."));
    other.record(&own.path("app").to_string_lossy());
    other.assert_quoted(TRACE);
    fs::rename(own.path("main.c"), own.path("kept.c")).unwrap();
    other.assert_unquoted(TRACE, "is not here");

    other.shell(&format!("{SHIFT}; sleep 0.02; cp '{}' .", own.path("app").display()));
    other.record("./app");
    other.assert_unquoted(TRACE, "its path is relative");
}

#[test]
fn a_moved_trace_is_quoted_from_a_copy_of_its_source_only() {
    let (first, second) = (Project::built(""), Project::new());
    first.record("./app");
    fs::copy(first.path(TRACE), second.path(TRACE)).unwrap();
    drop(first);
    second.assert_quoted(TRACE);
    second.shell(EDIT);
    second.assert_unquoted(TRACE, "is not here");
}

#[test]
fn a_trace_without_checksums_quotes_nothing() {
    let mut check = Command::new(CLWEAVE);
    check.arg("check").arg(repository("tests/fixtures/version-1.clweave"));
    let said = text(&check.output().unwrap().stdout);
    assert!(said.contains("cannot tell which text ran") && !said.contains(" | "), "{said}");
}

#[test]
fn logs_give_lines_only_while_the_program_is_the_one_that_ran() {
    for flags in ["", NO_ID] {
        let project = Project::built(flags);
        project.log();
        project.assert_quoted("logs");
        project.shell(SHIFT);
        project.assert_unquoted("logs", "newer than the program");
        project.shell(&build(flags));
        project.assert_no_lines("logs", "rebuilt or replaced");
        project.shell("rm app");
        project.assert_no_lines("logs", "removed");
    }
}

#[test]
fn a_program_changed_during_the_recording_gives_no_lines_and_the_true_cause() {
    let rebuild = format!("{SHIFT}; {}", build(NO_ID));
    for (flags, change, why) in [
        (NO_ID, rebuild.as_str(), "rebuilt or replaced"),
        ("", &rebuild, "rebuilt or replaced"),
        ("", "strip app", "rebuilt or replaced"),
        ("", "rm app", "removed"),
    ] {
        let project = Project::built(flags);
        project.record(&format!("./app; {change}"));
        project.assert_no_lines(TRACE, why);
    }
}

/// The case as `libcase.so`, and a program that runs a script and leaves the folder before it.
fn with_library() -> Project {
    let project = Project::built(&format!("{NO_ID} -shared -fPIC -Dmain=race"));
    let host = repository("tests/programs/places/late_call.c");
    project.shell(&format!("mv app libcase.so; cc '{}' -o host -L. -lcase", host.display()));
    project
}

#[test]
fn a_library_replaced_before_its_first_call_gives_no_lines() {
    let project = with_library();
    project.shell(&format!("{SHIFT}; {}", build(&format!("{NO_ID} -shared -fPIC -Dmain=race"))));
    project.record("LD_LIBRARY_PATH=. ./host 'mv app libcase.so'");
    project.assert_no_lines(TRACE, "rebuilt or replaced");
}

#[test]
fn a_library_loaded_by_a_relative_path_is_found_after_a_change_of_directory() {
    let project = with_library();
    project.record("LD_LIBRARY_PATH=. ./host true");
    project.assert_quoted(TRACE);
}
