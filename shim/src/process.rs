//! What one process shares among its threads. It is made at the first OpenCL call, so a
//! program that makes none leaves no file. A forked child drops it untouched and makes its own.

use crate::log::{Fields, Sink};
use crate::wire::{self, Counter, Notice, Tag, Timing};
use crate::{clock, cpu, host_data, lock, os, sites::Sites, thread::Threads, timing, window};
use std::ffi::OsString;
use std::fmt::Display;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};

pub struct Settings {
    pub timing: Timing,
    /// What timing may add to the run, as a fraction of it.
    pub budget: f64,
    pub full_stacks: bool,
    pub watch_host_data: bool,
    pub kernel_arg_info: bool,
    pub translate_legacy: bool,
    pub max_held_events: usize,
    pub counters: Vec<Counter>,
    /// `None` if the recording cannot be switched.
    pub starts_paused: Option<bool>,
    /// How many ns at the end of the run are kept.
    pub last: Option<u64>,
}

pub struct Process {
    pub settings: Settings,
    pub sink: Sink,
    /// `None` if the whole run is recorded.
    pub windows: Option<window::Windows>,
    pub threads: Threads,
    pub sites: Sites,
    pub queues: timing::Queues,
    pub sampler: timing::Sampler,
    pub sweeper: timing::Sweeper,
    pub references: timing::References,
    pub positions: timing::Positions,
    pub deferred: timing::Deferred,
    pub callbacks: timing::Callbacks,
    pub watches: host_data::Watches,
    pub changed_builds: crate::wrap::ChangedBuilds,
    pub facts: crate::facts::Facts,
    pub asked: crate::failure::Asked,
    /// Whether there has been any sign that a command or a user event has failed.
    pub saw_failure: AtomicBool,
    notices: Mutex<Vec<(Notice, Vec<String>)>>,
}

static CURRENT: AtomicPtr<Process> = AtomicPtr::new(null_mut());
/// The pid of the process in which a thread has begun to make it.
static STARTING: AtomicU32 = AtomicU32::new(0);
/// Files that were made ahead of the first call, and the pid that they are for.
static STANDBY: AtomicPtr<(u32, Option<Sink>)> = AtomicPtr::new(null_mut());

/// The process, if it has called OpenCL.
#[inline(always)]
pub fn existing() -> Option<&'static Process> {
    // SAFETY: it is leaked, and complete before it is published.
    unsafe { CURRENT.load(Acquire).as_ref() }
}

#[inline(always)]
pub fn get() -> &'static Process {
    existing().unwrap_or_else(start)
}

#[cold]
fn start() -> &'static Process {
    os::watch_forks();
    // A child that was forked meanwhile lacks the thread that its parent is waiting for.
    let pid = std::process::id();
    if STARTING.swap(pid, AcqRel) != pid {
        CURRENT.store(crate::leak_reachable(Process::new()), Release);
    }
    loop {
        match existing() {
            Some(process) => return process,
            None => std::thread::yield_now(),
        }
    }
}

/// Makes the log folder absolute before the program changes directory or starts children.
pub fn anchor_output() {
    let folder = std::env::var_os(wire::OUTPUT).filter(|folder| Path::new(folder).is_relative());
    if let Some(Ok(absolute)) = folder.map(std::path::absolute) {
        // SAFETY: the variable exists, so glibc swaps one pointer and frees nothing that another
        // thread could be reading. Windows locks the environment.
        unsafe { std::env::set_var(wire::OUTPUT, absolute) }
    }
}

/// Lets the launcher tell a program that makes no call from one that cannot load the shim.
pub fn confirm_load() {
    let _errno = os::Errno::keep();
    if let Some(mark) = log_folder().map(|folder| folder.join(wire::NOT_LOADED_FILE)) {
        let _ = std::fs::remove_file(mark);
    }
}

/// In a forked child: abandons the parent's logs, locks and events.
#[cfg(unix)]
pub fn forget() {
    CURRENT.store(null_mut(), Release);
    STARTING.store(0, Release);
    crate::thread::forget();
}

