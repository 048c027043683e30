//! The real shim in real processes on real drivers. One binary, so that it links once.
#![cfg(unix)]

mod check;
mod clocks;
mod explain;
mod support;
