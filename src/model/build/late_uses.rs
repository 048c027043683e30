//! Calls that name an object after the program's last release of it.
//!
//! The address may by then belong to an object whose creation was not seen, and the driver may
//! have handed the old one back. Where either is possible, only the driver's refusal counts.

use super::Builder;
use super::handles::{Entry, Identity};
use crate::model::*;
use crate::trace::Arguments;
use crate::wire::{Action, Role, Side};
use Function::*;
use opencl_sys::*;

/// How many of the latest callbacks are searched for one that is still running.
const RECENT_CALLBACKS: usize = 256;

/// For each type, whether a process has shown signs of objects that its trace lacks.
pub type UnseenObjects = [bool; Object::COUNT];

/// Whether a function that is not recorded may make, retain or hand back an object of this type.
fn may_give(function: &str, object: Object) -> bool {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|it| function.starts_with(it));
    match () {
        () if Unrecorded::is_inert(function) || starts(&["clRelease"]) => false,
        () if starts(&["clEnqueue"]) => object == Object::Event,
        () if starts(&["clGet"]) => matches!(object, Object::Context | Object::Queue),
        () => true,
    }
}

/// Whether an error says that an object of this type is invalid.
fn refuses(object: Object, error: i32) -> bool {
    const CL_INVALID_COMMAND_BUFFER_KHR: i32 = -1138;
    const CL_INVALID_SEMAPHORE_KHR: i32 = -1142;
    match object {
        Object::Device => error == CL_INVALID_DEVICE,
        Object::Context => error == CL_INVALID_CONTEXT,
        Object::Queue => error == CL_INVALID_COMMAND_QUEUE,
        Object::Memory => error == CL_INVALID_MEM_OBJECT,
        Object::Sampler => error == CL_INVALID_SAMPLER,
        Object::Program => error == CL_INVALID_PROGRAM,
        Object::Kernel => error == CL_INVALID_KERNEL,
        Object::Event => matches!(error, CL_INVALID_EVENT | CL_INVALID_EVENT_WAIT_LIST),
        Object::Semaphore => error == CL_INVALID_SEMAPHORE_KHR,
        Object::CommandBuffer => error == CL_INVALID_COMMAND_BUFFER_KHR,
        // No error says only that.
        _ => false,
    }
}

/// The address that a call takes to lie in SVM or USM. A copy may have host memory at either end.
fn shared_address(arguments: &Arguments) -> Option<u64> {
    let role = match arguments.function.action() {
        Action::Other if arguments.find(Role::Index).is_some() => Role::Pointer,
        Action::Enqueue(Kind::Unmap) if arguments.find(Role::Of(Object::Memory)).is_none() => {
            Role::Pointer
        }
        Action::Enqueue(Kind::Map) => Role::Ptr(Side::Src),
        Action::Enqueue(Kind::Fill) => Role::Ptr(Side::Dst),
        _ => return None,
    };
    arguments.find(role)
}

/// A call that has just begun.
#[derive(Clone, Copy)]
struct Use {
    process: usize,
    call: CallId,
    result: Option<i32>,
}

