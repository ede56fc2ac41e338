//! Monitors (JVMS 2.11.10, JLS 17.2).
//!
//! - One bit of an object's header says that it is locked. Who owns it, and how many times, is in that
//!   thread's lock list. A second bit says that some thread is parked, waiting for it.
//! - Parked and waiting threads are in a side table, keyed by identity hash. An object has an entry there
//!   only while it has such threads, so nothing is ever inflated or deflated.

use super::{Local, Peer, Status, Thread, Throws, doors, throw};
use crate::heap::{Global, Mark, ObjRef, Reach, Root};
use crate::metadata::NoSafepoint;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

/// How a thread is held up by a monitor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Blocker {
    #[default]
    Entering,
    Waiting,
}

struct Queues {
    object: Global,
    entering: VecDeque<Peer>,
    waiting: VecDeque<Peer>,
}

static TABLE: [Mutex<Vec<Queues>>; 256] = [const { Mutex::new(Vec::new()) }; 256];

const SPINS: usize = 40;

#[inline(always)]
fn try_acquire(object: ObjRef) -> bool {
    let mark = object.mark().load(Relaxed);
    mark & Mark::LOCKED == 0 && object.mark().compare_exchange(mark, mark | Mark::LOCKED, Acquire, Relaxed).is_ok()
}

fn remove(queue: &mut VecDeque<Peer>, thread: Peer) -> bool {
    queue.iter().position(|&peer| peer == thread).and_then(|index| queue.remove(index)).is_some()
}

