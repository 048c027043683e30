//! Every other command on Windows, and the marker library.

use crate::support::{self, Driver, Recording, repository, succeed, text};
use crate::wine::{self, GCC, Sandbox, built, counts, stdout};

const CASE: &str = "cases/buffer_race.c";

#[test]
fn both_systems_say_the_same_of_a_trace_from_either() {
    let from_windows = Sandbox::with_app(Driver::Pocl, CASE).record(&["app.exe"]).succeeded();
    for recording in [from_windows, support::record(Driver::Pocl, CASE, &[]).succeeded()] {
        for line in [
            "report --json",
            "check --json",
            "why q1#0 --json",
            "whatif --scale add_one=0.5 --json",
            "diff trace.clweave --json",
            "export --format json",
            "export --format chrome",
            "export --format dot",
            "export --format perfetto -o out",
            "view --no-open -o out",
            "report",
            "why q1#0",
        ] {
            let words: Vec<_> = line.split(' ').collect();
            let mut linux = std::process::Command::new(support::CLWEAVE);
            linux
                .current_dir(&recording.folder)
                .args([words[0], "trace.clweave"])
                .args(&words[1..]);
            let theirs = said(&recording, linux.output().unwrap());
            let ours = said(&recording, wine::run(&recording, words[0], &words[1..]));
            assert!(ours.0 < 2 && !ours.1.is_empty(), "{line}: {ours:?}");
            assert_eq!(ours, theirs, "{line}");
        }
    }
}

/// The exit code, and the file `out` if the command wrote it, else its stdout.
fn said(recording: &Recording, output: std::process::Output) -> (i32, String) {
    let file = recording.folder.path().join("out");
    let bytes = std::fs::read(&file).inspect(|_| std::fs::remove_file(&file).unwrap());
    (output.status.code().unwrap(), text(&bytes.unwrap_or(output.stdout)))
}

#[test]
fn cpu_metrics_are_refused_before_the_program_starts() {
    let sandbox = Sandbox::with_app(Driver::Test, CASE);
    let output =
        sandbox.clweave(&["record", "--cpu-metrics", "cycles", "--", "app.exe"]).output().unwrap();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0));
    assert!(text(&output.stderr).contains("Linux only"), "{}", text(&output.stderr));
}

#[test]
fn demo_and_doctor_run() {
    let sandbox = Sandbox::new(Driver::Pocl);
    let report = succeed(&mut sandbox.clweave(&["demo"]));
    assert!(report.contains("3 queues"), "{report}");
    let table = succeed(&mut sandbox.clweave(&["doctor"]));
    assert!(table.contains("Portable Computing Language"), "{table}");
}

#[test]
fn the_build_needs_no_library_of_mingw() {
    for name in ["clweave.exe", "clweave_sync.dll"] {
        let headers = succeed(
            std::process::Command::new("x86_64-w64-mingw32-objdump").arg("-p").arg(built(name)),
        );
        let imports: Vec<_> =
            headers.lines().filter_map(|line| line.trim().strip_prefix("DLL Name: ")).collect();
        assert!(imports.iter().any(|library| library.eq_ignore_ascii_case("kernel32.dll")));
        assert!(
            !imports
                .iter()
                .any(|library| library.starts_with("lib")
                    || library.eq_ignore_ascii_case("opencl.dll")),
            "{name}: {imports:?}"
        );
    }
}

#[test]
fn the_marker_librarys_example_runs_with_the_dll_and_the_static_library() {
    let headers = format!("-I{}", repository("sync/include").display());
    for (library, system) in [
        ("libclweave_sync.dll.a", &[][..]),
        ("libclweave_sync.a", &["-lntdll", "-luserenv", "-lws2_32", "-ldbghelp"]),
    ] {
        let sandbox = Sandbox::new(Driver::Pocl);
        if system.is_empty() {
            std::fs::copy(built("clweave_sync.dll"), sandbox.path("clweave_sync.dll")).unwrap();
        }
        let library = built(library);
        let flags = [&[&headers, library.to_str().unwrap()], system].concat();
        sandbox.compile(GCC, "../sync/examples/hand_over.c", "app.exe", &flags);
        let recording = sandbox.record(&["app.exe"]).succeeded();
        assert!(stdout(&recording).starts_with("received 42"), "{}", recording.stdout());
        assert_eq!(counts(&recording), [1, 2, 4, 1]);
    }
}
