//! What the log calls each object, and which object a typed text means.

use crate::model::*;
use crate::wire::Action;
use rustc_hash::FxHashMap;

/// An object, as distinct from its handle.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ObjectId {
    Device(DeviceId),
    Context(ContextId),
    Queue(QueueId),
    Memory(MemoryId),
    Kernel(KernelId),
    /// A command, and its event.
    Command(CommandId),
    UserEvent(UserEventId),
    /// One of a type that the model has no table of, such as a program.
    MadeBy(Object, CallId),
}

/// What a typed text stands for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Wanted {
    Object(ObjectId),
    /// Every kernel of a name.
    Kernels(NameId),
    /// Whatever has this handle or address.
    Address(u64),
}

impl Wanted {
    /// A buffer's parts count as the buffer.
    pub(super) fn is(self, model: &Model, id: ObjectId) -> bool {
        match (self, id) {
            (Self::Kernels(name), ObjectId::Kernel(kernel)) => model.kernels[kernel].name == name,
            (Self::Object(ObjectId::Memory(wanted)), ObjectId::Memory(memory)) => {
                [memory, model.memories[memory].root].contains(&wanted)
            }
            _ => self == Self::Object(id),
        }
    }
}

/// The objects of one trace.
pub struct Objects<'a> {
    pub model: &'a Model,
    /// All but the commands, sorted by the call that made them.
    made: Vec<(CallId, ObjectId)>,
    /// For each type without a table, the calls that made one. Their indices are the ids.
    makers: FxHashMap<Object, Vec<CallId>>,
    kernel_names: FxHashMap<NameId, String>,
}

impl<'a> Objects<'a> {
    pub fn new(model: &'a Model) -> Self {
        let mut made = Vec::new();
        let mut add = |call: Option<CallId>, id| made.extend(call.map(|call| (call, id)));
        model
            .contexts
            .iter_enumerated()
            .for_each(|(id, it)| add(it.created, ObjectId::Context(id)));
        model.queues.iter_enumerated().for_each(|(id, it)| add(it.created, ObjectId::Queue(id)));
        model.memories.iter_enumerated().for_each(|(id, it)| add(it.created, ObjectId::Memory(id)));
        model.kernels.iter_enumerated().for_each(|(id, it)| add(it.created, ObjectId::Kernel(id)));
        for (id, event) in model.user_events.iter_enumerated() {
            add(Some(event.created), ObjectId::UserEvent(id));
        }
        let mut makers = FxHashMap::<_, Vec<_>>::default();
        for (id, call) in model.calls.iter_enumerated() {
            if let Action::Create(object) = call.function.action()
                && !build::has_table(object)
                && call.result() == Some(0)
            {
                add(Some(id), ObjectId::MadeBy(object, id));
                makers.entry(object).or_default().push(id);
            }
        }
        made.sort_by_key(|&(call, _)| call);
        let mut kernel_names = FxHashMap::default();
        for kernel in &model.kernels {
            // One that is never launched has no short form among the others.
            let shown = || match model.shown_name(kernel.name) == model.names[kernel.name].text {
                true => model.names[kernel.name].shown_alone(),
                false => model.kernel_name(kernel.name).into(),
            };
            kernel_names.entry(kernel.name).or_insert_with(shown);
        }
        Self { model, made, makers, kernel_names }
    }

    /// The objects or the command that a call made.
    pub(super) fn made_by(&self, call: CallId) -> impl Iterator<Item = ObjectId> {
        let from = &self.made[self.made.partition_point(|it| it.0 < call)..];
        let objects = from.iter().take_while(move |it| it.0 == call).map(|it| it.1);
        objects.chain(self.model.command_of(call).map(ObjectId::Command))
    }

    /// The address that a map gave.
    pub(super) fn mapped_by(&self, call: CallId) -> Option<u64> {
        let (command, mappings) = (self.model.command_of(call)?, &self.model.mappings);
        Some(mappings[mappings.binary_search_by_key(&command, |it| it.map).ok()?].address)
    }

