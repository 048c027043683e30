//! `check --json`.

use crate::check::{Checked, Finding};
use crate::model::{Frame, Model};
use serde_json::{Value, json};

/// The document that `clweave check --json` prints.
pub fn check(model: &Model, checked: &Checked) -> Value {
    let findings: Vec<_> = checked.findings.iter().map(|it| finding(model, it)).collect();
    json!({
        "conclusion": checked.conclusion(),
        "gap": checked.gap,
        "findings": findings,
        "notes": checked.notes,
        "warnings": model.diagnostics.warnings(),
    })
}

fn finding(model: &Model, finding: &Finding) -> Value {
    let places = || finding.places.iter();
    let site = |call| Value::from_iter(model.site_of(call).user_frames().map(frame));
    json!({
        "kind": finding.kind,
        "severity": finding.severity,
        "message": finding.message,
        "help": finding.help,
        "count": finding.count,
        "commands": Vec::from_iter(finding.commands.iter().map(|&it| model.label(it))),
        "sites": Value::from_iter(places().map(|place| site(place.call))),
        "calls": Vec::from_iter(places().map(|place| place.call)),
        "labels": Vec::from_iter(places().map(|place| &place.label)),
        "notes": finding.notes,
        "thread": finding.thread,
    })
}

fn frame(frame: &Frame) -> Value {
    let Frame { function, file, line, module, offset, .. } = frame;
    json!({ "function": function, "file": file, "line": line, "module": module, "offset": offset })
}
