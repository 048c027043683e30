//! The dependency graph in Graphviz's language.

use crate::Analysis;
use crate::graph::{EdgeKind, Node};
use crate::model::{CommandId, Ns};
use crate::render::timeline::{Item, ItemState, Items, Link, LinkKind, links, queue_title};
use crate::render::words::{ThreadIds, duration, number, printable};
use rustc_hash::FxHashSet;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io::{self, Write};
use std::ops::RangeInclusive;

pub(super) const FIRST_BYTES: &str = "digraph clweave {\n  rankdir=LR; newrank=true;";

/// The commands to draw. Graphviz takes minutes over more than a few thousand.
#[derive(Debug, Clone)]
pub struct Subgraph {
    commands: BTreeSet<CommandId>,
    /// How many more were asked for than the limit allowed.
    pub left_out: usize,
}

impl Subgraph {
    /// The first `limit` commands that reach into a span of time.
    pub fn span(analysis: &Analysis, span: RangeInclusive<Ns>, limit: usize) -> Self {
        let mut inside = analysis.model.commands.indices().filter(|&id| {
            let times = analysis.clock.placed(id);
            times.start <= *span.end() && times.end >= *span.start()
        });
        Self { commands: inside.by_ref().take(limit).collect(), left_out: inside.count() }
    }

    /// The `limit` nearest commands within `depth` dependencies of one, before or after it.
    /// A host wait counts as a step; the order of a thread's enqueues is not followed.
    pub fn around(analysis: &Analysis, centre: CommandId, depth: usize, limit: usize) -> Self {
        let graph = &analysis.graph;
        let mut found = Vec::new();
        let mut seen = FxHashSet::from_iter([graph.command(centre)]);
        let mut pending = VecDeque::from([(graph.command(centre), 0)]);
        while let Some((id, distance)) = pending.pop_front() {
            if let Node::Command(command) = graph.node(id) {
                found.push(command);
            }
            let edges = graph.incoming(id).chain(graph.outgoing(id));
            for edge in edges.filter(|edge| match edge.kind {
                EdgeKind::Thread => matches!(graph.node(edge.from), Node::WaitReturn(_)),
                _ => true,
            }) {
                let other = if edge.from == id { edge.to } else { edge.from };
                let free = matches!(graph.node(id), Node::Enqueue(_) | Node::Hub(_));
                if (free || distance < depth) && seen.insert(other) {
                    match free {
                        true => pending.push_front((other, distance)),
                        false => pending.push_back((other, distance + 1)),
                    }
                }
            }
        }
        let left_out = found.len().saturating_sub(limit);
        Self { commands: found.into_iter().take(limit).collect(), left_out }
    }

    /// How many commands it holds.
    pub fn count(&self) -> usize {
        self.commands.len()
    }
}

/// Writes some commands, grouped by queue, with the waits, callbacks and user events next to them.
pub fn dot(
    analysis: &Analysis,
    subgraph: &Subgraph,
    ids: ThreadIds,
    mut out: impl Write,
) -> io::Result<()> {
    let (items, model) = (Items::new(analysis), &analysis.model);
    let chosen = |item| matches!(item, Item::Command(id) if subgraph.commands.contains(&id));
    let fits = |item| chosen(item) || !matches!(item, Item::Command(_));
    let drawn = |link: &Link| {
        link.kind != LinkKind::Enqueue
            && (chosen(link.from) && fits(link.to) || fits(link.from) && chosen(link.to))
    };
    let links: Vec<_> = links(items).filter(drawn).collect();

    writeln!(out, "{FIRST_BYTES} fontname=\"sans-serif\";")?;
    writeln!(out, "  node [fontname=\"sans-serif\" fontsize=11 shape=box fillcolor=white];")?;
    if subgraph.count() < model.commands.len() {
        let [shown, all] = [subgraph.count(), model.commands.len()].map(number);
        writeln!(out, "  label=\"{shown} of {all} commands\";")?;
    }
    let mut queues = BTreeMap::<_, Vec<_>>::new();
    for &id in &subgraph.commands {
        queues.entry(model.commands[id].queue).or_default().push(Item::Command(id));
    }
    for (queue, commands) in queues {
        let label = quoted(&[&queue_title(model, queue)]);
        writeln!(out, "  subgraph cluster_{queue} {{ label={label}; labeljust=l; color=gray;")?;
        commands.into_iter().try_for_each(|item| write_node(items, item, ids, &mut out))?;
        writeln!(out, "  }}")?;
    }
    let ends = links.iter().flat_map(|link| [link.from, link.to]).filter(|&item| !chosen(item));
    let others: BTreeMap<_, _> = ends.map(|item| (items.number(item), item)).collect();
    others.into_values().try_for_each(|item| write_node(items, item, ids, &mut out))?;
    for Link { from, to, kind } in links {
        let style = match kind {
            LinkKind::QueueOrder | LinkKind::Barrier => "color=gray weight=8",
            LinkKind::HostWait
            | LinkKind::AlreadyDoneWait
            | LinkKind::Resume
            | LinkKind::Callback => "style=dashed",
            LinkKind::Observed | LinkKind::Poll => "style=dotted",
            _ => "penwidth=1.5",
        };
        let (from, to, name) = (items.id(from), items.id(to), kind.name());
        writeln!(out, "  \"{from}\" -> \"{to}\" [{style} tooltip=\"{name}\"];")?;
    }
    writeln!(out, "}}")
}

fn write_node(items: Items, item: Item, ids: ThreadIds, out: &mut impl Write) -> io::Result<()> {
    let (model, shape, id) = (items.model, items.shape(item), items.id(item));
    let length = duration(shape.end - shape.start);
    let (facts, style) = match shape.state {
        ItemState::Plain => (length, "style=filled"),
        ItemState::Inferred => (format!("about {length}"), "style=dashed"),
        ItemState::Untimed => ("no time".into(), "style=dashed"),
        ItemState::Unfinished => ("unfinished".into(), "style=dashed color=\"#c24400\""),
        ItemState::Failed => ("failed".into(), "style=bold color=\"#c24400\""),
    };
    let site = items.call(item).map(|call| model.site_of(call).to_string()).unwrap_or_default();
    let (origin, form) = match item {
        Item::Command(id) => {
            let kernel = model.commands[id].kind == crate::model::Kind::Kernel;
            let call = model.call_number(model.commands[id].call);
            (format!("{site}, call {call}"), if kernel { "fillcolor=\"#cde6f5\"" } else { "" })
        }
        Item::Call(id) => {
            (format!("{site}, {}", ids.label(model, model.calls[id].thread)), "shape=oval")
        }
        Item::Callback(id) => (ids.label(model, model.callbacks[id].thread), "shape=oval"),
        _ => (site, "shape=octagon fillcolor=\"#f7f0b2\""),
    };
    let label = quoted(&[items.name(item), &format!("{id}, {facts}"), &origin]);
    let tooltip =
        quoted(&[&items.call(item).map(|call| ids.origin(model, call)).unwrap_or_default()]);
    writeln!(out, "    \"{id}\" [label={label} tooltip={tooltip} {style} {form}];")
}

/// Lines as one DOT string. Graphviz reads backslash escapes and entities in it, and refuses a
/// very long one.
fn quoted(lines: &[&str]) -> String {
    const LONGEST: usize = 200;
    let escaped = lines.iter().map(|line| {
        let cut = line.char_indices().nth(LONGEST).map(|(at, _)| format!("{}…", &line[..at]));
        let text = printable(cut.as_deref().unwrap_or(line));
        text.replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;")
    });
    format!("\"{}\"", escaped.collect::<Vec<_>>().join(r"\n"))
}
