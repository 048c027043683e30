//! The faults that users of OpenCL most often report get their answers on every kind of driver,
//! and their mended forms get none.

use super::{assert_says, findings, outlines, words};
use crate::support::{Driver, Recording, record, test_on};
use serde_json::Value;

fn run(driver: Driver, case: &str, mode: &str) -> Recording {
    record(driver, &format!("cases/{case}.c"), &[mode])
}

/// The only finding.
#[track_caller]
fn faulty(driver: Driver, case: &str, mode: &str, outline: &str) -> Value {
    let recording = run(driver, case, mode).succeeded();
    assert_eq!(outlines(&recording), [outline]);
    findings(&recording).remove(0)
}

#[track_caller]
fn mended(driver: Driver, case: &str) -> String {
    let recording = run(driver, case, "mended").succeeded();
    assert_eq!(outlines(&recording), [""; 0]);
    recording.stdout()
}

/// Each of a finding's places is a line with this text.
#[track_caller]
fn assert_at(finding: &Value, texts: &[&str]) {
    let sites = finding["sites"].as_array().unwrap();
    assert_eq!(sites.len(), texts.len(), "{finding:#}");
    for (site, text) in sites.iter().zip(texts) {
        let source = std::fs::read_to_string(words(&site[0]["file"])).unwrap();
        let line = site[0]["line"].as_u64().unwrap() as usize;
        assert_says(source.lines().nth(line - 1).unwrap(), &[text]);
    }
}

test_on!(released_twice: Pocl, Intel, Test);
fn released_twice(driver: Driver) {
    for (mode, second) in [("", "clReleaseEvent(filled)"), ("use", "clEnqueueMarkerWithWaitList")] {
        // The driver may crash on it.
        let mut found = findings(&run(driver, "released_twice", mode));
        found.retain(|it| !["crash", "hang"].contains(&words(&it["kind"])));
        assert_eq!(found.len(), 1, "{found:#?}");
        assert_eq!([&found[0]["severity"], &found[0]["kind"]], ["error", "use-after-release"]);
        assert_at(&found[0], &[second, "RELEASE(filled)", "clEnqueueFillBuffer"]);
    }
}

test_on!(svm_freed_early: Pocl, Intel, Test);
fn svm_freed_early(driver: Driver) {
    for (mode, command, help) in
        [("", "unmap q0#1", "clFinish on q0"), ("kernel", "`take` q0#2", "setting the user event")]
    {
        let mut found = findings(&run(driver, "svm_freed_early", mode));
        found.retain(|it| !["crash", "hang"].contains(&words(&it["kind"])));
        assert_eq!(found.len(), 1, "{found:#?}");
        assert_eq!([&found[0]["severity"], &found[0]["kind"]], ["error", "freed-in-use"]);
        assert_says(words(&found[0]["message"]), &[command, "nothing had waited"]);
        assert_says(words(&found[0]["help"]), &[help]);
        assert_at(&found[0], &["clSVMFree", "clEnqueue", "clSVMAlloc"]);
    }
    mended(driver, "svm_freed_early");
}

test_on!(shared_kernel: Pocl, Intel, Test);
fn shared_kernel(driver: Driver) {
    for mode in ["", "late"] {
        let finding = faulty(driver, "shared_kernel", mode, "warning argument-race x1 q0#0");
        assert_says(words(&finding["help"]), &["kernel object of its own", "lock"]);
        assert!(!finding.to_string().contains("clFinish"));
        assert_at(&finding, &["clSetKernelArg", "clSetKernelArg", "clEnqueueNDRangeKernel"]);
    }
    let printed = mended(driver, "shared_kernel");
    assert!(printed == "1 1\n" || driver == Driver::Test, "{printed}");
}

test_on!(never_written: Pocl, Intel, Test);
fn never_written(driver: Driver) {
    let finding = faulty(driver, "never_written", "", "warning uninitialized-read x1 q0#0");
    assert_at(&finding, &["clEnqueueNDRangeKernel", "history = clCreateBuffer"]);
    mended(driver, "never_written");
}

test_on!(times_too_early: Pocl, Intel, Test);
fn times_too_early(driver: Driver) {
    let finding = faulty(driver, "times_too_early", "", "warning failed-call x1 q0#0");
    let said = ["failed with CL_PROFILING_INFO_NOT_AVAILABLE", "nothing had waited"];
    assert_says(words(&finding["message"]), &said);
    assert_at(&finding, &["COMMAND_START", "clEnqueueNDRangeKernel"]);
    mended(driver, "times_too_early");
}

test_on!(callback_blocks: Pocl, Intel, Test);
fn callback_blocks(driver: Driver) {
    let mut found = findings(&run(driver, "callback_blocks", ""));
    found.retain(|it| it["kind"] != "hang");
    assert_eq!(found.len(), 1, "{found:#?}");
    assert_eq!([&found[0]["severity"], &found[0]["kind"]], ["warning", "blocking-in-callback"]);
    assert_at(&found[0], &["clEnqueueReadBuffer", "clSetEventCallback"]);
    mended(driver, "callback_blocks");
}

test_on!(swapped_flags: Pocl, Intel, Test);
fn swapped_flags(driver: Driver) {
    let finding = faulty(driver, "swapped_flags", "", "warning access-mismatch x1 q0#0");
    assert_says(words(&finding["message"]), &["const argument 1", "CL_MEM_WRITE_ONLY"]);
    assert_says(words(&finding["notes"][0]), &["buffer 1 is CL_MEM_READ_ONLY"]);
    assert_at(&finding, &["clEnqueueNDRangeKernel", "clSetKernelArg", "in = clCreateBuffer"]);
    mended(driver, "swapped_flags");
}
