//! Why a loader has no platform. Loaders pass over a broken driver in silence, and what breaks it
//! is often in this process alone, such as an old `libstdc++` that is loaded already.

use super::Answer;
use super::questions::numbers;
use crate::os;
use crate::wire::answer::{self, DriverState};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const MOST_DRIVERS: usize = 32;

pub fn drivers() -> Vec<Answer> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    let folder = variable("OPENCL_VENDOR_PATH").unwrap_or_else(|| "/etc/OpenCL/vendors".into());
    let chosen = variable("OCL_ICD_VENDORS").map(PathBuf::from);
    let is_listing = |path: &Path| path.extension().is_some_and(|ending| ending == "icd");
    let named_in = |file: PathBuf| {
        let name = std::fs::read(&file).unwrap_or_default();
        (file, name.split(|&byte| byte == b'\n').next().unwrap_or_default().to_vec())
    };
    let place = chosen.clone().unwrap_or_else(|| folder.clone().into());
    // ocl-icd also takes one such file, or a library.
    let mut drivers: Vec<_> = match std::fs::read_dir(&place) {
        Ok(entries) => {
            let files = entries.flatten().map(|entry| entry.path());
            files
                .filter(|it| is_listing(it) && it.is_file())
                .take(MOST_DRIVERS)
                .map(named_in)
                .collect()
        }
        Err(_) if is_listing(&place) => {
            let files = [Path::new(&folder).join(&place), place.clone()];
            files.into_iter().find(|file| file.is_file()).map(named_in).into_iter().collect()
        }
        Err(_) if chosen.is_some() && place.to_string_lossy().contains(".so") => {
            vec![("OCL_ICD_VENDORS".into(), place.as_os_str().as_bytes().to_vec())]
        }
        Err(_) => Vec::new(),
    };
    drivers.sort();
    // Khronos's loader also takes a list of libraries.
    let listed = variable("OCL_ICD_FILENAMES").unwrap_or_default();
    let listed = listed.as_bytes().split(|&byte| byte == b':').filter(|it| !it.is_empty());
    drivers.extend(listed.take(MOST_DRIVERS).map(|it| ("OCL_ICD_FILENAMES".into(), it.to_vec())));
    let libraries = Vec::from_iter(drivers.iter().map(|it| OsStr::from_bytes(&it.1)));
    let errors = os::load_errors(&libraries);
    let described = drivers.iter().zip(errors).map(|((file, library), error)| {
        let state = match &error {
            _ if library.trim_ascii().is_empty() => DriverState::Unnamed,
            Some(_) => DriverState::Unloadable,
            None => DriverState::Loaded,
        };
        let parts = [file.as_os_str().as_bytes(), library, &error.unwrap_or_default()];
        Answer { text: parts.join(&0), ..numbers(answer::DRIVER, [state as u64]) }
    });
    let text = place.as_os_str().as_bytes().to_vec();
    let searched = Answer { text, ..numbers(answer::DRIVER_FOLDER, [chosen.is_some().into()]) };
    described.chain([searched]).collect()
}
