//! The OpenCL functions, looked up at run time so that none is needed to link.

use crate::error::{Error, check};
use crate::raw::{RawEvent, RawQueue};
use crate::system::variable;
use alloc::boxed::Box;
use alloc::string::String;
use alloc::{format, vec};
use core::ffi::{CStr, c_void};
use core::mem::ManuallyDrop;
use core::ptr::null_mut;
use libloading::Library;
use once_cell::race::OnceBox;

type Handle = *mut c_void;
type Plain = unsafe extern "system" fn(Handle) -> i32;
type Info = unsafe extern "system" fn(Handle, u32, usize, *mut c_void, *mut usize) -> i32;
pub(crate) type WithWaitList =
    unsafe extern "system" fn(RawQueue, u32, *const RawEvent, *mut RawEvent) -> i32;

/// A function and the name to report when it fails.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Named<F>(pub &'static str, pub F);

#[derive(Debug, Clone, Copy)]
pub(crate) struct LegacyCalls {
    pub marker: Named<unsafe extern "system" fn(RawQueue, *mut RawEvent) -> i32>,
    pub barrier: Named<Plain>,
    pub wait: Named<unsafe extern "system" fn(RawQueue, u32, *const RawEvent) -> i32>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct WaitListCalls {
    pub marker: Named<WithWaitList>,
    pub barrier: Named<WithWaitList>,
}

#[derive(Debug)]
pub(crate) struct Loader {
    pub platform_info: Named<Info>,
    pub device_info: Named<Info>,
    pub queue_info: Named<Info>,
    pub retain_queue: Named<Plain>,
    pub release_queue: Named<Plain>,
    pub flush: Named<Plain>,
    pub release_event: Named<Plain>,
    pub legacy: Result<LegacyCalls, Error>,
    pub wait_list: Result<WaitListCalls, Error>,
}

const NAME: &str = if cfg!(windows) {
    "OpenCL.dll"
} else if cfg!(target_os = "macos") {
    "/System/Library/Frameworks/OpenCL.framework/OpenCL"
} else {
    "libOpenCL.so.1"
};

impl Loader {
    /// The library that opencl3 opens.
    pub fn by_name() -> Result<&'static Self, Error> {
        static LOADER: OnceBox<Result<Loader, Error>> = OnceBox::new();
        let open = || {
            // SAFETY: an OpenCL loader's start-up code has no preconditions.
            let open = |name: &str| unsafe { Library::new(name) };
            let paths = variable(c"OPENCL_DYLIB_PATH");
            let mut paths = paths.split(';').filter(|path| !path.is_empty());
            let library = paths.find_map(|path| open(path).ok()).map_or_else(|| open(NAME), Ok);
            let library = library.map_err(|error| Error::NoLoader(format!("{NAME}: {error}")))?;
            let library = ManuallyDrop::new(library);
            // SAFETY: only an address is read, and the library is never closed.
            Self::read(|name| unsafe { library.get(name) }.map_or(null_mut(), |address| *address))
        };
        LOADER.get_or_init(|| Box::new(open())).as_ref().map_err(Error::clone)
    }

    /// The functions that the program's own calls reach: those it links, preloads or contains,
    /// or else the library of the usual name.
    pub fn of_program() -> Result<&'static Self, Error> {
        #[cfg(unix)]
        {
            static LINKED: OnceBox<Option<Loader>> = OnceBox::new();
            if let Some(loader) = LINKED.get_or_init(|| Box::new(Self::linked())) {
                return Ok(loader);
            }
        }
        Self::by_name()
    }

    #[cfg(unix)]
    fn linked() -> Option<Self> {
        use libloading::os::unix::Library;
        // SAFETY: the name ends in NUL.
        let loader = Self::read(|name| unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) });
        let mut loader = loader.ok()?;
        // A preloaded tracer exports every call, whatever the loader behind it has.
        // SAFETY: nothing is loaded, so no code runs.
        if unsafe { Library::open(Some(NAME), libc::RTLD_LAZY | libc::RTLD_NOLOAD) }.is_ok()
            && let Ok(Self { wait_list: Err(missing), .. }) = Self::by_name()
        {
            loader.wait_list = Err(missing.clone());
        }
        Some(loader)
    }

    fn read(address_of: impl Fn(&CStr) -> Handle) -> Result<Self, Error> {
        macro_rules! find {
            ($name:literal) => {
                // SAFETY: each field's type is the signature that OpenCL gives that name.
                unsafe { Named::new($name, address_of($name)) }?
            };
        }
        let legacy = || {
            Ok(LegacyCalls {
                marker: find!(c"clEnqueueMarker"),
                barrier: find!(c"clEnqueueBarrier"),
                wait: find!(c"clEnqueueWaitForEvents"),
            })
        };
        let wait_list = || {
            Ok(WaitListCalls {
                marker: find!(c"clEnqueueMarkerWithWaitList"),
                barrier: find!(c"clEnqueueBarrierWithWaitList"),
            })
        };
        Ok(Self {
            platform_info: find!(c"clGetPlatformInfo"),
            device_info: find!(c"clGetDeviceInfo"),
            queue_info: find!(c"clGetCommandQueueInfo"),
            retain_queue: find!(c"clRetainCommandQueue"),
            release_queue: find!(c"clReleaseCommandQueue"),
            flush: find!(c"clFlush"),
            release_event: find!(c"clReleaseEvent"),
            legacy: legacy(),
            wait_list: wait_list(),
        })
    }
}

impl<F> Named<F> {
    /// # Safety
    /// `address` is NULL, or a function whose pointer type is `F`.
    unsafe fn new(name: &'static CStr, address: Handle) -> Result<Self, Error> {
        let name = name.to_str().unwrap_or_default();
        if address.is_null() {
            return Err(Error::NotExported(name));
        }
        // SAFETY: the caller's promise.
        Ok(Self(name, unsafe { core::mem::transmute_copy(&address) }))
    }
}

impl Named<Plain> {
    /// # Safety
    /// `object` is alive and of the type that the function takes.
    #[inline]
    pub unsafe fn call(self, object: Handle) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        check(self.0, unsafe { self.1(object) })
    }
}

impl Named<Info> {
    /// # Safety
    /// `object` is alive and of the type that the function takes.
    pub unsafe fn handle(self, object: Handle, name: u32) -> Result<Handle, Error> {
        let mut handle: Handle = null_mut();
        let (size, value) = (size_of::<Handle>(), (&raw mut handle).cast());
        // SAFETY: the caller's promise, and `value` has room for `size` bytes.
        check(self.0, unsafe { self.1(object, name, size, value, null_mut()) })?;
        Ok(handle)
    }

    /// # Safety
    /// `object` is alive and of the type that the function takes.
    pub unsafe fn text(self, object: Handle, name: u32) -> Result<String, Error> {
        let mut size = 0;
        // SAFETY: the caller's promise; only the size is asked for.
        check(self.0, unsafe { self.1(object, name, 0, null_mut(), &mut size) })?;
        let mut bytes = vec![0u8; size];
        // SAFETY: the caller's promise, and `bytes` has room for `size` bytes.
        let code = unsafe { self.1(object, name, size, bytes.as_mut_ptr().cast(), null_mut()) };
        check(self.0, code)?;
        let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
        Ok(String::from_utf8_lossy(text).into_owned())
    }
}
