//! Reads the table of live objects at the start of a window.
//!
//! An object that the last window left alive keeps its identity. For any other, the calls that made
//! and changed it are replayed as stand-ins: calls of no length that are marked as earlier ones.

use super::calls::OnReturn;
use super::handles::{Entry, Identity};
use super::{Builder, Cursor, intern};
use crate::model::*;
use crate::trace::{Arguments, Fields, FunctionTable, Nested};
use crate::wire::{Action, HandleType, Role, Tag};
use rustc_hash::FxHashSet;

/// The references of an object that only others keep alive. The program may have taken any number
/// through a query.
const UNCOUNTED: u32 = 1 << 30;
/// The number of a site that no trace has.
const NO_SITE: u64 = u64::MAX;

/// The head of a [`Tag::LiveObject`].
#[derive(Clone, Copy)]
struct Listed {
    period: u64,
    object: Object,
    handle: u64,
    references: u32,
}

impl Listed {
    fn read(fields: &mut Fields) -> Option<Self> {
        let [period, kind, handle, references] = fields.numbers();
        let references = if references == 0 { UNCOUNTED } else { references as u32 };
        Some(Self { period, object: HandleType(kind as u8).object()?, handle, references })
    }
}

impl Builder<'_> {
    /// After a pause.
    pub fn take_table(&mut self, cursor: &mut Cursor, functions: &FunctionTable, table: Nested) {
        let (state, mut first_pass) = (&self.states[cursor.process], table.clone());
        let (last, mut survivors) = (state.periods.last, FxHashSet::default());
        while let Some((tag, mut fields)) = first_pass.take() {
            if tag == Tag::LiveObject
                && let Some(Listed { period, object, handle, .. }) = Listed::read(&mut fields)
                && period <= last
                && (handle == 0 || state.handles.last(object, handle).is_some())
            {
                survivors.insert((object, handle));
            }
        }
        // Devices are not listed, and are described again with each new context or queue.
        let is_gone =
            |object, handle| object != Object::Device && !survivors.contains(&(object, handle));
        let gone = self.states[cursor.process].handles.forget(is_gone);
        self.note_gone(cursor, gone);
        self.states[cursor.process].memory.forget_maps();
        self.replaced.clear();
        let is_known =
            |_: &Self, it: Listed| it.period <= last && survivors.contains(&(it.object, it.handle));
        self.replay_table(cursor, functions, table, is_known, |period| period > last);
    }

    /// A call that began before the window has changed an object only after the table was written.
    pub fn restate(
        &mut self,
        cursor: &mut Cursor,
        functions: &FunctionTable,
        table: Nested,
        period: u64,
    ) {
        let process = cursor.process;
        let is_known = |builder: &Self, it: Listed| {
            let entry = builder.states[process].handles.last(it.object, it.handle);
            entry.is_some_and(|entry| entry.created.is_some() && entry.given_up.is_none())
        };
        self.replay_table(cursor, functions, table, is_known, |changed| changed == period);
    }

    fn replay_table(
        &mut self,
        cursor: &mut Cursor,
        functions: &FunctionTable,
        mut table: Nested,
        is_known: impl Fn(&Self, Listed) -> bool,
        is_new: impl Fn(u64) -> bool,
    ) {
        let builds = self.model.facts.builds.len();
        while let Some((tag, mut fields)) = table.take() {
            match tag {
                Tag::LiveObject if let Some(listed) = Listed::read(&mut fields) => {
                    let (records, Listed { object, handle, .. }) = (fields.nested(), listed);
                    if records.is_empty() {
                        let gone = self.states[cursor.process].handles.forget_one(object, handle);
                        self.note_gone(cursor, Vec::from_iter(gone.map(|it| (object, handle, it))));
                    } else if !is_known(self, listed) {
                        self.replay_call(cursor, functions, records);
                    }
                    self.recount(cursor.process, listed);
                }
                Tag::EarlierCall if is_new(fields.number()) => {
                    self.replay_call(cursor, functions, fields.nested())
                }
                Tag::Settings => self.replay_settings(cursor, functions, fields.nested()),
                Tag::OpenMap => self.open_map(cursor.process, fields.numbers()),
                _ => {}
            }
        }
        // A query of a view may have handed its parent back.
        let memories = &self.model.memories;
        let views = memories.iter_enumerated().filter(|(id, it)| it.root != *id);
        let parents = FxHashSet::from_iter(views.map(|(_, view)| view.root));
        self.states[cursor.process].handles.query_each(|memory| parents.contains(&memory));
        // They took none of the window's time.
        self.model.facts.builds.truncate(builds);
    }

    fn stand_in(&mut self, cursor: &mut Cursor, function: Function, site: u64) -> CallId {
        let (thread, site, now) =
            (self.thread(cursor), self.site(cursor.process, site), cursor.now);
        let (depth, is_earlier) = (cursor.open.len() as u8, true);
        self.model.calls.push(Call {
            function,
            thread,
            site,
            depth,
            is_earlier,
            start: now,
            end: now,
            result: 0,
        })
    }

    fn note_gone(&mut self, cursor: &mut Cursor, gone: Vec<(Object, u64, Entry)>) {
        let mut release = None;
        for (object, handle, entry) in gone {
            match entry.identity {
                Identity::Memory(memory) if self.model.memories[memory].released.is_none() => {
                    let stand_in = || self.stand_in(cursor, Function::clReleaseMemObject, NO_SITE);
                    let call = *release.get_or_insert_with(stand_in);
                    self.model.memories[memory].released = Some(call);
                    if object == Object::Shared {
                        self.free(cursor.process, handle, call);
                    }
                }
                Identity::Event(Event::User(event)) => {
                    let event = &mut self.model.user_events[event];
                    event.may_be_set = event.set.is_none();
                }
                _ => {}
            }
        }
    }

    fn recount(&mut self, process: usize, Listed { object, handle, references, .. }: Listed) {
        let Some(entry) = self.states[process].handles.entry(object, handle) else { return };
        (entry.references, entry.released, entry.given_up) = (references, None, None);
        // Queries that hand these back are not in the table.
        entry.queried |= matches!(object, Object::Context | Object::Queue | Object::Program);
        match &mut entry.identity {
            // Its signals and waits can no longer be paired.
            Identity::Semaphore(semaphore) => *semaphore = None,
            // Only those that are not set are listed.
            &mut Identity::Event(Event::User(event)) => {
                self.model.user_events[event].may_be_set = false
            }
            &mut Identity::Kernel(kernel) => self.kernels[kernel].unset_arguments(),
            _ => {}
        }
    }

    /// One call with its return and the descriptions that follow; or a label.
    fn replay_call(&mut self, cursor: &mut Cursor, functions: &FunctionTable, mut records: Nested) {
        let (process, mut arguments, mut open) = (cursor.process, Arguments::default(), None);
        let last_returned = cursor.last_returned.take();
        while let Some((tag, mut fields)) = records.take() {
            match tag {
                Tag::Enter if read(&mut arguments, functions, &mut fields) => {
                    let call = self.stand_in(cursor, arguments.function, arguments.site);
                    open = Some((call, self.begin_stand_in(cursor, call, &arguments, functions)));
                }
                Tag::Exit if let Some((call, on_return)) = open.take() => {
                    let (_, kind) = (fields.signed(), HandleType(fields.byte()));
                    self.output(process, call, &on_return, kind, fields.handle(kind));
                    cursor.last_returned = Some(call);
                }
                Tag::Label
                | Tag::Device
                | Tag::Context
                | Tag::Image
                | Tag::Buffer
                | Tag::Kernel => self.rare_record(cursor, tag, &mut fields),
                Tag::DeviceMemory | Tag::KernelLimits | Tag::ProgramCode => {
                    self.fact(cursor, tag, &mut fields)
                }
                _ => {}
            }
        }
        cursor.last_returned = last_returned;
    }

    fn begin_stand_in(
        &mut self,
        cursor: &Cursor,
        call: CallId,
        arguments: &Arguments,
        functions: &FunctionTable,
    ) -> OnReturn {
        match arguments.function.action() {
            Action::Create(_) | Action::CreateMany(_) => {
                OnReturn::Creation(self.begin_creation(cursor.process, arguments, true).into())
            }
            Action::Enqueue(kind) => self.held_command(cursor, call, kind, arguments),
            Action::Lookup if !functions.records(&arguments.text) => {
                OnReturn::Extension(arguments.text.clone())
            }
            _ => {
                self.apply(cursor.process, call, arguments, Some(0));
                OnReturn::Nothing
            }
        }
    }

    /// A command that a user event still holds back. It gives order, and a hang its path. What else
    /// it follows is not known, so its memory is left out.
    fn held_command(
        &mut self,
        cursor: &Cursor,
        call: CallId,
        kind: Kind,
        arguments: &Arguments,
    ) -> OnReturn {
        let (id, transfers) = (self.model.commands.next_idx(), self.model.host_transfers.len());
        self.enqueue(cursor, call, kind, arguments, Some(0), 0);
        // No outcome names it.
        self.states[cursor.process].threads.entry(cursor.thread).or_default().commands.pop();
        self.model.host_transfers.truncate(transfers);
        let none = intern(&mut self.access_sets, &mut self.model.access_sets, &[][..]);
        let command = &mut self.model.commands[id];
        (command.accesses, command.unknown_memory, command.flush) = (none, false, Some(call));
        OnReturn::Command(id)
    }

    /// One stand-in serves them all, since their sites are not kept.
    fn replay_settings(
        &mut self,
        cursor: &mut Cursor,
        functions: &FunctionTable,
        mut records: Nested,
    ) {
        let (process, mut arguments) = (cursor.process, Arguments::default());
        let call = self.stand_in(cursor, Function::clSetKernelArg, NO_SITE);
        while let Some((Tag::Enter, mut fields)) = records.take()
            && read(&mut arguments, functions, &mut fields)
        {
            let kernel = self.kernel(process, arguments.at(0));
            // An argument may name an object that is long gone, and be set again before any launch.
            let named = self.object_in_argument(process, &arguments);
            let handles = &self.states[process].handles;
            if named.is_none_or(|(object, handle)| handles.live(object, handle).is_some()) {
                self.set_argument(process, call, &arguments);
                let setting =
                    self.kernels[kernel].settings.get_mut(arguments.get(Role::Index) as usize);
                // Which thread set it is not known either.
                setting.into_iter().flatten().for_each(|setting| setting.launched = true);
            }
        }
    }

    fn open_map(&mut self, process: usize, [handle, pointer, bytes]: [u64; 3]) {
        let shared = || self.states[process].memory.find(pointer).map(|(memory, _)| memory);
        if let Some(memory) =
            if handle == 0 { shared() } else { self.known_memory(process, handle) }
        {
            let Memory { root, size, .. } = self.model.memories[memory];
            self.model.memories[root].was_mapped_earlier = true;
            // The map of an image does not give its bytes.
            let end = pointer.saturating_add(if bytes == 0 { size } else { bytes });
            self.model.earlier_maps.insert(pointer, end);
        }
    }
}

fn read(arguments: &mut Arguments, functions: &FunctionTable, fields: &mut Fields) -> bool {
    functions.row(fields.function()).is_some_and(|row| arguments.read(row, fields))
}
