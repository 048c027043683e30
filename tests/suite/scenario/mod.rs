//! Scenarios: a few lines of text from which a test writes a real trace, with no driver and no
//! clock. docs/testing.md describes the language.

mod arguments;
mod call;
mod device;
mod facts;
mod file;
mod finish;
mod parse;
mod run;
mod schedule;
mod state;
mod statements;
mod tests;

use crate::support::TraceFile;
use clweave::Analysis;

fn trace(parts: &[&str]) -> parse::Result<Vec<u8>> {
    Ok(state::Scenario::of(&parse::parse(parts)?)?.finish()?.encode())
}

/// The trace of the scenario that these parts make up.
#[track_caller]
pub fn scenario(parts: &[&str]) -> TraceFile {
    match trace(parts) {
        Ok(bytes) => TraceFile::new(&bytes),
        Err(mistake) => panic!("{mistake}"),
    }
}

/// The same, opened.
#[track_caller]
pub fn analyse(parts: &[&str]) -> Analysis {
    Analysis::new(scenario(parts).model())
}
