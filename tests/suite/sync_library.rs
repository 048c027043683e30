//! `clweave-sync`, as C and Rust programs use it.

use crate::support::*;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

const OLD: (&str, &str) = ("TEST_DRIVER_PLATFORMS", "OpenCL 1.1 old");
const NEW: (&str, &str) = ("TEST_DRIVER_PLATFORMS", "OpenCL 3.0 new");
const BOTH: (&str, &str) = ("TEST_DRIVER_PLATFORMS", "OpenCL 1.1 old;OpenCL 3.0 new");
const LAZY: (&str, &str) = ("TEST_DRIVER_QUIRKS", "lazy");
const FORCE_LEGACY: (&str, &str) = ("CLWEAVE_SYNC_FORM", "legacy");

const LEGACY_CALLS: &[&str] = &["clEnqueueBarrier", "clEnqueueMarker", "clEnqueueWaitForEvents"];
const WAIT_LIST_CALLS: &[&str] = &["clEnqueueBarrierWithWaitList", "clEnqueueMarkerWithWaitList"];

/// Where `sync/install` has put the C interface.
static PREFIX: LazyLock<PathBuf> = LazyLock::new(|| {
    let prefix = Path::new(env!("CARGO_TARGET_TMPDIR")).join("sync-prefix");
    succeed(Command::new(repository("sync/install")).arg(&prefix).env("CARGO", env!("CARGO")));
    prefix
});

fn pkg_config(options: &[&str]) -> String {
    let mut command = Command::new("pkg-config");
    command.env("PKG_CONFIG_PATH", PREFIX.join("lib/pkgconfig")).args(options);
    succeed(command.arg("clweave-sync"))
}

/// Builds a program with the flags that pkg-config gives.
fn linked(source: &str, name: &str, statically: bool) -> PathBuf {
    let mut flags = pkg_config(&["--cflags", "--libs", "--static"][..2 + usize::from(statically)]);
    flags += &format!(" -Wl,-rpath,{} -lOpenCL", PREFIX.join("lib").display());
    compile(source, name, &flags.split_whitespace().collect::<Vec<_>>())
}

fn ordering_programs() -> [PathBuf; 2] {
    [linked("../sync/examples/ordering.c", "sync_ordering", true), BUILT.join("examples/ordering")]
}

fn edges(mode: &str, environment: &[(&str, &str)]) -> String {
    let program = linked("programs/sync/edges.c", "sync_edges", false);
    succeed(Driver::Test.command(program).envs(environment.iter().copied()).arg(mode))
}

/// Runs both programs alone and under clweave, whose trace must show exactly the forms' calls.
#[track_caller]
fn orders(driver: Driver, environment: &[(&str, &str)], queues: &[&str], forms: &[&str]) {
    let calls =
        |form: &&str| if form.starts_with("legacy") { LEGACY_CALLS } else { WAIT_LIST_CALLS };
    let expected: BTreeSet<_> = forms.iter().flat_map(calls).copied().collect();
    for program in ordering_programs() {
        for queues in queues {
            let alone =
                succeed(driver.command(&program).envs(environment.iter().copied()).arg(queues));
            assert_eq!(alone.lines().count(), forms.len(), "{alone}");
            for form in forms {
                assert!(alone.contains(&format!("10 cases passed ({form}")), "{alone}");
            }
            let run = record_with(driver, &[], environment, &program, &[queues]).succeeded();
            assert_eq!(run.stdout(), alone);
            let model = run.model();
            let used = model.calls.iter().map(|call| call.function.name());
            let used =
                used.filter(|name| LEGACY_CALLS.contains(name) || WAIT_LIST_CALLS.contains(name));
            assert_eq!(used.collect::<BTreeSet<_>>(), expected, "{program:?}");
            assert_eq!(model.unreleased.len(), 0, "{:?}", model.unreleased);
        }
    }
}

const IN_ORDER: &[&str] = &["in-order"];
const BOTH_KINDS: &[&str] = &["in-order", "out-of-order"];

