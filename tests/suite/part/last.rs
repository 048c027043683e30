//! `--last`, the flight recorder.

use super::*;
use std::time::Duration;

const LAST: [&str; 2] = ["--last", "150ms"];

/// Checks that the trace has the end of the long run and not its start.
#[track_caller]
fn assert_has_only_the_end(run: &Recording) {
    let model = run.model();
    assert!(!model.lost_calls(), "{:?}", model.diagnostics);
    let lines = lines(&model);
    assert!((3..500).contains(&lines.len()), "{}", lines.len());
    let frames = model.commands.iter().flat_map(|it| model.site_of(it.call).frames());
    let places = Vec::from_iter(frames.filter_map(|it| Some(format!("part.c:{}", it.line?))));
    for word in ["quiet", "last"] {
        assert!(places.contains(&marked(SOURCE, word)), "{word} is not in {places:?}");
    }
    assert!(model.commands.indices().any(|id| model.name_of(id) == "add_one"));
}

#[test]
fn a_crash_leaves_the_end_of_the_run() {
    let run = part(Driver::Test, &LAST, &["long", "crash"]);
    assert_has_only_the_end(&run);
    assert_eq!(kinds(&run), ["crash"]);
}

#[test]
fn so_does_kill_9_of_a_forked_child() {
    let run =
        record_with(Driver::Test, &LAST, &[("IN_CHILD", "1")], program(SOURCE), &["long", "kill"]);
    assert_has_only_the_end(&run);
    assert_eq!(kinds(&run), [""; 0]);
}

/// The hang lasts until parts have been dropped that began after it, if any are made.
fn hang(end: &str, signal: i32) -> Recording {
    let mut run = Running::new(&LAST, &["long", end]);
    assert_eq!(run.line(), "blocking");
    let (logs, wait) = (run.logs(), || std::thread::sleep(Duration::from_millis(50)));
    let first = parts(&logs).last().unwrap() + 2;
    (0..8).for_each(|_| wait());
    while end != "block" && parts(&logs).iter().rev().take(3).any(|&it| it <= first) {
        wait();
    }
    assert!(parts(&logs).len() <= 8, "{:?}", parts(&logs));
    // SAFETY: it is our own child, and has not been waited for.
    unsafe { libc::kill(run.child.id() as i32, signal) };
    let run = run.finish();
    assert_eq!(kinds(&run), ["hang"]);
    let said = text(&run.run("check", &[]).stdout);
    assert!(
        said.contains("a user event that was never set") && said.contains(&marked(SOURCE, "gate")),
        "{said}"
    );
    run
}

#[test]
fn a_hang_leads_to_a_user_event_from_the_start() {
    assert_has_only_the_end(&hang("block", libc::SIGINT));
}

#[test]
fn so_does_a_loop_that_has_polled_for_longer_than_is_kept() {
    hang("poll", libc::SIGTERM);
}

#[test]
fn so_does_a_call_that_has_blocked_for_longer_while_another_thread_goes_on() {
    let run = hang("beside", libc::SIGTERM);
    assert!(text(&run.run("check", &[]).stdout).contains(&marked(SOURCE, "hang")));
}

#[test]
fn a_run_that_is_shorter_is_kept_whole() {
    let run = part(Driver::Test, &["--last", "1h"], &["for", "20"]).succeeded();
    assert_eq!((run.model().commands.len(), run.model().has_pauses()), (20, false));
    assert_passes(&run);
}

#[test]
fn the_size_limit_drops_the_start_and_not_the_end() {
    let mut run = Running::new(&["--last", "1h", "--max-size", "2M"], &["driven"]);
    std::io::Write::write_all(run.child.stdin.as_mut().unwrap(), b"100000\n").unwrap();
    let run = run.finish().succeeded();
    assert!((1000..100_000).contains(&run.model().commands.len()));
    assert!(!run.model().processes[0].ends_paused());
    assert!(run.stderr().contains("raise --max-size"), "{}", run.stderr());
    assert_passes(&run);
}

#[test]
fn processes_that_exited_long_before_the_end_are_dropped() {
    let path = program(SOURCE);
    let script = ["-c", "\"$0\" for 5 && \"$0\" for 800", path.to_str().unwrap()];
    let run = record_with(Driver::Test, &LAST, &[], "sh", &script).succeeded();
    assert_eq!(run.model().processes.len(), 1);
    assert_passes(&run);
}
