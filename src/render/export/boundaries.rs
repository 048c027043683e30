//! The order in which slices are written. Perfetto gives a flow to the slice that it read last on
//! that track, and drops a flow whose end it reads before its start.

use super::protos::EventType;
use super::tracks::{Slice, Track};
use crate::model::Ns;
use crate::render::timeline::{Item, Items};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Where a slice begins or ends, or all of an instant.
pub(super) struct Boundary {
    pub track: usize,
    pub time: Ns,
    pub kind: EventType,
    pub slice: Slice,
}

/// Merges the tracks by time, and equal times by the graph's order.
pub(super) fn boundaries(items: Items, tracks: &[Track]) -> impl Iterator<Item = Boundary> {
    let graph = &items.analysis.graph;
    let turn = move |&Boundary { track, time, kind, slice }: &Boundary| {
        let rank = match slice.item {
            _ if kind == EventType::SliceEnd => 0,
            _ if slice.is_end => u32::MAX,
            Item::Command(id) => graph.rank(graph.command(id)).saturating_add(2),
            Item::Call(_) => 0,
            Item::UserEvent(_) | Item::UnknownEvent(_) => 1,
            _ => u32::MAX,
        };
        Reverse((time, rank, track))
    };
    let sources = tracks.iter().enumerate().map(|(index, it)| of_track(index, &it.slices));
    let mut sources = Vec::from_iter(sources.map(Iterator::peekable));
    let mut next = BinaryHeap::from_iter(sources.iter_mut().filter_map(|it| it.peek().map(turn)));
    std::iter::from_fn(move || {
        let Reverse((.., track)) = next.pop()?;
        let boundary = sources[track].next();
        next.extend(sources[track].peek().map(turn));
        boundary
    })
}

fn of_track(track: usize, slices: &[Slice]) -> impl Iterator<Item = Boundary> {
    let mut slices = slices.iter().copied().peekable();
    let mut open: Vec<Slice> = Vec::new();
    std::iter::from_fn(move || {
        let next = slices.peek().map_or(Ns::MAX, |slice| slice.shape.start);
        if let Some(slice) = open.pop_if(|slice| slice.shape.end <= next) {
            let (time, kind) = (slice.shape.end, EventType::SliceEnd);
            return Some(Boundary { track, time, kind, slice });
        }
        let slice = slices.next()?;
        let is_instant = slice.shape.start == slice.shape.end;
        open.extend((!is_instant).then_some(slice));
        let kind = if is_instant { EventType::Instant } else { EventType::SliceBegin };
        Some(Boundary { track, time: slice.shape.start, kind, slice })
    })
}
