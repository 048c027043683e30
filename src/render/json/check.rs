//! `check --json`.

use super::site::Site;
use crate::check::{self, Checked, Conclusion, FindingKind, Gap, Severity};
use crate::model::{CallId, CommandLabel, Model, ThreadId};
use serde::Serialize;

/// Whether a program's synchronisation is right.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Check {
    /// The result. Read this, and not only `findings`: an empty trace has no findings either.
    conclusion: Conclusion,
    /// Why the trace could hide an error; null if it is whole.
    gap: Option<Gap>,
    /// The findings, worst first.
    findings: Vec<Finding>,
    /// What could not be checked.
    notes: Vec<String>,
    /// Damage to the trace, and lost records.
    warnings: Vec<String>,
}

impl Check {
    pub fn new(model: &Model, checked: &Checked) -> Self {
        Self {
            conclusion: checked.conclusion(),
            gap: checked.gap,
            findings: Finding::list(model, &checked.findings),
            notes: checked.notes.clone(),
            warnings: model.diagnostics.warnings(),
        }
    }
}

/// A fault, with its first instance.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Finding {
    /// What sort of fault it is.
    kind: FindingKind,
    /// How much it matters.
    severity: Severity,
    /// What is wrong, in one line.
    message: String,
    /// What would mend it.
    help: String,
    /// How often it happened: in objects for a leak, in calls for a call or a hang, in processes
    /// for a crash, and otherwise in commands.
    count: usize,
    /// The commands that take part, such as `q2#41`, cause first.
    commands: Vec<CommandLabel>,
    /// A stack for each call that takes part. Empty for a crash before any call.
    sites: Vec<Site>,
    /// For each of `sites`, the call's id.
    calls: Vec<CallId>,
    /// For each of `sites`, the call's part in the finding.
    labels: Vec<String>,
    /// Further facts, such as a failed call's arguments.
    notes: Vec<String>,
    /// For a hang, the blocked thread's id; otherwise null.
    thread: Option<ThreadId>,
}

impl Finding {
    pub fn list(model: &Model, findings: &[check::Finding]) -> Vec<Self> {
        findings.iter().map(|finding| Self::new(model, finding)).collect()
    }

    fn new(model: &Model, finding: &check::Finding) -> Self {
        let places = || finding.places.iter();
        Self {
            kind: finding.kind,
            severity: finding.severity,
            message: finding.message.clone(),
            help: finding.help.clone(),
            count: finding.count,
            commands: finding.commands.iter().map(|&id| model.label(id)).collect(),
            sites: places().map(|place| Site::of_call(model, place.call)).collect(),
            calls: places().map(|place| place.call).collect(),
            labels: places().map(|place| place.label.clone()).collect(),
            notes: finding.notes.clone(),
            thread: finding.thread,
        }
    }
}
