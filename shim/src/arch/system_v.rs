//! How calls arrive on x86-64 Linux.

use std::arch::naked_asm;

pub(super) const IN_REGISTERS: usize = 6;
pub(super) const FIRST_REGISTER: usize = 0;
pub(super) const RETURN_ADDRESS: usize = 7;
pub(super) const FIRST_ON_STACK: usize = 8;
pub(super) const FRAME_POINTER: usize = 6;

pub const DWARF_FRAME_POINTER: u16 = 6;
pub const DWARF_STACK_POINTER: u16 = 7;

/// Where a saved return address points.
#[inline(always)]
pub fn code_address(saved: usize) -> usize {
    saved
}

/// The body of an exported function: a thunk with a name.
macro_rules! enter_binding {
    ($binding:expr) => {
        std::arch::naked_asm!("mov r11d, {}", "jmp {}", const $binding, sym $crate::arch::stub)
    };
}
pub(crate) use enter_binding;

#[unsafe(naked)]
pub unsafe extern "C" fn stub() {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "push r9", "push r8", "push rcx", "push rdx", "push rsi", "push rdi",
        "mov edi, r11d",
        "mov rsi, rsp",
        "call {entry}",
        "leave",
        ".cfi_def_cfa rsp, 8",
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
            "mov rdx, [rsp]",
            "push rdi", "push rsi", "push rsi",
            ".cfi_def_cfa_offset 32",
            "call {}",
            "pop rsi", "pop rsi", "pop rdi",
            ".cfi_def_cfa_offset 8",
            "test rdx, rdx",
            "jz 2f",
            "jmp rdx",
            "2: ret",
            ".cfi_endproc",
            sym $decide,
        )
    };
}
pub(crate) use answer_or_jump;
