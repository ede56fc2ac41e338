//! `ThreadSnapshot`, from which JDK 25 writes `HotSpotDiagnosticMXBean.dumpThreads`.

use super::deadlocks::{PARK_BLOCKER, synchronizer_owner};
use super::view::{View, is_shown};
use crate::heap::Root;
use crate::intrinsics::reflection::stack_trace_elements;
use crate::mirror::thread::NAME;
use crate::mirror::{Object, class, known_classes, known_fields, known_methods};
use crate::native::intrinsic::{Group, intrinsics};
use crate::thread::{Local, Status, Thread, Throws, args};

pub const INTRINSICS: &[Group] = intrinsics! { "jdk/internal/vm/ThreadSnapshot" { native "create" "" => create; } };

known_classes! {
    SNAPSHOT = "jdk/internal/vm/ThreadSnapshot";
    LOCK = "jdk/internal/vm/ThreadSnapshot$ThreadLock";
}

known_methods! {
    "java/lang/StackTraceElement" { FORMAT = "of" "([Ljava/lang/StackTraceElement;)[Ljava/lang/StackTraceElement;"; }
}

known_fields! {
    "jdk/internal/vm/ThreadSnapshot" {
        THREAD_NAME: Object = "name";
        STATUS: i32 = "threadStatus";
        CARRIER: Object = "carrierThread";
        TRACE: Object = "stackTrace";
        LOCKS: Object = "locks";
        BLOCKER_KIND: i32 = "blockerTypeOrdinal";
        BLOCKER: Object = "blockerObject";
        PARK_BLOCKER_OWNER: Object = "parkBlockerOwner";
    }
    "jdk/internal/vm/ThreadSnapshot$ThreadLock" {
        DEPTH: i32 = "depth";
        MONITOR: Object = "obj";
    }
}

/// The JDK's `BlockerLockType`.
enum BlockerKind {
    Parking,
    Entering,
    Waiting,
}

/// Null for a thread that is not alive.
fn create(thread: &mut Thread, target: Local) -> Throws<Option<Local>> {
    let snapshot = SNAPSHOT.allocate(thread)?;
    let taken = thread.stop_world(|current, world| {
        let (view, snapshot) = (View::of(current, world, target.get(current))?, snapshot.get(current));
        let (kind, blocker) = match view.awaited {
            None => (BlockerKind::Parking, PARK_BLOCKER.get(view.object)),
            monitor if view.status == Status::Blocked as i32 => (BlockerKind::Entering, monitor),
            monitor => (BlockerKind::Waiting, monitor),
        };
        THREAD_NAME.set(snapshot, NAME.get(view.object));
        STATUS.set(snapshot, view.status);
        CARRIER.set(snapshot, view.running_on.and_then(|it| it.carrier.get(current)).filter(|&it| it != view.object));
        BLOCKER_KIND.set(snapshot, kind as i32);
        BLOCKER.set(snapshot, blocker);
        if view.awaited.is_none() && PARK_BLOCKER_OWNER.exists() {
            PARK_BLOCKER_OWNER.set(snapshot, blocker.and_then(synchronizer_owner));
        }
        let frames: Vec<_> = view.trace().collect();
        class::keep_loaded(current, &frames);
        let monitors = view.entries(is_shown).into_iter().map(|(monitor, depth)| (current.local(monitor), depth));
        Some((frames, monitors.collect::<Vec<_>>()))
    });
    let Some((frames, monitors)) = taken else { return Ok(None) };
    let trace = stack_trace_elements(thread, &frames)?;
    FORMAT.call(thread, args![trace])?;
    TRACE.store(thread, snapshot, trace);
    let describe = |(monitor, depth): (Local, Option<usize>)| {
        let lock = LOCK.allocate(thread)?;
        DEPTH.set(lock.get(thread), depth.unwrap_or(usize::MAX).min(frames.len().saturating_sub(1)) as i32);
        MONITOR.store(thread, lock, monitor);
        Ok(Some(lock))
    };
    let locks = monitors.into_iter().map(describe).collect::<Throws<Vec<_>>>()?;
    let locks = LOCK.array_of(thread, &locks)?;
    LOCKS.store(thread, snapshot, locks);
    Ok(Some(snapshot))
}
