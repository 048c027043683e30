//! The order that the program asks for by name: wait lists, waits, callbacks, polls, semaphores.

use super::{Builder, EdgeKind, Node};
use crate::model::{CommandId, Event, SemaphoreId, WaitTarget};
use std::collections::BTreeMap;

pub(super) fn link(builder: &mut Builder) {
    let model = builder.model;
    for (id, command) in model.commands.iter_enumerated() {
        for &event in model.events(command.wait_list) {
            let kind = match event {
                Event::Command(_) => EdgeKind::WaitList,
                Event::User(_) => EdgeKind::UserEvent,
                Event::Unknown(_) => EdgeKind::UnknownEvent,
            };
            builder.link(event.into(), Node::Command(id), kind);
        }
    }
    for (id, wait) in model.waits.iter_enumerated() {
        let events = match wait.target {
            WaitTarget::Events(list) => model.events(list),
            WaitTarget::Command(command) => &[Event::Command(command)],
            WaitTarget::Queue(_) => &[],
        };
        let kind = model.poll_loop(wait.call).map_or(EdgeKind::HostWait, |_| EdgeKind::Polled);
        for &event in events {
            builder.link(event.into(), Node::WaitReturn(id), kind);
        }
    }
    for (id, callback) in model.callbacks.iter_enumerated() {
        if let Some(event) = callback.event.filter(|_| callback.status <= 0) {
            builder.link(event.into(), Node::Callback(id), EdgeKind::Callback);
        }
    }
    for (index, poll) in model.polls.iter().enumerate() {
        builder.link(poll.event.into(), Node::Poll(index), EdgeKind::Observed);
    }
    link_semaphores(builder);
}

/// Semaphores are binary, so the nth wait takes the nth signal.
fn link_semaphores(builder: &mut Builder) {
    let mut uses = BTreeMap::<SemaphoreId, [Vec<CommandId>; 2]>::new();
    for used in &builder.model.semaphore_uses {
        uses.entry(used.semaphore).or_default()[usize::from(used.signal)].push(used.command);
    }
    for [waits, signals] in uses.into_values() {
        for (signal, wait) in signals.into_iter().zip(waits) {
            builder.link(Node::Command(signal), Node::Command(wait), EdgeKind::Semaphore);
        }
    }
}
