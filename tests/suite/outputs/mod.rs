//! What `view` and `export` may replace, and what they may give away.

mod private;
mod replacing;
