//! The timeline as trace viewers take it: tracks of properly nested slices.

use super::flows::Flows;
use super::window::{is_in_window, reaches_into};
use crate::graph::Node;
use crate::metrics::Recorded;
use crate::model::{Ns, ProcessId, RecordedCall, Stretch, ThreadId};
use crate::render::timeline::{Item, ItemState, Items, LaneKind, Shape, assign_rows, lanes};
use crate::render::words::ThreadIds;
use rustc_hash::{FxHashMap, FxHashSet};
use std::borrow::Cow;

/// No system gives an id as high as this to a process or a thread.
pub(super) const FIRST_MADE_UP_ID: u32 = 2_000_000_000;

#[derive(Clone, Copy)]
pub(super) struct Slice {
    pub item: Item,
    /// Whether it is not the item itself, but an instant at its end, for flows to arrive at.
    pub is_end: bool,
    pub shape: Shape,
}

pub(super) struct Track<'a> {
    pub name: String,
    pub process: ProcessId,
    /// The process's own, unless one on another host has that too. Viewers would merge the two.
    pub pid: u32,
    /// The index of the track that holds it; a process has none.
    pub parent: Option<usize>,
    pub kind: TrackKind<'a>,
    /// In order of start. One that starts inside another also ends inside it.
    pub slices: Vec<Slice>,
}

#[derive(Clone, Copy)]
pub(super) enum TrackKind<'a> {
    Process,
    /// The heading of other tracks.
    Group,
    /// A thread with the system's id. Viewers would merge threads that share one, so a thread
    /// that reuses an id gets a plain track.
    Thread(u64),
    Plain,
    Counter(ThreadId, Recorded<'a>),
}

pub(super) fn tracks<'a>(items: Items<'a>, flows: &Flows, ids: ThreadIds) -> Vec<Track<'a>> {
    let model = items.model;
    let mut tracks = Vec::new();
    let (mut pids, mut tids) = (FxHashMap::default(), FxHashSet::default());
    let (mut process, mut pid, mut root, mut group) = (ProcessId::new(0), 0, 0, 0);
    for lane in lanes(model) {
        let (title, detail) = lane.kind.names(items, ids);
        let shown = lane.items.iter().filter(|&&item| is_in_window(items, item));
        let slices = Vec::from_iter(shown.map(|&item| (item, shape(items, item))));
        let (name, parent, kind) = match lane.kind {
            LaneKind::Process(id) => {
                let own = &model.processes[id];
                let is_own = *pids.entry(own.pid).or_insert(own.pid_space) == own.pid_space;
                pid = if is_own { own.pid } else { FIRST_MADE_UP_ID + id.raw() };
                (process, root) = (id, tracks.len());
                let is_plain = is_own && !model.has_several_hosts;
                let name = if is_plain { title } else { format!("{title} ({detail})") };
                (name, None, TrackKind::Process)
            }
            LaneKind::Context(..) => {
                group = tracks.len();
                (format!("{title} ({detail})"), Some(root), TrackKind::Group)
            }
            LaneKind::Thread(id) => {
                let tid = model.threads[id].tid;
                let fresh = tids.insert(tid) && pid < FIRST_MADE_UP_ID;
                (
                    ids.label(model, id),
                    Some(root),
                    if fresh { TrackKind::Thread(tid) } else { TrackKind::Plain },
                )
            }
            LaneKind::Counter(thread, metric) => {
                let name = format!("{title} of {}", ids.label(model, thread));
                (name, Some(root), TrackKind::Counter(thread, metric))
            }
            LaneKind::Ranges(_) => (format!("{title} of {detail}"), Some(root), TrackKind::Plain),
            LaneKind::Queue(_) => (title, Some(group), TrackKind::Plain),
            LaneKind::Losses | LaneKind::Events => (title, Some(root), TrackKind::Plain),
        };
        let rows = match lane.kind {
            LaneKind::Thread(_) | LaneKind::Ranges(_) => vec![nest(slices)],
            _ => assign_rows(slices, usize::MAX),
        };
        let track = |slices| Track { name: name.clone(), process, pid, parent, kind, slices };
        tracks.extend(rows.into_iter().map(|row| track(with_ends(row, flows))));
    }
    tracks
}

