//! A hash table for the hot path. The standard one points into the middle of its memory, which
//! valgrind would report as the program's leak.

/// Maps words other than 0 to values.
pub struct WordMap<V> {
    /// None, or a power of two of which at most half are taken. A free one has the key 0.
    slots: Vec<(usize, V)>,
    taken: usize,
}

impl<V> Default for WordMap<V> {
    fn default() -> Self {
        Self { slots: Vec::new(), taken: 0 }
    }
}

/// Spreads a word's bits over the high half.
#[inline(always)]
pub fn scatter(word: usize) -> usize {
    word.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// A key for some words.
#[inline(always)]
pub fn hash(words: &[usize]) -> usize {
    words.iter().fold(0, |hash: usize, &word| scatter(hash.rotate_left(26) ^ word)).max(1)
}

impl<V: Default> WordMap<V> {
    /// The slot that has the key, or else would get it.
    #[inline(always)]
    fn position(&self, key: usize) -> Option<usize> {
        let (mut index, mask) = (scatter(key) >> 40, self.slots.len().wrapping_sub(1));
        loop {
            index &= mask;
            let found = self.slots.get(index)?.0;
            if found == key || found == 0 {
                return Some(index);
            }
            index += 1;
        }
    }

    #[inline(always)]
    pub fn get(&self, key: usize) -> Option<&V> {
        let (found, value) = &self.slots[self.position(key)?];
        (*found != 0).then_some(value)
    }

    /// Adds or replaces a value.
    pub fn insert(&mut self, key: usize, value: V) {
        if 2 * self.taken >= self.slots.len() {
            let slots = (0..(2 * self.slots.len()).max(64)).map(|_| Default::default()).collect();
            let old = std::mem::replace(self, Self { slots, taken: 0 }).slots;
            old.into_iter().filter(|it| it.0 != 0).for_each(|(key, value)| self.insert(key, value));
        }
        if let Some(index) = self.position(key) {
            let (old, _) = std::mem::replace(&mut self.slots[index], (key, value));
            self.taken += usize::from(old == 0);
        }
    }

    pub fn len(&self) -> usize {
        self.taken
    }
}