    /// `q0`, `buffer 3` or ``kernel 1 `blur` ``, with any name that the program gave it.
    pub fn name(&self, id: ObjectId) -> String {
        let model = self.model;
        let (name, label) = match id {
            ObjectId::Device(id) => (format!("device {id}"), None),
            ObjectId::Context(id) => (format!("context {id}"), None),
            ObjectId::Queue(id) => (id.to_string(), model.queues[id].label.as_ref()),
            ObjectId::Memory(id) => {
                let memory = &model.memories[id];
                (format!("{} {}", memory.kind.name(), model.number(id)), memory.label.as_ref())
            }
            ObjectId::Kernel(id) => (
                format!("kernel {}", model.number(id)),
                self.kernel_names.get(&model.kernels[id].name),
            ),
            ObjectId::Command(id) => (format!("event of {}", model.label(id)), None),
            ObjectId::UserEvent(id) => (format!("user event {}", model.number(id)), None),
            ObjectId::MadeBy(object, call) => {
                let number = self.makers.get(&object).and_then(|it| it.binary_search(&call).ok());
                let number = number.map(|number| number.to_string());
                let from = || format!("from call {}", model.call_number(call));
                (format!("{} {}", object.name(), number.unwrap_or_else(from)), None)
            }
        };
        label.map_or_else(|| name.clone(), |label| format!("{name} `{label}`"))
    }

    /// What a text means, in any form in which an output names an object. Empty if nothing.
    pub fn typed(&self, text: &str) -> Vec<Wanted> {
        let (model, lower) = (self.model, text.trim().to_lowercase());
        let label = lower.trim_matches(['`', '"', '\'']);
        let is_label =
            |it: &Option<String>| it.as_ref().is_some_and(|it| it.to_lowercase() == label);
        let queues = model.queues.iter_enumerated().filter(|(_, it)| is_label(&it.label));
        let memories = model.memories.iter_enumerated().filter(|(_, it)| is_label(&it.label));
        let labelled = queues.map(|it| ObjectId::Queue(it.0));
        let labelled = labelled.chain(memories.map(|it| ObjectId::Memory(it.0)));

        let mut words = lower.split_whitespace();
        let command = words.clone().find_map(|word| model.find_command(word));
        let address = words.find_map(|it| u64::from_str_radix(it.strip_prefix("0x")?, 16).ok());
        let by_id = command.map(ObjectId::Command).or_else(|| self.numbered(&lower));
        let found = by_id.into_iter().chain(labelled).map(Wanted::Object);
        let found = Vec::from_iter(found.chain(address.map(Wanted::Address)));
        if found.is_empty() { self.kernels_named(text, &lower) } else { found }
    }

    /// `buffer 3`, whatever follows it.
    fn numbered(&self, text: &str) -> Option<ObjectId> {
        let model = self.model;
        let (kind, rest) = text.split_at(text.find(|it: char| it.is_ascii_digit())?);
        let number: usize = rest.split_whitespace().next()?.parse().ok()?;
        let within = |count: usize| (number < count).then_some(number);
        Some(match kind.trim_end() {
            "device" => ObjectId::Device(within(model.devices.len())?.into()),
            "context" => ObjectId::Context(within(model.contexts.len())?.into()),
            "q" | "queue" => ObjectId::Queue(within(model.queues.len())?.into()),
            "kernel" => ObjectId::Kernel(model.numbered(&model.kernels, number as u64)?),
            "user event" => ObjectId::UserEvent(model.numbered(&model.user_events, number as u64)?),
            "buffer" | "sub-buffer" | "image" | "pipe" | "shared allocation" | "memory"
            | "memory object" => ObjectId::Memory(model.numbered(&model.memories, number as u64)?),
            kind if let Some(kind) = kind.strip_suffix(" from call") => {
                let object = Object::ALL.into_iter().find(|it| it.name() == kind)?;
                ObjectId::MadeBy(object, model.numbered_call(number)?)
            }
            kind => {
                let (&object, calls) = self.makers.iter().find(|(it, _)| it.name() == kind)?;
                ObjectId::MadeBy(object, *calls.get(number)?)
            }
        })
    }

    fn kernels_named(&self, text: &str, lower: &str) -> Vec<Wanted> {
        let name = lower.strip_prefix("kernel ").unwrap_or(lower).trim_matches('`');
        let is_it = |(id, shown): &(&NameId, &String)| {
            [shown, &self.model.names[**id].text].iter().any(|it| it.to_lowercase() == name)
        };
        let mut names = Vec::from_iter(self.kernel_names.iter().filter(is_it).map(|it| *it.0));
        if names.is_empty() {
            names = self.model.names_matching(text).names;
            names.retain(|name| self.kernel_names.contains_key(name));
        }
        names.into_iter().map(Wanted::Kernels).collect()
    }

    /// The first object of each type, as examples of what can be typed.
    pub fn examples(&self) -> Vec<String> {
        let mut seen = rustc_hash::FxHashSet::default();
        let firsts = self.made.iter().filter(|(_, id)| seen.insert(std::mem::discriminant(id)));
        let command =
            self.model.commands.indices().next().map(|it| self.model.label(it).to_string());
        firsts.map(|&(_, id)| self.name(id)).chain(command).collect()
    }
}
