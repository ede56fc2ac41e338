//! What agents have asked of each Java thread, platform or virtual, and the probes and suspension that follow from that.
//!
//! A thread block carries the settings of whichever Java thread is running on it. They are *refreshed* when that changes,
//! and for all blocks when a request changes.

use super::diversions::Pending;
use super::environment::Environment;
use super::events::{self, Event};
use super::phase::Phase;
use crate::heap::{ObjRef, Root};
use crate::metadata::MethodRef;
use crate::metadata::debugging::{is_debuggable, observe_exceptions};
use crate::mirror::thread::ID;
use crate::mirror::virtual_thread::{CONTINUATION, VIRTUAL_THREAD};
use crate::thread::listener::Probes;
use crate::thread::{Continuation, Thread};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// Identifies a Java thread.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key {
    Platform(i64),
    Virtual(i64),
    /// The address of a block whose thread has no ID yet.
    Starting(usize),
}

#[derive(Default)]
pub struct Record {
    views: Vec<EnvironmentView>,
    /// `None` if nothing has been said of this thread in particular.
    pub is_suspended: Option<bool>,
    pub diversion: Option<Pending>,
    pub frame_pops: Vec<FramePop>,
}

/// What one environment has set for one thread.
pub struct EnvironmentView {
    env: &'static Environment,
    pub enabled: u64,
    pub storage: usize,
}

/// A request to hear when a frame is popped.
#[derive(Clone, Copy, PartialEq)]
pub struct FramePop {
    pub env: &'static Environment,
    pub method: MethodRef,
    /// How many frames the stack has when that frame is on top.
    pub height: usize,
}

pub struct Records {
    pub by_thread: FxHashMap<Key, Record>,
    /// Whether a virtual thread is suspended if its record does not say.
    pub are_virtual_suspended: bool,
}

pub static RECORDS: Mutex<Records> =
    Mutex::new(Records { by_thread: FxHashMap::with_hasher(FxBuildHasher), are_virtual_suspended: false });

impl Key {
    pub fn of(object: ObjRef) -> Key {
        if VIRTUAL_THREAD.is_instance(object) { Key::Virtual(ID.get(object)) } else { Key::Platform(ID.get(object)) }
    }

    /// Of the Java thread that is running on `block`.
    pub fn running_on(current: &Thread, block: &Thread) -> Key {
        let key = block.object.get(current).map(Key::of).filter(|&key| key != Key::Platform(0));
        key.unwrap_or(Key::Starting(block.handle().address()))
    }

    pub fn own(thread: &Thread) -> Key {
        Key::running_on(thread, thread)
    }
}

impl Records {
    pub fn is_suspended(&self, key: Key) -> bool {
        let own = self.by_thread.get(&key).and_then(|record| record.is_suspended);
        own.unwrap_or(self.are_virtual_suspended && matches!(key, Key::Virtual(_)))
    }

    fn probes(&self, key: Key, enabled_for_all: u64) -> Probes {
        let record = self.by_thread.get(&key);
        let enabled = enabled_for_all | record.map_or(0, Record::enabled);
        let has = |event: Event| enabled & event.bit() != 0 && Phase::current() == Phase::Live;
        let mut probes = Probes::empty();
        probes.set(Probes::INSTRUCTION, has(Event::SingleStep) || record.is_some_and(|it| it.diversion.is_some()));
        probes.set(Probes::ENTRY, has(Event::MethodEntry));
        probes.set(Probes::RETURN, has(Event::MethodExit));
        probes.set(Probes::INTERPRET, !probes.is_empty());
        // A frame whose pop is awaited was deoptimized then, and what it calls may stay compiled.
        if record.is_some_and(|record| !record.frame_pops.is_empty()) {
            probes.insert(Probes::RETURN);
        }
        // A thread that was suspended inside the VM, as in an allocation, stops at its next instruction.
        if self.is_suspended(key) {
            probes.insert(Probes::INSTRUCTION);
        }
        probes
    }

