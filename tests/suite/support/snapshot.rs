//! What commands print, in a form for snapshots: the same on every machine and in every folder.

use super::{CLWEAVE, TraceFile, text};
use serde_json::Value;
use std::process::Command;

/// Compares a text with `tests/snapshots/NAME.snap`. A name is `FOLDER/FILE`.
pub fn assert_snapshot(name: &str, text: &str) {
    let (folder, file) = name.split_once('/').unwrap();
    let mut settings = insta::Settings::new();
    settings.set_snapshot_path(super::repository("tests/snapshots").join(folder));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(file, text));
}

impl TraceFile {
    /// Runs each line, such as `why q0#1`, on this trace. Gives what a terminal would show, with
    /// stderr last and any exit status but 0.
    pub fn transcript(&self, lines: &[impl AsRef<str>]) -> String {
        let run = |line: &str| {
            let words: Vec<_> = line.split(' ').collect();
            let mut clweave = Command::new(CLWEAVE);
            clweave.env_clear().current_dir(&self.folder).args([words[0], "trace.clweave"]);
            let output = clweave.args(&words[1..]).output().unwrap();
            let json = serde_json::from_slice(&output.stdout);
            let mut shown = json.map_or_else(|_| text(&output.stdout), |it| compact(it, 0) + "\n");
            shown.extend(text(&output.stderr).lines().map(|line| format!("[stderr] {line}\n")));
            if !output.status.success() {
                shown += &format!("[{}]\n", output.status);
            }
            format!("$ clweave {line}\n{shown}")
        };
        lines.iter().map(|line| run(line.as_ref())).collect::<Vec<_>>().join("\n")
    }
}

/// JSON with sorted keys, in which whatever is short or deep takes one line.
fn compact(mut value: Value, depth: usize) -> String {
    value.sort_all_objects();
    let line = value.to_string();
    let inner = |value| compact(value, depth + 1);
    let ([open, close], entries): (_, Vec<_>) = match value {
        _ if line.len() <= 120 => return line,
        Value::Array(items) if items[0].is_object() => {
            (['[', ']'], items.iter().map(Value::to_string).collect())
        }
        Value::Object(fields) => (
            ['{', '}'],
            fields.into_iter().map(|(key, it)| format!("{key:?}:{}", inner(it))).collect(),
        ),
        _ => return line,
    };
    let indent = "  ".repeat(depth);
    format!("{open}\n{indent}  {}\n{indent}{close}", entries.join(&format!(",\n{indent}  ")))
}
