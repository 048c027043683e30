//! The host memory that commands may write: a change there need not be the program's doing.

use crate::check::facts::Facts;
use crate::model::*;
use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ops::Range;

const ANYWHERE: Range<u64> = 0..u64::MAX;

/// What the commands so far may write, each part with when the host learnt that the last of its
/// writers was done.
#[derive(Clone, Default)]
struct Written {
    /// Disjoint ranges by start, with their ends.
    ranges: BTreeMap<u64, (u64, Ns)>,
    anywhere: Ns,
}

impl Written {
    fn overlapping(&self, range: Range<u64>) -> impl Iterator<Item = (u64, u64, Ns)> {
        let before = self.ranges.range(..range.end).rev();
        before
            .map(|(&start, &(end, done))| (start, end, done))
            .take_while(move |it| it.1 > range.start)
    }

    /// Ranges that overlap become one, which can only excuse more.
    fn add(&mut self, mut range: Range<u64>, mut done: Ns) {
        if range == ANYWHERE {
            self.anywhere = self.anywhere.max(done);
            return;
        }
        for (start, end, other) in Vec::from_iter(self.overlapping(range.clone())) {
            self.ranges.remove(&start);
            (range, done) = (range.start.min(start)..range.end.max(end), done.max(other));
        }
        self.ranges.insert(range.start, (range.end, done));
    }
}

pub struct CommandWrites<'a> {
    facts: &'a Facts<'a>,
    /// Where the host sees what each map or unmap covers.
    mapped: FxHashMap<CommandId, u64>,
    /// The first command that is not in `written` yet.
    next: CommandId,
    written: IndexVec<ProcessId, Written>,
}

impl<'a> CommandWrites<'a> {
    pub fn new(facts: &'a Facts<'a>) -> Self {
        let commands = |it: &Mapping| [Some(it.map), it.unmap].map(|id| Some((id?, it.address)));
        Self {
            facts,
            mapped: facts.model.mappings.iter().flat_map(commands).flatten().collect(),
            next: CommandId::new(0),
            written: index_vec![Written::default(); facts.model.processes.len()],
        }
    }

    /// Whether a command may have written the memory between the write's enqueue and the look.
    /// Changes must come in the order in which they were seen.
    pub fn explain(&mut self, change: &HostDataChange) -> bool {
        let model = self.facts.model;
        let process_of = |id| model.threads[model.call_of(id).thread].process;
        let is_before = |&id: &CommandId| {
            id < model.commands.next_idx() && model.call_of(id).start <= change.seen
        };
        let is_looking = |id: CommandId| Some(model.commands[id].call) == change.seen_in;
        while is_before(&self.next) && !is_looking(self.next) {
            for range in self.of(self.next) {
                self.written[process_of(self.next)].add(range, self.facts.known_done(self.next));
            }
            self.next += 1;
        }
        let (process, enqueued) = (process_of(change.command), model.call_of(change.command).start);
        let written = &self.written[process];
        // Other threads may have enqueued since the call that looked began.
        let meanwhile = (self.next.index() + 1..).map(CommandId::new).take_while(is_before);
        written.anywhere > enqueued
            || written.overlapping(change.address..change.end).any(|(.., done)| done > enqueued)
            || (meanwhile.filter(|&id| process_of(id) == process).flat_map(|id| self.of(id)))
                .any(|range| range.start < change.end && change.address < range.end)
    }

    /// Whether a writer may be among the commands that earlier batches have dropped. The last of
    /// each sort is still there.
    pub fn may_be_gone(&self, change: &HostDataChange) -> bool {
        let model = self.facts.model;
        let writes = |id: CommandId| {
            let meets = |it: &Range<u64>| it.start < change.end && change.address < it.end;
            self.of(id).iter().any(|range| id > change.command || meets(range))
        };
        let mut past = model.commands.indices().filter(|&id| model.commands[id].is_past);
        self.facts.call(change.command) < model.part.first_dense && past.any(writes)
    }

    fn of(&self, id: CommandId) -> Vec<Range<u64>> {
        let model = self.facts.model;
        let command = &model.commands[id];
        let function = model.call_of(id).function;
        let runs_code = command.kind == Kind::Kernel
            || function == Function::clEnqueueCommandBufferKHR
            || function.callback().is_some();
        if runs_code && !model.memory_is_known(id) {
            return vec![ANYWHERE];
        }
        let span = |start: u64, bytes| start..start.saturating_add(bytes);
        let reads = model.host_ends(id).iter().filter(|it| it.to_host).map(|it| it.address..it.end);
        let mapped = self.mapped.get(&id).map(|&address| span(address, command.bytes));
        let in_host_memory = model.access_sets[command.accesses].iter().filter_map(|access| {
            let address = model.memories[model.memories[access.memory].root].address?;
            let start = address.saturating_add(access.region.offset);
            (access.mode != Mode::Read).then(|| start..address.saturating_add(access.region.end()))
        });
        reads.chain(mapped).chain(in_host_memory).filter(|range| !range.is_empty()).collect()
    }
}
