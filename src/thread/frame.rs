//! Frames on the JVM stack (JVMS 2.6), and the one walker over them.
//!
//! ```text
//! pointer + 8    where the caller goes on
//! pointer        the caller's frame
//! pointer - 8    the method's code
//! pointer - 16   register 0, and the others below it
//! ```
//!
//! When Rust or C calls Java, an *entry frame* goes in between. It has no code, and in place of a return
//! address it keeps the PC of the frame that was current.

use super::{PcRegister, Thread};
use crate::classfile::Bci;
use crate::heap::{ObjRef, Root};
use crate::metadata::{Code, FrameLayout, MethodRef, NoSafepoint, Ref, Slot};
use std::marker::PhantomData;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct FramePointer(usize);

/// One of a frame's 8-byte registers. It is stored inverted, so that finding it takes one x86 addressing mode.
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

    /// As an operation holds it.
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
    /// An entry frame has one register, for the result.
    const ENTRY_BYTES: usize = FrameLayout::HEADER_BYTES as usize + 8;

    /// Makes the entry frame that is at the bottom of every stack.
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

/// A method's frame, as the walker sees it.
#[derive(Clone, Copy)]
pub struct Frame<'t> {
    pub pointer: FramePointer,
    pub code: &'static Code,
    /// An address inside the current operation, or [`PcRegister::UNDEFINED`].
    pub pc: usize,
    /// Whether the frame above is this one's callee, and not an entry frame.
    pub is_calling: bool,
    stack: PhantomData<&'t Thread>,
}

impl<'t> Frame<'t> {
    #[inline]
    pub fn method(&self) -> MethodRef {
        self.code.method
    }

    /// `None` in a native method.
    pub fn bci(&self) -> Option<Bci> {
        self.code.bci(self.pc)
    }

    /// Visits the registers that hold references.
    pub fn for_each_slot(&self, mut visit: impl FnMut(u16, &'t Slot)) {
        // SAFETY: the maps name only registers that the frame has.
        let slot = |index| unsafe { self.pointer.slot(Register::new(index)) };
        self.code.for_each_reference(self.pc, self.is_calling, |index| visit(index, slot(index)));
    }

    /// What a local variable holds, if that is an object.
    pub fn local_object<'o>(&self, local: u16, token: &'o NoSafepoint) -> Option<ObjRef<'o>> {
        let (register, mut found) = (self.code.frame.reference_locals.unwrap_or(0) + local, None);
        self.for_each_slot(|index, slot| found = if index == register { slot.get(token) } else { found });
        found
    }
}

/// A stack's frames, innermost first.
#[derive(Clone)]
pub struct Frames<'t> {
    pointer: FramePointer,
    pc: usize,
    is_calling: bool,
    stack: PhantomData<&'t Thread>,
}

impl<'t> Iterator for Frames<'t> {
    type Item = Frame<'t>;

    #[inline]
    fn next(&mut self) -> Option<Frame<'t>> {
        while self.pointer.0 != 0 {
            let Frames { pointer, pc, is_calling, stack } = *self;
            // SAFETY: the thread is borrowed, so its frames stay as they are.
            let (code, return_address, caller) =
                unsafe { (pointer.code(), pointer.return_address(), pointer.caller()) };
            // A return address is just past the call, so the byte before it is inside the call.
            (self.pointer, self.pc, self.is_calling) =
                (caller, return_address - usize::from(code.is_some()), code.is_some());
            if let Some(code) = code {
                return Some(Frame { pointer, code, pc, is_calling, stack });
            }
        }
        None
    }
}

impl Thread {
    #[inline]
    pub fn frames(&self) -> Frames<'_> {
        Frames { pointer: self.jvm_stack.top(), pc: self.pc.raw(), is_calling: false, stack: PhantomData }
    }
}
