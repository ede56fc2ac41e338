//! `synchronized` methods and blocks. Locking is structured (JVMS 2.11.10):
//! a method must exit each monitor that it enters.

use super::blocking::wait_for;
use super::null_pointer;
use crate::heap::Root;
use crate::interpreter::machine::{Handler, Machine, Resume, Step, handler};
use crate::metadata::{Code, Slot};
use crate::thread::{Exception, FramePointer, Register, Thread, Throws, throw};

pub const ENTER: Handler = handler(enter);
pub const EXIT: Handler = handler(exit);
pub const CHECK_BALANCE: Handler = handler(check_balance);
pub const ENTER_INSTANCE_METHOD: Handler = handler(enter_method::<false>);
pub const ENTER_STATIC_METHOD: Handler = handler(enter_method::<true>);
pub const EXIT_METHOD: Handler = handler(exit_method);

/// Locks `a`, and counts that in `b`.
#[inline(always)]
fn enter(m: Machine) -> Step {
    let Some(object) = m.object(m.pc.a()) else { return m.slow(null_pointer) };
    m.set(m.pc.b(), m.get::<i64>(m.pc.b()) + 1);
    if m.thread.try_lock(object) { m.next(2) } else { m.slow(wait_for::<2>) }
}

/// Unlocks `a`, and counts that in `b`. `k` is how many monitors the method began with.
#[inline(always)]
fn exit(m: Machine) -> Step {
    let Some(object) = m.object(m.pc.a()) else { return m.slow(null_pointer) };
    let count = m.get::<i64>(m.pc.b()) - 1;
    if count + i64::from(m.pc.k()) < 0 || !m.thread.unlock(object) {
        return m.slow(not_owner);
    }
    m.set(m.pc.b(), count);
    m.next(2)
}

fn not_owner(m: &mut Machine) -> Throws<Resume> {
    throw!(m.thread, IllegalMonitorState, "current thread is not owner")
}

/// Before a return: the count in `a` must be back to 0.
#[inline(always)]
fn check_balance(m: Machine) -> Step {
    if m.get::<i64>(m.pc.a()) <= 0 { m.next(2) } else { m.slow(|m| throw!(m.thread, IllegalMonitorState)) }
}

/// Locks `b`, or the mirror whose root word 2 points at, and keeps it in `a`.
#[inline(always)]
fn enter_method<const STATIC: bool>(m: Machine) -> Step {
    m.set_bits(m.pc.a(), if STATIC { m.pc.pointer::<Slot>(2).load().0.into() } else { m.bits(m.pc.b()) });
    if m.object(m.pc.a()).is_some_and(|object| m.thread.try_lock(object)) { m.next(3) } else { m.slow(wait_for::<3>) }
}

/// Unlocks `a`.
#[inline(always)]
fn exit_method(m: Machine) -> Step {
    if m.object(m.pc.a()).is_some_and(|object| m.thread.unlock(object)) { m.next(2) } else { m.slow(not_owner) }
}

/// Releases what a frame holds when an exception leaves it. If that is more than a `synchronized` method's own
/// monitor, an `IllegalMonitorStateException` takes the exception's place.
pub fn abandon(thread: &mut Thread, frame: FramePointer, code: &Code) {
    if release_all(thread, frame, code) > 0 {
        let _ = thread.throw_new(Exception::IllegalMonitorState, None);
    }
}

/// Releases the frame's monitors, and returns how many of them `monitorenter` had taken.
pub fn release_all(thread: &Thread, frame: FramePointer, code: &Code) -> i64 {
    // SAFETY: the frame has these registers, and its prologue has set them.
    let (count, lock) = unsafe {
        let count = code.frame.monitors.map_or(0, |count| frame.get(Register::new(count)) as i64);
        (count, code.frame.lock.map(|lock| frame.slot(Register::new(lock))))
    };
    if count > 0 {
        for object in thread.held_monitors(thread).into_iter().rev().take(count as usize) {
            thread.unlock(object);
        }
    }
    if count >= 0
        && let Some(object) = lock.and_then(|lock| lock.get(thread))
    {
        thread.unlock(object);
    }
    count
}
