//! Perfetto's own format: a stream of protobuf packets.

use super::protos::*;
use super::tracks::{self, Argument, Track, TrackKind};
use crate::Analysis;
use crate::model::{Model, Ns};
use crate::render::timeline::{Item, Items, Shape};
use crate::render::words::ThreadIds;
use prost::Message;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, Write};

const NOTES: &str = "Notes on this trace";

/// Writes tracks, slices, flows and counters for Perfetto's viewer and trace processor.
pub fn perfetto(analysis: &Analysis, ids: ThreadIds, out: impl Write) -> io::Result<()> {
    let items = Items::new(analysis);
    let tracks = tracks::tracks(items, ids);
    let mut packets = Packets { out, buffer: Vec::new() };
    for (index, track) in tracks.iter().enumerate() {
        packets.describe(descriptor(&analysis.model, track, index))?;
        if let TrackKind::Counter(thread, metric) = track.kind {
            for (time, level) in tracks::levels(thread, metric) {
                let event =
                    TrackEvent { double_counter_value: Some(level), ..TrackEvent::default() };
                packets.event(index, time, EventType::Counter, event)?;
            }
        }
    }
    write_notes(analysis, tracks.len(), &mut packets)?;
    write_slices(items, &tracks, &mut packets)?;
    // Perfetto sorts the packets by time, which puts these inside their loops.
    tracks::looped_calls(items, &tracks).try_for_each(|call| {
        let begin = named(call.name, "call", call.arguments);
        packets.event(call.track, call.shape.start, EventType::SliceBegin, begin)?;
        packets.event(call.track, call.shape.end, EventType::SliceEnd, TrackEvent::default())
    })
}

/// Ours begin by describing track 0, a process or the notes, in no field that we do not know.
pub(super) fn is_ours(head: &[u8]) -> bool {
    let Some(Ok(packet)) = head.get(1..).map(TracePacket::decode_length_delimited) else {
        return false;
    };
    let first = |track: &TrackDescriptor| {
        track.uuid == uuid(0) && (track.process.is_some() || track.name == NOTES)
    };
    packet.trusted_packet_sequence_id == 1
        && packet.track_descriptor.as_ref().is_some_and(first)
        && head.starts_with(&Trace { packet: vec![packet] }.encode_to_vec())
}

fn uuid(track: usize) -> u64 {
    track as u64 + 1
}

fn descriptor(model: &Model, track: &Track, index: usize) -> TrackDescriptor {
    let process = &model.processes[track.process];
    let (pid, name) = (Some(process.pid), track.name.clone());
    let mut made = TrackDescriptor { uuid: uuid(index), ..TrackDescriptor::default() };
    match track.kind {
        TrackKind::Process => {
            let cmdline = process.argv.clone();
            made.process = Some(ProcessDescriptor { pid, cmdline, process_name: name });
        }
        TrackKind::Thread(tid) => {
            made.thread = Some(ThreadDescriptor { pid, tid: Some(tid), thread_name: name });
        }
        _ => (made.name, made.parent_uuid) = (name, track.parent.map(uuid)),
    }
    if let TrackKind::Counter(_, recorded) = track.kind {
        made.counter = Some(CounterDescriptor { unit_name: recorded.metric.level_unit().into() });
    }
    made
}

fn write_notes(
    analysis: &Analysis,
    track: usize,
    packets: &mut Packets<impl Write>,
) -> io::Result<()> {
    let notes = analysis.notes();
    if !notes.is_empty() {
        let name = NOTES.into();
        packets.describe(TrackDescriptor { uuid: uuid(track), name, ..Default::default() })?;
    }
    notes.into_iter().try_for_each(|name| {
        packets.event(track, 0, EventType::Instant, TrackEvent { name, ..TrackEvent::default() })
    })
}

/// Merges the tracks by time, and equal times by the graph's order: Perfetto drops a flow whose
/// end it reads before its start.
fn write_slices(
    items: Items,
    tracks: &[Track],
    packets: &mut Packets<impl Write>,
) -> io::Result<()> {
    let graph = &items.analysis.graph;
    let flows = FlowEnds::new(items);
    let mut sources: Vec<_> =
        tracks.iter().map(|track| boundaries(&track.slices).peekable()).collect();
    let turn = |track: usize, &(time, kind, item, _): &Boundary| {
        let rank = match item {
            Item::Command(id) => graph.rank(graph.command(id)).saturating_add(2),
            Item::Call(_) if kind == EventType::SliceEnd => u32::MAX,
            Item::Call(_) => 0,
            Item::UserEvent(_) | Item::UnknownEvent(_) => 1,
            _ => u32::MAX,
        };
        Reverse((time, rank, track))
    };
    let firsts = sources.iter_mut().enumerate();
    let mut next: BinaryHeap<_> =
        firsts.filter_map(|(track, it)| Some(turn(track, it.peek()?))).collect();
    while let Some(Reverse((.., track))) = next.pop() {
        let Some((time, kind, item, shape)) = sources[track].next() else { continue };
        let mut event = match kind {
            EventType::SliceEnd => TrackEvent::default(),
            _ => slice_begin(items, item, shape),
        };
        event.flow_ids = FlowEnds::at(&flows.leaving, items.number(item), time);
        event.terminating_flow_ids = FlowEnds::at(&flows.arriving, items.number(item), time);
        packets.event(track, time, kind, event)?;
        next.extend(sources[track].peek().map(|boundary| turn(track, boundary)));
    }
    Ok(())
}

