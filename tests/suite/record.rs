//! `clweave record` as a user meets it, and what its trace holds.

use crate::support::*;
use clweave::model::{Ending, FailureCause, Function, Kind, Mode, Model, Region};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

const STRESS: &str = "programs/recording/stress.c";

pub fn clweave_in(folder: &Path, arguments: &[&str]) -> Output {
    Driver::Test.command(CLWEAVE).current_dir(folder).args(arguments).output().unwrap()
}

pub fn names(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

fn count(model: &Model, function: Function) -> usize {
    model.calls.iter().filter(|call| call.function == function).count()
}

test_on!(reused_addresses_are_new_objects: Pocl, Intel, Neo, Test);
fn reused_addresses_are_new_objects(driver: Driver) {
    let recording = record(driver, "cases/handle_reuse.c", &[]).succeeded();
    let model = recording.model();
    assert_eq!(
        (model.contexts.len(), model.queues.len(), model.memories.len()),
        (20, 40, 20),
        "{driver:?}"
    );
    assert!(model.queues.iter_enumerated().all(|(id, queue)| queue.context.index()
            == id.index() / 2
            && queue.commands.len() == 1));
    assert!(
        model.unreleased.is_empty() && model.diagnostics.is_empty(),
        "{:?}",
        model.diagnostics.sentences()
    );
    assert!(
        recording.stderr().contains("360 calls and 40 commands on 40 queues in 20 contexts"),
        "{}",
        recording.stderr()
    );
}

#[test]
fn commands_know_their_bytes_and_calls_their_lines() {
    let model = record(Driver::Pocl, "programs/recording/everything.c", &[]).succeeded().model();
    let of = |kind| model.commands.iter().find(|command| command.kind == kind).unwrap();
    let touched = |kind| {
        model.access_sets[of(kind).accesses]
            .iter()
            .map(|access| (access.mode, access.region))
            .collect::<Vec<_>>()
    };
    let rectangle = |offset, width, rows, row_pitch, slice_pitch| Region {
        offset,
        width,
        rows,
        row_pitch,
        slices: 1,
        slice_pitch,
    };

    assert_eq!(touched(Kind::Kernel), [(Mode::MaybeWrite, Region::linear(0, 1024))]);
    assert_eq!(model.work_sizes[of(Kind::Kernel).work_size.unwrap()].global, [256, 0, 0]);
    // From byte 16, to 4 by 3 texels of 4 bytes at (1, 2).
    assert_eq!(
        touched(Kind::Copy),
        [(Mode::Read, Region::linear(16, 48)), (Mode::Write, rectangle(68, 16, 3, 32, 256))]
    );
    assert_eq!(touched(Kind::Read), [(Mode::Read, rectangle(72, 16, 4, 64, 256))]);
    assert_eq!(touched(Kind::Unmap), [(Mode::Read, Region::linear(512 + 64, 128))]);
    assert_eq!([Kind::Write, Kind::Copy, Kind::Read].map(|kind| of(kind).bytes), [1024, 48, 64]);
    assert!(model.commands.iter().all(|command| {
        command.outcome.is_some_and(|outcome| outcome.status == 0 && !outcome.times.contains(&0))
    }));
    assert!(
        matches!(model.failures[..], [ref only] if matches!(only.cause, Some(FailureCause::PastEnd { end: 1028, .. })))
    );

    let source =
        std::fs::read_to_string(repository("tests/programs/recording/everything.c")).unwrap();
    let frame = model.site_of(of(Kind::Write).call).user_frame().unwrap();
    assert_eq!(frame.function.as_deref(), Some("main"));
    assert!(
        source
            .lines()
            .nth(frame.line.unwrap() as usize - 1)
            .unwrap()
            .contains("clEnqueueWriteBuffer(")
    );
    assert!(model.calls.iter().all(|call| call.end().is_some_and(|end| end >= call.start)));
    assert!(model.calls.iter().is_sorted_by_key(|call| call.start));
}

#[test]
fn stdin_stdout_and_the_exit_code_are_the_programs() {
    let folder = tempfile::tempdir().unwrap();
    let script = format!("printf 'in\\377' | '{CLWEAVE}' record -- sh -c 'cat; exit 7'");
    let output = Command::new("sh").current_dir(&folder).args(["-c", &script]).output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(7), &b"in\xff"[..]));
    assert!(text(&output.stderr).contains("no OpenCL call was recorded"));
    assert_eq!(names(folder.path()), ["trace.clweave"]);
    for command in [&["report"][..], &["export", "--format", "json"], &["view", "--no-open"]] {
        assert!(
            clweave_in(folder.path(), command).status.success(),
            "{command:?} of an empty trace"
        );
    }
}

