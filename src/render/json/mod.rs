//! The documents that `--json` prints.

mod check;
mod diff;
mod report;
mod whatif;
mod why;

pub use check::check;
pub use diff::diff;
pub use whatif::whatif;

/// A site from the user's own line outwards.
fn site_json(site: &crate::model::Site) -> serde_json::Value {
    serde_json::json!(Vec::from_iter(site.user_frames()))
}
