//! What the page says of the whole trace: the verdict, the kernels, the findings and the notes.

use super::appearance::{Appearance, command_style};
use super::contents::Contents;
use super::meta::{
    Advice, Finding, FindingPlace, Holder, KernelRow, LineRow, MemoryPeak, QueueWait, Remark,
    Share, Summary, ViewName,
};
use super::preview::Preview;
use super::targets::{Target, Targets};
use crate::advise::Ranked;
use crate::check;
use crate::diagnostic::{Diagnostic, JoinNote, TraceNote};
use crate::explain::{self, Basis, Explain, LineCost, Report, Statistics};
use crate::model::{CallId, Model, QueueId};
use crate::render::advice;
use crate::render::report::Results;
use crate::render::timeline::{Item, Items, queue_title};
use crate::render::words::counted;
use crate::render::{findings, report};
use indexmap::IndexMap;
use std::cmp::Reverse;
use std::collections::BTreeSet;

pub fn summary<'a>(results: &Results<'a>, parts: &'a [Contents<'a>]) -> Summary<'a> {
    let Results { analysis, report, checked, thread_ids } = *results;
    let (items, model) = (Items::new(analysis), &analysis.model);
    let estimate = if report.basis == Basis::Estimated { "An estimate: " } else { "" };
    let last = last_trace(model, report);
    let scope = last.map(|it| format!("In {it}, which ends last: ")).unwrap_or_default();
    let targets = Targets::new(parts, report);
    let gap = checked.gap.map(|gap| format!("The check is incomplete, because {gap}."));
    let only_markers = model.commands.iter().all(|command| !command.kind.is_work());
    let by_order =
        !model.commands.is_empty() && (only_markers || report.basis == Basis::NeedsTimes);
    Summary {
        title: title(items),
        counts: counts(model, report),
        verdict: Remark {
            text: format!("{scope}{estimate}{}", report::verdict(model, report, thread_ids)),
            target: report.verdict.chief.as_ref().and_then(|it| targets.of_chief(it)),
        },
        advice: report
            .advice
            .iter()
            .map(|it| advice(results, parts[0].explain, &targets, it))
            .collect(),
        phases: phases(results, &targets),
        decided: report::subject(report)
            .map_or_else(|| report::time_of_whole(model, report), |it| format!("the time of {it}")),
        shares: shares(model, report, &targets),
        kernels: kernels(model, report, &targets),
        lines: report.lines.iter().map(|it| line(model, it, &targets)).collect(),
        memory: report.memory.iter().map(|it| memory(results, it, &targets)).collect(),
        queues: model.queues.indices().map(|queue| queue_title(model, queue)).collect(),
        queue_waits: queue_waits(items, report),
        findings: checked.findings.iter().map(|it| finding(model, it, &targets)).collect(),
        conclusion: checked.conclusion(),
        check_summary: findings::summary(checked),
        unchecked: checked.notes.clone(),
        notes: results.notes(),
        axis: axis_notes(model),
        last_trace: last,
        warnings: gap
            .into_iter()
            .chain(analysis.diagnostics_with(&report.clocks).warnings())
            .collect(),
        view: if by_order { ViewName::Order } else { ViewName::Time },
        steady_span: report.steady.span.into(),
        window: report.steady.is_window.then(|| report.span.into()),
    }
}

/// `explain` is that of the report's own model, unless the trace was read in batches.
fn advice<'a>(
    results: &Results<'a>,
    explain: &Explain<'a>,
    targets: &Targets,
    advice: &'a Ranked,
) -> Advice<'a> {
    let (gain, (target, at)) = (advice.gain, targets.of_advice(advice).unzip());
    let preview = |explain: &Explain<'a>, within: explain::Span| {
        let at = at.filter(|&at| within.contains(at)).unwrap_or(within.start.midpoint(within.end));
        let preview = explain.preview(advice.changes.as_ref()?, within, at)?;
        Some(Preview::new(Items::new(explain.analysis()), &preview))
    };
    let (report, examined) = (results.report, advice.examined.as_ref());
    let within = examined.map_or(report.steady.span, |it| it.span);
    let preview = match examined.and_then(|it| it.analysis.as_deref()) {
        _ if advice.changes.is_none() => None,
        None if report.batches.is_none() => preview(explain, within),
        batch => preview(&Explain::new(batch.unwrap_or(results.analysis)), within),
    };
    let doubt = match gain.expected {
        _ if gain.competes => Some("Host and device share cores, which the replay leaves out."),
        _ if gain.is_conditional => Some("The replay takes it that the host can go on."),
        None => Some("The trace cannot tell whether all of this can be had."),
        Some(_) => None,
    };
    Advice {
        worth: advice::worth(advice),
        remark: Remark { text: advice::text(results.model(), advice, results.thread_ids), target },
        preview,
        doubt,
    }
}

