//! What `view` and `export` may replace, and what they may give away.

pub mod private;
pub mod replacing;
