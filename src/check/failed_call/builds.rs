//! Builds that failed, and their logs. A log quotes source, so no headline holds any of it.

use super::Explanation;
use crate::check::BuildLog;
use crate::model::{Failure, Function, Model};
use opencl_sys::*;

pub(super) fn explain(model: &Model, failure: &Failure) -> Option<Explanation> {
    let call = &model.calls[failure.call];
    let has_log = failure.answers_to(CL_PROGRAM_BUILD_LOG).any(|it| !it.text.trim().is_empty());
    let help = match failure.error {
        CL_INVALID_BUILD_OPTIONS | CL_INVALID_COMPILER_OPTIONS | CL_INVALID_LINKER_OPTIONS => {
            "this driver refuses one of the options; another vendor's, such as -cl-nv-verbose, and \
             a path with a space in it are the usual ones"
        }
        CL_BUILD_PROGRAM_FAILURE | CL_COMPILE_PROGRAM_FAILURE | CL_LINK_PROGRAM_FAILURE => {
            match (has_log, call.function) {
                (true, _) => "mend the first error in the log; the others may follow from it",
                (false, Function::clLinkProgram) => {
                    "look for a function that is declared and never defined, or defined twice; \
                     some drivers give a log only to a callback"
                }
                (false, _) if failure.answer(CL_PROGRAM_BUILD_LOG).is_some() => {
                    "the driver's log is empty: look at its stderr, or build on another driver"
                }
                (false, _) => {
                    "read the compiler's messages with clGetProgramBuildInfo and CL_PROGRAM_BUILD_LOG"
                }
            }
        }
        CL_INVALID_OPERATION if call.function == Function::clBuildProgram => {
            "a program cannot be built while a kernel made from it exists or an earlier build is \
             under way, nor if clLinkProgram made it"
        }
        _ => return None,
    };
    let late = (call.result() == Some(0)).then(|| {
        "with a callback the call may return CL_SUCCESS; only CL_PROGRAM_BUILD_STATUS then tells".into()
    });
    Some(Explanation::unproven(help).noting(late))
}

/// Adds those of a failure's logs that say something new. One line may build many programs.
pub(super) fn add_logs(model: &Model, failure: &Failure, logs: &mut Vec<BuildLog>) {
    let earlier = logs.len();
    for answer in failure.answers_to(CL_PROGRAM_BUILD_LOG).filter(|it| !it.text.trim().is_empty()) {
        let device = answer.device.map_or("an unknown device", |it| &model.devices[it].name);
        let text = answer.text.trim_end();
        match logs.iter().position(|it| it.says(text)) {
            Some(index)
                if index >= earlier && !logs[index].devices.iter().any(|it| it == device) =>
            {
                logs[index].devices.push(device.into())
            }
            None if logs.len() < BuildLog::MOST => logs.push(BuildLog {
                devices: vec![device.into()],
                text: text.into(),
                bytes_left_out: answer.number(),
            }),
            _ => {}
        }
    }
}
