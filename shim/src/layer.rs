//! The door of loaders that support `OPENCL_LAYERS`.

use crate::memory::{Answer, Out, Words};
use crate::route::{Route, bind};
use crate::wire::{self, Function};
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{CL_INVALID_VALUE, CL_SUCCESS};

macro_rules! slot {
    (extension $name:ident) => {
        None
    };
    ($linkage:ident $name:ident) => {
        Some(std::mem::offset_of!(cl_icd_dispatch, $name) / size_of::<usize>())
    };
}

macro_rules! slots {
    ($($linkage:ident $name:ident: $action:ident $([$what:ident])? $(+ $mark:ident)? ($($arguments:tt)*);)*) => {
        /// Each function's index in the loader's dispatch table.
        pub const SLOTS: [Option<usize>; Function::COUNT] = [$(slot!($linkage $name)),*];
    };
}
wire::api!(slots);

/// # Safety
/// The arguments are as the layer specification says.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn clGetLayerInfo(
    name: u32,
    size: usize,
    value: u64,
    size_ret: Out<usize>,
) -> i32 {
    const API_VERSION: u32 = 0x4240;
    const NAME: u32 = 0x4241;
    let answer: &[u8] = match name {
        API_VERSION => &100_u32.to_ne_bytes(),
        NAME => b"clweave\0",
        _ => return CL_INVALID_VALUE,
    };
    // SAFETY: `value` has room for `size` bytes.
    unsafe { Answer::new(value, size, size_ret) }.write(answer)
}

/// Runs once for each loader in the process, and again for one that is reopened.
///
/// # Safety
/// `below` holds `entries` addresses, and the other two pointers can be written.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn clInitLayer(
    entries: u32,
    below: u64,
    entries_ret: Out<u32>,
    ours_ret: Out<usize>,
) -> i32 {
    // SAFETY: promised by the caller.
    unsafe { start(entries, below, entries_ret, ours_ret) }
}

/// Private, so that no other library's definition can take its place.
unsafe fn start(entries: u32, below: u64, entries_ret: Out<u32>, ours_ret: Out<usize>) -> i32 {
    #[cfg(unix)]
    crate::os::restore_layer_list();
    if below == 0 || entries_ret.is_null() || ours_ret.is_null() {
        return CL_INVALID_VALUE;
    }
    // SAFETY: promised by the caller.
    let below = unsafe { Words::new(below, entries as usize) };
    let mut table: Vec<usize> = below.map(|word| word as usize).collect();
    let slot =
        |function: Function| SLOTS[function as usize].filter(|&slot| slot < entries as usize);
    let route = Route::new(|function| slot(function).map_or(0, |slot| table[slot]));
    for &function in Function::ALL {
        if let Some(slot) = slot(function) {
            table[slot] = bind(function, table[slot], route);
        }
    }
    entries_ret.set(entries);
    ours_ret.set(crate::leak_reachable(table).as_ptr() as usize);
    CL_SUCCESS
}

/// Newer loaders drop a layer that lacks this, in silence.
///
/// # Safety
/// As for [`clInitLayer`].
#[unsafe(no_mangle)]
pub unsafe extern "system" fn clInitLayerWithProperties(
    entries: u32,
    below: u64,
    entries_ret: Out<u32>,
    ours_ret: Out<usize>,
    _properties: u64,
) -> i32 {
    // SAFETY: promised by the caller.
    unsafe { start(entries, below, entries_ret, ours_ret) }
}
