//! The same source, built for both systems, gives the same trace and the same answers.

use crate::support::{self, Driver, Recording, succeed};
use crate::wine::{self, GCC, Sandbox, counts, json, stdout};
use serde_json::{Value, json};

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap()
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().unwrap().iter()
}

/// The innermost frame of a site, as `function file:line`.
fn place(site: &Value) -> String {
    let text = |name| site[0][name].as_str().unwrap_or("?");
    format!("{} {}:{}", text("function"), file_name(text("file")), site[0]["line"])
}

/// All of a run that does not depend on time.
fn answers(ask: impl Fn(&str, &[&str]) -> Value) -> [Vec<Value>; 5] {
    let (export, check) = (ask("export", &["--format", "json"]), ask("check", &["--json"]));
    let call = |call: &Value| {
        json!([call["function"], call["result"], call["thread"], place(&call["site"])])
    };
    let command = |command: &Value| json!([command["id"], command["call"], command["name"]]);
    let finding = |found: &Value| {
        let sites: Vec<_> = list(&found["sites"]).map(place).collect();
        json!([found["kind"], found["severity"], found["count"], found["commands"], sites])
    };
    [
        vec![ask("report", &["--json"])["counts"].take()],
        list(&check["findings"]).map(finding).collect(),
        list(&export["calls"]).map(call).collect(),
        list(&export["commands"]).map(command).collect(),
        list(&export["edges"]).cloned().collect(),
    ]
}

/// Records a program on both systems, compares the answers, and gives the Windows recording.
#[track_caller]
fn as_on_linux(driver: Driver, source: &str, arguments: &[&str]) -> Recording {
    let linux = support::record(driver, source, arguments);
    let windows = Sandbox::with_app(driver, source).record(&[&["app.exe"], arguments].concat());
    assert_eq!(stdout(&windows), linux.stdout(), "{}", windows.stderr());
    assert_eq!(windows.output.status.success(), linux.output.status.success());
    let ours = answers(|command, arguments| json(&windows, command, arguments));
    let theirs = answers(|command, arguments| linux.json(command, arguments));
    for (ours, theirs) in ours.iter().zip(&theirs) {
        ours.iter().zip(theirs).for_each(|(ours, theirs)| assert_eq!(ours, theirs));
        assert_eq!(ours.len(), theirs.len());
    }
    windows
}

fn findings(recording: &Recording) -> Vec<Value> {
    list(&json(recording, "check", &["--json"])["findings"])
        .map(|found| found["kind"].clone())
        .collect()
}

fn count_commands(export: &Value, field: &str, value: &str) -> usize {
    list(&export["commands"]).filter(|command| command[field] == value).count()
}

#[test]
fn founding_case_in_both_forms() {
    for (driver, form) in
        [(Driver::Pocl, "modern"), (Driver::Oclgrind, "legacy"), (Driver::Test, "legacy")]
    {
        let recording = as_on_linux(driver, "cases/founding.c", &[form]).succeeded();
        assert_eq!(counts(&recording), [1, 3, 24, 12], "{driver:?}");
    }
}

#[test]
fn load_library_and_get_proc_address() {
    let recording = as_on_linux(Driver::Pocl, "cases/dlopen_loader.c", &[]).succeeded();
    assert_eq!(counts(&recording), [1, 2, 2, 1]);
    let program = std::fs::read(recording.folder.path().join("app.exe")).unwrap();
    let program = object::File::parse(&*program).unwrap();
    let imports = object::Object::imports(&program).unwrap();
    assert!(
        imports
            .into_iter()
            .all(|import| !import.unwrap().library().eq_ignore_ascii_case(b"opencl.dll"))
    );
}

#[test]
fn reused_handles_keep_their_identity() {
    let recording = as_on_linux(Driver::Pocl, "cases/handle_reuse.c", &[]).succeeded();
    assert_eq!(counts(&recording), [20, 40, 40, 20]);
}

#[test]
fn a_race_is_found_and_its_cure_is_accepted() {
    let racing = as_on_linux(Driver::Pocl, "cases/buffer_race.c", &[]).succeeded();
    assert_eq!(findings(&racing), ["race"]);
    assert_eq!(wine::run(&racing, "check", &[]).status.code(), Some(1));
    let synced = as_on_linux(Driver::Pocl, "cases/buffer_race.c", &["synced"]).succeeded();
    assert!(findings(&synced).is_empty());
    assert_eq!(count_commands(&synced.export(), "timing", "measured"), 3);
}

