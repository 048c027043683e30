//! The last door: the driver's own dispatch table, for a loader that is linked into its caller
//! and has no layers. Nothing else stands between the two.

use super::loader_tables::{self, TAG};
use super::modules::module_of;
use super::system::overwrite;
use crate::driver::Platform;
use crate::layer::SLOTS;
use crate::os::Module;
use crate::route::{Route, bind};
use crate::wire::{self, Function, Function::*, Notice};
use crate::{process, thread};
use std::ffi::c_char;

type LookUp = unsafe extern "C" fn(*const c_char) -> Option<ListPlatforms>;
type ListPlatforms = unsafe extern "C" fn(u32, *mut *const *const usize, *mut u32) -> i32;

/// What a driver gives loaders to list its platforms with.
///
/// # Safety
/// `entry` is a `clGetExtensionFunctionAddress`.
pub(super) unsafe fn platform_lister(entry: usize) -> Option<ListPlatforms> {
    let mut lister = None;
    // SAFETY: promised by the caller.
    thread::run_unrecorded(|_| unsafe {
        lister = std::mem::transmute::<usize, LookUp>(entry)(c"clIcdGetPlatformIDsKHR".as_ptr());
    });
    lister
}

/// Called when the loader at `caller`, in no call that we saw, has found a driver's entry point.
/// Gives what the loader is to get in its place, if anything.
///
/// # Safety
/// `entry` is a driver's `clGetExtensionFunctionAddress`.
pub(super) unsafe fn driver_found(caller: usize, entry: usize) -> Option<usize> {
    // A shim that was opened late is no layer, and has missed the earlier look-ups.
    if !super::attach::is_attached() && is_seen_otherwise(caller) {
        return None;
    }
    // SAFETY: promised by the caller.
    let list = unsafe { platform_lister(entry) }?;
    let mut is_version_2 = false;
    thread::run_unrecorded(|_| {
        let (mut platforms, mut count) = ([std::ptr::null(); 16], 0);
        // SAFETY: the loader is about to make the same call.
        let listed =
            unsafe { list(platforms.len() as u32, platforms.as_mut_ptr(), &mut count) } == 0;
        for &platform in platforms.iter().take(if listed { count as usize } else { 0 }) {
            // SAFETY: the driver has just listed it. A loader of either version may be asking.
            unsafe {
                if platform.is_null() || (*platform).is_null() {
                    continue;
                }
                if **platform == TAG {
                    is_version_2 = true;
                    loader_tables::add_platform(entry, platform as u64);
                }
                redirect(platform);
            }
        }
    });
    is_version_2.then(|| loader_tables::stand_in_for(entry)).flatten()
}

/// Whether a loader answers this itself, or calls it for its own ends.
pub(super) fn is_the_loaders(function: Function) -> bool {
    matches!(
        function,
        clGetPlatformIDs | clGetPlatformInfo | clUnloadCompiler | clGetExtensionFunctionAddress
    )
}

/// A shared loader is reached through the other doors, and one that reads `OPENCL_LAYERS` is a door.
fn is_seen_otherwise(loader: usize) -> bool {
    let Some(module) = module_of(loader) else { return true };
    wire::is_loader(&module.path.to_string_lossy()) || may_mention(&module, b"OPENCL_LAYERS")
}

/// Whether a module's file holds these bytes, or cannot be read.
pub(super) fn may_mention(module: &Module, wanted: &[u8]) -> bool {
    // SAFETY: both lengths are their slices'.
    module.file().is_none_or(|file| unsafe {
        !libc::memmem(file.as_ptr().cast(), file.len(), wanted.as_ptr().cast(), wanted.len())
            .is_null()
    })
}

/// # Safety
/// `platform` is a driver's platform, which begins with the address of its table.
unsafe fn redirect(platform: *const *const usize) {
    // SAFETY: promised by the caller.
    let table = unsafe { *platform };
    let up_to = |last: Function| {
        Route::new(|function| match SLOTS[function as usize] {
            slot @ Some(index) if slot <= SLOTS[last as usize] => {
                // SAFETY: the table reaches at least to `last`.
                Some(unsafe { *table.add(index) }).filter(|&entry| entry != TAG).unwrap_or(0)
            }
            _ => 0,
        })
    };
    let first_calls = up_to(clGetDeviceInfo);
    if first_calls.target(clGetDeviceInfo).is_some_and(crate::os::is_ours) {
        return;
    }
    // SAFETY: promised by the caller.
    let platform = unsafe { Platform::new(first_calls, platform as u64) };
    // An old driver's table ends early.
    let route = up_to(match platform.version() {
        ..=10 => clGetGLContextInfoKHR,
        11 => clEnqueueCopyBufferRect,
        12..20 => clCreateFromGLTexture,
        20 => clSetKernelExecInfo,
        21 => clSetDefaultDeviceCommandQueue,
        22..30 => clSetProgramSpecializationConstant,
        30 => clSetContextDestructorCallback,
        31.. => clGetKernelSuggestedLocalWorkSize,
    });
    let words = Function::ALL.iter().filter(|&&it| !is_the_loaders(it)).filter_map(|&function| {
        let slot = table.wrapping_add(SLOTS[function as usize]?) as usize;
        Some((slot, bind(function, route.target(function)?, route)))
    });
    overwrite(&words.collect::<Vec<_>>());
    process::get().notice(Notice::OwnLoader, &[]);
}
