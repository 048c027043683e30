//! A report as JSON; `docs/report.md` lists the fields.

use super::{check, site_json, whatif::protects};
use crate::check::Needs;
use crate::explain::{Advice, Basis, Category, Cause, Change, Cost, IdleCause, Overlap, QueueTime};
use crate::metrics::recorded;
use crate::model::{CommandId, Model, Ns, QueueId, SiteId};
use crate::render::report::{Shown, advice, verdict, what, worth_advising};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

#[derive(Serialize)]
struct Document<'a> {
    #[serde(flatten)]
    rest: Value,
    critical_path: Path<'a>,
}

#[derive(Serialize)]
struct Path<'a> {
    #[serde(flatten)]
    rest: Value,
    commands: Labels<'a>,
}

/// There may be millions, so they are written as they are made.
struct Labels<'a>(&'a Model, &'a [CommandId]);

impl Serialize for Labels<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(self.1.iter().map(|&id| self.0.label(id)))
    }
}

impl Serialize for Shown<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let (model, report) = (self.model(), self.report);
        let rest = json!({
            "counts": report.counts,
            "span_ns": report.span.length(),
            "from_ns": report.span.start,
            "to_ns": report.span.end,
            "basis": report.basis,
            "verdict": {
                "kind": report.verdict.bottleneck,
                "text": verdict(model, report, self.thread_ids),
                "time_ns": report.verdict.time,
                "sites": report.verdict.chief.as_ref().map_or(json!([]), |chief| self.sites(chief)),
            },
            "advice": Value::from_iter(worth_advising(report, self.checked).iter().map(|it| self.advice_json(it))),
            "set_up": {
                "earlier_builds_ns": report.earlier_builds,
                "builds_ns": report.path.total(Category::Build),
                "first_launches_ns": report.path.total(Category::FirstLaunch),
            },
            "queues": self.queues_json(),
            "queue_waits": Value::from_iter(report.queue_waits.iter().map(|it| json!({
                "waiter": it.waiter, "producer": it.producer, "edges": it.edges, "idle_ns": self.timed(it.idle),
            }))),
            "overlap": self.timed(report.overlap),
            "commands": self.statistics_json(),
            "waits": Value::from_iter(report.waits.iter().map(|it| json!({
                "function": it.function.name(), "site": self.site(it.site), "count": it.waits.len(),
                "blocked_ns": it.blocked, "never_returned": it.never_returned, "cpu_share": it.cpu.share(),
            }))),
            "threads": self.threads_json(),
            "ranges": Value::from_iter(report.ranges.iter().map(|it| json!({
                "name": it.name, "count": it.count, "total_ns": it.total, "median_ns": it.spread.median,
                "p99_ns": it.spread.p99, "slowest": it.slowest,
            }))),
            "devices": self.devices_json(),
            "findings": check(model, self.checked)["findings"],
            "conclusion": self.checked.conclusion(),
            "notes": self.notes(),
        });
        let critical_path =
            Path { rest: self.path_json(), commands: Labels(model, &report.path.commands) };
        Document { rest, critical_path }.serialize(out)
    }
}

impl Serialize for Overlap {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Self { compute, transfer, overlapped, missed, forbidden } = *self;
        let fields = ["compute_ns", "transfer_ns", "overlapped_ns", "missed_ns", "forbidden_ns"];
        out.collect_map(fields.into_iter().zip([compute, transfer, overlapped, missed, forbidden]))
    }
}

