//! Calling Java from Rust or C, and the loop that takes the slow paths.

use super::machine::{Decoded, Handler, Machine, Pc, Resume, Step, handler};
use super::ops::{compiled, frames};
use super::unwind::unwind;
use crate::arch::FloatMode;
use crate::heap::Base;
use crate::metadata::{Code, MethodRef};
use crate::mirror::throwable;
use crate::thread::bridge::{Bridge, Switch};
use crate::thread::{FramePointer, Register, Thread, Throws, Value, callbacks};
use std::sync::atomic::Ordering::Relaxed;

/// Runs exactly this method, whose class is linked. The receiver is the first argument.
pub fn invoke(thread: &mut Thread, method: MethodRef, arguments: &[Value]) -> Throws<Value> {
    debug_assert_eq!(
        arguments.iter().map(|value| value.slots()).sum::<usize>(),
        method.argument_slots().count(),
        "{method}"
    );
    let mut call = Call::new(thread, method)?;
    // SAFETY: the VM's own callers pass what the method declares.
    let result = unsafe {
        for argument in arguments {
            call.push(argument.to_register(thread), argument.slots());
        }
        call.run(thread)?
    };
    // SAFETY: the method has just returned it.
    Ok(unsafe { Value::from_register(thread, method.descriptor().result().erased(), result) })
}

/// The method's code. Reaches no safepoint unless it throws.
#[inline(always)]
pub(super) fn code_of(thread: &mut Thread, method: MethodRef) -> Throws<&'static Code> {
    method.code().map_or_else(
        || {
            std::hint::cold_path();
            (callbacks().prepare)(thread, method)
        },
        Ok,
    )
}

/// A call from Rust or C into Java, whose arguments are being pushed. No safepoint may come before [`Call::run`].
pub struct Call {
    entry: FramePointer,
    method: MethodRef,
    code: &'static Code,
    next: *mut u64,
}

/// A fake call site for a method to return to: the last word of a call operation, which names the result register, and
/// then the handler of an operation such as `leave`.
#[repr(C)]
pub(super) struct Exit {
    result: [Register; 4],
    handler: Handler,
}

pub(super) const RESULT: Register = Register::new(0);

impl Exit {
    pub const fn new(handler: Handler) -> Exit {
        Exit { result: [RESULT; 4], handler }
    }

    #[inline(always)]
    pub fn address(&'static self) -> usize {
        std::ptr::from_ref(self).expose_provenance() + std::mem::offset_of!(Exit, handler)
    }
}

#[inline(always)]
fn leave(_: Machine) -> Step {
    Step::FINISHED
}

static EXIT: Exit = Exit::new(handler(leave));

impl Call {
    /// Starts a call of exactly this method, whose class is linked. Reaches no safepoint unless it throws.
    #[inline(always)]
    pub fn new(thread: &mut Thread, method: MethodRef) -> Throws<Call> {
        // SAFETY: the top frame is this thread's own.
        let entry = unsafe { thread.jvm_stack.top().next() };
        if thread.native_stack.is_exhausted() || entry.address() < thread.jvm_stack.reserved_limit() {
            return Err(throwable::throw_stack_overflow(thread));
        }
        Ok(Call { entry, method, code: code_of(thread, method)?, next: entry.below_entry().register(Register::new(0)) })
    }

    /// Adds the next argument, as a register holds it.
    ///
    /// # Safety
    /// It has the type of the method's next parameter, which takes `slots` local variables.
    #[inline(always)]
    pub unsafe fn push(&mut self, bits: u64, slots: usize) {
        // SAFETY: the stack's slack has room for any method's arguments.
        unsafe {
            self.next.write(bits);
            self.next = self.next.sub(slots);
        }
    }

