//! What the model makes of vendors' functions, most of which no driver here has.

use crate::support::TraceFile;
use crate::tests::scenario::scenario;
use crate::tests::unseen::findings;
use clweave::model::{CommandId, Mode};

const OBJECTS: &str = "
    first = clCreateCommandQueue
    second = clCreateCommandQueue
    data = clCreateBuffer
    blur = clCreateKernel arguments=global
    array host
";

#[track_caller]
fn run(lines: &[&str]) -> TraceFile {
    scenario(&[&[OBJECTS], lines].concat())
}

#[test]
fn arms_svm_is_read_as_the_standards() {
    let text = "
        one = clSVMAlloc?
        other = clSVMAlloc?
        clEnqueueSVMMemFill? first one
        clEnqueueSVMMemcpy? first dst_ptr=other src_ptr=one
        clSetKernelArgSVMPointer? blur one
        clSetKernelExecInfo? blur param_name=LIST other
        clEnqueueNDRangeKernel first blur
        clEnqueueSVMMap? first other blocking CL_MAP_READ
        clEnqueueSVMUnmap? first other
        clEnqueueSVMFree? first other
        clFinish first
        clSVMFree? one
        exit 0 leaking
    ";
    let [standard, arm] = [("", "0x11B6"), ("ARM", "0x40B8")].map(|(suffix, list)| {
        let model = run(&[&text.replace('?', suffix).replace("LIST", list)]).model();
        assert_eq!(model.access_sets[model.commands.raw[2].accesses].len(), 2);
        assert!(model.mappings[0].unmap.is_some());
        format!("{:#?}", (model.commands, model.access_sets, model.mappings, model.unreleased))
    });
    assert_eq!(standard, arm);
}

#[test]
fn unified_svm_is_made_and_freed() {
    let made = "one = clSVMAllocWithPropertiesKHR";
    let uses = ["clEnqueueSVMMemFill first one", "clEnqueueSVMMemFill second one"];
    let end = ["clFinish first", "clFinish second", "clSVMFreeWithPropertiesKHR one"];
    assert_eq!(findings(&run(&[&[made][..], &uses, &end].concat())), ["error race"]);
}

#[test]
fn a_device_pointer_replaces_the_buffer_that_was_set() {
    let pointer = "clSetKernelArgDevicePointerEXT blur host";
    let launch = "clEnqueueNDRangeKernel first blur";
    let listed = "clSetKernelExecInfo blur param_name=0x5002 host";
    for (line, accesses) in [(pointer, 0), (listed, 1)] {
        let model = run(&["clSetKernelArg blur data", line, launch]).model();
        assert_eq!(model.access_sets[model.commands.raw[0].accesses].len(), accesses);
        assert!(!model.memory_is_known(CommandId::new(0)));
    }
}

#[test]
fn a_launch_by_count_gives_its_groups() {
    let launch = "clEnqueueNDCountKernelINTEL first blur workgroup_count=4,2 local_work_size=16,8";
    assert_eq!(run(&[launch]).model().work_sizes.raw[0].global[..2], [64, 16]);
}

#[test]
fn memory_is_the_hosts_by_a_property_or_by_import() {
    let model = run(&[
        "clCreateBufferWithPropertiesINTEL properties=0x1101,8,0 host",
        "clImportMemoryARM host",
        "clImportMemoryARM properties=0x40B2,0x40B4,0 host",
    ])
    .model();
    let made = model.memories.iter().skip(1).map(|it| (it.uses_host_pointer, it.address.is_some()));
    assert_eq!(Vec::from_iter(made), [(true, true), (true, true), (true, false)]);
}

#[test]
fn a_host_pipe_and_a_mipmap_have_their_ends() {
    let model = run(&[
        "small = clCreateBuffer",
        "clEnqueueReadHostPipeINTEL first host size=4",
        "clEnqueueWriteHostPipeINTEL first host size=4",
        "clEnqueueGenerateMipmapIMG first data small",
    ])
    .model();
    assert_eq!(Vec::from_iter(model.host_transfers.iter().map(|it| it.to_host)), [true, false]);
    let accesses = model.access_sets[model.commands.raw[2].accesses].iter();
    let accesses = Vec::from_iter(accesses.map(|it| (it.mode, it.exact)));
    assert_eq!(accesses, [(Mode::Read, false), (Mode::Write, false)]);
}

#[test]
fn an_accelerator_can_leak() {
    let made = "motion = clCreateAcceleratorINTEL";
    let leaks = |end| run(&[made, end, "exit 0 leaking"]).json("check", &["--json"]).to_string();
    assert!(leaks("").contains("call clReleaseAcceleratorINTEL"));
    assert!(!leaks("clReleaseAcceleratorINTEL motion").contains("accelerator"));
}

const USM: &str = "
    from = clSharedMemAllocINTEL
    to = clDeviceMemAllocINTEL
    spare = clDeviceMemAllocINTEL
";
const COPY: &str = "clEnqueueMemcpyINTEL first dst_ptr=to src_ptr=from";
const FILL: &str = "
    clEnqueueMemFillINTEL second to
    clFinish second
    clFinish first
";

#[test]
fn a_blocking_free_waits_for_the_commands_that_use_its_memory() {
    let after = |lines: &[&str]| findings(&run(&[&[USM, COPY], lines, &[FILL]].concat()));
    assert_eq!(after(&["clMemBlockingFreeINTEL from takes=1ms"]), [""; 0]);
    assert_eq!(after(&["clMemBlockingFreeINTEL spare takes=1ms"]), ["error race"]);
    // This kernel may use any allocation.
    let indirect = "
        clSetKernelArgMemPointerINTEL blur to
        clSetKernelExecInfo blur param_name=0x4201
        clEnqueueNDRangeKernel first blur
        clMemBlockingFreeINTEL spare takes=1ms
    ";
    let found = after(&[indirect]);
    assert!(!found.is_empty() && found.iter().all(|it| it == "warning possible-race"), "{found:?}");
}

#[test]
fn a_blocking_free_is_never_needless_and_is_no_wait_after_one() {
    let free = "clMemBlockingFreeINTEL from takes=1ms @app.c:1";
    assert_eq!(run(&[USM, COPY, "clFinish first", free]).model().waits.len(), 1);
    // Only the graph shows that the marker's wait has covered the copy.
    let marker = "
        marked = clEnqueueMarkerWithWaitList second copied
        clFlush first
        clWaitForEvents marked
    ";
    let trace = run(&[USM, &format!("copied = {COPY}"), marker, free]);
    let judged = trace.json("whatif", &["--without-wait", "app.c:1", "--json"]);
    assert_eq!([&judged["purpose"], &judged["protects"][0]["kind"]], ["protects", "free"]);
}
