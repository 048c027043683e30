//! Where the page's links lead.

use super::meta::Span;
use crate::advise::{Advice, Evidence};
use crate::explain::{self, Chief, Cost, Doing, Explain, Instances, Report, Wanted};
use crate::graph::Node;
use crate::model::{CallId, Ns};
use crate::render::timeline::{Item, Items};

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

pub struct Targets<'a> {
    items: Items<'a>,
    explain: &'a Explain<'a>,
    pub instances: Instances<'a>,
}

impl<'a> Targets<'a> {
    pub fn new(explain: &'a Explain<'a>, report: &Report) -> Self {
        let typical = report.steady.main_loop.as_ref().map(|it| it.typical.iteration.span);
        let instances = Instances::new(explain, typical);
        Self { items: Items::new(explain.analysis()), explain, instances }
    }

    pub fn of_chief(&self, chief: &Chief) -> Option<Target> {
        match chief {
            Chief::Cost(cost) => self.of_cost(cost),
            Chief::Waits { lines, .. } => {
                let wanted =
                    lines.iter().map(|&(function, site)| (site, Some(Doing::Waits(function))));
                self.of_calls(&self.instances.together(&Vec::from_iter(wanted)))
            }
        }
    }

    pub fn of_cost(&self, cost: &Cost) -> Option<Target> {
        self.of_calls(&self.instances.together(&cost.wanted()))
    }

    /// Its target, and when that is.
    pub fn of_advice(&self, advice: &Advice) -> Option<(Target, Ns)> {
        let wanted: Vec<Wanted> = match &advice.evidence {
            Evidence::Stall(stall) => {
                stall.lines.iter().map(|it| (it.site, Some(Doing::Waits(it.function)))).collect()
            }
            Evidence::Kernel(cost, _) | Evidence::Cost(cost) => cost.wanted(),
            Evidence::NarrowGroups(it) | Evidence::FewItems(it) => {
                vec![(it.site, Some(Doing::Commands(it.name)))]
            }
            _ => advice.sites.iter().map(|&site| (site, None)).collect(),
        };
        let calls = self.instances.together(&wanted);
        Some((self.of_calls(&calls)?, self.moment_of(calls[0])))
    }

    /// Some calls with all that they involve, in the iteration of the first.
    pub fn of_calls(&self, calls: &[CallId]) -> Option<Target> {
        let at = self.moment_of(*calls.first()?);
        let main = self.explain.main_loop().filter(|it| it.span.contains(at));
        let iteration = main.map(|it| it.iterations[it.iteration_at(at)]);
        let span =
            iteration.filter(|it| it.commands <= READABLE_ITERATION).map(|it| it.span.into());
        Some(Target { span, ..self.of_items(calls.iter().flat_map(|&call| self.involved(call)))? })
    }

    pub fn of_items(&self, items: impl IntoIterator<Item = Item>) -> Option<Target> {
        let numbers = items.into_iter().map(|item| self.items.number(item));
        let items = Vec::from_iter(indexmap::IndexSet::<_>::from_iter(numbers));
        (!items.is_empty()).then_some(Target { part: Some(0), items, span: None })
    }

    fn moment_of(&self, call: CallId) -> Ns {
        let span = self.instances.span_of(call);
        span.start.midpoint(span.end)
    }

    /// A call's command. For a wait also the call, what it waited for last, and the thread's next command.
    fn involved(&self, call: CallId) -> Vec<Item> {
        let model = self.items.model;
        let own = model.command_of(call).map(Item::Command);
        let Ok(wait) = model.waits.binary_search_by_key(&call, |wait| wait.call) else {
            return vec![own.unwrap_or(Item::Call(call))];
        };
        let last = self.explain.last_dependency(Node::WaitReturn(wait));
        let awaited = last.and_then(|it| it.node.command()).map(Item::Command);
        let later = model.commands.raw.partition_point(|command| command.call <= call);
        let thread = model.calls[call].thread;
        let mut later = model.commands.indices().skip(later).take(64);
        let next = later.find(|&id| model.call_of(id).thread == thread).map(Item::Command);
        [own, Some(Item::Call(call)), awaited, next].into_iter().flatten().collect()
    }
}
