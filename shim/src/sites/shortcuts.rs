//! Knows a stack that has come before without walking it again. A walk gives the same frames
//! whenever it starts from the same place and reads the same words, and those are quick to compare.

use crate::arch::Frame;
use crate::os::Trail;
use crate::word_map::{WordMap, hash};

/// Stacks that start alike are told apart at up to so many callers.
const MOST_BRANCHES: usize = 6;
/// A thread forgets its shortcuts when they have more words than this.
const MOST_WORDS: usize = 1 << 16;

#[derive(Default)]
struct Shortcut {
    start: Box<[usize]>,
    trail: Trail,
    site: u32,
}

#[derive(Default)]
pub struct Shortcuts {
    by_key: WordMap<Shortcut>,
    words: usize,
}

/// Where a shortcut for the stack at hand can go.
pub struct Vacancy(usize);

impl Shortcuts {
    /// The site of a call's stack. `start` is all that decides it, apart from the stack's words.
    #[inline(always)]
    pub fn find(&self, start: &[usize], call: Frame) -> Result<u32, Option<Vacancy>> {
        let mut key = hash(start);
        for _ in 0..MOST_BRANCHES {
            let shortcut = self.by_key.get(key).ok_or(Some(Vacancy(key)))?;
            if !shortcut.start.iter().eq(start) {
                break;
            }
            match shortcut.trail.first_difference(call) {
                None => return Ok(shortcut.site),
                Some(word) => key = hash(&[key, word]),
            }
        }
        Err(None)
    }

    pub fn insert(&mut self, Vacancy(key): Vacancy, start: &[usize], trail: Trail, site: u32) {
        self.words += start.len() + trail.words();
        if self.words > MOST_WORDS {
            return *self = Self::default();
        }
        self.by_key.insert(key, Shortcut { start: start.into(), trail, site });
    }
}
