//! Scenarios say what they seem to say.

use super::{analyse, scenario, trace};
use crate::support::snapshot::assert_snapshot;
use clweave::wire::{Function, Object, Role};

#[test]
fn commands_run_as_early_as_their_queues_and_lists_allow() {
    let analysis = analyse(&["
        ordered = clCreateCommandQueue
        free = clCreateCommandQueue CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
        data = clCreateBuffer size=4096
        gate = clCreateUserEvent
        first = clEnqueueFillBuffer ordered data gate runs=100us @main.c:7:fill
        clEnqueueFillBuffer ordered data runs=50us delay=5us
        clEnqueueReadBuffer free data first runs=30us
        clEnqueueReadBuffer free data gate runs=200us
        clEnqueueBarrierWithWaitList free
        clEnqueueReadBuffer free data runs=10us
        clSetUserEventStatus gate
        clFinish free
    "]);
    let (model, clock) = (&analysis.model, &analysis.clock);
    let opened = clock.times(0.into()).unwrap().start;
    let times = model.commands.indices().map(|id| clock.times(id).unwrap());
    let times: Vec<_> = times.map(|it| [it.start, it.end].map(|time| time - opened)).collect();
    let expected = [[0, 100], [105, 155], [100, 130], [0, 200], [200, 200], [200, 210]];
    assert_eq!(times, expected.map(|pair| pair.map(|us| us * 1000)));
    let first = &model.commands.raw[0];
    assert_eq!((model.site_of(first.call).to_string(), first.bytes), ("main.c:7".into(), 4096));
    assert!(model.unreleased.is_empty());
}

#[test]
fn every_function_of_the_table_can_be_called() {
    const OBJECTS: &str = "
        device Device
        Context = clCreateContext
        Queue = clCreateCommandQueue
        Memory = clCreateBuffer
        Shared = clSVMAlloc
        Sampler = clCreateSampler
        Program = clCreateProgramWithSource
        Kernel = clCreateKernel
        Event = clCreateEventFromGLsyncKHR
        Semaphore = clCreateSemaphoreWithPropertiesKHR
        CommandBuffer = clCreateCommandBufferKHR Queue
        Accelerator = clCreateAcceleratorINTEL
    ";
    for &function in Function::ALL {
        let argument = |role: &Role| match *role {
            Role::Of(object) | Role::List(object) => format!(" {object:?}"),
            Role::Mem(_) => format!(" {:?}", Object::Memory),
            _ => String::new(),
        };
        let arguments: String = function.signature().roles.iter().map(argument).collect();
        let call = format!("{}{arguments} @test.c:1\nclUnloadCompiler @test.c:2", function.name());
        let model = scenario(&[OBJECTS, &call]).model();
        let calls = model
            .calls
            .iter_enumerated()
            .map(|(id, call)| (model.site_of(id).to_string(), call.function));
        let called: Vec<_> = calls.filter(|it| it.0.starts_with("test.c")).map(|it| it.1).collect();
        assert_eq!(called, [function, Function::clUnloadCompiler]);
    }
}

#[test]
fn failures_callbacks_hangs_and_losses_reach_the_findings() {
    let trace = scenario(&["
        queue = clCreateCommandQueue
        data = clCreateBuffer
        label data pixels
        clEnqueueReadBuffer queue data offset=4 result=-30 @io.c:5:load @main.c:10
        broken = clEnqueueFillBuffer queue data status=-5 runs=1ms @main.c:11
        clSetEventCallback broken pfn_notify=told
        thread driver
            callback told
                sleep 1ms
        clWaitForEvents broken result=-14 @main.c:12
        process child
            clUnloadCompiler
            lost
            clUnloadCompiler @child.c:3
            signal 11
        join child
        thread alarm
            sleep 2s
            signal 14
        gate = clCreateUserEvent @main.c:13
        clEnqueueReadBuffer queue data gate blocking @main.c:14
        clUnloadCompiler
    "]);
    assert_snapshot("scenarios/findings", &trace.transcript(&["check"]));
    let model = trace.model();
    let callback = &model.callbacks.raw[0];
    assert_eq!((callback.status, callback.end), (-5, Some(callback.start + 1_001_000)));
    assert!(model.threads[callback.thread].driver);
}

#[test]
fn a_mistake_is_told_with_its_line() {
    let mistakes = [
        "clFinsh queue",
        "clFinish queu",
        "clFinish",
        "clFinish queue tkaes=1ms",
        "done = clFinish queue",
        "slep 1ms",
        "sleep 1",
        "sleep 1ms\n  sleep 1ms",
        "repeat 2",
        "repeat 2\n    sleep 1ms\n  sleep 1ms",
        "clFlush queue @main.c",
        "label queue 'open",
        "join nobody",
        "callback unheard\n  sleep 1ms",
        "exit 0\nsignal 9",
        "gate = clCreateUserEvent\nclWaitForEvents gate",
        "thread late\n  sleep 1s\n  clFinish queue\nclFinish queue",
    ];
    let told = mistakes
        .map(|text| trace(&["queue = clCreateCommandQueue", text]).unwrap_err().to_string());
    assert_snapshot("scenarios/mistakes", &told.join("\n"));
}

#[test]
fn the_example_in_the_docs_is_a_scenario() {
    let (_, rest) = include_str!("../../../docs/testing.md").split_once("```text").unwrap();
    let report = scenario(&[rest.split_once("```").unwrap().0]).json("report", &["--json"]);
    assert_eq!(report["commands"][0]["total_ns"], 400_000_000);
}
