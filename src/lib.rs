//! An OpenCL command-queue dependency profiler.

#![warn(missing_docs)]

#[doc(hidden)]
#[path = "../shim/src/wire/mod.rs"]
pub mod wire;

pub mod trace;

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
