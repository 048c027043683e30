//! The commands that a user event holds back. They are the only ones in the table: a hang may lead
//! through them hours later.

use super::table::{Kept, Node, Table, UNCOUNTED};
use crate::arguments::Arguments;
use crate::wire::{Action, Function::*, Kind, Mark, Object, Role};
use crate::{lock, process};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// Later ones mostly lie behind these.
const MOST_GATED: usize = 256;

pub struct Gated {
    /// Its key is that of its event, or has the handle 0.
    pub command: Arc<Node>,
    queue: u64,
    is_barrier: bool,
    /// The user events that it waits for, however indirectly, and that are not set.
    gates: Vec<u64>,
}

/// An enqueue that the driver has yet to accept.
pub struct Pending {
    queue: u64,
    is_barrier: bool,
    gates: Vec<u64>,
    parents: Vec<Arc<Node>>,
}

impl Table {
    /// Whether an enqueue may be one to keep.
    #[inline(always)]
    pub fn may_gate(&self, arguments: &Arguments) -> bool {
        let mut events = arguments.words(Role::List(Object::Event));
        self.has_gated.load(Relaxed)
            || events.any(|it| self.slots.find(Object::Event, it).is_some())
    }

    /// What holds an enqueue back, if it is one to keep. One that is only behind another in its
    /// queue is not, unless a later command can wait for it in a way that this other does not show.
    pub fn find_gates(&self, arguments: &Arguments) -> Option<Pending> {
        let queue = arguments.find(Role::Of(Object::Queue))?;
        let objects = lock(&self.objects);
        let mut gates = Vec::new();
        for event in arguments.words(Role::List(Object::Event)) {
            match objects.gated.iter().find(|it| it.command.key.1 == event) {
                Some(gated) => gates.extend(&gated.gates),
                None => gates.extend(objects.get((Object::Event, event)).map(|_| event)),
            }
        }
        let function = arguments.function();
        let is_barrier = matches!(
            function,
            clEnqueueBarrier | clEnqueueBarrierWithWaitList | clEnqueueWaitForEvents
        );
        let is_marker = is_barrier || function.action() == Action::Enqueue(Kind::Marker);
        let is_in_order = process::get().queues.get(queue).is_some_and(|it| !it.is_out_of_order());
        let follows_all =
            is_in_order || is_marker && arguments.words(Role::List(Object::Event)).len() == 0;
        let may_be_awaited = !arguments.event_out().is_null()
            || function.signature().mark == Mark::Signals
            || is_barrier && !is_in_order;
        if may_be_awaited || !gates.is_empty() {
            let before = objects
                .gated
                .iter()
                .filter(|it| it.queue == queue && (follows_all || it.is_barrier));
            before.for_each(|it| gates.extend(&it.gates));
        }
        gates.sort_unstable();
        gates.dedup();
        (!gates.is_empty() && objects.gated.len() < MOST_GATED).then(|| {
            let mut parents = objects.named_by(arguments);
            // Other commands are in the table for as long as they are held.
            parents.retain(|it| it.key.0 != Object::Event || gates.contains(&it.key.1));
            Pending { queue, is_barrier, gates, parents }
        })
    }

    pub fn add_gated(&self, pending: Pending, event: u64, call: Kept) {
        let Pending { queue, is_barrier, mut gates, parents } = pending;
        let mut objects = lock(&self.objects);
        // Another thread may have set one meanwhile, as it must have if the call blocks.
        gates.retain(|&gate| objects.get((Object::Event, gate)).is_some());
        if !gates.is_empty() {
            let command = Node::new((Object::Event, event), call, parents);
            if event != 0 {
                objects.insert(&self.slots, command.clone(), UNCOUNTED);
            }
            objects.gated.push(Gated { command, queue, is_barrier, gates });
            self.has_gated.store(true, Relaxed);
        }
    }

    /// Drops a user event that is being set, and the commands that only it held. False if the table
    /// does not have it.
    pub fn open_gate(&self, event: u64) -> bool {
        let mut objects = lock(&self.objects);
        let was_there = objects.remove(&self.slots, (Object::Event, event)).is_some();
        let is_free = |gated: &mut Gated| {
            gated.gates.retain(|&gate| gate != event);
            gated.gates.is_empty()
        };
        for free in Vec::from_iter(objects.gated.extract_if(.., is_free)) {
            objects.remove(&self.slots, free.command.key);
        }
        self.has_gated.store(!objects.gated.is_empty(), Relaxed);
        was_there
    }
}
