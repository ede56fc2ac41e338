//! Memory pools and collectors, named as those of HotSpot's Serial collector.

use crate::heap::{Report, SpaceUsage, Usage, heap};
use crate::metadata::{Arena, Loader, Slot};
use crate::method_area;
use crate::mirror::{class, known_classes, known_methods, string};
use crate::native::intrinsic::{Group, intrinsics};
use crate::settings::{options, started};
use crate::thread::{Local, Thread, Throws, Value, args, callbacks, throw};
use parking_lot::Mutex;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

pub const INTRINSICS: &[Group] = intrinsics! {
    "sun/management/MemoryImpl" {
        native "getMemoryPools0" "" => |thread: &mut Thread| pools(thread, |_| true);
        native "getMemoryManagers0" "" => |thread: &mut Thread| managers(thread, |_| true);
        native "getMemoryUsage0" "" => total_usage;
    }
    "sun/management/MemoryPoolImpl" {
        native "getUsage0" "" => usage;
        native "getPeakUsage0" "" => peak_usage;
        native "resetPeakUsage0" "" => reset_peak;
        native "getCollectionUsage0" "" => collection_usage;
        native "getMemoryManagers0" "" => managers_of;
    }
    "sun/management/MemoryManagerImpl" {
        native "getMemoryPools0" "" => pools_of;
    }
    "sun/management/GarbageCollectorImpl" {
        native "getCollectionCount" "" => |thread: &mut Thread, bean: Local| Ok(totals(thread, bean)?.0 as i64);
        native "getCollectionTime" "" => |thread: &mut Thread, bean: Local| Ok(totals(thread, bean)?.1.as_millis() as i64);
    }
    "com/sun/management/internal/GcInfoBuilder" {
        leaf "getNumGcExtAttributes" "" => |_: &Thread| Some(0i32);
        leaf "fillGcAttributeInfo" "" => |_: &Thread| Some(());
        native "getLastGcInfo0" "" => last_collection;
    }
};

known_classes! {
    POOL = "java/lang/management/MemoryPoolMXBean";
    MANAGER = "java/lang/management/MemoryManagerMXBean";
    USAGE = "java/lang/management/MemoryUsage";
}

known_methods! {
    "sun/management/ManagementFactoryHelper" {
        CREATE_POOL = "createMemoryPool" "";
        CREATE_MANAGER = "createMemoryManager" "";
        CREATE_COLLECTOR = "createGarbageCollector" "";
    }
    "com/sun/management/internal/GarbageCollectorExtImpl" { CREATE_EXTENDED_COLLECTOR = "createGarbageCollector" ""; }
    "java/lang/management/MemoryUsage" { NEW_USAGE = "<init>" "(JJJJ)V"; }
    "com/sun/management/GcInfo" {
        NEW_INFO = "<init>" "(Lcom/sun/management/internal/GcInfoBuilder;JJJ[Ljava/lang/management/MemoryUsage;[Ljava/lang/management/MemoryUsage;[Ljava/lang/Object;)V";
    }
}

/// The first three are in the order of [`Usage::spaces`].
pub(super) const POOLS: [&str; POOL_COUNT] = ["Eden Space", "Survivor Space", "Tenured Gen", "Metaspace"];
pub(super) const POOL_COUNT: usize = 4;
const TENURED: usize = 2;
const METASPACE: usize = 3;
/// The minor and the full collector come first.
const MANAGERS: [(&str, &[usize]); 3] =
    [("Copy", &[0, 1]), ("MarkSweepCompact", &[0, 1, 2]), ("Metaspace Manager", &[METASPACE])];

