//! How much of each thread's time was clweave's doing.

use super::{CallId, Model, Ns};

/// What recording added around one call: the shim's own work, and the driver's over timing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Added {
    /// Between the call's start and its end, and never more than that.
    pub inside: Ns,
    /// Between its end and the start of the thread's next call, and never more than that.
    pub after: Ns,
}

impl Model {
    /// Whether the trace says what recording added.
    pub(crate) fn says_added(&self) -> bool {
        !self.added.is_empty()
    }

    /// What recording added around a call. Traces of format 1 do not say, and give 0.
    #[inline]
    pub(crate) fn added(&self, call: CallId) -> Added {
        let [inside, after] = self.added.get(call.index()).copied().unwrap_or_default();
        Added { inside: inside.into(), after: after.into() }
    }
}
