//! Unpacks the shim that this executable carries.

use super::{Error, system};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub(super) static SHIM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/shim"));

/// The shim's path, for `LD_PRELOAD` or `OPENCL_LAYERS`. It is unpacked if need be, into a folder
/// that is private to the user and from which programs can load it, and stays there.
pub fn shim_path() -> Result<PathBuf, Error> {
    // Batch jobs and containers often have no home to write to, and hardened systems none to run from.
    let mut refusal = None;
    for folder in system::shim_folders() {
        match unpack(&folder) {
            Ok(path) => return Ok(path),
            Err(cause) => _ = refusal.get_or_insert(Error::Shim { folder, cause }),
        }
    }
    Err(refusal.expect("there is always a temporary folder"))
}

pub(super) fn unpack(base: &Path) -> io::Result<PathBuf> {
    // Named by content, so that two versions of clweave can run side by side.
    let folder = base.join(format!("{:08x}", crc32fast::hash(SHIM)));
    system::create_shim_folder(base)?;
    system::create_shim_folder(&folder)?;
    let path = folder.join(system::SHIM_NAME);
    if !std::fs::read(&path).is_ok_and(|found| found == SHIM) {
        let mut fresh = tempfile::NamedTempFile::new_in(&folder)?;
        fresh.write_all(SHIM)?;
        fresh.persist(&path)?;
    }
    system::loadable(path)
}
