//! The shim's own OpenCL calls. None flushes, waits or is recorded.
//!
//! They are methods of a [`Handle`], whose maker vouches for the object.

use crate::arguments::invoke;
use crate::route::Route;
use crate::wire::{Family, Function, MAX_ARGUMENTS};
use Function::*;
use opencl_sys::*;
use zerocopy::FromBytes;

/// A driver's object that lives for the lifetime, or NULL, which has no answers.
/// `INFO` is the number of its `clGet...Info` function.
#[derive(Clone, Copy)]
pub struct Handle<'a, const INFO: usize> {
    route: &'a Route,
    value: u64,
}

pub type Platform<'a> = Handle<'a, { clGetPlatformInfo as usize }>;
pub type Device<'a> = Handle<'a, { clGetDeviceInfo as usize }>;
pub type Context<'a> = Handle<'a, { clGetContextInfo as usize }>;
pub type Queue<'a> = Handle<'a, { clGetCommandQueueInfo as usize }>;
pub type Memory<'a> = Handle<'a, { clGetMemObjectInfo as usize }>;
pub type Program<'a> = Handle<'a, { clGetProgramInfo as usize }>;
pub type Kernel<'a> = Handle<'a, { clGetKernelInfo as usize }>;
pub type Event<'a> = Handle<'a, { clGetEventInfo as usize }>;

impl<'a, const INFO: usize> Handle<'a, INFO> {
    const INFO: Function = Function::ALL[INFO];

    /// # Safety
    /// The type is one of those above. `value` is NULL, or such an object of this route that lives
    /// for as long as the handle is used. One that the program's own call is about to give the
    /// driver will do, since our query then risks nothing that the call does not.
    #[inline(always)]
    pub unsafe fn new(route: &'a Route, value: u64) -> Self {
        Self { route, value }
    }

    pub fn value(self) -> u64 {
        self.value
    }

    /// # Safety
    /// `function` takes this object and then `rest`.
    #[inline(always)]
    unsafe fn call(self, function: Function, rest: &[u64]) -> bool {
        let mut arguments = [0; MAX_ARGUMENTS];
        arguments[0] = self.value;
        arguments[1..=rest.len()].copy_from_slice(rest);
        let target = self.route.target(function).filter(|_| self.value != 0);
        // SAFETY: promised by the caller and to `new`.
        target.is_some_and(|it| unsafe { invoke(function, it, &arguments) } as i32 == CL_SUCCESS)
    }

    /// # Safety
    /// `query` takes this object, a name, a size and room for an answer.
    #[inline(always)]
    unsafe fn ask<T: FromBytes>(self, query: Function, name: u32) -> Option<T> {
        let mut value = T::new_zeroed();
        let rest = [name.into(), size_of::<T>() as u64, &raw mut value as u64];
        // SAFETY: promised by the caller; the room is as large as we say.
        unsafe { self.call(query, &rest) }.then_some(value)
    }

    /// # Safety
    /// `query` takes this object, a device, a name, a size and room for an answer.
    unsafe fn ask_on<T: FromBytes>(self, query: Function, device: Device, name: u32) -> Option<T> {
        let mut value = T::new_zeroed();
        let rest = [device.value, name.into(), size_of::<T>() as u64, &raw mut value as u64];
        // SAFETY: promised by the caller; the room is as large as we say.
        unsafe { self.call(query, &rest) }.then_some(value)
    }

    /// An answer of a fixed size.
    #[inline(always)]
    pub fn info<T: FromBytes>(self, name: u32) -> Option<T> {
        // SAFETY: it is this type's own query.
        unsafe { self.ask(Self::INFO, name) }
    }

    /// The bytes in an answer; 0 if there is none.
    fn size_of(self, name: u32) -> usize {
        let mut size = 0_usize;
        // SAFETY: it is this type's own query, for the size alone.
        let known = unsafe { self.call(Self::INFO, &[name.into(), 0, 0, &raw mut size as u64]) };
        if known { size } else { 0 }
    }

