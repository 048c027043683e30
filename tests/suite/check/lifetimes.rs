//! `use-after-release` and `freed-in-use`, each beside the correct programs that look like them.

use super::{assert_says, expect, findings, lines, outlines, scene, words};
use crate::support::{Driver, test_on};

const LATE: &[&str] = &["error use-after-release x1"];
const QUEUE: &str = "queue = clCreateCommandQueue";

#[test]
fn every_type_of_object_is_followed_to_its_last_release() {
    for (create, release, query) in [
        ("clCreateContext", "clReleaseContext", "clGetContextInfo"),
        ("clCreateCommandQueue", "clReleaseCommandQueue", "clFlush"),
        ("clCreateBuffer", "clReleaseMemObject", "clGetMemObjectInfo"),
        ("clCreateSampler", "clReleaseSampler", "clGetSamplerInfo"),
        ("clCreateProgramWithSource", "clReleaseProgram", "clBuildProgram"),
        ("clCreateKernel", "clReleaseKernel", "clGetKernelInfo"),
        ("clCreateUserEvent", "clReleaseEvent", "clGetEventInfo"),
        ("clCreateSemaphoreWithPropertiesKHR", "clReleaseSemaphoreKHR", "clGetSemaphoreInfoKHR"),
        (
            "clCreateCommandBufferKHR queue",
            "clReleaseCommandBufferKHR",
            "clFinalizeCommandBufferKHR",
        ),
        ("clSVMAlloc", "clSVMFree", "clMemFreeINTEL"),
    ] {
        let life = format!("{QUEUE}\nobject = {create} @a.c:1\n{release} object @a.c:2");
        for second in [release, query] {
            let found = expect(&[&life, &format!("{second} object @a.c:3")], LATE);
            assert_eq!(lines(&found[0]), [3, 2, 1], "{second}");
        }
        expect(&[&life], &[]);
    }
}

#[test]
fn the_uses_of_one_object_are_one_finding_and_no_failed_call() {
    let text = "
        data = clCreateBuffer
        clReleaseMemObject data
        clEnqueueFillBuffer queue data result=-38
        clEnqueueCopyBuffer queue data data result=-38";
    let found = expect(&[QUEUE, text], &["error use-after-release x2"]);
    assert_says(words(&found[0]["notes"][0]), &["CL_INVALID_MEM_OBJECT"]);
}

#[test]
fn a_kernel_does_not_keep_its_arguments_alive() {
    let set = "
        kernel = clCreateKernel arguments=global
        data = clCreateBuffer
        clSetKernelArg kernel data";
    let (launch, release) = ("clEnqueueNDRangeKernel queue kernel", "clReleaseMemObject data");
    let found = expect(
        &[QUEUE, set, release, launch, "clFinish queue"],
        &["error use-after-release x1 q0#0"],
    );
    assert_says(words(&found[0]["message"]), &["as argument 0"]);
    expect(&[QUEUE, set, launch, release, "clFinish queue"], &[]);
    let again = "other = clCreateBuffer\nclSetKernelArg kernel other";
    expect(&[QUEUE, set, release, again, launch, "clFinish queue"], &[]);
}

#[test]
fn a_callback_may_use_its_event_but_not_release_a_reference_that_is_gone() {
    let start = "
        done = clEnqueueMarkerWithWaitList queue
        clSetEventCallback done pfn_notify=notify
        clFlush queue
        clReleaseEvent done";
    let inside =
        |body: &str| format!("thread driver\n    callback notify\n        {body}\njoin driver");
    let query = "clGetEventInfo done";
    expect(&[QUEUE, start, &inside(query)], &[]);
    expect(&[QUEUE, start, &inside("clRetainEvent done"), query, "clReleaseEvent done"], &[]);
    expect(&[QUEUE, start, &inside("clReleaseEvent done")], LATE);
    expect(&[QUEUE, start, &inside(query), query], LATE);
}

#[test]
fn a_retain_among_lost_records_may_have_kept_the_object() {
    let life = "data = clCreateBuffer\nlost\nclReleaseMemObject data";
    expect(&[life, "clReleaseMemObject data"], &[]);
    expect(&[life, "clReleaseMemObject data result=-38"], &["warning failed-call x1"]);
}

// Intel's runtime refuses a program after its last release, even if a kernel hands it back.
test_on!(objects_that_others_keep_alive_or_hand_back: Pocl, Test);
fn objects_that_others_keep_alive_or_hand_back(driver: Driver) {
    assert_eq!(outlines(&scene(driver, "lifetimes.c", "handed_back").succeeded()), [""; 0]);
}