#[test]
fn an_earlier_trace_is_kept_and_names_expand() {
    let (folder, app) = (tempfile::tempdir().unwrap(), program("cases/buffer_race.c"));
    let earlier = std::fs::read(repository("tests/fixtures/version-1.clweave")).unwrap();
    std::fs::write(folder.path().join("trace.clweave"), &earlier).unwrap();
    assert!(clweave_in(folder.path(), &["record", "--", app.to_str().unwrap()]).status.success());
    assert_eq!(std::fs::read(folder.path().join("trace.clweave.old")).unwrap(), earlier);

    assert!(
        clweave_in(
            folder.path(),
            &["record", "-o", "runs/{host}-{pid}.clweave", "--", app.to_str().unwrap()]
        )
        .status
        .success()
    );
    let [name] = &names(&folder.path().join("runs"))[..] else { panic!("one file") };
    let model = Model::open(folder.path().join("runs").join(name)).unwrap();
    assert_eq!(*name, format!("{}-{}.clweave", model.host, model.processes[0].pid));
}

#[test]
fn refusals_name_the_cure_and_lose_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let earlier = repository("tests/fixtures/version-1.clweave");
    std::fs::copy(earlier, folder.path().join("trace.clweave")).unwrap();
    for (arguments, code, cure) in [
        ("-- no-such-program", 127, "check its name"),
        ("-- trace.clweave", 127, "write ./trace.clweave"),
        ("-- ./trace.clweave", 126, "chmod +x"),
        ("-o . -- touch ran", 2, "not a regular file"),
        ("-o /dev/null -- touch ran", 2, "not a regular file"),
        ("-o trace.clweave/below -- touch ran", 2, "choose another place with -o"),
        ("-o {rank}.clweave -- touch ran", 2, "mpirun clweave record"),
        ("--max-size lots -- touch ran", 2, "such as 500M"),
        ("--max-size 12 -- touch ran", 2, "at least"),
    ] {
        let output = clweave_in(
            folder.path(),
            &[&["record"], &arguments.split(' ').collect::<Vec<_>>()[..]].concat(),
        );
        assert_eq!(output.status.code(), Some(code), "{arguments}");
        assert!(text(&output.stderr).contains(cure), "{arguments}: {}", text(&output.stderr));
        assert_eq!(names(folder.path()), ["trace.clweave"], "{arguments}");
    }
}

/// Records a program that makes 20,001 retains and releases and then sleeps.
fn sleeper(folder: &Path) -> (Child, PathBuf, i32) {
    let mut command = Driver::Test.command(CLWEAVE);
    command
        .current_dir(folder)
        .args(["record", "--"])
        .arg(program(STRESS))
        .args(["calls", "20001", "stay"]);
    // SAFETY: `signal` is safe between fork and exec. A test runner in the background ignores this one.
    unsafe { command.pre_exec(|| Ok(_ = libc::signal(libc::SIGINT, libc::SIG_DFL))) };
    let mut child =
        command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    let logs = folder.join(&names(folder)[0]);
    let pid = Model::open(&logs).unwrap().processes[0].pid as i32;
    (child, logs, pid)
}

pub fn kill(pid: i32, signal: i32) {
    // SAFETY: the process is one that the test started.
    assert_eq!(unsafe { libc::kill(pid, signal) }, 0);
}

#[test]
fn every_call_outlives_a_signal() {
    for (whom, signal) in
        [("program", libc::SIGKILL), ("group", libc::SIGINT), ("clweave", libc::SIGTERM)]
    {
        let folder = tempfile::tempdir().unwrap();
        let (mut child, _, pid) = sleeper(folder.path());
        let own = child.id() as i32;
        kill(
            match whom {
                "program" => pid,
                "group" => -own,
                _ => own,
            },
            signal,
        );
        let status = child.wait().unwrap();
        match whom {
            "program" => assert_eq!(status.code(), Some(128 + signal)),
            _ => assert_eq!(status.signal(), Some(signal), "{whom}"),
        }
        let model = Model::open(folder.path().join("trace.clweave")).unwrap();
        assert_eq!(
            (count(&model, Function::clRetainContext), count(&model, Function::clReleaseContext)),
            (10_001, 10_000)
        );
        assert_eq!(model.processes[0].ending, Ending::Signal(signal as u32));
        assert!(model.diagnostics.warnings().is_empty(), "{:?}", model.diagnostics.warnings());
    }
}

