//! What the trace shows about a call that returned an error.

use super::Builder;
use super::handles::{Entry, Identity};
use crate::model::*;
use crate::trace::Arguments;
use crate::wire::{Action, Role, Side};

/// Each handle among the arguments, with its argument's name.
fn handles(arguments: &Arguments) -> impl Iterator<Item = (&'static str, Object, u64)> {
    let signature = arguments.function.signature();
    signature.roles.iter().zip(signature.argument_names).enumerate().flat_map(
        move |(index, (&role, &name))| {
            let (object, single, list) = match role {
                Role::Of(object) => (object, Some(arguments.at(index)), &[][..]),
                Role::Mem(_) => (Object::Memory, Some(arguments.at(index)), &[][..]),
                Role::List(object) => (object, None, arguments.list_at(index)),
                _ => (Object::Device, None, &[][..]),
            };
            single.into_iter().chain(list.iter().copied()).map(move |handle| (name, object, handle))
        },
    )
}

impl Builder<'_> {
    pub fn fail(&mut self, process: usize, call: CallId, arguments: &Arguments) {
        let cause = self
            .bad_handle(process, arguments)
            .or_else(|| self.past_end(process, arguments))
            .or_else(|| self.unset_argument(process, arguments));
        let arguments = self.show_arguments(process, arguments);
        self.model.failures.push(Failure { call, arguments, cause });
    }

    /// A call's recorded arguments by name, with each object as it is known now.
    pub fn show_arguments(&self, process: usize, call: &Arguments) -> Vec<(&'static str, String)> {
        decode::arguments(call, |object, handle| self.show_handle(process, object, handle))
    }

    fn show_handle(&self, process: usize, object: Object, handle: u64) -> String {
        let Some(entry) = self.states[process].handles.last(object, handle) else {
            return format!("{handle:#x}");
        };
        let name = match entry.identity {
            Identity::Device(device) => format!("device {device}"),
            Identity::Context(context) => format!("context {context}"),
            Identity::Queue(queue) => queue.to_string(),
            Identity::Memory(memory) => format!("{} {memory}", object.name()),
            Identity::Kernel(kernel) => {
                format!(
                    "kernel {}",
                    self.model.names[self.model.kernels[kernel].name].shown_alone()
                )
            }
            Identity::Event(Event::Command(command)) => {
                format!("event of {}", self.model.label(command))
            }
            Identity::Event(Event::User(event)) => format!("user event {event}"),
            _ => format!("{} {handle:#x}", object.name()),
        };
        if entry.released.is_some() { format!("{name} (released)") } else { name }
    }

    fn bad_handle(&self, process: usize, arguments: &Arguments) -> Option<FailureCause> {
        let mut needs = None;
        handles(arguments).find_map(|(argument, object, handle)| {
            match self.states[process].handles.last(object, handle) {
                None => (handle == 0 && object != Object::Shared)
                    .then_some(FailureCause::Null { argument, object }),
                Some(&Entry { released: Some(by), .. }) => {
                    Some(FailureCause::Released { object, by })
                }
                Some(entry) => {
                    let has = entry.context?;
                    let needs = *needs.get_or_insert(has);
                    (has != needs).then_some(FailureCause::OtherContext { object, has, needs })
                }
            }
        })
    }

    fn past_end(&self, process: usize, arguments: &Arguments) -> Option<FailureCause> {
        let beyond = |memory: MemoryId, end: u64| {
            let size = self.model.memories[memory].size;
            (size != 0 && end > size).then_some(FailureCause::PastEnd { memory, end })
        };
        if let &[offset, size] = arguments.list(Role::SubRange) {
            return beyond(
                self.known_memory(process, arguments.at(0))?,
                offset.saturating_add(size),
            );
        }
        [Side::Src, Side::Dst].into_iter().find_map(|side| {
            let memory = self.known_memory(process, arguments.find(Role::Mem(side))?)?;
            beyond(memory, self.region(process, arguments, side, Some(memory), 0).end())
        })
    }

    fn unset_argument(&self, process: usize, arguments: &Arguments) -> Option<FailureCause> {
        let launched = arguments.function.action() == Action::Enqueue(Kind::Kernel);
        let handle = arguments.find(Role::Of(Object::Kernel)).filter(|_| launched)?;
        let Identity::Kernel(kernel) =
            self.states[process].handles.identity(Object::Kernel, handle)?
        else {
            return None;
        };
        Some(FailureCause::UnsetArgument {
            kernel,
            index: self.kernels[kernel].first_unset()? as u32,
        })
    }
}