    /// An answer that is a list of at most `longest` bytes; empty if there is none.
    ///
    /// # Safety
    /// `query` takes this object, `first`, a size, room for an answer and room for its size.
    unsafe fn ask_list<T: FromBytes + Copy>(
        self,
        query: Function,
        first: &[u64],
        longest: usize,
    ) -> Vec<T> {
        let mut size = 0_usize;
        // SAFETY: promised by the caller; this asks for the size alone.
        let known = unsafe { self.call(query, &[first, &[0, 0, &raw mut size as u64]].concat()) };
        if !known || !(size_of::<T>()..=longest).contains(&size) {
            return Vec::new();
        }
        let mut items = vec![T::new_zeroed(); size / size_of::<T>()];
        let room = [size_of_val(&items[..]) as u64, items.as_mut_ptr() as u64];
        // SAFETY: the same query; the room is as large as we say.
        if unsafe { self.call(query, &[first, &room].concat()) } { items } else { Vec::new() }
    }

    /// An answer that is a list; empty if there is none.
    pub fn list<T: FromBytes + Copy>(self, name: u32) -> Vec<T> {
        // SAFETY: it is this type's own query.
        unsafe { self.ask_list(Self::INFO, &[name.into()], LONGEST_ANSWER) }
    }

    /// An answer that is a string; empty if there is none.
    pub fn text(self, name: u32) -> Vec<u8> {
        before_nul(self.list(name))
    }

    /// What a function such as `clGetDeviceIDs` lists.
    ///
    /// # Safety
    /// `query` takes this object, `first`, a count, room for so many items and room for a count.
    unsafe fn ask_items<T: FromBytes + Copy>(
        self,
        query: Function,
        first: &[u64],
    ) -> Option<Vec<T>> {
        let mut items = vec![T::new_zeroed(); LONGEST_ANSWER / size_of::<T>()];
        let mut count = 0_u32;
        let room = [items.len() as u64, items.as_mut_ptr() as u64, &raw mut count as u64];
        // SAFETY: promised by the caller; the room is as large as we say.
        unsafe { self.call(query, &[first, &room].concat()) }.then_some(())?;
        items.truncate(count as usize);
        Some(items)
    }

    /// # Safety
    /// The values are devices that live as long as this object.
    unsafe fn as_devices(self, values: Vec<u64>) -> Vec<Device<'a>> {
        values.into_iter().map(|value| Handle { route: self.route, value }).collect()
    }

    /// # Safety
    /// `name` asks for an object of that type, which lives as long as this one.
    unsafe fn parent<const OTHER: usize>(self, name: u32) -> Handle<'a, OTHER> {
        Handle { route: self.route, value: self.info(name).unwrap_or(0) }
    }
}

const LONGEST_ANSWER: usize = 1 << 16;

fn before_nul(mut text: Vec<u8>) -> Vec<u8> {
    text.truncate(text.iter().position(|&byte| byte == 0).unwrap_or(text.len()));
    text
}

impl<'a> Platform<'a> {
    pub fn devices(self) -> Vec<Device<'a>> {
        // SAFETY: those are its arguments, and a platform's own devices are never freed.
        unsafe {
            self.as_devices(
                self.ask_items(clGetDeviceIDs, &[CL_DEVICE_TYPE_ALL]).unwrap_or_default(),
            )
        }
    }

    /// 12 for OpenCL 1.2; 0 if it does not say.
    pub fn version(self) -> u8 {
        match self.text(CL_PLATFORM_VERSION).strip_prefix(b"OpenCL ") {
            Some([major @ b'1'..=b'9', b'.', minor @ b'0'..=b'9', ..]) => {
                (major - b'0') * 10 + (minor - b'0')
            }
            _ => 0,
        }
    }
}

