//! `clweave start` and `stop`, `--delay` and `--duration`.

use super::*;
use std::io::Write;
use std::process::{Command, Output};
use std::time::Duration;

impl Running {
    /// Has the program take so many steps, and gives its pid.
    fn steps(&mut self, count: usize) -> u32 {
        writeln!(self.child.stdin.as_mut().unwrap(), "{count}").unwrap();
        self.line().parse().unwrap()
    }

    /// Waits until the launcher has stopped the recording so often.
    fn await_stops(&self, count: u32) {
        let stops = || Some(std::fs::read(self.logs().join("switch")).ok()?[4].into());
        while stops() != Some(count) {
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

fn switch(verb: &str, pid: u32) -> Output {
    Command::new(CLWEAVE).args([verb, &pid.to_string()]).output().unwrap()
}

#[test]
fn start_and_stop_take_the_launchers_pid_or_the_programs() {
    let mut run = Running::new(&["--paused"], &["driven"]);
    let (launcher, program) = (run.child.id(), run.steps(100));
    let turns = [("start", launcher, 1), ("start", program, 2), ("stop", program, 100)];
    for (verb, pid, steps) in
        turns.into_iter().chain([("start", program, 4), ("stop", launcher, 100)])
    {
        assert!(switch(verb, pid).status.success());
        run.steps(steps);
    }
    let run = run.finish().succeeded();
    assert_eq!(run.model().commands.len(), 7);
    assert_eq!(run.model().processes[0].pauses.len(), 3);
    assert_passes(&run);

    let ended = switch("start", launcher);
    assert!(ended.status.code() == Some(2) && text(&ended.stderr).contains("no process"));
}

#[test]
fn a_plain_recording_says_why_it_cannot_be_stopped() {
    let mut run = Running::new(&[], &["driven"]);
    let refused = switch("stop", run.steps(1));
    assert!(refused.status.code() == Some(2) && text(&refused.stderr).contains("--paused"));
    run.steps(1);
    assert_eq!(run.finish().succeeded().model().commands.len(), 2);
}

#[test]
fn a_duration_runs_from_each_start() {
    let mut run = Running::new(&["--paused", "--duration", "20ms"], &["driven"]);
    for stops in 1..=2 {
        assert!(switch("start", run.steps(5)).status.success());
        run.await_stops(stops);
    }
    run.steps(5);
    assert_eq!(run.finish().succeeded().model().commands.len(), 0);
}

#[test]
fn a_delay_and_a_duration_give_one_window_and_the_program_runs_on() {
    let run = part(Driver::Test, &["--delay", "300ms", "--duration", "0.3 s"], &["for", "1000"])
        .succeeded();
    let model = run.model();
    // A step takes over a millisecond, and on a loaded machine much more.
    assert!((1..900).contains(&model.commands.len()), "{}", model.commands.len());
    assert!(model.processes[0].ends_paused());
    assert_passes(&run);
}

#[test]
fn a_delay_that_outlasts_the_program_is_named() {
    let run = part(Driver::Test, &["--delay", "1h"], &["for", "1"]).succeeded();
    assert!(run.stderr().contains("give a shorter --delay"), "{}", run.stderr());
}
