//! Transitions between the interpreter and compiled code. Compiled code runs with the machine's stack pointer in the
//! JVM stack and the thread in `r15`. Rust and C always run on the native stack.
//!
//! - The interpreter *switches* to compiled code and back by jumps, as coroutines do. So calls between the two tiers
//!   never grow the native stack, and the processor's return prediction stays balanced.
//! - Compiled code *calls out* to Rust or C through the stubs in `call_out`.
//! - A stub leaves an entry frame, whose `Code` is null, on top of the JVM stack. While compiled code runs, the PC is
//!   undefined and the current segment of locals is empty.
//! - An exception is passed by returning with it pending.

use crate::arch;
use crate::metadata::compiled::FrameMap;
use crate::thread::{FramePointer, PcRegister, Register, Thread, offsets};
use std::cell::Cell;
use std::mem::MaybeUninit;
use std::sync::atomic::AtomicUsize;

/// The part of the thread block through which compiled code and the VM pass values that are not in registers.
#[repr(C)]
pub struct Bridge {
    /// The native stack pointer as of the last switch to compiled code. It points at that switch's record.
    pub(in crate::thread) native_pointer: usize,
    /// One of: the method being called, the record of the code that is deoptimizing, or the result of a slow path.
    pub operand: Cell<usize>,
    /// One of: the arguments that do not fit in registers, by slot; the locals for an OSR entry; or the values of a
    /// failed guard's frame state.
    pub values: [Cell<MaybeUninit<u64>>; Bridge::VALUES],
    /// The thread pointer (`arch::registers::thread_pointer`), while the thread may take the upcall fast path in
    /// `call_in`.
    pub(super) thread_pointer: AtomicUsize,
}

impl Bridge {
    pub const VALUES: usize = 256;
    /// How many argument slots go in registers.
    pub const REGISTERS: usize = 6;
    /// How many of a C function's arguments can go on the native stack.
    pub const STACK_ARGUMENTS: usize = 16;
}

impl Default for Bridge {
    fn default() -> Bridge {
        Bridge {
            native_pointer: 0,
            operand: 0.into(),
            thread_pointer: 0.into(),
            values: [const { Cell::new(MaybeUninit::uninit()) }; _],
        }
    }
}

/// Why compiled code has switched back to the interpreter. A frame and a value come with it.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum Switch {
    /// The code that was entered from the frame has returned the value.
    Returned,
    /// The code calls the method in [`Bridge::operand`], which must be interpreted. The register arguments have been
    /// stored below the frame.
    Call,
    /// The code deoptimizes, and the value is the index of the deoptimization point. The frame is an entry frame that
    /// has replaced the compiled one.
    Deoptimize,
}

// The record that a switch leaves on the native stack, from low to high addresses: room for C's stack arguments and
// padding, the floor of the locals, the previous `native_pointer`, the resume address, `rbx` and `rbp`.
pub(super) const ROOM: usize = 8 * Bridge::STACK_ARGUMENTS + 8;
pub(super) const FLOOR: usize = ROOM;
pub(super) const RESUME: usize = ROOM + 16;
pub(super) const RECORD: usize = ROOM + 40;

/// Runs the macro `$code` of `arch::bridge` with this frame and value, until a stub switches back.
macro_rules! switch {
    ($thread:expr, $frame:expr, $value:expr, $code:ident $(, $constant:ident = $expression:expr)*) => {{
        let (segment, reason, frame, value): (_, u32, usize, u64);
        segment = $thread.begin_segment();
        $thread.pc.set(PcRegister::UNDEFINED);
        (reason, frame, value) = arch::bridge::$code!(
            $thread.env(),
            $frame.address(),
            $value,
            native = const offsets::NATIVE_POINTER,
            floor = const offsets::LOCALS_FLOOR,
            room = const ROOM,
            $($constant = const $expression,)*
        );
        $thread.end_segment(segment);
        (std::mem::transmute::<u32, Switch>(reason), FramePointer::at(frame), value)
    }};
}

impl Thread {
    /// Calls compiled code with the first registers of `frame` as arguments. The frame stays as an adapter that links
    /// the code to the frame's caller.
    ///
    /// # Safety
    /// `frame` is the top frame, and it and the bridge hold what the code at `address` takes.
    #[inline(always)]
    pub unsafe fn enter_compiled(&mut self, frame: FramePointer, address: usize) -> (Switch, FramePointer, u64) {
        // SAFETY: the caller's promise. Every stub that switches back restores the native stack pointer, and jumps to
        // the end of the assembly block.
        unsafe { switch!(self, frame, address as u64, enter, adapter = FramePointer::ADAPTER, resume = RESUME) }
    }

