//! Which command an event stands for, to tell what a wait for it proves.

use crate::word_map::scatter;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const ENTRIES: usize = 1 << 13;

/// Where a command stands among the tickets of its queue. Tickets count up through the whole
/// process, so a position says nothing of a later queue at the same address.
#[derive(Clone, Copy)]
pub struct Position {
    /// The queue's handle.
    pub queue: u64,
    /// The commands with lower tickets are done when this one is; 0 if it waits for none of them.
    pub earlier: u64,
    /// Its own; 0 if it has none.
    pub ticket: u64,
}

/// The events that the program was lately handed, without locks. One that has dropped out proves
/// nothing, and its commands are left to a later wait or to the shim's thread.
pub struct Positions(Box<[[AtomicU64; 4]]>);

impl Default for Positions {
    fn default() -> Self {
        // SAFETY: they are integers.
        Self(unsafe { Box::new_zeroed_slice(ENTRIES).assume_init() })
    }
}

/// Tells an entry from another event's, and from one that is half written.
#[inline(always)]
fn seal(event: u64, [a, b, c]: [u64; 3]) -> u64 {
    event ^ a.rotate_left(13) ^ b.rotate_left(29) ^ c.rotate_left(47)
}

impl Positions {
    #[inline(always)]
    fn entry(&self, event: u64) -> &[AtomicU64; 4] {
        &self.0[(scatter(event as usize) >> 40) % ENTRIES]
    }

    /// `hides_times` says that the command's queue is profiled by us alone.
    #[inline(always)]
    pub fn set(&self, event: u64, position: Position, hides_times: bool) {
        let [a, b, c] =
            [position.queue, position.earlier, position.ticket << 1 | u64::from(hides_times)];
        for (word, value) in self.entry(event).iter().zip([seal(event, [a, b, c]), a, b, c]) {
            word.store(value, Relaxed);
        }
    }

    /// An event that is no command's has taken this address.
    pub fn forget(&self, event: u64) {
        if self.words(event).is_some() {
            self.entry(event).iter().for_each(|word| word.store(0, Relaxed));
        }
    }

    #[inline(always)]
    fn words(&self, event: u64) -> Option<[u64; 3]> {
        let [sealed, words @ ..] = self.entry(event).each_ref().map(|word| word.load(Relaxed));
        (event != 0 && sealed == seal(event, words)).then_some(words)
    }

    #[inline(always)]
    pub fn find(&self, event: u64) -> Option<Position> {
        let [queue, earlier, ticket] = self.words(event)?;
        Some(Position { queue, earlier, ticket: ticket >> 1 })
    }

    pub fn hides_times(&self, event: u64) -> Option<bool> {
        Some(self.words(event)?[2] & 1 != 0)
    }
}
