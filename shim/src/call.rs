//! One call on its way through the shim. A cheap one costs two counter reads and two appends to
//! the thread's own chunk: no lock, allocation or system call.

use crate::arch::Frame;
use crate::log::Fields;
use crate::memory::Lent;
use crate::nesting::Inside;
use crate::route::{Binding, Route};
use crate::thread::{self, Local};
use crate::wire::{self, Action, Function, MAX_ARGUMENTS, Role, Tag};
use crate::{clock, os, wrap};
use opencl_sys::{
    CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, CL_INVALID_OPERATION,
    CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_SUCCESS,
};
use std::sync::atomic::Ordering::Relaxed;

pub type Arguments = [u64; MAX_ARGUMENTS];

/// Calls a function of the API.
///
/// # Safety
/// `target` is that function, and the arguments suit it.
#[inline(always)]
pub unsafe fn invoke(function: Function, target: usize, arguments: &Arguments) -> u64 {
    type W = u64;
    let [a, b, c, d, e, f, g, h, i, j, k, l, m, n] = *arguments;
    // SAFETY: in each 64-bit convention a callee ignores words past its own arguments, and the
    // upper half of a narrow one.
    unsafe {
        if function.signature().roles.len() <= 6 {
            std::mem::transmute::<usize, extern "system" fn(W, W, W, W, W, W) -> W>(target)(
                a, b, c, d, e, f,
            )
        } else {
            type Long = extern "system" fn(W, W, W, W, W, W, W, W, W, W, W, W, W, W) -> W;
            std::mem::transmute::<usize, Long>(target)(a, b, c, d, e, f, g, h, i, j, k, l, m, n)
        }
    }
}

pub struct Call {
    pub function: Function,
    /// What goes to the driver. Wrappers change some after the program's own are recorded.
    pub arguments: Arguments,
    pub target: usize,
    pub route: &'static Route,
    pub local: &'static Local,
    /// The number of the callback that it registers; 0 for none.
    pub registration: u64,
    /// What the program gets back.
    pub value: u64,
    pub result: i32,
    frame: Frame,
}

impl Call {
    /// The first argument with a role; 0 if there is none.
    #[inline(always)]
    pub fn get(&self, role: Role) -> u64 {
        self.function.position(role).map_or(0, |place| self.arguments[place])
    }

    /// The argument in a place that the API declares as a pointer.
    #[inline(always)]
    pub fn lent(&self, place: usize) -> Lent {
        // SAFETY: the program lends the driver this memory for the call, and we read no more of it.
        unsafe { Lent::new(self.arguments[place]) }
    }

    /// The pointer argument with a role; NULL if there is none.
    #[inline(always)]
    pub fn lent_as(&self, role: Role) -> Lent {
        // SAFETY: as for `lent`.
        unsafe { Lent::new(self.get(role)) }
    }

    pub fn succeeded(&self) -> bool {
        self.result == CL_SUCCESS
    }

    /// Calls the driver, and works out the error code whether or not the program asked for it.
    #[inline(always)]
    pub fn forward(&mut self) {
        let mut own_error = CL_SUCCESS;
        let error_place = self.function.position(Role::ErrorOut);
        let unasked = error_place.filter(|&place| self.arguments[place] == 0);
        if let Some(place) = unasked {
            self.arguments[place] = &raw mut own_error as u64;
        }
        // SAFETY: these are the program's own arguments, or stand-ins that outlive the call.
        self.value = unsafe { invoke(self.function, self.target, &self.arguments) };
        self.local.return_to(self.frame, self.route);
        self.result = match (self.function, error_place) {
            // A failed link may still return its program, for the sake of the log.
            (function, Some(place)) if self.value == 0 || function == Function::clLinkProgram => {
                self.lent(place).get(0).unwrap_or(CL_SUCCESS)
            }
            (Function::clSVMAlloc, _) if self.value == 0 => CL_MEM_OBJECT_ALLOCATION_FAILURE,
            (function, _) if returns_code(function) => self.value as i32,
            _ => CL_SUCCESS,
        };
        if let Some(place) = unasked {
            self.arguments[place] = 0;
        }
    }

    /// Answers in the driver's stead, for a function that returns an error code.
    pub fn answer(&mut self, result: i32) {
        (self.result, self.value) = (result, result as u64);
    }

