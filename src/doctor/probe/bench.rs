//! A context and a buffer on one device, with the few calls that the workloads make.

use super::Place;
use super::inventory::{gives, loader};
use anyhow::{Context as _, Result, ensure};
use opencl3::command_queue::{CommandQueue, enqueue_write_buffer};
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device};
use opencl3::error_codes::ClError;
use opencl3::event::{CL_COMPLETE, Event, create_user_event, set_user_event_status};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, CL_MEM_SIZE, ClMem};
use opencl3::platform::get_platforms;
use opencl3::types::*;
use serde::{Deserialize, Serialize};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

/// The marker and barrier calls.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Call {
    Marker,
    Barrier,
    WaitForEvents,
    MarkerWithWaitList,
    BarrierWithWaitList,
}

impl Call {
    pub const ALL: [Self; 5] = [
        Self::Marker,
        Self::Barrier,
        Self::WaitForEvents,
        Self::MarkerWithWaitList,
        Self::BarrierWithWaitList,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Marker => "clEnqueueMarker",
            Self::Barrier => "clEnqueueBarrier",
            Self::WaitForEvents => "clEnqueueWaitForEvents",
            Self::MarkerWithWaitList => "clEnqueueMarkerWithWaitList",
            Self::BarrierWithWaitList => "clEnqueueBarrierWithWaitList",
        }
    }

    /// Whether it can wait for another queue's event.
    pub fn has_list(self) -> bool {
        !matches!(self, Self::Marker | Self::Barrier)
    }

    /// Makes the call, and gives its event if it has one.
    pub fn enqueue(self, queue: &CommandQueue, list: &[cl_event]) -> Result<Option<Event>> {
        type Marker = unsafe extern "system" fn(cl_command_queue, *mut cl_event) -> cl_int;
        type Barrier = unsafe extern "system" fn(cl_command_queue) -> cl_int;
        type Wait = unsafe extern "system" fn(cl_command_queue, cl_uint, *const cl_event) -> cl_int;
        type Listed = unsafe extern "system" fn(
            cl_command_queue,
            cl_uint,
            *const cl_event,
            *mut cl_event,
        ) -> cl_int;
        let (queue, (count, list), mut event) = (queue.get(), raw_list(list), null_mut());
        // SAFETY: each type is that function's signature in CL/cl.h, and the handles are alive.
        let status = unsafe {
            match self {
                Self::Marker => self.find::<Marker>()?(queue, &mut event),
                Self::Barrier => self.find::<Barrier>()?(queue),
                Self::WaitForEvents => self.find::<Wait>()?(queue, count, list),
                _ => self.find::<Listed>()?(queue, count, list, &mut event),
            }
        };
        ensure!(status == 0, gives(ClError(status)));
        Ok((!event.is_null()).then(|| Event::new(event)))
    }

    /// # Safety
    ///
    /// `Function` must be this call's signature.
    unsafe fn find<Function: Copy>(self) -> Result<Function> {
        // SAFETY: the caller's promise.
        let found = unsafe { loader()?.get::<Function>(self.name()) };
        Ok(*found.ok().context("is not in the loader")?)
    }
}

fn raw_list(events: &[cl_event]) -> (cl_uint, *const cl_event) {
    (events.len() as cl_uint, if events.is_empty() { null() } else { events.as_ptr() })
}

/// The size of the data that the workloads move: enough to take a while on any device.
const BYTES: usize = 1 << 20;

/// Static, since a write may still be reading it when its probe gives up.
static PATTERN: LazyLock<Vec<u8>> = LazyLock::new(|| vec![0x5a; BYTES]);

/// Whether a write is being held back, so that no read after it can have finished.
static HELD: AtomicBool = AtomicBool::new(false);

pub struct Bench {
    context: Context,
    buffer: Buffer<u8>,
}

/// Says which call it was that failed.
pub fn step<T>(name: &str, result: opencl3::Result<T>) -> Result<T> {
    result.map_err(|error| anyhow::anyhow!("{name} {}", gives(error)))
}

