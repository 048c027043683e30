//! Finds the pairs of unordered commands that touch the same bytes.
//!
//! Commands are taken in topological order. An access *hides* the earlier ones that are ordered
//! before it and that can conflict with nothing that it cannot. Whatever is ordered after it is
//! ordered after them, so they are looked at again only by a command that races with it. A sound
//! program thus costs a few look-ups for each access, and yet every racing pair can be found.

use super::live::{EntryId, LastRead, Live};
use super::overlap::{Overlap, covers, overlap};
use super::reach::Reach;
use crate::check::facts::Facts;
use crate::model::{Access, CommandId, MemoryId, Mode, Ns};
use index_vec::IndexVec;
use rustc_hash::FxHashMap;

/// The steps that the search may take: this many, and some more for each access.
const FIRST_STEPS: u64 = 20_000_000;
const STEPS_PER_ACCESS: u64 = 100;
/// Once this many steps have gone on commands that race, each access gets only its nearest pairs.
const LISTING_STEPS: u64 = 2_000_000;
const NEAREST_PAIRS: usize = 3;

const NONE: EntryId = EntryId::MAX;

/// One access of the past.
#[derive(Clone, Copy)]
struct Entry {
    command: CommandId,
    /// Its index in the command's access set.
    slot: u32,
    /// The first entry that it hides, and the next that is hidden along with it.
    hides: EntryId,
    sibling: EntryId,
}

/// Two conflicting accesses that nothing orders.
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub commands: [CommandId; 2],
    pub accesses: [&'a Access; 2],
    pub overlap: Overlap,
}

pub struct Detector<'a> {
    facts: &'a Facts<'a>,
    pub reach: Reach<'a>,
    /// Each map's unmap. A map's access lasts until that is done, or for ever.
    pub unmaps: FxHashMap<CommandId, Option<CommandId>>,
    history: Vec<Entry>,
    live: IndexVec<MemoryId, Option<Box<Live>>>,
    /// Entries to take out of `live` after a look-up, each with whether to keep it as hidden.
    retired: Vec<(EntryId, bool)>,
    /// No command that is still to come was enqueued before this.
    pub horizon: Ns,
    listing_steps: u64,
    /// The pairs found for the present command.
    pub pairs: Vec<Pair<'a>>,
    /// Whether some commands that race were not compared with all others.
    pub abridged: bool,
    /// How many accesses the budget cut short.
    pub unchecked: usize,
}

impl<'a> Detector<'a> {
    pub fn new(facts: &'a Facts<'a>, sure: &'a [Ns]) -> Self {
        Self {
            facts,
            reach: Reach::new(facts, sure, FIRST_STEPS),
            unmaps: facts.model.mappings.iter().map(|it| (it.map, it.unmap)).collect(),
            history: Vec::new(),
            live: facts.model.memories.iter().map(|_| None).collect(),
            retired: Vec::new(),
            horizon: Ns::MIN,
            listing_steps: 0,
            pairs: Vec::new(),
            abridged: false,
            unchecked: 0,
        }
    }

    /// Frees what is kept for an object that is not touched again.
    pub fn forget(&mut self, root: MemoryId) {
        self.live[root] = None;
    }

    /// Compares one access with the past, and makes it part of the past.
    pub fn touch(&mut self, root: MemoryId, command: CommandId, slot: usize) {
        self.reach.budget = self.reach.budget.max(self.reach.steps) + STEPS_PER_ACCESS;
        let id = self.history.len() as EntryId;
        self.history.push(Entry { command, slot: slot as u32, hides: NONE, sibling: NONE });
        let mut live = self.live[root].take().unwrap_or_default();
        let (steps, pairs) = (self.reach.steps, self.pairs.len());
        match self.access(id).mode {
            Mode::Read => self.read(&mut live, id),
            Mode::Write | Mode::MaybeWrite => self.write(&mut live, id),
        }
        if self.pairs.len() > pairs {
            self.listing_steps += self.reach.steps - steps;
        }
        self.live[root] = Some(live);
    }

    fn write(&mut self, live: &mut Live, id: EntryId) {
        let region = &self.access(id).region;
        self.compare(id, live.writes.near(region).chain(live.reads.near(region)));
        self.retire(live, id);
        live.writes.insert(region, id);
        live.write_log.push(id);
    }

