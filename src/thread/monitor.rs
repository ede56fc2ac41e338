//! Monitors (JVMS 2.11.10, JLS 17.2).
//!
//! - The `LOCKED` bit of an object's header says that it is locked. The owner and the recursion count are known only
//!   from the owner's lock list. The `CONTENDED` bit asks the owner to wake a thread when it unlocks.
//! - One platform thread is woken at a time. `CONTENDED` then stays clear until
//!   that thread has the monitor or parks again.
//! - Parked and waiting threads are in `queues`. A virtual thread that can unmount goes through `unmounted` instead.

use super::listener::{MonitorEvent, has_listener};
use super::queues::Waiter;
use super::{Local, Status, Thread, Throws, callbacks, throw, unmounted};
use crate::heap::{Mark, ObjRef, Root};
use crate::metadata::NoSafepoint;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

/// How many `pause`s to spin before each retry. Retrying more often steals the header's cache line from the owner.
const BACK_OFF: [usize; 3] = [64, 64, 128];

#[inline(always)]
pub(super) fn try_acquire(object: ObjRef) -> bool {
    let mark = object.mark().load(Relaxed);
    mark & Mark::LOCKED == 0 && object.mark().compare_exchange(mark, mark | Mark::LOCKED, Acquire, Relaxed).is_ok()
}

pub(super) fn spin_to_acquire(object: ObjRef) -> bool {
    try_acquire(object)
        || BACK_OFF.into_iter().any(|pauses| {
            for _ in 0..pauses {
                std::hint::spin_loop();
            }
            try_acquire(object)
        })
}