#[test]
fn records_outlive_terminate_process() {
    let recording = as_on_linux(Driver::Pocl, "programs/windows/killed.c", &[]);
    assert_eq!(recording.output.status.code(), Some(137));
    assert_eq!(counts(&recording), [1, 2, 6000, 3000]);
    assert!(findings(&recording).is_empty());
}

#[test]
fn a_crash_is_named() {
    let recording = as_on_linux(Driver::Pocl, "cases/crash_midrun.c", &[]);
    assert_eq!(counts(&recording), [1, 2, 21, 10]);
    let export = recording.export();
    assert_eq!(count_commands(&export, "state", "complete"), 20);
    assert!(export["notes"].to_string().contains("exception 0xC0000005"), "{}", export["notes"]);
}

#[test]
fn breakpoints_and_the_runtimes_exceptions_are_crashes_and_a_failure_status_is_not() {
    for (arguments, crash) in [
        (&[][..], Some("exception 0x80000003 (a breakpoint)")),
        (&["E0434352"], Some("exception 0xE0434352 (thrown in .NET)")),
        (&["E06D7363"], Some("exception 0xE06D7363 (thrown in C++)")),
        (&["80131623", "exit"], Some("exception 0x80131623 (a fatal error in .NET)")),
        (&["80004005", "exit"], None),
        (&["FFFFFFFF", "exit"], None),
    ] {
        let sandbox = Sandbox::with_app(Driver::Test, "programs/windows/raises.c");
        let recording = sandbox.record(&[&["app.exe"], arguments].concat());
        let notes = recording.export()["notes"].to_string();
        assert_eq!(notes.contains(crash.unwrap_or("exception")), crash.is_some(), "{notes}");
        assert_eq!(
            findings(&recording).contains(&json!("crash")),
            crash.is_some(),
            "{arguments:?}"
        );
    }
}

#[test]
fn callbacks_run_and_order_what_they_enqueue() {
    let recording = as_on_linux(Driver::Test, "programs/windows/callbacks.c", &[]).succeeded();
    assert_eq!(stdout(&recording), "called back with status 0\n");
    let export = recording.export();
    let follows = |node: &Value| {
        list(&export["edges"])
            .filter(|edge| edge["from"] == *node && edge["kind"] != "observed")
            .map(|edge| edge["to"].clone())
            .collect::<Vec<_>>()
    };
    let mut reached = vec![json!("q0#0")];
    while !reached.contains(&json!("q1#0")) {
        reached = reached.iter().flat_map(follows).collect();
        assert!(!reached.is_empty(), "no path leads from the first fill to the second");
    }
}

#[test]
fn the_program_cannot_see_the_shim() {
    let sandbox = Sandbox::with_app(Driver::Test, "cases/self_inspect.c");
    let alone = succeed(&mut sandbox.wine("app.exe"));
    assert_eq!(sandbox.record(&["app.exe"]).succeeded().stdout(), alone);
}

#[test]
fn changed_host_data_is_noticed() {
    let sandbox = Sandbox::with_app(Driver::Pocl, "cases/host_data_reuse.c");
    let output =
        sandbox.clweave(&["record", "--watch-host-data", "--", "app.exe"]).output().unwrap();
    assert_eq!(findings(&sandbox.into_recording(output).succeeded()), ["host-data-changed"]);
}

#[test]
fn annotations_reach_the_shim() {
    let model = as_on_linux(Driver::Test, "programs/host/annotated.c", &[]).succeeded().model();
    let labels: Vec<_> = model.queues.iter().map(|queue| queue.label.as_deref()).collect();
    assert_eq!(labels, [Some("painter"), Some("eraser")]);
}

#[test]
fn whole_stacks_reach_from_the_call_into_the_system() {
    let sandbox = Sandbox::with_app(Driver::Test, "cases/buffer_race.c");
    let output =
        sandbox.clweave(&["record", "--stacks", "full", "--", "app.exe"]).output().unwrap();
    let export = sandbox.into_recording(output).succeeded().export();
    for call in list(&export["calls"]) {
        assert!(list(&call["site"]).any(|frame| frame["function"] == "main"), "{call}");
        let outermost = list(&call["site"]).last().unwrap()["module"].as_str().unwrap();
        assert_eq!(file_name(outermost), "ntdll.dll", "{call}");
    }
}

