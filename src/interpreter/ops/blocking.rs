//! The slow paths that wait for a monitor. A virtual thread unmounts in them if it can. When it is mounted again it
//! runs a *resume handler*: a slow path that does the rest.

use super::compiled::RETURN;
use super::{continuations, null_pointer};
use crate::interpreter::machine::{Machine, Pc, Resume, SlowPath};
use crate::metadata::Ref;
use crate::mirror::thread::take_interrupt;
use crate::mirror::virtual_thread::{self, NOTIFIED, State, TIMEOUT};
use crate::thread::{Continuation, Local, Register, Thread, Throws, throw};
use std::time::Duration;

/// The slow path of an operation that is `WORDS` long and locks `a`.
pub(super) fn wait_for<const WORDS: usize>(m: &mut Machine) -> Throws<Resume> {
    let Some(object) = m.thread.local_or_null(m.object(m.pc.a())) else { return null_pointer(m) };
    contend::<WORDS>(m, object)
}

/// Enters a contended monitor on behalf of compiled code,
/// which has switched here with the object as the bridge's operand.
pub fn enter_for_compiled(m: &mut Machine) -> Throws<Resume> {
    // SAFETY: the code has checked it for null, and switching reaches no safepoint.
    let object = unsafe { m.thread.local_of(Ref(m.thread.bridge.operand.get() as u32)) };
    contend::<COMPILED>(m, object)
}

/// A value of `WORDS` that means that the caller is compiled code.
const COMPILED: usize = 0;

fn contend<const WORDS: usize>(m: &mut Machine, object: Local) -> Throws<Resume> {
    match unmountable(m.thread) {
        None => m.thread.lock(object),
        Some(unpinned) if m.thread.lock_or_queue(unpinned.0, object.get(m.thread)) => {}
        Some(unpinned) => {
            return unmount(m, unpinned, State::Blocking, |m| contend::<WORDS>(m, leave_queues(m.thread).0));
        }
    }
    if WORDS == COMPILED {
        return Ok(Resume::At(Pc::after_return(&RETURN)));
    }
    // Store the object again, since it may have moved: at a method's first operation only the arguments are roots.
    m.set_object(m.pc.a(), object.get(m.thread));
    Ok(Resume::At(m.pc.after(WORDS)))
}

/// Proof that a virtual thread is not pinned to its carrier. Only a slow path can have one.
#[derive(Clone, Copy)]
struct Unpinned(&'static Continuation);

fn unmountable(thread: &Thread) -> Option<Unpinned> {
    let is_running = || thread.java_thread().is_some_and(|me| virtual_thread::is_in_state(me, State::Running));
    thread.preemptible().filter(|continuation| thread.pin_of(continuation).is_none() && is_running()).map(Unpinned)
}

/// `state` tells the JDK's scheduler why.
fn unmount(
    m: &mut Machine,
    Unpinned(continuation): Unpinned,
    state: State,
    resume_handler: SlowPath,
) -> Throws<Resume> {
    if let Some(me) = m.thread.java_thread() {
        virtual_thread::set_state(me, state);
    }
    // SAFETY: it is the innermost, and not pinned.
    let resume = unsafe { continuations::suspend(m, continuation, resume_handler) };
    virtual_thread::help_unblocker(m.thread);
    resume
}

/// A resume handler's first step. The thread is still unpinned, since it has done nothing since it unmounted.
fn leave_queues(thread: &Thread) -> (Local, bool) {
    thread.leave_queues(resumed(thread).0)
}

fn resumed(thread: &Thread) -> Unpinned {
    Unpinned(thread.mounted().expect("a resume handler runs in its continuation"))
}

/// `Object.wait0(milliseconds)`, where that can unmount a virtual thread.
pub(super) fn wait(m: &mut Machine) -> Throws<Resume> {
    let Some(object) = m.thread.local_or_null(m.object(Register::new(0))) else { return null_pointer(m) };
    let milliseconds = m.get::<i64>(Register::new(1));
    let Some((unpinned, me)) = unmountable(m.thread).zip(m.thread.java_thread()) else {
        m.thread.wait(object, (milliseconds != 0).then(|| Duration::from_millis(milliseconds as u64)))?;
        return continuations::resume_current(m);
    };
    NOTIFIED.set(me, 0);
    TIMEOUT.set(me, milliseconds);
    m.thread.begin_waiting(unpinned.0, object)?;
    unmount(m, unpinned, if milliseconds == 0 { State::Waiting } else { State::TimedWaiting }, |m| {
        match leave_queues(m.thread) {
            (object, true) => end_wait::<false>(m, object),
            (object, false) => end_wait::<true>(m, object),
        }
    })
}

/// A thread that has been notified keeps its interrupt for later, or the notification would be lost.
fn end_wait<const WAS_NOTIFIED: bool>(m: &mut Machine, object: Local) -> Throws<Resume> {
    let unpinned = resumed(m.thread);
    if !m.thread.acquire_or_queue(unpinned.0, object.get(m.thread)) {
        return unmount(m, unpinned, State::Blocking, |m| end_wait::<WAS_NOTIFIED>(m, leave_queues(m.thread).0));
    }
    if !WAS_NOTIFIED && take_interrupt(m.thread) {
        throw!(m.thread, Interrupted)
    } else {
        continuations::resume_current(m)
    }
}
