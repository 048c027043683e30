//! The loop that a program marked with ranges.

use super::Found;
use super::pattern::FEWEST_ITERATIONS;
use super::search::Rounds;
use super::steps::Step;
use crate::explain::Span;
use crate::model::{Model, Ns, ThreadId};
use std::collections::BTreeMap;

/// Of the names that recur and hold steps, the one whose ranges last longest.
pub(super) fn of<'a>(model: &'a Model, steps: &[Step]) -> Option<Found<'a>> {
    let begun = |time: Ns| steps.partition_point(|step| model.calls[step.call].start < time);
    let mut groups = BTreeMap::<(&str, ThreadId, u32), Vec<Span>>::new();
    for range in &model.ranges {
        let span = range.end.map(|end| Span { start: range.start, end: end.max(range.start) });
        groups.entry((&range.name, range.thread, range.depth)).or_default().extend(span);
    }
    let works = |span: &&Span| begun(span.start) < begun(span.end);
    groups.retain(|_, all| all.iter().filter(works).nth(FEWEST_ITERATIONS - 1).is_some());
    let total = |all: &[Span]| all.iter().fold(0, |sum, it| it.length().saturating_add(sum));
    let ((name, thread, _), ranges) = groups
        .into_iter()
        .max_by_key(|((.., depth), all)| (total(all), std::cmp::Reverse(*depth)))?;

    let last = ranges[ranges.len() - 1].end;
    let within = &steps[begun(ranges[0].start)..begun(last)];
    // A range may hold what its thread has workers do.
    let own =
        Vec::from_iter(within.iter().copied().filter(|it| model.calls[it.call].thread == thread));
    let steps = if own.len() < ranges.len() { within.to_vec() } else { own };
    let cut = |time| steps.partition_point(|step| model.calls[step.call].start < time);
    let cuts = ranges.iter().map(|range| cut(range.start)).chain([steps.len()]).collect();
    let begins = ranges.iter().map(|range| range.start).collect();
    Some(Found {
        rounds: Rounds { steps, cuts, next: Some(last) },
        begins,
        range: Some(name),
        loads: false,
    })
}
