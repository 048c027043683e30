//! Scenarios, the real shim in real processes on real drivers, and the library's unit tests. One
//! binary, so that it links once.
//!
//! The library is compiled into it, so that tests reach what users cannot. `tests/manual` tries the
//! public API from outside.
#![cfg(unix)]

extern crate self as clweave;

#[path = "../../src/lib.rs"]
pub mod library;
use library::*;

mod support;

#[path = "."]
mod tests {
    pub mod advice;
    pub mod agreement;
    pub mod api_table;
    pub mod apps;
    pub mod batches;
    pub mod callbacks;
    pub mod calls;
    pub mod check;
    pub mod children;
    pub mod clocks;
    pub mod clusters;
    pub mod counts;
    pub mod damage;
    pub mod doors;
    pub mod explain;
    pub mod exports;
    pub mod extensions;
    pub mod fixtures;
    pub mod gpus;
    pub mod host;
    pub mod invisibility;
    pub mod json_schemas;
    pub mod json_shapes;
    pub mod launcher;
    pub mod lines;
    pub mod outputs;
    pub mod page;
    pub mod part;
    pub mod places;
    pub mod polling;
    pub mod record;
    pub mod scaling;
    pub mod scenario;
    pub mod shim;
    pub mod sound;
    pub mod sources;
    pub mod stacks;
    pub mod sync_library;
    pub mod translate_legacy;
    pub mod typed;
    pub mod unseen;
    pub mod vendors;
    pub mod waits;
}
