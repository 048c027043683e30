//! What is worth asking after each error. An object is asked only after an error that the driver
//! cannot have given without looking into it.

use super::Answer;
use crate::arguments::Arguments;
use crate::driver::{Context, Device, Kernel, Memory, Platform, Program, Queue};
use crate::os;
use crate::route::Route;
use crate::wire::{Action, Function, Function::*, Kind, Object, Role, answer};
use opencl_sys::*;
use zerocopy::{FromBytes, IntoBytes};

/// A longer log is cut.
const LONGEST_LOG: usize = 64 << 10;
const MOST_PARAMETERS: u32 = 128;

#[derive(Clone, Copy)]
pub enum Question {
    Drivers,
    Devices,
    QueueProperties,
    MemorySizes,
    Alignment,
    ImageLimits,
    BuildLogs,
    KernelNames,
    Parameters,
    GroupLimits,
}

pub fn about(function: Function, error: i32) -> Option<Question> {
    let lacks_memory = matches!(error, CL_OUT_OF_HOST_MEMORY..=CL_MEM_OBJECT_ALLOCATION_FAILURE);
    let makes_image = matches!(function, clCreateImage2D | clCreateImage3D)
        || function.position(Role::ImageDescription).is_some();
    Some(match (function, function.action(), error) {
        (clGetPlatformIDs, _, CL_PLATFORM_NOT_FOUND_KHR) => Question::Drivers,
        (clGetDeviceIDs, _, CL_DEVICE_NOT_FOUND) => Question::Devices,
        (_, Action::Create(Object::Queue), CL_INVALID_QUEUE_PROPERTIES) => {
            Question::QueueProperties
        }
        (clCreateSubBuffer, _, CL_MISALIGNED_SUB_BUFFER_OFFSET) => Question::Alignment,
        (_, _, CL_INVALID_CONTEXT) if makes_image => return None,
        _ if makes_image => Question::ImageLimits,
        (_, Action::Create(Object::Memory | Object::Shared), _)
            if lacks_memory || error == CL_INVALID_BUFFER_SIZE =>
        {
            Question::MemorySizes
        }
        (_, Action::Enqueue(_), CL_MEM_OBJECT_ALLOCATION_FAILURE) => Question::MemorySizes,
        (clBuildProgram, _, CL_BUILD_PROGRAM_FAILURE | CL_INVALID_BUILD_OPTIONS)
        | (clCompileProgram, _, CL_COMPILE_PROGRAM_FAILURE | CL_BUILD_PROGRAM_FAILURE)
        | (clCompileProgram, _, CL_INVALID_COMPILER_OPTIONS)
        | (clLinkProgram, ..) => Question::BuildLogs,
        (clCreateKernel, _, CL_INVALID_KERNEL_NAME) => Question::KernelNames,
        (clSetKernelArg, _, CL_INVALID_MEM_OBJECT | CL_INVALID_SAMPLER)
        | (_, _, CL_INVALID_KERNEL_ARGS..=CL_INVALID_ARG_INDEX) => Question::Parameters,
        (
            _,
            Action::Enqueue(Kind::Kernel),
            CL_INVALID_WORK_GROUP_SIZE | CL_INVALID_WORK_ITEM_SIZE | CL_OUT_OF_RESOURCES,
        ) => Question::GroupLimits,
        _ => return None,
    })
}

