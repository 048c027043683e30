//! Which items one part of the page holds, and their numbers there.

use super::path::{self, Stretch};
use crate::explain::{Explain, Span};
use crate::model::{ALL_TIME, CallId, CommandId, Ns};
use crate::render::timeline::{Item, Items, Shape, links};

/// About how many commands fit a screen with their names.
const COMMANDS_IN_FIRST_SPAN: usize = 24;

/// The model of a window also has rows from around it. Of those only the ones are kept that
/// something in the window leads to.
pub struct Contents<'a> {
    pub items: Items<'a>,
    pub explain: &'a Explain<'a>,
    /// `None` for the whole trace.
    pub span: Option<Span>,
    pub path: Vec<Stretch>,
    pub commands: Vec<CommandId>,
    pub calls: Vec<CallId>,
    pub others: Vec<Item>,
    /// By [`Items::number`].
    numbers: Vec<Option<u32>>,
}

impl<'a> Contents<'a> {
    pub fn new(explain: &'a Explain<'a>) -> Self {
        let (items, model) = (Items::new(explain.analysis()), &explain.analysis().model);
        let (from, to) = model.part.span();
        let last = model.processes.iter().map(|it| it.last_seen).max().unwrap_or(0).max(0);
        let span = ((from, to) != ALL_TIME).then(|| Span { start: 0, end: last }.clip(from, to));
        let path = path::stretches(items, explain);
        let all = || {
            let commands = model.commands.indices().map(Item::Command);
            commands.chain(model.calls.indices().map(Item::Call)).chain(items.others())
        };
        let is_kept = span.map(|span| kept(items, span, &path, all()));
        let (mut commands, mut calls, mut others) = (Vec::new(), Vec::new(), Vec::new());
        let mut numbers = vec![None; items.count()];
        let held = all().filter(|&it| is_kept.as_ref().is_none_or(|kept| kept[items.number(it)]));
        for (number, item) in (0..).zip(held) {
            numbers[items.number(item)] = Some(number);
            match item {
                Item::Command(id) => commands.push(id),
                Item::Call(id) => calls.push(id),
                _ => others.push(item),
            }
        }
        Self { items, explain, span, path, commands, calls, others, numbers }
    }

    /// Commands come first, then calls, then the others.
    pub fn number(&self, item: Item) -> Option<usize> {
        self.numbers[self.items.number(item)].map(|number| number as usize)
    }

    /// A call's index among the calls.
    pub fn call_index(&self, call: CallId) -> Option<usize> {
        Some(self.number(Item::Call(call))? - self.commands.len())
    }

    /// A short run opens whole. A longer one opens on a stretch of ordinary length from its second
    /// half, where work is steady. A window opens around its subject.
    pub fn first_span(&self, subject: Option<Span>) -> Span {
        let shapes = self.commands.iter().map(|&id| self.items.shape(Item::Command(id)));
        let shapes = Vec::from_iter(shapes.filter(|it| self.meets(it.start, it.end)));
        let stretch = |shapes: &[Shape]| Span {
            start: shapes.iter().map(|it| it.start).min().unwrap_or(0),
            end: shapes.iter().map(|it| it.end).max().unwrap_or(0),
        };
        let later =
            shapes.get((shapes.len() / 2).max(COMMANDS_IN_FIRST_SPAN)..).unwrap_or_default();
        let stretches = later.chunks_exact(COMMANDS_IN_FIRST_SPAN).take(9).map(stretch);
        let mut stretches = Vec::from_iter(stretches.filter(|it| it.length() > 0));
        stretches.sort_by_key(|it| it.length());
        let median = stretches.get(stretches.len().saturating_sub(1) / 2).copied();
        let Some(subject) = subject else { return median.unwrap_or(self.explain.span()) };
        let room =
            (median.map_or(0, Span::length) - subject.length()).max(subject.length() / 2) / 2;
        Span { start: subject.start - room, end: subject.end + room }
    }

    /// Whether any of the time between two moments is in it.
    pub fn meets(&self, start: Ns, end: Ns) -> bool {
        self.span.is_none_or(|span| start <= span.end && end >= span.start)
    }
}

fn kept(items: Items, span: Span, path: &[Stretch], all: impl Iterator<Item = Item>) -> Vec<bool> {
    let inside = Vec::from_iter(all.map(|item| {
        let shape = items.shape(item);
        shape.start <= span.end && shape.end >= span.start
    }));
    let mut kept = inside.clone();
    let near = links(items).map(|link| [link.from, link.to]);
    let near = near.filter(|ends| ends.iter().any(|&end| inside[items.number(end)])).flatten();
    near.chain(path.iter().map(|it| it.item)).for_each(|item| kept[items.number(item)] = true);
    let made = items.model.commands.indices().map(Item::Command).chain(items.others());
    for (item, call) in made.filter_map(|item| Some((item, items.call(item)?))) {
        kept[items.number(Item::Call(call))] |= kept[items.number(item)];
    }
    kept
}
