//! Follows a call's stack in a few nanoseconds a frame, by keeping each return address's rule.
//! Wrong or missing tables end the walk, and cannot make it fault.

use super::Memory;
use super::frame_rule::{Address, Base, FrameRule};
use crate::arch::{self, Frame};
use crate::word_map::WordMap;
use std::ops::Range;

/// The main thread's stack may be said to reach as far as the heap, where a fiber's could lie.
const MOST_TRUSTED: usize = 64 << 20;
const WORD: usize = size_of::<usize>();
/// How many bytes of another stack are copied at once. It divides every page size.
const WINDOW: usize = 2048;

/// One thread's.
#[derive(Default)]
pub struct Unwinder {
    rules: WordMap<Option<FrameRule>>,
    own_stack: Option<Range<usize>>,
    /// A copy of part of a fiber's or a signal handler's stack.
    window: Vec<u8>,
    /// Of the last walk, if that stayed on the thread's own stack.
    trail: Trail,
}

/// All that a walk went by.
#[derive(Default, Clone)]
pub struct Trail {
    /// The caller's; 0 for no walk.
    stack_pointer: usize,
    /// The caller's, if a frame was found from it. Other code keeps anything in that register.
    frame_pointer: Option<usize>,
    /// Addresses on the thread's own stack above the call, and what they held.
    words: Vec<(usize, usize)>,
}

impl Trail {
    /// `None` if a walk from this call, on the same thread, would go the same way.
    #[inline(always)]
    pub fn first_difference(&self, call: Frame) -> Option<usize> {
        let (stack_pointer, frame_pointer) = call.caller_pointers();
        if stack_pointer != self.stack_pointer {
            return Some(stack_pointer);
        }
        if self.frame_pointer.is_some_and(|used| used != frame_pointer) {
            return Some(frame_pointer);
        }
        self.words.iter().find_map(|&(address, then)| {
            // SAFETY: it was on the thread's own stack above a call that was just as deep.
            Some(unsafe { (address as *const usize).read_unaligned() }).filter(|&now| now != then)
        })
    }

    pub fn words(&self) -> usize {
        2 * self.words.len()
    }
}

/// Where a walk has its frame pointer from, until it relies on that.
#[derive(Clone, Copy)]
enum Origin {
    Register,
    Saved(usize),
}

/// Reads the stack during one walk.
struct Stack<'a> {
    /// The addresses of the words that are known to be there.
    direct: Range<usize>,
    window: &'a mut Vec<u8>,
    window_start: Option<usize>,
    memory: Memory,
}

impl Stack<'_> {
    #[inline(always)]
    fn word(&mut self, address: usize) -> Option<usize> {
        match self.direct.contains(&address) {
            // SAFETY: it is on the thread's own stack, above the call.
            true => Some(unsafe { (address as *const usize).read_unaligned() }),
            false => self.copied_word(address),
        }
    }

    /// Nothing tells where another stack ends, so the kernel does the reading.
    #[cold]
    fn copied_word(&mut self, address: usize) -> Option<usize> {
        let start = address - address % WINDOW;
        if self.window_start.replace(start) != Some(start) {
            self.window.resize(WINDOW, 0);
            self.memory.read([start as u64], self.window)?.then_some(())?;
        }
        Some(usize::from_ne_bytes(*self.window[address - start..].first_chunk()?))
    }
}

impl Unwinder {
    /// After a library is unloaded, an address may mean something else.
    pub fn forget_code(&mut self) {
        self.rules = WordMap::default();
    }

    /// That of the last walk, if it can be followed again.
    pub fn trail(&self) -> Option<Trail> {
        (self.trail.stack_pointer != 0).then(|| self.trail.clone())
    }

    /// Hands `visit` a call's return address and then its callers', until that gives false.
    #[inline(always)]
    pub fn walk(&mut self, call: Frame, memory: Memory, mut visit: impl FnMut(usize) -> bool) {
        let (mut stack_pointer, mut frame_pointer) = call.caller_pointers();
        let own = self.own_stack.get_or_insert_with(|| {
            let own = super::own_stack();
            own.start.max(own.end.saturating_sub(MOST_TRUSTED))..own.end
        });
        let direct =
            if own.contains(&stack_pointer) { stack_pointer..own.end - (WORD - 1) } else { 0..0 };
        let mut stack = Stack { direct, window: &mut self.window, window_start: None, memory };
        let (trail, mut origin) = (&mut self.trail, Some(Origin::Register));
        trail.words.clear();
        (trail.stack_pointer, trail.frame_pointer) = (stack_pointer, None);
        let mut step = |address| {
            let rule = match self.rules.get(address) {
                Some(&rule) => rule,
                None => learn(&mut self.rules, address),
            }?;
            let at = |Address { base, offset }, caller: usize| {
                let base = match base {
                    Base::StackPointer => stack_pointer,
                    Base::FramePointer => frame_pointer,
                    Base::Caller => caller,
                };
                base.wrapping_add_signed(offset as isize)
            };
            match origin.take_if(|_| rule.needs_frame_pointer()) {
                Some(Origin::Register) => trail.frame_pointer = Some(frame_pointer),
                Some(Origin::Saved(address)) => trail.words.push((address, frame_pointer)),
                None => {}
            }
            let mut read =
                |address| stack.word(address).inspect(|&it| trail.words.push((address, it)));
            let caller = at(rule.caller, 0);
            let caller = if rule.is_indirect { read(caller)? } else { caller };
            // Only a signal handler may be on another stack than its caller.
            (caller > stack_pointer || rule.is_signal).then_some(())?;
            let next = arch::code_address(read(at(rule.return_address, caller))?);
            if let Some(saved) = rule.frame_pointer.map(|saved| at(saved, caller)) {
                (frame_pointer, origin) = (stack.word(saved)?, Some(Origin::Saved(saved)));
            }
            stack_pointer = caller;
            // An interrupted instruction is given as if a call had ended inside it.
            (next as isize > 0).then(|| next + usize::from(rule.is_signal))
        };
        let mut address = Some(call.return_address()).filter(|&address| address != 0);
        while let Some(callee) = address.filter(|&address| visit(address)) {
            address = step(callee);
        }
        if stack.window_start.is_some() {
            self.trail.stack_pointer = 0;
        }
    }
}

#[cold]
#[inline(never)]
fn learn(rules: &mut WordMap<Option<FrameRule>>, address: usize) -> Option<FrameRule> {
    let rule = FrameRule::at(address);
    rules.insert(address, rule);
    rule
}
