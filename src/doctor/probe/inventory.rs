//! What is installed.

use anyhow::{Context, Result, bail};
use libloading::Library;
use opencl3::command_queue::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device};
use opencl3::error_codes::ClError;
use opencl3::platform::{Platform, get_platforms};
use opencl3::types::{cl_int, cl_platform_id, cl_uint};
use serde::{Deserialize, Serialize};
use std::ffi::c_char;

/// `CL_PLATFORM_NOT_FOUND_KHR`.
const NO_PLATFORM: cl_int = -1001;

#[derive(Serialize, Deserialize)]
pub struct PlatformFacts {
    pub name: String,
    pub version: String,
    pub devices: Vec<DeviceFacts>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct DeviceFacts {
    pub name: String,
    pub version: String,
    pub driver: String,
    pub out_of_order: bool,
}

/// Loads a library for good: few drivers survive being unloaded.
fn load(name: &str) -> Result<&'static Library> {
    // SAFETY: this process exists to take whatever the library's start-up does.
    let library = unsafe { Library::new(name) }.context("cannot be loaded")?;
    Ok(Box::leak(Box::new(library)))
}

const LOADER: &str = if cfg!(windows) { "OpenCL.dll" } else { "libOpenCL.so.1" };

pub fn loader() -> Result<&'static Library> {
    load(LOADER)
}

#[cfg(unix)]
pub fn loader_path() -> Result<String> {
    // SAFETY: the symbol is only used as an address, and dladdr fills `found` with the name of a
    // library that stays loaded.
    unsafe {
        let function = loader()?.get::<*const libc::c_void>("clGetPlatformIDs")?;
        let mut found: libc::Dl_info = std::mem::zeroed();
        anyhow::ensure!(libc::dladdr(*function, &mut found) != 0, "{LOADER} has no file");
        Ok(std::ffi::CStr::from_ptr(found.dli_fname).to_string_lossy().into())
    }
}

#[cfg(windows)]
pub fn loader_path() -> Result<String> {
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleFileNameW(module: isize, name: *mut u16, room: u32) -> u32;
    }
    loader()?;
    let module = libloading::os::windows::Library::open_already_loaded(LOADER)?.into_raw();
    let mut name = [0; 32768];
    // SAFETY: the module is loaded, and `name` has that much room.
    let length = unsafe { GetModuleFileNameW(module, name.as_mut_ptr(), name.len() as u32) };
    Ok(String::from_utf16_lossy(&name[..length as usize]))
}

/// Asks a driver as a loader would.
pub fn count_platforms(library: &str) -> Result<cl_uint> {
    type List = unsafe extern "system" fn(cl_uint, *mut cl_platform_id, *mut cl_uint) -> cl_int;
    type LookUp = unsafe extern "system" fn(*const c_char) -> Option<List>;
    const NO_DRIVER: &str = "its library is no OpenCL driver";
    let mut count = 0;
    // SAFETY: these are the signatures that cl_khr_icd gives the two functions.
    let status = unsafe {
        let look_up = load(library)?.get::<LookUp>("clGetExtensionFunctionAddress");
        let list = look_up.ok().and_then(|look_up| look_up(c"clIcdGetPlatformIDsKHR".as_ptr()));
        list.context(NO_DRIVER)?(0, std::ptr::null_mut(), &mut count)
    };
    match status {
        0 => Ok(count),
        NO_PLATFORM => Ok(0),
        _ => bail!("gives {}", ClError(status)),
    }
}

pub fn platforms() -> Result<Vec<PlatformFacts>> {
    match get_platforms() {
        Err(ClError(NO_PLATFORM)) => Ok(Vec::new()),
        listed => listed.and_then(|all| all.iter().map(describe).collect()).map_err(gives),
    }
}

pub fn gives(error: ClError) -> anyhow::Error {
    match error.0 {
        opencl3::error_codes::DLOPEN_FUNCTION_NOT_AVAILABLE => {
            anyhow::anyhow!("is not in the loader")
        }
        code => anyhow::anyhow!("gives {error} ({code})"),
    }
}

fn describe(platform: &Platform) -> opencl3::Result<PlatformFacts> {
    let describe_device = |device: Device| {
        let properties = device.queue_on_host_properties()?;
        Ok(DeviceFacts {
            name: device.name()?,
            version: device.version()?,
            driver: device.driver_version()?,
            out_of_order: properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0,
        })
    };
    let devices = platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default();
    let devices = devices.into_iter().map(Device::new).map(describe_device);
    let devices = devices.collect::<opencl3::Result<_>>()?;
    Ok(PlatformFacts { name: platform.name()?, version: platform.version()?, devices })
}
