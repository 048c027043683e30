use super::{calls_of, finishes, functions};
use crate::support::{Driver, Recording, compile, record_with, repository, succeed, text, tools};
use crate::trace::{Frame, Language, SourceState, file_name};
use crate::wire::{Function, Instruction, PYTHON_LAYOUTS, PythonLayout};
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::Command;

const SYSTEM: &str = "/usr/bin/python3";

fn script() -> String {
    repository("tests/programs/stacks/frames.py").to_str().unwrap().into()
}

fn run(python: impl AsRef<Path>, mode: &str) -> Recording {
    record_with(Driver::Test, &[], &[], python.as_ref(), &[&script(), mode]).succeeded()
}

/// `3.12` or `3.14t`, and where `scripts/setup` puts that.
fn installed(layout: &PythonLayout) -> (String, PathBuf) {
    let version = format!("3.{}{}", layout.minor, if layout.free_threaded { "t" } else { "" });
    let folder = tools().join(format!("python-{version}"));
    assert!(folder.exists(), "Python {version} is missing; run scripts/setup");
    (version, folder)
}

fn python_frames(frames: &[Frame]) -> Vec<String> {
    let python = frames.iter().skip_while(|frame| frame.language == Language::Native);
    let shown = |frame: &Frame| {
        assert_eq!((frame.language, &frame.module), (Language::Python, &None));
        let (file, line) = frame.source_line().unwrap();
        format!("{file}:{line} {}", frame.function.as_deref().unwrap())
    };
    python.map(shown).collect()
}

fn assert_agrees_with_getframe(python: &Path) {
    let recording = run(python, "everything");
    let expected: BTreeMap<u64, Vec<Vec<String>>> =
        serde_json::from_str(&recording.stdout()).unwrap();
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for (thread, frames) in calls_of(&recording, Function::clFinish) {
        let modules = Vec::from_iter(frames.iter().filter_map(|it| it.module.as_deref()));
        let has = |part| modules.iter().any(|module| file_name(module).starts_with(part));
        assert!(has("libffi") && has("_ctypes") && !has("python") && !has("libc."), "{modules:?}");
        found.entry(thread).or_default().push(python_frames(&frames));
    }
    assert_eq!(Vec::from_iter(found.keys()), Vec::from_iter(expected.keys()), "{python:?}");
    assert_eq!(expected.len(), 4);
    for (found, expected) in found.values().zip(expected.values()) {
        assert_eq!(found.len(), expected.len(), "{python:?}");
        found.iter().zip(expected).for_each(|(one, other)| assert_eq!(one, other, "{python:?}"));
    }
}

#[test]
fn frames_agree_with_getframe() {
    assert_agrees_with_getframe(SYSTEM.as_ref());
}

#[test]
fn frames_agree_with_getframe_in_every_python() {
    for layout in &PYTHON_LAYOUTS {
        assert_agrees_with_getframe(&installed(layout).1.join("bin/python3"));
    }
}

#[test]
fn daemon_threads_outlive_the_interpreter_in_every_python() {
    for layout in &PYTHON_LAYOUTS {
        let stacks = finishes(&run(installed(layout).1.join("bin/python3"), "daemons"));
        assert!(functions(&stacks[0]).contains("spin"), "{layout:?}");
    }
}

#[test]
fn the_layout_agrees_with_the_headers_in_every_python() {
    for layout in &PYTHON_LAYOUTS {
        let (version, folder) = installed(layout);
        let headers = format!("-isystem{}/include/python{version}", folder.display());
        let program =
            compile("programs/stacks/layout.c", &format!("layout-{version}"), &[&headers]);
        let (said, mut found) = (succeed(&mut Command::new(program)), BTreeMap::<_, Vec<_>>::new());
        for (name, value) in said.lines().filter_map(|line| line.split_once(' ')) {
            found.entry(name).or_default().push(value.parse::<usize>().unwrap());
        }
        let (width, [ascii, other]) = (layout.flags_before_width() as usize, layout.characters);
        let PythonLayout { file, first_line, name, line_table, code_size, .. } = *layout;
        let least_owner = PythonLayout::INTERPRETERS_OWN.into();
        let copies = match layout.instruction.1 {
            Instruction::InCopy { copies, index } => vec![copies, index, 8],
            _ => Vec::new(),
        };
        let mut ours = BTreeMap::from([
            ("type", vec![layout.object_type()]),
            ("length", vec![layout.length(); 2]),
            ("body", vec![layout.body(); 3]),
            ("flags", vec![width, width + 3, width + 4]),
            ("characters", vec![ascii, other, other]),
            ("code", vec![file, first_line, name, line_table, code_size]),
            ("to_frame", layout.to_frame.into()),
            ("frame", vec![layout.previous, layout.code, layout.instruction.0]),
            ("owner", layout.owner.map_or(Vec::new(), |at| vec![at, least_owner])),
            ("copies", copies),
            ("serial", Vec::from_iter(layout.serial())),
            ("stated", layout.stated.into()),
        ]);
        ours.retain(|_, values| !values.is_empty());
        assert_eq!(found, ours, "{version}");
    }
}

