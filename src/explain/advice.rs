//! The verdict, and the changes most worth making.

use super::whatif::{Changes, Plan};
use super::{Basis, Category, Cause, Cost, Explain, PathCosts, Span, WaitLine};
use crate::check::{Needs, Purpose, Races};
use crate::model::{Function, Ns, SiteId, WaitId};

/// Up to this many nodes are replayed; of more, a third as many from the middle.
const MOST_NODES: usize = 300_000;
/// Up to this many commands, each wait that is worth removing is checked for races.
const MOST_CHECKED: usize = 50_000;

/// Something to change in the program.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Change {
    /// Make something on the critical path shorter.
    Shorten(Cost),
    /// Stop blocking the host at some lines.
    Unblock {
        /// The lines, with their functions.
        lines: Vec<(Function, SiteId)>,
        /// How many waits they made.
        count: usize,
        /// What the program may need them for.
        needs: Needs,
    },
}

/// A change, and what it is worth.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Advice {
    /// The change.
    pub change: Change,
    /// The most that it could save.
    pub saving: Ns,
}

impl Advice {
    /// Whether it is about a wait that costs much, and that the host could move or do without.
    fn is_decisive(&self, steady: Ns) -> bool {
        matches!(&self.change, Change::Unblock { needs, .. } if !needs.is_only_signal())
            && self.saving >= steady / 5
    }
}

/// What decides the run time, builds and first launches aside.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Bottleneck {
    /// Kernels.
    Kernel,
    /// Transfers.
    Transfer,
    /// The host's own work or sleep.
    Host,
    /// A user event that is set late.
    UserEvent,
    /// A host wait that keeps work from overlapping.
    Wait,
    /// The driver's latency.
    Driver,
    /// The time between one process and the next.
    BetweenProcesses,
    /// The trace has no times to tell by.
    NeedsTimes,
    /// Nothing ran.
    Nothing,
}

/// The answer to "what decides the run time?".
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Verdict {
    /// The sort of thing.
    pub bottleneck: Bottleneck,
    /// Its time on the critical path; for a wait, what removing it would save.
    pub time: Ns,
    /// Its greatest part.
    pub(crate) chief: Option<Change>,
}

impl Bottleneck {
    fn of(cause: Cause) -> Option<Self> {
        Some(match (cause, cause.category()) {
            (Cause::Recording, _) => return None,
            (Cause::UserEvent(_), _) => Self::UserEvent,
            (Cause::DeviceBusy(_, kind), _) if kind.is_transfer() => Self::Transfer,
            (_, Category::Kernel | Category::DeviceBusy) => Self::Kernel,
            (_, Category::Transfer) => Self::Transfer,
            (_, Category::Host) => Self::Host,
            (_, Category::Driver) => Self::Driver,
            (_, Category::BetweenProcesses) => Self::BetweenProcesses,
            (_, Category::Untimed) => Self::NeedsTimes,
            (_, Category::Build | Category::FirstLaunch) => return None,
        })
    }
}

impl Verdict {
    pub(super) fn new(basis: Basis, path: &PathCosts, advice: &[Advice]) -> Self {
        let steady =
            || path.costs.iter().filter_map(|cost| Some((Bottleneck::of(cost.cause)?, cost)));
        let total = |sort| steady().filter(|it| it.0 == sort).map(|it| it.1.time).sum::<Ns>();
        use Bottleneck::*;
        let sorts = [Kernel, Transfer, Host, UserEvent, Driver, BetweenProcesses, NeedsTimes];
        let (time, bottleneck) = sorts
            .map(|sort| (total(sort), sort))
            .into_iter()
            .max_by_key(|it| it.0)
            .expect("there are sorts");
        let steady_time = path.costs.iter().map(|cost| cost.time).sum::<Ns>() - path.set_up();
        let avoidable = advice.iter().find(|advice| advice.is_decisive(steady_time));
        match avoidable {
            _ if basis == Basis::NeedsTimes => {
                Self { bottleneck: NeedsTimes, time: total(NeedsTimes), chief: None }
            }
            _ if time == 0 => Self { bottleneck: Nothing, time: 0, chief: None },
            Some(advice) => {
                Self { bottleneck: Wait, time: advice.saving, chief: Some(advice.change.clone()) }
            }
            None => {
                let chief =
                    steady().find(|it| it.0 == bottleneck).map(|it| Change::Shorten(it.1.clone()));
                Self { bottleneck, time, chief }
            }
        }
    }
}

/// Replays a span, or a sample of a long one.
struct Replayer<'a> {
    plan: Plan<'a>,
    /// The nodes of the span for each that is replayed.
    scale: f64,
}

impl<'a> Replayer<'a> {
    fn new(explain: &'a Explain, span: Span) -> Self {
        let order = explain.graph.topological();
        let inside = |&node: &_| explain.done(node).is_some_and(|done| span.contains(done));
        let (first, last) = match span == explain.span {
            true => (0, order.len()),
            false => (
                order.iter().position(inside).unwrap_or(0),
                order.iter().rposition(inside).map_or(0, |last| last + 1),
            ),
        };
        let count = last - first;
        let taken = if count > MOST_NODES { MOST_NODES / 3 } else { count };
        let start = first + (count - taken) / 2;
        Self {
            plan: Plan::new(explain, start..start + taken, true),
            scale: count as f64 / taken.max(1) as f64,
        }
    }

    fn saving(&self, changes: &Changes) -> Ns {
        (self.plan.saving(changes) as f64 * self.scale) as Ns
    }
}

