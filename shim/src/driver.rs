//! The shim's own OpenCL calls. None flushes, waits or is recorded.

use crate::arguments::invoke;
use crate::route::Route;
use crate::wire::{Function, MAX_ARGUMENTS};
use Function::*;
use opencl_sys::*;
use zerocopy::FromBytes;

impl Route {
    /// Handles come from a call that just succeeded or are events that we hold; pointers are to
    /// our own buffers.
    #[inline(always)]
    fn call(&self, function: Function, given: &[u64]) -> bool {
        let mut arguments = [0; MAX_ARGUMENTS];
        arguments[..given.len()].copy_from_slice(given);
        // SAFETY: each caller in this file passes what its function declares.
        self.target(function).is_some_and(
            |target| unsafe { invoke(function, target, &arguments) } as i32 == CL_SUCCESS,
        )
    }

    /// A fixed-size answer of a `clGet...Info` function.
    #[inline(always)]
    pub fn info<T: FromBytes + Copy>(&self, query: Function, object: u64, name: u32) -> Option<T> {
        let mut value = T::new_zeroed();
        self.call(query, &[object, name.into(), size_of::<T>() as u64, &raw mut value as u64])
            .then_some(value)
    }

    /// An answer that is a list.
    pub fn list<T: FromBytes + Copy>(
        &self,
        query: Function,
        object: u64,
        name: u32,
    ) -> Option<Vec<T>> {
        const LONGEST: usize = 1 << 16;
        let mut size = 0_usize;
        let known = self.call(query, &[object, name.into(), 0, 0, &raw mut size as u64]);
        let mut items =
            (known && size <= LONGEST).then(|| vec![T::new_zeroed(); size / size_of::<T>()])?;
        let room = size_of_val(&items[..]) as u64;
        (room == 0 || self.call(query, &[object, name.into(), room, items.as_mut_ptr() as u64]))
            .then_some(items)
    }

    /// An answer that is a string; empty if there is none.
    pub fn text(&self, query: Function, object: u64, name: u32) -> Vec<u8> {
        let mut text = self.list::<u8>(query, object, name).unwrap_or_default();
        text.truncate(text.iter().position(|&byte| byte == 0).unwrap_or(text.len()));
        text
    }

    pub fn argument_info<T: FromBytes + Copy>(
        &self,
        kernel: u64,
        index: u32,
        name: u32,
    ) -> Option<T> {
        let mut value = T::new_zeroed();
        let arguments =
            [kernel, index.into(), name.into(), size_of::<T>() as u64, &raw mut value as u64];
        self.call(clGetKernelArgInfo, &arguments).then_some(value)
    }

    /// Whether a device's platform has the 1.2 calls. An older one has no entries for them.
    pub fn has_1_2(&self, device: u64) -> bool {
        let platform = self.info::<u64>(clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
        platform.is_some_and(|platform| self.platform_version(platform) >= 12)
    }

    /// 12 for OpenCL 1.2; 0 if the platform does not say.
    pub fn platform_version(&self, platform: u64) -> u8 {
        match self.text(clGetPlatformInfo, platform, CL_PLATFORM_VERSION).strip_prefix(b"OpenCL ") {
            Some([major @ b'1'..=b'9', b'.', minor @ b'0'..=b'9', ..]) => {
                (major - b'0') * 10 + (minor - b'0')
            }
            _ => 0,
        }
    }

    /// On some drivers this flushes the event's queue, so ask only about flushed commands.
    pub fn status(&self, event: u64) -> Option<i32> {
        self.info(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS)
    }

    /// Fails for a command that is not complete, and never flushes.
    pub fn end(&self, event: u64) -> Option<u64> {
        self.info(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END)
    }

    /// Queued, submitted, start and end; 0 where the driver gives none.
    pub fn times(&self, event: u64) -> [u64; 4] {
        [
            CL_PROFILING_COMMAND_QUEUED,
            CL_PROFILING_COMMAND_SUBMIT,
            CL_PROFILING_COMMAND_START,
            CL_PROFILING_COMMAND_END,
        ]
        .map(|name| self.info(clGetEventProfilingInfo, event, name).unwrap_or(0))
    }

    pub fn retain(&self, event: u64) -> bool {
        self.call(clRetainEvent, &[event])
    }

    pub fn release(&self, event: u64) {
        self.call(clReleaseEvent, &[event]);
    }
}
