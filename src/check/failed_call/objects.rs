//! The words for the causes that lie in the state of the program's objects.

use super::{Explanation, kernels};
use crate::model::{CallId, Failure, FailureCause, MemoryId, Model, Object, decode};
use crate::wire::{Action, Role};

pub(super) fn explain(model: &Model, failure: &Failure) -> Option<Explanation> {
    Some(cause(model, failure, failure.cause.as_ref()?))
}

pub(super) fn cause(model: &Model, failure: &Failure, cause: &FailureCause) -> Explanation {
    let because = |cause: String, help: String| Explanation::because(cause, help);
    match *cause {
        FailureCause::Released { object, .. } => because(
            format!("the {} had been released", object.name()),
            format!("release the {} after its last use, or retain it", object.name()),
        ),
        FailureCause::Null { argument, object } => {
            let verb = if is_list(model, failure.call, argument) { "holds" } else { "is" };
            because(
                format!("`{argument}` {verb} NULL"),
                null_help(model, failure.call, argument, object),
            )
        }
        FailureCause::NoSuchObject { argument, object, is: Some(other) } => because(
            format!(
                "`{argument}` has the handle of an object of type {}, not {}",
                other.name(),
                object.name()
            ),
            "check the order of the arguments".into(),
        ),
        FailureCause::NoSuchObject { argument, object, is: None } => because(
            format!("`{argument}` has a value that no call returned as any {}", object.name()),
            "look for a variable that was never set, a count that is too large, or a `&` too many \
             or too few"
                .into(),
        ),
        FailureCause::OtherContext { object, has, needs } => because(
            format!("the {} belongs to context {has}, not context {needs}", object.name()),
            "create both in one context; between contexts, wait on the host and copy the data"
                .into(),
        ),
        FailureCause::ListLength { argument, count: 0 } => because(
            format!("the count for `{argument}` is 0"),
            "for an empty wait list pass NULL, and skip a clWaitForEvents on no event".into(),
        ),
        FailureCause::ListLength { argument, count } => because(
            format!("`{argument}` is NULL, but its count is {count}"),
            "pass the events, or a count of 0".into(),
        ),
        FailureCause::UnsetArguments { ref indices, .. } => kernels::unset(model, failure, indices),
        FailureCause::Unbuilt => because(
            "the program was never built".into(),
            "call clBuildProgram first; a program made from a binary needs it too".into(),
        ),
        FailureCause::EmptyRegion { axis } => because(
            format!("`region[{axis}]` is 0"),
            "give each of the three sizes at least 1, also for an axis that is not used".into(),
        ),
        FailureCause::PastEnd { memory, end: u64::MAX } => because(
            "the end of the range overflows".into(),
            "look for a negative offset or size".into(),
        )
        .noting(origin(model, memory)),
        FailureCause::PastEnd { memory, end } => because(
            format!(
                "the range ends at byte {end}, past the end of an object of {} bytes",
                model.memories[memory].size
            ),
            "keep offset plus size within the object; both count bytes, not elements".into(),
        )
        .noting(origin(model, memory)),
        FailureCause::PastEdge { memory, axis, end, size } => because(
            format!(
                "the region ends at {} = {end}, past the image's {} of {size}",
                ["x", "y", "z"][axis],
                ["width", "height", "depth"][axis]
            ),
            "keep origin plus region within the image; both count pixels, and an axis that the \
             image lacks has origin 0 and region 1"
                .into(),
        )
        .noting(origin(model, memory)),
        FailureCause::Forbidden { memory, flag } => {
            let flag = decode::memory_flags(flag);
            because(
                format!("the {} was created with {flag}", model.memories[memory].kind.name()),
                format!("create it without {flag}, or do not ask for what that forbids"),
            )
            .noting(origin(model, memory))
        }
        FailureCause::WrongKind { argument, memory } => because(
            format!(
                "`{argument}` was given {} {}",
                model.memories[memory].kind.name(),
                model.number(memory)
            ),
            "buffers and images have functions of their own: call the one for this object, or \
             check the order of the arguments"
                .into(),
        )
        .noting(origin(model, memory)),
        FailureCause::ShortPitch { argument, pitch, width } => because(
            format!("`{argument}` is {pitch}, less than the region's width of {width}"),
            "both count bytes, not elements; a pitch of 0 stands for the width".into(),
        ),
        FailureCause::FlagAsProperty(flags) => {
            let flags = decode::queue_flags(flags);
            because(
                format!("{flags} is given as a property's name, and is a value"),
                format!("pass the list {{CL_QUEUE_PROPERTIES, {flags}, 0}}"),
            )
        }
        FailureCause::NestedSubBuffer(memory) => because(
            "`buffer` is a sub-buffer itself".into(),
            format!(
                "make it from the whole buffer, and add {} to the origin",
                model.memories[memory].offset
            ),
        ),
        FailureCause::NotMapped(memory) => because(
            "the object is not mapped at that pointer".into(),
            "pass the very pointer that the map returned, and unmap it once".into(),
        )
        .noting(origin(model, memory)),
        FailureCause::AlreadySet(_) => because(
            "the user event's status had been set already".into(),
            "set it once; make a new user event for each use".into(),
        ),
    }
}

/// What tells one cause from another, without a search through earlier failures.
pub(super) fn gist(model: &Model, failure: &Failure, of: &FailureCause) -> Option<String> {
    match of {
        FailureCause::Null { argument, .. } => Some((*argument).into()),
        FailureCause::UnsetArguments { indices, .. } => Some(format!("{indices:?}")),
        _ => cause(model, failure, of).gist(),
    }
}

fn origin(model: &Model, id: MemoryId) -> Option<String> {
    let memory = &model.memories[id];
    let site = model.site_of(memory.created?);
    Some(format!("the {} was created at {site}", memory.kind.name()))
}

fn is_list(model: &Model, call: CallId, argument: &str) -> bool {
    let signature = model.calls[call].function.signature();
    let mut named = signature.roles.iter().zip(signature.argument_names);
    named.any(|(role, name)| matches!(role, Role::List(_)) && *name == argument)
}

/// It names a creation only if one failed.
fn null_help(model: &Model, call: CallId, argument: &str, object: Object) -> String {
    let makes_it = |it: &&Failure| match model.calls[it.call].function.action() {
        Action::Create(made) | Action::CreateMany(made) => made == object,
        Action::Enqueue(_) => object == Object::Event && it.request.wants_event,
        _ => false,
    };
    let earlier = model.failures.iter().take_while(|it| it.call < call);
    let is_ours = |id| std::ptr::eq(model.process_of(id), model.process_of(call));
    let entry = if is_list(model, call, argument) { "an entry of " } else { "" };
    match earlier.filter(makes_it).map(|it| it.call).filter(|&id| is_ours(id)).last() {
        Some(id) => format!(
            "{} failed earlier, at {}; if that should have made {entry}`{argument}`, check its result",
            model.calls[id].function.name(),
            model.site_of(id)
        ),
        None if model.calls[call].function.action() == Action::Release => {
            format!("skip the release when `{argument}` is NULL; the failed call changed nothing")
        }
        None => {
            format!(
                "look for a way to this call on which {entry}`{argument}` is never set, or is cleared"
            )
        }
    }
}
