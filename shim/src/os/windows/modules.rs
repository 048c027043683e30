//! Loaded modules.

use super::inject::LONGEST_PATH;
use crate::os::Module;
use crate::wire;
use detours_sys2::DetourGetModuleSize;
use object::Object;
use pdb2::{FallibleIterator, PDB, SymbolData};
use std::ffi::{CStr, OsString};
use std::os::windows::ffi::OsStringExt;
use std::path::PathBuf;
use std::ptr::null_mut;
use windows_sys::Win32::Foundation::HMODULE;
use windows_sys::Win32::System::LibraryLoader::*;

fn holding(address: usize, flag: u32) -> Option<HMODULE> {
    let mut module = null_mut();
    // SAFETY: with this flag the name is any address.
    let found = unsafe {
        GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | flag, address as _, &mut module)
    };
    (found != 0).then_some(module)
}

pub(super) fn path_of(module: HMODULE) -> PathBuf {
    let mut path = vec![0; LONGEST_PATH];
    // SAFETY: `path` has that much room.
    let length = unsafe { GetModuleFileNameW(module, path.as_mut_ptr(), LONGEST_PATH as u32) };
    OsString::from_wide(&path[..length as usize]).into()
}

/// The module whose code or data holds an address.
pub fn module_of(address: usize) -> Option<Module> {
    const HEADERS: usize = 4096;
    let module = holding(address, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT)?;
    // SAFETY: a module's handle is the address of its headers, which take at least a page.
    let (headers, size) = unsafe {
        (std::slice::from_raw_parts(module.cast(), HEADERS), DetourGetModuleSize(module))
    };
    let bias = module as usize;
    Some(Module {
        path: path_of(module),
        build_id: wire::pe_build_id(headers),
        bias,
        addresses: bias..bias + size as usize,
    })
}

/// The absolute path of a module's file, and that file's stamp.
pub fn loaded_file(module: &Module) -> (PathBuf, Option<[u64; 2]>) {
    (module.path.clone(), module.path.metadata().ok().map(|it| wire::file_stamp(&it)))
}

/// The address of a name that a module exports. Windows has no names for the whole process.
pub fn symbol(within: Option<&Module>, name: &CStr) -> Option<usize> {
    // SAFETY: a module's handle is its address, and the name is a C string.
    unsafe { GetProcAddress(within?.bias as _, name.as_ptr().cast()) }.map(|found| found as usize)
}

/// Keeps the libraries that hold these addresses loaded until exit.
pub fn keep_loaded(addresses: impl Iterator<Item = usize>) {
    for address in addresses {
        holding(address, GET_MODULE_HANDLE_EX_FLAG_PIN);
    }
}

/// Hands `each` the offset and name of the functions in the module's PDB, if it has one.
pub fn separate_symbols(
    module: &Module,
    file: &object::File,
    mut each: impl FnMut(u64, &str),
) -> Option<()> {
    let mut places = wire::pdb_places(&module.path, file.pdb_info().ok()??.path());
    let mut pdb = PDB::open(places.find_map(|path| std::fs::File::open(path).ok())?).ok()?;
    let (table, addresses) = (pdb.global_symbols().ok()?, pdb.address_map().ok()?);
    let mut symbols = table.iter();
    while let Some(symbol) = symbols.next().ok()? {
        if let Ok(SymbolData::Public(public)) = symbol.parse()
            && let Some(start) = public.offset.to_rva(&addresses)
        {
            each(start.0.into(), &public.name.to_string());
        }
    }
    Some(())
}
