//! The door of plug-ins opened with `RTLD_DEEPBIND`. They bind to their own loader and to the real
//! `dlsym` and `dlclose`, past anything preloaded, so their imports are pointed at us when the
//! program first looks something up in them.

use super::dlsym::{Decision, find, look_up, own_dlclose, own_dlsym};
use super::modules::{Opened, loaded_biases};
use super::system::overwrite;
use crate::route::{Route, bind};
use crate::wire::Function;
use crate::{arch, lock, os, thread};
use object::NativeEndian;
use object::elf::{self, Rela64, Sym64};
use std::ffi::{CStr, CString, c_char, c_void};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A `dlopen` with the flag.
struct Request {
    name: CString,
    /// The modules that were there before, whose imports it does not affect.
    before: Vec<usize>,
}

static REQUESTS: Mutex<Vec<Request>> = Mutex::new(Vec::new());
static WAITING: AtomicUsize = AtomicUsize::new(0);

/// The real one searches its caller's run paths, so it is jumped to and not called.
#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn dlopen() {
    arch::answer_or_jump!(before_dlopen)
}

unsafe extern "C" fn before_dlopen(name: *const c_char, flags: i32) -> Decision {
    static REAL: AtomicUsize = AtomicUsize::new(0);
    let _errno = os::Errno::keep();
    if REAL.load(Relaxed) == 0 {
        REAL.store(look_up(libc::RTLD_NEXT, c"dlopen"), Relaxed);
    }
    // During one of the program's calls it is the loader that opens a driver.
    if flags & libc::RTLD_DEEPBIND != 0
        && !name.is_null()
        && thread::local().inside.get().is_nothing()
    {
        // SAFETY: `dlopen` takes a C string.
        let name = unsafe { CStr::from_ptr(name) }.into();
        let request = Request { name, before: loaded_biases() };
        let mut requests = lock(&REQUESTS);
        // The first of several is the one that loads it.
        if !requests.iter().any(|other| other.name == request.name) {
            requests.push(request);
            WAITING.store(requests.len(), Relaxed);
        }
    }
    Decision::jump(REAL.load(Relaxed))
}

/// Called with each handle that the program passes to `dlsym`.
pub(super) fn before_dlsym(handle: *mut c_void) {
    if WAITING.load(Relaxed) == 0 || handle == libc::RTLD_DEFAULT || handle == libc::RTLD_NEXT {
        return;
    }
    let _errno = os::Errno::keep();
    // SAFETY: the program has the library open.
    let Some(root) = (unsafe { LinkMap::of(handle) }) else { return };
    // SAFETY: a link map's name is a C string.
    let path = unsafe { CStr::from_ptr(root.name) };
    let mut requests = lock(&REQUESTS);
    let Some(index) =
        requests.iter().position(|request| file_name(&request.name) == file_name(path))
    else {
        return;
    };
    let mut done = requests.swap_remove(index).before;
    WAITING.store(requests.len(), Relaxed);
    drop(requests);
    redirect(root, handle, &mut done);
}

fn file_name(path: &CStr) -> Option<&[u8]> {
    path.to_bytes().rsplit(|&byte| byte == b'/').next()
}

/// Redirects a module and its dependencies, which all look names up in `scope` first.
fn redirect(module: &LinkMap, scope: *mut c_void, done: &mut Vec<usize>) {
    if done.contains(&module.bias) {
        return;
    }
    done.push(module.bias);
    let mut route = None;
    let replacement = |Reference { slot, name, .. }| {
        if name == c"dlsym" {
            return Some((slot, own_dlsym()));
        }
        if name == c"dlclose" {
            return Some((slot, own_dlclose as *const () as usize));
        }
        let function = Function::named(name.to_bytes())?;
        let route = *route.get_or_insert_with(|| Route::new(|function| find(scope, function)));
        Some((slot, bind(function, route.target(function)?, route)))
    };
    let imports = module.references().filter(|it| it.is_import);
    overwrite(&imports.filter_map(replacement).collect::<Vec<_>>());
    for needed in
        module.values(elf::DT_NEEDED).filter_map(|name| Opened::named(module.text(name), 0))
    {
        // SAFETY: we have it open.
        if let Some(dependency) = unsafe { LinkMap::of(needed.0) } {
            redirect(dependency, scope, done);
        }
    }
}

