//! The values that a table's row can hold.

use super::stacks::Site;
use crate::clock::{Health, Quality};
use crate::graph::{NodeLabel, State};
use crate::metrics::Value;
use crate::model::{
    CallbackId, CommandLabel, ContextId, DeviceId, MemoryId, ProcessId, QueueId, SiteId, ThreadId,
    UserEventId,
};
use crate::render::json::MetricTotals;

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
cells!(Site<'a> => |value| Self::Site(value.id));
cells!(ProcessId, ThreadId, DeviceId, ContextId, QueueId, MemoryId, UserEventId, CallbackId
    => |id| id.raw().into());
cells!(&'a [String], &'a [u64], &'a [DeviceId], Vec<MemoryId>, Vec<u32>, MetricTotals, Value
    => |value| Self::Json(serde_json::to_string(&value).expect("every key is a string")));

impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
