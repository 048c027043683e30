//! What is said once a run has been recorded.

use super::arguments::quoted;
use super::open::DEFAULT_TRACE;
use super::record::say;
use crate::place::Site;
use crate::record::{Options, Recorded, Timing};
use crate::render::words::{bytes, counted};
use crate::trace::LegacyTrouble;

/// Owns up to slowing the program by more than 5%, unless that is too short a time to matter.
fn added_line([added, span]: [i64; 2], timing: Timing) -> Option<String> {
    const LEAST_NS: i64 = 10_000_000;
    let percent = 100.0 * added as f64 / (span - added).max(1) as f64;
    // Both figures are rough, so a small difference between them is nothing to divide by.
    let share = if percent < 1000.0 { format!(" ({percent:.0}%)") } else { String::new() };
    let cure = if timing == Timing::All { "; --timing auto, the default, adds less" } else { "" };
    (added >= LEAST_NS && percent > 5.0).then(|| {
        let added = crate::render::words::duration(added);
        format!(
            "recording added roughly {added}{share} to the run; `report` has a closer figure{cure}"
        )
    })
}

/// Why a program that called OpenCL has no call in its trace.
fn outside_window(options: &Options) -> &'static str {
    match (options.paused, options.delay) {
        (true, _) => {
            "the program made none while recording was on; start that with `clweave start PID` or clweave_start()"
        }
        (_, Some(_)) if options.duration.is_none() => {
            "the program made none after the delay; give a shorter --delay"
        }
        _ => "the program made none in that part of its run; change --delay or --duration",
    }
}

pub fn summarise(recorded: &Recorded, options: &Options, times_matter: bool) {
    let timing = times_matter.then_some(options.timing);
    let (census, path) = (&recorded.census, recorded.path.display());
    if recorded.was_killed() {
        say(&format!("the program was ended by {}", recorded.status));
    }
    if census.calls == 0 {
        say(&format!("no OpenCL call was recorded, so {path} is empty"));
        if recorded.warnings.is_empty() && recorded.any_caller && options.is_partial() {
            say(outside_window(options));
        } else if recorded.warnings.is_empty() {
            say(
                "if the program should have made some: check that it chose an OpenCL back end, that `clweave doctor` finds a device, \
                 and that it is not static, set-uid, built for musl, or started through sudo, in a container, on another host or with a cleared environment",
            );
        }
    } else {
        let processes = if census.processes > 1 {
            format!(" of {}", counted(census.processes, "process"))
        } else {
            String::new()
        };
        // The census counts queues by their creations.
        let place = match options.is_partial() {
            true => String::new(),
            false => format!(
                " on {} in {}",
                counted(census.queues, "queue"),
                counted(census.contexts, "context")
            ),
        };
        say(&format!(
            "recorded {} and {}{place}{processes}: {path} ({})",
            counted(census.calls, "call"),
            counted(census.commands, "command"),
            bytes(recorded.size),
        ));
    }
    timing.and_then(|timing| added_line(census.added, timing)).into_iter().for_each(|it| say(&it));
    if let Some(wanted) = &recorded.instead_of {
        say(&format!(
            "another rank, run or program is using the name {}, so this trace has one of its own",
            wanted.display()
        ));
    }
    if let Some(command) = super::export::command_that_writes(&recorded.path) {
        say(&format!("{path} is a trace, despite its name; `clweave {command}` converts a trace"));
    }
    if let Some(earlier) = &recorded.earlier {
        say(&format!("the earlier trace is now {}", earlier.display()));
    }
    recorded.warnings.iter().for_each(|warning| say(&format!("warning: {warning}")));
    if let Some(LegacyTrouble { function, stack, stacks, result }) = &census.legacy_trouble {
        let site = Site::alone(stacks.clone(), *stack);
        let fate = if result.is_some() { "the driver refused" } else { "the program ended inside" };
        say(&format!(
            "{fate} {} at {site}, which OpenCL 1.2 deprecated; record it with --translate-legacy",
            function.name()
        ));
    }
}

pub fn suggest_next(recorded: &Recorded) {
    if recorded.census.calls > 0 {
        let name = match recorded.path.display().to_string() {
            name if name == DEFAULT_TRACE => String::new(),
            name => format!(" {}", quoted(&name)),
        };
        say(&format!(
            "next: `clweave report{name}`, `clweave check{name}` or `clweave view{name}`"
        ));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_added_is_no_percentage_of_almost_nothing() {
        let line = |span| added_line([20_000_000, span], Timing::All).unwrap();
        assert!(line(60_000_000).contains("ms (50%) to the run"));
        assert!(!line(20_070_000).contains('%') && !line(19_000_000).contains('%'));
    }
}