impl Shown<'_> {
    /// A figure that means nothing without times.
    fn timed<T>(&self, figure: T) -> Option<T> {
        (self.report.basis != Basis::NeedsTimes).then_some(figure)
    }

    fn site(&self, site: SiteId) -> Value {
        site_json(&self.model().sites[site])
    }

    fn sites(&self, change: &Change) -> Value {
        match change {
            Change::Unblock { lines, .. } => {
                lines.iter().map(|&(_, site)| self.site(site)).collect()
            }
            Change::Shorten(cost) => self.cost_sites(cost),
        }
    }

    fn cost_sites(&self, cost: &Cost) -> Value {
        let after = if let Cause::Code { after, .. } = cost.cause { after } else { None };
        after.into_iter().chain([cost.site]).map(|site| self.site(site)).collect()
    }

    fn advice_json(&self, it: &Advice) -> Value {
        let (kind, needs) = match &it.change {
            Change::Shorten(cost) => (json!(cost.cause.category()), None),
            Change::Unblock { needs, .. } => (json!("wait"), Some(needs)),
        };
        json!({
            "kind": kind,
            "purpose": needs.map(Needs::purpose),
            "protects": needs.map(|needs| protects(self.model(), needs)),
            "text": advice(self.model(), self.report, &it.change, self.thread_ids),
            "saving_ns": it.saving,
            "sites": self.sites(&it.change),
        })
    }

    fn path_json(&self) -> Value {
        let (model, path) = (self.model(), &self.report.path);
        let mut by_name =
            BTreeMap::<String, Ns>::from([("(host)".into(), 0), ("(driver)".into(), 0)]);
        for cost in &path.costs {
            let name = match cost.cause {
                Cause::Commands(name, _) => model.shown_name(name).into(),
                other => format!("({})", other.category().name()),
            };
            *by_name.entry(name).or_default() += cost.time;
        }
        let part = |cost: &Cost| {
            json!({
                "kind": cost.cause.category(),
                "what": what(model, cost, self.thread_ids).trim_end_matches(','),
                "time_ns": cost.time,
                "count": cost.count,
                "sites": self.cost_sites(cost),
                "thread": if let Cause::Code { thread, .. } = cost.cause { Some(thread) } else { None },
                "cpu_share": cost.cpu.share(),
            })
        };
        json!({ "by_name": by_name, "parts": Value::from_iter(path.costs.iter().map(part)) })
    }

    fn queues_json(&self) -> Value {
        let queue = |(id, time): (QueueId, &QueueTime)| {
            let idle: Map<_, _> = IdleCause::ALL
                .iter()
                .zip(time.idle)
                .map(|(cause, time)| (cause.name().into(), time.into()))
                .collect();
            json!({ "id": id, "label": self.model().queues[id].label, "busy_ns": time.busy, "idle_ns": idle })
        };
        self.report.queues.iter_enumerated().map(queue).collect()
    }

    fn statistics_json(&self) -> Value {
        Value::from_iter(self.report.statistics.iter().map(|it| {
            json!({
                "name": self.model().names[it.name].text,
                "kind": it.kind.name(),
                "count": it.count,
                "measured": it.measured,
                "total_ns": self.timed(it.total),
                "median_ns": it.spread.map(|spread| spread.median),
                "p99_ns": it.spread.map(|spread| spread.p99),
                "bytes": it.bytes,
                "bytes_per_second": it.bandwidth,
            })
        }))
    }

    fn threads_json(&self) -> Value {
        let model = self.model();
        Value::from_iter(model.threads.iter_enumerated().map(|(id, thread)| json!({
            "id": id,
            "tid": thread.tid,
            "pthread": thread.pthread,
            "name": thread.name,
            "driver": thread.driver,
            "calls": self.report.threads[id].calls,
            "blocked_ns": self.report.threads[id].blocked,
            "on_path_ns": self.report.path.threads.get(&id).unwrap_or(&0),
            "metrics": BTreeMap::from_iter(recorded(model).map(|it| (it.metric.name, it.total(id)))),
        })))
    }

    fn devices_json(&self) -> Value {
        Value::from_iter(self.model().devices.iter_enumerated().map(|(id, device)| {
            let clock = self.analysis.clock.device(id);
            json!({
                "id": id,
                "name": device.name,
                "clock": clock.health,
                "uncertainty_ns": clock.uncertainty,
                "drift_ppm": clock.drift_ppm,
                "wrapped_bits": clock.wrapped_bits,
                "measured": clock.measured,
                "inferred": clock.inferred,
                "faults": BTreeMap::from_iter(clock.faults.iter().map(|(fault, count)| (fault.name(), count))),
            })
        }))
    }
}