#[test]
fn orders_on_pocl() {
    orders(Driver::Pocl, &[], BOTH_KINDS, &["wait-list"]);
}

#[test]
fn orders_on_rusticl() {
    orders(Driver::Rusticl, &[], IN_ORDER, &["wait-list"]);
}

#[test]
fn orders_on_oclgrind_in_both_forms() {
    orders(Driver::Oclgrind, &[], IN_ORDER, &["wait-list: the platform is OpenCL 1.2"]);
    orders(Driver::Oclgrind, &[FORCE_LEGACY], IN_ORDER, &["legacy: CLWEAVE_SYNC_FORM forced it"]);
}

test_on!(orders_in_both_forms: Intel);
fn orders_in_both_forms(driver: Driver) {
    orders(driver, &[], BOTH_KINDS, &["wait-list"]);
    orders(driver, &[FORCE_LEGACY], BOTH_KINDS, &["legacy"]);
}

#[test]
fn orders_on_a_1_1_driver_that_runs_only_when_flushed() {
    orders(Driver::Test, &[OLD, LAZY], BOTH_KINDS, &["legacy: the platform is OpenCL 1.1"]);
}

#[test]
fn orders_on_two_platforms_of_different_ages() {
    orders(Driver::Test, &[BOTH, LAZY], BOTH_KINDS, &["legacy", "wait-list"]);
}

#[test]
fn an_old_device_or_loader_gets_the_legacy_form() {
    let fermi = ("TEST_DRIVER_DEVICE_VERSIONS", "OpenCL 1.1 CUDA");
    orders(Driver::Test, &[fermi], IN_ORDER, &["legacy: the device is OpenCL 1.1"]);
    let folder = stand_in(110);
    let old_loader = [("LD_LIBRARY_PATH", folder.to_str().unwrap()), ("LD_BIND_NOW", "1")];
    orders(Driver::Test, &old_loader, IN_ORDER, &["legacy: the loader does not export"]);
}

#[test]
fn the_ordering_programs_notice_a_missing_wait() {
    for program in ordering_programs() {
        let mut command = Driver::Test.command(program);
        command.envs([OLD, ("TEST_DRIVER_QUIRKS", "ignores-wait-lists")]);
        command.env("TEST_DRIVER_COMMANDS", "write=300ms");
        let output = command.output().unwrap();
        assert!(text(&output.stderr).contains("read"), "{output:?}");
        assert!(!output.status.success());
    }
}

#[test]
fn commands_are_placed_at_the_callers_line() {
    for program in ordering_programs() {
        let model = record_with(Driver::Test, &[], &[], program, &[]).succeeded().model();
        for command in &model.commands {
            let site = model.site_of(command.call).to_string();
            assert!(site.starts_with("ordering."), "{:#?}", model.site_of(command.call));
        }
    }
}

#[test]
fn the_examples_run_and_the_header_is_also_cpp() {
    let c = linked("../sync/examples/hand_over.c", "sync_hand_over", false);
    for program in [c, BUILT.join("examples/hand_over")] {
        let printed = succeed(&mut Driver::Pocl.command(program));
        assert!(printed.starts_with("received 42 (wait-list: the platform is OpenCL"), "{printed}");
    }
    let mut compiler = Command::new("c++");
    compiler.args(["-fsyntax-only", "-Wall", "-Werror", "-DCL_TARGET_OPENCL_VERSION=100", "-xc++"]);
    succeed(compiler.arg(PREFIX.join("include/clweave_sync.h")));
    assert_eq!(pkg_config(&["--modversion"]).trim(), env!("CARGO_PKG_VERSION"));
}

#[test]
fn the_library_links_no_opencl_symbol() {
    let mut nm = Command::new("nm");
    let needed =
        succeed(nm.args(["-D", "--undefined-only"]).arg(PREFIX.join("lib/libclweave_sync.so")));
    let opencl = |name: &&str| {
        name.strip_prefix("cl").is_some_and(|rest| rest.starts_with(char::is_uppercase))
    };
    assert!(needed.contains("dlsym"));
    assert_eq!(needed.split_whitespace().find(opencl), None);
}

