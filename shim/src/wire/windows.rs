//! Facts about Windows programs that both sides need.

use std::path::{Path, PathBuf};

/// Whether an exit code is one of the system's own errors, as after an exception or Ctrl-C.
pub fn is_windows_fault(code: u32) -> bool {
    code >> 28 == 0xc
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