/// Each bean is made once.
type Beans<const N: usize> = [OnceLock<&'static Slot>; N];
static POOL_BEANS: Beans<POOL_COUNT> = [const { OnceLock::new() }; _];
static MANAGER_BEANS: Beans<3> = [const { OnceLock::new() }; 3];

/// The most that the method area has been seen to hold.
static METASPACE_PEAK: Mutex<usize> = Mutex::new(0);

fn bean(
    thread: &mut Thread,
    cell: &OnceLock<&'static Slot>,
    make: impl FnOnce(&mut Thread) -> Throws<Value>,
) -> Throws<Option<Local>> {
    if cell.get().is_none() {
        let made = make(thread)?.object();
        let made = thread.non_null(made)?;
        cell.get_or_init(|| Loader::boot().arena.add_root(made.get(thread).compressed()));
    }
    Ok(cell.get().and_then(|root| Local::of_root(root)))
}

fn index_of<const N: usize>(thread: &mut Thread, beans: &Beans<N>, bean: Local) -> Throws<usize> {
    let index =
        beans.iter().position(|cell| cell.get().is_some_and(|root| root.load() == bean.get(thread).compressed()));
    index.map_or_else(|| throw!(thread, IllegalArgument, "the bean is not one of this VM's"), Ok)
}

pub(super) fn pool_index(thread: &mut Thread, pool: Local) -> Throws<usize> {
    index_of(thread, &POOL_BEANS, pool)
}

/// The pools that a collection covered.
pub(super) fn collected_pools(report: &Report) -> &'static [usize] {
    MANAGERS[usize::from(report.is_full)].1
}

fn pools(thread: &mut Thread, is_wanted: impl Fn(usize) -> bool) -> Throws<Local> {
    // A threshold starts as 0, which disables it, or is -1 if the pool has none.
    let threshold = |is_supported| if is_supported { 0i64 } else { -1 };
    let make = |index: usize| {
        bean(thread, &POOL_BEANS[index], |thread| {
            let name = string::new(thread, POOLS[index])?;
            let is_heap = index != METASPACE;
            CREATE_POOL.call(thread, args![name, is_heap, threshold(index == TENURED || !is_heap), threshold(is_heap)])
        })
    };
    let beans = (0..POOLS.len()).filter(|&index| is_wanted(index)).map(make).collect::<Throws<Vec<_>>>()?;
    POOL.array_of(thread, &beans)
}

fn create_manager(thread: &mut Thread, index: usize) -> Throws<Value> {
    let name = string::new(thread, MANAGERS[index].0)?;
    if MANAGERS[index].1 == [METASPACE] {
        return CREATE_MANAGER.call(thread, args![name]);
    }
    // The `jdk.management` module may be absent.
    let extended =
        method_area::find(thread, Loader::boot(), "com/sun/management/internal/GarbageCollectorExtImpl".into())?;
    let create = if extended.is_some() { &CREATE_EXTENDED_COLLECTOR } else { &CREATE_COLLECTOR }.get(thread)?;
    (callbacks().invoke)(thread, create, &args![name, Value::NULL][..create.descriptor().parameters().count()])
}

fn managers(thread: &mut Thread, is_wanted: impl Fn(usize) -> bool) -> Throws<Local> {
    let make = |index: usize| bean(thread, &MANAGER_BEANS[index], |thread| create_manager(thread, index));
    let beans = (0..MANAGERS.len()).filter(|&index| is_wanted(index)).map(make).collect::<Throws<Vec<_>>>()?;
    MANAGER.array_of(thread, &beans)
}

fn managers_of(thread: &mut Thread, pool: Local) -> Throws<Local> {
    let pool = pool_index(thread, pool)?;
    managers(thread, |manager| MANAGERS[manager].1.contains(&pool))
}

fn pools_of(thread: &mut Thread, manager: Local) -> Throws<Local> {
    let manager = index_of(thread, &MANAGER_BEANS, manager)?;
    pools(thread, |pool| MANAGERS[manager].1.contains(&pool))
}

/// A `max` of `usize::MAX` becomes the -1 that stands for no limit.
pub(super) fn new_usage(thread: &mut Thread, usage: SpaceUsage) -> Throws<Local> {
    let SpaceUsage { initial, used, committed, max } = usage;
    NEW_USAGE.construct(thread, &[initial, used, committed, max.max(committed)].map(|bytes| Value::Long(bytes as i64)))
}

fn metaspace(used: usize) -> SpaceUsage {
    SpaceUsage { initial: 0, used, committed: used, max: options().max_metaspace.unwrap_or(usize::MAX) }
}