type Boundary = (Ns, EventType, Item, Shape);

/// The beginnings and ends of nested slices, in order.
fn boundaries(slices: &[(Item, Shape)]) -> impl Iterator<Item = Boundary> + '_ {
    let mut slices = slices.iter().copied().peekable();
    let mut open: Vec<(Item, Shape)> = Vec::new();
    std::iter::from_fn(move || {
        let next = slices.peek().map_or(Ns::MAX, |(_, shape)| shape.start);
        if let Some((item, shape)) = open.pop_if(|(_, shape)| shape.end <= next) {
            return Some((shape.end, EventType::SliceEnd, item, shape));
        }
        let (item, shape) = slices.next()?;
        if shape.start == shape.end {
            return Some((shape.start, EventType::Instant, item, shape));
        }
        open.push((item, shape));
        Some((shape.start, EventType::SliceBegin, item, shape))
    })
}

fn slice_begin(items: Items, item: Item, shape: Shape) -> TrackEvent {
    let name = tracks::name(items, item, shape.state);
    named(&name, tracks::category(items, item), tracks::arguments(items, item))
}

fn named(name: &str, category: &str, arguments: Vec<(&str, Argument)>) -> TrackEvent {
    let annotations = arguments.into_iter().map(|(name, value)| {
        let (int_value, string_value) = match value {
            Argument::Number(number) => (Some(number), None),
            Argument::Text(text) => (None, Some(text)),
        };
        DebugAnnotation { name: name.into(), int_value, string_value }
    });
    TrackEvent {
        name: name.into(),
        categories: vec![category.into()],
        debug_annotations: annotations.collect(),
        ..TrackEvent::default()
    }
}

/// Each end of each flow: its item's number, its time and the flow's id, sorted.
struct FlowEnds {
    leaving: Vec<(usize, Ns, u64)>,
    arriving: Vec<(usize, Ns, u64)>,
}

impl FlowEnds {
    fn new(items: Items) -> Self {
        let ends = tracks::flows(items).zip(1..).map(|(flow, id)| {
            let (from, to) = (items.number(flow.link.from), items.number(flow.link.to));
            ((from, flow.leaves, id), (to, flow.arrives, id))
        });
        let (mut leaving, mut arriving): (Vec<_>, Vec<_>) = ends.unzip();
        leaving.sort_unstable();
        arriving.sort_unstable();
        Self { leaving, arriving }
    }

    fn at(ends: &[(usize, Ns, u64)], item: usize, time: Ns) -> Vec<u64> {
        let first = ends.partition_point(|end| (end.0, end.1) < (item, time));
        ends[first..]
            .iter()
            .take_while(|end| (end.0, end.1) == (item, time))
            .map(|end| end.2)
            .collect()
    }
}

struct Packets<W> {
    out: W,
    buffer: Vec<u8>,
}

impl<W: Write> Packets<W> {
    /// Traces of one packet each, joined end to end, are one trace.
    fn write(&mut self, packet: TracePacket) -> io::Result<()> {
        self.buffer.clear();
        let packet = vec![TracePacket { trusted_packet_sequence_id: 1, ..packet }];
        Trace { packet }.encode(&mut self.buffer)?;
        self.out.write_all(&self.buffer)
    }

    fn describe(&mut self, track: TrackDescriptor) -> io::Result<()> {
        self.write(TracePacket { track_descriptor: Some(track), ..TracePacket::default() })
    }

    fn event(
        &mut self,
        track: usize,
        time: Ns,
        kind: EventType,
        event: TrackEvent,
    ) -> io::Result<()> {
        let event = TrackEvent { track_uuid: uuid(track), event_type: kind as i32, ..event };
        let timestamp = Some(time.unsigned_abs());
        self.write(TracePacket { timestamp, track_event: Some(event), ..TracePacket::default() })
    }
}
