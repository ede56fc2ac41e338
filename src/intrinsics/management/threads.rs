//! `ThreadMXBean`: counts, processor time and `ThreadInfo`.

use super::deadlocks::{self, Locks};
use super::view::View;
use crate::classfile::Bci;
use crate::heap::{ObjRef, Root};
use crate::intrinsics::reflection::stack_trace_elements;
use crate::metadata::MethodRef;
use crate::mirror::thread::{DAEMON, ID, STATUS, THREAD};
use crate::mirror::{class, known_classes, known_methods};
use crate::native::intrinsic::{Group, intrinsics};
use crate::thread::{Local, Thread, Throws, World, args, throw};
use rustc_hash::FxHashMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

pub const INTRINSICS: &[Group] = intrinsics! {
    "sun/management/VMManagementImpl" {
        leaf "isThreadCpuTimeEnabled" "" => |_: &Thread| Some(MEASURES_TIME.load(Relaxed));
        leaf "isThreadContentionMonitoringEnabled" "" => |_: &Thread| Some(false);
        leaf "isThreadAllocatedMemoryEnabled" "" => |_: &Thread| Some(false);
        native "getTotalThreadCount" "" => |thread: &mut Thread| Ok(thread.census(|census| census.started) as i64);
        native "getPeakThreadCount" "" => |thread: &mut Thread| Ok(thread.census(|census| census.peak) as i32);
        native "getLiveThreadCount" "" => |thread: &mut Thread| Ok(count(thread, |_| true));
        native "getDaemonThreadCount" "" => |thread: &mut Thread| Ok(count(thread, |object| DAEMON.get(object) != 0));
    }
    "sun/management/ThreadImpl" {
        leaf "setThreadCpuTimeEnabled0" "" => measure_time;
        native "getThreads" "" => all;
        native "resetPeakThreadCount0" "" => reset_peak;
        native "getThreadTotalCpuTime0" "" => time::<TOTAL_CLOCK>;
        native "getThreadUserCpuTime0" "" => time::<USER_CLOCK>;
        native "getThreadTotalCpuTime1" "" => times::<TOTAL_CLOCK>;
        native "getThreadUserCpuTime1" "" => times::<USER_CLOCK>;
        native "getThreadInfo1" "" => fill_infos;
        native "dumpThreads0" "" => dump;
    }
};

known_classes! { INFO = "java/lang/management/ThreadInfo"; }

known_methods! {
    "java/lang/management/ThreadInfo" {
        NEW_INFO = "<init>" "(Ljava/lang/Thread;ILjava/lang/Object;Ljava/lang/Thread;JJJJ[Ljava/lang/StackTraceElement;[Ljava/lang/Object;[I[Ljava/lang/Object;)V";
    }
}

static MEASURES_TIME: AtomicBool = AtomicBool::new(true);

// Linux's kinds of clock for one thread.
const USER_CLOCK: i32 = 5;
const TOTAL_CLOCK: i32 = 6;

/// In a `ThreadInfo`'s state.
const IN_NATIVE: i32 = 0x40_0000;
const SUSPENDED: i32 = 0x10_0000;

/// The threads that are alive, each with its `java.lang.Thread`.
pub(super) fn living<'w>(token: &'w Thread, world: &'w World) -> impl Iterator<Item = (&'w Thread, ObjRef<'w>)> {
    let threads = world.threads().filter_map(|other| Some((other, other.carrier.get(token)?)));
    threads.filter(|&(_, object)| crate::mirror::thread::peer(object).is_some())
}

/// The threads with these IDs, or all of them. The ID 0 stands for the current thread.
fn select<'w>(current: &'w Thread, world: &'w World, ids: Option<&[i64]>) -> Vec<Option<(&'w Thread, ObjRef<'w>)>> {
    let Some(ids) = ids else { return living(current, world).map(Some).collect() };
    let mut by_id: FxHashMap<_, _> = living(current, world).map(|entry| (ID.get(entry.1), entry)).collect();
    by_id.extend(current.carrier.get(current).map(|object| (0, (current, object))));
    ids.iter().map(|id| by_id.get(id).copied()).collect()
}

fn count(thread: &mut Thread, counts: fn(ObjRef) -> bool) -> i32 {
    thread.stop_world(|thread, world| living(thread, world).filter(|entry| counts(entry.1)).count() as i32)
}

fn all(thread: &mut Thread) -> Throws<Local> {
    let objects: Vec<_> = thread
        .stop_world(|thread, world| living(thread, world).map(|(_, object)| Some(thread.local(object))).collect());
    THREAD.array_of(thread, &objects)
}

fn reset_peak(thread: &mut Thread) -> Throws<()> {
    let now = thread.all().len();
    thread.census(|census| census.peak = now - census.unlisted);
    Ok(())
}

fn measure_time(_: &Thread, enabled: bool) -> Option<()> {
    MEASURES_TIME.store(enabled, Relaxed);
    Some(())
}

fn longs(thread: &Thread, array: Local) -> Vec<i64> {
    array.get(thread).array().map_or_else(Vec::new, |array| array.as_slice().into())
}

/// In nanoseconds, or -1 if the thread has ended.
fn processor_time(thread: &Thread, clock: i32) -> i64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid to write. The ID is what `pthread_getcpuclockid` would compute.
    let failed = unsafe { libc::clock_gettime(!thread.shared.system_id.load(Relaxed) << 3 | clock, &mut time) } != 0;
    if failed { -1 } else { time.tv_sec * 1_000_000_000 + time.tv_nsec }
}

