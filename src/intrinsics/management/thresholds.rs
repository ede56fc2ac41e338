//! Memory pools' thresholds. The notification thread holds them against each collection, and between collections.

use super::{memory, notifications};
use crate::heap::{Report, SpaceUsage, Usage};
use crate::metadata::{Loader, Slot};
use crate::mirror::known_methods;
use crate::native::intrinsic::{Group, intrinsics};
use crate::thread::{Local, Thread, Throws, args};
use parking_lot::Mutex;

pub const INTRINSICS: &[Group] = intrinsics! {
    "sun/management/MemoryPoolImpl" {
        native "setPoolUsageSensor" "" => set_sensor::<USAGE>;
        native "setPoolCollectionSensor" "" => set_sensor::<COLLECTION>;
        native "setUsageThreshold0" "" => set_threshold::<USAGE>;
        native "setCollectionThreshold0" "" => set_threshold::<COLLECTION>;
    }
};

known_methods! {
    "sun/management/Sensor" {
        TRIGGER = "trigger" "(ILjava/lang/management/MemoryUsage;)V";
        CLEAR = "clear" "()V";
    }
}

/// A usage threshold counts once for each crossing.
const USAGE: usize = 0;
/// A collection threshold counts once for each collection that leaves the pool at or above it.
const COLLECTION: usize = 1;

#[derive(Clone, Copy)]
struct Threshold {
    /// The root of its `sun.management.Sensor`.
    sensor: Option<&'static Slot>,
    /// 0 if it is disabled.
    bytes: usize,
    is_exceeded: bool,
}

/// For each pool, one of each kind.
static THRESHOLDS: Mutex<[[Threshold; 2]; memory::POOL_COUNT]> =
    Mutex::new([[Threshold { sensor: None, bytes: 0, is_exceeded: false }; 2]; _]);

/// The JDK sets each sensor once.
fn set_sensor<const KIND: usize>(thread: &mut Thread, pool: Local, sensor: Local) -> Throws<()> {
    let pool = memory::pool_index(thread, pool)?;
    THRESHOLDS.lock()[pool][KIND].sensor = Some(Loader::boot().arena.add_root(sensor.get(thread).compressed()));
    Ok(())
}

fn set_threshold<const KIND: usize>(thread: &mut Thread, pool: Local, _old: i64, bytes: i64) -> Throws<()> {
    let pool = memory::pool_index(thread, pool)?;
    THRESHOLDS.lock()[pool][KIND].bytes = bytes as usize;
    notifications::start_thread(thread)
}

/// Whether [`check_usage`] has anything to do.
pub(super) fn is_usage_watched() -> bool {
    THRESHOLDS.lock().iter().any(|pool| pool[USAGE].bytes != 0 || pool[USAGE].is_exceeded)
}

pub(super) fn check_usage(thread: &mut Thread, usage: &Usage) -> Throws<()> {
    for pool in 0..memory::POOL_COUNT {
        check(thread, pool, USAGE, memory::pool_usage(usage, pool))?;
    }
    Ok(())
}

pub(super) fn check_collection(thread: &mut Thread, report: &Report) -> Throws<()> {
    check_usage(thread, &report.after)?;
    for &pool in memory::collected_pools(report) {
        check(thread, pool, COLLECTION, memory::pool_usage(&report.after, pool))?;
    }
    Ok(())
}

fn check(thread: &mut Thread, pool: usize, kind: usize, usage: SpaceUsage) -> Throws<()> {
    let mut thresholds = THRESHOLDS.lock();
    let threshold = &mut thresholds[pool][kind];
    let Some(sensor) = threshold.sensor.and_then(Local::of_root) else { return Ok(()) };
    let is_exceeded = threshold.bytes != 0 && usage.used >= threshold.bytes;
    let was_exceeded = std::mem::replace(&mut threshold.is_exceeded, is_exceeded);
    drop(thresholds);
    if is_exceeded && (kind == COLLECTION || !was_exceeded) {
        let usage = memory::new_usage(thread, usage)?;
        TRIGGER.call(thread, args![sensor, 1, usage])?;
    } else if was_exceeded && !is_exceeded {
        CLEAR.call(thread, args![sensor])?;
    }
    Ok(())
}
