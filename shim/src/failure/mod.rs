//! Asks the driver what is needed to mend a call that it has refused: its limits, a program's
//! kernels, a build's log. The program sees nothing of that, and a call that succeeds pays nothing.

#[cfg(target_os = "linux")]
mod loader;
mod questions;

use crate::arch::Frame;
use crate::arguments::Arguments;
use crate::driver::Program;
use crate::log::Fields;
use crate::nesting::Inside;
use crate::route::{Binding, Route};
use crate::thread::{self, Local, Thread};
use crate::wire::{Action, Function, Object, Role, Tag};
use crate::{lock, meter, os, process};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Mutex;

/// How often one call is asked about. Once would miss a new kernel at an old one's address.
const REPEATS: u8 = 8;
/// The bytes of answers that a process may record. Each failure counts as at least [`LEAST`].
const BUDGET: usize = 8 << 20;
const LEAST: usize = 2 << 10;

/// The fields of a [`Tag::Answer`].
#[derive(Default)]
pub struct Answer {
    device: u64,
    name: u32,
    text: Vec<u8>,
    numbers: Vec<u64>,
}

impl Answer {
    fn bound(&self) -> usize {
        Fields::bound(4 + self.numbers.len(), self.text.len())
    }
}

/// A call's stack, its error, and its kernel and argument if it has them.
type Key = (u32, Function, i32, u64, u32);

/// What a process has asked so far.
#[derive(Default)]
pub struct Asked(Mutex<(BTreeMap<Key, u8>, usize)>);

impl Asked {
    /// Whether a failure may be asked about. It then counts.
    fn admit(&self, key: Option<Key>) -> bool {
        let (repeats, spent) = &mut *lock(&self.0);
        if *spent >= BUDGET {
            return false;
        }
        if let Some(count) = key.map(|key| repeats.entry(key).or_default()) {
            if *count == REPEATS {
                return false;
            }
            *count += 1;
            *spent += LEAST;
        }
        true
    }

    fn spend(&self, answers: &[Answer]) {
        lock(&self.0).1 += answers.iter().map(Answer::bound).sum::<usize>();
    }
}

thread_local! {
    static IS_ASKING: Cell<bool> = const { Cell::new(false) };
}

/// Whether an error that the driver reports on this thread is about a question of ours.
pub fn is_asking() -> bool {
    IS_ASKING.get()
}

/// Whether any of a function's failures is asked about.
#[inline(always)]
pub fn is_explained(function: Function) -> bool {
    !function.is_probe() && !matches!(function.action(), Action::Retain | Action::Release)
}

/// Follows the record of a failed call's return. `value` is what the call returned.
///
/// # Safety
/// `frame` is that of the call, whose function is `binding`'s.
#[cold]
#[inline(never)]
pub unsafe fn after_call(binding: &Binding, frame: Frame, error: i32, value: u64) {
    let _errno = os::Errno::keep();
    // SAFETY: promised by the caller.
    let call = unsafe { Arguments::new(binding.function, binding.target, frame) };
    let Some(question) = questions::about(binding.function, error) else { return };
    let local = thread::local();
    let (kernel, index) = (call.get(Role::Of(Object::Kernel)), call.get(Role::Index) as u32);
    let site = local.with(|thread| thread.whole_site(frame));
    if may_ask(Some((site, binding.function, error, kernel, index))) {
        meter::lump(local, || {
            // SAFETY: the question is the one for this call's error.
            let answers = ask(local, || unsafe { question.ask(&call, binding.route, value) });
            local.with(|thread| record(thread, 0, &answers));
        });
    }
}

/// The logs of a build that has just called back, if it failed. Its call may have said that all
/// was well.
///
/// # Safety
/// The driver has handed `program` to the callback that is about to run.
pub unsafe fn after_build(route: &Route, program: u64) -> Vec<Answer> {
    let _errno = os::Errno::keep();
    // SAFETY: promised by the caller.
    let program = unsafe { Program::new(route, program) };
    match may_ask(None) {
        true => ask(thread::local(), || questions::build_logs(program, false)),
        false => Vec::new(),
    }
}

fn may_ask(key: Option<Key>) -> bool {
    let process = process::get();
    !process.sink.is_stopped() && process.asked.admit(key)
}

fn ask(local: &Local, questions: impl FnOnce() -> Vec<Answer>) -> Vec<Answer> {
    let (inside, was_asking) = (local.inside.replace(Inside::SHIM), IS_ASKING.replace(true));
    let answers = questions();
    IS_ASKING.set(was_asking);
    local.inside.set(inside);
    process::get().asked.spend(&answers);
    answers
}

/// `registration` is that of a build's callback, or 0 for the call that has just returned.
pub fn record(thread: &mut Thread, registration: u64, answers: &[Answer]) {
    for answer @ Answer { device, name, text, numbers } in answers {
        thread.chunk.write(Tag::Answer, answer.bound(), |fields| {
            [registration, *device, (*name).into()].into_iter().for_each(|it| fields.number(it));
            fields.text(Some(text));
            numbers.iter().for_each(|&number| fields.number(number));
        });
    }
}
