//! The page's two arrangements of shapes in rows: by time, and by order of dependency.

use super::appearance::Appearance;
use super::columns::{Coding, Columns};
use super::contents::Contents;
use super::lanes::{PageLane, highest, page_lanes};
use super::meta::{LayoutTables, Role, RowData, RowsByView};
use crate::explain::{Basis, Explain, MemoryPeak, MemoryUse};
use crate::graph::Node;
use crate::metrics::Recorded;
use crate::model::{Ns, QueueId, ThreadId};
use crate::render::timeline::{Item, ItemState, Items, Lane, LaneKind, Shape, assign_rows};
use crate::render::words::ThreadIds;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use std::io::{self, Write};

/// Rows in one lane. Further shapes share the last, and can still be searched for and walked to.
const MOST_ROWS: usize = 16;
/// In the order view, the distance between steps and the width of a shape.
const ORDER_STEP: Ns = 100;
const ORDER_SHAPE_WIDTH: Ns = 74;
/// The level that fills a counter's row.
const COUNTER_LEVELS: f64 = 1000.0;

struct Slot {
    start: Ns,
    end: Ns,
    /// An item's number, or a counter's level.
    item: u32,
    appearance: u32,
}

/// Rows of slots, each in order of start.
#[derive(Default)]
struct Layout {
    rows: Vec<RowData>,
    slots: Vec<Slot>,
    /// For each slot, how long after the one before it in its row it starts.
    gaps: Vec<Ns>,
}

pub struct Layouts<'a> {
    contents: &'a Contents<'a>,
    items: Items<'a>,
    explain: &'a Explain<'a>,
    lanes: Vec<PageLane<'a>>,
}

#[derive(Default)]
struct Appearances<'a>(IndexSet<Appearance<'a>, FxBuildHasher>);

impl<'a> Appearances<'a> {
    fn slot(&mut self, appearance: Appearance<'a>, item: usize, start: Ns, end: Ns) -> Slot {
        let Shape { start, end, .. } = Shape::new(start, end, appearance.state);
        let appearance = self.0.insert_full(appearance).0 as u32;
        Slot { start, end, item: item as u32, appearance }
    }
}

impl Layout {
    fn add_row(&mut self, lane: usize, role: Role, slots: impl Iterator<Item = Slot>) {
        let (first, mut previous) = (self.slots.len(), 0);
        for slot in slots {
            self.gaps.push(slot.start - std::mem::replace(&mut previous, slot.end));
            self.slots.push(slot);
        }
        // A queue that ran nothing still shows.
        if self.slots.len() > first || role == Role::Command {
            self.rows.push(RowData { lane, role, slots: self.slots.len() - first });
        }
    }

    fn write(self, name: &str, columns: &mut Columns<impl Write>) -> io::Result<Vec<RowData>> {
        let slots = || self.slots.iter();
        columns.column(&format!("{name}.gap"), Coding::Plain, self.gaps.into_iter())?;
        columns.column(
            &format!("{name}.length"),
            Coding::Plain,
            slots().map(|it| it.end - it.start),
        )?;
        columns.column(&format!("{name}.item"), Coding::Delta, slots().map(|it| it.item.into()))?;
        columns.column(
            &format!("{name}.appearance"),
            Coding::Plain,
            slots().map(|it| it.appearance.into()),
        )?;
        Ok(self.rows)
    }
}

impl<'a> Layouts<'a> {
    pub fn new(contents: &'a Contents<'a>, peaks: &[MemoryPeak]) -> Self {
        let Contents { items, explain, .. } = *contents;
        Self { contents, items, explain, lanes: page_lanes(contents, peaks) }
    }

