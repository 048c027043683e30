//! How the host's own code may rely on what some waits cover.

use super::{Covered, Reliance};
use crate::check::facts::Facts;
use crate::graph::Node;
use crate::model::{
    CallId, CommandId, Ending, Event, Function, Kind, LoopEnd, MemoryId, MemoryKind, Model, Ns,
    PollLoop, SiteId, WaitId,
};
use crate::wire::Action;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use std::collections::BTreeMap;

struct Reliances<'a> {
    facts: &'a Facts<'a>,
    mapped: Mapped,
    /// The program's queries and callbacks, sorted by their commands.
    watchers: Vec<(CommandId, Reliance, CallId)>,
    /// The first call of each line that gives rise to a reliance, and how many do.
    lines: FxHashMap<(Reliance, SiteId), (CallId, usize)>,
}

/// The reliances, and the waits that cover their transfers again.
pub fn reliances(
    facts: &Facts,
    waits: &[WaitId],
    covered: &[Covered],
) -> (Vec<(Reliance, Vec<CallId>)>, Vec<CallId>) {
    let model = facts.model;
    let (mapped, watchers) = (Mapped::new(model), watchers(model));
    let mut found = Reliances { facts, mapped, watchers, lines: FxHashMap::default() };
    waits.iter().for_each(|&wait| found.wait(model.waits[wait].call));
    if waits.iter().all(|&wait| crate::check::pauses::is_at_edge(model, wait)) {
        found.add(Reliance::LostRecords, model.waits[waits[0]].call);
    }
    for it in covered {
        match it.node {
            Node::Command(command) => found.command(command, it),
            Node::UnknownEvent(id) => found.add(Reliance::UnknownEvent, model.unknown_events[id]),
            event => event.call(model).into_iter().for_each(|call| {
                found.add(Reliance::UserEvent, call);
            }),
        }
    }
    let mut lines = Vec::from_iter(found.lines);
    // The first is the one that is named, so it is the loop's and not the set-up's.
    lines.sort_unstable_by_key(|&(_, (call, count))| (Reverse(count), call));
    let mut calls = BTreeMap::<_, Vec<_>>::new();
    for ((reliance, _), (call, _)) in lines {
        let calls = calls.entry(reliance).or_default();
        // Only a few are ever named.
        calls.extend((calls.len() < 64).then_some(call));
    }
    // The cure for each of these is a wait that covers the command.
    if calls.keys().any(|&reliance| reliance < Reliance::Callback) {
        calls.remove(&Reliance::LastWait);
    }
    let only_transfers =
        calls.keys().all(|it| matches!(it, Reliance::Result | Reliance::WriteSource));
    let again = covered_again(model, covered).filter(|_| only_transfers).unwrap_or_default();
    (calls.into_iter().collect(), again)
}

impl Reliances<'_> {
    fn add(&mut self, reliance: Reliance, call: CallId) {
        self.lines.entry((reliance, self.facts.model.line_of(call))).or_insert((call, 0)).1 += 1;
    }

    fn wait(&mut self, call: CallId) {
        let model = self.facts.model;
        let found_no_success = |it: &PollLoop| !matches!(it.end, LoopEnd::Done(_, 0));
        if model.calls[call].result() != Some(0)
            || model.poll_loop(call).is_some_and(found_no_success)
        {
            self.add(Reliance::Failure, call);
        }
        if model.process_of(call).incomplete {
            self.add(Reliance::LostRecords, call);
        }
        if model.calls[call].function.action() == Action::Free {
            self.add(Reliance::Free, call);
        }
        for function in model.unseen.working_before(call) {
            self.add(Reliance::UnrecordedCall, function.lookup);
        }
    }

    fn command(&mut self, id: CommandId, covered: &Covered) {
        let model = self.facts.model;
        let (command, call) = (&model.commands[id], model.commands[id].call);
        if let Some(reliance) = transfer(model, id, covered) {
            self.add(reliance, call);
        }
        for access in
            model.access_sets[command.accesses].iter().filter(|_| command.kind != Kind::Map)
        {
            let root = model.memories[access.memory].root;
            if model.memories[root].kind == MemoryKind::Shared {
                self.add(Reliance::SharedMemory, call);
            } else if model.memories[root].uses_host_pointer {
                self.add(Reliance::HostPointer, call);
            } else if self.mapped.at(root, id) || model.memories[root].was_mapped_earlier {
                self.add(Reliance::MappedMemory, call);
            }
        }
        // Another API may be at the far end of a semaphore.
        if !model.memory_is_known(id) || command.kind == Kind::Other {
            self.add(Reliance::UnknownMemory, call);
        }
        if command.may_share_variables {
            self.add(Reliance::ProgramVariables, call);
        }
        let process = model.process_of(call);
        let exited = process.ending == Ending::Exited || process.exit_code.is_some();
        let exited = exited && !model.is_paused_until(call, Ns::MAX);
        if covered.later.is_none() && command.kind.is_work() && exited {
            self.add(Reliance::LastWait, call);
        }
        let first = self.watchers.partition_point(|watcher| watcher.0 < id);
        let count = self.watchers[first..].partition_point(|watcher| watcher.0 == id);
        for index in first..first + count {
            let (_, reliance, watcher) = self.watchers[index];
            if reliance == Reliance::Callback || follows_only(model, watcher, covered) {
                self.add(reliance, watcher);
            }
        }
    }
}

