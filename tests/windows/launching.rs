//! What passes between `clweave.exe record`, the program and its children.

use crate::support::{Driver, Recording, succeed};
use crate::wine::{GCC, Sandbox, built, counts, stdout};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Output, Stdio};

pub fn with_parent(source: &str) -> Sandbox {
    let sandbox = Sandbox::with_app(Driver::Test, source);
    sandbox.compile(GCC, "programs/windows/parent.c", "parent.exe", &[]);
    sandbox
}

#[test]
fn arguments_and_input_pass_through_and_opencl_is_not_loaded() {
    let sandbox = Sandbox::new(Driver::Test);
    sandbox.compile(GCC, "programs/windows/no_opencl.c", "größe app.exe", &[]);
    std::fs::write(sandbox.path("input"), "typed\n").unwrap();
    let arguments =
        ["two words", "say \"hi\"", "", "größe 核", r"C:\end with\", "%PATH%", "*", "--json"];
    let mut clweave = sandbox.clweave(&["record", "--", "größe app.exe"]);
    let output = clweave
        .args(arguments)
        .stdin(std::fs::File::open(sandbox.path("input")).unwrap())
        .output()
        .unwrap();
    let recording = sandbox.into_recording(output);
    let echoed: String = arguments.iter().map(|argument| format!("[{argument}]\n")).collect();
    assert_eq!(stdout(&recording), echoed + "read typed\nOpenCL is not loaded\n");
    assert!(recording.stderr().contains("no OpenCL call was recorded"), "{}", recording.stderr());
}

#[test]
fn all_32_bits_of_the_exit_code_pass_through() {
    let sandbox = with_parent("programs/windows/no_opencl.c");
    let line = format!("\"Z:{}\" record -- app.exe", built("clweave.exe").display());
    let printed = succeed(sandbox.wine("parent.exe").args(["plain", &line]));
    assert!(printed.contains("exit code 0x12345"), "{printed}");
}

#[test]
fn children_are_recorded_however_they_are_started() {
    for way in ["plain", "bare", "suspended"] {
        let recording =
            with_parent("cases/founding.c").record(&["parent.exe", way, "app.exe"]).succeeded();
        assert_eq!(stdout(&recording), "exit code 0\n", "{way}");
        assert_eq!(counts(&recording), [1, 3, 24, 12], "{way}");
    }
}

#[test]
fn a_batch_file_and_its_descendants_land_in_one_trace() {
    let sandbox = with_parent("cases/founding.c");
    std::fs::write(sandbox.path("run.bat"), "@app.exe\r\n@parent.exe plain app.exe\r\n").unwrap();
    let recording = sandbox.record(&["cmd", "/c", "run.bat"]).succeeded();
    assert_eq!(counts(&recording), [2, 6, 48, 24]);
    assert_eq!(recording.json("report", &["--json"])["counts"]["processes"], 2);
}

#[test]
fn calls_from_a_librarys_start_and_end_are_seen() {
    let sandbox = Sandbox::new(Driver::Test);
    sandbox.compile(GCC, "programs/windows/early.c", "early.dll", &["-shared", "-DLIBRARY"]);
    sandbox.compile(GCC, "programs/windows/early.c", "app.exe", &["early.dll"]);
    let recording = sandbox.record(&["app.exe"]).succeeded();
    assert_eq!(recording.json("report", &["--json"])["counts"]["calls"], 2);
}

/// Presses Ctrl-C once clweave.exe or the program has printed `cue`, as a terminal does for Wine.
fn interrupt(mut clweave: Command, cue: &str) -> Output {
    let (reader, writer) = std::io::pipe().unwrap();
    clweave.process_group(0).stdout(writer.try_clone().unwrap()).stderr(writer);
    let mut running = clweave.spawn().unwrap();
    drop(clweave);
    let mut stderr = Vec::new();
    for line in BufReader::new(reader).lines().map(Result::unwrap) {
        if line.contains(cue) {
            // SAFETY: the group is the one just made.
            unsafe { libc::killpg(running.id() as i32, libc::SIGINT) };
        }
        stderr.extend(line.bytes().chain(*b"\n"));
    }
    Output { status: running.wait().unwrap(), stdout: Vec::new(), stderr }
}

#[test]
fn ctrl_c_reaches_the_program_and_the_trace_is_written() {
    for (mode, commands) in [("handle", 2), ("default", 1)] {
        let sandbox = Sandbox::with_app(Driver::Test, "programs/windows/interrupted.c");
        let output = interrupt(sandbox.clweave(&["record", "--", "app.exe", mode]), "ready");
        let recording = sandbox.into_recording(output);
        assert_eq!(recording.output.status.code() == Some(7), mode == "handle");
        assert_eq!(counts(&recording), [1, 1, commands, 0], "{mode}");
    }
}

#[test]
fn a_blocked_call_is_reported_while_the_program_runs() {
    let sandbox = Sandbox::with_app(Driver::Test, "cases/dlopen_loader.c");
    let mut clweave = sandbox.clweave(&["record", "--hang-after", "0.2", "--", "app.exe"]);
    clweave.env("TEST_DRIVER_COMMANDS", "write=forever");
    let output = interrupt(clweave, "has been in clEnqueueReadBuffer at dlopen_loader.c");
    assert_eq!(counts(&sandbox.into_recording(output)), [1, 2, 2, 1]);
}

#[test]
fn the_trace_is_written_when_the_console_is_closed() {
    let recording =
        Sandbox::with_app(Driver::Test, "programs/windows/closed.c").record(&["app.exe"]);
    assert!(recording.trace.is_file(), "{}", recording.stderr());
    assert!(recording.stderr().contains("ended by"), "{}", recording.stderr());
    assert_eq!(counts(&recording), [1, 1, 1, 0]);
}

#[test]
fn memory_that_only_looks_like_a_library_is_passed_over() {
    let recording = with_parent("cases/founding.c").record(&["parent.exe", "littered", "app.exe"]);
    assert_eq!(stdout(&recording), "exit code 0\n");
    assert_eq!(counts(&recording), [1, 3, 24, 12]);
}

#[test]
fn a_loader_is_hooked_after_the_systems_notice_and_before_its_first_call() {
    let sandbox = Sandbox::with_app(Driver::Test, "programs/windows/notified.c");
    sandbox.compile(GCC, "programs/windows/early.c", "early.dll", &["-shared", "-DLIBRARY"]);
    let recording = sandbox.record(&["app.exe"]).succeeded();
    assert_eq!(stdout(&recording), "changed after the notice\n");
    assert_eq!(recording.json("report", &["--json"])["counts"]["calls"], 2);
}

#[test]
fn a_missing_program_is_named() {
    let recording = Sandbox::new(Driver::Test).record(&["absent.exe"]);
    assert_eq!(recording.output.status.code(), Some(127));
    assert!(recording.stderr().contains("cannot start absent.exe"), "{}", recording.stderr());
}

/// Records with the shim unpacked into the sandbox's folder `Zoë 核`. It takes a shell, since Wine
/// sets that variable itself when it starts.
fn record_with_own_cache(sandbox: Sandbox, line: &str) -> Recording {
    let clweave = built("clweave.exe").display().to_string().replace('/', r"\");
    let line = format!(r"set LOCALAPPDATA=%CD%\Zoë 核&& Z:{clweave} record -- {line}");
    let output = sandbox.wine("cmd").args(["/c", &line]).output().unwrap();
    assert!(sandbox.path("Zoë 核/clweave").is_dir());
    sandbox.into_recording(output).succeeded()
}

#[test]
fn the_shim_loads_from_a_folder_whose_name_is_not_ascii() {
    let sandbox = Sandbox::with_app(Driver::Test, "cases/founding.c");
    assert_eq!(counts(&record_with_own_cache(sandbox, "app.exe")), [1, 3, 24, 12]);
}

#[test]
fn a_child_that_cannot_be_entered_still_runs_and_is_named() {
    let sandbox = Sandbox::with_app(Driver::Test, "cases/dlopen_loader.c");
    let script = "@move \"%LOCALAPPDATA%\\clweave\" \"%LOCALAPPDATA%\\gone\"\r\n@app.exe\r\n\
                  @mkdir \"%LOCALAPPDATA%\\clweave\"\r\n";
    std::fs::write(sandbox.path("run.bat"), script).unwrap();
    let recording = record_with_own_cache(sandbox, "cmd /c run.bat");
    assert!(stdout(&recording).contains("received 42"), "{}", recording.stdout());
    assert!(recording.stderr().contains("ran unrecorded"), "{}", recording.stderr());
    assert_eq!(recording.json("report", &["--json"])["counts"]["processes"], 0);
}

#[test]
fn start_and_stop_switch_a_paused_recording() {
    let sandbox = Sandbox::with_app(Driver::Test, "programs/windows/driven.c");
    let mut record = sandbox.clweave(&["record", "--paused", "--", "app.exe"]);
    record.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = record.spawn().unwrap();
    let (mut input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let mut answers = BufReader::new(output).lines();
    for (launches, then) in
        [(100, "start"), (3, "stop"), (100, "start"), (4, "stop"), (100, "stop")]
    {
        writeln!(input, "{launches}").unwrap();
        let pid = answers.next().unwrap().unwrap();
        succeed(&mut sandbox.clweave(&[then, pid.trim()]));
    }
    drop(input);
    let recording = sandbox.into_recording(child.wait_with_output().unwrap()).succeeded();
    assert_eq!(counts(&recording), [1, 1, 7, 0]);
    assert_eq!(recording.model().name_of(0_usize.into()), "add_one");
    assert!(recording.run("check", &[]).status.success());
}
