//! How often `diff --fail-over 5` fails the same program, and how often it passes a slower one.
//!
//! `cargo bench --bench gate` records `steps.c` on the first device of the first platform.

use anyhow::{Result, ensure};
use clap::Parser;
use std::path::{Path, PathBuf};
use std::process::Command;

const SHAPES: [&str; 3] = ["kernel", "launches", "host"];
/// Each new side's work, in percent of the old side's.
const WORK: [u32; 3] = [100, 120, 200];
const RUNS: usize = 5;

#[derive(Parser)]
struct Options {
    /// How often to record each side's five runs
    #[arg(long, default_value_t = 4)]
    rounds: usize,
    /// The clweave to judge
    #[arg(long, default_value = env!("CARGO_BIN_EXE_clweave"))]
    clweave: PathBuf,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

/// How some comparisons ended.
#[derive(Default, Clone, Copy)]
struct Tally {
    /// Those whose plain figure was over the limit.
    over: usize,
    /// By exit status.
    exits: [usize; 3],
}

fn succeed(command: &mut Command) -> Result<()> {
    let output = command.output()?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

fn main() -> Result<()> {
    let (options, folder) = (Options::parse(), tempfile::tempdir()?);
    let (root, program) = (Path::new(env!("CARGO_MANIFEST_DIR")), folder.path().join("steps"));
    let mut compiler = Command::new("cc");
    compiler.args(["-g", "-O1", "-I"]).arg(root.join("tests/cases")).arg("-o").arg(&program);
    succeed(compiler.arg(root.join("benches/gate/steps.c")).arg("-lOpenCL"))?;
    let record = |side: &str, shape: &str, work: u32| -> Result<Vec<PathBuf>> {
        let mut clweave = Command::new(&options.clweave);
        clweave.current_dir(&folder).args(["record", "--repeat", &RUNS.to_string(), "-o", side]);
        succeed(clweave.arg(&program).args([shape, &work.to_string()]))?;
        Ok((1..=RUNS).map(|run| folder.path().join(format!("{side}.{run}"))).collect())
    };

    let mut tallies = [[Tally::default(); WORK.len()]; 2];
    for shape in SHAPES.repeat(options.rounds) {
        let old = record("old", shape, 100)?;
        for (index, work) in WORK.into_iter().enumerate() {
            let new = record("new", shape, work)?;
            for (old, new) in old.chunks(1).zip(new.chunks(1)) {
                compare(&options.clweave, old, new, &mut tallies[0][index])?;
            }
            compare(&options.clweave, &old, &new, &mut tallies[1][index])?;
        }
    }
    println!("runs a side  work  over the limit  passed  failed  too noisy");
    for (runs, tallies) in [1, RUNS].into_iter().zip(tallies) {
        for (work, Tally { over, exits: [passed, failed, noisy] }) in WORK.into_iter().zip(tallies)
        {
            println!("{runs:>11}{work:>5}%{over:>16}{passed:>8}{failed:>8}{noisy:>11}");
        }
    }
    Ok(())
}

fn compare(clweave: &Path, old: &[PathBuf], new: &[PathBuf], tally: &mut Tally) -> Result<()> {
    let mut diff = Command::new(clweave);
    diff.args(["diff", "--json", "--fail-over", "5", "--old"]).args(old).arg("--new").args(new);
    let output = diff.output()?;
    let json: serde_json::Value = serde_json::from_slice(&output.stdout)?;
    ensure!(json["comparable"] == true, "{}", json["obstacles"]);
    tally.over += usize::from(json["gate"]["outcome"] != "passed");
    tally.exits[output.status.code().unwrap_or(2).clamp(0, 2) as usize] += 1;
    Ok(())
}
