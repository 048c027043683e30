//! Picks the commands that `--timing auto` and `--timing sampled` time.

use super::budget::{Account, Budget, STRETCH, Stretch};
use super::class::{ALWAYS, Class};
use super::cost::{DeviceCost, Samples, bump};
use super::{Queue, Recent, forget_recent};
use crate::call::Call;
use crate::log::Fields;
use crate::process::Process;
use crate::thread::Thread;
use crate::wire::{self, Action, Function, Kind, Object, Role, Tag, Timing};
use crate::{clock, lock, os};
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// The chance under `--timing sampled`.
const ONE_IN: u64 = 16;
/// So that a rare kernel has times too, and more than its first launch, which may compile.
const FIRST_OF_EACH_CLASS: u64 = 3;
/// Past this many classes, further kernels of a size share one.
const MOST_CLASSES: usize = 4096;
/// A stretch ends after this long, however few its commands.
const LONGEST_STRETCH_NS: f64 = 20e6;

#[derive(Default)]
struct Table {
    /// Each kernel's name, as a hash: addresses are used again, and one kernel may have many.
    names: BTreeMap<u64, u32>,
    /// By function, name, traits and device.
    classes: BTreeMap<(Function, u32, u64, usize), &'static Class>,
    devices: BTreeMap<u64, &'static DeviceCost>,
    budget: Budget,
    /// The tick and the monotonic clock when this stretch began.
    began: Option<(u64, u64)>,
}

#[derive(Default)]
pub struct Sampler {
    table: Mutex<Table>,
    commands: AtomicU64,
    /// The count of commands and the tick at which this stretch ends.
    due: [AtomicU64; 2],
    /// The ticks that taking on one event took lately, and collecting one.
    holding: Samples,
    collecting: Samples,
    has_left_out: AtomicBool,
}

/// One thread's part in sampling.
pub struct ThreadSampler {
    state: u64,
    classes: Recent<&'static Class>,
}

impl Sampler {
    pub fn name_kernel(&self, kernel: u64, name: &[u8]) {
        if matches!(crate::process::get().settings.timing, Timing::Auto | Timing::Sampled) {
            lock(&self.table).names.insert(kernel, crc32fast::hash(name));
            forget_recent();
        }
    }

