//! The real shim in real processes on real drivers. One binary, so that it links once.
#![cfg(unix)]

mod api_table;
mod check;
mod clocks;
mod damage;
mod explain;
mod record;
mod support;
