//! A call's arguments, by role. The API table says what each points to and how much of it there
//! is, so this is the one place that turns an argument into memory.
//!
//! For a function that is known at compile time, a role costs nothing: its index is a constant.

use crate::arch::Frame;
use crate::memory::{self, Answer, Out, Words};
use crate::route::Route;
use crate::wire::{Function, Function::*, MAX_ARGUMENTS, Object, Role};
use opencl_sys::{CL_BUFFER_CREATE_TYPE_REGION, cl_image_desc};
use std::cell::Cell;
use std::marker::PhantomData;

/// A function's address, with arguments that suit it and whose pointers hold for the lifetime.
#[derive(Clone, Copy)]
pub struct Arguments<'a> {
    function: Function,
    target: usize,
    values: [u64; MAX_ARGUMENTS],
    memory: PhantomData<&'a ()>,
}

/// Calls a function of the API.
///
/// # Safety
/// `target` is that function, and the arguments suit it.
#[inline(always)]
pub unsafe fn invoke(function: Function, target: usize, values: &[u64; MAX_ARGUMENTS]) -> u64 {
    macro_rules! word {
        ($index:literal) => {
            u64
        };
    }
    macro_rules! pass {
        ($($index:literal)*) => {
            std::mem::transmute::<usize, extern "system" fn($(word!($index)),*) -> u64>(target)(
                $(values.get($index).copied().unwrap_or(0)),*
            )
        };
    }
    const { assert!(MAX_ARGUMENTS <= 20, "`invoke` must pass more words") };
    // SAFETY: in each 64-bit convention a callee ignores words past its own arguments, and the
    // upper half of a narrow one.
    unsafe {
        match function.signature().roles.len() {
            ..=6 => pass!(0 1 2 3 4 5),
            7..=14 => pass!(0 1 2 3 4 5 6 7 8 9 10 11 12 13),
            15.. => pass!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19),
        }
    }
}

impl<'a> Arguments<'a> {
    /// # Safety
    /// `frame` is that of a call of `function`, and `target` is such a function.
    #[inline(always)]
    pub unsafe fn new(function: Function, target: usize, frame: Frame<'a>) -> Self {
        let mut values = [0; MAX_ARGUMENTS];
        for (index, value) in values.iter_mut().enumerate().take(function.signature().roles.len()) {
            // SAFETY: the table gives the function this many arguments.
            *value = unsafe { frame.argument(index) };
        }
        Self { function, target, values, memory: PhantomData }
    }

    #[inline(always)]
    pub fn invoke(&self) -> u64 {
        // SAFETY: promised to `new`, and kept by each change below.
        unsafe { invoke(self.function, self.target, &self.values) }
    }

    #[inline(always)]
    pub fn function(&self) -> Function {
        self.function
    }

    /// Tells the compiler which function this is, if it knows `function`. It loses sight of that
    /// across any call that is not inlined, and then looks up every role at run time.
    #[inline(always)]
    pub fn recall(&self, function: Function) {
        assert!(self.function == function);
    }

    #[inline(always)]
    pub fn has(&self, role: Role) -> bool {
        self.function.position(role).is_some()
    }

    /// The first argument with a role.
    #[inline(always)]
    pub fn find(&self, role: Role) -> Option<u64> {
        self.function.position(role).map(|index| self.values[index])
    }

    /// The same; 0 if there is none.
    #[inline(always)]
    pub fn get(&self, role: Role) -> u64 {
        self.find(role).unwrap_or(0)
    }

    #[inline(always)]
    pub fn is_blocking(&self) -> bool {
        self.get(Role::Blocking) as u32 != 0
    }

    /// What the argument with a role points to; nothing if there is none, or it is no array.
    #[inline(always)]
    pub fn words(&self, role: Role) -> Words<'a> {
        self.words_at(self.function.position(role).unwrap_or(MAX_ARGUMENTS))
    }

    /// An origin or an extent.
    pub fn triple(&self, role: Role) -> Option<[u64; 3]> {
        let mut words = self.words(role);
        Some([words.next()?, words.next()?, words.next()?])
    }

    pub fn text(&self) -> Option<&'a [u8]> {
        self.text_at(self.function.position(Role::Text)?)
    }

    /// The same text, however long it is; empty if there is none.
    pub fn whole_text(&self) -> &'a [u8] {
        // SAFETY: that is what the role means.
        unsafe { memory::string(self.get(Role::Text)) }
    }

    #[inline(always)]
    pub fn answer(&self) -> Answer<'a> {
        let (address, room) = (self.get(Role::Answer), self.get(Role::AnswerSize) as usize);
        // SAFETY: that is what the three roles mean.
        unsafe { Answer::new(address, room, Out::new(self.get(Role::SizeOut))) }
    }

    /// The pieces of source, or the binaries, that a program is made from.
    ///
    /// # Safety
    /// The driver has accepted the call, so that no piece is NULL or shorter than its length.
    pub unsafe fn code(&self) -> Vec<&'a [u8]> {
        let [_, first, second, third, fourth, ..] = self.values;
        // SAFETY: that is what these functions' arguments mean.
        unsafe {
            let (pieces, lengths) = match self.function {
                clCreateProgramWithSource => (second, third),
                clCreateProgramWithBinary => (fourth, third),
                clCreateProgramWithIL | clCreateProgramWithILKHR => {
                    return vec![memory::bytes(first, second)];
                }
                _ => return Vec::new(),
            };
            let [pieces, mut lengths] =
                [pieces, lengths].map(|list| Words::new(list, first as u32 as usize));
            let piece = |start| match lengths.next().unwrap_or(0) {
                0 if self.function == clCreateProgramWithSource => memory::string(start),
                length => memory::bytes(start, length),
            };
            pieces.map(piece).collect()
        }
    }

    // By index, for the log, which goes through all the arguments of a row.

    #[inline(always)]
    pub fn at(&self, index: usize) -> u64 {
        self.values[index]
    }

    #[inline(always)]
    pub fn words_at(&self, index: usize) -> Words<'a> {
        let role = self.function.signature().roles.get(index).copied().unwrap_or(Role::Skip);
        let address = self.values.get(index).copied().unwrap_or(0);
        let narrow = |value: u64| value as u32 as usize;
        let count = match role {
            // The table does not compile unless that is its count.
            Role::List(_) | Role::ListOut => narrow(self.values[index - 1]),
            Role::WorkOffset | Role::GlobalSize | Role::LocalSize => {
                // A driver refuses more dimensions than it has before it reads any.
                Some(narrow(self.get(Role::Count))).filter(|&count| count <= 3).unwrap_or(0)
            }
            Role::SubRange if self.get(Role::U32) as u32 == CL_BUFFER_CREATE_TYPE_REGION => 2,
            Role::Origin(_) | Role::Extent => 3,
            Role::Words => narrow(self.get(Role::Bytes)) / size_of::<u64>(),
            Role::ArgValue => usize::from(self.get(Role::Bytes) == size_of::<u64>() as u64),
            Role::ImageDescription => size_of::<cl_image_desc>() / size_of::<u64>(),
            // SAFETY: that is what the role means.
            Role::Properties => return unsafe { Words::properties(address) },
            _ => 0,
        };
        // SAFETY: the API has the driver read that many.
        unsafe { Words::new(address, count) }
    }

    #[inline(always)]
    pub fn text_at(&self, index: usize) -> Option<&'a [u8]> {
        let is_text = self.function.signature().roles[index] == Role::Text;
        // SAFETY: that is what the role means.
        is_text.then(|| unsafe { memory::text(self.values[index]) })?
    }
}

