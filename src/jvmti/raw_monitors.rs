//! Raw monitors, which agents use for their own locking, on any thread and in any phase.
//!
//! They are used with no change of the thread's state, so a collection never waits for one.

use super::boundary::{Out, with_attached_thread};
use super::environment::Environment;
use super::error::{Error, Outcome, require};
use crate::classfile::Name;
use crate::mirror::thread::take_interrupt;
use crate::thread::{Event, Thread, ThreadHandle};
use parking_lot::{Condvar, Mutex, MutexGuard, RwLock};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

#[derive(Default)]
struct RawMonitor {
    state: Mutex<State>,
    released: Condvar,
}

#[derive(Default)]
struct State {
    owner: Option<libc::pthread_t>,
    entries: usize,
    waiters: VecDeque<Arc<Waiter>>,
}

/// What a waiting thread sleeps on. An attached one uses its own signal, which an interrupt also sets.
enum Waiter {
    Attached(ThreadHandle),
    Other(Event),
}

/// By address, which is the `jrawMonitorID`.
static ALL: RwLock<FxHashMap<usize, Arc<RawMonitor>>> = RwLock::new(FxHashMap::with_hasher(FxBuildHasher));

fn find(id: usize) -> Outcome<Arc<RawMonitor>> {
    ALL.read().get(&id).cloned().ok_or(Error::InvalidMonitor)
}

fn me() -> Option<libc::pthread_t> {
    // SAFETY: it has no preconditions.
    Some(unsafe { libc::pthread_self() })
}

/// The current thread, unless it is not attached or is in a callback with the world stopped.
fn thread_in_native() -> Option<ThreadHandle> {
    // SAFETY: it is the current thread's block.
    Thread::current().filter(|&handle| unsafe { handle.as_thread() }.is_in_native())
}

impl Waiter {
    fn signal(&self) -> &Event {
        match self {
            Waiter::Attached(handle) => &handle.signal,
            Waiter::Other(event) => event,
        }
    }
}

impl RawMonitor {
    /// A suspended thread does not take the monitor until it is resumed.
    fn acquire(&self, mut state: MutexGuard<State>, entries: usize) {
        loop {
            self.released.wait_while(&mut state, |state| state.owner.is_some());
            let Some(suspended) = thread_in_native().filter(|handle| handle.is_suspended()) else { break };
            // Pass on the wake-up that this thread may have taken.
            self.released.notify_one();
            MutexGuard::unlocked(&mut state, || suspended.wait_until_resumed());
        }
        (state.owner, state.entries) = (me(), entries);
    }

    fn owned(&self) -> Outcome<MutexGuard<'_, State>> {
        Some(self.state.lock()).filter(|state| state.owner == me()).ok_or(Error::NotMonitorOwner)
    }

    fn release(&self, state: &mut State) {
        state.owner = None;
        self.released.notify_one();
    }
}

pub fn create(_: &'static Environment, _name: Name, out: Out<usize>) -> Outcome {
    let monitor = Arc::<RawMonitor>::default();
    let id = Arc::as_ptr(&monitor).addr();
    ALL.write().insert(id, monitor);
    out.set(id)
}

pub fn destroy(_: &'static Environment, id: usize) -> Outcome {
    let monitor = find(id)?;
    let mut state = monitor.state.lock();
    require(state.owner.is_none() || state.owner == me(), Error::NotMonitorOwner)?;
    monitor.release(&mut state);
    ALL.write().remove(&id);
    Ok(())
}

pub fn enter(_: &'static Environment, id: usize) -> Outcome {
    let monitor = find(id)?;
    let mut state = monitor.state.lock();
    if state.owner == me() {
        state.entries += 1;
    } else {
        monitor.acquire(state, 1);
    }
    Ok(())
}

pub fn exit(_: &'static Environment, id: usize) -> Outcome {
    let monitor = find(id)?;
    let mut state = monitor.owned()?;
    state.entries -= 1;
    if state.entries == 0 {
        monitor.release(&mut state);
    }
    Ok(())
}

pub fn wait(_: &'static Environment, id: usize, milliseconds: i64) -> Outcome {
    let monitor = find(id)?;
    let timeout = u64::try_from(milliseconds).ok().filter(|&time| time != 0).map(Duration::from_millis);
    let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    let waiter = Arc::new(thread_in_native().map_or_else(|| Waiter::Other(Event::new()), Waiter::Attached));
    let mut state = monitor.owned()?;
    let entries = state.entries;
    state.waiters.push_back(waiter.clone());
    monitor.release(&mut state);

    let is_waiting = |state: &State| state.waiters.iter().any(|other| Arc::ptr_eq(other, &waiter));
    let mut outcome = Ok(());
    let mut has_time = true;
    while has_time && outcome.is_ok() && is_waiting(&state) {
        MutexGuard::unlocked(&mut state, || {
            if with_attached_thread(|thread| take_interrupt(thread)) == Ok(true) {
                outcome = Err(Error::Interrupt);
            } else {
                has_time = waiter.signal().wait(deadline);
            }
        });
    }
    // An interrupted thread passes on a notification that it has had as well.
    if outcome.is_err()
        && !is_waiting(&state)
        && let Some(next) = state.waiters.pop_front()
    {
        next.signal().set();
    }
    state.waiters.retain(|other| !Arc::ptr_eq(other, &waiter));
    monitor.acquire(state, entries);
    outcome
}

pub fn notify<const MOST: usize>(_: &'static Environment, id: usize) -> Outcome {
    let monitor = find(id)?;
    let mut state = monitor.owned()?;
    for waiter in std::iter::from_fn(|| state.waiters.pop_front()).take(MOST) {
        waiter.signal().set();
    }
    Ok(())
}
