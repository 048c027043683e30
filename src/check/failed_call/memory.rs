//! Allocations, sub-buffers and transfers that break a rule or pass a limit.

use super::{Explanation, limit_passed, limits};
use crate::model::decode::{has_no_error_code, map_flags, memory_flags};
use crate::model::{CallId, Failure, Function, Kind, Model, Object, Request};
use crate::wire::Action;
use opencl_sys::*;
use rustc_hash::FxHashSet;

/// Of each set, one flag at most may be given.
const EXCLUSIVE: [u64; 4] = [
    CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY,
    CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR,
    CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR,
    CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS,
];

pub(super) fn explain(model: &Model, failure: &Failure) -> Option<Explanation> {
    let function = model.calls[failure.call].function;
    match (function.action(), failure.error) {
        (Action::Create(Object::Memory | Object::Shared), _) => {
            allocation(model, failure, function)
        }
        (Action::Enqueue(_), CL_MEM_OBJECT_ALLOCATION_FAILURE) => {
            let help = "many drivers allocate an object at its first use: release what is no \
                        longer needed, or work in smaller parts";
            Some(Explanation::unproven(help).with_held())
        }
        (Action::Enqueue(Kind::Copy), CL_MEM_COPY_OVERLAP) => Some(Explanation::because(
            "the source and the destination overlap",
            "copy through a second buffer, or in parts that do not overlap",
        )),
        (Action::Enqueue(kind), CL_INVALID_VALUE) => transfer(kind, &failure.request),
        _ => None,
    }
}

fn allocation(model: &Model, failure: &Failure, function: Function) -> Option<Explanation> {
    let Request { flags, bytes, offset, has_pointer, .. } = failure.request;
    let with_pointer = flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR);
    let of_parent = with_pointer | (flags & CL_MEM_ALLOC_HOST_PTR);
    let clash = EXCLUSIVE.into_iter().map(|set| set & flags).find(|it| it.count_ones() > 1);
    let is = |error| failure.error == error || has_no_error_code(function);
    let lacks_memory =
        (CL_OUT_OF_HOST_MEMORY..=CL_MEM_OBJECT_ALLOCATION_FAILURE).contains(&failure.error);
    Some(match (clash, bytes) {
        (Some(clash), _) if is(CL_INVALID_VALUE) => Explanation::because(
            format!("{} exclude each other", memory_flags(clash).replace('|', "and")),
            "keep one of them; for reading and writing there is CL_MEM_READ_WRITE",
        ),
        (_, Some(0)) if is(CL_INVALID_BUFFER_SIZE) => Explanation::because(
            "the size is 0",
            "allocate nothing for empty data: a kernel's pointer may be given a NULL buffer",
        ),
        _ if failure.error == CL_INVALID_HOST_PTR => match (has_pointer?, with_pointer) {
            (true, 0) => Explanation::because(
                "`host_ptr` is given, but no flag says what to do with it",
                "add CL_MEM_COPY_HOST_PTR or CL_MEM_USE_HOST_PTR, or pass NULL",
            ),
            (false, 1..) => Explanation::because(
                format!("`host_ptr` is NULL, but {} needs it", memory_flags(with_pointer)),
                "pass the data, or leave that flag out",
            ),
            _ => return None,
        },
        _ if function == Function::clCreateSubBuffer && is(CL_INVALID_VALUE) && of_parent != 0 => {
            Explanation::because(
                format!("a sub-buffer cannot be given {}", memory_flags(of_parent)),
                "leave that out: it has its parent's",
            )
        }
        _ if failure.error == CL_MISALIGNED_SUB_BUFFER_OFFSET => {
            let bits =
                failure.answers_to(CL_DEVICE_MEM_BASE_ADDR_ALIGN).map(|it| it.number()).min()?;
            let alignment = Some(bits / 8).filter(|&it| it != 0 && !offset.is_multiple_of(it))?;
            Explanation::because(
                format!(
                    "the origin {offset} is no multiple of the device's alignment of {alignment} bytes"
                ),
                "pad the layout so that each part begins at such a multiple; or pass the whole \
                 buffer, and the offset for the kernel to add. CL_DEVICE_MEM_BASE_ADDR_ALIGN counts bits",
            )
        }
        _ if lacks_memory || failure.error == CL_INVALID_BUFFER_SIZE => {
            let bytes = bytes.unwrap_or(0);
            match limit_passed(failure, CL_DEVICE_MAX_MEM_ALLOC_SIZE, bytes) {
                Some(limit) => Explanation::because(
                    format!(
                        "{bytes} bytes are over the device's limit of {limit} for one allocation"
                    ),
                    match bytes as i64 {
                        signed @ ..0 => {
                            format!("the size is {signed} as a signed number: look for an overflow")
                        }
                        _ => "split the data among several buffers".into(),
                    },
                )
                .noting(limits(model, failure, &[CL_DEVICE_MAX_MEM_ALLOC_SIZE])),
                None if has_no_error_code(function) => Explanation::unproven(
                    "it gives no error code: check that CL_DEVICE_SVM_CAPABILITIES allows these \
                     flags, that the alignment is 0 or a power of two, and that memory is left",
                )
                .with_held(),
                None if failure.error == CL_MEM_OBJECT_ALLOCATION_FAILURE => Explanation::unproven(
                    "release what is no longer needed, or work in smaller parts",
                )
                .with_held(),
                None => return None,
            }
        }
        _ => return None,
    })
}

