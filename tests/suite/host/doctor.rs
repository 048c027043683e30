//! `clweave doctor` tells the truth about each driver.

use super::{assert_has, list};
use crate::support::{CLWEAVE, Driver, stand_in, succeed, test_on};
use serde_json::Value;
use std::process::Command;

const WAIT: &str = "clEnqueueWaitForEvents";
const OUT_OF_ORDER: &str = "out-of-order queues";

/// Every line of the table, wherever it stands.
fn checks(value: &Value) -> Vec<&Value> {
    match value {
        Value::Object(fields) if fields.contains_key("ok") => vec![value],
        Value::Object(fields) => fields.values().flat_map(checks).collect(),
        Value::Array(items) => items.iter().flat_map(checks).collect(),
        _ => Vec::new(),
    }
}

fn examine(mut doctor: Command, limit: &str) -> Value {
    let printed = succeed(doctor.args(["doctor", "--json", "--time-limit", limit]));
    let diagnosis = serde_json::from_str(&printed).unwrap();
    for check in checks(&diagnosis) {
        let has_cure = check["cure"].as_str().is_some_and(|cure| !cure.is_empty());
        assert_eq!(check["ok"], !has_cure, "{check}");
    }
    diagnosis
}

fn on(driver: Driver, environment: &[(&str, &str)]) -> Value {
    let mut doctor = driver.command(CLWEAVE);
    doctor.envs(environment.iter().copied());
    examine(doctor, "120")
}

fn device(diagnosis: &Value) -> &Value {
    &diagnosis["platforms"][0]["devices"][0]
}

/// Checks which of a device's nine lines fail.
#[track_caller]
fn assert_fails(device: &Value, expected: &[&str]) {
    let all = list(&device["checks"]);
    // On a loaded machine any driver's timing can seem dear.
    let is_dear = |check: &Value| check["detail"].as_str().unwrap().starts_with("timing is dear");
    let failed = all.iter().filter(|check| check["ok"] == false && !is_dear(check));
    let failed: Vec<_> = failed.map(|check| check["name"].as_str().unwrap()).collect();
    assert_eq!((all.len(), failed.as_slice()), (9, expected), "{device:#}");
}

/// A line's detail and cure.
#[track_caller]
fn line(within: &Value, name: &str) -> String {
    let all = checks(within);
    let found: Vec<_> = all.iter().filter(|check| check["name"] == name).collect();
    assert!(!found.is_empty(), "no {name} in {within:#}");
    found.iter().map(|check| format!("{} {}\n", check["detail"], check["cure"])).collect()
}

#[test]
fn pocl_exits_on_the_legacy_wait() {
    let diagnosis = on(Driver::Pocl, &[]);
    assert_eq!(diagnosis["loader"]["layers"], true);
    assert_has(diagnosis["loader"]["path"].as_str().unwrap(), &["/libOpenCL.so.1"]);
    assert_eq!(diagnosis["platforms"][0]["name"], "Portable Computing Language");
    assert_fails(device(&diagnosis), &[WAIT]);
    assert_has(&line(&diagnosis, WAIT), &["--translate-legacy"]);
    assert_has(&line(&diagnosis, "recording"), &["to a call", "alone and"]);
}

#[test]
fn rusticl_crashes_on_the_legacy_wait_and_has_no_clock() {
    let diagnosis = on(Driver::Rusticl, &[]);
    assert_fails(device(&diagnosis), &[WAIT, OUT_OF_ORDER, "clock"]);
    assert_has(&line(&diagnosis, WAIT), &["SIGSEGV"]);
    assert_has(&line(&diagnosis, "clock"), &["unusable"]);
    assert_has(
        &line(&on(Driver::Rusticl, &[("RUSTICL_ENABLE", "")]), "devices"),
        &["RUSTICL_ENABLE"],
    );
}

test_on!(oclgrind_and_intel_have_every_call: Oclgrind, Intel);
fn oclgrind_and_intel_have_every_call(driver: Driver) {
    assert_fails(device(&on(driver, &[])), &[]);
}

test_on!(intels_no_hardware_mode_is_recognised: Neo);
fn intels_no_hardware_mode_is_recognised(driver: Driver) {
    let diagnosis = on(driver, &[]);
    assert_has(&line(&diagnosis, "commands"), &["no-hardware mode", "unset NEOReadDebugKeys"]);
    let settings = [("NEOReadDebugKeys", "1"), ("SetCommandStreamReceiver", "1")];
    assert_fails(device(&on(Driver::Test, &settings)), &[]);
}

#[test]
fn each_way_of_failing_is_told_apart() {
    let mut doctor = Driver::Test.command(CLWEAVE);
    let script = "clEnqueueMarker=crash,clEnqueueBarrier=hang,clEnqueueWaitForEvents=exit,\
                  clEnqueueBarrierWithWaitList=-59";
    doctor.env("TEST_DRIVER_REFUSE", script);
    let diagnosis = examine(doctor, "10");
    let failing = ["clEnqueueMarker", "clEnqueueBarrier", WAIT, "clEnqueueBarrierWithWaitList"];
    assert_fails(device(&diagnosis), &failing);
    let ways =
        ["crashes the", "hangs (no answer in 10s)", "exits the", "CL_INVALID_OPERATION (-59)"];
    for (name, way) in failing.into_iter().zip(ways) {
        assert_has(&line(&diagnosis, name), &[way]);
    }
}