impl<'a> Device<'a> {
    pub fn platform(self) -> Platform<'a> {
        // SAFETY: a platform outlives its devices.
        unsafe { self.parent(CL_DEVICE_PLATFORM) }
    }

    pub fn family(self) -> Family {
        let is_cpu = self.info::<u64>(CL_DEVICE_TYPE).unwrap_or(0) & CL_DEVICE_TYPE_CPU != 0;
        Family::of(&String::from_utf8_lossy(&self.platform().text(CL_PLATFORM_NAME)), is_cpu)
    }

    /// Whether its platform has the 1.2 calls. An older one has no entries for them.
    pub fn has_1_2(self) -> bool {
        self.platform().version() >= 12
    }
}

impl<'a> Context<'a> {
    pub fn devices(self) -> Vec<Device<'a>> {
        // SAFETY: a context keeps its devices alive.
        unsafe { self.as_devices(self.list(CL_CONTEXT_DEVICES)) }
    }

    /// The channel orders and types that an image of this type may have.
    pub fn image_formats(self, flags: u64, kind: u32) -> Option<Vec<[u32; 2]>> {
        // SAFETY: those are its arguments.
        unsafe { self.ask_items(clGetSupportedImageFormats, &[flags, kind.into()]) }
    }
}

impl<'a> Queue<'a> {
    pub fn device(self) -> Device<'a> {
        // SAFETY: a queue keeps its device alive.
        unsafe { self.parent(CL_QUEUE_DEVICE) }
    }

    /// # Safety
    /// Its driver survives this call, and no other thread is enqueuing on it.
    pub unsafe fn set_profiling(self, on: bool) -> bool {
        // SAFETY: those are its arguments, and the rest is promised by the caller.
        unsafe { self.call(clSetCommandQueueProperty, &[CL_QUEUE_PROFILING_ENABLE, on.into(), 0]) }
    }

    /// Enqueues a marker, and gives its event.
    ///
    /// # Safety
    /// Its platform has OpenCL 1.2.
    pub unsafe fn enqueue_marker(self) -> Option<Event<'a>> {
        let mut value = 0;
        // SAFETY: those are its arguments, and the rest is promised by the caller.
        unsafe { self.call(clEnqueueMarkerWithWaitList, &[0, 0, &raw mut value as u64]) }
            .then_some(Handle { route: self.route, value })
    }

    /// # Safety
    /// Its platform has OpenCL 1.2.
    pub unsafe fn enqueue_barrier(self) -> bool {
        // SAFETY: those are its arguments, and the rest is promised by the caller.
        unsafe { self.call(clEnqueueBarrierWithWaitList, &[0, 0, 0]) }
    }
}

impl<'a> Program<'a> {
    pub fn devices(self) -> Vec<Device<'a>> {
        // SAFETY: a program keeps its devices alive.
        unsafe { self.as_devices(self.list(CL_PROGRAM_DEVICES)) }
    }

    pub fn build_status(self, device: Device) -> Option<i32> {
        // SAFETY: it is a query about a program on a device.
        unsafe { self.ask_on(clGetProgramBuildInfo, device, CL_PROGRAM_BUILD_STATUS) }
    }

    pub fn build_log(self, device: Device) -> Vec<u8> {
        const LONGEST: usize = 64 << 20;
        let first = [device.value, CL_PROGRAM_BUILD_LOG.into()];
        // SAFETY: it is a query about a program on a device.
        before_nul(unsafe { self.ask_list(clGetProgramBuildInfo, &first, LONGEST) })
    }
}

impl<'a> Memory<'a> {
    pub fn context(self) -> Context<'a> {
        // SAFETY: a memory object keeps its context alive.
        unsafe { self.parent(CL_MEM_CONTEXT) }
    }

    pub fn image_info<T: FromBytes>(self, name: u32) -> Option<T> {
        // SAFETY: it takes any memory object, and refuses one that is no image.
        unsafe { self.ask(clGetImageInfo, name) }
    }
}

impl<'a> Program<'a> {
    pub fn context(self) -> Context<'a> {
        // SAFETY: a program keeps its context alive.
        unsafe { self.parent(CL_PROGRAM_CONTEXT) }
    }

    /// Whether it was made from source, and not from a binary or IL.
    pub fn has_source(self) -> bool {
        self.size_of(CL_PROGRAM_SOURCE) > 1
    }

    /// # Safety
    /// One of its references is ours to give up, and no handle that relied on it is used again.
    pub unsafe fn release(self) {
        // SAFETY: it takes only a program.
        unsafe { self.call(clReleaseProgram, &[]) };
    }
}

