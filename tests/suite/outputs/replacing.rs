//! An output replaces only an earlier output, and only with a whole one.

use crate::support::*;
use std::collections::BTreeMap;
use std::io::Read;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

const WRITERS: [&str; 5] = [
    "view --no-open",
    "export --format json",
    "export --format perfetto",
    "export --format chrome",
    "export --format dot",
];

struct Folder(Recording);

impl Folder {
    fn new() -> Self {
        Self(record(Driver::Test, "programs/view/relay.c", &["60"]).succeeded())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.folder.path().join(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), bytes).unwrap();
    }

    /// Runs a shell's line, in which `$0` is clweave.
    fn shell(&self, line: &str) -> Output {
        Command::new("sh").current_dir(self.path("")).args(["-c", line, CLWEAVE]).output().unwrap()
    }

    #[track_caller]
    fn succeeds(&self, line: &str) -> Vec<u8> {
        let output = self.shell(line);
        assert!(output.status.success(), "{line}: {}", text(&output.stderr));
        output.stdout
    }

    /// The line must fail for this cause, and leave every file as it was.
    #[track_caller]
    fn fails(&self, line: &str, cause: &str) {
        let before = files(&self.path(""));
        let output = self.shell(line);
        assert_eq!(output.status.code(), Some(2), "{line}");
        assert!(text(&output.stderr).contains(cause), "{line}: {}", text(&output.stderr));
        assert!(files(&self.path("")) == before, "{line} changed the files");
    }
}

pub fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| match path.is_dir() {
        true => files(&path),
        false => [(path.clone(), std::fs::read(path).unwrap())].into(),
    };
    paths.flat_map(read).collect()
}

#[test]
fn traces_and_the_users_files_are_left_alone() {
    let folder = Folder::new();
    folder.write("other.clweave", folder.read("trace.clweave"));
    std::fs::hard_link(folder.path("trace.clweave"), folder.path("twin")).unwrap();
    folder.write("trace.html", "<!doctype html>\n<title>clweave</title>\n<p>My notes on it");
    folder.write("mine.json", r#"{"schema":1,"traceEvents":[]}"#);
    // A Perfetto trace of one packet, with a time and a sequence.
    folder.write("mine.pftrace", [0x0a, 4, 0x40, 1, 0x50, 1]);
    symlink("trace.html", folder.path("link")).unwrap();
    for writer in WRITERS {
        for trace in ["other.clweave", "twin"] {
            folder.fails(&format!("$0 {writer} -o {trace}"), "it is a trace");
        }
        for file in ["trace.html", "mine.json", "mine.pftrace", "link"] {
            let is_misnamed = writer.starts_with("view") && file.starts_with("mine.");
            let why = if is_misnamed { "another kind of file" } else { "not an earlier output" };
            folder.fails(&format!("$0 {writer} -o {file}"), why);
        }
    }
    folder.fails("$0 view --no-open", "cannot write trace.html");
}

#[test]
fn tables_replace_only_tables_and_all_or_none() {
    let folder = Folder::new();
    for notes in ["note\nbuy milk\n", "note,owner,trace,rank\n"] {
        folder.write("notes.csv", notes);
        folder.fails("$0 export --format csv -o .", "notes.csv: it is not an earlier output");
    }
    folder.succeeds("mv notes.csv mine.csv && $0 export --format csv -o .");
    let once = folder.read("commands.csv");
    folder.fails("$0 export --format csv -o . ./trace.clweave missing.clweave", "does not exist");
    folder.fails("ulimit -f 2; $0 export --format csv -o . ./trace.clweave", "too large");
    folder.succeeds("$0 export --format csv -o . trace.clweave trace.clweave");
    assert!(folder.read("commands.csv").len() > once.len() && folder.path("mine.csv").exists());
}

#[test]
fn an_earlier_output_is_replaced_whole_or_not_at_all() {
    let folder = Folder::new();
    folder.succeeds("$0 record -o empty.clweave -- true");
    for writer in WRITERS {
        folder.fails(&format!("ulimit -f 2; $0 {writer} -o new"), "too large");
        folder.succeeds(&format!("$0 {writer} empty.clweave -o out && $0 {writer} -o out"));
        assert!(folder.read("out") == folder.succeeds(&format!("$0 {writer} -o /dev/stdout")));
        folder.fails(&format!("ulimit -f 2; $0 {writer} -o out"), "too large");
    }
}

#[test]
fn the_outputs_of_version_0_1_are_ours() {
    let folder = Folder::new();
    let starts = files(&repository("tests/fixtures/output-starts"));
    assert_eq!(starts.len(), 6);
    for (path, start) in starts {
        let name = if path.ends_with("calls.csv") { "calls.csv" } else { "earlier" };
        folder.write(name, &start);
        match name {
            "calls.csv" => folder.succeeds("$0 export --format csv -o ."),
            _ => folder.succeeds(&format!("$0 view --no-open -o {name}")),
        };
        assert!(folder.read(name) != start, "{path:?}");
    }
}

#[test]
fn a_link_and_the_permissions_stay() {
    let folder = Folder::new();
    symlink("page.html", folder.path("latest")).unwrap();
    let mode = || folder.path("page.html").metadata().unwrap().permissions().mode() & 0o777;
    folder.succeeds("umask 022; $0 view --no-open -o latest");
    assert_eq!(mode(), 0o644);
    folder.succeeds("chmod 600 page.html; $0 export --format dot -o latest");
    assert!(folder.path("latest").is_symlink() && folder.read("page.html").starts_with(b"digraph"));
    assert_eq!(mode(), 0o600);
}

#[test]
fn pipes_descriptors_and_empty_files_are_written_in_place() {
    let folder = Folder::new();
    let dot = "$0 export --format dot";
    let graph = folder.succeeds(dot);
    assert!(
        folder.succeeds(&format!("mkfifo pipe; cat pipe & {dot} -o pipe; wait; rm pipe")) == graph
    );
    folder.succeeds(&format!("{dot} -o /dev/null && test -c /dev/null"));
    folder.succeeds(&format!("echo first >log; ({dot} -o /dev/stdout; echo last) >>log"));
    assert!(folder.read("log") == [b"first\n", &graph[..], b"last\n"].concat());

    let mut held = tempfile::NamedTempFile::new_in(folder.path("")).unwrap();
    let line = format!("{dot} -o '{}'", held.path().display());
    folder.fails(&format!("ulimit -f 2; {line}"), "too large");
    folder.succeeds(&line);
    let mut written = Vec::new();
    held.read_to_end(&mut written).unwrap();
    assert!(written == graph);
}