impl Thread {
    /// Runs `body` on the object's queues, under their lock.
    fn with_queues<T>(&self, object: ObjRef, body: impl FnOnce(&mut Queues) -> T) -> T {
        let mut bucket = TABLE[self.identity_hash(object) as usize % TABLE.len()].lock();
        let index = bucket.iter().position(|queues| queues.object.get(self) == Some(object)).unwrap_or_else(|| {
            let object = self.globals.create(Reach::Strong, object);
            bucket.push(Queues { object, entering: VecDeque::new(), waiting: VecDeque::new() });
            bucket.len() - 1
        });
        let result = body(&mut bucket[index]);
        if bucket[index].entering.is_empty() && bucket[index].waiting.is_empty() {
            self.globals.delete(Reach::Strong, bucket.swap_remove(index).object);
        }
        result
    }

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
            self.acquire(object);
            self.locks.push(object.get(self).compressed(), true);
        }
    }

    fn acquire(&mut self, object: Local) {
        for _ in 0..SPINS {
            if try_acquire(object.get(self)) {
                return;
            }
            std::hint::spin_loop();
        }
        self.show_blocked(Some(object), Blocker::Entering, Status::Blocked);
        let me = self.peer();
        while !try_acquire(object.get(self)) {
            let target = object.get(self);
            let is_queued = self.with_queues(target, |queues| {
                let contend = |mark| (mark & Mark::LOCKED != 0).then_some(mark | Mark::CONTENDED);
                let is_locked = target.mark().fetch_update(Relaxed, Relaxed, contend).is_ok();
                queues.entering.extend(is_locked.then_some(me));
                is_locked
            });
            if is_queued {
                self.blocking(|| me.signal.wait(None));
                self.with_queues(object.get(self), |queues| remove(&mut queues.entering, me));
            }
        }
        self.show_blocked(None, Blocker::Entering, Status::Runnable);
    }

    fn show_blocked(&self, object: Option<Local>, blocker: Blocker, status: Status) {
        self.blocked_on.set(object.map(|object| object.get(self)));
        self.blocker.set(blocker);
        (doors().set_status)(self, status);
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
    fn release_lock(&self, object: ObjRef) {
        let mark = object.mark().load(Relaxed) & !Mark::CONTENDED;
        if object.mark().compare_exchange(mark, mark & !Mark::LOCKED, Release, Relaxed).is_err() {
            self.release_contended(object);
        }
    }

    #[cold]
    fn release_contended(&self, object: ObjRef) {
        let next = self.with_queues(object, |queues| {
            let next = queues.entering.pop_front();
            let bits = if queues.entering.is_empty() { Mark::LOCKED | Mark::CONTENDED } else { Mark::LOCKED };
            object.mark().fetch_and(!bits, Release);
            next
        });
        next.inspect(|next| next.signal.set());
    }

    /// Runs `body` inside the monitor.
    pub fn synchronized<T>(&mut self, object: Local, body: impl FnOnce(&mut Thread) -> T) -> T {
        self.lock(object);
        let result = body(self);
        self.unlock(object.get(self));
        result
    }

    pub(super) fn unlock_all(&self) {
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
    pub fn blocked_on<'t>(&self, token: &'t NoSafepoint) -> Option<(ObjRef<'t>, Blocker)> {
        self.blocked_on.get(token).map(|object| (object, self.blocker.get()))
    }

    fn require_owner(&mut self, object: Local) -> Throws<()> {
        if self.holds_lock(object.get(self)) {
            Ok(())
        } else {
            throw!(self, IllegalMonitorState, "current thread is not owner")
        }
    }

    /// `Object.wait`.
    pub fn wait(&mut self, object: Local, timeout: Option<Duration>) -> Throws<()> {
        self.require_owner(object)?;
        if (doors().take_interrupt)(self) {
            return throw!(self, Interrupted);
        }
        let (me, deadline) = (self.peer(), timeout.and_then(|timeout| Instant::now().checked_add(timeout)));
        self.show_blocked(
            Some(object),
            Blocker::Waiting,
            if timeout.is_some() { Status::TimedWaiting } else { Status::Waiting },
        );
        self.with_queues(object.get(self), |queues| queues.waiting.push_back(me));
        // Its entries stay in the lock list, to count again once it has the monitor back.
        self.release_lock(object.get(self));
        let mut was_interrupted = false;
        loop {
            let timed_out = !self.blocking(|| me.signal.wait(deadline));
            // A thread that has been notified keeps its interrupt for later, or the notification would be lost.
            let is_done = self.with_queues(object.get(self), |queues| {
                if !queues.waiting.contains(&me) {
                    remove(&mut queues.entering, me);
                    return true;
                }
                was_interrupted = (doors().take_interrupt)(self);
                (was_interrupted || timed_out) && remove(&mut queues.waiting, me)
            });
            if is_done {
                break;
            }
        }
        self.acquire(object);
        self.show_blocked(None, Blocker::Entering, Status::Runnable);
        if was_interrupted { throw!(self, Interrupted) } else { Ok(()) }
    }

    /// `Object.notify` and `notifyAll`. Those notified wake one by one, as the monitor comes free.
    pub fn notify(&mut self, object: Local, all: bool) -> Throws<()> {
        self.require_owner(object)?;
        let object = object.get(self);
        // Waiting gives an object its hash.
        if object.existing_hash().is_some() {
            self.with_queues(object, |queues| {
                let count = queues.waiting.len().min(if all { usize::MAX } else { 1 });
                for peer in queues.waiting.drain(..count) {
                    // SAFETY: a thread in the queue changes neither its object nor its status until it has left it.
                    (doors().set_status)(unsafe { peer.into_thread() }, Status::Blocked);
                    queues.entering.push_back(peer);
                    object.mark().fetch_or(Mark::CONTENDED, Relaxed);
                }
            });
        }
        Ok(())
    }

    /// `Thread.sleep`.
    pub fn sleep(&mut self, duration: Duration) -> Throws<()> {
        let (me, deadline) = (self.peer(), Instant::now().checked_add(duration));
        (doors().set_status)(self, Status::Sleeping);
        let mut was_interrupted = (doors().take_interrupt)(self);
        while !was_interrupted && self.blocking(|| me.signal.wait(deadline)) {
            was_interrupted = (doors().take_interrupt)(self);
        }
        (doors().set_status)(self, Status::Runnable);
        if was_interrupted { throw!(self, Interrupted, "sleep interrupted") } else { Ok(()) }
    }
}
