//! `more-work-items`: a long launch is too small to reach half of the device's compute units.
//! Whether its work can be divided further is not in a trace, so no gain is expected.

use super::launches::{Shape, underused};
use super::{Advice, Cure, Evidence, Scope};
use crate::explain::Category;
use crate::model::{Device, Ns};

/// A shorter launch is small because it has little to do.
const LEAST_LENGTH: Ns = 100_000;

fn units_used(shape: &Shape, device: &Device) -> Option<f64> {
    let least_group = if device.cpu { 1 } else { shape.limits.multiple };
    let groups = shape.items.div_ceil(shape.group.unwrap_or(least_group));
    let used = groups as f64 / shape.units as f64;
    // A single work-item is a task, and meant to be serial.
    (shape.items > 1 && used <= 0.5).then_some(used)
}

pub fn find(scope: &Scope) -> Vec<Advice> {
    let sets = underused(scope, units_used).into_iter().filter(|it| {
        let (count, running) = it.launches;
        // Launches that run side by side fill the device between them.
        running / count as Ns >= LEAST_LENGTH
            && running as f64 * it.used <= scope.steady as f64 * 0.55
    });
    Vec::from_iter(sets.map(|it| Advice {
        cure: Cure::MoreWorkItems,
        evidence: Evidence::FewItems(it.shape),
        part: Some(Category::Kernel),
        sites: vec![it.shape.site],
        changes: Some(it.changes),
        gain: scope.doubtful_gain(it.most, it.in_proportion),
    }))
}
