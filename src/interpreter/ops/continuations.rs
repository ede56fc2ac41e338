//! Entering and leaving continuations. Each operation swaps the thread's JVM stack and goes on in the same loop, so
//! nothing of a continuation is on the native stack when it unmounts.

use super::bodies::rethrow;
use super::{blocking, frames};
use crate::classfile::Type;
use crate::interpreter::machine::{Assembler, Machine, Pc, Resume, SlowPath, Step, handler};
use crate::interpreter::run::{Exit, RESULT, code_of};
use crate::metadata::{CodeParts, FrameLayout, MethodRef};
use crate::mirror::known_methods;
use crate::mirror::virtual_thread::{SCOPE, show_parked};
use crate::settings::jdk;
use crate::thread::{Continuation, Register, Thread, Throws, throw};

known_methods! { "jdk/internal/vm/Continuation" { ENTER = "enter" ""; } }

/// What a continuation's first method returns to.
static END: Exit = Exit::new(handler(end));

/// The code of a native method that the interpreter implements itself: a slow path, and then a return of register 0.
pub fn engine_code(method: MethodRef) -> Option<CodeParts> {
    let holder = Some(method.holder()).filter(|holder| method.is_native() && holder.loader.is_boot())?;
    let path: SlowPath = match (holder.name.0, method.name().0) {
        (b"jdk/internal/vm/Continuation", b"enterSpecial") => enter,
        (b"jdk/internal/vm/Continuation", b"doYield") => give_way,
        (b"jdk/internal/vm/Continuation", b"isPinned0") => is_pinned,
        (b"java/lang/Object", b"wait0") if jdk().release.unmounts_for_monitors() => blocking::wait,
        _ => return None,
    };
    if holder.super_class.is_some() {
        method.hide();
    }
    let mut out = Assembler::default();
    out.words.extend([handler(perform) as usize as u64, path as usize as u64]);
    out.op(frames::returner(Type::Int), RESULT, RESULT, 0);
    let end = method.argument_slots().count().max(1) as u16;
    let frame = FrameLayout { stack: end, is_native: true, ..FrameLayout::default() }.sized(end);
    Some(CodeParts { operations: out.words, frame, ..CodeParts::default() })
}

/// Word 1 is a slow path.
#[inline(always)]
fn perform(m: Machine) -> Step {
    // SAFETY: `engine_code` has written a slow path there.
    let path = unsafe { m.pc.raw_operand(8) };
    m.slow(path)
}

/// Ends the slow path of an [`engine_code`].
pub(super) fn resume_current(m: &mut Machine) -> Throws<Resume> {
    Ok(Resume::At(m.pc.after(2)))
}

fn follow_thread(m: &mut Machine) {
    // SAFETY: a slow path stored the PC. It is undefined only for a resume handler that does not read it.
    m.pc = unsafe { Pc::at(m.thread.pc.raw()) };
    m.frame = m.thread.jvm_stack.top();
}

/// `enterSpecial(continuation, isContinue, isVirtualThread)`.
fn enter(m: &mut Machine) -> Throws<Resume> {
    let Some(object) = m.object(Register::new(0)) else { return super::null_pointer(m) };
    let Some(continuation) = Continuation::parked(object) else { return start(m) };
    show_parked(m.thread, object, false);
    // SAFETY: it is parked, and `suspend` has left a slow path in it.
    let resume_handler = unsafe {
        m.thread.mount(continuation);
        std::mem::transmute::<usize, SlowPath>(continuation.resume_handler.get())
    };
    follow_thread(m);
    resume_handler(m)
}

fn start(m: &mut Machine) -> Throws<Resume> {
    let code = ENTER.get(m.thread).and_then(|method| code_of(m.thread, method))?;
    let object = Register::new(0);
    let is_virtual = m.get::<i32>(Register::new(2)) != 0;
    let Some(continuation) = m.object(object).and_then(|object| Continuation::start(object, is_virtual)) else {
        return throw!(m.thread, IllegalState, "the continuation has no stack");
    };
    // SAFETY: a new continuation is parked at its entry frame, with room for a call.
    unsafe {
        m.thread.mount(continuation);
        let entry = m.thread.jvm_stack.top();
        let frame = entry.below_entry();
        frame.link(entry, END.address(), Some(code));
        frame.set(Register::new(0), m.bits(object));
        frame.set(Register::new(1), 0);
        m.thread.jvm_stack.set_top(frame);
    }
    Ok(Resume::At(Pc::entry(code)))
}

/// Returns from `enterSpecial`. When the continuation is next mounted, `resume_handler` runs in place of this slow path.
///
/// # Safety
/// `continuation` is the innermost, and nothing pins it.
pub(super) unsafe fn suspend(m: &mut Machine, continuation: &Continuation, resume_handler: SlowPath) -> Throws<Resume> {
    continuation.resume_handler.set(resume_handler as usize);
    // SAFETY: the caller's promise.
    let object = unsafe { m.thread.unmount() }.compressed();
    if let Some(object) = m.decode(object) {
        show_parked(m.thread, object, true);
    }
    follow_thread(m);
    resume_current(m)
}

/// `doYield()`.
fn give_way(m: &mut Machine) -> Throws<Resume> {
    let Some(continuation) = m.thread.mounted() else { return throw!(m.thread, IllegalState, "no continuation") };
    let pin = m.thread.pin_of(continuation);
    m.set(RESULT, pin.map_or(0, |pin| pin as i32));
    // SAFETY: nothing pins it.
    if pin.is_some() { resume_current(m) } else { unsafe { suspend(m, continuation, resume_current) } }
}

/// `isPinned0(scope)`.
fn is_pinned(m: &mut Machine) -> Throws<Resume> {
    let mut pin = None;
    for continuation in m.thread.all_mounted() {
        pin = pin.or(m.thread.pin_of(continuation));
        if SCOPE.get(continuation.object(m.thread)) == m.object(Register::new(0)) {
            break;
        }
    }
    m.set(RESULT, pin.map_or(0, |pin| pin as i32));
    resume_current(m)
}

#[inline(always)]
fn end(m: Machine) -> Step {
    m.slow(|m| {
        if m.thread.mounted().is_some_and(Continuation::is_virtual) {
            // Release any monitors that were entered through JNI and never exited.
            m.thread.unlock_all();
        }
        // SAFETY: only the continuation's entry frame is left, and nothing else has its record.
        unsafe { Continuation::discard(m.thread.unmount()) };
        follow_thread(m);
        if m.thread.check_exception().is_ok() { resume_current(m) } else { rethrow(m) }
    })
}

/// Where an exception continues if it has reached the entry frame at the bottom of a continuation.
pub fn catcher(thread: &Thread) -> Option<Pc> {
    (thread.pc.raw() == END.address() - 1).then(|| Pc::after_return(&END))
}
