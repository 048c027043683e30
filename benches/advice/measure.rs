//! Builds, times and records the programs.

use crate::Options;
use crate::programs::Program;
use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::process::{Command, Stdio};

/// The milliseconds that a program's loop took without clweave, each list in order.
#[derive(Serialize, Deserialize)]
pub struct Measured {
    pub slow: Vec<f64>,
    pub mended: Vec<f64>,
}

impl Measured {
    /// The share of the slow form's time that the mend saves, by the medians.
    pub fn gain(&self) -> f64 {
        1.0 - self.mended[self.mended.len() / 2] / self.slow[self.slow.len() / 2]
    }
}

pub fn output(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output().with_context(|| format!("{command:?}"))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed with {}: {errors}", output.status);
    Ok(String::from_utf8(output.stdout)?)
}

pub fn build(program: &Program, folder: &Path) -> Result<()> {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests");
    if program.is_python() {
        std::fs::copy(tests.join("apps").join(program.file), folder.join(program.file))?;
        return Ok(());
    }
    let mut compiler = Command::new("cc");
    compiler.args(["-g", "-O1", "-o"]).arg(folder.join(program.stem()));
    output(compiler.arg(tests.join("cases").join(program.file)).arg("-lOpenCL")).map(drop)
}

/// Times both forms in turn, and then records each into `results`.
pub fn measure(
    program: &Program,
    options: &Options,
    folder: &Path,
    results: &Path,
) -> Result<Measured> {
    let words = |mode: Option<&str>| {
        let mut words = match program.is_python() {
            true => vec![options.python.clone(), folder.join(program.file)],
            false => vec![folder.join(program.stem())],
        };
        words.extend(mode.map(Into::into));
        words
    };
    let forms = [(words(program.mode), ""), (words(Some("mended")), "-mended")];
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..options.runs {
        for ((words, _), times) in forms.iter().zip(&mut times) {
            let printed = output(Command::new(&words[0]).args(&words[1..]))?;
            let time = printed.lines().find_map(|it| it.strip_prefix("loop ")?.strip_suffix(" ms"));
            times.push(time.context("it did not print its loop's time")?.parse()?);
        }
    }
    for (words, ending) in &forms {
        let trace = results.join(format!("{}{ending}.clweave", program.name()));
        let mut clweave = Command::new(&options.clweave);
        output(clweave.args(["record", "-o"]).arg(trace).arg("--").args(words))?;
    }
    times.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
    let [slow, mended] = times;
    Ok(Measured { slow, mended })
}
