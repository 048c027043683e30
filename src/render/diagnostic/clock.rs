//! What is missing, repaired or doubtful in the times.

use super::{Wording, cause};
use crate::diagnostic::{ClockNote, DeviceNote};
use crate::render::words::{counted, duration, number};
use std::fmt;

pub fn wording(note: &ClockNote) -> Wording {
    match note {
        ClockNote::Device { id, name, note, .. } => cause(format!("device {id} ({name}): {note}")),
        ClockNote::EarlyWaits { count, function, place } => cause(format!(
            "the driver returned from {count} of the waits before their commands were done, first \
             from {function} at {place}"
        ))
        .cure("such a wait neither bounds the clock nor lies on the critical path"),
        ClockNote::TimingOverBudget { timed, commands } => cause(format!(
            "timing every command would have slowed the program, so {} of {} were timed, and the \
             others' times are inferred from those",
            number(*timed),
            number(*commands),
        ))
        .cure("for more, record with a larger --budget or with --timing all"),
        ClockNote::TimingSampled => cause(
            "recorded with --timing sampled: most commands' times are inferred from the timed \
             ones, so every figure is an estimate",
        ),
        ClockNote::TimingOff => cause("recorded with --timing off: commands have no times")
            .cure("record without that option for results that need times"),
    }
}

impl fmt::Display for DeviceNote {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let listed = |faults: &[(&str, usize)]| {
            Vec::from_iter(faults.iter().map(|(name, count)| format!("{count} {name}"))).join(", ")
        };
        let wording = match self {
            Self::Unusable { faults } => cause(format!(
                "its clock is unusable (times of commands: {}), so commands are placed by their \
                 order alone and have no lengths",
                listed(faults)
            ))
            .cure("record on a driver with a working profiling clock"),
            Self::FalseTimes { faults, only_markers, unplaced } => cause(format!(
                "the driver gave false times for some {} ({})",
                if *only_markers { "markers and barriers" } else { "commands" },
                listed(faults)
            ))
            .cure(match unplaced {
                0 => "they are placed from the graph and shown as inferred".into(),
                _ => format!(
                    "they are placed from the graph and shown as inferred, {} with the length \
                     that the driver gave",
                    number(*unplaced)
                ),
            }),
            Self::SeveralClocks { clocks } => cause(format!(
                "its times come from {clocks} clocks that differ, as AMD's do once the machine has \
                 slept"
            ))
            .cure("each is fitted apart, and lengths are not affected"),
            Self::Shortened { commands, by } => cause(format!(
                "the driver's times for {} reach into what must come before or after",
                counted(*commands, "command")
            ))
            .cure(format!("{} in all was cut from those lengths", duration(*by))),
            Self::Wrapped { bits } => {
                cause(format!("its counter is cut to {bits} bits and wrapped"))
                    .cure("the high bits were restored")
            }
            Self::TurnsAdded { kernels } => {
                cause("waits outlasted their commands by whole turns of the counter").cure(format!(
                    "the last kernel before each ({kernels} in all) was given those turns, which \
                     may belong to an earlier one"
                ))
            }
            Self::Set { steps } => {
                cause(format!("its clock was set during the run (steps: {steps})"))
                    .cure("each part is fitted apart")
            }
            Self::OddRate { drift_ppm } => cause(format!(
                "its clock runs at {:.4} times the host's rate",
                1.0 + *drift_ppm as f64 / 1e6
            ))
            .cure("its times were scaled"),
            Self::Uncollected { commands } => cause(format!(
                "times were never collected for {commands} of its kernels and transfers"
            ))
            .cure("they are inferred"),
        };
        wording.fmt(out)
    }
}
