//! Which calls and callbacks are open on a thread.
//!
//! A `longjmp` or an exception leaves them without a word, so before the shim relies on one being
//! open it looks for its frame on the stack. One that is gone is recorded as abandoned.

use crate::arch::Frame;
use crate::log::Fields;
use crate::route::Route;
use crate::thread::{Local, Thread};
use crate::wire::Tag;
use crate::{clock, os};
use std::cell::LazyCell;

/// The call that a thread is in while the driver or the shim runs.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Inside {
    /// Where on the stack the return address is saved.
    stack: usize,
    return_address: usize,
    route: *const Route,
}

/// A callback of the program's that is running.
#[derive(Clone, Copy)]
pub struct OpenCallback {
    stack: usize,
    /// The call that it interrupts.
    outer: Inside,
    /// How many calls and callbacks were open before it.
    depth: u32,
}

impl Inside {
    /// The program's own code is running.
    pub const NOTHING: Self = Self { stack: 0, return_address: 0, route: std::ptr::null() };
    /// Work of the shim's own, outside any call.
    pub const SHIM: Self = Self { stack: usize::MAX, ..Self::NOTHING };

    #[inline(always)]
    pub fn call(frame: Frame, route: &'static Route) -> Self {
        Self { stack: frame.stack_address(), return_address: frame.return_address(), route }
    }

    #[inline(always)]
    pub fn is_nothing(self) -> bool {
        self.stack == 0
    }

    fn is_call(self) -> bool {
        !self.is_nothing() && self.stack != Self::SHIM.stack
    }

    /// True proves that the call was left. False proves nothing.
    #[inline(always)]
    fn is_overwritten(self) -> bool {
        // SAFETY: callers have checked that it lies above their own frame on the stack.
        unsafe { (self.stack as *const usize).read_volatile() != self.return_address }
    }

    /// The same, from any thread and any depth.
    fn is_seen_overwritten(self, memory: os::Memory) -> bool {
        self.is_call() && words(memory, self.stack).is_some_and(|[it]| it != self.return_address)
    }
}

fn words<const N: usize>(memory: os::Memory, address: usize) -> Option<[usize; N]> {
    let mut bytes = [[0; size_of::<usize>()]; N];
    let into = bytes.as_flattened_mut();
    memory.read([address as u64], into)?.then(|| bytes.map(usize::from_ne_bytes))
}

/// Whether another thread, whose `Local::inside` is at this address, has left its open call.
pub fn has_left_call(memory: os::Memory, inside: usize) -> bool {
    words(memory, inside).is_some_and(|[stack, return_address]| {
        Inside { stack, return_address, ..Inside::NOTHING }.is_seen_overwritten(memory)
    })
}

impl Local {
    /// Whether a call that arrives is the open one at its second door, or the shim's or the
    /// driver's own. With `unwind` it is worth a microsecond to be sure of the open callbacks.
    #[inline(always)]
    pub fn is_inner(&self, frame: Frame, route: &Route, unwind: bool) -> bool {
        let (inside, here) = (self.inside.get(), frame.stack_address());
        if inside.is_nothing() && self.callbacks.get() == 0 {
            return false;
        }
        let second_door = || {
            here < inside.stack && !std::ptr::eq(inside.route, route) && !inside.is_overwritten()
        };
        inside.stack == Inside::SHIM.stack
            || second_door()
            || self.close_abandoned(here, || {
                // After a tail call, no frame of the caller's stands between two of ours.
                if os::is_ours(frame.return_address()) {
                    return Some(true);
                }
                (unwind || !inside.is_nothing()).then(os::is_called_from_shim)?
            })
    }

    /// Closes what is no longer on the stack above `here`, and gives whether a call is still open.
    #[cold]
    #[inline(never)]
    fn close_abandoned(&self, here: usize, from_shim: impl FnOnce() -> Option<bool>) -> bool {
        let _errno = os::Errno::keep();
        let from_shim = LazyCell::new(from_shim);
        loop {
            let inside = self.inside.get();
            if inside.is_call() {
                let gone = match *from_shim {
                    Some(found) if !found || self.callbacks.get() == 0 => !found,
                    _ => here >= inside.stack || inside.is_overwritten(),
                };
                if !gone {
                    return true;
                }
                self.abandon_call();
            } else if !inside.is_nothing() {
                return true;
            }
            // A callback may switch to a coroutine's stack, and come back.
            let gone = |stack| {
                (here >= stack || *from_shim == Some(false)) && os::are_on_one_stack(here, stack)
            };
            if !self.abandon_callback_if(gone) {
                return false;
            }
        }
    }

