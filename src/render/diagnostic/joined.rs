//! How several traces were put on one time axis.

use super::trace::first_few;
use super::{Wording, cause};
use crate::diagnostic::JoinNote;
use crate::render::words::{counted, duration};

pub fn wording(note: &JoinNote) -> Wording {
    let some = |names: &[String]| first_few(names, names.len());
    match note {
        JoinNote::OneClock { count } => cause(format!(
            "{} share the monotonic clock of one host, so a time from one to another is exact",
            counted(*count, "trace")
        )),
        JoinNote::WallClocks { count, hosts, ends_ns } => {
            let bound = ends_ns.map(|ns| {
                format!(": to about {}, if the ranks ended together", duration(ns.max(1_000_000)))
            });
            cause(format!(
                "{} are lined up by the wall clocks of their hosts ({}). A time from one host to \
                 another is only as exact as those clocks agree{}",
                counted(*count, "trace"),
                some(hosts),
                bound.unwrap_or_default()
            ))
        }
        JoinNote::InTurn { first, then, gap_ns } => cause(format!(
            "On that axis the traces did not all run at once: {first} ended {} before {then} began",
            duration(*gap_ns)
        )),
        JoinNote::FarApart { traces, gap_ns, same_clock: true } => cause(format!(
            "{} lie between {} and the other traces, so they are from different runs and their \
             starts are aligned. A time from one run to another means nothing",
            duration(*gap_ns),
            some(traces)
        )),
        JoinNote::FarApart { traces, gap_ns, same_clock: false } => cause(format!(
            "By the wall clocks, {} lie between {} and the other traces: they are from different \
             runs, or a clock is off by that much. Their starts are aligned, and a time from one \
             to another means nothing",
            duration(*gap_ns),
            some(traces)
        ))
        .cure("if they are of one run, set the clocks, as with NTP"),
        JoinNote::NoAnchor { traces } => cause(format!(
            "Format 1 has no wall-clock anchor ({}), so the traces' starts are aligned, and a time \
             from one to another means nothing",
            some(traces)
        ))
        .cure("record them again to compare their times"),
        JoinNote::NoMessages => cause(
            "Messages between the traces' processes, as by MPI, are not recorded: a wait for \
             another shows as host time, and the critical path stays in the trace that ends last",
        ),
        JoinNote::MetricsDiffer => cause("The traces have different CPU metrics, so none is shown")
            .cure("record all with the same --cpu-metrics, or open one alone"),
        JoinNote::Of { traces, note } => {
            let note = note.to_string();
            cause(format!("In {}: {}", some(traces), note.strip_suffix('.').unwrap_or(&note)))
        }
    }
}
