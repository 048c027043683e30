//! Faults in calls that a library makes. The user cannot edit those calls, and meets the same
//! fault at every line that uses the library.

use super::Finding;
use super::facts::{Facts, Tally};
use crate::model::{CallId, CommandId, Model};
use crate::place::MadeBy;
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

/// How many further places a finding names.
pub const MORE_PLACES: usize = 3;

impl<'a> Facts<'a> {
    /// The function that the user's line called, if its library chose to make the call.
    pub fn library(&self, call: CallId) -> Option<&'a str> {
        let site = self.model.site_of(call);
        site.via().filter(|_| site.made_by() == MadeBy::Library)
    }

    /// The same for a command whose queue a library made too, so that the user has no handle to it.
    pub fn library_with_queue(&self, command: CommandId) -> Option<&'a str> {
        self.library(self.model.queues[self.model.commands[command].queue].created?)?;
        self.library(self.call(command))
    }

    /// A cure that changes a call, as it applies to whoever made that call.
    pub fn cure_at(&self, call: CallId, cure: impl Into<String>) -> String {
        match (self.library(call), cure.into()) {
            (Some(via), cure) => format!(
                "{via} makes this call; unless it follows from what you pass to it, the cure is \
                 for the library's authors: {cure}"
            ),
            (None, cure) => cure,
        }
    }
}

/// The help for a fault that is wholly a library's.
pub const ONLY_ITS_AUTHORS: &str = "only the library's authors can change that";

impl Finding {
    /// Says that it is the same fault wherever that function's library does `what`.
    pub(super) fn inside(mut self, function: &str, what: &str) -> Self {
        let library = function.split([':', '.']).next().unwrap_or(function);
        self.inside = Some(format!("{library} {what}"));
        self
    }
}

/// Makes one finding of each such fault.
pub fn gather(model: &Model, findings: Vec<Finding>) -> Vec<Finding> {
    let key = |it: &Finding| Some((it.kind, it.severity, it.likelihood, it.inside.clone()?));
    let (mut tally, mut lines) = (Tally::new(), FxHashMap::<_, IndexSet<_>>::default());
    for (index, finding) in findings.into_iter().enumerate() {
        if let Some((key, place)) = key(&finding).zip(finding.places.first()) {
            lines.entry(key).or_default().insert(model.line_of(place.call));
        }
        tally.add(key(&finding).ok_or(index), finding.count, || Finding { count: 0, ..finding });
    }
    for finding in &mut tally.findings {
        let lines = key(finding).and_then(|key| lines.remove(&key)).unwrap_or_default();
        let named = lines.iter().skip(1).take(MORE_PLACES);
        let named = named.map(|&line| format!("also at {}", model.sites[line]));
        finding.notes.extend(named);
        let more = lines.len().checked_sub(1 + MORE_PLACES).filter(|&more| more > 0);
        finding.notes.extend(more.map(|more| format!("and at {more} more")));
    }
    tally.findings
}
