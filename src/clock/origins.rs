//! The clocks that one device's times come from. Most have one. AMD takes `QUEUED` from the host's
//! clock and the GPU's `START` and `END` from one that also counts sleep, and PoCL's remote devices
//! stamp some kinds of command on each side of the network.

use super::fit::{Anchor, Fit, Limit, SLACK};
use super::held::Holds;
use super::readings::{ABSENT, Readings};
use super::{Fault, Times, raw, seen};
use crate::graph::{Graph, Node};
use crate::model::{CommandId, Kind, Model, Ns};
use index_vec::IndexVec;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// How far `START` may precede `QUEUED` where a driver reads them in two ways.
const CROSSING: i64 = 20_000;

/// One clock.
pub(super) struct Origin {
    pub fit: Fit,
    /// False if only `START` and `END` are on it.
    pub stamps_queued: bool,
}

impl Origin {
    /// Moves a command's times to the host's axis, if they then lie where they must.
    pub fn convert(
        &self,
        model: &Model,
        id: CommandId,
        times: Times,
        resolution: Ns,
    ) -> Result<Times, Fault> {
        let (fit, call, seen) = (&self.fit, model.call_of(id), seen(model, id));
        if self.stamps_queued && times.start + CROSSING < times.queued {
            return Err(Fault::Backward);
        }
        let host = |time: i64| match (time, times.queued) {
            (ABSENT, _) => None,
            _ if self.stamps_queued => Some(fit.host(time, call.start)),
            (_, ABSENT) => None,
            (_, queued) => Some(call.start + (time - queued)),
        };
        let (queued, start) = (host(times.queued), fit.host(times.start, call.start));
        let end = fit.host(times.end, start.max(call.start));
        // Without a `QUEUED`, nothing vouches for the other times.
        let is_vouched_for = self.stamps_queued && queued.is_some();
        let slack = if is_vouched_for { SLACK } else { fit.uncertainty.min(SLACK) + 1_000 };
        if start < call.start - resolution - slack {
            return Err(Fault::Stale);
        }
        if end > seen + resolution + SLACK {
            return Err(Fault::Impossible);
        }
        let end = end.min(seen).max(call.start);
        let start = start.clamp(call.start, end);
        let returned = call.end().unwrap_or(start).clamp(call.start, start);
        let queued = queued.unwrap_or(call.start).clamp(call.start, returned);
        let submitted = host(times.submitted).unwrap_or(queued).clamp(queued, start);
        Ok(Times { queued, submitted, start, end })
    }
}

/// Fits clocks to one device's readings.
pub(super) struct Fitter<'a> {
    pub model: &'a Model,
    pub graph: &'a Graph,
    pub holds: &'a Holds,
    pub readings: &'a Readings,
    /// Still on the device's clocks.
    pub times: &'a IndexVec<CommandId, Times>,
}

