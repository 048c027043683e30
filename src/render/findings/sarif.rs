//! Findings as SARIF 2.1.0, which code hosts and editors show beside the source.

use super::root::Root;
use crate::check::hide::{Hidden, HiddenBy, Identities};
use crate::check::{Checked, Finding, FindingKind, LabelledCall};
use crate::model::Model;
use crate::place::Place;
use crate::render::words::printable;
use clap::ValueEnum;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use std::path::Path;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// `trace` stands in for the location of a finding that has none, since code hosts demand one.
pub fn sarif(model: &Model, checked: &Checked, hidden: &Hidden, trace: &Path) -> Value {
    let mut writer = Writer { model, root: Root::find(), trace };
    let shown = checked.findings.iter().map(|finding| (finding, None));
    // The known ones first, so that a new finding like one of them does not take its fingerprint.
    let all = hidden.findings.iter().map(|(finding, by)| (finding, Some(by))).chain(shown);
    let (mut identities, mut seen) = (Identities::new(model), FxHashMap::<_, u32>::default());
    let mut results = Vec::from_iter(all.map(|(finding, by)| {
        let mut result = writer.result(finding);
        let checksum = identities.of(finding).checksum();
        let count = seen.entry((finding.kind, checksum)).or_default();
        *count += 1;
        // The one fingerprint that GitHub reads.
        let fingerprint = format!("{checksum:08x}:{count}");
        result["partialFingerprints"] = json!({"primaryLocationLineHash": fingerprint});
        result["suppressions"] = by.map(suppression).into_iter().collect();
        if hidden.baseline.is_some() {
            let is_known = matches!(by, Some(HiddenBy::Baseline));
            result["baselineState"] = if is_known { "unchanged" } else { "new" }.into();
        }
        result
    }));
    results.rotate_left(hidden.findings.len());

    let gap = checked.gap.map(|gap| ("error", format!("the check is incomplete, because {gap}")));
    let warnings = model.diagnostics.warnings().into_iter().map(|it| ("warning", it));
    let notes = checked.notes.iter().map(|it| ("note", it.clone()));
    let notifications = (gap.into_iter().chain(warnings).chain(notes))
        .map(|(level, said)| json!({"level": level, "message": {"text": plain(&said)}}));
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "clweave",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": Value::from_iter(FindingKind::value_variants().iter().map(rule)),
            }},
            "originalUriBaseIds": writer.root.bases(),
            "invocations": [{
                "executionSuccessful": checked.gap.is_none(),
                "toolExecutionNotifications": Value::from_iter(notifications),
            }],
            "results": results,
            "properties": {"conclusion": checked.conclusion()},
        }],
    })
}

fn rule(kind: &FindingKind) -> Value {
    let about = kind.to_possible_value().and_then(|it| it.get_help().map(ToString::to_string));
    let (name, about) = (kind.name(), about.unwrap_or_default());
    let help = format!("{about}. Under \"{name}\", clweave's docs/findings.md has an example.");
    json!({
        "id": name,
        "name": format!("{kind:?}"),
        "shortDescription": {"text": about},
        "fullDescription": {"text": format!("{about}.")},
        "help": {"text": help},
        "defaultConfiguration": {"level": kind.severity()},
        "properties": {"tags": ["correctness", "opencl"]},
    })
}

fn suppression(by: &HiddenBy) -> Value {
    let why = match by {
        HiddenBy::Baseline => "--baseline".into(),
        HiddenBy::Allow(allow) => format!("--allow {allow}"),
    };
    json!({"kind": "external", "status": "accepted", "justification": why})
}

/// Text that SARIF's readers take neither for a placeholder, `{0}`, nor for a link, `[a](b)`.
fn plain(text: &str) -> String {
    printable(text).replace('{', "{{").replace('}', "}}").replace("](", "] (")
}

struct Writer<'a> {
    model: &'a Model,
    root: Root,
    trace: &'a Path,
}

impl Writer<'_> {
    fn result(&mut self, finding: &Finding) -> Value {
        let mut calls = Vec::from_iter(finding.places.iter().map(|it| self.call(it)));
        let nowhere = json!({"physicalLocation": {"artifactLocation": self.artifact_of_trace()}});
        let primary = calls.iter().find(|it| Root::holds(it)).or(calls.first()).cloned();
        let primary = primary.filter(|it| it.get("physicalLocation").is_some()).unwrap_or(nowhere);

        let mut lines = vec![plain(&finding.message)];
        for ((call, place), id) in calls.iter_mut().zip(&finding.places).zip(1..) {
            call["id"] = id.into();
            // GitHub shows a related location only as a link in the message.
            let site = plain(&self.model.site_of(place.call).to_string());
            let site = site.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
            lines.push(format!("[{site}]({id}): {}", plain(&place.label)));
        }
        lines.extend(finding.notes.iter().map(|note| format!("note: {}", plain(note))));
        for log in finding.logs.iter().map(super::text::build_log) {
            lines.extend(log.lines().map(plain));
        }
        lines.push(format!("help: {}", plain(&finding.help)));
        let mut stacks = Vec::from_iter(finding.places.iter().filter_map(|it| self.stack(it)));
        // The schema allows no two that are equal.
        stacks = indexmap::IndexSet::<_>::from_iter(stacks).into_iter().collect();
        json!({
            "ruleId": finding.kind.name(),
            "ruleIndex": FindingKind::value_variants().iter().position(|&it| it == finding.kind),
            "level": finding.severity,
            "message": {"text": lines.join("\n")},
            "locations": [primary],
            "relatedLocations": calls,
            "stacks": stacks,
            "occurrenceCount": finding.count.max(1),
        })
    }

    fn artifact_of_trace(&mut self) -> Value {
        let path = std::path::absolute(self.trace).unwrap_or_else(|_| self.trace.into());
        self.root.artifact(&path.to_string_lossy())
    }

    /// The user's own line or, if that lies outside the project, its first caller inside.
    fn call(&mut self, call: &LabelledCall) -> Value {
        let site = self.model.site_of(call.call);
        let lines = Vec::from_iter(site.to_main().map(|place| self.location(place)));
        let inside = lines.iter().find(|it| Root::holds(it) && has_line(it));
        let mut location = inside.or(lines.first()).cloned().unwrap_or_else(|| json!({}));
        location["message"] = json!({"text": plain(&call.label)});
        location
    }

    fn stack(&mut self, call: &LabelledCall) -> Option<Value> {
        let lines = self.model.site_of(call.call).to_main();
        let frames = Vec::from_iter(lines.map(|place| json!({"location": self.location(place)})));
        let stack = json!({"message": {"text": plain(&call.label)}, "frames": frames});
        (frames.len() > 1).then_some(stack)
    }

    fn location(&mut self, place: Place) -> Value {
        let (frame, mut location) = (place.frame(), json!({}));
        if let Some(path) = frame.file_or_module() {
            let physical = &mut location["physicalLocation"];
            physical["artifactLocation"] = self.root.artifact(path);
            if let Some((_, line @ 1..)) = frame.source_line() {
                physical["region"] = json!({"startLine": line});
            }
        }
        if let Some(function) = place.function() {
            location["logicalLocations"] =
                json!([{"fullyQualifiedName": function, "kind": "function"}]);
        }
        location
    }
}

fn has_line(location: &Value) -> bool {
    location["physicalLocation"].get("region").is_some()
}
