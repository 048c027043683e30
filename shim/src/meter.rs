//! Measures the time that the shim itself takes, and writes it down so that it can be taken out.
//!
//! A frequent call is measured now and then, and any other each time. Work that comes in lumps,
//! such as collecting device times, has a record of its own.

use crate::clock;
use crate::log::Fields;
use crate::thread::{Local, Thread};
use crate::wire::Tag;

/// On average, one frequent call in so many is measured.
const PERIOD: u64 = 256;
/// A thread's first calls find every cache cold.
pub const FIRST_MEASURED: u32 = 32;

/// The ticks at which a measured call passed each point. All are 0 in any other.
#[derive(Default, Clone, Copy)]
pub struct Meter {
    began: u64,
    /// The time in its `Enter` record.
    entered: u64,
    forwarded: u64,
    returned: u64,
    /// [`Thread::spent`] at the last of those points. Lumps are not counted twice.
    spent: u64,
    is_sample: bool,
}

impl Meter {
    #[inline(always)]
    pub fn begin(local: &Local, is_frequent: bool) -> Self {
        if is_frequent && let Some(left) = local.unmeasured.get().checked_sub(1) {
            local.unmeasured.set(left);
            return Self::default();
        }
        if is_frequent {
            // Now, since the call may run callbacks that make calls, or be left by a jump.
            local
                .unmeasured
                .set((local.with(|thread| thread.sampler.next()) % (2 * PERIOD)) as u32);
        }
        Self { began: clock::tick(), is_sample: is_frequent, ..Self::default() }
    }

    #[inline(always)]
    pub fn is_on(&self) -> bool {
        self.began != 0
    }

    #[inline(always)]
    pub fn entered(&mut self, thread: &Thread) {
        if self.is_on() {
            (self.entered, self.spent) = (thread.chunk.tick(), thread.spent);
        }
    }

    #[inline(always)]
    pub fn before_driver(&mut self, local: &Local) {
        if self.is_on() && self.forwarded == 0 {
            let lumps = local.with(|thread| thread.spent) - self.spent;
            self.forwarded = clock::tick() - lumps;
        }
    }

    #[inline(always)]
    pub fn after_driver(&mut self, local: &Local) {
        if self.is_on() {
            self.returned = clock::tick();
            self.spent = local.with(|thread| thread.spent);
        }
    }

    /// Writes the record of a measured call that has returned.
    #[inline(never)]
    pub fn end(self, local: &Local) {
        let now = clock::tick();
        local.with(|thread| {
            if self.forwarded == 0 {
                return;
            }
            // A sample stands for calls that do not read the counter these four times.
            let reading = if self.is_sample { clock::ticks_to_read() } else { 0 };
            let parts = [
                self.entered.saturating_sub(self.began),
                self.forwarded.saturating_sub(self.entered + reading),
                now.saturating_sub(self.returned + reading + thread.spent - self.spent),
            ];
            thread.chunk.write(Tag::OwnTime, Fields::bound(3, 0), |fields| {
                parts.into_iter().for_each(|ticks| fields.number(ticks));
            });
        });
    }
}

impl Thread {
    /// Records a lump of the shim's work that has just ended.
    pub fn note_spent(&mut self, ticks: u64) {
        self.spent += ticks;
        self.chunk.write(Tag::Spent, Fields::bound(1, 0), |fields| fields.number(ticks));
    }
}

/// Does a lump of work, and gives how many ticks it took.
pub fn lump(local: &Local, work: impl FnOnce()) -> u64 {
    let (earlier, began) = (local.with(|thread| thread.spent), clock::tick());
    work();
    let took = clock::tick().saturating_sub(began);
    local.with(|thread| thread.note_spent(took.saturating_sub(thread.spent - earlier)));
    took
}
