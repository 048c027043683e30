//! Faults in the use of the program's own memory, each with its correct twins.

use super::{assert_says, expect, words};
use serde_json::Value;

const START: &str = "
    queue = clCreateCommandQueue
    other = clCreateCommandQueue
    one = clCreateBuffer CL_MEM_COPY_HOST_PTR
    two = clCreateBuffer CL_MEM_COPY_HOST_PTR
    array values
    array spare
    single = clCreateKernel arguments=global
    reader = clCreateKernel arguments=const
    pair = clCreateKernel arguments=global,global";

#[track_caller]
fn run(steps: &[&str], expected: &[&str]) -> Vec<Value> {
    expect(&[START, &steps.join("\n"), "clFlush other\nclFinish queue\nclFinish other"], expected)
}

fn launch(kernel: &str, buffers: &[&str]) -> String {
    let set = |(index, buffer)| format!("clSetKernelArg {kernel} {buffer} arg_index={index}\n");
    String::from_iter(buffers.iter().enumerate().map(set))
        + "clEnqueueNDRangeKernel queue "
        + kernel
}

#[test]
fn unordered_transfers_race_on_an_array_unless_both_only_send_it() {
    for (first, second, said) in [
        ("Read", "Read", "both read into it"),
        ("Write", "Read", "may still be sending"),
        ("Read", "Write", "may still be reading in"),
    ] {
        let first = format!("first = clEnqueue{first}Buffer queue one values\nclFlush queue");
        let second = |rest| format!("clEnqueue{second}Buffer {rest}");
        let found = run(&[&first, &second("other two values")], &["error race x1 q0#0 q1#0"]);
        assert_says(words(&found[0]["message"]), &["host memory", said]);
        assert_says(words(&found[0]["help"]), &["event of q0#0 in the wait list of q1#0"]);
        for cured in ["other two values first", "other two spare", "queue two values"] {
            run(&[&first, &second(cured)], &[]);
        }
        run(&[&first, "clWaitForEvents first", &second("other two values")], &[]);
    }
    run(&["clEnqueueWriteBuffer queue one values", "clEnqueueWriteBuffer other two values"], &[]);
    let blocking = "clEnqueueWriteBuffer queue one values blocking";
    run(&[blocking, "clEnqueueReadBuffer other two values"], &[]);
}

#[test]
fn a_pair_that_races_on_the_device_too_is_one_finding() {
    let steps = ["clEnqueueWriteBuffer queue one values", "clEnqueueReadBuffer other one values"];
    assert_says(words(&run(&steps, &["error race x1 q0#0 q1#0"])[0]["message"]), &["of buffer 0"]);
}

#[test]
fn columns_of_one_array_share_no_byte() {
    let column = |on, x| {
        format!(
            "clEnqueueReadBufferRect {on} values region=16,8,1 host_origin={x},0,0 host_row_pitch=64"
        )
    };
    run(&[&column("queue one", 0), &column("other two", 16)], &[]);
    run(&[&column("queue one", 0), &column("other two", 15)], &["error race x1 q0#0 q1#0"]);
}

const LENT: &str = "lent = clCreateBuffer CL_MEM_USE_HOST_PTR values";

#[test]
fn results_in_the_hosts_array_need_a_map() {
    let (written, found) = (launch("single", &["lent"]), ["warning missing-map x1 q0#0"]);
    run(&[LENT, &written], &found);
    run(&[&format!("{LENT} CL_MEM_WRITE_ONLY"), &launch("pair", &["lent", "one"])], &found);
    for fetch in [
        "clEnqueueMapBuffer queue lent blocking CL_MAP_READ pointer=at\nclEnqueueUnmapMemObject queue lent at",
        "clEnqueueReadBuffer queue lent values blocking",
        "clEnqueueCopyBuffer queue lent one",
        &launch("reader", &["lent"]),
        &launch("pair", &["lent", "one"]),
        "lost",
    ] {
        run(&[LENT, &written, fetch], &[]);
    }
    run(&[&format!("{LENT} CL_MEM_READ_ONLY"), &written], &[]);
}

#[test]
fn two_buffers_over_one_array() {
    let twin = "twin = clCreateBuffer CL_MEM_USE_HOST_PTR values";
    let (fill, read) =
        ("clEnqueueFillBuffer queue lent", "clEnqueueReadBuffer queue twin blocking");
    run(&[LENT, twin, fill, read], &["warning shared-host-pointer x1 q0#0"]);
    // One after the other, whether or not the first is released; and only for reading.
    run(&[LENT, fill, "clFinish queue", twin, "clEnqueueFillBuffer queue twin", read], &[]);
    run(&[LENT, twin, &launch("reader", &["lent"]), read], &[]);
    run(&[LENT, &twin.replace("values", "spare"), fill, read], &[]);
}
