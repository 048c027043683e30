//! What the rules for transfers, objects and kernels share: commands by line, and their costs.

use super::{Gain, Scope};
use crate::explain::{Changes, grouped};
use crate::model::{CallId, Command, CommandId, DeviceId, Model, Ns, SiteId};
use std::collections::BTreeMap;

/// The bytes that one core copies in a nanosecond, between pages that are in memory.
pub const COPY_RATE: f64 = 10.0;
/// About what a driver takes to accept a command, to start it, or to wake the host after it.
pub const LATENCY: Ns = 10_000;

/// How long some bytes take at so many a nanosecond.
pub fn time_for(bytes: u64, rate: f64) -> Ns {
    (bytes as f64 / rate).min(1e18) as Ns
}

/// A sum that a damaged trace cannot overflow.
pub fn total(times: impl IntoIterator<Item = Ns>) -> Ns {
    times.into_iter().fold(0, Ns::saturating_add)
}

/// The few things with the greatest times, the greatest first: a replay of each is dear.
pub fn longest<T>(items: impl IntoIterator<Item = T>, time: impl Fn(&T) -> Ns) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort_by_cached_key(|item| -time(item));
    items.truncate(3);
    items
}

/// The next command that the same thread enqueued, if that is near.
pub fn next_of_thread(model: &Model, id: CommandId) -> Option<CommandId> {
    let mut later = (id.index() + 1..model.commands.len()).take(64).map(CommandId::new);
    later.find(|&next| model.call_of(next).thread == model.call_of(id).thread)
}

/// The change by which some commands take no time, and cost the driver none.
pub fn free(commands: &[CommandId]) -> Changes {
    let nothing = Vec::from_iter(commands.iter().map(|&id| (id, 0)));
    Changes { lengths: nothing.clone(), latencies: nothing, ..Changes::default() }
}

impl Scope<'_> {
    /// The span's commands of some sort, by line.
    pub fn by_line(
        &self,
        wanted: impl Fn(CommandId, &Command) -> bool,
    ) -> BTreeMap<SiteId, Vec<CommandId>> {
        let commands = self.commands().filter(|&(id, command)| wanted(id, command));
        grouped(commands.map(|(id, command)| (self.model.line_of(command.call), id)))
    }

    pub fn device(&self, command: CommandId) -> DeviceId {
        self.model.queues[self.model.commands[command].queue].device
    }

    /// How long some commands ran.
    pub fn running(&self, commands: &[CommandId]) -> Ns {
        total(commands.iter().map(|&id| self.length(id)))
    }

    /// The bytes that some commands moved.
    pub fn bytes(&self, commands: &[CommandId]) -> u64 {
        commands.iter().fold(0, |sum, &id| self.model.commands[id].bytes.saturating_add(sum))
    }

    /// The bytes that they moved in a nanosecond.
    pub fn rate(&self, commands: &[CommandId]) -> f64 {
        self.bytes(commands) as f64 / self.running(commands).max(1) as f64
    }

    pub fn call_length(&self, call: CallId) -> Ns {
        self.explain.call_length(call)
    }

    /// How long the driver took to accept a command, without any blocking for it.
    pub fn enqueuing(&self, id: CommandId) -> Ns {
        let command = &self.model.commands[id];
        let queued = self.explain.analysis().clock.placed(id).queued;
        match command.blocking {
            true => (queued - self.model.calls[command.call].start).max(0),
            false => self.call_length(command.call),
        }
    }

    /// What it would save if some commands were [`free`].
    pub fn saving_if_free(&self, commands: &[CommandId]) -> Ns {
        self.saving(&free(commands))
    }

    /// The gain of a change whose worth the trace cannot tell, or that may not be possible.
    pub fn doubtful_gain(&self, most: Ns, guess: Ns) -> Gain {
        Gain { rank: guess / 2, ..self.gain(most.max(guess), None) }
    }
}
