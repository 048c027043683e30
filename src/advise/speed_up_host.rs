//! `speed-up-host`: the program's own code, or calls that start no command, are on the critical path.

use super::{Advice, Cure, Evidence, Scope, costs, fewer_launches};
use crate::explain::{Category, Cause, Cost};
use crate::model::Ns;
use crate::wire::Action;

const LEAST_CODE: Ns = 2_000;

pub fn find(scope: &Scope) -> Vec<Advice> {
    let on_host = scope.commands().any(|(id, _)| scope.model.devices[scope.device(id)].cpu);
    let is_hosts = |cost: &Cost| {
        let cause = cost.cause;
        // A CPU device's workers take the core from the call that wakes them.
        let is_displaced = on_host
            && matches!(cause, Cause::Calls(it, _) if matches!(it.action(), Action::Enqueue(_)));
        // While the driver holds a command, the host is at work before its flush.
        (matches!(cause.category(), Category::Host | Category::BetweenProcesses)
            || matches!(cause, Cause::Unflushed(_)))
            && cause != Cause::Recording
            && !is_displaced
            // Anything shorter is the gap between two calls, and goes only with them.
            && !(matches!(cause, Cause::Code { .. }) && cost.time < LEAST_CODE * cost.count as Ns)
            && (!matches!(cause, Cause::Calls(..)) || scope.is_in_reach(cost.site))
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
