//! Monitors (JVMS 2.11.10, JLS 17.2).
//!
//! - One bit of an object's header says that it is locked. Who owns it, and how many times, is in that
//!   thread's lock list. A second bit asks the owner to wake a thread when it leaves.
//! - One platform thread is woken at a time. The bit is then clear until that thread has the monitor or parks again.
//! - Parked and waiting threads are in `queues`. A virtual thread that can unmount goes through `unmounted` instead.

use super::queues::{Ticket, Waiter};
use super::{Local, Status, Thread, Throws, callbacks, throw, unmounted};
use crate::heap::{Mark, ObjRef, Root};
use crate::metadata::NoSafepoint;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

/// The pauses before each try. Trying more often takes the header's cache line from the owner, and slows it.
const BACK_OFF: [usize; 3] = [64, 64, 128];

#[inline(always)]
pub(super) fn try_acquire(object: ObjRef) -> bool {
    let mark = object.mark().load(Relaxed);
    mark & Mark::LOCKED == 0 && object.mark().compare_exchange(mark, mark | Mark::LOCKED, Acquire, Relaxed).is_ok()
}

pub(super) fn spin_to_acquire(object: ObjRef) -> bool {
    try_acquire(object)
        || BACK_OFF.into_iter().any(|pauses| {
            (0..pauses).for_each(|_| std::hint::spin_loop());
            try_acquire(object)
        })
}

/// Makes the owner look at the queues when it leaves. False if there is no owner.
pub(super) fn contend(object: ObjRef) -> bool {
    let contend = |mark| (mark & Mark::LOCKED != 0).then_some(mark | Mark::CONTENDED);
    object.mark().fetch_update(Relaxed, Relaxed, contend).is_ok()
}

impl Thread {
    /// Enters the monitor if that needs no waiting.
    #[inline(never)] // Keeps the interpreter's handlers simple enough to end in a jump.
    pub fn try_lock(&self, object: ObjRef) -> bool {
        let is_outermost = try_acquire(object);
        let entered = is_outermost || self.holds_lock(object);
        if entered {
            self.locks.push(object.compressed(), is_outermost);
        }
        entered
    }

    pub fn lock(&mut self, object: Local) {
        if !self.try_lock(object.get(self)) {
            self.acquire(object, false);
            self.locks.push(object.get(self).compressed(), true);
        }
    }

    fn acquire(&mut self, object: Local, mut was_woken: bool) {
        let (me, mut is_shown) = (self.handle(), false);
        while !spin_to_acquire(object.get(self)) {
            if !std::mem::replace(&mut is_shown, true) {
                self.show_blocked(Some(object), Status::Blocked);
            }
            let target = object.get(self);
            let is_queued = self.with_queues(target, |queues| {
                let is_locked = contend(target);
                queues.entering.extend(is_locked.then_some(me));
                is_locked
            });
            if is_queued {
                self.blocking(|| me.signal.wait(None));
                self.with_queues(object.get(self), |queues| queues.remove_entering(me));
                was_woken = true;
            }
        }
        if was_woken {
            let target = object.get(self);
            self.with_queues(target, |queues| queues.has_entering() && contend(target));
        }
        // A thread that was suspended while it was blocked lets the others in.
        if was_woken && self.is_suspended() {
            self.release_lock(object.get(self));
            self.wait_while_suspended();
            self.acquire(object, false);
        }
        if is_shown {
            self.show_blocked(None, Status::Runnable);
        }
    }

    fn show_blocked(&self, object: Option<Local>, status: Status) {
        self.blocked_on.set(object.map(|object| object.get(self)));
        (callbacks().set_status)(self, status);
    }

    /// Leaves the monitor once. False if this thread does not own it. Never reaches a safepoint.
    #[inline(never)] // As for `try_lock`.
    pub fn unlock(&self, object: ObjRef) -> bool {
        self.locks
            .remove(object.compressed())
            .map(|is_outermost| is_outermost.then(|| self.release_lock(object)))
            .is_some()
    }

    #[inline(always)]
    pub(super) fn release_lock(&self, object: ObjRef) {
        let mark = object.mark().load(Relaxed) & !Mark::CONTENDED;
        if object.mark().compare_exchange(mark, mark & !Mark::LOCKED, Release, Relaxed).is_err() {
            self.release_contended(object);
        }
    }

    #[cold]
    fn release_contended(&self, object: ObjRef) {
        // One of each kind is woken, since the virtual thread may find every carrier pinned in the other queue.
        let (next, unmounted) = self.with_queues(object, |queues| {
            let next = (queues.entering.pop_front(), queues.unmounted.pop_first());
            let is_left_to_owners = !queues.unmounted.is_empty();
            let bits = if is_left_to_owners { Mark::LOCKED } else { Mark::LOCKED | Mark::CONTENDED };
            object.mark().fetch_and(!bits, Release);
            next
        });
        next.inspect(|next| next.signal.set());
        unmounted.inspect(|&(_, thread)| unmounted::unblock(thread));
    }