#[test]
fn nothing_waits_on_the_host_and_no_event_leaks_whichever_call_is_refused() {
    for (platform, calls) in [(OLD, LEGACY_CALLS), (NEW, WAIT_LIST_CALLS)] {
        for function in calls.iter().chain(&["clFlush", "none"]) {
            let (log, refuse) = (DriverLog::new(), format!("{function}=-5"));
            let printed =
                edges("gated", &[platform, log.variable(), ("TEST_DRIVER_REFUSE", &refuse)]);
            let refusal = format!("refused: -5 {function} failed with OpenCL error -5");
            assert_eq!(printed.is_empty(), *function == "none");
            assert!(printed.lines().all(|line| line == refusal), "{printed}");
            assert_eq!(log.figure("live-events"), 0, "{function}");
            assert_eq!(log.count("clFinish") + log.count("clWaitForEvents"), 0);
        }
    }
}

#[test]
fn bad_input_gets_the_same_errors_in_both_forms() {
    let printed = edges("bad-input", &[OLD]);
    assert_eq!(printed, edges("bad-input", &[NEW]));
    let expected = [
        "contexts: -34 the two queues belong to different contexts",
        "null queue: -36",
        "null handle: -36",
        "count alone: -57",
        "list alone: -57",
        "null entry: -57",
        "foreign event: -34",
        "no form: -30 7 is none of",
        "no place: -30",
        "one slot for both: 0",
    ];
    assert_eq!(printed.lines().count(), expected.len());
    for (line, start) in printed.lines().zip(expected) {
        assert!(line.starts_with(start), "{line}");
    }
}

#[test]
fn a_form_can_be_forced_unless_it_cannot_work() {
    let lines = |environment: &[_]| {
        edges("forms", environment).lines().map(String::from).collect::<Vec<_>>()
    };
    let (legacy, wait_list) = ("form 1: the caller forced it", "form 2: the caller forced it");
    let chosen = "form 2: the platform is OpenCL 3.0 and the device is OpenCL 3.0";
    assert_eq!(lines(&[NEW]), [chosen, legacy, wait_list]);
    assert_eq!(lines(&[FORCE_LEGACY]), ["form 1: CLWEAVE_SYNC_FORM forced it", legacy, wait_list]);
    assert!(lines(&[OLD])[2].starts_with("refused: -59 the wait-list form needs OpenCL 1.2"));
    assert!(lines(&[("CLWEAVE_SYNC_FORM", "new")])[0].contains("-30 CLWEAVE_SYNC_FORM is \"new\""));
    let folder = stand_in(110);
    let old_loader = lines(&[("LD_LIBRARY_PATH", folder.to_str().unwrap())]);
    assert!(old_loader[2].contains("-59 the OpenCL loader does not export clEnqueueMarkerWith"));

    for variable in ["TEST_DRIVER_PLATFORMS", "TEST_DRIVER_DEVICE_VERSIONS"] {
        let unreadable = lines(&[(variable, "Version \"two\"")]);
        assert!(
            unreadable[0].contains(r#"the version string "Version \"two\"""#),
            "{unreadable:?}"
        );
        assert_eq!(unreadable[1..], [legacy, wait_list]);
    }
}

#[test]
fn a_choice_never_passes_to_a_new_queue_at_the_same_address() {
    let log = DriverLog::new();
    assert_eq!(edges("reuse", &[BOTH, log.variable()]), "reused 5\n");
    assert_eq!((log.count("clEnqueueBarrier"), log.count("clEnqueueBarrierWithWaitList")), (6, 6));
    assert_eq!(log.figure("live-queues"), 0);
}

#[test]
fn threads_share_queues_and_handles() {
    for (platform, wait) in [(OLD, "clEnqueueWaitForEvents"), (NEW, "clEnqueueBarrierWithWaitList")]
    {
        let log = DriverLog::new();
        edges("threads", &[platform, LAZY, log.variable()]);
        assert_eq!((log.count(wait), log.count("clFlush")), (2000, 2000));
        assert_eq!(log.figure("live-events"), 0);
    }
}
