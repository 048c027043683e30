//! x86-64.

use std::arch::naked_asm;

pub(super) const THUNK_SIZE: usize = 16;

#[inline(always)]
pub fn counter() -> u64 {
    // SAFETY: every x86-64 processor has the instruction.
    unsafe { std::arch::x86_64::_rdtsc() }
}

/// Whether the processor promises that the counter ticks at one rate, asleep or awake.
pub fn counter_is_steady() -> bool {
    const INVARIANT_TSC: u32 = 1 << 8;
    std::arch::x86_64::__cpuid(0x8000_0007).edx & INVARIANT_TSC != 0
}

#[unsafe(naked)]
pub(super) unsafe extern "C" fn thunks() {
    naked_asm!(
        ".set clweave_binding, 0",
        ".rept {count}",
        // Spelt in bytes, so that each thunk has the same length: mov r11d, N; jmp stub.
        ".byte 0x41, 0xbb",
        ".long clweave_binding",
        ".byte 0xe9",
        ".long 2f - . - 4",
        ".fill 5, 1, 0xcc",
        ".set clweave_binding, clweave_binding + 1",
        ".endr",
        "2: jmp {stub}",
        count = const super::THUNKS,
        stub = sym super::stub,
    )
}
