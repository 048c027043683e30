//! One call on its way through the shim. A cheap one costs a counter read or two, and two appends
//! to the thread's own chunk: no lock, allocation or system call.

use crate::arch::Frame;
use crate::arguments::Arguments;
use crate::log::Fields;
use crate::memory::Out;
use crate::meter::Meter;
use crate::nesting::Inside;
use crate::route::{Binding, Route};
use crate::thread::{self, Local};
use crate::wire::{self, Action, Function, HandleType, Object, Role, Tag};
use crate::{clock, failure, os, window, wrap};
use opencl_sys::{CL_INVALID_OPERATION, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_SUCCESS};
use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

pub struct Call<'a> {
    /// The program's own, but for its callback.
    pub arguments: Arguments<'a>,
    pub route: &'static Route,
    pub local: &'static Local,
    /// The number of the callback that it registers; 0 for none.
    pub registration: u64,
    /// What the program gets back.
    pub value: u64,
    pub result: i32,
    frame: Frame<'a>,
    meter: Meter,
}

impl Call<'_> {
    #[inline(always)]
    pub fn function(&self) -> Function {
        self.arguments.function()
    }

    /// The first handle of a type among the arguments; 0 if there is none.
    #[inline(always)]
    pub fn handle(&self, object: Object) -> u64 {
        self.arguments.get(Role::Of(object))
    }

    pub fn succeeded(&self) -> bool {
        self.result == CL_SUCCESS
    }

    /// The object that it made, or 0. A failed link may still make its program, for the log's sake.
    pub fn made(&self) -> u64 {
        if self.succeeded() || self.function() == Function::clLinkProgram { self.value } else { 0 }
    }

    /// Calls the driver.
    #[inline(always)]
    pub fn forward(&mut self) {
        let function = self.function();
        self.meter.before_driver(self.local);
        self.arguments.recall(function);
        (self.value, self.result) = call_driver(&self.arguments);
        self.local.return_to(self.frame, self.route);
        self.meter.after_driver(self.local);
    }

    /// Calls the driver with other arguments than the program's.
    #[inline(always)]
    pub fn forward_with(&mut self, arguments: Arguments) {
        self.meter.before_driver(self.local);
        (self.value, self.result) = call_driver(&arguments);
        self.local.return_to(self.frame, self.route);
        self.meter.after_driver(self.local);
    }

    /// Answers in the driver's stead, for a function that returns an error code.
    pub fn answer(&mut self, result: i32) {
        (self.result, self.value) = (result, result as u64);
    }

    /// Records the return, with what the call handed back.
    #[inline(always)]
    pub fn exit(&self, outputs: &[(HandleType, u64)]) {
        let tick = clock::tick();
        self.local.with(
            #[inline(always)]
            |thread| {
                thread.chunk.write(
                    Tag::Exit,
                    Fields::bound(2 + 2 * outputs.len(), 0),
                    #[inline(always)]
                    |fields| {
                        fields.time(tick);
                        fields.signed(self.result.into());
                        for &(kind, handle) in outputs {
                            fields.byte(kind.0);
                            fields.handle(kind, handle);
                        }
                    },
                );
                thread.chunk.nest(-1);
                if self.result != CL_SUCCESS && !self.function().is_probe() {
                    if self.function().may_report_failed_command(self.result) {
                        thread.process.saw_failure.store(true, Relaxed);
                    }
                    self.record_stack(thread);
                }
                thread.follow_chunks();
                thread.sample();
            },
        );
    }

    /// Gives the call its whole stack, once its return is recorded.
    #[inline(always)]
    pub fn record_stack(&self, thread: &mut thread::Thread) {
        let site = thread.whole_site(self.frame);
        thread.chunk.write(Tag::Stack, Fields::bound(1, 0), |fields| fields.number(site.into()));
    }

    /// The same as [`exit`](Self::exit) with nothing handed back, for a function that the compiler
    /// may know. A quick one that succeeded gets no time.
    #[inline(always)]
    pub fn exit_of(&self, function: Function) {
        if !(function.signature().is_quick && self.succeeded()) {
            return self.exit(&[]);
        }
        self.local.with(
            #[inline(always)]
            |thread| {
                thread.chunk.write(Tag::Exit, Fields::bound(0, 0), |_| {});
                thread.chunk.nest(-1);
                thread.follow_chunks();
            },
        );
    }
}

/// Gives what the driver returns, and the error code whether or not the program asked for that.
#[inline(always)]
fn call_driver(arguments: &Arguments) -> (u64, i32) {
    let function = arguments.function();
    if !arguments.has(Role::ErrorOut) {
        let value = arguments.invoke();
        let result = match function.action() {
            _ if returns_code(function) => value as i32,
            Action::Create(_) if value == 0 => CL_MEM_OBJECT_ALLOCATION_FAILURE,
            _ => CL_SUCCESS,
        };
        return (value, result);
    }
    call_with_error_out(*arguments)
}

fn call_with_error_out(arguments: Arguments) -> (u64, i32) {
    // A handle proves nothing: PoCL gives one with CL_DEVICE_NOT_FOUND. Nor does the program's own
    // variable, which a driver may leave as it was on success.
    const UNWRITTEN: i32 = i32::MAX;
    let programs = arguments.error_out();
    let own = Cell::new(if programs.is_null() { CL_SUCCESS } else { UNWRITTEN });
    let value = arguments.with_error_out(&own).invoke();
    if own.get() == UNWRITTEN {
        return (value, CL_SUCCESS);
    }
    programs.set(own.get());
    (value, own.get())
}