pub(super) fn pool_usage(usage: &Usage, pool: usize) -> SpaceUsage {
    usage.spaces().get(pool).copied().unwrap_or_else(|| {
        let (used, mut peak) = (Arena::statistics().bytes, METASPACE_PEAK.lock());
        *peak = used.max(*peak);
        metaspace(used)
    })
}

fn total_usage(thread: &mut Thread, _: Local, of_heap: bool) -> Throws<Local> {
    let usage = heap().usage();
    new_usage(thread, if of_heap { usage.total() } else { pool_usage(&usage, METASPACE) })
}

fn usage(thread: &mut Thread, pool: Local) -> Throws<Local> {
    let pool = pool_index(thread, pool)?;
    new_usage(thread, pool_usage(&heap().usage(), pool))
}

fn peak_usage(thread: &mut Thread, pool: Local) -> Throws<Local> {
    let pool = pool_index(thread, pool)?;
    let now = pool_usage(&heap().usage(), pool);
    let past = heap().history(|history| history.peaks.get(pool).copied());
    let past = past.unwrap_or_else(|| metaspace(*METASPACE_PEAK.lock()));
    new_usage(thread, now.peak_with(past))
}

fn reset_peak(thread: &mut Thread, pool: Local) -> Throws<()> {
    match pool_index(thread, pool)? {
        METASPACE => *METASPACE_PEAK.lock() = 0,
        pool => heap().history(|history| history.peaks[pool] = SpaceUsage::default()),
    }
    Ok(())
}

/// What the pool held after the last collection that covered it.
fn collection_usage(thread: &mut Thread, pool: Local) -> Throws<Option<Local>> {
    let pool = pool_index(thread, pool)?;
    if pool == METASPACE {
        return Ok(None);
    }
    let reports = heap().history(|history| history.last).into_iter().zip(MANAGERS);
    let last = reports
        .filter_map(|(report, (_, pools))| report.filter(|_| pools.contains(&pool)))
        .max_by_key(|report| report.end);
    let before_any = SpaceUsage { used: 0, committed: 0, ..heap().usage().spaces()[pool] };
    new_usage(thread, last.map_or(before_any, |report| report.after.spaces()[pool])).map(Some)
}

fn totals(thread: &mut Thread, collector: Local) -> Throws<(u64, Duration)> {
    let usage = heap().usage();
    Ok(if index_of(thread, &MANAGER_BEANS, collector)? == 0 { usage.minor } else { usage.full })
}

fn last_collection(thread: &mut Thread, builder: Local, collector: Local) -> Throws<Option<Local>> {
    let collector = index_of(thread, &MANAGER_BEANS, collector)?;
    let report = heap().history(|history| history.last.get(collector).copied().flatten());
    report.map(|report| describe_collection(thread, Some(builder), &report)).transpose()
}

/// The bean and the name of the collector that a report is from.
pub(super) fn collector_of(thread: &mut Thread, report: &Report) -> Throws<(Option<Local>, &'static str)> {
    let index = usize::from(report.is_full);
    Ok((bean(thread, &MANAGER_BEANS[index], |thread| create_manager(thread, index))?, MANAGERS[index].0))
}

/// A `GcInfo`.
pub(super) fn describe_collection(thread: &mut Thread, builder: Option<Local>, report: &Report) -> Throws<Local> {
    let mut usages = |usage: &Usage| {
        let make = |pool| new_usage(thread, pool_usage(usage, pool)).map(Some);
        let usages = (0..POOLS.len()).map(make).collect::<Throws<Vec<_>>>()?;
        USAGE.array_of(thread, &usages)
    };
    let (before, after, extra) =
        (usages(&report.before)?, usages(&report.after)?, class::OBJECT.array_of(thread, &[])?);
    let number = if report.is_full { report.after.full.0 } else { report.after.minor.0 } as i64;
    let [start, end] = [report.end - report.pause, report.end].map(|at: Instant| (at - started()).as_millis() as i64);
    NEW_INFO.construct(thread, args![builder, number, start, end, before, after, extra])
}
