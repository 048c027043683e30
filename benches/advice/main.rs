//! Sets the first advice for each slow program, and its expected gain, beside the real cure and
//! what that gains.
//!
//! `cargo bench --bench advice` runs it on the first device of the first platform, and exits with 1
//! if a row misses. It needs a quiet machine. For one with no compiler, use `--build-into` here, and
//! take that folder, this executable and clweave along.

mod measure;
mod programs;

use anyhow::{Context as _, Result};
use clap::Parser;
use measure::{Measured, build, measure, output};
use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU, Device};
use programs::{PROGRAMS, Program};
use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

/// A program whose mend gains less is not slow on this device.
const LEAST_GAIN: f64 = 0.1;
/// How far an expected gain may be from the measured one, and that above its upper limit.
const TOLERANCE: f64 = 0.1;
const NOISE: f64 = 0.03;

#[derive(Parser)]
struct Options {
    /// Only the programs whose names hold one of these
    only: Vec<String>,
    /// How often to time each form; the medians are compared
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Build the programs into this folder, and stop
    #[arg(long, value_name = "FOLDER", conflicts_with_all = ["programs", "keep", "again"])]
    build_into: Option<PathBuf>,
    /// Run the programs that were built into this folder
    #[arg(long, value_name = "FOLDER")]
    programs: Option<PathBuf>,
    /// Keep the traces and the times in this folder
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
    /// Run nothing: judge the traces and times that were kept in this folder
    #[arg(long, value_name = "FOLDER", conflicts_with_all = ["programs", "keep"])]
    again: Option<PathBuf>,
    /// The clweave to judge
    #[arg(long, default_value = env!("CARGO_BIN_EXE_clweave"))]
    clweave: PathBuf,
    /// A Python with PyOpenCL
    #[arg(long, default_value = "python3")]
    python: PathBuf,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<ExitCode> {
    let (options, scratch) = (Options::parse(), tempfile::tempdir()?);
    let is_asked = |program: &&Program| {
        options.only.is_empty() || options.only.iter().any(|it| program.name().contains(it))
    };
    let mut programs: Vec<_> = PROGRAMS.iter().filter(is_asked).collect();
    if let Some(folder) = &options.build_into {
        fs::create_dir_all(folder)?;
        programs.iter().try_for_each(|program| build(program, folder))?;
        return Ok(ExitCode::SUCCESS);
    }
    let results = options.again.as_deref().or(options.keep.as_deref()).unwrap_or(scratch.path());
    let times_of = |program: &Program| results.join(program.name() + ".json");
    if options.again.is_some() {
        programs.retain(|program| times_of(program).exists());
    } else {
        let is_gpu = first_device_is_gpu()?;
        programs.retain(|program| is_gpu || !program.needs_gpu);
        fs::create_dir_all(results)?;
    }
    anyhow::ensure!(!programs.is_empty(), "no program is left to judge");

    print_row(["program", "cure", "first advice", "up to", "expected", "measured", ""]);
    let mut misses = 0;
    for program in programs {
        let row = || {
            if options.again.is_none() {
                if options.programs.is_none() {
                    build(program, scratch.path())?;
                }
                let folder = options.programs.as_deref().unwrap_or(scratch.path());
                let measured = measure(program, &options, folder, results)?;
                fs::write(times_of(program), serde_json::to_vec(&measured)?)?;
            }
            let measured = serde_json::from_slice(&fs::read(times_of(program))?)?;
            judge(program, &options.clweave, results, &measured)
        };
        let hit = row().inspect_err(|error| println!("{:<24}{error:#}", program.name()));
        misses += usize::from(!hit.unwrap_or(false));
    }
    println!("rows that miss: {misses}");
    Ok(ExitCode::from(u8::from(misses > 0)))
}

fn first_device_is_gpu() -> Result<bool> {
    let platforms = opencl3::platform::get_platforms()?;
    let devices = platforms.first().context("no platform")?.get_devices(CL_DEVICE_TYPE_ALL)?;
    let device = Device::new(*devices.first().context("no device")?);
    println!("device: {}, driver {}", device.name()?, device.driver_version()?);
    Ok(device.dev_type()? & CL_DEVICE_TYPE_GPU != 0)
}

fn print_row([program, cure, first, limit, expected, measured, verdict]: [&str; 7]) {
    println!("{program:<24}{cure:<19}{first:<19}{limit:>6}{expected:>10}{measured:>10}  {verdict}");
}

/// Prints a program's row, and gives whether the advice holds.
fn judge(program: &Program, clweave: &Path, results: &Path, measured: &Measured) -> Result<bool> {
    let trace = results.join(program.name() + ".clweave");
    let report = output(Command::new(clweave).arg("report").arg(trace).arg("--json"))?;
    let report: Value = serde_json::from_str(&report)?;
    let (first, gain) = (&report["advice"][0], measured.gain());
    let cure = first["cure"].as_str().unwrap_or("-");
    let [limit, expected] = ["saving_ns", "expected_ns"]
        .map(|key| Some(first[key].as_f64()? / first["steady_ns"].as_f64()?));
    let (holds, verdict) = match expected {
        _ if gain < LEAST_GAIN && cure != program.cure => (true, "not slow here"),
        None if gain < LEAST_GAIN => (false, "MISS: the cure gains nothing"),
        _ if cure != program.cure => (false, "MISS: another cure"),
        _ if limit.is_none_or(|limit| gain > limit + NOISE) => (false, "MISS: past its limit"),
        Some(expected) if (expected - gain).abs() > TOLERANCE => (false, "MISS: another gain"),
        _ => (true, ""),
    };
    let percent = |share: Option<f64>| share.map_or("-".into(), |it| format!("{:.0}%", it * 100.0));
    let [limit, expected, gain] = [limit, expected, Some(gain)].map(percent);
    print_row([&program.name(), program.cure, cure, &limit, &expected, &gain, verdict]);
    Ok(holds)
}
