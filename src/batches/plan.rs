//! Where a batch ends, and what it hands on.

use super::{Batch, Limits};
use crate::check::Settled;
use crate::graph::State;
use crate::model::{CallId, CommandId, Cut, Ns};

/// The moments at which a batch can end.
pub struct Reach {
    /// The last.
    pub latest: Ns,
    /// A late one at which the host knows all earlier work to be complete; or else the last.
    pub best: Ns,
}

/// `None` if it should read on first. Work has its times and its waits only some time after its
/// enqueue, and an `open` call has no end yet. If it `must_end`, it goes without those.
pub fn reach(
    Batch { model, graph, .. }: &Batch,
    open: impl Iterator<Item = CallId>,
    limits: &Limits,
    must_end: bool,
) -> Option<Reach> {
    let began = model.part.batch.0;
    let first = model.calls.raw.partition_point(|call| call.start < began);
    let last = model.calls.len().checked_sub(limits.ahead).filter(|&last| last > first)?;
    let [middle, last] = [first.midpoint(last), last].map(|row| model.calls.raw[row].start);

    let own = model.commands.iter_enumerated().filter(|it| it.1.call.index() >= first);
    let has_run = |id| matches!(graph.state(id), State::Complete | State::Failed);
    let waiting = own.filter(|&(id, it)| it.kind.is_work() && !has_run(id)).map(|it| it.1.call);
    let waiting = waiting.map(|call| model.calls[call].start).next();
    if waiting.is_some_and(|time| time < middle) && !must_end {
        return None;
    }
    // A thread may be blocked for hours, so a call is waited for only if that costs little.
    let open = open.map(|call| model.calls[call].start).chain(waiting).filter(|&it| it >= middle);
    let latest = open.fold(last, Ns::min);

    let sure = Settled::new(model, graph).sure;
    let (mut all_done, mut drained, mut enqueue) = (Ns::MIN, None, None);
    for (id, command) in model.commands.iter_enumerated() {
        let start = model.calls[command.call].start;
        if (middle..=latest).contains(&start) && start > began {
            enqueue = Some(start);
            drained = enqueue.filter(|_| all_done <= start).or(drained);
        }
        // What nobody waits for is handed on wherever the cut is.
        all_done = all_done.max(Some(sure[id.index()]).filter(|&it| it != Ns::MAX).unwrap_or(0));
    }
    (latest > began).then(|| Reach { latest, best: drained.or(enqueue).unwrap_or(latest) })
}

pub fn cut_at(Batch { model, graph, .. }: &Batch, time: Ns, limits: &Limits) -> Cut {
    let Settled { sure, held } = Settled::new(model, graph);
    let row = model.calls.raw.partition_point(|call| call.start < time);
    let earliest = row.saturating_sub(limits.behind).max(model.part.first_dense.index()).min(row);
    let is_open = |id: CommandId, time| sure[id.index()] >= time;
    let mut open = model.commands.iter_enumerated().filter(|it| is_open(it.0, time));
    let in_flight = open.find(|it| it.1.call.index() >= earliest).map(|it| it.1.call.index());
    let lead = row.saturating_sub(limits.ahead / 4);
    let first_dense = in_flight.unwrap_or(row).min(lead).max(earliest);

    let since = model.start_of_row(CallId::new(first_dense)).min(time);
    let is_old = |&id: &CommandId| model.commands[id].call.index() < first_dense;
    let old = graph.topological().iter().filter_map(|&node| graph.node(node).command());
    let old = old.filter(is_old).filter(|&id| !model.commands[id].is_past);
    let mut in_flight = Vec::from_iter(old.clone().filter(|&id| is_open(id, since)));
    // Each goes before all that follow it. What a user event holds may yet explain a hang.
    let (mut excess, mut overflow) = (in_flight.len().saturating_sub(limits.carried), 0);
    in_flight.retain(|&id| {
        let goes = excess > 0 && !held.contains(&id);
        let touches = !model.access_sets[model.commands[id].accesses].is_empty();
        excess -= usize::from(goes);
        overflow += usize::from(goes && touches);
        !goes
    });
    Cut {
        time,
        first_dense,
        in_flight: in_flight.into_iter().collect(),
        failed: old.filter(|&id| graph.state(id) == State::Failed).collect(),
        overflow,
        sites: model.calls.raw[..first_dense].iter().map(|call| call.site).collect(),
        room: limits.carried,
    }
}
