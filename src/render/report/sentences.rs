//! The verdict and the critical path in plain words. Names in them are not yet escaped.

use super::phases;
use crate::explain::{Bottleneck, Category, Cause, Chief, Cost, CpuUse, Report, WaitTotal};
use crate::model::{Function, Kind, Model, NameId, SiteId, wait_name};
use crate::place::MadeBy;
use crate::render::terminal::{percent, place};
use crate::render::words::{ThreadIds, counted, duration, listed};
use crate::wire::SAMPLE_PERIOD_NS;

/// What decides the run time, in a sentence or two.
pub fn verdict(model: &Model, report: &Report, threads: ThreadIds) -> String {
    let (verdict, set_up, steady) = (&report.verdict, report.path.set_up(), report.steady.work);
    let (added, all) = (report.steady.added, phases::whole(model, report));
    let whole = match phases::subject(report) {
        Some(subject) if report.steady.only_loops => {
            format!("the {} in {subject}", duration(steady))
        }
        None if set_up == 0 && added == 0 && all == "run" => {
            format!("the {} run", duration(steady))
        }
        None if set_up == 0 && added == 0 => format!("its {}", duration(steady)),
        _ => format!("the {} of steady work", duration(steady)),
    };
    let whole = if added > 0 { whole + " without recording" } else { whole };
    let lead = match verdict.bottleneck {
        Bottleneck::Nothing if report.counts.commands == 0 => {
            return "No command was enqueued, so there is no time to explain.".into();
        }
        _ if let Some(count) = report.cut_off => {
            return format!(
                "The trace cannot tell what takes the time: {} had not finished when recording \
                 stopped, and the figures below lack that time. End the block or the window after \
                 a wait for its work, such as clFinish.",
                counted(count, "command")
            );
        }
        Bottleneck::Nothing => return "No steady work took any time.".into(),
        Bottleneck::NeedsTimes => {
            return format!(
                "This needs times for the commands, and the trace has none. The host was blocked \
                 on them for {} of {whole}.",
                percent(verdict.time, steady)
            );
        }
        Bottleneck::Kernel => "Kernels decide",
        Bottleneck::Transfer => "Transfers decide",
        Bottleneck::Host => "The host decides",
        Bottleneck::UserEvent => "A late user event decides",
        Bottleneck::Driver => "Driver latency decides",
        Bottleneck::BetweenProcesses => "What runs between the processes decides",
        Bottleneck::Build => "Building programs again and again decides",
        Bottleneck::Wait => "A host wait decides",
    };
    let compiling = set_up
        - report.path.set_up_in(Category::DriverLoading)
        - report.path.set_up_in(Category::Paused);
    let span = report.span.length();
    let compiles = (compiling > span / 2)
        .then(|| format!("Compiling takes {} of the {all}. ", percent(compiling, span)));
    let unrecorded = report.path.set_up_in(Category::Paused);
    let compiles = compiles.or_else(|| {
        let share = percent(unrecorded, span);
        (unrecorded > span / 2)
            .then(|| format!("What was not recorded takes {share} of the time. "))
    });
    let decided = match compiles {
        _ if steady + added < (span - set_up) / 2 => "the steady work".into(),
        Some(_) => "the rest".into(),
        None => phases::time_of_whole(model, report),
    };
    let lead = format!("{}{lead} {decided}", compiles.unwrap_or_default());
    let share = percent(verdict.time, steady);
    match &verdict.chief {
        Some(Chief::Waits { lines, needless }) => format!(
            "{lead}: {} {}keeps work from overlapping, which costs about {share} of {whole}.",
            calls_at(model, lines),
            if *needless { "is needless and " } else { "" },
        ),
        Some(Chief::Cost(cost)) => {
            let chief = chief_part(model, cost, threads);
            match percent(cost.time, steady) {
                part if part == share => format!("{lead}: {share} of {whole} is {chief}."),
                part => format!(
                    "{lead}, with {share} of {whole}. The largest part ({part}) is {chief}."
                ),
            }
        }
        None => format!("{lead}."),
    }
}

/// Where a cost arises. Its time is that of all these places together.
pub fn places(model: &Model, cost: &Cost) -> String {
    let chief = place(&model.sites[cost.site]);
    match cost.other_sites {
        0 => chief,
        others => format!("{chief} and {}", counted(others, "other place")),
    }
}

pub fn chief_part(model: &Model, cost: &Cost, threads: ThreadIds) -> String {
    let (what, site) = (what(model, cost, threads), places(model, cost));
    match cost.cause {
        Cause::Code { after, before, .. } => format!("{what} {}", between(model, after, before)),
        Cause::After(_) => format!("{what} after {site}, until its process ends or starts another"),
        Cause::BetweenProcesses => "time before the next process begins, as in a script".into(),
        Cause::UserEvent(_) => format!("waiting for the user event that is set at {site}"),
        Cause::Callback(_) => format!("{what} that is registered at {site}"),
        Cause::Latency => format!(
            "starting commands and waking the host, most of all at {}",
            place(&model.sites[cost.site])
        ),
        _ => format!("{what} at {site}"),
    }
}

/// A cause in a few words.
pub fn what(model: &Model, cost: &Cost, threads: ThreadIds) -> String {
    cause_in_state(model, cost.cause, cost.cpu, threads)
}