    pub(super) fn cost_on(&self, device: u64) -> &'static DeviceCost {
        let mut table = lock(&self.table);
        table.devices.entry(device).or_insert_with(|| crate::leak_reachable(DeviceCost::default()))
    }

    /// The class of an enqueue's command, and whether to time it.
    #[inline(always)]
    pub fn pick(&self, call: &Call, queue: &Queue, thread: &mut Thread) -> (&'static Class, bool) {
        let class = self.class(call, queue, thread);
        let mut always = bump(&class.seen, 1) < FIRST_OF_EACH_CLASS;
        if thread.process.settings.timing == Timing::Auto {
            let count = bump(&self.commands, 1);
            if count >= self.due[0].load(Relaxed)
                || thread.chunk.tick() >= self.due[1].load(Relaxed)
            {
                self.plan(thread.process);
            }
            always |= count < wire::ALWAYS_TIMED || thread.process.saw_failure.load(Relaxed);
        }
        let timed = always || thread.sampler.next() % ALWAYS < class.chance.load(Relaxed);
        bump(&class.timed, timed.into());
        (class, timed)
    }

    #[inline(always)]
    fn class(&self, call: &Call, queue: &Queue, thread: &mut Thread) -> &'static Class {
        let (function, arguments) = (call.function(), &call.arguments);
        let (kernel, device) = (call.handle(Object::Kernel), queue.cost);
        let extent = if arguments.has(Role::GlobalSize) { Role::GlobalSize } else { Role::Extent };
        let size =
            arguments.words(extent).fold(arguments.get(Role::Bytes).max(1), u64::saturating_mul);
        let asked = !arguments.event_out().is_null();
        let pays = queue.pays_for_timing(asked);
        let traits =
            u64::from(wire::size_class(size)) << 2 | u64::from(asked) << 1 | u64::from(pays);
        let key = [kernel, std::ptr::from_ref(device) as u64, traits << 16 | function as u64];
        let find = || Some(self.find_class(function, kernel, traits, device, pays));
        let entry = thread.sampler.classes.take(key, find).expect("it is always found");
        let class = entry.value;
        thread.sampler.classes.put_back(entry);
        class
    }

    #[cold]
    fn find_class(
        &self,
        function: Function,
        kernel: u64,
        traits: u64,
        device: &'static DeviceCost,
        pays: bool,
    ) -> &'static Class {
        let Table { names, classes, budget, .. } = &mut *lock(&self.table);
        let key = |name| (function, name, traits, std::ptr::from_ref(device) as usize);
        let own = names.get(&kernel).map(|&name| key(name));
        let own = own.filter(|key| classes.len() < MOST_CLASSES || classes.contains_key(key));
        classes.entry(own.unwrap_or(key(0))).or_insert_with(|| {
            let kind =
                if let Action::Enqueue(kind) = function.action() { kind } else { Kind::Other };
            let is_auto = crate::process::get().settings.timing == Timing::Auto;
            let chance = if is_auto { ALWAYS } else { ALWAYS / ONE_IN };
            let class = &*crate::leak_reachable(Class::new(pays.then_some(device), kind, chance));
            budget.accounts.push(Account::new(class));
            class
        })
    }

    #[cold]
    #[inline(never)]
    fn plan(&self, process: &Process) {
        let _errno = os::Errno::keep();
        let Ok(mut table) = self.table.try_lock() else { return };
        let (tick, now) = (clock::tick(), os::monotonic());
        // A plan takes time for each class, so with many there are fewer plans.
        let scale = 1 + table.classes.len() as u64 / 64;
        self.due[0].store(self.commands.load(Relaxed) + STRETCH * scale, Relaxed);
        let Some((first_tick, began)) = table.began.replace((tick, now)) else {
            // How long a tick is will be known at the next plan. A nanosecond will do until then.
            return self.due[1].store(tick + LONGEST_STRETCH_NS as u64, Relaxed);
        };
        let elapsed = now.saturating_sub(began).max(1) as f64;
        let ns_per_tick = elapsed / tick.saturating_sub(first_tick).max(1) as f64;
        let longest = LONGEST_STRETCH_NS * scale as f64 / ns_per_tick;
        self.due[1].store(tick.saturating_add(longest as u64), Relaxed);
        let ticks = self.holding.median().unwrap_or(0) + self.collecting.median().unwrap_or(0);
        let stretch = Stretch { elapsed, ns_per_tick, collection: ticks as f64 * ns_per_tick };
        let lacks_lengths = table.budget.plan(process.settings.budget, &stretch);
        drop(table);
        // The first commands are timed whatever their lengths.
        if lacks_lengths && self.commands.load(Relaxed) + STRETCH > wire::ALWAYS_TIMED {
            process.sweeper.look_soon();
        }
    }

    pub fn note_holding(&self, ticks: u64) {
        self.holding.add(ticks);
    }

    pub(super) fn note_collecting(&self, ticks: u64, commands: usize) {
        ticks.checked_div(commands as u64).inspect(|&each| self.collecting.add(each));
    }

    /// Says so again, for a reader that lacks the periods before this one.
    pub fn repeat_left_out(&self, thread: &mut Thread) {
        if self.has_left_out.swap(false, Relaxed) {
            self.note_left_out(thread);
        }
    }

    /// Says in the trace, once, that a command has gone untimed.
    #[inline]
    pub fn note_left_out(&self, thread: &mut Thread) {
        if !self.has_left_out.load(Relaxed) {
            self.has_left_out.store(true, Relaxed);
            thread.chunk.write(Tag::Sampling, Fields::bound(0, 0), |_| {});
        }
    }
}

/// The ticks that timing added to an enqueue that `took` so many, if that is known yet.
#[inline]
pub fn added_by_timing(class: Option<&Class>, queue: &Queue, took: u64) -> Option<u64> {
    let compared = class.and_then(Class::compared_cost).map(|cost| cost.min(took));
    compared.or_else(|| queue.cost.share_of(took))
}

impl ThreadSampler {
    pub fn new(thread: u32) -> Self {
        Self { state: thread.into(), classes: Recent::new(128) }
    }

    /// SplitMix64. Taking every 16th would lock onto a period of the program.
    #[inline]
    pub fn next(&mut self) -> u64 {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ self.state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }
}
