//! The cures that say only what is slow.

use super::overlap::behind;
use crate::advise::{Backlog, Launches};
use crate::explain::{Cause, Cost};
use crate::model::{Function, Kind, Model, Ns};
use crate::place::MadeBy;
use crate::render::report::sentences::{
    between, chief_part, host_state, is_around_library, places, what,
};
use crate::render::terminal::place;
use crate::render::words::{ThreadIds, counted, duration};
use crate::wire::Action;

pub fn launches(model: &Model, launches: &Launches) -> String {
    let each = |time: Ns| duration(time / launches.count as Ns);
    format!(
        "use fewer, larger commands{}, above all at {}. On average, each of the {} \
         costs the run {} in calls and driver latency{}.",
        if launches.waits_often { " and fewer waits" } else { "" },
        place(&model.sites[launches.site]),
        counted(launches.count, "command"),
        each(launches.starting),
        if launches.running > 0 {
            format!(", and runs for {}", each(launches.running))
        } else {
            String::new()
        },
    )
}

pub fn kernel(model: &Model, cost: &Cost, backlog: Option<&Backlog>, threads: ThreadIds) -> String {
    let backlog = backlog.map(|it| format!(" {}", behind(model, it))).unwrap_or_default();
    format!(
        "speed up {}, enqueued at {}.{backlog}",
        what(model, cost, threads),
        places(model, cost)
    )
}

pub fn cost(model: &Model, cost: &Cost, threads: ThreadIds) -> String {
    let (what, site) = (what(model, cost, threads), places(model, cost));
    let each = match cost.count {
        0 | 1 => "once".into(),
        count => format!("{}, mean {}", counted(count, "time"), duration(cost.time / count as i64)),
    };
    match cost.cause {
        Cause::Commands(_, Kind::Fill) => format!("fill less memory at {site}."),
        Cause::Commands(_, Kind::Map | Kind::Unmap) => {
            format!("map less often, or less memory: the {what} at {site} take the time.")
        }
        Cause::Commands(..) => format!("move less data in the {what} at {site}."),
        // The trace does not show when a library's function returns.
        Cause::Code { after, before, .. } if is_around_library(model, after, before) => format!(
            "shorten the {what} {}. It is the library's, or yours from one such call to the next; \
             a profiler of host code can tell.",
            between(model, after, before)
        ),
        Cause::Rebuild(_) => format!(
            "build fewer programs at {site} ({each}). Most differ in source or options, so pass \
             what varies as a kernel argument{}.",
            match model.sites[cost.site].made_by() {
                MadeBy::Library => ", or look for the library's way to do that",
                _ => "",
            }
        ),
        Cause::Code { after, before, .. } => {
            format!("shorten the {what} {} ({each}).", between(model, after, before))
        }
        Cause::BetweenProcesses => format!(
            "shorten what runs between the processes ({each}), or do their work in one process."
        ),
        Cause::UserEvent(_) => {
            let state = host_state(cost.cpu).map(|state| format!(" (its thread was {state})"));
            format!("set the user event at {site} sooner{}.", state.unwrap_or_default())
        }
        Cause::Callback(_) => format!(
            "shorten the callback that is registered at {site} ({each}): it runs inside an OpenCL call, and holds that up."
        ),
        Cause::Calls(function, _) if model.sites[cost.site].made_by() == MadeBy::Library => {
            format!(
                "call the library less often at {site}: its {} takes the time ({each}).",
                function.name()
            )
        }
        Cause::Calls(Function::clReleaseEvent, _) => {
            format!("ask for fewer events: releasing them at {site} takes the time ({each}).")
        }
        Cause::Calls(function, _) if function.action() == Action::Release && cost.count > 1 => {
            format!(
                "spend less time in {} at {site} ({each}): keep objects for longer, and pass \
                 wrappers of them by reference.",
                function.name()
            )
        }
        Cause::Calls(function, _) if cost.count <= 1 => {
            format!(
                "call {} at {site} at another time, such as while the device works.",
                function.name()
            )
        }
        Cause::Calls(function, _) => {
            format!("call {} less often at {site} ({each}).", function.name())
        }
        Cause::LatePoll(_) => format!(
            "pause for less between the polls at {site}, or block in clWaitForEvents instead: the \
             event is done well before the next poll ({each})."
        ),
        Cause::Unflushed(_) => format!(
            "shorten the host code between the enqueue at {site} and the call that flushes it ({each})."
        ),
        _ => format!("shorten the {} ({each}).", chief_part(model, cost, threads)),
    }
}
