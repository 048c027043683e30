//! Says whether a program's synchronisation is right. Each rule is one module, and gives data.
//!
//! A false alarm costs more than a miss, so what the trace does not prove says "possible".

mod coverage;
mod crash;
mod deprecated;
mod facts;
mod failed_call;
mod failed_command;
mod finding;
mod flush;
mod hang;
mod host_data;
mod leak;
mod race;
mod unfinished;

pub use coverage::Gap;
pub(crate) use coverage::failure;
pub(crate) use facts::error_name;
pub use finding::{Checked, Conclusion, Finding, FindingKind, Place, Severity};

use crate::graph::Graph;
use crate::model::{CallId, Model, WaitId};
use facts::Facts;
use rustc_hash::FxHashSet;

/// Runs every rule.
pub fn check(model: &Model, graph: &Graph) -> Checked {
    let facts = Facts::new(model, graph);
    let mut checked = race::find(&facts);
    let rules = [
        crash::find,
        failed_command::find,
        host_data::find,
        flush::find,
        failed_call::find,
        unfinished::find,
        leak::find,
        deprecated::find,
    ];
    checked.findings.extend(rules.into_iter().flat_map(|rule| rule(&facts)));
    checked.findings.extend(hang::find(&facts, hang::Program::Ended, |_| true));
    coverage::add(&facts, &mut checked);
    checked.sort();
    checked
}

/// What these calls of a running program are blocked on, as `hang` findings.
pub fn blocked_on(model: &Model, graph: &Graph, calls: &[CallId]) -> Vec<Finding> {
    hang::find(&Facts::new(model, graph), hang::Program::Running, |call| calls.contains(&call))
}

/// The races, certain or possible, that only these host waits prevent.
pub fn races_without(model: &Model, graph: &Graph, waits: &[WaitId]) -> Checked {
    if !race::is_conceivable(model) {
        return Checked::default();
    }
    let mut checked = race::find(&Facts::new(model, &Graph::without_waits(model, waits)));
    if checked.findings.is_empty() {
        return checked;
    }
    let facts = Facts::new(model, graph);
    let sites = |finding: &Finding| {
        let mut sites = [0, 1].map(|place| facts.site(finding.places[place].call));
        sites.sort_unstable();
        (finding.kind, sites)
    };
    let present: FxHashSet<_> = race::find(&facts).findings.iter().map(sites).collect();
    checked.findings.retain(|finding| !present.contains(&sites(finding)));
    checked.sort();
    checked
}
