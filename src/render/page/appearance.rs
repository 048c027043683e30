//! How each shape is drawn: a name, one of the styles of `web/src/theme.js`, and a state.

use crate::explain::{IdleGap, Part};
use crate::model::{CallId, Kind, WaitId};
use crate::render::timeline::{Item, ItemState, Items};
use crate::wire::Action;

/// How a slot is drawn. Slots that are drawn alike share one.
#[derive(Clone, Copy, PartialEq, Eq, Hash, serde::Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Appearance<'a> {
    pub name: &'a str,
    /// A key of `STYLES` in theme.js.
    pub style: &'static str,
    pub state: ItemState,
}

impl<'a> Appearance<'a> {
    pub fn plain(name: &'a str, style: &'static str) -> Self {
        Self { name, style, state: ItemState::Plain }
    }

    pub fn of_item(items: Items<'a>, item: Item, state: ItemState) -> Self {
        let style = match item {
            Item::Command(id) => command_style(items.model.commands[id].kind),
            Item::Call(id) => call_style(items, id),
            Item::Callback(_) => "callback",
            Item::UserEvent(_) | Item::UnknownEvent(_) => "user",
            Item::Range(_) => "range",
            Item::Loss(_) => "lost",
        };
        Self { name: items.name(item), style, state }
    }

    /// Nothing is drawn while the queue's process is away.
    pub fn of_gap(IdleGap { cause, compiling, .. }: IdleGap) -> Option<Self> {
        if compiling {
            return Some(Self::plain("compiling", "compiler"));
        }
        Some(Self::plain(
            cause.name(),
            ["host", "queue", "idle-user", "driver"].get(cause as usize)?,
        ))
    }

    /// The appearance of a stretch of the critical path, and the item in whose row it runs.
    pub fn of_part(items: Items<'a>, part: Part) -> Option<(Self, Item)> {
        let waiting = |wait: WaitId| Item::Call(items.model.waits[wait].call);
        let (name, style, item) = match part {
            Part::Command(id) => {
                let item = Item::Command(id);
                return Some((Self::of_item(items, item, items.shape(item).state), item));
            }
            Part::Host { until, .. } => ("host code", "host", Item::Call(until?)),
            Part::After(call) => ("host code", "host", Item::Call(call)),
            Part::BetweenProcesses(call) => ("between processes", "call", Item::Call(call)),
            Part::Build(call) => ("program build", "build", Item::Call(call)),
            Part::Paused(call) => ("not recorded", "build", Item::Call(call)),
            Part::Load(call) => ("driver loading", "build", Item::Call(call)),
            Part::FirstLaunch(id) => ("first-launch compilation", "build", Item::Command(id)),
            Part::Unflushed(id) => ("held until flushed", "driver", Item::Command(id)),
            Part::DeviceBusy { command, .. } => ("device busy", "queue", Item::Command(command)),
            Part::Launch(id) => ("driver latency", "driver", Item::Command(id)),
            Part::Wake(wait) => ("driver latency", "driver", waiting(wait)),
            Part::Polling(wait) => ("polling", "blocked", waiting(wait)),
            Part::Notify(id) => ("driver latency", "driver", Item::Callback(id)),
            Part::Untimed(wait) => ("commands without times", "blocked", waiting(wait)),
        };
        Some((Self::plain(name, style), item))
    }
}

pub fn command_style(kind: Kind) -> &'static str {
    match kind {
        Kind::Copy | Kind::Fill | Kind::Map | Kind::Unmap | Kind::Migrate => "memory",
        _ => kind.name(),
    }
}

fn call_style(items: Items, id: CallId) -> &'static str {
    let model = items.model;
    let function = model.calls[id].function;
    match function.action() {
        _ if function.is_build() => "build",
        Action::Wait => "blocked",
        Action::Enqueue(_) | Action::Free | Action::Query
            if model.waits.binary_search_by_key(&id, |wait| wait.call).is_ok() =>
        {
            "blocked"
        }
        Action::Enqueue(_) => "enqueue",
        _ => "call",
    }
}
