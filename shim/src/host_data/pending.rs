//! The writes that are being watched. Nothing here walks them all: a wait costs only as much as
//! the writes that it ends or finds recent.

use std::collections::BTreeMap;

/// The most writes that are watched at once.
pub const MOST_WATCHED: usize = 1024;
/// A write is recent for this many waits, polls and callbacks that may be about other commands.
pub const COMPARISONS: u64 = 4;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Command {
    pub queue: u64,
    /// With `enqueue`, names it in the log.
    pub thread: u32,
    pub enqueue: u64,
}

/// What the program is about to know as done.
#[derive(Clone, Copy)]
pub enum Done {
    /// All commands of a queue.
    Queue(u64),
    /// Those that a new command of that queue must follow.
    InOrder(u64),
    /// Those that a command had to follow, of its own thread.
    Before(Command),
    /// The same, and the command itself.
    Through(Command),
}

pub struct Write<T> {
    pub command: Command,
    pub in_order: bool,
    pub data: T,
    /// `Pending::observations` at its enqueue.
    since: u64,
}

pub struct Pending<T> {
    /// By their numbers, so oldest first.
    writes: BTreeMap<u64, Write<T>>,
    /// The numbers, by whether the queue was in order and then by command.
    numbers: BTreeMap<(bool, Command), u64>,
    /// Counts the waits, polls and callbacks, from which the program can learn that a write is done.
    observations: u64,
}

impl<T> Default for Pending<T> {
    fn default() -> Self {
        Self { writes: BTreeMap::new(), numbers: BTreeMap::new(), observations: 0 }
    }
}

impl<T> Pending<T> {
    pub fn is_empty(&self) -> bool {
        self.writes.is_empty()
    }

    /// Gives the write that had to make room, if that was still due a comparison.
    pub fn add(&mut self, command: Command, in_order: bool, data: T) -> Option<Write<T>> {
        let number = self.writes.last_key_value().map_or(0, |(last, _)| last + 1);
        self.writes.insert(number, Write { command, in_order, data, since: self.observations });
        self.numbers.insert((in_order, command), number);
        let (&oldest, _) =
            self.writes.first_key_value().filter(|_| self.writes.len() > MOST_WATCHED)?;
        self.remove(oldest).filter(|it| self.observations - it.since < COMPARISONS)
    }

    fn remove(&mut self, number: u64) -> Option<Write<T>> {
        let write = self.writes.remove(&number)?;
        self.numbers.remove(&(write.in_order, write.command));
        Some(write)
    }

    /// Ends the watch of the writes that are done, and hands each over.
    pub fn take(&mut self, done: Done, mut each: impl FnMut(Write<T>)) {
        let whole = |queue| {
            let first = Command { queue, ..Command::default() };
            Some([first, Command { queue, thread: u32::MAX, enqueue: u64::MAX }])
        };
        let up_to = |last| [Command { enqueue: 0, ..last }, last];
        let (in_order, out_of_order) = match done {
            Done::Queue(queue) => (whole(queue), whole(queue)),
            Done::InOrder(queue) => (whole(queue), None),
            Done::Before(it) => {
                (it.enqueue.checked_sub(1).map(|enqueue| up_to(Command { enqueue, ..it })), None)
            }
            Done::Through(it) => (Some(up_to(it)), Some([it, it])),
        };
        for (order, ends) in [(true, in_order), (false, out_of_order)] {
            let Some([first, last]) = ends else { continue };
            while let Some((&key, &number)) =
                self.numbers.range((order, first)..=(order, last)).next()
            {
                self.numbers.remove(&key);
                self.writes.remove(&number).into_iter().for_each(&mut each);
            }
        }
    }

    /// Counts an observation, and ends the watch of each recent write that `ends` picks.
    pub fn observe(&mut self, ends: impl FnMut(&Write<T>) -> bool) {
        self.observations += 1;
        let oldest = self.observations.saturating_sub(COMPARISONS);
        self.end_from_newest(|_, write| write.since >= oldest, ends);
    }

    /// Ends the watch of each of the `count` newest writes that `ends` picks.
    pub fn end_among_newest(&mut self, count: usize, ends: impl FnMut(&Write<T>) -> bool) {
        self.end_from_newest(|newer, _| newer < count, ends);
    }

    fn end_from_newest(
        &mut self,
        is_in_reach: impl Fn(usize, &Write<T>) -> bool,
        mut ends: impl FnMut(&Write<T>) -> bool,
    ) {
        let newest = self.writes.iter().rev().enumerate();
        let reached = newest.take_while(|(newer, (_, write))| is_in_reach(*newer, write));
        let Some((_, (&first, _))) = reached.last() else { return };
        let ended = self.writes.range(first..).filter(|(_, write)| ends(write));
        for number in Vec::from_iter(ended.map(|(&number, _)| number)) {
            self.remove(number);
        }
    }
}
