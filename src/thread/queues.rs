//! The threads that are blocked or waiting on each monitor, in a side table keyed by identity hash.
//!
//! An object has an entry only while it has such threads, so nothing is ever inflated or deflated.

use super::{Thread, ThreadHandle};
use crate::heap::{Global, ObjRef, Reach};
use hashbrown::HashTable;
use parking_lot::Mutex;
use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// A waiter's key in a queue, in order of arrival. A queue may hold a million virtual threads, and any may leave early.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Ticket(u64);

pub(super) enum Waiter {
    /// A platform thread, or the carrier of a virtual one that is pinned.
    Platform(ThreadHandle),
    Unmounted(Global),
}

pub(super) struct Queues {
    object: Global,
    hash: u64,
    pub entering: VecDeque<ThreadHandle>,
    /// The virtual threads that are entering.
    pub unmounted: BTreeMap<Ticket, Global>,
    pub waiting: BTreeMap<Ticket, Waiter>,
}

/// One stripe of the table. It has a cache line of its own.
#[repr(align(64))]
struct Stripe {
    queues: Mutex<HashTable<Queues>>,
    tickets: AtomicU64,
}

static TABLE: [Stripe; 256] =
    [const { Stripe { queues: Mutex::new(HashTable::new()), tickets: AtomicU64::new(0) } }; 256];

impl Queues {
    pub fn has_entering(&self) -> bool {
        !self.entering.is_empty() || !self.unmounted.is_empty()
    }

    pub fn remove_entering(&mut self, thread: ThreadHandle) {
        if let Some(index) = self.entering.iter().position(|&handle| handle == thread) {
            self.entering.remove(index);
        }
    }
}

impl Thread {
    /// A ticket that comes after all earlier ones for this object.
    pub(super) fn next_ticket(&self, object: ObjRef) -> Ticket {
        Ticket(TABLE[self.identity_hash(object) as usize % TABLE.len()].tickets.fetch_add(1, Relaxed))
    }

    /// Runs `body` on the object's queues, under their lock.
    pub(super) fn with_queues<T>(&self, object: ObjRef, body: impl FnOnce(&mut Queues) -> T) -> T {
        let identity = self.identity_hash(object) as usize;
        let hash = ((identity / TABLE.len()) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut bucket = TABLE[identity % TABLE.len()].queues.lock();
        let entry = bucket.entry(hash, |queues| queues.object.get(self) == Some(object), |queues| queues.hash);
        let mut entry = entry.or_insert_with(|| Queues {
            object: self.globals.create(Reach::Strong, object),
            hash,
            entering: VecDeque::new(),
            unmounted: BTreeMap::new(),
            waiting: BTreeMap::new(),
        });
        let result = body(entry.get_mut());
        if !entry.get().has_entering() && entry.get().waiting.is_empty() {
            self.globals.delete(Reach::Strong, entry.remove().0.object);
        }
        result
    }
}
