//! Turns results into text, JSON and files. It never knows how a result was found.

pub mod export;
pub mod findings;
mod timeline;
pub mod words;
