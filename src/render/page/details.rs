//! What the page says of a selected item: its facts, its links and its `why` chain.

use super::columns::{Coding, Columns};
use super::contents::Contents;
use super::meta::{DetailTables, EdgeKind, OtherItem, Place};
use crate::explain::Part;
use crate::graph::{Node, NodeId};
use crate::model::decode::error_name;
use crate::model::{CallId, CommandId, Model, Ns};
use crate::render::timeline::{Item, Items, LinkKind, Shape, links};
use indexmap::IndexMap;
use std::collections::BTreeSet;
use std::io::{self, Write};

const DELAYS: [&str; 3] = [
    "until the host flushed",
    "in a first launch, which compiles",
    "while the device ran other commands",
];

/// Writes the columns, and returns the tables that they refer to.
pub fn write<'a>(
    contents: &Contents<'a>,
    columns: &mut Columns<impl Write>,
) -> io::Result<DetailTables<'a>> {
    let (items, model) = (contents.items, contents.items.model);
    write_commands(contents, columns)?;
    let mut column = |name: &str, coding, value: &dyn Fn(CallId) -> i64| {
        columns.column(&format!("calls.{name}"), coding, contents.calls.iter().copied().map(value))
    };
    column("site", Coding::Plain, &|id| model.calls[id].site.raw().into())?;
    column("result", Coding::Plain, &|id| model.calls[id].result().unwrap_or(0).into())?;
    column("number", Coding::Delta, &|id| model.call_number(id) as i64)?;
    column("folded", Coding::Plain, &|id| model.fold(id).map_or(0, |it| it.folded as i64))?;
    write_links(contents, columns)?;
    write_why(contents, columns)?;
    write_delays(contents, columns)?;

    let results: BTreeSet<_> = model.calls.iter().filter_map(|call| call.result()).collect();
    let (frames, sites) = stacks(model);
    let mut places = IndexMap::new();
    let place_of = Vec::from_iter(
        model.sites.iter().map(|site| places.insert_full(site.to_string(), site.via()).0),
    );
    let accesses =
        model.access_sets.indices().map(|set| Vec::from_iter(items.accesses(set)).join("\n"));
    Ok(DetailTables {
        edge_kinds: LinkKind::ALL.into_iter().map(edge_kind).collect(),
        delays: DELAYS.into(),
        frames,
        sites,
        places: places
            .into_iter()
            .map(|(text, via)| Place { text, via: via.map(Into::into) })
            .collect(),
        place_of,
        errors: results.into_iter().map(|code| (code, error_name(code))).collect(),
        earlier_calls: (0..contents.calls.len())
            .filter(|&index| model.calls[contents.calls[index]].is_earlier)
            .collect(),
        work_sizes: model.work_sizes.iter().map(Items::work_size).collect(),
        accesses: accesses.collect(),
        others: contents.others.iter().map(|&item| other(contents, item)).collect(),
    })
}

fn write_commands(contents: &Contents, columns: &mut Columns<impl Write>) -> io::Result<()> {
    let items = contents.items;
    let (commands, clock) = (&items.model.commands, &items.analysis.clock);
    let mut next = vec![0; items.model.queues.len()];
    // A part of a run lacks the commands before it.
    let skipped = contents.commands.iter().map(|&id| {
        let index = i64::from(commands[id].index);
        index - std::mem::replace(&mut next[commands[id].queue.index()], index + 1)
    });
    columns.column("commands.skipped", Coding::Plain, skipped)?;
    let mut column = |name: &str, coding, value: &dyn Fn(CommandId) -> i64| {
        columns.column(
            &format!("commands.{name}"),
            coding,
            contents.commands.iter().copied().map(value),
        )
    };
    let between = |start: Ns, end: Ns| end.saturating_sub(start).clamp(0, Shape::LATEST);
    column("queue", Coding::Plain, &|id| commands[id].queue.raw().into())?;
    column("call", Coding::Delta, &|id| {
        contents.call_index(commands[id].call).unwrap_or(0) as i64
    })?;
    column("bytes", Coding::Plain, &|id| commands[id].bytes.min(1 << 50) as i64)?;
    column("work", Coding::Plain, &|id| commands[id].work_size.map_or(-1, |it| it.raw().into()))?;
    column("access", Coding::Plain, &|id| commands[id].accesses.raw().into())?;
    // Each is counted from the time that it lies nearest to, which keeps the file small.
    column("queuedAfterCall", Coding::Plain, &|id| {
        between(items.model.call_of(id).start, clock.placed(id).queued)
    })?;
    column("submittedBeforeStart", Coding::Plain, &|id| {
        between(clock.placed(id).submitted, clock.placed(id).start)
    })
}

fn write_links(contents: &Contents, columns: &mut Columns<impl Write>) -> io::Result<()> {
    let mut kinds = LinkKind::ALL.map(|_| Vec::new());
    for link in links(contents.items) {
        let ends = contents.number(link.from).zip(contents.number(link.to));
        kinds[link.kind as usize].extend(ends.map(|(from, to)| [from as u32, to as u32]));
    }
    for (kind, pairs) in kinds.iter().enumerate() {
        for (index, end) in ["from", "to"].into_iter().enumerate() {
            let values = pairs.iter().map(|pair| pair[index].into());
            columns.column(&format!("edges{kind}.{end}"), Coding::Delta, values)?;
        }
    }
    Ok(())
}

