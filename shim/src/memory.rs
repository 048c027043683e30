//! Reads and writes through the pointers that the program passes. Each type knows how much memory
//! is behind its pointer, and its lifetime is that of the call.
//!
//! None is a reference: the program may pass the same memory twice, as an event's place and as its
//! wait list, and a packed structure may leave it unaligned.

use opencl_sys::{CL_INVALID_VALUE, CL_SUCCESS};
use std::cell::Cell;
use std::ffi::CStr;
use std::marker::PhantomData;
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// An array of handles or sizes.
#[derive(Clone)]
pub struct Words<'a> {
    next: *const u64,
    left: usize,
    memory: PhantomData<&'a [Cell<u64>]>,
}

impl Words<'_> {
    /// A wrong count often comes with a NULL list, of which the driver then reads nothing.
    ///
    /// # Safety
    /// For the lifetime, `address` is NULL or that of `count` words.
    #[inline(always)]
    pub unsafe fn new(address: u64, count: usize) -> Self {
        Self { next: address as _, left: if address == 0 { 0 } else { count }, memory: PhantomData }
    }

    /// A property list, with its closing 0.
    ///
    /// # Safety
    /// For the lifetime, `address` is NULL or that of such a list.
    pub unsafe fn properties(address: u64) -> Self {
        const MOST_WORDS: usize = 128;
        // SAFETY: promised by the caller, and nothing is read past the closing 0.
        unsafe {
            let word = |index: usize| (address as *const u64).add(index).read_unaligned();
            let mut at = 0;
            while address != 0 && at < MOST_WORDS && word(at) != 0 {
                let is_list = crate::wire::is_list_property(word(at));
                at += 2;
                while is_list && at < MOST_WORDS && word(at - 1) != 0 {
                    at += 1;
                }
            }
            Self::new(address, at + 1)
        }
    }
}

impl Iterator for Words<'_> {
    type Item = u64;

    #[inline(always)]
    fn next(&mut self) -> Option<u64> {
        self.left = self.left.checked_sub(1)?;
        // SAFETY: promised to `new`.
        let word = unsafe { self.next.read_unaligned() };
        self.next = self.next.wrapping_add(1);
        Some(word)
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl ExactSizeIterator for Words<'_> {}

/// Where a call puts one value, or NULL.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Out<'a, T>(*mut T, PhantomData<&'a Cell<T>>);

impl<T: FromBytes> Out<'_, T> {
    /// # Safety
    /// For the lifetime, `address` is NULL or that of a `T` which may be written.
    #[inline(always)]
    pub unsafe fn new(address: u64) -> Self {
        Self(address as _, PhantomData)
    }

    #[inline(always)]
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    #[inline(always)]
    pub fn get(&self) -> Option<T> {
        // SAFETY: promised to `new`, and any bytes are a `T`.
        (!self.is_null()).then(|| unsafe { self.0.read_unaligned() })
    }

    pub fn set(&self, value: T) {
        if !self.is_null() {
            // SAFETY: promised to `new`.
            unsafe { self.0.write_unaligned(value) }
        }
    }
}

/// Where a `clGet...Info` call puts its answer, and the answer's size.
pub struct Answer<'a> {
    address: u64,
    room: usize,
    size: Out<'a, usize>,
}

impl<'a> Answer<'a> {
    /// # Safety
    /// For the lifetime, `address` is NULL or that of `room` bytes which may be written.
    #[inline(always)]
    pub unsafe fn new(address: u64, room: usize, size: Out<'a, usize>) -> Self {
        Self { address, room, size }
    }

    /// The answer as one value; NULL if there is no room for that.
    #[inline(always)]
    pub fn value<T: FromBytes>(&self) -> Out<'a, T> {
        // SAFETY: promised to `new`.
        unsafe { Out::new(if self.room >= size_of::<T>() { self.address } else { 0 }) }
    }

    /// Answers as a driver would, and gives the error code.
    pub fn write(&self, answer: &(impl IntoBytes + Immutable + ?Sized)) -> i32 {
        let bytes = answer.as_bytes();
        if self.address != 0 {
            if self.room < bytes.len() {
                return CL_INVALID_VALUE;
            }
            // SAFETY: promised to `new`.
            unsafe { std::ptr::copy(bytes.as_ptr(), self.address as _, bytes.len()) };
        }
        self.size.set(bytes.len());
        CL_SUCCESS
    }
}

/// The bytes of a C string, cut to a length that keeps a record small.
///
/// # Safety
/// For the lifetime, `address` is NULL or that of a C string which does not change.
pub unsafe fn text<'a>(address: u64) -> Option<&'a [u8]> {
    // SAFETY: promised by the caller.
    let bytes = (address != 0).then(|| unsafe { string(address) })?;
    Some(&bytes[..bytes.len().min(crate::wire::LONGEST_TEXT)])
}

/// # Safety
/// As for [`text`].
pub unsafe fn string<'a>(address: u64) -> &'a [u8] {
    // SAFETY: promised by the caller.
    if address == 0 { &[] } else { unsafe { CStr::from_ptr(address as _) }.to_bytes() }
}

/// # Safety
/// For the lifetime, `address` is NULL or that of so many bytes which do not change.
pub unsafe fn bytes<'a>(address: u64, length: u64) -> &'a [u8] {
    if address == 0 {
        &[]
    } else {
        // SAFETY: promised by the caller.
        unsafe { std::slice::from_raw_parts(address as _, length as _) }
    }
}
