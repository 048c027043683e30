//! Living beside the user's own layers.

use super::deepbind::LinkMap;
use super::dlsym::look_up;
use super::system::overwrite;
use crate::os;
use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};

/// Called with each name that is passed to `dlsym`.
pub(super) fn before_dlsym(handle: *mut c_void, name: &[u8]) {
    match name {
        // Loaders ask their drivers for this before they read the list.
        b"clGetExtensionFunctionAddress" => note_layer_list(),
        b"clGetLayerInfo" if handle != libc::RTLD_DEFAULT && handle != libc::RTLD_NEXT => {
            keep_own_calls(handle)
        }
        _ => {}
    }
}

/// Every layer exports the same names, and ours are preloaded. So a layer that calls one of its own
/// would start us in its place, unless its references are pointed back at itself.
fn keep_own_calls(layer: *mut c_void) {
    const ENTRIES: [&CStr; 3] = [c"clGetLayerInfo", c"clInitLayer", c"clInitLayerWithProperties"];
    let _errno = os::Errno::keep();
    // SAFETY: the loader has the library open.
    let Some(module) = (unsafe { LinkMap::of(layer) }) else { return };
    let references = module.references().filter(|it| ENTRIES.contains(&it.name));
    let own = references.map(|it| (it.slot, look_up(layer, it.name)));
    overwrite(&Vec::from_iter(own.filter(|&(_, own)| own != 0 && !os::is_ours(own))));
}

thread_local! {
    /// Where the value of `OPENCL_LAYERS` lay when a loader was starting, and its length.
    static WHOLE: Cell<Option<(*mut c_char, usize)>> = const { Cell::new(None) };
}

fn layer_list() -> Option<*mut c_char> {
    // SAFETY: the name is a C string, and the loader makes the same call.
    Some(unsafe { libc::getenv(c"OPENCL_LAYERS".as_ptr()) }).filter(|list| !list.is_null())
}

fn note_layer_list() {
    // SAFETY: a variable's value is a C string.
    WHOLE.set(layer_list().map(|list| (list, unsafe { libc::strlen(list) })));
}

/// ocl-icd splits the variable by writing over its colons, so children and later loaders would see
/// only its first entry. It is past ours by the time that it starts us.
pub fn restore_layer_list() {
    let Some((list, length)) = WHOLE.take().filter(|it| layer_list() == Some(it.0)) else { return };
    for index in 0..length {
        // SAFETY: the value was that long, and only bytes that the loader has written are written.
        unsafe {
            if *list.add(index) == 0 {
                *list.add(index) = b':' as c_char;
            }
        }
    }
}
