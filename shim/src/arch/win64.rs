//! How calls arrive on x86-64 Windows.

use std::arch::naked_asm;

pub(super) const IN_REGISTERS: usize = 4;
pub(super) const FIRST_REGISTER: usize = 1;
pub(super) const RETURN_ADDRESS: usize = 0;
pub(super) const FIRST_ON_STACK: usize = 5;

/// The caller leaves room for the four registers just below its other arguments.
#[unsafe(naked)]
pub unsafe extern "C" fn stub() {
    naked_asm!(
        ".seh_proc {stub}",
        "mov [rsp + 8], rcx", "mov [rsp + 16], rdx", "mov [rsp + 24], r8", "mov [rsp + 32], r9",
        "mov ecx, r11d",
        "mov rdx, rsp",
        "sub rsp, 40",
        ".seh_stackalloc 40",
        ".seh_endprologue",
        "call {entry}",
        "add rsp, 40",
        "ret",
        ".seh_endproc",
        stub = sym stub,
        entry = sym crate::call::entry,
    )
}
