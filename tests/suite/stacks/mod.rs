//! What is recorded of each call's stack, before anything judges whose frame is whose.

mod export;
mod native;
mod python;

use crate::support::Recording;
use crate::trace::Frame;
use crate::wire::Function;

/// The system's id for the thread of each call of a function, and the call's frames.
fn calls_of(recording: &Recording, function: Function) -> Vec<(u64, Vec<Frame>)> {
    let model = recording.model();
    let calls = model.calls.iter_enumerated().filter(|(_, call)| call.function == function);
    let frames = |id| model.site_of(id).frames().cloned().collect();
    calls.map(|(id, call)| (model.threads[call.thread].tid, frames(id))).collect()
}

/// The frames of each `clFinish`.
fn finishes(recording: &Recording) -> Vec<Vec<Frame>> {
    calls_of(recording, Function::clFinish).into_iter().map(|(_, frames)| frames).collect()
}

/// The functions that have lines, which leaves out the C library's.
fn functions(frames: &[Frame]) -> String {
    let lined = frames.iter().filter(|frame| frame.line.is_some());
    Vec::from_iter(lined.filter_map(|frame| frame.function.as_deref())).join(" ")
}
