//! Switches profiling on a live queue. On NVIDIA each event and each transfer of a profiling queue
//! is as dear as a timed command, the program's own included.
//!
//! OpenCL dropped `clSetCommandQueueProperty` because it is not safe beside an enqueue, so only a
//! thread that is alone in its queue makes that call. Once two have met there, profiling stays on.

use crate::{driver, os};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};

const SWITCHING: u32 = 1 << 31;

#[derive(Default)]
pub struct Switch {
    /// How many calls are using the queue, and [`SWITCHING`].
    users: AtomicU32,
    off: AtomicBool,
    stays_on: AtomicBool,
}

/// A call's use of the queue. No other thread switches it meanwhile.
pub struct InUse<'a>(&'a Switch);

impl Switch {
    /// Whether a device's driver is known to allow it. Others may exit or crash on that call.
    pub fn works_on(device: driver::Device) -> bool {
        const FIRST_TESTED: u32 = 580;
        let version = String::from_utf8(device.text(opencl_sys::CL_DRIVER_VERSION));
        let major = version.ok().and_then(|text| text.split('.').next()?.parse::<u32>().ok());
        cfg!(target_os = "linux")
            && major >= Some(FIRST_TESTED)
            && device.platform().text(opencl_sys::CL_PLATFORM_NAME) == b"NVIDIA CUDA"
    }

    #[inline]
    pub fn enter(&self) -> InUse<'_> {
        if self.users.fetch_add(1, Acquire) != 0 {
            self.meet();
        }
        InUse(self)
    }

    #[cold]
    fn meet(&self) {
        self.stays_on.store(true, Relaxed);
        // The switch takes 50 ns, and waits for no command.
        while self.users.load(Acquire) & SWITCHING != 0 {
            std::thread::yield_now();
        }
    }
}

impl InUse<'_> {
    /// Turns profiling on or off if that is safe now. Gives whether it is on.
    #[inline]
    pub fn turn(&self, queue: driver::Queue, on: bool) -> bool {
        let Switch { users, off, stays_on } = self.0;
        let on = on || stays_on.load(Relaxed);
        if off.load(Relaxed) == on
            && users.compare_exchange(1, 1 | SWITCHING, Acquire, Relaxed).is_ok()
        {
            let _errno = os::Errno::keep();
            // SAFETY: only a queue whose driver it `works_on` has a switch, and we are alone in it.
            match unsafe { queue.set_profiling(on) } {
                true => off.store(!on, Relaxed),
                false => stays_on.store(true, Relaxed),
            }
            users.fetch_and(!SWITCHING, Release);
        }
        !off.load(Relaxed)
    }

    /// From now on it is only ever turned on.
    pub fn keep_on(&self, queue: driver::Queue) {
        self.0.stays_on.store(true, Relaxed);
        self.turn(queue, true);
    }
}

impl Drop for InUse<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.users.fetch_sub(1, Release);
    }
}