/// The same, whichever thread it was on and whatever that did.
pub fn cause(model: &Model, cause: Cause) -> String {
    match cause {
        Cause::Code { .. } => "host code".into(),
        _ => cause_in_state(model, cause, CpuUse::default(), ThreadIds::Os),
    }
}

fn cause_in_state(model: &Model, cause: Cause, cpu: CpuUse, threads: ThreadIds) -> String {
    let state = host_state(cpu).map_or(String::new(), |state| format!(", {state},"));
    match cause {
        Cause::Commands(name, kind) => command(model, name, kind),
        Cause::Code { thread, after, .. } => {
            // The trace does not show when a thread began.
            let or = if after.is_none() { " or its starter" } else { "" };
            let thread = (model.threads.len() > 1)
                .then(|| format!(" on {}{or}", threads.label(model, thread)));
            format!("host code{}{state}", thread.unwrap_or_default())
        }
        Cause::After(_) => "host code".into(),
        Cause::BetweenProcesses => "between processes".into(),
        Cause::UserEvent(_) => match host_state(cpu) {
            Some(state) => format!("late user event, host {state},"),
            None => "late user event".into(),
        },
        Cause::Callback(_) => format!("host code{state} in the callback"),
        Cause::Calls(function, _) => format!("time in {}", function.name()),
        Cause::LatePoll(_) => "pauses before the next poll".into(),
        Cause::PollingInVain(_) => "polling for work that was not done".into(),
        Cause::Recording => "clweave's own time".into(),
        Cause::Latency => "driver latency".into(),
        Cause::Unflushed(_) => "commands held until a flush".into(),
        Cause::DeviceBusy(name, kind) => format!("device busy with {}", command(model, name, kind)),
        Cause::Build(_) => "program build".into(),
        Cause::Rebuild(_) => "repeated builds".into(),
        Cause::RebuiltLaunch(name) => format!("recompiling kernel {}", model.shown_name(name)),
        Cause::Paused => "not recorded".into(),
        Cause::Load(_) => "loading the driver".into(),
        Cause::FirstLaunch(name) => format!("first launch of {}", model.shown_name(name)),
        Cause::Untimed(function, _) => format!("blocked in {}", wait_name(function)),
    }
}

fn command(model: &Model, name: NameId, kind: Kind) -> String {
    match kind {
        Kind::Kernel => match model.names[name].text.as_str() {
            "kernel" => "native kernel".into(),
            unnamed @ "unknown kernel" => unnamed.into(),
            _ => format!("kernel {}", model.kernel_name(name)),
        },
        Kind::Migrate => "migrations".into(),
        Kind::Copy => "copies".into(),
        Kind::Other => "other commands".into(),
        _ => format!("{}s", kind.name()),
    }
}

/// Whether code lies between two OpenCL calls that one line makes through a library, and so may be
/// inside the library's function or between two calls of it.
pub fn is_around_library(model: &Model, after: Option<SiteId>, before: SiteId) -> bool {
    after == Some(before) && model.sites[before].made_by() == MadeBy::Library
}

pub fn between(model: &Model, after: Option<SiteId>, before: SiteId) -> String {
    match after {
        _ if is_around_library(model, after, before) => {
            format!("in or around {}", place(&model.sites[before]))
        }
        Some(after) if after == before => {
            format!("between calls at {}", place(&model.sites[before]))
        }
        Some(after) => {
            format!("between {} and {}", place(&model.sites[after]), place(&model.sites[before]))
        }
        None => format!("before {}", place(&model.sites[before])),
    }
}

/// Whether a host gap was computing or asleep.
pub fn host_state(cpu: CpuUse) -> Option<String> {
    cpu.share().map(|share| match share {
        ..0.1 => "asleep".into(),
        0.75.. => "computing".into(),
        _ => format!("computing {:.0}% of the time", share * 100.0),
    })
}

/// Whether a wait spun.
pub(super) fn wait_state(line: &WaitTotal) -> Option<String> {
    // Counters are not read often enough to tell a shorter wait from the work around it.
    let too_brief = line.blocked / (line.count.max(1) as i64) < 2 * SAMPLE_PERIOD_NS as i64;
    line.cpu.share().map(|share| match share {
        _ if too_brief => "too brief to tell".into(),
        ..0.1 => "slept".into(),
        0.75.. => "spun".into(),
        _ => format!("spun {:.0}% of the time", share * 100.0),
    })
}

fn calls_at(model: &Model, lines: &[(Function, SiteId)]) -> String {
    let call = |&(function, site): &(Function, SiteId)| {
        format!("{} at {}", wait_name(function), place(&model.sites[site]))
    };
    let lead = if lines.len() > 1 { "blocking in " } else { "" };
    format!("{lead}{}", listed(lines.iter().map(call)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn several_calls_are_listed_with_commas() {
        let mut model = Model::default();
        let site = model.sites.push(crate::model::Site::default());
        let call = format!("clFinish at {}", place(&model.sites[site]));
        let listed = |count| calls_at(&model, &vec![(Function::clFinish, site); count]);
        assert_eq!(listed(1), call);
        assert_eq!(listed(2), format!("blocking in {call} and {call}"));
        assert_eq!(listed(3), format!("blocking in {call}, {call} and {call}"));
    }
}
