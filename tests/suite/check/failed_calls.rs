//! What a failed call's finding says: its cause, its log, and what followed from it.

use super::{assert_says, findings, marked_line, outlines, scene, scene_with, words};
use crate::support::*;
use crate::tests::outputs::private::page;
use crate::tests::scenario::scenario;
use serde_json::Value;

fn refusals(driver: Driver, name: &str) -> Vec<Value> {
    findings(&scene(driver, "refusals.c", name).succeeded())
}

/// Each finding's headline holds the first text, and the whole of it the others.
#[track_caller]
fn assert_each(found: &[Value], expected: &[&[&str]]) {
    let headlines = Vec::from_iter(found.iter().map(|it| words(&it["message"])));
    assert_eq!(found.len(), expected.len(), "{headlines:#?}");
    for (finding, parts) in found.iter().zip(expected) {
        assert_says(words(&finding["message"]), &parts[..1]);
        assert_says(
            &format!("{} {} {}", finding["notes"], finding["help"], finding["logs"]),
            &parts[1..],
        );
    }
}

test_on!(failed_launches_lead_back_to_the_refused_argument: Pocl, Intel, Test);
fn failed_launches_lead_back_to_the_refused_argument(driver: Driver) {
    let found = findings(&record(driver, "cases/argument_size.c", &[]).succeeded());
    let root = "clSetKernelArg failed with CL_INVALID_ARG_SIZE (-51): argument 1 of `add` got 8 bytes and takes 4";
    assert_each(&found, &[&[root, "CL_INVALID_KERNEL_ARGS (-52), 3 times", "sizeof(cl_int)"]]);
    assert_eq!(outlines(&record(driver, "cases/argument_size.c", &["mended"])), [""; 0]);
}

#[test]
fn a_size_that_the_driver_does_not_tell_is_not_guessed() {
    let quirk = [("TEST_DRIVER_QUIRKS", "no-arg-info")];
    let run = record_with(Driver::Test, &[], &quirk, program("cases/argument_size.c"), &[]);
    assert_each(&findings(&run), &[&["of `add` does not take 8 bytes", "-cl-kernel-arg-info"]]);
}

test_on!(memory_calls_name_the_rule_or_limit: Pocl, Intel);
fn memory_calls_name_the_rule_or_limit(driver: Driver) {
    let expected: &[&[&str]] = &[
        &[
            "CL_MEM_WRITE_ONLY and CL_MEM_READ_ONLY exclude",
            "flags = CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY",
        ],
        &["`host_ptr` is given, but no flag"],
        &["`host_ptr` is NULL, but CL_MEM_COPY_HOST_PTR needs it"],
        &["the size is 0"],
        &[
            "1125899906842624 bytes are over the device's limit of",
            "CL_DEVICE_MAX_MEM_ALLOC_SIZE = ",
        ],
        &["the origin 4 is no multiple of the device's alignment of 128 bytes", "pad the layout"],
        &["the buffer was created with CL_MEM_HOST_NO_ACCESS", "created at refusals.c:"],
        &["the offset 2 and the size 8 are not both multiples of the pattern's 4 bytes"],
        &["`event_wait_list` is NULL, but its count is 1"],
        &["not mapped at that pointer"],
        &["status had been set already"],
    ];
    assert_each(&refusals(driver, "memory"), expected);
}

test_on!(an_image_shows_its_format_and_size_and_what_is_supported: Pocl, Intel);
fn an_image_shows_its_format_and_size_and_what_is_supported(driver: Driver) {
    let shape = "CL_MEM_OBJECT_IMAGE2D, width 64, height 32, CL_RGB with CL_FLOAT";
    let expected: &[&[&str]] = &[
        &["supports CL_RGB with CL_FLOAT", shape, "CL_FLOAT is supported with", "CL_RGBA"],
        &["the region ends at x = 68, past the image's width of 64"],
        &["its width of 16777216 is over the device's limit", "CL_DEVICE_IMAGE2D_MAX_WIDTH = "],
    ];
    assert_each(&refusals(driver, "images"), expected);
}

