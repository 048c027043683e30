//! The host polls for work that nobody flushed. Unlike a blocking call, a status query does not
//! even flush the queue of the event that it names.

use super::{cure, is_flushed_for};
use crate::check::facts::{Facts, Tally};
use crate::check::{Finding, FindingKind, Severity};
use crate::graph::Node;
use crate::model::{Call, CallId, CommandId, Event, Function, Model};
use rustc_hash::FxHashSet;

pub fn find(facts: &Facts, counted: &mut FxHashSet<CommandId>) -> Vec<Finding> {
    let (model, graph) = (facts.model, facts.graph);
    let (mut tally, mut visited) = (Tally::new(), FxHashSet::default());
    let awaited = awaited(facts);
    // These places poll only for a while, and then block.
    let blocks = awaited.iter().filter(|&&(poll, id)| {
        model.polls_in_vain(poll)
            && own_flush(model, poll, id).is_some_and(|it| it.function == Function::clWaitForEvents)
    });
    let blocking = FxHashSet::from_iter(blocks.map(|it| model.stack_of(it.0)));
    for (poll, polled) in awaited {
        // Each node, and whether no flush of a later command of its queue stands for its own.
        let mut stack = vec![(graph.command(polled), true)];
        while let Some((node, needs_flush)) = stack.pop() {
            let command = graph.node(node).command();
            if command.is_some_and(|id| facts.known_done(id) <= model.calls[poll].start) {
                continue;
            }
            if let Some(id) = command.filter(|_| needs_flush)
                && !is_flushed_for(model, id, poll)
                && counted.insert(id)
                && facts.is_due(poll, facts.end(poll))
            {
                let sites = [facts.call(id), poll].map(|it| model.stack_of(it));
                let is_harmless = blocking.contains(&sites[1])
                    && model.commands[id].queue == model.commands[polled].queue;
                tally.add((sites, is_harmless), 1, || {
                    let mut finding = describe(facts, id, polled, poll);
                    if is_harmless {
                        finding.severity = Severity::Note;
                        let why = "a clWaitForEvents follows these polls, and flushes that queue; \
                                   so on such a driver only the time of the polls is lost";
                        finding.notes.push(why.into());
                    }
                    finding
                });
            }
            if visited.insert(node) {
                let queue = |node| Node::command(node).map(|id| model.commands[id].queue);
                let own = queue(graph.node(node));
                let earlier = graph.awaited(node).map(|edge| edge.from);
                stack.extend(earlier.filter(|&from| graph.is_on_device(from)).map(|from| {
                    (
                        from,
                        own.zip(queue(graph.node(from))).is_some_and(|(own, other)| own != other),
                    )
                }));
            }
        }
    }
    tally.findings
}

/// Each poll that waits for a command, in order. On a quick driver a loop asks only once. So a
/// single query counts too if nothing else tells the program that the command is done, unless the
/// program was seen to go on there without the event.
fn awaited(facts: &Facts) -> Vec<(CallId, CommandId)> {
    let model = facts.model;
    let glances = FxHashSet::from_iter(&model.glances);
    let in_vain = (model.poll_loops.iter())
        .flat_map(|it| it.pending.iter().map(|&(event, _)| (it.call, event)));
    let all = model.done_polls().map(|it| (it.call, it.event)).chain(in_vain);
    let mut awaited = Vec::from_iter(all.filter_map(|(poll, event)| {
        let Event::Command(id) = event else { return None };
        let waits = model.poll_loop(poll).is_some()
            || model.part.is_last
                && model.process_of(poll).pauses.is_empty()
                && facts.graph.covering_wait(id).is_none()
                && !glances.contains(&poll);
        (waits && !model.process_of(poll).incomplete).then_some((poll, id))
    }));
    // A loop may flush only after a query, and so too late or never if the first finds it done.
    let flush = |poll, id| own_flush(model, poll, id).filter(|it| it.function == Function::clFlush);
    let flushes = awaited.iter().filter(|&&(poll, id)| {
        flush(poll, id).is_some_and(|it| Some(it.start) < model.calls[poll].end())
    });
    let flushing = FxHashSet::from_iter(flushes.map(|it| model.stack_of(it.0)));
    awaited.retain(|&(poll, id)| {
        model.fold(poll).is_some()
            || flush(poll, id).is_none() && !flushing.contains(&model.stack_of(poll))
    });
    awaited.sort_unstable();
    awaited
}

/// The call that flushed a command, if the polling thread made it after its first poll.
fn own_flush(model: &Model, poll: CallId, command: CommandId) -> Option<&Call> {
    let flush = &model.calls[model.flush_of(command).filter(|&flush| flush > poll)?];
    (flush.thread == model.calls[poll].thread).then_some(flush)
}

fn describe(facts: &Facts, unflushed: CommandId, polled: CommandId, poll: CallId) -> Finding {
    let (queue, is_loop) =
        (facts.model.commands[unflushed].queue, facts.model.poll_loop(poll).is_some());
    let needs =
        (unflushed != polled).then(|| format!(", which needs {}", facts.describe(unflushed)));
    let message = format!(
        "clGetEventInfo {}polls for {}{}, but nothing flushed {queue}",
        if is_loop { "" } else { "possibly " },
        facts.describe(polled),
        needs.unwrap_or_default(),
    );
    let help = cure(facts, unflushed, "polling")
        + "; a status query does not flush, so a driver that submits only when flushed never \
           completes the event";
    let once = "the first query found the event done, so the trace does not show whether the \
                program would have asked again; it is no fault if it would first have flushed or \
                blocked";
    Finding::new(FindingKind::MissingFlush, message, help)
        .at(facts.call(unflushed), format!("enqueued on {queue} and not flushed"))
        .at(poll, "the host polls here")
        .noting((!is_loop).then(|| once.to_owned()))
        .about([unflushed].into_iter().chain((unflushed != polled).then_some(polled)))
}
