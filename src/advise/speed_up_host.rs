//! `speed-up-host`: the program's own code, or calls that start no command, are on the critical path.

use super::{Advice, Cure, Evidence, Scope, build_once, costs, fewer_launches};
use crate::explain::{Category, Cause, Cost, grouped};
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
            || matches!(cause, Cause::Unflushed(_))
            || matches!(cause, Cause::Rebuild(line) if build_once::is_mostly_new(scope.model, line)))
            && !matches!(cause, Cause::Recording | Cause::PollingInVain(_))
            && !is_displaced
            // Anything shorter is the gap between two calls, and goes only with them.
            && !(matches!(cause, Cause::Code { .. }) && cost.time < LEAST_CODE * cost.count as Ns)
            // What leads up to a library's last call, with no line of the user's, is the exit.
            && (!(matches!(cause, Cause::Calls(..)) || cost.count == 1) || scope.is_in_reach(cost.site))
            && !fewer_launches::is_launching(cost)
    };
    // On the host's own processor, the commands may get faster too.
    let busy = if on_host { 0 } else { busiest_queue(scope) };
    // Commands may run while the host compiles.
    let room = scope.steady + scope.path.set_up() - busy;
    Vec::from_iter(costs::greatest(scope, is_hosts).into_iter().map(|cost| Advice {
        cure: Cure::SpeedUpHost,
        part: Some(cost.cause.category()),
        sites: cost.sites().collect(),
        gain: scope.gain(cost.time.min(room.max(0)), None),
        evidence: Evidence::Cost(cost),
        changes: None,
    }))
}

/// The most time that one queue's commands take in turn, which no faster host saves.
fn busiest_queue(scope: &Scope) -> Ns {
    let (clock, parts) = (&scope.explain.analysis().clock, scope.explain.judged(scope.span));
    let is_inside = |id| {
        let times = clock.placed(id);
        parts.iter().any(|part| part.contains(times.start) && part.contains(times.end))
    };
    let commands = scope.commands().filter(|&(id, command)| !command.out_of_order && is_inside(id));
    let queues = grouped(commands.map(|(id, command)| (command.queue, id)));
    queues.values().map(|commands| scope.running(commands)).max().unwrap_or(0)
}
