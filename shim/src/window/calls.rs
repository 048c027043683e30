//! A call's way through a process that records only a part. Recorded or not, it updates the table.

use super::gates::Pending;
use super::slots::Setting;
use super::table::Kept;
use super::{Period, Windows};
use crate::arch::Frame;
use crate::arguments::Arguments;
use crate::call::{self, Call};
use crate::log::{Fields, Nested};
use crate::nesting::Inside;
use crate::route::Binding;
use crate::thread::{self, Local};
use crate::wire::{Action, CallbackKind, Function, HandleType, Kind, Object, Role, Side, Tag};
use crate::{os, process, wrap};
use Function::*;

/// Stands in for [`call::handle`].
///
/// # Safety
/// `frame` holds the arguments of the binding's function, which is number `F` unless that is `ANY`.
pub unsafe fn handle<const F: usize>(binding: &Binding, frame: Frame) -> u64 {
    let (function, route, local) =
        (call::function_of::<F>(binding), binding.route, thread::local());
    // SAFETY: promised by the caller.
    let arguments = unsafe { Arguments::new(function, binding.target, frame) };
    if local.is_inner(frame, route, call::is_slow(function)) {
        return arguments.invoke();
    }
    // SAFETY: as above.
    let wrapped = || unsafe { call::handle::<F>(binding, frame) };
    local.inside.set(Inside::call(frame, route));
    let process = process::existing().unwrap_or_else(|| {
        let _errno = os::Errno::keep();
        process::get()
    });
    let Some(windows) = &process.windows else {
        local.inside.set(Inside::NOTHING);
        return wrapped();
    };
    let watched = Watched { windows, local, frame, period: windows.period(local) };
    let gated = watched.before(function, &arguments);
    let is_recorded = watched.period.is_recorded;
    let value = if is_recorded || wrap::paused::needs_wrapper(function, &arguments, process) {
        local.with(|thread| thread.chunk.mute(!is_recorded));
        local.inside.set(Inside::NOTHING);
        let value = wrapped();
        local.inside.set(Inside::call(frame, route));
        local.with(|thread| thread.chunk.mute(false));
        value
    } else {
        let value = wrap::paused::forward(function, &arguments, process, local, route);
        local.return_to(frame, route);
        value
    };
    watched.after(function, &arguments, value, gated);
    local.inside.set(Inside::NOTHING);
    value
}

/// Follows the descriptions of an object that a call has made.
pub fn made(call: &Call, handle: u64) {
    if !super::is_unused() {
        call.local.with(|thread| {
            let descriptions = std::mem::take(&mut thread.window.descriptions);
            thread.window.made.push((handle, descriptions));
        });
    }
}

/// Keeps a label, or follows the thread's ranges. Gives whether the annotation is to be recorded.
pub fn annotate(
    local: &Local,
    tag: Tag,
    subject: Option<(Object, u64)>,
    name: Option<&[u8]>,
) -> bool {
    let Some(windows) = &process::get().windows else { return true };
    let (_errno, period) = (os::Errno::keep(), windows.period(local));
    let text = name.unwrap_or_default();
    if let Some((object, handle)) = subject {
        let mut label = Nested::default();
        label.write(tag, Fields::bound(3, text.len()), |fields| {
            fields.byte(HandleType::of(object).0);
            fields.number(handle);
            fields.text(name);
        });
        let keep = |object| {
            let label = Kept::new(period.number, label.bytes.clone());
            windows.table.change((object, handle), [u64::MAX; 2], label)
        };
        _ = keep(object) || keep(Object::Shared);
    }
    local.with(|thread| {
        match tag {
            Tag::RangeBegin => thread.window.ranges.push(text.into()),
            Tag::RangeEnd => drop(thread.window.ranges.pop()),
            _ => {}
        }
        // The callback that this is in may have begun while paused.
        thread.chunk.mute(false);
    });
    period.is_recorded
}

#[derive(Clone, Copy)]
struct Watched<'a> {
    windows: &'a Windows,
    local: &'a Local,
    frame: Frame<'a>,
    period: Period,
}

