//! A thread's perf events, in groups: those of a group count together, and one call reads them all.
//!
//! A hybrid processor has a PMU for each kind of core, and an event counts on one kind only. There
//! each PMU gets a group, and the groups are summed.

use super::Fault;
use crate::wire::{Counter, CounterSource};
use libc::c_int;
use perf_event_open_sys::bindings::*;
use perf_event_open_sys::{ioctls, perf_event_open};

const MOST: usize = Counter::ALL.len();

/// How much of a thread's time its groups may miss together, since they start one after another.
const START_UP_NS: u64 = 1_000_000;

/// An event that is asked for.
#[derive(Clone, Copy)]
struct Wanted {
    /// Where its count goes among those that are read.
    index: usize,
    kind: u32,
    config: u64,
}

pub struct Events {
    /// One for each kind of core. The only one, on most processors, holds the software events too.
    of_cores: Vec<Group>,
    software: Option<Group>,
}

impl Events {
    /// Starts counting on the calling thread. `None` if no source is a perf event.
    pub fn open(sources: impl Iterator<Item = CounterSource>) -> Option<Result<Self, Fault>> {
        let events = sources.take(MOST).filter_map(|source| match source {
            CounterSource::Hardware(config) => Some((PERF_TYPE_HARDWARE, config.into())),
            CounterSource::Cache(config) => Some((PERF_TYPE_HW_CACHE, config.into())),
            CounterSource::Software(config) => Some((PERF_TYPE_SOFTWARE, config.into())),
            CounterSource::Clock | CounterSource::Usage => None,
        });
        let wanted =
            events.enumerate().map(|(index, (kind, config))| Wanted { index, kind, config });
        let wanted = Vec::from_iter(wanted);
        (!wanted.is_empty()).then(|| Self::open_groups(&wanted))
    }

    fn open_groups(wanted: &[Wanted]) -> Result<Self, Fault> {
        let (software, hardware): (Vec<Wanted>, Vec<Wanted>) =
            wanted.iter().partition(|it| it.kind == PERF_TYPE_SOFTWARE);
        let pmus = if hardware.is_empty() { Vec::new() } else { hybrid_pmus() };
        let (of_cores, software) = if pmus.is_empty() {
            (vec![Group::open(wanted, 0)?], None)
        } else {
            let of_cores = pmus.into_iter().map(|pmu| Group::open(&hardware, pmu));
            let software = (!software.is_empty()).then(|| Group::open(&software, 0));
            (of_cores.collect::<Result<_, _>>()?, software.transpose()?)
        };
        of_cores.iter().chain(&software).try_for_each(Group::enable)?;
        Ok(Self { of_cores, software })
    }

    /// Exact counts or none: a count scaled up from part of the time would be a guess.
    pub fn read(&self) -> Result<[u64; MOST], Fault> {
        let (mut totals, mut enabled, mut running) = ([0; MOST], u64::MAX, 0);
        for group in &self.of_cores {
            let times = group.add_to(&mut totals)?;
            (enabled, running) = (enabled.min(times[0]), running + times[1]);
        }
        self.software.as_ref().map(|group| group.add_to(&mut totals)).transpose()?;
        let slack = if self.of_cores.len() > 1 { START_UP_NS } else { 0 };
        if running + slack < enabled { Err(Fault::Displaced) } else { Ok(totals) }
    }
}

/// The numbers of the PMUs, if the processor has several kinds of core and the kernel lets an event
/// name its PMU: from Linux 5.13 on Intel, and 6.6 on Arm.
fn hybrid_pmus() -> Vec<u64> {
    let devices = std::fs::read_dir("/sys/bus/event_source/devices").into_iter().flatten();
    let pmus = Vec::from_iter(devices.flatten().filter_map(|device| {
        let read = |name| std::fs::read_to_string(device.path().join(name)).ok();
        // Only a PMU of cores has this list. It is empty if they are all switched off.
        read("cpus").filter(|list| !list.trim().is_empty())?;
        read("type")?.trim().parse::<u64>().ok()
    }));
    let cycles =
        Wanted { index: 0, kind: PERF_TYPE_HARDWARE, config: PERF_COUNT_HW_CPU_CYCLES.into() };
    let is_hybrid = pmus.len() > 1 && Group::open(&[cycles], pmus[0]).is_ok();
    if is_hybrid { pmus } else { Vec::new() }
}

/// The leader comes first. Each event has its [`Wanted::index`].
struct Group(Vec<(Event, usize)>);

impl Group {
    /// A `pmu` of 0 leaves the choice to the kernel.
    fn open(wanted: &[Wanted], pmu: u64) -> Result<Self, Fault> {
        let mut events: Vec<(Event, usize)> = Vec::new();
        for &Wanted { index, kind, config } in wanted {
            let leader = events.first().map(|it| &it.0);
            events.push((Event::open(kind, config | pmu << 32, leader)?, index));
        }
        Ok(Self(events))
    }

    fn enable(&self) -> Result<(), Fault> {
        // SAFETY: the descriptor is the group's leader, and this request takes no pointer.
        let status = unsafe { ioctls::ENABLE(self.0[0].0.descriptor, 0) };
        if status == 0 { Ok(()) } else { Err(Fault::last()) }
    }

    /// Adds its counts. Gives how long the thread has run since it began, and how long it counted.
    fn add_to(&self, totals: &mut [u64; MOST]) -> Result<[u64; 2], Fault> {
        let (leader, _) = &self.0[0];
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
            _ if count != self.0.len() as u64 => Err(Fault::Closed),
            _ => {
                self.0.iter().zip(values).for_each(|((_, index), value)| totals[*index] += value);
                Ok([enabled, running])
            }
        }
    }
}

struct Event {
    descriptor: c_int,
    id: u64,
}

impl Event {
    fn open(kind: u32, config: u64, leader: Option<&Self>) -> Result<Self, Fault> {
        let read_format =
            PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
        let mut attributes = perf_event_attr {
            type_: kind,
            // The first published size, which every kernel takes.
            size: PERF_ATTR_SIZE_VER0,
            config,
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
