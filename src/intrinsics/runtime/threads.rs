//! `Thread`, parking, and scoped values. Starting and ending a thread are in `native/threads.rs`.

use super::{Unused, nothing, process};
use crate::classfile::Bci;
use crate::heap::{ObjRef, Root};
use crate::intrinsics::reflection::stack_trace_elements;
use crate::metadata::{MethodRef, Ref, Traits};
use crate::mirror::thread::{PRIORITY, STATUS, THREAD, handle, is_interrupted, set_status};
use crate::mirror::virtual_thread::{CARRIER, VIRTUAL_THREAD};
use crate::mirror::{self, class, known_classes, string};
use crate::native::intrinsic::{Group, intrinsics};
use crate::native::threads;
use crate::settings::options;
use crate::thread::listener::has_listener;
use crate::thread::{Local, Status, Thread, Throws, throw};
use rustc_hash::FxHashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

known_classes! { TRACE = "[Ljava/lang/StackTraceElement;"; }

pub const INTRINSICS: &[Group] = intrinsics! {
    "java/lang/Thread" {
        leaf "currentThread" "" => |thread: &Thread| Some(thread.object.load());
        leaf "currentCarrierThread" "" => |thread: &Thread| Some(thread.carrier.load());
        leaf "setCurrentThread" "" => set_current;
        native "setCurrentThread" "" => switch_thread;
        leaf "scopedValueCache" "" => |thread: &Thread| Some(thread.scoped_value_cache.load());
        leaf "setScopedValueCache" "" => set_scoped_value_cache;
        leaf "findScopedValueBindings" "" => scoped_value_bindings;
        leaf "ensureMaterializedForStackWalk" "" => nothing;
        leaf "onSpinWait" "()V" => pause;
        leaf "registerNatives" "" => nothing;
        leaf "clearInterruptEvent" "" => nothing;
        leaf "getNextThreadIdOffset" "" => |_: &Thread| Some(threads::NEXT_ID.as_ptr().expose_provenance() as i64);
        leaf "holdsLock" "" => |thread: &Thread, object: Local| Some(thread.holds_lock(object.get(thread)));
        native "holdsLock" "" => |thread: &mut Thread, object: Local| Ok(thread.holds_lock(object.get(thread)));
        leaf "setPriority0" "" => set_priority;
        leaf "interrupt0" "" => interrupt;
        native "setNativeName" "" => set_name;
        native "start0" "" => threads::start;
        native "yield0" "" => yield_now;
        native "sleep0" "" => |thread: &mut Thread, time: i64| sleep(thread, time, Duration::from_nanos);
        native "sleepNanos0" "" => |thread: &mut Thread, time: i64| sleep(thread, time, Duration::from_nanos);
        native "getThreads" "" => all_threads;
        native "dumpThreads" "" => dump_threads;
        native "getStackTrace0" "" => |thread: &mut Thread, this: Local| Ok(stack_traces(thread, &[Some(this)])?[0]);
        native "stop0" "" => stop;
        native "suspend0" "" => suspend::<true>;
        native "resume0" "" => suspend::<false>;
    }
    "jdk/internal/misc/Unsafe" {
        native "park" "" => park;
        leaf "unpark" "" => unpark;
    }
};

pub const JDK_17: &[Group] = intrinsics! {
    "java/lang/Thread" {
        leaf "isAlive" "" => |thread: &Thread, this: Local| Some(handle(this.get(thread)).is_some());
        native "yield" "" => yield_now;
        native "sleep" "(J)V" => |thread: &mut Thread, time: i64| sleep(thread, time, Duration::from_millis);
    }
};

fn set_current(thread: &Thread, _: Unused, current: Local) -> Option<()> {
    (!has_listener()).then(|| thread.object.set(Some(current.get(thread))))
}

fn switch_thread(thread: &mut Thread, _: Unused, current: Local) -> Throws<()> {
    thread.object.set(Some(current.get(thread)));
    thread.report(|listener, thread| listener.thread_switched(thread));
    Ok(())
}

fn set_scoped_value_cache(thread: &Thread, cache: Option<Local>) -> Option<()> {
    thread.scoped_value_cache.set(cache.map(|cache| cache.get(thread)));
    Some(())
}

/// The bindings that the innermost `runWith` was given.
fn scoped_value_bindings(thread: &Thread) -> Option<Ref> {
    const RUNNERS: [&str; 3] = ["java/lang/Thread", "java/lang/VirtualThread", "java/lang/ScopedValue$Carrier"];
    let mut frames = thread.frames().filter(|frame| {
        let (method, holder) = (frame.method(), frame.method().holder());
        method.name() == "runWith" && holder.loader.is_boot() && RUNNERS.iter().any(|&name| holder.name == name)
    });
    Some(frames.find_map(|frame| frame.local_object(1, thread)).map_or(Ref::NULL, |bindings| bindings.compressed()))
}

/// Only sets the field. As on HotSpot by default, the OS thread's priority does not change.
fn set_priority(thread: &Thread, this: Local, priority: i32) -> Option<()> {
    PRIORITY.set(this.get(thread), priority);
    Some(())
}

/// Java has set the flag, and the thread only needs waking.
fn interrupt(thread: &Thread, this: Local) -> Option<()> {
    mirror::thread::wake(this.get(thread));
    Some(())
}

fn set_name(thread: &mut Thread, this: Local, name: Local) -> Throws<()> {
    // The OS thread of an attached thread belongs to the host program.
    if handle(this.get(thread)) == Some(thread.handle()) && threads::IS_STARTED_BY_JAVA.get() {
        threads::set_system_name(&string::to_rust(name.get(thread)));
    }
    Ok(())
}

fn pause(_: &Thread) -> Option<()> {
    std::hint::spin_loop();
    Some(())
}