#[test]
fn threads_have_their_ids_and_names() {
    let recording = Sandbox::with_app(Driver::Test, "programs/windows/threads.c")
        .record(&["app.exe"])
        .succeeded();
    let export = recording.export();
    let line = |thread: &Value| format!("{} {}\n", thread["tid"], thread["name"].as_str().unwrap());
    assert_eq!(list(&export["threads"]).map(line).collect::<String>(), stdout(&recording));
}

#[test]
fn the_dll_works_as_a_layer() {
    let sandbox = Sandbox::with_app(Driver::Test, "programs/windows/layer_host.c");
    let shim = succeed(&mut sandbox.clweave(&["shim-path"]));
    let line = ["app.exe", shim.trim()];
    let output =
        sandbox.wine(line[0]).arg(line[1]).env("CLWEAVE_OUTPUT", "trace.clweave").output().unwrap();
    let alone = sandbox.into_recording(output).succeeded();
    assert_eq!(counts(&alone), [1, 2, 2, 1]);
    assert_eq!(count_commands(&alone.export(), "timing", "measured"), 2);

    let both_doors =
        Sandbox::with_app(Driver::Test, "programs/windows/layer_host.c").record(&line).succeeded();
    let all_counts = |recording: &Recording| recording.json("report", &["--json"])["counts"].take();
    assert_eq!(all_counts(&both_doors), all_counts(&alone));
}

/// Builds with clang and lld, which write a PDB and no DWARF.
fn compile_with_pdb(sandbox: &Sandbox, compiler: &str, source: &str, flags: &[&str]) {
    let runtime = succeed(std::process::Command::new(GCC).arg("-print-libgcc-file-name"));
    let runtime = std::path::Path::new(runtime.trim()).parent().unwrap().display();
    let mut all = vec![
        "--target=x86_64-w64-windows-gnu",
        "-gcodeview",
        "-fuse-ld=lld",
        "-static",
        "-Wl,--pdb=,-s",
    ];
    let folders = [
        format!("-L{runtime}"),
        format!("-isystem{runtime}/include/c++"),
        format!("-isystem{runtime}/include/c++/x86_64-w64-mingw32"),
    ];
    all.extend(folders.iter().map(String::as_str).chain(flags.iter().copied()));
    sandbox.compile(compiler, source, "app.exe", &all);
}

#[test]
fn a_pdb_gives_the_sites_that_dwarf_does() {
    let places = |recording: Recording| -> Vec<_> {
        list(&recording.succeeded().export()["calls"]).map(|call| place(&call["site"])).collect()
    };
    let sandbox = Sandbox::new(Driver::Test);
    compile_with_pdb(&sandbox, "clang", "cases/buffer_race.c", &[]);
    let from_dwarf = places(support::record(Driver::Test, "cases/buffer_race.c", &[]));
    assert_eq!(places(sandbox.record(&["app.exe"])), from_dwarf);
}

#[test]
fn a_stale_pdb_is_not_believed() {
    let sandbox = Sandbox::new(Driver::Test);
    compile_with_pdb(&sandbox, "clang", "cases/buffer_race.c", &[]);
    std::fs::rename(sandbox.path("app.exe"), sandbox.path("old.exe")).unwrap();
    compile_with_pdb(&sandbox, "clang", "cases/handle_reuse.c", &[]);
    let export = sandbox.record(&["old.exe"]).succeeded().export();
    assert!(export["notes"].to_string().contains("it is of another build"), "{}", export["notes"]);
    assert!(list(&export["calls"]).all(|call| call["site"][0]["line"].is_null()));
}

#[test]
fn sites_reach_past_the_cpp_bindings() {
    let source = "programs/windows/wrapped.cpp";
    let (dwarf, pdb) = (Sandbox::new(Driver::Test), Sandbox::new(Driver::Test));
    dwarf.compile("x86_64-w64-mingw32-g++", source, "app.exe", &["-O0", "-static"]);
    compile_with_pdb(&pdb, "clang++", source, &["-O0"]);
    for sandbox in [dwarf, pdb] {
        let export = sandbox.record(&["app.exe"]).succeeded().export();
        let call = &export["calls"][export["commands"][0]["call"].as_u64().unwrap() as usize];
        let is_users = |frame: &Value| {
            frame["line"] == 14
                && frame["function"].as_str().unwrap().starts_with("app::Stage::mark")
        };
        assert!(list(&call["site"]).any(is_users), "{call}");
    }
}
