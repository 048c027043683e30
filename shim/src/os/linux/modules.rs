//! Loaded modules.

use super::dlsym::{look_up, real_dlclose};
use crate::os::Module;
use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// The module whose code or data holds an address.
pub fn module_of(address: usize) -> Option<Module> {
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, state: *mut c_void) -> i32 {
        // SAFETY: glibc passes a valid description, and our own state back.
        let (info, (address, found)) =
            unsafe { (&*info, &mut *state.cast::<(usize, Option<Module>)>()) };
        // SAFETY: the description is of a loaded module.
        *found = unsafe { describe(info, *address) };
        found.is_some().into()
    }
    let mut state = (address, None);
    // SAFETY: `visit` takes the state for what it is.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut state).cast()) };
    state.1
}

/// The absolute path of a module's file, and that file's stamp. Since it was loaded, the file may
/// have been replaced and the program may have changed its directory; the kernel knows of both.
pub fn loaded_file(module: &Module) -> (PathBuf, Option<[u64; 2]>) {
    let mapped = mapped_file(module.addresses.start);
    let stamp = mapped.as_ref().and_then(|(path, is_gone)| match is_gone {
        true => Some([0; 2]),
        false => path.metadata().ok().map(|file| crate::wire::file_stamp(&file)),
    });
    let (named, _) = file_named(module.path.as_os_str().as_bytes());
    let path = mapped.filter(|_| named.is_relative()).map_or(named, |(path, _)| path);
    (std::path::absolute(&path).unwrap_or(path), stamp)
}

/// A path as the kernel gives it, and whether that file is gone.
fn file_named(name: &[u8]) -> (PathBuf, bool) {
    let gone = name.strip_suffix(b" (deleted)");
    (OsStr::from_bytes(gone.unwrap_or(name)).into(), gone.is_some())
}

/// The same for the file that is mapped at an address.
fn mapped_file(address: usize) -> Option<(PathBuf, bool)> {
    let maps = std::fs::read("/proc/self/maps").ok()?;
    let line = super::system::mapping_at(&maps, address)?;
    Some(file_named(&line[line.iter().position(|&byte| byte == b'/')?..]))
}

/// The path of the executable that holds an address.
fn executable(address: usize) -> PathBuf {
    // SAFETY: no precondition.
    let ran_loader = unsafe { libc::getauxval(libc::AT_BASE) } == 0;
    // After `ld.so ./app`, the kernel takes the loader for the executable.
    let mapped = ran_loader.then(|| mapped_file(address)).flatten();
    mapped.map_or_else(|| std::env::current_exe().unwrap_or_default(), |(path, _)| path)
}

/// The address of a name in a module, or else in the whole process.
pub fn symbol(within: Option<&Module>, name: &CStr) -> Option<usize> {
    let opened = within.and_then(|module| Opened::holding(module.addresses.start, 0));
    Some(look_up(opened.as_ref().map_or(libc::RTLD_DEFAULT, |it| it.0), name)).filter(|&it| it != 0)
}

/// Where each module is loaded.
pub(super) fn loaded_biases() -> Vec<usize> {
    let mut all = Vec::new();
    each_module(|module| all.push(module.dlpi_addr as usize));
    all
}

/// Visits the modules in the order of their loading. Meanwhile none is added or removed, and no
/// other thread visits them.
pub(super) fn each_module<Visit: FnMut(&libc::dl_phdr_info)>(mut visit: Visit) {
    unsafe extern "C" fn one<Visit: FnMut(&libc::dl_phdr_info)>(
        info: *mut libc::dl_phdr_info,
        _: usize,
        visit: *mut c_void,
    ) -> i32 {
        // SAFETY: glibc passes a valid description, and our own closure back.
        unsafe { (*visit.cast::<Visit>())(&*info) };
        0
    }
    // SAFETY: `one` takes the closure for what it is.
    unsafe { libc::dl_iterate_phdr(Some(one::<Visit>), (&raw mut visit).cast()) };
}

unsafe fn describe(info: &libc::dl_phdr_info, address: usize) -> Option<Module> {
    // SAFETY: glibc gives the module's program headers and its name.
    let (headers, name) = unsafe {
        (
            std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()),
            CStr::from_ptr(info.dlpi_name),
        )
    };
    let bias = info.dlpi_addr as usize;
    let of_type = |wanted| headers.iter().filter(move |header| header.p_type == wanted);
    let loaded = |header: &libc::Elf64_Phdr| {
        let start = bias.wrapping_add(header.p_vaddr as usize);
        start..start + header.p_memsz as usize
    };
    let addresses =
        of_type(libc::PT_LOAD).map(loaded).reduce(|first, last| first.start..last.end)?;
    addresses.contains(&address).then_some(())?;

    let build_id = of_type(libc::PT_NOTE).find_map(|header| {
        let notes = loaded(header);
        // SAFETY: a note segment lies within a loaded one.
        build_id(
            unsafe { std::slice::from_raw_parts(notes.start as _, notes.len()) },
            header.p_align,
        )
    });
    let path = match name.to_bytes() {
        b"" => executable(addresses.start),
        name => OsStr::from_bytes(name).into(),
    };
    Some(Module { path, build_id: build_id.unwrap_or_default(), bias, addresses })
}

fn build_id(notes: &[u8], align: u64) -> Option<Vec<u8>> {
    use object::{LittleEndian, elf, read::elf::NoteIterator};
    let notes = NoteIterator::<elf::FileHeader64<_>>::new(LittleEndian, align, notes).ok()?;
    let mut notes = notes.map_while(Result::ok);
    let note = notes
        .find(|note| note.name() == b"GNU" && note.n_type(LittleEndian) == elf::NT_GNU_BUILD_ID)?;
    Some(note.desc().into())
}

/// A library that is already loaded, held open for a moment.
pub(super) struct Opened(pub *mut c_void);

impl Opened {
    pub fn holding(address: usize, flags: i32) -> Option<Self> {
        // SAFETY: the answer is plain pointers.
        let mut info: libc::Dl_info = unsafe { std::mem::zeroed() };
        // SAFETY: `dladdr` takes any address, and on success gives a C string.
        let name = unsafe {
            (libc::dladdr(address as _, &mut info) != 0).then(|| CStr::from_ptr(info.dli_fname))
        };
        Self::named(name?, flags)
    }

    pub fn named(name: &CStr, flags: i32) -> Option<Self> {
        // SAFETY: `RTLD_NOLOAD` runs no new code.
        unsafe {
            let handle = libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD | flags);
            if handle.is_null() {
                // The executable cannot be opened by name, and the program must not hear of that.
                libc::dlerror();
                return None;
            }
            Some(Self(handle))
        }
    }
}

impl Drop for Opened {
    fn drop(&mut self) {
        // SAFETY: the handle is ours.
        unsafe { real_dlclose(self.0) };
    }
}

/// Keeps the libraries that hold these addresses loaded until exit.
pub fn keep_loaded(addresses: impl Iterator<Item = usize>) {
    let mut kept = 0..0;
    for address in addresses {
        if !kept.contains(&address) {
            Opened::holding(address, libc::RTLD_NODELETE);
            kept = module_of(address).map_or(0..0, |module| module.addresses);
        }
    }
}
