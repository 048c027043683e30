//! What the rules on memory objects share.

use super::Finding;
use super::facts::Facts;
use crate::model::{Access, CallId, Command, Kind, MemoryId, Model};

/// `buffer 3`, with the program's own name for it if it has one.
pub fn object(model: &Model, id: MemoryId) -> String {
    let memory = &model.memories[id];
    let (kind, id) = (memory.kind.name(), model.number(id));
    match &memory.label {
        Some(label) => format!("{kind} {id} `{label}`"),
        None => format!("{kind} {id}"),
    }
}

/// A command's accesses, each with the object that owns its bytes.
pub fn rooted<'a>(
    model: &'a Model,
    command: &Command,
) -> impl Iterator<Item = (&'a Access, MemoryId)> + Clone + use<'a> {
    model.access_sets[command.accesses].iter().map(|it| (it, model.memories[it.memory].root))
}

/// Whether a command may read or write memory that its accesses do not list.
pub fn may_touch_anything(model: &Model, id: crate::model::CommandId) -> bool {
    !model.memory_is_known(id) && model.commands[id].kind != Kind::Migrate
}

impl Facts<'_> {
    /// Whether calls may be missing that came before this one in its process.
    pub fn may_follow_unseen(&self, call: CallId) -> bool {
        self.model.process_of(call).incomplete
            || self.model.unseen.working_before(call).next().is_some()
    }

    /// Whether the trace shows all that the program did with an object.
    pub fn shows_whole_life(&self, memory: MemoryId) -> bool {
        self.model.memories[memory].created.is_some_and(|it| self.shows_life_from(memory, it))
    }

    /// The same, from a call on.
    pub fn shows_life_from(&self, memory: MemoryId, call: CallId) -> bool {
        let memory = &self.model.memories[memory];
        memory.created.is_some_and(|created| {
            let process = self.model.process_of(created);
            // A program that gives up has not done all that it meant to.
            let is_over = memory.released.is_some() || self.exited_whole(call);
            is_over
                && !self.model.is_paused_until(call, self.start(memory.released))
                && !process.incomplete
                && process.exit_code.unwrap_or(0) == 0
        })
    }
}

impl Finding {
    /// Adds the creation of a memory object as a place.
    pub(super) fn at_creation(self, model: &Model, memory: MemoryId, how: &str) -> Self {
        match model.memories[memory].created {
            Some(call) => self.at(call, format!("{} is created here{how}", object(model, memory))),
            None => self,
        }
    }
}