/// For each node of the graph that has an item: that, the node that it waited for last, and how.
fn write_why(contents: &Contents, columns: &mut Columns<impl Write>) -> io::Result<()> {
    let (explain, graph) = (contents.explain, &contents.items.analysis.graph);
    let (mut nodes, mut indices) = (Vec::new(), vec![None; graph.node_count()]);
    for (index, id) in indices.iter_mut().zip((0..).map(NodeId::new)) {
        let node = Some(graph.node(id)).filter(|node| !matches!(node, Node::Hub(_)));
        if let Some(item) = node.and_then(|node| contents.number(contents.items.of_node(node)?)) {
            *index = Some(nodes.len() as u32);
            nodes.push((id, item as u32));
        }
    }
    let causes = Vec::from_iter(nodes.iter().map(|&(id, _)| {
        let node = graph.node(id);
        let stuck = if let Node::WaitReturn(wait) = node { explain.holding_up(wait) } else { None };
        let last = stuck.or_else(|| explain.last_dependency(node))?;
        Some((indices[graph.id(last.node).index()]?, LinkKind::of(last.kind, node)))
    }));
    columns.column("why.item", Coding::Delta, nodes.iter().map(|it| it.1.into()))?;
    columns.column(
        "why.cause",
        Coding::Delta,
        causes.iter().map(|it| it.map_or(-1, |it| it.0.into())),
    )?;
    columns.column(
        "why.kind",
        Coding::Plain,
        causes.iter().map(|it| it.map_or(0, |it| it.1 as i64)),
    )
}

/// What held commands up once they were ready, as indices of `DELAYS`. The rest is the driver's.
fn write_delays(contents: &Contents, columns: &mut Columns<impl Write>) -> io::Result<()> {
    let Contents { items, explain, .. } = *contents;
    let delays = (0..).zip(&contents.commands).flat_map(|(number, &id)| {
        let times = items.analysis.clock.placed(id);
        let last = explain.last_dependency(Node::Command(id)).and_then(|last| last.at);
        let ready = last.unwrap_or(times.start).max(times.queued);
        explain.start_delay(id, ready).filter_map(move |segment| {
            let kind = match segment.part {
                Part::Unflushed(_) => 0,
                Part::FirstLaunch(_) => 1,
                Part::DeviceBusy { .. } => 2,
                _ => return None,
            };
            Some([number, kind, (segment.end - segment.start).min(Shape::LATEST)])
        })
    });
    let delays = Vec::from_iter(delays);
    let names = [("command", Coding::Delta), ("kind", Coding::Plain), ("length", Coding::Plain)];
    names.into_iter().enumerate().try_for_each(|(index, (name, coding))| {
        columns.column(&format!("delays.{name}"), coding, delays.iter().map(|it| it[index]))
    })
}

fn edge_kind(kind: LinkKind) -> EdgeKind {
    let style = match kind {
        LinkKind::WaitList | LinkKind::Semaphore => "list",
        LinkKind::UserEvent | LinkKind::Set => "user",
        LinkKind::HostWait => "host",
        LinkKind::AlreadyDoneWait => "done",
        LinkKind::Resume => "resume",
        LinkKind::Callback => "callback",
        LinkKind::Poll => "poll",
        LinkKind::Enqueue => "enqueue",
        LinkKind::Barrier => "barrier",
        LinkKind::QueueOrder | LinkKind::OwnWaitList => "order",
        LinkKind::Observed | LinkKind::Thread => "thread",
    };
    EdgeKind {
        name: kind.name(),
        style,
        from_start: kind.leaves_start(),
        to_end: kind.reaches_end(),
    }
}

/// Each frame once, as in `main.c:12 in upload`, and each site's indices among them, out to `main`.
fn stacks(model: &Model) -> (Vec<String>, Vec<Vec<usize>>) {
    let mut frames = IndexMap::new();
    let sites = Vec::from_iter(model.sites.iter().map(|site| {
        if site.is_only_near() {
            let text = site.to_string();
            return vec![frames.insert_full(Err(text.clone()), text).0];
        }
        Vec::from_iter(site.to_main().map(|place| {
            // A trace holds each frame once, so its address identifies it.
            let entry = frames.entry(Ok(std::ptr::from_ref(place.frame())));
            let index = entry.index();
            entry.or_insert_with(|| place.with_function(place.name()));
            index
        }))
    }));
    (frames.into_values().collect(), sites)
}

fn other<'a>(contents: &Contents<'a>, item: Item) -> OtherItem<'a> {
    let items = contents.items;
    let about = match item {
        Item::Callback(id) => items.model.callbacks[id].message.as_deref(),
        Item::UnknownEvent(_) => Some("an event whose creation is not in the trace"),
        Item::Loss(_) => Some("whatever the program did in this span is missing; see the notes"),
        _ => None,
    };
    OtherItem {
        id: items.id(item),
        about,
        call: items.call(item).and_then(|call| contents.call_index(call)),
    }
}

#[cfg(test)]
mod tests {
    use crate::model::{Frame, Model, Site};
    use crate::place::Nearby;

    #[test]
    fn a_call_without_callers_is_shown_by_its_neighbour() {
        let line = Frame { file: Some("/p/a.c".into()), line: Some(4), ..Frame::default() };
        let inside = Frame { module: Some("/usr/lib/libsim.so".into()), ..Frame::default() };
        let mut model = Model::default();
        model.sites.push(Site::from_iter([inside]).near(Nearby::After(Site::from_iter([line]))));
        assert_eq!(super::stacks(&model), (vec!["a.c:4 or later".into()], vec![vec![0]]));
    }
}
