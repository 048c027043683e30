//! Whatever clweave prints, it accepts; and values as people type them.

use crate::support::snapshot::assert_snapshot;
use crate::support::{CLWEAVE, Driver, TraceFile, program, record_with, text};
use crate::tests::scenario::scenario;
use serde_json::Value;
use std::collections::BTreeSet;
use std::process::{Command, Output};

/// What dpnp 0.20 gives the driver for an addition of floats.
const ADD: &str = "_ZTSN4sycl3_V16detail19__pf_kernel_wrapperIN4dpnp6tensor7kernels3add18add_strided_kernelIfffNS4_12offset_utils27ThreeOffsets_StridedIndexerEEEEE";

/// Kernels whose names are hard to tell apart, in two files of one name. Launches get longer, but
/// the second of each kernel is its slowest.
fn awkward() -> TraceFile {
    let long = |middle| format!("{}_{middle}_{}", "generated".repeat(5), "kernel".repeat(7));
    let names = [ADD.into(), ADD.replace("Ifff", "Iddd"), long("up"), long("down"), "copy".into()];
    let mut text =
        "queue = clCreateCommandQueue\na = clCreateBuffer\nb = clCreateBuffer\n".to_owned();
    for name in &names {
        text += &format!("{name} = clCreateKernel arguments=global\nclSetKernelArg {name} a\n");
    }
    for extra in [0, 9, 3] {
        text += "range step\n";
        for (index, name) in names.iter().enumerate() {
            let (runs, line) = (10 * (index + 1) + extra, 10 + index);
            text += &format!(
                "    clEnqueueNDRangeKernel queue {name} runs={runs}ms @/src/net/mod.c:{line}\n"
            );
        }
        text += "    clFinish queue @/src/net/mod.c:20\n    work 5ms\n";
        text += "    clEnqueueCopyBuffer queue a b runs=2ms @/src/disk/mod.c:10\n";
        text += "    clFinish queue @/src/disk/mod.c:20\n";
    }
    scenario(&[&text])
}

fn clweave(trace: &TraceFile, columns: &str, arguments: &[&str]) -> Output {
    let mut clweave = Command::new(CLWEAVE);
    clweave.current_dir(&trace.folder).env("COLUMNS", columns).args(arguments).output().unwrap()
}

#[track_caller]
fn printed(trace: &TraceFile, columns: &str, arguments: &[&str]) -> String {
    let output = clweave(trace, columns, arguments);
    assert!(output.status.success(), "{arguments:?}: {}", text(&output.stderr));
    text(&output.stdout)
}

const TEXTS: [&[&str]; 7] = [
    &["report", "--by", "line"],
    &["report", "--by", "kernel"],
    &["report", "--all"],
    &["why", "q0#16", "--all"],
    &["whatif", "--without-wait", "net/mod.c:20"],
    &["diff", "trace.clweave", "trace.clweave", "--all"],
    &["report", "trace.clweave", "trace.clweave"],
];

/// The words of every text, without the punctuation of the sentences round them.
fn printed_words(trace: &TraceFile, columns: &str) -> Vec<String> {
    let all = TEXTS.map(|arguments| printed(trace, columns, arguments)).concat();
    let bare = |word: &str| word.trim_matches(['(', ')', ',', '.', ';', ':', '`']).to_owned();
    all.split_whitespace().map(bare).collect()
}

fn first_step(trace: &TraceFile, typed: &str) -> Value {
    trace.json("why", &[typed, "--json"])["chain"][0].take()
}

/// What it saves if the commands of a name take no time.
fn saved_ms(trace: &TraceFile, typed: &str) -> i64 {
    let scaled = trace.json("whatif", &["--scale", &format!("{typed}=0"), "--json"]);
    let saved = scaled["span_ns"].as_i64().unwrap() - scaled["predicted_ns"].as_i64().unwrap();
    (saved + 500_000) / 1_000_000
}

