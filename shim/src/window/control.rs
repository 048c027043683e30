//! What a program calls to switch its own recording: `clweave_start`, `clweave_stop`, and the blocks
//! of the Python package.

use super::{Windows, unmuted};
use crate::thread::{self, Local};
use crate::{lock, memory, os, process};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};

/// The switch's position when the program last started or stopped, and which it did. A forked child
/// inherits both.
static CHOSEN_AT: AtomicU64 = AtomicU64::new(u64::MAX);
static HAS_STARTED: AtomicBool = AtomicBool::new(false);

/// Whether the program has asked to be recorded, unless the switch has been turned since.
pub fn own_choice(position: u64) -> Option<bool> {
    (CHOSEN_AT.load(SeqCst) == position).then(|| HAS_STARTED.load(SeqCst))
}

/// Gives the default if the whole run is recorded, or if a signal handler has interrupted a call.
fn with_windows<T: Default>(work: impl FnOnce(&Windows, &Local) -> T) -> T {
    let (_errno, mut result) = (os::Errno::keep(), None);
    if process::existing().is_some() || process::records_a_part() {
        thread::run_unrecorded(|local| {
            result = process::get().windows.as_ref().map(|windows| work(windows, local));
        });
    }
    result.unwrap_or_default()
}

/// Only atomics are used if a signal handler has interrupted a call. The next call does the rest.
fn switch(on: bool) {
    let is_done = with_windows(|windows, local| {
        windows.choose(on);
        if !on {
            windows.pause_now(local);
        }
        true
    });
    if !is_done && let Some(windows) = process::existing().and_then(|it| it.windows.as_ref()) {
        windows.choose(on);
    }
}

impl Windows {
    fn choose(&self, on: bool) {
        HAS_STARTED.store(on, SeqCst);
        CHOSEN_AT.store(self.switch.position.load(SeqCst), SeqCst);
        self.requests.fetch_add(1, SeqCst);
        self.switch.starts.fetch_add(on.into(), SeqCst);
    }

    /// Does not leave that to the next call, before which the program may start again.
    fn pause_now(&self, local: &Local) {
        if lock(&self.state).is_recorded {
            unmuted(local, |thread| self.pause_if_due(&mut lock(&self.state), thread));
            self.requests.fetch_add(1, SeqCst);
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn clweave_shim_start() {
    switch(true)
}

#[unsafe(no_mangle)]
pub extern "C" fn clweave_shim_stop() {
    switch(false)
}

/// Records until the block's end, whatever the switch says. Gives the number of its first part, or
/// 0 if the process keeps no table.
#[unsafe(no_mangle)]
pub extern "C" fn clweave_shim_block_begin() -> u64 {
    with_windows(|windows, _| {
        let mut state = lock(&windows.state);
        state.blocks += 1;
        windows.wants_part.store(true, SeqCst);
        windows.requests.fetch_add(1, SeqCst);
        u64::from(process::get().sink.part()) + 1
    })
}

/// Collects the times of the commands that have finished, and gives the number of the block's last
/// part. That is below the first if the block had no call.
#[unsafe(no_mangle)]
pub extern "C" fn clweave_shim_block_end() -> u64 {
    with_windows(|windows, local| {
        let process = process::get();
        process.sweeper.look_now(process, local);
        let last = {
            let mut state = lock(&windows.state);
            state.blocks = state.blocks.saturating_sub(1);
            windows.ask_for_part();
            process.sink.part()
        };
        windows.pause_now(local);
        local.seal();
        last.into()
    })
}

/// The path of the process's log as a C string, or NULL.
#[unsafe(no_mangle)]
pub extern "C" fn clweave_shim_log() -> u64 {
    with_windows(|_, _| process::get().sink.c_path().map_or(0, |path| path.as_ptr() as u64))
}

/// Removes the parts with lower numbers.
#[unsafe(no_mangle)]
pub extern "C" fn clweave_shim_drop(before: u64) {
    with_windows(|_, _| process::get().sink.drop_parts(before.try_into().unwrap_or(u32::MAX)))
}

/// Gives a setting a value that children do not inherit. The result is -1 if that is too late.
///
/// # Safety
/// Both are C strings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clweave_shim_configure(name: u64, value: u64) -> i32 {
    // SAFETY: promised by the caller.
    let [name, value] = [name, value].map(|text| unsafe { memory::string(text) });
    if process::configure(name, value) { 0 } else { -1 }
}
