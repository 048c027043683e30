//! Lets this process outlive signals, and has each reach the program once.
//!
//! A signal that was sent to the process group or the whole job has reached the program already,
//! and one that was sent to this process alone has not. The two look the same here. So an idle
//! process, the witness, stands beside the program: what it got too is not passed on.

use super::dispositions::{self, bit};
use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use std::io::{self, Read};
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::Relaxed};
use std::thread::JoinHandle;
use std::time::Duration;

/// The signals that ask a program to stop. Shells and job runners act on a death by one.
const INTERRUPTS: [i32; 4] = [SIGINT, SIGQUIT, SIGTERM, SIGHUP];
/// How long a sender may take to go through a job's processes one by one.
const GRACE: Duration = Duration::from_millis(50);
/// How soon a signal that only the witness got is forgotten.
const FORGET_AFTER: Duration = Duration::from_secs(1);
/// Added to the number of a signal that no process sent, such as Ctrl-C.
const FROM_KERNEL: u8 = 0x80;

/// The socket to which the handler writes each signal's number; -1 once the program has ended.
static SOCKET: AtomicI32 = AtomicI32::new(-1);
static PROGRAM: AtomicI32 = AtomicI32::new(0);
/// An interrupt that came too late for the program.
static LATE: AtomicI32 = AtomicI32::new(0);
/// The last interrupt, whenever it came.
static INTERRUPT: AtomicI32 = AtomicI32::new(0);

/// Those that others send, and that would end this process.
fn relayed() -> impl Iterator<Item = i32> {
    let others = [libc::SIGUSR1, libc::SIGUSR2, libc::SIGALRM, libc::SIGABRT, libc::SIGXCPU];
    INTERRUPTS.into_iter().chain(others).chain(libc::SIGRTMIN()..=libc::SIGRTMAX())
}

fn on_signal(info: &libc::siginfo_t) {
    let signal = info.si_signo;
    let (socket, from_kernel) = (SOCKET.load(Relaxed), info.si_code > libc::SI_USER);
    let is_interrupt = INTERRUPTS.contains(&signal) && !dispositions::was_ignored(signal);
    if is_interrupt {
        INTERRUPT.store(signal, Relaxed);
    }
    if socket < 0 {
        if is_interrupt {
            LATE.store(signal, Relaxed);
        }
        return;
    }
    let byte = signal as u8 | if from_kernel { FROM_KERNEL } else { 0 };
    // SAFETY: a signal that a process sent has a sender, and `send` is safe in a handler.
    unsafe {
        // What the program sends to its parent is not meant for itself.
        if from_kernel || info.si_pid() != PROGRAM.load(Relaxed) {
            let flags = libc::MSG_DONTWAIT | libc::MSG_NOSIGNAL;
            libc::send(socket, (&raw const byte).cast(), 1, flags);
        }
    }
}

/// Once for the life of this process, however many programs it records.
fn install_handlers() -> io::Result<()> {
    static INSTALLED: AtomicBool = AtomicBool::new(false);
    if INSTALLED.swap(true, Relaxed) {
        return Ok(());
    }
    for signal in relayed() {
        dispositions::note(signal);
        // SAFETY: the handler uses only atomics and `send`.
        unsafe { signal_hook_registry::register_sigaction(signal, on_signal) }?;
    }
    // Past `ulimit -f`, writing the trace should be an error that keeps the logs.
    dispositions::note(libc::SIGXFSZ);
    signal_hook::flag::register(libc::SIGXFSZ, Arc::default()).map(drop)
}

/// Signals are passed on until this is dropped, and outlived from then on.
pub struct Relay {
    sender: UnixStream,
    receiver: Option<UnixStream>,
    thread: Option<JoinHandle<()>>,
}

impl Relay {
    /// Signals queue up from now on.
    pub fn new() -> io::Result<Self> {
        let (sender, receiver) = UnixStream::pair()?;
        receiver.set_read_timeout(Some(FORGET_AFTER))?;
        PROGRAM.store(-1, Relaxed);
        SOCKET.store(sender.as_raw_fd(), Relaxed);
        install_handlers()?;
        Ok(Self { sender, receiver: Some(receiver), thread: None })
    }

    pub fn pass_on_to(mut self, program: u32) -> Self {
        PROGRAM.store(program as i32, Relaxed);
        let witness = Witness::new();
        let start = |receiver| std::thread::spawn(move || relay(receiver, witness, program as i32));
        self.thread = self.receiver.take().map(start);
        self
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        let _ = SOCKET.compare_exchange(self.sender.as_raw_fd(), -1, Relaxed, Relaxed);
        // The program's id may be another's now.
        PROGRAM.store(0, Relaxed);
        let _ = self.sender.shutdown(Shutdown::Both);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

fn relay(mut receiver: UnixStream, mut witness: Option<Witness>, program: i32) {
    // If we were started with one blocked, so was the program, which may unblock it.
    dispositions::mask(libc::SIG_UNBLOCK, relayed());
    let pending = |witness: &Option<Witness>| witness.as_ref().and_then(Witness::pending);
    loop {
        let mut first = [0];
        let mut signals = match receiver.read(&mut first) {
            Ok(0) => return,
            Ok(_) => first.to_vec(),
            Err(_) if pending(&witness).unwrap_or(0) == 0 => continue,
            Err(_) => Vec::new(),
        };
        std::thread::sleep(GRACE);
        // A pending signal cannot be cleared from outside, so the witness is replaced.
        let previous = std::mem::replace(&mut witness, Witness::new());
        let _ = receiver.set_nonblocking(true);
        let _ = receiver.read_to_end(&mut signals);
        let _ = receiver.set_nonblocking(false);
        let witnessed = pending(&previous).map(|set| set | pending(&witness).unwrap_or(0));
        // SAFETY: they have no precondition.
        let in_our_group = unsafe { libc::getpgid(program) == libc::getpgrp() };
        for byte in signals {
            let signal = i32::from(byte & !FROM_KERNEL);
            let to_all = witnessed.map_or(byte & FROM_KERNEL != 0, |set| set & bit(signal) != 0);
            if !(to_all && in_our_group) && PROGRAM.load(Relaxed) == program {
                // SAFETY: it has no precondition.
                unsafe { libc::kill(program, signal) };
            }
        }
    }
}

/// A `cat` that blocks the signals, and ends when we do. A fork of this process would not do, since
/// `pkill clweave` would signal that too.
struct Witness(Child);

impl Witness {
    fn new() -> Option<Self> {
        let mut cat = Command::new("cat");
        cat.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let block = || {
            dispositions::mask(libc::SIG_BLOCK, relayed());
            Ok(())
        };
        // SAFETY: `mask` is safe between fork and exec.
        unsafe { cat.pre_exec(block) };
        cat.spawn().inspect_err(|error| log::debug!("no witness: {error}")).ok().map(Self)
    }

    fn pending(&self) -> Option<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.0.id())).ok()?;
        let set = status.lines().find_map(|line| line.strip_prefix("ShdPnd:"))?;
        u64::from_str_radix(set.trim(), 16).ok()
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub fn was_interrupted() -> bool {
    INTERRUPT.load(Relaxed) != 0
}

pub fn die_by_interrupt() -> ! {
    dispositions::die_by(INTERRUPT.load(Relaxed));
    std::process::exit(128 + INTERRUPT.load(Relaxed))
}

pub fn die_if_interrupted(status: ExitStatus) {
    let signals = status.signal().into_iter().chain([LATE.load(Relaxed)]);
    signals.filter(|signal| INTERRUPTS.contains(signal)).for_each(dispositions::die_by);
}