impl Question {
    /// # Safety
    /// It is [`about`] the error that `call` has just been given, with `value`.
    pub unsafe fn ask(self, call: &Arguments, route: &Route, value: u64) -> Vec<Answer> {
        let handle = |object| call.get(Role::Of(object));
        // SAFETY: each question uses only those objects which the driver has just looked into.
        let (context, queue, kernel, program) = unsafe {
            (
                Context::new(route, handle(Object::Context)),
                Queue::new(route, handle(Object::Queue)),
                Kernel::new(route, handle(Object::Kernel)),
                Program::new(
                    route,
                    if call.function() == clLinkProgram { value } else { handle(Object::Program) },
                ),
            )
        };
        match self {
            #[cfg(target_os = "linux")]
            Self::Drivers => super::loader::drivers(),
            #[cfg(not(target_os = "linux"))]
            Self::Drivers => Vec::new(),
            // SAFETY: as above.
            Self::Devices => devices(unsafe { Platform::new(route, call.at(0)) }),
            Self::QueueProperties => {
                // SAFETY: as above.
                let device = unsafe { Device::new(route, handle(Object::Device)) };
                limits::<u64>(&[device], &[CL_DEVICE_QUEUE_PROPERTIES])
            }
            // No limit explains a size of 0, which a driver may refuse before it reads the context.
            Self::MemorySizes if call.find(Role::Bytes) == Some(0) => Vec::new(),
            Self::MemorySizes => {
                let mut devices = context.devices();
                devices.push(queue.device());
                limits::<u64>(&devices, &[CL_DEVICE_MAX_MEM_ALLOC_SIZE, CL_DEVICE_GLOBAL_MEM_SIZE])
            }
            Self::Alignment => {
                // SAFETY: as above.
                let parent = unsafe { Memory::new(route, handle(Object::Memory)) };
                limits::<u32>(&parent.context().devices(), &[CL_DEVICE_MEM_BASE_ADDR_ALIGN])
            }
            Self::ImageLimits => image(call, context),
            Self::BuildLogs => build_logs(program, true),
            Self::KernelNames => {
                let has_query = program.devices().first().is_some_and(|it| it.has_1_2());
                let names = has_query.then(|| program.text(CL_PROGRAM_KERNEL_NAMES));
                let count = has_query.then(|| program.info(CL_PROGRAM_NUM_KERNELS)).flatten();
                let answer =
                    |(text, count)| Answer { text, ..numbers(CL_PROGRAM_KERNEL_NAMES, [count]) };
                Vec::from_iter(names.zip(count).map(answer))
            }
            Self::Parameters => parameters(kernel),
            Self::GroupLimits => group_limits(kernel, queue.device()),
        }
    }
}

pub fn numbers(name: u32, numbers: impl IntoIterator<Item = u64>) -> Answer {
    Answer { name, numbers: Vec::from_iter(numbers), ..Answer::default() }
}

fn on(device: Device, answer: Answer) -> Answer {
    Answer { device: device.value(), ..answer }
}

fn limits<T: FromBytes + Into<u64>>(devices: &[Device], names: &[u32]) -> Vec<Answer> {
    let limit =
        |device: Device, name| Some(on(device, numbers(name, [device.info::<T>(name)?.into()])));
    devices
        .iter()
        .flat_map(|&device| names.iter().filter_map(move |&name| limit(device, name)))
        .collect()
}

fn devices(platform: Platform) -> Vec<Answer> {
    let name = Answer { text: platform.text(CL_PLATFORM_NAME), ..numbers(CL_PLATFORM_NAME, []) };
    let device = |device: Device| Answer {
        text: device.text(CL_DEVICE_NAME),
        ..numbers(CL_DEVICE_TYPE, device.info(CL_DEVICE_TYPE))
    };
    match name.text.is_empty() {
        true => Vec::new(),
        false => platform.devices().into_iter().map(device).chain([name]).collect(),
    }
}

/// The driver may have refused the call before it read this, so the pointer may be wild.
fn read<T: FromBytes + IntoBytes>(address: u64) -> Option<T> {
    let mut value = T::new_zeroed();
    os::Memory::new().read([address], value.as_mut_bytes())?.then_some(value)
}

fn image(call: &Arguments, context: Context) -> Vec<Answer> {
    let names = call.function().signature().argument_names;
    let named = |name| names.iter().position(|&it| it == name).map_or(0, |index| call.at(index));
    let [width, height, depth, row_pitch] =
        ["image_width", "image_height", "image_depth", "image_row_pitch"].map(named);
    let shape = match call.function() {
        clCreateImage2D => Some([CL_MEM_OBJECT_IMAGE2D.into(), width, height, 0, 0, row_pitch]),
        clCreateImage3D => Some([CL_MEM_OBJECT_IMAGE3D.into(), width, height, depth, 0, row_pitch]),
        // The type has 32 bits, and padding follows it.
        _ => read(named("image_desc")).map(|mut words: [u64; 6]| {
            words[0] &= u64::from(u32::MAX);
            words
        }),
    };
    let format = read::<[u32; 2]>(named("image_format"));
    let devices = context.devices();
    let mut answers = limits::<u32>(&devices, &[CL_DEVICE_IMAGE_SUPPORT]);
    answers.extend(format.map(|it| numbers(CL_IMAGE_FORMAT, it.map(u64::from))));
    answers.extend(shape.map(|it| numbers(answer::IMAGE_SHAPE, it)));
    let kind = shape.map_or(0, |[kind, ..]| kind as u32);
    let sizes: &[u32] = match kind {
        CL_MEM_OBJECT_IMAGE3D => &[
            CL_DEVICE_IMAGE3D_MAX_WIDTH,
            CL_DEVICE_IMAGE3D_MAX_HEIGHT,
            CL_DEVICE_IMAGE3D_MAX_DEPTH,
        ],
        CL_MEM_OBJECT_IMAGE2D | CL_MEM_OBJECT_IMAGE1D => {
            &[CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT]
        }
        CL_MEM_OBJECT_IMAGE2D_ARRAY | CL_MEM_OBJECT_IMAGE1D_ARRAY => &[
            CL_DEVICE_IMAGE2D_MAX_WIDTH,
            CL_DEVICE_IMAGE2D_MAX_HEIGHT,
            CL_DEVICE_IMAGE_MAX_ARRAY_SIZE,
        ],
        CL_MEM_OBJECT_IMAGE1D_BUFFER => &[CL_DEVICE_IMAGE_MAX_BUFFER_SIZE],
        _ => return answers,
    };
    answers.extend(limits::<u64>(&devices, sizes));
    let access = CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;
    let flags = Some(call.get(Role::Flags) & access).filter(|it| it.is_power_of_two());
    let formats = context.image_formats(flags.unwrap_or(CL_MEM_READ_WRITE), kind);
    let listed = |all: Vec<[u32; 2]>| all.into_iter().flatten().map(u64::from);
    answers.extend(formats.map(|all| numbers(answer::IMAGE_FORMATS, listed(all))));
    answers
}

