//! `--allow KIND@PATTERN`.

use super::Run;
use crate::tests::scenario::scenario;

const PROGRAM: &str = "
    queue = clCreateCommandQueue
    blur = clCreateKernel
    clFlush queue result=-5 @/p/third_party/fft.c:12:plan @/p/main.c:7:main @/usr/lib/libc.so.6+0x10:start
    clFlush queue result=-6 @/p/gpu.c:1:upload @/p/main.c:8:main
    clEnqueueNDRangeKernel queue blur result=-52 @/usr/lib/libblas.so+0x20:gemm @/p/gpu.c:12:solve @/p/main.c:9:main";

/// The lines of `main` whose failures are still shown.
fn left(patterns: &str) -> Vec<u64> {
    let json = scenario(&[PROGRAM]).json("check", &["--json", "--allow", patterns]);
    let findings = json["findings"].as_array().unwrap().iter();
    let mut lines = Vec::from_iter(findings.map(|it| it["sites"][0][1]["line"].as_u64().unwrap()));
    lines.sort();
    lines
}

#[test]
fn a_pattern_is_a_path_module_function_or_printed_place() {
    for (patterns, lines) in [
        ("failed-call", &[][..]),
        ("failed-call@third_party/", &[8, 9]),
        ("Failed-Call@Third_Party\\*.c", &[8, 9]),
        ("failed-call@upload", &[7, 9]),
        ("failed-call@libblas*", &[7, 8]),
        ("failed-call@gpu.c", &[7]),
        ("failed-call@gpu.c:1", &[7, 9]),
        ("failed-call@gpu.c:12 via gemm", &[7, 8]),
        ("failed-call@main.c:7", &[8, 9]),
        ("failed-call@plan,failed-call@solve", &[8]),
        ("failed-call@libc.so", &[7, 8, 9]),
        ("leak@gpu.c", &[7, 8, 9]),
    ] {
        assert_eq!(left(patterns), lines, "{patterns}");
    }
}

#[test]
fn either_side_of_a_race_or_its_kernel_will_do() {
    let trace = scenario(&["
        one = clCreateCommandQueue
        two = clCreateCommandQueue
        data = clCreateBuffer size=64
        blur = clCreateKernel arguments=global
        clSetKernelArg blur data
        clEnqueueWriteBuffer one data size=64 @load.c:5
        clEnqueueNDRangeKernel two blur @run.c:6
        clFinish one
        clFinish two"]);
    for allow in ["race@load.c", "race@run.c", "race@blur"] {
        Run(trace.run("check", &["--allow", allow])).assert(0, &["(1 hidden by --allow)."]);
    }
    let note = "--allow race@scan matches no finding";
    Run(trace.run("check", &["--allow", "race@scan"])).assert(1, &["1 error.", note]);
}

#[test]
fn the_rest_of_a_kind_can_be_denied_and_mistakes_are_refused() {
    let trace = scenario(&[PROGRAM]);
    let run = |arguments: &[&str]| Run(trace.run("check", arguments));
    run(&["--allow", "failed-call@gpu.c", "--deny", "failed-call"])
        .assert(1, &["1 error", "(2 hidden by --allow)."]);
    run(&["--allow", "leak@"]).assert(2, &["give a part of a path"]);
    run(&["--allow", "gpu.c"]).assert(2, &["KIND@PATTERN", "possible-race"]);
}
