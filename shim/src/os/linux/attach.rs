//! The door of a process that opens the shim itself, as Python's `import clweave` does. The shim
//! then stands behind libc and the modules that were there first, so their imports are pointed at
//! it. A later module gets the same at the next `dlsym`, by which a plug-in is entered.

use super::deepbind::{LinkMap, Reference};
use super::dlsym::{find, is_driver, look_up, own_dlclose, own_dlsym};
use super::modules::{Opened, each_module, module_of};
use super::system::overwrite;
use super::tables::may_mention;
use crate::os;
use crate::wire::Function;
use std::cell::Cell;
use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStrExt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

/// The names to redirect, with our address for each.
static OURS: OnceLock<Vec<(&CStr, usize)>> = OnceLock::new();
/// How many modules had ever been loaded when they were last redirected.
static REDIRECTED: AtomicU64 = AtomicU64::new(0);

pub(super) fn is_attached() -> bool {
    OURS.get().is_some()
}

/// Says whether it was in time. It was not if a driver is loaded, whose objects we never saw.
#[unsafe(no_mangle)]
extern "C" fn clweave_shim_attach() -> bool {
    let is_in_time = is_attached() || !has_driver();
    if is_in_time {
        OURS.get_or_init(own_addresses);
        redirect_new_modules();
    }
    is_in_time
}

fn has_driver() -> bool {
    let mut names = Vec::<CString>::new();
    // SAFETY: a module's name is a C string.
    each_module(|module| names.push(unsafe { CStr::from_ptr(module.dlpi_name) }.into()));
    names.iter().filter_map(|name| Some((name, Opened::named(name, 0)?))).any(|(name, opened)| {
        let entry = find(opened.0, Function::clGetExtensionFunctionAddress);
        // A handle also finds what its dependencies define.
        let own = module_of(entry).filter(|it| it.path.as_os_str().as_bytes() == name.to_bytes());
        // Asking a library that has a loader linked into it would start that loader.
        own.is_some_and(|it| !may_mention(&it, b"OpenCL/vendors")) && is_driver(opened.0)
    })
}

fn own_addresses() -> Vec<(&'static CStr, usize)> {
    let shim = Opened::holding(own_dlsym(), 0);
    let exports = shim.iter().flat_map(|shim| {
        Function::ALL.iter().map(|function| (function.c_name(), look_up(shim.0, function.c_name())))
    });
    // Ours go straight on to libc, and must not cut out a preloaded library's.
    let of_libc = [(c"dlsym", own_dlsym()), (c"dlclose", own_dlclose as *const () as usize)]
        .into_iter()
        .filter(|&(name, _)| look_up(libc::RTLD_DEFAULT, name) == look_up(libc::RTLD_NEXT, name));
    exports.filter(|&(_, address)| address != 0).chain(of_libc).collect()
}

/// Called before each `dlsym`.
pub(super) fn redirect_new_modules() {
    thread_local! {
        /// A preloaded library's `open` may itself call `dlsym`.
        static IS_REDIRECTING: Cell<bool> = const { Cell::new(false) };
    }
    let Some(ours) = OURS.get() else { return };
    let _errno = os::Errno::keep();
    if !IS_REDIRECTING.replace(true) {
        redirect(ours);
        IS_REDIRECTING.set(false);
    }
}

/// Two threads may both do a module, one after the other: a visit holds the loader's lock.
fn redirect(ours: &[(&CStr, usize)]) {
    let (mut loaded, mut biases) = (0, Vec::new());
    each_module(|module| {
        loaded = module.dlpi_adds;
        biases.push(module.dlpi_addr);
    });
    // The list is in the order of loading.
    let count = loaded.saturating_sub(REDIRECTED.load(SeqCst));
    let new = &biases[biases.len().saturating_sub(count as usize)..];
    if new.is_empty() {
        return;
    }
    // Any look-up waits for a `dlopen` in another thread, which may still be relocating them.
    look_up(libc::RTLD_DEFAULT, c"dlsym");
    each_module(|module| {
        let map = new.contains(&module.dlpi_addr).then(|| LinkMap::described_by(module)).flatten();
        let Some(map) = map.filter(|_| !os::is_ours(module.dlpi_phdr.addr())) else { return };
        let replacement = |Reference { slot, name, .. }| {
            let &(_, address) = ours.iter().find(|it| it.0 == name)?;
            // SAFETY: the slot is the module's, and that cannot be unloaded during this visit.
            let old = unsafe { *(slot as *const usize) };
            // A weak import that nothing defines stays so.
            (old != 0 && old != address).then_some((slot, address))
        };
        let may_be_ours = |name: &CStr| matches!(name.to_bytes(), [b'c' | b'd', b'l', ..]);
        let imports =
            map.references().filter(|it| it.is_import && it.is_constant && may_be_ours(it.name));
        overwrite(&Vec::from_iter(imports.filter_map(replacement)));
    });
    // Only now may another thread's `dlsym` skip them.
    REDIRECTED.fetch_max(loaded, SeqCst);
}
