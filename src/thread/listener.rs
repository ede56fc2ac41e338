//! The one interface through which the VM reports its events, to agents and to `sunda step`.
//!
//! A method that takes `&mut Thread` is called in the Java state with the stack walkable and no lock held. It may run
//! Java, block and collect, and it leaves the pending exception as it was.

use super::{Local, Thread, Value};
use crate::classfile::{Bci, Name};
use crate::metadata::{ClassRef, LoaderRef, MethodRef, Transformation};
use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

#[allow(unused_variables, reason = "the names document the events")]
pub trait Listener: Sync {
    /// A thread is about to run its first Java code or, for `thread_ending`, has run its last. It is a platform thread,
    /// or a virtual one that is mounted.
    fn thread_started(&self, thread: &mut Thread) {}
    fn thread_ending(&self, thread: &mut Thread) {}
    /// `Thread.currentThread()` has changed, between a carrier and a virtual thread.
    fn thread_switched(&self, thread: &mut Thread) {}
    fn vm_ending(&self, thread: &mut Thread) {}
    /// The user has asked for a thread dump.
    fn dump_requested(&self, thread: &mut Thread) {}
    fn out_of_memory(&self, thread: &mut Thread, is_of: Resource, message: &str) {}

    /// A class file is about to be parsed, and may be replaced. Hidden classes are not reported.
    fn class_file(&self, thread: &mut Thread, file: &mut ClassBytes) {}
    fn class_loaded(&self, thread: &mut Thread, class: ClassRef) {}
    fn class_linked(&self, thread: &mut Thread, class: ClassRef) {}
    /// A native method is about to be bound to a C function, which may be replaced.
    fn binding_native(&self, thread: &mut Thread, method: MethodRef, function: &mut usize) {}
    fn compiled(&self, thread: &mut Thread, method: MethodRef, code: Range<usize>) {}

    fn allocated(&self, thread: &mut Thread, object: Local, allocation: Allocation) {}
    fn monitor(&self, thread: &mut Thread, object: Local, event: MonitorEvent) {}

    /// The world is stopped for both of these.
    fn collection_starting(&self) {}
    fn collection_finished(&self, current: &Thread) {}

    /// Whether the listener records steps. Nothing is then compiled, so the answer is the same from the VM's start.
    fn is_stepping(&self) -> bool {
        false
    }
    /// The lowest level at which a method's steps are reported. `None` if they never are.
    fn step_level(&self, method: MethodRef) -> Option<StepLevel> {
        None
    }
    /// An instruction or an intrinsic is about to run, and the PC is stored.
    fn stepped(&self, thread: &Thread) {}

    /// A probe in the top frame has fired. This event and those below occur only in a debuggable VM.
    fn probe(&self, thread: &mut Thread, probe: Probe) -> Option<Diversion> {
        None
    }
    /// The native method in the top frame has been entered or, for `native_returning`, is about to return. `result` is
    /// `None` if it has thrown.
    fn native_entered(&self, thread: &mut Thread) {}
    fn native_returning(&self, thread: &mut Thread, result: Option<Value>) {}
    /// The pending exception has reached the top frame, which is not compiled. Returns true to drop the exception and
    /// fire a probe, which must then divert the frame. That is ignored for a native method.
    fn exception_arrived(&self, thread: &mut Thread) -> bool {
        false
    }
    /// The top frame has no handler for the pending exception, and is about to be popped. The result means the same as
    /// that of `exception_arrived`.
    fn exception_leaving(&self, thread: &mut Thread) -> bool {
        false
    }
    /// The top frame has caught the exception, and is at the start of its handler.
    fn exception_caught(&self, thread: &mut Thread, exception: Local) {}
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Resource {
    Heap,
    Threads,
    Other,
}

/// Why a new object is reported.
#[derive(Clone, Copy)]
pub enum Allocation {
    /// The VM has allocated it, as for reflection, and not a bytecode instruction or a JNI function.
    Reflective,
    Sampled,
}

#[derive(Clone, Copy)]
pub enum MonitorEvent {
    Contended,
    Entered,
    Waiting(Option<Duration>),
    Waited { has_timed_out: bool },
}

/// A class file on its way to being a class, or a new version of one.
pub struct ClassBytes<'a> {
    pub bytes: Cow<'static, [u8]>,
    /// Set by whoever replaces the bytes.
    pub transformation: Option<Box<Transformation>>,
    pub loader: LoaderRef,
    pub name: Option<Name<'a>>,
    pub protection_domain: Option<Local>,
}

/// Which steps are reported.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StepLevel {
    None,
    /// Only those of the methods at which a recording may start.
    Starts,
    All,
}

static STEP_LEVEL: AtomicU32 = AtomicU32::new(StepLevel::None as u32);

impl StepLevel {
    pub fn select(self) {
        STEP_LEVEL.store(self as u32, Relaxed);
    }

    /// The selected level, as a number.
    #[inline(always)]
    pub fn selected() -> u32 {
        STEP_LEVEL.load(Relaxed)
    }

    /// Whether the selected level is at least this one.
    pub fn is_selected(self) -> bool {
        self as u32 <= StepLevel::selected()
    }
}

bitflags::bitflags! {
    /// The kinds of probe that a thread wants to hear from, in any method.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub struct Probes: u32 {
        const INSTRUCTION = 1;
        /// After a method's prologue, once for each call.
        const ENTRY = 2;
        /// Before a return instruction.
        const RETURN = 4;
        /// Not a kind of probe: it keeps the thread out of compiled code.
        const INTERPRET = 8;
    }
}

#[derive(Clone, Copy)]
pub struct Probe {
    pub kind: Probes,
    pub body: MethodRef,
    pub bci: Bci,
    /// The register just above the top of the operand stack.
    pub stack_end: u16,
}

/// What the top frame does in place of its next instruction.
pub enum Diversion {
    /// Releases its monitors and returns. The value is ignored if the method is `void`.
    Return(Value),
    /// Makes the call at `bci` again, from which it has just come back.
    Reinvoke { bci: Bci, arguments: Vec<Value> },
}

static LISTENERS: [OnceLock<&dyn Listener>; 2] = [const { OnceLock::new() }; _];

/// Adds a listener, for ever. There is room for the two that Sunda has.
pub fn listen(listener: &'static dyn Listener) {
    assert!(LISTENERS.iter().any(|place| place.set(listener).is_ok()), "there is no room for a listener");
}

#[inline]
pub fn listeners() -> impl Iterator<Item = &'static dyn Listener> {
    LISTENERS.iter().map_while(|place| place.get().copied())
}

/// The listener that records steps, if there is one.
pub fn stepper() -> Option<&'static dyn Listener> {
    listeners().find(|listener| listener.is_stepping())
}

#[inline]
pub fn has_listener() -> bool {
    LISTENERS[0].get().is_some()
}

impl Thread {
    /// Calls `event` with each listener, in a segment of its own.
    #[inline]
    pub fn report(&mut self, mut event: impl FnMut(&dyn Listener, &mut Thread)) {
        for listener in listeners() {
            std::hint::cold_path();
            self.scope(|thread| event(listener, thread));
        }
    }

    #[inline(always)]
    pub fn probes(&self) -> Probes {
        Probes::from_bits_retain(self.shared.probes.load(Relaxed))
    }

    /// The thread must be the current one, or stopped.
    pub fn set_probes(&self, probes: Probes) {
        self.shared.probes.store(probes.bits(), Relaxed);
    }

    #[inline(always)]
    pub fn must_interpret(&self) -> bool {
        self.probes().contains(Probes::INTERPRET)
    }
}
