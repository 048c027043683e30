//! Real programs are recorded whole, with their results unchanged, and shown at the user's lines.

use crate::support::*;
use crate::tests::counts::{counts, timed};
use clweave::model::Model;
use clweave::place::MadeBy;
use std::collections::BTreeSet;
use std::path::Path;

/// Every command has its times, and nothing is of unknown origin.
#[track_caller]
fn whole(run: Recording) -> Model {
    let model = run.succeeded().model();
    assert_eq!(timed(&model), model.commands.len());
    assert!(model.queues.iter().all(|queue| queue.created.is_some()));
    assert!(model.unknown_events.is_empty() && model.losses.is_empty());
    model
}

#[track_caller]
fn python(interpreter: &Path, script: &str, environment: &[(&str, &str)]) -> Model {
    let script = repository("tests/apps").join(script);
    whole(record_unchanged(Driver::Pocl, environment, interpreter, &[script.to_str().unwrap()]))
}

#[test]
fn clpeak() {
    let arguments = ["-p", "0", "-d", "0", "--kernel-latency"];
    let run = record_with(Driver::Pocl, &["--timing", "all"], &[], "clpeak", &arguments);
    // Its result is a timing, which differs from run to run.
    assert!(run.stdout().contains("Kernel launch latency"), "{}", run.stdout());
    assert_eq!(counts(&whole(run)), [1, 1, 20002, 0]);
}

#[test]
fn ffmpeg() {
    let arguments = "-nostdin -init_hw_device opencl=o:0.0 -filter_hw_device o -f lavfi \
        -i testsrc2=s=640x360:r=30:d=1 \
        -vf format=yuv420p,hwupload,avgblur_opencl=3,sobel_opencl,hwdownload,format=yuv420p -f md5 -";
    let arguments: Vec<_> = arguments.split_whitespace().collect();
    let run = record_unchanged(Driver::Pocl, &[], "ffmpeg", &arguments);
    assert!(run.stdout().starts_with("MD5="));
    // With no code of the user's, each filter's launch is still a place of its own.
    let report = run.json("report", &["--by", "kernel", "--json"]);
    let kernels = report["kernels"].as_array().unwrap();
    let distinct = |at: &str| {
        BTreeSet::from_iter(kernels.iter().map(|it| it.pointer(at).unwrap().to_string()))
    };
    assert_eq!(distinct("/sites/0/0/place").len(), distinct("/name").len());
    assert_eq!(counts(&whole(run)), [1, 3, 450, 0]);
}

#[test]
fn pyopencl_on_the_systems_loader_and_on_its_own() {
    for interpreter in [Path::new("/usr/bin/python3"), &tools().join("venv/bin/python")] {
        assert_eq!(counts(&python(interpreter, "two_queues.py", &[])), [1, 2, 200, 60]);
    }
}

#[test]
fn opencv_by_dlopen_on_three_threads() {
    let device = [("OPENCV_OPENCL_DEVICE", ":CPU:0")];
    let model = python(&tools().join("venv/bin/python"), "blur_threads.py", &device);
    let kernels = model.commands.iter().filter(|command| command.work_size.is_some());
    assert!(kernels.count() >= 90, "three kernels for each of 30 images");
    assert!(!model.callbacks.is_empty());
}

#[test]
fn lightgbm_with_its_static_loader() {
    let model = python(&tools().join("venv/bin/python"), "boosting.py", &[]);
    assert_eq!(counts(&model), [1, 1, 221, 0]);
}

/// The places of the table by line, which must all be in one file and be understood again.
#[track_caller]
fn places_in(run: &Recording, file: &str) -> BTreeSet<String> {
    let report = run.json("report", &["--json"]);
    let lines = report["lines"].as_array().unwrap().iter();
    let places = BTreeSet::from_iter(lines.map(|it| it["place"].as_str().unwrap().to_owned()));
    let sites = run.model().sites.raw;
    for place in &places {
        assert!(place.starts_with(&format!("{file}:")), "{places:#?}");
        let found =
            clweave::place::sites_at(&sites, &(0..sites.len()).collect(), &place.to_uppercase());
        assert!(found.unwrap().iter().any(|&site| sites[site].to_string() == *place), "{place}");
    }
    places
}

/// Every output names a place at which a command was enqueued.
#[track_caller]
fn assert_named_everywhere(run: &Recording, place: &str) {
    let itself = run.trace.to_str().unwrap();
    for (command, arguments) in [
        ("report", &["--by", "line"][..]),
        ("why", &[place, "--all"]),
        ("diff", &[itself, "--json"]),
        ("export", &["--format", "json"]),
        ("export", &["--format", "chrome"]),
        ("export", &["--format", "dot"]),
    ] {
        let said = text(&run.run(command, arguments).stdout);
        assert!(said.contains(place), "{place} in {command} {arguments:?}: {said:.2000}");
    }
}