impl Builder<'_> {
    /// Looks at every object that a call names, before the call has any effect.
    #[inline]
    pub fn find_late_uses(
        &mut self,
        process: usize,
        call: CallId,
        arguments: &Arguments,
        result: Option<i32>,
    ) {
        let (used, function) = (Use { process, call, result }, arguments.function);
        for (index, &role) in function.signature().roles.iter().enumerate() {
            match role {
                Role::Of(object) => self.use_handle(used, object, arguments.at(index)),
                Role::Mem(_) => self.use_handle(used, Object::Memory, arguments.at(index)),
                Role::List(object) => {
                    for &handle in arguments.list_at(index) {
                        self.use_handle(used, object, handle);
                    }
                }
                Role::ArgValue => {
                    if let Some((object, handle)) = self.object_in_argument(process, arguments) {
                        self.use_handle(used, object, handle);
                    }
                }
                _ => {}
            }
        }
        if let Some(address) = shared_address(arguments)
            && self.states[process].memory.find(address).is_none()
        {
            self.use_handle(used, Object::Shared, address);
        }
        if function.action() == Action::Enqueue(Kind::Kernel) {
            self.use_arguments(used, arguments.get(Role::Of(Object::Kernel)));
        }
        // These may give the program an object that their records lack.
        let unseen = &mut self.states[process].unseen_objects;
        if matches!(
            function,
            clGetSemaphoreInfoKHR | clGetCommandBufferInfoKHR | clGetAcceleratorInfoINTEL
        ) {
            (unseen[Object::Context as usize], unseen[Object::Queue as usize]) = (true, true);
        } else if result == Some(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) {
            unseen[Object::Event as usize] |= arguments.get(Role::EventOut) != 0;
        }
    }

    #[inline]
    fn use_handle(&mut self, used: Use, object: Object, handle: u64) {
        let state = &mut self.states[used.process];
        match state.handles.last(object, handle) {
            Some(&entry) if entry.given_up.is_some() => self.use_late(used, object, handle, entry),
            // Root devices are never created.
            None if handle != 0 && used.result == Some(0) && object != Object::Device => {
                state.unseen_objects[object as usize] |=
                    object != Object::Event || !state.periods.has_paused()
            }
            _ => {}
        }
    }

    #[cold]
    fn use_late(&mut self, used: Use, object: Object, handle: u64, entry: Entry) {
        // Nobody knows how many references an unknown object had.
        let (Some(created), Some(released)) = (entry.created, entry.given_up) else { return };
        let Use { process, call, result } = used;
        let function = self.model.calls[call].function;
        let releases = function.action() == Action::Release
            || matches!(function, clReleaseDevice | clReleaseDeviceEXT);
        let refused = result.is_some_and(|error| refuses(object, error));
        let is_borrowed = entry.queried || self.is_in_callback(process, entry.identity);
        if is_borrowed && !releases && !refused {
            return;
        }
        let late = LateUse { call, object, created, released, argument: None, refused };
        self.model.misuses.late_uses.push(late);
        // It is the old object and no unknown one, unless that is an address of the host's.
        if result.unwrap_or(0) == 0 && object != Object::Shared && self.sees_all(process, object) {
            self.states[process].handles.hand_back(object, handle);
        }
    }

    /// A kernel holds no reference to its arguments.
    fn use_arguments(&mut self, used: Use, kernel: u64) {
        let handles = &self.states[used.process].handles;
        let Some(Identity::Kernel(kernel)) = handles.identity(Object::Kernel, kernel) else {
            return;
        };
        for (index, setting) in self.kernels[kernel].settings.iter().enumerate() {
            let Some((setting, (object, handle, created))) =
                setting.and_then(|it| Some((it, it.object?)))
            else {
                continue;
            };
            let released = match handles.last(object, handle) {
                Some(entry) if entry.created == Some(created) => {
                    entry.given_up.filter(|_| !entry.queried)
                }
                _ => setting.memory.and_then(|memory| self.model.memories[memory].released),
            };
            self.model.misuses.late_uses.extend(released.map(|released| LateUse {
                call: used.call,
                object,
                created,
                released,
                argument: Some((index as u32, setting.call)),
                refused: used.result.is_some_and(|error| refuses(object, error)),
            }));
        }
    }

    /// Whether a callback that is running may have been handed the object.
    fn is_in_callback(&self, process: usize, identity: Identity) -> bool {
        let model = &self.model;
        let mut recent = model.callbacks.iter().rev().take(RECENT_CALLBACKS);
        recent.any(|callback| {
            callback.end.is_none()
                && Some(model.threads[callback.thread].process) == self.states[process].id
                && match (callback.kind, identity) {
                    (CallbackKind::EventStatus, Identity::Event(event)) => {
                        callback.event == Some(event)
                    }
                    (CallbackKind::Build, Identity::Program(_)) => true,
                    (CallbackKind::SvmFree, Identity::Queue(_)) => true,
                    _ => false,
                }
        })
    }

    pub fn sees_all(&self, process: usize, object: Object) -> bool {
        let state = &self.states[process];
        // A forked child keeps the addresses of functions that its parent looked up.
        !state.unseen_objects[object as usize]
            && !self.unknown_extensions.iter().any(|function| may_give(function, object))
            && state.id.is_some_and(|id| !self.model.processes[id].incomplete)
    }

    /// Signs of unseen objects count wherever in the trace they are.
    pub fn drop_unproven_late_uses(&mut self) {
        let mut uses = std::mem::take(&mut self.model.misuses.late_uses);
        let states = (0..self.states.len()).filter_map(|it| Some((self.states[it].id?, it)));
        let states: rustc_hash::FxHashMap<_, _> = states.collect();
        uses.retain(|late| {
            let process = self.model.threads[self.model.calls[late.call].thread].process;
            !self.model.processes[process].incomplete
                && (late.refused || self.sees_all(states[&process], late.object))
        });
        self.model.misuses.late_uses = uses;
    }
}
