//! What a thread has lately looked up, so that an enqueue takes no lock.

use crate::word_map::scatter;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

static GENERATION: AtomicU32 = AtomicU32::new(0);

/// A queue or kernel has come or gone, so an address may mean something else.
pub fn forget_recent() {
    GENERATION.fetch_add(1, Relaxed);
}

/// Handles, and whatever else tells values apart.
pub type Key = [u64; 3];

/// A few values. One is taken out for use and put back afterwards, since a callback may make calls
/// in between.
pub struct Recent<T>(Box<[Option<Entry<T>>]>);

pub struct Entry<T> {
    key: Key,
    generation: u32,
    pub value: T,
}

impl<T> Recent<T> {
    /// `size` is a power of two.
    pub fn new(size: usize) -> Self {
        Self(std::iter::repeat_with(|| None).take(size).collect())
    }

    #[inline(always)]
    fn slot(&mut self, [a, b, c]: Key) -> &mut Option<Entry<T>> {
        let hash = scatter((a ^ b.rotate_left(11) ^ c) as usize);
        &mut self.0[(hash >> 40) & (self.0.len() - 1)]
    }

    /// The value for a key, asking `find` only if it is not here.
    #[inline(always)]
    pub fn take(&mut self, key: Key, find: impl FnOnce() -> Option<T>) -> Option<Entry<T>> {
        let generation = GENERATION.load(Relaxed);
        let [a, b, c] = key;
        let is_wanted = |it: &mut Entry<T>| {
            it.key[0] == a && it.key[1] == b && it.key[2] == c && it.generation == generation
        };
        if let Some(entry) = self.slot(key).take_if(is_wanted) {
            return Some(entry);
        }
        let _errno = crate::os::Errno::keep();
        Some(Entry { key, generation, value: find()? })
    }

    #[inline(always)]
    pub fn put_back(&mut self, entry: Entry<T>) {
        let slot = self.slot(entry.key);
        *slot = Some(entry);
    }
}
