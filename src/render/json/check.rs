//! `check --json`.

use super::site::Site;
use crate::check::hide::{self, Entry, Hidden, Identities, Identity};
use crate::check::{self, BuildLog, Checked, Conclusion, FindingKind, Gap, Severity};
use crate::model::{CommandLabel, Model, ThreadId};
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
    findings: Vec<CheckedFinding>,
    /// The findings that `--baseline` or `--allow` hid.
    hidden: Vec<HiddenFinding>,
    /// Every entry of `--baseline`. As a baseline, this document hides those and its `findings`.
    baseline: Vec<BaselineEntry>,
    /// What could not be checked.
    notes: Vec<String>,
    /// Damage to the trace, and lost records.
    warnings: Vec<String>,
    /// If the program ran on after the recording: how many commands it had not waited for, with
    /// which its later ones could race. Absent if there is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    unawaited: Option<usize>,
}

/// A finding, with what a later `--baseline` needs of it.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct CheckedFinding {
    #[serde(flatten)]
    finding: Finding,
    /// What it is known by.
    identity: Identity,
}

/// A finding that does not count towards the result.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct HiddenFinding {
    #[serde(flatten)]
    finding: Finding,
    /// The option that hid it.
    hidden_by: HiddenBy,
}

/// An option that hides findings.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
enum HiddenBy {
    /// `--baseline`.
    Baseline,
    /// `--allow`.
    Allow,
}

/// A finding of an earlier check.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct BaselineEntry {
    #[serde(flatten)]
    entry: Entry,
    /// Whether it hid a finding of this check.
    matched: bool,
}

impl Check {
    pub fn new(model: &Model, checked: &Checked, hidden: &Hidden) -> Self {
        let mut identities = Identities::new(model);
        let shown = checked.findings.iter().map(|it| CheckedFinding {
            finding: Finding::new(model, it),
            identity: identities.of(it),
        });
        let others = hidden.findings.iter().map(|(finding, by)| HiddenFinding {
            finding: Finding::new(model, finding),
            hidden_by: match by {
                hide::HiddenBy::Baseline => HiddenBy::Baseline,
                hide::HiddenBy::Allow(_) => HiddenBy::Allow,
            },
        });
        let entries = hidden.baseline.iter().flatten().cloned();
        Self {
            conclusion: checked.conclusion(),
            gap: checked.gap,
            findings: shown.collect(),
            hidden: others.collect(),
            baseline: entries.map(|(entry, matched)| BaselineEntry { entry, matched }).collect(),
            notes: checked.notes.clone(),
            unawaited: Some(checked.unawaited).filter(|&count| count > 0),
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
    calls: Vec<u64>,
    /// For each of `sites`, the call's part in the finding.
    labels: Vec<String>,
    /// Further facts, such as a failed call's arguments.
    notes: Vec<String>,
    /// For a failed build, the compiler's logs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    logs: Vec<BuildLog>,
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
            calls: places().map(|place| model.call_number(place.call)).collect(),
            labels: places().map(|place| place.label.clone()).collect(),
            notes: finding.notes.clone(),
            logs: finding.logs.clone(),
            thread: finding.thread,
        }
    }
}
