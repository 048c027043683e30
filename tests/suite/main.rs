//! Scenarios, and the real shim on real drivers. One binary, so that it links once.
#![cfg(unix)]

mod agreement;
mod api_table;
mod apps;
mod callbacks;
mod check;
mod children;
mod clocks;
mod damage;
mod doors;
mod explain;
mod exports;
mod extensions;
mod fixtures;
mod host;
mod invisibility;
mod json_schemas;
mod json_shapes;
mod launcher;
mod outputs;
mod places;
mod record;
mod scenario;
mod shim;
mod sound;
mod sources;
mod support;
mod sync_library;
mod translate_legacy;
mod waits;

// Where the shim's encoder, which scenarios compile, looks for it.
use clweave::wire;
