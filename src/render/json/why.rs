//! `why --json`.

use super::Stream;
use super::site::Site;
use crate::clock::Quality;
use crate::explain::{Basis, Step};
use crate::graph::NodeLabel;
use crate::model::{Ns, ThreadId};
use crate::render::why::Why;
use serde::Serialize;

/// What held a command up.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Chain<'a> {
    /// Whether the commands' times were measured.
    basis: Basis,
    /// The command, then what it waited for last, and so on back to the start. It is never cut short.
    chain: Stream<'a, ChainStep<'a>>,
}

/// A command, or a step of the host.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct ChainStep<'a> {
    /// `q2#41` for a command. The host's steps have no `#`: `enqueue:9`, `return:12`, `user_event:0`.
    node: NodeLabel<'a>,
    /// A command's name, or the host's step in words.
    what: String,
    /// The whole C++ name of a kernel whose name is mangled.
    #[serde(skip_serializing_if = "Option::is_none")]
    demangled: Option<String>,
    /// When it began, in nanoseconds from the start of the trace; null if it has no time.
    start: Option<Ns>,
    /// When it ended; null if it has no time.
    end: Option<Ns>,
    /// Where a command's times come from; null for the host's steps.
    timing: Option<Quality>,
    /// The id of the call that it belongs to, if there is one.
    call: Option<u64>,
    /// The id of its thread, if it has one.
    thread: Option<ThreadId>,
    /// Where `call` was made; empty if there is no call.
    site: Site,
    /// Why it waited for the next step, such as `wait_list`; null for the last step.
    edge: Option<&'static str>,
    /// How long after the next step was done it began; null if either has no time.
    delay_ns: Option<Ns>,
    /// Everything else that it waited for, the latest first.
    others: Vec<OtherDependency<'a>>,
}

/// A dependency that was not the last to be done.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct OtherDependency<'a> {
    /// What the step waited for.
    node: NodeLabel<'a>,
    /// Why it did, such as `queue_order`.
    edge: &'static str,
    /// How much later this could have been done without delaying the step; null without times.
    slack_ns: Option<Ns>,
}

impl<'a> Chain<'a> {
    pub fn new(why: &'a Why) -> Self {
        let steps = why.explain.why(why.command).map(|step| ChainStep::new(why, &step));
        Self { basis: why.explain.basis(), chain: Stream::new(steps) }
    }
}

impl<'a> ChainStep<'a> {
    fn new(why: &'a Why, step: &Step) -> Self {
        let (model, node, times) = (why.model(), step.node, why.times(step.node));
        let command = node.command();
        let (call, name) = (node.call(model), command.map(|id| model.commands[id].name));
        let others = step.others.iter().map(|other| OtherDependency {
            node: other.node.label(model),
            edge: other.kind.name(),
            slack_ns: step.slack(other),
        });
        Self {
            node: node.label(model),
            what: name.map_or_else(|| why.what(node), |name| model.name_key(name).into()),
            demangled: name.and_then(|name| model.demangled_name(name)).map(Into::into),
            start: times.map(|(start, _)| start),
            end: times.map(|(_, end)| end),
            timing: command.map(|id| why.explain.analysis().clock.quality(id)),
            call: call.map(|call| model.call_number(call)),
            thread: why.explain.thread_of(node),
            site: call.map(|call| Site::of_call(model, call)).unwrap_or_default(),
            edge: step.last.map(|last| last.kind.name()),
            delay_ns: why.delay_of(step),
            others: others.collect(),
        }
    }
}
