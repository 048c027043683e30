//! Arguments, progress and exit codes: a thin user of the library, one file a command.

mod check;
mod diff;
mod export;
mod hang;
mod open;
mod record;
mod report;
mod view;
mod whatif;
mod why;

use clap::{Parser, Subcommand};
use clweave::render::words::printable;
use std::io::ErrorKind;
use std::process::ExitCode;

/// Record an OpenCL program, and see what each command waited for
#[derive(Parser)]
#[command(name = "clweave", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a program and record its OpenCL calls
    Record(record::Arguments),
    /// Say where the time went and what to do about it, on one screen
    Report(report::Arguments),
    /// Say what held a command up, back to the root
    Why(why::Arguments),
    /// Predict the run with a kernel scaled or a host wait taken out
    Whatif(whatif::Arguments),
    /// Compare two runs by kernel name and source line
    Diff(diff::Arguments),
    /// Find races, hangs, missing flushes, errors and leaks, each with its source line
    Check(check::Arguments),
    /// Write the timeline as one HTML file, and open it
    View(view::Arguments),
    /// Write a trace as JSON or CSV, or for Perfetto, Chrome or Graphviz
    Export(export::Arguments),
    /// Print the path of the shim, for LD_PRELOAD or OPENCL_LAYERS
    ShimPath,
}

pub fn main() -> ExitCode {
    env_logger::init_from_env("CLWEAVE_LOG");
    let outcome: anyhow::Result<ExitCode> = match Cli::parse().command {
        Command::Report(arguments) => report::run(arguments),
        Command::Why(arguments) => why::run(arguments),
        Command::Whatif(arguments) => whatif::run(arguments),
        Command::Diff(arguments) => diff::run(arguments),
        Command::Check(arguments) => check::run(arguments),
        Command::View(arguments) => view::run(arguments),
        Command::Export(arguments) => export::run(arguments),
        Command::Record(arguments) => record::run(arguments),
        Command::ShimPath => record::print_shim_path(),
    };
    outcome.unwrap_or_else(|error| {
        let closed = |cause: &(dyn std::error::Error + 'static)| {
            cause
                .downcast_ref::<std::io::Error>()
                .is_some_and(|io| io.kind() == ErrorKind::BrokenPipe)
        };
        // A reader that has seen enough, such as `head`, is no error.
        if error.chain().any(closed) {
            return ExitCode::SUCCESS;
        }
        eprintln!("clweave: {}", printable(&format!("{error:#}")));
        ExitCode::from(2)
    })
}
