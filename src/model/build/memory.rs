//! Memory objects, and the bytes that transfers touch in them.

use super::handles::Identity;
use super::{Builder, intern};
use crate::model::*;
use crate::trace::{Arguments, Fields};
use crate::wire::{Action, ArgumentUse, Role, Side, Tag};
use opencl_sys::{
    CL_IMPORT_TYPE_ARM, CL_IMPORT_TYPE_HOST_ARM, CL_MAP_READ, CL_MEM_COPY_HOST_PTR, CL_MEM_FLAGS,
    CL_MEM_OBJECT_IMAGE1D_ARRAY, CL_MEM_READ_ONLY, CL_MEM_READ_WRITE, CL_MEM_USE_HOST_PTR,
    CL_MEM_WRITE_ONLY,
};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

const KERNEL_FLAGS: u64 = CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;

/// What the replay needs of a memory object beyond what the model keeps.
#[derive(Clone, Copy, Default)]
pub struct Layout {
    /// For an image: the bytes in an element, a row and a slice.
    pitches: Option<[u64; 3]>,
    /// For an image: its elements along each axis.
    pub image_size: Option<[u64; 3]>,
    /// Whether the host has read or mapped its bytes.
    pub is_read_back: bool,
    /// Whether an earlier batch took its bytes for ones that kernels only read.
    pub was_believed: bool,
}

/// A memory object whose creating call has begun.
#[derive(Clone)]
pub struct NewMemory {
    kind: MemoryKind,
    parent: Option<MemoryId>,
    offset: u64,
    size: u64,
    flags: u64,
    host_pointer: Option<u64>,
}

/// What a process reaches by address.
#[derive(Clone, Default)]
pub struct Allocations {
    /// SVM and USM by start: the size, and the object.
    shared: BTreeMap<u64, (u64, MemoryId)>,
    /// The maps that have no unmap yet, by object handle (0 for SVM) and pointer.
    mapped: FxHashMap<(u64, u64), Vec<MappingId>>,
}

impl Allocations {
    /// Whether the object with this handle is mapped at this pointer.
    pub fn is_mapped(&self, key: (u64, u64)) -> bool {
        self.mapped.get(&key).is_some_and(|maps| !maps.is_empty())
    }

    /// Their unmaps may have been left out.
    pub fn forget_maps(&mut self) {
        self.mapped.clear();
    }

    /// The allocation that holds an address, and the offset in it.
    pub fn find(&self, address: u64) -> Option<(MemoryId, u64)> {
        let (&start, &(size, memory)) = self.shared.range(..=address).next_back()?;
        (address - start < size).then_some((memory, address - start))
    }
}

