//! Asks the driver what a call's arguments do not say, and records it after the call's return.

use crate::call::Call;
use crate::log::Fields;
use crate::process;
use crate::timing::Queue;
use crate::wire::{ArgumentUse, Function::*, Object, Role, Tag};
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
    call.local.with(|thread| thread.chunk.write(tag, bound, fill));
}

/// An object that the call has just made.
pub fn object(call: &Call, object: Object, handle: u64) {
    match object {
        Object::Context => context(call, handle),
        Object::Kernel => kernel(call, handle),
        Object::Memory => memory(call, handle),
        _ => {}
    }
}

/// Written again for each context and queue: a sub-device's address can be used again.
pub fn device(call: &Call, device: u64) {
    let route = call.route;
    let platform = route.info::<u64>(clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
    let of_device = |name| route.text(clGetDeviceInfo, device, name);
    let of_platform = |name| {
        platform.map(|platform| route.text(clGetPlatformInfo, platform, name)).unwrap_or_default()
    };
    let kind = route.info(clGetDeviceInfo, device, CL_DEVICE_TYPE).unwrap_or(0);
    let texts = [
        of_device(CL_DEVICE_NAME),
        of_device(CL_DEVICE_VERSION),
        of_device(CL_DRIVER_VERSION),
        of_platform(CL_PLATFORM_NAME),
        of_platform(CL_PLATFORM_VERSION),
    ];
    let units = route.info::<u32>(clGetDeviceInfo, device, CL_DEVICE_MAX_COMPUTE_UNITS);
    let texts = texts.each_ref().map(Vec::as_slice);
    record(call, Tag::Device, &[device, kind], &texts, &[units.unwrap_or(0).into()]);
}

fn context(call: &Call, context: u64) {
    let devices =
        call.route.list(clGetContextInfo, context, CL_CONTEXT_DEVICES).unwrap_or_default();
    devices.iter().for_each(|&handle| device(call, handle));
    record(call, Tag::Context, &[context], &[], &devices);
}

/// Takes on a queue that something unseen made, once a command has proved it real.
pub fn unknown_queue(call: &Call, queue: u64) -> Arc<Queue> {
    let ask = |name| call.route.info::<u64>(clGetCommandQueueInfo, queue, name).unwrap_or(0);
    let [context, handle, flags] =
        [CL_QUEUE_CONTEXT, CL_QUEUE_DEVICE, CL_QUEUE_PROPERTIES].map(ask);
    if handle != 0 {
        device(call, handle);
    }
    record(call, Tag::Queue, &[queue, context, handle, flags], &[], &[]);
    process::get().queues.add(queue, Queue::new(call.route, handle, flags, false, None))
}

fn memory(call: &Call, memory: u64) {
    let route = call.route;
    if call.arguments.has(Role::Bytes) || call.arguments.has(Role::SubRange) {
        return;
    }
    let kind = route.info::<u32>(clGetMemObjectInfo, memory, CL_MEM_TYPE).unwrap_or(0);
    let size = route.info(clGetMemObjectInfo, memory, CL_MEM_SIZE).unwrap_or(0);
    if matches!(kind, 0 | CL_MEM_OBJECT_BUFFER | CL_MEM_OBJECT_PIPE) {
        return record(call, Tag::Buffer, &[memory, size], &[], &[]);
    }
    let ask = |name| route.info::<u64>(clGetImageInfo, memory, name).unwrap_or(0);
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
        &[memory, kind.into(), size, element, width, height, depth, row, slice, buffer],
        &[],
        &[],
    );
}

fn kernel(call: &Call, kernel: u64) {
    const MOST_ARGUMENTS: u32 = 4096;
    let route = call.route;
    let name = route.text(clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME);
    let count = route
        .info::<u32>(clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS)
        .unwrap_or(0)
        .min(MOST_ARGUMENTS);
    let context = route.info::<u64>(clGetKernelInfo, kernel, CL_KERNEL_CONTEXT);
    let devices = context
        .and_then(|context| route.list::<u64>(clGetContextInfo, context, CL_CONTEXT_DEVICES));
    let may_ask =
        devices.is_some_and(|devices| devices.first().is_some_and(|&device| route.has_1_2(device)));
    // Stop at the first refusal: a driver may report each one to the program's error callback.
    let uses =
        (0..count).take_while(|_| may_ask).map_while(|index| argument_use(call, kernel, index));
    let numbers: Vec<_> =
        std::iter::once(count.into()).chain(uses.map(|known| known as u64)).collect();
    record(call, Tag::Kernel, &[kernel], &[&name], &numbers);
    process::get().sampler.name_kernel(kernel, &name);
}

fn argument_use(call: &Call, kernel: u64, index: u32) -> Option<ArgumentUse> {
    let route = call.route;
    let space = route.argument_info::<u32>(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER)?;
    let access = route.argument_info::<u32>(kernel, index, CL_KERNEL_ARG_ACCESS_QUALIFIER)?;
    let qualifiers = route.argument_info::<u64>(kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER)?;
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