    fn abandon_call(&self) {
        self.inside.set(Inside::SHIM);
        self.with(|thread| {
            // Its return may be recorded already.
            let depth = thread.callbacks.last().map_or(0, |callback| callback.depth + 1);
            thread.abandon_down_to(depth);
        });
        self.inside.set(Inside::NOTHING);
    }

    /// Closes the innermost callback if its frame is `gone`, and is then in the call that ran it.
    fn abandon_callback_if(&self, gone: impl FnOnce(usize) -> bool) -> bool {
        if self.callbacks.get() == 0 {
            return false;
        }
        let inside = self.inside.replace(Inside::SHIM);
        let callback = self.with(|thread| {
            let callback = thread.callbacks.pop_if(|callback| gone(callback.stack))?;
            thread.abandon_down_to(callback.depth);
            Some(callback)
        });
        self.callbacks.set(self.callbacks.get() - u32::from(callback.is_some()));
        self.inside.set(callback.map_or(inside, |callback| callback.outer));
        callback.is_some()
    }

    /// The driver has returned to this call. It may have caught an exception from a callback.
    #[inline(always)]
    pub fn return_to(&self, frame: Frame, route: &'static Route) {
        #[cold]
        #[inline(never)]
        fn close_inner(local: &Local, call: Inside) {
            while local.abandon_callback_if(|stack| stack < call.stack) {}
            local.inside.set(call);
        }
        if self.inside.get().stack != frame.stack_address() {
            close_inner(self, Inside::call(frame, route));
        }
    }

    /// Runs a callback of the program's. `enter` and `exit` write its records.
    #[inline(always)]
    pub fn run_callback(
        &self,
        enter: impl FnOnce(&mut Thread),
        callback: impl FnOnce(),
        exit: impl FnOnce(&mut Thread),
    ) {
        let stack = stack_address();
        // A driver's thread goes on to its next callback after it has caught an exception.
        let gone = |other| stack >= other && os::are_on_one_stack(stack, other);
        while self.inside.get().is_nothing() && self.abandon_callback_if(gone) {}

        let outer = self.inside.replace(Inside::SHIM);
        let open = self.callbacks.replace(self.callbacks.get() + 1);
        self.with(|thread| {
            enter(thread);
            thread.callbacks.push(OpenCallback { stack, outer, depth: thread.chunk.depth() });
            thread.chunk.nest(1);
        });
        self.inside.set(Inside::NOTHING);
        callback();
        while self.callbacks.get() > open + 1 && self.abandon_callback_if(|_| true) {}
        self.inside.set(Inside::SHIM);
        if self.callbacks.replace(open) > open {
            self.with(|thread| {
                let depth = thread.callbacks.pop().map_or(0, |callback| callback.depth);
                thread.abandon_down_to(depth + 1);
                exit(thread);
                thread.chunk.nest(-1);
            });
        }
        self.inside.set(outer);
    }

    /// At exit, when no later call will show that the open one was abandoned. A signal handler may
    /// have interrupted it anywhere, even in the unwinder.
    pub fn close_call_at_exit(&self) {
        if self.inside.get().is_seen_overwritten(os::Memory::new()) {
            self.abandon_call();
        }
    }

    /// The same for callbacks, and the calls that ran them.
    pub fn close_callbacks_at_exit(&self) {
        if self.inside.get().is_nothing() && self.callbacks.get() != 0 {
            self.close_abandoned(stack_address(), os::is_called_from_shim);
        }
    }
}

#[inline(always)]
fn stack_address() -> usize {
    let marker = 0_u8;
    std::hint::black_box(&raw const marker) as usize
}

impl Thread {
    fn abandon_down_to(&mut self, depth: u32) {
        while self.chunk.depth() > depth {
            let now = clock::tick();
            self.chunk.write(Tag::Abandoned, Fields::bound(1, 0), |fields| fields.time(now));
            self.chunk.nest(-1);
        }
    }
}
