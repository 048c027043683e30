//! Real programs are recorded whole, with their results unchanged.

use crate::support::*;
use crate::tests::counts::{counts, timed};
use clweave::model::Model;
use std::path::Path;

/// Every command has its times, and nothing is of unknown origin.
#[track_caller]
fn whole(run: Recording) -> Model {
    let model = run.succeeded().model();
    assert_eq!(timed(&model), model.commands.len());
    assert!(model.queues.iter().all(|queue| queue.created.is_some()));
    assert!(model.unknown_events.is_empty() && model.losses.is_empty());
    model
}

#[track_caller]
fn python(interpreter: &Path, script: &str, environment: &[(&str, &str)]) -> Model {
    let script = repository("tests/apps").join(script);
    whole(record_unchanged(Driver::Pocl, environment, interpreter, &[script.to_str().unwrap()]))
}

#[test]
fn clpeak() {
    let arguments = ["-p", "0", "-d", "0", "--kernel-latency"];
    let run = record_with(Driver::Pocl, &[], &[], "clpeak", &arguments);
    // Its result is a timing, which differs from run to run.
    assert!(run.stdout().contains("Kernel launch latency"), "{}", run.stdout());
    assert_eq!(counts(&whole(run)), [1, 1, 20002, 0]);
}

#[test]
fn ffmpeg() {
    let arguments = "-nostdin -init_hw_device opencl=o:0.0 -filter_hw_device o -f lavfi \
        -i testsrc2=s=640x360:r=30:d=1 \
        -vf format=yuv420p,hwupload,avgblur_opencl=3,sobel_opencl,hwdownload,format=yuv420p -f md5 -";
    let arguments: Vec<_> = arguments.split_whitespace().collect();
    let run = record_unchanged(Driver::Pocl, &[], "ffmpeg", &arguments);
    assert!(run.stdout().starts_with("MD5="));
    assert_eq!(counts(&whole(run)), [1, 3, 450, 0]);
}

#[test]
fn pyopencl_on_the_systems_loader_and_on_its_own() {
    for interpreter in [Path::new("/usr/bin/python3"), &tools().join("venv/bin/python")] {
        assert_eq!(counts(&python(interpreter, "two_queues.py", &[])), [1, 2, 200, 60]);
    }
}

#[test]
fn opencv_by_dlopen_on_three_threads() {
    let device = [("OPENCV_OPENCL_DEVICE", ":CPU:0")];
    let model = python(&tools().join("venv/bin/python"), "blur_threads.py", &device);
    let kernels = model.commands.iter().filter(|command| command.work_size.is_some());
    assert!(kernels.count() >= 90, "three kernels for each of 30 images");
    assert!(!model.callbacks.is_empty());
}

#[test]
fn lightgbm_with_its_static_loader() {
    let model = python(&tools().join("venv/bin/python"), "boosting.py", &[]);
    assert_eq!(counts(&model), [1, 1, 221, 0]);
}
