//! How each shape is drawn: a name, one of the styles of `web/src/theme.js`, and a state.

use crate::explain::{Cause, IdleGap};
use crate::model::{CallId, Kind, Model};
use crate::render::report::sentences;
use crate::render::timeline::{Item, ItemState, Items};
use crate::wire::Action;
use std::borrow::Cow;

/// How a slot is drawn. Slots that are drawn alike share one.
#[derive(Clone, PartialEq, Eq, Hash, serde::Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Appearance<'a> {
    pub name: Cow<'a, str>,
    /// A key of `STYLES` in theme.js.
    pub style: &'static str,
    pub state: ItemState,
}

impl<'a> Appearance<'a> {
    pub fn plain(name: &'a str, style: &'static str) -> Self {
        Self { name: name.into(), style, state: ItemState::Plain }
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
        Self { name: items.name(item).into(), style, state }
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

    /// Something on the critical path, by the name that the report gives it.
    pub fn of_cause(model: &'a Model, cause: Cause) -> Self {
        use Cause::*;
        let style = match cause {
            Commands(name, kind) => {
                return Self::plain(model.readable_name(name), command_style(kind));
            }
            Latency => return Self::plain("driver latency", "driver"),
            Code { .. } | After(_) => "host",
            Calls(function, _) if matches!(function.action(), Action::Enqueue(_)) => "enqueue",
            UserEvent(_) => "user",
            Callback(_) => "callback",
            LatePoll(_) | PollingInVain(_) | Untimed(..) => "blocked",
            Unflushed(_) => "driver",
            DeviceBusy(..) => "queue",
            Build(_) | Rebuild(_) | FirstLaunch(_) | RebuiltLaunch(_) | Load(_) => "build",
            _ => "call",
        };
        Self { name: sentences::cause(model, cause).into(), style, state: ItemState::Plain }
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
