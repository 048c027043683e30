//! The part of the table that cheap calls change: counts of references, and kernels' arguments.
//!
//! It is found without a lock. A slot is never freed and never leaves its chain, so a reader needs
//! no guard. Slots are taken and given up under the table's lock.

use crate::wire::{Function, Object};
use crate::word_map::scatter;
use std::iter::successors;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

const CHAINS: usize = 1 << 13;
const BLOCK: usize = 16;
const MOST_ARGUMENTS: usize = 4096;

type Link<T> = OnceLock<Box<T>>;

#[derive(Default)]
pub struct Slot {
    /// 0 while it is free.
    handle: AtomicU64,
    object: AtomicU8,
    pub references: AtomicU32,
    arguments: Link<Block>,
    next: Link<Slot>,
}

/// Some arguments, each a packed [`Setting`] or zeros.
#[derive(Default)]
struct Block {
    settings: [[AtomicU64; 2]; BLOCK],
    next: Link<Block>,
}

/// What a call gave one argument.
#[derive(Clone, Copy)]
pub struct Setting {
    pub function: Function,
    pub bytes: u32,
    /// Whether the program passed a pointer, as it does not for local memory.
    pub has_pointer: bool,
    /// An address, or the argument's bytes if they are eight.
    pub value: u64,
}

impl Slot {
    #[inline(always)]
    pub fn set_argument(&self, index: usize, setting: Setting) {
        if index < MOST_ARGUMENTS {
            let mut block = self.arguments.get_or_init(Box::default);
            for _ in 0..index / BLOCK {
                block = block.next.get_or_init(Box::default);
            }
            let Setting { function, bytes, has_pointer, value } = setting;
            let head =
                u64::from(bytes) << 32 | (function as u64) << 2 | u64::from(has_pointer) << 1;
            let words = &block.settings[index % BLOCK];
            words[0].store(head | 1, Relaxed);
            words[1].store(value, Relaxed);
        }
    }

    fn words(&self) -> impl Iterator<Item = &[AtomicU64; 2]> {
        successors(self.arguments.get(), |block| block.next.get()).flat_map(|it| &it.settings)
    }

    /// The arguments that are set, with their indices.
    pub fn arguments(&self) -> impl Iterator<Item = (usize, Setting)> {
        self.words().enumerate().filter_map(|(index, words)| {
            let [head, value] = words.each_ref().map(|word| word.load(Relaxed));
            let (function, bytes) =
                (Function::ALL[(head as u32 >> 2) as usize], (head >> 32) as u32);
            (head != 0)
                .then_some((index, Setting { function, bytes, has_pointer: head & 2 != 0, value }))
        })
    }

    pub fn free(&self) {
        self.handle.store(0, Release);
    }
}

pub struct Slots(Box<[Link<Slot>]>);

impl Default for Slots {
    fn default() -> Self {
        Self(std::iter::repeat_with(Link::new).take(CHAINS).collect())
    }
}

impl Slots {
    #[inline(always)]
    fn chain(&self, handle: u64) -> &Link<Slot> {
        &self.0[(scatter(handle as usize) >> 40) % CHAINS]
    }

    #[inline(always)]
    pub fn find(&self, object: Object, handle: u64) -> Option<&Slot> {
        let mut slot = self.chain(handle).get().filter(|_| handle != 0)?;
        while slot.handle.load(Acquire) != handle || slot.object.load(Relaxed) != object as u8 {
            slot = slot.next.get()?;
        }
        Some(slot)
    }

    /// A slot for a new object, with no argument set.
    pub fn take(&self, object: Object, handle: u64, references: u32) -> &Slot {
        self.find(object, handle).inspect(|stale| stale.free());
        let mut slot = self.chain(handle).get_or_init(Box::default);
        while slot.handle.load(Relaxed) != 0 {
            slot = slot.next.get_or_init(Box::default);
        }
        slot.words().for_each(|words| words[0].store(0, Relaxed));
        slot.references.store(references, Relaxed);
        slot.object.store(object as u8, Relaxed);
        slot.handle.store(handle, Release);
        slot
    }
}