    /// Returns `value` to compiled code.
    ///
    /// # Safety
    /// `frame` came with a [`Switch::Call`] or a [`Switch::Deoptimize`], and is the top frame again.
    #[inline(always)]
    pub unsafe fn resume_compiled(&mut self, frame: FramePointer, value: u64) -> (Switch, FramePointer, u64) {
        // SAFETY: as above.
        unsafe { switch!(self, frame, value, resume) }
    }
}

/// Defines a stub that switches back, from the instructions of the same name in `arch::bridge`.
macro_rules! switch_back {
    ($(#[$doc:meta])* $name:ident, $reason:expr $(, $constant:ident = $expression:expr)*) => {
        $(#[$doc])*
        #[unsafe(naked)]
        pub unsafe extern "C" fn $name() {
            arch::bridge::$name!(
                reason = const $reason as u32,
                native = const offsets::NATIVE_POINTER,
                resume = const RESUME,
                $($constant = const $expression,)*
            )
        }
    };
}

switch_back! {
    /// The entry point of every method that has no compiled code. It writes only within the stack's red zone.
    call_interpreted, Switch::Call, first = FramePointer::ENTRY_BYTES + 16
}

switch_back! {
    /// A failed guard jumps here after it has popped its frame, with the index of its deoptimization point.
    deoptimize_eagerly, Switch::Deoptimize
}

switch_back! {
    /// A landing pad calls this. It saves the result of the call that has just returned in [`Bridge::values`]: first
    /// the integer result register, then the float one.
    deoptimize_lazily, Switch::Deoptimize, values = offsets::VALUES, lazy = LAZY_DEOPTIMIZATION
}

/// Passed in place of a deoptimization point's index when [`Thread::divert`] caused the switch. The code will resume.
pub const DIVERSION: i32 = -1;
/// Passed in place of a deoptimization point's index by a landing pad. The compiled frame is still on the stack.
pub const LAZY_DEOPTIMIZATION: i32 = -2;

impl Thread {
    /// Pops a compiled frame as its epilogue and [`deoptimize_eagerly`] would. An entry frame takes its place, and
    /// holds the callee-saved registers of its caller. Returns that entry frame.
    ///
    /// # Safety
    /// The top frame is that of [`deoptimize_lazily`], and its caller is a compiled frame with this map.
    pub unsafe fn pop_compiled_frame(&self, map: FrameMap) -> FramePointer {
        let stub = self.jvm_stack.top();
        // An entry frame's first slot holds the result, and the following ones hold the callee-saved registers.
        let kept = |index: usize| Register::new(1 + index as u16);
        // SAFETY: the caller's promise. Everything is read before anything is written, since the two frames may
        // overlap.
        unsafe {
            let frame = stub.caller();
            let values: [u64; FrameMap::CALLEE_SAVED] = std::array::from_fn(|index| match map.registers[index] {
                0 => stub.get(kept(index)),
                distance => ((frame.address() - usize::from(distance)) as *const u64).read(),
            });
            frame.set_code(None);
            for (index, value) in values.into_iter().enumerate() {
                frame.set(kept(index), value);
            }
            self.jvm_stack.set_top(frame);
            frame
        }
    }

    /// Redirects the return of the current slow path, so that it switches to the interpreter before compiled code
    /// resumes. By then the slow path's frames have left the native stack.
    ///
    /// # Safety
    /// Compiled code has called the caller as a slow path, and no safepoint comes before that returns.
    pub unsafe fn divert(&self) {
        let stub = self.jvm_stack.top();
        // SAFETY: the top frame is the stub's.
        unsafe {
            self.bridge.values[0].set(MaybeUninit::new(stub.return_address() as u64));
            stub.link(stub.caller(), (diverted as *const ()).addr(), None);
        }
    }
}

/// Where a diverted slow path returns to. It behaves like a call from the slow path's call site, and like a slow path
/// it preserves all registers.
#[unsafe(naked)]
unsafe extern "C" fn diverted() {
    arch::bridge::diverted!(
        values = const offsets::VALUES,
        number = const DIVERSION,
        exit = sym deoptimize_eagerly,
    )
}
