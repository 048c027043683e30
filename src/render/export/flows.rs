//! The links that trace viewers draw as arrows.
//!
//! Perfetto points a flow from the slice that began first to the other, and draws it to that one's
//! start. A wait mostly begins before the command that it waits for, so a link that holds up the
//! end of an item arrives at an instant of its own there.

use super::tracks::{Slice, shape};
use super::window::is_in_window;
use crate::render::timeline::{Item, Items, LinkKind, links};

#[derive(Clone, Copy)]
pub(super) struct Flow {
    pub id: u64,
    pub kind: LinkKind,
}

/// The two ends of each flow, sorted by their slices' keys.
pub(super) struct Flows<'a> {
    items: Items<'a>,
    leaving: Vec<(usize, Flow)>,
    arriving: Vec<(usize, Flow)>,
}

fn key(items: Items, item: Item, is_end: bool) -> usize {
    2 * items.number(item) + usize::from(is_end)
}

impl<'a> Flows<'a> {
    /// Leaves out a link that runs backwards, as that to a wait which returned too early would.
    pub fn new(items: Items<'a>) -> Self {
        use LinkKind::*;
        let drawn = links(items).filter(|link| {
            let (from, to) = (shape(items, link.from), shape(items, link.to));
            !matches!(link.kind, QueueOrder | Resume | Observed)
                && is_in_window(items, link.from)
                && is_in_window(items, link.to)
                && from.start <= if link.kind.reaches_end() { to.end } else { to.start }
        });
        let ends = drawn.zip(1..).map(|(link, id)| {
            let flow = Flow { id, kind: link.kind };
            let to = key(items, link.to, link.kind.reaches_end());
            ((key(items, link.from, false), flow), (to, flow))
        });
        let (mut leaving, mut arriving): (Vec<_>, Vec<_>) = ends.unzip();
        leaving.sort_by_key(|end| end.0);
        arriving.sort_by_key(|end| end.0);
        Self { items, leaving, arriving }
    }

    pub fn leaving(&self, slice: Slice) -> impl Iterator<Item = Flow> {
        self.at(&self.leaving, slice)
    }

    pub fn arriving(&self, slice: Slice) -> impl Iterator<Item = Flow> {
        self.at(&self.arriving, slice)
    }

    fn at(&self, ends: &[(usize, Flow)], slice: Slice) -> impl Iterator<Item = Flow> {
        let key = key(self.items, slice.item, slice.is_end);
        let first = ends.partition_point(|end| end.0 < key);
        ends[first..].iter().take_while(move |end| end.0 == key).map(|end| end.1)
    }
}
