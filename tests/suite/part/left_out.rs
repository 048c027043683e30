//! What is said of the work and the processes that a partial recording leaves out.

use super::*;

fn paused(commands: &str, mode: &str) -> Recording {
    let script = [("TEST_DRIVER_COMMANDS", commands)];
    record_with(Driver::Test, &["--paused"], &script, program(SOURCE), &[mode]).succeeded()
}

fn shell(options: &[&str], script: &str) -> Recording {
    let path = program(SOURCE);
    record_with(Driver::Test, options, &[], "sh", &["-c", script, path.to_str().unwrap()])
}

/// Both outputs, on one line.
fn words(output: &std::process::Output) -> String {
    let all = format!("{} {}", text(&output.stdout), text(&output.stderr));
    Vec::from_iter(all.split_whitespace()).join(" ")
}

#[test]
fn a_backlog_is_neither_compilation_nor_the_drivers_latency() {
    let said = words(&paused("add_one=50ms", "backlog").run("report", &[]));
    assert!(said.contains("What was not recorded takes"), "{said}");
    assert!(said.contains("Kernels decide the rest") && !said.contains("compilation"), "{said}");
}

#[test]
fn a_window_that_ends_before_its_commands_says_so() {
    let run = paused("add_one=forever", "unfinished");
    for line in ["whatif --scale add_one=2", "diff trace.clweave --fail-over 5"] {
        let (command, flags) = line.split_once(' ').unwrap();
        let refused = run.run(command, &Vec::from_iter(flags.split(' ')));
        assert_eq!(refused.status.code(), Some(2), "{line}");
        assert!(words(&refused).contains("had not finished when"), "{}", words(&refused));
    }
    let said = words(&run.run("report", &[]));
    assert!(said.contains("20 commands had not finished when recording stopped"), "{said}");
    assert!(!said.contains("decide") && !said.contains("Changes most"), "{said}");
}

#[test]
fn a_window_that_never_waits_and_leaves_much_work_has_no_verdict() {
    let said = words(&paused("add_one=50ms", "last-burst").run("report", &[]));
    assert!(said.contains("had not finished when recording stopped"), "{said}");
}

#[test]
fn a_backlog_is_no_usual_latency_of_a_replay_and_no_idle_time() {
    let run = paused("add_one=20ms", "deep-backlog");
    let halved = run.json("whatif", &["--json", "--scale", "add_one=0.5"]);
    let [was, will] = ["steady_ns", "predicted_steady_ns"].map(|it| halved[it].as_f64().unwrap());
    assert!(will / was < 0.7, "{halved}");
    let queue = &run.json("report", &["--json"])["queues"][0];
    assert!(queue["idle_ns"]["driver"].as_f64().unwrap() < was / 2.0, "{queue}");
}

#[test]
fn short_commands_that_nobody_saw_end_leave_the_verdict() {
    let script = [("TEST_DRIVER_COMMANDS", "add_one=2ms")];
    let options = ["--paused", "--timing", "sampled"];
    let run = record_with(Driver::Test, &options, &script, program(SOURCE), &["unawaited"]);
    assert!(run.model().commands.iter().any(|it| it.outcome.is_none()));
    assert!(words(&run.run("report", &[])).contains(" decide"));
}

#[test]
fn a_process_that_was_left_out_may_need_a_wait() {
    let script = format!("\"$0\" for 20 && '{CLWEAVE}' stop $$ && \"$0\" for 3");
    let (run, place) = (shell(&["--duration", "1h"], &script), marked(SOURCE, "step's wait"));
    let said = words(&run.run("whatif", &["--without-wait", &place]));
    assert!(said.contains("the rest of the run does not rely on it"), "{said}");
}

#[test]
fn a_wait_for_an_event_from_before_the_window_is_not_the_drivers_latency() {
    let report = paused("add_one=50ms", "old-event").json("report", &["--json"]);
    let by_name = &report["critical_path"]["by_name"];
    assert!(by_name["(driver)"].as_i64() < by_name["add_one"].as_i64(), "{by_name}");
}

#[test]
fn a_clone_keeps_no_earlier_clone() {
    let run = part(Driver::Pocl, &["--paused"], &["clones"]).succeeded();
    let model = run.model();
    assert_eq!((model.kernels.len(), model.name_of(0_usize.into())), (1, "add_one"));
    assert!(model.kernels[0].program.is_some());
    assert_eq!(model.access_sets[model.commands[0].accesses].len(), 1);
    assert_passes(&run);
}

#[test]
fn a_signal_handler_starts_recording_inside_a_call() {
    assert!(!paused("add_one=200ms", "signalled").model().commands.is_empty());
}

#[test]
fn a_process_that_ran_after_the_window_leaves_a_note() {
    let script = format!("\"$0\" for 2 && '{CLWEAVE}' stop $$ && \"$0\" for 3");
    let run = shell(&["--duration", "1h"], &script).succeeded();
    assert_eq!(run.model().commands.len(), 2);
    let said = words(&run.run("check", &[]));
    assert!(said.contains("only 1 window of the run"), "{said}");
}

#[test]
fn an_empty_window_is_not_blamed_on_the_driver() {
    let run = part(Driver::Test, &["--delay", "1h", "--hang-after", "1h"], &["for", "1"]);
    assert!(words(&run.output).contains("--hang-after sees only calls"));
    let said = words(&run.run("check", &[]));
    assert!(said.contains("while recording was on") && !said.contains("doctor"), "{said}");
}

#[test]
fn of_old_processes_only_the_newest_failures_are_kept() {
    let script = "for end in kill kill fail kill fail; do \"$0\" worker $end; sleep 0.02; done; \
                  \"$0\" worker exec";
    let run = shell(&["--last", "150ms"], script).succeeded();
    let codes = Vec::from_iter(run.model().processes.iter().map(|it| it.exit_code));
    assert_eq!(codes, [Some(3), None, Some(3), Some(0)]);
}

#[test]
fn windows_of_several_traces_are_not_compared() {
    let run = part(Driver::Test, &["--paused"], &["windows"]).succeeded();
    let whole = part(Driver::Test, &[], &["windows"]).succeeded();
    let other = whole.trace.to_str().unwrap();
    let said = words(&run.run("report", &[other]));
    assert!(said.contains("need not cover the same work") && !said.contains("Slowest:"), "{said}");
}
