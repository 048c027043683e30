//! Arguments, constants and error codes as a programmer would write them.

mod names;

use super::Object;
use crate::trace::Arguments;
use crate::wire::{Action, Coding, Function, Kind, Role};
use names::*;
use opencl_sys::{CL_QUEUE_PRIORITY_KHR, CL_QUEUE_PROPERTIES, CL_QUEUE_THROTTLE_KHR};

/// How many entries of a list are spelt out.
const LISTED: usize = 8;

/// Each recorded argument of a call, with its name. `handle` names an object that is not NULL.
/// A text is in quotes but not escaped: that is for the output to do.
pub fn arguments(
    call: &Arguments,
    handle: impl Fn(Object, u64) -> String,
) -> Vec<(&'static str, String)> {
    let names = call.function.signature().argument_names.iter().enumerate();
    names.filter_map(|(index, &name)| Some((name, argument(call, index, &handle)?))).collect()
}

/// One of them; `None` if traces do not hold it.
pub fn argument(
    call: &Arguments,
    index: usize,
    handle: impl Fn(Object, u64) -> String,
) -> Option<String> {
    let role = call.function.signature().roles[index];
    let (value, items) = (call.at(index), call.list_at(index));
    let handle = |object, value| if value == 0 { "NULL".into() } else { handle(object, value) };
    Some(match (role, role.coding()) {
        (_, Coding::Nothing) => return None,
        (Role::Notify(_), _) | (_, Coding::Presence) if value != 0 => "given".into(),
        (Role::Notify(_), _) => "NULL".into(),
        (_, Coding::Narrow | Coding::Wide) => number(call.function, index, value),
        _ if value == 0 => "NULL".into(),
        (Role::Of(object), _) => handle(object, value),
        (Role::Mem(_), _) => handle(Object::Memory, value),
        (Role::List(object), _) => list(items.iter().map(|&item| handle(object, item))),
        (Role::Properties, _)
            if matches!(call.function.action(), Action::Create(Object::Queue)) =>
        {
            list(items.as_chunks().0.iter().map(|&[name, value]| queue_property(name, value)))
        }
        (_, Coding::Numbers) => list(items.iter().map(u64::to_string)),
        (_, Coding::Handles(_)) if items.is_empty() => "given".into(),
        (_, Coding::Handles(_)) => list(items.iter().map(|word| format!("{word:#x}"))),
        (_, Coding::Text) => format!("\"{}\"", call.text),
        _ => format!("{value:#x}"),
    })
}

/// A function's numeric argument: its flags or its constant by name, or else the number.
pub fn number(function: Function, index: usize, value: u64) -> String {
    let signature = function.signature();
    match (signature.roles[index], signature.argument_names[index]) {
        (Role::Param, _) => parameter(value),
        (Role::Status, _) | (_, "command_exec_callback_type") => status(value as i32),
        (Role::Blocking, _) | (_, "enable" | "normalized_coords") => constant(BOOLEANS, value),
        (Role::Flags, "device_type") => device_types(value),
        (Role::Flags, "properties") => queue_flags(value),
        (Role::Flags, _) => match signature.action {
            Action::Enqueue(Kind::Map) => map_flags(value),
            Action::Enqueue(Kind::Migrate) => flags(MIGRATION_FLAGS, value),
            Action::Create(Object::Memory | Object::Shared) | Action::Query => memory_flags(value),
            _ => flags(&[], value),
        },
        (_, "addressing_mode" | "filter_mode") => constant(SAMPLER_MODES, value),
        (_, "buffer_create_type") => constant(SUB_BUFFER_TYPES, value),
        (_, "image_type") => memory_type(value),
        _ => value.to_string(),
    }
}

/// `CL_INVALID_VALUE`, if the code has a name.
pub fn error_constant(code: i32) -> Option<&'static str> {
    Some(opencl3::error_codes::error_text(code)).filter(|name| name.starts_with("CL_"))
}

/// `CL_INVALID_VALUE (-30)`, or `status -1000` for a code without a name.
pub fn error_name(code: i32) -> String {
    error_constant(code).map_or_else(|| format!("status {code}"), |name| format!("{name} ({code})"))
}

/// Whether a function fails by NULL alone, as `clSVMAlloc` does. Traces give it a code all the same.
pub fn has_no_error_code(function: Function) -> bool {
    matches!(function.action(), Action::Create(_)) && function.position(Role::ErrorOut).is_none()
}

/// What a failed call gave: its error's name, or `NULL`.
pub fn failure(function: Function, code: i32) -> String {
    if has_no_error_code(function) { "NULL".into() } else { error_name(code) }
}

/// An event's execution status: `CL_RUNNING`, or the number of an error.
pub fn status(value: i32) -> String {
    name(STATUSES, value as u64).map_or_else(|| value.to_string(), Into::into)
}

/// The name of a query, such as `CL_DEVICE_NAME`.
pub fn parameter(value: u64) -> String {
    constant(PARAMETERS, value)
}