test_on!(kernel_calls_show_names_parameters_and_limits: Pocl, Intel);
fn kernel_calls_show_names_parameters_and_limits(driver: Driver) {
    let declared = "scale(global float* v, float by, local int* tile)";
    let expected: &[&[&str]] = &[
        &["the program was never built", "program = program "],
        &["no kernel `scael`", "did you mean `scale`?", "`fixed`", "`plain`"],
        &["arguments 1, 2 of kernel `scale` were never set", declared],
        &["`scale` has no argument 3; it has 3"],
        &["argument 2 of `scale` is local memory, and got a value"],
        &["`fixed` requires groups of 8 x 1 x 1, and got 16"],
        &[
            "256 x 256 = 65536 work-items is over the device's limit",
            "CL_DEVICE_MAX_WORK_ITEM_SIZES",
        ],
        &["local size 64 does not divide the global size 1000", "up to 1024"],
    ];
    assert_each(&refusals(driver, "kernels"), expected);
}

test_on!(a_failure_is_not_taken_for_one_that_looks_like_it: Pocl, Intel);
fn a_failure_is_not_taken_for_one_that_looks_like_it(driver: Driver) {
    let run = scene(driver, "refusals.c", "look_alikes").succeeded();
    let expected: &[&[&str]] = &[
        &["clSVMAlloc returned NULL", "a power of two"],
        &["`region[2]` is 0"],
        &["argument 0 of `pair` got 8 bytes"],
        &[": argument 1 of kernel `pair` was never set", "argument 0 of kernel `pair` had failed"],
        &["clBuildProgram failed with CL_INVALID_OPERATION", "a kernel made from it"],
        &["no kernel `piar`"],
    ];
    assert_each(&findings(&run), expected);
    assert_says(&text(&run.run("calls", &["--failed"]).stdout), &["alignment = 3) = NULL"]);
}

