//! Reads the records that exist for the sake of advice.

use super::calls::Open;
use super::handles::Identity;
use super::{Builder, Cursor};
use crate::model::*;
use crate::trace::Fields;
use crate::wire::Tag;

impl Builder<'_> {
    pub fn fact(&mut self, cursor: &Cursor, tag: Tag, fields: &mut Fields) {
        let open = match cursor.open.back() {
            Some(&Open::Call(call, _)) => Some(call),
            _ => None,
        };
        let facts = &mut self.model.facts;
        match (tag, open, cursor.last_returned) {
            (Tag::DeviceMemory, ..) => {
                let [handle, discrete, link] = fields.numbers();
                let device = self.device(cursor.process, handle);
                if discrete != 0 {
                    self.model.facts.discrete.insert(device, Some(link).filter(|&it| it != 0));
                }
            }
            (Tag::KernelLimits, ..) => self.kernel_limits(cursor.process, fields),
            (Tag::ProgramCode, _, Some(call)) => self.program_code(call, fields),
            (Tag::Upload, _, Some(call)) => {
                let sample = fields.number();
                let whole = (!fields.is_empty()).then(|| fields.number());
                facts.uploads.insert(call, Fingerprint { sample, whole });
            }
            (Tag::AbsentPages, Some(call), _) => {
                let [absent, asked] = fields.numbers();
                facts.absent_pages.insert(call, absent.min(asked) as f64 / asked.max(1) as f64);
            }
            (Tag::MapWritten, Some(call), _) => {
                facts.written_words.insert(call, fields.number() as u32);
            }
            _ => {}
        }
    }

    fn kernel_limits(&mut self, process: usize, fields: &mut Fields) {
        let [kernel, device, multiple, largest_group, local_bytes, private_bytes, required] =
            fields.numbers();
        let key = (self.kernel(process, kernel), self.device(process, device));
        let has_required_size = required != 0;
        let limits =
            KernelLimits { multiple, largest_group, local_bytes, private_bytes, has_required_size };
        self.model.facts.limits.insert(key, limits);
    }

    /// Follows each release that succeeded.
    #[inline]
    pub fn end_lifetime(&mut self, process: usize, object: Object, handle: u64, released: CallId) {
        if object != Object::Event
            && let Some(entry) = self.states[process].handles.last(object, handle)
            && let Some(created) = entry.created.filter(|_| entry.released == Some(released))
        {
            self.model.facts.lifetimes.push(Lifetime { object, created, released });
            if let Identity::Memory(memory) = entry.identity {
                self.model.memories[memory].released = entry.given_up;
            }
        }
    }
}
