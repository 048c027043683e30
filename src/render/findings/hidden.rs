//! What `--baseline` and `--allow` did, in words.

use crate::check::hide::{Hidden, HiddenBy};
use crate::render::words::number;

/// How many unmatched entries are quoted.
const QUOTED: usize = 3;

/// ` (2 hidden by --baseline, 1 hidden by --allow)`, for the last line; or nothing.
pub fn count_hidden(hidden: &Hidden) -> String {
    let known = hidden.findings.iter().filter(|it| matches!(it.1, HiddenBy::Baseline)).count();
    let (allowed, unmatched) = (hidden.findings.len() - known, hidden.unmatched().count());
    let entries = if unmatched == 1 { "entry matches" } else { "entries match" };
    let parts = [
        hidden.baseline.is_some().then(|| format!("{} hidden by --baseline", number(known))),
        (allowed > 0).then(|| format!("{} hidden by --allow", number(allowed))),
        (unmatched > 0).then(|| format!("{} baseline {entries} nothing", number(unmatched))),
    ];
    match Vec::from_iter(parts.into_iter().flatten()).join(", ") {
        parts if parts.is_empty() => parts,
        parts => format!(" ({parts})"),
    }
}

/// The entries and patterns that hid nothing, and so could hide a later fault.
pub fn notes_on_hiding(hidden: &Hidden) -> Vec<String> {
    let unused = hidden.unused.iter().map(|allow| format!("--allow {allow} matches no finding"));
    let quoted = hidden.unmatched().take(QUOTED).map(|entry| {
        format!("no finding matches the baseline's {}: {}", entry.kind, entry.message)
    });
    let cure = hidden.unmatched().next().map(|_| {
        "such a fault is mended, was edited, or was not reached in this run. To drop its entry, \
         write the baseline again with --json and without --baseline"
            .into()
    });
    unused.chain(quoted).chain(cure).collect()
}
