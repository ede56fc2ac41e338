//! Enabling events, and calling the agents' callbacks.

use super::boundary::{Input, id_of, with_attached_thread, without_exception};
use super::capabilities::Capabilities;
use super::environment::Environment;
use super::error::{Error, Outcome, require};
use super::phase::Phase;
use super::threads::JavaThread;
use super::{allocations, service, thread_records};
use crate::check;
use crate::classfile::Bci;
use crate::heap::Root;
use crate::metadata::{ClassRef, MethodRef};
use crate::mirror::class::mirror;
use crate::native::boundary::Handle;
use crate::thread::{Local, Thread, Value};
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

macro_rules! events {
    ($($name:ident = $number:literal $first:ident [$($capability:ident)?] $scope:ident;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Event {
            $($name = $number,)*
        }

        impl Event {
            pub fn numbered(number: i32) -> Option<Event> {
                [$(Event::$name),*].into_iter().find(|&event| event as i32 == number)
            }

            /// The first phase in which it is sent, the capability that it needs, and what it can be enabled for.
            fn rules(self) -> (Phase, Capabilities, Scope) {
                match self {
                    $(Event::$name => {
                        (Phase::$first, Capabilities::empty()$(.union(Capabilities::$capability))?, Scope::$scope)
                    })*
                }
            }
        }
    };
}

#[derive(PartialEq)]
enum Scope {
    AllThreads,
    AnyThread,
}

events! {
    VmInit = 50                  Live       []                                     AllThreads;
    VmDeath = 51                 Live       []                                     AllThreads;
    ThreadStart = 52             Start      []                                     AllThreads;
    ThreadEnd = 53               Start      []                                     AnyThread;
    ClassFileLoadHook = 54       Primordial []                                     AnyThread;
    ClassLoad = 55               Start      []                                     AnyThread;
    ClassPrepare = 56            Start      []                                     AnyThread;
    VmStart = 57                 Start      []                                     AllThreads;
    Exception = 58               Live       [GENERATE_EXCEPTION_EVENTS]            AnyThread;
    ExceptionCatch = 59          Live       [GENERATE_EXCEPTION_EVENTS]            AnyThread;
    SingleStep = 60              Live       [GENERATE_SINGLE_STEP_EVENTS]          AnyThread;
    FramePop = 61                Live       [GENERATE_FRAME_POP_EVENTS]            AnyThread;
    Breakpoint = 62              Live       [GENERATE_BREAKPOINT_EVENTS]           AnyThread;
    FieldAccess = 63             Live       [GENERATE_FIELD_ACCESS_EVENTS]         AnyThread;
    FieldModification = 64       Live       [GENERATE_FIELD_MODIFICATION_EVENTS]   AnyThread;
    MethodEntry = 65             Live       [GENERATE_METHOD_ENTRY_EVENTS]         AnyThread;
    MethodExit = 66              Live       [GENERATE_METHOD_EXIT_EVENTS]          AnyThread;
    NativeMethodBind = 67        Primordial [GENERATE_NATIVE_METHOD_BIND_EVENTS]   AnyThread;
    CompiledMethodLoad = 68      Start      [GENERATE_COMPILED_METHOD_LOAD_EVENTS] AllThreads;
    CompiledMethodUnload = 69    Live       [GENERATE_COMPILED_METHOD_LOAD_EVENTS] AllThreads;
    DynamicCodeGenerated = 70    Primordial []                                     AllThreads;
    DataDumpRequest = 71         Live       []                                     AllThreads;
    MonitorWait = 73             Live       [GENERATE_MONITOR_EVENTS]              AnyThread;
    MonitorWaited = 74           Live       [GENERATE_MONITOR_EVENTS]              AnyThread;
    MonitorContendedEnter = 75   Live       [GENERATE_MONITOR_EVENTS]              AnyThread;
    MonitorContendedEntered = 76 Live       [GENERATE_MONITOR_EVENTS]              AnyThread;
    ResourceExhausted = 80       Live       []                                     AnyThread;
    GarbageCollectionStart = 81  Live       [GENERATE_GARBAGE_COLLECTION_EVENTS]   AnyThread;
    GarbageCollectionFinish = 82 Live       [GENERATE_GARBAGE_COLLECTION_EVENTS]   AnyThread;
    ObjectFree = 83              Live       [GENERATE_OBJECT_FREE_EVENTS]          AnyThread;
    VmObjectAlloc = 84           Live       [GENERATE_VM_OBJECT_ALLOC_EVENTS]      AnyThread;
    SampledObjectAlloc = 86      Live       [GENERATE_SAMPLED_OBJECT_ALLOC_EVENTS] AnyThread;
    VirtualThreadStart = 87      Live       [SUPPORT_VIRTUAL_THREADS]              AllThreads;
    VirtualThreadEnd = 88        Live       [SUPPORT_VIRTUAL_THREADS]              AnyThread;
}

/// The events that some environment has enabled for some thread.
static ENABLED: AtomicU64 = AtomicU64::new(0);

impl Event {
    /// The size of a `jvmtiEventCallbacks`, in functions.
    pub const SLOTS: usize = Event::VirtualThreadEnd.slot() + 1;

    const fn slot(self) -> usize {
        self as usize - Event::VmInit as usize
    }

    /// Its bit in a set of events.
    pub const fn bit(self) -> u64 {
        1 << self.slot()
    }

    /// A quick test, which is true if anyone may want the event.
    #[inline]
    pub fn is_enabled(self) -> bool {
        ENABLED.load(Relaxed) & self.bit() != 0
    }
}

/// The events that depend on a thread's probes, or on how exceptions are thrown.
const PROBED: u64 = Event::SingleStep.bit()
    | Event::MethodEntry.bit()
    | Event::MethodExit.bit()
    | Event::Exception.bit()
    | Event::ExceptionCatch.bit();

pub fn set_mode(env: &'static Environment, mode: i32, number: i32, target: Handle) -> Outcome {
    let find = |thread: &mut Thread| JavaThread::of(thread, target)?.alive(thread).map(|it| it.key(thread));
    let key = if target == Handle::NULL { None } else { Some(with_attached_thread(find)??) };
    let event = Event::numbered(number).ok_or(Error::InvalidEventType)?;
    let (_, capability, scope) = event.rules();
    require(matches!(mode, 0 | 1) && (key.is_none() || scope == Scope::AnyThread), Error::IllegalArgument)?;
    let is_on = mode == 1;
    require(!is_on || env.has(capability), Error::MustPossessCapability)?;
    if event == Event::ClassFileLoadHook && is_on {
        env.is_retransformer.get_or_init(|| env.has(Capabilities::RETRANSFORM_CLASSES));
    }
    if event == Event::ObjectFree && event.is_enabled() {
        // What was freed before this call is reported under the earlier setting.
        let _ = with_attached_thread(service::flush);
    }
    let change = |set: u64| if is_on { set | event.bit() } else { set & !event.bit() };
    match key {
        Some(key) => thread_records::with_view_of(env, key, |own| own.enabled = change(own.enabled)),
        None => _ = env.enabled.fetch_update(SeqCst, SeqCst, |set| Some(change(set))),
    }
    summarize();
    if event.bit() & PROBED != 0 && Phase::current() == Phase::Live {
        with_attached_thread(thread_records::refresh_all)?;
    }
    Ok(())
}

fn summarize() {
    // The lock keeps an older summary from overwriting a newer one.
    static SUMMARIZING: Mutex<()> = Mutex::new(());
    let _summarizing = SUMMARIZING.lock();
    ENABLED.store(enabled_for_all() | thread_records::enabled_for_any(), SeqCst);
    allocations::follow_events();
}

/// After an environment has gone.
pub fn apply_changes() {
    let was_probed = ENABLED.load(SeqCst) & PROBED != 0;
    summarize();
    if was_probed {
        let _ = with_attached_thread(thread_records::refresh_all);
    }
}

/// The events that some environment has enabled for all threads.
pub fn enabled_for_all() -> u64 {
    Environment::all().iter().fold(0, |set, env| set | env.enabled.load(SeqCst))
}

pub fn set_callbacks(env: &'static Environment, callbacks: Option<Input<usize>>, bytes: i32) -> Outcome {
    require(bytes >= 0, Error::IllegalArgument)?;
    let count = bytes / size_of::<usize>() as i32;
    // SAFETY: the agent has given the struct's size, and each member is a function.
    let given = callbacks.as_ref().map_or(Ok(&[][..]), |callbacks| unsafe { callbacks.items(count) })?;
    for (slot, callback) in env.callbacks.iter().enumerate() {
        callback.store(given.get(slot).copied().unwrap_or(0), SeqCst);
    }
    Ok(())
}

/// An argument of a callback, after the environment.
#[derive(Clone, Copy)]
pub enum Word {
    /// The current thread's `JNIEnv`, and its `jthread`. Both are null in the primordial phase.
    Jni,
    Thread,
    Method(MethodRef),
    /// -1 for `None`.
    Location(Option<Bci>),
    Class(ClassRef),
    /// A reference, or the bits of a `jvalue`.
    Value(Value),
    Bits(u64),
}

impl Word {
    pub fn object(object: impl Into<Option<Local>>) -> Word {
        Word::Value(Value::Object(object.into()))
    }

    pub fn pointer<T>(pointer: *const T) -> Word {
        Word::Bits(pointer.expose_provenance() as u64)
    }

    fn is_reference(self) -> bool {
        matches!(self, Word::Thread | Word::Class(_) | Word::Value(Value::Object(_)))
    }

    /// A reference is a new local one, since the agent may delete it.
    fn encode(self, thread: &Thread, env: &Environment) -> u64 {
        let new_local =
            |object: Option<Local>| Handle::of_local(object.map(|object| thread.local(object.get(thread)))).bits();
        match self {
            Word::Jni | Word::Thread if Phase::of(env) == Phase::Primordial => 0,
            Word::Jni => thread.env().expose_provenance() as u64,
            Word::Thread => new_local(thread.local_or_null(thread.java_thread())),
            Word::Method(body) => std::ptr::from_ref(id_of(body)).expose_provenance() as u64,
            Word::Location(bci) => bci.map_or(-1, |bci| i64::from(bci.0)) as u64,
            Word::Class(class) => new_local(Some(mirror(class))),
            Word::Value(value) => value.primitive_bits().unwrap_or_else(|| new_local(value.object())),
            Word::Bits(bits) => bits,
        }
    }
}

/// An environment that wants an event, and its callback for that.
#[derive(Clone, Copy)]
pub struct Recipient {
    pub env: &'static Environment,
    callback: usize,
}

/// No callback has more parameters after the environment.
const MOST_WORDS: usize = 9;

impl Recipient {
    /// Calls the callback in the native state, in a segment of its own. An exception that it leaves pending is dropped.
    pub fn call(self, thread: &mut Thread, arguments: &[Word]) {
        thread.scope(|thread| {
            let words: SmallVec<[u64; MOST_WORDS]> =
                arguments.iter().map(|word| word.encode(thread, self.env)).collect();
            let reported = thread.local_or_null(thread.reported_exception.get(thread));
            let resolutions = thread.resolutions.take();
            without_exception(thread, |thread| {
                if check::is_on() {
                    let marked = words.iter().copied().zip(arguments.iter().map(|word| word.is_reference()));
                    return check::run_callback(thread, self.callback, marked, |words| self.call_as_is(words));
                }
                thread.enter_native();
                self.call_as_is(&words);
                thread.leave_native();
            });
            thread.resolutions.set(resolutions);
            thread.reported_exception.set(reported.map(|reported| reported.get(thread)));
        });
    }

    /// Calls the callback with no change of the thread's state.
    pub fn call_as_is(self, arguments: &[u64]) {
        type Callback = extern "C" fn(usize, u64, u64, u64, u64, u64, u64, u64, u64, u64);
        let mut words = [0; MOST_WORDS];
        words[..arguments.len()].copy_from_slice(arguments);
        let [a, b, c, d, e, f, g, h, i] = words;
        // SAFETY: the agent has given this function for the event. Each of its parameters is passed as one integer word, and
        // a C function ignores surplus arguments.
        let callback = unsafe { std::mem::transmute::<usize, Callback>(self.callback) };
        callback(self.env.address(), a, b, c, d, e, f, g, h, i);
    }
}

/// Those who want the event now, oldest first. `thread` is the one that it happens on, if it belongs to one.
pub fn recipients(thread: Option<&Thread>, event: Event) -> SmallVec<[Recipient; 4]> {
    if !event.is_enabled() || thread.is_some_and(|thread| thread.jni_functions.get().is_null()) {
        return SmallVec::new();
    }
    let (first_phase, capability, _) = event.rules();
    let is_wanted = |env: &'static Environment| {
        let is_for_thread = |thread| thread_records::enabled_for(env, thread) & event.bit() != 0;
        (first_phase..Phase::Dead).contains(&Phase::of(env))
            && env.has(capability)
            && (env.enabled.load(SeqCst) & event.bit() != 0 || thread.is_some_and(is_for_thread))
    };
    let wanting = Environment::all().into_iter().filter(|env| is_wanted(env));
    let recipients = wanting.map(|env| Recipient { env, callback: env.callbacks[event.slot()].load(SeqCst) });
    recipients.filter(|recipient| recipient.callback != 0).collect()
}

/// Sends an event of the current thread's to all who want it.
pub fn post(thread: &mut Thread, event: Event, arguments: &[Word]) {
    post_to(thread, event, |_| true, arguments);
}

/// As [`post`], but only to the chosen environments.
pub fn post_to(
    thread: &mut Thread,
    event: Event,
    is_chosen: impl Fn(&'static Environment) -> bool,
    arguments: &[Word],
) {
    for recipient in recipients(Some(thread), event) {
        if is_chosen(recipient.env) {
            recipient.call(thread, arguments);
        }
    }
}
