//! `--baseline`: the findings of an earlier `check --json`. Each entry hides at most one finding,
//! so a second one like it is still new.

use super::identity::{Identities, Identity, without_numbers};
use crate::check::{Finding, FindingKind, Severity};
use crate::model::Model;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

pub struct Baseline {
    pub(super) entries: Vec<Entry>,
}

/// A finding of an earlier check.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Entry {
    /// What sort of fault it was.
    // Text, since a later version may have more kinds.
    pub kind: String,
    /// How much it mattered.
    pub severity: Severity,
    /// What was wrong.
    pub message: String,
    /// What it is known by.
    identity: Identity,
}

/// What is read of the JSON.
#[derive(Deserialize)]
#[serde(expecting = "an object with a list of findings")]
struct Saved {
    findings: Vec<Entry>,
    /// The baseline that the earlier check had, which hid its findings from that list.
    #[serde(default)]
    baseline: Vec<Entry>,
}

const CURE: &str = "write one with `clweave check --json > FILE`";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read the baseline {}: {cause}; {CURE}", path.display())]
    Unreadable { path: PathBuf, cause: std::io::Error },
    #[error(
        "the baseline {} is empty; {CURE}. A shell empties the file after `>` before clweave can \
         read it, so renew a baseline under another name",
        path.display()
    )]
    Empty { path: PathBuf },
    #[error("the baseline {} is not JSON from this clweave's `check`: {cause}; {CURE}", path.display())]
    Foreign { path: PathBuf, cause: serde_json::Error },
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let bytes =
            std::fs::read(path).map_err(|cause| Error::Unreadable { path: path.into(), cause })?;
        // This follows a byte-order mark, such as that of PowerShell's UTF-16.
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        if text.trim().is_empty() {
            return Err(Error::Empty { path: path.into() });
        }
        let Saved { mut findings, mut baseline } = serde_json::from_str(&text)
            .map_err(|cause| Error::Foreign { path: path.into(), cause })?;
        baseline.append(&mut findings);
        let mut entries = Vec::new();
        for mut entry in baseline {
            let repeats = std::mem::take(&mut entry.identity.repeats);
            entries.push(entry.clone());
            entries.extend(repeats.into_iter().map(|identity| Entry { identity, ..entry.clone() }));
        }
        Ok(Self { entries })
    }

    /// For each entry, the index of the finding that it hides. The likest pairs are made first. A
    /// finding that lost its entry to another gets a note.
    pub(super) fn pair(&self, model: &Model, findings: &mut [Finding]) -> Vec<Option<usize>> {
        let (mut identities, mut pairs) = (Identities::new(model), Vec::new());
        for (index, finding) in findings.iter().enumerate() {
            let identity = identities.of(finding);
            for (number, entry) in self.entries.iter().enumerate().filter(|it| it.1.covers(finding))
            {
                if let Some((lines, moved)) = identity.distance(&entry.identity) {
                    let reworded =
                        without_numbers(&entry.message) != without_numbers(&finding.message);
                    pairs.push(((lines, reworded, moved), index, number));
                }
            }
        }
        pairs.sort_unstable();
        let (mut hides, mut done) = (vec![None; self.entries.len()], vec![false; findings.len()]);
        for &(_, index, number) in &pairs {
            if hides[number].is_none() && !done[index] {
                (hides[number], done[index]) = (Some(index), true);
            }
        }
        for (_, index, number) in pairs {
            if let Some(rival) = hides[number].and_then(|it| findings[it].places.first())
                && !std::mem::replace(&mut done[index], true)
            {
                let note = format!(
                    "the baseline has fewer findings like this; it hides the one at {}, though \
                     that may be the new one",
                    model.site_of(rival.call)
                );
                findings[index].notes.push(note);
            }
        }
        hides
    }
}

impl Entry {
    /// Whether a finding is of this kind, and has not become worse.
    fn covers(&self, finding: &Finding) -> bool {
        let is = |kind: FindingKind| self.kind == kind.name();
        match finding.kind {
            // How much of a race a trace shows depends on the driver.
            FindingKind::PossibleRace => is(FindingKind::PossibleRace) || is(FindingKind::Race),
            kind => is(kind) && self.severity <= finding.severity,
        }
    }
}
