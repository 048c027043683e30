//! Perfetto's own format: a stream of protobuf packets.

use super::boundaries::{Boundary, boundaries};
use super::flows::Flows;
use super::protos::*;
use super::tracks::{self, Argument, Slice, Track, TrackKind};
use crate::Analysis;
use crate::model::{Model, Ns};
use crate::render::timeline::Items;
use crate::render::words::ThreadIds;
use prost::Message;
use std::io::{self, Write};

const NOTES: &str = "Notes on this trace";

/// Writes tracks, slices, flows and counters for Perfetto's viewer and trace processor.
pub fn perfetto(analysis: &Analysis, ids: ThreadIds, out: impl Write) -> io::Result<()> {
    let items = Items::new(analysis);
    let flows = Flows::new(items);
    let tracks = tracks::tracks(items, &flows, ids);
    let mut packets = Packets { out, buffer: Vec::new() };
    for (index, track) in tracks.iter().enumerate() {
        packets.describe(descriptor(&analysis.model, track, index))?;
        if let TrackKind::Counter(thread, metric) = track.kind {
            for (time, level) in tracks::levels(thread, metric, analysis.model.part.window) {
                let event =
                    TrackEvent { double_counter_value: Some(level), ..TrackEvent::default() };
                packets.event(index, time, EventType::Counter, event)?;
            }
        }
    }
    write_notes(analysis, tracks.len(), &mut packets)?;
    boundaries(items, &tracks).try_for_each(|Boundary { track, time, kind, slice }| {
        let event = match kind {
            EventType::SliceEnd => TrackEvent::default(),
            _ => slice_begin(items, &flows, slice),
        };
        packets.event(track, time, kind, event)
    })?;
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
    let (pid, name) = (Some(track.pid), track.name.clone());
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

fn slice_begin(items: Items, flows: &Flows, slice: Slice) -> TrackEvent {
    let (name, arguments) = (tracks::name(items, slice), tracks::arguments(items, slice.item));
    TrackEvent {
        flow_ids: flows.leaving(slice).map(|flow| flow.id).collect(),
        terminating_flow_ids: flows.arriving(slice).map(|flow| flow.id).collect(),
        ..named(&name, tracks::category(items, slice), arguments)
    }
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