#[test]
fn names_places_and_ids_go_back_in_at_any_width() {
    let trace = awkward();
    let words = ["", "60", "200"].map(|columns| printed_words(&trace, columns)).concat();
    let those = |test: fn(&str) -> bool| BTreeSet::from_iter(words.iter().filter(|it| test(it)));

    let names = those(|it| it.contains('…') || it.ends_with(":copy"));
    let named = |name: &&String| {
        (first_step(&trace, name)["node"].as_str().unwrap().to_owned(), saved_ms(&trace, name))
    };
    let expected =
        [("q0#10", 162), ("q0#5", 6), ("q0#6", 42), ("q0#7", 72), ("q0#8", 102), ("q0#9", 132)];
    let found = BTreeSet::from_iter(names.iter().map(named));
    assert_eq!(
        (names.len(), found),
        (6, expected.map(|(id, ms)| (id.into(), ms)).into()),
        "{names:?}"
    );

    let places = those(|it| it.contains(".c:"));
    assert_eq!(places.len(), 10, "{places:?}");
    for place in places {
        let (step, (file, line)) = (first_step(&trace, place), place.split_once(':').unwrap());
        // The lines that hold memory enqueue nothing, and lead to the next command.
        if file == "scenario.c" {
            assert_eq!(step["node"], "q0#0");
            continue;
        }
        assert_eq!(step["site"][0]["file"], format!("/src/{file}"));
        if line == "20" {
            let answer = trace.json("whatif", &["--without-wait", place, "--json"]);
            assert_eq!(answer["removed_waits"][0]["site"][0]["file"], format!("/src/{file}"));
        } else {
            assert_eq!(step["site"][0]["line"].to_string(), line);
        }
    }

    let ids = those(|it| it.starts_with("q0#"));
    assert!(ids.len() > 10);
    ids.iter()
        .for_each(|id| assert_eq!(first_step(&trace, &id.to_uppercase())["node"], id.as_str()));
    let nodes =
        those(|it| ["enqueue:", "return:", "wait:"].iter().any(|kind| it.starts_with(kind)));
    assert!(nodes.len() > 3);
    nodes.iter().for_each(|node| _ = printed(&trace, "", &["why", &node.to_uppercase()]));
}

