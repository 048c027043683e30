//! A read that the host leaves out when it collects its results. The host waits for a later read,
//! and then reuses this one's memory, so there was no moment at which its data was safe to use.

use crate::check::facts::{Facts, Tally};
use crate::check::{Finding, FindingKind};
use crate::model::{CallId, CommandId, Function, Ns};
use std::collections::BTreeMap;

/// How many of the transfers after a read are looked at for one that the host waited for.
const FOLLOWING: usize = 16;

pub struct Unawaited {
    /// The later read that the host did wait for, and where.
    awaited: CommandId,
    pub wait: CallId,
    /// The next read into the same memory.
    next: CommandId,
}

pub fn find(facts: &Facts) -> BTreeMap<CommandId, Unawaited> {
    let (model, graph) = (facts.model, facts.graph);
    let (mut found, mut pending) = (BTreeMap::new(), BTreeMap::<_, usize>::new());
    for (index, transfer) in model.host_transfers.iter().enumerate() {
        let (next, call) = (transfer.command, model.call_of(transfer.command));
        let key = (model.threads[call.thread].process, transfer.address);
        if !transfer.to_host {
            // A write that sends the data on needs no wait of the host's.
            let end = transfer.address.saturating_add(model.commands[next].bytes);
            let sent =
                pending.range(..(key.0, end)).next_back().filter(|&(&(process, at), &read)| {
                    let read = model.host_transfers[read].command;
                    process == key.0 && key.1 < u64::saturating_add(at, model.commands[read].bytes)
                });
            sent.map(|(&key, _)| key).and_then(|key| pending.remove(&key));
            continue;
        }
        let earlier = match model.commands[next].blocking {
            true => pending.remove(&key),
            false => pending.insert(key, index),
        };
        let Some(earlier) = earlier else { continue };
        let read = model.host_transfers[earlier].command;
        if facts.known_done(read) <= call.start
            || model.process_of(facts.call(read)).incomplete
            || model.is_paused_until(facts.call(read), call.start)
        {
            continue;
        }
        let between = model.host_transfers[earlier + 1..index].iter().take(FOLLOWING);
        let collected = between.filter(|it| it.to_host).find_map(|it| {
            let wait = model.waits[graph.covering_wait(it.command)?].call;
            let in_time = model.calls[wait].end().unwrap_or(Ns::MAX) <= call.start;
            (in_time && model.calls[wait].thread == model.call_of(read).thread)
                .then_some(Unawaited { awaited: it.command, wait, next })
        });
        found.extend(collected.map(|it| (read, it)));
    }
    found
}

pub fn findings(facts: &Facts, reads: &BTreeMap<CommandId, Unawaited>) -> Vec<Finding> {
    let mut tally = Tally::new();
    for (&read, it) in reads.iter().filter(|it| facts.model.owns(facts.call(it.1.next))) {
        tally.add(facts.model.stack_of(facts.call(read)), 1, || it.describe(facts, read));
    }
    tally.findings
}

impl Unawaited {
    pub fn cure(&self, facts: &Facts, read: CommandId) -> String {
        let (label, site) = (facts.model.label(read), facts.model.site_of(self.wait));
        match facts.model.calls[self.wait].function {
            Function::clWaitForEvents => {
                format!("add the event of {label} to the clWaitForEvents at {site}")
            }
            other => format!("wait for the event of {label} beside the {} at {site}", other.name()),
        }
    }

    fn describe(&self, facts: &Facts, read: CommandId) -> Finding {
        let [label, awaited, next] =
            [read, self.awaited, self.next].map(|it| facts.model.label(it));
        let message = format!(
            "{} possibly races with the host: no wait covers it before {next} reads into the same \
             memory",
            facts.describe(read)
        );
        Finding::new(FindingKind::PossibleRace, message, self.cure(facts, read))
            .about([read, self.next])
            .at(facts.call(read), format!("{label} writes host memory"))
            .at(self.wait, format!("the host waits for {awaited}, which need not follow {label}"))
            .noting([format!("it is a race only if the host uses the data of {label}")])
    }
}
