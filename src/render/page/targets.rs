//! Where the page's links lead.

use super::contents::Contents;
use super::meta::Span;
use crate::advise::{Advice, Evidence};
use crate::explain::{self, Chief, Cost, Doing, Instances, Report, Statistics, Wanted};
use crate::graph::Node;
use crate::model::{CallId, Model, Ns};
use crate::render::timeline::Item;
use indexmap::IndexSet;

/// An iteration with more commands than this would dwarf the one that a link is about.
const READABLE_ITERATION: usize = 40;

/// What a link brings into view.
#[derive(serde::Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Target {
    /// The part that holds the items; null if there are none.
    part: Option<usize>,
    /// All that takes part. The first is selected.
    items: Vec<usize>,
    /// A stretch to show as well.
    span: Option<Span>,
}

impl From<explain::Span> for Target {
    fn from(span: explain::Span) -> Self {
        Self { part: None, items: Vec::new(), span: Some(span.into()) }
    }
}

/// Looks in each part of the page in turn.
pub struct Targets<'a>(Vec<InPart<'a>>);

struct InPart<'a> {
    index: usize,
    contents: &'a Contents<'a>,
    instances: Instances<'a>,
}

impl<'a> Targets<'a> {
    pub fn new(parts: &'a [Contents<'a>], report: &Report) -> Self {
        let typical = report.steady.main_loop.as_ref().map(|it| it.typical.iteration.span);
        let (steady, all) = (report.steady.span, explain::Span { start: Ns::MIN, end: Ns::MAX });
        Self(Vec::from_iter(parts.iter().enumerate().map(|(index, contents)| {
            let (within, usual) =
                (contents.span.unwrap_or(all), [typical.unwrap_or(steady), steady]);
            InPart { index, contents, instances: Instances::new(contents.explain, within, usual) }
        })))
    }

    /// A call at each of some lines, and when the first is.
    pub fn of_lines(&self, lines: &[Wanted]) -> Option<(Target, Ns)> {
        self.0.iter().find_map(|part| {
            let calls = part.instances.together(lines);
            Some((part.of_calls(&calls)?, part.moment_of(calls[0])))
        })
    }

    pub fn of_chief(&self, chief: &Chief) -> Option<Target> {
        match chief {
            Chief::Cost(cost) => self.of_cost(cost),
            Chief::Waits { lines, .. } => {
                let wanted =
                    lines.iter().map(|&(function, site)| (site, Some(Doing::Waits(function))));
                Some(self.of_lines(&Vec::from_iter(wanted))?.0)
            }
        }
    }

    pub fn of_cost(&self, cost: &Cost) -> Option<Target> {
        Some(self.of_lines(&cost.wanted())?.0)
    }

    pub fn of_advice(&self, advice: &Advice) -> Option<(Target, Ns)> {
        self.of_lines(&match &advice.evidence {
            Evidence::Stall(stall) => {
                stall.lines.iter().map(|it| (it.site, Some(Doing::Waits(it.function)))).collect()
            }
            Evidence::Kernel(cost, _) | Evidence::Cost(cost) => cost.wanted(),
            Evidence::NarrowGroups(it) | Evidence::FewItems(it) => {
                vec![(it.site, Some(Doing::Commands(it.name)))]
            }
            _ => advice.sites.iter().map(|&site| (site, None)).collect(),
        })
    }

    pub fn of_row(&self, row: &explain::LineCost) -> Option<Target> {
        self.0
            .iter()
            .find_map(|part| part.of_calls(&[part.instances.of_line(row.site, row.doing)?]))
    }

    /// A command of the median length.
    pub fn of_typical(&self, named: &Statistics) -> Option<Target> {
        self.0.iter().find_map(|part| part.of_calls(&[part.instances.of_name(named.name)?]))
    }

    /// The longest command, or its time if the page does not hold it.
    pub fn of_slowest(&self, named: &Statistics) -> Option<Target> {
        let span = named.longest?;
        let held = self.0.iter().find_map(|part| {
            part.of_items([Item::Command(part.instances.running(named.name, span)?)])
        });
        held.or(Some(span.into()))
    }

    /// Items of the report's model. If the page holds none of them, a stretch around `time`.
    pub fn of_items(&self, model: &Model, items: &[Item], time: Option<Ns>) -> Option<Target> {
        let best = self.0.iter().rev().filter_map(|part| {
            part.of_items(items.iter().filter_map(|&item| part.same(model, item)))
        });
        let moment = time.map(|at| explain::Span { start: at - 500_000, end: at + 500_000 }.into());
        best.max_by_key(|target| target.items.len()).or(moment)
    }
}

impl InPart<'_> {
    /// Some calls with all that they involve, in the iteration of the first.
    fn of_calls(&self, calls: &[CallId]) -> Option<Target> {
        let at = self.moment_of(*calls.first()?);
        let main = self.contents.explain.main_loop().filter(|it| it.span.contains(at));
        let iteration = main.map(|it| it.iterations[it.iteration_at(at)]);
        let span =
            iteration.filter(|it| it.commands <= READABLE_ITERATION).map(|it| it.span.into());
        Some(Target { span, ..self.of_items(calls.iter().flat_map(|&call| self.involved(call)))? })
    }

    fn of_items(&self, items: impl IntoIterator<Item = Item>) -> Option<Target> {
        let numbers = items.into_iter().filter_map(|item| self.contents.number(item));
        let items = Vec::from_iter(IndexSet::<_>::from_iter(numbers));
        (!items.is_empty()).then_some(Target { part: Some(self.index), items, span: None })
    }

    /// This part's row for an item of another model of the same trace.
    fn same(&self, other: &Model, item: Item) -> Option<Item> {
        let model = self.contents.items.model;
        Some(match item {
            Item::Command(id) => Item::Command(model.numbered(&model.commands, other.number(id))?),
            Item::UserEvent(id) => {
                Item::UserEvent(model.numbered(&model.user_events, other.number(id))?)
            }
            Item::Call(id) => {
                let calls = &self.contents.calls;
                let at =
                    calls.binary_search_by_key(&other.call_number(id), |&it| model.call_number(it));
                Item::Call(calls[at.ok()?])
            }
            _ => return None,
        })
    }

    fn moment_of(&self, call: CallId) -> Ns {
        let span = self.instances.span_of(call);
        span.start.midpoint(span.end)
    }

    /// A call's command. For a wait also the call, what it waited for last, and the thread's next command.
    fn involved(&self, call: CallId) -> Vec<Item> {
        let model = self.contents.items.model;
        let own = model.command_of(call).map(Item::Command);
        let Ok(wait) = model.waits.binary_search_by_key(&call, |wait| wait.call) else {
            return vec![own.unwrap_or(Item::Call(call))];
        };
        let last = self.contents.explain.last_dependency(Node::WaitReturn(wait));
        let awaited = last.and_then(|it| it.node.command()).map(Item::Command);
        let later = model.commands.raw.partition_point(|command| command.call <= call);
        let thread = model.calls[call].thread;
        let mut later = (later..model.commands.len()).take(64).map(Into::into);
        let next = later.find(|&id| model.call_of(id).thread == thread).map(Item::Command);
        [own, Some(Item::Call(call)), awaited, next].into_iter().flatten().collect()
    }
}
