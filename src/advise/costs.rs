//! The parts of the critical path that the general cures speak of.

use super::{Advice, Cure, Evidence, Scope};
use crate::explain::{Cause, Changes, Cost};
use crate::model::{Kind, NameId, Ns};

/// How many costs each general rule looks at.
const MOST_COSTS: usize = 3;

/// The greatest costs of some causes, with time lost to a busy device charged to what kept it busy.
pub fn greatest(scope: &Scope, wanted: impl Fn(&Cost) -> bool) -> Vec<Cost> {
    let mut costs: Vec<Cost> = Vec::new();
    for cost in scope.path.costs.iter().take(64) {
        let cause = match cost.cause {
            Cause::DeviceBusy(name, kind) => Cause::Commands(name, kind),
            cause => cause,
        };
        match costs.iter_mut().find(|other| other.cause == cause) {
            Some(other) => other.time += cost.time,
            None => costs.extend(Some(Cost { cause, ..cost.clone() }).filter(&wanted)),
        }
    }
    costs.sort_by_key(|cost| -cost.time);
    costs.truncate(MOST_COSTS);
    costs
}

/// Advice to make the commands of one name shorter, for each of the greatest of some kinds.
pub fn shorter_commands(
    scope: &Scope,
    cure: Cure,
    wanted: fn(Kind) -> bool,
    evidence: impl Fn(Cost) -> Evidence,
) -> Vec<Advice> {
    let costs = greatest(scope, |it| matches!(it.cause, Cause::Commands(_, kind) if wanted(kind)));
    let advice = costs.into_iter().filter_map(|cost| {
        let Cause::Commands(name, _) = cost.cause else { return None };
        // Once they are short enough, another path is the longest.
        let saving = scope.saving(&Changes { scales: vec![(name, 0.0)], ..Changes::default() });
        let mut gain = scope.gain(saving, None);
        gain.most = gain.most.max(time_on_host(scope, name).min(scope.steady));
        let (part, sites) = (Some(cost.cause.category()), vec![cost.site]);
        (saving >= scope.least).then(|| Advice {
            cure,
            evidence: evidence(cost),
            part,
            sites,
            gain,
        })
    });
    advice.collect()
}

/// How long the commands of a name ran on the host's own processor. Whatever ran beside them
/// there may have been slowed by as much, which no replay shows.
fn time_on_host(scope: &Scope, name: NameId) -> Ns {
    let model = scope.model;
    let commands = scope.commands().filter(|(_, command)| {
        command.name == name && model.devices[model.queues[command.queue].device].cpu
    });
    commands.fold(0, |sum: Ns, (id, _)| sum.saturating_add(scope.length(id)))
}
