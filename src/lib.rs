//! An OpenCL command-queue dependency profiler: record an unmodified program, and ask what each
//! command waited for, what decides the run time and whether the synchronisation is right.
//!
//! For the rest of what the `clweave` command does, run it with `--json`.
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
//! | Get the verdict, the critical path, overlap, and why a command started when it did | [`explain`] |
//! | Get each thread's CPU figures | [`metrics`] |
//!
//! Times are nanoseconds from the start of the trace. Ids are typed indices into the model's
//! lists. A damaged trace opens with what could be saved, so a test should ask
//! [`check::Checked::passed`], and not only look for findings. Names come from the traced program unescaped.

#![warn(missing_docs, unnameable_types)]

pub mod check;
pub mod clock;
pub mod explain;
pub mod graph;
pub mod metrics;
pub mod model;
pub mod record;
pub mod trace;

// `pub(crate)`, so that the tests, which compile this file as a module, reach them too.
pub(crate) mod advise;
pub(crate) mod analysis;
pub(crate) mod batches;
pub(crate) mod cli;
pub(crate) mod diagnostic;
pub(crate) mod doctor;
pub(crate) mod place;
pub(crate) mod render;
#[cfg(test)]
pub(crate) mod schemas;
#[allow(dead_code, unused_imports, reason = "only the shim uses some of it")]
#[path = "../shim/src/wire/mod.rs"]
pub(crate) mod wire;

#[cfg(fuzzing)]
extern crate self as clweave;
#[cfg(fuzzing)]
#[doc(hidden)]
#[path = "../fuzz/targets.rs"]
pub mod fuzz;

pub use analysis::Analysis;
#[doc(hidden)]
pub use cli::run_command_line;
