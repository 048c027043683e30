//! Which callback made a call.

use crate::model::{CallId, Callback, CallbackId, Model, ThreadId};
use rustc_hash::FxHashMap;

pub struct Callbacks<'a> {
    model: &'a Model,
    /// The runs on each thread at each depth, which follow one another.
    runs: FxHashMap<(ThreadId, u8), Vec<CallbackId>>,
}

impl<'a> Callbacks<'a> {
    pub fn new(model: &'a Model) -> Self {
        let mut runs = FxHashMap::<_, Vec<_>>::default();
        for (id, callback) in model.callbacks.iter_enumerated() {
            runs.entry((callback.thread, callback.depth)).or_default().push(id);
        }
        Self { model, runs }
    }

    /// The innermost callback that was running on a call's thread.
    pub fn around(&self, call: CallId) -> Option<&'a Callback> {
        let (call, callbacks) = (&self.model.calls[call], &self.model.callbacks);
        let runs = self.runs.get(&(call.thread, call.depth.checked_sub(1)?))?;
        let begun = &runs[..runs.partition_point(|&id| callbacks[id].start <= call.start)];
        Some(&callbacks[*begun.last()?]).filter(|it| it.end.is_none_or(|end| call.start <= end))
    }
}
