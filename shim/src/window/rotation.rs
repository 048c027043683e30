//! `--last`: cuts the log into parts, and drops those that are no longer needed.

use crate::log::Sink;
use crate::process::Process;
use crate::wire::Notice;
use crate::{lock, os};
use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The time that is kept spans this many parts, so up to one more is on disk.
const PARTS: u64 = 4;
/// A part ends early at this share of `--max-size`.
const LARGEST_SHARE: u64 = 16;

#[derive(Default)]
struct Kept {
    /// Each part's number, and when it began.
    recent: VecDeque<(u32, u64)>,
    /// Older ones, in which a call began that has not returned.
    blocked: Vec<u32>,
}

pub struct Rotation {
    /// How much is kept, in ns.
    last: u64,
    /// When the present part is to end.
    due: AtomicU64,
    kept: Mutex<Kept>,
}

impl Rotation {
    pub fn new(last: u64) -> Self {
        Self { last, due: u64::MAX.into(), kept: Mutex::default() }
    }

    pub fn is_due(&self, sink: &Sink) -> bool {
        os::monotonic() >= self.due.load(Relaxed)
            || sink.part_bytes() > sink.max_size / LARGEST_SHARE
    }

    /// Once a period's table is written. Only a call leads here, so a hang pushes nothing out.
    pub fn drop_old_parts(&self, process: &Process) {
        let (sink, now) = (&process.sink, os::monotonic());
        let Kept { recent, blocked } = &mut *lock(&self.kept);
        if recent.back().is_none_or(|&(part, _)| part != sink.part()) {
            recent.push_back((sink.part(), now));
        }
        self.due.store(recent[recent.len() - 1].1.saturating_add(self.last / PARTS), Relaxed);
        let in_use = process.threads.parts_with_open_calls();
        let mut keeps = |part: &u32| in_use.contains(part) || !sink.drop_part(*part);
        blocked.retain(&mut keeps);
        while recent.len() > 2
            && (now - recent[1].1 >= self.last || sink.size() > sink.max_size / 2)
        {
            if now - recent[1].1 < self.last {
                process.notice(Notice::LastShortened, &[]);
            }
            blocked.extend(recent.pop_front().map(|(part, _)| part).filter(&mut keeps));
        }
    }
}