    /// Runs `body` inside the monitor.
    pub fn synchronized<T>(&mut self, object: Local, body: impl FnOnce(&mut Thread) -> T) -> T {
        self.lock(object);
        let result = body(self);
        self.unlock(object.get(self));
        result
    }

    pub fn unlock_all(&self) {
        while let Some(object) = self.held_monitors(self).pop() {
            self.unlock(object);
        }
    }

    #[inline(always)]
    pub fn holds_lock(&self, object: ObjRef) -> bool {
        self.locks.slots().rev().any(|slot| slot.load() == object.compressed())
    }

    /// The monitors that this thread has entered, oldest first, each as often as it has. It may be waiting on one.
    pub fn held_monitors<'t>(&self, token: &'t NoSafepoint) -> Vec<ObjRef<'t>> {
        self.locks.slots().filter_map(|slot| slot.get(token)).collect()
    }

    /// The monitor that this thread is trying to enter, or waiting on.
    pub fn blocked_on<'t>(&self, token: &'t NoSafepoint) -> Option<ObjRef<'t>> {
        self.blocked_on.get(token)
    }

    fn require_owner(&mut self, object: Local) -> Throws<()> {
        if self.holds_lock(object.get(self)) {
            Ok(())
        } else {
            throw!(self, IllegalMonitorState, "current thread is not owner")
        }
    }

    pub(super) fn check_may_wait(&mut self, object: Local) -> Throws<()> {
        self.require_owner(object)?;
        if (callbacks().take_interrupt)(self) { throw!(self, Interrupted) } else { Ok(()) }
    }

    /// `Object.wait`.
    pub fn wait(&mut self, object: Local, timeout: Option<Duration>) -> Throws<()> {
        self.check_may_wait(object)?;
        let (me, deadline) = (self.handle(), timeout.and_then(|timeout| Instant::now().checked_add(timeout)));
        self.show_blocked(Some(object), if timeout.is_some() { Status::TimedWaiting } else { Status::Waiting });
        let ticket = Ticket::next();
        self.with_queues(object.get(self), |queues| queues.waiting.insert(ticket, Waiter::Platform(me)));
        // Its entries stay in the lock list, to count again once it has the monitor back.
        self.release_lock(object.get(self));
        let mut was_interrupted = false;
        loop {
            let timed_out = !self.blocking(|| me.signal.wait(deadline));
            // A thread that has been notified keeps its interrupt for later, or the notification would be lost.
            let is_done = self.with_queues(object.get(self), |queues| {
                if !queues.waiting.contains_key(&ticket) {
                    queues.remove_entering(me);
                    return true;
                }
                was_interrupted = (callbacks().take_interrupt)(self);
                (was_interrupted || timed_out) && queues.waiting.remove(&ticket).is_some()
            });
            if is_done {
                break;
            }
        }
        self.acquire(object, true);
        self.show_blocked(None, Status::Runnable);
        if was_interrupted { throw!(self, Interrupted) } else { Ok(()) }
    }

    /// `Object.notify` and `notifyAll`. Those notified wake one by one, as the monitor comes free.
    pub fn notify(&mut self, object: Local, all: bool) -> Throws<()> {
        self.require_owner(object)?;
        let object = object.get(self);
        // Waiting gives an object its hash.
        if object.existing_hash().is_some() {
            self.with_queues(object, |queues| {
                let count = if all { usize::MAX } else { 1 };
                for (ticket, waiter) in std::iter::from_fn(|| queues.waiting.pop_first()).take(count) {
                    match waiter {
                        Waiter::Platform(handle) => {
                            // SAFETY: a thread in the queue changes neither its object nor its status until it has left.
                            (callbacks().set_status)(unsafe { handle.as_thread() }, Status::Blocked);
                            queues.entering.push_back(handle);
                        }
                        Waiter::Unmounted(thread) => {
                            thread.get(self).map(callbacks().notify_unmounted);
                            queues.unmounted.insert(ticket, thread);
                        }
                    }
                    object.mark().fetch_or(Mark::CONTENDED, Relaxed);
                }
            });
        }
        Ok(())
    }

    /// `Thread.sleep`.
    pub fn sleep(&mut self, duration: Duration) -> Throws<()> {
        let (me, deadline) = (self.handle(), Instant::now().checked_add(duration));
        (callbacks().set_status)(self, Status::Sleeping);
        let mut was_interrupted = (callbacks().take_interrupt)(self);
        while !was_interrupted && self.blocking(|| me.signal.wait(deadline)) {
            was_interrupted = (callbacks().take_interrupt)(self);
        }
        (callbacks().set_status)(self, Status::Runnable);
        if was_interrupted { throw!(self, Interrupted, "sleep interrupted") } else { Ok(()) }
    }
}
