//! Monitors for a virtual thread that gives up its carrier while it is blocked or waiting.
//!
//! The thread joins a queue, and its caller unmounts it. Leaving a monitor cannot run Java, so the next in line is handed
//! to the JDK's unblocker thread, which schedules it. It may also be scheduled for no reason, and then tries again.

use super::event::Event;
use super::monitor::{contend, spin_to_acquire, try_acquire, try_release};
use super::queues::{Ticket, Waiter};
use super::{Continuation, Local, Thread, Throws};
use crate::heap::{Global, ObjRef, Reach, Root};
use crate::settings::jdk;
use parking_lot::Mutex;

static TO_UNBLOCK: Mutex<Vec<Global>> = Mutex::new(Vec::new());
static UNBLOCKER: Event = Event::new();

pub(super) fn unblock(thread: Global) {
    TO_UNBLOCK.lock().push(thread);
    UNBLOCKER.set();
}

impl Thread {
    /// The running virtual thread, if this JDK lets monitors unmount it. Something may pin it yet.
    #[inline]
    pub fn preemptible(&self) -> Option<&'static Continuation> {
        self.mounted().filter(|mounted| mounted.is_virtual() && jdk().release.unmounts_for_monitors())
    }

    fn join_queue(&self, continuation: &Continuation, object: ObjRef) -> (Ticket, Global) {
        continuation.awaited.set(Some(object));
        continuation.ticket.set(Ticket::next());
        let me = self.java_thread().expect("a virtual thread is running");
        (continuation.ticket.get(), self.globals.create(Reach::Strong, me))
    }

    /// Takes a monitor that the thread does not own, without adding to its lock list. If false, it has to unmount.
    pub fn acquire_or_queue(&self, continuation: &Continuation, object: ObjRef) -> bool {
        let mut is_acquired = spin_to_acquire(object);
        while !is_acquired {
            let is_queued = self.with_queues(object, |queues| {
                let is_locked = contend(object);
                queues.unmounted.extend(is_locked.then(|| self.join_queue(continuation, object)));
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

    /// The first half of `Object.wait`, after which the thread has to unmount. It gives the virtual thread that was next in
    /// line for the monitor, which the caller has to unblock.
    pub fn begin_waiting(&mut self, continuation: &Continuation, object: Local) -> Throws<Option<Local>> {
        self.check_may_wait(object)?;
        let object = object.get(self);
        let (ticket, me) = self.join_queue(continuation, object);
        self.with_queues(object, |queues| queues.waiting.insert(ticket, Waiter::Unmounted(me)));
        let Some(next) = (!try_release(object)).then(|| self.hand_on(object)).flatten() else { return Ok(None) };
        let local = self.local_or_null(next.get(self));
        self.globals.delete(Reach::Strong, next);
        Ok(local)
    }

    /// Leaves a virtual thread to the JDK's unblocker.
    pub fn unblock_later(&self, thread: Local) {
        unblock(self.globals.create(Reach::Strong, thread.get(self)));
    }

    /// For a thread that has been mounted again: the monitor that it unmounted for, and whether it was still waiting to
    /// be notified.
    pub fn leave_queues(&self, continuation: &Continuation) -> (Local, bool) {
        let (object, ticket) = (continuation.awaited(self).expect("it joined a queue"), continuation.ticket.get());
        continuation.awaited.set(None);
        let (entering, waiting) =
            self.with_queues(object, |queues| (queues.unmounted.remove(&ticket), queues.waiting.remove(&ticket)));
        let waiting = if let Some(Waiter::Unmounted(me)) = waiting { Some(me) } else { None };
        entering.or(waiting).inspect(|&me| self.globals.delete(Reach::Strong, me));
        (self.local(object), waiting.is_some())
    }

    /// Waits until the monitors of some virtual threads have come free, and visits those threads.
    pub fn take_unblocked(&mut self, mut visit: impl FnMut(&Thread, ObjRef)) {
        while TO_UNBLOCK.lock().is_empty() {
            self.blocking(|| UNBLOCKER.wait(None));
        }
        let threads = std::mem::take(&mut *TO_UNBLOCK.lock());
        for thread in threads {
            thread.get(self).inspect(|&thread| visit(self, thread));
            self.globals.delete(Reach::Strong, thread);
        }
    }
}