/// The program is about to change its user or its root folder, before or after its first call.
#[cfg(unix)]
pub fn prepare_to_lose_access() -> Option<&'static wire::Status> {
    if let Some(process) = existing() {
        process.sink.reserve_spare();
        return Some(process.sink.status);
    }
    let sink = take_standby().or_else(|| Sink::open(&log_folder()?, max_size()).ok())?;
    let status = sink.status;
    status.standby.store(1, Relaxed);
    sink.reserve_spare();
    STANDBY.store(crate::leak_reachable((std::process::id(), Some(sink))), Release);
    Some(status)
}

fn take_standby() -> Option<Sink> {
    // SAFETY: it is leaked, and the swap hands it to one thread.
    let (pid, sink) = unsafe { STANDBY.swap(null_mut(), AcqRel).as_mut() }?;
    (*pid == std::process::id()).then(|| sink.take())?
}

/// At a normal exit. Later exit handlers may still call OpenCL, so nothing is torn down.
pub fn exiting() {
    let Some(process) = existing() else { return };
    let _errno = os::Errno::keep();
    let (status, local) = (process.sink.status, crate::thread::local());
    // This runs twice, and the first time counts.
    let first = status.exited.compare_exchange(0, wire::EXITED_ABRUPTLY, Relaxed, Relaxed).is_ok();
    status.alive_tick.store(clock::tick(), Relaxed);
    process.sweeper.pause();
    local.close_call_at_exit();
    // The driver has called `exit`, or a signal has interrupted it or us: any lock may be held.
    if !local.inside.get().is_nothing() {
        return;
    }
    // Here only the program was interrupted, but perhaps in the allocator.
    let may_allocate = !os::is_in_signal_handler();
    if may_allocate {
        local.close_callbacks_at_exit();
    }
    // Inside a callback the driver may hold a lock that a query needs.
    let may_ask = !may_allocate || local.callbacks.get() == 0 && process.sweeper.finish();
    crate::thread::run_unrecorded(|local| {
        if may_allocate {
            clock::note_any_break(&process.sink);
            cpu::sample_all(process, local);
            process.threads.refresh_names(&process.sink);
        }
        if may_allocate || local.is_attached() {
            if may_ask {
                timing::last_look(process, local);
            }
            local.seal();
        }
    });
    if first && may_allocate {
        status.exited.store(wire::EXITED, Relaxed);
    }
}

fn complain(message: &str) {
    // Unlike `eprintln!`, this cannot panic when the program has closed stderr.
    let _ = writeln!(std::io::stderr(), "clweave: {message}");
}

/// The settings that the program has made by a call.
static CONFIGURED: Mutex<Vec<(Vec<u8>, OsString)>> = Mutex::new(Vec::new());

/// False if the settings have been read already.
pub fn configure(name: &[u8], value: &[u8]) -> bool {
    #[cfg(unix)]
    let value = std::os::unix::ffi::OsStringExt::from_vec(value.into());
    #[cfg(not(unix))]
    let value = String::from_utf8_lossy(value).into_owned().into();
    existing().is_none().then(|| lock(&CONFIGURED).push((name.into(), value))).is_some()
}

fn variable(name: &str) -> Option<OsString> {
    let configured = lock(&CONFIGURED).iter().rfind(|it| it.0 == name.as_bytes()).cloned();
    configured.map(|(_, value)| value).or_else(|| std::env::var_os(name))
}

/// Whether the settings ask for anything but the whole run.
pub fn records_a_part() -> bool {
    [wire::START, wire::LAST].into_iter().filter_map(variable).any(|it| !it.is_empty() && it != "0")
}

fn setting<T>(name: &str, expected: &str, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
    let text = variable(name)?;
    let value = parse(&text.to_string_lossy());
    if value.is_none() {
        complain(&format!("{name}={text:?} is ignored; set it to {expected}"));
    }
    value
}

fn number(name: &str, default: u64) -> u64 {
    setting(name, "a whole number", |text| text.parse().ok()).unwrap_or(default)
}

fn max_size() -> u64 {
    number(wire::MAX_SIZE, wire::DEFAULT_MAX_SIZE)
}

