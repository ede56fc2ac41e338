//! Running a collection: stopping the threads, showing the heap their roots, and telling whoever listens.

mod moving;
mod pins;
mod roots;

pub(super) use pins::Pins;

use super::listener::listeners;
use super::{Thread, World};
use crate::heap::{Collection, Demand, ObjRef, Report, SpaceUsage, Usage, heap, references};
use crate::log::{self, Topic};
use crate::metadata::Class;
use crate::settings::options;
use parking_lot::{Condvar, Mutex};
use roots::StoppedThreads;
use std::sync::OnceLock;
use std::sync::mpsc::SyncSender;

/// Receives each collection's report and cause. A report is dropped if the channel is full.
pub static COLLECTION_OBSERVER: OnceLock<SyncSender<(Report, String)>> = OnceLock::new();

/// With `PENDING_CHANGED`, wakes the JDK's reference handler thread.
static PENDING_LOCK: Mutex<()> = Mutex::new(());
static PENDING_CHANGED: Condvar = Condvar::new();

/// Waits until a collection has put something on the list of pending references.
pub fn wait_for_pending_references(thread: &mut Thread) {
    thread.blocking(|| PENDING_CHANGED.wait_while(&mut PENDING_LOCK.lock(), |()| references::PENDING.load().is_null()));
}

impl World {
    /// Visits every object in the heap, including garbage that has not been collected yet.
    pub fn for_each_object<'t>(&self, current: &'t Thread, visit: impl FnMut(ObjRef<'t>)) {
        // SAFETY: the world is stopped.
        unsafe { heap().for_each_object(current, visit) }
    }

    /// Runs a collection, to make room for `wanted` bytes.
    pub(super) fn collect(&self, kind: Collection, wanted: usize, cause: &str) {
        let demand = Demand { bytes: wanted, threads: self.threads().filter(|thread| thread.tlab.is_in_use()).count() };
        for thread in self.threads() {
            thread.tlab.retire();
        }
        let mut report = |report| {
            if let Some(observer) = COLLECTION_OBSERVER.get() {
                _ = observer.try_send((report, cause.into()));
            }
            if log::is_on(Topic::Gc) || log::is_on(Topic::GcHeap) {
                log_collection(&report, cause)
            }
        };
        let mut unloaded = |class: &Class| {
            if log::is_on(Topic::ClassUnload) {
                log::write(Topic::ClassUnload, format_args!("unloading class {class}"))
            }
        };
        listeners().for_each(|listener| listener.collection_starting());
        // SAFETY: the world is stopped, every TLAB is retired, and `StoppedThreads` shows all that a thread holds.
        unsafe { heap().collect(kind, demand, &StoppedThreads::of(self), &mut report, &mut unloaded) };
        for listener in listeners() {
            let current = self.threads().find(|thread| Some(thread.handle()) == Thread::current());
            listener.collection_finished(current.expect("an attached thread has stopped the world"));
        }
        if !references::PENDING.load().is_null() {
            let _lock = PENDING_LOCK.lock();
            PENDING_CHANGED.notify_all();
        }
    }
}

fn log_collection(report: &Report, cause: &str) {
    let change = |space: fn(&Usage) -> SpaceUsage| {
        let (before, after) = (space(&report.before), space(&report.after));
        format!("{}K->{}K({}K)", before.used >> 10, after.used >> 10, after.committed >> 10)
    };
    let number = report.before.minor.0 + report.before.full.0;
    let (eden, survivor, old) = (change(|usage| usage.eden), change(|usage| usage.survivor), change(|usage| usage.old));
    let workers = report.workers;
    log::write(
        Topic::GcHeap,
        format_args!("GC({number}) Eden: {eden} Survivor: {survivor} Old: {old} Workers: {workers}"),
    );
    let kind = if report.is_full { "Full" } else { "Young" };
    let total = change(Usage::total);
    let milliseconds = report.pause.as_secs_f64() * 1000.0;
    log::write(Topic::Gc, format_args!("GC({number}) Pause {kind} ({cause}) {total} {milliseconds:.3}ms"));
}

impl Thread {
    pub fn collect(&mut self, kind: Collection, cause: &str) {
        self.stop_world(|_, world| world.collect(kind, 0, cause));
    }

    /// What the stress options do at a safepoint. Most collections are minor, which move the young objects.
    #[cold]
    pub(super) fn stress(&mut self) {
        const FULL_EVERY: u64 = 128;
        self.safepoints.set(self.safepoints.get().wrapping_add(1));
        let count = self.safepoints.get();
        let uses_reserve = self.uses_reserve.get();
        let is_due = |interval: Option<u32>| !uses_reserve && interval.is_some_and(|it| count.is_multiple_of(it));
        if is_due(options().compiler.stress_interval) {
            self.deoptimize_all_frames();
        }
        if is_due(options().heap.stress) {
            self.stop_world(|_, world| {
                let is_full = heap().collections().is_multiple_of(FULL_EVERY);
                world.collect(if is_full { Collection::Full } else { Collection::Minor }, 0, "Stress");
            });
        }
    }
}
