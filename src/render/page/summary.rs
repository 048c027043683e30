//! What the page says of the whole trace: the verdict, the kernels, the findings and the notes.

use super::appearance::{Appearance, command_style};
use super::meta::{
    Finding, FindingPlace, KernelRow, LineRow, QueueWait, Share, Span, Summary, ViewName,
};
use crate::check;
use crate::explain::{Basis, Explain, LineCost, Report, Statistics};
use crate::model::{Model, Ns, QueueId};
use crate::render::advice;
use crate::render::report::Results;
use crate::render::timeline::{Item, Items, queue_title};
use crate::render::words::counted;
use crate::render::{findings, report};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// About how many commands fit a screen with their names.
const COMMANDS_IN_FIRST_SPAN: usize = 24;

pub fn summary<'a>(results: &Results<'a>, explain: &Explain) -> Summary<'a> {
    let Results { analysis, report, checked, thread_ids } = *results;
    let (items, model) = (Items::new(analysis), &analysis.model);
    let estimate = if report.basis == Basis::Estimated { "An estimate: " } else { "" };
    let advice = report
        .advice
        .iter()
        .map(|it| format!("{}: {}", advice::worth(it), advice::text(model, it, thread_ids)));
    let gap = checked.gap.map(|gap| format!("The check is incomplete, because {gap}."));
    let only_markers = model.commands.iter().all(|command| !command.kind.is_work());
    let by_order =
        !model.commands.is_empty() && (only_markers || report.basis == Basis::NeedsTimes);
    Summary {
        title: title(items),
        counts: counts(items),
        verdict: format!("{estimate}{}", report::verdict(model, report, thread_ids)),
        advice: advice.collect(),
        phases: phases(results),
        subject: report::subject(report),
        shares: shares(items, explain, report),
        kernels: report.statistics.iter().map(|it| kernel(model, it, report.basis)).collect(),
        lines: report.lines.iter().map(|it| line(model, it)).collect(),
        queues: model.queues.indices().map(|queue| queue_title(model, queue)).collect(),
        queue_waits: queue_waits(items),
        findings: checked.findings.iter().map(|it| finding(items, it)).collect(),
        conclusion: checked.conclusion(),
        check_summary: findings::summary(checked),
        unchecked: checked.notes.clone(),
        notes: results.notes(),
        warnings: gap.into_iter().chain(analysis.warnings()).collect(),
        view: if by_order { ViewName::Order } else { ViewName::Time },
        first_span: first_span(items, report),
    }
}

/// A short run opens whole. A longer one opens on a stretch of ordinary length from its second
/// half, where work is steady.
fn first_span(items: Items, report: &Report) -> Span {
    let count = items.model.commands.len();
    let stretch = |first: usize| {
        let shapes =
            (first..first + COMMANDS_IN_FIRST_SPAN).map(|id| items.shape(Item::Command(id.into())));
        shapes.fold([Ns::MAX, 0], |[start, end], it| [start.min(it.start), end.max(it.end)])
    };
    let firsts = ((count / 2).max(COMMANDS_IN_FIRST_SPAN)
        ..count.saturating_sub(COMMANDS_IN_FIRST_SPAN))
        .step_by(COMMANDS_IN_FIRST_SPAN);
    let mut stretches = Vec::from_iter(firsts.take(9).map(stretch).filter(|it| it[0] < it[1]));
    stretches.sort_by_key(|[start, end]| end - start);
    let median = stretches.get(stretches.len().saturating_sub(1) / 2);
    median.map_or(Span(report.span.start, report.span.end), |&[start, end]| Span(start, end))
}

fn line<'a>(model: &'a Model, cost: &LineCost) -> LineRow<'a> {
    LineRow {
        place: model.sites[cost.site].to_string(),
        name: report::doing(model, cost.doing),
        count: cost.commands.max(cost.waits),
        device: (cost.device > 0).then_some(cost.device),
        estimated: cost.estimated,
        bytes: cost.bytes,
        blocked: (cost.waits > 0).then_some(cost.blocked),
    }
}

fn kernel<'a>(model: &'a Model, statistics: &Statistics, basis: Basis) -> KernelRow<'a> {
    KernelRow {
        name: model.readable_name(statistics.name),
        full_names: (model.demangled_name(statistics.name).into_iter())
            .chain([&*model.names[statistics.name].text])
            .collect(),
        style: command_style(statistics.kind),
        count: statistics.count,
        total: (basis != Basis::NeedsTimes).then_some(statistics.total),
        estimated: statistics.measured < statistics.count,
        upper_limit: statistics.is_upper_limit(),
        median: statistics.spread.map(|spread| spread.median),
        p99: statistics.spread.map(|spread| spread.p99),
        bytes: statistics.bytes,
    }
}

