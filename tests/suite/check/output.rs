//! What `check` prints, and its flags.

use super::{assert_says, findings, marked_line, outlines, scene, words};
use crate::support::{Driver, Recording, compile, record, record_with, text};

fn printed(recording: &Recording, arguments: &[&str]) -> (String, Option<i32>) {
    let output = recording.run("check", arguments);
    (text(&output.stdout) + &text(&output.stderr), output.status.code())
}

#[test]
fn findings_read_as_a_compilers_do() {
    let (text, status) = printed(&scene(Driver::Pocl, "races.c", "repeated"), &[]);
    let place = format!("races.c:{}", marked_line("races.c", "repeated-write"));
    let source = "WRITE(q0, buffer, 0, 64);";
    assert_says(&text, &["error[race]: write q0#0 and read q1#0", &place, source, "^^^", "help: "]);
    assert_says(&text, &["this happened 100 times", "200 commands: 1 error."]);
    assert!(!text.contains('\x1b'), "a pipe gets no colours");
    assert_eq!(status, Some(1));
}

#[test]
fn allow_hides_and_deny_fails() {
    let recording = scene(Driver::Pocl, "faults.c", "leaks");
    assert_eq!(printed(&recording, &[]).1, Some(0));
    let (text, status) = printed(&recording, &["--deny", "leak"]);
    assert_says(&text, &["error[leak]", "2 errors"]);
    assert_eq!(status, Some(1));
    assert_says(
        &printed(&recording, &["--allow", "leak"]).0,
        &["no findings (2 hidden by --allow)"],
    );

    let (text, status) = printed(&recording, &["--allow", "leek"]);
    assert_says(&text, &["leek", "possible-race"]);
    assert_eq!(status, Some(2));
    assert_eq!(printed(&recording, &["--allow", "leak", "--deny", "leak"]).1, Some(2));
}

#[test]
fn a_hang_names_its_thread_by_either_id() {
    let recording = record(Driver::Pocl, "cases/user_event_hang.c", &[]);
    let thread = &recording.model().threads[0];
    assert_says(&printed(&recording, &[]).0, &[&format!("({})", thread.tid)]);
    let by_pthread = printed(&recording, &["--thread-id", "pthread"]).0;
    assert_says(&by_pthread, &[&format!("({:#x})", thread.pthread)]);
}

#[test]
fn sites_look_past_the_cpp_bindings() {
    let program = compile("programs/check/wrapped.cpp", "check_wrapped", &["-O0", "-lOpenCL"]);
    let recording = record_with(Driver::Pocl, &[], &[], program, &[]).succeeded();
    assert_eq!(outlines(&recording), ["error race x1 q0#0 q1#0"]);
    for (index, mark) in ["write", "read"].into_iter().enumerate() {
        let frame = &findings(&recording)[0]["sites"][index][0];
        assert_eq!(frame["line"], marked_line("wrapped.cpp", mark));
        assert_says(words(&frame["function"]), &["app::Transfers::exchange"]);
    }
}

#[test]
fn without_debug_information_a_site_is_module_and_offset() {
    let program = compile("cases/buffer_race.c", "check_stripped", &["-g0", "-s", "-lOpenCL"]);
    let recording = record_with(Driver::Pocl, &[], &[], program, &[]).succeeded();
    assert_says(
        &printed(&recording, &[]).0,
        &["error[race]", "check_stripped+0x", "build with -g"],
    );
}

#[test]
fn callers_are_shown_with_or_without_full_stacks() {
    let program = compile("cases/buffer_race.c", "check_unoptimised", &["-O0", "-lOpenCL"]);
    let shown = |stacks| {
        let recording = record_with(Driver::Pocl, &["--stacks", stacks], &[], &program, &[]);
        printed(&recording, &[]).0.contains("buffer_race.c:20 in main")
    };
    assert_eq!(["caller", "full"].map(shown), [true, true]);
}

#[test]
fn text_from_the_program_stays_text() {
    let mut model = record(Driver::Pocl, "cases/buffer_race.c", &[]).model();
    let odd = || "核\x1b[2J\n\u{202e}".to_owned();
    model.names.iter_mut().for_each(|name| name.text = odd());
    model.memories[0].label = Some(odd());
    for site in &mut model.sites {
        let renamed = site.frames().cloned().map(|mut frame| {
            (frame.function, frame.file) = (Some(odd().into()), Some(odd().into()));
            frame
        });
        *site = renamed.collect();
    }
    let analysis = clweave::Analysis::new(model);
    let found = analysis.check().findings;
    let text = clweave::render::findings::text(&analysis.model, &found, Default::default());
    assert_says(&text, &[r"核\u{1b}[2J\n\u{202e}"]);
    assert!(!text.contains("\x1b[2J") && !text.contains('\u{202e}'), "{text}");
}
