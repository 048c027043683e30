//! One frame of a call stack, with its names resolved.

use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// One function in a call stack.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct Frame {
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
    /// Where its function begins within that module, if it has a function's name but no line.
    #[serde(skip)]
    pub function_start: Option<u64>,
    /// What kind of code it is.
    #[serde(skip)]
    pub language: Language,
}

/// What kind of code a frame is in.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Language {
    /// Machine code. With no module it was made at run time, and its offset is its address.
    #[default]
    Native,
    /// A Python function, which has a file and a line but no module.
    Python,
    /// One that a later version stored.
    #[serde(other)]
    Unknown,
}

impl Frame {
    /// Its file and line, if debug information gave both.
    pub fn source_line(&self) -> Option<(&str, u32)> {
        self.file.as_deref().zip(self.line)
    }

    /// Its source file, or else its module.
    pub fn file_or_module(&self) -> Option<&str> {
        self.file.as_deref().or(self.module.as_deref())
    }
}