    /// # Safety
    /// `block` is the current thread's, or the world is stopped.
    unsafe fn refresh(&self, current: &Thread, block: &Thread, enabled_for_all: u64) {
        let key = Key::running_on(current, block);
        block.set_suspended_by_agent(self.is_suspended(key));
        if !is_debuggable() {
            return;
        }
        block.set_probes(self.probes(key, enabled_for_all));
        if !block.must_interpret() {
            return;
        }
        // A virtual thread becomes the current one before its stack is mounted.
        let object = block.object.get(current).filter(|_| matches!(key, Key::Virtual(_)));
        let parked = object.and_then(|object| Continuation::parked(CONTINUATION.get(object)?));
        // SAFETY: the caller's promise. Only this block's thread may mount that stack.
        unsafe {
            block.deoptimize_frames(|_| true);
            for frame in parked.into_iter().flat_map(Continuation::frames) {
                frame.deoptimize();
            }
        }
    }
}

impl Record {
    /// The events that some environment has enabled for this thread in particular.
    fn enabled(&self) -> u64 {
        self.views.iter().fold(0, |set, view| set | view.enabled)
    }
}

/// Runs `body` on a thread's record, which is made if there is none.
pub fn with_record<T>(key: Key, body: impl FnOnce(&mut Record) -> T) -> T {
    body(RECORDS.lock().by_thread.entry(key).or_default())
}

/// Runs `body` on a thread's record, if it has one.
pub fn if_recorded<T>(key: Key, body: impl FnOnce(&mut Record) -> Option<T>) -> Option<T> {
    RECORDS.lock().by_thread.get_mut(&key).and_then(body)
}

pub fn with_view_of(env: &'static Environment, key: Key, body: impl FnOnce(&mut EnvironmentView)) {
    with_record(key, |record| match record.views.iter_mut().find(|view| view.env == env) {
        Some(view) => body(view),
        None => body(record.views.push_mut(EnvironmentView { env, enabled: 0, storage: 0 })),
    })
}

pub fn read_view<T>(env: &Environment, key: Key, read: impl FnOnce(&EnvironmentView) -> T) -> Option<T> {
    if_recorded(key, |record| record.views.iter().find(|view| view.env == env).map(read))
}

/// The events that `env` has enabled for the current thread in particular.
pub fn enabled_for(env: &Environment, thread: &Thread) -> u64 {
    read_view(env, Key::own(thread), |view| view.enabled).unwrap_or(0)
}

pub fn enabled_for_any() -> u64 {
    RECORDS.lock().by_thread.values().fold(0, |set, record| set | record.enabled())
}

pub fn forget_environment(env: &Environment) {
    for record in RECORDS.lock().by_thread.values_mut() {
        record.views.retain(|view| view.env != env);
        record.frame_pops.retain(|request| request.env != env);
    }
}

/// Called as a thread ends.
pub fn forget_own(thread: &Thread) {
    let record = RECORDS.lock().by_thread.remove(&Key::own(thread));
    if let Some(diversion) = record.and_then(|record| record.diversion) {
        diversion.discard(thread);
    }
    thread.set_probes(Probes::empty());
}

pub fn refresh_own(thread: &Thread) {
    let enabled_for_all = events::enabled_for_all();
    // SAFETY: it is the current thread's block.
    unsafe { RECORDS.lock().refresh(thread, thread, enabled_for_all) };
}

/// Once this returns, every thread acts on all requests that were made before.
pub fn refresh_all(thread: &mut Thread) {
    thread.change_and_invalidate(|current, world| {
        observe_exceptions(Event::Exception.is_enabled() || Event::ExceptionCatch.is_enabled());
        let enabled_for_all = events::enabled_for_all();
        let records = RECORDS.lock();
        for block in world.threads().filter(|block| !block.jni_functions.get().is_null()) {
            // SAFETY: the world is stopped.
            unsafe { records.refresh(current, block, enabled_for_all) };
        }
    });
}