impl Explain<'_> {
    /// The changes that could save a hundredth of the steady time or more, the best first.
    pub(super) fn advice(&self, span: Span, path: &PathCosts, waits: &[WaitLine]) -> Vec<Advice> {
        let steady = span.length() - path.set_up();
        let least = (steady / 100).max(1);
        let replayer = (self.basis != Basis::NeedsTimes).then(|| Replayer::new(self, span));
        let mut advice: Vec<_> = (changeable(path).into_iter().take(6))
            .map(|cost| {
                // Once a kernel is short enough, another path is the longest.
                let replayed = match (cost.cause, &replayer) {
                    (Cause::Commands(name, _), Some(replayer)) if replayer.scale == 1.0 => replayer
                        .saving(&Changes { scales: vec![(name, 0.0)], ..Changes::default() }),
                    _ => cost.time,
                };
                Advice { saving: replayed.min(cost.time), change: Change::Shorten(cost) }
            })
            .collect();
        if let Some(replayer) = &replayer {
            advice.extend(self.wait_advice(replayer, waits, least));
        }
        advice.retain(|advice| advice.saving >= least);
        advice.sort_by_key(|advice| -advice.saving);
        // The other savings need something to vanish; this one can be had.
        if let Some(wait) = advice.iter().position(|advice| advice.is_decisive(steady)) {
            advice[..=wait].rotate_right(1);
        }
        advice
    }

    /// Tries the lines that block longest one by one, and then together, since the host may
    /// only run on to the next.
    fn wait_advice(&self, replayer: &Replayer, waits: &[WaitLine], least: Ns) -> Vec<Advice> {
        let lines: Vec<_> = waits.iter().filter(|line| line.blocked >= least).take(5).collect();
        let mut needless = Vec::new();
        let mut unblock = |lines: &[&WaitLine]| self.unblock(replayer, lines, least, &mut needless);
        let mut advice: Vec<_> = lines.iter().filter_map(|&line| unblock(&[line])).collect();
        // A line that waits once, as at the end, is no part of a pattern.
        let repeated: Vec<_> = lines.into_iter().filter(|line| line.waits.len() > 1).collect();
        if repeated.len() < 2 {
            return advice;
        }
        let signals = |line: &WaitLine| {
            Needs::of(self.model, self.graph, &line.waits, Races::Skip).is_only_signal()
        };
        let mut groups: Vec<Vec<_>> =
            vec![repeated.iter().copied().filter(|line| !signals(line)).collect(), repeated];
        groups.dedup_by_key(|group| group.len());
        for group in groups.into_iter().filter(|group| group.len() > 1) {
            let best = advice.iter().map(|advice| advice.saving).max().unwrap_or(0);
            advice.extend(unblock(&group).filter(|joint| joint.saving / 3 > best / 2));
        }
        advice
    }

    fn unblock(
        &self,
        replayer: &Replayer,
        lines: &[&WaitLine],
        least: Ns,
        needless: &mut Vec<WaitId>,
    ) -> Option<Advice> {
        let mut waits: Vec<_> = lines.iter().flat_map(|line| line.waits.iter().copied()).collect();
        waits.sort_unstable();
        let mut changes = Changes { without_waits: waits, ..Changes::default() };
        let blocked = lines.iter().fold(0, |sum, line| line.blocked.saturating_add(sum));
        let mut saving = Some(replayer.saving(&changes)).filter(|&saving| saving >= least)?;
        let needs = self.needs(&changes.without_waits, needless);
        if !needs.races.is_empty() {
            changes.keep_order = true;
            saving = replayer.saving(&changes);
        }
        let change = Change::Unblock {
            lines: lines.iter().map(|line| (line.function, line.site)).collect(),
            count: changes.without_waits.len(),
            needs,
        };
        Some(Advice { change, saving: saving.min(blocked) })
    }

    /// A user may obey all the advice, and two waits can each be needless only thanks to the
    /// other. So waits are `needless` only together with those already called that.
    fn needs(&self, waits: &[WaitId], needless: &mut Vec<WaitId>) -> Needs {
        let small = self.model.commands.len() <= MOST_CHECKED;
        let races = if small { Races::Search } else { Races::Skip };
        let mut needs = Needs::of(self.model, self.graph, waits, races);
        let mut all = [waits, needless].concat();
        all.sort_unstable();
        all.dedup();
        if needs.purpose() == Purpose::Needless && all.len() > waits.len() {
            needs = Needs::of(self.model, self.graph, &all, races);
        }
        if needs.purpose() == Purpose::Needless {
            *needless = all;
        }
        needs
    }
}

/// The steady costs, with time lost to a busy device charged to what kept it busy.
fn changeable(path: &PathCosts) -> Vec<Cost> {
    let steady = path
        .costs
        .iter()
        .filter(|cost| Bottleneck::of(cost.cause).is_some_and(|it| it != Bottleneck::NeedsTimes));
    let mut costs: Vec<Cost> = Vec::new();
    for cost in steady.take(64) {
        let cause = match cost.cause {
            Cause::DeviceBusy(name, kind) => Cause::Commands(name, kind),
            cause => cause,
        };
        match costs.iter_mut().find(|other| other.cause == cause) {
            Some(other) => other.time += cost.time,
            None => costs.push(Cost { cause, ..cost.clone() }),
        }
    }
    costs.sort_by_key(|cost| -cost.time);
    costs
}