fn script(name: &str, environment: &[(&str, &str)], arguments: &[&str]) -> Recording {
    let (python, script) = (tools().join("venv/bin/python"), repository("tests/apps").join(name));
    let arguments = [&[script.to_str().unwrap()], arguments].concat();
    record_with(Driver::Pocl, &[], environment, python, &arguments).succeeded()
}

#[test]
fn clblast_is_shown_at_each_caller_of_the_users_wrapper() {
    let source = "apps/two_layers.cpp";
    let program = compile(source, "two_layers", &["-lclblast", "-lOpenCL"]);
    let run = record_with(Driver::Pocl, &[], &[], program, &[]).succeeded();
    let places = places_in(&run, "two_layers.cpp");
    for layer in ["first", "second"] {
        let end = format!(" via clblast::Gemm from {}", marked(source, layer));
        assert_named_everywhere(&run, places.iter().find(|it| it.ends_with(&end)).unwrap());
    }
    assert!(places.contains(&marked(source, "wait")), "{places:#?}");
}

#[test]
fn viennacl_is_told_from_the_program_that_it_is_compiled_into() {
    let source = "apps/vectors.cpp";
    let program = compile(source, "vectors", &["-O0", "-lOpenCL"]);
    let run = record_with(Driver::Pocl, &[], &[], program, &[]).succeeded();
    let places = places_in(&run, "vectors.cpp");
    let via = |word, function| format!("{} via viennacl::{function}", marked(source, word));
    assert!(places.contains(&via("upload", "copy")), "{places:#?}");
    assert!(places.contains(&via("finish", "backend::finish")), "{places:#?}");
    assert_named_everywhere(&run, &via("add", "vector_base::operator+="));
}

#[test]
fn pyopencls_own_waits_are_told_from_the_users() {
    let run = script("array_races.py", &[], &["arrays"]);
    places_in(&run, "array_races.py");
    let line = |word| marked("apps/array_races.py", word);
    assert_named_everywhere(
        &run,
        &format!("{} via pyopencl.array.Array.__mul__", line("multiply")),
    );
    let model = run.model();
    let waits_at = |word| {
        let sites = model.waits.iter().map(|wait| model.site_of(wait.call));
        let there = sites.filter(|site| site.place().unwrap().name() == line(word));
        Vec::from_iter(there.map(|site| (site.via(), site.made_by())))
    };
    let destructor = (Some("pyopencl.NannyEvent.__del__"), MadeBy::Destructor);
    assert_eq!(waits_at("dropped"), [destructor]);
    assert_eq!(waits_at("awaited"), [(None, MadeBy::User), destructor]);
    assert_eq!(waits_at("get")[0], (Some("pyopencl.array.Array.get"), MadeBy::Library));
}

#[test]
fn a_wait_before_the_release_of_another_event_is_the_users() {
    let model = script("array_races.py", &[], &["by_hand"]).model();
    let sites = Vec::from_iter(model.waits.iter().map(|wait| model.site_of(wait.call)));
    assert_eq!(sites[0].to_string(), marked("apps/array_races.py", "written"));
    let makers = Vec::from_iter(sites.iter().map(|site| site.made_by()));
    assert_eq!(makers, [MadeBy::User, MadeBy::Destructor]);
}

#[test]
fn two_unrelated_races_in_python_are_two_findings() {
    let run = script("array_races.py", &[], &["two"]);
    let check = run.json("check", &["--json"]);
    let findings = check["findings"].as_array().unwrap().iter();
    let races = findings.filter(|it| it["kind"].as_str().unwrap().ends_with("race"));
    let places = Vec::from_iter(races.map(|it| it["sites"][0][0]["place"].as_str().unwrap()));
    assert_eq!(places, ["add", "twice"].map(|word| marked("apps/array_races.py", word)));
    assert!(!text(&run.run("check", &[]).stdout).contains("-g"));
}

#[test]
fn tinygrad_is_shown_past_ctypes() {
    let run = script("tensors.py", &[("DEV", "CL"), ("CACHELEVEL", "0")], &[]);
    let places = places_in(&run, "tensors.py");
    let via = |word, name| {
        format!("{} via tinygrad.tensor.Tensor.{name}", marked("apps/tensors.py", word))
    };
    assert!(places.contains(&via("result", "tolist")), "{places:#?}");
    assert_named_everywhere(&run, &via("hidden", "realize"));
}
