//! The causes of a failure that lie in the state of the program's objects. Each is given only for
//! an error that OpenCL lists for it.

use crate::model::build::Builder;
use crate::model::build::handles::{Entry, Identity};
use crate::model::*;
use crate::trace::Arguments;
use crate::wire::{Action, Role, Side};
use opencl_sys::*;

/// Each handle among the arguments, with its argument's name.
pub fn handles(arguments: &Arguments) -> impl Iterator<Item = (&'static str, Object, u64)> {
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

/// Whether an error says that a handle is no object of this type.
fn refuses(error: i32, object: Object) -> bool {
    matches!(
        (error, object),
        (CL_INVALID_CONTEXT, Object::Context)
            | (CL_INVALID_MEM_OBJECT, Object::Memory)
            | (CL_INVALID_PROGRAM, Object::Program)
            | (CL_INVALID_KERNEL, Object::Kernel)
            | (CL_INVALID_EVENT | CL_INVALID_EVENT_WAIT_LIST, Object::Event)
    )
}

impl Builder<'_> {
    pub(super) fn cause(
        &self,
        process: usize,
        arguments: &Arguments,
        failure: &Failure,
    ) -> Option<FailureCause> {
        let Failure { error, ref request, .. } = *failure;
        let function = arguments.function;
        let memory = || self.known_memory(process, arguments.get(Role::Of(Object::Memory)));
        let by_error = || match (error, function) {
            (CL_INVALID_EVENT_WAIT_LIST, _) | (CL_INVALID_VALUE, Function::clWaitForEvents) => {
                list_length(arguments)
            }
            (CL_INVALID_KERNEL_ARGS, _) => {
                let kernel = request.kernel?;
                let indices = Vec::from_iter(self.kernels[kernel].unset());
                (!indices.is_empty()).then_some(FailureCause::UnsetArguments { kernel, indices })
            }
            (CL_INVALID_PROGRAM_EXECUTABLE, _) => {
                self.is_unbuilt(process, arguments).then_some(FailureCause::Unbuilt)
            }
            (CL_INVALID_MEM_OBJECT, Function::clCreateSubBuffer) => memory()
                .filter(|&it| self.model.memories[it].kind == MemoryKind::SubBuffer)
                .map(FailureCause::NestedSubBuffer),
            (CL_INVALID_MEM_OBJECT, _) => self.wrong_kind(process, arguments),
            (
                CL_INVALID_VALUE | CL_INVALID_QUEUE_PROPERTIES,
                Function::clCreateCommandQueueWithProperties,
            ) => {
                let flags = 1..=CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;
                let mut names = arguments.list(Role::Properties).iter().copied().step_by(2);
                names.find(|name| flags.contains(name)).map(FailureCause::FlagAsProperty)
            }
            (CL_INVALID_VALUE, Function::clEnqueueUnmapMemObject) => {
                let key = (arguments.get(Role::Of(Object::Memory)), arguments.get(Role::Pointer));
                let is_mapped = self.states[process].memory.is_mapped(key);
                memory()
                    .filter(|_| !is_mapped && self.is_whole(process))
                    .map(FailureCause::NotMapped)
            }
            (CL_INVALID_VALUE | CL_INVALID_BUFFER_SIZE, _) => empty_region(arguments)
                .or_else(|| short_pitch(arguments))
                .or_else(|| self.past_end(process, arguments))
                .or_else(|| self.wider_than_parent(memory()?, arguments)),
            (CL_INVALID_OPERATION, Function::clSetUserEventStatus) => {
                match self.states[process].handles.identity(Object::Event, arguments.at(0))? {
                    Identity::Event(Event::User(event)) => {
                        Some(FailureCause::AlreadySet(self.model.user_events[event].set?.0))
                    }
                    _ => None,
                }
            }
            (CL_INVALID_OPERATION, _) => self.host_access(process, arguments),
            _ => None,
        };
        self.bad_handle(process, arguments, error).or_else(by_error)
    }

    /// Whether none of a process's calls is missing so far, so that what was not seen did not happen.
    pub(super) fn is_whole(&self, process: usize) -> bool {
        self.states[process].id.is_some_and(|id| !self.model.processes[id].incomplete)
    }

    fn bad_handle(
        &self,
        process: usize,
        arguments: &Arguments,
        error: i32,
    ) -> Option<FailureCause> {
        let (known, mut needs) = (&self.states[process].handles, None);
        // An allocation that the host shares needs no device.
        let may_be_null = |object| match object {
            Object::Device => arguments.function == Function::clSharedMemAllocINTEL,
            _ => object == Object::Shared,
        };
        handles(arguments).find_map(|(argument, object, handle)| match known.last(object, handle) {
            None if handle == 0 => {
                (!may_be_null(object)).then_some(FailureCause::Null { argument, object })
            }
            None => {
                // An extension that is not recorded may have made it.
                let is_known = self.is_whole(process) && self.unknown_extensions.is_empty();
                let is = Object::ALL.into_iter().find(|&it| known.live(it, handle).is_some());
                (is_known && refuses(error, object)).then_some(FailureCause::NoSuchObject {
                    argument,
                    object,
                    is,
                })
            }
            Some(&Entry { released: Some(by), .. }) => Some(FailureCause::Released { object, by }),
            Some(entry) => {
                let has = entry.context?;
                let needs = *needs.get_or_insert(has);
                (has != needs).then_some(FailureCause::OtherContext { object, has, needs })
            }
        })
    }

    fn wrong_kind(&self, process: usize, arguments: &Arguments) -> Option<FailureCause> {
        [Side::Src, Side::Dst].into_iter().find_map(|side| {
            let index = arguments.function.position(Role::Mem(side))?;
            let argument = arguments.function.signature().argument_names[index];
            let memory = self.known_memory(process, arguments.at(index))?;
            self.model.memories[memory].created?;
            let is_wrong = match self.model.memories[memory].kind {
                MemoryKind::Buffer | MemoryKind::SubBuffer => argument.ends_with("image"),
                MemoryKind::Image => argument.ends_with("buffer"),
                _ => false,
            };
            is_wrong.then_some(FailureCause::WrongKind { argument, memory })
        })
    }

    fn past_end(&self, process: usize, arguments: &Arguments) -> Option<FailureCause> {
        let beyond = |memory: MemoryId, end: u64| {
            let size = self.model.memories[memory].size;
            (size != 0 && end > size).then_some(FailureCause::PastEnd { memory, end })
        };
        if let &[offset, size] = arguments.list(Role::SubRange) {
            let parent = self.known_memory(process, arguments.at(0))?;
            return beyond(parent, offset.saturating_add(size));
        }
        [Side::Src, Side::Dst].into_iter().find_map(|side| {
            let memory = self.known_memory(process, arguments.find(Role::Mem(side))?)?;
            let Some(sizes) = self.layouts[memory].image_size else {
                return beyond(
                    memory,
                    self.region(process, arguments, side, Some(memory), 0).end(),
                );
            };
            let [origin, extent] =
                [Role::Origin(side), Role::Extent].map(|it| arguments.triple(it));
            (0..3).find_map(|axis| {
                let (end, size) = (origin[axis].saturating_add(extent[axis]), sizes[axis]);
                (end > size).then_some(FailureCause::PastEdge { memory, axis, end, size })
            })
        })
    }

    fn forbidden(&self, memory: MemoryId, flags: u64) -> Option<FailureCause> {
        let flag = self.model.memories[memory].flags & flags;
        (flag != 0).then_some(FailureCause::Forbidden { memory, flag })
    }

    fn host_access(&self, process: usize, arguments: &Arguments) -> Option<FailureCause> {
        let flags = arguments.get(Role::Flags);
        let (side, reads, writes) = match arguments.function.action() {
            Action::Enqueue(Kind::Read) => (Side::Src, true, false),
            Action::Enqueue(Kind::Write) => (Side::Dst, false, true),
            Action::Enqueue(Kind::Map) => {
                (Side::Src, flags & CL_MAP_READ != 0, flags > CL_MAP_READ)
            }
            _ => return None,
        };
        let forbidding = CL_MEM_HOST_NO_ACCESS
            | if reads { CL_MEM_HOST_WRITE_ONLY } else { 0 }
            | if writes { CL_MEM_HOST_READ_ONLY } else { 0 };
        self.forbidden(self.known_memory(process, arguments.find(Role::Mem(side))?)?, forbidding)
    }

    /// A sub-buffer may not allow what its parent forbids.
    fn wider_than_parent(&self, parent: MemoryId, arguments: &Arguments) -> Option<FailureCause> {
        let flags = arguments.get(Role::Flags);
        let narrower = [
            (CL_MEM_READ_WRITE | CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY),
            (CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY, CL_MEM_READ_ONLY),
            (CL_MEM_HOST_READ_ONLY, CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS),
            (CL_MEM_HOST_WRITE_ONLY, CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS),
        ];
        let mut asked = narrower.into_iter().filter(|&(wanted, _)| flags & wanted != 0);
        asked.find_map(|(_, forbidding)| self.forbidden(parent, forbidding))
    }
}