    /// Gives the result as a register holds it.
    ///
    /// # Safety
    /// All the arguments have been pushed.
    #[inline(always)]
    pub unsafe fn run(self, thread: &mut Thread) -> Throws<u64> {
        let (entry, frame, pc) = (self.entry, self.entry.below_entry(), Pc::entry(self.code));
        // SAFETY: both frames are in the stack, and the method's has its arguments.
        unsafe {
            let (top, caller_pc) = (thread.jvm_stack.top(), thread.pc.raw());
            entry.link(top, caller_pc, None);
            frame.link(entry, EXIT.address(), Some(self.code));
            let are_in_registers = self.next >= frame.register(Register::new(Bridge::REGISTERS as u16));
            let compiled = self.method.compiled_entry().filter(|_| are_in_registers && !thread.must_interpret());
            let mode = match compiled {
                // Reading the floating-point mode would add half to a short call's time: see `crossing/upcall-static`.
                Some(_) if !self.method.needs_standard_floats.load(Relaxed) => FloatMode::STANDARD,
                _ => FloatMode::enter(),
            };
            let outcome = match compiled.map(|address| thread.enter_compiled(frame, address)) {
                Some((Switch::Returned, _, result)) => {
                    thread.jvm_stack.set_top(top);
                    thread.pc.set(caller_pc);
                    thread.check_exception().map(|()| result)
                }
                Some(switch) => Call::finish_after_switch(thread, entry, switch),
                None => {
                    let step = match frame.address() < thread.frame_limit() {
                        true => Machine { pc, frame, thread, base: Base::get() }.slow(frames::check_entry),
                        false => pc.handler()(pc, frame, thread, Base::get()),
                    };
                    Call::conclude(thread, entry, step)
                }
            };
            mode.leave();
            outcome
        }
    }

    /// What the callee of an entry frame returns to.
    pub fn return_address() -> usize {
        EXIT.address()
    }

    /// Finishes a call that entered compiled code directly, after that has switched back to the interpreter.
    ///
    /// # Safety
    /// Both stacks are as they would be at that switch in [`Call::run`], and `entry` is the call's entry frame.
    #[inline(never)]
    pub unsafe fn finish_after_switch(
        thread: &mut Thread,
        entry: FramePointer,
        switch: (Switch, FramePointer, u64),
    ) -> Throws<u64> {
        let mode = FloatMode::enter();
        let step = compiled::after_switch_from_rust(thread, switch);
        // SAFETY: the caller's promise.
        let outcome = unsafe { Call::conclude(thread, entry, step) };
        mode.leave();
        outcome
    }

    /// # Safety
    /// `entry` is the nearest entry frame.
    #[inline(always)]
    unsafe fn conclude(thread: &mut Thread, entry: FramePointer, step: Step) -> Throws<u64> {
        let result = match step.decode() {
            Decoded::Finished => Ok(()),
            other => run_on(thread, other),
        };
        // SAFETY: the caller's promise.
        unsafe {
            thread.jvm_stack.set_top(entry.caller());
            thread.pc.set(entry.return_address());
            result.map(|()| entry.get(RESULT))
        }
    }
}

/// Runs until the method above the nearest entry frame returns or throws.
#[inline(never)]
fn run_on(thread: &mut Thread, step: Decoded) -> Throws<()> {
    thread.interpreter_depth.update(|depth| depth + 1);
    let outcome = run_loop(thread, step);
    thread.interpreter_depth.update(|depth| depth - 1);
    outcome
}

#[inline(always)]
fn run_loop(thread: &mut Thread, mut step: Decoded) -> Throws<()> {
    let base = Base::get();
    loop {
        // SAFETY: the handler stored its PC. That is undefined only for a slow path that does not read it.
        let (pc, frame) = (unsafe { Pc::at(thread.pc.raw()) }, thread.jvm_stack.top());
        let (handler, pc, frame) = match step {
            Decoded::Finished => return Ok(()),
            Decoded::Continue => (pc.handler(), pc, frame),
            Decoded::Slow(path) => {
                let resume = thread.scope(|thread| {
                    path(&mut Machine { pc, frame, thread, base })
                        .or_else(|thrown| unwind(thread, thrown).map(Resume::At))
                })?;
                match resume {
                    Resume::At(pc) => (pc.handler(), pc, thread.jvm_stack.top()),
                    Resume::With(handler) => (handler, pc, frame),
                }
            }
        };
        // SAFETY: the operation is one of that frame's method.
        step = unsafe { handler(pc, frame, thread, base) }.decode();
    }
}