#[test]
fn private_logs_outlive_clweave_itself() {
    let folder = tempfile::tempdir().unwrap();
    let (mut child, logs, _) = sleeper(folder.path());
    kill(-(child.id() as i32), libc::SIGKILL);
    child.wait().unwrap();
    assert_eq!(count(&Model::open(&logs).unwrap(), Function::clRetainContext), 10_001);
    assert!(
        text(&clweave_in(folder.path(), &["report"]).stderr).contains(&names(folder.path())[0])
    );

    let shim = PathBuf::from(text(&clweave_in(folder.path(), &["shim-path"]).stdout).trim_end());
    for path in [&logs, &shim, shim.parent().unwrap()] {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

#[test]
fn a_shim_that_others_could_swap_is_not_used() {
    let folder = tempfile::tempdir().unwrap();
    let shim_path = || {
        let mut command = Command::new(CLWEAVE);
        command
            .arg("shim-path")
            .env("XDG_CACHE_HOME", folder.path())
            .env("TMPDIR", folder.path().join("tmp"));
        PathBuf::from(succeed(&mut command).trim_end())
    };
    let cached = shim_path();
    let whole = std::fs::read(&cached).unwrap();
    std::fs::write(&cached, "something else").unwrap();
    assert_eq!(std::fs::read(shim_path()).unwrap(), whole);
    std::fs::set_permissions(folder.path().join("clweave"), std::fs::Permissions::from_mode(0o777))
        .unwrap();
    assert!(shim_path().starts_with(folder.path().join("tmp")));
}

#[test]
fn the_size_limit_stops_the_recording_and_not_the_program() {
    let recording = record_with(
        Driver::Test,
        &["--max-size", "500K"],
        &[],
        program(STRESS),
        &["calls", "200000"],
    )
    .succeeded();
    assert_eq!(recording.stdout(), "ready\ndone\n");
    assert!(recording.stderr().contains("raise --max-size"), "{}", recording.stderr());
    let model = recording.model();
    assert!((20_000..60_000).contains(&model.calls.len()), "{}", model.calls.len());
    assert!(model.processes[0].incomplete && model.losses.len() == 1);
    let check = recording.run("check", &["--json"]);
    assert!(
        text(&check.stderr).contains("size limit") && !text(&check.stdout).contains("\"kind\""),
        "{}",
        text(&check.stdout)
    );
}

#[test]
fn stress_loses_nothing() {
    for (mode, size, threads, queues, commands, edges) in [
        ("threads", "1000", 65, 64, 64_000, 0),
        ("queues", "10000", 1, 10_000, 10_000, 9_999),
        ("lists", "10000", 1, 2, 10_003, 30_000),
    ] {
        let recording =
            record_with(Driver::Test, &["--timing", "all"], &[], program(STRESS), &[mode, size])
                .succeeded();
        let counts = &recording.json("report", &["--json"])["counts"];
        let found = ["threads", "queues", "commands", "cross_queue_edges"]
            .map(|name| counts[name].as_u64().unwrap());
        assert_eq!(found, [threads, queues, commands, edges], "{mode}");
        let model = recording.model();
        assert!(model.commands.iter().all(|command| command.outcome.is_some()), "{mode}");
        assert!(
            model.unreleased.is_empty() && model.diagnostics.is_empty(),
            "{mode}: {:?}",
            model.diagnostics.sentences()
        );
    }
}

#[test]
fn sampling_reaches_every_kernel_whatever_the_period() {
    let model = record_with(
        Driver::Test,
        &["--timing", "sampled"],
        &[],
        program(STRESS),
        &["periods", "1600"],
    )
    .succeeded()
    .model();
    let timed = |name: &str| {
        model
            .commands
            .iter()
            .filter(|command| command.outcome.is_some() && model.names[command.name].text == name)
            .count()
    };
    for kernel in 0..16 {
        let samples = timed(&format!("k{kernel}"));
        assert!((60..150).contains(&samples), "k{kernel} has {samples} samples of 1,600");
    }
    assert_eq!(timed("k16"), 1);
}
