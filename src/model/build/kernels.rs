//! Kernels' arguments, which a launch takes as they are at its enqueue.

use super::handles::Identity;
use super::{Builder, intern};
use crate::model::*;
use crate::trace::{Arguments, Fields};
use crate::wire::{ArgumentUse, Role};
use cl_sys::{CL_KERNEL_EXEC_INFO_SVM_PTRS, CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY};

const MOST_ARGUMENTS: u64 = 4096;
const CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL: u32 = 0x4203;

#[derive(Clone, Copy, PartialEq)]
enum Argument {
    Unset,
    Value,
    Memory(MemoryId),
}

#[derive(Clone, Default)]
pub struct KernelState {
    arguments: Vec<Argument>,
    uses: Vec<ArgumentUse>,
    /// Allocations that it reaches through pointers, as the program declared.
    indirect: Vec<MemoryId>,
    /// What a launch touches, until an argument changes.
    accesses: Option<AccessSetId>,
}

impl KernelState {
    pub fn first_unset(&self) -> Option<usize> {
        self.arguments.iter().position(|&argument| argument == Argument::Unset)
    }

    fn use_of(&self, index: usize) -> ArgumentUse {
        self.uses.get(index).copied().unwrap_or(ArgumentUse::Unknown)
    }
}

impl Builder<'_> {
    pub fn new_kernel(&mut self, cloned: Option<KernelId>, created: Option<CallId>) -> KernelId {
        self.kernels.push(cloned.map(|source| self.kernels[source].clone()).unwrap_or_default());
        let name = self.name("unknown kernel");
        self.model.kernels.push(Kernel { name, created })
    }

    #[inline]
    pub fn kernel(&mut self, process: usize, handle: u64) -> KernelId {
        if let Some(Identity::Kernel(kernel)) =
            self.images[process].handles.identity(Object::Kernel, handle)
        {
            return kernel;
        }
        let kernel = self.new_kernel(None, None);
        self.adopt(process, Object::Kernel, handle, Identity::Kernel(kernel));
        kernel
    }

    pub fn describe_kernel(&mut self, process: usize, fields: &mut Fields) {
        use ArgumentUse::*;
        let kernel = self.kernel(process, fields.number());
        if let Some(name) = fields.text().filter(|name| !name.is_empty()) {
            self.model.kernels[kernel].name = self.name(&name);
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

    pub fn set_argument(&mut self, process: usize, arguments: &Arguments) {
        let kernel = self.kernel(process, arguments.at(0));
        let shared = |address| self.images[process].memory.find(address).map(|(memory, _)| memory);
        if arguments.function == Function::clSetKernelExecInfo {
            if matches!(
                arguments.get(Role::Param) as u32,
                CL_KERNEL_EXEC_INFO_SVM_PTRS | CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL
            ) {
                let state = &mut self.kernels[kernel];
                state.indirect = arguments
                    .list(Role::Words)
                    .iter()
                    .filter_map(|&address| shared(address))
                    .collect();
                state.accesses = None;
            }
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
        let (state, argument) =
            (&mut self.kernels[kernel], memory.map_or(Argument::Value, Argument::Memory));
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

    /// `None` for a pipe, which kernels are meant to share.
    pub fn kernel_access(&self, memory: MemoryId, declared: ArgumentUse) -> Option<Access> {
        let flags = self.layouts[memory].flags;
        let mode = match declared {
            ArgumentUse::ReadOnly => Mode::Read,
            _ if flags & CL_MEM_READ_ONLY != 0 => Mode::Read,
            ArgumentUse::WriteOnly => Mode::Write,
            _ if flags & CL_MEM_WRITE_ONLY != 0 => Mode::Write,
            _ => Mode::MaybeWrite,
        };
        let Memory { kind, offset, size, .. } = self.model.memories[memory];
        // An object of unknown size may be any size.
        let region = Region::linear(offset, if size == 0 { u64::MAX } else { size });
        (kind != MemoryKind::Pipe).then_some(Access { memory, region, mode, exact: false })
    }
}
