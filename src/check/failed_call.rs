//! `failed-call`: calls that returned an error, with the likely cause where the trace shows one.

use super::facts::{Facts, Tally};
use super::{Finding, FindingKind};
use crate::model::decode::error_name;
use crate::model::{CallId, Failure, FailureCause, Model, Ns, Object};
use crate::place::MadeBy;
use crate::wire::Action;
use opencl3::error_codes::*;

pub fn find(facts: &Facts) -> Vec<Finding> {
    let model = facts.model;
    let mut tally = Tally::new();
    for failure in &model.failures {
        let call = &model.calls[failure.call];
        // A wait that reports a failed command belongs to that command's finding.
        let is_wait = model.waits.binary_search_by_key(&failure.call, |wait| wait.call).is_ok();
        let is_late = super::use_after_release::reports(facts, failure.call);
        if let Some(code) = call.result().filter(|_| !is_wait && !is_late) {
            let key = (facts.model.stack_of(failure.call), call.function, code);
            tally.add(key, 1, || describe(facts, failure, code));
        }
    }
    tally.findings
}

fn describe(facts: &Facts, failure: &Failure, code: i32) -> Finding {
    let model = facts.model;
    let (function, call) = (facts.function(failure.call), &model.calls[failure.call]);
    let mut message = format!("{function} failed with {}", error_name(code));
    let help = match failure.cause.as_ref().map(|cause| explain(facts, failure.call, cause)) {
        Some((cause, help)) => {
            message = format!("{message}: {cause}");
            help
        }
        None => general_help(function, code),
    };
    // The user may have made the objects, and an earlier kernel may be the cause.
    let is_beyond_call = matches!(code, CL_OUT_OF_RESOURCES | CL_INVALID_COMMAND_QUEUE)
        || match failure.cause {
            Some(FailureCause::Released { by, .. }) => model.site_of(by).made_by() == MadeBy::User,
            Some(FailureCause::OtherContext { .. }) => true,
            _ => false,
        };
    let help = facts.library(failure.call).filter(|_| !is_beyond_call).map_or(help, |via| {
        format!(
            "{via} made this call: check what you pass to it, and whether it reports an error. If \
             it reports none and its results are right, it may expect the failure"
        )
    });
    let arguments: Vec<_> =
        failure.arguments.iter().map(|(name, value)| format!("{name} = {value}")).collect();
    let finding = Finding::new(FindingKind::FailedCall, message, help)
        .noting((!arguments.is_empty()).then(|| format!("arguments: {}", arguments.join(", "))))
        .noting(facts.driver_said(failure.call, call.start, call.end().unwrap_or(Ns::MAX)));
    match failure.cause {
        Some(FailureCause::Released { by, .. }) => finding.at(by, "released here"),
        _ => finding,
    }
    .at(failure.call, "this call failed")
}

/// A cause in words, and its cure.
fn explain(facts: &Facts, call: CallId, cause: &FailureCause) -> (String, String) {
    let model = facts.model;
    match *cause {
        FailureCause::Released { object, .. } => (
            format!("the {} had been released", object.name()),
            format!("release the {} after its last use, or retain it", object.name()),
        ),
        FailureCause::Null { argument, object } => {
            (format!("`{argument}` is NULL"), null_help(facts.model, call, argument, object))
        }
        FailureCause::OtherContext { object, has, needs } => (
            format!("the {} belongs to context {has}, not context {needs}", object.name()),
            "create both in one context; between contexts, wait on the host and copy the data"
                .into(),
        ),
        FailureCause::UnsetArgument { kernel, index } => (
            format!(
                "argument {index} of kernel `{}` was never set",
                model.names[model.kernels[kernel].name].shown_alone()
            ),
            format!("call clSetKernelArg for argument {index} before the launch"),
        ),
        FailureCause::PastEnd { memory, end } => (
            format!(
                "the range ends at byte {end}, past the end of an object of {} bytes",
                model.memories[memory].size
            ),
            "keep offset plus size within the object; both count bytes, not elements".into(),
        ),
    }
}

/// It names a creation only if one failed.
fn null_help(model: &Model, call: CallId, argument: &str, object: Object) -> String {
    let makes_it = |id: CallId| match model.calls[id].function.action() {
        Action::Create(made) | Action::CreateMany(made) => made == object,
        Action::Enqueue(_) => object == Object::Event,
        _ => false,
    };
    let earlier = model.failures.iter().map(|it| it.call).take_while(|&id| id < call);
    let is_ours = |id| std::ptr::eq(model.process_of(id), model.process_of(call));
    match earlier.filter(|&id| makes_it(id) && is_ours(id)).last() {
        Some(id) => format!(
            "{} failed earlier, at {}; if that should have made `{argument}`, check its result",
            model.calls[id].function.name(),
            model.site_of(id)
        ),
        None if model.calls[call].function.action() == Action::Release => {
            format!("skip the release when `{argument}` is NULL; the failed call changed nothing")
        }
        None => {
            format!("look for a way to this call on which `{argument}` is never set, or is cleared")
        }
    }
}

fn general_help(function: &str, code: i32) -> String {
    match code {
        CL_BUILD_PROGRAM_FAILURE | CL_COMPILE_PROGRAM_FAILURE | CL_LINK_PROGRAM_FAILURE => {
            "read the compiler's messages with clGetProgramBuildInfo and CL_PROGRAM_BUILD_LOG".into()
        }
        CL_INVALID_WORK_GROUP_SIZE => {
            "use a local size that divides the global size and fits CL_KERNEL_WORK_GROUP_SIZE".into()
        }
        CL_OUT_OF_RESOURCES | CL_INVALID_COMMAND_QUEUE => {
            "some drivers say this after an earlier kernel touched memory out of bounds; a clFinish \
             after each launch shows which"
                .into()
        }
        _ => format!("compare the arguments with the errors that OpenCL lists for {function}"),
    }
}
