//! The cures that change what a queue holds, and when.

use crate::advise::{Backlog, OneQueue};
use crate::explain::Cost;
use crate::model::Model;
use crate::render::report::sentences::places;
use crate::render::terminal::place;
use crate::render::words::{counted, duration, listed};

pub fn one_queue(model: &Model, OneQueue { queue, transfers }: &OneQueue) -> String {
    let lines = transfers
        .iter()
        .map(|(kind, at)| format!("the {}s at {}", kind.name(), place(&model.sites[*at])));
    format!(
        "move {} to {}, so that they run beside the kernels. Only the order of {queue} keeps them \
         apart. Join the queues with events wherever two commands use the same memory, flush each \
         queue, and wait for all of them where you now wait for {queue}.",
        listed(lines),
        if transfers.len() > 1 { "a transfer queue each" } else { "a transfer queue" },
    )
}

pub fn flush(model: &Model, cost: &Cost) -> String {
    let site = places(model, cost);
    format!("call clFlush after the enqueue at {site}: the driver holds the command until then.")
}

pub fn backlog(model: &Model, backlog: &Backlog) -> String {
    format!(
        "bound the work in flight: before each enqueue at {}, wait for the event of a recent one. \
         {} The host enqueues for about {} each time, as if by the clock, so with a bound it will \
         enqueue fewer.",
        place(&model.sites[backlog.commands]),
        behind(model, backlog),
        duration(backlog.period.unwrap_or(0)),
    )
}

/// Why a wait seems slow.
pub fn behind(model: &Model, backlog: &Backlog) -> String {
    let own =
        backlog.own.map(|own| format!(", though the transfer itself takes {}", duration(own)));
    format!(
        "{} at {} blocks for {} each time, behind about {}{}.",
        backlog.wait.0.name(),
        place(&model.sites[backlog.wait.1]),
        duration(backlog.blocked),
        counted(backlog.depth, "queued command"),
        own.unwrap_or_default(),
    )
}