    /// Writes the columns, and returns the tables that they refer to.
    pub fn write(
        self,
        ids: ThreadIds,
        columns: &mut Columns<impl Write>,
    ) -> io::Result<LayoutTables<'a>> {
        let mut appearances = Appearances::default();
        let time = self.by_time(&mut appearances).write("time", columns)?;
        let order = self.by_order(&mut appearances).write("order", columns)?;
        let amounts = self.lanes.iter().flat_map(|lane| match lane {
            PageLane::Memory(used, _) => &used.levels[..],
            _ => &[],
        });
        let amounts = Vec::from_iter(amounts.map(|it| it.1.min(1 << 50) as i64));
        columns.column("memory.bytes", Coding::Plain, amounts.into_iter())?;
        Ok(LayoutTables {
            lanes: self.lanes.iter().map(|lane| lane.describe(self.items, ids)).collect(),
            rows: RowsByView { time, order },
            appearances: appearances.0.into_iter().collect(),
        })
    }

    fn by_time(&self, appearances: &mut Appearances<'a>) -> Layout {
        let (items, mut layout) = (self.items, Layout::default());
        for (index, lane) in self.lanes.iter().enumerate() {
            match lane {
                PageLane::Path => {
                    let slots = self.contents.path.iter().filter_map(|it| {
                        let item = self.contents.number(it.item)?;
                        Some(appearances.slot(
                            it.appearance(items),
                            item,
                            it.span.start,
                            it.span.end,
                        ))
                    });
                    layout.add_row(index, Role::Path, slots);
                }
                PageLane::Host => {}
                PageLane::Memory(used, peak) => {
                    layout.add_row(index, Role::Memory, amounts(items, used, *peak, appearances));
                }
                PageLane::Shared(lane) => self.add_by_time(&mut layout, appearances, index, lane),
            }
        }
        layout
    }

    fn add_by_time(
        &self,
        layout: &mut Layout,
        appearances: &mut Appearances<'a>,
        index: usize,
        lane: &Lane,
    ) {
        self.add_items(layout, appearances, (index, lane), |item| Some(self.items.shape(item)));
        match lane.kind {
            LaneKind::Queue(queue) if self.explain.basis() != Basis::NeedsTimes => {
                layout.add_row(index, Role::Idle, self.gaps(queue, appearances));
            }
            LaneKind::Counter(thread, metric) => {
                let levels = levels(thread, metric, appearances);
                layout.add_row(
                    index,
                    Role::Counter,
                    levels.filter(|it| self.contents.meets(it.start, it.end)),
                );
            }
            _ => {}
        }
    }

    fn gaps(
        &self,
        queue: QueueId,
        appearances: &mut Appearances<'a>,
    ) -> impl Iterator<Item = Slot> {
        let mut commands = self.items.model.queues[queue].commands.iter().copied();
        let last = commands.rfind(|&id| self.contents.number(Item::Command(id)).is_some());
        self.explain.idle_gaps(queue).into_iter().filter_map(move |gap| {
            Some(appearances.slot(
                Appearance::of_gap(gap)?,
                self.contents.number(Item::Command(gap.next.or(last)?))?,
                gap.start,
                gap.end,
            ))
        })
    }

    /// Each item stands one step after the last thing that it waits for.
    fn by_order(&self, appearances: &mut Appearances<'a>) -> Layout {
        let (items, graph) = (self.items, &self.items.analysis.graph);
        let mut next_steps = vec![0u32; graph.node_count()];
        let mut steps = vec![None; items.count()];
        for &id in graph.topological() {
            let step =
                graph.incoming(id).map(|edge| next_steps[edge.from.index()]).max().unwrap_or(0);
            let drawn = match graph.node(id) {
                Node::Enqueue(_) | Node::WaitEntry(_) | Node::Poll(_) | Node::Hub(_) => None,
                node => items.of_node(node),
            };
            let drawn = drawn.filter(|&item| self.contents.number(item).is_some());
            drawn.inspect(|&item| steps[items.number(item)] = Some(step));
            next_steps[id.index()] = step + u32::from(drawn.is_some());
        }
        let shape_of = |item| {
            let start = Ns::from(steps[items.number(item)]?) * ORDER_STEP;
            // Order is certain whatever the times are worth.
            let state = match items.shape(item).state {
                ItemState::Inferred | ItemState::Untimed => ItemState::Plain,
                state => state,
            };
            Some(Shape::new(start, start + ORDER_SHAPE_WIDTH, state))
        };
        let mut layout = Layout::default();
        for (index, lane) in self.lanes.iter().enumerate() {
            if let PageLane::Shared(lane) = lane {
                self.add_items(&mut layout, appearances, (index, lane), shape_of);
            }
        }
        layout
    }

    fn add_items(
        &self,
        layout: &mut Layout,
        appearances: &mut Appearances<'a>,
        (index, lane): (usize, &Lane),
        shape_of: impl Fn(Item) -> Option<Shape>,
    ) {
        let role = if let LaneKind::Queue(_) = lane.kind { Role::Command } else { Role::Host };
        let numbered = |&item: &Item| Some(((item, self.contents.number(item)?), shape_of(item)?));
        let shapes = lane.items.iter().filter_map(numbered);
        for row in assign_rows(shapes.collect(), MOST_ROWS) {
            let slots = row.into_iter().map(|((item, number), Shape { start, end, state })| {
                appearances.slot(Appearance::of_item(self.items, item, state), number, start, end)
            });
            layout.add_row(index, role, slots);
        }
    }
}

/// A slot for each amount of memory, which lasts until the next or the end of its process or of its recording.
fn amounts(
    Items { model, .. }: Items,
    used: &MemoryUse,
    peak: u64,
    appearances: &mut Appearances,
) -> impl Iterator<Item = Slot> {
    let (full, process) = (peak as f64, model.devices[used.devices[0]].process);
    let process = &model.processes[process];
    let unrecorded = process.pauses.last().filter(|_| process.ends_paused()).map(|it| it.start);
    let last = used.levels.last().map_or(0, |it| it.0).max(unrecorded.unwrap_or(process.last_seen));
    let ends = used.levels.iter().skip(1).map(|it| it.0).chain([last]);
    used.levels.iter().zip(ends).map(move |(&(start, bytes), end)| {
        let level = ((bytes as f64 / full).min(1.0) * COUNTER_LEVELS).ceil() as usize;
        appearances.slot(Appearance::plain("", "counter"), level, start, end)
    })
}

fn levels(
    thread: ThreadId,
    metric: Recorded,
    appearances: &mut Appearances,
) -> impl Iterator<Item = Slot> {
    let full = highest(thread, metric);
    let mut slots = Vec::from_iter(metric.intervals(thread).filter_map(|interval| {
        let level = (interval.level? / full * COUNTER_LEVELS).round() as usize;
        Some(appearances.slot(
            Appearance::plain("", "counter"),
            level,
            interval.start,
            interval.end,
        ))
    }));
    slots.sort_by_key(|slot| slot.start);
    slots.into_iter()
}