#[test]
fn an_address_may_be_reused_by_an_object_that_was_not_seen() {
    for name in ["made_unseen", "forked"] {
        let found = findings(&scene(Driver::Test, "lifetimes.c", name).succeeded());
        assert!(found.iter().all(|it| it["kind"] != "use-after-release"), "{name}: {found:#?}");
    }
    let late = |name| outlines(&scene(Driver::Test, "lifetimes.c", name).succeeded());
    assert_eq!(late("borrowed_and_released"), LATE);
    assert_eq!(late("argument_replaced"), ["error use-after-release x1 q0#0"]);
}

#[test]
fn a_sub_device_is_released_once() {
    let run = |name| findings(&scene(Driver::Pocl, "lifetimes.c", name));
    assert!(run("sub_device").is_empty());
    assert!(run("sub_device_released_twice").iter().any(|it| it["kind"] == "use-after-release"));
}

test_on!(each_creation_of_the_default_device_queue_is_a_reference: Intel);
fn each_creation_of_the_default_device_queue_is_a_reference(driver: Driver) {
    assert_eq!(outlines(&scene(driver, "lifetimes.c", "default_queue").succeeded()), [""; 0]);
}

const SHARED: &str = "
    queue = clCreateCommandQueue
    other = clCreateCommandQueue
    shared = clSVMAlloc
    kernel = clCreateKernel arguments=global
    clSetKernelArgSVMPointer kernel shared
    ran = clEnqueueNDRangeKernel queue kernel runs=1ms
    clFlush queue";
const FINISH: &str = "clFinish queue\nclFinish other";

#[test]
fn a_free_needs_a_wait_however_long_ago_the_command_ended() {
    let early = ["error freed-in-use x1 q0#0"];
    expect(&[SHARED, "sleep 1s\nclSVMFree shared", FINISH], &early);
    expect(&[SHARED, "clFinish other\nclSVMFree shared", FINISH], &early);
    let found = expect(&[SHARED, "clMemFreeINTEL shared", FINISH], &early);
    assert_says(words(&found[0]["help"]), &["clMemBlockingFreeINTEL"]);
    for sound in [
        "clMemBlockingFreeINTEL shared",
        "clWaitForEvents ran\nclSVMFree shared",
        "sleep 1s\nclGetEventInfo ran\nclSVMFree shared",
        "thread worker\n    clFinish queue\njoin worker\nclSVMFree shared",
        "clSetEventCallback ran pfn_notify=notify\ncallback notify\n    clSVMFree shared",
    ] {
        expect(&[SHARED, sound, FINISH], &[]);
    }
    expect(&[SHARED, "lost\nclSVMFree shared", FINISH], &["note freed-in-use x1 q0#0"]);
}

#[test]
fn an_enqueued_free_must_follow_the_commands() {
    let end = "clFinish queue\nclFinish other\nclReleaseEvent ran\nexit 0 leaking";
    let kinds = |free: &str| {
        let trace = crate::tests::scenario::scenario(&[SHARED, free, end]);
        Vec::from_iter(outlines(&trace).into_iter().filter(|it| !it.starts_with("note leak")))
    };
    assert_eq!(kinds("clEnqueueSVMFree other shared"), ["error freed-in-use x1 q0#0 q1#0"]);
    assert_eq!(kinds("clEnqueueSVMFree other shared ran"), [""; 0]);
    assert_eq!(kinds("clEnqueueSVMFree queue shared"), [""; 0]);
    let by_callback =
        "clEnqueueSVMFree queue shared pfn_free_func=free\ncallback free\n    clSVMFree shared";
    assert_eq!(kinds(by_callback), [""; 0]);
}

#[test]
fn a_buffer_over_shared_memory_uses_it() {
    let text = "
        shared = clSVMAlloc
        data = clCreateBuffer CL_MEM_USE_HOST_PTR shared
        clEnqueueFillBuffer queue data
        clReleaseMemObject data
        clSVMFree shared
        clFinish queue";
    expect(&[QUEUE, text], &["error freed-in-use x1 q0#0"]);
}

#[test]
fn a_freed_address_may_be_the_hosts_again() {
    let launch = "clEnqueueNDRangeKernel queue kernel";
    expect(
        &[SHARED, "clFinish queue\nclSVMFree shared", launch, FINISH],
        &["error use-after-release x1 q0#1"],
    );
    let after = |text| [SHARED, "clFinish queue\nclSVMFree shared", text, FINISH];
    expect(&after("clEnqueueSVMMemFill queue shared"), &["warning use-after-release x1 q0#1"]);
    expect(&after("clEnqueueSVMMemcpy queue shared blocking"), &[]);
}
