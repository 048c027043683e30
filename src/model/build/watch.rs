//! Lets another part look on while the records are replayed. Only then are a call's arguments at
//! hand, and is it known what each handle means.

use super::Builder;
use super::handles::Identity;
use crate::model::log::ObjectId;
use crate::model::*;
use crate::trace::{Arguments, Fields};

/// A process's index and a thread's number in it.
pub type ThreadKey = (usize, u32);

/// By default it does nothing.
pub trait Watcher {
    /// A call is about to take effect.
    fn begins(&mut self, _: ThreadKey, _: &Arguments, _: Meanings) {}

    /// One is about to return, with these fields.
    fn returns(&mut self, _: ThreadKey, _: &Fields, _: Meanings) {}

    /// Whether the replay may stop.
    fn has_seen_enough(&self) -> bool {
        false
    }
}

impl Watcher for () {}

/// What one process's addresses mean at this moment.
#[derive(Clone, Copy)]
pub struct Meanings<'a, 'b>(pub(super) &'a Builder<'b>, pub(super) usize);

impl Meanings<'_, '_> {
    /// The last object with a handle, and whether the program has released it.
    pub fn of_handle(self, object: Object, handle: u64) -> Option<(ObjectId, bool)> {
        let entry = self.0.states[self.1].handles.last(object, handle)?;
        let id = match entry.identity {
            Identity::Device(device) => ObjectId::Device(device),
            Identity::Context(context) => ObjectId::Context(context),
            Identity::Queue(queue) => ObjectId::Queue(queue),
            Identity::Memory(memory) => ObjectId::Memory(memory),
            Identity::Kernel(kernel) => ObjectId::Kernel(kernel),
            Identity::Event(Event::Command(command)) => ObjectId::Command(command),
            Identity::Event(Event::User(event)) => ObjectId::UserEvent(event),
            _ if matches!(object, Object::Device | Object::Event) => return None,
            _ => ObjectId::MadeBy(object, entry.created?),
        };
        Some((id, entry.released.is_some()))
    }

    /// The shared allocation that holds an address, and the offset in it.
    pub fn of_pointer(self, address: u64) -> Option<(MemoryId, u64)> {
        self.0.states[self.1].memory.find(address)
    }
}
