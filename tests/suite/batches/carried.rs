//! What a batch hands on, and what it says when there is no room for that.

use super::{assert_same_findings, checked_in_batches};
use crate::tests::scenario::scenario;
use clweave::batches::{Batches, Limits, Reading};
use clweave::trace::Trace;

const OBJECTS: &str = "
    queue = clCreateCommandQueue @app.c:1
    other = clCreateCommandQueue @app.c:2
    data = clCreateBuffer size=4096 @app.c:3
    spare = clCreateBuffer size=4096 @app.c:4
    blur = clCreateKernel arguments=global @app.c:5
    clSetKernelArg blur spare @app.c:6
";

const LOOP: &str = "
    repeat 200
        clEnqueueNDRangeKernel queue blur runs=20us @app.c:50
        clFinish queue @app.c:51
";

/// With no stretch before a batch, so that only what it carries can explain a finding.
fn sparse() -> Limits {
    Limits { behind: 0, most: 500, ..Limits::tiny(10) }
}

/// The findings of something early, a long loop, and something late.
#[track_caller]
fn findings(early: &str, late: &str) -> Vec<String> {
    let trace = scenario(&[OBJECTS, early, LOOP, late]);
    assert!(assert_same_findings(&trace, sparse()) > 3);
    let (_, mut outlines, _) = checked_in_batches(&trace, &Reading::default());
    outlines.pop();
    outlines
}

#[test]
fn a_command_that_nothing_waited_for_races_with_a_much_later_one() {
    let (fill, read) = (
        "clEnqueueFillBuffer other data @app.c:10",
        "clEnqueueReadBuffer queue data blocking @app.c:60\nclFinish other",
    );
    assert_eq!(findings(fill, read), ["error race x1 app.c:10 app.c:60"]);
    assert_eq!(findings(&format!("{fill}\nclFinish other"), read), [""; 0]);
}

#[test]
fn a_late_read_knows_which_bytes_were_written_early() {
    let write = "clEnqueueWriteBuffer queue data offset=0 size=64 blocking @app.c:10";
    let read = |offset| {
        format!("clEnqueueReadBuffer queue data offset={offset} size=64 blocking @app.c:60")
    };
    assert_eq!(findings(write, &read(0)), [""; 0]);
    assert_eq!(findings(write, &read(64)), ["warning uninitialized-read x1 app.c:3 app.c:60"]);
}

#[test]
fn a_late_use_names_an_early_release() {
    let found = findings(
        "clReleaseMemObject data @app.c:10",
        "clEnqueueFillBuffer queue data @app.c:60\nclFinish queue",
    );
    assert_eq!(found, ["error use-after-release x1 app.c:10 app.c:3 app.c:60"]);
}

#[test]
fn a_hang_leads_back_to_a_user_event_from_the_start() {
    let gate = "gate = clCreateUserEvent @app.c:10\nclEnqueueFillBuffer other data gate @app.c:11";
    let hang = "thread worker\n    clFinish other @app.c:60\nsleep 5s\nsignal 15";
    assert_eq!(findings(gate, hang), ["error hang x1 app.c:10 app.c:11 app.c:60"]);
}

#[test]
fn a_read_at_the_end_undoes_the_belief_in_a_read_only_flag() {
    let launches = "
        flagged = clCreateBuffer size=4096 CL_MEM_READ_ONLY @app.c:10
        clEnqueueFillBuffer queue flagged @app.c:11
        clFinish queue
        scan = clCreateKernel arguments=global
        clSetKernelArg scan flagged
        clEnqueueNDRangeKernel queue scan @app.c:12
        clEnqueueNDRangeKernel other scan @app.c:13
        clFinish other
    ";
    assert_eq!(findings(launches, ""), [""; 0]);
    let read = "clEnqueueReadBuffer queue flagged blocking @app.c:60";
    assert_eq!(findings(launches, read), ["warning possible-race x1 app.c:12 app.c:13"]);
}