pub fn log_folder() -> Option<PathBuf> {
    variable(wire::OUTPUT).filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

impl Process {
    fn new() -> Self {
        clock::choose();
        let either = |name, no: &str, yes: &str| {
            let parse = |text: &str| (text == no || text == yes).then_some(text == yes);
            setting(name, &format!("{no} or {yes}"), parse).unwrap_or(false)
        };
        let settings = Settings {
            timing: setting(wire::TIMING, "auto, all, sampled or off", Timing::named)
                .unwrap_or_default(),
            budget: setting(wire::BUDGET, "a percentage such as 5", wire::parse_budget)
                .unwrap_or(wire::DEFAULT_BUDGET)
                / 100.0,
            full_stacks: either(wire::STACKS, "caller", "full"),
            watch_host_data: either(wire::WATCH_HOST_DATA, "0", "1"),
            kernel_arg_info: either(wire::KERNEL_ARG_INFO, "0", "1"),
            translate_legacy: either(wire::TRANSLATE_LEGACY, "0", "1"),
            max_held_events: number(wire::MAX_HELD_EVENTS, wire::DEFAULT_MAX_HELD_EVENTS) as usize,
            counters: setting(wire::COUNTERS, "nothing, and use --cpu-metrics", Counter::list)
                .unwrap_or_default(),
            starts_paused: setting(wire::START, "paused or recording", |text| match text {
                "" => Some(None),
                "paused" | "recording" => Some(Some(text == "paused")),
                _ => None,
            })
            .flatten(),
            last: Some(number(wire::LAST, 0).saturating_mul(1_000_000)).filter(|&ns| ns != 0),
        };
        let sink = take_standby().unwrap_or_else(open_sink);
        sink.status.standby.store(0, Relaxed);
        describe(&sink, &settings);
        os::watch_process();
        Self {
            windows: window::Windows::new(&settings, &sink),
            settings,
            sink,
            threads: Threads::default(),
            sites: Sites::default(),
            queues: Default::default(),
            sampler: Default::default(),
            sweeper: Default::default(),
            references: Default::default(),
            positions: Default::default(),
            deferred: Default::default(),
            callbacks: Default::default(),
            watches: Default::default(),
            changed_builds: Default::default(),
            facts: Default::default(),
            asked: Default::default(),
            saw_failure: false.into(),
            notices: Mutex::default(),
        }
    }

    /// Puts a notice in the trace, once.
    pub fn notice(&self, notice: Notice, texts: &[&dyn Display]) {
        let new = (notice, Vec::from_iter(texts.iter().map(ToString::to_string)));
        let mut written = lock(&self.notices);
        if !written.contains(&new) {
            let bound = Fields::bound(1 + texts.len(), new.1.iter().map(String::len).sum());
            self.sink.note(Tag::Notice, bound, |fields| {
                fields.byte(notice as u8);
                new.1.iter().for_each(|text| fields.text(Some(text.as_bytes())));
            });
            written.push(new);
        }
    }
}

fn open_sink() -> Sink {
    let pid = std::process::id();
    let opened = match log_folder() {
        Some(folder) => Sink::open(&folder, max_size()).map_err(|error| {
            format!("{}={folder:?}: {error}; {}", wire::OUTPUT, wire::cure_for(&error))
        }),
        None => {
            Err(format!("set {} to a folder for the logs, or use `clweave record`", wire::OUTPUT))
        }
    };
    opened.unwrap_or_else(|cause| {
        complain(&format!("process {pid} runs unrecorded: {cause}"));
        Sink::closed()
    })
}

fn describe(sink: &Sink, settings: &Settings) {
    let texts: Vec<_> = std::iter::once(os::host_name().into()).chain(os::command_line()).collect();
    let bound = Fields::bound(3 + texts.len(), texts.iter().map(Vec::len).sum());
    sink.note(Tag::Process, bound, |fields| {
        fields.number(std::process::id().into());
        fields.number(settings.timing as u64);
        fields.number(settings.translate_legacy.into());
        texts.iter().for_each(|text| fields.text(Some(text)));
    });
    if !settings.full_stacks {
        sink.note(Tag::DefaultStacks, Fields::bound(0, 0), |_| {});
    }
    let functions = wire::function_table();
    sink.note(Tag::Functions, Fields::bound(1, functions.len()), |fields| {
        fields.text(Some(functions.as_bytes()));
    });
    clock::note(sink);
    #[cfg(target_os = "linux")]
    if let Some(origin) = os::origin() {
        sink.note(Tag::Origin, Fields::bound(origin.len(), 0), |fields| {
            origin.iter().for_each(|&number| fields.number(number));
        });
    }
}
