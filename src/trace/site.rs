//! Call stacks with their names resolved.

use super::stacks::{Frames, StackId, Stacks, StacksBuilder};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// Where a call was made: one stack in its trace's tree. It is cheap to clone.
#[derive(Clone, Default)]
pub struct Site {
    stacks: Arc<Stacks>,
    stack: StackId,
}

/// One function in a call stack.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame {
    /// The demangled name.
    pub function: Option<Arc<str>>,
    /// The source file.
    pub file: Option<Arc<str>>,
    /// The line in it.
    pub line: Option<u32>,
    /// The executable or library.
    pub module: Option<Arc<str>>,
    /// The return address within that module.
    pub offset: u64,
    /// Set once the whole trace is known.
    #[serde(skip)]
    pub(crate) name: Option<std::sync::Arc<super::place::Name>>,
}

impl Site {
    pub(crate) fn new(stacks: &Arc<Stacks>, stack: StackId) -> Self {
        Self { stacks: stacks.clone(), stack }
    }

    /// Innermost first, inlined frames included. None if the site's record was lost.
    pub fn frames(&self) -> Frames<'_> {
        self.stacks.frames(self.stack)
    }
}

/// A site of its own from these frames, innermost first.
impl FromIterator<Frame> for Site {
    fn from_iter<I: IntoIterator<Item = Frame>>(frames: I) -> Self {
        let mut stacks = StacksBuilder::default();
        let stack = stacks.add(StackId::default(), &Vec::from_iter(frames));
        Self { stacks: stacks.finish().into(), stack }
    }
}

impl PartialEq for Site {
    fn eq(&self, other: &Self) -> bool {
        self.frames().eq(other.frames())
    }
}

impl Eq for Site {}

impl std::fmt::Debug for Site {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_list().entries(self.frames()).finish()
    }
}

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

impl Site {
    /// The frames from the user's own line outwards: past loaders and wrappers such as
    /// `opencl.hpp`, unless there is nothing else.
    pub fn user_frames(&self) -> Frames<'_> {
        let mut rest = self.frames();
        while let Some(frame) = rest.clone().next() {
            // With line tables alone, an inlined function's name lacks its crate; its host has it.
            let same_call =
                |other: &&Frame| (&other.module, other.offset) == (&frame.module, frame.offset);
            let mut hosts = rest.clone().take_while(same_call);
            if !frame.is_wrapper() && !hosts.any(Frame::is_wrapper_function) {
                return rest;
            }
            rest.next();
        }
        self.frames()
    }

    /// The user's own line.
    pub fn user_frame(&self) -> Option<&Frame> {
        self.user_frames().next()
    }
}

impl Frame {
    fn is_wrapper_function(&self) -> bool {
        self.function.as_deref().is_some_and(crate::wire::is_wrapper_function)
    }

    /// The function's name without its parameters, template arguments and return type.
    pub fn bare_function(&self) -> Option<&str> {
        let name = self.function.as_deref()?;
        let name = name.rsplit("(anonymous namespace)::").next().unwrap_or(name);
        // A template's name follows its return type.
        let bare = name.split(['(', '<']).next()?.rsplit(' ').next();
        bare.filter(|bare| !bare.is_empty())
    }

    fn is_wrapper(&self) -> bool {
        let in_wrapper = |file: &str| {
            let file = file.replace('\\', "/");
            WRAPPER_FILES.iter().any(|part| file.contains(part))
        };
        // Without debug information, only its name shows that a function is the standard library's.
        let in_library = |name: &str| name.starts_with("core::") || name.starts_with("std::");
        self.file.as_deref().is_some_and(in_wrapper)
            || self.function.as_deref().is_some_and(in_library)
            || self.is_wrapper_function()
            || self.module.as_deref().is_some_and(crate::wire::is_loader)
    }
}

/// The last part of a path from either system.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(function: &str) -> Frame {
        Frame { function: Some(function.into()), ..Frame::default() }
    }

    #[test]
    fn looks_past_a_binding_built_without_debug_information() {
        let frames = ["core::option::Option<T>::map", "cl3::command_queue::finish", "app::run"];
        let site = Site::from_iter(frames.map(frame));
        assert_eq!(site.user_frame(), Some(&frame("app::run")));
    }

    #[test]
    fn a_bare_name_has_no_parameters() {
        assert_eq!(frame("void copy<Vector<float> >(int)").bare_function(), Some("copy"));
        assert_eq!(frame("Stream::sync(int) const").bare_function(), Some("Stream::sync"));
        assert_eq!(frame("gmx::(anonymous namespace)::go(int)").bare_function(), Some("go"));
    }
}
