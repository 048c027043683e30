//! What one process image shares among its threads. It is made at the first OpenCL call, so a
//! program that makes none leaves no file. A forked child drops it untouched and makes its own.

use crate::log::{Fields, Sink};
use crate::wire::{self, Counter, Tag, Timing};
use crate::{clock, cpu, lock, os, sites::Sites, thread::Threads, timing};
use std::io::Write;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};

pub struct Settings {
    pub timing: Timing,
    pub full_stacks: bool,
    pub watch_host_data: bool,
    pub translate_legacy: bool,
    pub max_held_events: usize,
    pub counters: Vec<Counter>,
}

pub struct Process {
    pub settings: Settings,
    pub sink: Sink,
    pub threads: Threads,
    pub sites: Sites,
    pub queues: timing::Queues,
    pub sampler: timing::Sampler,
    pub sweeper: timing::Sweeper,
    /// Whether a command or a user event is known to have failed.
    pub saw_failure: AtomicBool,
    remarks: Mutex<Vec<String>>,
}

static CURRENT: AtomicPtr<Process> = AtomicPtr::new(null_mut());
static STARTING: AtomicBool = AtomicBool::new(false);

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
    if !STARTING.swap(true, AcqRel) {
        CURRENT.store(crate::for_good(Process::new()), Release);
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

/// In a forked child: abandons the parent's logs, locks and events.
#[cfg(unix)]
pub fn forget() {
    CURRENT.store(null_mut(), Release);
    STARTING.store(false, Release);
    crate::thread::forget();
}

/// At a normal exit. Later exit handlers may still call OpenCL, so nothing is torn down.
pub fn exiting() {
    let Some(process) = existing() else { return };
    let _errno = os::Errno::keep();
    process.sink.status.exited.store(1, Relaxed);
    process.sink.status.alive_tick.store(clock::tick(), Relaxed);
    process.sweeper.stop();
    // A driver that calls `exit` itself may hold the locks that a query needs.
    let mut sampled = process.settings.counters.is_empty();
    crate::thread::on_our_behalf(|local| {
        cpu::sample_all(process, local);
        sampled = true;
        timing::query_all(process, local);
        local.seal();
    });
    if !sampled {
        process.remark("The process exited inside an OpenCL call, so the CPU metrics of its running threads stop at their last OpenCL call.");
    }
    process.threads.refresh_names(&process.sink);
}

fn complain(message: &str) {
    // Unlike `eprintln!`, this cannot panic when the program has closed stderr.
    let _ = writeln!(std::io::stderr(), "clweave: {message}");
}

fn setting<T>(name: &str, expected: &str, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
    let text = std::env::var_os(name)?;
    let value = parse(&text.to_string_lossy());
    if value.is_none() {
        complain(&format!("{name}={text:?} is ignored; set it to {expected}"));
    }
    value
}

impl Process {
    fn new() -> Self {
        clock::choose();
        let either = |name, no: &str, yes: &str| {
            let parse = |text: &str| (text == no || text == yes).then_some(text == yes);
            setting(name, &format!("{no} or {yes}"), parse).unwrap_or(false)
        };
        let number = |name, default| {
            setting(name, "a whole number", |text| text.parse().ok()).unwrap_or(default)
        };
        let settings = Settings {
            timing: setting(wire::TIMING, "all, sampled or off", Timing::named).unwrap_or_default(),
            full_stacks: either(wire::STACKS, "caller", "full"),
            watch_host_data: either(wire::WATCH_HOST_DATA, "0", "1"),
            translate_legacy: either(wire::TRANSLATE_LEGACY, "0", "1"),
            max_held_events: number(wire::MAX_HELD_EVENTS, wire::DEFAULT_MAX_HELD_EVENTS) as usize,
            counters: setting(wire::COUNTERS, "nothing, and use --cpu-metrics", Counter::list)
                .unwrap_or_default(),
        };
        let sink = open_sink(number(wire::MAX_SIZE, wire::DEFAULT_MAX_SIZE));
        describe(&sink, &settings);
        os::watch_process();
        Self {
            settings,
            sink,
            threads: Threads::default(),
            sites: Sites::default(),
            queues: Default::default(),
            sampler: Default::default(),
            sweeper: Default::default(),
            saw_failure: false.into(),
            remarks: Mutex::default(),
        }
    }

    /// Puts a sentence in the trace's notes, once.
    pub fn remark(&self, sentence: &str) {
        self.say(Tag::Remark, sentence);
    }

    /// Puts one among its warnings, which every command prints.
    pub fn warn(&self, sentence: &str) {
        self.say(Tag::Warning, sentence);
    }

    fn say(&self, tag: Tag, sentence: &str) {
        let mut said = lock(&self.remarks);
        if !said.iter().any(|other| other == sentence) {
            said.push(sentence.into());
            let text = sentence.as_bytes();
            self.sink.note(tag, Fields::bound(1, text.len()), |fields| fields.text(Some(text)));
        }
    }
}

fn open_sink(max_size: u64) -> Sink {
    let pid = std::process::id();
    let opened = match std::env::var_os(wire::OUTPUT).filter(|folder| !folder.is_empty()) {
        Some(folder) => Sink::open(Path::new(&folder), max_size).map_err(|error| {
            format!(
                "{folder:?}: {error}; set {} to a writable folder with free space",
                wire::OUTPUT
            )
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
    let texts: Vec<_> = std::iter::once(os::host_name()).chain(os::command_line()).collect();
    let bound = Fields::bound(3 + texts.len(), texts.iter().map(Vec::len).sum());
    sink.note(Tag::Process, bound, |fields| {
        fields.number(std::process::id().into());
        fields.number(settings.timing as u64);
        fields.number(settings.translate_legacy.into());
        texts.iter().for_each(|text| fields.text(Some(text)));
    });
}