impl<'a> Kernel<'a> {
    pub fn context(self) -> Context<'a> {
        // SAFETY: a kernel keeps its context alive.
        unsafe { self.parent(CL_KERNEL_CONTEXT) }
    }

    /// The devices that it can run on. A driver may tell the program's error callback of a question
    /// about another.
    pub fn built_for(self) -> Vec<Device<'a>> {
        let mut devices = self.context().devices();
        if devices.len() > 1 {
            // SAFETY: a kernel keeps its program alive.
            let program: Program = unsafe { self.parent(CL_KERNEL_PROGRAM) };
            let own = program.list::<u64>(CL_PROGRAM_DEVICES);
            devices.retain(|device| {
                own.contains(&device.value)
                    && program.build_status(*device) == Some(CL_BUILD_SUCCESS)
            });
        }
        devices
    }

    pub fn group_info<T: FromBytes>(self, device: Device, name: u32) -> Option<T> {
        // SAFETY: it is a query about a kernel on a device.
        unsafe { self.ask_on(clGetKernelWorkGroupInfo, device, name) }
    }

    /// The answers about its arguments, if its platform can be asked for them.
    pub fn arguments(self) -> Option<KernelArguments<'a>> {
        self.context().devices().first()?.has_1_2().then_some(KernelArguments(self))
    }
}

/// A kernel whose platform has `clGetKernelArgInfo`.
#[derive(Clone, Copy)]
pub struct KernelArguments<'a>(Kernel<'a>);

impl KernelArguments<'_> {
    pub fn info<T: FromBytes>(self, index: u32, name: u32) -> Option<T> {
        let mut value = T::new_zeroed();
        let rest = [index.into(), name.into(), size_of::<T>() as u64, &raw mut value as u64];
        // SAFETY: those are its arguments; the room is as large as we say.
        unsafe { self.0.call(clGetKernelArgInfo, &rest) }.then_some(value)
    }

    pub fn text(self, index: u32, name: u32) -> Vec<u8> {
        let first = [index.into(), name.into()];
        // SAFETY: those are its arguments.
        before_nul(unsafe { self.0.ask_list(clGetKernelArgInfo, &first, LONGEST_ANSWER) })
    }
}

impl Event<'_> {
    /// On some drivers this flushes the event's queue, so ask only about flushed commands.
    pub fn status(self) -> Option<i32> {
        self.info(CL_EVENT_COMMAND_EXECUTION_STATUS)
    }

    fn time(self, name: u32) -> Option<u64> {
        // SAFETY: it is a query about an event.
        unsafe { self.ask(clGetEventProfilingInfo, name) }
    }

    pub fn queued(self) -> Option<u64> {
        self.time(CL_PROFILING_COMMAND_QUEUED)
    }

    /// Fails for a command that is not over, and never flushes.
    pub fn end(self) -> Option<u64> {
        self.time(CL_PROFILING_COMMAND_END)
    }

    /// Queued, submitted, start and end; 0 where the driver gives none.
    pub fn times(self) -> [u64; 4] {
        [
            CL_PROFILING_COMMAND_QUEUED,
            CL_PROFILING_COMMAND_SUBMIT,
            CL_PROFILING_COMMAND_START,
            CL_PROFILING_COMMAND_END,
        ]
        .map(|name| self.time(name).unwrap_or(0))
    }

    pub fn retain(self) -> bool {
        // SAFETY: it takes only an event.
        unsafe { self.call(clRetainEvent, &[]) }
    }

    /// # Safety
    /// One of its references is ours to give up, and no handle that relied on it is used again.
    pub unsafe fn release(self) {
        // SAFETY: it takes only an event.
        unsafe { self.call(clReleaseEvent, &[]) };
    }
}
