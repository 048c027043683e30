//! Facts about Windows programs that both sides need.

use std::path::{Path, PathBuf};

/// Whether an exit code is that of an exception or Ctrl-C: one of the system's errors, or another
/// that a program does not choose.
pub fn is_windows_fault(code: u32) -> bool {
    code >> 28 == 0xc || windows_fault_kind(code).is_some()
}

/// The faults whose codes are not the system's errors. Those near them are ordinary exit codes,
/// such as an `HRESULT` or -1.
pub fn windows_fault_kind(code: u32) -> Option<&'static str> {
    Some(match code {
        0x8000_0001 => "a guard page",
        0x8000_0002 => "misaligned data",
        0x8000_0003 | 0x4000_001f => "a breakpoint",
        0x8000_0004 | 0x4000_001e => "a single step",
        0x4000_0015 => "an abort",
        0xe06d_7363 | 0x2047_4343 => "thrown in C++",
        0xe043_4352 | 0xe043_4f4d => "thrown in .NET",
        0x8013_1623 | 0x8013_1506 => "a fatal error in .NET",
        0x0eed_fade => "thrown in Delphi",
        _ => return None,
    })
}

/// What tells one build of an executable or DLL from another: its link time and size in memory.
pub fn pe_build_id(headers: &[u8]) -> Vec<u8> {
    let word = |at| headers.get(at..).and_then(<[u8]>::first_chunk).copied().unwrap_or([0; 4]);
    let start = u32::from_le_bytes(word(0x3c)) as usize;
    [8, 80].map(|field| word(start + field)).concat()
}

/// Where a module's PDB may be: beside the module, or where the linker wrote it.
pub fn pdb_places(module: &Path, written: &[u8]) -> impl Iterator<Item = PathBuf> + use<> {
    let written = PathBuf::from(&*String::from_utf8_lossy(written));
    let beside = written.file_name().map(|name| module.with_file_name(name));
    beside.into_iter().chain([written]).filter(|path| path.is_file())
}
