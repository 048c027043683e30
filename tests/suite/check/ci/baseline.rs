//! `--baseline`.

use super::{MENDED, Project, Run, SECOND_RACE, check};
use crate::support::{Driver, TraceFile};
use crate::tests::scenario::scenario;

const ALL_HIDDEN: &[&str] = &["no findings (1 hidden by --baseline)."];

#[test]
fn it_holds_in_another_checkout_build_and_driver_after_lines_have_moved() {
    let old = Project::new(&[]);
    old.check(&[]).assert(1, &["1 error"]);
    let known = old.save("known.json", &[]);
    let edits = [
        ("/* top */", "\n\n\n"),
        // Every id moves.
        ("/* start */", "RELEASE(new_queue(context, 0)); RELEASE(new_buffer(context));\n"),
        ("one, CL_FALSE, 0, BYTES, data,", "one, // known\n CL_FALSE,\n\t0,BYTES,data,"),
    ];
    for flags in [&["-g", "-O2"][..], &["-g", "-O0", "-fdebug-prefix-map=/tmp=/ci"], &["-O0"]] {
        let new = Project::with(Driver::Pocl, flags, &edits);
        new.check(&["--baseline", &known]).assert(0, ALL_HIDDEN);
        let reverse = new.save("known.json", &[]);
        old.check(&["--baseline", &reverse]).assert(0, ALL_HIDDEN);
    }
    check(Driver::Test, old.folder.path(), &["--baseline", &known, "--", "./a.out"])
        .assert(0, ALL_HIDDEN);
}

#[test]
fn a_new_finding_in_the_same_function_is_shown_and_the_old_one_is_not() {
    let old = Project::new(&[]);
    let known = old.save("known.json", &[]);
    for place in ["/* before */", "/* after */"] {
        let new = Project::new(&[(place, SECOND_RACE)]);
        let run = new.check(&["--baseline", &known]);
        run.assert(1, &["(second, other,", "1 error (1 hidden by --baseline)."]);
        assert!(!run.said().contains("(second, one,"), "{}", run.said());
    }
    let swapped = Project::new(&[MENDED, ("/* after */", SECOND_RACE)]);
    let last = "1 error (0 hidden by --baseline, 1 baseline entry matches nothing).";
    swapped.check(&["--baseline", &known]).assert(1, &["(second, other,", last]);

    let copy = SECOND_RACE.replace("other", "one").replace("2,", "1,");
    let twice = Project::new(&[("/* after */", &copy)]);
    twice.check(&["--baseline", &known]).assert(1, &["1 error (1 hidden", "may be the new one"]);
}

#[test]
fn renewing_keeps_every_entry_and_writing_afresh_drops_the_mended() {
    let (old, both) = (Project::new(&[]), Project::new(&[("/* after */", SECOND_RACE)]));
    let (known, mended) = (old.save("known.json", &[]), Project::new(&[MENDED]));
    let renewed = both.save("renewed.json", &["--baseline", &known]);
    let json = both.check(&["--baseline", &known, "--json"]).json();
    assert_eq!([&json["findings"], &json["hidden"]].map(|it| it.as_array().unwrap().len()), [1, 1]);
    assert_eq!(json["hidden"][0]["hidden_by"], "baseline");
    assert_eq!(json["baseline"][0]["matched"], true);

    let stale = mended.check(&["--baseline", &renewed]);
    stale.assert(0, &["2 baseline entries match nothing", "the baseline's race: fill q0#0"]);
    // A run that reaches neither fault loses neither.
    let again = mended.save("again.json", &["--baseline", &renewed, "--allow", "race"]);
    both.check(&["--baseline", &again]).assert(0, &["no findings (2 hidden by --baseline)."]);
    both.check(&["--baseline", &mended.save("fresh.json", &[])]).assert(1, &["2 errors (0 hidden"]);
}

/// Checks the second scenario against the first one's findings. Neither has sources.
fn against(old: &[&str], new: &[&str], arguments: &[&str]) -> Run {
    let new = scenario(new);
    let known = scenario(old).run("check", &["--json"]).stdout;
    std::fs::write(new.folder.path().join("known.json"), known).unwrap();
    Run(new.run("check", &[&["--baseline", "known.json"], arguments].concat()))
}

const QUEUES: &str = "
    one = clCreateCommandQueue
    two = clCreateCommandQueue
    data = clCreateBuffer size=64
    blur = clCreateKernel arguments=global
    scan = clCreateKernel arguments=global
    clSetKernelArg blur data
    clSetKernelArg scan data";
const FINISH: &str = "
    clFinish one
    clFinish two";

fn race(first: &str, second: &str) -> String {
    format!("{first}\n{second}\nclFinish one\nclFinish two")
}

