//! A thread's perf events, as one group: they count together, and one call reads them all.

use super::Fault;
use crate::wire::{Counter, CounterSource};
use libc::c_int;

/// `perf_event_attr` at its first published size, which every kernel takes.
#[repr(C)]
#[derive(Default)]
struct Attributes {
    kind: u32,
    size: u32,
    config: u64,
    sampling: [u64; 2],
    read_format: u64,
    flags: u64,
    rest: [u64; 2],
}

const DISABLED: u64 = 1;
const PINNED: u64 = 1 << 2;
/// Leaving out the kernel and the hypervisor is what lets any user count.
const USER_ONLY: u64 = 1 << 5 | 1 << 6;
/// A reading is the number of events, the time enabled, the time running, and then the values.
const READ_FORMAT: u64 = 1 | 1 << 1 | 1 << 3;
const CLOSE_ON_EXEC: libc::c_ulong = 1 << 3;
const ENABLE: libc::Ioctl = libc::_IO(b'$' as u32, 0);
const IDENTIFY: libc::Ioctl = libc::_IOR::<*mut u64>(b'$' as u32, 7);

const MOST: usize = Counter::ALL.len();

pub struct Group(Vec<Event>);

impl Group {
    /// Starts counting on the calling thread. `None` if no source is a perf event.
    pub fn open(sources: impl Iterator<Item = CounterSource>) -> Option<Result<Self, Fault>> {
        let mut events: Vec<Event> = Vec::new();
        for source in sources.take(MOST) {
            let (kind, config) = match source {
                CounterSource::Hardware(config) => (0, config),
                CounterSource::Software(config) => (1, config),
                CounterSource::Clock | CounterSource::Usage => continue,
            };
            match Event::open(kind, config, events.first()) {
                Ok(event) => events.push(event),
                Err(fault) => return Some(Err(fault)),
            }
        }
        // SAFETY: the descriptor is the group's leader, and this request takes no pointer.
        let status = unsafe { libc::ioctl(events.first()?.descriptor, ENABLE, 0) };
        Some(if status == 0 { Ok(Self(events)) } else { Err(Fault::last()) })
    }

    /// Exact counts or none: a count scaled up from part of the time would be a guess.
    pub fn read(&self) -> Result<[u64; MOST], Fault> {
        let leader = &self.0[0];
        if !leader.is_ours() {
            return Err(Fault::Closed);
        }
        let mut words = [0u64; 3 + MOST];
        // SAFETY: `words` has room for that many bytes.
        let length = unsafe {
            libc::read(leader.descriptor, words.as_mut_ptr().cast(), size_of_val(&words))
        };
        let [count, enabled, running, values @ ..] = words;
        match length {
            ..0 => Err(Fault::last()),
            // A pinned group that lost its place reads as empty.
            0 => Err(Fault::Displaced),
            _ if running < enabled => Err(Fault::Displaced),
            _ if count != self.0.len() as u64 => Err(Fault::Closed),
            _ => Ok(values),
        }
    }
}

struct Event {
    descriptor: c_int,
    id: u64,
}

impl Event {
    fn open(kind: u32, config: u64, leader: Option<&Self>) -> Result<Self, Fault> {
        let flags = USER_ONLY | if leader.is_none() { DISABLED | PINNED } else { 0 };
        let (size, read_format) = (size_of::<Attributes>() as u32, READ_FORMAT);
        let attributes =
            Attributes { kind, size, config, read_format, flags, ..Default::default() };
        let leader = leader.map_or(-1, |leader| leader.descriptor);
        // SAFETY: the attributes are whole; thread 0 is the caller, and processor -1 is any.
        let descriptor = unsafe {
            libc::syscall(libc::SYS_perf_event_open, &attributes, 0, -1, leader, CLOSE_ON_EXEC)
        } as c_int;
        if descriptor < 0 {
            return Err(Fault::last());
        }
        let id = identify(descriptor).ok_or_else(Fault::last);
        let event = Self { descriptor, id: id? };
        // SAFETY: sysconf only reads a limit.
        let limit = unsafe { libc::sysconf(libc::_SC_OPEN_MAX) };
        if descriptor as libc::c_long > limit / 2 { Err(Fault::FewDescriptors) } else { Ok(event) }
    }

    /// A program may close every descriptor and then get this number for a file of its own.
    fn is_ours(&self) -> bool {
        identify(self.descriptor) == Some(self.id)
    }
}

fn identify(descriptor: c_int) -> Option<u64> {
    let mut id = 0u64;
    // SAFETY: only perf events know this request, and they write one word.
    (unsafe { libc::ioctl(descriptor, IDENTIFY, &mut id) } == 0).then_some(id)
}

impl Drop for Event {
    fn drop(&mut self) {
        if self.is_ours() {
            // SAFETY: the descriptor is this event's, and is not used again.
            unsafe { libc::close(self.descriptor) };
        }
    }
}