/// `CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR`.
pub fn memory_flags(value: u64) -> String {
    flags(MEMORY_FLAGS, value)
}

/// `CL_MAP_READ | CL_MAP_WRITE`.
pub fn map_flags(value: u64) -> String {
    flags(MAP_FLAGS, value)
}

/// `CL_QUEUE_PROFILING_ENABLE`.
pub fn queue_flags(value: u64) -> String {
    flags(QUEUE_FLAGS, value)
}

/// `CL_DEVICE_TYPE_GPU`.
pub fn device_types(value: u64) -> String {
    flags(DEVICE_TYPES, value)
}

/// `CL_MEM_OBJECT_IMAGE2D`.
pub fn memory_type(value: u64) -> String {
    constant(MEMORY_TYPES, value)
}

/// One half of an image's format: `CL_RGBA`, or `CL_FLOAT`.
pub fn channel(value: u64) -> String {
    constant(CHANNELS, value)
}

fn queue_property(name: u64, value: u64) -> String {
    let value = match name {
        _ if name == u64::from(CL_QUEUE_PROPERTIES) => queue_flags(value),
        CL_QUEUE_PRIORITY_KHR => constant(QUEUE_PRIORITIES, value),
        CL_QUEUE_THROTTLE_KHR => constant(QUEUE_THROTTLES, value),
        _ => value.to_string(),
    };
    format!("{} = {value}", constant(QUEUE_PROPERTIES, name))
}

fn name(names: Names, value: u64) -> Option<&'static str> {
    names.iter().find(|&&(it, _)| it == value).map(|&(_, name)| name)
}

fn constant(names: Names, value: u64) -> String {
    name(names, value).map_or_else(|| format!("{value:#x}"), Into::into)
}

/// Bits without a name come last, as one number.
fn flags(names: Names, value: u64) -> String {
    let (mut rest, mut parts) = (value, Vec::new());
    for &(bits, name) in names {
        if rest & bits == bits {
            rest &= !bits;
            parts.push(name.to_string());
        }
    }
    parts.extend((rest != 0).then(|| format!("{rest:#x}")));
    if parts.is_empty() { "0".into() } else { parts.join(" | ") }
}

fn list(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = (items.len() > LISTED).then(|| format!("and {} more", items.len() - LISTED));
    format!("[{}]", Vec::from_iter(items.take(LISTED).chain(more)).join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;
    use Function::*;

    fn shown(function: Function, argument: &str, value: u64) -> String {
        let index = function.signature().argument_names.iter().position(|&it| it == argument);
        number(function, index.unwrap(), value)
    }

    #[test]
    fn the_same_bits_have_the_names_of_their_function() {
        for (function, argument, expected) in [
            (clCreateBuffer, "flags", "CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY"),
            (clEnqueueMapBuffer, "map_flags", "CL_MAP_READ | CL_MAP_WRITE"),
            (clEnqueueSVMMap, "flags", "CL_MAP_READ | CL_MAP_WRITE"),
            (clGetDeviceIDs, "device_type", "CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_CPU"),
            (clSetUserEventStatus, "execution_status", "CL_QUEUED"),
            (clCreateBuffer, "size", "3"),
        ] {
            assert_eq!(shown(function, argument, 3), expected);
        }
        assert_eq!(shown(clEnqueueMigrateMemObjects, "flags", 1), "CL_MIGRATE_MEM_OBJECT_HOST");
        assert_eq!(shown(clCreateCommandQueue, "properties", 2), "CL_QUEUE_PROFILING_ENABLE");
        assert_eq!(shown(clGetDeviceIDs, "device_type", 0xffff_ffff), "CL_DEVICE_TYPE_ALL");
        assert_eq!(shown(clGetDeviceInfo, "param_name", 0x102b), "CL_DEVICE_NAME");
        assert_eq!(queue_property(0x1096, 4), "CL_QUEUE_PRIORITY_KHR = CL_QUEUE_PRIORITY_LOW_KHR");
    }

    #[test]
    fn what_has_no_name_stays_a_number() {
        assert_eq!(shown(clCreateBuffer, "flags", 0), "0");
        assert_eq!(shown(clCreateBuffer, "flags", 1 << 40 | 4), "CL_MEM_READ_ONLY | 0x10000000000");
        assert_eq!(shown(clGetDeviceInfo, "param_name", 7), "0x7");
        assert_eq!(shown(clSetUserEventStatus, "execution_status", -5i32 as u32 as u64), "-5");
        assert_eq!([-30, -9999].map(error_name), ["CL_INVALID_VALUE (-30)", "status -9999"]);
    }

    #[test]
    fn no_constant_hides_another() {
        for names in [PARAMETERS, CHANNELS, MEMORY_FLAGS, QUEUE_PROPERTIES, SAMPLER_MODES] {
            assert!(names.iter().all(|&(value, it)| name(names, value) == Some(it)));
        }
    }
}
