//! What advice needs to know beyond calls and times. Nothing here compiles, blocks or flushes, and
//! no record holds the program's data: a hash has a random key that never leaves the process, so it
//! tells only whether two things were the same.

mod limits;
mod maps;
mod uploads;

pub use limits::device;

use crate::call::Call;
use crate::driver::Kernel;
use crate::log::Fields;
use crate::wire::{Action, Kind, Object, Role, Side, Tag};
use crate::{meter, os, process};
use opencl_sys::CL_MEM_COPY_HOST_PTR;
use std::hash::{BuildHasher, RandomState};

/// A smaller read takes too few page faults to be worth a system call.
const LEAST_READ: u64 = 256 << 10;

#[derive(Default)]
pub struct Facts {
    key: RandomState,
    devices: limits::Devices,
    uploads: uploads::Uploads,
    maps: maps::Maps,
}

fn record(call: &Call, tag: Tag, numbers: &[u64]) {
    let fill = |fields: &mut Fields| numbers.iter().for_each(|&number| fields.number(number));
    call.local.with(|thread| thread.describe(tag, Fields::bound(numbers.len(), 0), fill));
}

/// The process's facts, unless it records no more.
fn wanted() -> Option<&'static Facts> {
    let process = process::get();
    (!process.sink.is_stopped()).then_some(&process.facts)
}

/// # Safety
/// The call has just made this object.
pub unsafe fn created(call: &Call, object: Object, handle: u64) {
    let Some(facts) = wanted() else { return };
    match object {
        // SAFETY: the program cannot release it before the call returns.
        Object::Kernel => limits::kernel(call, unsafe { Kernel::new(call.route, handle) }),
        Object::Program => program(facts, call),
        Object::Memory if call.arguments.get(Role::Flags) & CL_MEM_COPY_HOST_PTR != 0 => {
            uploads::fingerprint(facts, call)
        }
        _ => {}
    }
}

fn program(facts: &Facts, call: &Call) {
    // SAFETY: the driver has made a program from these arguments.
    let pieces = unsafe { call.arguments.code() };
    let includes = |piece: &&[u8]| {
        let mut directives = piece.split(|&byte| byte == b'#').skip(1);
        directives.any(|it| it.trim_ascii_start().starts_with(b"include"))
    };
    if !pieces.is_empty() {
        let includes = pieces.iter().any(includes);
        record(call, Tag::ProgramCode, &[facts.key.hash_one(&pieces), includes.into()]);
    }
}

#[inline(always)]
pub fn before_enqueue(call: &Call) {
    match call.function().action() {
        Action::Enqueue(Kind::Read) => count_absent_pages(call),
        Action::Enqueue(Kind::Unmap) => maps::before_unmap(call),
        _ => {}
    }
}

/// After an enqueue that succeeded.
#[inline(always)]
pub fn after_enqueue(call: &Call) {
    match call.function().action() {
        Action::Enqueue(Kind::Write) => {
            wanted().into_iter().for_each(|facts| uploads::fingerprint(facts, call))
        }
        Action::Enqueue(Kind::Map) => maps::after_map(call),
        _ => {}
    }
}

/// Whether a read is about to fault its destination in.
fn count_absent_pages(call: &Call) {
    let arguments = &call.arguments;
    // An image's elements have at least one byte each, and a rectangle's gaps are never touched.
    let bytes = match arguments.triple(Role::Extent) {
        None => arguments.get(Role::Bytes),
        Some(_) if arguments.get(Role::RowPitch(Side::Dst)) != 0 => return,
        Some(extent) => extent.into_iter().fold(1, u64::saturating_mul),
    };
    if bytes >= LEAST_READ && wanted().is_some() {
        let _errno = os::Errno::keep();
        let (start, mut pages) = (arguments.get(Role::Ptr(Side::Dst)), None);
        meter::lump(call.local, || pages = os::absent_pages(start, bytes));
        if let Some([absent @ (1..), asked]) = pages {
            record(call, Tag::AbsentPages, &[absent, asked]);
        }
    }
}