#[test]
fn a_wait_that_succeeds_and_orders_nothing_does_not_work() {
    let diagnosis = on(Driver::Test, &[("TEST_DRIVER_QUIRKS", "ignores-wait-lists")]);
    // A probe that is off the processor for as long as the write is held can miss it; not all can.
    assert_has(&device(&diagnosis).to_string(), &["does not wait for the write"]);
}

#[test]
fn a_device_that_runs_nothing_blames_no_marker() {
    let diagnosis = on(Driver::Test, &[("TEST_DRIVER_REFUSE", "clCreateContext=-2")]);
    assert_eq!(list(&device(&diagnosis)["checks"]).len(), 1);
    assert_has(&line(&diagnosis, "commands"), &["clCreateContext gives CL_DEVICE_NOT_AVAILABLE"]);
}

#[test]
fn platforms_of_two_ages_each_get_their_own_table() {
    let diagnosis = on(Driver::Test, &[("TEST_DRIVER_PLATFORMS", "OpenCL 1.1 old;OpenCL 3.0 new")]);
    assert_eq!(list(&diagnosis["platforms"]).len(), 2);
    for platform in list(&diagnosis["platforms"]) {
        let absent = ["clEnqueueMarkerWithWaitList", "clEnqueueBarrierWithWaitList"];
        let old = platform["version"] == "OpenCL 1.1 old";
        assert_fails(&platform["devices"][0], if old { &absent } else { &[] });
    }
}

#[test]
fn dear_timing_fails_with_the_cure_that_fits_its_cause() {
    let nvidia = [("TEST_DRIVER_NAME", "NVIDIA CUDA"), ("TEST_DRIVER_VERSION", "580.65.06")];
    for (cost, driver, cure) in [
        ("TEST_DRIVER_EVENT_COST", &[][..], "--budget"),
        ("TEST_DRIVER_PROFILING_COST", &[], "--timing off"),
        ("TEST_DRIVER_PROFILING_COST", &nvidia, "--budget"),
    ] {
        let diagnosis = on(Driver::Test, &[&[(cost, "150us")], driver].concat());
        assert_has(&line(&diagnosis, "recording"), &["timing is dear", cure]);
    }
}

#[test]
fn faulty_clocks_are_named() {
    for (clock, words) in [
        ("stale", "times for clEnqueueBarrier"),
        ("zero", "unusable"),
        ("bits=32,start=0xC0000000", "wraps at 32 bits"),
    ] {
        let diagnosis = on(Driver::Test, &[("TEST_DRIVER_CLOCK", clock)]);
        assert_fails(device(&diagnosis), &["clock"]);
        assert_has(&line(&diagnosis, "clock"), &[words]);
    }
}

#[test]
fn a_loader_without_layers_is_named_and_still_recorded() {
    let folder = stand_in(300);
    let diagnosis = on(Driver::Test, &[("LD_LIBRARY_PATH", folder.to_str().unwrap())]);
    assert_eq!(diagnosis["loader"]["path"], folder.join("libOpenCL.so.1").to_str().unwrap());
    assert_eq!(diagnosis["loader"]["layers"], false);
    assert_fails(device(&diagnosis), &[]);
}

#[test]
fn with_no_working_driver_it_says_what_to_install() {
    let vendors = tempfile::tempdir().unwrap();
    std::fs::write(vendors.path().join("gone.icd"), "libgone\x1b[2J.so\n").unwrap();
    let chosen = ("OCL_ICD_VENDORS", vendors.path().to_str().unwrap());
    let diagnosis = on(Driver::Pocl, &[chosen]);
    assert_has(&line(&diagnosis, "platforms"), &["apt install pocl-opencl-icd", "OCL_ICD_VENDORS"]);
    assert_has(&line(&diagnosis, "driver"), &["gone.icd", "No such file"]);

    let table = succeed(Driver::Pocl.command(CLWEAVE).envs([chosen]).arg("doctor"));
    assert_has(
        &table,
        &["no  platforms", "cure:", "ok  cpu-time", "perf:instructions, perf:cycles"],
    );
    assert!(!table.contains('\x1b'), "{table}");
}

#[test]
fn with_no_usable_loader_it_says_what_to_install() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("libOpenCL.so.1"), "").unwrap();
    let diagnosis = on(Driver::Pocl, &[("LD_LIBRARY_PATH", folder.path().to_str().unwrap())]);
    assert_eq!(diagnosis["loader"], Value::Null);
    assert_has(&line(&diagnosis, "loader"), &["apt install ocl-icd-libopencl1"]);
    assert_has(&line(&diagnosis, "cpu-time"), &["available"]);
}
