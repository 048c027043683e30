//! `host-data-changed`: the source of a non-blocking write changed before the program could know
//! that the write was done.

use super::facts::{Facts, Tally};
use super::{Finding, FindingKind};
use crate::model::HostDataChange;

pub fn find(facts: &Facts) -> Vec<Finding> {
    let mut tally = Tally::new();
    let changes = facts.model.host_data_changes.iter();
    for change in changes.filter(|change| facts.learnt(change.command) >= change.seen) {
        tally.add(facts.site(facts.call(change.command)), 1, || describe(facts, change));
    }
    tally.findings
}

fn describe(facts: &Facts, change: &HostDataChange) -> Finding {
    let write = change.command;
    let when = match change.pending {
        true => "while it was still pending",
        false => "before the program had waited for it",
    };
    let message = format!("the host memory under {} changed {when}", facts.describe(write));
    let help = "wait for the write's event before reusing the memory, or make the write blocking";
    Finding::new(FindingKind::HostDataChanged, message, help)
        .at(facts.call(write), "the driver may read this memory until the write completes")
        .about([write])
}
