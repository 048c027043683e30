//! `run-together`: work that shares no memory runs in turn, because the host waits between the
//! queues, or because it is all on one.

use super::{Advice, Cure, Evidence, Scope, Stall};
use crate::check::{Needs, Reliance};
use crate::explain::{Category, Changes};
use crate::model::{Command, Event, Kind, Ns, QueueId, SiteId};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// Transfers that only their queue keeps from overlapping its kernels.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OneQueue {
    /// The queue.
    pub queue: QueueId,
    /// The line with most of the time, of its writes and of its reads.
    pub transfers: Vec<(Kind, SiteId)>,
}

pub fn cures(scope: &Scope, stall: &Stall) -> bool {
    let model = scope.model;
    let follows_another_queue = |command: &Command| {
        let mut events = model.events(command.wait_list).iter();
        events.any(
            |it| matches!(*it, Event::Command(id) if model.commands[id].queue != command.queue),
        )
    };
    // Queues that events join are stages of one job, and are all fed already.
    stall.parts_queues && !scope.commands().any(|(_, command)| follows_another_queue(command))
}

/// The first line that sends host data to a queue just after the waits have delivered another's.
/// The host may have made the one from the other, which no trace shows.
pub fn relay(scope: &Scope, needs: &Needs) -> Option<SiteId> {
    let model = scope.model;
    let results = needs.reliances.iter().filter(|it| it.0 == Reliance::Result);
    let results = Vec::from_iter(results.flat_map(|it| &it.1).map(|&call| model.line_of(call)));
    let mut delivered = FxHashMap::default();
    scope.commands().find_map(|(_, command)| {
        let (thread, line) = (model.calls[command.call].thread, model.line_of(command.call));
        if results.contains(&line) {
            delivered.insert(thread, (command.queue, command.call));
            return None;
        }
        let &(_, read) = delivered.get(&thread).filter(|it| it.0 != command.queue)?;
        let used = model.access_sets[command.accesses].iter().map(|it| &model.memories[it.memory]);
        let mut filled = used.filter(|it| it.copies_host_data || it.uses_host_pointer);
        let made = filled.find_map(|it| it.created.filter(|&call| call > read));
        let sends = matches!(command.kind, Kind::Write | Kind::Unmap);
        sends.then_some(line).or(made.map(|call| model.line_of(call)))
    })
}

pub fn find(scope: &Scope) -> Vec<Advice> {
    let model = scope.model;
    let (mut times, mut barred) = (BTreeMap::<_, Ns>::new(), Vec::new());
    for (id, command) in scope.commands() {
        if matches!(command.kind, Kind::Write | Kind::Read) && !command.blocking {
            let time =
                times.entry((command.queue, command.kind as u8, model.line_of(command.call)));
            *time.or_default() += scope.length(id).min(scope.steady);
        }
        // Nothing says what such commands must follow.
        let is_known = model.memory_is_known(id) && model.unseen.working().next().is_none();
        if (command.out_of_order || !is_known) && !barred.contains(&command.queue) {
            barred.push(command.queue);
        }
    }
    let mut lines = Vec::from_iter(times.into_iter().filter(|it| it.1 >= scope.least));
    lines.retain(|((queue, ..), _)| !barred.contains(queue));
    lines.sort_by_key(|&((queue, kind, _), time)| (queue, kind, -time));
    lines.dedup_by_key(|&mut ((queue, kind, _), _)| (queue, kind));
    let queues = lines.chunk_by(|a, b| a.0.0 == b.0.0).take(4);
    Vec::from_iter(queues.map(|lines| {
        let kind = |kind| if kind == Kind::Write as u8 { Kind::Write } else { Kind::Read };
        let transfers = Vec::from_iter(lines.iter().map(|it| (kind(it.0.1), it.0.2)));
        let queue = lines[0].0.0;
        let changes = Changes { split_queues: vec![queue], ..Changes::default() };
        Advice {
            cure: Cure::RunTogether,
            part: Some(Category::Transfer),
            sites: transfers.iter().map(|it| it.1).collect(),
            gain: scope.overlap_gain(&changes, scope.steady),
            changes: Some(changes),
            evidence: Evidence::OneQueue(OneQueue { queue, transfers }),
        }
    }))
}
