//! The host memory that a write takes its bytes from, and a hash of it.

use crate::call::Call;
use crate::driver;
use crate::os::Memory;
use crate::wire::{Role, Side};
use opencl_sys::CL_IMAGE_ELEMENT_SIZE;

/// A sample is this many pieces of this many bytes. Each piece costs the kernel a page look-up.
const PIECES: usize = 4;
const PIECE: usize = 256;

/// Rows of host memory.
#[derive(Clone, Copy)]
pub struct Source {
    pub start: u64,
    /// Bytes, rows and slices.
    extent: [u64; 3],
    row_pitch: u64,
    slice_pitch: u64,
    every_byte: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Contents {
    Hash(u32),
    /// The memory is not there: the program may have freed it.
    Gone,
}

impl Source {
    /// One run of bytes, unless it is empty.
    pub fn linear(start: u64, bytes: u64, every_byte: bool) -> Option<Self> {
        let (extent, row_pitch, slice_pitch) = ([bytes, 1, 1], bytes, bytes);
        (bytes != 0).then_some(Self { start, extent, row_pitch, slice_pitch, every_byte })
    }

    /// The source of a write that the driver has accepted.
    pub fn of(call: &Call, every_byte: bool) -> Option<Self> {
        let arguments = &call.arguments;
        let mut extent = match arguments.has(Role::Extent) {
            true => arguments.triple(Role::Extent)?,
            false => [arguments.get(Role::Bytes), 1, 1],
        };
        let given = |role| Some(arguments.get(role)).filter(|&pitch| pitch != 0);
        let (row_pitch, slice_pitch) =
            (given(Role::RowPitch(Side::Src)), given(Role::SlicePitch(Side::Src)));
        // Only an image has an origin and no pitches.
        if arguments.has(Role::Origin(Side::Dst)) && !arguments.has(Role::RowPitch(Side::Dst)) {
            // A sample asks nothing, and keeps to what elements of a single byte would cover.
            if every_byte {
                let image = arguments.get(Role::Mem(Side::Dst));
                // SAFETY: the program's call writes to it.
                let image = unsafe { driver::Memory::new(call.route, image) };
                let element = image.image_info(CL_IMAGE_ELEMENT_SIZE)?;
                extent[0] = extent[0].checked_mul(element)?;
            }
            // In an array of rows, drivers differ on which pitch lies between them.
            if extent[2] == 1 && slice_pitch.is_some() && slice_pitch != row_pitch {
                extent[1] = 1;
            }
        }
        let [width, rows, slices] = extent;
        let row_pitch = row_pitch.unwrap_or(width);
        let slice_pitch = slice_pitch.or(row_pitch.checked_mul(rows))?;
        let bytes = width.checked_mul(rows)?.checked_mul(slices).filter(|&bytes| bytes != 0)?;
        let start = arguments.get(Role::Ptr(Side::Src));
        let source = Self { start, extent, row_pitch, slice_pitch, every_byte };
        let [x, y, z] = arguments.triple(Role::Origin(Side::Src)).unwrap_or([0; 3]);
        let source = Self { start: source.row_address(y, z).wrapping_add(x), ..source };
        Some(if source.length() == bytes {
            Self { extent: [bytes, 1, 1], ..source }
        } else {
            source
        })
    }

    fn row_address(&self, y: u64, z: u64) -> u64 {
        self.start
            .wrapping_add(y.wrapping_mul(self.row_pitch))
            .wrapping_add(z.wrapping_mul(self.slice_pitch))
    }

    /// Where a row begins, counting through all slices.
    fn row(&self, row: u64) -> u64 {
        self.row_address(row % self.extent[1], row / self.extent[1])
    }

    /// From its first byte to its last, gaps included.
    pub fn length(&self) -> u64 {
        let [width, rows, slices] = self.extent;
        self.row(rows * slices - 1).wrapping_add(width).wrapping_sub(self.start)
    }

    /// `None` if the system refuses to read it.
    pub fn contents(&self, memory: Memory) -> Option<Contents> {
        let mut hasher = crc32fast::Hasher::new();
        let whole = if self.every_byte {
            self.hash_all(memory, &mut hasher)
        } else {
            self.hash_sample(memory, &mut hasher)
        };
        Some(if whole? { Contents::Hash(hasher.finalize()) } else { Contents::Gone })
    }

    /// All of a small source; else its two ends and two pieces between, in one system call.
    fn hash_sample(&self, memory: Memory, hasher: &mut crc32fast::Hasher) -> Option<bool> {
        let [width, rows, slices] = self.extent;
        let mut room = [0; PIECES * PIECE];
        let is_small = rows * slices == 1 && width <= room.len() as u64;
        let piece = width.min(PIECE as u64);
        let sample = &mut room[..if is_small { width as usize } else { PIECES * piece as usize }];
        let whole = if is_small {
            memory.read([self.start], sample)
        } else {
            let last = u128::from(width * rows * slices - 1);
            let address = |index| {
                let byte = (last * index as u128 / (PIECES - 1) as u128) as u64;
                self.row(byte / width).wrapping_add((byte % width).min(width - piece))
            };
            memory.read::<PIECES>(std::array::from_fn(address), sample)
        };
        hasher.update(sample);
        whole
    }

    fn hash_all(&self, memory: Memory, hasher: &mut crc32fast::Hasher) -> Option<bool> {
        const BLOCK: u64 = 64 << 10;
        let [width, rows, slices] = self.extent;
        let mut block = vec![0; width.min(BLOCK) as usize];
        for row in (0..rows * slices).map(|row| self.row(row)) {
            for done in (0..width).step_by(BLOCK as usize) {
                let part = &mut block[..(width - done).min(BLOCK) as usize];
                if !memory.read([row.wrapping_add(done)], part)? {
                    return Some(false);
                }
                hasher.update(part);
            }
        }
        Some(true)
    }
}
