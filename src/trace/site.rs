//! Call stacks with their names resolved.

use serde::{Deserialize, Serialize};

/// Where a call was made.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Site {
    /// Innermost first, inlined frames included. Empty if the site's record was lost.
    pub frames: Vec<Frame>,
}

/// One function in a call stack.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame {
    /// The demangled name.
    pub function: Option<String>,
    /// The source file.
    pub file: Option<String>,
    /// The line in it.
    pub line: Option<u32>,
    /// The executable or library.
    pub module: Option<String>,
    /// The return address within that module.
    pub offset: u64,
    /// Set once the whole trace is known.
    #[serde(skip)]
    pub(crate) name: Option<std::sync::Arc<super::place::Name>>,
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
    pub fn user_frames(&self) -> &[Frame] {
        // With line tables alone, an inlined function's name lacks its crate; its host has it.
        let inlined_in_wrapper = |place: usize| {
            let frame = &self.frames[place];
            let same_call =
                |other: &&Frame| (&other.module, other.offset) == (&frame.module, frame.offset);
            self.frames[place..].iter().take_while(same_call).any(Frame::is_wrapper_function)
        };
        let first = (0..self.frames.len())
            .find(|&place| !self.frames[place].is_wrapper() && !inlined_in_wrapper(place));
        &self.frames[first.unwrap_or(0)..]
    }

    /// The user's own line.
    pub fn user_frame(&self) -> Option<&Frame> {
        self.user_frames().first()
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
        let site = Site { frames: frames.map(frame).into() };
        assert_eq!(site.user_frame(), Some(&frame("app::run")));
    }

    #[test]
    fn a_bare_name_has_no_parameters() {
        assert_eq!(frame("void copy<Vector<float> >(int)").bare_function(), Some("copy"));
        assert_eq!(frame("Stream::sync(int) const").bare_function(), Some("Stream::sync"));
        assert_eq!(frame("gmx::(anonymous namespace)::go(int)").bare_function(), Some("go"));
    }
}