#[test]
fn a_range_that_overflows_is_given_no_end() {
    let trace = scenario(&["
        queue = clCreateCommandQueue
        data = clCreateBuffer size=64
        clEnqueueReadBuffer queue data offset=0xfffffffffffffffc size=16 result=-30"]);
    let found = trace.json("check", &["--json"])["findings"].clone();
    assert_each(found.as_array().unwrap(), &[&["the end of the range overflows", "negative"]]);
}

// PoCL takes the launch, and aborts.
test_on!(local_memory_is_held_against_the_devices: Intel);
fn local_memory_is_held_against_the_devices(driver: Driver) {
    let expected = ["bytes of local memory, and the device has", "CL_DEVICE_LOCAL_MEM_SIZE"];
    assert_each(&refusals(driver, "local_memory"), &[&expected]);
}

test_on!(a_failed_build_has_its_log_and_all_that_follows: Pocl, Intel, Test);
fn a_failed_build_has_its_log_and_all_that_follows(driver: Driver) {
    let followers = ["hunter2source", "5 later failures", "CL_INVALID_KERNEL (-48), 3 times"];
    let found = refusals(driver, "build");
    assert_each(&found, &[&[&["CL_BUILD_PROGRAM_FAILURE"], &followers[..]].concat()]);
    let lines = [0, 1].map(|site| found[0]["sites"][site][0]["line"].clone());
    assert_eq!(lines, ["build", "follows"].map(|mark| marked_line("refusals.c", mark)));

    let found = refusals(driver, "build_with_callback");
    let headline = match driver {
        Driver::Pocl => "CL_BUILD_PROGRAM_FAILURE",
        _ => "the build that clBuildProgram began failed",
    };
    assert_each(&found, &[&[&[headline], &followers[..]].concat()]);
    assert_eq!(found[0]["logs"].as_array().unwrap().len(), 1);
}

test_on!(a_compilation_and_a_link_have_their_logs: Pocl, Intel);
fn a_compilation_and_a_link_have_their_logs(driver: Driver) {
    let expected: &[&[&str]] =
        &[&["clCompileProgram", "hunter2source"], &["clLinkProgram", "absent"]];
    assert_each(&refusals(driver, "compile_and_link"), expected);
}

#[test]
fn each_device_has_its_log_which_is_cut_round_its_first_error_and_stays_text() {
    let three = [("TEST_DRIVER_DEVICES", "3")];
    let run = scene_with(Driver::Test, &[], &three, "refusals.c", "build_on_two").succeeded();
    let model = run.model();
    let devices =
        Vec::from_iter(model.failures[0].answers.iter().map(|it| it.device.unwrap().index()));
    assert_eq!(devices, [1, 2]);
    let logs = findings(&run)[0]["logs"].clone();
    assert!(words(&logs[0]["text"]).starts_with("#error: \x1b[2J</script>"), "{logs}");
    assert_eq!(logs[0]["bytes_left_out"], "device 1: ".len() + 9000 * "warning: unused\n".len());
    let said = text(&run.run("check", &[]).stdout);
    assert_says(
        &said,
        &["| #error: \\u{1b}[2J</script><b>\n", "| error[race]", "and 61 more lines"],
    );
    assert!(!said.contains('\x1b') && !said.contains("\nerror[race]"), "{said}");
}

#[test]
fn a_log_is_shared_only_when_asked() {
    let run = scene(Driver::Test, "refusals.c", "build").succeeded();
    assert!(!page(&run, &[]).contains("hunter2source"));
    assert!(page(&run, &["--with-arguments"]).contains("hunter2source"));
    assert_says(
        &text(&run.run("check", &["--sarif"]).stdout),
        &["| device 0: #error hunter2source"],
    );
    for (command, options) in [("report", &[][..]), ("export", &["--format", "json"])] {
        assert!(!text(&run.run(command, options).stdout).contains("hunter2source"), "{command}");
    }
}

#[test]
fn the_questions_are_few_and_the_program_sees_none() {
    let (log, refusals) = (DriverLog::new(), program("programs/check/refusals.c"));
    let run = record_unchanged(Driver::Test, &[log.variable()], refusals, &["again_and_again"]);
    assert_eq!(run.stdout(), "heard 0\n");
    assert!(
        (10..100).contains(&log.count("clGetKernelArgInfo")),
        "{}",
        log.count("clGetKernelArgInfo")
    );
    assert_eq!(outlines(&run), ["warning failed-call x2000"]);
    assert_each(&findings(&run), &[&["argument 0 of `narrow`", "arg_size = 8"]]);
    let kept = run.model().failures.iter().filter(|it| !it.arguments.is_empty()).count();
    assert!(kept < 100, "{kept} failures keep their arguments");
}

/// Runs `no_device.c` with these libraries as its only drivers.
fn with_drivers(libraries: &[&str]) -> Recording {
    let folder = tempfile::tempdir().unwrap();
    for (index, library) in libraries.iter().enumerate() {
        std::fs::write(folder.path().join(format!("{index}.icd")), format!("{library}\n")).unwrap();
    }
    let vendors = [("OCL_ICD_VENDORS", folder.path().to_str().unwrap())];
    record_unchanged(Driver::Test, &vendors, program("programs/check/no_device.c"), &[])
}

#[test]
fn no_platform_names_the_driver_that_cannot_be_loaded() {
    let driver = |name, define| {
        let path = compile("programs/check/empty_driver.c", name, &["-shared", "-fPIC", define]);
        path.to_str().unwrap().to_owned()
    };
    let (empty, broken) =
        (driver("libempty.so", "-DEMPTY"), driver("libbroken.so", "-DNEEDS=newer_abi"));
    let run = with_drivers(&[&broken]);
    assert_says(&run.stdout(), &["undefined symbol: newer_abi"]);
    let cause = "clGetPlatformIDs failed with CL_PLATFORM_NOT_FOUND_KHR (-1001): libbroken.so cannot be loaded";
    let expected =
        [cause, "undefined symbol: newer_abi", "another build of a library", "5 later failures"];
    assert_each(&findings(&run), &[&expected]);

    let run = with_drivers(&[&empty, "libabsent.so.1", "libabsent.so.2\r"]);
    assert_eq!(run.stdout().matches("loaded\n").count(), 1);
    let expected =
        ["libabsent.so.1 and libabsent.so.2 cannot", "libempty.so` can be loaded", "No such file"];
    assert_each(&findings(&run), &[&expected]);
    assert_each(
        &findings(&with_drivers(&[])),
        &[&["no driver is registered in", "OCL_ICD_VENDORS"]],
    );
}

#[test]
fn a_search_for_devices_is_a_finding_only_if_it_was_needed() {
    let run = |arguments| record(Driver::Pocl, "programs/check/no_device.c", arguments).succeeded();
    let cause = "`Portable Computing Language` has no device of CL_DEVICE_TYPE_ACCELERATOR";
    assert_each(&findings(&run(&[])), &[&[cause, "of CL_DEVICE_TYPE_CPU", "4 later failures"]]);
    assert_eq!(outlines(&run(&["probe"])), [""; 0]);
}

#[test]
fn a_fault_that_the_error_does_not_stand_for_is_not_its_cause() {
    let trace = scenario(&["
        queue = clCreateCommandQueue
        data = clCreateBuffer size=64
        blur = clCreateKernel arguments=global
        clEnqueueNDRangeKernel queue blur global_work_size=100 local_work_size=64 result=-54
        clEnqueueReadBuffer queue data size=128 result=-6
        clCreateBuffer CL_MEM_READ_ONLY CL_MEM_WRITE_ONLY result=-6
        "]);
    let found = trace.json("check", &["--json"])["findings"].clone();
    let found = found.as_array().unwrap();
    assert_eq!(found.len(), 3);
    assert!(found.iter().all(|it| words(&it["message"]).ends_with(')')), "{found:#?}");
}

#[test]
fn a_context_of_another_type_may_be_tried_first() {
    let run =
        |mode| record_unchanged(Driver::Pocl, &[], program("programs/check/fallback.c"), mode);
    let tried = run(&["again"]);
    assert_eq!(tried.stdout(), "-1\n0\n");
    assert_eq!((outlines(&tried).len(), tried.model().contexts.len()), (0, 1));
    assert_each(&findings(&run(&[])), &[&["CL_DEVICE_NOT_FOUND", "CL_DEVICE_TYPE_GPU"]]);
}

#[test]
fn a_file_in_the_loaders_variable_is_a_suspect() {
    let empty =
        compile("programs/check/empty_driver.c", "libnothing.so", &["-shared", "-fPIC", "-DEMPTY"]);
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("one.icd");
    std::fs::write(&file, empty.to_str().unwrap()).unwrap();
    let vendors = [("OCL_ICD_VENDORS", file.to_str().unwrap())];
    let run = record_unchanged(Driver::Test, &vendors, program("programs/check/no_device.c"), &[]);
    assert_each(&findings(&run), &[&["CL_PLATFORM_NOT_FOUND_KHR", "takes only a folder"]]);
}

fn failures(lines: &str) -> Vec<Value> {
    let start = "queue = clCreateCommandQueue\ndata = clCreateBuffer size=64";
    let found = scenario(&[start, lines]).json("check", &["--json"])["findings"].clone();
    found.as_array().unwrap().iter().filter(|it| it["kind"] == "failed-call").cloned().collect()
}

#[test]
fn each_cause_at_one_stack_has_its_own_count() {
    let found = failures(
        "
        clCreateBuffer CL_MEM_READ_ONLY CL_MEM_WRITE_ONLY size=8 result=-30 @app.c:5
        clCreateBuffer CL_MEM_USE_HOST_PTR CL_MEM_COPY_HOST_PTR result=-30 @app.c:5
        clCreateBuffer CL_MEM_READ_ONLY CL_MEM_WRITE_ONLY size=16 result=-30 @app.c:5",
    );
    assert_each(&found, &[&["CL_MEM_READ_ONLY"], &["CL_MEM_USE_HOST_PTR"]]);
    assert_eq!([&found[0]["count"], &found[1]["count"]], [2, 1]);
}

#[test]
fn a_null_in_a_list_is_not_blamed_on_a_call_that_made_no_entry() {
    let found = failures(
        "
        clEnqueueReadBuffer queue data size=128 result=-30 @app.c:5
        clEnqueueReadBuffer queue data event_wait_list=0 result=-57 @app.c:6
        clEnqueueMigrateMemObjects queue mem_objects=0 result=-38 @app.c:7",
    );
    let expected: &[&[&str]] = &[
        &["past the end", "buffer = buffer 0"],
        &["`event_wait_list` holds NULL", "an entry of `event_wait_list` is never set"],
        &["`mem_objects` holds NULL"],
    ];
    assert_each(&found, expected);
}

#[test]
fn arguments_of_the_wrong_sort_are_named() {
    let found = failures(
        "
        blur = clCreateKernel
        clSetKernelArg blur result=-41 @app.c:4
        clEnqueueReadImage queue data region=1,1,1 result=-38 @app.c:5
        clEnqueueReadBufferRect queue data region=16,2,1 buffer_row_pitch=4 result=-30 @app.c:6
        clCreateCommandQueueWithProperties properties=2,1,0 result=-30 @app.c:7",
    );
    let expected: &[&[&str]] = &[
        &["takes a sampler", "sizeof(cl_sampler)", "kernel = kernel 0 `blur`"],
        &["`image` was given buffer 0"],
        &["`buffer_row_pitch` is 4, less than the region's width of 16"],
        &["CL_QUEUE_PROFILING_ENABLE is given as a property's name"],
    ];
    assert_each(&found, expected);
}