#[test]
fn without_sources_callers_kernels_and_counts_still_tell_findings_apart() {
    let write = "clEnqueueWriteBuffer one data size=64 @/home/a/app.c:5:run";
    let launch = |kernel, caller| {
        format!("clEnqueueNDRangeKernel two {kernel} @/home/a/gpu.h:3:launch @/home/a/{caller}")
    };
    let old = race(write, &launch("blur", "app.c:6:run"));
    let moved = old.replace("/home/a/", "/ci/work/").replace("app.c:", "app.c:1");
    against(&[QUEUES, &old], &[QUEUES, &moved], &[]).assert(0, ALL_HIDDEN);
    let turned = race(&launch("blur", "app.c:6:run"), write);
    against(&[QUEUES, &old], &[QUEUES, &turned], &[]).assert(0, ALL_HIDDEN);

    let other_kernel = race(write, &launch("scan", "app.c:6:run"));
    against(&[QUEUES, &old], &[QUEUES, &other_kernel], &[]).assert(1, &["(0 hidden"]);
    let other_caller = race(write, &launch("blur", "app.c:20:again"));
    let run = against(&[QUEUES, &old], &[QUEUES, &other_caller, &old], &[]);
    run.assert(1, &["app.c:20 in again", "1 error (1 hidden"]);
    let second = old.replace("app.c:", "app.c:7");
    let run = against(&[QUEUES, &old], &[QUEUES, &old, &second], &[]);
    run.assert(1, &["app.c:75 in run", "1 error (1 hidden"]);
}

#[test]
fn a_finding_that_has_become_certain_is_new_but_a_denied_one_is_not() {
    let write = |size| format!("clEnqueueWriteBuffer one data size={size} @app.c:5:run");
    let launch = "clEnqueueNDRangeKernel two blur @app.c:6:run";
    let (part, whole) = (write(8), write(64));
    let (possible, certain) = ([QUEUES, &part, launch, FINISH], [QUEUES, &whole, launch, FINISH]);
    against(&possible, &certain, &[]).assert(1, &["error[race]"]);
    against(&certain, &possible, &[]).assert(0, ALL_HIDDEN);
    against(&possible, &possible, &["--deny", "possible-race"]).assert(0, ALL_HIDDEN);
}

#[test]
fn it_never_hides_a_gap() {
    let lost = [QUEUES, "clFlush one", "lost", "clFlush one"];
    against(&lost, &lost, &[]).assert(2, &["incomplete"]);
}

fn with_file(bytes: &[u8]) -> Run {
    let trace = TraceFile::fixture("hang");
    std::fs::write(trace.folder.path().join("known.json"), bytes).unwrap();
    Run(trace.run("check", &["--baseline", "known.json"]))
}

#[test]
fn it_reads_the_same_as_powershell_and_editors_save_it() {
    let json = Run(TraceFile::fixture("hang").run("check", &["--json"])).stdout();
    let plain = with_file(json.as_bytes());
    plain.assert(0, &["1 hidden by --baseline"]);
    let marked = format!("\u{feff}{}", json.replace('\n', "\r\n"));
    let units = || marked.encode_utf16();
    let little = Vec::from_iter(units().flat_map(u16::to_le_bytes));
    let big = Vec::from_iter(units().flat_map(u16::to_be_bytes));
    for bytes in [marked.as_bytes(), &little, &big] {
        assert_eq!(with_file(bytes).0, plain.0);
    }
}

#[test]
fn the_json_is_ascii_so_that_no_code_page_can_change_a_name() {
    let trace = scenario(&[QUEUES, "clFlush one result=-5 @größe😀.c:3:run"]);
    let run = Run(trace.run("check", &["--json"]));
    assert!(run.0.stdout.is_ascii());
    assert_eq!(run.json()["findings"][0]["sites"][0][0]["file"], "größe😀.c");
}

#[test]
fn any_other_file_is_refused_with_a_cure() {
    let hang = TraceFile::fixture("hang");
    let printed = |command, flags: &[&str]| hang.run(command, flags).stdout;
    let whole = printed("check", &["--json"]);
    for bytes in [
        printed("check", &[]),
        printed("check", &["--sarif"]),
        printed("report", &["--json"]),
        whole[..whole.len() / 2].into(),
        std::fs::read(&hang.trace).unwrap(),
        b"[]".into(),
        b"{}".into(),
    ] {
        let run = with_file(&bytes);
        run.assert(2, &["baseline known.json is not JSON from", "`clweave check --json > FILE`"]);
        assert_eq!(run.stdout(), "");
    }
    with_file(b"").assert(2, &["is empty", "under another name"]);
    Run(hang.run("check", &["--baseline", "no.json"]))
        .assert(2, &["cannot read the baseline no.json"]);
}
