//! Findings with one headline at the same lines are one, however many callers reach those lines.

use super::library::MORE_PLACES;
use super::{BuildLog, Finding, FindingKind};
use crate::model::Model;
use crate::place::Place;
use indexmap::{IndexMap, IndexSet};

/// Makes one finding of each set of repeats, in the order in which they first come.
pub fn fold(model: &Model, findings: Vec<Finding>) -> Vec<Finding> {
    let mut sets = IndexMap::<_, Vec<_>>::new();
    for finding in findings {
        // What follows from a failed call is not what tells it from another.
        let telling = if finding.kind == FindingKind::FailedCall { 1 } else { usize::MAX };
        let sites = finding.places.iter().take(telling).map(|place| model.site_of(place.call));
        let lines = Vec::from_iter(sites.map(|site| (site.place().map(Place::name), site.via())));
        let key = (finding.kind, without_command_numbers(&finding.message), lines);
        sets.entry(key).or_default().push(finding);
    }
    sets.into_values().map(|parts| joined(model, parts)).collect()
}

/// Undoes that, for what must tell one caller from another.
pub fn unfold(findings: Vec<Finding>) -> Vec<Finding> {
    findings
        .into_iter()
        .flat_map(|it| if it.parts.is_empty() { vec![it] } else { it.parts })
        .collect()
}

/// It describes the first of the worst.
fn joined(model: &Model, mut parts: Vec<Finding>) -> Finding {
    if parts.len() == 1 {
        return parts.remove(0);
    }
    parts.sort_by_key(|part| part.severity);
    let (mut finding, mut callers) = (parts[0].clone(), IndexSet::new());
    for part in &parts[1..] {
        finding.count += part.count;
        callers.extend(other_caller(model, &finding, part));
        for log in &part.logs {
            let logs = &mut finding.logs;
            if logs.len() < BuildLog::MOST && !logs.iter().any(|it| it.says(&log.text)) {
                logs.push(log.clone());
            }
        }
    }
    let named = callers.iter().take(MORE_PLACES).map(|it| format!("also reached from {it}"));
    let more = callers.len().saturating_sub(MORE_PLACES);
    let more = (more > 0).then(|| format!("and from {more} more"));
    Finding { parts, ..finding.noting(named).noting(more) }
}

/// The innermost frame at which a repeat's stacks leave those of the first.
fn other_caller<'a>(model: &'a Model, first: &Finding, repeat: &Finding) -> Option<&'a str> {
    first.places.iter().zip(&repeat.places).find_map(|(one, other)| {
        let [mut one, mut other] =
            [one, other].map(|it| model.site_of(it.call).to_main().map(Place::name));
        other.find(|&caller| one.next() != Some(caller))
    })
}

/// `q0#` for each `q0#41`.
fn without_command_numbers(message: &str) -> String {
    let mut parts = message.split('#');
    let first = parts.next().into_iter();
    let rest = parts.map(|part| part.trim_start_matches(|it: char| it.is_ascii_digit()));
    Vec::from_iter(first.chain(rest)).join("#")
}
