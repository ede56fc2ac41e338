//! The three data areas that a thread has to itself: the PC register, the JVM stack and the native method stack.

use super::FramePointer;
use crate::arch::{self, PAGE, Region};
use std::cell::Cell;
use std::io;

/// The address of the operation that the thread is executing (JVMS 2.5.1).
///
/// The interpreter keeps it in a machine register, and stores it here before any other code could read it.
#[derive(Default)]
pub struct PcRegister(Cell<usize>);

impl PcRegister {
    pub const UNDEFINED: usize = 0;

    /// `None` in a native method, and in a thread that is not running Java.
    #[inline(always)]
    pub fn get(&self) -> Option<usize> {
        Some(self.raw()).filter(|&pc| pc != Self::UNDEFINED)
    }

    #[inline(always)]
    pub fn raw(&self) -> usize {
        self.0.get()
    }

    #[inline(always)]
    pub fn set(&self, pc: usize) {
        self.0.set(pc);
    }
}

/// Holds the frames of Java methods (JVMS 2.5.2). It grows down, and never moves.
#[derive(Default)]
pub struct JvmStack {
    /// The current frame, stored together with the PC.
    pub(super) top: Cell<FramePointer>,
    /// A frame whose pointer is below this has overflowed.
    pub(super) limit: usize,
    /// A frame below this takes the slow path. Only on a continuation's stack is it above the limit: see `slabs`.
    pub(super) watermark: usize,
    region: Option<Region>,
}

impl JvmStack {
    /// A frame up to this size needs only its pointer checked against the limit.
    pub const SMALL_FRAME: usize = 4096;
    /// The size of the reserved zone: how far past the limit a `@ReservedStackAccess` method and its callees may go.
    pub const RESERVED: usize = 16 << 10;
    /// The largest size of a compiled frame, and of the interpreter frames that deoptimization replaces it with.
    pub const COMPILED_FRAME: usize = 16 << 10;
    /// A host's signal handler may run on this stack, below compiled code.
    const SIGNAL_ROOM: usize = 48 << 10;
    /// The space below the limit: the reserved zone, a small frame, the next frame's arguments, room for a signal
    /// handler, and two compiled frames, since compiled code that makes no calls has no stack check.
    pub(super) const SLACK: usize =
        Self::RESERVED + 4 * Self::SMALL_FRAME + 2 * Self::COMPILED_FRAME + Self::SIGNAL_ROOM;

    /// Empties the stack and gives it room for `bytes`.
    pub(super) fn prepare(&mut self, bytes: usize) -> io::Result<()> {
        let total = bytes.checked_next_multiple_of(PAGE).and_then(|bytes| bytes.checked_add(Self::SLACK));
        let total = total.ok_or(io::ErrorKind::OutOfMemory)?;
        let region = match self.region.take().filter(|region| region.end() - region.start() == total) {
            Some(region) => region,
            None => Region::reserve_stack(total)?,
        };
        self.limit = region.start() + Self::SLACK;
        self.watermark = self.limit;
        // SAFETY: the top of a fresh stack has room for an entry frame.
        self.top.set(unsafe { FramePointer::first(region.end()) });
        self.region = Some(region);
        Ok(())
    }

    /// Called when the thread ends. The stack is kept for the block's next thread, unless it is so large that deep
    /// recursion may have left many pages resident.
    pub(super) fn retire(&mut self) {
        const LARGE: usize = 4 << 20;
        self.region.take_if(|region| region.end() - region.start() > LARGE);
    }

    #[inline(always)]
    pub fn top(&self) -> FramePointer {
        self.top.get()
    }

    #[inline(always)]
    pub fn set_top(&self, frame: FramePointer) {
        self.top.set(frame);
    }

    #[inline(always)]
    pub fn limit(&self) -> usize {
        self.limit
    }

    /// The end of the reserved zone.
    #[inline(always)]
    pub fn reserved_limit(&self) -> usize {
        self.limit - Self::RESERVED
    }
}

/// Holds the frames of C and of Rust, the interpreter's included (JVMS 2.5.6). It is the operating system's
/// stack for the thread, and grows only when native code or the VM calls Java.
#[derive(Default)]
pub struct NativeStack {
    pub(super) limit: usize,
    start: usize,
}

impl NativeStack {
    /// The stack space that the VM and an ordinary native method may need after the last overflow check.
    pub const MARGIN: usize = 128 << 10;

    pub(super) fn measure(&mut self) {
        let bounds = arch::stack::bounds();
        (self.start, self.limit) = (bounds.start, bounds.start + Self::MARGIN.min(bounds.len() / 3));
    }

    /// Whether too little stack is left to call Java.
    /// False on a stack that the host has made itself, such as a coroutine's.
    #[inline(always)]
    pub fn is_exhausted(&self) -> bool {
        (self.start..self.limit).contains(&arch::stack::pointer())
    }
}
