//! Signals reach a recorded program as they would reach it alone.

use super::*;
use libc::{SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGTERM, SIGUSR1, SIGUSR2, SIGXFSZ};
use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;

/// Has a command start with these signals ignored and those blocked, and with Ctrl-C working, which
/// a test runner in the background ignores.
pub(super) fn inheriting(command: &mut Command, ignored: &'static [i32], blocked: &'static [i32]) {
    // SAFETY: these functions are safe between fork and exec.
    let set_up = || unsafe {
        libc::signal(SIGINT, libc::SIG_DFL);
        ignored.iter().for_each(|&signal| _ = libc::signal(signal, libc::SIG_IGN));
        let mut set = std::mem::zeroed();
        blocked.iter().for_each(|&signal| _ = libc::sigaddset(&mut set, signal));
        libc::sigprocmask(libc::SIG_SETMASK, &set, std::ptr::null_mut());
        Ok(())
    };
    // SAFETY: as above.
    unsafe { command.pre_exec(set_up) };
}

#[test]
fn each_signal_arrives_once_whoever_it_was_sent_to() {
    let counter = compile("programs/launcher/signals.c", "signals", &[]);
    // The system queues a real-time signal, so that two never merge into one.
    let queued = libc::SIGRTMIN();
    for (arguments, blocked) in
        [(&[][..], &[][..]), (&["own-group"], &[]), (&[], &[SIGTERM, SIGUSR2])]
    {
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new(CLWEAVE);
        command.current_dir(&folder).args(["record", "--"]).arg(&counter).args(arguments);
        inheriting(&mut command, &[], blocked);
        let mut run =
            command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(run.stdout.take().unwrap()).lines().map(Result::unwrap);
        assert_eq!(lines.next().unwrap(), "ready");
        let recorder = run.id() as i32;
        // A signal to the recorder alone comes back only when all before it have been dealt with.
        let mut send = |whom, signal: i32| {
            kill(whom, signal);
            assert_eq!(lines.next(), Some(signal.to_string()), "{arguments:?}");
        };
        send(recorder, SIGALRM);
        for signal in [SIGTERM, SIGINT, queued] {
            for whom in [-recorder, recorder] {
                send(whom, signal);
                send(recorder, SIGUSR1);
            }
        }
        kill(recorder, SIGUSR2);
        assert_eq!(lines.next(), None);
        assert!(run.wait().unwrap().success());
    }
}

#[test]
fn ctrl_c_stops_a_shell_loop() {
    let folder = tempfile::tempdir().unwrap();
    let script =
        r#"for n in 1 2 3; do "$0" record -- sh -c '$0 work $1; kill -INT 0' "$1" $n; done"#;
    let mut shell = Driver::Test.command("bash");
    shell
        .current_dir(&folder)
        .args(["-c", script, CLWEAVE])
        .arg(program("programs/children/family.c"));
    inheriting(&mut shell, &[], &[]);
    assert_eq!(shell.process_group(0).output().unwrap().status.signal(), Some(SIGINT));
    assert_eq!(traces(folder.path()), "trace.clweave=2");
}

#[test]
fn an_interrupt_after_the_programs_end_takes_effect_once_the_trace_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let script =
        "$0 work 1; (while [ -e /proc/$$ ]; do sleep 0.01; done; sleep 0.1; kill -TERM $PPID) &";
    assert_eq!(record_script(folder.path(), script).status.signal(), Some(SIGTERM));
    assert_eq!(traces(folder.path()), "trace.clweave=2");
}

#[test]
fn the_program_inherits_ignored_and_blocked_signals() {
    let grep = ["grep", "^Sig[IB]", "/proc/self/status"];
    for (ignored, blocked) in [
        (&[][..], &[][..]),
        (&[SIGPIPE], &[]),
        (&[SIGCHLD], &[]),
        (&[SIGHUP, SIGINT, SIGXFSZ], &[SIGTERM, SIGCHLD, SIGPIPE]),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let [alone, recorded] =
            [&grep[..], &[&[CLWEAVE, "record", "--"], &grep[..]].concat()].map(|line| {
                let mut command = Command::new(line[0]);
                inheriting(command.current_dir(&folder).args(&line[1..]), ignored, blocked);
                succeed(&mut command)
            });
        assert_eq!(recorded, alone, "{ignored:?}");
        assert_eq!(traces(folder.path()), "trace.clweave=0");
    }
}
