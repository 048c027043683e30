//! What the page says of a selected item: its facts, its links and its `why` chain.

use super::columns::{Coding, Columns};
use super::meta::{DetailTables, EdgeKind, OtherItem, Place};
use crate::explain::{Explain, Part};
use crate::graph::{Node, NodeId};
use crate::model::decode::error_name;
use crate::model::{CommandId, Model, Ns};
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
    items: Items<'a>,
    explain: &Explain,
    columns: &mut Columns<impl Write>,
) -> io::Result<DetailTables<'a>> {
    let model = items.model;
    write_commands(items, columns)?;
    let calls = || model.calls.iter();
    columns.column("calls.site", Coding::Plain, calls().map(|call| call.site.raw().into()))?;
    columns.column(
        "calls.result",
        Coding::Plain,
        calls().map(|it| it.result().unwrap_or(0).into()),
    )?;
    let numbers = model.calls.indices().map(|id| model.call_number(id) as i64);
    columns.column("calls.number", Coding::Delta, numbers)?;
    let folded = model.calls.indices().map(|id| model.fold(id).map_or(0, |it| it.folded as i64));
    columns.column("calls.folded", Coding::Plain, folded)?;
    write_links(items, columns)?;
    write_why(items, explain, columns)?;
    write_delays(items, explain, columns)?;

    let results: BTreeSet<_> = calls().filter_map(|call| call.result()).collect();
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
        work_sizes: model.work_sizes.iter().map(Items::work_size).collect(),
        accesses: accesses.collect(),
        others: items.others().map(|item| other(items, item)).collect(),
    })
}

fn write_commands(items: Items, columns: &mut Columns<impl Write>) -> io::Result<()> {
    let (commands, clock) = (&items.model.commands, &items.analysis.clock);
    let mut next = vec![0; items.model.queues.len()];
    let skipped = Vec::from_iter(commands.iter().map(|command| {
        let index = i64::from(command.index);
        index - std::mem::replace(&mut next[command.queue.index()], index + 1)
    }));
    let mut column = |name: &str, coding, value: &dyn Fn(CommandId) -> i64| {
        columns.column(&format!("commands.{name}"), coding, commands.indices().map(value))
    };
    let between = |start: Ns, end: Ns| end.saturating_sub(start).clamp(0, Shape::LATEST);
    column("queue", Coding::Plain, &|id| commands[id].queue.raw().into())?;
    column("call", Coding::Delta, &|id| commands[id].call.raw().into())?;
    column("bytes", Coding::Plain, &|id| commands[id].bytes.min(1 << 50) as i64)?;
    column("work", Coding::Plain, &|id| commands[id].work_size.map_or(-1, |it| it.raw().into()))?;
    // A page of some parts of a run lacks the commands between them.
    column("skipped", Coding::Plain, &|id| skipped[id.index()])?;
    column("access", Coding::Plain, &|id| commands[id].accesses.raw().into())?;
    // Each is counted from the time that it lies nearest to, which keeps the file small.
    column("queuedAfterCall", Coding::Plain, &|id| {
        between(items.model.call_of(id).start, clock.placed(id).queued)
    })?;
    column("submittedBeforeStart", Coding::Plain, &|id| {
        between(clock.placed(id).submitted, clock.placed(id).start)
    })
}

fn write_links(items: Items, columns: &mut Columns<impl Write>) -> io::Result<()> {
    let mut kinds = LinkKind::ALL.map(|_| Vec::new());
    for link in links(items) {
        kinds[link.kind as usize].push([link.from, link.to].map(|item| items.number(item) as u32));
    }
    for (kind, pairs) in kinds.iter().enumerate() {
        for (index, end) in ["from", "to"].into_iter().enumerate() {
            let values = pairs.iter().map(|pair| pair[index].into());
            columns.column(&format!("edges{kind}.{end}"), Coding::Delta, values)?;
        }
    }
    Ok(())
}

/// For each node of the graph: its item, the node that it waited for last, and how.
fn write_why(items: Items, explain: &Explain, columns: &mut Columns<impl Write>) -> io::Result<()> {
    let graph = &items.analysis.graph;
    let nodes = || (0..graph.node_count()).map(|index| graph.node(NodeId::new(index)));
    let item = |node| match node {
        Node::Hub(_) => None,
        _ => items.of_node(node),
    };
    let causes = Vec::from_iter(nodes().map(|node| {
        let stuck = if let Node::WaitReturn(wait) = node { explain.holding_up(wait) } else { None };
        let last = stuck.or_else(|| explain.last_dependency(node));
        let last = last.filter(|last| item(last.node).is_some())?;
        Some((graph.id(last.node).index() as u32, LinkKind::of(last.kind, node)))
    }));
    let numbers = nodes().map(|node| item(node).map_or(-1, |item| items.number(item) as i64));
    columns.column("why.item", Coding::Delta, numbers)?;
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
fn write_delays(
    items: Items,
    explain: &Explain,
    columns: &mut Columns<impl Write>,
) -> io::Result<()> {
    let commands = items.model.commands.indices();
    let delays = commands.flat_map(|id| {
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
            Some([id.raw().into(), kind, (segment.end - segment.start).min(Shape::LATEST)])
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

fn other(items: Items<'_>, item: Item) -> OtherItem<'_> {
    let about = match item {
        Item::Callback(id) => items.model.callbacks[id].message.as_deref(),
        Item::UnknownEvent(_) => Some("an event whose creation is not in the trace"),
        Item::Loss(_) => Some("whatever the program did in this span is missing; see the notes"),
        _ => None,
    };
    OtherItem { id: items.id(item), about, call: items.call(item).map(|call| call.index()) }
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
