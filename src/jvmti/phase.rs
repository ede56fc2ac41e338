//! The phases of the VM's life, as agents see them, and the events that mark them.

use super::capabilities::Capabilities;
use super::environment::Environment;
use super::events::{self, Event, Recipient, Word};
use super::{agents, service, thread_records};
use crate::metadata::debugging::is_debuggable;
use crate::mirror::{KnownClass, known_classes};
use crate::thread::Thread;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::SeqCst;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    OnLoad,
    Primordial,
    /// The start phase for an environment that has asked for an early start, and the primordial one for any other.
    EarlyStart,
    Start,
    Live,
    Dead,
}

known_classes! {
    NULL_POINTER = "java/lang/NullPointerException";
    CLASS_CAST = "java/lang/ClassCastException";
    ARRAY_STORE = "java/lang/ArrayStoreException";
    ARITHMETIC = "java/lang/ArithmeticException";
    STACK_OVERFLOW = "java/lang/StackOverflowError";
    MONITOR_STATE = "java/lang/IllegalMonitorStateException";
    ILLEGAL_ARGUMENT = "java/lang/IllegalArgumentException";
}

/// Debuggers expect to find these and their superclasses from the start, as on HotSpot.
const COMMON_EXCEPTIONS: [&KnownClass; 7] =
    [&NULL_POINTER, &CLASS_CAST, &ARRAY_STORE, &ARITHMETIC, &STACK_OVERFLOW, &MONITOR_STATE, &ILLEGAL_ARGUMENT];

static PHASE: AtomicU8 = AtomicU8::new(Phase::OnLoad as u8);

impl Phase {
    pub fn current() -> Phase {
        use Phase::*;
        [OnLoad, Primordial, EarlyStart, Start, Live, Dead][usize::from(PHASE.load(SeqCst))]
    }

    /// Never `EarlyStart`.
    pub fn of(env: &Environment) -> Phase {
        match Phase::current() {
            Phase::EarlyStart if env.has(Capabilities::GENERATE_EARLY_VMSTART) => Phase::Start,
            Phase::EarlyStart => Phase::Primordial,
            phase => phase,
        }
    }

    pub(super) fn begin(self) {
        PHASE.fetch_max(self as u8, SeqCst);
    }

    /// The `jvmtiPhase`.
    pub fn code(self) -> i32 {
        match self {
            Phase::OnLoad => 1,
            Phase::Primordial => 2,
            Phase::EarlyStart | Phase::Start => 6,
            Phase::Live => 4,
            Phase::Dead => 8,
        }
    }
}

/// Called once JNI works, before the class library is initialized.
pub fn announce_early_start(thread: &mut Thread) {
    Phase::EarlyStart.begin();
    post_start(thread, true);
}

/// Called once the module system has started.
pub fn announce_start(thread: &mut Thread) {
    Phase::Start.begin();
    post_start(thread, false);
}

fn post_start(thread: &mut Thread, is_early: bool) {
    let is_due = |it: &Recipient| it.env.has(Capabilities::GENERATE_EARLY_VMSTART) == is_early;
    for recipient in events::recipients(Some(thread), Event::VmStart).into_iter().filter(is_due) {
        recipient.call(thread, &[Word::Jni]);
    }
}

/// Called on the main thread at the end of boot.
pub fn announce_live(thread: &mut Thread) {
    if is_debuggable() {
        for class in COMMON_EXCEPTIONS {
            // A debugger that misses one of these still works.
            let _ = class.initialized(thread).map_err(|_| thread.clear_exception());
        }
    }
    Phase::Live.begin();
    if is_debuggable() {
        thread_records::refresh_all(thread);
    }
    events::post(thread, Event::VmInit, &[Word::Jni, Word::Thread]);
    events::post(thread, Event::ThreadStart, &[Word::Jni, Word::Thread]);
}

pub(super) fn announce_death(thread: &mut Thread) {
    if Phase::current() == Phase::Live {
        service::flush(thread);
        events::post(thread, Event::ThreadEnd, &[Word::Jni, Word::Thread]);
        events::post(thread, Event::VmDeath, &[Word::Jni]);
        Phase::Dead.begin();
        agents::unload_agents(thread);
    }
}
