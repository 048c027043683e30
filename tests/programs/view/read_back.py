"""Reads an export with a reader that clweave's authors did not write, and prints it as JSON.

read_back.py perfetto FILE    the tracks, slices, flows and counters, by Perfetto's own protos
read_back.py sql QUERY        the rows of a DuckDB query
"""

import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import duckdb
from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as protos

Json = dict[str, Any]


def describe_track(track: protos.TrackDescriptor) -> Json:
    return {
        "name": track.name or track.thread.thread_name or track.process.process_name,
        "parent": track.parent_uuid,
        "tid": track.thread.tid,
        "unit": track.counter.unit_name,
        "levels": [],
    }


def begin_slice(event: protos.TrackEvent, time: int, track: Json) -> Json:
    arguments = {it.name: getattr(it, it.WhichOneof("value")) for it in event.debug_annotations}
    return {"name": event.name, "track": track["name"], "start": time, "args": arguments}


def read_perfetto(path: str) -> Json:
    """Replays the packets in the trace processor's order, and fails where it would drop one."""
    trace = protos.Trace.FromString(Path(path).read_bytes())
    size = trace.ByteSize()
    trace.DiscardUnknownFields()
    assert trace.ByteSize() == size, "a field that Perfetto does not know"

    described = [it.track_descriptor for it in trace.packet if it.HasField("track_descriptor")]
    tracks = {track.uuid: describe_track(track) for track in described}
    slices: list[Json] = []
    flows: list[Json] = []
    sources: dict[int, Json] = {}
    stacks: dict[int, list[Json]] = defaultdict(list)
    packets = [packet for packet in trace.packet if packet.HasField("track_event")]
    for packet in sorted(packets, key=lambda packet: packet.timestamp):
        event, time = packet.track_event, packet.timestamp
        track, stack = tracks[event.track_uuid], stacks[event.track_uuid]
        if event.type == event.TYPE_COUNTER:
            track["levels"].append(event.double_counter_value)
            continue
        if event.type != event.TYPE_SLICE_END:
            stack.append(begin_slice(event, time, track))
            slices.append(stack[-1])
        current = stack[-1]
        if event.type != event.TYPE_SLICE_BEGIN:
            stack.pop()["end"] = time
        flows += [{"from": sources.pop(id_), "to": current} for id_ in event.terminating_flow_ids]
        sources.update(dict.fromkeys(event.flow_ids, current))
    assert not sources, "a flow that never arrives"
    assert not any(stacks.values()), "a slice that never ends"
    return {"tracks": list(tracks.values()), "slices": slices, "flows": flows}


if __name__ == "__main__":
    mode, argument = sys.argv[1:]
    result = read_perfetto(argument) if mode == "perfetto" else duckdb.sql(argument).fetchall()
    json.dump(result, sys.stdout, default=float)
