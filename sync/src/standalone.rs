//! Stands in for `system.rs` in the C libraries that `sync/install` builds. They do without Rust's
//! standard library, whose code for panics and backtraces is ten times the size of all the rest.

use crate::c::Message;
use alloc::boxed::Box;
use alloc::string::String;
use core::alloc::{GlobalAlloc, Layout};
use core::ffi::CStr;
use core::ptr::{NonNull, null_mut};
use once_cell::race::OnceBox;

/// A variable of the environment; empty if it is not set.
pub fn variable(name: &CStr) -> String {
    // SAFETY: the name is a C string, and so is a value.
    let value = unsafe { libc::getenv(name.as_ptr()).as_ref().map(|it| CStr::from_ptr(it)) };
    value.unwrap_or_default().to_string_lossy().into()
}

/// This thread's room for its last error, unless keys or memory have run out.
pub fn message_of_thread() -> Option<NonNull<Message>> {
    static KEY: OnceBox<libc::pthread_key_t> = OnceBox::new();
    let create = || {
        let mut key = 0;
        // SAFETY: the values come from `calloc`, and `free` stays even if this library is closed.
        let error = unsafe { libc::pthread_key_create(&mut key, Some(libc::free)) };
        if error == 0 { Ok(Box::new(key)) } else { Err(error) }
    };
    let key = *KEY.get_or_try_init(create).ok()?;
    // SAFETY: the key exists.
    unsafe {
        if libc::pthread_getspecific(key).is_null() {
            libc::pthread_setspecific(key, libc::calloc(1, size_of::<Message>()));
        }
        NonNull::new(libc::pthread_getspecific(key).cast())
    }
}

#[global_allocator]
static ALLOCATOR: Malloc = Malloc;

struct Malloc;

// SAFETY: `malloc` aligns for any pointer, and what needs more is refused.
unsafe impl GlobalAlloc for Malloc {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.align() > align_of::<usize>() {
            return null_mut();
        }
        // SAFETY: it has no precondition.
        unsafe { libc::malloc(layout.size()) }.cast()
    }

    unsafe fn dealloc(&self, memory: *mut u8, _: Layout) {
        // SAFETY: it came from `alloc`.
        unsafe { libc::free(memory.cast()) }
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: it has no precondition.
    unsafe { libc::abort() }
}

/// Rust's own `core` and `alloc` name this, but nothing unwinds.
#[unsafe(no_mangle)]
extern "C" fn rust_eh_personality() -> ! {
    // SAFETY: it has no precondition.
    unsafe { libc::abort() }
}