/// A row's slices, and an instant at the end of each whose end a flow holds up.
fn with_ends(row: Vec<(Item, Shape)>, flows: &Flows) -> Vec<Slice> {
    let mut slices = Vec::with_capacity(row.len());
    for (item, shape) in row {
        let end = Slice { item, is_end: true, shape: Shape { start: shape.end, ..shape } };
        slices.push(Slice { item, is_end: false, shape });
        slices.extend(flows.arriving(end).next().map(|_| end));
    }
    slices.sort_by_key(|slice| slice.shape.start);
    slices
}

/// A viewer would add up an unfinished command's bar as work, so it becomes an instant.
pub(super) fn shape(items: Items, item: Item) -> Shape {
    match (item, items.shape(item)) {
        (Item::Command(_), shape @ Shape { state: ItemState::Unfinished, .. }) => {
            Shape { end: shape.start, ..shape }
        }
        (_, shape) => shape,
    }
}

/// Cuts short whatever outlasts the slice that it began in, as only a damaged trace's can.
fn nest(mut slices: Vec<(Item, Shape)>) -> Vec<(Item, Shape)> {
    slices.sort_by_key(|(_, shape)| shape.start);
    let mut open: Vec<Ns> = Vec::new();
    for (_, shape) in &mut slices {
        while open.pop_if(|end| *end <= shape.start).is_some() {}
        shape.end = open.last().map_or(shape.end, |&end| end.min(shape.end));
        open.push(shape.end);
    }
    slices
}

/// Whether an item stands for several calls, which the viewers get as [slices inside it](looped_calls).
fn is_loop(items: Items, item: Item) -> bool {
    matches!(item, Item::Call(id) if items.model.fold(id).is_some())
}

/// A call that has no item of its own.
pub(super) struct LoopedCall {
    /// The index of its thread's track.
    pub track: usize,
    pub name: &'static str,
    pub shape: Shape,
    pub arguments: Vec<(&'static str, Argument)>,
}

/// The calls that loops of polls stand for, in order. None is made until it is written.
pub(super) fn looped_calls<'a>(
    items: Items<'a>,
    tracks: &[Track],
) -> impl Iterator<Item = LoopedCall> + use<'a> {
    let model = items.model;
    let mut track_of = vec![0; model.threads.len()];
    for (index, track) in tracks.iter().enumerate() {
        let call = |slice: &Slice| if let Item::Call(id) = slice.item { Some(id) } else { None };
        if let Some(id) = track.slices.iter().find_map(call) {
            track_of[model.calls[id].thread.index()] = index;
        }
    }
    let looped =
        model.recorded_calls().filter(move |it| it.is_folded || model.fold(it.row).is_some());
    let looped =
        looped.filter(move |it| reaches_into(model.part.window, it.call.start, it.call.end()));
    looped.map(move |RecordedCall { number, row, call, .. }| LoopedCall {
        track: track_of[call.thread.index()],
        name: call.function.name(),
        shape: Shape::new(call.start, call.end().unwrap_or(call.start), ItemState::Plain),
        arguments: vec![
            ("call", Argument::Number(number as i64)),
            ("site", Argument::Text(model.site_of(row).to_string())),
            ("result", Argument::Number(0)),
        ],
    })
}

