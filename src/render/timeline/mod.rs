//! A trace as things that can be drawn: items in lanes, and links between them. The page,
//! Perfetto, Chrome and DOT all show this one picture.

mod items;
mod lanes;
mod links;

pub(super) use items::{Item, ItemState, Items, Shape};
pub(super) use lanes::{Lane, LaneKind, assign_rows, lanes, queue_title};
pub(super) use links::{Link, LinkKind, links};
