//! `record --translate-legacy`, and the hint that points to it.

use crate::support::*;
use crate::tests::counts::counts;
use clweave::model::Function;

const LEGACY: &str = "programs/sync/legacy.c";

fn translated(driver: Driver, environment: &[(&str, &str)]) -> Recording {
    record_with(driver, &["--translate-legacy"], environment, program(LEGACY), &[]).succeeded()
}

#[test]
fn the_founding_case_runs_on_drivers_that_dropped_the_old_calls() {
    let natively = succeed(&mut Driver::Test.command(program(LEGACY)));
    assert_eq!(natively, "no place for the event: -30\nempty list: -30\nnull entry: -58\n");
    for driver in [Driver::Pocl, Driver::Rusticl] {
        let run = translated(driver, &[]);
        assert_eq!(run.stdout(), natively);
        let model = run.model();
        assert_eq!(counts(&model), [1, 3, 25, 12]);
        let made = |function| model.calls.iter().filter(|call| call.function == function).count();
        let old = [
            Function::clEnqueueMarker,
            Function::clEnqueueWaitForEvents,
            Function::clEnqueueBarrier,
        ];
        assert_eq!(old.map(made), [13, 14, 1]);
        assert_eq!(made(Function::clEnqueueBarrierWithWaitList), 0);
        assert!(model.processes[0].translated_legacy);
    }
}

#[test]
fn only_a_driver_that_has_the_new_calls_gets_them() {
    for (version, old, new) in [("OpenCL 1.1", 14, 0), ("OpenCL 1.2", 0, 14)] {
        let log = DriverLog::new();
        translated(Driver::Test, &[("TEST_DRIVER_PLATFORMS", version), log.variable()]);
        assert_eq!(log.count("clEnqueueWaitForEvents"), old);
        assert_eq!(log.count("clEnqueueBarrierWithWaitList"), new);
        assert_eq!(log.figure("live-events"), 0);
    }
}

#[test]
fn a_legacy_call_that_ends_the_program_or_is_refused_is_named_with_the_flag() {
    let source = std::fs::read_to_string(repository("tests").join(LEGACY)).unwrap();
    let line = 1 + source.lines().position(|line| line.contains("/* the wait */")).unwrap();
    let refuse = [("TEST_DRIVER_REFUSE", "clEnqueueWaitForEvents=-59")];
    for driver in [Driver::Pocl, Driver::Rusticl, Driver::Test] {
        let said = record_unchanged(driver, &refuse, program(LEGACY), &[]).stderr();
        let hint = said.find("clweave").map_or("", |start| &said[start..]);
        for part in ["clEnqueueWaitForEvents", &format!("legacy.c:{line}"), "--translate-legacy"] {
            assert!(hint.contains(part), "{driver:?}: {said}");
        }
    }
}

#[test]
fn the_programs_own_mistakes_get_no_hint() {
    let said = record(Driver::Test, LEGACY, &[]).succeeded().stderr();
    assert!(!said.contains("--translate-legacy"), "{said}");
}