/// A slice's name, which admits any doubt about it.
pub(super) fn name<'a>(items: Items<'a>, Slice { item, is_end, shape }: Slice) -> Cow<'a, str> {
    let name = if is_loop(items, item) { "polling" } else { items.name(item) };
    if is_end {
        let end = match (item, shape.state) {
            (Item::UserEvent(_), _) => "is set",
            (_, ItemState::Unfinished) => "never returns",
            _ => "returns",
        };
        return format!("{name} {end}").into();
    }
    let doubt = match shape.state {
        ItemState::Plain => return name.into(),
        ItemState::Inferred => "inferred",
        ItemState::Untimed => "no time",
        ItemState::Unfinished => "unfinished",
        ItemState::Failed => "failed",
    };
    format!("{name} ({doubt})").into()
}

pub(super) fn category(items: Items, slice: Slice) -> &'static str {
    match slice.item {
        _ if slice.is_end => "end",
        Item::Command(id) => items.model.commands[id].kind.name(),
        Item::Call(_) if is_loop(items, slice.item) => "loop",
        Item::Call(_) => "call",
        Item::Callback(_) => "callback",
        Item::UserEvent(_) | Item::UnknownEvent(_) => "event",
        Item::Range(_) => "range",
        Item::Loss(_) => "loss",
    }
}

#[derive(serde::Serialize)]
#[serde(untagged)]
pub(super) enum Argument {
    Number(i64),
    Text(String),
}

pub(super) fn arguments(items: Items, item: Item) -> Vec<(&'static str, Argument)> {
    let (model, analysis) = (items.model, items.analysis);
    let number = |name, value: Option<i64>| value.map(|value| (name, Argument::Number(value)));
    let text = |name, value: Option<String>| value.map(|value| (name, Argument::Text(value)));
    let call = items.call(item);
    let mut all = vec![
        number("call", call.map(|call| model.call_number(call) as i64)),
        text("site", call.map(|call| model.site_of(call).to_string())),
    ];
    match item {
        Item::Command(id) => {
            let (command, times) = (&model.commands[id], analysis.clock.times(id));
            let memory = items.accesses(command.accesses).collect::<Vec<_>>().join(", ");
            all.extend([
                text("command", Some(items.id(item))),
                text("demangled", model.demangled_name(command.name).map(Into::into)),
                text("state", Some(analysis.graph.state(id).name().into())),
                text("timing", Some(analysis.clock.quality(id).name().into())),
                number("queued", times.map(|times| times.queued)),
                number("submitted", times.map(|times| times.submitted)),
                number("bytes", command.bytes.try_into().ok().filter(|&bytes| bytes > 0)),
                text(
                    "work_size",
                    command.work_size.map(|id| Items::work_size(&model.work_sizes[id])),
                ),
                text("memory", Some(memory).filter(|memory| !memory.is_empty())),
            ]);
        }
        Item::Call(id) if let Some(fold) = model.fold(id) => {
            // The first poll has a slice too, and that is the one with the id.
            all[0] = number("calls", Some(fold.folded as i64 + 1));
        }
        Item::Call(id) => all.extend([
            number("result", model.calls[id].result().map(i64::from)),
            text("command", model.command_of(id).map(|id| model.label(id).to_string())),
        ]),
        Item::Callback(id) => {
            let callback = &model.callbacks[id];
            let event = callback.event.map(|event| Node::from(event).label(model).to_string());
            all.extend([text("event", event), text("message", callback.message.clone())]);
        }
        _ => all.push(text("id", Some(items.id(item)))),
    }
    all.into_iter().flatten().collect()
}

/// A counter's levels, with 0 wherever no level is known.
pub(super) fn levels(
    thread: ThreadId,
    metric: Recorded,
    window: Stretch,
) -> impl Iterator<Item = (Ns, f64)> {
    let intervals = move || {
        metric.intervals(thread).filter(move |it| reaches_into(window, it.start, Some(it.end)))
    };
    let last = intervals().last().map(|interval| (interval.end, 0.0));
    let levels = intervals().map(|interval| (interval.start, interval.level.unwrap_or(0.0)));
    levels.chain(last).map(|(time, level)| (time.max(0), level))
}