/// `has_failed` says that the build is known to have. A driver that refuses an option may then
/// write a log, and yet say that it has built nothing.
pub fn build_logs(program: Program, has_failed: bool) -> Vec<Answer> {
    let log = |device: Device| {
        let status = program.build_status(device)?;
        (status == CL_BUILD_ERROR || (has_failed && status != CL_BUILD_SUCCESS)).then_some(())?;
        let whole = program.build_log(device);
        (status == CL_BUILD_ERROR || !whole.trim_ascii().is_empty()).then_some(())?;
        // Warnings can fill all the room.
        let error = whole.windows(6).position(|it| it.eq_ignore_ascii_case(b"error:")).unwrap_or(0);
        let start = match error < LONGEST_LOG / 2 {
            true => 0,
            false => whole[..error].iter().rposition(|&it| it == b'\n').map_or(error, |at| at + 1),
        };
        let text = whole[start..whole.len().min(start + LONGEST_LOG)].to_vec();
        let left_out = (whole.len() - text.len()) as u64;
        Some(on(device, Answer { text, ..numbers(CL_PROGRAM_BUILD_LOG, [left_out]) }))
    };
    program.devices().into_iter().filter_map(log).collect()
}

fn parameters(kernel: Kernel) -> Vec<Answer> {
    let Some(count) = kernel.info::<u32>(CL_KERNEL_NUM_ARGS) else { return Vec::new() };
    let arguments = kernel.arguments();
    let declaration = |index| {
        let space = arguments?.info::<u32>(index, CL_KERNEL_ARG_ADDRESS_QUALIFIER)?;
        let parts = [CL_KERNEL_ARG_TYPE_NAME, CL_KERNEL_ARG_NAME];
        let text =
            parts.map(|name| arguments.map_or(Vec::new(), |it| it.text(index, name))).join(&b' ');
        Some(Answer { text, ..numbers(answer::PARAMETER, [space.into()]) })
    };
    let declarations = (0..count.min(MOST_PARAMETERS)).map_while(declaration);
    declarations.chain([numbers(CL_KERNEL_NUM_ARGS, [count.into()])]).collect()
}

fn group_limits(kernel: Kernel, device: Device) -> Vec<Answer> {
    if !kernel.built_for().iter().any(|it| it.value() == device.value()) {
        return Vec::new();
    }
    let one = |name| Some(numbers(name, [kernel.group_info(device, name)?]));
    let required = kernel.group_info::<[u64; 3]>(device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
    let own = [
        one(CL_KERNEL_WORK_GROUP_SIZE),
        one(CL_KERNEL_LOCAL_MEM_SIZE),
        required.map(|it| numbers(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, it)),
        Some(numbers(CL_DEVICE_MAX_WORK_ITEM_SIZES, device.list(CL_DEVICE_MAX_WORK_ITEM_SIZES))),
    ];
    let of_device =
        limits::<u64>(&[device], &[CL_DEVICE_MAX_WORK_GROUP_SIZE, CL_DEVICE_LOCAL_MEM_SIZE]);
    own.into_iter().flatten().map(|it| on(device, it)).chain(of_device).collect()
}
