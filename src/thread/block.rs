//! The thread block: all of one thread's state. Its address is the thread's `JNIEnv`.
//!
//! - A block is reused but never freed, so a stale [`ThreadHandle`] at worst wakes the wrong thread.
//! - While this thread runs, other threads may touch only [`Shared`], other atomics, and `position` under the
//!   registry's lock. They may read the rest when the world is stopped.

use super::bridge::Bridge;
use super::continuation::Continuation;
use super::event::Event;
use super::locals::Locals;
use super::lock_list::LockList;
use super::safepoint::{self, State};
use super::stacks::{JvmStack, NativeStack, PcRegister};
use crate::heap::{GlobalCache, ObjRef, Root, Tlab};
use crate::metadata::{NoSafepoint, Ref, Slot};
use parking_lot::Mutex;
use std::cell::Cell;
use std::ffi::c_void;
use std::io;
use std::marker::PhantomPinned;
use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, AtomicU64, AtomicUsize};

#[repr(C)]
pub struct Thread {
    /// C finds the JNI functions here.
    pub jni_functions: Cell<*const c_void>,
    /// The exception in flight.
    pub(super) pending: Slot,
    /// Nonzero while invalidated code is in an inline native call on this thread: see `invalidation`.
    pub(super) has_invalid_frame: Cell<u32>,
    pub pc: PcRegister,
    pub jvm_stack: JvmStack,
    pub native_stack: NativeStack,
    pub tlab: Tlab,
    pub(super) locals: Locals,
    pub(super) locks: LockList,
    pub shared: Shared,
    pub(super) pinned: super::collection::Pins,
    /// The `java.lang.Thread` that `Thread.currentThread()` gives.
    pub object: Slot,
    /// The `java.lang.Thread` of this operating-system thread, which differs while a virtual thread runs on it.
    pub carrier: Slot,
    pub scoped_value_cache: Slot,
    /// Caches the foreign linker's thread-local buffers for this carrier, once compiled code has asked for them.
    pub(super) linker_buffers: Slot,
    /// The throwable that `Thread.stop` has asked this thread to throw.
    pub(super) stop_with: Slot,
    /// The object whose monitor this thread is blocked or waiting on.
    pub(super) blocked_on: Slot,
    /// The exception last reported in a JVMTI `Exception` event, so that unwinding does not report it again.
    pub reported_exception: Slot,
    /// The nesting depth of constant-pool resolutions begun while single-stepping. While it is nonzero no step is
    /// reported, so that a debugger does not step into class loading or initialization.
    pub resolutions: Cell<u32>,
    /// While allocations are sampled: how many bytes the thread will have allocated at its next sample.
    pub(super) next_sample: Cell<Option<u64>>,
    /// Allocate from the heap's reserve and never collect.
    pub(super) uses_reserve: Cell<bool>,
    /// How many safepoints the thread has passed. Counted only under a stress option.
    pub(super) safepoints: Cell<u32>,
    /// The state of the generator of identity hashes.
    pub(super) seed: Cell<u32>,
    /// The thread's index in the registry of threads.
    pub(super) position: Cell<usize>,
    /// Free cells for new global references.
    pub globals: GlobalCache,
    /// The reusable buffer for the copies of strings and arrays that JNI gives to C.
    pub loans: crate::heap::loans::Loans,
    /// How many arrays and buffers the crate has lent to Rust on this thread.
    pub lent_slices: Cell<u32>,
    /// Caches the results of `FindClass`, `GetMethodID`, `GetFieldID` and their static forms.
    pub lookups: crate::metadata::lookups::Lookups,
    /// The JNI checker's record of this block, once it has one.
    pub checker: Cell<*mut ()>,
    /// The innermost continuation that is mounted on this thread.
    pub(super) mounted: Cell<Option<&'static Continuation>>,
    /// The nesting depth of `Continuation.pin` in the innermost mounted continuation.
    pub pins: Cell<u64>,
    /// How many activations of the interpreter's dispatch loop are on the native stack.
    pub interpreter_depth: Cell<u32>,
    pub bridge: Bridge,
    /// The arrays that compiled code has pinned for a downcall, each with a single store. A downcall that finds a slot
    /// taken is inside another, and is left to the interpreter, which uses [`Thread::pin`].
    pub(super) downcall_arrays: [Slot; super::offsets::DOWNCALL_ARRAY_COUNT],
    /// What `&Thread` dereferences to. Raw object references borrow it, so none can be kept across a safepoint.
    token: NoSafepoint,
    /// Makes the type `!Unpin`, so that the compiler does not assume that `&mut Thread` is unaliased.
    _aliased: PhantomPinned,
}

