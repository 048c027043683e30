//! Format 1 stored its notes and warnings as sentences. Nothing else reads English.

use crate::diagnostic::{Effect, TraceNote};

/// One of format 1's notes.
pub fn note(text: String) -> TraceNote {
    // Typed where a check says the same, so that a report does not say it twice.
    let signal = text.strip_prefix("The program that clweave started was ended by signal ");
    match signal.and_then(|rest| rest.strip_suffix('.')?.parse().ok()) {
        Some(signal) => TraceNote::ProgramKilled { signal },
        None if text == "No OpenCL call was recorded." => TraceNote::NoCalls,
        None => TraceNote::Sentence { text, effect: Effect::Limit },
    }
}

/// One of its warnings. All but one are about missing calls.
pub fn warning(text: String) -> TraceNote {
    let only_times = text.contains("have no measured times");
    let effect = if only_times { Effect::TimesLost } else { Effect::CallsLost };
    TraceNote::Sentence { text, effect }
}