#[inline(always)]
fn returns_code(function: Function) -> bool {
    let pointer = matches!(function.action(), Action::Create(_) | Action::Lookup);
    !pointer && !function.signature().returns_void && function.position(Role::ErrorOut).is_none()
}

/// Whether an enqueue that returned this value has made its command.
#[inline(always)]
pub fn has_enqueued(function: Function, value: u64) -> bool {
    if returns_code(function) { value as i32 == CL_SUCCESS } else { value != 0 }
}

type Handler = unsafe fn(&Binding, Frame) -> u64;

#[inline(always)]
fn handler(function: Function) -> Handler {
    HANDLERS[function as usize][usize::from(window::is_unused())]
}

/// Where every thunk arrives.
///
/// # Safety
/// `frame` holds the arguments of the function that `number` is bound to.
pub unsafe extern "C" fn entry(number: usize, frame: Frame) -> u64 {
    match Binding::numbered(number) {
        // SAFETY: promised by the caller.
        Some(binding) => unsafe { handler(binding.function)(binding, frame) },
        // SAFETY: as above; only exports are unbound, and they are numbered as their functions.
        None => unsafe { unbound(Function::ALL[number], frame) },
    }
}

#[inline(never)]
unsafe fn unbound(function: Function, frame: Frame) -> u64 {
    if let Some(binding) = os::export_binding(function, frame.return_address()) {
        // SAFETY: as for `entry`.
        return unsafe { handler(function)(&binding, frame) };
    }
    // A weak reference found our export although no loader has the function.
    if let Some(index) = function.position(Role::ErrorOut) {
        // SAFETY: the API declares it as NULL or a place for an error code.
        unsafe { Out::new(frame.argument(index)) }.set(CL_INVALID_OPERATION);
    }
    if returns_code(function) { CL_INVALID_OPERATION as u64 } else { 0 }
}

/// Stands for "the function is known only at run time".
pub const ANY: usize = usize::MAX;

/// Cheap and frequent calls each get straight-line code, with their row of the table as constants.
/// The rest take so long in the driver that they can share one handler, which keeps the shim small.
const fn specialised(function: Function) -> usize {
    use Function::*;
    let frequent = function.position(Role::Index).is_some()
        || matches!(
            function,
            clEnqueueNDRangeKernel
                | clEnqueueMarkerWithWaitList
                | clEnqueueBarrierWithWaitList
                | clFlush
        );
    match function.action() {
        Action::Query | Action::Retain | Action::Release
            if function.signature().in_dispatch_table =>
        {
            function as usize
        }
        _ if frequent => function as usize,
        _ => ANY,
    }
}

/// A binding's function, which is number `F` unless that is [`ANY`].
#[inline(always)]
pub fn function_of<const F: usize>(binding: &Binding) -> Function {
    if F == ANY { binding.function } else { const { Function::ALL[F % Function::COUNT] } }
}

#[inline(always)]
pub fn is_slow(function: Function) -> bool {
    matches!(function.action(), Action::Enqueue(_) | Action::Wait)
}

/// Records a call, and forwards it.
///
/// # Safety
/// As for [`entry`].
#[inline(never)]
pub unsafe fn handle<const F: usize>(binding: &Binding, frame: Frame) -> u64 {
    let function = function_of::<F>(binding);
    // SAFETY: as for `entry`.
    let arguments = unsafe { Arguments::new(function, binding.target, frame) };
    let local = thread::local();
    if local.is_inner(frame, binding.route, is_slow(function)) {
        return arguments.invoke();
    }
    local.inside.set(Inside::call(frame, binding.route));
    let route = binding.route;
    let meter = Meter::begin(local, F != ANY);
    let mut call =
        Call { arguments, route, local, registration: 0, value: 0, result: 0, frame, meter };

    let callback =
        function.callback().and_then(|(_, kind)| wrap::intercept_callback(&mut call, kind));
    local.with(
        #[inline(always)]
        |thread| {
            let site = match function.has_whole_stack() {
                true => thread.whole_site(frame),
                false => thread.site(frame),
            };
            thread.sample();
            thread.chunk.enter::<F>(&arguments, call.registration, site);
            thread.chunk.nest(1);
            call.meter.entered(thread);
        },
    );
    wrap::finish(function, &mut call);
    if let Some(callback) = callback {
        callback.free_if_refused(&call);
    }
    if failure::is_explained(function) && !call.succeeded() {
        // SAFETY: as for `entry`.
        unsafe { failure::after_call(binding, frame, call.result, call.value) };
    }
    if call.meter.is_on() {
        call.meter.end(local);
    }
    local.inside.set(Inside::NOTHING);
    call.value
}

macro_rules! handlers {
    ($($linkage:ident $name:ident: $action:ident $([$what:ident])? $(+ $mark:ident)? ($($arguments:tt)*);)*) => {
        /// For a process that may record only a part, and for one that records all.
        static HANDLERS: [[Handler; 2]; Function::COUNT] = [$([
            window::handle::<{ specialised(Function::$name) }>,
            handle::<{ specialised(Function::$name) }>,
        ]),*];
    };
}
wire::api!(handlers);