impl Watched<'_> {
    #[inline(always)]
    fn changed(self, (object, handle): (Object, u64)) {
        self.windows.restate_if_late(self.local, self.period, object, handle);
    }

    /// What must leave the table before the driver can use its address again. A wait list is read
    /// now too, since the call may put its own event there.
    #[inline(always)]
    fn before(self, function: Function, arguments: &Arguments) -> Option<Box<(Pending, Nested)>> {
        let table = &self.windows.table;
        let subject = subject(function, arguments);
        let is_changed = match function.action() {
            Action::Retain => table.retain(subject),
            Action::Release => table.release(subject),
            Action::Free => {
                self.free(arguments.get(Role::Of(Object::Shared)));
                false
            }
            Action::Enqueue(kind) => {
                if matches!(kind, Kind::Unmap | Kind::Other) {
                    self.unmap_or_free(arguments);
                }
                return table.may_gate(arguments).then(|| self.find_gates(*arguments)).flatten();
            }
            _ if function == clSetUserEventStatus && arguments.get(Role::Status) as i32 <= 0 => {
                let _errno = os::Errno::keep();
                table.open_gate(subject.1)
            }
            _ => false,
        };
        if is_changed {
            self.changed(subject);
        }
        None
    }

    fn free(self, address: u64) {
        if self.windows.table.remove((Object::Shared, address)) {
            self.changed((Object::Shared, address));
        }
    }

    fn unmap_or_free(self, arguments: &Arguments) {
        let _errno = os::Errno::keep();
        if arguments.function().action() == Action::Enqueue(Kind::Unmap) {
            let key = [Role::Of(Object::Memory), Role::Pointer].map(|role| arguments.get(role));
            self.windows.table.unmap(key);
        } else if arguments.get(Role::Notify(CallbackKind::SvmFree)) == 0 {
            arguments.words(Role::List(Object::Shared)).for_each(|address| self.free(address));
        }
    }

    #[cold]
    #[inline(never)]
    fn find_gates(self, arguments: Arguments) -> Option<Box<(Pending, Nested)>> {
        let _errno = os::Errno::keep();
        Some(Box::new((self.windows.table.find_gates(&arguments)?, self.enter(&arguments))))
    }

    fn enter(self, arguments: &Arguments) -> Nested {
        let mut records = Nested::default();
        records.enter(arguments, self.local.with(|thread| thread.whole_site(self.frame)));
        records
    }

    #[inline(always)]
    fn after(
        self,
        function: Function,
        arguments: &Arguments,
        value: u64,
        gated: Option<Box<(Pending, Nested)>>,
    ) {
        arguments.recall(function);
        match function.action() {
            Action::Enqueue(_) if call::has_enqueued(function, value) => {
                let event = arguments.event_out().get().unwrap_or(0);
                if function.action() == Action::Enqueue(Kind::Map) {
                    self.map(arguments, value);
                }
                if let Some(gated) = gated {
                    self.keep_gated(*gated, event);
                }
                if event != 0 {
                    self.changed((Object::Event, event));
                }
            }
            Action::Other if function.position(Role::Index).is_some() => {
                let kernel = arguments.at(0);
                if let Some(slot) = self.windows.table.slots.find(Object::Kernel, kernel)
                    && value as i32 == 0
                {
                    let index = arguments.get(Role::Index) as u32 as usize;
                    slot.set_argument(index, setting(function, arguments));
                    self.changed((Object::Kernel, kernel));
                }
            }
            Action::Create(object) | Action::CreateMany(object) => {
                self.keep_made(object, arguments)
            }
            Action::Lookup if value != 0 => self.keep_lookup(arguments, value),
            Action::Other if is_change(function) => self.keep_change(arguments, value as i32),
            _ => {}
        }
    }

    fn map(self, arguments: &Arguments, value: u64) {
        let _errno = os::Errno::keep();
        let key = match arguments.find(Role::Mem(Side::Src)) {
            Some(memory) => [memory, value],
            None => [0, arguments.get(Role::Ptr(Side::Src))],
        };
        self.windows.table.map(key, arguments.get(Role::Bytes));
    }

    #[cold]
    #[inline(never)]
    fn keep_gated(self, (pending, mut records): (Pending, Nested), event: u64) {
        let _errno = os::Errno::keep();
        records.exit(Some((HandleType::of(Object::Event), event)));
        self.windows.table.add_gated(pending, event, Kept::new(self.period.number, records.bytes));
    }

    fn keep_made(self, object: Object, arguments: &Arguments) {
        let _errno = os::Errno::keep();
        let made = self.local.with(|thread| std::mem::take(&mut thread.window.made));
        // A device is described with each context and queue, and an event of another API is no gate.
        let is_foreign = object == Object::Event && arguments.function() != clCreateUserEvent;
        if object == Object::Device || is_foreign {
            return;
        }
        for (handle, mut descriptions) in made {
            let original = self.windows.table.original_call(arguments);
            let mut records = original.unwrap_or_else(|| self.enter(arguments));
            let entered = (object == Object::Kernel).then(|| records.clone().into());
            records.exit(Some((HandleType::of(object), handle)));
            records.bytes.append(&mut descriptions);
            let mut creation = Kept::new(self.period.number, records.bytes);
            creation.entered = entered;
            self.windows.table.add((object, handle), arguments, creation);
            self.changed((object, handle));
        }
    }

    fn keep_lookup(self, arguments: &Arguments, address: u64) {
        let _errno = os::Errno::keep();
        if let Some(name) = arguments.text().filter(|&name| Function::named(name).is_none()) {
            let mut records = self.enter(arguments);
            records.exit(Some((HandleType::POINTER, address)));
            self.windows.table.look_up(name, Kept::new(self.period.number, records.bytes));
        }
    }

    fn keep_change(self, arguments: &Arguments, result: i32) {
        let (_errno, function) = (os::Errno::keep(), arguments.function());
        if result == 0 {
            let (subject, mut records) = (subject(function, arguments), self.enter(arguments));
            records.exit(None);
            let detail = arguments.get(Role::Param) as u32 as u64 | arguments.get(Role::Flags);
            let call = Kept::new(self.period.number, records.bytes);
            if self.windows.table.change(subject, [function as u64, detail], call) {
                self.changed(subject);
            }
        }
    }
}

/// The object in a call's first argument. Devices are not in the table, and stand for none.
#[inline(always)]
fn subject(function: Function, arguments: &Arguments) -> (Object, u64) {
    match function.signature().roles {
        &[Role::Of(object), ..] => (object, arguments.at(0)),
        _ => (Object::Device, 0),
    }
}

/// Whether later calls on its object are read differently for it.
#[inline(always)]
fn is_change(function: Function) -> bool {
    function.is_build()
        || function.is_setter()
        || matches!(function, clSetCommandQueueProperty | clSetProgramSpecializationConstant)
}

#[inline(always)]
fn setting(function: Function, arguments: &Arguments) -> Setting {
    let value = arguments.words(Role::ArgValue).next().unwrap_or(arguments.get(Role::Pointer));
    let (bytes, has_pointer) =
        (arguments.get(Role::Bytes) as u32, arguments.get(Role::ArgValue) != 0);
    Setting { function, bytes, has_pointer, value }
}
