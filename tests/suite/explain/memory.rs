//! The peak of device memory, and the lines that hold it.

use super::{assert_prints, report};
use crate::support::TraceFile;
use crate::tests::scenario::scenario;

const MIB: u64 = 1 << 20;
const WORK: &str = "
    queue = clCreateCommandQueue
    blur = clCreateKernel arguments=global
";

/// Each peak in MiB, with its lines' numbers, counts and MiB.
fn peaks(trace: &TraceFile, arguments: &[&str]) -> Vec<(u64, Vec<[u64; 3]>)> {
    let number = |value: &serde_json::Value| value.as_u64().unwrap();
    let report = report(trace, arguments);
    Vec::from_iter(report["memory"].as_array().unwrap().iter().map(|peak| {
        let lines = peak["lines"].as_array().unwrap().iter().map(|it| {
            [number(&it["site"][0]["line"]), number(&it["objects"]), number(&it["bytes"]) / MIB]
        });
        (number(&peak["peak_bytes"]) / MIB, lines.collect())
    }))
}

#[test]
fn views_and_host_memory_take_none() {
    let text = "
        array values
        data = clCreateBuffer size=8388608 @app.c:3
        clCreateSubBuffer data buffer_create_info=0,4194304 @app.c:4
        clCreateBuffer CL_MEM_USE_HOST_PTR values size=16777216 @app.c:5
        clCreateBuffer CL_MEM_ALLOC_HOST_PTR size=33554432 @app.c:6
        clHostMemAllocINTEL size=67108864 @app.c:7
        clCreateFromGLBuffer @app.c:8
        clCreateBuffer size=134217728 result=-4 @app.c:9
        repeat 3
            clSVMAlloc size=1048576 @app.c:10
        clCreateBuffer CL_MEM_COPY_HOST_PTR values size=2097152 @app.c:11
        clCreatePipe @app.c:12
        clSetKernelArg blur data
        clEnqueueNDRangeKernel queue blur runs=1ms @app.c:20
        clFinish queue @app.c:21
    ";
    let trace = scenario(&[WORK, text]);
    assert_eq!(peaks(&trace, &[]), [(13, vec![[3, 1, 8], [10, 3, 3], [11, 1, 2]])]);
    assert_eq!(report(&trace, &[])["memory"][0]["unknown_sizes"], 1);
    assert_prints(&trace, "memory", &["report", "report --all"]);
}

#[test]
fn a_released_buffer_lives_while_a_view_or_a_command_needs_it() {
    let peak = |between: &str| {
        let text = format!(
            "first = clCreateBuffer size=4194304 @app.c:3\nclSetKernelArg blur first\n\
             clEnqueueNDRangeKernel queue blur runs=5ms @app.c:4\n{between}\n\
             clReleaseMemObject first\nclCreateBuffer size=2097152 @app.c:7\nclFinish queue"
        );
        peaks(&scenario(&[WORK, &text]), &[])[0].0
    };
    assert_eq!(peak("clFinish queue"), 4);
    assert_eq!(peak("clFlush queue"), 6);
    assert_eq!(peak("clFinish queue\nclRetainMemObject first"), 6);
    assert_eq!(peak("clFinish queue\nclCreateSubBuffer first buffer_create_info=0,512"), 6);
}

#[test]
fn a_window_has_its_own_peak() {
    let text = "
        kept = clCreateBuffer size=1048576 @app.c:3
        clSetKernelArg blur kept
        passing = clCreateBuffer size=8388608 @app.c:4
        clEnqueueNDRangeKernel queue blur runs=10ms @app.c:5
        clFinish queue
        clReleaseMemObject passing
        clEnqueueNDRangeKernel queue blur runs=10ms @app.c:8
        clFinish queue
    ";
    let trace = scenario(&[WORK, text]);
    assert_eq!(peaks(&trace, &[]), [(9, vec![[4, 1, 8], [3, 1, 1]])]);
    assert_eq!(peaks(&trace, &["--from", "12ms"]), [(1, vec![[3, 1, 1]])]);
}

#[test]
fn contexts_on_one_device_add_up_and_processes_do_not() {
    let text = "
        clCreateBuffer size=1048576 @app.c:3
        other = clCreateContext
        clCreateBuffer other size=2097152 @app.c:5
        clEnqueueMarker queue
        process child
            clCreateBuffer size=4194304 @app.c:9
    ";
    let trace = scenario(&[WORK, text]);
    assert_eq!(peaks(&trace, &[]), [(3, vec![[5, 1, 2], [3, 1, 1]]), (4, vec![[9, 1, 4]])]);
}