/// For each role that points to one value: a way to it, and a way to have the driver fill in one of
/// ours instead.
macro_rules! outputs {
    ($($role:ident: $value:ty, $get:ident $(, $with:ident)?;)*) => {
        impl<'a> Arguments<'a> {$(
            #[inline(always)]
            pub fn $get(&self) -> Out<'a, $value> {
                // SAFETY: that is what the role means.
                unsafe { Out::new(self.get(Role::$role)) }
            }

            $(#[inline(always)]
            pub fn $with(self, ours: &'a Cell<$value>) -> Self {
                self.with(Role::$role, ours.as_ptr() as u64)
            })?
        )*}
    };
}

outputs! {
    EventOut: u64, event_out, with_event_out;
    ErrorOut: i32, error_out, with_error_out;
    CountOut: u32, count_out, with_count_out;
    FlagsOut: u64, flags_out;
}

/// Changes. Memory of ours shortens the lifetime to its own. A role that the function lacks is
/// passed over.
impl<'a> Arguments<'a> {
    #[inline(always)]
    fn with(mut self, role: Role, value: u64) -> Self {
        if let Some(index) = self.function.position(role) {
            self.values[index] = value;
        }
        self
    }

    pub fn with_flags(self, flags: u64) -> Self {
        self.with(Role::Flags, flags)
    }

    /// `list` ends in a pair of zeros.
    pub fn with_properties(self, list: &'a [[u64; 2]]) -> Self {
        assert_eq!(list.last(), Some(&[0; 2]));
        self.with(Role::Properties, list.as_ptr() as u64)
    }

    /// The same query, for the size of its answer alone.
    pub fn for_size_only(self, size: &'a Cell<usize>) -> Self {
        self.with(Role::AnswerSize, 0)
            .with(Role::Answer, 0)
            .with(Role::SizeOut, size.as_ptr() as u64)
    }

    pub fn with_answer(self, room: &'a [Cell<u8>]) -> Self {
        self.with(Role::AnswerSize, room.len() as u64).with(Role::Answer, room.as_ptr() as u64)
    }

    pub fn with_text(self, text: &'a std::ffi::CStr) -> Self {
        self.with(Role::Text, text.as_ptr() as u64)
    }

    /// User data that came without a callback stays, for the driver to refuse.
    pub fn without_callback(self) -> Self {
        let has_one = self.function.callback().is_some_and(|(index, _)| self.values[index] != 0);
        // SAFETY: the driver calls nothing.
        if has_one { unsafe { self.with_callback(std::ptr::null(), 0) } } else { self }
    }

    /// # Safety
    /// The driver may call `callback` with `user_data` whenever it would have called the program's.
    pub unsafe fn with_callback(self, callback: *const (), user_data: u64) -> Self {
        let Some((_, kind)) = self.function.callback() else { return self };
        self.with(Role::Notify(kind), callback as u64).with(Role::UserData, user_data)
    }

    /// An OpenCL 1.1 marker call as its 1.2 form, if the loader has that.
    #[inline(always)]
    pub fn in_modern_form(&self, route: &Route) -> Option<Self> {
        let function = match self.function {
            clEnqueueMarker => clEnqueueMarkerWithWaitList,
            clEnqueueBarrier | clEnqueueWaitForEvents => clEnqueueBarrierWithWaitList,
            _ => return None,
        };
        let empty = Self { function, target: route.target(function)?, values: [0; _], ..*self };
        let roles =
            [Role::Of(Object::Queue), Role::Count, Role::List(Object::Event), Role::EventOut];
        Some(roles.into_iter().fold(empty, |modern, role| modern.with(role, self.get(role))))
    }
}