impl Bench {
    pub fn new((platform, device): Place) -> Result<Self> {
        let platform = *get_platforms()?.get(platform).context("the platform has gone")?;
        let device = *platform
            .get_devices(CL_DEVICE_TYPE_ALL)?
            .get(device)
            .context("the device has gone")?;
        let context = step("clCreateContext", Context::from_device(&Device::new(device)))?;
        // SAFETY: no host pointer is passed.
        let buffer = unsafe { Buffer::create(&context, CL_MEM_READ_WRITE, BYTES, null_mut()) };
        Ok(Self { buffer: step("clCreateBuffer", buffer)?, context })
    }

    pub fn queue(&self, properties: cl_command_queue_properties) -> Result<CommandQueue> {
        step("clCreateCommandQueue", CommandQueue::create_default(&self.context, properties))
    }

    /// Starts writing a pattern.
    pub fn write(&self, queue: &CommandQueue, after: &[cl_event]) -> Result<Event> {
        let (queue, buffer, pattern) = (queue.get(), self.buffer.get(), PATTERN.as_ptr().cast());
        let (count, list) = raw_list(after);
        // SAFETY: the pattern is static, and fits in the buffer.
        let event = unsafe {
            enqueue_write_buffer(queue, buffer, CL_NON_BLOCKING, 0, BYTES, pattern, count, list)
        };
        step("clEnqueueWriteBuffer", event.map(Event::new).map_err(ClError))
    }

    /// Starts a write that is held back for a while, so that a read not ordered after it comes
    /// first. OpenCL 1.0 has no user event to hold it with.
    pub fn late_write(&self, queue: &CommandQueue) -> Result<Event> {
        if Device::new(self.context.default_device()).version()?.starts_with("OpenCL 1.0") {
            return self.write(queue, &[]);
        }
        let gate = create_user_event(self.context.get()).map_err(ClError);
        let gate = Event::new(step("clCreateUserEvent", gate)?);
        let written = self.write(queue, &[gate.get()]);
        HELD.store(true, SeqCst);
        std::thread::spawn(move || {
            std::thread::sleep(Duration::from_millis(30));
            HELD.store(false, SeqCst);
            let status = set_user_event_status(gate.get(), CL_COMPLETE);
            // A release here could meet the driver's shutdown on the main thread.
            std::mem::forget(gate);
            status
        });
        written
    }

    /// Reads the pattern back, and checks it.
    pub fn read(&self, queue: &CommandQueue, after: &[cl_event]) -> Result<()> {
        let mut seen = vec![0; BYTES];
        // SAFETY: the read blocks, and `seen` fits in the buffer.
        let read =
            unsafe { queue.enqueue_read_buffer(&self.buffer, CL_BLOCKING, 0, &mut seen, after) };
        step("clEnqueueReadBuffer", read)?;
        let ordered = !HELD.load(SeqCst) && seen == *PATTERN;
        ensure!(ordered, "reports success, but a read does not wait for the write before it");
        Ok(())
    }

    /// The cheapest call and the cheapest command, with nothing of opencl3's around them, which
    /// would allocate and ask for an event.
    pub fn cheapest(
        &self,
        queue: &CommandQueue,
    ) -> Result<(impl Fn() -> cl_int, impl Fn() -> cl_int)> {
        type Query =
            unsafe extern "system" fn(cl_mem, cl_uint, usize, *mut usize, *mut usize) -> cl_int;
        type Copy = unsafe extern "system" fn(
            cl_command_queue,
            cl_mem,
            cl_mem,
            usize,
            usize,
            usize,
            cl_uint,
            *const cl_event,
            *mut cl_event,
        ) -> cl_int;
        // SAFETY: these are the two functions' signatures in CL/cl.h.
        let (query, copy) = unsafe {
            (
                *loader()?.get::<Query>("clGetMemObjectInfo")?,
                *loader()?.get::<Copy>("clEnqueueCopyBuffer")?,
            )
        };
        let buffer = &self.buffer;
        Ok((
            // SAFETY: the buffer is alive, and the answer is one `usize`.
            move || unsafe {
                query(buffer.get(), CL_MEM_SIZE, size_of::<usize>(), &mut 0, null_mut())
            },
            // SAFETY: the handles are alive, and the two ranges lie apart within the buffer.
            move || unsafe {
                copy(queue.get(), buffer.get(), buffer.get(), 0, 64, 64, 0, null(), null_mut())
            },
        ))
    }
}
