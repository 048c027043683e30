//! Drops rows from the model's tables, and renumbers the ids that name the others.
//!
//! Whatever holds such an id is [`Ids`]. One walk over it marks the rows that it needs, and after
//! the drop another gives it their new indices.

use super::*;
use index_vec::Idx;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;
use std::hash::Hash;

/// An id whose table loses rows.
pub(crate) trait Row: Idx {
    const TABLE: usize;
}

macro_rules! rows {
    ($($id:ty = $table:literal),*) => {$(
        impl Row for $id {
            const TABLE: usize = $table;
        }

        impl Ids for $id {
            #[inline]
            fn ids(&mut self, rows: &mut Rows) {
                match rows.is_numbered {
                    true => *self = Self::from_raw(rows.tables[$table][self.index()]),
                    false => rows.keep(*self),
                }
            }
        }
    )*};
}

rows!(
    CallId = 0,
    CommandId = 1,
    CallbackId = 2,
    UserEventId = 3,
    UnknownEventId = 4,
    MemoryId = 5,
    KernelId = 6,
    AccessSetId = 7,
    MappingId = 8,
    RangeId = 9
);

pub(super) const TABLES: usize = 10;
const DROPPED: u32 = u32::MAX;

/// For each row, whether it stays; and once they are numbered, where.
pub(crate) struct Rows {
    tables: [Vec<u32>; TABLES],
    is_numbered: bool,
}

impl Rows {
    /// With no row kept.
    pub(super) fn new(model: &Model) -> Self {
        let lengths = [
            model.calls.len(),
            model.commands.len(),
            model.callbacks.len(),
            model.user_events.len(),
            model.unknown_events.len(),
            model.memories.len(),
            model.kernels.len(),
            model.access_sets.len(),
            model.mappings.len(),
            model.ranges.len(),
        ];
        Self { tables: lengths.map(|length| vec![DROPPED; length]), is_numbered: false }
    }

    #[inline]
    pub(super) fn keep<I: Row>(&mut self, id: I) {
        self.tables[I::TABLE][id.index()] = 0;
    }

    #[inline]
    pub(super) fn has<I: Row>(&self, id: I) -> bool {
        self.tables[I::TABLE][id.index()] != DROPPED
    }

    /// The rows of one table that stay, as they were numbered.
    pub(super) fn kept<I: Row>(&self) -> Vec<I> {
        (0..self.tables[I::TABLE].len()).map(I::from_usize).filter(|&id| self.has(id)).collect()
    }

    /// Ends the marking.
    pub(super) fn number(&mut self) {
        for table in &mut self.tables {
            table.iter_mut().filter(|it| **it != DROPPED).zip(0..).for_each(|(it, new)| *it = new);
        }
        self.is_numbered = true;
    }

    /// Takes the rows that do not stay out of a table.
    pub(super) fn drop_from<I: Row, T>(&self, table: &mut Vec<T>) {
        let mut rows = self.tables[I::TABLE].iter();
        table.retain(|_| rows.next() != Some(&DROPPED));
    }
}

/// Something that holds ids of rows.
pub(crate) trait Ids {
    /// Marks each of their rows as kept; or, once the rows are numbered, renumbers each.
    fn ids(&mut self, rows: &mut Rows);
}

/// Names the fields of each struct that hold ids.
macro_rules! holds_ids {
    ($($type:ty { $($field:tt),* })*) => {$(
        impl $crate::model::Ids for $type {
            #[inline]
            fn ids(&mut self, rows: &mut $crate::model::Rows) {
                $($crate::model::Ids::ids(&mut self.$field, rows);)*
            }
        }
    )*};
}
pub(crate) use holds_ids;

macro_rules! lists {
    ($($list:ty),*) => {$(
        impl<T: Ids> Ids for $list {
            #[inline]
            fn ids(&mut self, rows: &mut Rows) {
                self.iter_mut().for_each(|it| it.ids(rows));
            }
        }
    )*};
}
lists!([T], Vec<T>, VecDeque<T>, Option<T>);

