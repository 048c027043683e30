//! Where a recording of only a part of the run left calls out.
//!
//! Unlike lost records, a pause leaves the objects known, and does not keep a check from passing.
//! But nothing that spans one is proved: any wait, flush, write or release may lie in it.

use super::{CallId, Model, Ns, Process};
use crate::diagnostic::Windows;

/// A stretch in which a process's calls were not recorded, or were dropped by `--last`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pause {
    /// The end of the last call before it; `Ns::MIN` if the trace has none.
    pub start: Ns,
    /// When the next window began; `Ns::MAX` if none did.
    pub end: Ns,
}

impl Process {
    /// Whether calls may have been left out between two moments. The stand-ins for earlier calls lie
    /// at a pause's end, and count as inside it.
    #[inline]
    pub(crate) fn is_paused_between(&self, from: Ns, to: Ns) -> bool {
        let next = self.pauses.partition_point(|pause| pause.end < from);
        self.pauses.get(next).is_some_and(|pause| pause.start < to.max(from))
    }

    /// Whether it ran on after its last window.
    pub(crate) fn ends_paused(&self) -> bool {
        self.pauses.last().is_some_and(|pause| pause.end == Ns::MAX)
    }
}

impl Model {
    /// Whether calls of a call's process may have been left out from its start until a moment.
    #[inline]
    pub(crate) fn is_paused_until(&self, call: CallId, to: Ns) -> bool {
        self.process_of(call).is_paused_between(self.calls[call].start, to)
    }

    /// Which parts of the run it holds, unless that is all.
    pub(crate) fn windows(&self) -> Option<Windows> {
        let between = |pause: &&Pause| pause.start != Ns::MIN && pause.end != Ns::MAX;
        let partial = || self.processes.iter().filter(|it| !it.pauses.is_empty());
        let most = partial().map(|it| it.pauses.iter().filter(between).count()).max();
        let of_run = self.partial.filter(|_| !self.calls.is_empty());
        Some(Windows {
            count: Some(1 + most.or(of_run.map(|_| 0))?).filter(|_| self.part.is_last),
            lacks_start: of_run.is_some_and(|it| it.lacks_start)
                || partial().any(|it| it.pauses[0].start == Ns::MIN),
            lacks_end: of_run.is_some_and(|it| it.lacks_end) || partial().any(Process::ends_paused),
        })
    }

    /// Whether any calls were left out on purpose.
    pub(crate) fn has_pauses(&self) -> bool {
        self.processes.iter().any(|process| !process.pauses.is_empty())
    }
}
