//! The loader, the installed drivers and their platforms.

use super::probe::{PlatformFacts, Question};
use super::{Check, Doctor, Loader, Platform};
use crate::render::words::counted;
use std::path::PathBuf;

const INSTALL_LOADER: &str = if cfg!(windows) {
    "install your GPU's driver or Intel's CPU runtime; each brings OpenCL.dll"
} else {
    "install a loader and a driver: `sudo apt install ocl-icd-libopencl1 pocl-opencl-icd` on Debian \
     and Ubuntu, `sudo dnf install ocl-icd pocl` on Fedora"
};

const INSTALL_DRIVER: &str = if cfg!(windows) {
    "install your GPU's driver, or Intel's CPU runtime"
} else {
    "install a driver: `sudo apt install pocl-opencl-icd` runs on any CPU; for a GPU, \
     intel-opencl-icd, mesa-opencl-icd or the vendor's own. Where NVIDIA's driver is installed but \
     not registered, as in containers, write `libnvidia-opencl.so.1` to /etc/OpenCL/vendors/nvidia.icd"
};

impl Doctor {
    pub(super) fn loader(&self, checks: &mut Vec<Check>) -> Option<Loader> {
        let path: String = self
            .ask(&Question::Loader)
            .map_err(|failure| checks.push(Check::failed("loader", failure, INSTALL_LOADER)))
            .ok()?;
        checks.push(Check::passed("loader", &path));
        // A loader with layers must look this name up in each. Reading its file needs no driver.
        let code = std::fs::read(&path).unwrap_or_default();
        let layers = memchr::memmem::find(&code, b"clInitLayer").is_some();
        checks.push(match layers {
            true => Check::passed("layers", "the loader reads OPENCL_LAYERS"),
            false => Check::failed(
                "layers",
                "the loader has none, so it ignores OPENCL_LAYERS",
                "use `clweave record`, which needs none; ocl-icd has them from 2.3, and Khronos's \
                 loader from 2020.12",
            ),
        });
        Some(Loader { path, layers })
    }

    pub(super) fn platforms(
        &self,
        checks: &mut Vec<Check>,
        progress: &mut dyn FnMut(&str),
    ) -> Vec<Platform> {
        checks.extend(driver_files().into_iter().map(|file| self.driver(file)));
        let listed = self.ask::<Vec<PlatformFacts>>(&Question::Platforms);
        checks.push(match &listed {
            Ok(listed) if listed.is_empty() => no_platform(),
            Ok(listed) => Check::passed("platforms", counted(listed.len(), "platform")),
            Err(failure) => Check::failed(
                "platforms",
                format!("listing them {failure}"),
                "one bad driver stops them all: set OCL_ICD_VENDORS to a folder with one .icd \
                 file at a time, then update or remove the driver at fault",
            ),
        });
        let platforms = listed.unwrap_or_default().into_iter().enumerate();
        platforms.map(|(index, facts)| self.platform(index, facts, progress)).collect()
    }

    /// Loaders pass over a broken driver in silence, so each is asked directly.
    fn driver(&self, file: PathBuf) -> Check {
        let library = std::fs::read_to_string(&file).unwrap_or_default().trim().to_owned();
        let outcome = match library.is_empty() {
            true => Err("is unreadable or names no library".into()),
            false => self.ask::<usize>(&Question::Driver(library.clone())),
        };
        let file = file.display();
        match outcome {
            Ok(0) => Check::failed(
                "driver",
                format!("{file}: {library} offers no platform"),
                "check that its hardware and kernel module are there; if not, it does no harm",
            ),
            Ok(_) => Check::passed("driver", format!("{file}: {library}")),
            Err(failure) => Check::failed(
                "driver",
                format!("{file}: {failure}"),
                "install that driver again, or delete the file",
            ),
        }
    }

    fn platform(
        &self,
        index: usize,
        facts: PlatformFacts,
        progress: &mut dyn FnMut(&str),
    ) -> Platform {
        let cure = match facts.name.as_str() {
            "rusticl" => "name a Mesa driver in RUSTICL_ENABLE: llvmpipe, radeonsi or iris",
            _ => {
                "if this driver is for your hardware, check that you may open the device: on Linux, \
                  join the groups render and video. If not, it does no harm"
            }
        };
        let check = match facts.devices.len() {
            0 => Check::failed("devices", "none", cure),
            count => Check::passed("devices", counted(count, "device")),
        };
        let devices = facts.devices.iter().enumerate().map(|(device, about)| {
            progress(&about.name);
            self.device((index, device), &facts.version, about)
        });
        let devices = devices.collect();
        Platform { name: facts.name, version: facts.version, checks: vec![check], devices }
    }
}

fn chosen_vendors() -> Option<PathBuf> {
    std::env::var_os("OCL_ICD_VENDORS").filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn no_platform() -> Check {
    let cure = match chosen_vendors() {
        Some(chosen) => format!(
            "OCL_ICD_VENDORS limits the loader to {}; unset it, or {INSTALL_DRIVER}",
            chosen.display()
        ),
        None => INSTALL_DRIVER.into(),
    };
    Check::failed("platforms", "none: no OpenCL driver works here", cure)
}

/// The files that register drivers with a Linux loader.
fn driver_files() -> Vec<PathBuf> {
    let place = chosen_vendors().unwrap_or_else(|| "/etc/OpenCL/vendors".into());
    let mut files: Vec<_> = match std::fs::read_dir(&place) {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        Err(_) => vec![place],
    };
    files.retain(|file| file.extension().is_some_and(|ending| ending == "icd") && file.is_file());
    files.sort();
    files
}
