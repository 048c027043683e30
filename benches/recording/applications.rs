//! Real programs that are bound by their launches, and how true their traces are.

use crate::run::{ALL, AUTO, Bench, OFF, Way, median, succeed};
use serde_json::Value;
use std::cell::RefCell;

const LONG_NS: f64 = 20e3;
/// Fewer launches are all timed either way, and differ only as two runs do.
const FEWEST: f64 = 4.0;

pub fn steps(bench: &Bench) {
    let ways = bench.with_peer(&[Way::Alone, AUTO, ALL, OFF]);
    let programs =
        [("OpenMM", include_str!("dynamics.py")), ("pyopencl.array", include_str!("arrays.py"))];
    for (name, source) in programs {
        let script = bench.file("steps.py");
        std::fs::write(&script, source).expect("the folder can be written");
        let runs = RefCell::new(Vec::new());
        let step = |way| {
            let mut python = bench.command(way, &bench.options.python);
            let (output, _) = succeed(python.arg(&script).arg(bench.options.steps.to_string()));
            let line = output.lines().find_map(|line| line.strip_prefix("measured "));
            let figures = line.and_then(|it| it.split_once(' ')).expect("the program reports");
            let [quickest, mean] = <[_; 2]>::from(figures).map(|it| it.parse().expect("a number"));
            bench.keep_trace(name, way);
            runs.borrow_mut().push((way, mean));
            quickest
        };
        // A shared host slows a run by half for seconds at a time, which the quickest batch escapes.
        let quickest = bench.interleaved(&ways, step);
        let runs = runs.take();
        let means = |way| runs.iter().filter(move |run| run.0 == way).map(|run| run.1);
        let mean = |way| median(means(way).collect());
        let heading = format!("{name}, µs a step");
        println!(
            "\n{heading:<26}{:>10}{:>10}{:>10}{:>10}",
            "quickest", "/ alone", "mean", "/ alone"
        );
        for (&way, each) in ways.iter().zip(&quickest) {
            let ratios = [each / quickest[0], mean(way) / mean(Way::Alone)];
            println!(
                "{:<26}{each:>10.1}{:>10.2}{:>10.1}{:>10.2}",
                way.name(),
                ratios[0],
                mean(way),
                ratios[1]
            );
        }
        let [all, auto] = [ALL, AUTO].map(|way| bench.report(name, way));
        // Each program first runs a fifteenth as many steps to warm up.
        let steps = f64::from(bench.options.steps) * 16.0 / 15.0;
        print_added(&all, (means(ALL).next_back().unwrap_or(0.0) - mean(Way::Alone)) * 1e3 * steps);
        print_totals(&all, &auto);
    }
}

/// What a report of `--timing all` says was added, against how much longer that run took.
pub fn print_added(report: &Value, slowdown_ns: f64) {
    if let Some(added) = report["recording"]["added_ns"].as_f64() {
        println!("In all, added_ns is {:.2} times the measured slowdown", added / slowdown_ns);
    }
}

fn print_totals(all: &Value, auto: &Value) {
    let kernels = |report: &Value| {
        let rows = report["commands"].as_array().into_iter().flatten();
        let figure = |row: &Value, key| row[key].as_f64().expect("it is a number");
        let kernels = rows.filter(|row| row["kind"] == "kernel");
        Vec::from_iter(
            kernels.map(|it| (it["name"].clone(), figure(it, "total_ns"), figure(it, "count"))),
        )
    };
    let estimates = kernels(auto);
    for (name, total, count) in
        kernels(all).into_iter().filter(|it| it.2 >= FEWEST && it.1 / it.2 > LONG_NS)
    {
        let estimate = estimates.iter().find(|it| it.0 == name).map_or(0.0, |it| it.1);
        println!(
            "Total of {name} ({count} of {:.1} µs): auto gives {:.2} times that of all",
            total / count / 1e3,
            estimate / total
        );
    }
}
