//! Running a collection: stopping the threads, enumerating their roots, and waiting for JNI critical sections to close.
//!
//! Objects cannot move while a critical section is open. As with HotSpot's GC locker, a collection that is due blocks
//! new outermost sections and waits for the open ones, while other threads keep running.
//! A thread inside a section never waits.

mod moving;

use super::listener::listeners;
use super::walk::Activation;
use super::{Continuation, Thread, World};
use crate::heap::{Collection, ObjRef, Report, Roots, SpaceUsage, Usage, heap, references};
use crate::log::{self, Topic};
use crate::metadata::{Class, ClassRef, Slot};
use crate::settings::options;
use parking_lot::{Condvar, Mutex};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::SyncSender;

/// The collections that critical sections are holding up.
struct Due {
    /// Threads that are waiting to collect.
    collectors: usize,
    /// A requested collection that no thread waits for. The thread that closes the last section runs it.
    deferred: Option<Collection>,
    /// Counts the outermost sections that have closed while a collection was due. A waiting collector tries again when
    /// this changes.
    closed: u64,
}

static DUE: Mutex<Due> = Mutex::new(Due { collectors: 0, deferred: None, closed: 0 });
static DUE_CHANGED: Condvar = Condvar::new();
/// Whether [`DUE`] has a waiting collector or a deferred collection. It only becomes true while the world is stopped,
/// so a thread in the Java state can test it with a relaxed load and then open a section, with no race.
static IS_DUE: AtomicBool = AtomicBool::new(false);

/// Receives each collection's report and cause. A report is dropped if the channel is full.
pub static COLLECTION_OBSERVER: OnceLock<SyncSender<(Report, String)>> = OnceLock::new();

/// With `PENDING_CHANGED`, wakes the JDK's reference handler thread.
static PENDING_LOCK: Mutex<()> = Mutex::new(());
static PENDING_CHANGED: Condvar = Condvar::new();

fn update_due<T>(change: impl FnOnce(&mut Due) -> T) -> T {
    let mut due = DUE.lock();
    let result = change(&mut due);
    IS_DUE.store(due.collectors > 0 || due.deferred.is_some(), Relaxed);
    DUE_CHANGED.notify_all();
    result
}

/// Waits until a collection has put something on the list of pending references.
pub fn wait_for_pending_references(thread: &mut Thread) {
    thread.blocking(|| PENDING_CHANGED.wait_while(&mut PENDING_LOCK.lock(), |()| references::PENDING.load().is_null()));
}

impl Roots for World {
    fn for_each_slot(&self, visit: &mut dyn FnMut(&Slot)) {
        for thread in self.threads() {
            thread.for_each_own_root(&mut *visit);
            thread.locals.for_each_slot(&mut *visit);
            thread.locks.slots().for_each(&mut *visit);
            for activation in thread.activations() {
                activation.for_each_slot(&mut *visit);
            }
            for carrier in carriers(thread) {
                carrier.for_each_slot(&mut *visit);
            }
        }
    }

    fn for_each_running_class(&self, visit: &mut dyn FnMut(ClassRef)) {
        for thread in self.threads() {
            keep_running(thread.activations(), visit);
            for carrier in carriers(thread) {
                keep_running(carrier.activations(), visit);
            }
        }
    }

    fn for_each_parked_slot(&self, continuation: ObjRef, visit: &mut dyn FnMut(&Slot)) {
        if let Some(parked) = Continuation::parked(continuation) {
            parked.for_each_slot(visit);
        }
    }

    fn update_young_parked(&self, continuation: ObjRef, update: &mut dyn FnMut(&Slot) -> bool) -> bool {
        Continuation::parked(continuation).is_some_and(|parked| parked.update_young(update))
    }

    fn for_each_parked_class(&self, continuation: ObjRef, visit: &mut dyn FnMut(ClassRef)) {
        if let Some(parked) = Continuation::parked(continuation) {
            keep_running(parked.activations(), visit);
        }
    }

    fn discard(&self, continuation: ObjRef) {
        // SAFETY: the object is unreachable, so it is not mounted: a frame of `enterSpecial` would refer to it.
        unsafe { Continuation::discard(continuation) };
    }
}

/// The records of the virtual threads mounted on `thread`. Each holds its carrier's frames, which a walk of the
/// thread's current stack does not reach.
fn carriers(thread: &Thread) -> impl Iterator<Item = &'static Continuation> + use<> {
    thread.all_mounted().filter(|continuation| continuation.is_virtual())
}

/// Marks the activations' compiled code as running, so that it is not freed, and visits their classes.
fn keep_running<'t>(activations: impl Iterator<Item = Activation<'t>>, visit: &mut dyn FnMut(ClassRef)) {
    for activation in activations {
        match activation {
            Activation::Interpreted(frame) => visit(frame.method().version().record()),
            Activation::Compiled(frame) => {
                frame.compiled.is_running.store(true, Relaxed);
                for class in frame.compiled.classes.iter() {
                    visit(class);
                }
            }
        }
    }
}

