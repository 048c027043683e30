//! The loop that a program marked with ranges.

use super::pattern::FEWEST_ITERATIONS;
use super::search::Rounds;
use super::steps::Step;
use super::{Found, Mark};
use crate::explain::Span;
use crate::model::{Model, Ns, Range, ThreadId};
use std::collections::BTreeMap;

/// The ranges of one name, thread and depth.
pub(super) type Group = (String, ThreadId, u32);

/// Of the names that recur and hold steps, the one whose ranges last longest.
pub(super) fn longest(model: &Model, steps: &[Step], trace: Option<usize>) -> Option<Group> {
    let begun = |time: Ns| steps.partition_point(|step| model.calls[step.call].start < time);
    let mut groups = BTreeMap::<(&str, ThreadId, u32), Vec<Span>>::new();
    for range in model.ranges.iter().filter(|it| !it.is_cut && model.is_in_trace(it.thread, trace))
    {
        groups.entry((&range.name, range.thread, range.depth)).or_default().extend(span_of(range));
    }
    let works = |span: &&Span| begun(span.start) < begun(span.end);
    groups.retain(|_, all| all.iter().filter(works).nth(FEWEST_ITERATIONS - 1).is_some());
    let total = |all: &[Span]| all.iter().fold(0, |sum, it| it.length().saturating_add(sum));
    let ((name, thread, depth), _) = groups
        .into_iter()
        .max_by_key(|((.., depth), all)| (total(all), std::cmp::Reverse(*depth)))?;
    Some((name.into(), thread, depth))
}

fn span_of(range: &Range) -> Option<Span> {
    range.end.map(|end| Span { start: range.start, end: end.max(range.start) })
}

/// The ranges of a group, those that are still open too.
pub(super) fn ranges_of<'a>(model: &'a Model, group: &Group) -> impl Iterator<Item = &'a Range> {
    model
        .ranges
        .iter()
        .filter(|it| (it.thread, it.depth) == (group.1, group.2) && it.name == group.0)
}

/// The loop of a group, if any of its ranges has ended.
pub(super) fn of(model: &Model, steps: &[Step], group: Group) -> Option<Found> {
    let begun = |time: Ns| steps.partition_point(|step| model.calls[step.call].start < time);
    let (ranges, thread) = (Vec::from_iter(ranges_of(model, &group).filter_map(span_of)), group.1);
    let last = ranges.last()?.end;
    let within = &steps[begun(ranges[0].start)..begun(last)];
    // A range may hold what its thread has workers do.
    let own =
        Vec::from_iter(within.iter().copied().filter(|it| model.calls[it.call].thread == thread));
    let steps = if own.len() < ranges.len() { within.to_vec() } else { own };
    let cut = |time| steps.partition_point(|step| model.calls[step.call].start < time);
    let cuts = ranges.iter().map(|range| cut(range.start)).chain([steps.len()]).collect();
    let begins = ranges.iter().map(|range| range.start).collect();
    Some(Found::new(Rounds { steps, cuts, next: Some(last) }, begins, Mark::Ranges(group)))
}
