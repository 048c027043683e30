//! The words of every note and warning. Names in them are not yet escaped.

mod check;
mod clock;
mod joined;
mod model;
mod trace;

pub use trace::no_source_lines;

use crate::diagnostic::Diagnostic;
use std::fmt;

/// What happened and what follows from it; then the cure, or else what clweave did about it.
pub struct Wording {
    cause: String,
    cure: Option<String>,
}

fn cause(cause: impl Into<String>) -> Wording {
    Wording { cause: cause.into(), cure: None }
}

impl Wording {
    fn cure(self, cure: impl Into<String>) -> Self {
        Self { cure: Some(cure.into()), ..self }
    }
}

impl fmt::Display for Wording {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.cause)?;
        self.cure.iter().try_for_each(|cure| write!(out, "; {cure}"))
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Trace(note) => note.fmt(out),
            Self::Model(note) => write!(out, "{}.", model::wording(note)),
            Self::EdgesLeftOut(count) => write!(
                out,
                "the trace contradicts OpenCL's ordering rules, so the graph leaves out {count} of \
                 its edges; either a wait returned before a user event that it depends on was set, \
                 or the trace is damaged"
            ),
            Self::Clock(note) => clock::wording(note).fmt(out),
            Self::Check(note) => check::wording(note).fmt(out),
        }
    }
}
