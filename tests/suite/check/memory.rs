//! `uninitialized-read`, `access-mismatch` and `missing-unmap`, each with its correct twins.

use super::{assert_says, expect, words};
use serde_json::Value;

const START: &str = "
    queue = clCreateCommandQueue
    other = clCreateCommandQueue
    reader = clCreateKernel arguments=const
    any = clCreateKernel arguments=global
    painter = clCreateKernel arguments=write_only";
const READ: &str = "clEnqueueReadBuffer queue data blocking";

/// The steps follow the creation of `data`.
#[track_caller]
fn with(creation: &str, steps: &[&str], expected: &[&str]) -> Vec<Value> {
    let (data, steps) = (format!("data = {creation}"), steps.join("\n"));
    expect(&[START, &data, &steps, "clFlush other\nclFinish queue\nclFinish other"], expected)
}

fn launch(kernel: &str) -> String {
    format!("clSetKernelArg {kernel} data\nclEnqueueNDRangeKernel queue {kernel}")
}

#[test]
fn each_way_to_read_what_nothing_wrote() {
    let found = ["warning uninitialized-read x1 q0#0"];
    let map = "clEnqueueMapBuffer queue data blocking CL_MAP_READ pointer=at\n\
               clEnqueueUnmapMemObject queue data at";
    let copy = "copy = clCreateBuffer\nclEnqueueCopyBuffer queue data copy";
    for step in [READ, map, copy, &launch("reader")] {
        with("clCreateBuffer", &[step, "clEnqueueFillBuffer queue data", READ], &found);
    }
    let pair = "pair = clCreateKernel arguments=global,global\nout = clCreateBuffer\n\
                clSetKernelArg pair out arg_index=1";
    let flagged = with("clCreateBuffer CL_MEM_READ_ONLY", &[pair, &launch("pair")], &found);
    assert_says(words(&flagged[0]["help"]), &["without CL_MEM_READ_ONLY"]);
}

#[test]
fn a_sub_buffer_has_the_contents_of_its_parent() {
    let halves = "low = clCreateSubBuffer data buffer_create_info=0,512\n\
                  high = clCreateSubBuffer data buffer_create_info=512,512\n\
                  clEnqueueFillBuffer queue low";
    let high = "clEnqueueReadBuffer queue high blocking";
    let found = with("clCreateBuffer", &[halves, high], &["warning uninitialized-read x1 q0#1"]);
    assert_says(words(&found[0]["message"]), &["bytes 512..1024 of buffer 0"]);
    with("clCreateBuffer", &[halves, READ], &[]);
    with("clCreateBuffer", &[halves, "clEnqueueFillBuffer queue data", high], &[]);
}

#[test]
fn whatever_may_have_written_counts() {
    for creation in [
        "clCreateBuffer CL_MEM_COPY_HOST_PTR",
        "clCreateBuffer CL_MEM_USE_HOST_PTR",
        "clCreateBufferWithProperties",
        "clCreateFromGLBuffer",
    ] {
        with(creation, &[READ], &[]);
    }
    for writer in [
        &launch("any"),
        "clEnqueueMapBuffer queue data blocking CL_MAP_WRITE pointer=at\nclEnqueueUnmapMemObject queue data at",
        "batch = clCreateCommandBufferKHR queue\nclEnqueueCommandBufferKHR queue batch",
        "lost",
    ] {
        with("clCreateBuffer", &[writer, READ], &[]);
    }
    // A kernel that clears an input for the others.
    with("clCreateBuffer CL_MEM_READ_ONLY", &[&launch("any"), &launch("reader")], &[]);
    let refused = "clEnqueueWriteBuffer queue data result=-30";
    with("clCreateBuffer", &[refused, READ], &["warning failed-call x1"]);
}

#[test]
fn a_writer_that_is_enqueued_later_may_run_first() {
    let gated = "gate = clCreateUserEvent\nclEnqueueReadBuffer queue data gate\n\
                 clEnqueueFillBuffer other data\nclFinish other\nclSetUserEventStatus gate";
    with("clCreateBuffer", &[gated], &[]);
    let unordered = "clEnqueueReadBuffer queue data\nclEnqueueFillBuffer other data";
    with("clCreateBuffer", &[unordered], &["error race x1 q0#0 q1#0"]);
}

#[test]
fn a_librarys_own_placeholder_is_left_alone() {
    let inside = "@/usr/lib/libblas.so+0x10:blas::gemm @a.c:9";
    let launch =
        format!("clSetKernelArg reader data\nclEnqueueNDRangeKernel queue reader {inside}");
    with(&format!("clCreateBuffer {inside}"), &[&launch], &[]);
    with("clCreateBuffer", &[&launch], &["warning uninitialized-read x1 q0#0"]);
}

#[test]
fn a_qualifier_and_a_flag_must_agree() {
    let made = |flag| format!("clCreateBuffer CL_MEM_COPY_HOST_PTR CL_MEM_{flag}_ONLY");
    let found = ["warning access-mismatch x1 q0#0"];
    with(&made("WRITE"), &[&launch("reader")], &found);
    with(&made("READ"), &[&launch("painter")], &found);
    let part = "part = clCreateSubBuffer data buffer_create_info=0,512\n\
                clSetKernelArg reader part\nclEnqueueNDRangeKernel queue reader";
    with(&made("WRITE"), &[part], &found);
    for (flag, kernel) in
        [("READ", "reader"), ("WRITE", "painter"), ("READ", "any"), ("WRITE", "any")]
    {
        with(&made(flag), &[&launch(kernel)], &[]);
    }
    with(&made("WRITE"), &["clSetKernelArg reader data"], &[]);
}

const FILLED: &str = "clCreateBuffer CL_MEM_COPY_HOST_PTR";
const MAP: &str = "clEnqueueMapBuffer queue data blocking CL_MAP_READ pointer=at @a.c:4";

#[test]
fn each_map_needs_its_unmap() {
    let unmap = "clEnqueueUnmapMemObject queue data at";
    with(FILLED, &[MAP, MAP, MAP, unmap], &["warning missing-unmap x2 q0#0"]);
    with(FILLED, &[MAP, unmap, MAP, unmap], &[]);
    with(FILLED, &[MAP, &format!("{unmap} result=-30")], &["warning failed-call x1"]);
    with(FILLED, &[MAP, "lost"], &[]);
    for end in ["signal 15", "exit 1"] {
        expect(&[START, &format!("data = {FILLED}"), MAP, end], &[]);
    }
}

#[test]
fn pinned_staging_memory_may_stay_mapped() {
    let staged = format!("device = {FILLED}\nclEnqueueReadBuffer queue device at blocking");
    with("clCreateBuffer CL_MEM_ALLOC_HOST_PTR", &[MAP, &staged], &[]);
    with("clCreateBuffer CL_MEM_ALLOC_HOST_PTR", &[MAP, MAP], &["warning missing-unmap x2 q0#0"]);
}
