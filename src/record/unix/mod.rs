//! Starting a program with the shim preloaded, on Linux.

mod dispositions;
#[path = "../../../shim/src/os/linux/machine.rs"]
mod machine;
mod relay;
mod survivors;

pub use machine::{host_ids, host_name, monotonic};
pub use relay::{die_by_interrupt, die_if_interrupted, was_interrupted};
pub use survivors::survivors;

use super::options::extend;
use relay::Relay;
use std::fs::{DirBuilder, File, Permissions};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};

pub const SHIM_NAME: &str = "libclweave_shim.so";
/// AddressSanitizer refuses to start unless the first library's name has `libasan.so` in it. A
/// program or a script can override the option that waives this, but not a name. It is a link's,
/// because a static AddressSanitizer refuses to start if a mapped file has such a name.
const SHIM_LINK: &str = "libclweave_shim-before-libasan.so";
pub const SHIM_CURE: &str = "set XDG_CACHE_HOME to a folder of your own from which programs may run, \
    with no space or colon in its path";

pub struct Program {
    child: Child,
    relay: Option<Relay>,
}

impl Program {
    pub fn start(mut command: Command, shim: &Path, outlive_interrupts: bool) -> io::Result<Self> {
        // First among the preloads and last among the layers is nearest to the program.
        extend(&mut command, "LD_PRELOAD", shim.as_os_str(), true);
        extend(&mut command, "OPENCL_LAYERS", shim.as_os_str(), false);
        dispositions::keep_child_statuses();
        // If the kernel refuses such a file, `execvp` would run it as a shell script.
        if !is_foreign_binary(&command) {
            dispositions::restore_in(&mut command);
        }
        let relay = outlive_interrupts.then(Relay::new).transpose()?;
        let child = command.spawn()?;
        let relay = relay.map(|relay| relay.pass_on_to(child.id()));
        Ok(Self { child, relay })
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn wait(&mut self, block: bool) -> io::Result<Option<ExitStatus>> {
        let status = if block { Some(self.child.wait()?) } else { self.child.try_wait()? };
        if status.is_some() {
            self.relay.take();
        }
        Ok(status)
    }

    pub fn kill(&mut self) -> io::Result<()> {
        self.child.kill()
    }

    /// Every process inherits the shim, so the launcher follows none itself.
    pub fn notes(&self) -> Vec<crate::diagnostic::TraceNote> {
        Vec::new()
    }
}

/// Whether the program is neither text nor ELF for this processor.
fn is_foreign_binary(command: &Command) -> bool {
    let program = Path::new(command.get_program());
    let path = match program.components().count() {
        1 => std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
            .map(|folder| folder.join(program))
            .find(|path| path.is_file()),
        _ => Some(command.get_current_dir().unwrap_or(Path::new(".")).join(program)),
    };
    let mut start = Vec::new();
    let file = path.filter(|path| path.is_file()).map(File::open);
    let _ = file.map(|file| file?.take(80).read_to_end(&mut start));
    // The magic, class and byte order; and the machine.
    let native =
        [0..6, 18..20].into_iter().all(|at| start.get(at.clone()) == super::shim::SHIM.get(at));
    !native && start.iter().take_while(|&&byte| byte != b'\n').any(|&byte| byte == 0)
}

pub fn signal(status: ExitStatus) -> Option<u32> {
    status.signal().map(|signal| signal as u32)
}

pub fn is_running(pid: u32) -> bool {
    // A process that has died has no executable, even before its parent collects it.
    std::fs::read_link(format!("/proc/{pid}/exe")).is_ok()
}

fn user() -> u32 {
    // SAFETY: it has no precondition.
    unsafe { libc::geteuid() }
}

pub fn private<'a, 'b, 'c>(
    folder: &'c mut tempfile::Builder<'a, 'b>,
) -> &'c mut tempfile::Builder<'a, 'b> {
    folder.permissions(Permissions::from_mode(0o700))
}

/// The user's cache, if there is one, and places among the temporary files.
pub fn shim_folders() -> Vec<PathBuf> {
    let cache =
        std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|cache| cache.is_absolute());
    let cache = cache.or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let temporary = [std::env::temp_dir(), "/tmp".into(), "/var/tmp".into(), "/dev/shm".into()];
    let temporary = temporary.map(|folder| folder.join(format!("clweave-{}", user())));
    cache.map(|cache| cache.join("clweave")).into_iter().chain(temporary).collect()
}

/// The name by which programs are to load an unpacked shim, if they can.
pub fn loadable(shim: PathBuf) -> io::Result<PathBuf> {
    // SAFETY: the mapping is never read.
    match unsafe { memmap2::MmapOptions::new().map_exec(&File::open(&shim)?) } {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            return Err(io::Error::other("no code may run from there, as on a noexec mount"));
        }
        mapped => drop(mapped?),
    }
    let link = shim.with_file_name(SHIM_LINK);
    match std::os::unix::fs::symlink(SHIM_NAME, &link) {
        Err(error) if !link.read_link().is_ok_and(|target| target == Path::new(SHIM_NAME)) => {
            Err(error)
        }
        _ => Ok(link),
    }
}

/// Whoever can write to this folder can run code in the user's programs.
pub fn create_shim_folder(folder: &Path) -> io::Result<()> {
    if folder.is_relative() || folder.to_string_lossy().contains([' ', ':']) {
        return Err(io::Error::other("LD_PRELOAD cannot name that path"));
    }
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let found = folder.symlink_metadata()?;
    if !found.is_dir() || found.uid() != user() || found.mode() & 0o022 != 0 {
        return Err(io::Error::other("others can write to it"));
    }
    Ok(())
}
