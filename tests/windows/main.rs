//! The Windows build under Wine, held against the Linux build. `scripts/test-windows` runs this.
#![cfg(unix)]

mod bits32;
mod commands;
mod launching;
mod recording;
#[path = "../suite/support/mod.rs"]
mod support;
mod wine;
