//! `speed-up-host`: the program's own code, or calls that start no command, are on the critical path.

use super::{Advice, Cure, Evidence, Scope, costs, fewer_launches};
use crate::explain::{Category, Cause, Cost};

pub fn find(scope: &Scope) -> Vec<Advice> {
    let is_hosts = |cost: &Cost| {
        let cause = cost.cause;
        // While the driver holds a command, the host is at work before its flush.
        (matches!(cause.category(), Category::Host | Category::BetweenProcesses)
            || matches!(cause, Cause::Unflushed(_)))
            && cause != Cause::Recording
            && !fewer_launches::is_launching(cost)
    };
    Vec::from_iter(costs::greatest(scope, is_hosts).into_iter().map(|cost| Advice {
        cure: Cure::SpeedUpHost,
        part: Some(cost.cause.category()),
        sites: cost.sites().collect(),
        gain: scope.gain(cost.time, None),
        evidence: Evidence::Cost(cost),
    }))
}
