//! aarch64.

use std::arch::{asm, naked_asm};

pub(super) const THUNK_SIZE: usize = 8;
pub(super) const IN_REGISTERS: usize = 8;
pub(super) const FIRST_REGISTER: usize = 2;
pub(super) const RETURN_ADDRESS: usize = 1;
pub(super) const FIRST_ON_STACK: usize = 10;
pub(super) const FRAME_POINTER: usize = 0;

pub const DWARF_FRAME_POINTER: u16 = 29;
pub const DWARF_STACK_POINTER: u16 = 31;

/// Where a saved return address points, without the signature that it may carry.
#[inline(always)]
pub fn code_address(mut saved: usize) -> usize {
    // SAFETY: this is `xpaclri`, spelt so that a processor without it does nothing.
    unsafe { asm!("hint #7", inout("x30") saved, options(pure, nomem, nostack, preserves_flags)) };
    saved
}

#[inline(always)]
pub fn counter() -> u64 {
    let ticks;
    // SAFETY: the virtual counter is readable from user space on every system that we run on.
    unsafe { asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nomem, nostack)) };
    ticks
}

/// The architecture promises one rate for all cores.
pub fn counter_is_steady() -> bool {
    true
}

/// The body of an exported function: a thunk with a name.
macro_rules! enter_binding {
    ($binding:expr) => {
        std::arch::naked_asm!("mov x9, #{}", "b {}", const $binding, sym $crate::arch::stub)
    };
}
pub(crate) use enter_binding;

#[unsafe(naked)]
pub(super) unsafe extern "C" fn thunks() {
    naked_asm!(
        ".set clweave_binding, 0",
        ".rept {count}",
        "movz x9, #clweave_binding",
        "b {stub}",
        ".set clweave_binding, clweave_binding + 1",
        ".endr",
        count = const super::THUNKS,
        stub = sym stub,
    )
}

#[unsafe(naked)]
pub unsafe extern "C" fn stub() {
    naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, #-80]!",
        ".cfi_def_cfa_offset 80",
        ".cfi_offset x29, -80",
        ".cfi_offset x30, -72",
        "mov x29, sp",
        "stp x0, x1, [sp, #16]",
        "stp x2, x3, [sp, #32]",
        "stp x4, x5, [sp, #48]",
        "stp x6, x7, [sp, #64]",
        "mov x0, x9",
        "mov x1, sp",
        "bl {entry}",
        "ldp x29, x30, [sp], #80",
        ".cfi_def_cfa_offset 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "ret",
        ".cfi_endproc",
        entry = sym crate::call::entry,
    )
}

/// The body of `dlsym`. `$decide(handle, name, caller)` gives an answer, or a function to jump to
/// with the caller's return address still in place.
macro_rules! answer_or_jump {
    ($decide:path) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            "stp x29, x30, [sp, #-32]!",
            ".cfi_def_cfa_offset 32",
            ".cfi_offset x29, -32",
            ".cfi_offset x30, -24",
            "stp x0, x1, [sp, #16]",
            "mov x2, x30",
            "bl {}",
            "mov x16, x1",
            "cbz x16, 2f",
            "ldp x0, x1, [sp, #16]",
            "2: ldp x29, x30, [sp], #32",
            ".cfi_def_cfa_offset 0",
            "cbz x16, 3f",
            "br x16",
            "3: ret",
            ".cfi_endproc",
            sym $decide,
        )
    };
}
pub(crate) use answer_or_jump;