/// What the process held at the time, and what the device has.
pub(super) fn held(model: &Model, failure: &Failure) -> Vec<String> {
    let lifetimes = model.facts.lifetimes.iter().filter(|it| it.released < failure.call);
    let released: FxHashSet<_> = lifetimes.map(|it| it.created).collect();
    let is_held = |created: CallId| {
        created < failure.call
            && !released.contains(&created)
            && std::ptr::eq(model.process_of(created), model.process_of(failure.call))
    };
    let held = model
        .memories
        .iter_enumerated()
        .filter(|(id, it)| it.root == *id && it.created.is_some_and(is_held));
    let bytes = held.map(|(_, it)| it.size).fold(0, u64::saturating_add);
    // A later batch lacks the objects that have been released since.
    let held = format!("the process held {bytes} bytes in memory objects at that time");
    let mut notes = Vec::from_iter((failure.call >= model.part.first_dense).then_some(held));
    notes.extend(limits(
        model,
        failure,
        &[CL_DEVICE_MAX_MEM_ALLOC_SIZE, CL_DEVICE_GLOBAL_MEM_SIZE],
    ));
    notes
}

fn transfer(kind: Kind, request: &Request) -> Option<Explanation> {
    let Request { flags, bytes, offset, pattern_bytes, has_pointer, .. } = *request;
    let invalidates = kind == Kind::Map && flags & CL_MAP_WRITE_INVALIDATE_REGION != 0;
    Some(match (pattern_bytes, bytes) {
        _ if has_pointer == Some(false) && kind.is_transfer() => Explanation::because(
            "the pointer is NULL",
            "check the allocation that should have given it",
        ),
        _ if invalidates && flags & (CL_MAP_READ | CL_MAP_WRITE) != 0 => Explanation::because(
            format!("{} exclude each other", map_flags(flags).replace('|', "and")),
            "give CL_MAP_WRITE_INVALIDATE_REGION alone",
        ),
        (Some(pattern), _) if !pattern.is_power_of_two() || pattern > 128 => Explanation::because(
            format!("the pattern has {pattern} bytes"),
            "use a pattern of 1, 2, 4, 8, 16, 32, 64 or 128 bytes",
        ),
        (Some(pattern), Some(bytes)) if !(offset | bytes).is_multiple_of(pattern) => {
            Explanation::because(
                format!(
                    "the offset {offset} and the size {bytes} are not both multiples of the pattern's {pattern} bytes"
                ),
                "both count bytes, not elements",
            )
        }
        (_, Some(0)) => {
            Explanation::because("the size is 0", "skip the call when there is nothing to move")
        }
        _ => return None,
    })
}
