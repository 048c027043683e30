//! No platform, no such device, or a queue that the device does not offer.

use super::Explanation;
use crate::model::{Answer, Failure, Function, Model, decode};
use crate::trace::file_name;
use crate::wire::answer::{DRIVER, DRIVER_FOLDER, DriverState};
use opencl_sys::*;

const INSTALL: &str = "install a driver for your device; `clweave doctor` says how, and which work";

pub(super) fn explain(model: &Model, failure: &Failure) -> Option<Explanation> {
    match (failure.error, model.calls[failure.call].function) {
        (CL_PLATFORM_NOT_FOUND_KHR, _) => Some(no_platform(failure)),
        (CL_DEVICE_NOT_FOUND, Function::clGetDeviceIDs | Function::clCreateContextFromType) => {
            Some(no_device(failure))
        }
        (CL_INVALID_QUEUE_PROPERTIES, _) => {
            let offered = failure.answer(CL_DEVICE_QUEUE_PROPERTIES)?.number();
            // A queue on the device has a query of its own.
            let wanted = Some(failure.request.flags).filter(|it| it & CL_QUEUE_ON_DEVICE == 0)?;
            let lacking = decode::queue_flags(Some(wanted & !offered).filter(|&it| it != 0)?);
            Some(Explanation::because(
                format!("the device does not support {lacking}"),
                "ask only for what CL_DEVICE_QUEUE_PROPERTIES lists",
            ))
        }
        _ => None,
    }
}

struct Driver<'a> {
    file: &'a str,
    library: &'a str,
    error: &'a str,
    state: u64,
}

impl<'a> Driver<'a> {
    fn new(answer: &'a Answer) -> Self {
        let mut parts = answer.text.split('\0');
        let [file, library, error] = std::array::from_fn(|_| parts.next().unwrap_or_default());
        Self { file, library, error, state: answer.number() }
    }

    fn is(&self, state: DriverState) -> bool {
        self.state == state as u64
    }

    fn note(&self) -> String {
        let Self { file, library, error, .. } = self;
        match self {
            _ if self.is(DriverState::Unnamed) => {
                format!("{file} is unreadable or names no library")
            }
            // Whether the loader tried it is not known.
            _ if self.is(DriverState::Loaded) => format!("{file}: `{library}` can be loaded"),
            _ => format!("{file}: `{library}` cannot be loaded in this process: {error}"),
        }
    }

    fn help(&self) -> &'static str {
        match self.error {
            _ if self.library.trim() != self.library => {
                "save that file with a Unix line ending, and no space around the library's name"
            }
            error if error.contains("version `") || error.contains("undefined symbol") => {
                "this process has another build of a library that the driver needs, as under conda \
                 or with LD_LIBRARY_PATH: use the system's, or a driver from the same source"
            }
            error if error.starts_with(&format!("{}:", self.library)) => {
                "install that driver again, or correct the library's name in its file"
            }
            _ => "install the library that the error names, or add its folder to LD_LIBRARY_PATH",
        }
    }
}

fn no_platform(failure: &Failure) -> Explanation {
    let Some(folder) = failure.answer(DRIVER_FOLDER) else { return Explanation::unproven(INSTALL) };
    let drivers = Vec::from_iter(failure.answers_to(DRIVER).map(Driver::new));
    let broken = Vec::from_iter(drivers.iter().filter(|it| it.is(DriverState::Unloadable)));
    let is_named = |it: &Driver| it.file == "OCL_ICD_VENDORS" || it.file.ends_with(&folder.text);
    let names_file = folder.number() != 0 && drivers.iter().any(is_named);
    let explanation = match broken[..] {
        [] if drivers.is_empty() => {
            Explanation::because(format!("no driver is registered in {}", folder.text), INSTALL)
        }
        [] if names_file => Explanation::unproven(
            "OCL_ICD_VENDORS names a file, which ocl-icd accepts; Khronos's loader, as in many \
             wheels, takes only a folder. Name a folder that holds the driver's .icd file. If that \
             fails too, check the driver's hardware and kernel module",
        ),
        [] => Explanation::unproven(
            "check that the driver's hardware and kernel module are there, and that you may open \
             the device. A loader from conda or a wheel reads a folder of its own unless \
             OCL_ICD_VENDORS names another",
        ),
        [first, ..] => {
            let names = Vec::from_iter(broken.iter().map(|it| file_name(it.library.trim())));
            let cause = format!("{} cannot be loaded in this process", names.join(" and "));
            Explanation::because(cause, first.help())
        }
    };
    let chosen = (folder.number() != 0).then(|| format!("OCL_ICD_VENDORS is {}", folder.text));
    explanation.noting(drivers.iter().map(Driver::note)).noting(chosen)
}

fn no_device(failure: &Failure) -> Explanation {
    let help = "ask every platform, or for CL_DEVICE_TYPE_ALL; `clweave doctor` lists the devices";
    let Some(platform) = failure.answer(CL_PLATFORM_NAME) else {
        return Explanation::unproven(help);
    };
    let devices = failure.answers_to(CL_DEVICE_TYPE);
    let cause = match devices.clone().next() {
        None => format!("platform `{}` has no device", platform.text),
        Some(_) => {
            let wanted = decode::device_types(failure.request.flags);
            format!("platform `{}` has no device of {wanted}", platform.text)
        }
    };
    let note =
        |it: &Answer| format!("it has `{}`, of {}", it.text, decode::device_types(it.number()));
    Explanation::because(cause, help).noting(devices.take(8).map(note))
}
