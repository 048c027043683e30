//! An OpenCL command-queue dependency profiler: record an unmodified program, and ask what each
//! command waited for, what decides the run time and whether the synchronisation is right.
//!
//! The `clweave` command is a thin user of this crate.
//!
//! ```no_run
//! use clweave::record::{Options, record};
//! use clweave::{Analysis, explain::Explain};
//! use std::process::Command;
//!
//! let recorded = record(Command::new("./app"), &Options::new("app.clweave"))?;
//! let analysis = Analysis::open(&recorded.path)?;
//! let Analysis { model, graph, clock, .. } = &analysis;
//!
//! // Calls and commands.
//! for call in &model.calls {
//!     println!("{} on thread {}", call.function.name(), model.threads[call.thread].tid);
//! }
//! for command in model.commands.indices() {
//!     println!("{} {} {:?}", model.label(command), model.name_of(command), clock.times(command));
//! }
//!
//! // The graph: does OpenCL guarantee that one command ends before another starts?
//! if let (Some(upload), Some(kernel)) = (model.find_command("q0#0"), model.find_command("q1#0")) {
//!     assert!(graph.is_before(upload, kernel));
//! }
//!
//! // The analyses.
//! let checked = analysis.check();
//! for finding in &checked.findings {
//!     println!("{}: {}", finding.kind.name(), finding.message);
//! }
//! assert!(checked.passed(), "{:?}", checked.notes);
//! let explain = Explain::new(&analysis);
//! println!("{:?} of transfer time overlapped compute", explain.overlap(explain.span()).share());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Run a program and write its trace | [`record`] |
//! | Open a trace | [`Analysis`], or [`model::Model`] alone |
//! | Go through threads, queues, calls and commands | [`model`] |
//! | Ask what is ordered before what | [`graph`] |
//! | Get a command's times, and know how far to trust them | [`clock`] |
//! | Find races, hangs, missing flushes, errors and leaks | [`check`] |
//! | Get the critical path, idle blame, overlap, what-if and diff | [`explain`] |
//! | Get each thread's CPU figures | [`metrics`] |
//! | Write reports, the timeline and exports | [`render`] |
//! | Find out what works on this machine | [`doctor`] |
//!
//! Times are nanoseconds from the start of the trace. Ids are typed indices into the model's
//! lists. A damaged trace opens with what could be saved, so a test should ask
//! [`check::Checked::passed`], and not only look for findings. Names come from the traced program unescaped.

#![warn(missing_docs)]

#[doc(hidden)]
#[path = "../shim/src/wire/mod.rs"]
pub mod wire;

pub mod diagnostic;

pub mod trace;

pub mod place;

pub mod model;

pub mod metrics;

pub mod record;

pub mod graph;

pub mod clock;

pub mod check;

mod analysis;
pub use analysis::Analysis;

pub mod explain;

pub mod render;

pub mod doctor;

mod cli;
#[doc(hidden)]
pub use cli::run_command_line;

#[cfg(test)]
mod schemas;
