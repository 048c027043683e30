//! Checks the library's ordering on every platform. `ordering.c` does the same from C.
//!
//! Each case writes a new number behind a user event that another thread sets a little later, so
//! whatever is not ordered after the write runs too early and is caught.
//! With the argument `out-of-order` the queues are out of order.

use clweave_sync::Queue;
use opencl3::command_queue::{CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device};
use opencl3::event::{CL_COMPLETE, Event, create_user_event, set_user_event_status};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE};
use opencl3::platform::{Platform, get_platforms};
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING};
use std::time::Duration;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

struct Cases<'a> {
    context: &'a Context,
    queue: &'a CommandQueue,
    buffer: Buffer<i32>,
    number: i32,
}

impl Cases<'_> {
    /// `order` is given the late write, and gives the event, if any, that the read is to wait for.
    fn run(
        &mut self,
        writer: &CommandQueue,
        order: impl FnOnce(&Event) -> Outcome<(Option<Event>, bool)>,
    ) -> Outcome {
        self.number += 1;
        let (sent, mut read) = ([self.number], [0]);
        let gate = create_user_event(self.context.get()).map_err(|code| format!("error {code}"))?;
        let gate = Event::new(gate);
        // SAFETY: the buffer has room for one integer, and `sent` outlives the wait for the write.
        let write = unsafe {
            writer.enqueue_write_buffer(&mut self.buffer, CL_NON_BLOCKING, 0, &sent, &[gate.get()])
        }?;
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(Duration::from_millis(20));
                set_user_event_status(gate.get(), CL_COMPLETE).expect("the gate opens");
            });
            let (event, read_lists_it) = order(&write)?;
            let list: Vec<_> = event.iter().filter(|_| read_lists_it).map(Event::get).collect();
            // SAFETY: the read is blocking, and of the one integer.
            unsafe {
                self.queue.enqueue_read_buffer(&self.buffer, CL_BLOCKING, 0, &mut read, &list)
            }?;
            assert_eq!(read, sent, "the read ran before the write");
            if let Some(event) = event {
                // rusticl may publish a later command's status first.
                event.wait()?;
                assert_eq!(event.command_execution_status()?.0, CL_COMPLETE, "case {}", sent[0]);
            }
            Ok(write.wait()?)
        })
    }
}

fn try_platform(platform: Platform, out_of_order: bool) -> Outcome {
    let device = *platform.get_devices(CL_DEVICE_TYPE_ALL)?.first().ok_or("no device")?;
    let context = &Context::from_device(&Device::new(device))?;
    let flags = if out_of_order { CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE } else { 0 };
    let queue = &CommandQueue::create_default(context, flags)?;
    let other = &CommandQueue::create_default(context, flags)?;
    // SAFETY: no host memory is given.
    let buffer = unsafe { Buffer::create(context, CL_MEM_READ_WRITE, 1, std::ptr::null_mut()) }?;
    let mut cases = Cases { context, queue, buffer, number: 0 };
    let handle = Queue::new(queue)?;

    for bits in 0..8 {
        let [barrier, listed, with_event] = [4, 2, 1].map(|bit| bits & bit != 0);
        cases.run(if listed { other } else { queue }, |write| {
            let list: &[&Event] = if listed { &[write] } else { &[] };
            if listed {
                other.flush()?;
            }
            let mut event = match (barrier, with_event) {
                (false, false) => handle.marker_without_event(list).map(|()| None),
                (false, true) => handle.marker(list).map(Some),
                (true, false) => handle.barrier_without_event(list).map(|()| None),
                (true, true) => clweave_sync::barrier(queue, list).map(Some),
            }?;
            let holds_later_commands = barrier || !out_of_order;
            if !holds_later_commands && !with_event {
                event = Some(clweave_sync::marker(queue, &[])?);
            }
            Ok((event, !holds_later_commands))
        })?;
    }
    cases
        .run(other, |_| Ok(clweave_sync::wait_for_queue(queue, other).map(|()| (None, false))?))?;
    cases.run(queue, |_| Ok(handle.wait_for(&handle).map(|()| (None, false))?))?;
    println!("{} cases passed ({})", cases.number, handle.choice());
    Ok(())
}

fn main() -> Outcome {
    let out_of_order = std::env::args().nth(1).as_deref() == Some("out-of-order");
    get_platforms()?.into_iter().try_for_each(|platform| try_platform(platform, out_of_order))
}
