//! The cycle counter, and the thunks through which every call arrives.
//!
//! All OpenCL arguments are integers or pointers, so one stub serves every function: a thunk
//! names its binding, and the stub hands the raw arguments and the return address to
//! [`crate::call::entry`].

#[cfg(target_arch = "aarch64")]
mod aarch64;
#[cfg(all(target_arch = "x86_64", unix))]
mod system_v;
#[cfg(all(target_arch = "x86_64", windows))]
mod win64;
#[cfg(target_arch = "x86_64")]
mod x86_64;

#[cfg(target_arch = "aarch64")]
pub use aarch64::*;
#[cfg(all(target_arch = "x86_64", unix))]
pub use system_v::*;
#[cfg(all(target_arch = "x86_64", windows))]
pub use win64::*;
#[cfg(target_arch = "x86_64")]
pub use x86_64::*;

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
compile_error!(
    "clweave records x86-64 and aarch64 programs; this target needs a module in shim/src/arch"
);

use std::marker::PhantomData;

/// How many bindings a process can have: about 25 loaders' worth.
pub const THUNKS: usize = 4096;

/// The address that enters the shim with this binding.
pub fn thunk(binding: usize) -> usize {
    thunks as *const () as usize + binding * THUNK_SIZE
}

/// The registers that the stub saved, the return address and the caller's stack arguments. They
/// last as long as the call.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Frame<'a>(*const u64, PhantomData<&'a [u64]>);

impl Frame<'_> {
    /// Reads an argument.
    ///
    /// # Safety
    /// The function that was called has an argument at that index.
    #[inline(always)]
    pub unsafe fn argument(self, index: usize) -> u64 {
        let word = if index < IN_REGISTERS {
            FIRST_REGISTER + index
        } else {
            FIRST_ON_STACK + index - IN_REGISTERS
        };
        // SAFETY: the stub saved every register, and the caller pushed the rest.
        unsafe { *self.0.add(word) }
    }

    /// Where the call returns to.
    #[inline(always)]
    pub fn return_address(self) -> usize {
        // SAFETY: only the stub makes a frame, and it saves this word.
        unsafe { *self.0.add(RETURN_ADDRESS) as usize }
    }

    /// The caller's stack pointer and frame pointer.
    #[cfg(unix)]
    #[inline(always)]
    pub fn caller_pointers(self) -> (usize, usize) {
        // SAFETY: only the stub makes a frame, and it saves this word.
        (self.0.wrapping_add(FIRST_ON_STACK) as usize, unsafe {
            *self.0.add(FRAME_POINTER) as usize
        })
    }

    /// Where the return address is saved; deeper calls have lower addresses.
    #[inline(always)]
    pub fn stack_address(self) -> usize {
        self.0.wrapping_add(RETURN_ADDRESS) as usize
    }
}
