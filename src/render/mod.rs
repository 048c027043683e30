//! Turns results into text, JSON and files. It never knows how a result was found.

pub mod findings;
pub mod words;
