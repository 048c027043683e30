//! What `include/clweave.h` and the `clweave-annotate` crate look up at run time.

use crate::log::Fields;
use crate::wire::{HandleType, Object, Tag};
use crate::{clock, memory, thread, window};

/// # Safety
/// `name` is NULL or a C string.
unsafe fn annotate(tag: Tag, subject: Option<(Object, u64)>, name: u64) {
    // SAFETY: promised by the caller.
    let name = unsafe { memory::text(name) };
    let bound = Fields::bound(4, name.map_or(0, <[u8]>::len));
    let fill = |fields: &mut Fields| {
        fields.time(clock::tick());
        if let Some((object, handle)) = subject {
            fields.byte(HandleType::of(object).0);
            fields.number(handle);
        }
        fields.text(name);
    };
    thread::run_unrecorded(|local| {
        if window::annotate(local, tag, subject, name) {
            local.with(|thread| {
                thread.sample();
                thread.chunk.write(tag, bound, fill);
            })
        }
    });
}

/// # Safety
/// `name` is NULL or a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clweave_shim_name_queue(queue: u64, name: u64) {
    // SAFETY: promised by the caller.
    unsafe { annotate(Tag::Label, Some((Object::Queue, queue)), name) }
}

/// # Safety
/// `name` is NULL or a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clweave_shim_name_memory(memory: u64, name: u64) {
    // SAFETY: promised by the caller.
    unsafe { annotate(Tag::Label, Some((Object::Memory, memory)), name) }
}

/// # Safety
/// `name` is NULL or a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clweave_shim_range_begin(name: u64) {
    // SAFETY: promised by the caller.
    unsafe { annotate(Tag::RangeBegin, None, name) }
}

#[unsafe(no_mangle)]
pub extern "C" fn clweave_shim_range_end() {
    // SAFETY: the name is NULL.
    unsafe { annotate(Tag::RangeEnd, None, 0) }
}