impl World {
    /// Visits every object in the heap, including garbage that has not been collected yet.
    pub fn for_each_object<'t>(&self, current: &'t Thread, visit: impl FnMut(ObjRef<'t>)) {
        // SAFETY: the world is stopped.
        unsafe { heap().for_each_object(current, visit) }
    }

    fn has_critical_section(&self) -> bool {
        self.threads().any(Thread::is_in_critical_section)
    }

    /// Runs a collection, to make room for `wanted` bytes. The caller ensures that no critical section is open.
    pub(super) fn collect(&self, kind: Collection, wanted: usize, cause: &str) {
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
        // SAFETY: the world is stopped, every TLAB is retired, and `Roots` above covers all that a thread holds.
        unsafe { heap().collect(kind, wanted, self, &mut report, &mut unloaded) };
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
    log::write(Topic::GcHeap, format_args!("GC({number}) Eden: {eden} Survivor: {survivor} Old: {old}"));
    let kind = if report.is_full { "Full" } else { "Young" };
    let total = change(Usage::total);
    let milliseconds = report.pause.as_secs_f64() * 1000.0;
    log::write(Topic::Gc, format_args!("GC({number}) Pause {kind} ({cause}) {total} {milliseconds:.3}ms"));
}

impl Thread {
    /// Runs `body` with the world stopped, once no critical section is open. This thread must not be in one.
    pub(super) fn when_movable<T>(&mut self, mut body: impl FnMut(&Thread, &World) -> T) -> T {
        let mut is_counted = false;
        loop {
            let outcome = self.stop_world(|thread, world| {
                if !world.has_critical_section() {
                    return Ok(body(thread, world));
                }
                Err(update_due(|due| {
                    if !is_counted {
                        is_counted = true;
                        due.collectors += 1;
                    }
                    due.closed
                }))
            });
            match outcome {
                Ok(result) => {
                    if is_counted {
                        update_due(|due| due.collectors -= 1);
                    }
                    return result;
                }
                Err(closed) => self.blocking(|| DUE_CHANGED.wait_while(&mut DUE.lock(), |due| due.closed == closed)),
            }
        }
    }

    /// Collects now or, if a critical section is open, as soon as the last one closes. It does not wait for that.
    pub fn collect(&mut self, kind: Collection, cause: &str) {
        self.stop_world(|_, world| {
            if world.has_critical_section() {
                update_due(|due| due.deferred = due.deferred.max(Some(kind)));
            } else {
                let deferred = update_due(|due| due.deferred.take());
                world.collect(deferred.map_or(kind, |deferred| deferred.max(kind)), 0, cause);
            }
        });
    }

    /// As [`Thread::collect`], but waits for other threads' critical sections to close.
    pub fn collect_and_wait(&mut self, kind: Collection, cause: &str) {
        if self.is_in_critical_section() {
            return self.collect(kind, cause);
        }
        self.when_movable(|_, world| world.collect(kind, 0, cause));
    }

    /// What the stress options do at a safepoint. Most collections are minor, which move every young object.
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
                if !world.has_critical_section() {
                    let is_full = heap().collections().is_multiple_of(FULL_EVERY);
                    world.collect(if is_full { Collection::Full } else { Collection::Minor }, 0, "Stress");
                }
            });
        }
    }

    #[inline(always)]
    pub fn is_in_critical_section(&self) -> bool {
        self.shared.critical_depth.load(Relaxed) != 0
    }

    /// From now until the matching [`Thread::leave_critical_section`], no object moves.
    #[inline(always)]
    pub fn enter_critical_section(&mut self) {
        let depth = self.shared.critical_depth.load(Relaxed);
        if IS_DUE.load(Relaxed) && depth == 0 {
            self.wait_for_due_collections();
        }
        self.shared.critical_depth.store(depth + 1, Relaxed);
    }

    #[cold]
    fn wait_for_due_collections(&mut self) {
        while IS_DUE.load(Relaxed) {
            self.blocking(|| DUE_CHANGED.wait_while(&mut DUE.lock(), |_| IS_DUE.load(Relaxed)));
        }
    }

    #[inline(always)]
    pub fn leave_critical_section(&mut self) {
        let depth = self.shared.critical_depth.load(Relaxed);
        self.shared.critical_depth.store(depth.saturating_sub(1), Relaxed);
        if IS_DUE.load(Relaxed) && depth == 1 {
            self.release_due_collections();
        }
    }

    #[cold]
    fn release_due_collections(&mut self) {
        let deferred = update_due(|due| {
            due.closed += 1;
            due.deferred
        });
        if let Some(kind) = deferred {
            self.collect(kind, "Critical Section");
        }
    }
}
