//! `java.lang.VirtualThread` and its `Continuation`: the fields through which the VM and the JDK's scheduler agree.

use super::{Object, known_classes, known_fields, known_methods};
use crate::heap::{ObjRef, Root};
use crate::metadata::{Loader, Slot};
use crate::thread::{Status, Thread, Throws, args};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, fence};

known_classes! {
    pub VIRTUAL_THREAD = "java/lang/VirtualThread";
    CHUNK = "jdk/internal/vm/StackChunk";
}

known_methods! { "java/lang/VirtualThread" { UNBLOCK = "unblock" "()V"; } }

known_fields! {
    "java/lang/VirtualThread" {
        pub CONTINUATION: Object = "cont";
        pub CARRIER: Object = "carrierThread";
        SCHEDULER: Object = "scheduler";
        DEFAULT_SCHEDULER: Object = "DEFAULT_SCHEDULER";
        pub NEXT: Object = "next";
        pub ON_WAITING_LIST: u8 = "onWaitingList";
        pub NOTIFIED: u8 = "notified";
        pub TIMEOUT: i64 = "timeout";
        STATE: i32 = "state";
    }
    "jdk/internal/vm/Continuation" {
        pub SCOPE: Object = "scope";
        pub TARGET: Object = "target";
        TAIL: Object = "tail";
    }
    "jdk/internal/vm/StackChunk" { CHUNK_POINTER: i32 = "sp"; }
}

/// Some values of `VirtualThread.state`; those from `Blocking` to `TimedWait` only on JDK 25.
#[derive(Clone, Copy)]
pub enum State {
    New = 0,
    Running = 2,
    Parked = 4,
    TimedParked = 7,
    Blocking = 12,
    Blocked = 13,
    Waiting = 15,
    Wait = 16,
    TimedWaiting = 17,
    TimedWait = 18,
    Terminated = 99,
}

/// The JDK considers a continuation parked if its `tail` is a non-empty `StackChunk`. All parked ones share this dummy.
static FULL_CHUNK: OnceLock<&Slot> = OnceLock::new();

/// Called before there is a continuation.
pub fn prepare(thread: &mut Thread) -> Throws<()> {
    let chunk = CHUNK.allocate(thread)?.get(thread);
    CHUNK_POINTER.set(chunk, 1);
    FULL_CHUNK.get_or_init(|| Loader::boot().arena.add_root(chunk.compressed()));
    Ok(())
}

pub fn show_parked(thread: &Thread, continuation: ObjRef, is_parked: bool) {
    TAIL.set(continuation, FULL_CHUNK.get().filter(|_| is_parked).and_then(|chunk| chunk.get(thread)));
}

fn state(thread: ObjRef<'_>) -> &AtomicI32 {
    // SAFETY: it is a volatile field of the object.
    unsafe { AtomicI32::from_ptr((thread.address() + STATE.offset().0 as usize) as *mut i32) }
}

pub fn is_in_state(thread: ObjRef, wanted: State) -> bool {
    state(thread).load(SeqCst) == wanted as i32
}

/// The status of a virtual thread that is not mounted. `None` unless it is alive.
pub fn status(thread: ObjRef) -> Option<Status> {
    /// Set while another thread takes its stack trace.
    const SUSPENDED: i32 = 1 << 8;
    const STATUSES: [(State, Option<Status>); 7] = [
        (State::New, None),
        (State::Parked, Some(Status::Parked)),
        (State::TimedParked, Some(Status::TimedParked)),
        (State::Blocked, Some(Status::Blocked)),
        (State::Wait, Some(Status::Waiting)),
        (State::TimedWait, Some(Status::TimedWaiting)),
        (State::Terminated, None),
    ];
    let state = state(thread).load(SeqCst) & !SUSPENDED;
    STATUSES.into_iter().find(|entry| entry.0 as i32 == state).map_or(Some(Status::Runnable), |entry| entry.1)
}

pub fn set_state(thread: ObjRef, new: State) {
    state(thread).store(new as i32, SeqCst);
}

/// Notifies a waiting virtual thread. One that has not finished unmounting moves to `Blocked` itself,
/// when it sees the flag.
pub fn notify(thread: ObjRef) {
    NOTIFIED.set(thread, 1);
    fence(SeqCst);
    for waiting in [State::Wait, State::TimedWait] {
        let _ = state(thread).compare_exchange(waiting as i32, State::Blocked as i32, SeqCst, SeqCst);
    }
}

/// Called on a carrier whose virtual thread has just unmounted. If a thread is queued for the unblocker, this schedules
/// it sooner than the unblocker would: see `virtual/monitor`. It does so only for the JDK's default scheduler.
pub fn help_unblocker(thread: &mut Thread) {
    let default = VIRTUAL_THREAD.statics(thread).and_then(|statics| DEFAULT_SCHEDULER.get(statics));
    let Some(blocked) = thread.take_from_unblocker(|blocked| SCHEDULER.get(blocked) == default) else { return };
    let leaving = thread.local_or_null(thread.java_thread());
    thread.object.set(thread.carrier.get(thread));
    if UNBLOCK.call(thread, args![blocked]).is_err() {
        thread.clear_exception();
        thread.give_to_unblocker(blocked);
    }
    thread.object.set(leaving.map(|leaving| leaving.get(thread)));
}
