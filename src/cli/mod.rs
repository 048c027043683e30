//! Arguments, progress and exit codes: one file for each command.

// These macros panic if the reader has gone.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod arguments;
mod calls;
mod check;
mod chosen;
mod demo;
mod diff;
mod doctor;
mod export;
mod hang;
mod manual;
mod open;
mod ranks;
mod record;
mod recorded;
mod repeat;
mod report;
mod switch;
mod target;
mod time;
mod traces;
mod view;
mod whatif;
mod why;

use clap::{CommandFactory, Parser, Subcommand};
use std::io::ErrorKind;
use std::process::ExitCode;

/// Record an OpenCL program, and see what each command waited for
///
/// clweave runs an unmodified OpenCL program and builds the dependency graph of its command
/// queues. From that it says what each command was waiting for, what decides the run time, and
/// whether the synchronisation is right.
#[derive(Parser)]
#[command(name = "clweave", version)]
#[command(after_help = "Examples:
  clweave demo              see it work, on a pipeline that is built in
  clweave record -- ./app   record your own program into trace.clweave
  clweave report            where its time went, and what to change
  clweave check             whether its synchronisation is right
  clweave view              its timeline, in a browser")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a program and record its OpenCL calls
    Record(record::Arguments),
    /// Start to record in a running `record --paused`
    Start(switch::Arguments),
    /// Pause such a recording; the program runs on
    Stop(switch::Arguments),
    /// Say where the time went and what to do about it, on one screen
    Report(report::Arguments),
    /// Say what held a command up, back to the root
    Why(why::Arguments),
    /// Predict the run with a kernel scaled or a host wait taken out
    Whatif(whatif::Arguments),
    /// Compare two runs by kernel name and source line
    Diff(diff::Arguments),
    /// Find races, crashes, hangs, missing flushes, errors and leaks, each with its source line
    Check(check::Arguments),
    /// List the OpenCL calls, with their arguments, results, objects and lines
    Calls(calls::Arguments),
    /// Write the timeline as one HTML file, and open it
    View(view::Arguments),
    /// Write a trace as JSON, CSV or Parquet, or for Perfetto, Chrome or Graphviz
    Export(export::Arguments),
    /// Try this machine's loader, drivers, devices and CPU metrics, with a cure for what fails
    Doctor(doctor::Arguments),
    /// Record a built-in pipeline, print its report and write its timeline
    Demo(demo::Arguments),
    /// Print the path of the shim, for LD_PRELOAD or OPENCL_LAYERS
    #[command(after_help = "Examples:
  LD_PRELOAD=$(clweave shim-path) CLWEAVE_OUTPUT=logs ./app
  clweave report logs")]
    ShimPath,
    /// Print a script that completes clweave's commands and options in a shell
    Completions(manual::Completions),
    /// Print the man page
    #[command(after_help = manual::MAN_EXAMPLES)]
    Man,
    #[command(hide = true)]
    Probe(doctor::Probe),
    #[command(hide = true)]
    Pipeline(demo::Arguments),
    #[command(hide = true)]
    Pack(switch::Pack),
}

fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    match cli.command {
        Command::Report(arguments) => report::run(arguments),
        Command::Why(arguments) => why::run(arguments),
        Command::Whatif(arguments) => whatif::run(arguments),
        Command::Diff(arguments) => diff::run(arguments),
        Command::Check(arguments) => check::run(arguments),
        Command::Calls(arguments) => calls::run(arguments),
        Command::View(arguments) => view::run(arguments),
        Command::Export(arguments) => export::run(arguments),
        Command::Record(arguments) => record::run(arguments),
        Command::Start(arguments) => switch::run(arguments, true),
        Command::Stop(arguments) => switch::run(arguments, false),
        Command::Pack(arguments) => switch::pack(arguments),
        Command::ShimPath => record::print_shim_path(),
        Command::Doctor(arguments) => doctor::run(arguments),
        Command::Probe(probe) => doctor::probe(probe),
        Command::Demo(arguments) => demo::run(arguments),
        Command::Pipeline(arguments) => demo::pipeline(arguments),
        Command::Completions(arguments) => manual::completions(arguments, &Cli::command()),
        Command::Man => manual::man(Cli::command()),
    }
}

/// The whole `clweave` command.
pub fn run_command_line() -> ExitCode {
    env_logger::init_from_env("CLWEAVE_LOG");
    arguments::parse(std::env::args_os().collect()).and_then(run).unwrap_or_else(|error| {
        let closed = |cause: &(dyn std::error::Error + 'static)| {
            cause
                .downcast_ref::<std::io::Error>()
                .is_some_and(|io| io.kind() == ErrorKind::BrokenPipe)
        };
        // A reader that has seen enough, such as `head`, is no error.
        if error.chain().any(closed) {
            return ExitCode::SUCCESS;
        }
        record::say(&format!("{error:#}"));
        ExitCode::from(2)
    })
}
