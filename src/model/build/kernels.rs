//! Kernels' arguments, which a launch takes as they are at its enqueue.

use super::handles::Identity;
use super::{Builder, intern};
use crate::model::*;
use crate::trace::{Arguments, Fields};
use crate::wire::{ArgumentUse, Role};
use index_vec::IndexVec;
use opencl_sys::{self as cl, CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY};

const MOST_ARGUMENTS: u64 = 4096;
/// These list the allocations into which a kernel follows pointers.
const POINTER_LISTS: [u32; 3] = [
    cl::CL_KERNEL_EXEC_INFO_SVM_PTRS,
    cl::CL_KERNEL_EXEC_INFO_SVM_PTRS_ARM,
    cl::CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL,
];
/// These let it follow pointers into any allocation, or into buffers whose addresses we lack.
const UNKNOWN_POINTERS: [u32; 7] = [
    cl::CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM,
    cl::CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM_ARM,
    cl::CL_KERNEL_EXEC_INFO_SVM_INDIRECT_ACCESS_KHR,
    cl::CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL,
    cl::CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL,
    cl::CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL,
    cl::CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT,
];

#[derive(Clone, Copy, PartialEq)]
enum Argument {
    Unset,
    Value,
    Memory(MemoryId),
    /// An address outside every known allocation, as with system SVM.
    Pointer,
}

#[derive(Clone, Default)]
pub struct KernelState {
    pub program: Option<super::programs::ProgramId>,
    arguments: Vec<Argument>,
    pub settings: Vec<Option<super::settings::Setting>>,
    uses: Vec<ArgumentUse>,
    /// Allocations that it reaches through pointers, as the program declared.
    indirect: Vec<MemoryId>,
    /// Whether the program let it follow pointers beyond those.
    follows_any_pointer: bool,
    /// What a launch touches, until an argument changes.
    accesses: Option<AccessSetId>,
}

impl KernelState {
    pub fn unset(&self) -> impl Iterator<Item = u32> {
        (0..).zip(&self.arguments).filter(|(_, it)| **it == Argument::Unset).map(|it| it.0)
    }

    pub fn unset_arguments(&mut self) {
        self.arguments.fill(Argument::Unset);
        self.settings.clear();
        self.indirect.clear();
        self.accesses = None;
    }

    pub fn use_of(&self, index: usize) -> ArgumentUse {
        self.uses.get(index).copied().unwrap_or(ArgumentUse::Unknown)
    }
}

