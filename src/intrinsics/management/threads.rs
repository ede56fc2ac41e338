//! `ThreadMXBean`: counts, processor time and `ThreadInfo`.

use super::deadlocks::{self, Locks};
use super::view::View;
use crate::classfile::Bci;
use crate::heap::{ObjRef, Root};
use crate::intrinsics::reflection::stack_trace_elements;
use crate::metadata::MethodRef;
use crate::mirror::thread::{ID, STATUS, THREAD};
use crate::mirror::{class, known_classes, known_methods};
use crate::native::intrinsic::{Group, intrinsics};
use crate::native::threads;
use crate::thread::{Contention, Local, Thread, ThreadHandle, Throws, World, args, throw};
use rustc_hash::FxHashMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

pub const INTRINSICS: &[Group] = intrinsics! {
    "sun/management/VMManagementImpl" {
        leaf "isThreadCpuTimeEnabled" "" => |_: &Thread| Some(MEASURES_TIME.load(Relaxed));
        leaf "isThreadContentionMonitoringEnabled" "" => |_: &Thread| Some(Contention::is_measured());
        native "getTotalThreadCount" "" => |thread: &mut Thread| Ok(thread.census(|census| census.started) as i64);
        native "getPeakThreadCount" "" => |thread: &mut Thread| Ok(thread.census(|census| census.peak) as i32);
        leaf "getLiveThreadCount" "" => |_: &Thread| Some(threads::count().0 as i32);
        leaf "getDaemonThreadCount" "" => |_: &Thread| Some(threads::count().1 as i32);
    }
    "sun/management/ThreadImpl" {
        leaf "setThreadCpuTimeEnabled0" "" => measure_time;
        leaf "setThreadContentionMonitoringEnabled0" "" => measure_contention;
        native "resetContentionTimes0" "" => reset_contention;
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

// The low bits of the ID of a per-thread CPU clock on Linux.
const USER_CLOCK: i32 = 5;
const TOTAL_CLOCK: i32 = 6;

/// Flags in a `ThreadInfo`'s state.
const IN_NATIVE: i32 = 0x40_0000;
const SUSPENDED: i32 = 0x10_0000;

/// The threads that are alive, each with its `java.lang.Thread`.
pub fn living<'w>(token: &'w Thread, world: &'w World) -> impl Iterator<Item = (&'w Thread, ObjRef<'w>)> {
    let threads = world.threads().filter_map(|other| Some((other, other.carrier.get(token)?)));
    threads.filter(|&(_, object)| crate::mirror::thread::handle(object).is_some())
}

/// The block of the living thread with this ID. The ID 0 stands for the current thread.
fn handle_with_id(current: &Thread, id: i64) -> Option<ThreadHandle> {
    if id == 0 { Some(current.handle()) } else { threads::with_id(id, |handle| handle) }
}

/// The threads with these IDs, or all of them.
pub(super) fn select<'w>(
    current: &'w Thread,
    world: &'w World,
    ids: Option<&[i64]>,
) -> Vec<Option<(&'w Thread, ObjRef<'w>)>> {
    let Some(ids) = ids else { return living(current, world).map(Some).collect() };
    let mut by_id: FxHashMap<_, _> = living(current, world).map(|entry| (ID.get(entry.1), entry)).collect();
    by_id.extend(current.carrier.get(current).map(|object| (0, (current, object))));
    ids.iter().map(|id| by_id.get(id).copied()).collect()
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

fn measure_contention(_: &Thread, enabled: bool) -> Option<()> {
    Contention::set_measured(enabled);
    Some(())
}

/// The ID 0 stands for all threads.
fn reset_contention(thread: &mut Thread, id: i64) -> Throws<()> {
    let handles = if id == 0 { thread.all() } else { Vec::from_iter(handle_with_id(thread, id)) };
    for handle in handles {
        handle.contention.reset();
    }
    Ok(())
}

pub(super) fn longs(thread: &Thread, array: Local) -> Vec<i64> {
    array.get(thread).array().map_or_else(Vec::new, |array| array.as_slice().into())
}

/// The processor time that a thread has used, in nanoseconds.
pub fn total_time(handle: ThreadHandle) -> i64 {
    read_clock(handle, TOTAL_CLOCK)
}

fn read_clock(handle: ThreadHandle, clock: i32) -> i64 {
    let (system_id, mut time) = (handle.system_id.load(Relaxed), libc::timespec { tv_sec: 0, tv_nsec: 0 });
    // SAFETY: `time` is valid to write. The clock's ID is what `pthread_getcpuclockid` would compute.
    let is_read = system_id != 0 && unsafe { libc::clock_gettime(!system_id << 3 | clock, &mut time) } == 0;
    // A thread that has yet to run has no ID, and has taken no time.
    if is_read { time.tv_sec * 1_000_000_000 + time.tv_nsec } else { 0 }
}

/// In nanoseconds, or -1 if the thread has ended.
fn processor_time(current: &Thread, id: i64, clock: i32) -> i64 {
    let read = |handle| read_clock(handle, clock);
    if id == 0 { read(current.handle()) } else { threads::with_id(id, read).unwrap_or(-1) }
}

fn time<const CLOCK: i32>(thread: &mut Thread, id: i64) -> Throws<i64> {
    Ok(processor_time(thread, id, CLOCK))
}

fn times<const CLOCK: i32>(thread: &mut Thread, ids: Local, results: Local) -> Throws<()> {
    let times: Vec<_> = longs(thread, ids).into_iter().map(|id| processor_time(thread, id, CLOCK)).collect();
    store_longs(thread, results, &times)
}

pub(super) fn store_longs(thread: &mut Thread, results: Local, values: &[i64]) -> Throws<()> {
    match results.get(thread).array().filter(|results| results.len() == values.len()) {
        Some(results) => results.write(0, values),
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
    /// The milliseconds of each, or -1 if they are not measured.
    times: [i64; 2],
    frames: Vec<(MethodRef, Option<Bci>)>,
    monitors: Vec<Option<Local>>,
    /// For each monitor, the depth of the frame that entered it, or -1.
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
    let take = |(other, object)| {
        let mut snapshot = snapshot(thread, other, object, &locks, detail);
        let owned = synchronizers.iter().filter(|entry| entry.1 == object);
        snapshot.synchronizers = owned.map(|entry| Some(thread.local(entry.0))).collect();
        snapshot
    };
    select(thread, world, ids).into_iter().map(|entry| entry.map(take)).collect()
}

/// As [`snapshots`] for one ID, with a handshake. `None` if the thread waits for a monitor that another thread owns:
/// only the owner records that, so finding the owner needs a safepoint.
fn snapshot_alone(thread: &mut Thread, id: i64, detail: Detail) -> Option<Option<Snapshot>> {
    thread.handshake(|current, handshake| {
        let other = handle_with_id(current, id).and_then(|handle| handshake.stop(handle));
        let entry = other.and_then(|other| Some((other, other.carrier.get(current)?)));
        let Some((other, object)) = entry.filter(|entry| id == 0 || ID.get(entry.1) == id) else { return Some(None) };
        if other.blocked_on(current).is_some_and(ObjRef::is_locked) {
            return None;
        }
        Some(Some(snapshot(current, other, object, &Locks::default(), detail)))
    })
}

/// A snapshot of the platform thread `object`, whose thread block `other` is stopped. It lists no synchronizers.
fn snapshot<'w>(
    thread: &'w Thread,
    other: &'w Thread,
    object: ObjRef<'w>,
    locks: &Locks<'w>,
    detail: Detail,
) -> Snapshot {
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
    Snapshot {
        object: thread.local(object),
        state: STATUS.get(object)
            | if other.is_in_native() { IN_NATIVE } else { 0 }
            | if other.is_suspended() { SUSPENDED } else { 0 },
        lock: thread.local_or_null(lock),
        lock_owner: thread.local_or_null(lock_owner.flatten()),
        counts: [&other.shared.times_blocked, &other.shared.times_waited].map(|count| count.load(Relaxed) as i64),
        times: other
            .shared
            .contention
            .times()
            .map(|it| if Contention::is_measured() { it.as_millis() as i64 } else { -1 }),
        frames,
        monitors,
        depths,
        synchronizers: Vec::new(),
    }
}

fn new_info(thread: &mut Thread, snapshot: Snapshot) -> Throws<Local> {
    thread.scope_keeping(|thread| {
        let Snapshot { object, state, lock, lock_owner, counts: [blocked, waited], .. } = snapshot;
        let [time_blocked, time_waited] = snapshot.times;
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
                time_blocked,
                waited,
                time_waited,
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
    let snapshots = match ids.as_deref() {
        Some(&[id]) if !synchronizers && let Some(snapshot) = snapshot_alone(thread, id, detail) => vec![snapshot],
        ids => thread.stop_world(|thread, world| snapshots(thread, world, ids, detail)),
    };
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
