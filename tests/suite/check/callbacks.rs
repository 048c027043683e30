//! `blocking-in-callback`, and times that are asked for too early.

use super::{assert_says, expect, lines, words};

const START: &str = "
    queue = clCreateCommandQueue properties=2
    data = clCreateBuffer
    done = clEnqueueFillBuffer queue data runs=1ms
    clFlush queue";

fn in_callback(call: &str) -> String {
    format!(
        "clSetEventCallback done pfn_notify=notify @a.c:1\nthread driver\n    callback notify\n        \
         {call} @a.c:2\njoin driver\nclFinish queue"
    )
}

#[test]
fn each_blocking_call_is_found_although_it_returned() {
    for (call, command) in [
        ("clFinish queue", ""),
        ("clWaitForEvents done", ""),
        ("clBuildProgram", ""),
        ("clEnqueueReadBuffer queue data blocking", " q0#1"),
        ("clEnqueueWriteBuffer queue data blocking", " q0#1"),
    ] {
        let expected = format!("warning blocking-in-callback x1{command}");
        assert_eq!(lines(&expect(&[START, &in_callback(call)], &[&expected])[0]), [2, 1]);
    }
    for call in ["clFlush queue", "clEnqueueReadBuffer queue data", "clGetEventProfilingInfo done"]
    {
        expect(&[START, &in_callback(call)], &[]);
    }
}

#[test]
fn a_hang_names_a_blocked_callback_that_may_set_its_event() {
    let text = "
        delivered = clCreateUserEvent
        clSetEventCallback done pfn_notify=notify
        clEnqueueFillBuffer queue data runs=10s
        thread driver
            callback notify
                clFinish queue
        thread killer
            sleep 2s
            signal 9
        clWaitForEvents delivered";
    let found = super::findings(&crate::tests::scenario::scenario(&[START, text]));
    assert_says(words(&found[0]["help"]), &["if the blocked callback sets the event"]);
}

#[test]
fn a_build_callback_may_block() {
    let text = "clBuildProgram pfn_notify=built\n    callback built\n        clFinish queue";
    expect(&[START, text], &[]);
}

const REFUSED: &str = "clGetEventProfilingInfo done result=-7 @a.c:3";
const ANSWERED: &str = "clGetEventProfilingInfo done @a.c:3";

#[test]
fn early_times_are_found_whatever_the_driver_answers() {
    for (query, verb) in [(REFUSED, "failed with"), (ANSWERED, "can fail with")] {
        let found =
            expect(&[START, query, query, "clFinish queue"], &["warning failed-call x1 q0#0"]);
        assert_says(words(&found[0]["message"]), &[verb]);
    }
}

#[test]
fn a_line_that_asks_again_excuses_no_other_line() {
    let other = "done = clEnqueueFillBuffer queue data\nclGetEventProfilingInfo done @a.c:9";
    let steps = [START, REFUSED, "clFinish queue", ANSWERED, other, "clFinish queue"];
    expect(&steps, &["warning failed-call x1 q0#1"]);
}

#[test]
fn times_that_follow_a_wait_or_are_asked_for_again() {
    for steps in [
        &["clFinish queue", ANSWERED][..],
        &["clEnqueueReadBuffer queue data blocking", ANSWERED],
        &["sleep 2ms\nclGetEventInfo done", ANSWERED],
        &[REFUSED, "clFinish queue", ANSWERED],
        &[REFUSED, "sleep 2ms", ANSWERED],
        &["lost", ANSWERED],
        // The line copes with a refusal, so it may also be lucky.
        &[REFUSED, "clFinish queue", ANSWERED, "done = clEnqueueFillBuffer queue data", ANSWERED],
    ] {
        expect(&[START, &steps.join("\n"), "clFinish queue"], &[]);
    }
    // No wait would cure this one, and programs ask in order to learn of it.
    expect(&[&START.replace(" properties=2", ""), REFUSED, "clFinish queue"], &[]);
}
