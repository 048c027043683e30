//! What the library needs of the system, from Rust's standard library. `standalone.rs` has the same.

use crate::c::Message;
use alloc::string::String;
use core::cell::UnsafeCell;
use core::ffi::CStr;
use core::ptr::NonNull;

/// A variable of the environment; empty if it is not set.
pub fn variable(name: &CStr) -> String {
    std::env::var_os(&*name.to_string_lossy()).unwrap_or_default().to_string_lossy().into()
}

/// This thread's room for its last error.
pub fn message_of_thread() -> Option<NonNull<Message>> {
    std::thread_local! {
        /// An array needs no destructor, so exit handlers and dying threads can still use it.
        #[allow(clippy::missing_const_for_thread_local, reason = "a false alarm on windows-gnu")]
        static MESSAGE: UnsafeCell<Message> = const { UnsafeCell::new([0; _]) };
    }
    NonNull::new(MESSAGE.with(UnsafeCell::get))
}
