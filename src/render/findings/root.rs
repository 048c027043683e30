//! Paths as SARIF names them: from the project's root, so that any checkout finds the file.

use crate::trace::{components, is_relative};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use std::path::PathBuf;

/// SARIF's usual name for the root.
const BASE: &str = "%SRCROOT%";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub struct Root {
    folder: PathBuf,
    artifacts: FxHashMap<String, Value>,
}

impl Root {
    /// The Git repository around the working folder, or else that folder.
    pub fn find() -> Self {
        let here = std::env::current_dir().unwrap_or_default();
        let folder = here.ancestors().find(|it| it.join(".git").exists()).unwrap_or(&here).into();
        Self { folder, artifacts: FxHashMap::default() }
    }

    /// A run's `originalUriBaseIds`.
    pub fn bases(&self) -> Value {
        let uri = absolute_uri(&components(&self.folder.to_string_lossy()));
        json!({BASE: {"uri": if uri.ends_with('/') { uri } else { uri + "/" }}})
    }

    /// Whether a SARIF location is in the project.
    pub fn holds(location: &Value) -> bool {
        location["physicalLocation"]["artifactLocation"]["uriBaseId"] == BASE
    }

    /// The `artifactLocation` of a path from the trace.
    pub fn artifact(&mut self, path: &str) -> Value {
        if !self.artifacts.contains_key(path) {
            let artifact = match self.within(path) {
                Some(parts) => json!({"uri": uri(&parts), "uriBaseId": BASE}),
                None => json!({"uri": absolute_uri(&components(path))}),
            };
            self.artifacts.insert(path.into(), artifact);
        }
        self.artifacts[path].clone()
    }

    fn within(&self, path: &str) -> Option<Vec<String>> {
        let owned = |parts: &[&str]| Vec::from_iter(parts.iter().map(ToString::to_string));
        let under = |path: &str, root: &str| {
            let (parts, root) = (components(path), components(root));
            parts.strip_prefix(&root[..]).filter(|it| !it.is_empty()).map(owned)
        };
        let root = self.folder.to_string_lossy();
        // The compiler may have reached the project through a link.
        if let (Ok(real), Ok(real_root)) = (std::fs::canonicalize(path), self.folder.canonicalize())
        {
            let linked = || under(&real.to_string_lossy(), &real_root.to_string_lossy());
            return under(path, &root)
                .or_else(linked)
                .or_else(|| is_relative(path).then(|| owned(&components(path))));
        }
        // It was built in another checkout, which is not on this machine.
        let parts = components(path);
        let is_here = |end: &&[&str]| {
            !matches!(end[0], "" | "..") && self.folder.join(end.join("/")).is_file()
        };
        let found = || (0..parts.len()).map(|first| &parts[first..]).find(is_here).map(owned);
        under(path, &root).or_else(found).or_else(|| is_relative(path).then(|| owned(&parts)))
    }
}

fn uri(parts: &[impl AsRef<str>]) -> String {
    let escaped = parts.iter().map(|part| utf8_percent_encode(part.as_ref(), ESCAPED).to_string());
    Vec::from_iter(escaped).join("/")
}

/// From parts that begin with an empty one or a drive.
fn absolute_uri(parts: &[&str]) -> String {
    match parts {
        [drive, rest @ ..] if drive.len() == 2 && drive.ends_with(':') => {
            format!("file:///{drive}/{}", uri(rest))
        }
        ["", rest @ ..] | rest => format!("file:///{}", uri(rest)),
    }
}
