//! `fewer-launches`: enqueuing commands, starting them and waking the host are on the critical path.

use super::lines::LATENCY;
use super::{Advice, Cure, Evidence, Gain, Scope};
use crate::explain::{Category, Cause, Cost, OVERHEAD};
use crate::model::{Function, Ns, SiteId};
use crate::wire::Action;

/// What it costs to start the commands of a span.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Launches {
    /// How many there are.
    pub count: usize,
    /// Their time on the device.
    pub running: Ns,
    /// The calls that enqueue them and the driver's latency, on the critical path.
    pub starting: Ns,
    /// The line with the greatest part of that.
    pub site: SiteId,
    /// Whether the host waits at least once for every ten.
    pub waits_often: bool,
}

/// Whether every command pays this cost, however little it does.
pub fn is_launching(cost: &Cost) -> bool {
    match cost.cause {
        // So long a call does the command's work.
        Cause::Calls(..) if cost.time > 5 * OVERHEAD * cost.count as Ns => false,
        Cause::Latency => true,
        Cause::Commands(_, kind) => !kind.is_work(),
        Cause::Calls(function, _) => {
            matches!(function.action(), Action::Enqueue(_))
                || function.is_setter()
                || function == Function::clFlush
        }
        _ => false,
    }
}

pub fn find(scope: &Scope) -> Vec<Advice> {
    let costs = || scope.path.costs.iter();
    let chief = costs().find(|cost| is_launching(cost) && scope.is_in_reach(cost.site));
    let Some(chief) = chief else { return Vec::new() };
    let starting: Ns = costs().filter(|it| is_launching(it)).map(|it| it.time).sum();
    let overhead = |cost: &Cost| match (cost.cause, cost.count as Ns) {
        // The rest of a command is work, which a larger one must do too.
        (Cause::Commands(..), count) => cost.time.min(LATENCY * count),
        (Cause::Code { .. } | Cause::Calls(..), count) if cost.time < OVERHEAD * count => cost.time,
        _ => 0,
    };
    let most = starting + costs().filter(|it| !is_launching(it)).map(overhead).sum::<Ns>();
    let waits = scope.waits.iter().map(|line| line.waits.len()).sum::<usize>();
    let (count, running) = (scope.commands()).fold((0, 0), |(count, sum): (_, Ns), (id, _)| {
        // A first launch may compile while it runs.
        let length = match scope.length(id) {
            short @ ..OVERHEAD => short,
            long => long.min(scope.explain.work_during(scope.span, id)),
        };
        (count + 1, sum.saturating_add(length))
    });
    let advice = Advice {
        cure: Cure::FewerLaunches,
        evidence: Evidence::Launches(Launches {
            count,
            running,
            starting,
            site: chief.site,
            waits_often: waits * 10 >= count,
        }),
        part: Some(Category::Driver),
        sites: vec![chief.site],
        gain: Gain { rank: starting, ..scope.gain(most, None) },
        changes: None,
    };
    Vec::from_iter((count > 1 && starting >= scope.least).then_some(advice))
}
