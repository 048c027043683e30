//! Creation, description and look-up of objects. One whose creation was not seen becomes a single
//! unknown object, and only when a call that succeeded has proved it real.

use super::Builder;
use super::handles::Identity;
use super::memory::NewMemory;
use crate::diagnostic::ModelNote;
use crate::model::*;
use crate::trace::{Arguments, Fields};
use crate::wire::{HandleType, Role};
use opencl_sys::{
    CL_DEVICE_TYPE_CPU, CL_MEM_DEVICE_HANDLE_LIST_KHR, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
    CL_QUEUE_PROFILING_ENABLE, CL_QUEUE_PROPERTIES, CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR,
    CL_SEMAPHORE_TYPE_KHR,
};

const UNKNOWN_DEVICE: &str = "unknown device";

/// What a creating call's arguments meant when it began.
#[derive(Clone, Default)]
pub struct Creation {
    context: Option<ContextId>,
    device: u64,
    /// A queue's properties.
    flags: u64,
    queue: Option<QueueId>,
    program: Option<super::programs::ProgramId>,
    brings_variables: bool,
    linked: Option<super::programs::Code>,
    cloned: Option<KernelId>,
    memory: Option<Box<NewMemory>>,
    /// Whether a semaphore is imported, or can be exported.
    is_external: bool,
}

