//! The columns of a table, and the values that its rows hold.

use super::stacks::Site;
use crate::clock::{Health, Quality};
use crate::graph::{NodeLabel, State};
use crate::metrics::Value;
use crate::model::{CommandLabel, ContextId, DeviceId, ProcessId, QueueId, ThreadId};
use crate::render::json::MetricTotals;

/// What a column holds. Any of its values may be null.
#[derive(Debug, Clone, Copy)]
pub enum Type {
    Bool,
    Integer,
    Real,
    Text,
    Integers,
    Texts,
    Json,
}

/// A column's name and type.
pub type Column = (&'static str, Type);

/// One value of a row.
pub enum Cell<'a> {
    Null,
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    Metric(Value),
    Text(&'a str),
    Command(CommandLabel),
    Node(NodeLabel<'a>),
    Integers(Vec<u64>),
    Texts(&'a [String]),
    Json(String),
}

/// A field of a row in JSON. In a table it is a column, or several, or none.
pub trait Field<'a> {
    fn columns(name: &'static str) -> Vec<Column>;
    fn add_to(self, row: &mut Vec<Cell<'a>>);
}

/// A field that is one column.
trait Single<'a> {
    const TYPE: Type;
    fn cell(self) -> Cell<'a>;
}

impl<'a, T: Single<'a>> Field<'a> for T {
    fn columns(name: &'static str) -> Vec<Column> {
        vec![(name, T::TYPE)]
    }

    fn add_to(self, row: &mut Vec<Cell<'a>>) {
        row.push(self.cell());
    }
}

macro_rules! cells {
    ($($from:ty),* => $type:ident, |$value:ident| $cell:expr) => {$(
        impl<'a> Single<'a> for $from {
            const TYPE: Type = Type::$type;

            fn cell(self) -> Cell<'a> {
                let $value = self;
                $cell
            }
        }
    )*};
}

cells!(bool => Bool, |value| Cell::Bool(value));
cells!(i64 => Integer, |value| Cell::Signed(value));
cells!(i32, u8, u32 => Integer, |value| Cell::Signed(value.into()));
cells!(u64 => Integer, |value| Cell::Unsigned(value));
cells!(ProcessId, ThreadId, DeviceId, ContextId, QueueId => Integer, |id| id.raw().cell());
cells!(Value => Real, |value| Cell::Metric(value));
cells!(&'a str => Text, |value| Cell::Text(value));
cells!(Health, Quality, State => Text, |value| Cell::Text(value.name()));
cells!(CommandLabel => Text, |value| Cell::Command(value));
cells!(NodeLabel<'a> => Text, |value| Cell::Node(value));
cells!(&'a [u64], Vec<u64> => Integers, |list| Cell::Integers(Vec::from_iter(list.iter().copied())));
cells!(Vec<u32> => Integers, |list| Cell::Integers(list.into_iter().map(u64::from).collect()));
cells!(&'a [DeviceId] => Integers, |ids| Vec::from_iter(ids.iter().map(|id| id.raw())).cell());
cells!(&'a [String] => Texts, |list| Cell::Texts(list));
cells!(MetricTotals => Json, |totals| Cell::Json(as_json(&totals)));

impl<'a, T: Single<'a>> Single<'a> for Option<T> {
    const TYPE: Type = T::TYPE;

    fn cell(self) -> Cell<'a> {
        self.map_or(Cell::Null, T::cell)
    }
}

pub fn as_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("every key is a string")
}

/// The user's own line.
impl<'a> Field<'a> for Site<'a> {
    fn columns(_: &'static str) -> Vec<Column> {
        use Type::*;
        vec![("caller", Text), ("file", Text), ("line", Integer), ("via", Text), ("place", Text)]
    }

    fn add_to(self, row: &mut Vec<Cell<'a>>) {
        let (site, place) = self.with_place();
        let frame = site.user_frame();
        row.extend([
            frame.and_then(|it| it.function.as_deref()).cell(),
            frame.and_then(|it| it.file_or_module()).cell(),
            frame.and_then(|it| it.line).cell(),
            frame.and(site.via()).cell(),
            frame.map(|_| place).cell(),
        ]);
    }
}

// Where a process came from. A doc comment would describe the process in the schema.
#[derive(serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Origin<'a> {
    /// With several traces: the path of its trace, as it was given.
    pub trace: &'a str,
    /// With several traces: the MPI rank of its trace, if that has one.
    pub rank: Option<u32>,
}

/// Every row of a table has these already.
impl<'a> Field<'a> for Option<Origin<'a>> {
    fn columns(_: &'static str) -> Vec<Column> {
        Vec::new()
    }

    fn add_to(self, _: &mut Vec<Cell<'a>>) {}
}
