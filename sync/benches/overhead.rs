//! The cost of a hop from one queue to another, over the same OpenCL calls made directly.
//!
//! `cargo bench -p clweave-sync` uses the first device and the form chosen for it. The ways take
//! turns in short rounds, and each figure is the median of the rounds' ratios, so that a change
//! in the machine's load falls on all alike.

use clweave_sync::raw::{RawEvent, RawQueue};
use clweave_sync::{Form, Queue};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use std::ptr::{null, null_mut};
use std::time::Instant;

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;
type Hop<'a> = Box<dyn Fn() + 'a>;

const ROUNDS: usize = 1501;
const HOPS: u32 = 100;

/// The calls that `wait_for` makes, through plain function pointers.
fn raw_hop(form: Form, waiter: RawQueue, producer: RawQueue) -> Outcome<Hop<'static>> {
    type Plain = unsafe extern "system" fn(RawQueue) -> i32;
    type New = unsafe extern "system" fn(RawQueue, u32, *const RawEvent, *mut RawEvent) -> i32;
    type Marker = unsafe extern "system" fn(RawQueue, *mut RawEvent) -> i32;
    type Wait = unsafe extern "system" fn(RawQueue, u32, *const RawEvent) -> i32;
    let name = if cfg!(windows) { "OpenCL.dll" } else { "libOpenCL.so.1" };
    // SAFETY: the types are OpenCL's, opencl3 keeps the library open, and the queues outlive the hop.
    unsafe {
        let library = libloading::Library::new(name)?;
        let flush: Plain = *library.get("clFlush")?;
        let release: Plain = *library.get("clReleaseEvent")?;
        if form == Form::Legacy {
            let marker: Marker = *library.get("clEnqueueMarker")?;
            let wait: Wait = *library.get("clEnqueueWaitForEvents")?;
            return Ok(Box::new(move || {
                let mut done = null_mut();
                let sent = marker(producer, &mut done) | flush(producer);
                assert_eq!(sent | wait(waiter, 1, &done) | release(done), 0);
            }));
        }
        let marker: New = *library.get("clEnqueueMarkerWithWaitList")?;
        let barrier: New = *library.get("clEnqueueBarrierWithWaitList")?;
        Ok(Box::new(move || {
            let mut done = null_mut();
            let sent = marker(producer, 0, null(), &mut done) | flush(producer);
            assert_eq!(sent | barrier(waiter, 1, &done, null_mut()) | release(done), 0);
        }))
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() -> Outcome<()> {
    let device = *get_all_devices(CL_DEVICE_TYPE_ALL)?.first().ok_or("no OpenCL device")?;
    let device = Device::new(device);
    let context = Context::from_device(&device)?;
    let waiter = CommandQueue::create_default(&context, 0)?;
    let producer = CommandQueue::create_default(&context, 0)?;
    let handles = (Queue::new(&waiter)?, Queue::new(&producer)?);
    let choice = handles.0.choice();
    let ways: [(&str, Hop); 4] = [
        ("raw calls", raw_hop(choice.form, waiter.get(), producer.get())?),
        ("raw calls again (noise)", raw_hop(choice.form, waiter.get(), producer.get())?),
        ("Queue::wait_for", Box::new(|| handles.0.wait_for(&handles.1).unwrap())),
        ("wait_for_queue", Box::new(|| clweave_sync::wait_for_queue(&waiter, &producer).unwrap())),
    ];

    let mut rounds = vec![[0.0; 4]; ROUNDS];
    for (round, hop_ns) in rounds.iter_mut().enumerate() {
        for way in (0..ways.len()).map(|turn| (round + turn) % ways.len()) {
            let start = Instant::now();
            (0..HOPS).for_each(|_| ways[way].1());
            hop_ns[way] = start.elapsed().as_secs_f64() * 1e9 / f64::from(HOPS);
            waiter.finish()?;
        }
    }

    println!("{} ({choice})", device.name()?);
    for (way, (name, _)) in ways.iter().enumerate() {
        let hop_ns = median(rounds.iter().map(|round| round[way]).collect());
        let ratio = median(rounds.iter().map(|round| round[way] / round[0]).collect());
        println!("{name:<24} {hop_ns:>8.0} ns a hop  {:>+6.1}%", (ratio - 1.0) * 100.0);
    }
    Ok(())
}