impl Builder<'_> {
    pub fn memory_to_create(
        &mut self,
        process: usize,
        arguments: &Arguments,
    ) -> Option<Box<NewMemory>> {
        let parent =
            arguments.find(Role::Of(Object::Memory)).map(|handle| self.memory(process, handle));
        let [offset, part, _] = arguments.triple(Role::SubRange);
        let (kind, size) = match arguments.function.action() {
            Action::Create(Object::Shared) => (MemoryKind::Shared, arguments.get(Role::Bytes)),
            Action::Create(Object::Memory) if parent.is_some() => (MemoryKind::SubBuffer, part),
            _ if arguments.function == Function::clCreatePipe => (MemoryKind::Pipe, 0),
            // An image says so in its description.
            Action::Create(Object::Memory) => (MemoryKind::Buffer, arguments.get(Role::Bytes)),
            _ => return None,
        };
        // Intel's calls take flags among their properties too.
        let mut flags = arguments.get(Role::Flags) | arguments.property(CL_MEM_FLAGS).unwrap_or(0);
        let mut pointer = arguments.find(Role::Pointer);
        // Whoever made imported memory can still reach it. Only host memory is given by its address.
        if arguments.function == Function::clImportMemoryARM {
            flags |= CL_MEM_USE_HOST_PTR;
            let source = arguments.property(CL_IMPORT_TYPE_ARM as u64);
            pointer =
                pointer.filter(|_| source.is_none_or(|it| it == CL_IMPORT_TYPE_HOST_ARM as u64));
        }
        let host_pointer = pointer.filter(|_| flags & CL_MEM_USE_HOST_PTR != 0);
        Some(Box::new(NewMemory { kind, parent, offset, size, flags, host_pointer }))
    }

    pub fn new_memory(
        &mut self,
        process: usize,
        new: &NewMemory,
        handle: u64,
        created: Option<CallId>,
    ) -> MemoryId {
        let root = self.model.memories.next_idx();
        let id = self.model.memories.push(Memory {
            kind: new.kind,
            root,
            context: None,
            offset: 0,
            size: new.size,
            flags: new.flags,
            uses_host_pointer: new.flags & CL_MEM_USE_HOST_PTR != 0,
            copies_host_data: new.flags & CL_MEM_COPY_HOST_PTR != 0,
            address: (new.kind == MemoryKind::Shared).then_some(handle).or(new.host_pointer),
            created,
            released: None,
            has_lost_uses: false,
            was_mapped_earlier: false,
            label: None,
        });
        let is_read_back = self.hindsight.contains(&self.model.number(id));
        self.layouts.push(Layout { is_read_back, ..Layout::default() });
        if let Some(parent) = new.parent {
            self.alias(id, parent, new.offset);
        }
        if new.kind == MemoryKind::Shared {
            self.states[process].memory.shared.insert(handle, (new.size, id));
        }
        id
    }

    /// Makes `child` a view of `parent`'s bytes, with its access flags unless it has its own.
    fn alias(&mut self, child: MemoryId, parent: MemoryId, offset: u64) {
        let Memory { root, offset: base, flags, .. } = self.model.memories[parent];
        let memory = &mut self.model.memories[child];
        (memory.root, memory.offset) = (root, base.saturating_add(offset));
        if memory.flags & KERNEL_FLAGS == 0 {
            memory.flags |= flags & KERNEL_FLAGS;
        }
    }

    pub fn known_memory(&self, process: usize, handle: u64) -> Option<MemoryId> {
        match self.states[process].handles.identity(Object::Memory, handle)? {
            Identity::Memory(memory) => Some(memory),
            _ => None,
        }
    }

    pub fn memory(&mut self, process: usize, handle: u64) -> MemoryId {
        self.known_memory(process, handle).unwrap_or_else(|| {
            let new = NewMemory {
                kind: MemoryKind::Buffer,
                parent: None,
                offset: 0,
                size: 0,
                flags: 0,
                host_pointer: None,
            };
            let memory = self.new_memory(process, &new, handle, None);
            self.bind_unknown(process, Object::Memory, handle, Identity::Memory(memory));
            memory
        })
    }

    pub fn free(&mut self, process: usize, address: u64, call: CallId) {
        self.states[process].memory.shared.remove(&address);
        self.states[process].handles.release(Object::Shared, address, call);
        self.end_lifetime(process, Object::Shared, address, call);
    }

    pub fn describe_memory(&mut self, process: usize, tag: Tag, fields: &mut Fields) {
        // Only the newest can be described, so nothing is yet a view of it.
        let newest = |memory: &MemoryId| *memory + 1 == self.model.memories.len();
        let Some(id) = self.known_memory(process, fields.number()).filter(newest) else { return };
        if tag == Tag::Buffer {
            self.model.memories[id].size = fields.number();
            return;
        }
        let [kind, _, element, width, height, depth, row_pitch, slice_pitch, buffer] =
            fields.numbers();
        let parent = self.known_memory(process, buffer).filter(|&parent| parent != id);
        // Only an image laid over a buffer has padding that another object could touch.
        let padded =
            parent.is_some_and(|parent| self.model.memories[parent].kind != MemoryKind::Image);
        let pitch = |given: u64, tight: u64| if padded { given.max(tight) } else { tight };
        let is_row_array = kind == u64::from(CL_MEM_OBJECT_IMAGE1D_ARRAY);
        let row = pitch(
            if is_row_array { slice_pitch } else { row_pitch },
            width.saturating_mul(element),
        );
        let slice = pitch(slice_pitch, row.saturating_mul(height.max(1)));
        self.layouts[id].pitches = Some([element, row, slice]);
        self.layouts[id].image_size = (width != 0).then(|| [width, height.max(1), depth.max(1)]);
        let memory = &mut self.model.memories[id];
        (memory.kind, memory.size) = (MemoryKind::Image, slice.saturating_mul(depth.max(1)));
        if let Some(parent) = parent {
            self.alias(id, parent, 0);
        }
    }

    /// The bytes at one end of a transfer, counted within the object at that end, if it has one.
    pub fn region(
        &self,
        process: usize,
        arguments: &Arguments,
        side: Side,
        memory: Option<MemoryId>,
        start: u64,
    ) -> Region {
        let pitches = |side| {
            self.layouts[self.known_memory(process, arguments.find(Role::Mem(side))?)?].pitches
        };
        let start = start.saturating_add(arguments.get(Role::At(side)));
        if arguments.function.position(Role::Extent).is_none() {
            return Region::linear(start, arguments.get(Role::Bytes));
        }
        let element =
            pitches(Side::Src).or_else(|| pitches(Side::Dst)).map_or(1, |[element, ..]| element);
        let ([x, y, z], [width, rows, slices]) =
            (arguments.triple(Role::Origin(side)), arguments.triple(Role::Extent));
        let width = width.saturating_mul(element);
        let given =
            |role, tight| Some(arguments.get(role)).filter(|&pitch| pitch != 0).unwrap_or(tight);
        let own = memory.and_then(|memory| self.layouts[memory].pitches);
        let [_, row_pitch, slice_pitch] = own.unwrap_or_else(|| {
            let row_pitch = given(Role::RowPitch(side), width);
            [1, row_pitch, given(Role::SlicePitch(side), row_pitch.saturating_mul(rows))]
        });
        let steps = [(x, element), (y, row_pitch), (z, slice_pitch)];
        let offset = steps
            .iter()
            .fold(start, |sum, (count, pitch)| sum.saturating_add(count.saturating_mul(*pitch)));
        let region = Region { offset, width, rows, row_pitch, slices, slice_pitch };
        let gapless = (rows == 1 || row_pitch == width)
            && (slices == 1 || slice_pitch == width.saturating_mul(rows));
        if gapless { Region::linear(offset, region.bytes()) } else { region }
    }

    /// One end of a transfer. If that is the program's own memory, it is noted as such instead.
    fn access(
        &mut self,
        process: usize,
        command: CommandId,
        arguments: &Arguments,
        side: Side,
        mode: Mode,
    ) -> Option<Access> {
        let (memory, start) = match arguments.find(Role::Mem(side)) {
            Some(handle) => (self.memory(process, handle), 0),
            None => {
                let pointer = arguments.find(Role::Ptr(side))?;
                let shared = self.states[process].memory.find(pointer);
                if shared.is_none() {
                    let region = self.region(process, arguments, side, None, pointer);
                    let (address, end) = (region.offset, region.end());
                    let to_host = mode == Mode::Write;
                    self.model.host_transfers.push(HostTransfer { command, address, end, to_host });
                    if region.rows > 1 || region.slices > 1 {
                        self.model.host_rectangles.insert(command, region);
                    }
                }
                shared?
            }
        };
        let mut region = self.region(process, arguments, side, Some(memory), start);
        region.offset = region.offset.saturating_add(self.model.memories[memory].offset);
        Some(Access { memory, region, mode, exact: true, by_flag: false })
    }

    /// What a command other than a launch touches, and how many bytes it covers.
    pub fn transfer_accesses(
        &mut self,
        process: usize,
        command: CommandId,
        kind: Kind,
        arguments: &Arguments,
    ) -> (AccessSetId, u64) {
        let mut accesses = Vec::new();
        match kind {
            Kind::Read | Kind::Write | Kind::Copy | Kind::Fill => {
                accesses.extend(self.access(process, command, arguments, Side::Src, Mode::Read));
                accesses.extend(self.access(process, command, arguments, Side::Dst, Mode::Write));
            }
            Kind::Map => {
                let mode = if arguments.get(Role::Flags) == CL_MAP_READ {
                    Mode::Read
                } else {
                    Mode::Write
                };
                accesses.extend(self.access(process, command, arguments, Side::Src, mode));
            }
            Kind::Unmap if let Some(map) = self.unmap(process, command, arguments) => {
                return (self.model.commands[map].accesses, self.model.commands[map].bytes);
            }
            Kind::Kernel => {
                for &handle in arguments.list(Role::List(Object::Memory)) {
                    let memory = self.memory(process, handle);
                    accesses.extend(self.kernel_access(memory, ArgumentUse::Unknown));
                }
            }
            // A host pipe has one end in host memory, and a mipmap is some part of its images.
            Kind::Other => {
                let ends = [
                    (Side::Src, Mode::Read, ArgumentUse::ReadOnly),
                    (Side::Dst, Mode::Write, ArgumentUse::WriteOnly),
                ];
                for (side, mode, declared) in ends {
                    accesses.extend(match arguments.find(Role::Mem(side)) {
                        Some(handle) => {
                            let memory = self.memory(process, handle);
                            self.kernel_access(memory, declared)
                        }
                        None => self.access(process, command, arguments, side, mode),
                    });
                }
            }
            _ => {}
        }
        if matches!(kind, Kind::Read | Kind::Map) {
            accesses
                .iter()
                .filter(|it| it.mode == Mode::Read)
                .for_each(|it| self.read_back(it.memory));
        }
        let moved =
            accesses.first().filter(|access| access.exact).map(|access| access.region.bytes());
        (
            intern(&mut self.access_sets, &mut self.model.access_sets, &accesses[..]),
            moved.unwrap_or(arguments.get(Role::Bytes)),
        )
    }

    pub fn map(&mut self, process: usize, map: CommandId, flags: u64, handle: u64, pointer: u64) {
        self.states[process]
            .memory
            .mapped
            .entry((handle, pointer))
            .or_default()
            .push(self.model.mappings.next_idx());
        self.model.mappings.push(Mapping { map, unmap: None, flags, address: pointer });
    }

    fn unmap(
        &mut self,
        process: usize,
        unmap: CommandId,
        arguments: &Arguments,
    ) -> Option<CommandId> {
        let key = (arguments.get(Role::Of(Object::Memory)), arguments.get(Role::Pointer));
        let mapping =
            &mut self.model.mappings[self.states[process].memory.mapped.get_mut(&key)?.pop()?];
        mapping.unmap = Some(unmap);
        Some(mapping.map)
    }
}

impl Ids for Box<NewMemory> {
    fn ids(&mut self, rows: &mut Rows) {
        self.parent.ids(rows);
    }
}

impl Ids for Allocations {
    fn ids(&mut self, rows: &mut Rows) {
        self.shared.values_mut().for_each(|it| it.ids(rows));
        self.mapped.retain(|_, maps| !maps.is_empty());
        self.mapped.ids(rows);
    }
}
