//! Reads and writes through the pointers that the program passes.

use std::ffi::CStr;

/// An address that an OpenCL argument promises to be NULL or valid for its declared type.
#[derive(Clone, Copy)]
pub struct Lent(u64);

impl Lent {
    /// # Safety
    /// Until the call returns, `address` is NULL or valid for every access made through the result.
    #[inline(always)]
    pub unsafe fn new(address: u64) -> Self {
        Self(address)
    }

    #[inline(always)]
    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    /// The element in that place, or `None` for NULL.
    #[inline(always)]
    pub fn get<T: Copy>(self, place: usize) -> Option<T> {
        // SAFETY: promised to `new`. A packed structure may leave it unaligned.
        (!self.is_null()).then(|| unsafe { (self.0 as *const T).add(place).read_unaligned() })
    }

    /// Writes the element in that place, unless the address is NULL.
    pub fn set<T: Copy>(self, place: usize, value: T) {
        if !self.is_null() {
            // SAFETY: as for `get`.
            unsafe { (self.0 as *mut T).add(place).write_unaligned(value) }
        }
    }

    /// The first `count` words; none for NULL.
    pub fn words(self, count: usize) -> impl Iterator<Item = u64> {
        (0..count).map_while(move |place| self.get(place))
    }

    /// How many words a property list has, its closing 0 included.
    pub fn property_words(self) -> usize {
        const MOST_PAIRS: usize = 64;
        let open = |pair: &usize| self.get::<u64>(pair * 2).is_some_and(|name| name != 0);
        (0..MOST_PAIRS).take_while(open).count() * 2 + 1
    }

    /// The bytes of a C string, cut to a length that keeps a record small.
    pub fn text(&self) -> Option<&[u8]> {
        const LONGEST: usize = 4096;
        // SAFETY: promised to `new`.
        let bytes = (!self.is_null()).then(|| unsafe { CStr::from_ptr(self.0 as _) }.to_bytes())?;
        Some(&bytes[..bytes.len().min(LONGEST)])
    }
}
