//! `clweave demo`, and the hidden command that is the program it records.

#[path = "../../examples/pipeline.rs"]
#[allow(dead_code, reason = "its `main` is the example's")]
mod pipeline;

use super::Cli;
use super::record::say;
use crate::model::Model;
use crate::record::{Error, Options, record};
use anyhow::{Result, bail, ensure};
use clap::Parser;
use std::process::{Command, ExitCode};

const TRACE: &str = "demo.clweave";

#[derive(clap::Args)]
#[command(after_help = "Examples:
  clweave demo            writes demo.clweave and demo.html in this folder
  clweave demo --mended   the same pipeline without its needless wait")]
pub struct Arguments {
    #[command(flatten)]
    pipeline: pipeline::Options,
}

pub fn run(Arguments { pipeline }: Arguments) -> Result<ExitCode> {
    say("recording a pipeline of three queues: upload, compute and download");
    let mut program = Command::new(std::env::current_exe()?);
    program.arg("pipeline").args(std::env::args_os().skip(2));
    let recorded = match record(program, &Options::new(TRACE)) {
        Err(Error::Output { cause, .. }) => {
            bail!("cannot write {TRACE}: {cause}; run the demo in another folder")
        }
        recorded => recorded?,
    };
    ensure!(recorded.status.success(), "the demo's pipeline failed ({})", recorded.status);

    let trace = recorded.path.to_string_lossy();
    say(&format!("what `clweave report {trace}` says of it:"));
    super::run(Cli::parse_from(["clweave", "report", &trace]))?;
    super::run(Cli::parse_from(["clweave", "view", "--no-open", &trace]))?;
    if !has_lines(&Model::open(&recorded.path)?) {
        say(
            "this clweave is stripped, so the places in its demo are offsets. Python scripts, and \
             programs that are built with -g, get their source lines",
        );
    }
    say(&match pipeline.mended {
        true => format!("next: `clweave diff {TRACE}.old {trace}`, or `clweave record -- PROGRAM`"),
        false => "next: open it in a browser, then try `clweave demo --mended`".into(),
    });
    Ok(ExitCode::SUCCESS)
}

fn has_lines(model: &Model) -> bool {
    model.sites.iter().any(|site| site.user_frame().is_some_and(|it| it.source_line().is_some()))
}

pub fn pipeline(Arguments { pipeline }: Arguments) -> Result<ExitCode> {
    pipeline::run(&pipeline).map(|()| ExitCode::SUCCESS)
}
