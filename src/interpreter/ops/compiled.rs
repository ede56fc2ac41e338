//! Entering compiled code, and handling its switches back to the interpreter.

use super::bodies::rethrow;
use super::frames;
use crate::heap::Base;
use crate::interpreter::machine::{Machine, Pc, Resume, Step, handler};
use crate::interpreter::run::{Exit, RESULT, code_of};
use crate::interpreter::{deoptimize, tiers, unwind};
use crate::metadata::{Code, Method, MethodRef};
use crate::method_area::select;
use crate::thread::bridge::{Bridge, Switch};
use crate::thread::{FramePointer, Register, Thread, Throws};
use std::mem::MaybeUninit;

/// What a method returns to when compiled code called it.
pub(in crate::interpreter) static RETURN: Exit = Exit::new(handler(return_to_compiled));

/// Runs the frame's method in the compiled code at `address`. The frame holds only its arguments so far.
#[inline(always)]
pub fn call(m: Machine, address: usize) -> Step {
    for slot in Bridge::REGISTERS as u16..m.code().frame.arguments {
        m.thread.bridge.values[usize::from(slot)].set(MaybeUninit::new(m.bits(Register::new(slot))));
    }
    enter(m, address)
}

#[inline(always)]
pub fn enter(m: Machine, address: usize) -> Step {
    // SAFETY: the code was compiled for this point of this frame's method.
    let switch = unsafe { m.thread.enter_compiled(m.frame, address) };
    after_switch(m, switch)
}

#[inline(always)]
fn return_to_compiled(m: Machine) -> Step {
    // SAFETY: only a callee of the frame that a switch out of compiled code has left returns here.
    let switch = unsafe { m.thread.resume_compiled(m.frame, m.bits(RESULT)) };
    after_switch(m, switch)
}

/// [`after_switch`] for a caller that is not a handler, and so has no `Machine`.
#[inline(never)]
pub fn after_switch_from_rust(thread: &mut Thread, switch: (Switch, FramePointer, u64)) -> Step {
    after_switch(Machine { pc: Pc::after_return(&RETURN), frame: switch.1, thread, base: Base::get() }, switch)
}

#[inline(always)]
fn after_switch(mut m: Machine, (switch, frame, value): (Switch, FramePointer, u64)) -> Step {
    m.frame = frame;
    match switch {
        Switch::Returned if m.thread.check_exception().is_ok() => m.finish(Some(value)),
        Switch::Returned => {
            m.thread.jvm_stack.set_top(frame);
            unwind::pop_frame(m.thread);
            Step::slow(rethrow)
        }
        Switch::Call => m.defer(handler(interpret)),
        Switch::Deoptimize => {
            m.set_bits(RESULT, value);
            m.thread.jvm_stack.set_top(frame);
            Step::slow(deoptimize::deoptimize)
        }
    }
}

#[inline(always)]
fn callee(thread: &Thread) -> MethodRef {
    // SAFETY: compiled code stores its callee there, and keeps that loaded.
    unsafe { &*(thread.bridge.operand.get() as *const Method) }
}

#[inline(always)]
fn interpret(mut m: Machine) -> Step {
    let method = callee(m.thread);
    let is_due = |code: &Code| {
        (code.frame.is_native || code.frame.has_leaf)
            && method.existing_profile().is_none_or(|profile| profile.call.pass())
    };
    let Some(code) = method.code().filter(|code| !is_due(code)) else {
        m.pc = Pc::after_return(&RETURN);
        return m.slow(interpret_slowly);
    };
    push_frame(&mut m, code);
    if m.frame.address() < m.thread.frame_limit() { m.slow(frames::check_entry) } else { m.next(0) }
}

#[inline(always)]
fn push_frame(m: &mut Machine, code: &'static Code) {
    let frame = m.frame.below_entry();
    // SAFETY: the stack's slack has room for any arguments, and the caller has put the later ones in the bridge.
    unsafe {
        for slot in Bridge::REGISTERS as u16..code.frame.arguments {
            frame.set(Register::new(slot), m.thread.bridge.values[usize::from(slot)].get().assume_init());
        }
        frame.link(m.frame, RETURN.address(), Some(code));
    }
    (m.pc, m.frame) = (Pc::entry(code), frame);
}

/// For a callee that has no code yet, or that is due for a compiled wrapper.
fn interpret_slowly(m: &mut Machine) -> Throws<Resume> {
    let mut method = callee(m.thread);
    m.thread.pc.set(RETURN.address() - 1);
    if method.is_abstract() {
        // SAFETY: the stub has put the receiver there.
        let receiver = m.decode(unsafe { m.frame.below_entry().reference(Register::new(0)) });
        let class = m.thread.non_null(receiver.map(|receiver| receiver.class()))?;
        method = select::select(m.thread, class, method)?;
    }
    let code = code_of(m.thread, method)?;
    push_frame(m, code);
    m.thread.jvm_stack.set_top(m.frame);
    m.thread.pc.set(m.pc.address());
    if (code.frame.is_native || code.frame.has_leaf) && method.profile().call.pass() {
        tiers::request(m.thread, &method.profile().call);
    }
    frames::check_entry(m)
}

/// Where an exception continues if it has reached an entry frame that compiled code made.
pub fn catcher(thread: &Thread) -> Option<Pc> {
    (thread.pc.raw() == RETURN.address() - 1).then(|| Pc::after_return(&RETURN))
}