#[test]
fn an_interpreter_that_is_loaded_late_is_found_in_every_python() {
    let program = crate::support::program("programs/stacks/embedded.c");
    for (version, folder) in PYTHON_LAYOUTS.iter().map(installed) {
        let library = folder.join(format!("lib/libpython{version}.so"));
        let home = [("PYTHONHOME", folder.to_str().unwrap())];
        let arguments = [library.to_str().unwrap(), &script(), "finish"];
        let recording = record_with(Driver::Test, &[], &home, &program, &arguments).succeeded();
        let stacks = finishes(&recording);
        assert_eq!([&stacks[0], &stacks[2]].map(|it| functions(it)), ["main"; 2], "{version}");
        assert!(functions(&stacks[1]).ends_with("finish <module>"), "{version}: {:?}", stacks[1]);
    }
}

#[test]
fn an_unknown_version_or_layout_gives_native_places_and_a_note() {
    let source = "programs/stacks/false_python.c";
    let program = compile(source, "false_python", &["-rdynamic", "-lOpenCL"]);
    for (said, code_size, shown) in [
        ("3.15.0 (main)", "208", "3.15.0"),
        ("3.8.20 (default)", "176", "3.8.20"),
        ("3.14.0b1 (main)", "208", "3.14.0b1"),
        ("3.13.1 experimental free-threading build", "200", "3.13.1t"),
        // The size of a code object, the stated offsets and the frames are wrong, in turn.
        ("3.12.1 (main)", "208", "3.12.1"),
        ("3.13.1 (main)", "200", "3.13.1"),
        ("3.12.1 (main)", "192", "3.12.1"),
    ] {
        let recording = record_with(Driver::Test, &[], &[], &program, &[said, code_size]);
        let recording = recording.succeeded();
        assert_eq!(
            Vec::from_iter(finishes(&recording).iter().map(|it| functions(it))),
            ["main"; 2]
        );
        let report = recording.run("report", &[]);
        let report = text(&[report.stdout, report.stderr].concat());
        let words = Vec::from_iter(report.split_whitespace()).join(" ");
        assert_eq!(words.matches(&format!("Python {shown} cannot be read")).count(), 1, "{report}");
    }
}

#[test]
fn a_relative_file_is_found_after_a_change_of_folder() {
    let recording = run(SYSTEM, "moved");
    let near = recording.folder.path().canonicalize().unwrap().join("near.py");
    let frames = python_frames(&finishes(&recording)[0]);
    assert_eq!(frames[1], format!("{}:1 <module>", near.display()));
}

#[test]
fn only_a_file_from_before_the_run_is_quoted() {
    let recording = run(SYSTEM, "moved");
    let model = recording.model();
    let states = model.modules[""].sources.iter().map(|(path, state)| (file_name(path), state));
    let states = BTreeMap::from_iter(states);
    assert!(states["frames.py"].lines().unwrap().contains(&"def moved():".into()));
    assert_eq!(*states["near.py"], SourceState::Edited);

    let said = text(&run(SYSTEM, "refused").run("check", &[]).stdout);
    assert!(said.contains("cl.clFinish(None)  # the refused call"), "{said}");
}

#[test]
fn a_long_line_is_cut_to_the_terminal_above_its_underline() {
    let recording = run(SYSTEM, "verbose");
    let mut check = Command::new(crate::support::CLWEAVE);
    let said = text(
        &check.env("COLUMNS", "60").arg("check").arg(&recording.trace).output().unwrap().stdout,
    );
    let mut lines = said.lines().skip_while(|line| !line.contains("wait(None)"));
    let [quoted, marks] = [(); 2].map(|()| lines.next().unwrap());
    assert_eq!(quoted.find("wait(None)"), marks.find('^'), "{said}");
    assert!(marks.ends_with("^ this call failed"), "{said}");
}

#[test]
fn recursion_is_folded() {
    let stacks = HashSet::<Vec<Frame>>::from_iter(finishes(&run(SYSTEM, "recursive")));
    assert_eq!(stacks.len(), 4);
    assert!(stacks.iter().all(|it| functions(it) == "recursive recursive recursive <module>"));
}

#[test]
fn a_call_with_no_python_frame_keeps_its_native_stack() {
    let stack = finishes(&run(SYSTEM, "frameless")).remove(0);
    assert!(stack.iter().all(|frame| frame.language == Language::Native));
    assert!(stack.iter().any(|frame| frame.function.as_deref() == Some("Py_RunMain")), "{stack:?}");
}
