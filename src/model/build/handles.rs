//! What each address stands for at this point of the replay.

use crate::model::*;
use rustc_hash::FxHashMap;

/// The object behind a handle.
#[derive(Clone, Copy, PartialEq)]
pub enum Identity {
    Device(DeviceId),
    Context(ContextId),
    Queue(QueueId),
    Memory(MemoryId),
    Program(super::programs::ProgramId),
    Kernel(KernelId),
    Event(Event),
    /// `None` for an external one.
    Semaphore(Option<SemaphoreId>),
    /// With the queue that it was made for.
    CommandBuffer(Option<QueueId>),
    /// A sampler, an accelerator, or a sub-device that is not in use yet: only its lifetime matters.
    Plain,
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub identity: Identity,
    pub context: Option<ContextId>,
    /// `None` for an unknown object.
    pub created: Option<CallId>,
    pub references: u32,
    /// The program's last release, unless the driver has handed the object back since.
    pub released: Option<CallId>,
    /// The release that left the program without a reference, until it retains the object again.
    pub given_up: Option<CallId>,
    /// Whether a query has given the program its handle. Another object then keeps it alive.
    pub queried: bool,
}

#[derive(Clone, Default)]
pub struct Handles([FxHashMap<u64, Entry>; Object::COUNT]);

impl Handles {
    /// Gives an address a new meaning. The driver has freed whatever was there.
    pub fn bind(
        &mut self,
        object: Object,
        handle: u64,
        identity: Identity,
        context: Option<ContextId>,
        created: Option<CallId>,
    ) {
        let (references, released, given_up, queried) = (1, None, None, false);
        let entry = Entry { identity, context, created, references, released, given_up, queried };
        self.0[object as usize].insert(handle, entry);
    }

    /// Gives an identity to a live object that had none. False if there is no such object.
    pub fn identify(&mut self, object: Object, handle: u64, identity: Identity) -> bool {
        let entry = self.0[object as usize].get_mut(&handle);
        let plain = entry.filter(|entry| entry.identity == Identity::Plain);
        plain.map(|entry| entry.identity = identity).is_some()
    }

    /// The last object at an address, released or not.
    pub fn last(&self, object: Object, handle: u64) -> Option<&Entry> {
        self.0[object as usize].get(&handle)
    }

    /// The object that a handle means now.
    #[inline]
    pub fn live(&self, object: Object, handle: u64) -> Option<&Entry> {
        self.last(object, handle).filter(|entry| entry.released.is_none())
    }

    #[inline]
    pub fn identity(&self, object: Object, handle: u64) -> Option<Identity> {
        self.live(object, handle).map(|entry| entry.identity)
    }

    pub fn retain(&mut self, object: Object, handle: u64) {
        if let Some(entry) = self.0[object as usize].get_mut(&handle) {
            (entry.references, entry.released) = (entry.references.saturating_add(1), None);
            entry.given_up = None;
        }
    }

    pub fn release(&mut self, object: Object, handle: u64, call: CallId) {
        if let Some(entry) = self.0[object as usize].get_mut(&handle) {
            entry.references = entry.references.saturating_sub(1);
            if entry.references == 0 {
                entry.released = Some(call);
                entry.given_up.get_or_insert(call);
            }
        }
    }

    /// A query or a callback has shown that the object still lives.
    pub fn hand_back(&mut self, object: Object, handle: u64) {
        if let Some(entry) = self.0[object as usize].get_mut(&handle) {
            entry.released = None;
        }
    }

    /// A query has given the program the handle, or may have.
    pub fn query(&mut self, object: Object, handle: u64) {
        if let Some(entry) = self.0[object as usize].get_mut(&handle) {
            (entry.released, entry.queried) = (None, true);
        }
    }

    pub fn query_each(&mut self, applies: impl Fn(MemoryId) -> bool) {
        for entry in self.0[Object::Memory as usize].values_mut() {
            entry.queried |= matches!(entry.identity, Identity::Memory(memory) if applies(memory));
        }
    }

