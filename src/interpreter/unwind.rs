//! Finding the handler for an exception (JVMS 2.10).

use super::Pc;
use super::ops::{compiled, continuations, monitors, probes};
use crate::classfile::{Bci, CpIndex};
use crate::metadata::debugging::is_debuggable;
use crate::metadata::{Class, Code, ProfileFlags};
use crate::method_area::resolve;
use crate::thread::listener::Listener;
use crate::thread::{FramePointer, Local, Register, Thread, Thrown, Throws};

/// Pops frames until one catches the pending exception, and gives its handler. An entry frame passes it on, to
/// Rust, to compiled code, or out of its continuation.
pub(super) fn unwind(thread: &mut Thread, thrown: Thrown) -> Throws<Pc> {
    // SAFETY: the top frame is this thread's own.
    while let Some(code) = unsafe { thread.jvm_stack.top().code() } {
        let frame = thread.jvm_stack.top();
        if !code.frame.is_native {
            note(code, || code.bci(thread.pc.raw()), ProfileFlags::THREW);
            if code.has_handlers() || code.frame.monitors.is_some() || is_debuggable() {
                // A call's arguments were not roots while it ran, so they may be stale. Clear the operand stack before
                // a reference map can make them roots again.
                for index in code.frame.stack..code.frame.end {
                    // SAFETY: the frame has these registers.
                    unsafe { frame.set(Register::new(index), 0) };
                }
            }
            if is_debuggable()
                && let Some(probe) =
                    offer_diversion(thread, code, |listener, thread| listener.exception_arrived(thread))
            {
                return Ok(probe);
            }
            if let Some(handler) = find_handler(thread, frame, code) {
                // Poll here: a handler can precede the throwing instruction, so this may be a loop's only back edge.
                thread.pc.set(handler.address());
                if is_debuggable() {
                    report_catch(thread, frame, code);
                }
                thread.poll();
                return Ok(handler);
            }
            if is_debuggable()
                && let Some(probe) =
                    offer_diversion(thread, code, |listener, thread| listener.exception_leaving(thread))
            {
                return Ok(probe);
            }
            monitors::abandon(thread, frame, code);
        } else if is_debuggable() {
            thread.report(|listener, thread| _ = listener.exception_arrived(thread));
        }
        pop_frame(thread);
    }
    compiled::catcher(thread).or_else(|| continuations::catcher(thread)).ok_or(thrown)
}

/// Reports an event. Returns where to go on, if a debugger has then taken the frame over.
fn offer_diversion(thread: &mut Thread, code: &Code, event: fn(&dyn Listener, &mut Thread) -> bool) -> Option<Pc> {
    let mut is_diverted = false;
    thread.report(|listener, thread| is_diverted |= event(listener, thread));
    let probe = probes::before(code, code.bci(thread.pc.raw()).filter(|_| is_diverted)?)?;
    thread.clear_exception();
    Some(probe)
}

fn report_catch(thread: &mut Thread, frame: FramePointer, code: &Code) {
    // SAFETY: the frame is at a handler, so the exception is in that register, which is a root.
    if let Some(exception) = unsafe { Local::in_slot(frame.slot(Register::new(code.frame.stack))) } {
        thread.report(|listener, thread| listener.exception_caught(thread, exception));
    }
}

fn note(code: &Code, bci: impl FnOnce() -> Option<Bci>, flags: ProfileFlags) {
    if let Some(profile) = code.method.existing_profile()
        && let Some(bci) = bci()
    {
        profile.set_flags(bci, flags);
    }
}

/// Makes the caller of the top frame current, at its call.
pub(super) fn pop_frame(thread: &Thread) {
    let frame = thread.jvm_stack.top();
    // SAFETY: the top frame is this thread's own, and a method's frame has a caller.
    let (caller, return_address) = unsafe { (frame.caller(), frame.return_address()) };
    thread.jvm_stack.set_top(caller);
    thread.pc.set(return_address - 1);
}

fn find_handler(thread: &mut Thread, frame: FramePointer, code: &Code) -> Option<Pc> {
    let (bytecode, bci) = code.has_handlers().then(|| code.method.bytecode().zip(code.bci(thread.pc.raw())))??;
    let (row, handler) =
        bytecode.handlers().enumerate().find(|(_, row)| row.covers(bci) && catches(thread, code, row.class))?;
    note(code, || Some(handler.target), ProfileFlags::CAUGHT);
    let exception = thread.pending_exception()?.compressed();
    thread.clear_exception();
    // SAFETY: a handler is an operation, and starts with just the exception on its operand stack.
    unsafe {
        frame.set(Register::new(code.frame.stack), exception.0.into());
        Some(Pc::at(code.handler(row)))
    }
}

/// If the class does not resolve, that error takes the exception's place.
fn catches(thread: &mut Thread, code: &Code, class: CpIndex) -> bool {
    let Some(index) = class.nonzero() else { return true };
    let class = code.method.version().resolved::<Class>(index).or_else(|| {
        let exception = thread.local(thread.pending_exception()?);
        thread.clear_exception();
        let class = resolve::class(thread, code.method.version(), index).ok()?;
        let _ = thread.throw(exception.get(thread));
        Some(class)
    });
    class.zip(thread.pending_exception()).is_some_and(|(class, exception)| exception.is_instance_of(class))
}
