//! The host side: threads, CPU metrics, annotations, the doctor, the examples and the manual.

mod annotations;
mod doctor;
mod examples;
mod manual;
mod metrics;
mod suspend;
mod threads;

use crate::support::{Recording, text};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use std::io::Read;

#[track_caller]
fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("not a list: {value}"))
}

#[track_caller]
fn assert_has(whole: &str, parts: &[&str]) {
    for part in parts {
        assert!(whole.contains(part), "{part:?} is not in:\n{whole:.6000}");
    }
}

/// What a command prints, with bytes that are not text replaced.
#[track_caller]
fn printed(recording: &Recording, command: &str, arguments: &[&str]) -> String {
    let output = recording.run(command, arguments);
    assert!(matches!(output.status.code(), Some(0 | 1)), "{command}: {}", text(&output.stderr));
    text(&output.stdout)
}

/// The text of every view of a trace, by name.
fn outputs(recording: &Recording, options: &[&str]) -> Vec<(&'static str, String)> {
    let run =
        |command, arguments: &[&str]| printed(recording, command, &[arguments, options].concat());
    let read = |name: &str| text(&std::fs::read(recording.folder.path().join(name)).unwrap());
    let export = |format| {
        run("export", &["--format", format, "-o", format]);
        read(format)
    };
    let mut outputs = vec![("report", run("report", &["--all"])), ("check", run("check", &[]))];
    if !recording.model().commands.is_empty() {
        outputs.push(("why", run("why", &["q0#0"])));
    }
    outputs.extend(["json", "perfetto", "chrome", "dot"].map(|format| (format, export(format))));
    run("export", &["--format", "csv", "-o", "tables"]);
    let tables = std::fs::read_dir(recording.folder.path().join("tables")).unwrap();
    let tables = tables.map(|table| read(table.unwrap().path().to_str().unwrap()));
    outputs.push(("csv", tables.collect()));
    run("view", &["--no-open", "-o", "page"]);
    outputs.push(("page", page_text(&read("page"))));
    outputs
}

/// The words that a page holds, packed, for its script to show.
fn page_text(page: &str) -> String {
    let mut unpacked = String::new();
    for chunk in page.split("data-meta>").skip(1) {
        let packed = BASE64_STANDARD.decode(chunk.split_once('<').unwrap().0).unwrap();
        flate2::read::ZlibDecoder::new(&packed[..]).read_to_string(&mut unpacked).unwrap();
    }
    unpacked
}