/// A word of a module that the dynamic linker fills with the address of a name.
pub(super) struct Reference<'a> {
    pub slot: usize,
    pub name: &'a CStr,
    /// Whether the module has no definition of its own.
    pub is_import: bool,
    /// Whether it is in the module's table of addresses, and not a variable that starts with one.
    pub is_constant: bool,
}

/// The public start of glibc's record of a loaded module. The dynamic linker has already used
/// every table read here, and has made the addresses of the tables absolute.
#[repr(C)]
pub(super) struct LinkMap {
    bias: usize,
    name: *const c_char,
    dynamic: *const [usize; 2],
}

impl LinkMap {
    /// # Safety
    /// `handle` stays open while the result is used.
    pub unsafe fn of<'a>(handle: *mut c_void) -> Option<&'a Self> {
        let mut map: *const Self = std::ptr::null();
        // SAFETY: the request writes one pointer.
        unsafe {
            libc::dlinfo(handle, libc::RTLD_DI_LINKMAP, (&raw mut map).cast());
            map.as_ref()
        }
    }

    /// None for a module whose tables the dynamic linker could not write to, such as the kernel's.
    pub fn described_by(module: &libc::dl_phdr_info) -> Option<Self> {
        // SAFETY: glibc gives the module's program headers.
        let headers =
            unsafe { std::slice::from_raw_parts(module.dlpi_phdr, module.dlpi_phnum.into()) };
        let dynamic = headers
            .iter()
            .find(|it| it.p_type == libc::PT_DYNAMIC && it.p_flags & libc::PF_W != 0)?;
        let bias = module.dlpi_addr as usize;
        Some(Self {
            bias,
            name: module.dlpi_name,
            dynamic: bias.wrapping_add(dynamic.p_vaddr as usize) as _,
        })
    }

    fn values(&self, wanted: elf::DynamicTag) -> impl Iterator<Item = usize> {
        // SAFETY: the dynamic section ends with a tag of 0.
        let entries = (0..).map(|index| unsafe { *self.dynamic.add(index) });
        let entries = entries.take_while(|&[tag, _]| tag != 0);
        entries.filter(move |&[tag, _]| tag == wanted.0 as usize).map(|[_, value]| value)
    }

    fn value(&self, tag: elf::DynamicTag) -> usize {
        self.values(tag).next().unwrap_or(0)
    }

    fn text(&self, offset: usize) -> &CStr {
        // SAFETY: the offset is from the module's own tables.
        unsafe { CStr::from_ptr((self.value(elf::DT_STRTAB) + offset) as _) }
    }

    pub fn references(&self) -> impl Iterator<Item = Reference<'_>> {
        type Relocation = Rela64<NativeEndian>;
        let symbols = self.value(elf::DT_SYMTAB) as *const Sym64<NativeEndian>;
        let tables = [(elf::DT_RELA, elf::DT_RELASZ), (elf::DT_JMPREL, elf::DT_PLTRELSZ)];
        let relocations = tables.into_iter().flat_map(|(table, size)| {
            let first = self.value(table) as *const Relocation;
            // SAFETY: the table has that size.
            (0..self.value(size) / size_of::<Relocation>())
                .map(move |index| unsafe { &*first.add(index) })
        });
        relocations.filter_map(move |relocation| {
            let index = Some(relocation.r_sym(NativeEndian, false)).filter(|&index| index != 0)?;
            // SAFETY: the index is from the module's own tables.
            let symbol = unsafe { &*symbols.add(index as usize) };
            let slot = self.bias.wrapping_add(relocation.r_offset.get(NativeEndian) as usize);
            let name = self.text(symbol.st_name.get(NativeEndian) as usize);
            let is_import = symbol.st_shndx.get(NativeEndian) == elf::SHN_UNDEF;
            let is_constant = matches!(
                relocation.r_type(NativeEndian, false),
                elf::R_X86_64_JUMP_SLOT
                    | elf::R_X86_64_GLOB_DAT
                    | elf::R_AARCH64_JUMP_SLOT
                    | elf::R_AARCH64_GLOB_DAT
            );
            Some(Reference { slot, name, is_import, is_constant })
        })
    }
}
