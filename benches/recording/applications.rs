//! Real programs that are bound by their launches, and how true their traces are.

use crate::run::{ALL, AUTO, Bench, OFF, Way, least, median, succeed};
use serde_json::Value;

const LONG_NS: f64 = 20e3;
/// Fewer launches are all timed either way, and differ only as two runs do.
const FEWEST: f64 = 4.0;

pub fn steps(bench: &Bench) {
    let ways = bench.with_peer(&[Way::Alone, AUTO, ALL, OFF, Way::Paused]);
    let programs =
        [("OpenMM", include_str!("dynamics.py")), ("pyopencl.array", include_str!("arrays.py"))];
    for (name, source) in programs {
        let script = bench.file("steps.py");
        std::fs::write(&script, source).expect("the folder can be written");
        let runs = bench.rounds(&ways, |way| {
            let mut python = bench.command(way, &bench.options.python);
            let (output, _) = succeed(python.arg(&script).arg(bench.options.steps.to_string()));
            let line = output.lines().find_map(|line| line.strip_prefix("measured "));
            let figures = line.and_then(|it| it.split_once(' ')).expect("the program reports");
            bench.keep_trace(name, way);
            <[_; 2]>::from(figures).map(|it| it.parse::<f64>().expect("it is a number"))
        });
        let last_in_all = runs[2].last().map_or(0.0, |[_, mean]| *mean);
        let us = Vec::from_iter(runs.iter().map(|runs| {
            [median(runs.iter().map(|it| it[1]).collect()), least(runs.iter().map(|it| it[0]))]
        }));
        print_table(&format!("{name}, each step"), &ways, &us);
        let [all, auto] = [ALL, AUTO].map(|way| bench.report(name, way));
        // Each program first runs a fifteenth as many steps to warm up.
        let steps = f64::from(bench.options.steps) * 16.0 / 15.0;
        print_added(&all, (last_in_all - us[0][0]) * 1e3 * steps);
        print_totals(&all, &auto);
    }
}

/// Each way's median and its quickest, in µs, against the first way's and the floor's.
pub fn print_table(heading: &str, ways: &[Way], us: &[[f64; 2]]) {
    let floor = ways.iter().position(|&way| way == Way::Floor);
    let bases = Vec::from_iter([("/ alone", 0)].into_iter().chain(floor.map(|at| ("/ floor", at))));
    print!("\n{heading:<26}");
    for figure in ["median µs", "quickest"] {
        print!("{figure:>12}");
        bases.iter().for_each(|(name, _)| print!("{name:>9}"));
    }
    for (way, own) in ways.iter().zip(us) {
        print!("\n{:<26}", way.name());
        for (figure, each) in own.iter().enumerate() {
            print!("{each:>12.2}");
            bases.iter().for_each(|&(_, base)| print!("{:>9.2}", each / us[base][figure]));
        }
    }
    println!();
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
