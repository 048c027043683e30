//! Asks the driver what a call's arguments do not say, and records it after the call's return.

use crate::call::Call;
use crate::driver::{self, Context, Device, Kernel, KernelArguments, Memory};
use crate::log::Fields;
use crate::process;
use crate::timing::Queue;
use crate::wire::{ArgumentUse, Object, Role, Tag};
use opencl_sys::*;
use std::sync::Arc;

fn record(call: &Call, tag: Tag, numbers: &[u64], texts: &[&[u8]], more: &[u64]) {
    let count = numbers.len() + texts.len() + more.len();
    let bound = Fields::bound(count, texts.iter().map(|text| text.len()).sum());
    let fill = |fields: &mut Fields| {
        numbers.iter().for_each(|&number| fields.number(number));
        texts.iter().for_each(|text| fields.text(Some(text)));
        more.iter().for_each(|&number| fields.number(number));
    };
    call.local.with(|thread| thread.describe(tag, bound, fill));
}

/// # Safety
/// The call has just made this object.
pub unsafe fn object(call: &Call, object: Object, handle: u64) {
    // SAFETY: the program cannot release it before the call returns.
    unsafe {
        match object {
            Object::Context => context(call, Context::new(call.route, handle)),
            Object::Kernel => kernel(call, Kernel::new(call.route, handle)),
            Object::Memory => memory(call, Memory::new(call.route, handle)),
            _ => {}
        }
        crate::facts::created(call, object, handle);
    }
    crate::window::made(call, handle);
}

/// Written again for each context and queue: a sub-device's address can be used again.
pub fn device(call: &Call, device: Device) {
    let (platform, kind) = (device.platform(), device.info(CL_DEVICE_TYPE).unwrap_or(0));
    let texts = [
        device.text(CL_DEVICE_NAME),
        device.text(CL_DEVICE_VERSION),
        device.text(CL_DRIVER_VERSION),
        platform.text(CL_PLATFORM_NAME),
        platform.text(CL_PLATFORM_VERSION),
    ];
    let units = device.info::<u32>(CL_DEVICE_MAX_COMPUTE_UNITS);
    let texts = texts.each_ref().map(Vec::as_slice);
    record(call, Tag::Device, &[device.value(), kind], &texts, &[units.unwrap_or(0).into()]);
    crate::facts::device(call, device);
}

fn context(call: &Call, context: Context) {
    let devices = context.devices();
    devices.iter().for_each(|&handle| device(call, handle));
    let devices = Vec::from_iter(devices.into_iter().map(Device::value));
    record(call, Tag::Context, &[context.value()], &[], &devices);
}

/// Takes on a queue that something unseen made, once a command has proved it real.
pub fn unknown_queue(call: &Call, queue: driver::Queue<'static>) -> Arc<Queue> {
    let ask = |name| queue.info::<u64>(name).unwrap_or(0);
    let (context, handle, flags) =
        (ask(CL_QUEUE_CONTEXT), queue.device(), ask(CL_QUEUE_PROPERTIES));
    if handle.value() != 0 {
        device(call, handle);
    }
    record(call, Tag::Queue, &[queue.value(), context, handle.value(), flags], &[], &[]);
    process::get().queues.add(Queue::new(queue.value(), call.route, handle, flags, false, None))
}

fn memory(call: &Call, memory: Memory) {
    if call.arguments.has(Role::Bytes) || call.arguments.has(Role::SubRange) {
        return;
    }
    let kind = memory.info::<u32>(CL_MEM_TYPE).unwrap_or(0);
    let size = memory.info(CL_MEM_SIZE).unwrap_or(0);
    if matches!(kind, 0 | CL_MEM_OBJECT_BUFFER | CL_MEM_OBJECT_PIPE) {
        return record(call, Tag::Buffer, &[memory.value(), size], &[], &[]);
    }
    let ask = |name| memory.image_info::<u64>(name).unwrap_or(0);
    let (height, depth) = match kind {
        CL_MEM_OBJECT_IMAGE1D_ARRAY => (ask(CL_IMAGE_ARRAY_SIZE), 1),
        CL_MEM_OBJECT_IMAGE2D_ARRAY => (ask(CL_IMAGE_HEIGHT), ask(CL_IMAGE_ARRAY_SIZE)),
        _ => (ask(CL_IMAGE_HEIGHT), ask(CL_IMAGE_DEPTH)),
    };
    // From the program's own description, since not every driver answers `CL_IMAGE_BUFFER`.
    let word = std::mem::offset_of!(cl_image_desc, buffer) / 8;
    let buffer = call.arguments.words(Role::ImageDescription).nth(word).unwrap_or(0);
    let [element, width, row, slice] =
        [CL_IMAGE_ELEMENT_SIZE, CL_IMAGE_WIDTH, CL_IMAGE_ROW_PITCH, CL_IMAGE_SLICE_PITCH].map(ask);
    record(
        call,
        Tag::Image,
        &[memory.value(), kind.into(), size, element, width, height, depth, row, slice, buffer],
        &[],
        &[],
    );
}

fn kernel(call: &Call, kernel: Kernel) {
    const MOST_ARGUMENTS: u32 = 4096;
    let name = kernel.text(CL_KERNEL_FUNCTION_NAME);
    let count = kernel.info::<u32>(CL_KERNEL_NUM_ARGS).unwrap_or(0).min(MOST_ARGUMENTS);
    let arguments = kernel.arguments();
    // Stop at the first refusal: a driver may report each one to the program's error callback.
    let uses = (0..count).map_while(|index| argument_use(arguments?, index));
    let numbers: Vec<_> =
        std::iter::once(count.into()).chain(uses.map(|known| known as u64)).collect();
    record(call, Tag::Kernel, &[kernel.value()], &[&name], &numbers);
    process::get().sampler.name_kernel(kernel.value(), &name);
}

fn argument_use(arguments: KernelArguments, index: u32) -> Option<ArgumentUse> {
    let space = arguments.info::<u32>(index, CL_KERNEL_ARG_ADDRESS_QUALIFIER)?;
    let access = arguments.info::<u32>(index, CL_KERNEL_ARG_ACCESS_QUALIFIER)?;
    let qualifiers = arguments.info::<u64>(index, CL_KERNEL_ARG_TYPE_QUALIFIER)?;
    Some(match (access, space) {
        (CL_KERNEL_ARG_ACCESS_READ_ONLY, _) | (_, CL_KERNEL_ARG_ADDRESS_CONSTANT) => {
            ArgumentUse::ReadOnly
        }
        (CL_KERNEL_ARG_ACCESS_WRITE_ONLY, _) => ArgumentUse::WriteOnly,
        (CL_KERNEL_ARG_ACCESS_READ_WRITE, _) => ArgumentUse::ReadWrite,
        (_, CL_KERNEL_ARG_ADDRESS_GLOBAL) if qualifiers as u32 & CL_KERNEL_ARG_TYPE_CONST != 0 => {
            ArgumentUse::ReadOnly
        }
        (_, CL_KERNEL_ARG_ADDRESS_GLOBAL) => ArgumentUse::ReadWrite,
        _ => ArgumentUse::Value,
    })
}
