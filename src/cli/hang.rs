//! `record --hang-after`: says what a blocked call or a loop of polls waits for, while the program runs on.

use super::record::say;
use crate::batches::{Batch, Batches, Reading};
use crate::check::blocked_on;
use crate::graph::Graph;
use crate::model::{CallId, Ending, Model, Ns, wait_name};
use crate::record::{Error, Recording, monotonic};
use crate::render::findings;
use crate::render::width::Width;
use crate::render::words::{ThreadIds, duration};
use crate::trace::Trace;
use std::collections::HashSet;
use std::io::Write;
use std::time::Duration;

/// Returns when the program has ended.
pub fn watch(recording: &mut Recording, limit: Duration, threads: ThreadIds) -> Result<(), Error> {
    let mut reported = HashSet::new();
    while recording.wait_for_blocked_call(limit)? {
        let now = monotonic();
        match read(recording) {
            Ok(Batch { model, graph, .. }) => {
                let now = now.saturating_sub(model.origin) as Ns;
                let mut calls = overdue(&model, now, limit);
                calls.retain(|&call| reported.insert(model.call_number(call)));
                describe_blocked(&model, &graph, &calls, now, threads);
            }
            Err(error) => say(&format!("a call is blocked, but the logs cannot be read: {error}")),
        }
    }
    Ok(())
}

/// A thread that spins writes to its log all the time, and a block that is half written looks lost.
fn read(recording: &Recording) -> Result<Batch, crate::trace::Error> {
    let open = || {
        let trace = Trace::open(recording.logs())?;
        // The last batch has all that is still open, and what holds it.
        let last = Batches::new(&trace, &Reading::default()).last();
        last.expect("there is a first batch")
    };
    let is_torn = |model: &Model| model.lost_calls() && !model.poll_loops.is_empty();
    (0..2).try_fold(open()?, |last, _| if is_torn(&last.model) { open() } else { Ok(last) })
}

fn overdue(model: &Model, now: Ns, limit: Duration) -> Vec<CallId> {
    // The slack allows for the conversion of the program's cycle counter.
    let latest_start = now.saturating_sub(limit.mul_f64(0.9).as_nanos() as Ns);
    let open = model.calls.iter_enumerated().filter(|&(id, _)| model.never_returned(id));
    open.filter(|&(id, call)| {
        call.start <= latest_start && model.process_of(id).ending != Ending::Exited
    })
    .map(|(id, _)| id)
    .collect()
}

fn describe_blocked(model: &Model, graph: &Graph, calls: &[CallId], now: Ns, threads: ThreadIds) {
    for &id in calls {
        let call = &model.calls[id];
        say(&format!(
            "thread {} has been in {} at {} for {}; the program runs on",
            threads.label(model, call.thread),
            if model.poll_loop(id).is_some() {
                wait_name(call.function)
            } else {
                call.function.name()
            },
            model.site_of(id),
            duration(now.saturating_sub(call.start))
        ));
    }
    let text = findings::text(model, &blocked_on(model, graph, calls), threads);
    // A closed stderr must not end the recording.
    let _ = anstream::stderr().write_all(Width::of_stderr().fit(&text).as_bytes());
}
