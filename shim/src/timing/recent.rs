//! What a thread has lately learnt, so that an untimed enqueue takes no lock. A locked instruction
//! is dear right after a GPU driver's writes to its command buffer.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

static GENERATION: AtomicU32 = AtomicU32::new(0);

/// A queue or kernel has come or gone, so an address may mean something else.
pub fn forget_recent() {
    GENERATION.fetch_add(1, Relaxed);
}

/// A few keys for which some fact is known to hold. No key is 0.
#[derive(Default)]
pub struct Recent {
    generation: u32,
    keys: [u64; 32],
}

impl Recent {
    /// Whether the fact holds, asking `find_out` only if that is not known.
    #[inline]
    pub fn holds(&mut self, key: u64, find_out: impl FnOnce() -> bool) -> bool {
        let generation = GENERATION.load(Relaxed);
        if self.generation != generation {
            *self = Self { generation, ..Self::default() };
        }
        let slot = &mut self.keys[(key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 59) as usize];
        if *slot == key && key != 0 {
            return true;
        }
        let _errno = crate::os::Errno::keep();
        let holds = find_out();
        if holds {
            *slot = key;
        }
        holds
    }
}
