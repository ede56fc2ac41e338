//! Crossing between the two stacks. Compiled code runs with the machine's stack pointer in the JVM stack and the thread
//! in `r15`; Rust and C always run on the native stack.
//!
//! - The interpreter *switches* to compiled code and back by jumps, as coroutines do, so calls between the two tiers
//!   never deepen the native stack and the processor's prediction of returns stays in step.
//! - Compiled code *calls out* to Rust or C through the stubs in `call_out`.
//! - A stub leaves a frame without code on top of the JVM stack. While compiled code runs, the PC is undefined and the
//!   current segment of locals is empty.
//! - An exception is passed by returning with it pending.

use crate::arch;
use crate::metadata::compiled::FrameMap;
use crate::thread::{FramePointer, PcRegister, Register, Thread, offsets};
use std::cell::Cell;
use std::mem::MaybeUninit;
use std::sync::atomic::AtomicUsize;

/// What compiled code and the VM pass besides registers.
#[repr(C)]
pub struct Bridge {
    /// Where the last switch left the native stack.
    pub(in crate::thread) native_pointer: usize,
    /// The method being called, or the record of the code that is deoptimizing. Also the result of a slow path.
    pub operand: Cell<usize>,
    /// Arguments by slot, beyond those in registers; a loop's local variables; the values of a guard's frame state.
    pub values: [Cell<MaybeUninit<u64>>; Bridge::VALUES],
    /// The system's name for the thread, while it may take the fast path in `call_in`.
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

/// Why compiled code has switched back.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum Switch {
    /// The code that was entered from this frame has returned this value.
    Returned,
    /// To have [`Bridge::operand`] interpreted. The first arguments are in place below this frame.
    Call,
    /// To deoptimize at the point with this index. The code's frame is gone, and this one is in its place.
    Deoptimize,
}

// A switch leaves this on the native stack, from the pointer up: room for C's arguments and some padding, the floor of
// the locals, the previous pointer, where to go on, `rbx` and `rbp`.
pub(super) const ROOM: usize = 8 * Bridge::STACK_ARGUMENTS + 8;
pub(super) const FLOOR: usize = ROOM;
pub(super) const RESUME: usize = ROOM + 16;
pub(super) const RECORD: usize = ROOM + 40;

/// Runs `$code` of `arch::bridge` with this frame and value, until something switches back.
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
        // SAFETY: the caller's promise. Every way back restores the native stack and jumps to the end of the block.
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
    /// The entry of every method that has no compiled code. All that it writes is in the stack's red zone.
    call_interpreted, Switch::Call, first = FramePointer::ENTRY_BYTES + 16
}

switch_back! {
    /// What a failing guard jumps to once it has popped its frame, with the index of its deoptimization point.
    deoptimize_eagerly, Switch::Deoptimize
}

switch_back! {
    /// What a landing pad calls. The result of the call that has just returned goes in the bridge's first two values: that
    /// of the integer register, and that of the float register.
    deoptimize_lazily, Switch::Deoptimize, values = offsets::VALUES, lazy = LAZY_DEOPTIMIZATION
}

/// In place of a deoptimization point's index: [`Thread::divert`] has switched back. The code will go on.
pub const DIVERSION: i32 = -1;
/// In place of a deoptimization point's index: a landing pad has switched back. The code's frame is still there.
pub const LAZY_DEOPTIMIZATION: i32 = -2;

impl Thread {
    /// Does what the code's epilogue and [`deoptimize_eagerly`] would: leaves an entry frame in the compiled frame's place,
    /// with the callee-saved registers of its caller. Gives that frame.
    ///
    /// # Safety
    /// The top frame is that of [`deoptimize_lazily`], and its caller is a compiled frame with this map.
    pub unsafe fn pop_compiled_frame(&self, map: FrameMap) -> FramePointer {
        let stub = self.jvm_stack.top();
        // An entry frame has the result in its first register, and the machine's in the next.
        let kept = |index: usize| Register::new(1 + index as u16);
        // SAFETY: the caller's promise. Everything is read before anything is written, since the two frames may overlap.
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

    /// Has a slow path switch back to the interpreter before it returns, which leaves nothing on the native stack.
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

/// As if it had been called from where the slow path was, and with the same promise to change no register.
#[unsafe(naked)]
unsafe extern "C" fn diverted() {
    arch::bridge::diverted!(
        values = const offsets::VALUES,
        number = const DIVERSION,
        exit = sym deoptimize_eagerly,
    )
}
