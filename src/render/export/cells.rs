//! The values that a table's row can hold.

use crate::clock::{Health, Quality};
use crate::graph::{NodeLabel, State};
use crate::metrics::Value;
use crate::model::{
    CallId, CallbackId, CommandLabel, ContextId, DeviceId, MemoryId, Model, ProcessId, QueueId,
    SiteId, ThreadId, UserEventId,
};
use crate::render::json::{Frame, MetricTotals};
use index_vec::IndexVec;
use serde::ser::{Error, Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};
use std::cell::OnceCell;

/// The most bytes of JSON that are kept. Stacks past that are turned into JSON for each call.
const MOST_KEPT: usize = 16 << 20;

/// A trace's call stacks. Millions of calls share a few, so each is turned into JSON only once.
pub struct Stacks<'a> {
    model: &'a Model,
    json: IndexVec<SiteId, OnceCell<Box<RawValue>>>,
    kept: std::cell::Cell<usize>,
}

impl<'a> Stacks<'a> {
    pub fn new(model: &'a Model) -> Self {
        Self { model, json: model.sites.iter().map(|_| OnceCell::new()).collect(), kept: 0.into() }
    }
}

/// One of them.
pub struct Stack<'a>(pub &'a Stacks<'a>, pub SiteId);

impl Serialize for Stack<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Self(Stacks { model, json, kept }, site) = *self;
        if let Some(json) = json[site].get() {
            return json.serialize(out);
        }
        let stack = &model.sites[site];
        let frames = Vec::from_iter(stack.frames().map(|frame| Frame::new(frame, stack)));
        let new = to_raw_value(&frames).map_err(S::Error::custom)?;
        if kept.get() >= MOST_KEPT {
            return new.serialize(out);
        }
        kept.set(kept.get() + new.get().len());
        json[site].get_or_init(|| new).serialize(out)
    }
}

#[cfg(test)]
crate::schemas::described_as!(Stack<'_> => Vec<Frame<'static>>);

/// One value of a row.
pub enum Cell<'a> {
    Null,
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    Text(&'a str),
    Command(CommandLabel),
    Node(NodeLabel<'a>),
    Site(SiteId),
    /// A list, a map or a fraction, as JSON.
    Json(String),
}

macro_rules! cells {
    ($($from:ty),* => |$value:ident| $cell:expr) => {$(
        impl<'a> From<$from> for Cell<'a> {
            fn from($value: $from) -> Self {
                $cell
            }
        }
    )*};
}

cells!(bool => |value| Self::Bool(value));
cells!(i64 => |value| Self::Signed(value));
cells!(i32 => |value| Self::Signed(value.into()));
cells!(u64 => |value| Self::Unsigned(value));
cells!(u8, u32 => |value| Self::Unsigned(value.into()));
cells!(&'a str => |value| Self::Text(value));
cells!(Health, Quality, State => |value| Self::Text(value.name()));
cells!(CommandLabel => |value| Self::Command(value));
cells!(NodeLabel<'a> => |value| Self::Node(value));
cells!(Stack<'a> => |value| Self::Site(value.1));
cells!(ProcessId, ThreadId, DeviceId, ContextId, QueueId, MemoryId, UserEventId, CallId, CallbackId
    => |id| id.raw().into());
cells!(&'a [String], &'a [u64], &'a [DeviceId], Vec<MemoryId>, MetricTotals, Value
    => |value| Self::Json(serde_json::to_string(&value).expect("every key is a string")));

impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
