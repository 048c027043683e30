//! The start and the return of calls and callbacks.

use super::handles::Identity;
use super::objects::Creation;
use super::{Builder, Cursor};
use crate::model::*;
use crate::trace::{Arguments, Fields, Stream};
use crate::wire::{Action, HandleType, Mark, Role};
use Function::*;
use opencl_sys::{
    CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
};

/// Something that has begun on a thread and not yet returned.
#[derive(Clone)]
pub enum Open {
    Call(CallId, OnReturn),
    /// A call that is folded into this row, with the event if it is a poll.
    Folded(CallId, Function, Option<Event>),
    Callback(CallbackId),
    /// With the index of the loss that covers it.
    UnknownCall(usize),
}

/// What to do with a call's outputs.
#[derive(Clone)]
pub enum OnReturn {
    /// Any handle that comes is one handed back.
    Nothing,
    /// Boxed, since every call moves this.
    Creation(Box<Creation>),
    Command(CommandId),
    /// A map, with the object that it maps and its flags.
    Map(CommandId, u64, u64),
    Status(Event),
    Extension(String),
}

#[derive(Clone, Copy)]
pub struct Registration {
    call: CallId,
    event: Option<(u64, Event)>,
}

impl Registration {
    /// The call and its event, if it is for an event.
    pub fn on_event(&self) -> Option<(CallId, Event)> {
        self.event.map(|(_, event)| (self.call, event))
    }
}

/// Whether a wait with this result did wait.
pub fn waited(result: Option<i32>) -> bool {
    matches!(result, None | Some(0 | CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST))
}