    /// Retains or releases a device. Only a sub-device counts, and queries that are not recorded
    /// hand it back.
    pub fn count_device(&mut self, handle: u64, retains: bool, call: CallId) {
        if self.last(Object::Device, handle).is_some_and(|entry| entry.created.is_some()) {
            match retains {
                true => self.retain(Object::Device, handle),
                false => self.release(Object::Device, handle, call),
            }
            self.query(Object::Device, handle);
        }
    }

    pub fn entry(&mut self, object: Object, handle: u64) -> Option<&mut Entry> {
        self.0[object as usize].get_mut(&handle)
    }

    /// Takes out the objects that are gone, or that another may have replaced unseen.
    pub fn forget(&mut self, is_gone: impl Fn(Object, u64) -> bool) -> Vec<(Object, u64, Entry)> {
        let mut gone = Vec::new();
        for object in Object::ALL {
            let taken = self.0[object as usize].extract_if(|&handle, _| is_gone(object, handle));
            gone.extend(taken.map(|(handle, entry)| (object, handle, entry)));
        }
        gone
    }

    pub fn forget_one(&mut self, object: Object, handle: u64) -> Option<Entry> {
        self.0[object as usize].remove(&handle)
    }

    pub fn unreleased(&self) -> impl Iterator<Item = Unreleased> {
        Object::ALL.into_iter().flat_map(move |object| {
            let held = self.0[object as usize].values().filter(|entry| entry.references > 0);
            held.filter_map(move |entry| {
                Some(Unreleased { object, created: entry.created?, references: entry.references })
            })
        })
    }
}

impl Ids for Handles {
    fn ids(&mut self, rows: &mut Rows) {
        self.0.iter_mut().flat_map(|entries| entries.values_mut()).for_each(|it| it.ids(rows));
    }
}

impl Ids for Identity {
    fn ids(&mut self, rows: &mut Rows) {
        match self {
            Self::Memory(memory) => memory.ids(rows),
            Self::Kernel(kernel) => kernel.ids(rows),
            Self::Event(event) => event.ids(rows),
            _ => {}
        }
    }
}

holds_ids! { Entry { identity, created, released, given_up } }

impl super::Builder<'_> {
    /// Drivers use an address again soon. Where one does not, only the last `room` objects of each
    /// type that were released stay known.
    pub fn forget_old_releases(&mut self, room: usize) {
        for entries in self.states.iter_mut().flat_map(|state| &mut state.handles.0) {
            let mut releases = Vec::from_iter(entries.values().filter_map(|entry| entry.released));
            let Some(index) = releases.len().checked_sub(room + 1) else { continue };
            let last = *releases.select_nth_unstable(index).1;
            entries.retain(|_, entry| entry.released.is_none_or(|release| release > last));
        }
    }

    /// A program that leaks its events would keep a row for each. So those of past commands,
    /// but for the newest `room`, become the first of their line and queue.
    pub fn merge_old_events(&mut self, room: usize) {
        let Model { commands, calls, part, .. } = &mut self.model;
        let past = |entry: &Entry| match entry.identity {
            Identity::Event(Event::Command(id)) if commands[id].is_past && entry.references > 0 => {
                Some(id)
            }
            _ => None,
        };
        for state in &mut self.states {
            let entries = &mut state.handles.0[Object::Event as usize];
            let mut old = Vec::from_iter(entries.values().filter_map(past));
            old.sort_unstable();
            old.dedup();
            old.truncate(old.len().saturating_sub(room));
            let Some(&last) = old.last() else { continue };
            let sort = |id: CommandId| (calls[commands[id].call].site, commands[id].queue);
            let firsts = FxHashMap::from_iter(old.into_iter().rev().map(|id| (sort(id), id)));
            for entry in entries.values_mut() {
                let Some(id) = past(entry).filter(|&id| id <= last) else { continue };
                let first = firsts[&sort(id)];
                part.overflow.events += usize::from(first != id);
                entry.identity = Identity::Event(Event::Command(first));
                entry.created = Some(commands[first].call);
            }
        }
    }
}
