//! Adds `-cl-kernel-arg-info` to builds, since only then must a driver say which arguments a
//! kernel cannot write. The program is told its own options, and gets its own build if ours fails.

use crate::call::Call;
use crate::driver::{Context, Program};
use crate::wire::{CallbackKind, Function, Function::*, Object, Role};
use crate::{lock, os, process};
use opencl_sys::{CL_PLATFORM_NAME, CL_PROGRAM_BUILD_OPTIONS};
use std::cell::Cell;
use std::collections::BTreeSet;
use std::ffi::CString;
use std::sync::Mutex;

const OPTION: &[u8] = b"-cl-kernel-arg-info";

/// The programs whose last build may have the option from us.
#[derive(Default)]
pub struct Changed(Mutex<BTreeSet<u64>>);

impl Changed {
    fn set(&self, program: u64, changed: bool) {
        let _errno = os::Errno::keep();
        let mut all = lock(&self.0);
        _ = if changed { all.insert(program) } else { all.remove(&program) };
    }
}

/// Forwards any call, with the option if it is a build and that is wanted.
#[inline(always)]
pub fn forward(function: Function, call: &mut Call) {
    let takes_options = matches!(function, clBuildProgram | clCompileProgram | clLinkProgram);
    if takes_options && process::get().settings.kernel_arg_info {
        build(call)
    } else {
        call.forward()
    }
}

fn build(call: &mut Call) {
    let (changed, is_link) = (&process::get().changed_builds, call.function() == clLinkProgram);
    let has_callback = call.arguments.get(Role::Notify(CallbackKind::Build)) != 0;
    let options = with_option(call).filter(|_| !(is_link && has_callback));
    let ours = options.as_deref().map(|options| call.arguments.with_text(options));
    // With a callback, a failure would reach the program, perhaps only after the call's return. So
    // a build without it goes first.
    let works = ours.filter(|ours| {
        call.forward_with(ours.without_callback());
        call.succeeded()
    });
    if is_link {
        if works.is_none() {
            if ours.is_some() {
                // SAFETY: it is NULL or the program of our failed link, which nobody else has.
                unsafe { Program::new(call.route, call.value).release() };
            }
            call.forward();
        }
        return changed.set(call.value, works.is_some());
    }
    // The callback may ask for the options. If both builds fail, Intel reports those of the first.
    changed.set(call.handle(Object::Program), ours.is_some());
    match works {
        Some(ours) if has_callback => call.forward_with(ours),
        Some(_) => {}
        None => call.forward(),
    }
}

/// The call's options with ours, if OpenCL defines ours for this build or the driver is known to
/// take it. It goes first, where a last option that lacks its value cannot swallow it.
fn with_option(call: &Call) -> Option<CString> {
    let _errno = os::Errno::keep();
    let own = call.arguments.whole_text();
    find_option(own).is_none().then_some(())?;
    // SAFETY: each is NULL, or the program is about to give it to the driver.
    let (program, context) = unsafe {
        let context = Context::new(call.route, call.handle(Object::Context));
        (Program::new(call.route, call.handle(Object::Program)), context)
    };
    let devices = if program.value() == 0 { context } else { program.context() }.devices();
    let device = devices.first().filter(|device| device.has_1_2())?;
    // PoCL goes by the last step's options, even for a binary or a link.
    let is_pocl = || device.platform().text(CL_PLATFORM_NAME) == b"Portable Computing Language";
    (program.has_source() || is_pocl()).then_some(())?;
    CString::new([OPTION, if own.is_empty() { &[] } else { b" " }, own].concat()).ok()
}

fn find_option(options: &[u8]) -> Option<usize> {
    options.windows(OPTION.len()).position(|part| part == OPTION)
}

/// Whether a `clGetProgramBuildInfo` would show our option.
#[inline(always)]
pub fn would_show(call: &Call) -> bool {
    let process = process::get();
    process.settings.kernel_arg_info
        && call.arguments.get(Role::Param) as u32 == CL_PROGRAM_BUILD_OPTIONS
        && lock(&process.changed_builds.0).contains(&call.handle(Object::Program))
}

/// Gives the driver's answer less our option. Drivers tidy options, so it is not the program's text.
pub fn answer_options(call: &mut Call) {
    let size = Cell::new(0);
    call.forward_with(call.arguments.for_size_only(&size));
    if call.succeeded() {
        let mut options = vec![0; size.get()];
        let room = Cell::from_mut(&mut options[..]).as_slice_of_cells();
        call.forward_with(call.arguments.for_size_only(&size).with_answer(room));
        if let Some(at) = find_option(&options) {
            let end = at + OPTION.len();
            options.drain(at..end + usize::from(options.get(end) == Some(&b' ')));
        }
        if call.succeeded() {
            call.answer(call.arguments.answer().write(&options[..]));
        }
    }
    call.exit(&[]);
}
