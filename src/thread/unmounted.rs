//! Monitors for a virtual thread that gives up its carrier while it is blocked or waiting.
//!
//! The thread joins a queue, and the caller then unmounts it. Unlocking a monitor cannot run Java, so the next in line
//! is handed to the JDK's unblocker thread, which schedules it.
//! A thread may also wake spuriously, and then tries again.

use super::event::Event;
use super::monitor::{contend, spin_to_acquire, try_acquire};
use super::queues::{Ticket, Waiter};
use super::{Continuation, Local, Thread, Throws};
use crate::heap::{Global, ObjRef, Reach, Root};
use crate::settings::jdk;
use parking_lot::Mutex;

/// The virtual threads whose monitor has been released, and that have yet to be scheduled.
static TO_UNBLOCK: Mutex<Vec<Global>> = Mutex::new(Vec::new());
/// Wakes the JDK's unblocker thread.
static UNBLOCKER: Event = Event::new();

pub(super) fn unblock(thread: Global) {
    TO_UNBLOCK.lock().push(thread);
    UNBLOCKER.set();
}

impl Thread {
    /// The running virtual thread, if this JDK lets it unmount for a monitor. It may still be pinned.
    #[inline]
    pub fn preemptible(&self) -> Option<&'static Continuation> {
        self.mounted().filter(|mounted| mounted.is_virtual() && jdk().release.unmounts_for_monitors())
    }

    fn join_queue(&self, continuation: &Continuation, object: ObjRef) -> (Ticket, Global) {
        continuation.awaited.set(Some(object));
        continuation.ticket.set(self.next_ticket(object));
        let me = self.java_thread().expect("a virtual thread is running");
        (continuation.ticket.get(), self.globals.create(Reach::Strong, me))
    }

    /// Acquires a monitor that the thread does not own. If false, the thread has been queued and has to unmount. It
    /// does not add to the lock list: after `Object.wait`, the monitor is still on it.
    pub fn acquire_or_queue(&self, continuation: &Continuation, object: ObjRef) -> bool {
        let mut is_acquired = spin_to_acquire(object);
        while !is_acquired {
            let is_queued = self.with_queues(object, |queues| {
                let is_locked = contend(object);
                if is_locked {
                    let (ticket, me) = self.join_queue(continuation, object);
                    queues.unmounted.insert(ticket, me);
                }
                is_locked
            });
            if is_queued {
                break;
            }
            is_acquired = try_acquire(object);
        }
        is_acquired
    }

    /// Enters a monitor that the thread does not own. If false, it has to unmount.
    pub fn lock_or_queue(&self, continuation: &Continuation, object: ObjRef) -> bool {
        let is_acquired = self.acquire_or_queue(continuation, object);
        if is_acquired {
            self.locks.push(object.compressed(), true);
        }
        is_acquired
    }

    /// The first half of `Object.wait`, after which the thread has to unmount.
    pub fn begin_waiting(&mut self, continuation: &Continuation, object: Local) -> Throws<()> {
        self.check_may_wait(object)?;
        let object = object.get(self);
        let (ticket, me) = self.join_queue(continuation, object);
        self.with_queues(object, |queues| queues.waiting.insert(ticket, Waiter::Unmounted(me)));
        self.release_lock(object);
        Ok(())
    }

    /// Removes a remounted thread from the queues. Returns the monitor that it unmounted for, and whether it was still
    /// waiting to be notified.
    pub fn leave_queues(&self, continuation: &Continuation) -> (Local, bool) {
        let object = continuation.awaited(self).expect("it joined a queue");
        let ticket = continuation.ticket.get();
        continuation.awaited.set(None);
        let (entering, waiting) =
            self.with_queues(object, |queues| (queues.unmounted.remove(&ticket), queues.waiting.remove(&ticket)));
        let waiting = if let Some(Waiter::Unmounted(me)) = waiting { Some(me) } else { None };
        if let Some(me) = entering.or(waiting) {
            self.globals.delete(Reach::Strong, me);
        }
        (self.local(object), waiting.is_some())
    }

    /// Removes the newest thread from the unblocker's queue, if `wanted` accepts it, so that the caller can schedule it
    /// without waiting for the unblocker to wake.
    pub fn take_from_unblocker(&self, wanted: impl Fn(ObjRef) -> bool) -> Option<Local> {
        let thread = TO_UNBLOCK.lock().pop_if(|thread| thread.get(self).is_some_and(&wanted))?;
        let local = self.local_or_null(thread.get(self));
        self.globals.delete(Reach::Strong, thread);
        local
    }

    pub fn give_to_unblocker(&self, thread: Local) {
        unblock(self.globals.create(Reach::Strong, thread.get(self)));
    }

    /// Called by the unblocker thread: waits until a thread is queued for it, then drains the queue through `visit`.
    /// The queue may be empty by then, because of [`Thread::take_from_unblocker`].
    pub fn take_unblocked(&mut self, mut visit: impl FnMut(&Thread, ObjRef)) {
        self.blocking(|| UNBLOCKER.wait(None));
        let threads = std::mem::take(&mut *TO_UNBLOCK.lock());
        for thread in threads {
            if let Some(object) = thread.get(self) {
                visit(self, object);
            }
            self.globals.delete(Reach::Strong, thread);
        }
    }
}
