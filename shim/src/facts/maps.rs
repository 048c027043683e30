//! How much of a map for writing the host overwrote, from a few words read at the map and again at
//! its unmap. Only a device with memory of its own copies a map's contents out.

use super::{record, wanted};
use crate::call::Call;
use crate::wire::{MAP_WORDS, Role, Tag};
use crate::{lock, meter, os};
use opencl_sys::CL_MAP_WRITE;
use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use zerocopy::IntoBytes;

const LEAST_BYTES: u64 = 256 << 10;
const MOST_OPEN: usize = 64;

type Words = [u32; MAP_WORDS];

struct Open {
    start: u64,
    bytes: u64,
    words: Words,
}

#[derive(Default)]
pub struct Maps(Mutex<VecDeque<Open>>);

/// The first word, the last, and others between them, each at another place in a cache line so that
/// an unwritten field of a structure shows.
fn words(call: &Call, start: u64, bytes: u64) -> Option<Words> {
    let (last, steps) = (bytes / 4 - 1, MAP_WORDS as u64 - 1);
    let word =
        |index: u64| if index == steps { last } else { ((last / steps * index) & !31) + index };
    let addresses: [u64; MAP_WORDS] = std::array::from_fn(|index| start + 4 * word(index as u64));
    let mut words = [0; MAP_WORDS];
    let (memory, mut read) = (call.local.with(|it| it.memory), None);
    meter::lump(call.local, || read = memory.read(addresses, words.as_mut_bytes()));
    read?.then_some(words)
}

pub fn after_map(call: &Call) {
    let (arguments, start) = (&call.arguments, call.value);
    let bytes = arguments.get(Role::Bytes);
    // Until a map is done its memory holds anything. An SVM map returns no address.
    if bytes < LEAST_BYTES
        || arguments.get(Role::Flags) != CL_MAP_WRITE
        || !arguments.is_blocking()
        || !arguments.has(Role::ErrorOut)
    {
        return;
    }
    let Some(facts) = wanted().filter(|it| it.devices.any_discrete.load(Relaxed)) else { return };
    let _errno = os::Errno::keep();
    let Some(words) = words(call, start, bytes) else { return };
    let mut open = lock(&facts.maps.0);
    open.retain(|map| map.start != start);
    if open.len() == MOST_OPEN {
        open.pop_front();
    }
    open.push_back(Open { start, bytes, words });
}

pub fn before_unmap(call: &Call) {
    let Some(facts) = wanted().filter(|it| it.devices.any_discrete.load(Relaxed)) else { return };
    let _errno = os::Errno::keep();
    let start = call.arguments.get(Role::Pointer);
    let map = {
        let mut open = lock(&facts.maps.0);
        open.iter().position(|map| map.start == start).and_then(|index| open.remove(index))
    };
    if let Some(map) = map
        && let Some(now) = words(call, start, map.bytes)
    {
        let changed = (0..MAP_WORDS).filter(|&index| now[index] != map.words[index]);
        record(call, Tag::MapWritten, &[changed.map(|index| 1 << index).sum()]);
    }
}
