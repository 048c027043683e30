//! The verdict, and the changes most worth making.

use super::whatif::{Changes, Plan};
use super::{Basis, Category, Cause, Cost, Explain, PathCosts, Span, WaitLine};
use crate::check::races_without;
use crate::graph::{EdgeKind, Node};
use crate::model::{CommandId, Function, Kind, MemoryKind, Ns, SiteId, WaitId};

/// Up to this many nodes are replayed; of more, a third as many from the middle.
const MOST_NODES: usize = 300_000;
/// Up to this many commands, each wait that is worth removing is checked for races.
const MOST_CHECKED: usize = 50_000;

/// What a host wait is there for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// Nothing that the trace shows: it prevents no race and hands the host no result.
    Needless,
    /// It hands the host no result. The trace is too large for a report to look for races.
    Unchecked,
    /// It keeps commands from racing, which an event could do.
    Orders,
    /// It hands the host a result.
    Delivers,
}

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
        /// What they are there for.
        purpose: Purpose,
        /// Whether writes from host memory were in flight at them.
        covers_writes: bool,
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
    /// Whether it is about a wait that the host can do without, and that costs much.
    fn is_decisive(&self, steady: Ns) -> bool {
        matches!(self.change, Change::Unblock { purpose, .. } if purpose != Purpose::Delivers)
            && self.saving >= steady / 5
    }
}

/// What decides the run time, builds and first launches aside.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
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
    pub chief: Option<Change>,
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
        let sorts = [Kernel, Transfer, Host, UserEvent, Driver, NeedsTimes];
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
struct Trials<'a> {
    plan: Plan<'a>,
    /// The nodes of the span for each that is replayed.
    scale: f64,
}

impl<'a> Trials<'a> {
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
        let trials = (self.basis != Basis::NeedsTimes).then(|| Trials::new(self, span));
        let mut advice: Vec<_> = (changeable(path).into_iter().take(6))
            .map(|cost| {
                // Once a kernel is short enough, another path is the longest.
                let replayed = match (cost.cause, &trials) {
                    (Cause::Commands(name, _), Some(trials)) if trials.scale == 1.0 => {
                        trials.saving(&Changes { scales: vec![(name, 0.0)], ..Changes::default() })
                    }
                    _ => cost.time,
                };
                Advice { saving: replayed.min(cost.time), change: Change::Shorten(cost) }
            })
            .collect();
        if let Some(trials) = &trials {
            advice.extend(self.wait_advice(trials, waits, least));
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
    fn wait_advice(&self, trials: &Trials, waits: &[WaitLine], least: Ns) -> Vec<Advice> {
        let lines: Vec<_> = waits.iter().filter(|line| line.blocked >= least).take(5).collect();
        let unblock = |lines: &[&WaitLine]| self.unblock(trials, lines, least);
        let mut advice: Vec<_> = lines.iter().filter_map(|&line| unblock(&[line])).collect();
        // A line that waits once, as at the end, is no part of a pattern.
        let repeated: Vec<_> = lines.into_iter().filter(|line| line.waits.len() > 1).collect();
        let bare = repeated.iter().copied().filter(|line| !self.delivers(&line.waits)).collect();
        for group in [bare, repeated].into_iter().filter(|group: &Vec<_>| group.len() > 1) {
            let best = advice.iter().map(|advice| advice.saving).max().unwrap_or(0);
            advice.extend(unblock(&group).filter(|joint| joint.saving / 3 > best / 2));
        }
        advice
    }

    fn unblock(&self, trials: &Trials, lines: &[&WaitLine], least: Ns) -> Option<Advice> {
        let mut waits: Vec<_> = lines.iter().flat_map(|line| line.waits.iter().copied()).collect();
        waits.sort_unstable();
        let mut changes = Changes { without_waits: waits, ..Changes::default() };
        let blocked = lines.iter().fold(0, |sum, line| line.blocked.saturating_add(sum));
        let mut saving = Some(trials.saving(&changes)).filter(|&saving| saving >= least)?;
        let order = self.order_kept_by(&changes.without_waits);
        if order == Purpose::Orders {
            changes.keep_order = true;
            saving = trials.saving(&changes);
        }
        let waits = &changes.without_waits;
        let change = Change::Unblock {
            lines: lines.iter().map(|line| (line.function, line.site)).collect(),
            count: waits.len(),
            purpose: if self.delivers(waits) { Purpose::Delivers } else { order },
            covers_writes: self
                .covered_by(waits)
                .any(|id| self.model.commands[id].kind == Kind::Write),
        };
        Some(Advice { change, saving: saving.min(blocked) })
    }

    fn order_kept_by(&self, waits: &[WaitId]) -> Purpose {
        let mut used = self.model.queues.iter().filter(|queue| !queue.commands.is_empty());
        if used.nth(1).is_none() && !self.model.commands.iter().any(|command| command.out_of_order)
        {
            Purpose::Needless
        } else if self.model.commands.len() > MOST_CHECKED {
            Purpose::Unchecked
        } else if races_without(self.model, self.graph, waits).findings.is_empty() {
            Purpose::Needless
        } else {
            Purpose::Orders
        }
    }

    /// The commands that the host first learns of by one of these waits, which are in order.
    fn covered_by(&self, waits: &[WaitId]) -> impl Iterator<Item = CommandId> {
        let mut chosen = vec![false; self.model.waits.len()];
        waits.iter().for_each(|wait| chosen[wait.index()] = true);
        let covered = move |&id: &CommandId| {
            self.graph.covering_wait(id).is_some_and(|wait| chosen[wait.index()])
        };
        self.model.commands.indices().filter(covered)
    }

    /// Whether these waits, which are in order, are how the host learns that a result has come:
    /// they cover a read, a map or a use of shared memory, whose event nothing else watches.
    pub(super) fn delivers(&self, waits: &[WaitId]) -> bool {
        let model = self.model;
        let for_host = |&id: &CommandId| {
            let command = &model.commands[id];
            let shared = |access: &crate::model::Access| {
                model.memories[access.memory].kind == MemoryKind::Shared
            };
            matches!(command.kind, Kind::Read | Kind::Map)
                || model.access_sets[command.accesses].iter().any(shared)
        };
        let watched = |id: CommandId| {
            self.graph.outgoing(self.graph.command(id)).any(|edge| match self.graph.node(edge.to) {
                Node::WaitReturn(wait) => {
                    let function = model.calls[model.waits[wait].call].function;
                    function == Function::clWaitForEvents && waits.binary_search(&wait).is_err()
                }
                _ => edge.kind == EdgeKind::Callback,
            })
        };
        !waits.is_empty() && self.covered_by(waits).filter(for_host).any(|id| !watched(id))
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