impl Builder<'_> {
    #[inline]
    pub fn enter(&mut self, cursor: &mut Cursor, arguments: &Arguments, stream: &mut Stream) {
        let result = stream.coming_result();
        let (function, process) = (arguments.function, cursor.process);
        let (thread, site) = (self.thread(cursor), self.site(process, arguments.site));
        let depth = cursor.open.len() as u8;
        let call = self.model.calls.push(Call {
            function,
            thread,
            site,
            depth,
            is_earlier: false,
            start: cursor.now,
            end: Call::OPEN,
            result: 0,
        });
        self.assume_own_time(cursor, call, function);
        let (action, succeeded) = (function.action(), result == Some(0));
        if let Some(error) = result.filter(|_| !succeeded && !function.is_probe()) {
            self.fail(process, call, arguments, error);
        }
        if matches!(function, clBuildProgram | clCompileProgram | clLinkProgram) {
            self.begin_build(process, call, arguments);
        }
        self.find_late_uses(process, call, arguments, result);
        if let Some((index, _)) = function.callback().filter(|&(index, _)| arguments.at(index) != 0)
        {
            let handle =
                arguments.find(Role::Of(Object::Event)).filter(|_| result.unwrap_or(0) == 0);
            let event = handle.map(|handle| (handle, self.event(process, handle, call)));
            self.states[process]
                .registrations
                .insert(arguments.at(index), Registration { call, event });
        }
        if function == clReleaseEvent
            && cursor
                .last_returned
                .is_some_and(|it| self.model.calls[it].function == clWaitForEvents)
            && let Some(Identity::Event(event)) =
                self.states[process].handles.identity(Object::Event, arguments.at(0))
        {
            self.releases_after_waits.push((call, event));
        }
        let on_return = match action {
            Action::Enqueue(kind) => {
                let enqueue = stream.enqueues;
                stream.enqueues = enqueue.wrapping_add(1);
                self.enqueue(cursor, call, kind, arguments, result, enqueue)
            }
            Action::Query if function == clGetEventInfo => self.on_poll(process, arguments),
            Action::Query if function == clGetEventProfilingInfo => {
                self.time_query(process, call, arguments.at(0));
                OnReturn::Nothing
            }
            Action::Query if succeeded && !function.is_probe() => {
                self.states[process].earlier.found(function);
                OnReturn::Nothing
            }
            Action::Query => OnReturn::Nothing,
            Action::Lookup if !stream.functions.records(&arguments.text) => {
                OnReturn::Extension(arguments.text.clone())
            }
            Action::Create(_) | Action::CreateMany(_) => {
                OnReturn::Creation(self.begin_creation(process, arguments, succeeded).into())
            }
            _ => {
                self.apply(process, call, arguments, result);
                OnReturn::Nothing
            }
        };
        cursor.push(Open::Call(call, on_return));
    }

    /// The effects of a call that makes neither an object nor a command.
    pub fn apply(
        &mut self,
        process: usize,
        call: CallId,
        arguments: &Arguments,
        result: Option<i32>,
    ) {
        let (function, handle) = (arguments.function, arguments.at(0));
        if function.signature().mark == Mark::Blocks && result.unwrap_or(0) == 0 {
            self.wait_for_users(process, call, arguments.get(Role::Of(Object::Shared)));
        }
        let queue = || self.known_queue(process, handle);
        match function {
            clFinish if waited(result) => {
                if let Some(queue) = queue() {
                    self.wait(call, WaitTarget::Queue(queue));
                }
            }
            clWaitForEvents if waited(result) => self.wait_for_list(process, call, arguments),
            // Its callbacks may run, and crash, before it returns.
            clSetUserEventStatus if result.unwrap_or(0) == 0 => {
                if let Some(Identity::Event(Event::User(event))) =
                    self.states[process].handles.identity(Object::Event, handle)
                {
                    self.model.user_events[event]
                        .set
                        .get_or_insert((call, arguments.get(Role::Status) as i32));
                }
            }
            _ if result != Some(0) => return,
            clFlush | clReleaseCommandQueue => {
                if let Some(queue) = queue() {
                    self.flush(call, queue);
                }
            }
            clBuildProgram | clCompileProgram => self.build_program(process, call, arguments),
            clSetProgramSpecializationConstant => self.specialise(process, arguments),
            _ if function.is_setter() => self.set_argument(process, call, arguments),
            clRetainDevice | clRetainDeviceEXT | clReleaseDevice | clReleaseDeviceEXT => {
                let retains = matches!(function, clRetainDevice | clRetainDeviceEXT);
                self.states[process].handles.count_device(handle, retains, call)
            }
            clSetCommandQueueProperty
                if arguments.get(Role::Flags) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 =>
            {
                if let Some(queue) = queue() {
                    self.out_of_order[queue] = arguments.get(Role::U32) != 0;
                }
            }
            _ => {}
        }
        match (function.action(), function.signature().roles) {
            (Action::Retain, &[Role::Of(object)]) => {
                // An unseen call may have made another event at a released one's address.
                if object == Object::Event && !self.sees_all(process, object) {
                    self.event(process, handle, call);
                }
                self.states[process].handles.retain(object, handle)
            }
            (Action::Release, &[Role::Of(object)]) => {
                self.states[process].handles.release(object, handle, call);
                self.end_lifetime(process, object, handle, call)
            }
            (Action::Free, _) => self.free(process, arguments.get(Role::Of(Object::Shared)), call),
            _ => {}
        }
    }

    #[inline]
    pub fn exit(&mut self, cursor: &mut Cursor, fields: &mut Fields) {
        let result = fields.signed() as i32;
        // Its start may be lost, but the outputs are still what later handles count from.
        let open = cursor.open.pop_back_if(|open| !matches!(open, Open::Callback(_)));
        (cursor.last_returned, cursor.last_folded) = (None, None);
        if let Some(Open::Call(call, _)) = open {
            let record = &mut self.model.calls[call];
            (record.end, record.result, cursor.last_returned) = (cursor.now, result, Some(call));
        } else if let Some(Open::Folded(call, function, _)) = open {
            (cursor.last_returned, cursor.last_folded) = (Some(call), Some(function));
        } else if let Some(Open::UnknownCall(loss)) = open {
            self.model.losses[loss].end = Some(cursor.now);
        }
        let mut status = None;
        while !fields.is_empty() {
            let kind = HandleType(fields.byte());
            let value = fields.handle(kind);
            if kind == HandleType::STATUS {
                status = Some(value as i32);
            } else if let Some(Open::Call(call, on_return)) = &open {
                self.output(cursor.process, *call, on_return, kind, value);
            }
        }
        if let Some(Open::Call(call, OnReturn::Status(event)) | Open::Folded(call, _, Some(event))) =
            open
            && result == 0
        {
            self.answer(cursor, call, event, status);
        }
    }

    pub fn output(
        &mut self,
        process: usize,
        call: CallId,
        on_return: &OnReturn,
        kind: HandleType,
        value: u64,
    ) {
        match (on_return, kind.object()) {
            _ if value == 0 => {}
            (OnReturn::Creation(creation), Some(object)) => {
                self.create(process, call, creation, object, value)
            }
            (&(OnReturn::Command(command) | OnReturn::Map(command, ..)), Some(Object::Event)) => {
                let context = self.context_of(self.model.commands[command].queue);
                let identity = Identity::Event(Event::Command(command));
                self.states[process].handles.bind(
                    Object::Event,
                    value,
                    identity,
                    context,
                    Some(call),
                );
            }
            (&OnReturn::Map(command, memory, flags), _) if kind == HandleType::POINTER => {
                self.map(process, command, flags, memory, value)
            }
            (OnReturn::Extension(name), _) if self.unknown_extensions.insert(name.clone()) => {
                self.model.unseen.functions.push(Unrecorded { lookup: call, name: name.clone() });
            }
            (OnReturn::Nothing, Some(object))
                if self.model.calls[call].function.action() == Action::Query =>
            {
                self.states[process].handles.query(object, value)
            }
            _ => {}
        }
    }

    fn time_query(&mut self, process: usize, call: CallId, handle: u64) {
        if let Some(Identity::Event(Event::Command(command))) =
            self.states[process].handles.identity(Object::Event, handle)
        {
            let calls = &self.model.calls;
            let repeats = |last: &TimeQuery| {
                last.command == command && calls[last.call].thread == calls[call].thread
            };
            match self.model.time_queries.last_mut().filter(|last| repeats(last)) {
                Some(run) => run.last = call,
                None => self.model.time_queries.push(TimeQuery { call, last: call, command }),
            }
        }
    }

    pub fn enter_callback(&mut self, cursor: &mut Cursor, fields: &mut Fields) {
        let ([kind, number], status, message) =
            (fields.numbers(), fields.signed() as i32, fields.text());
        let kind = CallbackKind::ALL[kind as usize % CallbackKind::ALL.len()];
        let (thread, depth) = (self.thread(cursor), cursor.open.len() as u8);
        let state = &mut self.states[cursor.process];
        let registration = match kind {
            CallbackKind::ContextError | CallbackKind::Build => {
                state.registrations.get(&number).copied()
            }
            _ => state.registrations.remove(&number),
        };
        let event =
            registration.and_then(|registration| registration.event).map(|(handle, event)| {
                if state
                    .handles
                    .last(Object::Event, handle)
                    .is_some_and(|entry| entry.identity == Identity::Event(event))
                {
                    state.handles.hand_back(Object::Event, handle);
                }
                event
            });
        let registered = registration.map(|registration| registration.call);
        let callback = Callback {
            kind,
            thread,
            depth,
            registered,
            start: cursor.now,
            end: None,
            event,
            status,
            message,
        };
        cursor.push(Open::Callback(self.model.callbacks.push(callback)));
    }

    pub fn exit_callback(&mut self, cursor: &mut Cursor) {
        if let Some(Open::Callback(callback)) =
            cursor.open.pop_back_if(|open| matches!(open, Open::Callback(_)))
        {
            self.model.callbacks[callback].end = Some(cursor.now);
            self.stop_polling_from(cursor, cursor.open.len() + 1, LoopEnd::GaveUp);
        }
    }
}

impl Ids for Open {
    fn ids(&mut self, rows: &mut Rows) {
        match self {
            Self::Call(call, on_return) => {
                call.ids(rows);
                match on_return {
                    OnReturn::Creation(creation) => creation.ids(rows),
                    OnReturn::Command(command) | OnReturn::Map(command, ..) => command.ids(rows),
                    OnReturn::Status(event) => event.ids(rows),
                    OnReturn::Nothing | OnReturn::Extension(_) => {}
                }
            }
            Self::Folded(call, _, event) => {
                call.ids(rows);
                event.ids(rows);
            }
            Self::Callback(callback) => callback.ids(rows),
            Self::UnknownCall(_) => {}
        }
    }
}

holds_ids! { Registration { call, event } }
