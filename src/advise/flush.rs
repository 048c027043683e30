//! `flush`: the driver held commands until a later call flushed them.

use super::{Advice, Cure, Evidence, Scope, costs};
use crate::explain::{Cause, Changes};

pub fn find(scope: &Scope) -> Vec<Advice> {
    let held = costs::greatest(scope, |it| matches!(it.cause, Cause::Unflushed(_)));
    Vec::from_iter(held.into_iter().map(|cost| {
        // A flush frees all that its queue holds, and later commands gain only with their own.
        let changes = Changes { flushed: scope.replayed().collect(), ..Changes::default() };
        Advice {
            cure: Cure::Flush,
            part: Some(cost.cause.category()),
            sites: vec![cost.site],
            gain: scope.overlap_gain(&changes, cost.time),
            changes: Some(changes),
            evidence: Evidence::Unflushed(cost),
        }
    }))
}
