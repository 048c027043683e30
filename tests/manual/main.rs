//! Builds each Rust example of the README, the manual and the crate's first page as a program of
//! its own, which sees only what is public, and runs it on the test driver.
//!
//! Doctests would not do: they drop `#[test]` functions unread, and have no program to record.
#![cfg(unix)]

use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The crates that an example may use.
const CRATES: [&str; 4] = ["clweave", "clweave_annotate", "clweave_sync", "opencl3"];

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Runs a command that must succeed, and gives its stdout.
#[track_caller]
fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success(), "{command:?}: {}\n{stdout}{stderr}", output.status);
    stdout.into()
}

/// The blocks of a Markdown text that begin with this fence.
fn blocks(text: &str, fence: &str) -> Vec<String> {
    let (mut lines, mut blocks) = (text.lines().map(str::trim), Vec::new());
    while lines.any(|line| line.starts_with(fence)) {
        let code = lines.by_ref().take_while(|&line| line != "```");
        blocks.push(code.map(|line| line.to_owned() + "\n").collect());
    }
    blocks
}

/// Each example, with a name such as `library_0`.
fn examples() -> Vec<(String, String)> {
    let manual = std::fs::read_dir(repository("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut pages = Vec::from_iter(manual.filter(|it| it.extension() == Some("md".as_ref())));
    pages.extend(["README.md", "tests/manual/names.md", "src/lib.rs"].map(repository));
    let mut examples = Vec::new();
    for page in pages {
        let mut text = std::fs::read_to_string(&page).unwrap();
        let mut fence = "```rust";
        if page.ends_with("lib.rs") {
            let comment = text.lines().filter_map(|line| line.strip_prefix("//!"));
            // The line that rustdoc hides only ends `main`.
            let shown = comment.filter(|line| !line.starts_with(" # "));
            (text, fence) = (Vec::from_iter(shown).join("\n"), "```no_run");
        }
        let stem = page.file_stem().unwrap().to_str().unwrap().replace('-', "_");
        let numbered = blocks(&text, fence).into_iter().zip(0..);
        examples.extend(numbered.map(|(code, number)| (format!("{stem}_{number}"), code)));
    }
    examples
}

/// Builds the crates, and gives what rustc needs to find them.
fn libraries() -> Vec<String> {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    // As the suite builds its examples, so that nothing is compiled twice.
    cargo.current_dir(repository("")).args(["build", "--workspace", "--exclude", "clweave-shim"]);
    cargo.args(["--lib", "--examples", "--message-format=json-render-diagnostics"]);
    let mut flags = vec![format!("-Ldependency={}", target.join("debug/deps").display())];
    for line in succeed(cargo.arg("--target-dir").arg(target)).lines() {
        let built: Value = serde_json::from_str(line).unwrap();
        let name = built["target"]["name"].as_str().unwrap_or_default();
        let files = built["filenames"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let wanted = files.filter(|file| CRATES.contains(&name) && file.ends_with(".rlib"));
        flags.extend(wanted.map(|file| format!("--extern={name}={file}")));
    }
    flags
}

/// Puts `app` and the test driver into a folder.
fn prepare(folder: &Path) {
    let compile = |source, flags: &[&str]| {
        let mut compiler = Command::new("cc");
        succeed(compiler.current_dir(folder).arg("-g").arg(repository(source)).args(flags))
    };
    compile("tests/manual/app.c", &["-o", "app", "-lOpenCL"]);
    compile("tests/driver/driver.c", &["-o", "driver.so", "-shared", "-fPIC", "-lpthread"]);
    let icd = format!("{}\n", folder.join("driver.so").display());
    std::fs::write(folder.join("test.icd"), icd).unwrap();
}

/// Statements become the body of `main`.
fn whole_program(code: &str) -> String {
    if code.contains("#[test]") || code.contains("fn main(") {
        return code.into();
    }
    let objects = if code.contains("use clweave::") { "" } else { include_str!("objects.txt") };
    format!("fn main() -> Result<(), Box<dyn std::error::Error>> {{\n{objects}{code}Ok(())\n}}\n")
}

#[test]
fn every_example_builds_and_runs() {
    let (examples, libraries) = (examples(), libraries());
    for page in ["lib_0", "library_0", "sync_0"] {
        assert!(examples.iter().any(|(name, _)| name == page), "{page} was not found");
    }
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let folder = folder.path();
    prepare(folder);
    for (name, code) in examples {
        let (source, is_test) = (format!("{name}.rs"), code.contains("#[test]"));
        std::fs::write(folder.join(&source), whole_program(&code)).unwrap();
        let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
        rustc.env("CARGO_BIN_EXE_app", folder.join("app")).env("CARGO_TARGET_TMPDIR", folder);
        rustc.current_dir(folder).args([
            &source,
            "--edition=2024",
            "-Aunused",
            "-Cstrip=debuginfo",
        ]);
        succeed(rustc.args(is_test.then_some("--test")).args(&libraries));

        let mut example = Command::new(folder.join(&name));
        example.env("OCL_ICD_VENDORS", folder).env_remove("OCL_ICD_FILENAMES");
        example.env("TEST_DRIVER_COMMANDS", "write=10ms,add_one=50ms");
        let printed = succeed(example.current_dir(folder));
        assert!(!is_test || !printed.contains(" 0 passed"), "{name}: {printed}");
    }
}
