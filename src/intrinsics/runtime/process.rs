//! `Runtime`, the clocks, and the small services that the JDK's C code gets from its VM.

use super::{Unused, nothing};
use crate::heap::{Collection, SpaceUsage, heap};
use crate::intrinsics::Export;
use crate::metadata::ClassRef;
use crate::mirror::string;
use crate::native::boundary::Function;
use crate::native::intrinsic::{Group, intrinsics};
use crate::native::{exit, jni};
use crate::options::container;
use crate::settings::options;
use crate::thread::{Local, Thread, Throws, throw};
use parking_lot::{Condvar, Mutex};
use std::ffi::c_char;

pub const INTRINSICS: &[Group] = intrinsics! {
    "java/lang/System" {
        leaf "registerNatives" "" => nothing;
        leaf "currentTimeMillis" "" => |_: &Thread| Some(current_time_millis());
        leaf "nanoTime" "" => |_: &Thread| Some(nano_time());
        native "implSetSecurityManager" "" => set_security_manager;
    }
    "java/lang/Runtime" {
        leaf "availableProcessors" "" => |_: &Thread| Some(processors());
        leaf "maxMemory" "" => |_: &Thread| Some(memory().max as i64);
        leaf "totalMemory" "" => |_: &Thread| Some(memory().committed as i64);
        leaf "freeMemory" "" => |_: &Thread| Some(memory()).map(|memory| (memory.committed - memory.used) as i64);
        native "gc" "" => collect;
    }
    "java/lang/Shutdown" {
        leaf "beforeHalt" "" => nothing;
        native "halt0" "" => |thread: &mut Thread, status: i32| -> Throws<()> { exit::halt(thread, status) };
    }
    "jdk/internal/misc/VM" {
        leaf "initialize" "" => nothing;
        leaf "getNanoTimeAdjustment" "" => nano_time_adjustment;
    }
    "jdk/internal/perf/Perf" {
        leaf "registerNatives" "" => nothing;
        leaf "highResCounter" "" => |_: &Thread| Some(nano_time());
        leaf "highResFrequency" "" => |_: &Thread| Some(NANOSECONDS);
        native "createLong" "" => create_counter;
    }
    // The vector API runs its plain Java. It is told of AVX2's 32 bytes, since programs halve the preferred shape.
    "jdk/internal/vm/vector/VectorSupport" {
        leaf "registerNatives" "" => |_: &Thread| Some(0);
        leaf "getMaxLaneCount" "" => |_: &Thread, lane: ClassRef| {
            Some(if lane.is_primitive() { 32 / lane.ty().bytes().max(1) as i32 } else { -1 })
        };
        native "getCPUFeatures" "" => |thread: &mut Thread| string::new(thread, "");
    }
};

pub const EXPORTS: &[Export] = &[
    ("JVM_CurrentTimeMillis", Function(current_time_millis as _)),
    ("JVM_NanoTime", Function(nano_time as _)),
    ("JVM_ActiveProcessorCount", Function(processors as _)),
    ("JVM_MaxObjectInspectionAge", Function(time_since_collection as _)),
    ("JVM_IsUseContainerSupport", Function(heeds_containers as _)),
    ("JVM_IsContainerized", Function(is_in_container as _)),
    ("JVM_IsStaticallyLinked", Function(answer::<false> as _)),
    ("JVM_AOTEndRecording", Function(answer::<false> as _)),
    ("JVM_PrintWarningAtDynamicAgentLoad", Function(warns_of_agents as _)),
    ("JVM_NativePath", Function(native_path as _)),
    ("JVM_RawMonitorCreate", Function(create_lock as _)),
    ("JVM_RawMonitorDestroy", Function(destroy_lock as _)),
    ("JVM_RawMonitorEnter", Function(lock as _)),
    ("JVM_RawMonitorExit", Function(unlock as _)),
];

const NANOSECONDS: i64 = 1_000_000_000;

/// Seconds and nanoseconds.
#[inline(always)]
fn read_clock(clock: libc::clockid_t) -> (i64, i64) {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only the record.
    unsafe { libc::clock_gettime(clock, &mut time) };
    (time.tv_sec, time.tv_nsec)
}

pub extern "C" fn current_time_millis() -> i64 {
    let (seconds, nanoseconds) = read_clock(libc::CLOCK_REALTIME);
    seconds * 1000 + nanoseconds / 1_000_000
}

extern "C" fn nano_time() -> i64 {
    let (seconds, nanoseconds) = read_clock(libc::CLOCK_MONOTONIC);
    seconds * NANOSECONDS + nanoseconds
}

/// The nanoseconds since the time `offset` (in seconds since the epoch), or -1 if that is 2^32 seconds away or more.
fn nano_time_adjustment(_: &Thread, offset: i64) -> Option<i64> {
    let (seconds, nanoseconds) = read_clock(libc::CLOCK_REALTIME);
    let seconds = seconds.checked_sub(offset).filter(|seconds| seconds.unsigned_abs() < 1 << 32);
    Some(seconds.map_or(-1, |seconds| seconds * NANOSECONDS + nanoseconds))
}

pub extern "C" fn processors() -> i32 {
    options().processors().try_into().unwrap_or(i32::MAX)
}

extern "C" fn warns_of_agents() -> bool {
    options().dynamic_agents.is_none()
}

fn memory() -> SpaceUsage {
    heap().usage().total()
}

fn collect(thread: &mut Thread) -> Throws<()> {
    if options().explicit_gc {
        thread.collect(Collection::Explicit, "System.gc()");
    }
    Ok(())
}

extern "C" fn time_since_collection() -> i64 {
    heap().time_since_collection().as_millis() as i64
}

fn set_security_manager(thread: &mut Thread, manager: Option<Local>) -> Throws<()> {
    manager.map_or(Ok(()), |_| throw!(thread, UnsupportedOperation, "Sunda has no security manager"))
}

/// A counter is memory that only this process sees. The JDK makes a handful, and never frees one.
fn create_counter(thread: &mut Thread, _: Unused, _name: Local, _kind: i32, _units: i32, value: i64) -> Throws<Local> {
    // SAFETY: the memory is never freed.
    unsafe { jni::new_direct_buffer(thread, Box::into_raw(Box::new(value)).cast(), size_of::<i64>() as i64) }
}

extern "C" fn answer<const ANSWER: bool>() -> bool {
    ANSWER
}

extern "C" fn heeds_containers() -> bool {
    !options().heap.ignore_container
}

extern "C" fn is_in_container() -> bool {
    container::is_limited()
}

extern "C" fn native_path(path: *mut c_char) -> *mut c_char {
    path
}

/// A lock that C acquires and releases in separate calls, so it cannot be a Rust guard.
#[derive(Default)]
struct RawMonitor {
    is_held: Mutex<bool>,
    released: Condvar,
}

extern "C" fn create_lock() -> Box<RawMonitor> {
    Box::default()
}

extern "C" fn destroy_lock(_: Option<Box<RawMonitor>>) {}

extern "C" fn lock(monitor: &RawMonitor) -> i32 {
    monitor.released.wait_while(&mut monitor.is_held.lock(), |is_held| std::mem::replace(is_held, true));
    0
}

extern "C" fn unlock(monitor: &RawMonitor) {
    let mut is_held = monitor.is_held.lock();
    *is_held = false;
    monitor.released.notify_one();
}
