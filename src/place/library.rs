//! Whose line a call is: the first frame that is not a loader's, a binding's or a library's.

use crate::trace::{Frame, StackId, Stacks};
use crate::wire::{is_loader, is_wrapper_function};

/// Headers and crates whose frames say nothing of the program that uses them.
const WRAPPER_FILES: &[&str] = &[
    "/opencl.hpp",
    "/cl2.hpp",
    "/cl.hpp",
    "/boost/compute/",
    "/include/c++/",
    "/MSVC/",
    "/rustc/",
    "/cl3-0.",
    "/opencl3-0.",
    "/clweave-sync-",
];

/// For each of the tree's nodes, its stack from the user's own line outwards, if it has one.
pub(super) fn user_stacks(stacks: &Stacks) -> Vec<Option<StackId>> {
    let frames = stacks.distinct_frames();
    let judged = Vec::from_iter(frames.iter().map(|it| (is_binding(it), is_library(it))));
    // For each node, its frame if that is a binding's function or was inlined into one.
    let mut in_binding = Vec::<Option<&Frame>>::new();
    let mut users = Vec::<Option<StackId>>::new();
    for (stack, index, caller) in stacks.nodes() {
        let (frame, (binding, library)) = (&frames[index], judged[index]);
        // With line tables alone, an inlined function's name lacks its crate; its host has it.
        let host = caller.index().and_then(|caller| in_binding[caller]);
        let binding = binding
            || host
                .is_some_and(|host| (host.offset, &host.module) == (frame.offset, &frame.module));
        in_binding.push(binding.then_some(frame));
        users.push(match binding || library {
            true => caller.index().and_then(|caller| users[caller]),
            false => Some(stack),
        });
    }
    users
}

fn is_binding(frame: &Frame) -> bool {
    frame.function.as_deref().is_some_and(is_wrapper_function)
}

fn is_library(frame: &Frame) -> bool {
    let in_wrapper = |file: &str| {
        let file = file.replace('\\', "/");
        WRAPPER_FILES.iter().any(|part| file.contains(part))
    };
    // Without debug information, only its name shows that a function is the standard library's.
    let is_standard = |name: &str| name.starts_with("core::") || name.starts_with("std::");
    frame.file.as_deref().is_some_and(in_wrapper)
        || frame.function.as_deref().is_some_and(is_standard)
        || frame.module.as_deref().is_some_and(is_loader)
}
