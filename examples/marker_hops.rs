//! Three queues of one context wait for each other, a different pair each round, with no kernels
//! or buffers. A trace of N rounds has 1 context, 3 queues, 2N commands and N cross-queue edges.
//!
//! ```text
//! cargo build --examples
//! clweave record -- target/debug/examples/marker_hops modern 12
//! clweave view
//! ```

use anyhow::{Context as _, Result, ensure};
use clap::{Parser, ValueEnum};
use libloading::{Library, Symbol};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::error_codes::ClError;
use opencl3::event::Event;
use opencl3::types::{cl_command_queue, cl_event, cl_int, cl_uint};

/// Have three queues wait for each other, again and again
#[derive(Parser)]
struct Options {
    /// Which calls to use
    #[arg(default_value = "modern")]
    form: Form,
    /// How many times one queue waits for another
    #[arg(default_value_t = 12)]
    rounds: usize,
}

#[derive(Clone, Copy, ValueEnum)]
enum Form {
    /// clEnqueueMarker and clEnqueueWaitForEvents, which some drivers have dropped
    Legacy,
    /// clEnqueueMarkerWithWaitList and clEnqueueBarrierWithWaitList
    Modern,
}

/// Each round's producer and waiter.
const PAIRS: [(usize, usize); 6] = [(0, 1), (1, 2), (2, 0), (0, 2), (2, 1), (1, 0)];

fn main() -> Result<()> {
    let Options { form, rounds } = Options::parse();
    let devices = get_all_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default();
    let device = Device::new(*devices.first().context("no OpenCL device; run `clweave doctor`")?);
    println!("device: {}", device.name()?);

    let context = Context::from_device(&device)?;
    let new_queue = || CommandQueue::create_default(&context, 0);
    let queues = [new_queue()?, new_queue()?, new_queue()?];
    // SAFETY: opencl3 has loaded this library already.
    let loader =
        unsafe { Library::new(if cfg!(windows) { "OpenCL.dll" } else { "libOpenCL.so.1" })? };

    for (producer, waiter) in PAIRS.into_iter().cycle().take(rounds) {
        match form {
            Form::Legacy => legacy_hop(&loader, &queues[producer], &queues[waiter])?,
            Form::Modern => modern_hop(&queues[producer], &queues[waiter])?,
        }
    }
    for queue in &queues {
        queue.finish()?;
    }
    println!("{rounds} waits done");
    Ok(())
}

fn modern_hop(producer: &CommandQueue, waiter: &CommandQueue) -> Result<()> {
    // SAFETY: the wait list is empty.
    let marker = unsafe { producer.enqueue_marker_with_wait_list(&[])? };
    producer.flush()?;
    // SAFETY: the marker is alive, and of the waiter's context.
    unsafe { waiter.enqueue_barrier_with_wait_list(&[marker.get()])? };
    Ok(())
}

/// opencl3 leaves the legacy calls out, so they are looked up by name.
fn legacy_hop(loader: &Library, producer: &CommandQueue, waiter: &CommandQueue) -> Result<()> {
    type Marker = unsafe extern "system" fn(cl_command_queue, *mut cl_event) -> cl_int;
    type Wait = unsafe extern "system" fn(cl_command_queue, cl_uint, *const cl_event) -> cl_int;
    // SAFETY: these are the two functions' signatures in CL/cl.h.
    let (enqueue_marker, enqueue_wait): (Symbol<Marker>, Symbol<Wait>) =
        unsafe { (loader.get("clEnqueueMarker")?, loader.get("clEnqueueWaitForEvents")?) };

    let mut event = std::ptr::null_mut();
    // SAFETY: the queue is alive, and `event` has room for the result.
    let status = unsafe { enqueue_marker(producer.get(), &mut event) };
    ensure!(status == 0, "clEnqueueMarker: {}", ClError(status));
    let marker = Event::new(event);
    producer.flush()?;
    // SAFETY: the list is one live event of the waiter's context.
    let status = unsafe { enqueue_wait(waiter.get(), 1, &marker.get()) };
    ensure!(status == 0, "clEnqueueWaitForEvents: {}", ClError(status));
    Ok(())
}
