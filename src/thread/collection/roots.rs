//! The roots that threads hold, as the collector sees them.

use crate::heap::{ObjRef, Roots};
use crate::metadata::{ClassRef, Slot};
use crate::thread::walk::Activation;
use crate::thread::{Continuation, Thread, World};
use std::sync::atomic::Ordering::Relaxed;

pub(super) struct StoppedThreads<'a>(Vec<&'a Thread>);

// SAFETY: the threads are stopped, and the collector gives each to one worker at a time. A walk of a stack reads only
// that thread's block and frames, and metadata that all threads share anyway.
unsafe impl Sync for StoppedThreads<'_> {}

impl<'a> StoppedThreads<'a> {
    pub fn of(world: &'a World) -> Self {
        StoppedThreads(world.threads().collect())
    }
}

impl Roots for StoppedThreads<'_> {
    fn thread_count(&self) -> usize {
        self.0.len()
    }

    fn for_each_slot_of(&self, thread: usize, visit: &mut dyn FnMut(&Slot)) {
        let thread = self.0[thread];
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

    fn for_each_running_class(&self, thread: usize, visit: &mut dyn FnMut(ClassRef)) {
        let thread = self.0[thread];
        keep_running(thread.activations(), visit);
        for carrier in carriers(thread) {
            keep_running(carrier.activations(), visit);
        }
    }

    fn for_each_pinned(&self, visit: &mut dyn FnMut(ObjRef)) {
        for thread in &self.0 {
            thread.for_each_pinned(&mut *visit);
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