#[test]
fn a_programs_number_picks_one_of_the_kernels_of_a_name() {
    let trace = scenario(&["
        queue = clCreateCommandQueue
        one = clCreateProgramWithSource
        blur = clCreateKernel one
        clEnqueueNDRangeKernel queue blur runs=50ms
        other = clCreateProgramWithSource
        blur = clCreateKernel other
        clEnqueueNDRangeKernel queue blur runs=20ms
        clFinish queue
    "]);
    let report = trace.json("report", &["--by", "kernel", "--json"]);
    let quick = format!("BLUR@{}", report["kernels"][1]["program"]);
    assert_eq!(["blur", &quick].map(|it| first_step(&trace, it)["node"].take()), ["q0#0", "q0#1"]);
    assert_eq!(["blur", &quick].map(|it| saved_ms(&trace, it)), [70, 20]);
    for (typed, status) in [("blur", 0), ("blur@7", 2)] {
        let output = trace.run("why", &[typed]);
        assert_eq!(output.status.code(), Some(status));
        assert!(text(&output.stderr).contains("blur@0, blur@1"), "{}", text(&output.stderr));
    }
}

#[test]
fn times_go_back_in_as_they_are_printed() {
    let trace = awkward();
    let words = printed_words(&trace, "");
    let end = trace.json("report", &["--json"])["to_ns"].as_f64().unwrap();
    let mut tried = BTreeSet::new();
    for pair in words.windows(2) {
        let (number, unit) =
            pair[0].strip_suffix("ms").map_or((&*pair[0], &*pair[1]), |it| (it, "ms"));
        let scale = ["ns", "µs", "ms", "s"].iter().position(|&it| it == unit);
        let Some((value, scale)) = number.parse::<f64>().ok().zip(scale) else { continue };
        let ns = (value * 1000f64.powi(scale as i32)).round();
        let typed = if number == pair[0] { vec![number, unit] } else { vec![&*pair[0]] };
        if ns > 0.0 && ns < end && tried.insert((unit, typed.len(), number.len())) {
            let exact = trace.json("report", &["--json", "--from", &format!("{ns}")]);
            for form in
                [typed.clone(), vec![&typed.join(" ")], vec![&typed.join("").to_uppercase()]]
            {
                let report = trace.json("report", &[&["--json", "--from"], &form[..]].concat());
                assert_eq!(report["from_ns"], exact["from_ns"], "{form:?}");
            }
        }
    }
    assert!(tried.len() >= 4, "{tried:?}");
}

#[test]
fn json_keeps_the_drivers_name_beside_the_demangled_one() {
    let trace = awkward();
    let (report, export) = (trace.json("report", &["--json"]), trace.export());
    let diff = trace.json("diff", &["trace.clweave", "--json"]);
    let demangled = "sycl::_V1::detail::__pf_kernel_wrapper<dpnp::tensor::kernels::add::add_strided_kernel<float, \
        float, float, dpnp::tensor::offset_utils::ThreeOffsets_StridedIndexer> >";
    for document in [&report, &export, &diff] {
        let row = document["commands"].as_array().unwrap().iter().find(|it| it["name"] == ADD);
        assert_eq!(row.unwrap()["demangled"], demangled);
    }
    assert!(report["critical_path"]["by_name"][ADD].is_number());
    for typed in [ADD, demangled, "<FLOAT"] {
        let step = first_step(&trace, typed);
        assert_eq!([&step["node"], &step["what"], &step["demangled"]], ["q0#6", ADD, demangled]);
    }
    for format in ["chrome", "dot"] {
        let export = printed(&trace, "", &["export", "--format", format]);
        assert!(export.contains("add_strided_kernel<double,…>") && !export.contains("_ZTS"));
    }
}

#[test]
fn text_fits_the_terminal_and_loses_no_word() {
    let (trace, hang) = (awkward(), TraceFile::fixture("hang"));
    let texts = TEXTS.iter().map(|&it| (&trace, it)).chain([(&hang, &["check"][..])]);
    for (trace, arguments) in texts {
        for columns in [40, 60, 80, 160] {
            let output = clweave(trace, &columns.to_string(), arguments);
            for line in [text(&output.stdout), text(&output.stderr)].concat().lines() {
                let is_one_word = !line.trim().contains(' ');
                assert!(line.chars().count() <= columns || is_one_word, "{columns}: {line}");
            }
        }
    }
    let [piped, narrow] = ["", "40"].map(|it| BTreeSet::from_iter(printed_words(&trace, it)));
    assert_eq!(Vec::from_iter(piped.difference(&narrow)), [""; 0]);
}

#[test]
fn a_value_in_any_case_gives_the_same_result() {
    let trace = TraceFile::fixture("hang");
    for line in
        ["check --allow hang,leak --thread-id pthread", "export --format dot", "completions bash"]
    {
        let words = Vec::from_iter(line.split(' '));
        let shout = |(at, word): (usize, &&str)| match at == 0 || word.starts_with('-') {
            true => word.to_string(),
            false => word.to_uppercase(),
        };
        let loud = Vec::from_iter(words.iter().enumerate().map(shout));
        let loud = clweave(&trace, "", &Vec::from_iter(loud.iter().map(String::as_str)));
        assert!(!loud.stdout.is_empty() && loud == clweave(&trace, "", &words), "{line}");
    }
    let options = ["--timing", "OFF", "--cpu-metrics", "CPU_Time", "--hang-after", "5", "MIN"];
    let recording =
        record_with(Driver::Test, &options, &[], program("cases/founding.c"), &[]).succeeded();
    let report = recording.json("report", &["--json"]);
    assert_eq!(report["basis"], "needs_times");
    assert!(report["threads"][0]["metrics"].get("cpu-time").is_some());
}

#[test]
fn the_programs_own_arguments_are_left_alone() {
    let trace = awkward();
    let echo = ["record", "-o", "echo.clweave", "echo", "--hang-after", "5", "s"];
    assert_eq!(printed(&trace, "", &echo), "--hang-after 5 s\n");
}

#[test]
fn an_outputs_name_implies_its_format_and_a_dash_is_stdout() {
    let trace = awkward();
    let files = [
        ("a.JSON", "json"),
        ("a.chrome.json", "chrome"),
        ("a.pftrace", "perfetto"),
        ("a.gv", "dot"),
    ];
    for (name, format) in files {
        printed(&trace, "", &["export", "-o", name]);
        let streamed = clweave(&trace, "", &["export", "--format", format, "-o", "-"]).stdout;
        assert!(std::fs::read(trace.folder.path().join(name)).unwrap() == streamed, "{name}");
    }
    assert!(
        printed(&trace, "", &["view", "-o", "-"]).to_lowercase().starts_with("<!doctype html>")
    );
    assert!(!trace.folder.path().join("-").exists());
}

#[test]
fn a_mistake_gets_its_cure() {
    let trace = awkward();
    std::fs::write(trace.folder.path().join("app"), "").unwrap();
    let lines = [
        "./app --size 5",
        "app",
        "-- sh run.sh",
        "trace.clweave",
        "report --from 1.5",
        "why trace.clweave",
        "why add",
        "why mod.c:10",
        "why blur",
        "why Q0#99",
        "whatif --scale generated=0.5",
        "export",
        "export -o page.html",
        "export --format csv -o -",
        "view -o run.json",
        "record -o - true",
    ];
    let refusal = |line: &str| {
        let output = clweave(&trace, "", &Vec::from_iter(line.split(' ')));
        assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0), "{line}");
        format!("$ clweave {line}\n{}", text(&output.stderr))
    };
    assert_snapshot("typed/mistakes", &lines.map(refusal).join("\n"));
}

#[test]
fn a_choice_that_was_made_for_the_user_is_said() {
    let trace = awkward();
    let lines =
        ["why DOUBLE", "why net/mod.c:20", "why q0", "whatif --scale _down_=2", "report --from 2"];
    let notes = |line: &str| {
        let output = clweave(&trace, "", &Vec::from_iter(line.split(' ')));
        format!("$ clweave {line}\n{}", text(&output.stderr))
    };
    assert_snapshot("typed/choices", &lines.map(notes).join("\n"));
}
