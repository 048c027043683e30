//! Source lines, for the files that are at hand.

use crate::model::Frame;
use crate::render::words::printable;
use std::collections::HashMap;
use std::path::Path;

/// A trace can name any path, so only plain files of a source file's size are read.
const LARGEST_FILE: u64 = 16 << 20;

#[derive(Default)]
pub struct Sources(HashMap<String, Vec<String>>);

impl Sources {
    /// A frame's line, made safe for a terminal.
    pub fn line(&mut self, frame: &Frame) -> Option<String> {
        let file = frame.file.as_ref()?;
        let lines = self.0.entry(file.clone()).or_insert_with(|| read(file).unwrap_or_default());
        let line = lines.get((frame.line? as usize).checked_sub(1)?)?;
        Some(printable(&line.trim_end().replace('\t', "    "))).filter(|line| !line.is_empty())
    }
}

fn read(path: &str) -> Option<Vec<String>> {
    let about = std::fs::metadata(path).ok()?;
    let wanted = about.is_file() && (1..=LARGEST_FILE).contains(&about.len());
    let bytes = wanted.then(|| std::fs::read(path))?.ok()?;
    Some(String::from_utf8_lossy(&bytes).lines().map(String::from).collect())
}

/// A frame's place with the path that an editor would open from here, if that tells it from the
/// trace's other places.
pub fn shown_place(frame: &Frame) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let openable = frame.file.as_deref().and_then(|path| {
        let near = Path::new(path).strip_prefix(&here).ok().filter(|_| here.parent().is_some());
        frame.place_with_path(near.and_then(Path::to_str).unwrap_or(path))
    });
    printable(&openable.unwrap_or_else(|| frame.to_string()))
}
