//! What recording costs, as ratios from interleaved runs. docs/performance.md has the method.

#[cfg(unix)]
mod applications;
#[cfg(unix)]
mod calls;
#[cfg(unix)]
mod ranks;
#[cfg(unix)]
mod run;
#[cfg(unix)]
mod scale;
#[cfg(unix)]
mod sites;

use clap::{Parser, ValueEnum};
use std::path::PathBuf;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// OpenMM and pyopencl.array, step by step
    Steps,
    /// Cheap calls on 1, 2 and 8 threads
    Cheap,
    /// A call's stack, native and Python
    Sites,
    /// Tiny launches and marker hops
    Commands,
    /// clpeak and ffmpeg
    Programs,
    /// Trace size, memory in the program, start-up and packing
    Footprint,
    /// report and check of one and of ten million commands
    Analysis,
    /// The same of a hundred million, which takes ten minutes and 15 GB of disk
    LongRun,
    /// report and check of traces with thousands of distinct stacks
    Stacks,
    /// report of 1,000 ranks
    Ranks,
}

/// Measures what recording costs on the first OpenCL device
#[derive(Parser)]
struct Options {
    /// The parts to run [default: all]
    parts: Vec<Part>,
    /// Another tracer's command line, which the program's is added to
    #[arg(long)]
    peer: Option<String>,
    /// How often each way is run; the median counts
    #[arg(long, default_value_t = 9)]
    rounds: usize,
    /// The clweave to measure
    #[arg(long, default_value = env!("CARGO_BIN_EXE_clweave"))]
    clweave: PathBuf,
    /// A built workload.c, for a machine without a compiler
    #[arg(long)]
    workload: Option<PathBuf>,
    /// A Python that has the packages openmm, pyopencl and mako
    #[arg(long, default_value = "python3")]
    python: PathBuf,
    /// How many steps those programs take; give 120 on a CPU
    #[arg(long, default_value_t = 3000, value_parser = clap::value_parser!(u32).range(15..))]
    steps: u32,
    /// How many commands each of the 1,000 ranks makes
    #[arg(long, default_value_t = 10_000)]
    rank_commands: u32,
    /// A folder in which to leave the last trace of each program and way
    #[arg(long)]
    keep: Option<PathBuf>,
    /// Passed by cargo
    #[arg(long, hide = true)]
    bench: bool,
}

#[cfg(unix)]
fn main() {
    let options = Options::parse();
    let bench = run::Bench::new(&options);
    println!("Device: {}", bench.workload(run::Way::Alone, "launch", 1, 1).device);
    let all = Part::value_variants();
    for part in all.iter().filter(|part| options.parts.is_empty() || options.parts.contains(part)) {
        match part {
            Part::Steps => applications::steps(&bench),
            Part::Cheap => calls::cheap(&bench),
            Part::Sites => sites::cost(&bench),
            Part::Commands => calls::commands(&bench),
            Part::Programs => calls::programs(&bench),
            Part::Footprint => scale::footprint(&bench),
            Part::Analysis => scale::analysis(&bench),
            Part::LongRun => scale::long_run(&bench),
            Part::Stacks => scale::stacks(&bench),
            Part::Ranks => ranks::summary(&bench),
        }
    }
}

#[cfg(not(unix))]
fn main() {
    Options::parse();
    eprintln!("This benchmark runs on Linux.");
}
