//! Sizes, memory, and how the tool's own work grows.

use crate::run::{ALL, AUTO, Bench, Way, median, succeed};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

const MILLION: u64 = 1_000_000;

pub fn footprint(bench: &Bench) {
    println!();
    for calls in [MILLION, 100 * MILLION] {
        let [alone, traced] = [Way::Alone, ALL].map(|way| bench.workload(way, "cheap", calls, 1));
        println!(
            "{} million cheap calls: {:.2} bytes each; {:+.1} MiB in the program; {:.0} million packed a second",
            calls / MILLION,
            bench.trace_bytes() / calls as f64,
            (traced.peak_kib - alone.peak_kib) / 1024.0,
            (calls / MILLION) as f64 / (traced.seconds_after - alone.seconds_after),
        );
    }
    for kind in ["launch", "mixed"] {
        const COMMANDS: u64 = 300_000;
        bench.workload(ALL, kind, COMMANDS, 1);
        println!(
            "Commands ({kind}), with the calls around them: {:.1} bytes each",
            bench.trace_bytes() / COMMANDS as f64
        );
    }
    let small = |way| succeed(bench.command(way, &bench.workload).args(["launch", "1", "1"])).1;
    let seconds = bench.interleaved(&[Way::Alone, ALL], small);
    println!(
        "Start-up and packing add {:.0} ms to a program of {:.0} ms",
        (seconds[1] - seconds[0]) * 1e3,
        seconds[0] * 1e3
    );
}

/// The seconds and the peak MiB of a command.
#[allow(clippy::zombie_processes, reason = "wait4 collects it")]
pub fn cost(mut command: Command) -> (f64, f64) {
    let start = Instant::now();
    let pid = command.stdout(Stdio::null()).spawn().expect("clweave starts").id();
    // SAFETY: the usage is plain integers, and both pointers are to locals.
    let (status, usage) = unsafe {
        let (mut status, mut usage) = (0, std::mem::zeroed::<libc::rusage>());
        libc::wait4(pid as i32, &mut status, 0, &mut usage);
        (status, usage)
    };
    assert_eq!(status, 0, "{command:?} failed");
    (start.elapsed().as_secs_f64(), usage.ru_maxrss as f64 / 1024.0)
}

/// The time and memory of `report` and `check`, against the time that the program took.
fn analyse(bench: &Bench, way: Way, kind: &str, millions: u64, runs: usize) {
    let commands = millions * MILLION;
    let program = bench.workload(way, kind, commands, 1).ns_each * commands as f64 / 1e9;
    let size = bench.trace_bytes() / f64::from(1 << 20);
    println!(
        "{millions} million commands ({kind}): made in {program:.1} s, {size:.0} MiB of trace"
    );
    for name in ["report", "check"] {
        let (seconds, mib): (Vec<_>, Vec<_>) =
            (0..runs).map(|_| cost(bench.clweave(&[name]))).unzip();
        let (seconds, mib) = (median(seconds), median(mib));
        println!(
            "  {name}: {seconds:.2} s ({:.2} of the program's), {mib:.0} MiB",
            seconds / program
        );
    }
}

pub fn analysis(bench: &Bench) {
    println!();
    for (way, kind) in [(ALL, "mixed"), (AUTO, "step")] {
        analyse(bench, way, kind, 1, 3);
        analyse(bench, way, kind, 10, 1);
    }
}

pub fn long_run(bench: &Bench) {
    println!();
    analyse(bench, AUTO, "step", 100, 1);
}

/// Memory for many distinct stacks, against the same calls from one.
pub fn stacks(bench: &Bench) {
    println!();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/recording/deep_sites.cpp");
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    let program = folder.path().join("deep_sites");
    succeed(Command::new("c++").arg("-g").arg(source).args(["-lOpenCL", "-o"]).arg(&program));
    for depth in [13, 15] {
        let [(one, _), (many, bytes)] = [Some("one"), None].map(|stacks| {
            // Otherwise its recursion would be folded into a few stacks.
            let mut record = bench.clweave(&["record", "--stacks", "full", "--"]);
            succeed(record.arg(&program).arg(depth.to_string()).args(stacks));
            (["report", "check"].map(|name| cost(bench.clweave(&[name])).1), bench.trace_bytes())
        });
        println!(
            "{} stacks in {:.0} KiB: report {:.0} MiB, check {:.0} MiB ({:.1} and {:.1} times one stack's)",
            1 << depth,
            bytes / 1024.0,
            many[0],
            many[1],
            many[0] / one[0],
            many[1] / one[1],
        );
    }
}
