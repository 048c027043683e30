//! The things on a timeline, their names and where they lie.

use crate::Analysis;
use crate::clock::Quality;
use crate::graph::{Node, State};
use crate::model::*;
use crate::trace::file_name;

/// One thing on a timeline.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Item {
    Command(CommandId),
    Call(CallId),
    Callback(CallbackId),
    UserEvent(UserEventId),
    UnknownEvent(UnknownEventId),
    Range(u32),
    Loss(u32),
}

/// How far an item's times can be believed, and how it ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum ItemState {
    Plain,
    Inferred,
    /// It has no times, and stands at the earliest moment at which it could have happened.
    Untimed,
    /// It reaches to the end of its process.
    Unfinished,
    Failed,
}

/// Where an item lies in time.
#[derive(Debug, Clone, Copy)]
pub struct Shape {
    pub start: Ns,
    pub end: Ns,
    pub state: ItemState,
}

/// Looks up facts about the items of one trace.
#[derive(Clone, Copy)]
pub struct Items<'a> {
    pub analysis: &'a Analysis,
    pub model: &'a Model,
}

impl<'a> Items<'a> {
    pub fn new(analysis: &'a Analysis) -> Self {
        Self { analysis, model: &analysis.model }
    }

    /// The items that are neither commands nor calls, in the order of their numbers.
    pub fn others(self) -> impl Iterator<Item = Item> + 'a {
        let model = self.model;
        (model.callbacks.indices().map(Item::Callback))
            .chain(model.user_events.indices().map(Item::UserEvent))
            .chain(model.unknown_events.indices().map(Item::UnknownEvent))
            .chain((0..model.ranges.len() as u32).map(Item::Range))
            .chain((0..model.losses.len() as u32).map(Item::Loss))
    }

    /// Numbers all items densely: commands, then calls, then the [others](Self::others).
    pub fn number(self, item: Item) -> usize {
        let model = self.model;
        let calls = model.commands.len();
        let callbacks = calls + model.calls.len();
        let user_events = callbacks + model.callbacks.len();
        let unknown_events = user_events + model.user_events.len();
        let ranges = unknown_events + model.unknown_events.len();
        match item {
            Item::Command(id) => id.index(),
            Item::Call(id) => calls + id.index(),
            Item::Callback(id) => callbacks + id.index(),
            Item::UserEvent(id) => user_events + id.index(),
            Item::UnknownEvent(id) => unknown_events + id.index(),
            Item::Range(index) => ranges + index as usize,
            Item::Loss(index) => ranges + model.ranges.len() + index as usize,
        }
    }

    pub fn count(self) -> usize {
        self.number(Item::Loss(self.model.losses.len() as u32))
    }

    /// The item that shows a node. The command that finished last stands for a hub.
    pub fn of_node(self, node: Node) -> Option<Item> {
        let Analysis { model, graph, clock } = self.analysis;
        let node = graph.last_of(node, |node| clock.done(model, node));
        match node {
            Node::Command(id) => Some(Item::Command(id)),
            Node::UserEvent(id) => Some(Item::UserEvent(id)),
            Node::UnknownEvent(id) => Some(Item::UnknownEvent(id)),
            Node::Callback(id) => Some(Item::Callback(id)),
            _ => node.call(model).map(Item::Call),
        }
    }

    /// The item's name, not yet escaped.
    pub fn name(self, item: Item) -> &'a str {
        let model = self.model;
        match item {
            Item::Command(id) => model.readable_name(model.commands[id].name),
            Item::Call(id) => model.calls[id].function.name(),
            Item::Callback(id) => model.callbacks[id].kind.name(),
            Item::UserEvent(_) => "user event",
            Item::UnknownEvent(_) => "unknown event",
            Item::Range(index) => &model.ranges[index as usize].name,
            Item::Loss(_) => "lost records",
        }
    }

    /// `q2#41`, `call 9` or `user event 0`.
    pub fn id(self, item: Item) -> String {
        match item {
            Item::Command(id) => self.model.label(id).to_string(),
            Item::Call(id) => format!("call {}", self.model.call_number(id)),
            Item::Callback(id) => format!("callback {}", self.model.number(id)),
            Item::UserEvent(id) => format!("user event {}", self.model.number(id)),
            Item::UnknownEvent(id) => format!("unknown event {}", self.model.number(id)),
            Item::Range(index) => format!("range {index}"),
            Item::Loss(index) => format!("loss {index}"),
        }
    }

    /// The call that an item is, or that made, registered or first named it.
    pub fn call(self, item: Item) -> Option<CallId> {
        let model = self.model;
        match item {
            Item::Command(id) => Some(model.commands[id].call),
            Item::Call(id) => Some(id),
            Item::Callback(id) => model.callbacks[id].registered,
            Item::UserEvent(id) => Some(model.user_events[id].created),
            Item::UnknownEvent(id) => Some(model.unknown_events[id]),
            Item::Range(_) | Item::Loss(_) => None,
        }
    }

    pub fn shape(self, item: Item) -> Shape {
        let model = self.model;
        let on =
            |thread: ThreadId, start, end| self.span(model.threads[thread].process, start, end);
        let failed_if = |failed: bool, shape: Shape| match failed {
            true => Shape { state: ItemState::Failed, ..shape },
            false => shape,
        };
        match item {
            Item::Command(id) => self.command_shape(id),
            Item::Call(id) => {
                let call = &model.calls[id];
                let failed = call.result() != Some(0) && model.failure_of(id).is_some();
                let end = model.fold(id).map(|fold| fold.end).or(call.end());
                failed_if(
                    failed,
                    on(call.thread, call.start, end.filter(|_| !model.never_returned(id))),
                )
            }
            Item::Callback(id) => {
                let callback = &model.callbacks[id];
                on(callback.thread, callback.start, callback.end)
            }
            Item::UserEvent(id) => {
                let UserEvent { created, set, .. } = model.user_events[id];
                let (created, end) = (&model.calls[created], set.map(|it| model.calls[it.0].start));
                failed_if(
                    model.user_events[id].has_failed(),
                    on(created.thread, created.start, end),
                )
            }
            Item::UnknownEvent(id) => {
                let named = &model.calls[model.unknown_events[id]];
                Shape {
                    state: ItemState::Untimed,
                    ..on(named.thread, named.start, Some(named.start))
                }
            }
            Item::Range(index) => {
                let range = &model.ranges[index as usize];
                on(range.thread, range.start, range.end)
            }
            Item::Loss(index) => {
                let loss = &model.losses[index as usize];
                Shape { state: ItemState::Plain, ..self.span(loss.process, loss.start, loss.end) }
            }
        }
    }

    fn command_shape(self, id: CommandId) -> Shape {
        let Analysis { model, graph, clock } = self.analysis;
        let times = clock.placed(id);
        let process = model.threads[model.call_of(id).thread].process;
        let state = match (graph.state(id), clock.quality(id)) {
            (State::Unfinished, _) => return self.span(process, times.start, None),
            (State::Failed, _) => ItemState::Failed,
            (_, Quality::Measured) => ItemState::Plain,
            (_, Quality::Inferred) => ItemState::Inferred,
            (_, Quality::None) => ItemState::Untimed,
        };
        Shape { state, ..self.span(process, times.start, Some(times.end)) }
    }

    fn span(self, process: ProcessId, start: Ns, end: Option<Ns>) -> Shape {
        let state = if end.is_some() { ItemState::Plain } else { ItemState::Unfinished };
        let end = end.unwrap_or(self.model.processes[process].last_seen);
        Shape::new(start, end, state)
    }

    /// The file name of a process's program.
    pub fn program(self, process: ProcessId) -> &'a str {
        self.model.processes[process].argv.first().map_or("unknown program", |it| file_name(it))
    }

    /// `1024 × 768, in groups of 16 × 16`.
    pub fn work_size(size: &WorkSize) -> String {
        let product = |lengths: &[u64; 3]| {
            let used = lengths.iter().take(size.dimensions.into());
            used.map(u64::to_string).collect::<Vec<_>>().join(" × ")
        };
        match size.local {
            [0, ..] => product(&size.global),
            _ => format!("{}, in groups of {}", product(&size.global), product(&size.local)),
        }
    }

    /// One phrase for each access, such as `reads buffer 3 "input"`.
    pub fn accesses(self, set: AccessSetId) -> impl Iterator<Item = String> + 'a {
        self.model.access_sets[set].iter().map(move |access| {
            let memory = &self.model.memories[access.memory];
            let verb = match access.mode {
                Mode::Read => "reads",
                Mode::Write => "writes",
                Mode::MaybeWrite => "may write",
            };
            let label = memory.label.as_ref().map(|label| format!(" \"{label}\""));
            format!(
                "{verb} {} {}{}",
                memory.kind.name(),
                self.model.number(access.memory),
                label.unwrap_or_default()
            )
        })
    }
}

impl Shape {
    /// Thirteen days. Sums of a few such times are exact in JavaScript's numbers.
    pub const LATEST: Ns = 1 << 50;

    /// Forces even a damaged trace's times into order and into range.
    pub fn new(start: Ns, end: Ns, state: ItemState) -> Self {
        let start = start.clamp(0, Self::LATEST);
        Self { start, end: end.clamp(start, Self::LATEST), state }
    }
}
