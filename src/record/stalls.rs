//! Decides when a running program is worth a look for a hang, which means reading all its logs.

use crate::trace::{self, Stall};
use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

/// What was last seen of each thread.
#[derive(Default)]
pub struct Stalls(BTreeMap<Stall, Seen>);

struct Seen {
    since: Instant,
    polls: u32,
    /// How long it had lasted when it was last reported.
    reported: Option<Duration>,
}

impl Stalls {
    /// Whether a call has newly blocked for `limit`, or a thread seems to have polled for as long.
    /// It may have worked between its polls, so it is reported again whenever the time doubles.
    pub fn any_overdue(&mut self, logs: &Path, limit: Duration) -> bool {
        let (mut before, now, mut any) = (std::mem::take(&mut self.0), Instant::now(), false);
        for (stall, polls) in trace::stalls(logs) {
            let seen = before.remove(&stall).unwrap_or(Seen { since: now, polls, reported: None });
            let lasted = now - seen.since;
            let is_due = match stall {
                Stall::Call(..) => seen.reported.is_none(),
                Stall::Polling(..) => {
                    polls != seen.polls && seen.reported.is_none_or(|then| lasted >= 2 * then)
                }
            };
            let reported = (is_due && lasted >= limit).then_some(lasted);
            any |= reported.is_some();
            self.0.insert(stall, Seen { polls, reported: reported.or(seen.reported), ..seen });
        }
        any
    }
}
