//! An auto-reset event, on which a thread sleeps.

use parking_lot::{Condvar, Mutex};
use std::time::Instant;

/// A flag that one thread waits for and any thread sets. Setting it twice is the same as once.
#[derive(Default)]
pub struct Event {
    is_set: Mutex<bool>,
    changed: Condvar,
}

impl Event {
    pub const fn new() -> Event {
        Event { is_set: Mutex::new(false), changed: Condvar::new() }
    }

    pub fn set(&self) {
        *self.is_set.lock() = true;
        self.changed.notify_one();
    }

    /// Clears the flag, and says whether it was set.
    pub fn reset(&self) -> bool {
        std::mem::take(&mut *self.is_set.lock())
    }

    /// Waits for the flag and clears it. False if the deadline came first. Call it inside `Thread::blocking`.
    pub fn wait(&self, deadline: Option<Instant>) -> bool {
        let mut is_set = self.is_set.lock();
        match deadline {
            Some(deadline) => _ = self.changed.wait_while_until(&mut is_set, |is_set| !*is_set, deadline),
            None => self.changed.wait_while(&mut is_set, |is_set| !*is_set),
        }
        std::mem::take(&mut *is_set)
    }
}