/// The part of a thread that other threads use while it runs.
#[derive(Default)]
#[repr(C)]
pub struct Shared {
    pub(super) state: AtomicU32,
    /// Reasons to take the slow path at the next poll.
    pub(super) requests: AtomicU32,
    /// A new frame below this address takes the slow path. Raising it to `usize::MAX` makes every call poll.
    pub(super) frame_limit: AtomicUsize,
    pub is_daemon: AtomicBool,
    /// Whether this is an agent's thread, which Java's lists of threads leave out.
    pub is_hidden: AtomicBool,
    /// Suspended by JDK 17's `Thread.suspend`.
    pub(super) is_suspended: AtomicBool,
    /// Suspended by an agent.
    pub(super) is_suspended_by_agent: AtomicBool,
    /// See [`Thread::defer_suspension`].
    pub(super) defers_suspension: AtomicBool,
    /// The bits of its [`super::listener::Probes`].
    pub(super) probes: AtomicU32,
    /// `Unsafe` has accessed unmapped or unbacked memory, and the `InternalError` has yet to be thrown.
    pub(super) has_faulted: AtomicBool,
    /// Wakes the thread from either kind of suspension.
    pub(super) resumed: Event,
    /// The operating system's ID of the thread.
    pub system_id: AtomicI32,
    /// Ends a sleep, or a wait for a monitor or for a notification.
    pub signal: Event,
    /// `LockSupport`'s permit.
    pub permit: Event,
    /// How often the thread has blocked on a monitor, and how often it has waited, slept or parked.
    pub times_blocked: AtomicU64,
    pub times_waited: AtomicU64,
    pub contention: super::Contention,
}

/// A reference to a thread that other threads may hold. It dereferences to the thread's [`Shared`] part.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ThreadHandle(NonNull<Thread>);

// SAFETY: a handle gives access only to `Shared`, except to whoever has stopped the world.
unsafe impl Send for ThreadHandle {}
// SAFETY: as above.
unsafe impl Sync for ThreadHandle {}

thread_local!(static CURRENT: Cell<Option<ThreadHandle>> = const { Cell::new(None) });

/// The blocks of ended threads, for reuse. The last few keep their JVM stacks, which makes attaching quick.
static SPARE: Mutex<Vec<ThreadHandle>> = Mutex::new(Vec::new());
const SPARE_STACKS: usize = 4;

impl Thread {
    /// Makes a block with a JVM stack of `stack_bytes`. It counts as blocked until [`Thread::adopt`].
    /// `creator` is the current thread, if that is attached.
    pub fn create(
        creator: Option<&mut Thread>,
        jni_functions: *const c_void,
        stack_bytes: usize,
    ) -> io::Result<ThreadHandle> {
        let handle = SPARE.lock().pop().unwrap_or_else(|| ThreadHandle(NonNull::from(Box::leak(Thread::blank()))));
        // SAFETY: the block belongs to no thread, and is not in the list of threads.
        let thread = unsafe { handle.into_thread() };
        thread.jni_functions.set(jni_functions);
        if let Err(error) = thread.jvm_stack.prepare(stack_bytes) {
            SPARE.lock().push(handle);
            return Err(error);
        }
        safepoint::register(creator, thread);
        Ok(handle)
    }

    fn blank() -> Box<Thread> {
        static NEXT_SEED: AtomicU32 = AtomicU32::new(1);
        Box::new(Thread {
            jni_functions: Cell::new(std::ptr::null()),
            pending: Slot::null(),
            has_invalid_frame: Cell::new(0),
            seed: Cell::new(NEXT_SEED.fetch_add(2, Relaxed).wrapping_mul(0x9e37_79b9)),
            pc: PcRegister::default(),
            jvm_stack: JvmStack::default(),
            native_stack: NativeStack::default(),
            tlab: Tlab::default(),
            locals: Locals::new(),
            locks: LockList::default(),
            shared: Shared::default(),
            pinned: Default::default(),
            object: Slot::null(),
            carrier: Slot::null(),
            scoped_value_cache: Slot::null(),
            linker_buffers: Slot::null(),
            stop_with: Slot::null(),
            blocked_on: Slot::null(),
            reported_exception: Slot::null(),
            resolutions: Cell::new(0),
            next_sample: Cell::new(None),
            uses_reserve: Cell::new(false),
            safepoints: Cell::new(0),
            position: Cell::new(0),
            globals: GlobalCache::default(),
            loans: Default::default(),
            lent_slices: Cell::new(0),
            lookups: Default::default(),
            checker: Cell::default(),
            mounted: Cell::new(None),
            pins: Cell::new(0),
            interpreter_depth: Cell::new(0),
            bridge: Bridge::default(),
            downcall_arrays: [const { Slot::null() }; _],
            // SAFETY: it is lent only through `&Thread`, and reaching a safepoint takes `&mut Thread`.
            token: unsafe { NoSafepoint::new() },
            _aliased: PhantomPinned,
        })
    }

    /// Makes `handle` the current thread, in the Java state.
    ///
    /// # Safety
    /// `handle` is from [`Thread::create`] and has not been adopted, and the current thread is not attached.
    pub unsafe fn adopt<'a>(handle: ThreadHandle) -> &'a mut Thread {
        thread_local!(static SYSTEM_ID: i32 = {
            // SAFETY: it has no preconditions.
            unsafe { libc::gettid() }
        });
        CURRENT.set(Some(handle));
        handle.system_id.store(SYSTEM_ID.with(|&id| id), Relaxed);
        // SAFETY: the caller's promise.
        let thread = unsafe { handle.into_thread() };
        thread.native_stack.measure();
        thread.unblock();
        thread
    }

