//! Frames on the JVM stack (JVMS 2.6).
//!
//! ```text
//! pointer + 8    the return address
//! pointer        the caller's frame
//! pointer - 8    the method's code
//! pointer - 16   register 0, and the others below it
//! ```
//!
//! When Rust or C calls Java, an *entry frame* goes in between. It has no code, and in place of a return address it
//! keeps the PC of the frame that was current. The stubs that compiled code calls push such a frame too.
//!
//! Of this layout, a compiled frame has only the caller's frame pointer and the return address. The interpreter frame
//! from which it was entered stays on the stack as an *adapter frame*.

use super::PcRegister;
use crate::metadata::{Code, Ref, Slot};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct FramePointer(usize);

/// One of a frame's 8-byte registers. Registers grow downwards, so the index is stored with its bits inverted. The
/// address is then `frame + 8 * bits + constant`, which is one x86 addressing mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Register(u16);

impl Register {
    #[inline(always)]
    pub const fn new(index: u16) -> Register {
        Register(!index)
    }

    #[inline(always)]
    pub const fn index(self) -> u16 {
        !self.0
    }

    /// The inverted index, which is how an operation encodes the register.
    #[inline(always)]
    pub const fn bits(self) -> u16 {
        self.0
    }

    /// In bytes from the frame pointer.
    #[inline(always)]
    pub const fn offset(self) -> isize {
        8 * self.0 as isize - 8 * (u16::MAX as isize + 2)
    }
}

/// Each `unsafe` method here needs `self` to be a frame on a live JVM stack that no other thread is running on,
/// and a register to be one that the frame has, or that fits in the stack's slack.
#[expect(clippy::undocumented_unsafe_blocks, reason = "one condition for all, stated above")]
impl FramePointer {
    /// An entry frame has a register for the result, and room for compiled code's callee-saved registers.
    pub(super) const ENTRY_BYTES: usize = 64;
    /// What an adapter frame has in place of code.
    pub(super) const ADAPTER: usize = 1;

    #[inline(always)]
    pub unsafe fn at(address: usize) -> FramePointer {
        FramePointer(address)
    }

    #[inline(always)]
    pub(super) unsafe fn is_adapter(self) -> bool {
        unsafe { ((self.0 - 8) as *const usize).read() == Self::ADAPTER }
    }

    /// Makes the entry frame that is the oldest frame of every stack. `end` is the stack's high end.
    pub(super) unsafe fn first(end: usize) -> FramePointer {
        let frame = FramePointer(end - 16);
        unsafe { frame.link(FramePointer(0), PcRegister::UNDEFINED, None) };
        frame
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0
    }

    #[inline(always)]
    pub fn below(self, bytes: usize) -> FramePointer {
        FramePointer(self.0 - bytes)
    }

    /// Where the callee of an entry frame goes.
    #[inline(always)]
    pub fn below_entry(self) -> FramePointer {
        self.below(Self::ENTRY_BYTES)
    }

    /// Where this frame's callee goes.
    #[inline(always)]
    pub unsafe fn next(self) -> FramePointer {
        self.below(unsafe { self.code() }.map_or(Self::ENTRY_BYTES, |code| code.frame.bytes as usize))
    }

    #[inline(always)]
    pub unsafe fn link(self, caller: FramePointer, return_address: usize, code: Option<&'static Code>) {
        unsafe {
            (self.0 as *mut FramePointer).write(caller);
            ((self.0 + 8) as *mut usize).write(return_address);
            self.set_code(code);
        }
    }

    #[inline(always)]
    pub unsafe fn caller(self) -> FramePointer {
        unsafe { (self.0 as *const FramePointer).read() }
    }

    #[inline(always)]
    pub unsafe fn return_address(self) -> usize {
        unsafe { ((self.0 + 8) as *const usize).read() }
    }

    #[inline(always)]
    pub(super) unsafe fn set_return_address(self, address: usize) {
        unsafe { ((self.0 + 8) as *mut usize).write(address) }
    }

    /// `None` for an entry frame.
    #[inline(always)]
    pub unsafe fn code(self) -> Option<&'static Code> {
        unsafe { ((self.0 - 8) as *const Option<&'static Code>).read() }
    }

    #[inline(always)]
    pub unsafe fn set_code(self, code: Option<&'static Code>) {
        unsafe { ((self.0 - 8) as *mut Option<&'static Code>).write(code) }
    }

    #[inline(always)]
    pub fn register(self, register: Register) -> *mut u64 {
        self.0.wrapping_add_signed(register.offset()) as *mut u64
    }

    #[inline(always)]
    pub unsafe fn get(self, register: Register) -> u64 {
        unsafe { self.register(register).read() }
    }

    /// Registers are always written whole: a narrow store would stall the wide load that copies it.
    #[inline(always)]
    pub unsafe fn set(self, register: Register, bits: u64) {
        unsafe { self.register(register).write(bits) }
    }

    #[inline(always)]
    pub unsafe fn reference(self, register: Register) -> Ref {
        Ref(unsafe { self.get(register) } as u32)
    }

    #[inline(always)]
    pub unsafe fn slot<'a>(self, register: Register) -> &'a Slot {
        unsafe { Slot::at(self.register(register).addr()) }
    }
}
