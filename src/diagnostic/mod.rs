//! What is missing or doubtful in a run's results, as data.
//!
//! The part that notices something adds a [`Diagnostic`]. Its [`Effect`] says what that means for
//! the results, and `render/diagnostic/` words it, as its `Display`. A diagnostic holds all that
//! its sentence needs, so that this module knows no other.

mod check;
mod clock;
mod joined;
mod model;
mod trace;

pub use check::{CheckNote, ExitBy, FailedExit};
pub use clock::{ClockNote, DeviceNote};
pub use joined::JoinNote;
pub use model::{ModelNote, Windows};
pub use trace::{CounterFault, ModuleFault, StopCause, TraceNote};

use serde::{Deserialize, Serialize};
use std::collections::HashSet;

/// What a diagnostic means for the results. All but a limit are warnings.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// Calls are missing, or may be, so no check can pass.
    CallsLost,
    /// A process with no sign of OpenCL ran on after the recording.
    LeftRunning,
    /// Times that were asked for are missing, or had to be guessed.
    TimesLost,
    /// The graph lacks some of the order that OpenCL guarantees.
    OrderLost,
    /// The results hold, but say less than they might.
    Limit,
}

/// One thing that is missing or doubtful, by the part that noticed it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Diagnostic {
    /// Noticed while recording, or while reading the file.
    Trace(TraceNote),
    /// Noticed while working out identity.
    Model(ModelNote),
    /// The trace contradicts OpenCL's ordering rules, so the graph leaves out this many edges.
    EdgesLeftOut(usize),
    /// Noticed while fitting the clocks.
    Clock(ClockNote),
    /// Something that could not be checked.
    Check(CheckNote),
}

impl Diagnostic {
    /// What it means for the results.
    pub fn effect(&self) -> Effect {
        match self {
            Self::Trace(note) => note.effect(),
            Self::Model(ModelNote::RecordsMissing { .. } | ModelNote::UnknownFunctions(_)) => {
                Effect::CallsLost
            }
            Self::EdgesLeftOut(_) => Effect::OrderLost,
            Self::Clock(ClockNote::Device { times_lost: true, .. }) => Effect::TimesLost,
            Self::Model(_) | Self::Clock(_) | Self::Check(_) => Effect::Limit,
        }
    }

    /// Whether it casts doubt on every result, so that every command repeats it.
    pub fn is_warning(&self) -> bool {
        self.effect() != Effect::Limit
    }
}

/// Diagnostics in the order in which they are shown. None repeats another.
#[derive(Debug, Clone, Default)]
pub struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    /// Each of them.
    pub fn iter(&self) -> impl Iterator<Item = &Diagnostic> {
        self.0.iter()
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether any has this effect.
    pub fn has(&self, effect: Effect) -> bool {
        self.iter().any(|it| it.effect() == effect)
    }

    /// These and then those, for an output that shows both.
    pub fn and(&self, others: &Self) -> Self {
        self.iter().chain(others.iter()).cloned().collect()
    }

    /// Each as a sentence.
    pub fn sentences(&self) -> Vec<String> {
        self.iter().map(ToString::to_string).collect()
    }

    /// Each warning as a sentence.
    pub fn warnings(&self) -> Vec<String> {
        self.iter().filter(|it| it.is_warning()).map(ToString::to_string).collect()
    }
}

impl FromIterator<Diagnostic> for Diagnostics {
    /// Keeps the first of equal ones, and drops what a note of the check says again with its
    /// consequence.
    fn from_iter<I: IntoIterator<Item = Diagnostic>>(all: I) -> Self {
        let all = Vec::from_iter(all);
        let checks = Vec::from_iter(all.iter().filter_map(|it| match it {
            Diagnostic::Check(note) => Some(note),
            _ => None,
        }));
        let mut seen = HashSet::new();
        let said_by_check = |it| checks.iter().any(|note| note.includes(it));
        Self(all.iter().filter(|&it| seen.insert(it) && !said_by_check(it)).cloned().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn killed(pid: u32) -> Diagnostic {
        Diagnostic::Model(ModelNote::Killed { pid, signal: 9 })
    }

    #[test]
    fn a_list_says_nothing_twice() {
        let of_model = Diagnostics::from_iter([killed(7), killed(8), killed(7)]);
        assert_eq!(of_model.0, [killed(7), killed(8)]);

        let failure = FailedExit { pid: Some(7), by: ExitBy::Signal(9) };
        let failed = Diagnostic::Check(CheckNote::Failed(failure));
        let both = of_model.and(&Diagnostics::from_iter([failed.clone()]));
        assert_eq!(both.0, [killed(8), failed]);
    }

    #[test]
    fn a_stored_kind_that_this_version_does_not_know_counts_as_lost_calls() {
        let note: TraceNote = serde_json::from_str(r#"{"kind": "new", "pid": 7}"#).unwrap();
        assert_eq!(note.effect(), Effect::CallsLost);
    }
}
