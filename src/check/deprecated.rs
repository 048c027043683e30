//! `deprecated-call`: calls whose replacement works wherever OpenCL 1.2 does.
//!
//! `clCreateCommandQueue` and `clCreateSampler` are deprecated too, but portable code needs them.

use super::facts::{Facts, Tally};
use super::library::ONLY_ITS_AUTHORS;
use super::{Finding, FindingKind};
use crate::model::{Function, ProcessId};
use rustc_hash::FxHashSet;

/// The version that deprecated a function, and what to do about it.
fn deprecation(function: Function) -> Option<(&'static str, &'static str)> {
    use Function::*;
    Some(match function {
        clSetCommandQueueProperty => ("1.1", "pass the properties when the queue is created"),
        clEnqueueMarker => ("1.2", "use clEnqueueMarkerWithWaitList with an empty list"),
        clEnqueueBarrier => ("1.2", "use clEnqueueBarrierWithWaitList with an empty list"),
        clEnqueueWaitForEvents => (
            "1.2",
            "use clEnqueueBarrierWithWaitList with the same events; some drivers refuse the old \
             call or end the program",
        ),
        clCreateImage2D | clCreateImage3D => ("1.2", "use clCreateImage"),
        clCreateFromGLTexture2D | clCreateFromGLTexture3D => ("1.2", "use clCreateFromGLTexture"),
        clUnloadCompiler => ("1.2", "use clUnloadPlatformCompiler"),
        clGetExtensionFunctionAddress => ("1.2", "use clGetExtensionFunctionAddressForPlatform"),
        clEnqueueTask => ("2.0", "use clEnqueueNDRangeKernel with global and local sizes of 1"),
        _ => return None,
    })
}

pub fn find(facts: &Facts) -> Vec<Finding> {
    let model = facts.model;
    let old = |version: &str| ["OpenCL 1.0", "OpenCL 1.1"].iter().any(|it| version.starts_with(it));
    let devices = model.devices.iter().filter(|device| old(&device.platform_version));
    let without_replacements: FxHashSet<ProcessId> = devices.map(|device| device.process).collect();

    let mut tally = Tally::new();
    for (id, call) in model.calls.iter_enumerated() {
        if let Some((version, help)) = deprecation(call.function)
            && model.owns(id)
            && !without_replacements.contains(&model.threads[call.thread].process)
        {
            tally.add((facts.model.stack_of(id), call.function), 1, || {
                let message =
                    format!("{} is deprecated since OpenCL {version}", facts.function(id));
                let (kind, function) = (FindingKind::DeprecatedCall, facts.function(id));
                let finding = match facts.library(id) {
                    Some(via) => {
                        let help = format!("{via} makes this call; {ONLY_ITS_AUTHORS}");
                        Finding::new(kind, message, help).inside(via, function)
                    }
                    None => Finding::new(kind, message, help),
                };
                finding.at(id, "called here").about(model.command_of(id))
            });
        }
    }
    tally.findings
}
