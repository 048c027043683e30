//! One queue uploads and another reads back, with no wait on the host between them.

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE};
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = *get_all_devices(CL_DEVICE_TYPE_ALL)?.first().ok_or("no OpenCL device")?;
    let context = Context::from_device(&Device::new(device))?;
    let upload = CommandQueue::create_default(&context, 0)?;
    let download = CommandQueue::create_default(&context, 0)?;
    let (sent, mut received) = ([42], [0]);

    // SAFETY: the buffer has room for one integer, and `sent` outlives the blocking read, which
    // comes after the write.
    unsafe {
        let mut buffer =
            Buffer::<i32>::create(&context, CL_MEM_READ_WRITE, 1, std::ptr::null_mut())?;
        upload.enqueue_write_buffer(&mut buffer, CL_NON_BLOCKING, 0, &sent, &[])?;
        clweave_sync::wait_for_queue(&download, &upload)?;
        download.enqueue_read_buffer(&buffer, CL_BLOCKING, 0, &mut received, &[])?;
    }

    println!("received {} ({})", received[0], clweave_sync::Queue::new(&download)?.choice());
    Ok(())
}
