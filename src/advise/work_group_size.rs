//! `work-group-size`: a GPU runs a group's work-items some at a time, and the groups do not fill
//! those lanes.

use super::launches::{Shape, underused};
use super::{Advice, Cure, Evidence, Scope};
use crate::explain::Category;
use crate::model::Device;

/// A compute unit holds about this many groups at once. With no more than that, empty lanes cost
/// nothing: each group has its own.
const RESIDENT_GROUPS: u64 = 32;
/// With more of its lanes in use, a kernel may as well be bound by memory.
const BOUND_BY_LANES: f64 = 0.25;

fn lanes_used(shape: &Shape, device: &Device) -> Option<f64> {
    let (group, limits) = (shape.group?, shape.limits);
    let used = group as f64 / group.checked_next_multiple_of(limits.multiple)? as f64;
    let can_grow = !limits.has_required_size && limits.largest_group >= limits.multiple;
    let is_crowded = shape.items / group > shape.units * RESIDENT_GROUPS;
    (!device.cpu && can_grow && is_crowded && used < 0.7).then_some(used)
}

pub fn find(scope: &Scope) -> Vec<Advice> {
    Vec::from_iter(underused(scope, lanes_used).into_iter().map(|it| Advice {
        cure: Cure::WorkGroupSize,
        evidence: Evidence::NarrowGroups(it.shape),
        part: Some(Category::Kernel),
        sites: vec![it.shape.site],
        changes: Some(it.changes),
        gain: match it.used <= BOUND_BY_LANES && !it.shape.is_cooperative {
            true => scope.gain(it.most, Some(it.in_proportion)),
            false => scope.doubtful_gain(it.most, it.in_proportion),
        },
    }))
}
