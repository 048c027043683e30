//! `--watch-host-data`: hashes the host memory under a non-blocking write, and again whenever
//! the program may be about to learn that the write is done.

use super::Held;
use crate::call::Call;
use crate::log::Fields;
use crate::process::Process;
use crate::thread::Local;
use crate::wire::{Action, Function::*, Kind, Role, Side, Tag};
use crate::{clock, os};
use opencl_sys::{CL_COMPLETE, CL_IMAGE_ELEMENT_SIZE};
use std::ops::Range;

/// Rows of host memory.
#[derive(Clone, Copy)]
pub struct Rows {
    start: u64,
    /// Bytes, rows and slices.
    extent: [u64; 3],
    row_pitch: u64,
    slice_pitch: u64,
}

/// The host's side of a pending transfer.
pub enum Watch {
    /// A write's source, and its hash at the enqueue.
    Write(Rows, u32),
    /// A read's target: what changes there is the driver's doing.
    Read(Range<u64>),
}

impl Rows {
    /// The host's side of a read or a write.
    fn of(call: &Call, host: Side, device: Side) -> Option<Self> {
        let start = Some(call.get(Role::Ptr(host))).filter(|&address| address != 0)?;
        let mut extent = match call.function.position(Role::Extent) {
            Some(place) => call.lent(place).get::<[u64; 3]>(0)?,
            None => [call.get(Role::Bytes), 1, 1],
        };
        if matches!(call.function, clEnqueueReadImage | clEnqueueWriteImage) {
            let image = Some(call.get(Role::Mem(device))).filter(|&image| image != 0)?;
            extent[0] = extent[0].checked_mul(call.route.info(
                clGetImageInfo,
                image,
                CL_IMAGE_ELEMENT_SIZE,
            )?)?;
        }
        let pitch = |role, tight| Some(call.get(role)).filter(|&pitch| pitch != 0).unwrap_or(tight);
        let row_pitch = pitch(Role::RowPitch(host), extent[0]);
        let slice_pitch = pitch(Role::SlicePitch(host), row_pitch.checked_mul(extent[1])?);
        let rows = Self { start, extent, row_pitch, slice_pitch };
        let [x, y, z] = call.lent_as(Role::Origin(host)).get::<[u64; 3]>(0).unwrap_or_default();
        Some(Self { start: rows.row(y, z).wrapping_add(x), ..rows })
            .filter(|_| !extent.contains(&0))
    }

    fn row(&self, y: u64, z: u64) -> u64 {
        self.start
            .wrapping_add(y.wrapping_mul(self.row_pitch))
            .wrapping_add(z.wrapping_mul(self.slice_pitch))
    }

    fn span(&self) -> Range<u64> {
        self.start..self.row(self.extent[1] - 1, self.extent[2] - 1).wrapping_add(self.extent[0])
    }

    /// `None` if the memory cannot be read: the program may have freed it.
    fn hash(&self) -> Option<u32> {
        const BLOCK: u64 = 64 << 10;
        let [width, rows, slices] = self.extent;
        let mut hasher = crc32fast::Hasher::new();
        let mut block = vec![0; width.min(BLOCK) as usize];
        for row in (0..slices).flat_map(|z| (0..rows).map(move |y| self.row(y, z))) {
            for done in (0..width).step_by(BLOCK as usize) {
                let part = &mut block[..(width - done).min(BLOCK) as usize];
                os::read_memory(row.wrapping_add(done), part).then(|| hasher.update(part))?;
            }
        }
        Some(hasher.finalize())
    }
}

impl Watch {
    /// Looks at the writes that this enqueue bears on, and watches it if it is a pending transfer.
    pub fn begin(process: &Process, call: &Call, blocking: bool) -> Option<Box<Self>> {
        if blocking {
            check_host_data(process, call.local, None);
        }
        match call.function.action() {
            Action::Enqueue(Kind::Read) => {
                let span = Rows::of(call, Side::Dst, Side::Src)?.span();
                check_host_data(process, call.local, Some(&span));
                (!blocking).then(|| Box::new(Self::Read(span)))
            }
            Action::Enqueue(Kind::Write) if !blocking => {
                let rows = Rows::of(call, Side::Src, Side::Dst)?;
                if is_being_read_into(process, &rows.span()) {
                    return None;
                }
                let hash = rows.hash();
                if hash.is_none() {
                    process.remark("The host data of some writes could not be read, so --watch-host-data passed over them.");
                }
                Some(Box::new(Self::Write(rows, hash?)))
            }
            _ => None,
        }
    }
}

fn overlap(one: &Range<u64>, other: &Range<u64>) -> bool {
    one.start < other.end && other.start < one.end
}

fn is_being_read_into(process: &Process, span: &Range<u64>) -> bool {
    let mut found = false;
    process.queues.visit(usize::MAX, |queue| {
        let fills = |held: &Held| matches!(held.watch.as_deref(), Some(Watch::Read(read)) if overlap(read, span));
        found |= crate::lock(&queue.pending).held.iter().any(fills);
    });
    found
}

/// Looks at every watched write, or takes a last look at those that a read is about to overwrite.
pub fn check_host_data(process: &Process, local: &Local, overwritten: Option<&Range<u64>>) {
    if !process.settings.watch_host_data || local.callbacks.get() != 0 {
        return;
    }
    let _errno = os::Errno::keep();
    process.queues.visit(usize::MAX, |queue| {
        process.queues.with_list(queue, |held| {
            let Some(Watch::Write(rows, _)) = held.watch.as_deref() else { return };
            if overwritten.is_none_or(|span| overlap(span, &rows.span())) {
                let event = held.event;
                held.note_change(local, || {
                    queue.route.status(event).is_some_and(|status| status > CL_COMPLETE)
                });
                held.watch.take_if(|_| overwritten.is_some());
            }
        });
    });
}

impl Held {
    /// If the data under a watched write has changed, records that once.
    pub(super) fn note_change(&mut self, local: &Local, is_pending: impl FnOnce() -> bool) {
        let changed = |watch: &mut Box<Watch>| matches!(**watch, Watch::Write(rows, hash) if rows.hash() != Some(hash));
        if self.watch.take_if(changed).is_some() {
            let (seen, pending) = (clock::tick(), is_pending());
            local.with(|thread| {
                thread.chunk.write(Tag::HostDataChanged, Fields::bound(4, 0), |fields| {
                    fields.time(seen);
                    fields.command(self.thread, self.enqueue);
                    fields.byte(pending.into());
                });
            });
        }
    }
}