    /// Detaches this thread from the VM, and releases any monitors that it holds. It must have no frames.
    ///
    /// # Safety
    /// This is the current thread, and is not used afterwards.
    pub unsafe fn detach(&mut self) {
        self.unlock_all();
        self.unpin_all();
        self.lent_slices.set(0);
        CURRENT.set(None);
        self.forbid_fast_upcalls();
        self.set_state(State::Blocked);
        // SAFETY: the caller's promise.
        unsafe { Thread::discard(None, self.handle()) };
    }

    /// Undoes [`Thread::create`]. `caller` is the current thread, if that is attached.
    ///
    /// # Safety
    /// No thread is using the block, or will.
    pub unsafe fn discard(caller: Option<&mut Thread>, handle: ThreadHandle) {
        // SAFETY: the caller's promise.
        let thread = unsafe { handle.into_thread() };
        safepoint::unregister(caller, thread);
        thread.for_each_own_root(|slot| slot.store(Ref::NULL));
        thread.locals.clear();
        thread.tlab.release();
        thread.jvm_stack.retire();
        handle.system_id.store(0, Relaxed);
        handle.is_daemon.store(false, Relaxed);
        handle.is_hidden.store(false, Relaxed);
        thread.next_sample.set(None);
        handle.is_suspended.store(false, Relaxed);
        handle.is_suspended_by_agent.store(false, Relaxed);
        handle.defers_suspension.store(false, Relaxed);
        handle.probes.store(0, Relaxed);
        handle.has_faulted.store(false, Relaxed);
        handle.permit.reset();
        handle.times_blocked.store(0, Relaxed);
        handle.times_waited.store(0, Relaxed);
        handle.contention.reset();
        let mut spare = SPARE.lock();
        spare.push(handle);
        if let Some(&older) = spare.iter().nth_back(SPARE_STACKS) {
            // SAFETY: a spare block belongs to whoever holds the lock.
            unsafe { older.into_thread() }.jvm_stack = JvmStack::default();
        }
    }

    /// The current thread, if it is attached.
    #[inline]
    pub fn current() -> Option<ThreadHandle> {
        CURRENT.get()
    }

    #[inline(always)]
    pub fn handle(&self) -> ThreadHandle {
        ThreadHandle(NonNull::from(self))
    }

    /// The `JNIEnv` pointer.
    #[inline(always)]
    pub fn env(&self) -> *mut c_void {
        self.handle().0.as_ptr().cast()
    }

    /// `None` only during boot, and while a thread is being attached.
    #[inline(always)]
    pub fn java_thread(&self) -> Option<ObjRef<'_>> {
        self.object.get(self)
    }

    pub fn identity_hash(&self, object: ObjRef) -> i32 {
        object.identity_hash(&self.seed)
    }

    /// Reseeds the identity hashes, so that those that follow do not depend on how many were generated during boot.
    pub fn restart_hashes(&self) {
        self.seed.set(0x2545_f491);
    }

    pub(super) fn for_each_own_root(&self, visit: impl FnMut(&Slot)) {
        [&self.pending, &self.object, &self.carrier, &self.scoped_value_cache, &self.blocked_on, &self.stop_with]
            .into_iter()
            .chain([&self.linker_buffers, &self.reported_exception])
            .for_each(visit);
    }
}

impl Deref for Thread {
    type Target = NoSafepoint;

    #[inline(always)]
    fn deref(&self) -> &NoSafepoint {
        &self.token
    }
}

impl ThreadHandle {
    /// What `Thread.eetop` holds.
    pub fn address(self) -> usize {
        self.0.as_ptr().expose_provenance()
    }

    /// `None` for 0.
    ///
    /// # Safety
    /// `address` is 0, or from [`ThreadHandle::address`], or a `JNIEnv` pointer.
    #[inline(always)]
    pub unsafe fn at(address: usize) -> Option<ThreadHandle> {
        NonNull::new(address as *mut Thread).map(ThreadHandle)
    }

    /// # Safety
    /// The block is the current thread's, or no running thread's.
    #[inline(always)]
    pub unsafe fn into_thread<'a>(self) -> &'a mut Thread {
        // SAFETY: the caller's promise.
        unsafe { &mut *self.0.as_ptr() }
    }

    /// # Safety
    /// While the thread runs, the caller uses only its atomics, and fields guarded by a lock that the caller holds.
    #[inline(always)]
    pub unsafe fn as_thread<'a>(self) -> &'a Thread {
        // SAFETY: the caller's promise, and blocks are never freed.
        unsafe { self.0.as_ref() }
    }
}

impl Deref for ThreadHandle {
    type Target = Shared;

    #[inline(always)]
    fn deref(&self) -> &Shared {
        // SAFETY: blocks are never freed.
        unsafe { &(*self.0.as_ptr()).shared }
    }
}
