//! `failed-call`, for a command's times asked for before anything showed it to be complete. Some
//! drivers then refuse, and others answer with the times of an earlier command.

use super::facts::{Facts, Tally};
use super::{Finding, FindingKind};
use crate::graph::State;
use crate::model::decode::error_name;
use crate::model::{CallId, CommandId};
use indexmap::IndexMap;
use opencl_sys::CL_PROFILING_INFO_NOT_AVAILABLE as NOT_AVAILABLE;
use rustc_hash::{FxBuildHasher, FxHashSet};

pub fn find(facts: &Facts) -> Vec<Finding> {
    let model = facts.model;
    let is_early = |call: CallId, command| model.calls[call].start < facts.known_done(command);
    // The first and the last query of each command whose first came early.
    let mut early = IndexMap::<CommandId, [CallId; 2], FxBuildHasher>::default();
    for query in &model.time_queries {
        if let Some([_, last]) = early.get_mut(&query.command) {
            *last = query.last.max(*last);
        } else if is_early(query.call, query.command) {
            early.insert(query.command, [query.call, query.last]);
        }
    }
    // A line that asks until it gets an answer is a way to wait, and one that asks again after a
    // wait expects to be refused.
    let result = |call: CallId| model.calls[call].result();
    let retries = early
        .values()
        .filter(|&&[first, last]| result(first) == Some(NOT_AVAILABLE) && result(last) == Some(0));
    let retrying: FxHashSet<_> = retries.map(|&[first, _]| model.line_of(first)).collect();

    let mut tally = Tally::new();
    for (&command, &[first, last]) in &early {
        if matches!(result(first), Some(0 | NOT_AVAILABLE))
            && !retrying.contains(&model.line_of(first))
            && is_early(last, command)
            && facts.is_due(first, facts.known_done(command))
            && model.queues[model.commands[command].queue].profiles
            && facts.graph.state(command) != State::Failed
            && !facts.may_follow_unseen(first)
            // A wait before it, or the query that succeeds, may have been left out.
            && !model.is_paused_until(facts.call(command), facts.known_done(command))
        {
            tally.add(model.stack_of(first), 1, || describe(facts, first, command));
        }
    }
    tally.findings
}

fn describe(facts: &Facts, query: CallId, command: CommandId) -> Finding {
    let (call, label) = (&facts.model.calls[query], facts.model.label(command));
    let is_answered = call.result() == Some(0);
    let message = format!(
        "clGetEventProfilingInfo {} with {} because nothing had waited for the event of {}",
        if is_answered { "can fail" } else { "failed" },
        error_name(NOT_AVAILABLE),
        facts.describe(command)
    );
    let help = match () {
        () if call.depth > 0 => format!("ask in a CL_COMPLETE callback on the event of {label}"),
        () if facts.is_held_at(command, call.start) => format!(
            "ask only after setting the user event that holds {label} back, and then waiting for \
             its event"
        ),
        () => format!("ask only after a wait for {label}, such as clWaitForEvents on its event"),
    };
    let answered = "the driver answered in this run: either the command happened to be done, or \
                    the times are not its own";
    Finding::new(FindingKind::FailedCall, message, facts.cure_at(query, help))
        .at(query, "the times are asked for here")
        .at(facts.call(command), format!("{label} has times only once it is complete"))
        .about([command])
        .noting(is_answered.then(|| answered.into()))
}
