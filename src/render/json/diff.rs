//! `diff --json`.

use super::site_json;
use crate::explain::{Category, Diff, Entry, Pair, Profile, Subject};
use crate::render::diff::status;
use serde_json::{Map, Value, json};

/// The document that `clweave diff --json` prints.
pub fn diff(diff: &Diff) -> Value {
    let run = |it: &Profile| {
        let path: Map<_, _> = Category::ALL
            .iter()
            .zip(it.path)
            .map(|(category, time)| (category.name().replace(' ', "_"), time.into()))
            .collect();
        json!({ "span_ns": it.span, "basis": it.basis, "counts": it.counts, "critical_path": path, "overlap": it.overlap, "devices": it.devices })
    };
    let entry = |it: &Entry| json!({ "count": it.count, "time_ns": it.time, "site": it.site.as_ref().map(site_json) });
    let pair = |it: &Pair| {
        let mut pair = json!({ "name": diff.name(it.subject), "status": status(it), "old": it.old.map(entry), "new": it.new.map(entry) });
        if let Subject::Commands(name) = it.subject {
            (pair["name"], pair["kind"]) = (name.text.as_str().into(), name.kind.name().into());
        }
        pair
    };
    let pairs = |pairs: &[Pair]| Value::from_iter(pairs.iter().map(pair));
    let obstacles = diff.obstacles();
    json!({
        "old": run(diff.old),
        "new": run(diff.new),
        "comparable": obstacles.is_empty(),
        "obstacles": obstacles,
        "growth_percent": diff.growth(),
        "commands": pairs(&diff.names),
        "commands_by_line": pairs(&diff.lines),
        "waits": pairs(&diff.waits),
        "queue_waits": pairs(&diff.queue_waits),
    })
}