/// How the host may rely on a command that moves data to or from its own memory.
fn transfer(model: &Model, id: CommandId, covered: &Covered) -> Option<Reliance> {
    let (command, ends) = (&model.commands[id], model.host_ends(id));
    let wait = model.waits[covered.wait].call;
    // A blocking write gives its memory back when it returns, unless that is the wait to go.
    let holds_source = !command.blocking || wait == command.call;
    // A thread can tell another of its blocking transfer only after the call has returned.
    if command.blocking && model.calls[wait].thread != model.calls[command.call].thread {
        None
    } else if command.kind == Kind::Map || ends.iter().any(|end| end.to_host) {
        Some(Reliance::Result)
    } else {
        (holds_source && !ends.is_empty()).then_some(Reliance::WriteSource)
    }
}

/// Whether a query comes after the removed wait, with no other wait for its command before it.
fn follows_only(model: &Model, query: CallId, covered: &Covered) -> bool {
    let query = &model.calls[query];
    let call = |wait: WaitId| &model.calls[model.waits[wait].call];
    let precedes = |wait| call(wait).end().unwrap_or(Ns::MAX) <= query.start;
    precedes(covered.wait)
        && !covered.later.is_some_and(|wait| precedes(wait) && call(wait).thread == query.thread)
}

fn watchers(model: &Model) -> Vec<(CommandId, Reliance, CallId)> {
    let callbacks = model.callbacks.iter().filter_map(|it| it.registered.zip(it.event));
    let callbacks = callbacks.chain(model.pending_callbacks.iter().copied());
    let callbacks = callbacks.map(|(call, event)| (event, Reliance::Callback, call));
    let polls = model.done_polls().map(|it| (it.event, Reliance::Status, it.call));
    let times =
        model.time_queries.iter().map(|it| (Event::Command(it.command), Reliance::Times, it.call));
    let mut watchers = Vec::from_iter(
        (callbacks.chain(polls).chain(times))
            .filter_map(|(event, kind, call)| Some((Node::from(event).command()?, kind, call))),
    );
    watchers.sort_unstable();
    watchers
}

/// One later wait from each line, if they are all `clWaitForEvents`. A blocking
/// transfer is written to be used at once, whatever a binding waits for afterwards.
fn covered_again(model: &Model, covered: &[Covered]) -> Option<Vec<CallId>> {
    let transfers = covered.iter().filter_map(|it| {
        let id = it.node.command().filter(|&id| transfer(model, id, it).is_some())?;
        let later = it.later.filter(|_| !model.commands[id].blocking);
        let later = later.map(|wait| model.waits[wait].call);
        Some(later.filter(|&call| model.calls[call].function == Function::clWaitForEvents))
    });
    let (mut calls, mut lines) = (transfers.collect::<Option<Vec<_>>>()?, FxHashSet::default());
    calls.retain(|&call| lines.insert(model.line_of(call)));
    Some(calls)
}

/// For each object, its maps, each with the last unmap of it and of those before it.
struct Mapped(FxHashMap<MemoryId, Vec<(CommandId, usize)>>);

impl Mapped {
    fn new(model: &Model) -> Self {
        let mut roots = FxHashMap::<_, Vec<(CommandId, usize)>>::default();
        for mapping in &model.mappings {
            for access in &model.access_sets[model.commands[mapping.map].accesses] {
                let maps = roots.entry(model.memories[access.memory].root).or_default();
                let until = mapping.unmap.map_or(usize::MAX, CommandId::index);
                maps.push((mapping.map, maps.last().map_or(until, |last| until.max(last.1))));
            }
        }
        Self(roots)
    }

    /// Whether an object was mapped when a command was enqueued.
    fn at(&self, root: MemoryId, command: CommandId) -> bool {
        let maps = self.0.get(&root).map_or(&[][..], Vec::as_slice);
        let before = &maps[..maps.partition_point(|&(map, _)| map < command)];
        before.last().is_some_and(|&(_, until)| command.index() < until)
    }
}