impl Fitter<'_> {
    /// The one clock of these commands, which are in order.
    pub fn fit(&self, commands: &[CommandId], stamps_queued: bool) -> Option<Origin> {
        let model = self.model;
        let limits = commands.iter().flat_map(|&id| {
            let limit = |by, certain| Limit { by, device: self.times[id].end, certain };
            let wait = self.graph.covering_wait(id);
            let returned = wait.and_then(|wait| Node::WaitReturn(wait).host_time(model));
            [Some(limit(seen(model, id), true)), returned.map(|by| limit(by, false))]
        });
        let anchors = self.anchors(commands, stamps_queued);
        let horizon = model.process_of(model.commands[*commands.first()?].call).last_seen;
        let horizon = horizon.max(anchors.last()?.from);
        let fit = Fit::new(&anchors, limits.flatten(), horizon, self.readings.resolution)?;
        Some(Origin { fit, stamps_queued })
    }

    /// What pins a clock to the host's: each `QUEUED` lies within its call. Where there is none on
    /// that clock, each `START` lies between its release and the reading of its status.
    fn anchors(&self, commands: &[CommandId], stamps_queued: bool) -> Vec<Anchor> {
        let by_queued = stamps_queued && commands.iter().any(|&id| self.times[id].queued != ABSENT);
        let mut anchors: Vec<Anchor> = Vec::new();
        for &id in commands {
            let (call, Times { queued, start, .. }) = (self.model.call_of(id), self.times[id]);
            // Thousands in a row say no more than a few.
            if anchors.len() > 4096 && call.start - anchors[anchors.len() - 1].from < 100_000 {
                continue;
            }
            let seen = seen(self.model, id);
            let (from, until, device) = match queued {
                _ if !by_queued => (self.holds.earliest_start(self.model, id), seen, start),
                ABSENT => continue,
                _ if start + CROSSING < queued => (call.start, call.end().unwrap_or(seen), queued),
                _ => (call.start, call.end().unwrap_or(seen), queued.min(start)),
            };
            anchors.push(Anchor { from, until: until.max(from), device });
        }
        anchors.sort_by_key(|anchor| anchor.from);
        anchors
    }

    /// Each clock with its commands: the `single` one that was fitted to them all, unless several
    /// explain more.
    pub fn split(&self, single: Option<Origin>) -> Vec<(Origin, Vec<CommandId>)> {
        let usable = &self.readings.usable;
        // Markers' times are often another command's, and so are those without a `QUEUED`.
        let witnesses = self
            .by_kind(|id| self.model.commands[id].kind.is_work() && raw(self.model, id)[0] != 0);
        let is_settled = single.as_ref().is_some_and(|origin| {
            let origins = std::slice::from_ref(origin);
            origin.fit.steps.is_empty()
                && !witnesses.iter().any(|kind| is_telling(&self.strays(origins, kind), kind))
        });
        let single = Vec::from_iter(single.map(|origin| (origin, usable.clone())));
        if is_settled {
            return single;
        }
        let several = self.assign(self.find_origins(&witnesses));
        let merit = |parts: &[(Origin, Vec<CommandId>)]| {
            let placed = parts.iter().map(|(origin, commands)| self.count_placed(origin, commands));
            (placed.sum::<usize>(), Reverse(parts.iter().map(|part| part.0.fit.steps.len()).max()))
        };
        if merit(&several) > merit(&single) && merit(&several).0 > 0 { several } else { single }
    }

    /// Kernels first, since their clock matters most.
    fn by_kind(&self, is_wanted: impl Fn(CommandId) -> bool) -> Vec<Vec<CommandId>> {
        let mut kinds = BTreeMap::<Kind, Vec<_>>::new();
        for &id in self.readings.usable.iter().filter(|&&id| is_wanted(id)) {
            kinds.entry(self.model.commands[id].kind).or_default().push(id);
        }
        kinds.into_values().collect()
    }

    fn places(&self, origin: &Origin, id: CommandId) -> bool {
        origin.convert(self.model, id, self.times[id], self.readings.resolution).is_ok()
    }

    fn count_placed(&self, origin: &Origin, commands: &[CommandId]) -> usize {
        commands.iter().filter(|&&id| self.places(origin, id)).count()
    }

    fn strays(&self, origins: &[Origin], commands: &[CommandId]) -> Vec<CommandId> {
        let is_stray = |&id: &CommandId| !origins.iter().any(|origin| self.places(origin, id));
        commands.iter().copied().filter(is_stray).collect()
    }

    /// Adds clocks for as long as each places most of the commands that it is fitted for.
    fn find_origins(&self, kinds: &[Vec<CommandId>]) -> Vec<Origin> {
        let mut origins = Vec::new();
        let explaining = |commands: &[CommandId], stamps_queued, strays: &[CommandId]| {
            let origin = self.fit(commands, stamps_queued)?;
            (self.count_placed(&origin, strays) * 2 > strays.len()).then_some(origin)
        };
        for kind in kinds {
            let strays = self.strays(&origins, kind);
            if is_telling(&strays, kind) {
                origins.extend(explaining(kind, true, &strays));
            }
        }
        // A clock that is only a little off seems to place the early part of a backlog. So whole
        // kinds are tried first, and only then the strays alone.
        for whole_kinds in [true, false] {
            let (mut commands, mut strays, mut any_telling) = (Vec::new(), Vec::new(), false);
            for kind in kinds {
                let mut own = self.strays(&origins, kind);
                // An instant would fit any clock.
                own.retain(|&id| self.times[id].start < self.times[id].end);
                any_telling |= is_telling(&own, kind);
                commands.extend(if whole_kinds && !own.is_empty() { kind } else { &own });
                strays.extend(own);
            }
            if any_telling {
                commands.sort_unstable();
                origins.extend(explaining(&commands, false, &strays));
            }
        }
        origins
    }

    /// Gives each command to the clock that suits its kind best, of those that place it. Each clock
    /// is then fitted to its own commands.
    fn assign(&self, origins: Vec<Origin>) -> Vec<(Origin, Vec<CommandId>)> {
        let mut members = vec![Vec::new(); origins.len()];
        let mut strays = Vec::new();
        for kind in self.by_kind(|_| true) {
            let mut ranked = Vec::from_iter(0..origins.len());
            ranked.sort_by_cached_key(|&at| Reverse(self.count_placed(&origins[at], &kind)));
            for id in kind {
                match ranked.iter().find(|&&at| self.places(&origins[at], id)) {
                    Some(&at) => members[at].push(id),
                    None => strays.push(id),
                }
            }
        }
        let refit = |(origin, mut commands): (Origin, Vec<CommandId>)| {
            commands.sort_unstable();
            (self.fit(&commands, origin.stamps_queued).unwrap_or(origin), commands)
        };
        let parts = origins.into_iter().zip(members).filter(|part| !part.1.is_empty());
        let mut parts = Vec::from_iter(parts.map(refit));
        // To be told what is wrong with them.
        parts.iter_mut().take(1).for_each(|part| part.1.append(&mut strays));
        parts
    }
}

/// Whether these commands of a kind stand for another clock, rather than for a false answer or two.
fn is_telling(strays: &[CommandId], kind: &[CommandId]) -> bool {
    strays.len() >= kind.len().min(3)
}
