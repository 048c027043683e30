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

/// Each gives ids of the `model` that it is handed, which another replay has made.
impl Meanings<'_, '_> {
    /// The last object with a handle, and whether the program has released it.
    pub fn of_handle(self, model: &Model, object: Object, handle: u64) -> Option<(ObjectId, bool)> {
        let own = &self.0.model;
        let entry = self.0.states[self.1].handles.last(object, handle)?;
        let id = match entry.identity {
            Identity::Device(device) => ObjectId::Device(device),
            Identity::Context(context) => ObjectId::Context(context),
            Identity::Queue(queue) => ObjectId::Queue(queue),
            Identity::Memory(memory) => {
                ObjectId::Memory(model.numbered(&model.memories, own.number(memory))?)
            }
            Identity::Kernel(kernel) => {
                ObjectId::Kernel(model.numbered(&model.kernels, own.number(kernel))?)
            }
            Identity::Event(Event::Command(command)) => {
                ObjectId::Command(model.numbered(&model.commands, own.number(command))?)
            }
            Identity::Event(Event::User(event)) => {
                ObjectId::UserEvent(model.numbered(&model.user_events, own.number(event))?)
            }
            _ if matches!(object, Object::Device | Object::Event) => return None,
            _ => ObjectId::MadeBy(object, model.row_of_call(own.call_number(entry.created?))?),
        };
        Some((id, entry.released.is_some()))
    }

    /// The shared allocation that holds an address, and the offset in it.
    pub fn of_pointer(self, model: &Model, address: u64) -> Option<(MemoryId, u64)> {
        let (memory, offset) = self.0.states[self.1].memory.find(address)?;
        Some((model.numbered(&model.memories, self.0.model.number(memory))?, offset))
    }
}
