//! The last door under version 2 of `cl_khr_icd`. A loader then passes the driver's table over, and
//! fills one of its own by asking the driver for each function. We answer in between.

use super::tables::is_the_loaders;
use crate::route::{Route, bind};
use crate::wire::{Function, Notice};
use crate::{lock, os, process};
use std::ffi::{CStr, c_char};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

/// What such a driver's table holds for `clGetPlatformIDs` and `clUnloadCompiler`. It is no address.
pub(super) const TAG: usize = u64::from_be_bytes(*b"OPENCL31") as usize;
const FINDER: &CStr = c"clIcdGetFunctionAddressForPlatformKHR";

type Entry = unsafe extern "C" fn(*const c_char) -> usize;
type Finder = unsafe extern "C" fn(u64, *const c_char) -> usize;

/// A call of an entry point does not name its driver, so each driver has a stand-in of its own.
const STAND_INS: [Entry; 8] = [
    entry::<0>, entry::<1>, entry::<2>, entry::<3>, entry::<4>, entry::<5>, entry::<6>, entry::<7>,
];
static ENTRIES: [AtomicUsize; STAND_INS.len()] = [const { AtomicUsize::new(0) }; STAND_INS.len()];
static PLATFORMS: Mutex<Vec<(u64, &'static Route)>> = Mutex::new(Vec::new());

fn route_of(platform: u64) -> Option<&'static Route> {
    lock(&PLATFORMS).iter().find(|it| it.0 == platform).map(|it| it.1)
}

/// # Safety
/// `entry` is a driver's `clGetExtensionFunctionAddress`.
unsafe fn finder(entry: usize) -> Option<Finder> {
    // SAFETY: those are their types.
    unsafe {
        let address = std::mem::transmute::<usize, Entry>(entry)(FINDER.as_ptr());
        std::mem::transmute::<usize, Option<Finder>>(address)
    }
}

/// To be called before the driver's table is changed, since the driver may answer from that.
///
/// # Safety
/// `entry` is a driver's `clGetExtensionFunctionAddress`, and `platform` one of its platforms.
pub(super) unsafe fn add_platform(entry: usize, platform: u64) {
    // SAFETY: promised by the caller.
    let Some(find) = (unsafe { finder(entry) }) else { return };
    if route_of(platform).is_none() {
        // SAFETY: the loader is about to make the same calls.
        let find = |function: Function| unsafe { find(platform, function.c_name().as_ptr()) };
        let route = Route::new(|it| Some(find(it)).filter(|&found| found != TAG).unwrap_or(0));
        lock(&PLATFORMS).push((platform, route));
    }
}

/// What a loader is to get in place of a driver's `clGetExtensionFunctionAddress`.
pub(super) fn stand_in_for(entry: usize) -> Option<usize> {
    let takes = |slot: &AtomicUsize| {
        slot.compare_exchange(0, entry, SeqCst, SeqCst).is_ok() || slot.load(SeqCst) == entry
    };
    let index = ENTRIES.iter().position(takes);
    if index.is_none() {
        let name = FINDER.to_string_lossy();
        process::get().notice(Notice::TooManyEntryPoints, &[&name, &ENTRIES.len()]);
    }
    index.map(|index| STAND_INS[index] as usize)
}

unsafe extern "C" fn entry<const DRIVER: usize>(name: *const c_char) -> usize {
    // SAFETY: the loader's own call, to the function that it looked up.
    unsafe {
        let found = std::mem::transmute::<usize, Entry>(ENTRIES[DRIVER].load(SeqCst))(name);
        match found != 0 && CStr::from_ptr(name) == FINDER {
            true => find::<DRIVER> as Finder as usize,
            false => found,
        }
    }
}

unsafe extern "C" fn find<const DRIVER: usize>(platform: u64, name: *const c_char) -> usize {
    // SAFETY: the loader's own call, to the function that it looked up.
    unsafe {
        let found = finder(ENTRIES[DRIVER].load(SeqCst)).map_or(0, |find| find(platform, name));
        if found == 0 { 0 } else { wrapped(platform, CStr::from_ptr(name), found) }
    }
}

fn wrapped(platform: u64, name: &CStr, found: usize) -> usize {
    let _errno = os::Errno::keep();
    match (Function::named(name.to_bytes()), route_of(platform)) {
        (Some(function), Some(route)) if !is_the_loaders(function) => bind(function, found, route),
        _ => found,
    }
}
