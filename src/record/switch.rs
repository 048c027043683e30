//! Switches the recording of a run: by the clock, and for `clweave start` and `clweave stop`.

use super::{Options, ended, system};
use crate::wire::{SWITCH_FILE, Switch};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};
use tempfile::{NamedTempFile, TempPath};
use zerocopy::FromBytes;

/// A file in the folder of logs that the run's processes have mapped too.
pub(super) struct Shared<T>(memmap2::MmapRaw, std::marker::PhantomData<T>);

impl<T: FromBytes + Sync> Shared<T> {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::options().read(true).write(true).open(path)?;
        if file.metadata()?.len() < size_of::<T>() as u64 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(Self(memmap2::MmapRaw::map_raw(&file)?, Default::default()))
    }

    pub fn get(&self) -> &T {
        // SAFETY: the mapping is page-aligned and long enough, and any bytes are a `T`. Others
        // change it only through its atomics.
        unsafe { &*self.0.as_ptr().cast() }
    }
}

/// The switch of a run that records only a part.
pub(super) struct Switchboard {
    switch: Shared<Switch>,
    logs: PathBuf,
}

/// Keeps the run's timer going, and lets others find it, until this is dropped.
pub(super) struct Running {
    timer: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
    _entries: Vec<TempPath>,
}

impl Drop for Running {
    /// No log may be removed once they are being packed.
    fn drop(&mut self) {
        if let Some((sender, timer)) = self.timer.take() {
            drop(sender);
            let _ = timer.join();
        }
    }
}

impl Switchboard {
    /// Before the program starts.
    pub fn create(logs: &Path) -> io::Result<Self> {
        let mut file = NamedTempFile::new_in(logs)?;
        file.write_all(&[0; size_of::<Switch>()])?;
        let path = logs.join(SWITCH_FILE);
        file.persist(&path)?;
        Ok(Self { switch: Shared::open(&path)?, logs: logs.into() })
    }

    /// Once it has.
    pub fn run(self, options: &Options, program: u32) -> Running {
        let entries = [std::process::id(), program].map(|pid| self.register(pid));
        let (options, (sender, receiver)) = (options.clone(), mpsc::channel());
        let sleep = move |time| receiver.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
        let timer = std::thread::spawn(move || self.keep_time(&options, sleep));
        Running { timer: Some((sender, timer)), _entries: entries.into_iter().flatten().collect() }
    }

    fn register(&self, pid: u32) -> Option<TempPath> {
        entries(pid).find_map(|entry| {
            let folder = entry.parent()?;
            system::create_shim_folder(folder).ok()?;
            let mut file = NamedTempFile::new_in(folder).ok()?;
            file.write_all(self.logs.as_os_str().as_encoded_bytes()).ok()?;
            file.persist(&entry).ok()?;
            TempPath::try_from_path(entry).ok()
        })
    }

    /// `sleep` gives false once the run is over.
    fn keep_time(&self, options: &Options, sleep: impl Fn(Duration) -> bool) {
        let switch = self.switch.get();
        let from_now = |time: Option<Duration>| Instant::now().checked_add(time?);
        let (mut start, mut starts) = (from_now(options.delay), 0);
        let mut stop = from_now(options.duration.filter(|_| !options.starts_paused()));
        let tidy_period = options.last.map(|last| (last / 4).max(Duration::from_millis(100)));
        let mut tidy = from_now(tidy_period);
        loop {
            let now = Instant::now();
            let is_due = |moment: &mut Option<Instant>| moment.take_if(|it| *it <= now).is_some();
            is_due(&mut start).then(|| switch.turn(true));
            if std::mem::replace(&mut starts, switch.starts.load(SeqCst)) != starts {
                stop = from_now(options.duration);
            }
            is_due(&mut stop).then(|| switch.turn(false));
            if let Some(last) = options.last.filter(|_| is_due(&mut tidy)) {
                ended::drop_old_processes(&self.logs, last);
                tidy = from_now(tidy_period);
            }
            // Only a look tells of a start by another process.
            let look = from_now(options.duration.map(|_| Duration::from_millis(5)));
            match [start, stop, tidy, look].into_iter().flatten().min() {
                Some(next) if sleep(next.saturating_duration_since(Instant::now())) => {}
                _ => return,
            }
        }
    }
}

/// Where the path of a run's logs may be kept, by its launcher's or its program's pid.
fn entries(pid: u32) -> impl Iterator<Item = PathBuf> {
    let name = format!("running-{:08x}-{pid}", super::host().pid_space());
    system::shim_folders().into_iter().map(move |folder| folder.join(&name))
}

fn find(pid: u32) -> Option<Shared<Switch>> {
    entries(pid).filter(|entry| entry.exists()).find_map(|entry| {
        // It refuses a folder that others can write to.
        system::create_shim_folder(entry.parent()?).ok()?;
        let bytes = std::fs::read(entry).ok()?;
        #[cfg(unix)]
        let logs: OsString = std::os::unix::ffi::OsStringExt::from_vec(bytes);
        #[cfg(not(unix))]
        let logs: OsString = String::from_utf8(bytes).ok()?.into();
        Shared::open(&Path::new(&logs).join(SWITCH_FILE)).ok()
    })
}

/// Why a recording cannot be switched.
#[derive(Debug, thiserror::Error)]
pub enum SwitchError {
    #[error(
        "no process of yours has the id {0}; give that of a running `clweave record`, or of its program"
    )]
    NotRunning(u32),
    #[error(
        "process {0} is neither a `clweave record` of yours that can be switched, nor its program; record with --paused, --delay, --duration or --last"
    )]
    NotSwitchable(u32),
}

/// Starts or stops the recording of a `clweave record`, by its pid or its program's.
pub fn turn(pid: u32, on: bool) -> Result<(), SwitchError> {
    /// A script may ask before a `record` that it has just started is ready.
    const PATIENCE: Duration = Duration::from_secs(2);
    let began = Instant::now();
    while system::is_running(pid) {
        match find(pid) {
            Some(switch) => {
                switch.get().turn(on);
                return Ok(());
            }
            None if began.elapsed() > PATIENCE => return Err(SwitchError::NotSwitchable(pid)),
            None => std::thread::sleep(Duration::from_millis(20)),
        }
    }
    Err(SwitchError::NotRunning(pid))
}