/// The first process's command line, without its program's folder.
fn title(items: Items) -> String {
    let Some((id, process)) = items.model.processes.iter_enumerated().next() else {
        return "No OpenCL calls".into();
    };
    let arguments = process.argv.iter().skip(1).map(String::as_str);
    Vec::from_iter(std::iter::once(items.program(id)).chain(arguments)).join(" ")
}

fn counts(items: Items) -> String {
    let Model { contexts, queues, commands, .. } = items.model;
    let counts = [
        counted(contexts.len(), "context"),
        counted(queues.len(), "queue"),
        counted(commands.len(), "command"),
        counted(items.analysis.graph.cross_queue_edges(), "cross-queue edge"),
        counted(items.model.call_count(), "call"),
    ];
    counts.join(" · ")
}

fn phases(results: &Results) -> Vec<(&'static str, String)> {
    let slow = results.slow_iterations().map(|(text, slowest)| {
        let each = slowest.iter().take(3).map(|slow| format!(" {}.", results.slow_iteration(slow)));
        ("Slow iterations", text + &String::from_iter(each))
    });
    results.phases().into_iter().chain(slow).collect()
}

/// The steady work's critical path under each name that its lane shows, the most first.
fn shares<'a>(items: Items<'a>, explain: &Explain, report: &Report) -> Vec<Share<'a>> {
    let (mut totals, parts) = (BTreeMap::<_, Ns>::new(), explain.judged(report.steady.span));
    for segment in explain.critical_path() {
        if let Some((appearance, _)) = Appearance::of_part(items, segment.part) {
            let within =
                parts.iter().map(|it| explain.work_in(it.clip(segment.start, segment.end)));
            *totals.entry((appearance.name, appearance.style)).or_default() += within.sum::<Ns>();
        }
    }
    let mut totals = Vec::from_iter(totals.into_iter().filter(|&(_, ns)| ns > 0));
    totals.sort_by_key(|&(_, ns)| Reverse(ns));
    totals.into_iter().map(|((name, style), ns)| Share { name, style, ns }).collect()
}

/// Which queue waits on which, and how many waits of the host each queue holds up.
fn queue_waits(items: Items) -> Vec<QueueWait> {
    let (model, graph) = (items.model, &items.analysis.graph);
    let blocking = graph.edges().filter(|edge| edge.kind.ends_wait()).filter_map(|edge| {
        let Item::Command(id) = items.of_node(graph.node(edge.from))? else { return None };
        Some((model.commands[id].queue, edge.to))
    });
    let blocking = Vec::from_iter(BTreeSet::from_iter(blocking));
    let host =
        blocking.chunk_by(|one, other| one.0 == other.0).map(|all| (all[0].0, None, all.len()));
    let queues = graph.queue_links().iter().map(|link| (link.from, Some(link.to), link.edges));
    let wait = |(producer, waiter, count): (QueueId, Option<QueueId>, _)| QueueWait {
        producer: producer.index(),
        waiter: waiter.map(QueueId::index),
        count,
    };
    queues.chain(host).map(wait).collect()
}

fn finding<'a>(items: Items, finding: &'a check::Finding) -> Finding<'a> {
    let model = items.model;
    let places = finding.places.iter().map(|place| {
        let made = model.user_events.binary_search_by_key(&place.call, |event| event.created);
        let command = model.command_of(place.call).filter(|id| finding.commands.contains(id));
        let item = command.map(Item::Command).or(made.ok().map(Item::UserEvent));
        (items.number(item.unwrap_or(Item::Call(place.call))), place)
    });
    let commands = finding.commands.iter().map(|&id| items.number(Item::Command(id)));
    let described = places.clone().map(|(item, place)| FindingPlace {
        item,
        site: model.site_of(place.call).to_string(),
        label: &place.label,
    });
    Finding {
        kind: finding.kind,
        severity: finding.severity,
        message: &finding.message,
        help: &finding.help,
        count: finding.count,
        notes: &finding.notes,
        logs: &finding.logs,
        places: described.collect(),
        items: places.map(|(item, _)| item).chain(commands).collect(),
    }
}
