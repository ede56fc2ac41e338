//! `PopFrame` and `ForceEarlyReturn`. A request is recorded, and the thread carries it out at its next probe.
//!
//! Popping a frame has two parts: the frame returns early, and then its caller makes the call again.

use super::boundary::Context;
use super::debugger::{self, kind_of};
use super::error::{Error, Outcome, require};
use super::locals;
use super::thread_records::{self, Key};
use super::threads::JavaThread;
use crate::classfile::{Bci, Instruction, Invocation, Type};
use crate::interpreter::deferred::KeptValue;
use crate::metadata::MethodRef;
use crate::thread::listener::{Diversion, Probe, Probes};
use crate::thread::{Frame, Thread, Value};

pub struct Pending {
    /// How many frames the stack has when the frame that is to leave is on top.
    height: usize,
    /// That frame's. Another method may be at that height if the frame has left by itself.
    method: MethodRef,
    action: Action,
}

enum Action {
    Return(KeptValue),
    /// `bci` is that of the call in the caller.
    Pop {
        bci: Bci,
        arguments: Vec<KeptValue>,
    },
}

impl Pending {
    pub fn discard(self, thread: &Thread) {
        match self.action {
            Action::Return(value) => _ = value.release(thread),
            Action::Pop { arguments, .. } => arguments.into_iter().for_each(|value| _ = value.release(thread)),
        }
    }
}

pub fn pop_frame(cx: &mut Context, target: JavaThread) -> Outcome {
    request(cx, target, |current, frames| {
        let [callee, caller, ..] = frames else { return Err(Error::NoMoreFrames) };
        let bci = caller.bci().filter(|_| can_divert(callee) && can_divert(caller)).ok_or(Error::OpaqueFrame)?;
        require(caller.is_calling && is_plain_call(caller.method(), bci, callee.method()), Error::OpaqueFrame)?;
        let arguments = locals::arguments(current, callee).into_iter().map(|value| KeptValue::new(current, value));
        Ok(Action::Pop { bci, arguments: arguments.collect() })
    })
}

fn can_divert(frame: &Frame) -> bool {
    !frame.code.frame.is_native && crate::interpreter::has_probes(frame.method())
}

/// Whether the instruction passes exactly the callee's arguments, which a call through a method handle does not.
fn is_plain_call(caller: MethodRef, bci: Bci, callee: MethodRef) -> bool {
    let instruction = caller.bytecode().and_then(|code| code.instruction(bci));
    let Some((Instruction::Invoke(invocation, index), _)) = instruction else { return false };
    let named = || caller.version().pool().member(index);
    invocation != Invocation::Dynamic && (named().name, named().descriptor) == (callee.name(), callee.descriptor().0)
}

pub fn return_value<T: Into<Value>>(cx: &mut Context, target: JavaThread, value: T) -> Outcome {
    let value = value.into();
    request(cx, target, |current, frames| {
        let frame = frames.first().ok_or(Error::NoMoreFrames)?;
        require(can_divert(frame), Error::OpaqueFrame)?;
        let result = frame.method().descriptor().result();
        require(result.erased().kind() == kind_of(value), Error::TypeMismatch)?;
        require(locals::is_assignable(current, value, result), Error::TypeMismatch)?;
        Ok(Action::Return(KeptValue::new(current, locals::narrow(value, result.erased()))))
    })
}

pub fn return_void(cx: &mut Context, target: JavaThread) -> Outcome {
    return_value(cx, target, Value::Void)
}

/// `choose` is given the thread's frames, innermost first.
fn request(cx: &mut Context, target: JavaThread, choose: impl FnOnce(&Thread, &[Frame]) -> Outcome<Action>) -> Outcome {
    let key = target.key(cx.thread);
    target.inspect_at_rest(cx.thread, |current, view| {
        require(view.running_on.is_some(), Error::OpaqueFrame)?;
        let frames: Vec<_> = view.frames().collect();
        let action = choose(current, &frames)?;
        let pending = Pending { height: frames.len(), method: frames[0].method(), action };
        if let Some(earlier) = thread_records::with_record(key, |record| record.diversion.replace(pending)) {
            earlier.discard(current);
        }
        Ok(())
    })?;
    thread_records::refresh_all(cx.thread);
    Ok(())
}

fn pending_height(thread: &Thread) -> Option<usize> {
    let may_have = thread.probes().contains(Probes::INSTRUCTION);
    may_have.then(|| thread_records::if_recorded(Key::own(thread), |record| Some(record.diversion.as_ref()?.height)))?
}

/// Whether the top frame is to leave.
pub fn is_due(thread: &Thread) -> bool {
    pending_height(thread).is_some_and(|height| height == thread.frames().count())
}

/// What the top frame does in place of its next instruction, if anything.
pub fn take(thread: &mut Thread, probe: Probe) -> Option<Diversion> {
    let (wanted, height) = (pending_height(thread)?, thread.frames().count());
    if height > wanted {
        // A thread that was stopped in the middle of a call gets as far as its callee's first instruction. Any other Java
        // up here is run by the VM or by an agent, and is left alone.
        let is_callee = height == wanted + 1 && probe.bci == Bci(0) && thread.frames().nth(1)?.is_calling;
        return is_callee.then_some(Diversion::Return(Value::Void));
    }
    let key = Key::own(thread);
    let pending = thread_records::with_record(key, |record| record.diversion.take())?;
    let is_that_frame = height == wanted && probe.body == pending.method;
    let diversion = match pending.action {
        Action::Pop { .. } if is_that_frame => {
            thread_records::with_record(key, |record| record.diversion = Some(pending));
            debugger::take_frame_pops(thread, probe.body);
            return Some(Diversion::Return(Value::Void));
        }
        Action::Pop { bci, arguments } if height + 1 == wanted && follows_call(probe, bci) => {
            Some(Diversion::Reinvoke {
                bci,
                arguments: arguments.into_iter().map(|value| value.release(thread)).collect(),
            })
        }
        Action::Return(value) if is_that_frame => {
            let value = value.release(thread);
            let is_void = probe.body.descriptor().result().erased() == Type::Void;
            debugger::returning(thread, Some(if is_void { Value::Void } else { value }));
            Some(Diversion::Return(value))
        }
        // The frame has left by itself, as it does if it was stopped in the middle of returning.
        _ => {
            pending.discard(thread);
            None
        }
    };
    thread_records::refresh_own(thread);
    diversion
}

/// Whether the frame has come back from the call at `bci` without an exception, which would have cleared its operand stack.
fn follows_call(probe: Probe, bci: Bci) -> bool {
    probe.body.bytecode().and_then(|code| code.instruction(bci)).is_some_and(|(_, next)| next == probe.bci)
}
