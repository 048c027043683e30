//! Hides the findings that a team already knows of. A gap is never hidden.

mod allow;
mod baseline;
mod identity;
mod statement;

pub use allow::Allow;
pub use baseline::{Baseline, Entry};
pub use identity::{Identities, Identity};

use super::repeats::{fold, unfold};
use super::{Checked, Finding};
use crate::model::Model;

/// What hid a finding.
#[derive(Clone)]
pub enum HiddenBy {
    Baseline,
    Allow(Allow),
}

/// What was taken out of a check.
pub struct Hidden {
    /// The findings, worst first.
    pub findings: Vec<(Finding, HiddenBy)>,
    /// If there is a baseline, each of its entries, and whether that hid a finding.
    pub baseline: Option<Vec<(Entry, bool)>>,
    /// Those with a pattern that fits no finding of its kind.
    pub unused: Vec<Allow>,
}

impl Hidden {
    /// The baseline goes first, so that an entry whose finding is also allowed still counts as met.
    pub fn take_from(
        checked: &mut Checked,
        model: &Model,
        baseline: Option<Baseline>,
        allowed: &[Allow],
    ) -> Self {
        let mut all = unfold(std::mem::take(&mut checked.findings));
        let paired = baseline.as_ref().map(|it| it.pair(model, &mut all)).unwrap_or_default();
        let mut known = vec![false; all.len()];
        paired.iter().flatten().for_each(|&finding| known[finding] = true);
        let is_unused = |it: &&Allow| it.has_pattern() && !all.iter().any(|f| it.fits(model, f));
        let unused = allowed.iter().filter(is_unused).cloned().collect();

        // Those that the baseline hides, and then those of each `--allow`.
        let mut hidden = vec![Vec::new(); 1 + allowed.len()];
        for (finding, is_known) in all.into_iter().zip(known) {
            match allowed.iter().position(|it| it.fits(model, &finding)) {
                _ if is_known => hidden[0].push(finding),
                Some(allow) => hidden[1 + allow].push(finding),
                None => checked.findings.push(finding),
            }
        }
        checked.findings = fold(model, std::mem::take(&mut checked.findings));
        checked.sort();
        let options = allowed.iter().cloned().map(HiddenBy::Allow);
        let mut findings = Vec::new();
        for (by, hidden) in [HiddenBy::Baseline].into_iter().chain(options).zip(hidden) {
            findings.extend(fold(model, hidden).into_iter().map(|it| (it, by.clone())));
        }
        findings.sort_by_key(|(it, _)| it.rank());
        let met = paired.iter().map(Option::is_some);
        let baseline = baseline.map(|it| it.entries.into_iter().zip(met).collect());
        Self { findings, baseline, unused }
    }

    /// The baseline's entries that hid nothing.
    pub fn unmatched(&self) -> impl Iterator<Item = &Entry> {
        self.baseline.iter().flatten().filter(|(_, met)| !met).map(|(entry, _)| entry)
    }
}