    /// Records the return, with what the call handed back in each lane.
    #[inline(always)]
    pub fn exit(&self, outputs: &[(usize, u64)]) {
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
                        for &(lane, handle) in outputs {
                            fields.byte(lane as u8);
                            fields.handle(lane, handle);
                        }
                    },
                );
                thread.chunk.nest(-1);
                if self.result != CL_SUCCESS && self.function.action() != Action::Query {
                    if self.result == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST {
                        thread.process.saw_failure.store(true, Relaxed);
                    }
                    let site = thread.whole_site(self.frame.return_address());
                    thread.chunk.write(Tag::Stack, Fields::bound(1, 0), |fields| {
                        fields.number(site.into())
                    });
                }
                thread.keep_name_fresh();
                thread.sample();
            },
        );
    }
}

#[inline(always)]
fn returns_code(function: Function) -> bool {
    let pointer = matches!(function.action(), Action::Create(_) | Action::Lookup);
    !pointer && function != Function::clSVMFree && function.position(Role::ErrorOut).is_none()
}

/// Where every thunk arrives.
///
/// # Safety
/// `frame` holds the arguments of the function that `number` is bound to.
pub unsafe extern "C" fn entry(number: usize, frame: Frame) -> u64 {
    match Binding::numbered(number) {
        // SAFETY: promised by the caller.
        Some(binding) => unsafe { HANDLERS[binding.function as usize](binding, frame) },
        // SAFETY: as above; only exports are unbound, and they are numbered as their functions.
        None => unsafe { unbound(Function::ALL[number], frame) },
    }
}

#[inline(never)]
unsafe fn unbound(function: Function, frame: Frame) -> u64 {
    if let Some(binding) = os::export_binding(function, frame.return_address()) {
        // SAFETY: as for `entry`.
        return unsafe { HANDLERS[function as usize](&binding, frame) };
    }
    // A weak reference found our export although no loader has the function.
    if let Some(place) = function.position(Role::ErrorOut) {
        // SAFETY: the API declares it as NULL or a place for an error code.
        unsafe { Lent::new(frame.argument(place)) }.set(0, CL_INVALID_OPERATION);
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

unsafe fn handle<const F: usize>(binding: &Binding, frame: Frame) -> u64 {
    let function =
        if F == ANY { binding.function } else { const { Function::ALL[F % Function::COUNT] } };
    let count = function.signature().roles.len();
    let mut arguments = [0; MAX_ARGUMENTS];
    for (place, argument) in arguments.iter_mut().enumerate().take(count) {
        // SAFETY: the table gives the function this many arguments.
        *argument = unsafe { frame.argument(place) };
    }
    let local = thread::local();
    let is_slow = matches!(function.action(), Action::Enqueue(_) | Action::Wait);
    if local.is_inner(frame, binding.route, is_slow) {
        // SAFETY: the caller's own arguments.
        return unsafe { invoke(function, binding.target, &arguments) };
    }
    local.inside.set(Inside::call(frame, binding.route));
    let (target, route, return_address) = (binding.target, binding.route, frame.return_address());
    let mut call = Call {
        function,
        arguments,
        target,
        route,
        local,
        registration: 0,
        value: 0,
        result: 0,
        frame,
    };

    let callback = function
        .callback()
        .and_then(|(place, kind)| wrap::intercept_callback(&mut call, place, kind));
    local.with(
        #[inline(always)]
        |thread| {
            // Where a user event was made is what explains a hang.
            let site = match function {
                Function::clCreateUserEvent => thread.whole_site(return_address),
                _ => thread.site(return_address),
            };
            thread.sample();
            thread.chunk.enter::<F>(&call, site);
            thread.chunk.nest(1);
        },
    );
    wrap::finish(function, &mut call);
    if let Some(callback) = callback {
        callback.settle(&call);
    }
    local.inside.set(Inside::NOTHING);
    call.value
}

macro_rules! handlers {
    ($($place:ident $name:ident: $action:ident $([$what:ident])? $(+ $mark:ident)? ($($arguments:tt)*);)*) => {
        static HANDLERS: [unsafe fn(&Binding, Frame) -> u64; Function::COUNT] =
            [$(handle::<{ specialised(Function::$name) }>),*];
    };
}
wire::api!(handlers);