fn empty_region(arguments: &Arguments) -> Option<FailureCause> {
    let axis = arguments.list(Role::Extent).iter().position(|&size| size == 0)?;
    Some(FailureCause::EmptyRegion { axis })
}

/// An image's region counts pixels, whose size is not at hand.
fn short_pitch(arguments: &Arguments) -> Option<FailureCause> {
    let function = arguments.function;
    let width =
        *arguments.list(Role::Extent).first().filter(|_| function.name().ends_with("Rect"))?;
    [Side::Src, Side::Dst].into_iter().find_map(|side| {
        let index = function.position(Role::RowPitch(side))?;
        let (argument, pitch) = (function.signature().argument_names[index], arguments.at(index));
        (1..width).contains(&pitch).then_some(FailureCause::ShortPitch { argument, pitch, width })
    })
}

fn list_length(arguments: &Arguments) -> Option<FailureCause> {
    let function = arguments.function;
    let index = function.position(Role::List(Object::Event))?;
    let (count, is_given) = (arguments.at(index - 1), arguments.at(index) != 0);
    let argument = function.signature().argument_names[index];
    let is_wrong = match count {
        0 => is_given || function == Function::clWaitForEvents,
        _ => !is_given,
    };
    is_wrong.then_some(FailureCause::ListLength { argument, count })
}
