//! Intel's real GPU runtime in its no-hardware mode. No kernel runs, and its times are garbage.

use super::{assert_cases_agree, assert_every_command_works, habits};
use crate::support::{Driver, record_unchanged, test_on, text};
use crate::tests::counts::counts;
use crate::tests::sound::sound;

test_on!(the_cases_give_their_findings: Neo);
fn the_cases_give_their_findings(driver: Driver) {
    assert_cases_agree(driver, &[]);
}

test_on!(garbage_times_give_no_verdict: Neo);
fn garbage_times_give_no_verdict(driver: Driver) {
    let run = record_unchanged(driver, &[], habits(), &["pipeline"]).succeeded();
    let analysis = sound(run.model());
    assert_eq!(counts(&analysis.model), [1, 2, 84, 12]);
    assert_eq!(analysis.clock.disproved_waits().len(), 0);
    let report = text(&run.run("report", &[]).stdout);
    assert!(report.starts_with("Verdict: This needs times"), "{report}");
    assert!(report.contains("Clock: unusable"), "{report}");
    assert_every_command_works(&run);
}

test_on!(forced_profiling_is_not_in_the_made_up_list: Neo);
fn forced_profiling_is_not_in_the_made_up_list(driver: Driver) {
    let run = record_unchanged(driver, &[], habits(), &["property_list"]).succeeded();
    assert_eq!(run.stdout(), "24 bytes, flags 0\n");
}

test_on!(a_context_is_destroyed_by_its_last_release: Neo);
fn a_context_is_destroyed_by_its_last_release(driver: Driver) {
    let run = record_unchanged(driver, &[], habits(), &["context_destructor"]).succeeded();
    assert_eq!(run.stdout(), "destroyed\nreleased\n");
}

test_on!(a_callback_runs_only_when_the_program_asks: Neo);
fn a_callback_runs_only_when_the_program_asks(driver: Driver) {
    let batched = [("CsrDispatchMode", "3"), ("EnableAsyncEventsHandler", "0")];
    let run = record_unchanged(driver, &batched, habits(), &["late_callback"]).succeeded();
    assert_eq!(run.stdout(), "waiting\na callback ran on the main thread\n");
}
