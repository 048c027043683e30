//! `argument-race`, and the ways in which threads rightly share a kernel.

use super::expect;

const START: &str = "
    queue = clCreateCommandQueue
    kernel = clCreateKernel arguments=global,value
    one = clCreateBuffer
    other = clCreateBuffer
    clSetKernelArg kernel one
    clSetKernelArg kernel arg_index=1
    clEnqueueNDRangeKernel queue kernel";

/// Each step is a thread's letter, and `1` or `2` to set a buffer, `n` to set a number or `!` to
/// launch.
#[track_caller]
fn in_turn(steps: &str, expected: &[&str]) {
    let step = |step: &str| {
        let (thread, call) = match step.split_at(1) {
            (thread, "1") => (thread, "clSetKernelArg kernel one"),
            (thread, "2") => (thread, "clSetKernelArg kernel other"),
            (thread, "n") => (thread, "clSetKernelArg kernel arg_index=1"),
            (thread, _) => (thread, "clEnqueueNDRangeKernel queue kernel @a.c:5"),
        };
        format!("thread {thread}\n    {call}\njoin {thread}\n")
    };
    expect(&[START, &String::from_iter(steps.split(' ').map(step)), "clFinish queue"], expected);
}

#[test]
fn a_setting_that_another_thread_replaces_before_the_launch() {
    in_turn("a1 b2 a! b!", &["warning argument-race x1 q0#1"]);
    in_turn("a1 b2 b! a!", &["warning argument-race x1 q0#2"]);
    in_turn("a1 an b2 bn a! b!", &["warning argument-race x1 q0#1"]);
}

#[test]
fn a_number_counts_if_it_is_set_for_every_launch() {
    in_turn("an bn a! b!", &["note argument-race x1 q0#1"]);
    in_turn("an bn a! b! an bn a! b!", &["warning argument-race x2 q0#1"]);
}

#[test]
fn threads_that_share_a_kernel_rightly() {
    for steps in [
        // Under a lock.
        "a1 a! b2 b! a1 a!",
        // A task that moves between the threads of a pool.
        "a1 b! b2 a! a1 a! b!",
        // One thread prepares the other's launch.
        "a1 b2 a!",
        // Both give the same buffer.
        "a1 b1 a! b!",
        // The first sets it again.
        "a1 b2 b! a1 a!",
    ] {
        in_turn(steps, &[]);
    }
}