#[test]
fn failures_are_counted_although_only_the_first_are_kept() {
    let failing = "repeat 300\n    clEnqueueFillBuffer queue data result=-30 @app.c:10\n    clEnqueueFillBuffer queue data\n    clFinish queue";
    assert_eq!(findings(failing, ""), ["warning failed-call x300 app.c:10"]);
}

fn most_rows(text: &str, limits: Limits) -> (usize, Vec<String>, Vec<String>) {
    let (file, reading) = (scenario(&[OBJECTS, text]), Reading { limits, ..Reading::default() });
    let trace = Trace::open(&file.trace).unwrap();
    let models = Batches::new(&trace, &reading).map(|batch| batch.unwrap().model);
    let rows = models.map(|it| it.calls.len() + it.commands.len() + it.memories.len()).max();
    let (_, outlines, checked) = checked_in_batches(&file, &reading);
    (rows.unwrap(), outlines, checked.notes)
}

#[test]
fn a_batch_does_not_grow_with_the_run() {
    let loops = [
        // Objects that come and go.
        "fresh = clCreateBuffer size=64 @app.c:10\n    done = clEnqueueFillBuffer queue fresh\n    clWaitForEvents done\n    clReleaseEvent done\n    clReleaseMemObject fresh",
        // Events that leak.
        "done = clEnqueueFillBuffer queue data @app.c:10\n    clFinish queue",
        // A queue that nothing waits for.
        "clEnqueueWriteBuffer other data blocking @app.c:10\n    clEnqueueFillBuffer queue spare\n    clFinish queue",
    ];
    for text in loops {
        let limits = Limits { carried: 20, ..sparse() };
        let rows =
            |count| most_rows(&format!("repeat {count}\n    {text}\nexit 0 leaking"), limits);
        let ((short, ..), (long, ..)) = (rows(300), rows(1200));
        assert!(long < short * 3 / 2, "{short} and {long} rows for {text}");
    }
}

#[test]
fn what_finds_no_room_is_still_counted_or_else_said() {
    let limits = Limits { carried: 20, ..sparse() };
    let leaks = "repeat 300\n    done = clEnqueueFillBuffer queue data @app.c:10\n    clFinish queue\nexit 0 leaking";
    assert!(most_rows(leaks, limits).1.contains(&"warning leak x300 app.c:10".into()));

    let writes = "repeat 300\n    clEnqueueWriteBuffer other data blocking @app.c:10";
    let (_, outlines, notes) = most_rows(writes, limits);
    assert_eq!(outlines.len(), 1, "{outlines:?}");
    assert!(notes.iter().any(|it| it.contains("much later command is missed")), "{notes:?}");

    let row =
        |it| format!("clEnqueueWriteBuffer queue data offset={} size=8\nclFinish queue\n", it * 8);
    let rows = String::from_iter((0..200).map(row))
        + "clEnqueueReadBuffer queue data offset=400 size=8 blocking";
    let (_, outlines, notes) = most_rows(&rows, limits);
    assert_eq!(outlines.len(), 1, "{outlines:?}");
    assert!(notes.iter().any(|it| it.contains("in 1 object a late read")), "{notes:?}");
}

#[test]
fn another_threads_flush_counts_however_late() {
    let wait = "
        filled = clEnqueueFillBuffer other data @app.c:10
        clEnqueueReadBuffer queue data filled blocking @app.c:11
    ";
    assert_eq!(findings(wait, "clFlush other"), ["warning missing-flush x1 app.c:10 app.c:11"]);
    assert_eq!(findings(wait, "thread worker\n    clFlush other\njoin worker"), [""; 0]);
}

#[test]
fn a_librarys_leak_is_seen_to_grow() {
    let leaks = "
        repeat 12
            clCreateBuffer size=64 @/usr/lib/libblas.so+0x10:gemm @app.c:10
            repeat 30
                clEnqueueNDRangeKernel queue blur @app.c:11
                clFinish queue
        exit 0 leaking
    ";
    let trace = scenario(&[OBJECTS, leaks]);
    assert_same_findings(&trace, sparse());
    let (_, outlines, _) = checked_in_batches(&trace, &Reading::default());
    assert!(outlines.iter().any(|it| it.starts_with("warning leak x12")), "{outlines:?}");
}
