//! A thread's perf events, as one group: they count together, and one call reads them all.

use super::Fault;
use crate::wire::{Counter, CounterSource};
use libc::c_int;
use perf_event_open_sys::bindings::*;
use perf_event_open_sys::{ioctls, perf_event_open};

const MOST: usize = Counter::ALL.len();

pub struct Group(Vec<Event>);

impl Group {
    /// Starts counting on the calling thread. `None` if no source is a perf event.
    pub fn open(sources: impl Iterator<Item = CounterSource>) -> Option<Result<Self, Fault>> {
        let mut events: Vec<Event> = Vec::new();
        for source in sources.take(MOST) {
            let (kind, config) = match source {
                CounterSource::Hardware(config) => (PERF_TYPE_HARDWARE, config),
                CounterSource::Software(config) => (PERF_TYPE_SOFTWARE, config),
                CounterSource::Clock | CounterSource::Usage => continue,
            };
            match Event::open(kind, config, events.first()) {
                Ok(event) => events.push(event),
                Err(fault) => return Some(Err(fault)),
            }
        }
        // SAFETY: the descriptor is the group's leader, and this request takes no pointer.
        let status = unsafe { ioctls::ENABLE(events.first()?.descriptor, 0) };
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
    fn open(kind: u32, config: u32, leader: Option<&Self>) -> Result<Self, Fault> {
        let read_format =
            PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
        let mut attributes = perf_event_attr {
            type_: kind,
            // The first published size, which every kernel takes.
            size: PERF_ATTR_SIZE_VER0,
            config: config.into(),
            read_format: read_format.into(),
            ..Default::default()
        };
        // Leaving out the kernel and the hypervisor is what lets any user count.
        attributes.set_exclude_kernel(1);
        attributes.set_exclude_hv(1);
        attributes.set_disabled(leader.is_none().into());
        attributes.set_pinned(leader.is_none().into());
        let leader = leader.map_or(-1, |leader| leader.descriptor);
        // SAFETY: the attributes are whole; thread 0 is the caller, and processor -1 is any.
        let descriptor =
            unsafe { perf_event_open(&mut attributes, 0, -1, leader, PERF_FLAG_FD_CLOEXEC.into()) };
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
    (unsafe { ioctls::ID(descriptor, &mut id) } == 0).then_some(id)
}

impl Drop for Event {
    fn drop(&mut self) {
        if self.is_ours() {
            // SAFETY: the descriptor is this event's, and is not used again.
            unsafe { libc::close(self.descriptor) };
        }
    }
}