/// Sets `CONTENDED`, so that the owner checks the queues when it unlocks. False if the object is not locked.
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
            self.lock_contended(object);
        }
    }

    fn lock_contended(&mut self, object: Local) {
        // An agent is told of contention that outlasts the spinning.
        let is_reported = has_listener() && !self.uses_reserve.get();
        if is_reported && spin_to_acquire(object.get(self)) {
            return self.locks.push(object.get(self).compressed(), true);
        }
        if is_reported {
            self.blocked_on.set(Some(object.get(self)));
            self.report_monitor(object, MonitorEvent::Contended);
        }
        self.acquire(object, false);
        self.locks.push(object.get(self).compressed(), true);
        if is_reported {
            self.blocked_on.set(None);
            self.report_monitor(object, MonitorEvent::Entered);
        }
    }

    fn report_monitor(&mut self, object: Local, event: MonitorEvent) {
        self.report(|listener, thread| listener.monitor(thread, object, event));
    }

    /// Spins, and then parks in the entry queue, until the object is locked. The caller updates the lock list.
    /// `was_woken` says that an unlock may have woken this thread, which must then see that the next one is woken too.
    fn acquire(&mut self, object: Local, mut was_woken: bool) {
        let me = self.handle();
        let mut is_shown = false;
        while !spin_to_acquire(object.get(self)) {
            if !is_shown {
                is_shown = true;
                self.show_blocked(Some(object), Status::Blocked);
            }
            let target = object.get(self);
            let is_queued = self.with_queues(target, |queues| {
                let is_locked = contend(target);
                if is_locked {
                    queues.entering.push_back(me);
                }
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
            // Waking this thread cleared `CONTENDED`. Set it again if others are still queued.
            self.with_queues(target, |queues| queues.has_entering() && contend(target));
        }
        // A thread that was suspended while it was blocked releases the monitor until it is resumed.
        if was_woken && self.is_suspended() {
            self.release_lock(object.get(self));
            self.wait_while_suspended();
            self.acquire(object, false);
        }
        if is_shown {
            self.show_blocked(None, Status::Runnable);
        }
    }

    /// Publishes the thread's status and the monitor that it waits for, for `Thread.getState` and thread dumps.
    fn show_blocked(&self, object: Option<Local>, status: Status) {
        self.blocked_on.set(object.map(|object| object.get(self)));
        (callbacks().set_status)(self, status);
    }

    /// Leaves the monitor once. False if this thread does not own it. Never reaches a safepoint.
    #[inline(never)] // As for `try_lock`.
    pub fn unlock(&self, object: ObjRef) -> bool {
        let Some(is_outermost) = self.locks.remove(object.compressed()) else { return false };
        if is_outermost {
            self.release_lock(object);
        }
        true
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
        // Wake both a platform thread and an unmounted virtual thread. The latter alone might never run, since every
        // carrier may be pinned and blocked on this monitor.
        let (next, unmounted) = self.with_queues(object, |queues| {
            let next = (queues.entering.pop_front(), queues.unmounted.pop_first());
            // A woken platform thread sets `CONTENDED` again itself. While virtual threads are still queued the bit
            // stays set, so that each later unlock wakes one.
            let is_left_to_owners = !queues.unmounted.is_empty();
            let bits = if is_left_to_owners { Mark::LOCKED } else { Mark::LOCKED | Mark::CONTENDED };
            object.mark().fetch_and(!bits, Release);
            next
        });
        if let Some(next) = next {
            next.signal.set();
        }
        if let Some((_, thread)) = unmounted {
            unmounted::unblock(thread);
        }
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

    /// The monitors that this thread has entered, oldest first, once for each entry. It includes one that the thread
    /// has released to wait on.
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
        self.require_owner(object)?;
        self.report_monitor(object, MonitorEvent::Waiting(timeout));
        if (callbacks().take_interrupt)(self) {
            self.report_monitor(object, MonitorEvent::Waited { has_timed_out: false });
            return throw!(self, Interrupted);
        }
        let me = self.handle();
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        self.show_blocked(Some(object), if timeout.is_some() { Status::TimedWaiting } else { Status::Waiting });
        let ticket = self.next_ticket(object.get(self));
        self.with_queues(object.get(self), |queues| queues.waiting.insert(ticket, Waiter::Platform(me)));
        // The object's entries stay in the lock list, so the recursion count is intact when the monitor is reacquired.
        self.release_lock(object.get(self));
        let mut was_interrupted = false;
        let mut has_timed_out = false;
        loop {
            let timed_out = !self.blocking(|| me.signal.wait(deadline));
            // A thread that has been notified keeps its interrupt for later, or the notification would be lost.
            let is_done = self.with_queues(object.get(self), |queues| {
                if !queues.waiting.contains_key(&ticket) {
                    queues.remove_entering(me);
                    return true;
                }
                was_interrupted = (callbacks().take_interrupt)(self);
                has_timed_out = timed_out && !was_interrupted;
                (was_interrupted || timed_out) && queues.waiting.remove(&ticket).is_some()
            });
            if is_done {
                break;
            }
        }
        self.acquire(object, true);
        self.show_blocked(None, Status::Runnable);
        self.report_monitor(object, MonitorEvent::Waited { has_timed_out });
        if was_interrupted { throw!(self, Interrupted) } else { Ok(()) }
    }

    /// `Object.notify` and `notifyAll`. Those notified wake one by one, as the monitor comes free.
    pub fn notify(&mut self, object: Local, all: bool) -> Throws<()> {
        self.require_owner(object)?;
        let object = object.get(self);
        // The queues are keyed by identity hash, so an object with no hash has no waiters.
        if object.existing_hash().is_some() {
            self.with_queues(object, |queues| {
                let count = if all { usize::MAX } else { 1 };
                for (ticket, waiter) in std::iter::from_fn(|| queues.waiting.pop_first()).take(count) {
                    match waiter {
                        Waiter::Platform(handle) => {
                            // SAFETY: a thread in the queue changes neither its object nor its status until it has
                            // left.
                            (callbacks().set_status)(unsafe { handle.as_thread() }, Status::Blocked);
                            queues.entering.push_back(handle);
                        }
                        Waiter::Unmounted(thread) => {
                            if let Some(waiter) = thread.get(self) {
                                (callbacks().notify_unmounted)(waiter);
                            }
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
        let me = self.handle();
        let deadline = Instant::now().checked_add(duration);
        (callbacks().set_status)(self, Status::Sleeping);
        let mut was_interrupted = (callbacks().take_interrupt)(self);
        while !was_interrupted && self.blocking(|| me.signal.wait(deadline)) {
            was_interrupted = (callbacks().take_interrupt)(self);
        }
        self.wait_while_suspended();
        (callbacks().set_status)(self, Status::Runnable);
        if was_interrupted { throw!(self, Interrupted, "sleep interrupted") } else { Ok(()) }
    }
}
