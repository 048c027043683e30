//! What the page says of the whole trace: the verdict, the kernels, the findings and the notes.

use super::appearance::{Appearance, command_style};
use super::meta::{
    Advice, Finding, FindingPlace, Holder, KernelRow, LineRow, MemoryPeak, QueueWait, Remark,
    Share, Span, Summary, ViewName,
};
use super::preview::Preview;
use super::targets::Targets;
use crate::explain::{self, Basis, Explain, LineCost, Report, Statistics};
use crate::model::{Model, Ns, QueueId};
use crate::render::advice;
use crate::render::report::Results;
use crate::render::timeline::{Item, Items, queue_title};
use crate::render::words::counted;
use crate::render::{findings, report};
use crate::{advise, check};
use indexmap::IndexMap;
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// About how many commands fit a screen with their names.
const COMMANDS_IN_FIRST_SPAN: usize = 24;

pub fn summary<'a>(results: &Results<'a>, explain: &'a Explain<'a>) -> Summary<'a> {
    let Results { analysis, report, checked, thread_ids } = *results;
    let (items, model) = (Items::new(analysis), &analysis.model);
    let estimate = if report.basis == Basis::Estimated { "An estimate: " } else { "" };
    let targets = Targets::new(explain, report);
    let gap = checked.gap.map(|gap| format!("The check is incomplete, because {gap}."));
    let only_markers = model.commands.iter().all(|command| !command.kind.is_work());
    let by_order =
        !model.commands.is_empty() && (only_markers || report.basis == Basis::NeedsTimes);
    Summary {
        title: title(items),
        counts: counts(items),
        verdict: Remark {
            text: format!("{estimate}{}", report::verdict(model, report, thread_ids)),
            target: report.verdict.chief.as_ref().and_then(|it| targets.of_chief(it)),
        },
        advice: report.advice.iter().map(|it| advice(results, explain, &targets, it)).collect(),
        phases: phases(results),
        subject: report::subject(report),
        shares: shares(model, report, &targets),
        kernels: kernels(explain, report, &targets),
        lines: report.lines.iter().map(|it| line(model, it, &targets)).collect(),
        memory: report.memory.iter().map(|it| memory(model, it, &targets)).collect(),
        queues: model.queues.indices().map(|queue| queue_title(model, queue)).collect(),
        queue_waits: queue_waits(items),
        findings: checked.findings.iter().map(|it| finding(model, it, &targets)).collect(),
        conclusion: checked.conclusion(),
        check_summary: findings::summary(checked),
        unchecked: checked.notes.clone(),
        notes: results.notes(),
        warnings: gap.into_iter().chain(analysis.warnings()).collect(),
        view: if by_order { ViewName::Order } else { ViewName::Time },
        first_span: first_span(items, report),
        steady_span: report.steady.span.into(),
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
    median.map_or(report.span.into(), |&[start, end]| Span(start, end))
}

fn advice<'a>(
    results: &Results<'a>,
    explain: &Explain,
    targets: &Targets,
    advice: &advise::Advice,
) -> Advice<'a> {
    let (items, gain) = (Items::new(results.analysis), advice.gain);
    let (target, at) = targets.of_advice(advice).unzip();
    let preview = advice.changes.as_ref().zip(at).and_then(|(it, at)| explain.preview(it, at));
    let doubt = match gain.expected {
        _ if gain.competes => Some("Host and device share cores, which the replay leaves out."),
        _ if gain.is_conditional => Some("The replay takes it that the host can go on."),
        None => Some("The trace cannot tell whether all of this can be had."),
        Some(_) => None,
    };
    Advice {
        worth: advice::worth(advice),
        remark: Remark { text: advice::text(items.model, advice, results.thread_ids), target },
        preview: preview.map(|it| Preview::new(items, &it)),
        doubt,
    }
}

fn memory(model: &Model, peak: &explain::MemoryPeak, targets: &Targets) -> MemoryPeak {
    let holders = peak.holders.iter().map(|it| Holder {
        place: Remark {
            text: report::holder_place(model, it),
            target: targets.of_calls(it.largest.as_slice()),
        },
        objects: it.objects,
        bytes: it.bytes,
    });
    let last = model.calls.binary_search_by_key(&peak.at, |call| call.start).ok();
    let (text, target) = (report::memory_peak(model, peak), targets.of_calls(last.as_slice()));
    MemoryPeak { remark: Remark { text, target }, bytes: peak.bytes, holders: holders.collect() }
}

