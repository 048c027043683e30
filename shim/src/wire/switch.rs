//! The file through which the launcher and `clweave start` switch every process of a run.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

/// Its name in the folder of logs.
pub const SWITCH_FILE: &str = "switch";

/// What the file holds. All who use it map it.
#[repr(C)]
#[derive(Debug, Default, zerocopy::FromBytes)]
pub struct Switch {
    /// The count of stops in the upper half, then that of starts, and in the lowest bit whether the
    /// last of them was a start. So it only grows, and is 0 until the first.
    pub position: AtomicU64,
    /// Counts the starts, a program's own included. `--duration` runs from the latest.
    pub starts: AtomicU64,
}

impl Switch {
    /// Starts or stops the recording of every process.
    pub fn turn(&self, on: bool) {
        let turned = |old: u64| Some(if on { (old + 2) | 1 } else { (old + (1 << 32)) & !1 });
        let _ = self.position.fetch_update(SeqCst, SeqCst, turned);
        self.starts.fetch_add(on.into(), SeqCst);
    }

    /// Whether a position says to record; `None` if nobody has turned the switch.
    pub fn is_on(position: u64) -> Option<bool> {
        (position != 0).then_some(position & 1 != 0)
    }

    /// How many stops have led to a position.
    pub fn stops(position: u64) -> u64 {
        position >> 32
    }
}
