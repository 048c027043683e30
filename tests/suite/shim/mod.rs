//! What the shim must survive inside a program, and must not do to it.

mod abandoned;
mod budget;
mod events;
mod facts;
pub mod files;
mod host_data;
mod lifecycle;
mod old_glibc;
mod pending;

use crate::support::Recording;

/// The findings of one kind.
#[track_caller]
fn findings(recording: &Recording, kind: &str) -> Vec<serde_json::Value> {
    let mut all = recording.json("check", &["--json"])["findings"].as_array().unwrap().clone();
    all.retain(|finding| finding["kind"] == kind);
    all
}