fn memory(results: &Results, peak: &explain::MemoryPeak, targets: &Targets) -> MemoryPeak {
    let model = results.model();
    let of_call =
        |call, time| targets.of_items(model, Option::map(call, Item::Call).as_slice(), time);
    let holders = peak.holders.iter().map(|it| Holder {
        place: Remark {
            text: report::holder_place(model, it),
            target: of_call(it.largest, None)
                .or_else(|| Some(targets.of_lines(&[(it.site?, None)])?.0))
                .or_else(|| of_call(None, Some(peak.at))),
        },
        objects: it.objects,
        bytes: it.bytes,
    });
    let last = model.calls.binary_search_by_key(&peak.at, |call| call.start).ok();
    let (text, target) = (report::memory_peak(model, peak), of_call(last, Some(peak.at)));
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
        hangs: cost.never_returned > 0,
        typical: targets.of_row(cost),
    }
}

fn kernels<'a>(model: &'a Model, report: &Report, targets: &Targets) -> Vec<KernelRow<'a>> {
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
        typical: targets.of_typical(statistics).or_else(|| targets.of_slowest(statistics)),
        longest: statistics.longest.map(|it| it.length()),
        slowest: targets.of_slowest(statistics),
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

/// Of several traces, the one that the critical path runs through.
fn last_trace<'a>(model: &'a Model, report: &Report) -> Option<&'a str> {
    let (&thread, _) = report.path.threads.iter().max_by_key(|&(thread, time)| (time, thread))?;
    model.processes[model.threads[thread].process].trace_label()
}

fn axis_notes(model: &Model) -> Vec<String> {
    let is_of_axis = |it: &&Diagnostic| match it {
        Diagnostic::Trace(TraceNote::Joined(note)) => {
            !matches!(note, JoinNote::Of { .. } | JoinNote::NoMessages | JoinNote::MetricsDiffer)
        }
        _ => false,
    };
    model.diagnostics.iter().filter(is_of_axis).map(ToString::to_string).collect()
}

fn counts(model: &Model, report: &Report) -> String {
    let sources = || model.processes.iter().filter_map(|process| process.source.as_ref());
    let noun = if sources().all(|it| it.rank.is_some()) { "rank" } else { "trace" };
    let traces = BTreeSet::from_iter(sources().map(|it| it.index)).len();
    let counts = [
        counted(report.counts.contexts, "context"),
        counted(report.counts.queues, "queue"),
        counted(report.counts.commands, "command"),
        counted(report.counts.cross_queue_edges, "cross-queue edge"),
        counted(report.counts.calls, "call"),
    ];
    Vec::from_iter((traces > 1).then(|| counted(traces, noun)).into_iter().chain(counts))
        .join(" · ")
}

/// The greatest of the things that are set apart.
fn set_apart(results: &Results, targets: &Targets) -> Option<Target> {
    let (model, Report { steady, path, span, earlier_builds, .. }) =
        (results.model(), results.report);
    let phases = [&steady.start_up, &steady.between, &steady.tear_down];
    let phases = phases.map(|it| (it.work, Some(it.span.into())));
    let costs = path.costs.iter().find(|it| it.cause.is_set_up());
    let costs = costs.map(|it| (it.time, targets.of_cost(it)));
    let builds = model.facts.builds.iter().map(|it| (it.call, &model.calls[it.call]));
    let builds = builds.filter(|it| it.1.start < span.start);
    let build =
        builds.max_by_key(|(_, call)| call.end().map(|end| end - call.start)).map(|(id, call)| {
            (*earlier_builds, targets.of_items(model, &[Item::Call(id)], Some(call.start)))
        });
    phases.into_iter().chain(costs).chain(build).max_by_key(|it| it.0)?.1
}

fn phases(results: &Results, targets: &Targets) -> Vec<(&'static str, Vec<Remark>)> {
    let main_loop = results.report.steady.main_loop.as_ref();
    let said = results.phases().into_iter().map(|(heading, text)| {
        let target = match heading {
            "Loop" => main_loop.map(|it| it.typical.iteration.span.into()),
            "Set apart" => set_apart(results, targets),
            _ => None,
        };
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
    for cost in report.steady.path.steady().filter(|cost| cost.time > 0 && report.cut_off.is_none())
    {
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

/// Which queue waits on which, and how many waits of the host each queue holds up. Only
/// the model of a whole trace can count those.
fn queue_waits(items: Items, report: &Report) -> Vec<QueueWait> {
    let (model, graph) = (items.model, &items.analysis.graph);
    let blocking = graph
        .edges()
        .filter(|edge| edge.kind.ends_wait() && model.part.is_whole())
        .filter_map(|edge| {
            let Item::Command(id) = items.of_node(graph.node(edge.from))? else { return None };
            Some((model.commands[id].queue, edge.to))
        });
    let blocking = Vec::from_iter(BTreeSet::from_iter(blocking));
    let host =
        blocking.chunk_by(|one, other| one.0 == other.0).map(|all| (all[0].0, None, all.len()));
    let queues = report
        .queue_waits
        .iter()
        .filter(|it| it.edges > 0)
        .map(|it| (it.producer, Some(it.waiter), it.edges));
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
    let items = Vec::from_iter(places.clone().map(|(item, _)| item).chain(commands));
    let time = |call: CallId| model.calls[call].start;
    let described = places.map(|(item, place)| FindingPlace {
        remark: Remark {
            text: model.site_of(place.call).to_string(),
            target: targets.of_items(model, &[item], Some(time(place.call))),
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
        target: targets.of_items(
            model,
            &items,
            finding.places.iter().map(|it| time(it.call)).max(),
        ),
    }
}