macro_rules! plain {
    ($($type:ty),*) => {$(
        impl Ids for $type {
            fn ids(&mut self, _: &mut Rows) {}
        }
    )*};
}
plain!((), i32, u32, u64, usize, i64, f64, Object, ThreadId, DeviceId);
plain!(Region, KernelLimits, Fingerprint, Function, SiteId);

impl<I: Idx, T: Ids> Ids for IndexVec<I, T> {
    fn ids(&mut self, rows: &mut Rows) {
        self.raw.ids(rows);
    }
}

impl<T: Ids, const N: usize> Ids for [T; N] {
    fn ids(&mut self, rows: &mut Rows) {
        self[..].ids(rows);
    }
}

impl<A: Ids, B: Ids> Ids for (A, B) {
    fn ids(&mut self, rows: &mut Rows) {
        self.0.ids(rows);
        self.1.ids(rows);
    }
}

impl<A: Ids, B: Ids, C: Ids> Ids for (A, B, C) {
    fn ids(&mut self, rows: &mut Rows) {
        self.0.ids(rows);
        self.1.ids(rows);
        self.2.ids(rows);
    }
}

impl<K: Ids + Hash + Eq, V: Ids> Ids for FxHashMap<K, V> {
    fn ids(&mut self, rows: &mut Rows) {
        let mut entries = Vec::from_iter(self.drain());
        entries.ids(rows);
        self.extend(entries);
    }
}

impl<T: Ids + Hash + Eq> Ids for FxHashSet<T> {
    fn ids(&mut self, rows: &mut Rows) {
        let mut entries = Vec::from_iter(self.drain());
        entries.ids(rows);
        self.extend(entries);
    }
}

impl Ids for Event {
    #[inline]
    fn ids(&mut self, rows: &mut Rows) {
        match self {
            Self::Command(id) => id.ids(rows),
            Self::User(id) => id.ids(rows),
            Self::Unknown(id) => id.ids(rows),
        }
    }
}

impl Ids for WaitTarget {
    fn ids(&mut self, rows: &mut Rows) {
        if let Self::Command(command) = self {
            command.ids(rows);
        }
    }
}

impl Ids for LoopEnd {
    fn ids(&mut self, rows: &mut Rows) {
        if let Self::Done(event, _) = self {
            event.ids(rows);
        }
    }
}

impl Ids for FailureCause {
    fn ids(&mut self, rows: &mut Rows) {
        match self {
            Self::Released { by: call, .. } | Self::AlreadySet(call) => call.ids(rows),
            Self::UnsetArguments { kernel, .. } => kernel.ids(rows),
            Self::PastEnd { memory, .. }
            | Self::PastEdge { memory, .. }
            | Self::Forbidden { memory, .. }
            | Self::WrongKind { memory, .. }
            | Self::NestedSubBuffer(memory)
            | Self::NotMapped(memory) => memory.ids(rows),
            Self::Null { .. }
            | Self::NoSuchObject { .. }
            | Self::OtherContext { .. }
            | Self::ListLength { .. }
            | Self::Unbuilt
            | Self::EmptyRegion { .. }
            | Self::ShortPitch { .. }
            | Self::FlagAsProperty(_) => {}
        }
    }
}

holds_ids! {
    Command { call, accesses, flush, kernel }
    Access { memory }
    HostTransfer { command }
    Mapping { map, unmap }
    SemaphoreUse { command }
    HostDataChange { command, seen_in }
    Wait { call, target }
    Poll { call, event }
    PollLoop { call, end, pending }
    TimeQuery { call, last, command }
    Callback { registered, event }
    Thread { ranges_by_depth }
    Context { created }
    Memory { root, created, released }
    Kernel { created, program }
    UserEvent { created, set }
    Failure { call, request, cause, follows }
    Request { kernel }
    OpenLaunch { call, kernel }
    LateUse { call, created, released, argument }
    Overwrite { launch, set, replaced, meant, got }
    Mismatch { launch, set, memory }
    Misuses { late_uses, overwrites, mismatches }
    Build { call, program }
    Lifetime { created, released }
    Unrecorded { lookup }
}
