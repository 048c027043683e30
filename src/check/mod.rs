//! Says whether a program's synchronisation is right. Each rule is one module, and gives data.
//!
//! A false alarm costs more than a miss, so what the trace does not prove says "possible".

mod access_mismatch;
mod argument_race;
mod blocking_in_callback;
mod callbacks;
mod checker;
mod coverage;
mod crash;
mod deprecated;
mod early_times;
mod facts;
mod failed_call;
mod failed_command;
mod finding;
mod flush;
mod freed_in_use;
mod hang;
pub(crate) mod hide;
mod hints;
mod host_data;
mod leak;
mod library;
mod memory;
mod missing_map;
mod missing_unmap;
mod pauses;
mod race;
mod repeats;
mod shared_host_pointer;
mod unfinished;
mod uninitialized_read;
mod unseen;
mod use_after_release;
mod waits;

pub(crate) use checker::Checker;
pub use coverage::Gap;
pub(crate) use coverage::{failures, is_dismissal};
pub(crate) use finding::{BuildLog, Conclusion, LabelledCall, Likelihood};
pub use finding::{Checked, Finding, FindingKind, Severity};
pub(crate) use hang::is_blocked;
pub(crate) use race::Settled;
pub(crate) use waits::{Extent, Needs, Purpose, Races, Reliance, Search};

use crate::graph::Graph;
use crate::model::{CallId, Model};
use facts::Facts;
use finding::Key;

/// Runs every rule.
pub(crate) fn check(model: &Model, graph: &Graph) -> Checked {
    let mut checker = Checker::default();
    checker.add(model, graph);
    checker.finish(model)
}

/// The hang in which the run ended, if it did: the first that [`check`] gives as an error.
pub(crate) fn final_hang(model: &Model, graph: &Graph) -> Option<Finding> {
    let hangs = hang::find(&Facts::new(model, graph), hang::Program::Ended, |_| model.part.is_last);
    hangs.into_iter().find(|hang| hang.severity == Severity::Error)
}

/// What these calls of a running program are blocked on, as `hang` findings.
pub(crate) fn blocked_on(model: &Model, graph: &Graph, calls: &[CallId]) -> Vec<Finding> {
    hang::find(&Facts::new(model, graph), hang::Program::Running, |call| calls.contains(&call))
}