fn processor_times(thread: &mut Thread, ids: &[i64], clock: i32) -> Vec<i64> {
    let time = |entry: Option<(&Thread, ObjRef)>| entry.map_or(-1, |(other, _)| processor_time(other, clock));
    thread.stop_world(|thread, world| select(thread, world, Some(ids)).into_iter().map(time).collect())
}

fn time<const CLOCK: i32>(thread: &mut Thread, id: i64) -> Throws<i64> {
    Ok(if id == 0 { processor_time(thread, CLOCK) } else { processor_times(thread, &[id], CLOCK)[0] })
}

fn times<const CLOCK: i32>(thread: &mut Thread, ids: Local, results: Local) -> Throws<()> {
    let times = processor_times(thread, &longs(thread, ids), CLOCK);
    match results.get(thread).array().filter(|results| results.len() == times.len()) {
        Some(results) => results.write(0, &times),
        None => return throw!(thread, IllegalArgument, "the two arrays differ in length"),
    }
    Ok(())
}

/// One thread at one moment.
struct Snapshot {
    object: Local,
    state: i32,
    lock: Option<Local>,
    lock_owner: Option<Local>,
    /// How often it has blocked, and how often waited.
    counts: [i64; 2],
    frames: Vec<(MethodRef, Option<Bci>)>,
    monitors: Vec<Option<Local>>,
    /// For each monitor, the place of the frame that entered it, or -1.
    depths: Vec<i32>,
    synchronizers: Vec<Option<Local>>,
}

/// What a [`Snapshot`] includes.
#[derive(Clone, Copy)]
struct Detail {
    /// Negative for no limit.
    depth: i32,
    monitors: bool,
    synchronizers: bool,
}

fn snapshots<'w>(thread: &'w Thread, world: &'w World, ids: Option<&[i64]>, detail: Detail) -> Vec<Option<Snapshot>> {
    let locks = Locks::new(thread, world);
    let synchronizers = if detail.synchronizers { deadlocks::owned_synchronizers(thread, world) } else { Vec::new() };
    let take = |(other, object): (&'w Thread, ObjRef<'w>)| {
        let view = View::platform(thread, other, object);
        let frames = other.platform_frames().take(usize::try_from(detail.depth).unwrap_or(usize::MAX));
        let frames: Vec<_> = frames.map(|frame| (frame.method(), frame.bci())).collect();
        class::keep_loaded(thread, &frames);
        let (lock, lock_owner) = locks.awaited(&view).unzip();
        let entries = if detail.monitors { view.entries(|_| true) } else { Vec::new() };
        let entries = entries
            .into_iter()
            .filter(|entry| Some(entry.0) != view.awaited && entry.1.is_none_or(|depth| depth < frames.len()));
        let (monitors, depths) =
            entries.map(|(monitor, depth)| (Some(thread.local(monitor)), depth.map_or(-1, |it| it as i32))).unzip();
        let synchronizers = synchronizers.iter().filter(|entry| entry.1 == object).map(|entry| entry.0);
        Snapshot {
            object: thread.local(object),
            state: STATUS.get(object)
                | if other.is_in_native() { IN_NATIVE } else { 0 }
                | if other.is_suspended() { SUSPENDED } else { 0 },
            lock: thread.local_or_null(lock),
            lock_owner: thread.local_or_null(lock_owner.flatten()),
            counts: [&other.shared.times_blocked, &other.shared.times_waited].map(|count| count.load(Relaxed) as i64),
            frames,
            monitors,
            depths,
            synchronizers: synchronizers.map(|synchronizer| Some(thread.local(synchronizer))).collect(),
        }
    };
    select(thread, world, ids).into_iter().map(|entry| entry.map(take)).collect()
}

fn new_info(thread: &mut Thread, snapshot: Snapshot) -> Throws<Local> {
    // No time is kept of contention.
    const UNKNOWN_TIME: i64 = -1;
    thread.scope_keeping(|thread| {
        let Snapshot { object, state, lock, lock_owner, counts: [blocked, waited], .. } = snapshot;
        let trace = stack_trace_elements(thread, &snapshot.frames)?;
        let monitors = class::OBJECT.array_of(thread, &snapshot.monitors)?;
        let depths = class::primitive_array(thread, &snapshot.depths)?;
        let synchronizers = class::OBJECT.array_of(thread, &snapshot.synchronizers)?;
        NEW_INFO.construct(
            thread,
            args![
                object,
                state,
                lock,
                lock_owner,
                blocked,
                UNKNOWN_TIME,
                waited,
                UNKNOWN_TIME,
                trace,
                monitors,
                depths,
                synchronizers
            ],
        )
    })
}

/// A `ThreadInfo[]`, with null for each ID of a thread that is not alive.
fn dump(thread: &mut Thread, ids: Option<Local>, monitors: bool, synchronizers: bool, depth: i32) -> Throws<Local> {
    let (ids, detail) = (ids.map(|ids| longs(thread, ids)), Detail { depth, monitors, synchronizers });
    let snapshots = thread.stop_world(|thread, world| snapshots(thread, world, ids.as_deref(), detail));
    let infos = snapshots.into_iter().map(|snapshot| snapshot.map(|snapshot| new_info(thread, snapshot)).transpose());
    let infos = infos.collect::<Throws<Vec<_>>>()?;
    INFO.array_of(thread, &infos)
}

fn fill_infos(thread: &mut Thread, ids: Local, depth: i32, results: Local) -> Throws<()> {
    let infos = dump(thread, Some(ids), false, false, depth)?;
    let arrays = results.get(thread).ref_array().zip(infos.get(thread).ref_array());
    match arrays.is_some_and(|(results, infos)| results.copy_from(0, infos, 0, infos.len() as i32)) {
        true => Ok(()),
        false => throw!(thread, IllegalArgument, "the two arrays differ in length"),
    }
}