impl Builder<'_> {
    pub fn new_kernel(&mut self, cloned: Option<KernelId>, created: Option<CallId>) -> KernelId {
        self.kernels.push(cloned.map(|source| self.kernels[source].clone()).unwrap_or_default());
        let name = self.name(Kind::Kernel, "unknown kernel");
        self.model.kernels.push(Kernel { name, created, program: None, has_local_argument: false })
    }

    #[inline]
    pub fn kernel(&mut self, process: usize, handle: u64) -> KernelId {
        if let Some(Identity::Kernel(kernel)) =
            self.states[process].handles.identity(Object::Kernel, handle)
        {
            return kernel;
        }
        let kernel = self.new_kernel(None, None);
        self.bind_unknown(process, Object::Kernel, handle, Identity::Kernel(kernel));
        kernel
    }

    pub fn describe_kernel(&mut self, process: usize, fields: &mut Fields) {
        use ArgumentUse::*;
        let kernel = self.kernel(process, fields.number());
        if let Some(name) = fields.text().filter(|name| !name.is_empty()) {
            self.model.kernels[kernel].name = self.name(Kind::Kernel, &name);
        }
        let state = &mut self.kernels[kernel];
        state.arguments.resize(fields.number().min(MOST_ARGUMENTS) as usize, Argument::Unset);
        let known = |number| {
            [Value, ReadOnly, WriteOnly, ReadWrite]
                .into_iter()
                .find(|&known| known as u64 == number)
        };
        state.uses =
            fields.rest().into_iter().map(|number| known(number).unwrap_or(Unknown)).collect();
    }

    pub fn set_argument(&mut self, process: usize, call: CallId, arguments: &Arguments) {
        let kernel = self.kernel(process, arguments.at(0));
        let shared = |address| self.states[process].memory.find(address).map(|(memory, _)| memory);
        if arguments.find(Role::Index).is_none() {
            let (name, state) = (arguments.get(Role::Param) as u32, &mut self.kernels[kernel]);
            if POINTER_LISTS.contains(&name) {
                let addresses = arguments.list(Role::Words);
                state.indirect = addresses.iter().filter_map(|&address| shared(address)).collect();
                state.follows_any_pointer |= state.indirect.len() < addresses.len();
                state.accesses = None;
            }
            // The value is not recorded, but programs set these only to switch them on.
            state.follows_any_pointer |= UNKNOWN_POINTERS.contains(&name);
            return;
        }
        let index = arguments.get(Role::Index).min(MOST_ARGUMENTS) as usize;
        let memory = match (arguments.list(Role::ArgValue), self.kernels[kernel].use_of(index)) {
            ([], _) => arguments.find(Role::Pointer).and_then(shared),
            ([0], _) | (_, ArgumentUse::Value) => None,
            // Eight bytes that equal a live object's address are that object.
            ([handle, ..], ArgumentUse::Unknown) => self.known_memory(process, *handle),
            ([handle, ..], _) => Some(self.memory(process, *handle)),
        };
        let argument = match memory {
            Some(memory) => Argument::Memory(memory),
            None if arguments.get(Role::Pointer) != 0 => Argument::Pointer,
            None => Argument::Value,
        };
        self.note_setting(process, call, arguments, (kernel, index), memory);
        // A NULL buffer may be given in the same way.
        self.model.kernels[kernel].has_local_argument |= arguments.find(Role::ArgValue) == Some(0);
        let state = &mut self.kernels[kernel];
        if state.arguments.len() <= index {
            state.arguments.resize(index + 1, Argument::Unset);
        }
        if std::mem::replace(&mut state.arguments[index], argument) != argument {
            state.accesses = None;
        }
    }

    pub fn kernel_accesses(&mut self, kernel: KernelId) -> AccessSetId {
        let state = &self.kernels[kernel];
        if let Some(known) = state.accesses {
            return known;
        }
        let named =
            state.arguments.iter().enumerate().filter_map(|(index, argument)| match argument {
                Argument::Memory(memory) => Some((*memory, state.use_of(index))),
                _ => None,
            });
        let all = named.chain(state.indirect.iter().map(|&memory| (memory, ArgumentUse::Unknown)));
        let accesses: Vec<_> =
            all.filter_map(|(memory, declared)| self.kernel_access(memory, declared)).collect();
        *self.kernels[kernel].accesses.insert(intern(
            &mut self.access_sets,
            &mut self.model.access_sets,
            &accesses[..],
        ))
    }

    /// Whether a launch may touch more than [`kernel_accesses`](Self::kernel_accesses) lists.
    pub fn has_unknown_memory(&self, kernel: KernelId) -> bool {
        let state = &self.kernels[kernel];
        let unknown = |argument: &Argument| match *argument {
            Argument::Unset | Argument::Pointer => true,
            Argument::Memory(memory) => self.model.memories[memory].kind == MemoryKind::Pipe,
            Argument::Value => false,
        };
        state.follows_any_pointer
            || self.model.kernels[kernel].created.is_none()
            || state.arguments.iter().any(unknown)
    }

    /// Nothing enforces `CL_MEM_READ_ONLY`, and programs do give it from the host's side. So it is
    /// believed only of memory that the host never reads back, which the whole trace must show.
    pub fn apply_read_only_flags(&mut self) {
        let Model { access_sets, memories, .. } = &mut self.model;
        for access in access_sets.iter_mut().flatten() {
            if is_flagged(memories, access)
                && !self.layouts[memories[access.memory].root].is_read_back
            {
                (access.mode, access.by_flag) = (Mode::Read, true);
            }
        }
    }

    /// At the end of a batch, which could not know what the host will read back.
    pub fn note_beliefs(&mut self) {
        let Model { access_sets, memories, .. } = &self.model;
        for access in access_sets.iter().flatten().filter(|it| is_flagged(memories, it)) {
            let layout = &mut self.layouts[memories[access.memory].root];
            layout.was_believed |= !layout.is_read_back;
        }
    }

    pub fn read_back(&mut self, memory: MemoryId) {
        let root = self.model.memories[memory].root;
        self.layouts[root].is_read_back = true;
        if self.layouts[root].was_believed {
            self.hindsight.insert(self.model.number(root));
        }
    }

    /// `None` for a pipe, which kernels are meant to share.
    pub fn kernel_access(&self, memory: MemoryId, declared: ArgumentUse) -> Option<Access> {
        let flags = self.model.memories[memory].flags;
        let mode = match declared {
            ArgumentUse::ReadOnly => Mode::Read,
            ArgumentUse::WriteOnly => Mode::Write,
            _ if flags & CL_MEM_WRITE_ONLY != 0 => Mode::Write,
            _ => Mode::MaybeWrite,
        };
        let Memory { kind, offset, size, .. } = self.model.memories[memory];
        // An object of unknown size may be any size.
        let region = Region::linear(offset, if size == 0 { u64::MAX } else { size });
        (kind != MemoryKind::Pipe).then_some(Access {
            memory,
            region,
            mode,
            exact: false,
            by_flag: false,
        })
    }
}

/// Whether only its object's flag says that an access does not write.
fn is_flagged(memories: &IndexVec<MemoryId, Memory>, access: &Access) -> bool {
    access.mode == Mode::MaybeWrite && memories[access.memory].flags & CL_MEM_READ_ONLY != 0
}

impl Ids for Argument {
    fn ids(&mut self, rows: &mut Rows) {
        if let Self::Memory(memory) = self {
            memory.ids(rows);
        }
    }
}

holds_ids! { KernelState { arguments, settings, indirect, accesses } }
