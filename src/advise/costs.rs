//! The parts of the critical path that the general cures speak of.

use super::lines::{LATENCY, total};
use super::{Advice, Cure, Evidence, Gain, Scope};
use crate::explain::{Cause, Changes, Cost};
use crate::model::{CommandId, Device, Kind, NameId, Ns};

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
        let subject = (cause, cost.namesake(scope.model));
        match costs.iter_mut().find(|it| it.subject(scope.model) == subject) {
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
        let mut changes = Changes::default();
        match cost.namesake(scope.model) {
            Some(_) => changes.lengths.extend(commands_of(scope, name, &cost).map(|id| (id, 0))),
            None => changes.scales.push((name, 0.0)),
        }
        let time_on = |wanted: fn(&Device) -> bool| {
            let commands = commands_of(scope, name, &cost);
            let there = commands.filter(|&id| wanted(&scope.model.devices[scope.device(id)]));
            warm_total(there.map(|id| scope.length(id)).collect())
        };
        let saving = Some(scope.saving(&changes)).filter(|&it| it >= scope.least)?;
        // They may also be why the driver was slow to start others.
        changes.latencies = scope.replayed().map(|id| (id, LATENCY)).collect();
        let side_costs = scope.saving(&changes).min(time_on(|_| true));
        // Whatever ran beside them on the host's processor may have been slowed by as much.
        let most = saving.max(side_costs).max(time_on(|device| device.cpu));
        let gain = Gain { rank: saving, ..scope.gain(most, None) };
        let (part, sites) = (Some(cost.cause.category()), vec![cost.site]);
        Some(Advice { cure, evidence: evidence(cost), part, sites, gain, changes: None })
    });
    advice.collect()
}

/// The commands of a name that a cost is about.
fn commands_of(scope: &Scope, name: NameId, cost: &Cost) -> impl Iterator<Item = CommandId> {
    let (model, namesake) = (scope.model, cost.namesake(scope.model));
    let named = scope.commands().filter(move |(_, command)| {
        command.name == name && model.namesake(name, model.line_of(command.call)) == namesake
    });
    named.map(|(id, _)| id)
}

/// The sum of some commands' lengths, without the compilation that the first may hold.
fn warm_total(mut lengths: Vec<Ns>) -> Ns {
    if let [first, others @ ..] = &mut lengths[..] {
        *first = others.iter().copied().max().map_or(*first, |longest| longest.min(*first));
    }
    total(lengths)
}
