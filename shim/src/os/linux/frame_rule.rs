//! How to get from a frame to its caller's, as the unwind tables say for one return address.

use crate::arch::{DWARF_FRAME_POINTER, DWARF_STACK_POINTER};
use gimli::{
    BaseAddresses, CfaRule, EhFrame, EndianSlice, FrameDescriptionEntry, LittleEndian, Reader,
    Register, RegisterRule, UnwindContext, UnwindContextStorage, UnwindExpression, UnwindSection,
    UnwindTableRow,
};
use std::ops::Range;

/// What an address in a frame is counted from.
#[derive(Clone, Copy)]
pub enum Base {
    StackPointer,
    FramePointer,
    /// The caller's stack pointer, which DWARF calls the CFA.
    Caller,
}

#[derive(Clone, Copy)]
pub struct Address {
    pub base: Base,
    pub offset: i32,
}

#[derive(Clone, Copy)]
pub struct FrameRule {
    /// The caller's stack pointer.
    pub caller: Address,
    /// Whether that is only where it is saved, as in a function that realigns its stack.
    pub is_indirect: bool,
    /// Where it is saved.
    pub return_address: Address,
    /// Where the caller's is saved, unless it is still in its register.
    pub frame_pointer: Option<Address>,
    /// Whether the caller was interrupted by a signal, and so made no call.
    pub is_signal: bool,
}

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// A function's entry in the unwind tables.
struct Entry<'a> {
    section: EhFrame<Bytes<'a>>,
    bases: BaseAddresses,
    entry: FrameDescriptionEntry<Bytes<'a>>,
}

/// gimli's own has room for 192 registers, which is too much for a tiny stack.
struct FewRegisters;

impl UnwindContextStorage<usize> for FewRegisters {
    type Rules = [(Register, RegisterRule<usize>); 32];
    type Stack = Box<[UnwindTableRow<usize, Self>; 4]>;
}

/// Lends the entry for some code that stays loaded meanwhile, if it has one.
fn with_entry<T>(address: usize, work: impl FnOnce(Entry) -> Option<T>) -> Option<T> {
    unsafe extern "C" {
        /// It also knows the tables that a JIT has registered.
        fn _Unwind_Find_FDE(address: usize, bases: *mut [usize; 3]) -> *const [u32; 2];
    }
    let mut found_bases = [0; 3];
    // SAFETY: it takes any address. An entry begins with its length, and with how far before
    // that second word its common part lies in the same section.
    let (bytes, offset) = unsafe {
        let entry = _Unwind_Find_FDE(address, &mut found_bases);
        let [length, back] = (!entry.is_null()).then(|| entry.read_unaligned())?;
        let length = usize::try_from(length as i32).ok()?;
        let offset = usize::try_from(back as i32).ok()?.checked_sub(4)?;
        (std::slice::from_raw_parts(entry.cast::<u8>().sub(offset), offset + 4 + length), offset)
    };
    let mut section = EhFrame::new(bytes, LittleEndian);
    if cfg!(target_arch = "aarch64") {
        section.set_vendor(gimli::Vendor::AArch64);
    }
    let [text, data, _] = found_bases.map(|base| base as u64);
    let bases = BaseAddresses::default().set_eh_frame(bytes.as_ptr() as u64);
    let bases = bases.set_text(text).set_got(data);
    let entry = section.fde_from_offset(&bases, offset.into(), EhFrame::cie_from_offset).ok()?;
    work(Entry { section, bases, entry })
}

/// The addresses of the function that holds some code.
pub fn function_at(address: usize) -> Option<Range<usize>> {
    with_entry(address, |it| {
        Some(it.entry.initial_address() as usize..it.entry.end_address() as usize)
    })
}

impl Address {
    fn new(base: Base, offset: i64) -> Option<Self> {
        Some(Self { base, offset: offset.try_into().ok()? })
    }

    fn in_register(register: Register, offset: i64) -> Option<Self> {
        match register.0 {
            DWARF_STACK_POINTER => Self::new(Base::StackPointer, offset),
            DWARF_FRAME_POINTER => Self::new(Base::FramePointer, offset),
            _ => None,
        }
    }
}

impl Entry<'_> {
    /// An expression that is a register and an offset, and whether it then reads the word there.
    fn expression(&self, expression: UnwindExpression<usize>) -> Option<(Address, bool)> {
        let mut bytes = expression.get(&self.section).ok()?.0;
        let register = bytes.read_u8().ok()?.checked_sub(gimli::DW_OP_breg0.0)?;
        let address = Address::in_register(Register(register.into()), bytes.read_sleb128().ok()?)?;
        let reads = bytes.slice() == [gimli::DW_OP_deref.0];
        (reads || bytes.is_empty()).then_some((address, reads))
    }

    fn saved_at(&self, rule: RegisterRule<usize>) -> Option<Address> {
        match rule {
            RegisterRule::Offset(offset) => Address::new(Base::Caller, offset),
            RegisterRule::Expression(it) => self.expression(it).filter(|it| !it.1).map(|it| it.0),
            _ => None,
        }
    }
}

impl FrameRule {
    #[inline(always)]
    pub fn needs_frame_pointer(&self) -> bool {
        let addresses = [Some(self.caller), Some(self.return_address), self.frame_pointer];
        addresses.iter().any(|it| matches!(it, Some(Address { base: Base::FramePointer, .. })))
    }

    /// `None` for a thread's first frame, for code without tables, and for a rule that needs
    /// another register than these two.
    pub fn at(return_address: usize) -> Option<Self> {
        // The call itself is just before the address that it returns to.
        let call = return_address.wrapping_sub(1);
        with_entry(call, |found| {
            let Entry { section, bases, entry } = &found;
            let mut context = UnwindContext::<_, FewRegisters>::new_in();
            let row =
                entry.unwind_info_for_address(section, bases, &mut context, call as u64).ok()?;
            let (caller, is_indirect) = match *row.cfa() {
                CfaRule::RegisterAndOffset { register, offset } => {
                    (Address::in_register(register, offset)?, false)
                }
                CfaRule::Expression(expression) => found.expression(expression)?,
            };
            let return_address =
                found.saved_at(row.register(entry.cie().return_address_register())?)?;
            let frame_pointer = match row.register(Register(DWARF_FRAME_POINTER)) {
                None | Some(RegisterRule::SameValue) => None,
                Some(rule) => Some(found.saved_at(rule)?),
            };
            let is_signal = entry.is_signal_trampoline();
            Some(Self { caller, is_indirect, return_address, frame_pointer, is_signal })
        })
    }
}
