//! A chain of last-arriving dependencies, as text.

use super::terminal::{Printout, moment, place};
use super::words::{ThreadIds, counted, duration};
use crate::clock::Quality;
use crate::explain::{Basis, Dependency, Explain, Part, Step};
use crate::graph::{EdgeKind, Node, State};
use crate::model::{CommandId, LoopEnd, Model, Ns};

/// The steps that one screen shows from each end of a chain.
const FIRST_STEPS: usize = 14;
const LAST_STEPS: usize = 3;
/// A step amid a thread's own is only shown if it took this long.
const SMALL_STEP: Ns = 100_000;
/// The other dependencies of a step that its text names.
const OTHERS: usize = 3;

/// What held one command up.
#[derive(Debug, Clone, Copy)]
pub struct Why<'a> {
    /// The trace.
    pub explain: &'a Explain<'a>,
    /// The command.
    pub command: CommandId,
    /// Which number stands for a thread.
    pub thread_ids: ThreadIds,
}

impl Why<'_> {
    pub(super) fn model(&self) -> &Model {
        &self.explain.analysis().model
    }

    /// The chain as styled text, whole or with its middle left out.
    pub fn text(&self, whole: bool) -> String {
        let mut out = Printout::default();
        out.paragraph(&format!("{} ", self.model().label(self.command)), &self.summary());
        let call = self.model().commands[self.command].call;
        out.paragraph(
            "",
            &format!("It comes from {}.", self.thread_ids.origin(self.model(), call)),
        );
        out.gap();
        let (mut rows, mut tail, mut left_out) = (Vec::new(), std::collections::VecDeque::new(), 0);
        let (mut small, mut by_thread) = (0, false);
        let (mut earliest, mut goes_on) = (self.command, false);
        let steps = self.explain.why(self.command).filter(|step| {
            (earliest, goes_on) = (step.node.command().unwrap_or(earliest), step.last.is_some());
            let by_thread_too = step.last.is_some_and(|last| last.kind == EdgeKind::Thread);
            let minor = std::mem::replace(&mut by_thread, by_thread_too)
                && by_thread_too
                && self.delay_of(step) < Some(SMALL_STEP)
                && !whole;
            small += usize::from(minor);
            !minor
        });
        for (index, step) in steps.enumerate() {
            if whole || index < FIRST_STEPS {
                rows.extend(self.rows(&step));
                continue;
            }
            tail.push_back(step);
            if tail.len() > LAST_STEPS {
                tail.pop_front();
                left_out += 1;
            }
        }
        if left_out > 0 {
            rows.push(remark_row(format!("... {} (--all)", counted(left_out, "more step"))));
        }
        rows.extend(tail.iter().flat_map(|step| self.rows(step)));
        out.table(&[">at", ">took", "node", "where", "what"], rows.into_iter(), usize::MAX);
        out.gap();
        if goes_on {
            let more = (earliest != self.command).then(|| {
                format!("; ask why {} to follow it further", self.model().label(earliest))
            });
            let end = "the chain goes on before the part of this long trace that was read";
            out.paragraph("Note: ", &format!("{end}{}.", more.unwrap_or_default()));
        }
        if small > 0 {
            out.paragraph(
                "Note: ",
                &format!("--all adds {} of the host.", counted(small, "short step")),
            );
        }
        match self.explain.basis() {
            Basis::Measured => {}
            Basis::Estimated => out.paragraph("Note: ", "times marked ~ are estimates, and so is what came last."),
            Basis::NeedsTimes => out.paragraph("Note: ", "telling what came last needs times, and this trace has none; the chain follows the order of calls."),
        }
        out.finish()
    }

    fn summary(&self) -> String {
        let (analysis, id) = (self.explain.analysis(), self.command);
        let (model, times) = (self.model(), analysis.clock.placed(id));
        let enqueued =
            format!("({}) was enqueued at {}", model.shown_name_of(id), moment(times.queued));
        let last = self.explain.last_dependency(Node::Command(id));
        match (analysis.graph.state(id), analysis.clock.quality(id), last) {
            (State::Unfinished, _, Some(last @ Dependency { at: None, .. })) => {
                format!(
                    "{enqueued} and never finished: it still waited for {}.",
                    self.name(last.node)
                )
            }
            (State::Complete, Quality::Measured | Quality::Inferred, Some(last))
                if self.explain.basis() != Basis::NeedsTimes =>
            {
                let ready = last.at.unwrap_or(times.start).clamp(times.queued, times.start);
                let held = (last.kind != EdgeKind::Enqueue).then(|| {
                    format!(
                        "{} waiting for {}",
                        duration(ready - times.queued),
                        self.name(last.node)
                    )
                });
                let delays = self
                    .explain
                    .start_delay(id, ready)
                    .map(|it| format!("{} {}", duration(it.end - it.start), self.delay(it.part)));
                let parts = Vec::from_iter(held.into_iter().chain(delays)).join(", then ");
                let parts = if parts.is_empty() { parts } else { format!(": {parts}") };
                format!(
                    "{enqueued} and started {} later{parts}.",
                    duration(times.start - times.queued)
                )
            }
            (state, ..) => {
                format!("{enqueued}; its state is {}, and it has no measured times.", state.name())
            }
        }
    }

    fn delay(&self, part: Part) -> String {
        match part {
            Part::DeviceBusy { by, .. } => {
                format!("while the device ran {}", self.name(Node::Command(by)))
            }
            Part::FirstLaunch(_) => "in its first launch, which compiles".into(),
            Part::Unflushed(_) => "until the host flushed".into(),
            Part::Paused(_) => "perhaps behind work that was not recorded".into(),
            _ => "in the driver".into(),
        }
    }

    fn name(&self, node: Node) -> String {
        let (model, label) = (self.model(), node.label(self.model()));
        match node {
            Node::Command(id) => format!("{label} ({})", model.shown_name_of(id)),
            Node::UserEvent(id) => {
                format!("the user event made at {}", model.site_of(model.user_events[id].created))
            }
            _ => label.to_string(),
        }
    }

    pub(super) fn what(&self, node: Node) -> String {
        let model = self.model();
        let function = node.call(model).map_or("", |call| model.calls[call].function.name());
        let polling = node.call(model).and_then(|call| model.poll_loop(call));
        match node {
            Node::Command(id) => model.shown_name_of(id).into(),
            Node::Enqueue(id) => format!("host enqueues {}", model.label(id)),
            Node::WaitEntry(_) if polling.is_some() => "host begins to poll".into(),
            Node::WaitReturn(_) if let Some(polling) = polling => match polling.end {
                LoopEnd::Done(..) => "polling finds an event done".into(),
                LoopEnd::GaveUp | LoopEnd::Never => "host polls for the last time, in vain".into(),
            },
            Node::WaitEntry(_) => format!("host enters {function}"),
            Node::WaitReturn(_) => format!("{function} returns"),
            Node::UserEvent(id) if model.user_events[id].set.is_none() => {
                "user event, never set".into()
            }
            Node::UserEvent(_) => "host sets the user event".into(),
            Node::Poll(_) => "host sees an event done".into(),
            Node::Callback(_) => "callback begins".into(),
            Node::UnknownEvent(_) | Node::Hub(_) => "event from outside the trace".into(),
        }
    }

    /// When a node began and ended.
    pub(super) fn times(&self, node: Node) -> Option<(Ns, Ns)> {
        match node {
            Node::Command(id) => {
                self.explain.analysis().clock.times(id).map(|it| (it.start, it.end))
            }
            _ => node.host_time(self.model()).map(|time| (time, time)),
        }
    }

    pub(super) fn delay_of(&self, step: &Step) -> Option<Ns> {
        Some((self.times(step.node)?.0 - step.last?.at?).max(0))
    }

    fn rows(&self, step: &Step) -> Vec<Vec<String>> {
        let (model, node, times) = (self.model(), step.node, self.times(step.node));
        let inferred = matches!(node, Node::Command(id) if self.explain.analysis().clock.quality(id) == Quality::Inferred);
        let about = if inferred { "~" } else { "" };
        let at = times.map(|(start, _)| format!("{about}{}", moment(start)));
        let took = times
            .filter(|(start, end)| end > start)
            .map(|(start, end)| format!("{about}{}", duration(end - start)));
        let line = node.call(model).map(|call| place(model.site_of(call)));
        let mut what = self.what(node);
        let thread = self
            .explain
            .thread_of(node)
            .filter(|_| model.threads.len() > 1 && node.host_time(model).is_some());
        what.extend(thread.map(|thread| format!(" on {}", self.thread_ids.label(model, thread))));
        what.extend(self.delay_of(step).zip(step.last).map(|(delay, last)| {
            format!(", {} after {}", duration(delay), reason(self.explain, node, last))
        }));
        let [at, took, line] = [at, took, line].map(Option::unwrap_or_default);
        let mut rows = vec![vec![at, took, node.label(model).to_string(), line, what]];
        let slack = |other: &Dependency| {
            let name = if other.kind == EdgeKind::Enqueue {
                "its enqueue".into()
            } else {
                other.node.label(model).to_string()
            };
            Some(format!("{name} {}", duration(step.slack(other)?)))
        };
        let others: Vec<_> = step
            .others
            .iter()
            .filter(|other| other.kind != EdgeKind::Thread)
            .filter_map(slack)
            .collect();
        if !others.is_empty() && self.explain.basis() != Basis::NeedsTimes {
            let more = if others.len() > OTHERS {
                format!(", +{}", others.len() - OTHERS)
            } else {
                String::new()
            };
            rows.push(remark_row(format!(
                "  slack: {}{more}",
                others[..others.len().min(OTHERS)].join(", ")
            )));
        }
        rows
    }
}

fn remark_row(text: String) -> Vec<String> {
    vec![String::new(), String::new(), String::new(), String::new(), text]
}

/// What the next step of a chain is to this one.
fn reason(explain: &Explain, node: Node, last: Dependency) -> &'static str {
    let across = || explain.process_of(node) != explain.process_of(last.node);
    match last.kind {
        EdgeKind::WaitList | EdgeKind::UnknownEvent => "its wait list",
        EdgeKind::UserEvent => "its user event",
        EdgeKind::QueueOrder => "its queue's previous command",
        EdgeKind::Barrier => "a barrier's order",
        EdgeKind::Semaphore => "its semaphore",
        EdgeKind::Enqueue => "its enqueue",
        EdgeKind::Thread => "the thread's last step",
        EdgeKind::HostWait | EdgeKind::Polled | EdgeKind::Callback => "what it waited for",
        EdgeKind::Observed => match (node, last.node) {
            (Node::UserEvent(_), Node::Enqueue(_) | Node::WaitEntry(_)) => {
                "it was first waited for"
            }
            _ if across() => "the step below, in a process that it seems to have waited for",
            _ => "the step below, which it seems to have waited for",
        },
    }
}