    fn read(&mut self, live: &mut Live, id: EntryId) {
        let (command, region) = (self.history[id as usize].command, &self.access(id).region);
        let key = (self.facts.model.commands[command].queue, region.offset, region.end());
        let last = live.last_reads.get(&key).copied().filter(|last| {
            self.access(last.entry).region == *region
                && self.is_ordered(last.entry, command) == Some(true)
        });
        // The writes that the last such read was clear of, this one is clear of too.
        let since = last.and_then(|last| last.clear_of).map(|count| &live.write_log[count..]);
        let clear = match since.filter(|it| live.writes.near(region).nth(it.len()).is_some()) {
            Some(since) => self.compare(id, since.iter().rev().copied()),
            None => self.compare(id, live.writes.near(region)),
        };
        self.retired.extend(last.map(|last| (last.entry, true)));
        self.retire(live, id);
        live.reads.insert(region, id);
        let clear_of = clear.then_some(live.write_log.len());
        live.last_reads.insert(key, LastRead { entry: id, clear_of });
    }

    /// Compares an access with these entries, and with what those that race with it hide.
    /// Returns whether it is certainly clear of them all.
    fn compare(&mut self, id: EntryId, mut entries: impl Iterator<Item = EntryId>) -> bool {
        let (command, access) = (self.history[id as usize].command, self.access(id));
        let (mut hidden, mut found) = (Vec::new(), 0);
        while let Some((other, visible)) =
            (entries.next().map(|it| (it, true))).or_else(|| Some((hidden.pop()?, false)))
        {
            if found >= NEAREST_PAIRS && self.listing_steps > LISTING_STEPS {
                self.abridged = true;
                return false;
            }
            let (entry, earlier) = (self.history[other as usize], self.access(other));
            hidden.extend(Some(entry.sibling).filter(|&next| !visible && next != NONE));
            if self.last_of(other).is_some_and(|last| self.reach.sure[last.index()] <= self.horizon)
            {
                self.retired.extend(visible.then_some((other, false)));
                continue;
            }
            self.reach.steps += 1;
            let shared = overlap(&earlier.region, &access.region, &mut self.reach.steps);
            let ordered = match shared {
                _ if self.reach.steps > self.reach.budget => None,
                Overlap::Disjoint => continue,
                _ if earlier.mode == Mode::Read && access.mode == Mode::Read => continue,

                _ => self.is_ordered(other, command),
            };
            match ordered {
                None => {
                    self.unchecked += 1;
                    return false;
                }
                Some(true) => {
                    let hides =
                        access.mode != Mode::Read && covers(&access.region, &earlier.region);
                    self.retired.extend((visible && hides).then_some((other, true)));
                }
                Some(false) => {
                    hidden.extend(Some(entry.hides).filter(|&first| first != NONE));
                    if entry.command != command {
                        let (commands, accesses) = ([entry.command, command], [earlier, access]);
                        self.pairs.push(Pair { commands, accesses, overlap: shared });
                        found += 1;
                    }
                }
            }
        }
        found == 0
    }

    fn retire(&mut self, live: &mut Live, by: EntryId) {
        while let Some((id, hide)) = self.retired.pop() {
            let access = self.access(id);
            let ranges = if access.mode == Mode::Read { &mut live.reads } else { &mut live.writes };
            if ranges.remove(&access.region, id) && hide {
                self.history[id as usize].sibling = self.history[by as usize].hides;
                self.history[by as usize].hides = id;
            }
        }
    }

    /// Whether an access is over before a command starts, or is that command's own.
    fn is_ordered(&mut self, entry: EntryId, command: CommandId) -> Option<bool> {
        match self.last_of(entry) {
            Some(last) if last == command => Some(true),
            Some(last) => self.reach.is_before(last, command),
            None => Some(false),
        }
    }

    /// The command with which an access ends.
    fn last_of(&self, entry: EntryId) -> Option<CommandId> {
        self.end_of(self.history[entry as usize].command)
    }

    /// For a map its unmap, if it has one; otherwise the command itself.
    pub fn end_of(&self, command: CommandId) -> Option<CommandId> {
        self.unmaps.get(&command).copied().unwrap_or(Some(command))
    }

    fn access(&self, entry: EntryId) -> &'a Access {
        let (model, entry) = (self.facts.model, &self.history[entry as usize]);
        &model.access_sets[model.commands[entry.command].accesses][entry.slot as usize]
    }
}
