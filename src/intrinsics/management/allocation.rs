//! `com.sun.management.ThreadMXBean`: the bytes that threads have allocated.

use super::threads::{longs, select, store_longs};
use crate::heap::{Root, Tlab};
use crate::mirror::thread::ID;
use crate::native::intrinsic::{Group, intrinsics};
use crate::native::threads;
use crate::thread::{Local, Thread, Throws};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

pub const INTRINSICS: &[Group] = intrinsics! {
    "sun/management/VMManagementImpl" {
        leaf "isThreadAllocatedMemoryEnabled" "" => |_: &Thread| Some(IS_ENABLED.load(Relaxed));
    }
    "sun/management/ThreadImpl" {
        leaf "setThreadAllocatedMemoryEnabled0" "" => enable;
        native "getThreadAllocatedMemory0" "" => of_one;
        native "getThreadAllocatedMemory1" "" => of_each;
        native "getTotalThreadAllocatedMemory" "" => total;
    }
};

/// Counting costs nothing, so it goes on regardless. The bean hides the counts while this is false.
static IS_ENABLED: AtomicBool = AtomicBool::new(true);

const NOT_ALIVE: i64 = -1;

fn enable(_: &Thread, enabled: bool) -> Option<()> {
    IS_ENABLED.store(enabled, Relaxed);
    Some(())
}

/// The ID 0 stands for the current thread.
fn of_one(thread: &mut Thread, id: i64) -> Throws<i64> {
    if id == 0 {
        return Ok(thread.tlab.allocated() as i64);
    }
    let bytes = thread.handshake(|current, handshake| {
        let other = handshake.stop(threads::with_id(id, |handle| handle)?)?;
        (ID.get(other.carrier.get(current)?) == id).then(|| other.tlab.allocated() as i64)
    });
    Ok(bytes.unwrap_or(NOT_ALIVE))
}

fn of_each(thread: &mut Thread, ids: Local, results: Local) -> Throws<()> {
    let ids = longs(thread, ids);
    let counts: Vec<_> = thread.stop_world(|current, world| {
        let threads = select(current, world, Some(&ids)).into_iter();
        threads.map(|entry| entry.map_or(NOT_ALIVE, |(other, _)| other.tlab.allocated() as i64)).collect()
    });
    store_longs(thread, results, &counts)
}

fn total(thread: &mut Thread) -> Throws<i64> {
    // A thread that is just ending is in neither sum, but the total must never fall.
    static HIGHEST: AtomicU64 = AtomicU64::new(0);
    let bytes = thread.stop_world(|_, world| {
        world.threads().map(|other| other.tlab.allocated()).sum::<u64>() + Tlab::allocated_by_ended_threads()
    });
    Ok(HIGHEST.fetch_max(bytes, Relaxed).max(bytes) as i64)
}