fn line<'a>(model: &'a Model, cost: &LineCost, targets: &Targets) -> LineRow<'a> {
    LineRow {
        place: model.sites[cost.site].to_string(),
        name: report::doing(model, cost.doing),
        count: cost.commands.max(cost.waits),
        device: (cost.device > 0).then_some(cost.device),
        estimated: cost.estimated,
        bytes: cost.bytes,
        blocked: (cost.waits > 0).then_some(cost.blocked),
        typical: targets.of_calls(targets.instances.of_line(cost.site, cost.doing).as_slice()),
    }
}

fn kernels<'a>(explain: &Explain<'a>, report: &Report, targets: &Targets) -> Vec<KernelRow<'a>> {
    let (model, chosen) = (&explain.analysis().model, targets.instances.by_name());
    let row = |statistics: &Statistics| KernelRow {
        name: model.readable_name(statistics.name),
        full_names: (model.demangled_name(statistics.name).into_iter())
            .chain([&*model.names[statistics.name].text])
            .collect(),
        style: command_style(statistics.kind),
        count: statistics.count,
        total: (report.basis != Basis::NeedsTimes).then_some(statistics.total),
        estimated: statistics.measured < statistics.count,
        upper_limit: statistics.is_upper_limit(),
        median: statistics.spread.map(|spread| spread.median),
        p99: statistics.spread.map(|spread| spread.p99),
        bytes: statistics.bytes,
        typical: chosen.get(&statistics.name).and_then(|it| targets.of_calls(&[it.0])),
        longest: chosen.get(&statistics.name).and_then(|it| explain.slowness(it.1).2),
        slowest: chosen
            .get(&statistics.name)
            .and_then(|it| targets.of_items([Item::Command(it.1)])),
    };
    report.statistics.iter().map(row).collect()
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

fn phases(results: &Results) -> Vec<(&'static str, Vec<Remark>)> {
    let steady = &results.report.steady;
    let said = results.phases().into_iter().map(|(heading, text)| {
        let start_up = explain::Span { start: 0, end: steady.span.start };
        let apart = [start_up, steady.between.span, steady.tear_down.span].into_iter();
        let span = match heading {
            "Loop" => steady.main_loop.as_ref().map(|it| it.typical.iteration.span),
            "Set apart" => apart.max_by_key(|it| it.length()),
            _ => None,
        };
        let target = span.filter(|it| it.length() > 0).map(Into::into);
        (heading, vec![Remark { text, target }])
    });
    let slow = results.slow_iterations().map(|(text, slowest)| {
        let each = slowest.into_iter().take(3).map(|slow| Remark {
            text: results.slow_iteration(slow) + ".",
            target: Some(slow.iteration.span.into()),
        });
        ("Slow iterations", std::iter::once(Remark { text, target: None }).chain(each).collect())
    });
    said.chain(slow).collect()
}

/// The steady work's critical path under each name that its lane shows, the most first.
fn shares<'a>(model: &'a Model, report: &Report, targets: &Targets) -> Vec<Share<'a>> {
    let mut totals = IndexMap::new();
    for cost in report.steady.path.steady().filter(|cost| cost.time > 0) {
        totals.entry(Appearance::of_cause(model, cost.cause)).or_insert((0, cost)).0 += cost.time;
    }
    totals.sort_by_cached_key(|_, it| Reverse(it.0));
    let least = report.steady.work / 100;
    Vec::from_iter(totals.into_iter().map(|(appearance, (ns, chief))| Share {
        appearance,
        ns,
        typical: (ns > least).then(|| targets.of_cost(chief)).flatten(),
    }))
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

fn finding<'a>(model: &Model, finding: &'a check::Finding, targets: &Targets) -> Finding<'a> {
    let places = finding.places.iter().map(|place| {
        let made = model.user_events.binary_search_by_key(&place.call, |event| event.created);
        let command = model.command_of(place.call).filter(|id| finding.commands.contains(id));
        let item = command.map(Item::Command).or(made.ok().map(Item::UserEvent));
        (item.unwrap_or(Item::Call(place.call)), place)
    });
    let commands = finding.commands.iter().map(|&id| Item::Command(id));
    let described = places.clone().map(|(item, place)| FindingPlace {
        remark: Remark {
            text: model.site_of(place.call).to_string(),
            target: targets.of_items([item]),
        },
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
        target: targets.of_items(places.map(|(item, _)| item).chain(commands)),
    }
}