fn yield_now(thread: &mut Thread) -> Throws<()> {
    thread.blocking(std::thread::yield_now);
    Ok(())
}

fn sleep(thread: &mut Thread, time: i64, unit: fn(u64) -> Duration) -> Throws<()> {
    match time {
        ..0 => throw!(thread, IllegalArgument, "timeout value is negative"),
        0 if !is_interrupted(thread) => yield_now(thread),
        _ => thread.sleep(unit(time as u64)),
    }
}

/// `time` is in milliseconds since the epoch if `is_absolute`. Otherwise it is nanoseconds from now, and 0 means no
/// limit.
fn park(thread: &mut Thread, _: Unused, is_absolute: bool, time: i64) -> Throws<()> {
    let me = thread.handle();
    if me.permit.reset() {
        // Back off. A thread that waits for a contended lock may be unparked before every park, and would then keep
        // taking the lock's cache line from the owner (benchmark: `features/locks`).
        const PAUSES: usize = 128;
        (0..PAUSES).for_each(|_| std::hint::spin_loop());
        return Ok(());
    }
    if is_interrupted(thread) || time < 0 {
        return Ok(());
    }
    let timeout = match is_absolute {
        true => Some(Duration::from_millis((time - process::current_time_millis()).max(0) as u64)),
        false => (time != 0).then(|| Duration::from_nanos(time as u64)),
    };
    set_status(thread, if timeout.is_some() { Status::TimedParked } else { Status::Parked });
    thread.blocking(|| me.permit.wait(timeout.and_then(|timeout| Instant::now().checked_add(timeout))));
    thread.wait_while_suspended();
    set_status(thread, Status::Runnable);
    Ok(())
}

fn unpark(thread: &Thread, _: Unused, target: Option<Local>) -> Option<()> {
    if let Some(handle) = target.and_then(|target| handle(target.get(thread))) {
        handle.permit.set();
    }
    Some(())
}

/// As on HotSpot the thread is also interrupted, so that it comes out of any wait.
fn stop(thread: &mut Thread, this: Local, throwable: Local) -> Throws<()> {
    match handle(this.get(thread)) {
        Some(target) if target == thread.handle() => return Err(thread.throw(throwable.get(thread))),
        Some(target) => thread.stop(target, throwable),
        None => return Ok(()),
    }
    mirror::thread::interrupt(this.get(thread));
    Ok(())
}

fn suspend<const SUSPENDED: bool>(thread: &mut Thread, this: Local) -> Throws<()> {
    handle(this.get(thread)).inspect(|&target| thread.set_suspended(target, SUSPENDED));
    Ok(())
}

/// The platform threads that are alive, oldest first.
fn all_threads(thread: &mut Thread) -> Throws<Local> {
    let mut objects: Vec<_> = thread.stop_world(|me, world| {
        let objects = world
            .threads()
            .filter(|other| !other.shared.is_hidden.load(Relaxed))
            .filter_map(|other| other.carrier.get(me));
        let alive = objects.filter(|&object| handle(object).is_some() && STATUS.get(object) != 0);
        alive.map(|object| Some(me.local(object))).collect()
    });
    objects.sort_by_key(|object| object.map(|object| crate::mirror::thread::ID.get(object.get(thread))));
    THREAD.array_of(thread, &objects)
}

fn dump_threads(thread: &mut Thread, targets: Local) -> Throws<Local> {
    let targets = targets.get(thread).ref_array().into_iter().flat_map(|targets| targets.iter());
    let targets: Vec<_> = targets.map(|target| thread.local_or_null(target)).collect();
    let traces = stack_traces(thread, &targets)?;
    let trace_class = TRACE.get(thread)?;
    class::array_of(thread, trace_class, &traces)
}

/// A `StackTraceElement[]` for each of the threads that is alive and not unmounted, all from one moment.
fn stack_traces(thread: &mut Thread, targets: &[Option<Local>]) -> Throws<Vec<Option<Local>>> {
    let stacks = if let [Some(target)] = targets {
        thread.handshake(|me, handshake| {
            let target = target.get(me);
            let carrier = if VIRTUAL_THREAD.is_instance(target) { CARRIER.get(target) } else { Some(target) };
            let block = carrier.and_then(|carrier| mirror::thread::stop(me, handshake, carrier));
            vec![block.and_then(|block| stack_of(me, target, block))]
        })
    } else {
        thread.stop_world(|me, world| {
            let mut blocks = FxHashMap::default();
            for block in world.threads() {
                for object in [block.carrier.get(me), block.object.get(me)].into_iter().flatten() {
                    blocks.insert(object.address(), block);
                }
            }
            let stack = |target: ObjRef| stack_of(me, target, blocks.get(&target.address())?);
            targets.iter().map(|target| stack((*target)?.get(me))).collect()
        })
    };
    stacks.iter().map(|stack| stack.as_ref().map(|stack| stack_trace_elements(thread, stack)).transpose()).collect()
}

/// The frames of `target` that a stack trace shows, or `None` if it is not running on `block`. `block` must be stopped.
fn stack_of(current: &Thread, target: ObjRef, block: &Thread) -> Option<Vec<(MethodRef, Option<Bci>)>> {
    let frames = if handle(target) == Some(block.handle()) {
        block.platform_frames()
    } else if block.carried().is_some() && block.object.get(current) == Some(target) {
        block.frames()
    } else {
        return None;
    };
    let shown = frames.filter(|frame| !frame.method().traits().contains(Traits::HIDDEN));
    let stack: Vec<_> = shown.take(options().max_trace_depth).map(|frame| (frame.method(), frame.bci())).collect();
    class::keep_loaded(current, &stack);
    Some(stack)
}