impl Builder<'_> {
    pub fn begin_creation(
        &mut self,
        process: usize,
        arguments: &Arguments,
        succeeded: bool,
    ) -> Creation {
        let parent = match arguments.function.signature().roles.first() {
            Some(&Role::Of(object)) => Some((object, arguments.at(0))),
            _ => None,
        };
        let context = match parent {
            Some((Object::Context, handle)) if succeeded => Some(self.context(process, handle)),
            _ => parent.and_then(|(object, handle)| {
                self.states[process].handles.live(object, handle)?.context
            }),
        };
        let queue = arguments
            .list(Role::List(Object::Queue))
            .first()
            .and_then(|&handle| self.known_queue(process, handle));
        Creation {
            context,
            device: arguments.get(Role::Of(Object::Device)),
            flags: arguments.property(CL_QUEUE_PROPERTIES).unwrap_or(arguments.get(Role::Flags)),
            queue,
            program: self.program_of(process, arguments),
            brings_variables: self.brings_variables(process, context, arguments),
            linked: self.linked_code(process, context, arguments),
            cloned: arguments
                .find(Role::Of(Object::Kernel))
                .filter(|_| succeeded)
                .map(|handle| self.kernel(process, handle)),
            memory: succeeded.then(|| self.memory_to_create(process, arguments)).flatten(),
            is_external: is_external_semaphore(arguments),
        }
    }

    pub fn create(
        &mut self,
        process: usize,
        call: CallId,
        creation: &Creation,
        object: Object,
        handle: u64,
    ) {
        // A device has one default queue, and each further creation retains it.
        let handles = &mut self.states[process].handles;
        if object == Object::Queue
            && creation.flags & opencl_sys::CL_QUEUE_ON_DEVICE_DEFAULT != 0
            && handles.live(object, handle).is_some_and(|it| it.references > 0)
        {
            return handles.retain(object, handle);
        }
        let created = Some(call);
        let identity = match (object, creation.context, &creation.memory) {
            (Object::Context, ..) => Identity::Context(self.new_context(process, created)),
            (Object::Queue, Some(context), _) => {
                let device = self.device(process, creation.device);
                Identity::Queue(self.new_queue(context, device, creation.flags, created))
            }
            (Object::Memory | Object::Shared, context, Some(new)) => {
                let memory = self.new_memory(process, new, handle, created);
                self.model.memories[memory].context = context;
                Identity::Memory(memory)
            }
            (Object::Program, ..) => {
                let Creation { brings_variables, context, linked, .. } = *creation;
                Identity::Program(self.new_program(call, context, brings_variables, linked))
            }
            (Object::Kernel, ..) => {
                let kernel = self.new_kernel(creation.cloned, created);
                let program = &mut self.kernels[kernel].program;
                *program = program.or(creation.program);
                self.model.kernels[kernel].program = program.map(|id| self.programs[id].created);
                Identity::Kernel(kernel)
            }
            (Object::Event, ..)
                if self.model.calls[call].function == Function::clCreateUserEvent =>
            {
                Identity::Event(Event::User(self.model.user_events.push(UserEvent {
                    created: call,
                    set: None,
                    may_be_set: false,
                })))
            }
            (Object::Event, ..) => {
                Identity::Event(Event::Unknown(self.model.unknown_events.push(call)))
            }
            (Object::Semaphore, ..) => {
                Identity::Semaphore((!creation.is_external).then(|| self.new_semaphore()))
            }
            (Object::CommandBuffer, ..) => Identity::CommandBuffer(creation.queue),
            _ => Identity::Plain,
        };
        self.states[process].handles.bind(object, handle, identity, creation.context, created);
    }

    /// Binds an unknown object.
    pub fn bind_unknown(
        &mut self,
        process: usize,
        object: Object,
        handle: u64,
        identity: Identity,
    ) {
        self.states[process].handles.bind(object, handle, identity, None, None);
    }

    fn new_context(&mut self, process: usize, created: Option<CallId>) -> ContextId {
        let process = self.process(process);
        self.model.contexts.push(Context { process, devices: Vec::new(), created })
    }

    fn new_device(
        &mut self,
        process: usize,
        [name, version, driver, platform, platform_version]: [String; 5],
        cpu: bool,
    ) -> Device {
        Device {
            timing_cost: 0,
            process: self.process(process),
            name,
            version,
            driver,
            platform,
            platform_version,
            cpu,
            compute_units: 0,
        }
    }

    fn new_queue(
        &mut self,
        context: ContextId,
        device: DeviceId,
        flags: u64,
        created: Option<CallId>,
    ) -> QueueId {
        let out_of_order = flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0;
        self.out_of_order.push(out_of_order);
        self.model.queues.push(Queue {
            context,
            device,
            out_of_order,
            profiles: flags & CL_QUEUE_PROFILING_ENABLE != 0,
            created,
            label: None,
            commands: Vec::new(),
        })
    }

    fn new_semaphore(&mut self) -> SemaphoreId {
        self.semaphores += 1;
        SemaphoreId::new(self.semaphores - 1)
    }

    fn context(&mut self, process: usize, handle: u64) -> ContextId {
        if let Some(Identity::Context(context)) =
            self.states[process].handles.identity(Object::Context, handle)
        {
            return context;
        }
        let context = self.new_context(process, None);
        self.bind_unknown(process, Object::Context, handle, Identity::Context(context));
        context
    }

    pub fn device(&mut self, process: usize, handle: u64) -> DeviceId {
        if let Some(Identity::Device(device)) =
            self.states[process].handles.identity(Object::Device, handle)
        {
            return device;
        }
        let unknown =
            self.new_device(process, [UNKNOWN_DEVICE, "", "", "", ""].map(Into::into), false);
        let device = self.model.devices.push(unknown);
        let identity = Identity::Device(device);
        if !self.states[process].handles.identify(Object::Device, handle, identity) {
            self.bind_unknown(process, Object::Device, handle, identity);
        }
        device
    }

    #[inline]
    pub fn known_queue(&self, process: usize, handle: u64) -> Option<QueueId> {
        match self.states[process].handles.identity(Object::Queue, handle)? {
            Identity::Queue(queue) => Some(queue),
            _ => None,
        }
    }

    #[inline]
    pub fn queue(&mut self, process: usize, handle: u64) -> QueueId {
        self.known_queue(process, handle).unwrap_or_else(|| {
            // Its description follows the call's return, and replaces these two.
            let queue = self.new_queue(ContextId::new(0), DeviceId::new(0), 0, None);
            self.undescribed.insert(queue, process);
            self.bind_unknown(process, Object::Queue, handle, Identity::Queue(queue));
            queue
        })
    }

    pub fn context_of(&self, queue: QueueId) -> Option<ContextId> {
        (!self.undescribed.contains_key(&queue)).then(|| self.model.queues[queue].context)
    }

    #[inline]
    pub fn event(&mut self, process: usize, handle: u64, call: CallId) -> Event {
        if let Some(Identity::Event(event)) =
            self.states[process].handles.identity(Object::Event, handle)
        {
            return event;
        }
        let event = Event::Unknown(self.model.unknown_events.push(call));
        self.bind_unknown(process, Object::Event, handle, Identity::Event(event));
        event
    }

    /// `None` if something outside the trace may signal it, or take its signal.
    pub fn semaphore(&self, process: usize, handle: u64) -> Option<SemaphoreId> {
        match self.states[process].handles.identity(Object::Semaphore, handle)? {
            Identity::Semaphore(semaphore) => semaphore,
            _ => None,
        }
    }

    pub fn describe_device(&mut self, process: usize, fields: &mut Fields) {
        let [handle, kind] = fields.numbers();
        let texts = std::array::from_fn(|_| fields.text().unwrap_or_default());
        let mut described = self.new_device(process, texts, kind & CL_DEVICE_TYPE_CPU != 0);
        described.compute_units = fields.number() as u32;
        let device = self.device(process, handle);
        let known = &mut self.model.devices[device];
        if known.name == UNKNOWN_DEVICE {
            *known = described;
        } else if (&known.name, &known.platform) != (&described.name, &described.platform) {
            let other = self.model.devices.push(described);
            self.bind_unknown(process, Object::Device, handle, Identity::Device(other));
        }
    }

    pub fn describe_context(&mut self, process: usize, fields: &mut Fields) {
        let context = self.context(process, fields.number());
        let devices =
            fields.rest().into_iter().map(|handle| self.device(process, handle)).collect();
        self.model.contexts[context].devices = devices;
    }

    pub fn describe_queue(&mut self, process: usize, fields: &mut Fields) {
        let [handle, context, device, flags] = fields.numbers();
        if let Some(queue) = self
            .known_queue(process, handle)
            .filter(|queue| self.undescribed.remove(queue).is_some())
        {
            // The driver has just named the context, so it lives even if the program let it go.
            self.states[process].handles.hand_back(Object::Context, context);
            self.complete_queue(process, queue, [context, device, flags]);
        }
    }

    /// Gives an unknown queue its context, device and ordering.
    pub fn complete_queue(
        &mut self,
        process: usize,
        id: QueueId,
        [context, device, flags]: [u64; 3],
    ) {
        let (context, device) = (self.context(process, context), self.device(process, device));
        let out_of_order = flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0;
        let queue = &mut self.model.queues[id];
        (queue.context, queue.device, queue.out_of_order, self.out_of_order[id]) =
            (context, device, out_of_order, out_of_order);
        for &command in &queue.commands {
            self.model.commands[command].out_of_order = out_of_order;
        }
    }

    pub fn label(&mut self, process: usize, fields: &mut Fields) {
        let (kind, handle, label) = (HandleType(fields.byte()), fields.number(), fields.text());
        let handles = &self.states[process].handles;
        let named = kind.object().and_then(|object| handles.identity(object, handle));
        match named.or_else(|| handles.identity(Object::Shared, handle)) {
            Some(Identity::Queue(queue)) => self.model.queues[queue].label = label,
            Some(Identity::Memory(memory)) => self.model.memories[memory].label = label,
            _ => self.note(ModelNote::NamedUnknownObject),
        }
    }
}

/// Each type of handle is a property of its own, so any that is not known to be plain counts.
fn is_external_semaphore(arguments: &Arguments) -> bool {
    // Early versions of the extension listed a semaphore's devices as those of memory are.
    let plain = [
        u64::from(CL_SEMAPHORE_TYPE_KHR),
        u64::from(CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR),
        CL_MEM_DEVICE_HANDLE_LIST_KHR,
    ];
    arguments.properties().any(|(name, values)| !values.is_empty() && !plain.contains(&name))
}

holds_ids! { Creation { cloned, memory } }
