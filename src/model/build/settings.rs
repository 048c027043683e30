//! Who set each of a kernel's arguments, and to what.

use super::Builder;
use super::handles::Identity;
use crate::model::*;
use crate::trace::Arguments;
use crate::wire::{ArgumentUse, Role};
use opencl_sys::{CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY};
use rustc_hash::{FxHashMap, FxHashSet};

/// A call that set an argument.
#[derive(Clone, Copy)]
pub struct Setting {
    pub call: CallId,
    /// A handle, an address or a number of their size.
    value: Option<u64>,
    pub memory: Option<MemoryId>,
    /// The object in it: its type, its handle and its creation.
    pub object: Option<(Object, u64, CallId)>,
    pub launched: bool,
}

/// The settings that another thread replaced before any launch, by kernel, index and thread.
pub type Replaced = FxHashMap<(KernelId, usize, ThreadId), Setting>;

impl Builder<'_> {
    /// The memory object or sampler, live or released, that a `clSetKernelArg` passes.
    pub fn object_in_argument(
        &self,
        process: usize,
        arguments: &Arguments,
    ) -> Option<(Object, u64)> {
        let state = &self.states[process];
        let &handle = arguments.list(Role::ArgValue).first().filter(|&&it| it != 0)?;
        let Identity::Kernel(kernel) = state.handles.identity(Object::Kernel, arguments.at(0))?
        else {
            return None;
        };
        let declared = self.kernels[kernel].use_of(arguments.get(Role::Index) as usize);
        if !matches!(declared, ArgumentUse::Value | ArgumentUse::Unknown) {
            return Some((Object::Memory, handle));
        }
        // Objects of all types share addresses, so the newest there is the one that is meant.
        let types = [Object::Memory, Object::Sampler, Object::Queue, Object::Shared];
        let created = |object| Some((state.handles.last(object, handle)?.created, object));
        let (_, object) = types.into_iter().filter_map(created).max_by_key(|it| it.0)?;
        let fits = match object {
            Object::Memory => declared == ArgumentUse::Unknown,
            other => other == Object::Sampler,
        };
        (fits && state.memory.find(handle).is_none()).then_some((object, handle))
    }

    pub fn note_setting(
        &mut self,
        process: usize,
        call: CallId,
        arguments: &Arguments,
        (kernel, index): (KernelId, usize),
        memory: Option<MemoryId>,
    ) {
        let named = match memory.map(|memory| &self.model.memories[memory]) {
            Some(&Memory { kind: MemoryKind::Shared, address: Some(start), .. }) => {
                Some((Object::Shared, start))
            }
            Some(_) => arguments.list(Role::ArgValue).first().map(|&it| (Object::Memory, it)),
            None => self.object_in_argument(process, arguments),
        };
        let handles = &self.states[process].handles;
        let object = named.and_then(|(object, handle)| {
            Some((object, handle, handles.last(object, handle)?.created?))
        });
        let value =
            arguments.list(Role::ArgValue).first().copied().or(arguments.find(Role::Pointer));
        let settings = &mut self.kernels[kernel].settings;
        settings.resize(settings.len().max(index + 1), None);
        let old = settings[index].replace(Setting { call, value, memory, object, launched: false });

        let thread = self.model.calls[call].thread;
        if !self.replaced.is_empty() {
            self.replaced.remove(&(kernel, index, thread));
        }
        if let Some(old) = old.filter(|old| !old.launched)
            && let owner = self.model.calls[old.call].thread
            && owner != thread
        {
            self.replaced.insert((kernel, index, owner), old);
        }
    }

    pub fn launch_with_settings(&mut self, kernel: KernelId, launch: CommandId) {
        let (state, thread) = (&mut self.kernels[kernel], self.model.call_of(launch).thread);
        let Model { memories, misuses, .. } = &mut self.model;
        for at in 0..state.settings.len() {
            let declared = state.use_of(at);
            let Some(setting) = &mut state.settings[at] else { continue };
            setting.launched = true;
            let (index, set) = (at as u32, setting.call);
            if !self.replaced.is_empty()
                && let Some(own) = self.replaced.remove(&(kernel, at, thread))
                && (own.value.is_none() || own.value != setting.value)
            {
                misuses.overwrites.push(Overwrite {
                    launch,
                    index,
                    set: own.call,
                    replaced: set,
                    differs: own.value != setting.value,
                    meant: own.memory,
                    got: setting.memory,
                });
            }
            let (reads, forbidden) = match declared {
                ArgumentUse::ReadOnly => (true, CL_MEM_WRITE_ONLY),
                ArgumentUse::WriteOnly => (false, CL_MEM_READ_ONLY),
                _ => continue,
            };
            let memory = setting.memory.filter(|&it| memories[it].flags & forbidden != 0);
            let mismatch = |memory| Mismatch { launch, index, set, memory, reads };
            misuses.mismatches.extend(memory.map(mismatch));
        }
    }

    /// A thread that never launches the kernel sets its arguments for those that do.
    pub fn drop_intended_overwrites(&mut self) {
        let mut overwrites = std::mem::take(&mut self.model.misuses.overwrites);
        if overwrites.is_empty() {
            return;
        }
        let model = &self.model;
        let launcher = |it: &Command| Some((it.kernel?, model.calls[it.call].thread));
        let launchers: FxHashSet<_> = model.commands.iter().filter_map(launcher).collect();
        overwrites.retain(|it| {
            let (kernel, other) =
                (model.commands[it.launch].kernel, model.calls[it.replaced].thread);
            kernel.is_some_and(|kernel| launchers.contains(&(kernel, other)))
                && !model.process_of(it.set).incomplete
        });
        self.model.misuses.overwrites = overwrites;
    }
}

holds_ids! { Setting { call, memory, object } }
